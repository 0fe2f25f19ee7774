//! FastConformer's subsampling: three convolutions of 3 × 3 with a stride of 2, and a projection.
//!
//! The first makes many channels of one. The others are depthwise, and a pointwise layer follows each. Taken a layer at a
//! time, 120 s would need 400 MB. Here each stage makes one frame when the next asks for it, so all stay in the cache.

use crate::activation::{Replace, relu};
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::form::Form;
use crate::linear::{Layer, Scratch};
use crate::math::{Math, keep_whole};

/// Input frames in one output frame.
pub const FACTOR: usize = 1 << STAGES;
const STAGES: usize = 3;
/// Nine taps, by frame and then by band, and the bias.
const TAPS: usize = 10;
/// Channels that are summed in registers.
const LANES: usize = 32;
/// The fewest and the most output frames in a task.
const TILE: [usize; 2] = [12, 48];

/// The weights. A frame between two stages is `[bands, channels]`.
pub struct Subsampling<'a> {
    /// `[STAGES, TAPS, channels]`.
    taps: &'a [f32],
    pointwise: [Layer<'a>; 2],
    projection: Layer<'a>,
    mels: usize,
    channels: usize,
}

/// The three frames that a stage reads, each with a band of zeros on both sides.
#[derive(Default)]
struct Stage {
    frames: [Buffer<f32>; 3],
    /// The output frame that they were last filled for.
    filled_for: Option<usize>,
    convolved: Buffer<f32>,
    rounded: Buffer<u32>,
    layer: Scratch,
}

#[derive(Default)]
struct TileScratch {
    stages: [Stage; STAGES],
    frame: Buffer<f32>,
    rounded: Buffer<u32>,
    layer: Scratch,
}

impl<'a> Subsampling<'a> {
    /// `taps` is `[3, 10, channels]`: each convolution's nine taps and its bias. `words` are the two pointwise layers,
    /// with their ReLU, and the projection. `None` if these do not fit each other and so many `mels`.
    pub fn read(taps: &'a [f32], mut words: &'a [u32], mels: usize) -> Option<Self> {
        let channels = taps.len() / (STAGES * TAPS);
        let mut next = || Layer::read(&mut words);
        let (pointwise, projection) = ([next()?, next()?], next()?);
        let fits = pointwise.iter().all(|layer| [layer.shape.inputs, layer.shape.outputs] == [channels; 2])
            && projection.shape.inputs == channels * mels.div_ceil(FACTOR);
        fits.then_some(Self { taps, pointwise, projection, mels, channels })
    }

    /// The channels of the result.
    pub fn outputs(&self) -> usize {
        self.projection.shape.outputs
    }

    /// `[frames, mels] -> [frames / FACTOR, outputs]`, rounded up.
    pub fn run(&self, cpu: Cpu, features: &[f32], out: &mut [f32]) {
        let (form, shape) = (cpu.form, self.projection.shape);
        cpu.each(cpu.bands(out, shape.outputs, TILE), |(frames, out), scratch: &mut TileScratch| {
            let rounded = scratch.rounded.reuse(frames.len() * shape.row().stride);
            for (index, rounded) in frames.zip(rounded.chunks_mut(shape.row().stride)) {
                let frame = scratch.frame.reuse(shape.inputs);
                self.make(form, features, &mut scratch.stages, index, frame);
                self.projection.round(form, frame, rounded, &mut scratch.layer);
            }
            self.projection.multiply::<Replace>(form, rounded, &mut scratch.layer, out);
        });
    }

    /// Sets `out` to frame `index` of the last of `stages`, or of the features if there are none. Past the end are zeros.
    fn make(&self, form: Form, features: &[f32], stages: &mut [Stage], index: usize, out: &mut [f32]) {
        if index >= (features.len() / self.mels).div_ceil(1 << stages.len()) {
            return out.fill(0.0);
        }
        let Some((stage, earlier)) = stages.split_last_mut() else {
            return out.copy_from_slice(&features[index * self.mels..][..self.mels]);
        };
        let number = earlier.len();
        let (bands, width) = (self.mels.div_ceil(1 << number), if number == 0 { 1 } else { self.channels });
        // The last frame that was read for one output is the first for the next.
        let follows = index > 0 && stage.filled_for == Some(index - 1);
        stage.frames.swap(0, 2);
        for (offset, frame) in stage.frames.iter_mut().enumerate().skip(usize::from(follows)) {
            let inside = &mut frame.reuse((bands + 2) * width)[width..][..bands * width];
            match (2 * index + offset).checked_sub(1) {
                Some(wanted) => self.make(form, features, earlier, wanted, inside),
                None => inside.fill(0.0),
            }
        }
        stage.filled_for = Some(index);

        let taps = &self.taps[number * TAPS * self.channels..][..TAPS * self.channels];
        let frames = stage.frames.each_ref().map(|frame| &**frame);
        if number == 0 {
            return form.vectorize(
                #[inline(always)]
                |math| convolve::<true>(math, taps, frames, out),
            );
        }
        let (layer, convolved) = (&self.pointwise[number - 1], stage.convolved.reuse(out.len()));
        form.vectorize(
            #[inline(always)]
            |math| convolve::<false>(math, taps, frames, convolved),
        );
        let rounded = stage.rounded.reuse(bands.div_ceil(2) * layer.shape.row().stride);
        layer.round(form, convolved, rounded, &mut stage.layer);
        layer.multiply::<Replace>(form, rounded, &mut stage.layer, out);
    }
}

/// One output frame of a convolution. The first reads one channel, and has its ReLU here.
#[inline(always)]
fn convolve<const IS_FIRST: bool>(math: Math, taps: &[f32], frames: [&[f32]; 3], out: &mut [f32]) {
    let channels = taps.len() / TAPS;
    let whole = channels / LANES * LANES;
    for first in (0..whole).step_by(LANES) {
        convolve_channels::<IS_FIRST, LANES>(math, taps, frames, first, out);
    }
    for first in whole..channels {
        convolve_channels::<IS_FIRST, 1>(math, taps, frames, first, out);
    }
}

/// `N` channels of every band, from channel `first` on.
#[inline(always)]
fn convolve_channels<const IS_FIRST: bool, const N: usize>(
    math: Math,
    taps: &[f32],
    frames: [&[f32]; 3],
    first: usize,
    out: &mut [f32],
) {
    let (channels, mut weights) = (taps.len() / TAPS, [[0.0; N]; TAPS]);
    for (tap, weights) in weights.iter_mut().enumerate() {
        weights.copy_from_slice(&taps[tap * channels + first..][..N]);
    }
    for (band, out) in out.chunks_exact_mut(channels).enumerate() {
        let mut sums = weights[TAPS - 1];
        for (tap, weights) in weights[..TAPS - 1].iter().enumerate() {
            let (frame, band) = (frames[tap / 3], 2 * band + tap % 3);
            let values = if IS_FIRST { &[frame[band]; N] } else { &frame[band * channels + first..][..N] };
            for lane in 0..N {
                sums[lane] = math.mul_add(weights[lane], values[lane], sums[lane]);
            }
        }
        let out = &mut out[first..][..N];
        for lane in 0..N {
            out[lane] = if IS_FIRST { relu(sums[lane]) } else { sums[lane] };
        }
        keep_whole(&out[0]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::Dense;
    use crate::testing::{assert_close, noise};
    use crate::{Activation, Bits};

    const MELS: usize = 11;
    const CHANNELS: usize = 34;

    /// `[frames, bands, width]`, where the width is 1 or [`CHANNELS`].
    fn convolved(x: &[f32], [bands, width]: [usize; 2], taps: &[f32]) -> Vec<f32> {
        let (frames, kept) = (x.len() / bands / width, bands.div_ceil(2));
        let output = |index: usize| {
            let (frame, band, channel) = (index / CHANNELS / kept, index / CHANNELS % kept, index % CHANNELS);
            let term = |tap: usize| {
                let frame = (2 * frame + tap / 3).checked_sub(1).filter(|&frame| frame < frames)?;
                let band = (2 * band + tap % 3).checked_sub(1).filter(|&band| band < bands)?;
                Some(taps[tap * CHANNELS + channel] * x[(frame * bands + band) * width + channel % width])
            };
            taps[9 * CHANNELS + channel] + (0..9).filter_map(term).sum::<f32>()
        };
        (0..frames.div_ceil(2) * kept * CHANNELS).map(output).collect()
    }

    fn multiplied(x: &[f32], weight: &[f32], inputs: usize) -> Vec<f32> {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
        x.chunks(inputs).flat_map(|row| weight.chunks(inputs).map(move |weights| dot(row, weights))).collect()
    }

    #[test]
    fn tiles_give_what_whole_layers_do() {
        let (taps, pointwise) = (noise(1, STAGES * TAPS * CHANNELS), noise(2, CHANNELS * CHANNELS));
        let (projection, features) = (noise(3, 2 * CHANNELS * 5), noise(4, (50 * FACTOR - 3) * MELS));
        let rectified = |x: Vec<f32>| x.into_iter().map(relu).collect::<Vec<_>>();
        let mut x = rectified(convolved(&features, [MELS, 1], &taps));
        for (bands, taps) in [6, 3].into_iter().zip(taps.chunks(TAPS * CHANNELS).skip(1)) {
            x = rectified(multiplied(&convolved(&x, [bands, CHANNELS], taps), &pointwise, CHANNELS));
        }
        let pack = |layer: Dense| layer.pack(Form::fastest(), Bits::Sixteen, &[]).to_vec();
        let pointwise =
            pack(Dense { activation: Activation::Relu, ..Dense::new(&pointwise, &[0.0; CHANNELS]) });
        let words = [pointwise.clone(), pointwise, pack(Dense::new(&projection, &[0.0; 5]))].concat();
        assert_close(&multiplied(&x, &projection, 2 * CHANNELS), 1e-3, "subsampling", |cpu, out| {
            Subsampling::read(&taps, &words, MELS).unwrap().run(cpu, &features, out);
        });
    }
}
