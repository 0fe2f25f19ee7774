use kernels::Activation;

use super::*;
use crate::nn::recipe::Scheme;
use crate::ort::session::{Input, Session};
use crate::testing::{distance, noise, runtime};

/// Builds `y = f(x)` and runs it on `[1, rows, width]`.
fn run(recipe: Recipe, x: &[f32], width: usize, f: impl Fn(&Graph, Value) -> Value) -> Vec<f32> {
    runtime();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.onnx");
    let g = Graph::new(path.clone(), recipe);
    g.output("y", f(&g, g.input("x", Element::F32)));
    g.finish().unwrap();
    let session = Session::load(&path, &crate::testing::on_cpu(2)).unwrap();
    let [y] = session.run(&[("x", Input::F32(&[1, x.len() / width, width], x))], ["y"]).unwrap();
    y.data
}

fn float(fused: bool) -> Recipe {
    Recipe { fused, ..Recipe::cpu(Scheme::Float) }
}

#[test]
fn every_scheme_computes_a_linear_layer() {
    for (rows, inputs, outputs) in [(1, 24, 6), (33, 250, 70), (70, 1024, 64), (100, 301, 290)] {
        for activation in Activation::ALL {
            let layer =
                Linear::new(noise(1, inputs * outputs), noise(2, outputs)).scaled(0.2).then(activation);
            let mut x = noise(3, rows * inputs);
            x[(rows - 1) * inputs..].fill(if rows > 1 { 0.0 } else { 0.5 });
            let with = |scheme| run(Recipe::cpu(scheme), &x, inputs, |g, x| g.linear(x, layer.clone()));
            let exact = with(Scheme::Float);
            for (scheme, limit) in [
                (Scheme::Half, 0.002),
                (Scheme::Int16, 0.001),
                (Scheme::Blocks, 0.02),
                (Scheme::Rotated, 0.03),
            ] {
                let error = distance(&exact, &with(scheme));
                assert!(error < limit, "{scheme:?} {activation:?} {inputs}: {error}");
            }
        }
    }
}

#[test]
fn our_attention_in_8_bits_is_close_to_the_runtimes() {
    const REACH: usize = 300;
    for (frames, heads, size) in
        [(1, 1, 4), (2, 2, 16), (35, 3, 20), (36, 2, 64), (37, 1, 128), (REACH, 2, 32)]
    {
        let width = heads * size;
        let positions = Positions { bias: noise(1, width), table: noise(2, width * 2 * REACH) };
        let x = noise(3, frames * 3 * width);
        for positions in [None, Some(&positions)] {
            let with = |fused| {
                run(float(fused), &x, 3 * width, |g, x| g.attention(x, heads, width, positions, None))
            };
            let error = distance(&with(false), &with(true));
            assert!(error < 0.04, "{frames} frames, {heads} heads of {size}: {error}");
        }
    }
}

#[test]
fn our_depthwise_convolution_equals_the_runtimes() {
    for (frames, channels, kernel) in [(1, 8, 9), (3, 5, 9), (70, 64, 9), (33, 24, 31), (9, 8, 1)] {
        let (layer, x) =
            (Linear::new(noise(1, channels * kernel), noise(2, channels)), noise(3, frames * channels));
        let with = |fused| run(float(fused), &x, channels, |g, x| g.depthwise_silu(x, &layer));
        assert!(distance(&with(false), &with(true)) < 1e-5, "{frames} frames, kernel {kernel}");
    }
}

#[test]
fn our_subsampling_equals_the_runtimes_at_any_length() {
    for (frames, mels, channels) in [(1, 8, 4), (9, 21, 40), (64, 16, 32), (403, 80, 8)] {
        let bands = usize::div_ceil(mels, 8);
        let layer = |seed, inputs: usize, outputs| {
            Linear::new(noise(seed, inputs * outputs), noise(seed + 9, outputs)).scaled(0.5)
        };
        let (spatial, pointwise) =
            ([1, 2, 3].map(|it| layer(it, 9, channels)), [4, 5].map(|it| layer(it, channels, channels)));
        let (projection, x) = (layer(6, channels * bands, 70), noise(7, frames * mels));
        let theirs = run(float(false), &x, mels, |g, x| {
            let shape = [channels, 1, 3, 3];
            let mut x = g.relu(g.conv(g.reshape(x, &[1, 1, -1, mels as i64]), &spatial[0], &shape, 1, 2));
            for (depthwise, pointwise) in spatial[1..].iter().zip(&pointwise) {
                x = g.conv(x, depthwise, &shape, channels, 2);
                x = g.relu(g.conv(x, pointwise, &[channels, channels, 1, 1], 1, 1));
            }
            g.linear(g.reshape(g.transpose(x, &[0, 2, 1, 3]), &[0, 0, -1]), projection.clone())
        });
        let ours = run(float(true), &x, mels, |g, x| {
            let pointwise = pointwise.clone().map(|layer| layer.then(Activation::Relu));
            g.subsampling(x, mels, spatial.clone(), pointwise, projection.clone())
        });
        assert!(distance(&theirs, &ours) < 1e-3, "{frames} frames of {mels} mels");
    }
}

#[test]
fn a_sample_follows_the_input_through_our_operators() {
    const WIDTH: usize = 32;
    let folder = tempfile::tempdir().unwrap();
    let (x, recipe) = (noise(1, 9 * WIDTH), Recipe::cpu(Scheme::Rotated));
    let layer = |seed, outputs| Linear::new(noise(seed, WIDTH * outputs), noise(seed, outputs)).scaled(0.2);
    let modules = |g: &Graph, x| {
        let qkv = g.module(x, Some(Norm::rms(noise(2, WIDTH), 1e-5)), vec![layer(3, 3 * WIDTH)], None);
        let x = g.module(g.attention(qkv, 2, WIDTH, None, None), None, vec![layer(4, WIDTH)], Some(x));
        g.depthwise_silu(x, &Linear::new(noise(5, 3 * WIDTH), noise(6, WIDTH)))
    };
    let g = Graph::new(folder.path().join("test.onnx"), recipe);
    let sample = g.sample(modules(&g, g.input_like("x", x.clone())));
    assert!(distance(&run(float(false), &x, WIDTH, modules), &sample) < 0.02);
}

#[test]
fn an_operator_without_a_cuda_kernel_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let g = Graph::new(folder.path().join("test.onnx"), Recipe::cpu(Scheme::Rotated));
    g.output("y", g.linear(g.input("x", Element::F32), Linear::new(vec![1.0; 16], vec![0.0; 2])));
    g.finish().unwrap();
    assert!(inspect::without_cuda_kernels(folder.path()).contains("Chain of float"));
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let g = Graph::new(PathBuf::from("no/such/folder/test.onnx"), float(false));
    g.output("y", g.linear(g.input("x", Element::F32), Linear::new(noise(1, 1024), vec![0.0; 2])));
    assert!(g.finish().unwrap_err().to_string().starts_with("cannot write no/such/folder/test.weights"));
}
