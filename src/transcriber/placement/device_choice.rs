//! Which device `--device` comes to on this machine.

use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

use crate::budget::MIB;
use crate::device::{DeviceChoice, Gpu, gpu};
use crate::error::{ErrorKind, Result};
use crate::ort::library::{self, Runtime};
use crate::store::Store;

/// With less than this, `auto` leaves a GPU alone: the default model in f16 needs about 2,350 MiB with its CUDA
/// context and the shortest slice.
const LEAST_MEMORY: u64 = 2560 * MIB;

/// What `auto` makes of a GPU that other processes have filled.
#[derive(Clone, Copy, PartialEq)]
enum Busy {
    /// A command chooses once, and does not wait.
    Skip,
    /// A server or a worker takes it when it has room.
    Keep,
}

/// ONNX Runtime on the device that was chosen. It prints as the device, its maker's name for it, and why.
pub(crate) struct Chosen {
    pub runtime: Runtime,
    /// A clause: "no NVIDIA driver is installed".
    pub why: String,
}

impl fmt::Display for Chosen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({}): {}", self.runtime.device, self.runtime.device.name(), self.why)
    }
}

/// What the driver's list of GPUs makes of a choice, before any library is loaded.
enum Candidates {
    /// The best first, and at least one. Each comes with why it would be the one.
    Gpus(Vec<(Gpu, String)>),
    /// With why it is no GPU.
    Cpu(String),
}

/// Loads ONNX Runtime for the device. `auto` falls back to the CPU; a GPU that was named never does.
pub(crate) fn choose(store: &Store, choice: DeviceChoice) -> Result<Chosen> {
    load(store, choice, Busy::Skip).map(|(chosen, _)| chosen)
}

/// The same for a server or a worker, which keeps a busy GPU. With it come the others that `auto` may move to.
pub(super) fn choose_all(store: &Store, choice: DeviceChoice) -> Result<(Chosen, Vec<Gpu>)> {
    let (chosen, mut others) = load(store, choice, Busy::Keep)?;
    others.retain(|gpu| {
        let lack = library::lacks_kernels(&chosen.runtime.version, gpu);
        lack.inspect(|why| store.report().notice(&format!("not using cuda:{}: {why}", gpu.ordinal))).is_none()
    });
    Ok((chosen, others))
}

/// Fails as [`choose`] would, as far as the driver tells. Fetches and loads nothing.
pub(crate) fn check(choice: DeviceChoice) -> Result<()> {
    candidates(choice, Busy::Skip).map(drop)
}

/// The library that [`choose`] would load for `auto`, if it would fetch nothing. Loads nothing.
pub(crate) fn locate(store: &Store) -> Option<PathBuf> {
    library::locate(store, best(Busy::Skip).as_ref())
}

/// The GPU that `auto` passes over only because it is busy just now.
pub(crate) fn busy_gpu() -> Option<Gpu> {
    best(Busy::Keep).filter(|_| best(Busy::Skip).is_none())
}

fn best(busy: Busy) -> Option<Gpu> {
    match candidates(DeviceChoice::Auto, busy).ok()? {
        Candidates::Gpus(gpus) => gpus.into_iter().next().map(|(gpu, _)| gpu),
        Candidates::Cpu(_) => None,
    }
}

/// The best device whose library loads, and the GPUs that rank after it.
fn load(store: &Store, choice: DeviceChoice, busy: Busy) -> Result<(Chosen, Vec<Gpu>)> {
    let (mut gpus, mut why_not) = match candidates(choice, busy)? {
        Candidates::Gpus(gpus) => (gpus, String::new()),
        Candidates::Cpu(why) => (Vec::new(), why),
    };
    while !gpus.is_empty() {
        let (gpu, why) = gpus.remove(0);
        match start(store, &gpu, busy) {
            Ok(runtime) => {
                return Ok((Chosen { runtime, why }, gpus.into_iter().map(|(gpu, _)| gpu).collect()));
            }
            Err(error) if choice == DeviceChoice::Auto => {
                // Unlike a missing GPU, this is not what the user expects, and the CPU is far slower.
                store.report().warning(&format!("the GPU cannot be used: {error}"));
                why_not = error.to_string();
                // A card of another kind has another build, which may be in the cache.
                gpus.retain(|(other, _)| !library::shares_build(&gpu, other));
            }
            Err(error) => return Err(error.within(format_args!("cannot use {choice}"))),
        }
    }
    Ok((Chosen { runtime: library::load_for_cpu(store)?, why: why_not }, Vec::new()))
}

/// Loads the library for `gpu` and tries it there. A busy card is left alone until a model finds room on it.
fn start(store: &Store, gpu: &Gpu, busy: Busy) -> Result<Runtime> {
    let runtime = library::load_for_gpu(store, gpu.clone())?;
    if gpu.free_memory().is_some_and(|free| free < LEAST_MEMORY) {
        return Ok(runtime);
    }
    match library::start_cuda(&runtime) {
        Err(error) if error.kind() != ErrorKind::Memory || busy == Busy::Skip => Err(error),
        _ => Ok(runtime),
    }
}

fn candidates(choice: DeviceChoice, busy: Busy) -> Result<Candidates> {
    let ordinal = match choice {
        DeviceChoice::Cpu => return Ok(Candidates::Cpu("it was asked for".to_owned())),
        DeviceChoice::Auto => None,
        DeviceChoice::Cuda(ordinal) => Some(ordinal),
    };
    let ranked = gpu::list().and_then(|gpus| {
        let gpus: Vec<_> = gpus.into_iter().map(|gpu| (gpu.free_memory(), gpu)).collect();
        rank(&gpus, ordinal, busy, library::why_unsupported)
    });
    match ranked {
        Ok(gpus) => Ok(Candidates::Gpus(gpus)),
        Err(why) if choice == DeviceChoice::Auto => Ok(Candidates::Cpu(why)),
        Err(why) => Err(ErrorKind::Runtime.error(format_args!("cannot use {choice}: {why}"))),
    }
}

/// The GPU numbered `ordinal`, or else the usable ones from the freest down, or why there is none. Each of `gpus`
/// comes with its free memory, if known.
fn rank(
    gpus: &[(Option<u64>, Gpu)],
    ordinal: Option<usize>,
    busy: Busy,
    why_unsupported: impl Fn(&Gpu) -> Option<String>,
) -> std::result::Result<Vec<(Gpu, String)>, String> {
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
        return supported(gpu).map(|()| vec![(gpu.clone(), "it was asked for".to_owned())]);
    }
    let (mut usable, mut causes) = (Vec::new(), Vec::new());
    for (free, gpu) in gpus {
        let free = free.unwrap_or(gpu.memory);
        let (bytes, state) = if busy == Busy::Skip { (free, "free") } else { (gpu.memory, "in all") };
        match supported(gpu) {
            Err(cause) => causes.push(cause),
            Ok(()) if bytes < LEAST_MEMORY => {
                causes.push(format!(
                    "cuda:{} ({}) has only {} MiB {state}",
                    gpu.ordinal,
                    gpu.name,
                    bytes / MIB
                ));
            }
            Ok(()) => usable.push((free, gpu)),
        }
    }
    let why = match usable.len() {
        0 => {
            causes.dedup();
            return Err(causes.join("; "));
        }
        1 => "is the one usable GPU",
        _ => "is the GPU with the most free memory",
    };
    usable.sort_by_key(|&(free, _)| Reverse(free));
    Ok(usable.into_iter().map(|(_, gpu)| (gpu.clone(), format!("the {} {why}", gpu.name))).collect())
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
            let gpus: Vec<_> = cards.iter().enumerate().map(card).collect();
            let ranked = rank(&gpus, ordinal, Busy::Skip, too_old);
            let outcome =
                ranked.map_or_else(|why| why, |gpus| format!("{}: {}", gpus[0].0.ordinal, gpus[0].1));
            assert!(outcome.contains(expected), "{cards:?}: {outcome}");
        }
    }

    #[test]
    fn a_server_keeps_every_supported_card_that_could_ever_hold_the_model() {
        // Each card's major capability, and its MiB: free, and in all.
        let cards = [(8, 0, 8000), (3, 8000, 8000), (8, 2000, 2000), (8, 900, 24_000)];
        let card = |(ordinal, (major, free, all)): (usize, (u32, u64, u64))| {
            let (name, uuid, capability, memory) = ("card".into(), String::new(), (major, 0), all * MIB);
            (Some(free * MIB), Gpu { ordinal, name, uuid, capability, cuda: (13, 0), driver: None, memory })
        };
        let gpus: Vec<_> = cards.into_iter().enumerate().map(card).collect();
        let ordinals = |gpus, busy| {
            let ranked = rank(gpus, None, busy, |gpu| (gpu.capability.0 < 6).then(|| "too old".to_owned()));
            ranked.map(|gpus| gpus.iter().map(|(gpu, _)| gpu.ordinal).collect::<Vec<_>>())
        };
        assert_eq!(ordinals(&gpus, Busy::Keep), Ok(vec![3, 0]));
        assert!(ordinals(&gpus, Busy::Skip).is_err());
        assert_eq!(
            ordinals(&gpus[1..3], Busy::Keep),
            Err("too old; cuda:2 (card) has only 2000 MiB in all".into())
        );
    }
}
