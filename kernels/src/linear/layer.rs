//! One packed layer, and the two steps of running it: rounding rows, and multiplying them by a strip of weights.
//!
//! | Words | Hold |
//! | --- | --- |
//! | [`HEADER`] | The [`Shape`] |
//! | One for each padded input, twice | The gains and the shifts that are applied to the inputs before they are rounded |
//! | 2 × [`COLUMNS`] for each strip | Its columns' scales and biases |
//! | A [`Line`] for each word of a row, for each panel of each strip | The weights |
//!
//! Under a gated activation the second half of a strip's columns are the gates of the first.

use crate::activation::{Activation, Store};
use crate::buffer::{Buffer, prefetch};
use crate::form::{COLUMNS, Form, Line, PANEL, Sums};
use crate::hadamard;
use crate::math::Math;
use crate::norm::Norm;
use crate::rounding::{Bits, RowLayout};

/// A cache line.
pub(super) const HEADER: usize = 16;
/// The most inputs or outputs that a layer can have.
pub const WIDEST: usize = 1 << 18;

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub bits: Bits,
    pub inputs: usize,
    /// After the activation.
    pub outputs: usize,
    pub activation: Activation,
    /// Of the norm before it: whether it is centred, and its epsilon.
    pub norm: Option<(bool, f32)>,
}

impl Shape {
    pub(super) fn header(self) -> [u32; 6] {
        let (norm, epsilon) = self.norm.map_or((0, 0.0), |(is_centred, it)| (1 + u32::from(is_centred), it));
        let Self { bits, inputs, outputs, activation, .. } = self;
        [bits as u32, inputs as u32, outputs as u32, activation as u32, norm, epsilon.to_bits()]
    }

    fn read(&[bits, inputs, outputs, activation, norm, epsilon]: &[u32; 6]) -> Option<Self> {
        let size = |size: u32| Some(size as usize).filter(|size| (1..=WIDEST).contains(size));
        Some(Self {
            bits: [Bits::Eight, Bits::Sixteen].into_iter().find(|&known| known as u32 == bits)?,
            inputs: size(inputs)?,
            outputs: size(outputs)?,
            activation: *Activation::ALL.get(activation as usize)?,
            norm: (norm > 0).then_some((norm == 2, f32::from_bits(epsilon))),
        })
    }

    #[inline(always)]
    pub fn row(self) -> RowLayout {
        RowLayout::new(self.bits, self.inputs)
    }

    /// The outputs of one strip.
    #[inline(always)]
    pub fn span(self) -> usize {
        self.activation.outputs(COLUMNS)
    }

    pub fn strips(self) -> usize {
        self.outputs.div_ceil(self.span())
    }

    /// The words of the parts after the header.
    pub(super) fn parts(self) -> [usize; 4] {
        let (row, strips) = (self.row(), self.strips());
        [row.width(), row.width(), strips * 2 * COLUMNS, strips * row.depth * COLUMNS]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    pub shape: Shape,
    gain: &'a [f32],
    shift: &'a [f32],
    columns: &'a [[[f32; COLUMNS]; 2]],
    weights: &'a [Line],
}

/// One thread's working memory.
#[derive(Default)]
pub(crate) struct Scratch {
    row: Buffer<f32>,
    sums: Buffer<i32>,
}

impl<'a> Layer<'a> {
    /// Takes a layer off the front of `words`, if they hold one.
    pub fn read(words: &mut &'a [u32]) -> Option<Self> {
        let shape = Shape::read(words.split_off(..HEADER)?.first_chunk()?)?;
        let [gain, shift, columns, weights] = shape.parts().map(|length| words.split_off(..length));
        Some(Self {
            shape,
            gain: bytemuck::cast_slice(gain?),
            shift: bytemuck::cast_slice(shift?),
            columns: bytemuck::cast_slice(columns?),
            weights: bytemuck::cast_slice(weights?),
        })
    }

    /// Rounds `x` into `rounded`, which has as many rows. Those of `x` may have padding after the inputs.
    pub fn round(&self, form: Form, x: &[f32], rounded: &mut [u32], scratch: &mut Scratch) {
        let (layout, inputs) = (self.shape.row(), self.shape.inputs);
        let (values, step) = (scratch.row.reuse(layout.width()), self.step(x, rounded));
        form.vectorize(
            #[inline(always)]
            |math| {
                for (row, rounded) in x.chunks_exact(step).zip(rounded.chunks_exact_mut(layout.stride)) {
                    self.prepare(math, &row[..inputs], row.as_ptr_range().end, values);
                    layout.round(math, form.has_narrow_sums(), values, 1.0, rounded);
                }
            },
        );
    }

    /// How far apart the rows of `matrix` are.
    fn step(&self, matrix: &[f32], rounded: &[u32]) -> usize {
        matrix.len() / (rounded.len() / self.shape.row().stride)
    }

    /// Sets `values` to what is rounded for `row`. Meanwhile it prefetches the `next` row, which need not exist.
    #[inline(always)]
    fn prepare(&self, math: Math, row: &[f32], next: *const f32, values: &mut [f32]) {
        let Self { gain, shift, .. } = *self;
        if let Some((is_centred, epsilon)) = self.shape.norm {
            Norm { is_centred, epsilon, gain, shift }.apply(math, row, values);
        } else {
            for ((out, &value), (&gain, &shift)) in values.iter_mut().zip(row).zip(gain.iter().zip(shift)) {
                *out = math.mul_add(value, gain, shift);
            }
        }
        values[row.len()..].fill(0.0);
        let run = hadamard::run_length(values.len());
        for (index, values) in values.chunks_exact_mut(run).enumerate() {
            for line in 0..run / PANEL {
                prefetch(next.wrapping_add(index * run + line * PANEL));
            }
            if self.shape.bits == Bits::Eight {
                hadamard::transform(math, values);
            }
        }
    }

    /// Stores one strip's outputs for each rounded row in the slice that `place` gives for that row's number. The slice
    /// may be longer than the strip has outputs, and must not be longer than the layer has left.
    #[inline(always)]
    pub fn multiply_strip<S: Store, T: ?Sized>(
        &self,
        form: Form,
        (rounded, strip): (&[u32], usize),
        scratch: &mut Scratch,
        out: &mut T,
        place: impl Fn(&mut T, usize) -> &mut [f32],
    ) {
        let layout = self.shape.row();
        let sums: &mut [Sums] = scratch.sums.reuse(rounded.len() / layout.stride * COLUMNS).as_chunks_mut().0;
        let lines = COLUMNS / PANEL * layout.depth;
        form.multiply(layout, rounded, &self.weights[strip * lines..][..lines], sums);
        form.vectorize(
            #[inline(always)]
            |math| {
                // A copy can stay in registers.
                let [scales, biases] = self.columns[strip];
                self.shape.activation.as_constant(
                    #[inline(always)]
                    |activation| {
                        for (index, (row, sums)) in
                            rounded.chunks_exact(layout.stride).zip(&*sums).enumerate()
                        {
                            let values = scaled(math, sums, layout.scale(row), &scales, &biases);
                            // A length that is known here leaves no loop.
                            match place(out, index) {
                                whole if whole.len() >= COLUMNS => {
                                    activation.apply::<S>(math, &values, &mut whole[..COLUMNS])
                                }
                                // This loop indexes a copy, so that the values can stay in registers above.
                                part => activation.apply::<S>(math, &{ values }, part),
                            }
                        }
                    },
                );
            },
        );
    }

    /// Stores all the outputs of the rounded rows in `out`, whose rows may have padding after them.
    pub fn multiply<S: Store>(&self, form: Form, rounded: &[u32], scratch: &mut Scratch, out: &mut [f32]) {
        let (outputs, span, step) = (self.shape.outputs, self.shape.span(), self.step(out, rounded));
        for strip in 0..self.shape.strips() {
            self.multiply_strip::<S, _>(form, (rounded, strip), scratch, out, |out, row| {
                prefetching(&mut out[row * step + strip * span..row * step + outputs], span)
            });
        }
    }
}

/// Gives `place` back, and starts to fetch the next strip's, `span` further on. Rows lie too far apart for the CPU to
/// foresee that.
#[inline(always)]
pub(super) fn prefetching(place: &mut [f32], span: usize) -> &mut [f32] {
    for line in 0..COLUMNS / PANEL {
        prefetch(place.as_ptr().wrapping_add(span + line * PANEL));
    }
    place
}

/// What one row's sums stand for.
#[inline(always)]
fn scaled(
    math: Math,
    sums: &Sums,
    scale: f32,
    scales: &[f32; COLUMNS],
    biases: &[f32; COLUMNS],
) -> [f32; COLUMNS] {
    let mut values = [0.0; COLUMNS];
    for column in 0..COLUMNS {
        values[column] = math.mul_add(sums[column] as f32 * scale, scales[column], biases[column]);
    }
    values
}
