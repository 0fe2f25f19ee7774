//! A recording, a recognizer and a detector that all follow one script.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Mutex;

use crate::audio::{SAMPLE_RATE, Samples};
use crate::error::Result;
use crate::pipeline::tape::{samples, seconds};
use crate::pipeline::{Pipeline, Plan};
use crate::recognizer::fake::Fake;
use crate::recognizer::{Hints, Limits, Recognizer, Window};
use crate::report::{Quiet, Report};
use crate::speech::SpeechDetector;
use crate::transcript::{Transcript, Word};

pub const FRAME: usize = 1280;

pub fn word(text: &str, start: f64, end: f64) -> Word {
    Word::new(text, start, end, 1.0)
}

pub fn text(words: &[Word]) -> String {
    words.iter().map(|word| word.word.as_str()).collect::<Vec<_>>().join(" ")
}

/// A word that is spelled like no other key's.
pub fn name(key: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// Distinct words of 0.3 s, one every 0.4 s.
pub fn talk(from: f64, to: f64) -> Vec<Word> {
    let starts = (0..).map(|index| from + 0.4 * f64::from(index)).take_while(|start| start + 0.3 <= to);
    starts.map(|start| word(&name(samples(start)), start, start + 0.3)).collect()
}

/// A number from 0 to 1 that depends on nothing but `key`.
pub fn chance(key: impl Hash) -> f64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}

pub fn plan(slice: f64, overlap: f64) -> Plan {
    Plan { slice, overlap, ..Plan::default() }
}

/// The pipeline with no hints.
pub fn run(
    audio: &mut dyn Samples,
    recognizer: &dyn Recognizer,
    detector: &dyn SpeechDetector,
    plan: &Plan,
    report: &dyn Report,
) -> Result<Transcript> {
    let pipeline = Pipeline { recognizer, detector, plan: *plan, hints: &Hints::default(), report };
    Ok(pipeline.run(audio, &mut |_| {})?.transcript)
}

/// Changes what the recognizer hears in a window, given in seconds. Times are the recording's.
type Fault = Box<dyn Fn(&Range<f64>, &mut Vec<Word>) + Send + Sync>;

/// Each sample's bits hold its position, so the recognizer and the detector know what they were given.
const FIRST_SAMPLE: u32 = 1e-3_f32.to_bits();

pub struct Script {
    pub words: Vec<Word>,
    pub duration: f64,
    /// Stretches of digital silence.
    pub zeros: Vec<Range<f64>>,
    /// What the detector takes for speech besides the words.
    pub noises: Vec<Range<f64>>,
    pub batch: usize,
    /// The calls that it takes at once.
    pub at_once: usize,
    pub fault: Fault,
    /// The windows of each call to the recognizer, in samples.
    pub calls: Mutex<Vec<Vec<Range<usize>>>>,
    /// What the detector was shown, in seconds.
    pub shown: Mutex<Vec<Range<f64>>>,
}

impl Script {
    pub fn new(words: Vec<Word>, duration: f64) -> Self {
        Self {
            words,
            duration,
            zeros: Vec::new(),
            noises: Vec::new(),
            batch: 1,
            at_once: 1,
            fault: Box::new(|_, _| {}),
            calls: Mutex::default(),
            shown: Mutex::default(),
        }
    }

    /// Talk from start to end.
    pub fn talking(duration: f64) -> Self {
        Self::new(talk(0.0, duration), duration)
    }

    pub fn with(self, fault: impl Fn(&Range<f64>, &mut Vec<Word>) + Send + Sync + 'static) -> Self {
        Self { fault: Box::new(fault), ..self }
    }

    pub fn playback(&self) -> Playback<'_> {
        Playback { script: self, position: 0 }
    }

    pub fn run(&self, plan: &Plan) -> Transcript {
        let transcript = run(&mut self.playback(), self, self, plan, &Quiet).unwrap();
        let mut clock = 0.0;
        for word in &transcript.words {
            assert!(clock <= word.start && word.start <= word.end, "{word:?} runs backwards from {clock}");
            clock = word.end;
        }
        assert!(clock <= transcript.duration);
        transcript
    }

    /// Every window that the recognizer got, in seconds.
    pub fn windows(&self) -> Vec<Range<f64>> {
        self.calls.lock().unwrap().concat().iter().map(in_seconds).collect()
    }
}

fn in_seconds(range: &Range<usize>) -> Range<f64> {
    seconds(range.start)..seconds(range.end)
}

/// Where `audio` lies in the recording, unless it is all zeros.
fn locate(audio: &[f32]) -> Option<Range<usize>> {
    let offset = audio.iter().position(|&sample| sample != 0.0)?;
    let start = (audio[offset].to_bits() - FIRST_SAMPLE) as usize - offset;
    Some(start..start + audio.len())
}

pub struct Playback<'a> {
    script: &'a Script,
    position: usize,
}

impl Samples for Playback<'_> {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let block = self.position..samples(self.script.duration).min(self.position + SAMPLE_RATE);
        let base = out.len();
        out.extend(block.clone().map(|position| f32::from_bits(FIRST_SAMPLE + position as u32)));
        for zeros in &self.script.zeros {
            let place = |time| base + samples(time).clamp(block.start, block.end) - block.start;
            out[place(zeros.start)..place(zeros.end)].fill(0.0);
        }
        self.position = block.end;
        Ok(!block.is_empty())
    }

    fn duration_hint(&self) -> Option<f64> {
        None
    }
}

impl Fake for Script {
    fn shape(&self) -> Limits {
        Limits { frame: FRAME, batch: self.batch, calls: self.at_once }
    }

    /// Hears whole words, and a stump of each word that an edge cuts.
    fn hear(&self, windows: &[Window]) -> Result<Vec<Vec<Word>>> {
        let windows: Vec<_> =
            windows.iter().map(|window| locate(window.samples).expect("a silent window")).collect();
        self.calls.lock().unwrap().push(windows.clone());
        let hear = |window: Range<f64>| {
            let mut words = Vec::new();
            for said in &self.words {
                let (start, end) = (said.start.max(window.start), said.end.min(window.end));
                if end - start > said.end - said.start - 0.02 {
                    words.push(said.clone());
                } else if end - start > 0.05 {
                    words.push(word(&name(samples(start + end) + 1), start, end));
                }
            }
            (self.fault)(&window, &mut words);
            words
                .iter()
                .map(|w| Word { start: w.start - window.start, end: w.end - window.start, ..w.clone() })
                .collect()
        };
        Ok(windows.iter().map(in_seconds).map(hear).collect())
    }
}

impl SpeechDetector for Script {
    fn speech(&self, audio: &[f32]) -> Result<Vec<Range<usize>>> {
        let Some(shown) = locate(audio) else { return Ok(Vec::new()) };
        self.shown.lock().unwrap().push(in_seconds(&shown));
        let mut sounds: Vec<_> = self.words.iter().map(|word| word.start..word.end).collect();
        sounds.extend(self.noises.iter().cloned());
        sounds.sort_by(|a, b| a.start.total_cmp(&b.start));
        let place = |time| samples(time).clamp(shown.start, shown.end) - shown.start;
        let mut runs: Vec<Range<usize>> = Vec::new();
        for sound in sounds.iter().map(|sound| place(sound.start)..place(sound.end)).filter(|s| !s.is_empty())
        {
            match runs.last_mut() {
                Some(last) if sound.start < last.end + samples(0.2) => last.end = last.end.max(sound.end),
                _ => runs.push(sound),
            }
        }
        Ok(runs)
    }
}
