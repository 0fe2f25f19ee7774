//! An 8-bit linear layer for a handful of rows, on the caller's thread: one step of a transducer.
//!
//! The arithmetic is that of `Scheme::Rotated`. Each weight is read once a call, in the order of storage, so any
//! number of threads share one copy. A row's result does not depend on the rows beside it.

mod tile;

use std::io::{self, Read, Write};

use self::tile::{Line, PANEL, ROWS, Tile};
use super::activation::{exp, sigmoid};
use super::int8::{self, ZERO};
use super::{Rotation, vectorized};

pub(crate) struct Layer {
    /// `[outputs / PANEL, inputs / 4]`, padded with zeros.
    lines: Vec<Line>,
    /// For each panel.
    columns: Vec<Columns>,
    inputs: usize,
    outputs: usize,
    rotation: Rotation,
    multiply: Tile,
}

/// For each column of a panel: what [`ZERO`] adds to its sum, the size of its step, and its bias.
type Columns = [[f32; PANEL]; 3];

impl Layer {
    /// From rotated weights of `[outputs, inputs]` in `WeightRange::Paired`, with a scale and a bias for each output.
    pub fn new(weights: &[i8], scales: &[f32], bias: &[f32]) -> Self {
        let mut layer = Self::zeros(weights.len() / bias.len(), bias.len());
        let depth = layer.depth();
        for (output, row) in weights.chunks(layer.inputs).enumerate() {
            let (panel, column) = (output / PANEL, output % PANEL);
            for (line, four) in layer.lines[panel * depth..].iter_mut().zip(row.chunks(4)) {
                line[column][..four.len()].copy_from_slice(four);
            }
            let offset = f32::from(ZERO) * row.iter().map(|&weight| f32::from(weight)).sum::<f32>();
            for (part, value) in layer.columns[panel].iter_mut().zip([offset, scales[output], bias[output]]) {
                part[column] = value;
            }
        }
        layer
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(bytemuck::cast_slice(&self.lines))?;
        to.write_all(bytemuck::cast_slice(&self.columns))
    }

    /// What [`Layer::write`] wrote.
    pub fn read(from: &mut impl Read, inputs: usize, outputs: usize) -> io::Result<Self> {
        let mut layer = Self::zeros(inputs, outputs);
        from.read_exact(bytemuck::cast_slice_mut(&mut layer.lines))?;
        from.read_exact(bytemuck::cast_slice_mut(&mut layer.columns))?;
        Ok(layer)
    }

    /// `[rows, inputs] -> [rows, outputs]`.
    pub fn run(&self, x: &[f32]) -> Vec<f32> {
        let (rows, depth) = (x.len() / self.inputs, self.depth());
        let (mut bytes, mut steps) = (vec![ZERO; rows * 4 * depth], vec![0.0; rows]);
        let (mut rotated, mut sums) = (vec![0.0; self.inputs], vec![[0; PANEL]; rows]);
        let mut out = vec![0.0; rows * self.outputs];
        // Tiles of nearly equal height: a single row would wait on its own sums.
        let height = rows.div_ceil(rows.div_ceil(ROWS).max(1)).max(1);
        vectorized!({
            for ((row, bytes), step) in x.chunks(self.inputs).zip(bytes.chunks_mut(4 * depth)).zip(&mut steps)
            {
                *step = int8::quantize_row(&self.rotation, row, &mut rotated, bytes);
            }
            for (index, (panel, [offsets, scales, bias])) in
                self.lines.chunks(depth).zip(&self.columns).enumerate()
            {
                for (tile, sums) in bytes.as_chunks().0.chunks(height * depth).zip(sums.chunks_mut(height)) {
                    (self.multiply)(tile, panel, sums);
                }
                for ((out, sums), step) in out.chunks_mut(self.outputs).zip(&sums).zip(&steps) {
                    let mut values = *bias;
                    for column in 0..PANEL {
                        values[column] += (sums[column] as f32 - offsets[column]) * step * scales[column];
                    }
                    // A copy of a known length is a few moves, not a call.
                    match &mut out[index * PANEL..] {
                        whole if whole.len() >= PANEL => whole[..PANEL].copy_from_slice(&values),
                        rest => rest.copy_from_slice(&values[..rest.len()]),
                    }
                }
            }
        });
        out
    }

    fn zeros(inputs: usize, outputs: usize) -> Self {
        let panels = outputs.div_ceil(PANEL);
        Self {
            lines: vec![Line::default(); panels * inputs.div_ceil(4)],
            columns: vec![Columns::default(); panels],
            inputs,
            outputs,
            rotation: Rotation::new(inputs),
            multiply: tile::available()[0],
        }
    }

    fn depth(&self) -> usize {
        self.inputs.div_ceil(4)
    }
}

/// One step of an LSTM: from its four gates, in PyTorch's order, it updates `cell` and sets `output`.
pub(crate) fn lstm_step(gates: &[f32], cell: &mut [f32], output: &mut [f32]) {
    let width = cell.len();
    let ([input, forget, candidate, open], output) =
        (std::array::from_fn(|gate| &gates[gate * width..][..width]), &mut output[..width]);
    vectorized!({
        for at in 0..width {
            cell[at] = sigmoid(forget[at]) * cell[at] + sigmoid(input[at]) * tanh(candidate[at]);
            output[at] = sigmoid(open[at]) * tanh(cell[at]);
        }
    });
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    1.0 - 2.0 / (exp(2.0 * x) + 1.0)
}
