//! What a model remembers of the tokens that it has read. It lives in host memory, whatever the device.

use super::Config;
use super::config::Mixer;
use crate::error::{Context, ErrorKind, Result};

pub(in crate::semif) struct Past {
    tokens: Vec<u32>,
    /// The graph's inputs `past.N`.
    parts: Vec<Part>,
}

enum Part {
    /// Keys or values: `width` numbers for each token.
    Growing { width: usize, data: Vec<f32> },
    /// A state that each pass replaces.
    Summary { shape: Vec<usize>, data: Vec<f32> },
}

/// A point that a [`Past`] can go back to.
pub(in crate::semif) struct Mark {
    tokens: usize,
    summaries: Vec<Vec<f32>>,
}

impl Past {
    pub fn new(config: &Config) -> Self {
        let parts = config.layers.iter().flat_map(|mixer| match mixer {
            Mixer::Attention => [(); 2].map(|()| Part::Growing { width: config.keys(), data: Vec::new() }),
            Mixer::Delta(delta) => {
                delta.states().map(|shape| Part::Summary { data: vec![0.0; shape.iter().product()], shape })
            }
        });
        Self { tokens: Vec::new(), parts: parts.collect() }
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub fn bytes(&self) -> u64 {
        let floats = |(Part::Growing { data, .. } | Part::Summary { data, .. }): &Part| data.capacity();
        4 * (self.parts.iter().map(floats).sum::<usize>() + self.tokens.capacity()) as u64
    }

    /// Takes or gives back memory, to have room for just `tokens` in all.
    pub fn fit(&mut self, tokens: usize) -> Result<()> {
        for part in &mut self.parts {
            if let Part::Growing { width, data } = part {
                data.shrink_to(tokens * *width);
                let more = (tokens * *width).saturating_sub(data.len());
                data.try_reserve_exact(more).context(ErrorKind::Memory, "cannot hold the prompt's keys")?;
            }
        }
        Ok(())
    }

    /// Forgets all but the first `tokens`. Only for a model that is not recurrent.
    pub fn truncate(&mut self, tokens: usize) {
        self.rewind(Mark { tokens, summaries: Vec::new() });
    }

    pub fn mark(&self) -> Mark {
        let summary = |part: &Part| match part {
            Part::Summary { data, .. } => Some(data.clone()),
            Part::Growing { .. } => None,
        };
        Mark { tokens: self.tokens.len(), summaries: self.parts.iter().filter_map(summary).collect() }
    }

    pub fn rewind(&mut self, Mark { tokens, summaries }: Mark) {
        self.tokens.truncate(tokens);
        let mut summaries = summaries.into_iter();
        for part in &mut self.parts {
            match part {
                Part::Growing { width, data } => data.truncate(tokens * *width),
                Part::Summary { data, .. } => *data = summaries.next().unwrap_or_default(),
            }
        }
    }

    /// The shape and values of each part.
    pub(super) fn parts(&self) -> impl Iterator<Item = (Vec<usize>, &[f32])> {
        self.parts.iter().map(|part| match part {
            Part::Growing { width, data } => (vec![self.tokens.len(), *width], &data[..]),
            Part::Summary { shape, data } => (shape.clone(), &data[..]),
        })
    }

    /// Takes in the outputs of a pass over `tokens`.
    pub(super) fn extend(&mut self, tokens: &[u32], new: &[&[f32]]) {
        self.tokens.extend(tokens);
        for (part, new) in self.parts.iter_mut().zip(new) {
            match part {
                Part::Growing { data, .. } => data.extend_from_slice(new),
                Part::Summary { data, .. } => (*new).clone_into(data),
            }
        }
    }
}
