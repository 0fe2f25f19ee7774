//! Real audio and the real detector, with a recognizer that never gives a word.

use std::path::Path;

use super::script::run;
use crate::audio::{SAMPLE_RATE, read_all};
use crate::error::Result;
use crate::pipeline::Plan;
use crate::pipeline::tape::samples;
use crate::recognizer::fake::Fake;
use crate::recognizer::{Limits, Window};
use crate::report::Quiet;
use crate::speech::detector::Silero;
use crate::testing::{runtime, shared, store};
use crate::transcript::{Transcript, Word};

struct Deaf;

impl Fake for Deaf {
    fn shape(&self) -> Limits {
        Limits { frame: 1280, batch: 1, calls: 1 }
    }

    fn hear(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>> {
        Ok(vec![Vec::new(); windows.len()])
    }
}

fn silero() -> Silero {
    runtime();
    Silero::load(&store().speech_detector().unwrap()).unwrap()
}

fn unheard(mut audio: &[f32], silero: &Silero) -> Transcript {
    run(&mut audio, &Deaf, silero, &Plan::default(), &Quiet).unwrap()
}

fn peaking_at(peak: f32, audio: &[f32]) -> Vec<f32> {
    let most = audio.iter().fold(0.0, |most, sample| sample.abs().max(most));
    audio.iter().map(|sample| sample * peak / most).collect()
}

fn share_in_gaps(transcript: &Transcript) -> f64 {
    transcript.gaps.iter().map(|gap| gap.end - gap.start).sum::<f64>() / transcript.duration
}

#[test]
fn synthetic_speech_is_found_where_it_is_however_quiet() {
    let speech = read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/hearing.mp3")).unwrap();
    let (silero, silence) = (silero(), vec![0.0; 5 * SAMPLE_RATE]);
    for peak in [0.9, 0.015, 0.001] {
        let audio = [&silence[..], &peaking_at(peak, &speech[..15 * SAMPLE_RATE]), &silence].concat();
        let Transcript { gaps, retries, .. } = unheard(&audio, &silero);
        assert_eq!((gaps.len(), retries.len()), (1, 1), "{peak}: {gaps:?}");
        assert!((gaps[0].start - 5.0).abs() < 1.0 && (gaps[0].end - 20.0).abs() < 1.0, "{peak}: {gaps:?}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn real_speech_is_found_however_quiet_and_over_music() {
    let silero = silero();
    let music = read_all(&shared("corpus/other/music-no-speech.ogg")).unwrap();
    for file in ["scotus/85-1088-bench.mp3", "other/voxpopuli-en.ogg", "other/fleurs-de-002.ogg"] {
        let mut speech = read_all(&shared(&format!("corpus/{file}"))).unwrap();
        speech.truncate(30 * SAMPLE_RATE);
        let mixed =
            peaking_at(0.6, &speech).iter().zip(peaking_at(0.3, &music)).map(|(a, b)| a + b).collect();
        for (case, audio) in
            [("1.5%", peaking_at(0.015, &speech)), ("0.1%", peaking_at(0.001, &speech)), ("music", mixed)]
        {
            let share = share_in_gaps(&unheard(&audio, &silero));
            println!("{file}, {case}: {share:.2}");
            assert!(share > 0.8, "{file}, {case}: {share}");
        }
    }
}

#[test]
#[ignore = "reads ../shared"]
fn music_triggers_no_retry() {
    let silero = silero();
    let music = read_all(&shared("corpus/other/music-no-speech.ogg")).unwrap();
    let excerpts =
        (0..40).map(|index| samples(f64::from(index) * 1.37)).map(|at| music[at..at + samples(6.0)].to_vec());
    let whole = [music.clone(), peaking_at(0.015, &music), music.repeat(3)];
    for (index, audio) in whole.into_iter().chain(excerpts).enumerate() {
        let transcript = unheard(&audio, &silero);
        assert_eq!((transcript.retries, transcript.gaps), (vec![], vec![]), "case {index}");
    }
}
