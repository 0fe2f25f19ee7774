//! The pinned Microsoft builds of ONNX Runtime, each kept with what it links to in one flat folder.
//!
//! Of the libraries that no build links to, cuBLAS opens NVRTC, and so that is fetched. cuDNN is fetched for the
//! models that need it. cuFFT and nvJitLink serve only Fourier transforms, which no graph asks of the provider.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::error::Error as _;
use std::fs::{self, File};
use std::io;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use libloading::Library;

use crate::error::{Context, ErrorKind, Result, cannot_write};
use crate::store::{Downloader, Shelf, Store, wheels};

/// NVIDIA's libraries, each after those that it links to. The rest of cuDNN follows them.
const NVIDIA: [&str; 10] = [
    "cudart",
    "nvrtc-builtins",
    "nvrtc",
    "cublasLt",
    "cublas",
    "curand",
    "cufft",
    "cudnn",
    "cudnn_graph",
    "cudnn_ops",
];

/// One release of ONNX Runtime for one kind of device.
#[derive(Debug, PartialEq)]
pub(super) struct Build {
    /// Names the cache entry, so it must change when a release that knows the name would miss a file.
    pub name: &'static str,
    /// The name of an earlier release's entry, which holds all that this one does and serves in its place.
    former_name: Option<&'static str>,
    pub version: &'static str,
    /// The wheel and, for a GPU, those of NVIDIA's that every model needs.
    packages: &'static [&'static str],
    /// `None` where the build has no use for cuDNN, or cannot load without it.
    cudnn: Option<Cudnn>,
    /// What follows the platform in the name of Microsoft's release archive.
    archive: &'static str,
    /// Roughly what it takes on disk.
    size: &'static str,
}

/// cuDNN as a cache entry of its own.
#[derive(Debug, PartialEq)]
struct Cudnn {
    name: &'static str,
    package: &'static str,
    size: &'static str,
}

impl Build {
    pub const CPU: Self = Self {
        name: "ONNX Runtime 1.32.0",
        former_name: None,
        version: "1.32.0",
        packages: &["onnxruntime==1.32.0"],
        cudnn: None,
        archive: "",
        size: "35 MB",
    };

    pub const CUDA_13: Self = Self {
        name: "ONNX Runtime 1.32.0 with CUDA 13.5",
        former_name: Some("ONNX Runtime 1.32.0 with CUDA 13"),
        version: "1.32.0",
        packages: &[
            "onnxruntime-gpu==1.32.0",
            "nvidia-cublas==13.11.0.59",
            "nvidia-cuda-nvrtc==13.5.79",
            "nvidia-cuda-runtime==13.5.76",
            "nvidia-curand==10.4.5.76",
        ],
        cudnn: Some(Cudnn {
            name: "cuDNN 9.29.0 for CUDA 13",
            package: "nvidia-cudnn-cu13==9.29.0.40",
            size: "870 MB",
        }),
        archive: "-gpu_cuda13",
        size: "1.1 GB",
    };

    /// Its provider links to cuFFT and cuDNN. That cuDNN is the last that runs on Pascal and Volta cards.
    pub const CUDA_12: Self = Self {
        name: "ONNX Runtime 1.25.1 with CUDA 12",
        former_name: None,
        version: "1.25.1",
        packages: &[
            "onnxruntime-gpu==1.25.1",
            "nvidia-cublas-cu12==12.9.2.10",
            "nvidia-cuda-nvrtc-cu12==12.9.86",
            "nvidia-cuda-runtime-cu12==12.9.79",
            "nvidia-cudnn-cu12==9.10.2.21",
            "nvidia-cufft-cu12==11.4.1.4",
            "nvidia-curand-cu12==10.3.10.19",
        ],
        cudnn: None,
        archive: "-gpu",
        size: "2.9 GB",
    };

    /// The library's file, if it is in the cache.
    pub fn cached(&self, store: &Store) -> Option<PathBuf> {
        let mut names = self.former_name.into_iter().chain([self.name]);
        names.find_map(|name| main_library(&store.entry(Shelf::Library, &key(name)).get()?))
    }

    /// The library's file, fetched if it is not in the cache.
    pub fn fetch(&self, store: &Store) -> Result<PathBuf> {
        if let Some(library) = self.cached(store) {
            return Ok(library);
        }
        let library = |folder: &Path| {
            main_library(folder).ok_or_else(|| {
                ErrorKind::Runtime.error(format_args!(
                    "{} for {OS} on {ARCH} holds no shared library: install one and set ORT_DYLIB_PATH",
                    self.name
                ))
            })
        };
        let folder = store.entry(Shelf::Library, &key(self.name)).get_or_make(store.report(), |folder| {
            store.report().notice(&format!("fetching {} (about {}, once)", self.name, self.size));
            wheels::fetch(self.packages, folder, store.report(), is_wanted, || {
                self.fetch_archive(store, folder)
            })?;
            library(folder).map(drop)
        })?;
        library(&folder)
    }

    /// Whether cuDNN is an entry of its own for the build's `library`. It is not if it lies beside the library, or if
    /// none of NVIDIA's libraries do: they are then the system's.
    pub fn lacks_cudnn(&self, library: &Path) -> bool {
        let has = |name| file_names(folder_of(library)).any(|file| stem(&file) == Some(name));
        self.cudnn.is_some() && has("cudart") && !has("cudnn")
    }

    /// The folder of the cuDNN that `library` lacks, if it is in the cache.
    pub fn cached_cudnn(&self, store: &Store, library: &Path) -> Option<PathBuf> {
        let cudnn = self.cudnn.as_ref().filter(|_| self.lacks_cudnn(library))?;
        store.entry(Shelf::Library, &key(cudnn.name)).get()
    }

    /// The same, fetched if it is not.
    pub fn fetch_cudnn(&self, store: &Store, library: &Path) -> Result<Option<PathBuf>> {
        let Some(Cudnn { name, package, size }) = self.cudnn.as_ref().filter(|_| self.lacks_cudnn(library))
        else {
            return Ok(None);
        };
        let fetch = |folder: &Path| {
            store.report().notice(&format!("fetching {name}, which this model needs (about {size}, once)"));
            wheels::fetch(&[package], folder, store.report(), is_wanted, || {
                Err(ErrorKind::Network.error("cuDNN is fetched in no other way"))
            })
        };
        store.entry(Shelf::Library, &key(name)).get_or_make(store.report(), fetch).map(Some)
    }

    /// Microsoft's release archive has none of NVIDIA's libraries, which must then be installed on the system.
    fn fetch_archive(&self, store: &Store, folder: &Path) -> Result<()> {
        let (platform, extension) = match (OS, ARCH) {
            ("linux", "x86_64") => ("linux-x64", "tgz"),
            ("linux", "aarch64") => ("linux-aarch64", "tgz"),
            ("macos", "aarch64") => ("osx-arm64", "tgz"),
            ("windows", "x86_64") => ("win-x64", "zip"),
            ("windows", "aarch64") => ("win-arm64", "zip"),
            _ => {
                return Err(ErrorKind::Runtime.error(format_args!(
                    "Microsoft has no build for {OS} on {ARCH}: install ONNX Runtime and set ORT_DYLIB_PATH"
                )));
            }
        };
        store.report().notice(&format!("no installer gave {}; trying github.com", self.name));
        let Self { version, archive, .. } = self;
        let name = format!("onnxruntime-{platform}{archive}-{version}.{extension}");
        let url = format!("https://github.com/microsoft/onnxruntime/releases/download/v{version}/{name}");
        let archive = folder.join(name);
        Downloader::default().download(&url, &archive, None, store.report())?;
        unpack(&archive, folder)
            .context(ErrorKind::Storage, format_args!("cannot unpack {}", archive.display()))?;
        fs::remove_file(&archive).map_err(cannot_write(&archive))
    }
}

/// A cache entry's name. It holds the platform, since machines of several kinds may share one home folder.
fn key(name: &str) -> String {
    format!("{name} for {OS} {ARCH}")
}

pub(super) fn folder_of(library: &Path) -> &Path {
    library.parent().unwrap_or(library)
}

/// Copies the wanted files of a `.zip` or `.tgz` into `folder`, by their last names alone and without links.
pub(super) fn unpack(archive: &Path, folder: &Path) -> io::Result<()> {
    let keep = |path: &Path, content: &mut dyn io::Read| {
        // macOS archives hold debug symbols in a file of the library's own name.
        let symbols = path.to_string_lossy().contains(".dSYM");
        match path.file_name().and_then(|name| name.to_str()).filter(|name| is_wanted(name) && !symbols) {
            Some(name) => io::copy(content, &mut File::create(folder.join(name))?).map(drop),
            None => Ok(()),
        }
    };
    let file = io::BufReader::new(File::open(archive)?);
    if archive.extension().is_some_and(|extension| extension == "zip") {
        let mut zip = zip::ZipArchive::new(file)?;
        for index in 0..zip.len() {
            let mut member = zip.by_index(index)?;
            if let Some(path) = member.enclosed_name().filter(|_| member.is_file()) {
                keep(&path, &mut member)?;
            }
        }
    } else {
        for member in tar::Archive::new(flate2::bufread::GzDecoder::new(file)).entries()? {
            let mut member = member?;
            if member.header().entry_type().is_file() {
                let path = member.path()?.into_owned();
                keep(&path, &mut member)?;
            }
        }
    }
    Ok(())
}

/// A shared library's name without its platform's affixes and version: `cublasLt` for `libcublasLt.so.13` and
/// for `cublasLt64_13.dll`.
pub(super) fn stem(file: &str) -> Option<&str> {
    if let Some(name) = file.strip_suffix(".dll") {
        return Some(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_'));
    }
    let (name, rest) = file.strip_prefix("lib")?.split_once('.')?;
    (rest == "so" || rest.starts_with("so.") || rest.ends_with("dylib")).then_some(name)
}

/// A file's place in the order in which NVIDIA's libraries are loaded. None for any other file.
fn rank(file: &str) -> Option<usize> {
    // `libnvrtc.alt.so` and its like are other builds of the same library.
    let stem = stem(file).filter(|_| !file.contains(".alt."))?;
    NVIDIA.iter().position(|&name| name == stem).or(stem.starts_with("cudnn_").then_some(NVIDIA.len()))
}

fn is_wanted(file: &str) -> bool {
    let ours = ["onnxruntime", "onnxruntime_providers_shared", "onnxruntime_providers_cuda"];
    stem(file).is_some_and(|stem| ours.contains(&stem))
        || rank(file).is_some()
        || ["LICENSE", "ThirdPartyNotices.txt"].contains(&file)
}

fn file_names(folder: &Path) -> impl Iterator<Item = String> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|child| child.file_name().into_string().ok())
}

fn main_library(folder: &Path) -> Option<PathBuf> {
    let is_main = |file: &String| {
        stem(file) == Some("onnxruntime") && file.starts_with(DLL_PREFIX) && file.contains(DLL_SUFFIX)
    };
    file_names(folder).find(is_main).map(|file| folder.join(file))
}

/// Loads NVIDIA's libraries from `folder`, so that the CUDA provider finds these and not the system's.
pub(super) fn preload(folder: &Path) -> Result<()> {
    let mut files: Vec<_> = file_names(folder).filter_map(|file| Some((rank(&file)?, file))).collect();
    files.sort();
    files.into_iter().try_for_each(|(_, file)| {
        let path = folder.join(file);
        open_for_good(&path)
            .map(drop)
            .context(ErrorKind::Runtime, format_args!("cannot load {}", path.display()))
    })
}

/// Loads a shared library for the life of the process.
pub(super) fn open_for_good(path: &Path) -> std::result::Result<ManuallyDrop<Library>, String> {
    // SAFETY: loading runs the library's initialisers, and it is a pinned build or the one that the user named.
    let library = unsafe { Library::new(path) };
    library.map(ManuallyDrop::new).map_err(|error| {
        let cause = error.source().map_or(error.to_string(), ToString::to_string);
        cause.trim_start_matches(&format!("{}: ", path.display())).to_owned()
    })
}
