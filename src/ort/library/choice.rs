//! Which GPU to use, and which build runs on it.

use std::cmp::Reverse;

use super::build::Build;
use crate::budget::MIB;
use crate::device::Gpu;

/// With less free than this, `auto` leaves a GPU alone: the default model in f16 needs about 2,350 MiB with
/// its CUDA context and the shortest slice.
const LEAST_FREE: u64 = 2560 * MIB;

/// The newest build that has kernels for the card and that the driver can run, or why there is none.
pub(super) fn build_for(gpu: &Gpu) -> Result<&'static Build, String> {
    let Gpu { name, capability: (major, minor), cuda, .. } = gpu;
    // The CUDA 13 build holds machine code for these cards and nothing that a driver could compile for others.
    let in_cuda_13 = matches!(gpu.capability, (7, 5) | (8, _) | (9, 0) | (12, _));
    // The CUDA 12 build holds machine code for 6.0 to 9.0, and code that the driver compiles for later cards.
    if gpu.capability < (6, 0) {
        Err(format!("the {name} is too old: its compute capability is {major}.{minor}, and 6.0 is needed"))
    } else if *cuda < (12, 0) {
        Err(format!(
            "the NVIDIA driver runs only CUDA {}.{}: update it to version 525 or later",
            cuda.0, cuda.1
        ))
    } else if *cuda >= (13, 0) && in_cuda_13 {
        Ok(&Build::CUDA_13)
    } else {
        Ok(&Build::CUDA_12)
    }
}

/// The GPU numbered `ordinal`, or else the best one, and why. Each comes with its free memory, if known.
///
/// The user's `own_library` may have kernels for any card.
pub(super) fn pick(
    gpus: &[(Option<u64>, Gpu)],
    ordinal: Option<usize>,
    own_library: bool,
) -> Result<(Gpu, String), String> {
    let supported = |gpu: &Gpu| if own_library { Ok(()) } else { build_for(gpu).map(drop) };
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
