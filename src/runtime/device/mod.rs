//! The processor that models run on, and its memory.

pub(crate) mod cpu;
pub(crate) mod gpu;

use std::fmt;
use std::str::FromStr;

pub(crate) use cpu::{default_threads, peak_resident};
pub(crate) use gpu::Gpu;

use crate::budget::{Ledger, MIB};
use crate::error::{Error, ErrorKind};

/// The default budget on a GPU, which leaves room for other tenants.
const GPU_BUDGET: u64 = 5600 * MIB;

/// Where the user wants models to run. Parses from `auto`, `cpu`, `cuda` and `cuda:N`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The usable GPU with the most free memory, else the CPU.
    #[default]
    Auto,
    /// The CPU, whatever else there is.
    Cpu,
    /// The GPU with this CUDA ordinal, or an error.
    Cuda(usize),
}

/// Where models do run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Device {
    Cpu,
    Cuda(Gpu),
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match &*text.trim().to_ascii_lowercase() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => {
                other.strip_prefix("cuda:").and_then(|n| n.parse().ok()).map(Self::Cuda).ok_or_else(|| {
                    ErrorKind::Setting
                        .error(format_args!("`{text}` is not a device: use auto, cpu, cuda or cuda:N"))
                })
            }
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(gpu) => write!(f, "cuda:{}", gpu.ordinal),
        }
    }
}

impl Device {
    /// The maker's name for it.
    pub fn name(&self) -> String {
        match self {
            Self::Cpu => cpu::name(),
            Self::Cuda(gpu) => gpu.name.clone(),
        }
    }

    /// The bytes that could be allocated now, other tenants counted, where the system tells.
    pub fn free_memory(&self) -> Option<u64> {
        match self {
            Self::Cpu => cpu::available_memory(),
            Self::Cuda(gpu) => gpu.free_memory(),
        }
    }
}

impl Ledger {
    /// A ledger for `device`, capped at the user's budget if there is one.
    pub fn for_device(device: &Device, budget_mib: Option<u64>) -> Self {
        let budget = budget_mib.map(|mib| mib.saturating_mul(MIB));
        Self::new(match device {
            Device::Cpu => host_cap(budget, device.free_memory()),
            Device::Cuda(gpu) => gpu_cap(budget, gpu.free_memory().unwrap_or(gpu.memory)),
        })
    }
}

/// A host can swap, so the user's figure stands even when less is free.
fn host_cap(budget: Option<u64>, free: Option<u64>) -> u64 {
    budget.or(free).unwrap_or(u64::MAX)
}

fn gpu_cap(budget: Option<u64>, free: u64) -> u64 {
    budget.unwrap_or(GPU_BUDGET).min(free)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_parse_and_print() {
        for (text, choice) in [
            ("auto", DeviceChoice::Auto),
            ("CPU", DeviceChoice::Cpu),
            ("cuda", DeviceChoice::Cuda(0)),
            ("cuda:3", DeviceChoice::Cuda(3)),
        ] {
            assert_eq!(text.parse::<DeviceChoice>().unwrap(), choice);
            assert_eq!(choice.to_string().parse::<DeviceChoice>().unwrap(), choice);
        }
        for text in ["", "gpu", "cuda:", "cuda:-1", "cuda:x", "cpu:0"] {
            assert!(
                text.parse::<DeviceChoice>().unwrap_err().to_string().contains("use auto, cpu"),
                "{text}"
            );
        }
    }

    #[test]
    fn the_cap_follows_the_budget_and_what_is_free() {
        for (budget, free, cap) in
            [(None, 24_000, 5600), (None, 3000, 3000), (Some(9000), 24_000, 9000), (Some(9000), 7000, 7000)]
        {
            assert_eq!(gpu_cap(budget.map(|mib| mib * MIB), free * MIB), cap * MIB);
        }
        for (budget, free, cap) in [(None, Some(7), 7), (Some(9), Some(7), 9), (None, None, u64::MAX)] {
            assert_eq!(host_cap(budget, free), cap);
        }
        assert_eq!(Ledger::for_device(&Device::Cpu, Some(u64::MAX)).cap(), u64::MAX);
    }
}
