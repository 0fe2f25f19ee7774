use std::fs;
use std::io::Write;

use super::*;
use crate::budget::MIB;
use crate::testing;

fn gpu(ordinal: usize, capability: (u32, u32), cuda: (u32, u32)) -> Gpu {
    Gpu {
        ordinal,
        name: "card".into(),
        uuid: String::new(),
        capability,
        cuda,
        driver: None,
        memory: 8000 * MIB,
    }
}

#[test]
fn the_build_suits_the_card_and_the_driver() {
    for (capability, cuda, expected) in [
        ((7, 5), (13, 0), "with CUDA 13"),
        ((8, 9), (13, 2), "with CUDA 13"),
        ((9, 0), (14, 0), "with CUDA 13"),
        ((12, 0), (13, 0), "with CUDA 13"),
        ((12, 0), (12, 8), "update it to version 580"),
        ((12, 0), (12, 9), "update it to version 580"),
        ((12, 1), (13, 0), "with CUDA 12"),
        ((10, 0), (12, 8), "with CUDA 12"),
        ((10, 0), (12, 6), "update it to version 580"),
        ((8, 6), (12, 2), "with CUDA 12"),
        ((6, 1), (13, 0), "with CUDA 12"),
        ((7, 0), (13, 0), "with CUDA 12"),
        ((10, 0), (13, 0), "with CUDA 12"),
        ((5, 2), (13, 0), "compute capability is 5.2"),
        ((8, 6), (11, 8), "runs only CUDA 11.8: for the card, update it to version 525"),
    ] {
        let outcome = build_for(&gpu(0, capability, cuda)).map_or_else(|why| why, |build| build.name.into());
        assert!(outcome.contains(expected), "{capability:?} on {cuda:?}: {outcome}");
    }
}

#[test]
fn a_second_card_may_lack_kernels_in_the_build_of_the_first() {
    let runs = |build: Build, capability| runs_on(&build, &gpu(1, capability, (13, 0)));
    let cards = [(7, 0), (8, 6), (12, 0), (12, 1)];
    assert_eq!(cards.map(|card| runs(Build::CUDA_13, card)), [false, true, true, false]);
    assert_eq!(cards.map(|card| runs(Build::CUDA_12, card)), [true; 4]);
}

/// Makes the library entry `name`, of empty files, and gives its folder.
#[cfg(target_os = "linux")]
fn shelve(store: &Store, name: &str, files: &[&str]) -> PathBuf {
    let entry =
        store.entry(crate::store::Shelf::Library, &format!("{name} for linux {}", std::env::consts::ARCH));
    let fill = |folder: &Path| {
        files.iter().for_each(|file| fs::write(folder.join(file), "").unwrap());
        Ok(())
    };
    entry.get_or_make(store.report(), fill).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn cudnn_is_its_own_entry_unless_it_lies_beside_the_library_or_is_the_systems() {
    const FILES: [&str; 3] = ["libonnxruntime.so.1", "libcudart.so.13", "libcudnn.so.9"];
    for (build, name, files, is_apart) in [
        (Build::CUDA_13, Build::CUDA_13.name, &FILES[..2], true),
        (Build::CUDA_13, Build::CUDA_13.name, &FILES[..1], false),
        // As the first release left them.
        (Build::CUDA_13, "ONNX Runtime 1.32.0 with CUDA 13", &FILES[..], false),
        (Build::CUDA_12, "ONNX Runtime 1.25.1 with CUDA 12", &FILES[..], false),
    ] {
        let (root, report) = (tempfile::tempdir().unwrap(), Arc::new(crate::report::Recorded::default()));
        let store = Store::at(root.path(), "", report.clone());
        let library = shelve(&store, name, files).join(FILES[0]);
        let cudnn = shelve(&store, "cuDNN 9.29.0 for CUDA 13", &FILES[2..]);
        assert_eq!(build.cached(&store).as_ref(), Some(&library));
        assert_eq!(build.fetch(&store).unwrap(), library);
        assert_eq!(
            build.fetch_cudnn(&store, &library).unwrap(),
            is_apart.then_some(cudnn),
            "{name}: {files:?}"
        );
        assert_eq!((report.text(), store.cached().len()), (String::new(), 2));
    }
}

#[test]
fn a_providers_failure_is_cut_down_to_its_cause() {
    for (message, expected) in [
        (
            "a.cc:66 f() : 1 : FAIL : Parse: CUDA failure 36: unsupported ; GPU=-1 ; line=7",
            "CUDA failure 36: unsupported",
        ),
        (
            "a.cc:20 Get() [ONNXRuntimeError] : 1 : FAIL : Failed to load library x",
            "Failed to load library x",
        ),
        ("something else", "something else"),
    ] {
        assert_eq!(gist(message), expected);
    }
}

#[test]
fn libraries_are_known_by_every_platforms_names() {
    for (file, expected) in [
        ("libonnxruntime.so.1.32.0", Some("onnxruntime")),
        ("libonnxruntime.1.32.0.dylib", Some("onnxruntime")),
        ("onnxruntime.dll", Some("onnxruntime")),
        ("libcublasLt.so.13", Some("cublasLt")),
        ("cublasLt64_13.dll", Some("cublasLt")),
        ("nvrtc64_130_0.dll", Some("nvrtc")),
        ("libnvrtc.alt.so.12", None),
        ("libcudart_static.a", None),
        ("libonnxruntime.pc", None),
        ("onnxruntime_pybind11_state.cpython-312-x86_64-linux-gnu.so", None),
    ] {
        assert_eq!(build::stem(file), expected, "{file}");
    }
}

#[test]
fn an_archive_gives_only_its_libraries_and_licence() {
    let members =
        ["r/lib/libonnxruntime.so.1.32.0", "r/LICENSE", "r/include/api.h", "r/x.dSYM/libonnxruntime.dylib"];
    let archives = tempfile::tempdir().unwrap();
    let create = |name| fs::File::create(archives.path().join(name)).unwrap();
    let mut tar =
        tar::Builder::new(flate2::write::GzEncoder::new(create("r.tgz"), flate2::Compression::fast()));
    let mut zip = zip::ZipWriter::new(create("r.zip"));
    let mut header = tar::Header::new_gnu();
    header.set_size(4);
    for member in members {
        tar.append_data(&mut header, member, &b"data"[..]).unwrap();
        zip.start_file(member, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(b"data").unwrap();
    }
    header.set_size(0);
    header.set_entry_type(tar::EntryType::Symlink);
    tar.append_link(&mut header, "r/lib/libonnxruntime.so", "libonnxruntime.so.1.32.0").unwrap();
    tar.into_inner().unwrap().finish().unwrap();
    zip.finish().unwrap();
    for archive in ["r.tgz", "r.zip"] {
        let folder = tempfile::tempdir().unwrap();
        build::unpack(&archives.path().join(archive), folder.path()).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "{archive}");
        assert_eq!(fs::read(folder.path().join("libonnxruntime.so.1.32.0")).unwrap(), b"data");
    }
}

#[test]
fn many_threads_load_one_library() {
    let runtimes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..4).map(|_| scope.spawn(testing::runtime)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    for runtime in &runtimes {
        assert_eq!((&runtime.device, &runtime.path), (&Device::Cpu, &runtimes[0].path));
        assert!(runtime.version.starts_with("1."));
        ort::session::Session::builder(&environment().unwrap()).unwrap();
    }
}
