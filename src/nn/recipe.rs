//! The ways in which a model can be turned into a graph.

use kernels::Bits;
use serde::{Deserialize, Serialize};

/// How linear layers hold their weights and multiply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scheme {
    /// 32-bit floats.
    Float,
    /// 16-bit floats inside each block. The residual stream and the norms stay 32-bit.
    Half,
    /// As `Half`, in the 16-bit format that has f32's range. Only GPUs multiply it.
    BFloat,
    /// 16-bit integers with one scale a row, in our own CPU kernel. Nearly exact.
    Int16,
    /// 8 bits, with a scale for every 32 weights and every 32 activations. Safe and slow.
    Blocks,
    /// 8 bits, with one scale a row, after a rotation that spreads outlier channels over their neighbours.
    /// Also in our own kernel.
    Rotated,
}

impl Scheme {
    /// Its name in transcripts and notices.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "f32",
            Self::Half => "f16",
            Self::BFloat => "bf16",
            Self::Int16 => "int16",
            Self::Blocks => "int8-blocks",
            Self::Rotated => "int8",
        }
    }

    /// The integers that our own kernel multiplies for it, if it is one of those schemes.
    pub fn bits(self) -> Option<Bits> {
        match self {
            Self::Int16 => Some(Bits::Sixteen),
            Self::Rotated => Some(Bits::Eight),
            Self::Float | Self::Half | Self::BFloat | Self::Blocks => None,
        }
    }

    /// Bytes in memory for `count` weights of linear layers.
    pub fn bytes(self, count: usize) -> u64 {
        let eighths = match self {
            Self::Float => 32,
            Self::Half | Self::BFloat | Self::Int16 => 16,
            // The runtime keeps a scale, a sum and a correction for each block.
            Self::Blocks => 11,
            Self::Rotated => 8,
        };
        count as u64 * eighths / 8
    }
}

/// Everything that decides a converted model's graphs, beside its weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Recipe {
    pub scheme: Scheme,
    /// The graphs take batches that are padded to a few fixed lengths, and masks.
    pub padded: bool,
    /// Attention and convolution are each one operator: the runtime's in a padded graph, and else our own CPU kernel.
    pub fused: bool,
}

impl Recipe {
    /// Only the fast scheme uses our kernels, so that the self-check holds them to the runtime's own.
    pub fn cpu(scheme: Scheme) -> Self {
        Self { scheme, padded: false, fused: scheme == Scheme::Rotated }
    }

    /// What stands for it in the names of stored things.
    pub fn key(self) -> String {
        let Self { scheme, padded, fused } = self;
        format!("{} padded={padded} fused={fused}", scheme.name())
    }

    /// Its name in notices.
    pub fn name(self) -> String {
        format!("{}{}", if self.padded && self.fused { "fused " } else { "" }, self.scheme.name())
    }

    /// The plain graph for a GPU.
    pub const fn cuda(scheme: Scheme) -> Self {
        Self { scheme, padded: true, fused: false }
    }

    /// The same with fused operators.
    pub fn fusing(self) -> Self {
        Self { fused: true, ..self }
    }

    pub fn has_own_kernels(self) -> bool {
        self.fused && !self.padded
    }
}
