//! What a model remembers of the tokens that it has read: the KV cache, and the states of recurrent layers.

use std::sync::Arc;

use super::Config;
use super::config::Mixer;
use crate::error::{Context, ErrorKind, Result};
use crate::ort::device_tensors::DeviceTensors;

/// The graph's inputs `past.N`. The default is a GPU's, with no tokens.
#[derive(Default)]
pub(in crate::semif) struct Past {
    tokens: Vec<u32>,
    /// For a CPU, where a pass changes them in place.
    parts: Vec<Part>,
    /// For a GPU, where they stay. A pass replaces them all, so a mark only has to hold on to them.
    on_device: Option<Arc<DeviceTensors>>,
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
    on_device: Option<Arc<DeviceTensors>>,
}

impl Past {
    pub(super) fn on_host(config: &Config) -> Self {
        let parts = config.layers.iter().flat_map(|mixer| match mixer {
            Mixer::Attention => [(); 2].map(|()| Part::Growing { width: config.keys(), data: Vec::new() }),
            Mixer::Delta(delta) => {
                delta.states().map(|shape| Part::Summary { data: vec![0.0; shape.iter().product()], shape })
            }
        });
        Self { parts: parts.collect(), ..Self::default() }
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Of its device's memory.
    pub fn bytes(&self) -> u64 {
        if let Some(tensors) = &self.on_device {
            return tensors.bytes();
        }
        let floats = |(Part::Growing { data, .. } | Part::Summary { data, .. }): &Part| data.capacity();
        4 * (self.parts.iter().map(floats).sum::<usize>() + self.tokens.capacity()) as u64
    }

    /// Takes or gives back host memory, to have room for just `tokens` in all.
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

    /// Forgets all but the first `tokens`. Only on a CPU, and for a model that is not recurrent.
    pub fn truncate(&mut self, tokens: usize) {
        self.rewind(Mark { tokens, summaries: Vec::new(), on_device: None });
    }

    pub fn mark(&self) -> Mark {
        let summary = |part: &Part| match part {
            Part::Summary { data, .. } => Some(data.clone()),
            Part::Growing { .. } => None,
        };
        let summaries = self.parts.iter().filter_map(summary).collect();
        Mark { tokens: self.tokens.len(), summaries, on_device: self.on_device.clone() }
    }

    pub fn rewind(&mut self, Mark { tokens, summaries, on_device }: Mark) {
        self.on_device = on_device;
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

    pub(super) fn on_device(&self) -> Option<&DeviceTensors> {
        self.on_device.as_deref()
    }

    /// Notes `tokens` as read, for a rehearsal that runs nothing.
    pub fn pretend(&mut self, tokens: &[u32]) {
        self.tokens.extend(tokens);
    }

    /// Takes the outputs of a GPU's pass over `tokens`.
    pub(super) fn replace(&mut self, tokens: &[u32], new: DeviceTensors) {
        self.tokens.extend(tokens);
        self.on_device = Some(Arc::new(new));
    }

    /// Takes in the outputs of a CPU's pass over `tokens`.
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
