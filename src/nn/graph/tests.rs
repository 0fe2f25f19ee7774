use super::*;
use crate::nn::kernels::{Activation, Rotation};
use crate::nn::quantize;
use crate::nn::recipe::{Scheme, WeightRange};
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
        for activation in
            [Activation::None, Activation::Silu, Activation::Gelu, Activation::Glu, Activation::SwiGlu]
        {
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
                (Scheme::Rotated(WeightRange::of_this_cpu()), 0.03),
            ] {
                let error = distance(&exact, &with(scheme));
                assert!(error < limit, "{scheme:?} {activation:?} {inputs}: {error}");
            }
        }
    }
}

#[test]
fn this_cpu_does_not_saturate_on_the_largest_products() {
    // Rotating twice without the sign flips is the identity, so this row is flat once it has been rotated: every
    // byte is 255 and every weight as large as its range allows.
    let width = 64;
    let rotation = Rotation::new(width);
    let row: Vec<f32> = (0..width)
        .map(|channel| {
            let mut unit = vec![0.0; width];
            unit[channel] = 1.0;
            rotation.apply(&mut unit);
            unit.iter().sum()
        })
        .collect();
    let layer = Linear::new(row.repeat(16), vec![0.0; 16]);
    let y = run(Recipe::cpu(Scheme::Rotated(WeightRange::of_this_cpu())), &row.repeat(8), width, |g, x| {
        g.linear(x, layer.clone())
    });
    assert!(distance(&[width as f32; 8 * 16], &y) < 0.01, "{y:?}");
}

#[test]
fn sixteen_bit_sums_do_not_overflow_on_the_largest_products() {
    let spike: Vec<_> = (0..9216).map(|channel| f32::from(channel == 5)).collect();
    for row in [vec![1.0; 9216], noise(1, 9216), spike] {
        let layer = Linear::new(row.clone(), vec![0.0]);
        let y = run(Recipe::cpu(Scheme::Int16), &row, row.len(), |g, x| g.linear(x, layer.clone()));
        assert!(distance(&[row.iter().map(|value| value * value).sum()], &y) < 0.002, "{y:?}");
    }
}

#[test]
fn paired_weights_stay_within_sixteen_bits() {
    let (bytes, _) = quantize::rotated(noise(4, 512 * 256), 256, WeightRange::Paired);
    let most = bytes.chunks(2).map(|pair| (i32::from(pair[0]) + i32::from(pair[1])).abs()).max();
    assert!(matches!(most, Some(127 | 128)), "{most:?}");
}

#[test]
fn our_attention_equals_the_runtimes() {
    const REACH: usize = 300;
    for (frames, heads, size) in
        [(1, 1, 4), (2, 2, 16), (35, 3, 20), (36, 2, 64), (37, 1, 128), (REACH, 2, 32)]
    {
        let width = heads * size;
        // Steps of 1/64 are exact in f16, which our kernel's table is stored in.
        let table = noise(2, width * 2 * REACH).iter().map(|value| (value * 64.0).round() / 64.0).collect();
        let positions = Positions { bias: noise(1, width), table };
        let x = noise(3, frames * 3 * width);
        for positions in [None, Some(&positions)] {
            let with = |fused| {
                run(float(fused), &x, 3 * width, |g, x| g.attention(x, heads, width, positions, None))
            };
            let error = distance(&with(false), &with(true));
            assert!(error < 1e-5, "{frames} frames, {heads} heads of {size}: {error}");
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
fn an_operator_without_a_cuda_kernel_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let g = Graph::new(folder.path().join("test.onnx"), Recipe::cpu(Scheme::Rotated(WeightRange::Full)));
    g.output("y", g.linear(g.input("x", Element::F32), Linear::new(vec![1.0; 16], vec![0.0; 2])));
    g.finish().unwrap();
    assert!(inspect::without_cuda_kernels(folder.path()).contains("Quantize of float"));
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let g = Graph::new(PathBuf::from("no/such/folder/test.onnx"), float(false));
    g.output("y", g.linear(g.input("x", Element::F32), Linear::new(noise(1, 1024), vec![0.0; 2])));
    assert!(g.finish().unwrap_err().to_string().starts_with("cannot write no/such/folder/test.weights"));
}
