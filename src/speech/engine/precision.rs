//! The arithmetic that the user asks for, and the schemes that may serve it on a device.

use std::str::FromStr;

use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::speech::model::Model;

/// The arithmetic to run a model in. Parses from `auto`, `f32`, `f16` and `int8`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// `Int8` on a CPU. On a GPU `F16`, if it passes the self-check, else `F32`.
    #[default]
    Auto,
    /// The publisher's weights as they are.
    F32,
    /// Half precision, for GPUs.
    F16,
    /// The faster of two 8-bit schemes that passes the self-check, for CPUs.
    Int8,
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "auto" => Ok(Self::Auto),
            "f32" | "fp32" => Ok(Self::F32),
            "f16" | "fp16" => Ok(Self::F16),
            "int8" => Ok(Self::Int8),
            _ => Err(ErrorKind::Setting
                .error(format_args!("`{text}` is not a precision: use auto, f32, f16 or int8"))),
        }
    }
}

impl Precision {
    /// Refuses a precision that the device has no fast kernels for.
    pub(crate) fn validate(self, device: &Device) -> Result<()> {
        let cure = match (self, device) {
            (Self::F16, Device::Cpu) => "--precision f16 needs a GPU; on a CPU use int8 or f32",
            (Self::Int8, Device::Cuda(_)) => "--precision int8 is for CPUs; use f16, or add --device cpu",
            _ => return Ok(()),
        };
        Err(ErrorKind::Setting.error(cure))
    }

    /// What stands for it in the names of stored things.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Int8 => "int8",
        }
    }

    pub(super) fn candidates(self, model: &dyn Model, device: &Device) -> Candidates {
        let half = Recipe::cuda(Scheme::Half);
        let fused = model.profile().is_built_for_gpu.then(|| half.fusing());
        let (safe, fast) = match (self, device) {
            (Self::F32, Device::Cpu) => (Recipe::cpu(Scheme::Float), Vec::new()),
            (Self::F32, Device::Cuda(_)) => (Recipe::cuda(Scheme::Float), Vec::new()),
            (_, Device::Cpu) => (Recipe::cpu(Scheme::Blocks), vec![Recipe::cpu(Scheme::Rotated)]),
            (Self::F16, Device::Cuda(_)) => (half, fused.into_iter().collect()),
            (_, Device::Cuda(_)) => (Recipe::cuda(Scheme::Float), fused.into_iter().chain([half]).collect()),
        };
        Candidates { safe, fast }
    }

    /// The scheme that `model` runs in, unless the self-check finds against it.
    pub(crate) fn expected_scheme(self, model: &dyn Model, device: &Device) -> Scheme {
        // An export's 8-bit form is the kind that harms accuracy, so it must be asked for.
        let is_export = model.fingerprint().is_none();
        if is_export && self == Self::Auto {
            Scheme::Float
        } else {
            self.candidates(model, device).fastest().scheme
        }
    }
}

/// The recipes that the self-check chooses between.
pub(super) struct Candidates {
    /// Known to be accurate.
    pub safe: Recipe,
    /// The fastest first. There may be none.
    pub fast: Vec<Recipe>,
}

impl Candidates {
    pub fn fastest(&self) -> Recipe {
        self.fast.first().copied().unwrap_or(self.safe)
    }

    /// What runs if there is no room for the check. A GPU's fused graph never runs unchecked.
    pub fn unchecked(&self) -> Recipe {
        let fastest = self.fastest();
        Recipe { fused: fastest.has_own_kernels(), ..fastest }
    }
}
