//! NVIDIA GPUs, as the driver reports them.
//!
//! The list comes from CUDA, so it obeys `CUDA_VISIBLE_DEVICES` and has the ordinals that ONNX Runtime takes.
//! Memory comes from NVML, which sees other tenants and needs no context. NVML numbers devices differently, so
//! the two are matched by UUID.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_int, c_uint};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use libloading::Library;
use nvml_wrapper::Nvml;
use nvml_wrapper::enums::device::UsedGpuMemory;

use crate::error::{Error, ErrorKind};

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR` and `_MINOR`.
const CAPABILITY: [c_int; 2] = [75, 76];

/// `CUDA_ERROR_OUT_OF_MEMORY`, and `CUDA_ERROR_DEVICE_UNAVAILABLE`, which a card in exclusive mode gives while
/// another process has it.
const TAKEN: [c_int; 2] = [2, 46];

/// Calls a function of the driver's, and gives its `CUresult`.
macro_rules! status {
    ($library:expr, $name:literal, $($argument:expr => $type:ty),*) => {
        // SAFETY: each signature is the one in cuda.h, and each pointer is to a live local of that size.
        unsafe {
            $library.get::<unsafe extern "C" fn($($type),*) -> c_int>($name).map(|call| call($($argument),*))
        }
        .map_err(|_| format!("the NVIDIA driver is too old: it has no {}", $name))
    };
}

/// One CUDA device.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Gpu {
    /// CUDA's number for it in this process.
    pub ordinal: usize,
    pub name: String,
    /// As `nvidia-smi -L` prints it, less the `GPU-` or `MIG-`.
    pub uuid: String,
    /// Compute capability, major and minor.
    pub capability: (u32, u32),
    /// The newest CUDA that the driver runs, major and minor.
    pub cuda: (u32, u32),
    /// The driver's own version, such as "580.65.06", where NVML tells.
    pub driver: Option<String>,
    /// All its memory, in bytes.
    pub memory: u64,
}

/// A card's memory at one moment, in bytes, as far as NVML tells.
#[derive(Default)]
pub(super) struct Reading {
    pub free: Option<u64>,
    /// What each process holds, by the id that NVML knows it by.
    pub processes: BTreeMap<u32, u64>,
}

impl Gpu {
    /// The bytes that no process holds, where NVML tells.
    pub fn free_memory(&self) -> Option<u64> {
        Some(self.nvml()?.memory_info().ok()?.free)
    }

    pub(super) fn read(&self) -> Reading {
        let Some(card) = self.nvml() else { return Reading::default() };
        let listed = card.running_compute_processes().unwrap_or_default().into_iter();
        let processes = listed.filter_map(|process| match process.used_gpu_memory {
            // Some drivers give 0 for every id that a container may not see.
            UsedGpuMemory::Used(bytes) if process.pid != 0 => Some((process.pid, bytes)),
            _ => None,
        });
        Reading { free: card.memory_info().ok().map(|memory| memory.free), processes: processes.collect() }
    }

    /// Makes the context that CUDA's runtime, and so every session, will use, and gives its handle. It is never
    /// released.
    pub(super) fn retain_primary_context(&self) -> Result<usize, Error> {
        let mut context = 0;
        let mut retain = || {
            let (library, mut device) = (open(DRIVER.as_ref())?, 0);
            match status!(library, "cuDeviceGet", &mut device => *mut c_int, self.ordinal as c_int => c_int)?
            {
                0 => {
                    status!(library, "cuDevicePrimaryCtxRetain", &mut context => *mut usize, device => c_int)
                }
                code => Err(explain("cuDeviceGet", code)),
            }
        };
        let (kind, cause) = match retain() {
            Ok(0) => return Ok(context),
            Ok(code) if TAKEN.contains(&code) => {
                (ErrorKind::Memory, "other processes leave no room".to_owned())
            }
            Ok(code) => (ErrorKind::Runtime, explain("cuDevicePrimaryCtxRetain", code)),
            Err(cause) => (ErrorKind::Runtime, cause),
        };
        Err(kind.error(format_args!("cannot make a CUDA context on cuda:{}: {cause}", self.ordinal)))
    }

    fn nvml(&self) -> Option<nvml_wrapper::Device<'static>> {
        ["GPU", "MIG"]
            .into_iter()
            .find_map(|kind| nvml()?.device_by_uuid(format!("{kind}-{}", self.uuid)).ok())
    }
}

/// The GPUs that this process may use, or why there are none.
pub(crate) fn list() -> Result<Vec<Gpu>, String> {
    static GPUS: OnceLock<Result<Vec<Gpu>, String>> = OnceLock::new();
    GPUS.get_or_init(|| list_from(DRIVER.as_ref())).clone()
}

/// Makes a context that was retained the calling thread's own. A driver that refuses will refuse the next call too.
pub(super) fn set_current(context: usize) {
    let _ = open(DRIVER.as_ref()).and_then(|library| status!(library, "cuCtxSetCurrent", context => usize));
}

fn nvml() -> Option<&'static Nvml> {
    static NVML: OnceLock<Option<Nvml>> = OnceLock::new();
    // Only development packages have the unversioned name.
    let versioned = || Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init();
    NVML.get_or_init(|| versioned().or_else(|_| Nvml::init()).ok()).as_ref()
}

fn open(driver: &OsStr) -> Result<ManuallyDrop<Library>, String> {
    // SAFETY: loading NVIDIA's driver library runs only its own initialisers.
    let library = unsafe { Library::new(driver) };
    // The driver starts threads, so it must never be unloaded.
    library.map(ManuallyDrop::new).map_err(|error| unloadable(driver, &error))
}

fn list_from(driver: &OsStr) -> Result<Vec<Gpu>, String> {
    let library = open(driver)?;
    macro_rules! call {
        ($name:literal, $($arguments:tt)*) => {
            status!(library, $name, $($arguments)*)
                .and_then(|code| if code == 0 { Ok(()) } else { Err(explain($name, code)) })
        };
    }

    let (mut version, mut count) = (0, 0);
    call!("cuInit", 0 => c_uint)?;
    call!("cuDriverGetVersion", &mut version => *mut c_int)?;
    call!("cuDeviceGetCount", &mut count => *mut c_int)?;
    let describe = |ordinal: c_int| {
        let (mut device, mut name, mut uuid, mut memory) = (0, [0_u8; 256], [0_u8; 16], 0);
        call!("cuDeviceGet", &mut device => *mut c_int, ordinal => c_int)?;
        call!("cuDeviceGetName", name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int)?;
        call!("cuDeviceGetUuid_v2", uuid.as_mut_ptr() => *mut u8, device => c_int)?;
        call!("cuDeviceTotalMem_v2", &mut memory => *mut usize, device => c_int)?;
        let mut capability = [0; 2];
        for (value, attribute) in capability.iter_mut().zip(CAPABILITY) {
            call!("cuDeviceGetAttribute", value => *mut c_int, attribute => c_int, device => c_int)?;
        }
        Ok(Gpu {
            ordinal: ordinal as usize,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            uuid: uuid_text(uuid),
            capability: (capability[0] as u32, capability[1] as u32),
            // CUDA 12.4 is 12040.
            cuda: (version as u32 / 1000, version as u32 % 1000 / 10),
            driver: nvml().and_then(|nvml| nvml.sys_driver_version().ok()),
            memory: memory as u64,
        })
    };
    (0..count).map(describe).collect()
}

/// Tells a driver that is absent from one that is broken, or lacks a library of its own.
fn unloadable(driver: &OsStr, error: &libloading::Error) -> String {
    let (name, cause) = (driver.display(), error.source().map_or(error.to_string(), ToString::to_string));
    // The words of glibc and of macOS, and Windows' ERROR_MOD_NOT_FOUND.
    let absent = format!("{name}: cannot open shared object file: No such file");
    if cause.starts_with(&absent) || cause.contains("(no such file)") || cause.contains("os error 126") {
        "no NVIDIA driver is installed".to_owned()
    } else {
        format!("the NVIDIA driver cannot be loaded: {cause}")
    }
}

/// What a `CUresult` means to the user.
fn explain(function: &str, code: c_int) -> String {
    match code {
        34 => format!("{DRIVER} is the CUDA toolkit's stub, not a driver: take it off the library path"),
        100 => match std::env::var("CUDA_VISIBLE_DEVICES") {
            Ok(visible) => format!("the NVIDIA driver shows no GPU with CUDA_VISIBLE_DEVICES=\"{visible}\""),
            Err(_) => "the NVIDIA driver finds no GPU".to_owned(),
        },
        803 | 804 => "the NVIDIA driver's library and kernel module differ in version: reboot".to_owned(),
        _ => format!("the NVIDIA driver failed ({function} gave error {code}): see what nvidia-smi says"),
    }
}

fn uuid_text(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_broken_driver_is_not_called_absent() {
        let folder = tempfile::tempdir().unwrap();
        let driver = folder.path().join(DRIVER);
        let why = || list_from(driver.as_ref()).unwrap_err();
        assert_eq!(why(), "no NVIDIA driver is installed");
        std::fs::write(&driver, [b'x'; 4096]).unwrap();
        assert!(why().contains("cannot be loaded") && why().contains("invalid ELF header"), "{}", why());
    }
}
