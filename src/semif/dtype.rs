//! The arithmetic that a language model runs in.

use std::str::FromStr;

use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::nn::recipe::{Recipe, Scheme};
use crate::report::Report;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Dtype {
    #[default]
    Auto,
    F32,
    F16,
    Bf16,
    Int16,
    Int8,
    Int8Blocks,
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "auto" => Ok(Self::Auto),
            "f32" | "fp32" | "float32" => Ok(Self::F32),
            "f16" | "fp16" | "float16" => Ok(Self::F16),
            "bf16" | "bfloat16" => Ok(Self::Bf16),
            "int16" => Ok(Self::Int16),
            "int8" => Ok(Self::Int8),
            "int8-blocks" => Ok(Self::Int8Blocks),
            _ => Err(ErrorKind::Setting.error(format_args!(
                "`{text}` is not a precision: use auto, float32, bfloat16, float16, int16, int8 or int8-blocks"
            ))),
        }
    }
}

impl Dtype {
    pub(super) fn recipe(self, device: &Device, report: &dyn Report) -> Result<Recipe> {
        let Device::Cuda(gpu) = device else {
            let scheme = match self {
                Self::Auto | Self::Int16 => Scheme::Int16,
                Self::Int8 => Scheme::Rotated,
                Self::Int8Blocks => Scheme::Blocks,
                Self::F32 => Scheme::Float,
                Self::F16 | Self::Bf16 => {
                    report.notice("using float32, since 16-bit floats need a GPU");
                    Scheme::Float
                }
            };
            return Ok(Recipe { fused: true, ..Recipe::cpu(scheme) });
        };
        let has_bf16 = gpu.capability.0 >= 8;
        let refuse = |why: &str| Err(ErrorKind::Setting.error(why));
        Ok(Recipe::cuda(match self {
            Self::Auto | Self::Bf16 if has_bf16 => Scheme::BFloat,
            Self::Auto | Self::F16 => Scheme::Half,
            Self::F32 => Scheme::Float,
            Self::Bf16 => return refuse("this GPU has no bfloat16; use float16 or float32"),
            Self::Int16 | Self::Int8 | Self::Int8Blocks => {
                return refuse("integers are for CPUs; use auto, or add --device cpu");
            }
        }))
    }
}

/// A scheme's name in results, which is PyTorch's where it has one.
pub(super) fn dtype(scheme: Scheme) -> &'static str {
    match scheme {
        Scheme::Float => "float32",
        Scheme::Half => "float16",
        Scheme::BFloat => "bfloat16",
        other => other.name(),
    }
}
