//! Finding, fetching and loading ONNX Runtime, and settling which device it runs on.

mod build;
mod choice;
#[cfg(all(test, target_os = "linux"))]
mod process_tests;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ort::environment::Environment;
use ort::logging::LogLevel;

use self::build::Build;
use crate::device::{Device, DeviceChoice, Gpu, gpu};
use crate::error::{Context, ErrorKind, Result};
use crate::store::Store;

/// The releases that a GPU may be given.
#[cfg(test)]
pub(super) const GPU_VERSIONS: [&str; 2] = [Build::CUDA_13.version, Build::CUDA_12.version];

/// A process can load one library, once.
static LOADED: Mutex<Option<LoadedLibrary>> = Mutex::new(None);

/// ONNX Runtime, ready to make sessions on a device.
#[derive(Clone)]
pub(crate) struct Runtime {
    pub device: Device,
    /// Why that device, as a clause: "no NVIDIA driver is installed (libcuda.so.1 was not found)".
    pub why: String,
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
pub(crate) fn load(store: &Store, choice: DeviceChoice) -> Result<Runtime> {
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let why = match pick(choice) {
        None => "it was asked for".to_owned(),
        Some(picked) => {
            let started = picked.and_then(|(gpu, why)| {
                let runtime = start_cuda(&mut loaded, store, gpu, why);
                // Unlike a missing GPU, this is not what the user expects, and the CPU is far slower.
                runtime.inspect_err(|error| {
                    if choice == DeviceChoice::Auto {
                        store.report().warning(&format!("the GPU cannot be used: {error}"));
                    }
                })
            });
            match started {
                Ok(runtime) => return Ok(runtime),
                Err(error) if choice == DeviceChoice::Auto => error.to_string(),
                Err(error) => return Err(error.kind().error(format_args!("cannot use {choice}: {error}"))),
            }
        }
    };
    let library = ensure(&mut loaded, || match override_path().or_else(|| cached_for_cpu(store)) {
        Some(path) => Ok(path),
        None => Build::CPU.fetch(store),
    })?;
    Ok(library.on(Device::Cpu, why))
}

/// The environment of the library that [`load`] loaded, which every session needs.
pub(super) fn environment() -> Option<Environment> {
    LOADED.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(|library| library.environment.clone())
}

/// The file that [`load`] would use for the best device here, if it would fetch nothing. Loads nothing.
pub(crate) fn locate(store: &Store) -> Option<PathBuf> {
    override_path().or_else(|| match pick(DeviceChoice::Auto) {
        Some(Ok((gpu, _))) => choice::build_for(&gpu).ok()?.cached(store),
        _ => cached_for_cpu(store),
    })
}

/// Why the GPU that was asked for cannot be used, as far as the driver tells. Fetches and loads nothing.
pub(crate) fn refusal(choice: DeviceChoice) -> Option<String> {
    let error = pick(choice).filter(|_| choice != DeviceChoice::Auto)?.err()?;
    Some(format!("cannot use {choice}: {error}"))
}

/// Stops Microsoft's builds from making a device identifier and reporting their start. They do both before any
/// API call can say no, and only this variable prevents it.
///
/// [`load`] calls it. A program should call it first thing, while it has one thread.
pub(crate) fn disable_telemetry() {
    const VARIABLE: &str = "ORT_DISABLE_TELEMETRY";
    if std::env::var_os(VARIABLE).is_none() {
        // SAFETY: the standard library orders this against its own reads. It can race only with C code that reads
        // the environment on another thread at this instant, which calling it at the start of `main` rules out.
        unsafe { std::env::set_var(VARIABLE, "1") };
    }
}

/// The GPU to try and why, or why there is none. `None` when the CPU was asked for.
fn pick(choice: DeviceChoice) -> Option<Result<(Gpu, String)>> {
    let ordinal = match choice {
        DeviceChoice::Cpu => return None,
        DeviceChoice::Auto => None,
        DeviceChoice::Cuda(ordinal) => Some(ordinal),
    };
    let picked = gpu::list().and_then(|gpus| {
        let gpus: Vec<_> = gpus.into_iter().map(|gpu| (gpu.free_memory(), gpu)).collect();
        choice::pick(&gpus, ordinal, override_path().is_some())
    });
    Some(picked.map_err(|cause| ErrorKind::Runtime.error(cause)))
}

fn start_cuda(loaded: &mut Option<LoadedLibrary>, store: &Store, gpu: Gpu, why: String) -> Result<Runtime> {
    let library = ensure(loaded, || match override_path() {
        Some(path) => Ok(path),
        None => {
            let build = choice::build_for(&gpu).map_err(|cause| ErrorKind::Runtime.error(cause))?;
            let path = build.fetch(store)?;
            build::preload(path.parent().unwrap_or(&path))?;
            Ok(path)
        }
    })?;
    // Registering the provider loads it and all that it links to, and checks the device. Left to itself, `ort`
    // would ignore a failure here and run on the CPU.
    let what = format!("{} cannot start CUDA", library.path.display());
    let mut session =
        ort::session::Session::builder(&library.environment).context(ErrorKind::Runtime, &what)?;
    let provider = ort::ep::CUDA::default().with_device_id(gpu.ordinal as i32).build();
    let registered = provider.register(&mut session).map_err(|error| gist(&error.to_string()).to_owned());
    registered.context(ErrorKind::Runtime, &what)?;
    Ok(library.on(Device::Cuda(gpu), why))
}

/// The cause in one of ONNX Runtime's messages, without the C++ source locations around it.
fn gist(message: &str) -> &str {
    let cause = match message.find("CUDA failure") {
        Some(start) => &message[start..],
        None => message.rsplit_once(" : FAIL : ").map_or(message, |(_, cause)| cause),
    };
    cause.split_once(" ; GPU=").map_or(cause, |(cause, _)| cause)
}

/// The library that is loaded, or else the one that `find` names.
fn ensure(
    loaded: &mut Option<LoadedLibrary>,
    find: impl FnOnce() -> Result<PathBuf>,
) -> Result<LoadedLibrary> {
    if let Some(library) = loaded {
        return Ok(library.clone());
    }
    let path = find()?;
    let cure = match override_path() {
        Some(_) => {
            "ORT_DYLIB_PATH must name ONNX Runtime's shared library; unset it to have one fetched".to_owned()
        }
        None => format!("delete {} to have it fetched again", path.parent().unwrap_or(&path).display()),
    };
    let library = open(&path).map_err(|cause| {
        ErrorKind::Runtime.error(format_args!("cannot load {}: {cause} ({cure})", path.display()))
    })?;
    Ok(loaded.insert(library).clone())
}

fn open(path: &Path) -> std::result::Result<LoadedLibrary, String> {
    disable_telemetry();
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
    fn on(self, device: Device, why: String) -> Runtime {
        Runtime { device, why, version: self.version, path: self.path }
    }
}
