//! The one allocator that every session of a budget has on a GPU.
//!
//! Left to itself each session makes an arena of its own, and its limit holds for that one alone. Limits that let
//! each tenant grow into what the others leave would then sum to several times the budget.

use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use ort::AsPointer;
use ort::environment::Environment;
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};

use crate::lock::locked;

/// `kSameAsRequested`: the arena grows by what is asked for, and not by doubling.
const SAME_AS_REQUESTED: usize = 1;

/// The arena that the runtime gives to new sessions, for each GPU that has one.
static REGISTERED: Mutex<Vec<(GpuShare, Weak<Arena>)>> = Mutex::new(Vec::new());

/// One budget's part of a GPU's memory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct GpuShare {
    /// CUDA's number for the device.
    pub ordinal: usize,
    /// Tells the budgets of one process apart.
    pub budget: u64,
    /// The allocator refuses to grow past this, weights included.
    pub bytes: u64,
}

/// Each session holds its arena. When the last has gone, so has all of the arena's memory.
pub(super) struct Arena {
    environment: Environment,
    ordinal: usize,
}

impl Arena {
    /// The arena of `share`, and a session that `make` makes while that is the registered one.
    pub fn for_session<T>(
        environment: &Environment,
        share: GpuShare,
        make: impl FnOnce() -> T,
    ) -> ort::Result<(Arc<Self>, T)> {
        // Making a session takes the runtime's allocator of that moment, so no other may be registered meanwhile.
        static MAKING: Mutex<()> = Mutex::new(());
        let _making = locked(&MAKING);
        let arena = Self::registered(environment, share)?;
        Ok((arena, make()))
    }

    fn registered(environment: &Environment, share: GpuShare) -> ort::Result<Arc<Self>> {
        let mut registered = locked(&REGISTERED);
        if let Some(at) = registered.iter().position(|(other, _)| other.ordinal == share.ordinal) {
            let (other, arena) = &registered[at];
            if let Some(arena) = (other.budget == share.budget).then(|| arena.upgrade()).flatten() {
                return Ok(arena);
            }
            // Its sessions keep it.
            registered.remove(at);
            unregister(environment, share.ordinal)?;
        }
        register(environment, share)?;
        let arena = Arc::new(Self { environment: environment.clone(), ordinal: share.ordinal });
        registered.push((share, Arc::downgrade(&arena)));
        Ok(arena)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let mut registered = locked(&REGISTERED);
        if let Some(at) = registered.iter().position(|(_, arena)| ptr::eq(arena.as_ptr(), self)) {
            registered.remove(at);
            // It can only fail if there is none.
            let _ = unregister(&self.environment, self.ordinal);
        }
    }
}

fn memory_of(ordinal: usize) -> ort::Result<MemoryInfo<'static>> {
    MemoryInfo::new(AllocationDevice::CUDA, ordinal as i32, AllocatorType::Arena, MemoryType::Default)
}

fn register(environment: &Environment, share: GpuShare) -> ort::Result<()> {
    let (api, memory) = (ort::api(), memory_of(share.ordinal)?);
    let keys = [c"max_mem".as_ptr(), c"arena_extend_strategy".as_ptr()];
    let values = [share.bytes as usize, SAME_AS_REQUESTED];
    let mut settings = ptr::null_mut();
    // SAFETY: the signatures are those of onnxruntime_c_api.h, every pointer is to a live value, and the runtime
    // copies the settings before they are released.
    unsafe {
        let made = (api.CreateArenaCfgV2)(keys.as_ptr(), values.as_ptr(), keys.len(), &mut settings);
        ort::Error::result_from_status(made)?;
        let status = (api.CreateAndRegisterAllocatorV2)(
            environment.ptr().cast_mut(),
            c"CUDAExecutionProvider".as_ptr(),
            memory.ptr(),
            settings,
            ptr::null(),
            ptr::null(),
            0,
        );
        (api.ReleaseArenaCfg)(settings);
        ort::Error::result_from_status(status)
    }
}

fn unregister(environment: &Environment, ordinal: usize) -> ort::Result<()> {
    let memory = memory_of(ordinal)?;
    // SAFETY: both pointers are to live values.
    unsafe {
        let status = (ort::api().UnregisterAllocator)(environment.ptr().cast_mut(), memory.ptr());
        ort::Error::result_from_status(status)
    }
}
