//! Which device `--device` comes to on this machine.

use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

use crate::budget::MIB;
use crate::device::{DeviceChoice, Gpu, gpu};
use crate::error::{ErrorKind, Result};
use crate::ort::library::{self, Runtime};
use crate::store::Store;

/// With less free than this, `auto` leaves a GPU alone: the default model in f16 needs about 2,350 MiB with
/// its CUDA context and the shortest slice.
const LEAST_FREE: u64 = 2560 * MIB;

/// ONNX Runtime on the device that was chosen. It prints as the device, its maker's name for it, and why.
pub(crate) struct Chosen {
    pub runtime: Runtime,
    /// A clause: "no NVIDIA driver is installed (libcuda.so.1 was not found)".
    pub why: String,
}

impl fmt::Display for Chosen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({}): {}", self.runtime.device, self.runtime.device.name(), self.why)
    }
}

/// What the driver's list of GPUs makes of a choice, before any library is loaded.
enum Candidate {
    /// With why it is this one.
    Gpu(Gpu, String),
    /// With why it is no GPU.
    Cpu(String),
}

/// Loads ONNX Runtime for the device. `auto` falls back to the CPU; a GPU that was named never does.
pub(crate) fn choose(store: &Store, choice: DeviceChoice) -> Result<Chosen> {
    let why = match candidate(choice)? {
        Candidate::Cpu(why) => why,
        Candidate::Gpu(gpu, why) => match library::load_for_gpu(store, gpu) {
            Ok(runtime) => return Ok(Chosen { runtime, why }),
            Err(error) if choice == DeviceChoice::Auto => {
                // Unlike a missing GPU, this is not what the user expects, and the CPU is far slower.
                store.report().warning(&format!("the GPU cannot be used: {error}"));
                error.to_string()
            }
            Err(error) => return Err(error.within(format_args!("cannot use {choice}"))),
        },
    };
    Ok(Chosen { runtime: library::load_for_cpu(store)?, why })
}

/// Fails as [`choose`] would, as far as the driver tells. Fetches and loads nothing.
pub(crate) fn check(choice: DeviceChoice) -> Result<()> {
    candidate(choice).map(drop)
}

/// The library that [`choose`] would load for `auto`, if it would fetch nothing. Loads nothing.
pub(crate) fn locate(store: &Store) -> Option<PathBuf> {
    match candidate(DeviceChoice::Auto).ok()? {
        Candidate::Gpu(gpu, _) => library::locate(store, Some(&gpu)),
        Candidate::Cpu(_) => library::locate(store, None),
    }
}

fn candidate(choice: DeviceChoice) -> Result<Candidate> {
    let ordinal = match choice {
        DeviceChoice::Cpu => return Ok(Candidate::Cpu("it was asked for".to_owned())),
        DeviceChoice::Auto => None,
        DeviceChoice::Cuda(ordinal) => Some(ordinal),
    };
    let picked = gpu::list().and_then(|gpus| {
        let gpus: Vec<_> = gpus.into_iter().map(|gpu| (gpu.free_memory(), gpu)).collect();
        pick(&gpus, ordinal, library::why_unsupported)
    });
    match picked {
        Ok((gpu, why)) => Ok(Candidate::Gpu(gpu, why)),
        Err(why) if choice == DeviceChoice::Auto => Ok(Candidate::Cpu(why)),
        Err(why) => Err(ErrorKind::Runtime.error(format_args!("cannot use {choice}: {why}"))),
    }
}

/// The GPU numbered `ordinal`, or else the best one, and why. Each comes with its free memory, if known.
fn pick(
    gpus: &[(Option<u64>, Gpu)],
    ordinal: Option<usize>,
    why_unsupported: impl Fn(&Gpu) -> Option<String>,
) -> std::result::Result<(Gpu, String), String> {
    let supported = |gpu: &Gpu| why_unsupported(gpu).map_or(Ok(()), Err);
    if gpus.is_empty() {
        return Err("the NVIDIA driver finds no GPU".to_owned());
    }
    if let Some(ordinal) = ordinal {
        let Some((_, gpu)) = gpus.iter().find(|(_, gpu)| gpu.ordinal == ordinal) else {
            let names: Vec<_> =
                gpus.iter().map(|(_, gpu)| format!("cuda:{} ({})", gpu.ordinal, gpu.name)).collect();
            return Err(format!("there is no such GPU, only {}", names.join(", ")));
        };
        return supported(gpu).map(|()| (gpu.clone(), "it was asked for".to_owned()));
    }
    let (mut usable, mut causes) = (Vec::new(), Vec::new());
    for (free, gpu) in gpus {
        let free = free.unwrap_or(gpu.memory);
        match supported(gpu) {
            Err(cause) => causes.push(cause),
            Ok(()) if free < LEAST_FREE => {
                causes.push(format!("cuda:{} ({}) has only {} MiB free", gpu.ordinal, gpu.name, free / MIB));
            }
            Ok(()) => usable.push((free, gpu)),
        }
    }
    causes.dedup();
    let why =
        if usable.len() == 1 { "is the one usable GPU" } else { "is the GPU with the most free memory" };
    let best = usable.into_iter().min_by_key(|&(free, _)| Reverse(free));
    best.map(|(_, gpu)| (gpu.clone(), format!("the {} {why}", gpu.name))).ok_or_else(|| causes.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_is_the_one_asked_for_or_the_freest_that_works() {
        const NEW: (u32, u32) = (8, 6);
        const OLD: (u32, u32) = (3, 5);
        // Each GPU's capability and free MiB, the ordinal asked for, whether the library is the user's, the outcome.
        type Case = (&'static [((u32, u32), Option<u64>)], Option<usize>, bool, &'static str);
        let cases: [Case; 11] = [
            (&[], None, false, "finds no GPU"),
            (&[(NEW, None)], None, false, "0: the card is the one usable GPU"),
            (
                &[(NEW, Some(3000)), (NEW, Some(7000))],
                None,
                false,
                "1: the card is the GPU with the most free",
            ),
            (&[(NEW, Some(7000)), (NEW, Some(7000))], None, false, "0: "),
            (&[(OLD, Some(7000)), (NEW, Some(3000))], None, false, "1: "),
            (&[(NEW, Some(900))], None, false, "cuda:0 (card) has only 900 MiB free"),
            (&[(NEW, Some(900))], Some(0), false, "0: it was asked for"),
            (&[(NEW, None)], Some(1), false, "no such GPU, only cuda:0 (card)"),
            (&[(OLD, None), (NEW, None)], Some(0), false, "too old"),
            (&[(OLD, None)], None, false, "too old"),
            (&[(OLD, None)], None, true, "0: "),
        ];
        for (cards, ordinal, own_library, expected) in cases {
            let card = |(index, &(capability, free)): (usize, &(_, Option<u64>))| {
                let (name, uuid, memory) = ("card".into(), String::new(), 8000 * MIB);
                (
                    free.map(|mib| mib * MIB),
                    Gpu { ordinal: index, name, uuid, capability, cuda: (13, 0), driver: None, memory },
                )
            };
            let too_old = |gpu: &Gpu| (gpu.capability == OLD && !own_library).then(|| "too old".to_owned());
            let picked = pick(&cards.iter().enumerate().map(card).collect::<Vec<_>>(), ordinal, too_old);
            let outcome = picked.map_or_else(|why| why, |(gpu, why)| format!("{}: {why}", gpu.ordinal));
            assert!(outcome.contains(expected), "{cards:?}: {outcome}");
        }
    }
}
