//! A few minutes from all through a recording, which are enough to tell its language. A film's first minutes are not:
//! they are often logos and music.

use std::path::Path;
use std::sync::Arc;

use hound::WavWriter;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::audio::{SAMPLE_RATE, Samples, Selection, Source, pcm};
use crate::error::{Context, ErrorKind, Result};
use crate::jobs::{Incoming, Job};
use crate::report::Quiet;
use crate::server::App;
use crate::server::failure::{Failure, Reply};

/// Samples in an excerpt.
const LENGTH: usize = 10 * SAMPLE_RATE;
/// The most excerpts. A long recording gives at least half as many.
const MOST: usize = 20;
/// A stretch whose peak is under this, -50 dB, is not worth hearing.
const SILENCE: f32 = 0.003;

/// This decoding is not a job's, so nothing else limits how many do it at once.
static DECODING: Semaphore = Semaphore::const_new(1);

/// A WAV file of excerpts of the upload, which is then removed. `None` if it has no sound.
pub(super) async fn of(app: &App, upload: Incoming, job: &Job) -> Reply<Option<Incoming>> {
    let permit = DECODING.acquire().await.map_err(Failure::internal)?;
    let hung_up = CancellationToken::new();
    let _guard = hung_up.clone().drop_guard();
    let (extension, name) = (job.extension.clone(), job.file_name.clone());
    app.queue(move |queue| {
        let _permit = permit;
        let chosen = Source::open(&upload.path)
            .and_then(|source| {
                source.with_extension(&extension).recording(Selection::default(), Arc::new(Quiet))
            })
            .and_then(|mut recording| choose(&mut recording, &hung_up))
            .map_err(|error| match error.kind() {
                ErrorKind::Input => {
                    Failure::bad(error.to_string().replace(&*upload.path.to_string_lossy(), &name))
                }
                _ => error.into(),
            })?;
        drop(upload);
        if chosen.is_empty() {
            return Ok(None);
        }
        let excerpts = queue.incoming();
        write(&excerpts.path, &chosen).context(ErrorKind::Storage, "cannot save an upload's excerpts")?;
        Reply::Ok(Some(excerpts))
    })
    .await
}

/// Every `n`th stretch that has sound, for the least power of two that gives no more than [`MOST`]. That needs no
/// length beforehand, which files misstate.
fn choose(audio: &mut dyn Samples, hung_up: &CancellationToken) -> Result<Vec<Vec<i16>>> {
    let (mut chosen, mut samples) = (Vec::<Vec<i16>>::new(), Vec::new());
    let (mut seen, mut stride, mut goes_on) = (0_usize, 1, true);
    while (goes_on || !samples.is_empty()) && !hung_up.is_cancelled() {
        while goes_on && samples.len() < LENGTH {
            goes_on = audio.read(&mut samples)?;
        }
        let stretch = samples.drain(..LENGTH.min(samples.len()));
        if stretch.as_slice().iter().all(|sample| sample.abs() < SILENCE) {
            continue;
        }
        if seen.is_multiple_of(stride) {
            chosen.push(stretch.map(pcm::quantize).collect());
        }
        seen += 1;
        if chosen.len() > MOST {
            chosen = chosen.into_iter().step_by(2).collect();
            stride *= 2;
        }
    }
    Ok(chosen)
}

fn write(path: &Path, excerpts: &[Vec<i16>]) -> hound::Result<()> {
    let mut file = WavWriter::create(path, pcm::WAV)?;
    excerpts.iter().flatten().try_for_each(|&sample| file.write_sample(sample))?;
    file.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The levels of what is chosen from stretches of these levels, of which the last is cut short.
    fn chosen(levels: impl Iterator<Item = i16>) -> Vec<i16> {
        let mut samples: Vec<_> =
            levels.flat_map(|level| vec![f32::from(level) / 32_768.0; LENGTH]).collect();
        samples.pop();
        choose(&mut &samples[..], &CancellationToken::new()).unwrap().iter().map(|it| it[0]).collect()
    }

    #[test]
    fn excerpts_are_few_and_come_from_all_that_has_sound() {
        assert_eq!(chosen([0, 500, 0, 600].into_iter()), [500, 600]);
        assert_eq!(chosen([0, 0].into_iter()), [0; 0]);
        assert_eq!(chosen(1000..1045), (1000..1045).step_by(4).collect::<Vec<_>>());
    }
}
