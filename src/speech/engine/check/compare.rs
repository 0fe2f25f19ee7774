//! Choosing between a safe recipe and faster ones.
//!
//! A short clip's words are too easy to show a loss of accuracy, so they are compared by their encoder outputs on a
//! full-length slice.

use super::Verdict;
use super::reference::difference_from_stored;
use super::trial::{Trial, difference, has_room};
use crate::digest::Key;
use crate::error::{ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::speech::clip::clip;
use crate::speech::engine::precision::Candidates;
use crate::speech::engine::start::EngineSetup;
use crate::store::{is_parakeet, is_pinned_parakeet};

/// An encoder output agrees with f32's if their [`difference`] is at most this. Parakeet v3's is 3.6% in blocks.
const CLOSE: f64 = 0.05;
/// Two 8-bit schemes err independently, so this is about how far apart they are when each is [`CLOSE`].
const BOTH_CLOSE: f64 = std::f64::consts::SQRT_2 * CLOSE;
/// Some models magnify all rounding, the safe scheme's too. Then f32 decides: the fast scheme may be this many
/// times as far from it as the safe one is, which is twice the noise power.
const TIMES_SAFE: f64 = std::f64::consts::SQRT_2;

/// Tries the recipes, says which is kept and why, and removes the others from the cache.
pub(super) fn compare(setup: &EngineSetup, Candidates { safe, fast }: &Candidates) -> Result<Verdict> {
    let clip = clip()?;
    let length = if fast.is_empty() { 0 } else { setup.full_slice() };
    let slice: Vec<_> = clip.iter().copied().cycle().take(length).collect();
    // Most first runs are of the default model on a CPU, and end here, with one conversion.
    let first = first_trial(setup, *safe, fast, &clip, &slice)?;
    if let Some(trial) = first.as_ref().filter(|trial| !trial.is_garbled())
        && let Some(apart) = difference_from_stored(&trial.encoded).filter(|&apart| apart <= CLOSE)
    {
        let Recipe { scheme, fused, .. } = trial.recipe;
        let why = format!("the encoder's output is {:.1}% from f32's", 100.0 * apart);
        setup.loader.report().notice(&format!("self-check: using {}; {why}", trial.recipe.name()));
        return Ok(Verdict { scheme, fused, doubt: None });
    }
    // A card that has room only for f16 is held to the CPU's f32.
    let asks_cpu =
        safe.padded && safe.scheme == Scheme::Float && !fast.is_empty() && !has_room(setup, *safe)?;
    let reference = if asks_cpu {
        let fitting = fast.iter().map(|&recipe| Ok(setup.fit(recipe, slice.len())?.samples));
        on_cpu(setup, &clip, &slice[..fitting.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or(0)])?
    } else {
        Trial::of(setup, *safe, &clip, &slice)?
    };
    if !reference.encoded.is_finite() {
        return Err(setup.not_finite());
    }

    let slice = &slice[..reference.samples];
    let (mut promoted, mut rejected, mut findings) = (None, Vec::new(), Vec::new());
    // A plain graph always runs on the card first, so that a card that fails is not taken for a fault of the fused one.
    let plainest = fast.last().filter(|_| asks_cpu);
    let plainest = plainest.map(|&recipe| Trial::of_whole(setup, recipe, &clip, slice)).transpose()?;
    let mut early = plainest.or(first.filter(|trial| trial.samples == slice.len()));
    for &recipe in fast {
        let trial = match early.take_if(|early| early.recipe == recipe) {
            None => survived(setup, recipe, &clip, slice, &mut findings)?,
            tried => tried,
        };
        let Some(trial) = trial else { continue };
        let (agrees, why) = judge(setup, &reference, &trial, slice)?;
        findings.push(why);
        if agrees {
            promoted = Some(trial);
            break;
        }
        rejected.push(trial);
    }
    let findings = findings.join("; ");
    let stopgap = (asks_cpu && promoted.is_none()).then(|| stopgap(&reference, &rejected)).flatten();
    let kept = promoted.as_ref().or(stopgap);
    let recipe = kept.map_or(*safe, |trial| trial.recipe);
    fast.iter().chain([safe]).filter(|&&other| other != recipe).try_for_each(|&other| setup.forget(other))?;
    if !fast.is_empty() {
        setup.loader.report().notice(&format!("self-check: using {}; {findings}", recipe.name()));
    }
    check_words(setup, recipe, kept.unwrap_or(&reference))?;
    let doubt = stopgap.map(|_| format!("{findings}, but f32 does not fit: raise --memory-budget to use it"));
    Ok(Verdict { scheme: recipe.scheme, fused: recipe.fused, doubt })
}

/// The trial of our own kernels on the whole slice, unless it can lead to no verdict and so would be repeated at every start.
fn first_trial(
    setup: &EngineSetup,
    safe: Recipe,
    fast: &[Recipe],
    clip: &[f32],
    slice: &[f32],
) -> Result<Option<Trial>> {
    let Some(&own) = fast.first().filter(|recipe| recipe.has_own_kernels()) else { return Ok(None) };
    let has_a_reference = is_pinned_parakeet(&setup.loader.name) || has_room(setup, safe)?;
    let is_whole = setup.fit(own, slice.len())?.samples == slice.len();
    (has_a_reference && is_whole).then(|| Trial::of(setup, own, clip, slice)).transpose()
}

/// The CPU's trial in f32. A disk that has no room for it counts as a shortage of memory does.
fn on_cpu(setup: &EngineSetup, clip: &[f32], slice: &[f32]) -> Result<Trial> {
    let (cpu, recipe) = (setup.on_cpu(), Recipe::cpu(Scheme::Float));
    let trial = Trial::of(&cpu, recipe, clip, slice);
    cpu.forget(recipe)?;
    trial.map_err(
        |error| if error.kind() == ErrorKind::Storage { error.blaming(ErrorKind::Memory) } else { error },
    )
}

/// The trial of `recipe`, unless it is a fused graph that this GPU fails to load or run.
///
/// Such a failure can leave CUDA useless until the process ends, and the check with it. So it is noted at once, and the
/// next start goes straight to the plain graph.
fn survived(
    setup: &EngineSetup,
    recipe: Recipe,
    clip: &[f32],
    slice: &[f32],
    findings: &mut Vec<String>,
) -> Result<Option<Trial>> {
    let (store, failure) = (&setup.loader.store, setup.entry("failed", Key::default().with(recipe.key())));
    if store.cached_derived(&failure).is_some() {
        findings.push(format!("{} has failed here before", recipe.name()));
        return Ok(None);
    }
    match Trial::of_whole(setup, recipe, clip, slice) {
        Err(error)
            if recipe.padded
                && recipe.fused
                && matches!(error.kind(), ErrorKind::Runtime | ErrorKind::Model) =>
        {
            store.derived(&failure, |_| Ok(()))?;
            findings.push(format!("{} failed ({error})", recipe.name()));
            Ok(None)
        }
        trial => trial.map(Some),
    }
}

/// Whether the fast recipe is good enough, and the evidence.
fn judge(setup: &EngineSetup, safe: &Trial, fast: &Trial, slice: &[f32]) -> Result<(bool, String)> {
    let (safe_name, fast_name) = (safe.recipe.name(), fast.recipe.name());
    if fast.is_garbled() && !safe.is_garbled() {
        return Ok((false, format!("{fast_name} garbles the built-in clip")));
    }
    let apart = difference(&safe.encoded, &fast.encoded);
    let (float, is_exact) = (setup.plain(Scheme::Float), safe.recipe.scheme == Scheme::Float);
    let float_fits = || setup.fit(float, slice.len()).is_ok_and(|fit| fit.samples == slice.len());
    let agree = apart <= if is_exact { CLOSE } else { BOTH_CLOSE };
    if agree || is_exact || !float_fits() {
        let why =
            format!("the encoder's outputs in {fast_name} and {safe_name} are {:.1}% apart", 100.0 * apart);
        return Ok((agree, why));
    }
    let exact = Trial::of(setup, float, &[], slice)?;
    setup.forget(float)?;
    let [safe, fast] = [safe, fast].map(|trial| 100.0 * difference(&exact.encoded, &trial.encoded));
    let why = format!(
        "the encoder's output is {fast:.1}% from f32's in {fast_name}, and {safe:.1}% in {safe_name}"
    );
    Ok((fast <= TIMES_SAFE * safe, why))
}

/// What to run when f16 is less exact than it should be and f32 does not fit: the plainest form, if it hears the
/// clip as well as the reference does, or a faster one that agrees with that.
fn stopgap<'a>(reference: &Trial, rejected: &'a [Trial]) -> Option<&'a Trial> {
    let is_usable =
        |trial: &&Trial| trial.encoded.is_finite() && (reference.is_garbled() || !trial.is_garbled());
    let plainest = rejected.last().filter(is_usable)?;
    rejected.iter().filter(is_usable).find(|trial| difference(&plainest.encoded, &trial.encoded) <= CLOSE)
}

/// The default model must get the clip right. Another may be for another language.
fn check_words(setup: &EngineSetup, recipe: Recipe, trial: &Trial) -> Result<()> {
    if !trial.is_garbled() {
        return Ok(());
    }
    let (name, wrong) = (&setup.loader.name, 100.0 * trial.word_error_rate);
    let finding = format!("{name} got {wrong:.0}% of a built-in English clip wrong");
    if is_parakeet(name) {
        return Err(ErrorKind::Model.error(format_args!(
            "self-check failed: {finding} in {}; try another --precision, or the stock export with \
             --model istupakov/parakeet-tdt-0.6b-v3-onnx",
            recipe.name()
        )));
    }
    setup.loader.report().warning(&format!("self-check: {finding}, as a model for another language would"));
    Ok(())
}
