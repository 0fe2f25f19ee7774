use super::*;
use crate::math::Math;
use crate::testing::{assert_close, distance, noise};
use crate::{Activation, Bits, Cpu, Form, Norm};

fn exactly(layer: Dense, x: &[f32]) -> Vec<f32> {
    let inputs = layer.weight.len() / layer.bias.len();
    let sigmoid = |x: f32| 1.0 / (1.0 + (-x).exp());
    let of_row = |row: &[f32]| {
        let mut row = row.to_vec();
        if let Some(Norm { is_centred, epsilon, gain, shift }) = layer.norm {
            let mean = if is_centred { row.iter().sum::<f32>() / inputs as f32 } else { 0.0 };
            let size = (row.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / inputs as f32 + epsilon).sqrt();
            row = (0..inputs).map(|at| (row[at] - mean) / size * gain[at] + shift[at]).collect();
        }
        let dot = |weights: &[f32]| weights.iter().zip(&row).map(|(a, b)| a * b).sum::<f32>();
        let y: Vec<_> =
            layer.weight.chunks(inputs).zip(layer.bias).map(|(it, bias)| dot(it) + bias).collect();
        let kept = layer.activation.outputs(y.len());
        (0..kept).map(move |at| match layer.activation {
            Activation::None => y[at],
            Activation::Silu => y[at] * sigmoid(y[at]),
            Activation::Gelu => Math { lanes: 1 }.gelu(y[at]),
            Activation::Glu => y[at] * sigmoid(y[kept + at]),
            Activation::SwiGlu => y[at] * y[kept + at] * sigmoid(y[kept + at]),
            Activation::Relu => y[at].max(0.0),
        })
    };
    x.chunks(inputs).flat_map(of_row).collect()
}

fn form() -> Form {
    Form::chosen().unwrap()
}

#[test]
fn a_layer_is_close_to_its_floats_with_any_activation() {
    for (rows, inputs, outputs) in [(1, 24, 6), (19, 70, 134)] {
        let (weight, bias) = (noise(1, inputs * outputs), noise(2, outputs));
        let mut x: Vec<_> = noise(3, rows * inputs).iter().map(|x| x * 0.3).collect();
        x[inputs..].iter_mut().take(inputs).for_each(|x| *x = 0.0);
        for activation in Activation::ALL {
            let layer = Dense { activation, ..Dense::new(&weight, &bias) };
            for (bits, limit) in [(Bits::Eight, 0.025), (Bits::Sixteen, 0.001)] {
                let words = layer.pack(form(), bits, &[]);
                assert_close(&exactly(layer, &x), limit, &format!("{activation:?} {bits:?}"), |cpu, out| {
                    Chain::read(&words).unwrap().run(cpu, &x, None, out);
                });
            }
        }
    }
}

#[test]
fn a_chain_norms_its_input_and_adds_the_residual() {
    let (rows, width, inner) = (130, 40, 72);
    let (up, down, biases) = (noise(1, inner * width), noise(2, width * inner), noise(3, inner));
    let (gain, shift, x) = (noise(4, width), noise(5, width), noise(6, rows * width));
    let x: Vec<_> = x.iter().map(|x| 9.0 * x + 4.0).collect();
    for (is_centred, bits, limit) in [(true, Bits::Eight, 0.025), (false, Bits::Sixteen, 0.001)] {
        let norm = Some(Norm { is_centred, epsilon: 1e-5, gain: &gain, shift: &shift });
        let up = Dense { norm, activation: Activation::Silu, ..Dense::new(&up, &biases) };
        let (down, between) = (Dense::new(&down, &biases[..width]), exactly(up, &x));
        let words = [&*up.pack(form(), bits, &x), &*down.pack(form(), bits, &between)].concat();
        let exact: Vec<_> = exactly(down, &between).iter().zip(&x).map(|(y, x)| y + x).collect();
        assert_close(&exact, limit, "a chain", |cpu, out| {
            Chain::read(&words).unwrap().run(cpu, &x, Some(&x), out)
        });
    }
}

#[test]
fn a_sample_makes_the_rounding_finer_where_inputs_have_a_large_constant_part() {
    const WIDTH: usize = 128;
    let (weight, constant) = (noise(1, WIDTH * WIDTH), noise(2, WIDTH));
    let rows = |seed| -> Vec<_> {
        noise(seed, 20 * WIDTH).iter().zip(constant.iter().cycle()).map(|(x, it)| x + 10.0 * it).collect()
    };
    let (layer, x) = (Dense::new(&weight, &[0.0; WIDTH]), rows(3));
    let [without, with] = [Vec::new(), rows(4)].map(|sample| {
        let words = layer.pack(form(), Bits::Eight, &sample);
        distance(&exactly(layer, &x), &Chain::read(&words).unwrap().apply(Cpu::alone(form()), &x, None))
    });
    assert!(with < without / 5.0, "{with} against {without}");
}

#[test]
fn nan_in_a_row_spoils_that_row_and_no_other() {
    let (weight, mut x) = (noise(1, 64 * 8), noise(2, 2 * 64));
    x[5] = f32::NAN;
    for (form, bits) in Form::available().flat_map(|form| [(form, Bits::Eight), (form, Bits::Sixteen)]) {
        let words =
            Dense { activation: Activation::Relu, ..Dense::new(&weight, &[0.0; 8]) }.pack(form, bits, &[]);
        let y = Chain::read(&words).unwrap().apply(Cpu::alone(form), &x, None);
        assert!(y[..8].iter().all(|y| y.is_nan()) && y[8..].iter().all(|y| y.is_finite()), "{y:?}");
    }
}

#[test]
fn words_that_are_not_a_chain_are_refused() {
    let words = Dense::new(&[1.0; 6], &[0.0; 2]).pack(form(), Bits::Eight, &[]);
    let twice = [&*words, &*words].concat();
    assert!(Chain::read(&words).is_some());
    for damaged in
        [&words[..0], &words[1..], &words[..words.len() - 1], &twice, &[0; 4096], &[u32::MAX; 4096]]
    {
        assert!(Chain::read(damaged).is_none());
    }
}
