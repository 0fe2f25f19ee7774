//! The graphs for a GPU, run on the CPU. All but the last test have random weights.

use std::fs;

use super::*;
use crate::audio::{SAMPLE_RATE, read_all};
use crate::nn::graph::inspect;
use crate::nn::recipe::Scheme;
use crate::speech::engine::check::difference;
use crate::speech::fixtures::{Case, altered, converted, fixture};
use crate::speech::model::{Decode, Network};
use crate::speech::parakeet::tests::{HEADS, WIDTH, assert_tokens, encode, encoder_error, load, tokens};
use crate::speech::parakeet::{Parakeet, decoder};
use crate::speech::window::Hints;
use crate::store::PARAKEET;
use crate::testing::{distance, noise, shared, store};

const FLOAT: Recipe = Recipe::cuda(Scheme::Float);
const HALF: Recipe = Recipe::cuda(Scheme::Half);

#[test]
fn cuda_has_a_kernel_for_every_operator() {
    for (name, recipe) in HEADS.iter().flat_map(|name| [FLOAT, HALF, HALF.fusing()].map(|it| (name, it))) {
        let folder = converted(&Parakeet::open(&fixture(name)).unwrap(), recipe);
        for for_the_cpu in [decoder::PREDICTOR, decoder::JOINT] {
            let _ = fs::remove_file(folder.path().join(for_the_cpu));
        }
        assert_eq!(inspect::without_cuda_kernels(folder.path()), [].into(), "{name} {recipe:?}");
    }
}

#[test]
fn a_padded_batch_gives_what_each_window_gets_alone_and_from_transformers() {
    for name in HEADS {
        let cases = Case::all(&format!("{name}/expected.json"));
        let alone = encode(&load(&fixture(name), Recipe::cpu(Scheme::Float)).0, &cases);
        for (recipe, limit) in [(FLOAT, 1e-5), (FLOAT.fusing(), 1e-5), (HALF, 5e-3), (HALF.fusing(), 5e-3)] {
            let (network, _folder) = load(&fixture(name), recipe);
            let batch = encode(&network, &cases);
            for (alone, padded) in alone.iter().zip(&batch) {
                let error = distance(&alone.hidden, &padded.hidden).max(distance(&alone.head, &padded.head));
                assert!(error < limit, "{name} {recipe:?}, {} frames: {error}", alone.frames);
            }
            if recipe.scheme == Scheme::Float {
                for ((case, encoded), tokens) in cases.iter().zip(&batch).zip(tokens(&network, &batch)) {
                    assert!(encoder_error(name, case, encoded) < 5e-4, "{name} {recipe:?}, {}", case.samples);
                    assert_tokens(&tokens, case, false);
                }
            }
        }
    }
}

#[test]
fn no_length_is_spoiled_by_its_padding_or_by_a_tiles_edge() {
    let model = fixture("parakeet-tdt");
    let [(reference, _a), (fused, _b)] =
        [Recipe::cpu(Scheme::Float), FLOAT.fusing()].map(|it| load(&model, it));
    let audio = noise(1, 120 * SAMPLE_RATE);
    let full = 64 * FACTOR * HOP;
    // Each number of mel frames in the last encoder frame, each side of a padded length, and the longest slice.
    let short = (0..FACTOR).map(|frames| (3 * FACTOR + frames) * HOP + 7 * frames);
    for lengths in
        [short.chain([full - 1, full, full + HOP - 1]).collect(), vec![full + HOP], vec![audio.len()]]
    {
        let windows: Vec<_> = lengths.iter().map(|&length| &audio[..length]).collect();
        let [alone, padded] =
            [&reference, &fused].map(|network| network.encode(&windows, Wanted::All).unwrap());
        for ((alone, padded), length) in alone.iter().zip(&padded).zip(&lengths) {
            let error = distance(&alone.hidden, &padded.hidden);
            assert!(alone.frames == padded.frames && error < 1e-4, "{length} samples: {error}");
        }
    }
}

#[test]
fn digital_silence_is_not_made_loud() {
    let [alone, padded] = [Recipe::cpu(Scheme::Float), FLOAT].map(|recipe| {
        load(&fixture("parakeet-tdt"), recipe).0.encode(&[&[0.0; 48_000]], Wanted::All).unwrap().remove(0)
    });
    assert!(distance(&alone.hidden, &padded.hidden) < 1e-5);
}

/// The largest f16 value in the encoder, when three channels out of each module's norm and of each feed-forward
/// module are `outlier` times the rest, and the input is ten times what the real subsampling is known to give.
fn half_peak(recipe: Recipe, outlier: f32) -> f32 {
    let model = altered("parakeet-tdt", |name, values| {
        let width = match name.rsplit('.').nth(1).unwrap_or("") {
            "norm_feed_forward1" | "norm_feed_forward2" | "norm_conv" | "norm" => 1,
            "linear1" | "v_proj" => WIDTH,
            _ => return,
        };
        if name.ends_with(".weight") {
            values.chunks_mut(width).step_by(20).take(3).flatten().for_each(|value| *value *= outlier);
        }
    });
    let (files, folder) = (Parakeet::open(model.path()).unwrap().0, tempfile::tempdir().unwrap());
    let path = folder.path().join(conformer::FILE);
    let g = Graph::new(path.clone(), recipe);
    let (frames, valid) = (g.input("frames", Element::F32), g.input("valid", Element::F32));
    conformer::append(&g, &files.config, &files.weights, frames, Some(valid)).unwrap();
    g.finish().unwrap();
    inspect::watch_halves(&path);
    let frames: Vec<_> = noise(1, 250 * WIDTH).iter().map(|value| value * 67_730.0).collect();
    let valid: Vec<_> = (0..250).map(|frame| f32::from(frame < 200)).collect();
    let inputs =
        [("frames", Input::F32(&[1, 250, WIDTH], &frames)), ("valid", Input::F32(&[1, 250, 1], &valid))];
    let [peak] = Session::load(&path, &crate::testing::on_cpu(2)).unwrap().run(&inputs, ["peak"]).unwrap();
    peak.data[0]
}

#[test]
fn cuda_keeps_f16_values_far_from_overflow() {
    for recipe in [HALF, HALF.fusing()] {
        let peak = half_peak(recipe, 100.0);
        assert!(peak < 30_000.0, "{recipe:?}: {peak}");
        assert!(half_peak(recipe, 10_000.0) > 65_504.0, "the watch does not see overflow");
    }
}

/// Prints both decoders' words, for reading.
#[test]
#[ignore = "reads ../shared, and fetches the real Parakeet v3"]
fn slow_the_real_weights_give_the_same_frames_in_fused_f16_and_the_same_words_in_bytes() {
    let model = store().model(PARAKEET).unwrap();
    let [(exact, _a), (fused, _b)] = [Recipe::cpu(Scheme::Float), HALF.fusing()].map(|it| load(&model, it));
    let recordings = [
        "corpus/scotus/85-1088-bench.mp3",
        "corpus/librispeech/1688-142285.mp3",
        "speech/clinic/CAR0001.mp3",
        "speech/ami/ES2004a-0948s.flac",
        "speech/other-languages/de-fleurs.opus",
    ];
    let (mut differing, mut all) = (0, 0);
    for (index, name) in recordings.iter().enumerate() {
        let audio = read_all(&shared(name)).unwrap();
        let window = &audio[..audio.len().min(120 * SAMPLE_RATE)];
        let frames = exact.encode(&[window], Wanted::All).unwrap();
        if index == 0 {
            // Beside a shorter one, so that each is padded.
            let batch = fused.encode(&[&window[..SAMPLE_RATE], window], Wanted::All).unwrap();
            let apart = difference(&frames[0], &batch[1]);
            println!("{name}: the encoders' outputs are {:.2}% apart", 100.0 * apart);
            assert!(apart < 0.01);
        }
        let [theirs, ours] = [&exact, &fused].map(|network| {
            let words = network.decode(&frames, &[&Hints::default()]).unwrap().concat();
            words.into_iter().map(|word| word.word).collect::<Vec<_>>()
        });
        let edits = strsim::generic_levenshtein(&theirs, &ours);
        println!(
            "{name}: {edits} of {} words differ\nf32:   {}\nbytes: {}",
            theirs.len(),
            theirs.join(" "),
            ours.join(" ")
        );
        (differing, all) = (differing + edits, all + theirs.len());
    }
    assert!(all > 1000 && 50 * differing <= all, "{differing} of {all}");
}
