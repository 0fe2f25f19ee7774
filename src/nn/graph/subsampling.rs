//! FastConformer's subsampling, as one operator of our own.

use kernels::subsampling::{FACTOR, Subsampling};
use kernels::{Bits, transposed};

use super::{Element, Graph, Linear, Value};
use crate::nn::{self, custom_ops};

impl Graph {
    /// `[1, frames, mels] -> [1, frames / 8, outputs]`, from the three convolutions of 3 × 3, the pointwise layers after
    /// the last two, and a projection whose inputs are `[channels, bands]`.
    ///
    /// It is in 16 bits: in 8, these few layers would add over half as much noise as all of the Conformer's do.
    pub fn subsampling(
        &self,
        features: Value,
        mels: usize,
        convolutions: [Linear; 3],
        pointwise: [Linear; 2],
        mut projection: Linear,
    ) -> Value {
        let of_one =
            |layer: &Linear| [transposed(&layer.weight, layer.inputs()), layer.bias.clone()].concat();
        let taps = convolutions.each_ref().map(of_one).concat();
        // The kernel's frames are `[bands, channels]`.
        let rows = projection.weight.chunks(projection.inputs());
        projection.weight = rows.flat_map(|row| transposed(row, mels.div_ceil(FACTOR))).collect();
        let words = [&pointwise[0], &pointwise[1], &projection]
            .map(|layer| layer.dense(None).pack(nn::form(), Bits::Sixteen, &[]).to_vec())
            .concat();
        let inputs = [features, self.vector(features, &taps), self.words(&words)];
        let [frames] = self.node(custom_ops::DOMAIN, "Subsampling", &inputs, &[], [Element::F32]);
        let Some(kernel) = Subsampling::read(&taps, &words, mels) else { return frames };
        let length = |features: usize| (features / mels).div_ceil(FACTOR) * kernel.outputs();
        self.follow_sample([features, frames], length, |cpu, x, out| kernel.run(cpu, x, out))
    }
}
