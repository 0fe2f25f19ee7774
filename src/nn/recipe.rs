//! The ways in which a model can be turned into a graph.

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
    Rotated(WeightRange),
}

/// The values that rotated 8-bit weights may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WeightRange {
    /// -127 to 127.
    Full,
    /// As `Full`, but each two neighbours also sum to at most 128 in size. Without VNNI, x86 adds two
    /// products of a byte and a weight in 16 bits, saturating; 255 × 128 is the most that fits.
    Paired,
}

impl WeightRange {
    /// The widest range that this CPU multiplies exactly.
    pub fn of_this_cpu() -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if !is_x86_feature_detected!("avx512vnni") && !is_x86_feature_detected!("avxvnni") {
            return Self::Paired;
        }
        Self::Full
    }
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
            Self::Rotated(_) => "int8",
        }
    }

    /// What stands for it in the names of stored things. Unlike its name, no two schemes share it.
    pub fn key(self) -> &'static str {
        if self == Self::Rotated(WeightRange::Paired) { "int8-paired" } else { self.name() }
    }

    /// Bytes in memory for `count` weights of linear layers.
    pub fn bytes(self, count: usize) -> u64 {
        let eighths = match self {
            Self::Float => 32,
            Self::Half | Self::BFloat | Self::Int16 => 16,
            // The runtime keeps a scale, a sum and a correction for each block.
            Self::Blocks => 11,
            Self::Rotated(_) => 8,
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
        Self { scheme, padded: false, fused: matches!(scheme, Scheme::Rotated(_)) }
    }

    /// What stands for it in the names of stored things.
    pub fn key(self) -> String {
        let Self { scheme, padded, fused } = self;
        format!("{} padded={padded} fused={fused}", scheme.key())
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
