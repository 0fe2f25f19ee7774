//! Mono at any rate to 16 kHz, neither delayed nor lengthened.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

use super::SAMPLE_RATE;

pub(super) struct Resample {
    /// None when the rate is right already.
    filter: Option<Fft<f32>>,
    rate: u64,
    /// Less than one chunk of input.
    waiting: Vec<f32>,
    /// Samples of the filter's delay that are still to be dropped.
    delay: usize,
    taken: u64,
    given: u64,
}

impl Resample {
    pub(super) fn new(rate: u32) -> Resample {
        let filter = (rate as usize != SAMPLE_RATE).then(|| {
            let rate = rate as usize;
            // The delay is half a chunk, so a chunk must be an even number of samples at both rates. About
            // 80 ms makes the filter steep enough to keep all but the top 2% of the band.
            let common =
                (1..=SAMPLE_RATE).rfind(|&d| SAMPLE_RATE.is_multiple_of(d) && rate.is_multiple_of(d));
            let chunk = (rate * 2 / 25).next_multiple_of(2 * rate / common.unwrap_or(1));
            Fft::new(rate, SAMPLE_RATE, chunk, 1, FixedSync::Both)
                .expect("the rates and the chunk are positive")
        });
        let delay = filter.as_ref().map_or(0, Resampler::output_delay);
        Resample { filter, rate: rate.into(), waiting: Vec::new(), delay, taken: 0, given: 0 }
    }

    /// Appends to `out` as much as can be computed so far.
    pub(super) fn push(&mut self, samples: &[f32], out: &mut Vec<f32>) {
        let Some(filter) = &mut self.filter else { return out.extend_from_slice(samples) };
        self.taken += samples.len() as u64;
        self.waiting.extend_from_slice(samples);
        let (size_in, size_out) = (filter.input_frames_next(), filter.output_frames_next());
        for chunk in self.waiting.chunks_exact(size_in) {
            let start = out.len();
            out.resize(start + size_out, 0.0);
            let input = InterleavedSlice::new(chunk, 1, size_in).expect("sized above");
            let mut output = InterleavedSlice::new_mut(&mut out[start..], 1, size_out).expect("sized above");
            filter.process_into_buffer(&input, &mut output, None).expect("sized as the filter asks");
            let dropped = self.delay.min(size_out);
            out.drain(start..start + dropped);
            self.delay -= dropped;
            self.given += (size_out - dropped) as u64;
        }
        self.waiting.drain(..self.waiting.len() - self.waiting.len() % size_in);
    }

    /// Appends what is still inside the filter.
    pub(super) fn finish(mut self, out: &mut Vec<f32>) {
        let Some(filter) = &self.filter else { return };
        let due = (self.taken * SAMPLE_RATE as u64 + self.rate / 2) / self.rate;
        let end = out.len() + due.saturating_sub(self.given) as usize;
        self.push(&vec![0.0; 2 * filter.input_frames_next()], out);
        out.truncate(end);
    }
}
