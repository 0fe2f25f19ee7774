//! Several streams of samples, heard at once.

use super::Samples;
use crate::error::Result;

/// The sum of its parts, which lasts as long as the longest.
pub(crate) struct Mix<S> {
    /// Each part that has not ended, with its samples that are not mixed yet.
    parts: Vec<(S, Vec<f32>)>,
    gain: f32,
}

impl<S> Mix<S> {
    pub fn new(parts: Vec<S>) -> Self {
        // Between the mean, which is faint when people take turns, and the sum, which clips when all hear one voice.
        let gain = (parts.len() as f32).sqrt().recip();
        Self { parts: parts.into_iter().map(|part| (part, Vec::new())).collect(), gain }
    }
}

impl<S: Samples> Samples for Mix<S> {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        for (part, unmixed) in self.parts.iter_mut().filter(|(_, unmixed)| unmixed.is_empty()) {
            part.read(unmixed)?;
        }
        self.parts.retain(|(_, unmixed)| !unmixed.is_empty());
        let Some(count) = self.parts.iter().map(|(_, unmixed)| unmixed.len()).min() else { return Ok(false) };
        let start = out.len();
        out.resize(start + count, 0.0);
        for (_, unmixed) in &mut self.parts {
            out[start..].iter_mut().zip(unmixed.drain(..count)).for_each(|(sum, sample)| *sum += sample);
        }
        out[start..].iter_mut().for_each(|sum| *sum = (*sum * self.gain).clamp(-1.0, 1.0));
        Ok(true)
    }

    fn duration_hint(&self) -> Option<f64> {
        self.parts.iter().filter_map(|(part, _)| part.duration_hint()).reduce(f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mixed(parts: &[&[f32]]) -> Vec<f32> {
        let (mut mix, mut out) = (Mix::new(parts.to_vec()), Vec::new());
        while mix.read(&mut out).unwrap() {}
        out
    }

    #[test]
    fn parts_of_any_length_stay_in_step() {
        assert_eq!(mixed(&[&[0.25, -1.0]]), [0.25, -1.0]);
        assert_eq!(mixed(&[&[0.5, 1.0], &[0.5, 1.0, -0.5], &[], &[0.0, 1.0]]), [0.5, 1.0, -0.25]);
    }
}
