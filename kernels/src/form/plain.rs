//! For any CPU.

use pulp::Arch;

use super::{COLUMNS, Kernel, PANEL, Product};

pub(super) static KERNEL: Kernel =
    Kernel { name: "plain", detect: || Some(Arch::Scalar), has_narrow_sums: false, bytes, words };

fn bytes(product: Product) {
    multiply(product, true, |inputs, weights| {
        let pairs = inputs.to_ne_bytes().into_iter().zip(weights.to_ne_bytes());
        pairs.map(|(input, weight)| i32::from(input as i8) * i32::from(weight)).sum()
    });
}

fn words(product: Product) {
    let half = |word: u32, shift: u32| i32::from((word >> shift) as i16);
    multiply(product, false, |inputs, weights| {
        half(inputs, 0) * half(weights, 0) + half(inputs, 16) * half(weights, 16)
    });
}

fn multiply(
    Product { rows, stride, depth, strip, sums }: Product,
    has_offset: bool,
    dot: impl Fn(u32, u32) -> i32,
) {
    for (row, sums) in rows.chunks(stride).zip(sums) {
        *sums = [if has_offset { row[depth] as i32 } else { 0 }; COLUMNS];
        for (panel, sums) in strip.chunks(depth).zip(sums.as_chunks_mut::<PANEL>().0) {
            for (&inputs, line) in row.iter().zip(panel) {
                for (sum, &weights) in sums.iter_mut().zip(line) {
                    *sum = sum.wrapping_add(dot(inputs, weights));
                }
            }
        }
    }
}
