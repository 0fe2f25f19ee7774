//! The one allocator that every session of a budget has on a GPU.
//!
//! Left to itself each session makes an arena of its own, and its limit holds for that one alone. Limits that let
//! each tenant grow into what the others leave would then sum to several times the budget.

use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use ort::AsPointer;
use ort::environment::Environment;
use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};

use crate::device::{self, Pool};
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
    gauge: Arc<Gauge>,
}

/// Tells what an arena holds, so that the rest of the process's memory is known to be its CUDA context.
#[derive(Default)]
struct Gauge(Mutex<Option<Allocator>>);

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

    /// Only a session can hand out the arena's allocator. Without one, the context's growth goes unmeasured.
    pub fn gauge_through(&self, session: &ort::session::Session) {
        *locked(&self.gauge.0) =
            memory_of(self.ordinal).and_then(|memory| Allocator::new(session, memory)).ok();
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
        let gauge = Arc::<Gauge>::default();
        device::watch_pool(share.ordinal, Arc::downgrade(&gauge) as _);
        let arena = Arc::new(Self { environment: environment.clone(), ordinal: share.ordinal, gauge });
        registered.push((share, Arc::downgrade(&arena)));
        Ok(arena)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // The gauge outlives the memory, or that would be taken for the context's.
        *locked(&self.gauge.0) = None;
        let mut registered = locked(&REGISTERED);
        if let Some(at) = registered.iter().position(|(_, arena)| ptr::eq(arena.as_ptr(), self)) {
            registered.remove(at);
            // It can only fail if there is none.
            let _ = unregister(&self.environment, self.ordinal);
        }
    }
}

impl Pool for Gauge {
    fn bytes(&self) -> Option<u64> {
        let (api, allocator, mut stats) = (ort::api(), locked(&self.0), ptr::null_mut());
        // SAFETY: the signatures are those of onnxruntime_c_api.h, and the value is read before its list is released.
        unsafe {
            ort::Error::result_from_status((api.AllocatorGetStats)(allocator.as_ref()?.ptr(), &mut stats))
                .ok()?;
            let value = (api.GetKeyValue)(stats, c"TotalAllocated".as_ptr());
            let bytes = value.as_ref().and_then(|value| CStr::from_ptr(value).to_str().ok()?.parse().ok());
            (api.ReleaseKeyValuePairs)(stats);
            bytes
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
