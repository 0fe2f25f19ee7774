//! The processor that models run on, and its memory. Which one is used is decided in `transcriber/placement/`.

mod context;
pub(crate) mod cpu;
pub(crate) mod gpu;

use std::fmt;
use std::str::FromStr;

pub(crate) use context::{Pool, TurnOnDrop, turn_to, watch_pool};
pub(crate) use cpu::{default_threads, peak_resident};
pub(crate) use gpu::Gpu;

use crate::budget::{Ledger, MIB};
use crate::error::{Error, ErrorKind};

/// The default budget on a GPU, which leaves room for other tenants.
pub(crate) const GPU_BUDGET: u64 = 5600 * MIB;
/// The program, the runtime library, the speech detector and the audio decoder.
const PROCESS: u64 = 96 * MIB;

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

    /// Readies it for a first session. On a GPU that makes the CUDA context, and measures it for the ledger.
    pub fn enter(&self) -> Result<(), Error> {
        match self {
            Self::Cpu => Ok(()),
            Self::Cuda(gpu) => gpu.make_context(),
        }
    }

    pub fn is_entered(&self) -> bool {
        match self {
            Self::Cpu => true,
            Self::Cuda(gpu) => gpu.has_context(),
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

/// What a process may take of any device, in bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    /// The user's budget.
    pub budget: Option<u64>,
    /// The budget on a GPU if the user names none.
    pub gpu_default: u64,
    /// To be left free for other processes.
    pub keep_free: u64,
    /// Host memory that the program takes beyond a command's, such as a server's buffers.
    pub host_overhead: u64,
}

impl Allowance {
    /// For a command that runs one speech model.
    pub fn new(budget_mib: Option<u64>) -> Self {
        let budget = budget_mib.map(|mib| mib.saturating_mul(MIB));
        Self { budget, gpu_default: GPU_BUDGET, keep_free: 0, host_overhead: 0 }
    }

    /// The ledger of `device`.
    pub fn ledger(self, device: &Device) -> Ledger {
        let spare = move |room: Option<u64>| Some(room?.saturating_sub(self.keep_free));
        match device.clone() {
            Device::Cpu => {
                // A host can swap, so the user's figure stands even when less is free.
                let watches = self.budget.is_none() || self.keep_free > 0;
                let probe = Box::new(move |_| spare(watches.then(cpu::room).flatten()));
                Ledger::new(
                    self.budget.or_else(cpu::physical_memory).unwrap_or(u64::MAX),
                    PROCESS + self.host_overhead,
                    probe,
                )
            }
            Device::Cuda(gpu) => {
                let cap = self.budget.unwrap_or(self.gpu_default).min(gpu.memory);
                let metered = gpu.clone();
                let probe = Box::new(move |lent| spare(gpu.room(lent)));
                Ledger::metered(cap, context::ALLOWANCE, Box::new(move || metered.overhead()), probe)
            }
        }
    }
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
        let cap = |allowance: Allowance, device| allowance.ledger(device).statement().cap_bytes / MIB;
        let gpu = |mib: u64| {
            let (name, uuid) = ("absent".to_owned(), String::new());
            let memory = mib * MIB;
            Device::Cuda(Gpu {
                ordinal: 0,
                name,
                uuid,
                capability: (8, 0),
                cuda: (12, 0),
                driver: None,
                memory,
            })
        };
        let (large, small) = (gpu(24_000), gpu(3000));
        assert_eq!([&large, &small].map(|gpu| cap(Allowance::new(None), gpu)), [5600, 3000]);
        assert_eq!([&large, &small].map(|gpu| cap(Allowance::new(Some(9000)), gpu)), [9000, 3000]);
        let vast = Allowance::new(Some(1 << 30));
        assert_eq!(cap(vast, &Device::Cpu), 1 << 30);
        assert!((1..1 << 30).contains(&cap(Allowance::new(None), &Device::Cpu)));
        assert_eq!(cap(Allowance { keep_free: u64::MAX, ..vast }, &Device::Cpu), 0);
    }
}
