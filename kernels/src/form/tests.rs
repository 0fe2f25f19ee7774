use super::*;
use crate::rounding::{ZERO, round_weights};
use crate::testing::noise;

/// Holds every form to sums that are worked out in 64 bits, from rows that are rounded as that form wants them.
fn assert_exact(bits: Bits, inputs: &[f32], weights: &[f32]) {
    let width = weights.len() / COLUMNS;
    let (layout, math) = (RowLayout::new(bits, width), Math { lanes: 1 });
    let integers = |words: &[u32], zero: u8| -> Vec<i64> {
        match bits {
            Bits::Eight => {
                bytemuck::cast_slice(words).iter().map(|byte: &u8| ((byte ^ zero) as i8).into()).collect()
            }
            Bits::Sixteen => bytemuck::cast_slice(words).iter().map(|&word: &i16| word.into()).collect(),
        }
    };
    let (mut strip, mut columns) = (vec![[0; PANEL]; COLUMNS / PANEL * layout.depth], Vec::new());
    for (column, weights) in weights.chunks(width).enumerate() {
        let mut words = vec![0; layout.depth];
        round_weights(math, bits, weights, &mut words);
        let panel = strip[column / PANEL * layout.depth..].iter_mut();
        panel.zip(&words).for_each(|(line, &word)| line[column % PANEL] = word);
        columns.push(integers(&words, ZERO));
    }
    for form in Form::available() {
        let mut rows = vec![0; inputs.len() / width * layout.stride];
        for (values, row) in inputs.chunks(width).zip(rows.chunks_mut(layout.stride)) {
            layout.round(math, form.has_narrow_sums(), values, 1.0, row);
        }
        let mut sums = vec![[7; COLUMNS]; inputs.len() / width];
        form.multiply(layout, &rows, &strip, &mut sums);
        for (row, sums) in rows.chunks(layout.stride).zip(sums) {
            let row = integers(&row[..layout.depth], 0);
            let exact = columns.iter().map(|column| column.iter().zip(&row).map(|(a, b)| a * b).sum::<i64>());
            assert!(exact.eq(sums.map(i64::from)), "{} in {bits:?}, {width} wide", form.name());
        }
    }
}

#[test]
fn every_form_that_this_cpu_has_gives_the_true_sums() {
    // Under emulation this is what fails if the form that was asked for is not among them.
    Form::chosen().unwrap();
    println!("forms: {:?}", Form::available().map(Form::name).collect::<Vec<_>>());
    for bits in [Bits::Eight, Bits::Sixteen] {
        for (rows, width) in [
            (1, 64),
            (2, 128),
            (3, 320),
            (4, 64),
            (5, 64),
            (6, 576),
            (7, 1088),
            (8, 1344),
            (13, 5184),
            (16, 64),
            (37, 320),
        ] {
            assert_exact(bits, &noise(1, rows * width), &noise(2, COLUMNS * width));
        }
    }
}

#[test]
fn no_sum_overflows_on_the_largest_products() {
    // A sum is largest where inputs and weights are parallel. These are, with 1 to 32 of each block's channels in use.
    const WIDTH: usize = 320;
    let row = |index: usize| {
        let (used, signs) = (index % 32 + 1, noise(index as u64, WIDTH));
        let sign = move |channel: usize| if index < 32 { 1.0 } else { signs[channel].signum() };
        (0..WIDTH).map(move |channel| if channel % 32 < used { sign(channel) } else { 0.0 })
    };
    let weights: Vec<_> = (0..COLUMNS).flat_map(row).collect();
    let opposite: Vec<_> = weights.iter().map(|weight| -weight).collect();
    for bits in [Bits::Eight, Bits::Sixteen] {
        assert_exact(bits, &weights, &weights);
        assert_exact(bits, &opposite, &weights);
    }
    let spike: Vec<_> = (0..9216).map(|channel| f32::from(channel == 5)).collect();
    for row in [vec![1.0; 9216], noise(1, 9216), spike] {
        assert_exact(Bits::Sixteen, &row, &row.repeat(COLUMNS));
    }
}

#[test]
fn a_form_is_found_however_its_name_is_typed_and_a_wrong_name_lists_the_right_ones() {
    let fastest = Form::fastest().name();
    assert_eq!(
        ["", " Auto", "PLAIN\n"].map(|name| Form::named(name).unwrap().name()),
        [fastest, fastest, "plain"]
    );
    let message = Form::named("mmx").err().unwrap().to_string();
    assert!(message.starts_with("TRANSCRIBE_KERNELS is `mmx`") && message.ends_with("plain"), "{message}");
}
