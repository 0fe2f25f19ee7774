use std::fs;
use std::path::Path;
use std::sync::Mutex;

use proptest::prelude::*;

use super::fake::Fake;
use super::*;
use crate::interrupt::{self, Interrupt};
use crate::report::Recorded;
use crate::speech::terms::Terms;
use crate::testing::{seeded, until};
use crate::transcript::Word;

/// Says a window's first sample and its terms, at times that no decimal holds, and fails on a negative sample.
#[derive(Default)]
struct Echo {
    batches: Mutex<Vec<usize>>,
    /// Raised in the first batch of several windows.
    raises: Mutex<Option<Interrupt>>,
    /// The calls that it takes beside the first.
    more_calls: usize,
}

fn echo(Window { samples, hints }: Window) -> Vec<Word> {
    let (sample, terms) = (samples[0], Vec::from(hints.terms.clone()).concat());
    let (word, start) = (format!("\"{sample}{terms}\"\n"), f64::from(sample) / 3.0);
    vec![Word::new(word, start, start + 0.1, 1.0 / (sample + 3.0))]
}

impl Fake for Echo {
    fn shape(&self) -> Limits {
        Limits { frame: 1, batch: 4, calls: 1 + self.more_calls }
    }

    fn hear(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>> {
        self.batches.lock().unwrap().push(windows.len());
        self.raises.lock().unwrap().take_if(|_| windows.len() > 1).iter().for_each(Interrupt::raise);
        interrupt::check()?;
        let hear = |&window: &Window| (window.samples[0] >= 0.0).then(|| echo(window));
        windows.iter().map(hear).collect::<Option<_>>().ok_or_else(|| ErrorKind::Model.error("injected"))
    }
}

fn hints(term: &str) -> Hints {
    Hints { terms: Terms::new(&[term.to_owned()]).unwrap(), ..Hints::default() }
}

/// How many of these windows had to be heard, and what was said.
fn resume_windows(folder: &Path, model_key: &str, windows: &[Window]) -> (usize, String) {
    let (inner, report, journal) =
        (Echo::default(), Recorded::default(), Journal::new(folder, "a", model_key));
    for &window in windows {
        let journaled = Journaled { inner: &inner, journal: &journal, report: &report };
        assert_eq!(recognize_one(&journaled, window).unwrap().words, echo(window));
    }
    (inner.batches.lock().unwrap().len(), report.text())
}

fn resume(folder: &Path, model_key: &str, samples: &[f32]) -> (usize, String) {
    resume_windows(folder, model_key, &samples.chunks(1).map(Window::plain).collect::<Vec<_>>())
}

#[test]
fn a_changed_hint_gives_new_words_through_a_checkpoint() {
    let (folder, hints) = (tempfile::tempdir().unwrap(), [hints("Ada"), hints("ADA")]);
    let [before, after] = hints.each_ref().map(|hints| Window { samples: &[2.0], hints });
    assert_ne!(echo(before), echo(after));
    // The first window is the same, so that both runs use one file.
    let heard = |second| resume_windows(folder.path(), "s", &[Window::plain(&[1.0]), second]).0;
    assert_eq!([heard(before), heard(after), heard(before)], [2, 1, 0]);
}

#[test]
fn a_checkpoint_serves_only_the_same_audio_and_model() {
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

/// Has each window recognized by a thread of its own, under its interrupt, once all of them are in the queue.
fn in_one_batch(echo: Echo, calls: &[(Window, Interrupt)]) -> (Vec<Result<Vec<Word>>>, Vec<usize>) {
    let batcher = &Batcher::new(echo);
    let outcomes = std::thread::scope(|scope| {
        // This first caller keeps the lock, inside the model, for as long as this is held.
        let held = batcher.inner().raises.lock().unwrap();
        scope.spawn(|| batcher.recognize(&[Window::plain(&[0.0])]).unwrap());
        until(|| !batcher.inner().batches.lock().unwrap().is_empty());
        let mut threads = Vec::new();
        for (window, interrupt) in calls {
            threads.push(scope.spawn(|| interrupt.scope(|| Ok(recognize_one(batcher, *window)?.words))));
            until(|| batcher.waiting() == threads.len());
        }
        drop(held);
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(batcher.queued(), 0);
    (outcomes, batcher.inner().batches.lock().unwrap()[1..].to_vec())
}

#[test]
fn each_window_of_a_shared_batch_keeps_its_own_hints() {
    let hints = ["", "Ada", "ADA", "Ada"].map(hints);
    let calls = hints.each_ref().map(|hints| (Window { samples: &[1.0], hints }, Interrupt::default()));
    let (outcomes, batches) = in_one_batch(Echo::default(), &calls);
    let said: Vec<_> = outcomes.into_iter().map(|words| words.unwrap()[0].word.trim().to_owned()).collect();
    assert_eq!(said, ["\"1\"", "\"1Ada\"", "\"1ADA\"", "\"1Ada\""]);
    assert_eq!(batches, [4]);
}

#[test]
fn callers_beyond_those_that_the_model_takes_at_once_wait_and_share_a_batch() {
    let batcher = &Batcher::new(Echo { more_calls: 1, ..Echo::default() });
    std::thread::scope(|scope| {
        let held = batcher.inner().raises.lock().unwrap();
        for sample in [0.0, 1.0, 2.0, 3.0, 4.0] {
            scope.spawn(move || {
                let samples = [sample];
                let window = Window::plain(&samples);
                assert_eq!(recognize_one(batcher, window).unwrap().words, echo(window));
            });
        }
        until(|| batcher.waiting() == 4 && batcher.inner().batches.lock().unwrap().len() == 2);
        assert_eq!(batcher.queued(), 3);
        drop(held);
    });
    assert_eq!(*batcher.inner().batches.lock().unwrap(), [1, 1, 3]);
}

#[test]
fn only_the_culprit_of_a_shared_batch_fails() {
    let calls = [&[1.0], &[-1.0], &[3.0]].map(|samples| (Window::plain(samples), Interrupt::default()));
    let (outcomes, batches) = in_one_batch(Echo::default(), &calls);
    let outcomes: Vec<_> = outcomes.into_iter().map(Result::ok).collect();
    assert_eq!(outcomes, [Some(echo(calls[0].0)), None, Some(echo(calls[2].0))]);
    assert_eq!(batches, [3, 1, 1, 1]);
}

#[test]
fn stopping_the_recording_that_runs_a_shared_batch_stops_no_other() {
    let calls = [&[1.0], &[2.0], &[3.0]].map(|samples| (Window::plain(samples), Interrupt::default()));
    let (outcomes, _) =
        in_one_batch(Echo { raises: Mutex::new(Some(calls[0].1.clone())), ..Echo::default() }, &calls);
    let outcomes: Vec<_> =
        outcomes.into_iter().map(|outcome| outcome.map_err(|error| error.kind())).collect();
    assert_eq!(outcomes, [Err(ErrorKind::Interrupted), Ok(echo(calls[1].0)), Ok(echo(calls[2].0))]);
}
