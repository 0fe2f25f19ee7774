//! Running layers one after another, on any number of threads.

use std::ops::Range;

use super::layer::{Layer, Scratch, prefetching};
use crate::activation::{Add, Replace};
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::form::Form;

/// The fewest and the most rows in a band. Each band reads all the weights, and its rounded rows stay in the
/// second-level cache meanwhile.
const BAND: [usize; 2] = [24, 96];
/// With fewer rows than this for each thread, threads divide the weights among them, and not the rows.
const ROWS_FOR_A_THREAD: usize = 48;
/// Tasks for each thread when they do.
const SHARES: usize = 8;
/// Padding after each row between two layers. Rows that are a power of two apart would evict each other from the cache.
const SKEW: usize = 64;

/// Packed layers, each of which reads the outputs of the one before. A row's result does not depend on other rows.
pub struct Chain<'a> {
    first: Vec<Layer<'a>>,
    last: Layer<'a>,
}

#[derive(Default)]
struct BandScratch {
    layer: Scratch,
    rounded: Buffer<u32>,
    between: Buffer<f32>,
}

impl<'a> Chain<'a> {
    /// `None` unless the words are one or more layers, end to end, that fit each other.
    pub fn read(mut words: &'a [u32]) -> Option<Self> {
        let mut layers = Vec::new();
        while !words.is_empty() {
            layers.push(Layer::read(&mut words)?);
        }
        let fits = layers.windows(2).all(|pair| pair[0].shape.outputs == pair[1].shape.inputs);
        Some(Self { last: layers.pop().filter(|_| fits)?, first: layers })
    }

    /// The channels of `x`.
    pub fn inputs(&self) -> usize {
        self.first.first().unwrap_or(&self.last).shape.inputs
    }

    /// The channels of the result.
    pub fn outputs(&self) -> usize {
        self.last.shape.outputs
    }

    /// Sets `out`, `[rows, outputs]`, to the result for `x`, `[rows, inputs]`, plus `residual` if there is one.
    pub fn run(&self, cpu: Cpu, x: &[f32], residual: Option<&[f32]>, out: &mut [f32]) {
        let (form, threads, inputs, outputs) = (cpu.form, cpu.threads.count(), self.inputs(), self.outputs());
        if threads > 1 && x.len() / inputs < threads * ROWS_FOR_A_THREAD {
            return self.run_by_columns(cpu, x, residual, out);
        }
        cpu.each(cpu.bands(out, outputs, BAND), |(rows, out), scratch| {
            let residual = residual.map(|residual| part(residual, outputs, &rows));
            self.run_band(form, part(x, inputs, &rows), residual, out, scratch);
        });
    }

    /// The same, into a new vector.
    pub fn apply(&self, cpu: Cpu, x: &[f32], residual: Option<&[f32]>) -> Vec<f32> {
        let mut out = vec![0.0; x.len() / self.inputs() * self.outputs()];
        self.run(cpu, x, residual, &mut out);
        out
    }

    /// One thread takes some rows through every layer, so what lies between the layers never leaves the cache.
    fn run_band(
        &self,
        form: Form,
        x: &[f32],
        residual: Option<&[f32]>,
        out: &mut [f32],
        scratch: &mut BandScratch,
    ) {
        let rows = x.len() / self.inputs();
        for (index, layer) in self.first.iter().chain([&self.last]).enumerate() {
            let rounded = scratch.rounded.reuse(rows * layer.shape.row().stride);
            let x = if index == 0 { x } else { &scratch.between };
            layer.round(form, x, rounded, &mut scratch.layer);
            let (out, residual) = match index < self.first.len() {
                true => (scratch.between.reuse(rows * (layer.shape.outputs + SKEW)), None),
                false => (&mut *out, residual),
            };
            if let Some(residual) = residual {
                // Strips reach their outputs a few lines at a time, far apart. Copying in order brings them into the cache.
                out.copy_from_slice(residual);
                layer.multiply::<Add>(form, rounded, &mut scratch.layer, out);
            } else {
                layer.multiply::<Replace>(form, rounded, &mut scratch.layer, out);
            }
        }
    }

    fn run_by_columns(&self, cpu: Cpu, x: &[f32], residual: Option<&[f32]>, out: &mut [f32]) {
        let (rows, mut between) = (x.len() / self.inputs(), None);
        for layer in &self.first {
            let mut next = vec![0.0; rows * layer.shape.outputs];
            share_layer(cpu, layer, between.as_deref().unwrap_or(x), None, &mut next);
            between = Some(next);
        }
        share_layer(cpu, &self.last, between.as_deref().unwrap_or(x), residual, out);
    }
}

/// All threads round the rows, and then each multiplies bands of them by some of the strips.
fn share_layer(cpu: Cpu, layer: &Layer, x: &[f32], residual: Option<&[f32]>, out: &mut [f32]) {
    let (form, shape, stride) = (cpu.form, layer.shape, layer.shape.row().stride);
    let rows = x.len() / shape.inputs;
    let mut rounded = Buffer::zeros(rows * stride);
    let bands = cpu.bands(&mut rounded, stride, [4, 16]).zip(cpu.bands(out, shape.outputs, [4, 16]));
    cpu.each(bands, |((rows, rounded), (_, out)), scratch| {
        layer.round(form, part(x, shape.inputs, &rows), rounded, scratch);
        match residual {
            Some(residual) => out.copy_from_slice(part(residual, shape.outputs, &rows)),
            // Adding to this zero changes no bit, not even a sign.
            None => out.fill(-0.0),
        }
    });

    let bands = rows.div_ceil(BAND[1]);
    let strips = (shape.strips() * bands).div_ceil(SHARES * cpu.threads.count()).clamp(1, shape.strips());
    let mut tasks: Vec<Vec<&mut [f32]>> = Vec::new();
    tasks.resize_with(shape.strips().div_ceil(strips) * bands, || Vec::with_capacity(BAND[1]));
    for (row, out) in out.chunks_mut(shape.outputs).enumerate() {
        for (share, out) in out.chunks_mut(strips * shape.span()).enumerate() {
            tasks[share * bands + row / BAND[1]].push(out);
        }
    }
    cpu.each(tasks.into_iter().enumerate(), |(task, mut out), scratch| {
        let rounded = &rounded[task % bands * BAND[1] * stride..][..out.len() * stride];
        for (index, strip) in (task / bands * strips..shape.strips()).take(strips).enumerate() {
            let first = index * shape.span();
            layer.multiply_strip::<Add, _>(form, (rounded, strip), scratch, &mut out[..], |out, row| {
                prefetching(&mut out[row][first..], shape.span())
            });
        }
    });
}

fn part<'a>(matrix: &'a [f32], width: usize, rows: &Range<usize>) -> &'a [f32] {
    &matrix[rows.start * width..rows.end * width]
}
