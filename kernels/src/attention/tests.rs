use super::*;
use crate::testing::{assert_close, noise};

const REACH: usize = 130;

fn exactly(qkv: &[f32], heads: usize, size: usize, positions: Option<(&[f32], &[f32])>) -> Vec<f32> {
    let (width, frames) = (heads * size, qkv.len() / (3 * heads * size));
    let mut out = Vec::new();
    for (query, head) in (0..frames * heads).map(|index| (index / heads, index % heads)) {
        let channels = head * size..(head + 1) * size;
        let at = |frame: usize, part: usize, channel: usize| qkv[(3 * frame + part) * width + channel];
        let term = |key: usize, channel: usize| {
            let by_distance = positions.map_or(0.0, |(table, bias)| {
                (at(query, 0, channel) + bias[channel]) * table[(REACH - 1 + key - query) * width + channel]
            });
            at(query, 0, channel) * at(key, 1, channel) + by_distance
        };
        let weights: Vec<_> = (0..frames)
            .map(|key| channels.clone().map(|channel| term(key, channel)).sum::<f32>().exp())
            .collect();
        let weighted = |channel| (0..frames).map(|key| weights[key] * at(key, 2, channel)).sum::<f32>();
        out.extend(channels.map(|channel| weighted(channel) / weights.iter().sum::<f32>()));
    }
    out
}

#[test]
fn attention_is_close_to_its_floats_at_any_length() {
    for (frames, heads, size) in [(1, 1, 4), (2, 2, 16), (49, 3, 20), (64, 1, 70), (REACH, 1, 16)] {
        let width = heads * size;
        let (qkv, table, bias) = (noise(1, frames * 3 * width), noise(2, 2 * REACH * width), noise(3, width));
        let words = Positions::pack(Form::chosen().unwrap(), &table, &bias, heads, &noise(4, 30 * width));
        for positions in [None, Some((&table[..], &bias[..]))] {
            let what = format!("{frames} frames, {heads} heads of {size}");
            assert_close(&exactly(&qkv, heads, size, positions), 0.035, &what, |cpu, out| {
                let positions = positions.map(|_| Positions::read(&words, heads, size, frames).unwrap());
                Attention { qkv: &qkv, positions, width, heads }.run(cpu, out);
            });
        }
        assert!(Positions::read(&words, heads, size, REACH + 1).is_none());
    }
}

#[test]
fn what_all_queries_or_keys_share_costs_no_accuracy() {
    let (frames, size) = (64, 16);
    let (mut qkv, shared) = (noise(1, frames * 3 * size), noise(2, 3 * size));
    for row in qkv.chunks_mut(3 * size) {
        // The queries' part is on other channels than the keys', so that the scores stay within a float's range.
        (0..size / 2)
            .for_each(|at| (row[at], row[size + at]) = (row[at] + 8.0 * shared[at], row[size + at] / 4.0));
        (size / 2..size).for_each(|at| row[size + at] += 8.0 * shared[at]);
    }
    assert_close(&exactly(&qkv, 1, size, None), 0.02, "shared parts", |cpu, out| {
        Attention { qkv: &qkv, positions: None, width: size, heads: 1 }.run(cpu, out);
    });
}

#[test]
fn nan_in_a_query_a_key_or_a_value_reaches_the_output() {
    let (frames, size) = (70, 16);
    for (form, part, nan) in Form::available()
        .flat_map(|form| (0..3).flat_map(move |part| [f32::NAN, -f32::NAN].map(|nan| (form, part, nan))))
    {
        let (mut qkv, mut out) = (noise(1, frames * 3 * size), vec![0.0; frames * size]);
        qkv[(3 * 5 + part) * size] = nan;
        Attention { qkv: &qkv, positions: None, width: size, heads: 1 }.run(Cpu::alone(form), &mut out);
        assert!(out[5 * size].is_nan(), "part {part} in {}", form.name());
    }
}
