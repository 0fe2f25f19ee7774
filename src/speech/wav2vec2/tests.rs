use super::*;
use crate::audio::read_all;
use crate::nn::graph::inspect;
use crate::speech::engine::check::{self, difference};
use crate::speech::fixtures::{Case, converted, divergence, expected, fixture, loaded};
use crate::store::WAV2VEC2;
use crate::testing::{distance, shared, store};

const LAYOUTS: [&str; 2] = ["wav2vec2-base", "wav2vec2-stable"];

fn real() -> Wav2Vec2 {
    Wav2Vec2::open(&store().model(WAV2VEC2).unwrap()).unwrap()
}

#[test]
fn logits_equal_those_of_transformers_on_random_weights() {
    let fused = Recipe { fused: true, ..Recipe::cpu(Scheme::Float) };
    for name in LAYOUTS {
        for (recipe, limit) in
            [(Recipe::cpu(Scheme::Float), 1e-4), (fused, 1e-2), (Recipe::cuda(Scheme::Half), 1e-2)]
        {
            let (network, _folder) = loaded(&Wav2Vec2::open(&fixture(name)).unwrap(), recipe);
            for samples in [4837, 41_120] {
                let encoded = network
                    .encode(&[&Case { samples, ..Case::default() }.audio(), &[0.1; 9]], Wanted::All)
                    .unwrap();
                let error = distance(&expected(name, &format!("logits.{samples}")), &encoded[0].head);
                assert!(error < limit, "{name} {recipe:?}, {samples} samples: {error}");
                assert_eq!(network.decode(&encoded, &[]).unwrap()[1], []);
            }
        }
    }
}

#[test]
fn cuda_has_a_kernel_for_every_operator() {
    for (name, scheme) in LAYOUTS.iter().flat_map(|name| [(name, Scheme::Half), (name, Scheme::Float)]) {
        let folder = converted(&Wav2Vec2::open(&fixture(name)).unwrap(), Recipe::cuda(scheme));
        assert_eq!(inspect::without_cuda_kernels(folder.path()), [].into(), "{name} {scheme:?}");
    }
}

#[test]
fn cuda_keeps_f16_values_far_from_overflow_on_real_weights() {
    let folder = converted(&real(), Recipe::cuda(Scheme::Half));
    let path = folder.path().join(graph::FILE);
    inspect::watch_halves(&path);
    // Ten times the clip has about the unit variance that the model is given.
    let samples: Vec<_> =
        check::clip().unwrap()[..5 * SAMPLE_RATE].iter().map(|sample| sample * 10.0).collect();
    let input = ("samples", Input::F32(&[1, samples.len(), 1], &samples));
    let [peak] = Session::load(&path, &crate::testing::on_cpu(2)).unwrap().run(&[input], ["peak"]).unwrap();
    assert!((1.0..30_000.0).contains(&peak.data[0]), "{peak:?}");
}

#[test]
#[ignore = "reads ../shared"]
fn int8_is_about_as_close_to_float_as_blocks_are_on_real_weights() {
    let model = real();
    let chapters = ["1688-142285", "3528-168669", "4350-9170", "7018-75789", "8461-281231"];
    let audio = chapters.map(|name| read_all(&shared(&format!("corpus/librispeech/{name}.mp3"))).unwrap());
    let windows = audio.each_ref().map(|audio| &audio[60 * SAMPLE_RATE..80 * SAMPLE_RATE]);
    let [float, blocks, int8] = [Scheme::Float, Scheme::Blocks, Scheme::Rotated]
        .map(|scheme| loaded(&model, Recipe::cpu(scheme)).0.encode(&windows, Wanted::All).unwrap());
    let frames =
        |windows: &[Encoded]| windows.iter().flat_map(|window| window.head.clone()).collect::<Vec<_>>();
    let [blocks_kl, int8_kl] = [&blocks, &int8].map(|other| {
        let (float, other, vocab) = (frames(&float), frames(other), model.config.vocab_size);
        let each =
            float.chunks(vocab).zip(other.chunks(vocab)).map(|(float, other)| divergence(float, other));
        each.sum::<f64>() / (float.len() / vocab) as f64
    });
    let apart =
        |a: &[Encoded], b: &[Encoded]| a.iter().zip(b).map(|(a, b)| difference(a, b)).collect::<Vec<_>>();
    println!("mean KL from f32: blocks {blocks_kl:.5}, int8 {int8_kl:.5}");
    println!(
        "encoder outputs apart: blocks {:.3?}, int8 {:.3?}",
        apart(&float, &blocks),
        apart(&float, &int8)
    );
    assert!(blocks_kl > 0.0 && int8_kl <= 2.0 * blocks_kl);
}
