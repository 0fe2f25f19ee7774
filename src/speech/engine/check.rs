//! The self-check: whether the fast precision can be trusted with these weights on this device.
//!
//! It runs once for each model, device and runtime version. A short clip's words are too easy to show a loss of
//! accuracy, so the safe and the fast precision are compared by their encoder outputs on a full-length slice.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::precision::{Candidates, Precision};
use super::start::EngineSetup;
use crate::audio;
use crate::digest::Key;
use crate::error::{ErrorKind, Result, cannot_write};
use crate::nn::recipe::Scheme;
use crate::ort::library::Runtime;
use crate::speech::model::Encoded;
use crate::speech::window::Hints;
use crate::store::PARAKEET;
use crate::transcript::Word;
use crate::weights::read_json;

/// What the built-in clip says. Its voice is synthetic.
pub(crate) const TEXT: &str = include_str!("../../../assets/check.txt");
/// A word error rate above this is not a slip but a failure.
pub(crate) const GARBLED: f64 = 0.3;
/// An encoder output agrees with f32's if their [`difference`] is at most this. Parakeet v3's is 4.5% in blocks.
const CLOSE: f64 = 0.05;
/// Two 8-bit schemes err independently, so this is about how far apart they are when each is [`CLOSE`].
const BOTH_CLOSE: f64 = std::f64::consts::SQRT_2 * CLOSE;
/// Some models magnify all rounding, the safe scheme's too. Then f32 decides: the fast scheme may be this many
/// times as far from it as the safe one is, which is twice the noise power.
const TIMES_SAFE: f64 = std::f64::consts::SQRT_2;
const FILE: &str = "verdict.json";

#[derive(Serialize, Deserialize)]
struct Verdict {
    scheme: Scheme,
}

/// One scheme's results.
struct Trial {
    scheme: Scheme,
    /// How much of the slice fitted in memory, and the encoder's output for that.
    samples: usize,
    encoded: Encoded,
    word_error_rate: f64,
}

/// The built-in clip.
pub(crate) fn clip() -> Result<Vec<f32>> {
    audio::decode_bytes(include_bytes!("../../../assets/check.ogg"))
}

/// The scheme to run in.
pub(super) fn choose(setup: &EngineSetup, precision: Precision) -> Result<Scheme> {
    let Runtime { device, version, .. } = &setup.loader.runtime;
    let Some(fingerprint) = setup.model.fingerprint() else {
        // An export has no conversions to compare.
        return Ok(precision.expected_scheme(&*setup.model, device));
    };
    let candidates @ Candidates { safe, fast } = precision.candidates(device);
    setup.fit(fast, setup.full_slice())?;
    let key =
        Key::default().with(fingerprint).with(device.name()).with(version).with(safe.key()).with(fast.key());
    match verdict(setup, &setup.loader.entry("check", key), candidates) {
        Err(error) if error.kind() == ErrorKind::Memory => {
            setup.loader.report().warning(&format!("using {} without its self-check: {error}", fast.name()));
            Ok(fast)
        }
        chosen => chosen,
    }
}

/// The verdict that the cache holds as `entry`. The check is run if there is none, or it is damaged.
fn verdict(setup: &EngineSetup, entry: &str, Candidates { safe, fast }: Candidates) -> Result<Scheme> {
    let store = &setup.loader.store;
    let check = |folder: &Path| {
        let (verdict, path) = (Verdict { scheme: compare(setup, safe, fast)? }, folder.join(FILE));
        fs::write(&path, serde_json::json!(verdict).to_string()).map_err(cannot_write(&path))
    };
    let read = |folder: PathBuf| read_json(&folder.join(FILE)).map(|Verdict { scheme }| scheme);
    read(store.derived(entry, check)?).or_else(|_damaged| {
        store.forget_derived(entry)?;
        read(store.derived(entry, check)?)
    })
}

/// Tries both schemes, says which is kept and why, and removes the other from the cache.
pub(super) fn compare(setup: &EngineSetup, safe: Scheme, fast: Scheme) -> Result<Scheme> {
    let clip = clip()?;
    let length = if safe == fast { 0 } else { setup.full_slice() };
    let slice: Vec<_> = clip.iter().copied().cycle().take(length).collect();
    let mut kept = trial(setup, safe, &clip, &slice)?;
    if safe != fast {
        if !kept.encoded.is_finite() {
            return Err(setup.not_finite());
        }
        let slice = &slice[..kept.samples];
        let candidate = trial(setup, fast, &clip, slice)?;
        let (promoted, why) = judge(setup, &kept, &candidate, slice)?;
        setup.forget(if promoted { safe } else { fast })?;
        if promoted {
            kept = candidate;
        }
        setup.loader.report().notice(&format!("self-check: using {}; {why}", kept.scheme.name()));
    }
    let Trial { scheme, word_error_rate, .. } = kept;
    if word_error_rate > GARBLED {
        let finding = format!(
            "{} got {:.0}% of a built-in English clip wrong",
            setup.loader.name,
            100.0 * word_error_rate
        );
        if setup.loader.name == PARAKEET {
            return Err(ErrorKind::Model.error(format_args!(
                "self-check failed: {finding} in {}; try another --precision, or the stock export with \
                 --model istupakov/parakeet-tdt-0.6b-v3-onnx",
                scheme.name()
            )));
        }
        setup
            .loader
            .report()
            .warning(&format!("self-check: {finding}, as a model for another language would"));
    }
    Ok(scheme)
}

/// Whether the fast scheme is good enough, and the evidence.
fn judge(setup: &EngineSetup, safe: &Trial, fast: &Trial, slice: &[f32]) -> Result<(bool, String)> {
    let (safe_name, fast_name) = (safe.scheme.name(), fast.scheme.name());
    if fast.word_error_rate > GARBLED && safe.word_error_rate <= GARBLED {
        return Ok((false, format!("{fast_name} garbles the built-in clip")));
    }
    let apart = difference(&safe.encoded, &fast.encoded);
    let float_fits = || setup.fit(Scheme::Float, slice.len()).is_ok_and(|fit| fit.samples == slice.len());
    let agree = apart <= if safe.scheme == Scheme::Float { CLOSE } else { BOTH_CLOSE };
    if agree || safe.scheme == Scheme::Float || !float_fits() {
        let why =
            format!("the encoder's outputs in {fast_name} and {safe_name} are {:.1}% apart", 100.0 * apart);
        return Ok((agree, why));
    }
    let exact = trial(setup, Scheme::Float, &[], slice)?;
    setup.forget(Scheme::Float)?;
    let [safe, fast] = [safe, fast].map(|trial| 100.0 * difference(&exact.encoded, &trial.encoded));
    let why = format!(
        "the encoder's output is {fast:.1}% from f32's in {fast_name}, and {safe:.1}% in {safe_name}"
    );
    Ok((fast <= TIMES_SAFE * safe, why))
}

fn trial(setup: &EngineSetup, scheme: Scheme, clip: &[f32], slice: &[f32]) -> Result<Trial> {
    let mut started = setup.start(scheme, slice.len().max(clip.len()))?;
    if clip.len() > started.fit.samples {
        let bytes = setup.cost(scheme, clip.len(), 1).total();
        return Err(setup.loader.tenant.refusal(&setup.label(scheme), bytes));
    }
    let samples = slice.len().min(started.fit.samples);
    setup.with_network(&mut started, |network| {
        let short = network.encode(&[clip])?;
        let words = if short.iter().all(Encoded::is_finite) {
            network.decode(&short, &[&Hints::default()])?.concat()
        } else {
            Vec::new()
        };
        let encoded = network.encode(&[&slice[..samples]])?.pop().unwrap_or_default();
        Ok(Trial { scheme, samples, encoded, word_error_rate: word_error_rate(&words) })
    })
}

/// Against [`TEXT`], which has no numbers or abbreviations, so that only case and punctuation need be set aside.
fn word_error_rate(heard: &[Word]) -> f64 {
    let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let said: Vec<_> = TEXT.split_whitespace().map(bare).collect();
    let heard: Vec<_> = heard.iter().map(|word| bare(&word.word)).collect();
    strsim::generic_levenshtein(&said, &heard) as f64 / said.len() as f64
}

/// The distance between two outputs, as a share of how much the first varies from frame to frame. What every
/// frame has in common is left out because it says nothing about the speech. NaN if either is not finite.
pub(crate) fn difference(reference: &Encoded, other: &Encoded) -> f64 {
    let width = reference.hidden.len() / reference.frames.max(1);
    let mut means = vec![0.0; width];
    for (index, &value) in reference.hidden.iter().enumerate() {
        means[index % width] += f64::from(value) / reference.frames as f64;
    }
    let (mut error, mut spread) = (0.0, 0.0);
    for ((&a, &b), mean) in reference.hidden.iter().zip(&other.hidden).zip(means.iter().cycle()) {
        error += f64::from(a - b).powi(2);
        spread += (f64::from(a) - mean).powi(2);
    }
    (error / spread).sqrt()
}
