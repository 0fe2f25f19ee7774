use super::*;
use crate::cpu::ScopedThreads;
use crate::form::Form;
use crate::testing::{distance, noise};

const HEADS: usize = 2;
const GROUP: usize = 3;

/// Queries, keys and values of one sequence.
fn text(seed: u64, tokens: usize, size: usize) -> [Vec<f32>; 3] {
    let part = |index: u64, heads: usize| noise(3 * seed + index, tokens * heads * size);
    [part(0, HEADS * GROUP).iter().map(|query| 8.0 * query).collect(), part(1, HEADS), part(2, HEADS)]
}

/// A text whose first `known` tokens are the past.
fn after([queries, keys, values]: &[Vec<f32>; 3], known: usize, size: usize) -> CausalAttention<'_> {
    let [keys, values] = [keys, values].map(|part| part.split_at(known * HEADS * size));
    CausalAttention {
        queries: &queries[GROUP * keys.0.len()..],
        own: [keys.1, values.1],
        past: [keys.0, values.0],
        tokens: keys.1.len() / (HEADS * size),
        size,
        group: GROUP,
        heads: HEADS,
    }
}

/// In f32 and in 16 bits.
fn results(inputs: CausalAttention, cpu: Cpu) -> [Vec<f32>; 2] {
    [CausalAttention::run, CausalAttention::run_rounded].map(|run| {
        let mut out = vec![f32::NAN; inputs.queries.len()];
        run(inputs, cpu, &mut out);
        out
    })
}

fn by_definition([queries, keys, values]: &[Vec<f32>; 3], size: usize) -> Vec<f32> {
    let mut out = Vec::new();
    for (row, query) in queries.chunks(size).enumerate() {
        let (token, head) = (row / GROUP / HEADS, row / GROUP % HEADS);
        let at = |key: usize| (key * HEADS + head) * size;
        let dot = |key: usize| query.iter().zip(&keys[at(key)..]).map(|(a, b)| f64::from(a * b)).sum::<f64>();
        let weights: Vec<_> = (0..=token).map(|key| (dot(key) / (size as f64).sqrt()).exp()).collect();
        let total: f64 = weights.iter().sum();
        out.extend((0..size).map(|channel| {
            let part = |(key, weight): (usize, &f64)| weight / total * f64::from(values[at(key) + channel]);
            weights.iter().enumerate().map(part).sum::<f64>() as f32
        }));
    }
    out
}

#[test]
fn both_kinds_match_the_definition() {
    for (tokens, size) in [(1, 64), (140, 20), (33, 256)] {
        let text = text(1, tokens, size);
        let expected = by_definition(&text, size);
        for form in Form::available() {
            let [float, rounded] = results(after(&text, 0, size), Cpu::alone(form));
            assert!(distance(&expected, &float) < 1e-5, "{}, {tokens} tokens", form.name());
            assert!(distance(&expected, &rounded) < 1e-3, "{}, {tokens} tokens", form.name());
        }
    }
}

#[test]
fn passes_batches_and_threads_change_no_bit() {
    let form = Form::chosen().unwrap();
    let (size, tokens, cpu) = (8, 270, Cpu::new(form, &ScopedThreads(3)));
    let width = HEADS * GROUP * size;
    let whole = |text| results(after(text, 0, size), Cpu::alone(form));
    let first = text(1, tokens, size);
    let expected = whole(&first);

    let start = first.each_ref().map(|part| part[..part.len() / tokens * 150].to_vec());
    assert_eq!(whole(&start), expected.each_ref().map(|out| &out[..150 * width]));
    for known in [1, 128, 131, 269] {
        let mut second = text(2, tokens, size);
        for (part, shared) in second.iter_mut().zip(&first) {
            let length = part.len() / tokens * known;
            part[..length].copy_from_slice(&shared[..length]);
        }
        let [a, b] = [&first, &second].map(|text| after(text, known, size));
        let [keys, values] = [0, 1].map(|part| [a.own[part], b.own[part]].concat());
        let batch = CausalAttention { queries: &[a.queries, b.queries].concat(), own: [&keys, &values], ..a };
        let alone = results(after(&second, 0, size), cpu);
        let both =
            [0, 1].map(|kind| [&expected[kind][known * width..], &alone[kind][known * width..]].concat());
        assert_eq!(results(batch, cpu), both, "after {known} tokens");
    }
}

#[test]
fn even_weights_on_equal_values_do_not_overflow() {
    let (size, tokens) = (8, 256);
    let [queries, keys, values] = text(1, tokens, size);
    let text = [vec![0.0; queries.len()], keys, vec![-3.0; values.len()]];
    for form in Form::available() {
        let [_, rounded] = results(after(&text, 0, size), Cpu::alone(form));
        assert!(rounded.iter().all(|value| (value + 3.0).abs() < 2e-3), "{}", form.name());
    }
}
