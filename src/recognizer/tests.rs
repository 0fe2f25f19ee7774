use std::fs;
use std::sync::Mutex;

use proptest::prelude::*;

use super::Journaled;
use super::{Limits, Recognizer};
use crate::error::{ErrorKind, Result};
use crate::recognizer::{Batcher, Journal};
use crate::report::Recorded;
use crate::testing::seeded;
use crate::transcript::Word;

/// Says a window's first sample, at times that no decimal holds, and fails on a negative one.
#[derive(Default)]
struct Echo {
    batches: Mutex<Vec<usize>>,
}

fn echo(sample: f32) -> Vec<Word> {
    let start = f64::from(sample) / 3.0;
    vec![Word { word: format!("\"{sample}\"\n"), start, end: start + 0.1, confidence: 1.0 / (sample + 3.0) }]
}

impl Recognizer for Echo {
    fn limits(&self) -> Limits {
        Limits { frame: 1, batch: 4 }
    }

    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        self.batches.lock().unwrap().push(windows.len());
        let hear = |window: &&[f32]| (window[0] >= 0.0).then(|| echo(window[0]));
        windows.iter().map(hear).collect::<Option<_>>().ok_or_else(|| ErrorKind::Model.error("injected"))
    }
}

/// How many of these windows had to be heard, and what was said.
fn resume(folder: &std::path::Path, settings: &str, samples: &[f32]) -> (usize, String) {
    let (recognizer, report, journal) =
        (Echo::default(), Recorded::default(), Journal::new(folder, "a", settings));
    for &sample in samples {
        let resumed = Journaled { recognizer: &recognizer, journal: &journal, report: &report };
        assert_eq!(resumed.recognize(&[&[sample]]).unwrap(), [echo(sample)]);
    }
    (recognizer.batches.lock().unwrap().len(), report.text())
}

#[test]
fn a_checkpoint_serves_only_the_same_audio_and_settings() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(resume(folder.path(), "s", &[1.0, 2.0]), (2, String::new()));
    assert_eq!(
        resume(folder.path(), "s", &[1.0, 2.0, 7.0]),
        (1, "notice: resuming from a checkpoint of 2 slices".into())
    );
    assert_eq!(resume(folder.path(), "s", &[1.0, 2.5, 7.0]).0, 1);
    assert_eq!(resume(folder.path(), "other", &[1.0, 2.0]).0, 2);
    Journal::sweep(folder.path(), Some("b"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    Journal::sweep(folder.path(), Some("a"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_checkpoint_that_cannot_be_written_stops_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (heard, said) = resume(file.path(), "s", &[1.0, 2.0]);
    assert!(heard == 2 && said.matches("cannot be resumed").count() == 1, "{said}");
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn damage_anywhere_is_redone_and_never_believed(place: prop::sample::Index, flip in 1..=255_u8, is_cut: bool) {
        let (folder, samples) = (tempfile::tempdir().unwrap(), [1.0, 2.0, 4.0, 5.0]);
        resume(folder.path(), "s", &samples);
        let path = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        let at = place.index(bytes.len());
        if is_cut { bytes.truncate(at) } else { bytes[at] ^= flip }
        fs::write(&path, bytes).unwrap();
        let (heard, said) = resume(folder.path(), "s", &samples);
        prop_assert!(heard > 0 && (is_cut || (heard <= 2 && said.contains("damaged"))));
        prop_assert_eq!(resume(folder.path(), "s", &samples).0, 0);
    }
}

#[test]
fn short_recordings_share_a_batch_and_only_the_culprit_fails() {
    for samples in [[1.0, 2.0, 3.0, 4.0], [1.0, -1.0, 3.0, 4.0]] {
        let recognizer = Echo::default();
        let batcher = Batcher::new(&recognizer);
        // Holds the first thread inside the model until the others have queued.
        let held = recognizer.batches.lock().unwrap();
        std::thread::scope(|scope| {
            let start = |sample: f32| {
                let batcher = &batcher;
                scope.spawn(move || {
                    assert_eq!(
                        batcher.recognize(&[&[sample]]).ok(),
                        (sample > 0.0).then(|| vec![echo(sample)])
                    )
                });
            };
            samples.into_iter().chain([5.0, 6.0, 7.0, 8.0]).for_each(start);
            crate::testing::until(|| batcher.gathered() >= 4);
            drop(held);
        });
        assert!(recognizer.batches.lock().unwrap().contains(&4));
    }
}
