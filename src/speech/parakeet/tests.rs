//! Our graphs against `transformers` and NeMo, on models with random weights.

use std::cell::RefCell;
use std::process::Command;

use tempfile::TempDir;

use super::head::Form;
use super::network::ParakeetNetwork;
use super::search::Transducer;
use super::*;
use crate::audio::{SAMPLE_RATE, read_all};
use crate::nn::recipe::Scheme;
use crate::speech::engine::check::difference;
use crate::speech::fixtures::{Case, converted, divergence, expected, fixture};
use crate::speech::model::{Decode, Encoded, Wanted};
use crate::speech::token::Token;
use crate::speech::window::Hints;
use crate::store::PARAKEET;
use crate::testing::{distance, noise, repository, shared, store};

pub(super) const HEADS: [&str; 3] = ["parakeet-tdt", "parakeet-rnnt", "parakeet-ctc"];
pub(super) const WIDTH: usize = 64;

pub(super) fn load(path: &Path, recipe: Recipe) -> (ParakeetNetwork, TempDir) {
    let model = Parakeet::open(path).unwrap();
    let folder = converted(&model, recipe);
    (ParakeetNetwork::new(model.0, recipe, folder.path(), crate::testing::on_cpu(2)).unwrap(), folder)
}

/// Runs all the cases in one call.
pub(super) fn encode(network: &ParakeetNetwork, cases: &[Case]) -> Vec<Encoded> {
    let audio: Vec<_> = cases.iter().map(Case::audio).collect();
    network.encode(&audio.iter().map(Vec::as_slice).collect::<Vec<_>>(), Wanted::All).unwrap()
}

/// By plain greedy search, as the references decode.
pub(super) fn tokens(network: &ParakeetNetwork, encoded: &[Encoded]) -> Vec<Vec<Token>> {
    match &network.head.transducer {
        Some((Form::Graphs(decoder), rules)) => search::plain(decoder, rules, encoded).unwrap(),
        Some((Form::Bytes(decoder), rules)) => search::plain(decoder, rules, encoded).unwrap(),
        None => network.head.tokens(encoded, &[]).unwrap(),
    }
}

/// The largest difference between the encoder's output and that of `transformers`.
pub(super) fn encoder_error(name: &str, case: &Case, encoded: &Encoded) -> f32 {
    assert_eq!(encoded.frames, case.encoder_frames);
    let ours: Vec<_> = encoded.hidden.chunks(WIDTH).step_by(case.encoder_step).flatten().collect();
    let theirs = expected(name, &format!("encoder.{}", case.samples));
    assert!(ours.len() == theirs.len() && encoded.is_finite());
    ours.iter().zip(theirs).map(|(ours, theirs)| (*ours - theirs).abs()).fold(0.0, f32::max)
}

pub(super) fn assert_tokens(tokens: &[Token], case: &Case, with_durations: bool) {
    let column = |field: fn(&Token) -> usize| tokens.iter().map(field).collect::<Vec<_>>();
    assert_eq!(column(|token| token.id), case.tokens, "{} samples", case.samples);
    assert_eq!(column(|token| token.frame), case.frames, "{} samples", case.samples);
    if with_durations {
        assert_eq!(column(|token| token.duration), case.durations, "{} samples", case.samples);
    }
}

#[test]
fn f32_equals_transformers_for_every_head_and_length() {
    for name in HEADS {
        let cases = Case::all(&format!("{name}/expected.json"));
        let (network, _folder) = load(&fixture(name), Recipe::cpu(Scheme::Float));
        let encoded = encode(&network, &cases);
        for ((case, encoded), tokens) in cases.iter().zip(&encoded).zip(tokens(&network, &encoded)) {
            let error = encoder_error(name, case, encoded);
            assert!(error < 5e-4, "{name}, {} samples: {error}", case.samples);
            // For RNN-T `transformers` records frames advanced, which is not a length.
            assert_tokens(&tokens, case, name != "parakeet-rnnt");
            // Punctuation has no length of its own; the tests of `words` cover it.
            let timed = tokens.iter().zip(&case.timestamps);
            for (token, theirs) in timed.filter(|(_, theirs)| theirs.token.contains(char::is_alphanumeric)) {
                let seconds = |frame: usize| (frame * FRAME) as f64 / SAMPLE_RATE as f64;
                assert!((seconds(token.frame) - theirs.start).abs() < 1e-4);
                assert!((seconds(token.frame + token.duration) - theirs.end).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn our_kernels_are_close_to_transformers() {
    for name in HEADS {
        let cases = Case::all(&format!("{name}/expected.json"));
        let (network, _folder) = load(&fixture(name), Recipe::cpu(Scheme::Rotated));
        for (case, encoded) in cases.iter().zip(encode(&network, &cases)) {
            let ours = encoded.hidden.chunks(WIDTH).step_by(case.encoder_step).collect::<Vec<_>>().concat();
            let error = distance(&expected(name, &format!("encoder.{}", case.samples)), &ours);
            assert!(error < 0.05, "{name}, {} samples: {error}", case.samples);
        }
    }
}

#[test]
fn a_nemo_archive_gives_nemos_tokens() {
    for name in ["tdt", "ctc", "hybrid"] {
        let cases = Case::all(&format!("nemo/{name}.json"));
        let (network, _folder) = load(&fixture(&format!("nemo/{name}.nemo")), Recipe::cpu(Scheme::Float));
        for (case, tokens) in cases.iter().zip(tokens(&network, &encode(&network, &cases))) {
            assert_tokens(&tokens, case, name != "ctc");
        }
    }
}

#[test]
fn windows_of_any_length_up_to_the_longest_slice_run() {
    let audio = noise(1, 120 * SAMPLE_RATE + 1);
    for recipe in [
        Recipe::cpu(Scheme::Blocks),
        Recipe::cpu(Scheme::Rotated),
        Recipe::cuda(Scheme::Half),
        Recipe::cuda(Scheme::Half).fusing(),
    ] {
        let (network, _folder) = load(&fixture("parakeet-tdt"), recipe);
        let windows = [0, 319, 320, 1281, 120 * SAMPLE_RATE].map(|length| &audio[..length]);
        let encoded = network.encode(&windows, Wanted::All).unwrap();
        assert_eq!(encoded.iter().map(|window| window.frames).collect::<Vec<_>>(), [0, 0, 1, 1, 1500]);
        assert!(encoded.iter().all(Encoded::is_finite));
        assert_eq!(network.decode(&encoded, &[&Hints::default(); 5]).unwrap()[0], []);
        assert!(network.encode(&[&audio], Wanted::All).is_err());
    }
}

#[test]
fn the_decoder_in_bytes_stays_close_to_f32_whatever_goes_in_step_with_it() {
    for name in ["parakeet-tdt", "parakeet-rnnt"] {
        let [(float, _a), (half, _b)] =
            [Scheme::Float, Scheme::Half].map(|it| load(&fixture(name), Recipe::cuda(it)));
        let (Some((Form::Graphs(exact), rules)), Some((Form::Bytes(bytes), _))) =
            (&float.head.transducer, &half.head.transducer)
        else {
            panic!("{name} has other decoders")
        };
        let window = &encode(&float, &[Case { samples: 64_000, ..Case::default() }])[0];
        let (mut theirs, mut ours) = (exact.start().unwrap(), vec![bytes.start().unwrap()]);
        let mut alone = Vec::new();
        for index in 0..window.frames {
            let (frame, token, state) = (window.frame(index), 7 * index % rules.blank, &ours[index]);
            let logits = bytes.joint(&[(state, frame)]).unwrap();
            let error = distance(&exact.joint(&[(&theirs, frame)]).unwrap(), &logits);
            assert!(error < 0.03, "{name}, step {index}: {error}");
            alone.extend(logits);
            theirs = exact.advance(&[(&theirs, token)]).unwrap().remove(0);
            ours.extend(bytes.advance(&[(state, token)]).unwrap());
        }
        let steps: Vec<_> =
            (0..window.frames - 1).map(|index| (&ours[index], 7 * index % rules.blank)).collect();
        let states = [vec![bytes.start().unwrap()], bytes.advance(&steps).unwrap()].concat();
        let questions: Vec<_> =
            states.iter().enumerate().map(|(index, state)| (state, window.frame(index))).collect();
        assert_eq!(bytes.joint(&questions).unwrap(), alone);
    }
}

/// Follows the first decoder's tokens with all of them, and adds up how far the others' distributions are from it.
///
/// Each frame holds all the decoders' frames, side by side.
struct Forced<'a, S> {
    decoders: [&'a dyn Transducer<State = S>; 3],
    vocab: usize,
    /// For each step, each decoder's divergence.
    divergences: RefCell<Vec<[f64; 3]>>,
}

impl<S: Clone> Transducer for Forced<'_, S> {
    type State = [S; 3];

    fn start(&self) -> Result<Self::State> {
        Ok(self.decoders.map(|decoder| decoder.start().unwrap()))
    }

    fn advance(&self, steps: &[(&Self::State, usize)]) -> Result<Vec<Self::State>> {
        let [(states, token)] = *steps else { panic!("one window at a time") };
        Ok(vec![[0, 1, 2].map(|at| self.decoders[at].advance(&[(&states[at], token)]).unwrap().remove(0))])
    }

    fn joint(&self, at: &[(&Self::State, &[f32])]) -> Result<Vec<f32>> {
        let [(states, frames)] = *at else { panic!("one window at a time") };
        let frames: Vec<_> = frames.chunks(frames.len() / 3).collect();
        let logits = [0, 1, 2].map(|at| self.decoders[at].joint(&[(&states[at], frames[at])]).unwrap());
        let from_first = |other: &Vec<f32>| divergence(&logits[0][..self.vocab], &other[..self.vocab]);
        self.divergences.borrow_mut().push(logits.each_ref().map(from_first));
        Ok(logits[0].clone())
    }
}

#[test]
#[ignore = "needs Python with numpy"]
fn int8_is_about_as_close_to_float_as_blocks_are_despite_outlier_channels() {
    let twin = tempfile::tempdir().unwrap();
    let path = twin.path().join("twin");
    let mut python = Command::new("python3");
    assert!(
        python
            .arg(repository("bench/twin.py"))
            .arg(&path)
            .args(["--layers", "4", "--outliers"])
            .status()
            .unwrap()
            .success()
    );
    let audio = read_all(&repository("samples/hearing.mp3")).unwrap();
    let schemes = [Scheme::Float, Scheme::Blocks, Scheme::Rotated];
    let networks = schemes.map(|scheme| load(&path, Recipe::cpu(scheme)));
    let encoded = networks
        .each_ref()
        .map(|(network, _)| network.encode(&[&audio[..40 * SAMPLE_RATE]], Wanted::All).unwrap());
    let config = &Parakeet::open(&path).unwrap().0.config;
    let [Form::Graphs(float), Form::Graphs(blocks), Form::Bytes(int8)] =
        networks.each_ref().map(|(network, _)| &network.head.transducer.as_ref().unwrap().0)
    else {
        panic!("it has other decoders")
    };
    let decoders: [&dyn Transducer<State = _>; 3] = [float, blocks, int8];
    let frames = encoded[0][0].frames;
    let head =
        (0..frames).flat_map(|at| encoded.iter().flat_map(move |it| it[0].frame(at))).copied().collect();
    let forced = Forced { decoders, vocab: config.vocab, divergences: RefCell::default() };
    search::plain(&forced, &head::rules(config).unwrap(), &[Encoded { frames, hidden: Vec::new(), head }])
        .unwrap();
    let steps = forced.divergences.into_inner();
    let [blocks, int8] = [1, 2].map(|at| steps.iter().map(|step| step[at]).sum::<f64>() / steps.len() as f64);
    let apart = [1, 2].map(|index| difference(&encoded[0][0], &encoded[index][0]));
    println!("mean KL from f32: blocks {blocks:.5}, int8 {int8:.5}; encoder outputs {apart:.4?} apart");
    assert!(blocks > 0.0 && int8 <= 2.0 * blocks);
}

/// The error of the middle frame, in the terms of [`difference`]. A few frames, where the model wavers between two
/// readings, change with any rounding, and can make up most of the whole.
fn median_difference(reference: &Encoded, other: &Encoded) -> f64 {
    let width = reference.hidden.len() / reference.frames;
    let squares = |(a, b): (&[f32], &[f32])| a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum();
    let mut errors: Vec<f64> =
        reference.hidden.chunks(width).zip(other.hidden.chunks(width)).map(squares).collect();
    errors.sort_by(f64::total_cmp);
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    difference(reference, other) * (errors[errors.len() / 2] / mean).sqrt()
}

#[test]
#[ignore = "reads ../shared, and converts the real Parakeet three times"]
fn slow_int8_is_about_as_close_to_float_as_blocks_are_on_real_speech() {
    let names = [
        "corpus/scotus/85-1088-bench.mp3",
        "corpus/librispeech/1688-142285.mp3",
        "failures/spanish-drifts.opus",
    ];
    let audio = names.map(|name| read_all(&shared(name)).unwrap());
    let windows = [
        &audio[0][..60 * SAMPLE_RATE],
        &audio[1][..60 * SAMPLE_RATE],
        &audio[2][..audio[2].len().min(40 * SAMPLE_RATE)],
    ];
    let model = store().model(PARAKEET).unwrap();
    let [float, blocks, int8] = [Scheme::Float, Scheme::Blocks, Scheme::Rotated]
        .map(|scheme| load(&model, Recipe::cpu(scheme)).0.encode(&windows, Wanted::All).unwrap());
    for (index, name) in names.iter().enumerate() {
        let [blocks, int8] = [&blocks[index], &int8[index]].map(|other| {
            [difference, median_difference].map(|measure| 100.0 * measure(&float[index], other))
        });
        println!("{name}, % from f32 over all and in the middle frame: blocks {blocks:.2?}, int8 {int8:.2?}");
        assert!(int8[1] < 1.25 * blocks[1], "{name}");
    }
}
