//! Samples that are made from parts of the recordings: mixed languages, short clips, and clips with no speech.

use std::f64::consts::TAU;
use std::path::Path;

use super::kind::Kind;
use super::sample::Sample;
use crate::audio::SAMPLE_RATE;
use crate::error::Result;
use crate::eval::Reference;
use crate::eval::benchmark::Dice;
use crate::speech::SpeechDetector;
use crate::transcript::read::{document, table};

/// Short clips in all. Each is heard with and without a tail.
const SHORT_CLIPS: usize = 150;
/// The most parts of one sort that are taken from one recording.
const FROM_EACH: usize = 8;
/// Clips of generated noise.
const NOISES: usize = 24;
/// Seconds in the longest sentence of a mixed recording, and between two sentences.
const LONGEST_SENTENCE: f64 = 25.0;
const BETWEEN_SENTENCES: f64 = 0.4;
/// Sentences in a mixed recording, which makes it about one slice long.
const SENTENCES_IN_A_MIX: usize = 9;
/// A pause has less than this share of the power of the recording's louder blocks: it is 30 dB down.
const QUIET: f32 = 1e-3;
const BLOCKS_A_SECOND: usize = 20;
/// Seconds at each end of a pause that may hold the edge of a word, and the least that must be left.
const MARGIN: f64 = 0.15;
const SHORTEST_ROOM_TONE: f64 = 0.6;

/// A timed line of a recording's reference.
struct Utterance {
    start: f64,
    end: f64,
    text: String,
}

/// The parts that have been put aside so far.
pub(super) struct Parts {
    dice: Dice,
    english: Vec<Sample>,
    foreign: Vec<Sample>,
    clips: Vec<Sample>,
    no_speech: Vec<Sample>,
}

impl Parts {
    pub fn new(seed: u64) -> Self {
        Self { dice: Dice(seed), english: vec![], foreign: vec![], clips: vec![], no_speech: vec![] }
    }

    /// Puts aside parts of `whole`, which was read from `path`.
    pub fn take_from(&mut self, whole: &Sample, path: &Path, detector: &dyn SpeechDetector) -> Result<()> {
        if whole.kind == Kind::NoSpeech {
            for _ in 0..5 * FROM_EACH {
                self.take_no_speech(whole);
            }
            return Ok(());
        }
        let utterances = timed_lines(&path.with_extension("utterances.tsv"))?;
        self.take_sentences(whole, &utterances);
        self.take_phrases(whole, detector)?;
        // In a meeting, the quiet is full of people who are far from the microphone.
        if whole.kind != Kind::Conversation {
            self.take_room_tone(whole);
        }
        Ok(())
    }

    /// Everything that is made from the parts.
    pub fn into_samples(mut self) -> Vec<Sample> {
        let mut samples = self.mixed_languages();
        for clip in self.dice.pick(std::mem::take(&mut self.clips), SHORT_CLIPS) {
            samples.push(self.with_tail(&clip));
            samples.push(clip);
        }
        samples.append(&mut self.no_speech);
        samples.extend((0..NOISES).map(|number| self.noise(number)));
        samples
    }

    fn take_sentences(&mut self, whole: &Sample, utterances: &[Utterance]) {
        let up_to = |longest: f64| utterances.iter().filter(move |it| it.end - it.start <= longest).collect();
        let cut = |kind| move |it: &Utterance| whole.part(kind, it.start, it.end, Some(&it.text));
        self.clips.extend(self.dice.pick(up_to(3.5), FROM_EACH).into_iter().map(cut(Kind::ShortClips)));
        let sentences: Vec<_> = up_to(LONGEST_SENTENCE);
        match whole.kind {
            Kind::Read => {
                self.english.extend(self.dice.pick(sentences, 2).into_iter().map(cut(Kind::SentencesAlone)));
            }
            Kind::OtherLanguages if utterances.is_empty() && whole.seconds() <= LONGEST_SENTENCE => {
                let name = format!("{}@whole", whole.name);
                self.foreign.push(Sample { name, kind: Kind::SentencesAlone, ..whole.clone() });
            }
            Kind::OtherLanguages => self.foreign.extend(sentences.into_iter().map(cut(Kind::SentencesAlone))),
            _ => {}
        }
    }

    /// Phrases between two pauses, from one minute of the recording. Their words are not known.
    fn take_phrases(&mut self, whole: &Sample, detector: &dyn SpeechDetector) -> Result<()> {
        let from = (self.dice.roll() * (whole.seconds() - 60.0).max(0.0)).floor();
        let runs = detector.speech(&whole.part(whole.kind, from, from + 60.0, None).audio)?;
        let time = |sample: usize| from + sample as f64 / SAMPLE_RATE as f64;
        let phrases = runs.iter().map(|run| (time(run.start), time(run.end)));
        let phrases = phrases.filter(|(start, end)| (0.8..3.0).contains(&(end - start))).collect();
        for (start, end) in self.dice.pick(phrases, FROM_EACH) {
            self.clips.push(whole.part(Kind::ShortClips, (start - 0.1).max(0.0), end + 0.05, None));
        }
        Ok(())
    }

    /// The pauses, told by their loudness and not by the detector that is under test.
    fn take_room_tone(&mut self, whole: &Sample) {
        let power = |block: &[f32]| block.iter().map(|x| x * x).sum::<f32>();
        let powers: Vec<_> = whole.audio.chunks_exact(SAMPLE_RATE / BLOCKS_A_SECOND).map(power).collect();
        let mut sorted = powers.clone();
        sorted.sort_by(f32::total_cmp);
        let quiet = sorted.get(sorted.len() * 19 / 20).map_or(0.0, |loud| loud * QUIET);
        let (mut pauses, mut start) = (Vec::new(), 0.0);
        for run in powers.chunk_by(|a, b| (*a < quiet) == (*b < quiet)) {
            let end = start + run.len() as f64 / BLOCKS_A_SECOND as f64;
            if run[0] < quiet && end - start >= SHORTEST_ROOM_TONE + 2.0 * MARGIN {
                pauses.push(whole.part(Kind::NoSpeech, start + MARGIN, end - MARGIN, Some("")));
            }
            start = end;
        }
        self.no_speech.extend(self.dice.pick(pauses, FROM_EACH));
    }

    fn take_no_speech(&mut self, whole: &Sample) {
        let length = self.dice.between(1.0, 15.0).min(whole.seconds());
        let start = self.dice.between(0.0, whole.seconds() - length);
        self.no_speech.push(whole.part(Kind::NoSpeech, start, start + length, Some("")));
    }

    /// Every sentence alone, and once more among sentences in other languages.
    fn mixed_languages(&mut self) -> Vec<Sample> {
        let mut sentences = std::mem::take(&mut self.foreign);
        sentences.extend(self.dice.pick(std::mem::take(&mut self.english), sentences.len() / 2));
        let sentences = self.dice.pick(sentences, usize::MAX);
        let pause = vec![0.0; (BETWEEN_SENTENCES * SAMPLE_RATE as f64) as usize];
        let mix = |(number, group): (usize, &[Sample])| {
            let lines: Vec<_> = group.iter().flat_map(|it| &it.reference).map(|it| &*it.text).collect();
            Sample {
                name: format!("mixed-{number}"),
                kind: Kind::MixedLanguages,
                audio: group.iter().map(|it| &it.audio[..]).collect::<Vec<_>>().join(&pause[..]),
                reference: Some(Reference::exact(&lines.join("\n"))),
            }
        };
        let mixes: Vec<_> = sentences.chunks(SENTENCES_IN_A_MIX).enumerate().map(mix).collect();
        [mixes, sentences].concat()
    }

    /// `clip`, then up to 3 s of hiss at 60 to 90 dB below full scale, as before a recorder is stopped.
    fn with_tail(&mut self, clip: &Sample) -> Sample {
        let length = (self.dice.between(0.4, 3.0) * SAMPLE_RATE as f64) as usize;
        let level = 10_f64.powf(self.dice.between(-4.5, -3.0));
        let tail = (0..length).map(|_| self.dice.between(-level, level) as f32);
        Sample {
            name: format!("{}+tail", clip.name),
            kind: Kind::ShortClipsWithTails,
            audio: clip.audio.iter().copied().chain(tail).collect(),
            reference: clip.reference.clone(),
        }
    }

    /// Hiss, rumble, mains hum or clicks, by turns.
    fn noise(&mut self, number: usize) -> Sample {
        let length = (self.dice.between(1.0, 8.0) * SAMPLE_RATE as f64) as usize;
        let level = 10_f64.powf(self.dice.between(-3.5, -1.0));
        let mut memory = 0.0;
        let sample = |at: usize| {
            let hiss = self.dice.between(-level, level);
            let sound = match number % 4 {
                0 => hiss,
                1 => 0.98 * memory + 0.2 * hiss,
                2 => level * (TAU * 50.0 * at as f64 / SAMPLE_RATE as f64).sin().powi(3) + hiss / 30.0,
                _ => -0.95 * memory + hiss * if self.dice.roll() < 2e-4 { 8.0 } else { 0.01 },
            };
            memory = sound;
            sound as f32
        };
        Sample {
            name: format!("noise-{number}"),
            kind: Kind::NoSpeech,
            audio: (0..length).map(sample).collect(),
            reference: Some(Reference::exact("")),
        }
    }
}

/// The timed rows of a table. None if there is no such file.
fn timed_lines(path: &Path) -> Result<Vec<Utterance>> {
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let cues = table::read(&document::decode(&document::read(path)?)?).into_iter().flat_map(|it| it.cues);
    let timed = cues.filter_map(|cue| cue.time.map(|(start, end)| Utterance { start, end, text: cue.text }));
    Ok(timed.collect())
}
