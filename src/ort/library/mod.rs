//! Finding, fetching and loading ONNX Runtime.

mod build;
#[cfg(all(test, target_os = "linux"))]
mod process_tests;
mod support;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use ort::environment::Environment;
use ort::logging::LogLevel;

use self::build::{Build, folder_of};
use self::support::{build_for, runs_on};
use crate::device::{self, Device, Gpu};
use crate::error::{Context, ErrorKind, Result};
use crate::lock::locked;
use crate::store::Store;

/// The releases that a GPU may be given.
#[cfg(test)]
pub(super) const GPU_VERSIONS: [&str; 2] = [Build::CUDA_13.version, Build::CUDA_12.version];

/// A process can load one library, once.
static LOADED: Mutex<Option<LoadedLibrary>> = Mutex::new(None);
/// Whether a session has been made on a GPU. The provider looks for cuDNN at the first, and never again.
static HAS_SOUGHT_CUDNN: AtomicBool = AtomicBool::new(false);
/// Whether the cuDNN that is fetched apart is loaded.
static HAS_CUDNN: AtomicBool = AtomicBool::new(false);

/// ONNX Runtime, ready to make sessions on a device.
#[derive(Clone)]
pub(crate) struct Runtime {
    pub device: Device,
    /// The library's version, such as "1.32.0".
    pub version: String,
    /// The library's file.
    pub path: PathBuf,
}

#[derive(Clone)]
struct LoadedLibrary {
    version: String,
    path: PathBuf,
    environment: Environment,
}

/// Loads the library from `ORT_DYLIB_PATH`, else the cache, else Microsoft's pinned build, which is fetched.
///
/// Any thread may call this any number of times. The first library to load stays, so a process that wants both
/// devices asks for the GPU first.
pub(crate) fn load_for_cpu(store: &Store) -> Result<Runtime> {
    let find = || cached_for_cpu(store).map_or_else(|| Build::CPU.fetch(store), Ok);
    Ok(ensure(store, find)?.on(Device::Cpu))
}

/// The same for a GPU. This takes none of the card's memory, and so does not show that CUDA works.
pub(crate) fn load_for_gpu(store: &Store, gpu: Gpu) -> Result<Runtime> {
    let library = ensure(store, || {
        let build = build_for(&gpu).map_err(|cause| ErrorKind::Runtime.error(cause))?;
        let path = build.fetch(store)?;
        build::preload(folder_of(&path))?;
        // A later model of this process may need it. If it does not load, that model will say so.
        let _ = build.cached_cudnn(store, &path).map(|folder| preload_cudnn(&folder));
        Ok(path)
    })?;
    if let Some(cause) = lacks_kernels(&library.version, &gpu) {
        return Err(ErrorKind::Runtime.error(cause));
    }
    Ok(library.on(Device::Cuda(gpu)))
}

/// Shows that the CUDA provider starts on the runtime's GPU, which takes a context there.
pub(crate) fn start_cuda(runtime: &Runtime) -> Result<()> {
    let (Device::Cuda(gpu), Some(environment)) = (&runtime.device, environment()) else { return Ok(()) };
    let context = match gpu.make_context() {
        Err(full) if full.kind() == ErrorKind::Memory => return Err(full),
        // If the provider fails too, it says more.
        context => context,
    };
    device::turn_to(gpu.ordinal);
    // Registering the provider loads it and all that it links to, and checks the device. Left to itself, `ort`
    // would ignore a failure here and run on the CPU.
    let what = format!("{} cannot start CUDA", runtime.path.display());
    let mut session = ort::session::Session::builder(&environment).context(ErrorKind::Runtime, &what)?;
    let provider = ort::ep::CUDA::default().with_device_id(gpu.ordinal as i32).build();
    provider.register(&mut session).map_err(|cause| {
        ErrorKind::Runtime.error(format_args!("{what}: {}", gist(&cause.to_string()))).caused_by(cause)
    })?;
    context
}

/// Readies cuDNN, which is fetched if need be, for a model whose graphs use it.
///
/// This must come before the first session of any model on a GPU, unless cuDNN is in the cache already.
pub(crate) fn load_cudnn(store: &Store, runtime: &Runtime) -> Result<()> {
    let Some(build) = pinned_gpu_build(&runtime.version).filter(|_| may_lack_cudnn(runtime)) else {
        return Ok(());
    };
    let Some(folder) = build.fetch_cudnn(store, &runtime.path)? else { return Ok(()) };
    if HAS_SOUGHT_CUDNN.load(Ordering::SeqCst) {
        store.report().warning("another model ran before cuDNN was fetched: if this one fails, start again");
    }
    preload_cudnn(&folder)
}

/// Whether [`load_cudnn`] has anything to do.
pub(crate) fn may_lack_cudnn(runtime: &Runtime) -> bool {
    let lacks = |build: &Build| build.lacks_cudnn(&runtime.path);
    runtime.device != Device::Cpu
        && !HAS_CUDNN.load(Ordering::SeqCst)
        && pinned_gpu_build(&runtime.version).is_some_and(lacks)
}

fn preload_cudnn(folder: &Path) -> Result<()> {
    build::preload(folder).inspect(|()| HAS_CUDNN.store(true, Ordering::SeqCst))
}

/// Readies the calling thread to make a session on the GPU numbered `ordinal`.
pub(super) fn before_gpu_session(ordinal: usize) {
    HAS_SOUGHT_CUDNN.store(true, Ordering::SeqCst);
    device::turn_to(ordinal);
}

/// Why the library of this `version`, which was loaded for another card, cannot run on `gpu`, if that is so.
pub(crate) fn lacks_kernels(version: &str, gpu: &Gpu) -> Option<String> {
    let build = pinned_gpu_build(version).filter(|build| !runs_on(build, gpu))?;
    Some(format!("{} is loaded, and has no kernels for the {}", build.name, gpu.name))
}

/// Whether two cards would be given the same library.
pub(crate) fn shares_build(a: &Gpu, b: &Gpu) -> bool {
    override_path().is_some() || build_for(a) == build_for(b)
}

/// Fetches all that a later process would for `gpu`, with cuDNN if its model needs that. Loads nothing.
pub(crate) fn fetch_for(store: &Store, gpu: &Gpu, needs_cudnn: bool) -> Result<()> {
    if override_path().is_some() {
        return Ok(());
    }
    let build = build_for(gpu).map_err(|cause| ErrorKind::Runtime.error(cause))?;
    let library = build.fetch(store)?;
    if needs_cudnn {
        build.fetch_cudnn(store, &library)?;
    }
    Ok(())
}

/// `None` for the user's own library.
fn pinned_gpu_build(version: &str) -> Option<&'static Build> {
    let mut builds = [&Build::CUDA_13, &Build::CUDA_12].into_iter();
    builds.find(|build| build.version == version).filter(|_| override_path().is_none())
}

/// Why no library could run on `gpu`, if that is so. The user's own may have kernels for any card.
pub(crate) fn why_unsupported(gpu: &Gpu) -> Option<String> {
    build_for(gpu).err().filter(|_| override_path().is_none())
}

/// The environment of the library that is loaded, which every session needs.
pub(super) fn environment() -> Option<Environment> {
    locked(&LOADED).as_ref().map(|library| library.environment.clone())
}

/// The file that would be loaded for `gpu`, or for the CPU, if that needs no fetching. Loads nothing.
pub(crate) fn locate(store: &Store, gpu: Option<&Gpu>) -> Option<PathBuf> {
    override_path().or_else(|| match gpu {
        Some(gpu) => build_for(gpu).ok()?.cached(store),
        None => cached_for_cpu(store),
    })
}

/// The cause in one of ONNX Runtime's messages, without the C++ source locations around it.
fn gist(message: &str) -> &str {
    let cause = match message.find("CUDA failure") {
        Some(start) => &message[start..],
        None => message.rsplit_once(" : FAIL : ").map_or(message, |(_, cause)| cause),
    };
    cause.split_once(" ; GPU=").map_or(cause, |(cause, _)| cause)
}

/// The library that is loaded, or else the user's own, or else the one that `find` names.
fn ensure(store: &Store, find: impl FnOnce() -> Result<PathBuf>) -> Result<LoadedLibrary> {
    let mut loaded = locked(&LOADED);
    if let Some(library) = &*loaded {
        return Ok(library.clone());
    }
    let path = override_path().map_or_else(find, Ok)?;
    // Microsoft's builds make a device identifier and report their start before any API call can say no. Only this
    // variable prevents it, and no library can safely set one, since other threads may be reading the environment.
    if std::env::var_os("ORT_DISABLE_TELEMETRY").is_none() {
        store.report().warning("ONNX Runtime may report its start to Microsoft: set ORT_DISABLE_TELEMETRY=1");
    }
    let cure = match override_path() {
        Some(_) => {
            "ORT_DYLIB_PATH must name ONNX Runtime's shared library; unset it to have one fetched".to_owned()
        }
        None => format!("delete {} to have it fetched again", folder_of(&path).display()),
    };
    let library = open(&path).map_err(|cause| {
        ErrorKind::Runtime
            .error(format_args!("cannot load {}: {cause} ({cure})", path.display()))
            .caused_by(cause)
    })?;
    Ok(loaded.insert(library).clone())
}

fn open(path: &Path) -> std::result::Result<LoadedLibrary, String> {
    let version = version_of(path)?;
    // Failures come back as errors, so ONNX Runtime's own log would only repeat them, in colour.
    let verbose = std::env::var_os("TRANSCRIBE_ORT_LOG").is_some_and(|value| !value.is_empty());
    let logger = move |level: LogLevel, _: &str, _: &str, _: &str, message: &str| {
        if verbose || level == LogLevel::Fatal {
            eprintln!("onnxruntime: {message}");
        }
    };
    let builder = ort::init_from(path).map_err(|cause| cause.to_string())?;
    let builder = builder.with_name("transcribe").with_telemetry(false).with_logger(Arc::new(logger));
    let environment = builder.build().map_err(|cause| cause.to_string())?;
    environment.set_log_level(if verbose { LogLevel::Info } else { LogLevel::Fatal });
    Ok(LoadedLibrary { version, path: path.to_owned(), environment })
}

/// Checks that `path` is a recent enough ONNX Runtime. `ort` cannot try a second library after a bad one.
fn version_of(path: &Path) -> std::result::Result<String, String> {
    // A bare file name is left to the system's library search.
    if path.components().count() > 1 && !path.is_file() {
        return Err(if path.exists() { "it is not a file" } else { "there is no such file" }.to_owned());
    }
    let library = build::open_for_good(path)?;
    // SAFETY: this is the signature in onnxruntime_c_api.h. Both pointers are to statics of the library.
    let version = unsafe {
        let base = library.get::<unsafe extern "system" fn() -> *const ort::sys::OrtApiBase>("OrtGetApiBase");
        let base = base.ok().and_then(|get| get().as_ref()).ok_or("it is some other library")?;
        std::ffi::CStr::from_ptr((base.GetVersionString)()).to_string_lossy().into_owned()
    };
    match version.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok()) {
        Some(minor) if minor >= ort::MINOR_VERSION => Ok(version),
        _ => Err(format!("it is version {version}, and 1.{} or later is needed", ort::MINOR_VERSION)),
    }
}

fn override_path() -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty())?);
    Some(if path.exists() { std::path::absolute(&path).unwrap_or(path) } else { path })
}

/// A GPU build runs on the CPU too, so a machine that has only that one works offline with `--device cpu`.
fn cached_for_cpu(store: &Store) -> Option<PathBuf> {
    [Build::CPU, Build::CUDA_13, Build::CUDA_12].iter().find_map(|build| build.cached(store))
}

impl LoadedLibrary {
    fn on(self, device: Device) -> Runtime {
        Runtime { device, version: self.version, path: self.path }
    }
}
