//! Convolutions over two axes: as plain products for a GPU, and in the runtime's 8-bit operators for a CPU.

use super::{Attribute, Element, Graph, MICROSOFT, Value};

/// The largest rounded weight. x86 without VNNI adds two products in 16 bits, which larger weights would overflow.
const LARGEST_WEIGHT: f32 = 63.0;

/// A square kernel of odd size, with half a kernel of zeros round its input.
pub(crate) struct Conv2d {
    /// `[outputs, inputs, size, size]`
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
    pub size: usize,
    pub stride: usize,
}

/// A tensor of bytes, each of which stands for `(byte - zero) × scale`.
#[derive(Clone, Copy)]
pub(crate) struct Quantized {
    bytes: Value,
    scale: f32,
    /// The scale and the zero, as the operators take them.
    grid: [Value; 2],
}

impl Graph {
    /// `[columns, rows, channels]` in and out, as one product for each tap, so that a GPU needs no cuDNN.
    pub fn conv_by_taps(&self, x: Value, Conv2d { weight, bias, size, stride }: &Conv2d) -> Value {
        let (taps, outputs) = (size * size, bias.len());
        let inputs = weight.len() / taps / outputs;
        let margin = *size as i64 / 2;
        let padded = self.op("Pad", &[x, self.ints(&[margin, margin, 0].repeat(2))], &[]);
        let mut sum = self.vector(x, bias);
        for column in 0..*size {
            let columns = self.every(padded, 0, column, size - 1 - column, *stride);
            for row in 0..*size {
                let tap: Vec<_> = weight.iter().skip(row * size + column).step_by(taps).copied().collect();
                let matrix = self.floats(x.element, &[inputs, outputs], &kernels::transposed(&tap, inputs));
                sum =
                    self.add(self.matmul(self.every(columns, 1, row, size - 1 - row, *stride), matrix), sum);
            }
        }
        sum
    }

    /// Rounds `x` to bytes that span `range`, which holds zero. So do the next two with their results: a range that
    /// starts at zero is also a ReLU.
    pub fn quantize(&self, x: Value, range: [f32; 2]) -> Quantized {
        self.quantized_node("", "QuantizeLinear", &[x], range, &[], &[])
    }

    /// `[1, channels, rows, columns]` in and out.
    pub fn conv_in_bytes(&self, x: Quantized, layer: &Conv2d, range: [f32; 2]) -> Quantized {
        let Conv2d { weight, bias, size, stride } = layer;
        let (outputs, width) = (bias.len(), weight.len() / bias.len());
        let (mut bytes, mut scales, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for (weights, bias) in weight.chunks(width).zip(bias) {
            let largest = weights.iter().fold(0.0, |most: f32, weight| most.max(weight.abs()));
            // A channel that training emptied keeps a bias, which must fit 32 bits at its scale.
            let scale = (largest / LARGEST_WEIGHT).max(bias.abs() / x.scale / (1 << 30) as f32).max(1e-12);
            bytes.extend(weights.iter().map(|weight| (weight / scale).round() as i8 as u8));
            starts.push((bias / scale / x.scale).round() as i32);
            scales.push(scale);
        }
        let inputs = [
            x.bytes,
            x.grid[0],
            x.grid[1],
            self.constant(Element::I8, &[outputs, width / (size * size), *size, *size], &bytes),
            self.floats(Element::F32, &[outputs], &scales),
            self.constant(Element::I8, &[outputs], &vec![0; outputs]),
        ];
        let starts = self.constant(Element::I32, &[outputs], bytemuck::cast_slice(&starts));
        let attributes = [
            Attribute::of_ints("pads", &[*size as i64 / 2; 4]),
            Attribute::of_ints("strides", &[*stride as i64; 2]),
        ];
        self.quantized_node("", "QLinearConv", &inputs, range, &[starts], &attributes)
    }

    pub fn add_in_bytes(&self, a: Quantized, b: Quantized, range: [f32; 2]) -> Quantized {
        let inputs = [a.bytes, a.grid[0], a.grid[1], b.bytes, b.grid[0], b.grid[1]];
        self.quantized_node(MICROSOFT, "QLinearAdd", &inputs, range, &[], &[])
    }

    pub fn dequantize(&self, x: Quantized) -> Value {
        self.node("", "DequantizeLinear", &[x.bytes, x.grid[0], x.grid[1]], &[], [Element::F32])[0]
    }

    /// An operator that takes its result's grid between the inputs `before` and those `after`.
    fn quantized_node(
        &self,
        domain: &str,
        op: &str,
        before: &[Value],
        [low, high]: [f32; 2],
        after: &[Value],
        attributes: &[Attribute],
    ) -> Quantized {
        let scale = ((high - low) / 255.0).max(1e-12);
        let zero = (-low / scale).round() as u8;
        let grid = [self.floats(Element::F32, &[], &[scale]), self.constant(Element::U8, &[], &[zero])];
        let [bytes] = self.node(domain, op, &[before, &grid, after].concat(), attributes, [Element::U8]);
        Quantized { bytes, scale, grid }
    }
}
