//! Speaker labels through the library, with the diarizer's real weights. The words are a random model's.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::thread;

use transcribe::{DeviceChoice, Options, Quiet, Request, Transcriber, Transcript, Voice};

fn speakers(transcript: &Transcript) -> Vec<&str> {
    let mut speakers: Vec<_> = transcript.words.iter().map(|word| word.speaker.as_deref().unwrap()).collect();
    speakers.dedup();
    speakers
}

#[test]
#[ignore = "reads ../shared"]
fn threads_that_share_a_transcriber_each_get_the_names_of_their_own_request() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let fetched = Command::new("python3").arg(root.join("tests/e2e/speaker_weights.py")).output().unwrap();
    assert!(fetched.status.success(), "{}", String::from_utf8_lossy(&fetched.stderr));
    let mut options = Options::default();
    options.model = Some(root.join("tests/fixtures/parakeet-tdt"));
    options.device = DeviceChoice::Cpu;
    options.speaker_models = Some(String::from_utf8(fetched.stdout).unwrap().trim().into());
    let transcriber = Transcriber::load(&options, Arc::new(Quiet)).unwrap();

    let corpus = root.join("../shared/corpus");
    let mut request = Request::default();
    request.speakers = Some("1-3".parse().unwrap());
    request.voices = vec![Voice::open("The reader", corpus.join("librispeech/4350-9170.mp3")).unwrap()];
    let heard = |clip: &str| transcriber.transcribe_with(corpus.join("clips").join(clip), &request).unwrap();
    let (known, stranger) = thread::scope(|threads| {
        let stranger = threads.spawn(|| heard("2416-152139-0001.flac"));
        (heard("4350-9170-0002.flac"), stranger.join().unwrap())
    });
    assert_eq!((speakers(&known), speakers(&stranger)), (vec!["The reader"], vec!["Speaker 1"]));
    assert!(!known.turns.is_empty() && known.turns.iter().all(|turn| turn.speaker == "The reader"));
}
