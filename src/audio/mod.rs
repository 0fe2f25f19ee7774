//! Any recording, as a stream of 16 kHz mono samples.

use crate::error::Result;

/// Samples a second in every stream.
pub(crate) const SAMPLE_RATE: usize = 16_000;

/// A recording that is read once, front to back, as 16 kHz mono in -1 to 1.
pub(crate) trait Samples {
    /// Appends some more samples to `out`. False at the end, when nothing was appended.
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool>;

    /// The length in seconds that the file claims, for progress only: containers misstate it.
    fn duration_hint(&self) -> Option<f64>;
}

/// Samples that are already in memory.
impl Samples for &[f32] {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let (head, rest) = self.split_at(self.len().min(SAMPLE_RATE));
        out.extend_from_slice(head);
        *self = rest;
        Ok(!head.is_empty())
    }

    fn duration_hint(&self) -> Option<f64> {
        Some(self.len() as f64 / SAMPLE_RATE as f64)
    }
}
