//! Loading in fresh processes, with the mock GPU's driver alone, which lists a card and can run nothing.

use std::fs;
use std::process::Command;

use super::*;
use crate::device::gpu;
use crate::report::Recorded;
use crate::testing;
use crate::transcriber::placement::device_choice::{Chosen, choose, locate};

/// A folder that holds the mock driver and an empty cache.
struct Machine(tempfile::TempDir);

impl Machine {
    /// In a child that [`Machine::load`] started, does the loading and exits instead.
    fn new() -> Self {
        if let Ok(choice) = std::env::var("LOAD_DEVICE") {
            let report = Arc::new(Recorded::default());
            let store = Store::open(report.clone()).unwrap();
            match choose(&store, choice.parse().unwrap()) {
                Ok(Chosen { runtime, why }) => println!("device {} because {why}", runtime.device),
                Err(error) => println!("error {:?}: {error}", error.kind()),
            }
            println!("{}\n{:?}\nlocated {:?}", report.text(), gpu::list(), locate(&store));
            std::process::exit(0);
        }
        let machine = Self(tempfile::tempdir().unwrap());
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mock_gpu");
        let sources = ["state.c", "cards.c", "driver.c"];
        let includes = sources.map(|file| format!("#include {:?}\n", folder.join(file)));
        machine.compile("libcuda.so.1", &includes.concat());
        machine
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn compile(&self, name: &str, source: &str) -> String {
        let (file, library) = (self.path("source.c"), self.path(name));
        fs::write(&file, source).unwrap();
        assert!(
            Command::new("cc").args(["-shared", "-fPIC", "-o", &library, &file]).status().unwrap().success()
        );
        library
    }

    /// What loading prints in a child process, which reruns `test` up to its [`Machine::new`].
    fn load(&self, test: &str, choice: &str, variables: &[(&str, &str)]) -> String {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args([test, "--include-ignored", "--nocapture"]).env("LOAD_DEVICE", choice);
        child.env("LD_LIBRARY_PATH", self.0.path()).env("TRANSCRIBE_CACHE", self.path("cache"));
        child
            .env_remove("ORT_DYLIB_PATH")
            .env_remove("CUDA_VISIBLE_DEVICES")
            .env_remove("TRANSCRIBE_ORT_LOG");
        child.envs([("MOCK_CUDA", "13000"), ("MOCK_SM", "86")]).envs(variables.iter().copied());
        let output = child.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

#[test]
fn cuda_fails_with_the_cause_before_any_download_and_auto_says_why() {
    const TEST: &str = "cuda_fails_with_the_cause_before_any_download_and_auto_says_why";
    let machine = Machine::new();
    type Case<'a> = (&'a str, &'a [(&'a str, &'a str)], &'a str);
    let cases: [Case; 6] = [
        ("cuda", &[("MOCK_INIT", "100")], "the NVIDIA driver finds no GPU"),
        ("cuda", &[("MOCK_INIT", "100"), ("CUDA_VISIBLE_DEVICES", "")], "CUDA_VISIBLE_DEVICES=\"\""),
        ("cuda", &[("MOCK_INIT", "803")], "reboot"),
        ("cuda", &[("MOCK_CUDA", "11040")], "runs only CUDA 11.4"),
        ("cuda", &[("MOCK_SM", "37")], "the Mock GPU is too old: its compute capability is 3.7"),
        ("cuda:1", &[], "uuid: \"00010203-0405-0607-0809-0a0b0c0d0e0f\""),
    ];
    for (choice, variables, cause) in cases {
        let printed = machine.load(TEST, choice, variables);
        assert!(printed.contains("error Runtime: cannot use cuda:") && printed.contains(cause), "{printed}");
        assert!(!Path::new(&machine.path("cache")).exists());
    }
    let cache = testing::store();
    Build::CPU.fetch(&cache).unwrap();
    let printed = machine.load(
        TEST,
        "auto",
        &[("MOCK_SM", "37"), ("TRANSCRIBE_CACHE", cache.root().to_str().unwrap())],
    );
    assert!(printed.contains("device cpu because the Mock GPU is too old"), "{printed}");
    assert!(printed.contains("located Some") && !printed.contains("warning"), "{printed}");
}

#[test]
fn a_library_without_cuda_is_never_passed_off_as_a_gpu() {
    const TEST: &str = "a_library_without_cuda_is_never_passed_off_as_a_gpu";
    let machine = Machine::new();
    let library = Build::CPU.fetch(&testing::store()).unwrap();
    let variables = [("ORT_DYLIB_PATH", library.to_str().unwrap())];
    let printed = machine.load(TEST, "cuda", &variables);
    assert!(
        printed.contains("error Runtime: cannot use cuda:0") && printed.contains("cannot start CUDA"),
        "{printed}"
    );
    // The user's own library may have kernels for a card that no pinned build supports, so it is tried.
    let printed = machine.load(TEST, "cuda", &[variables[0], ("MOCK_SM", "37")]);
    assert!(printed.contains("cannot start CUDA") && !printed.contains("too old"), "{printed}");
    let printed = machine.load(TEST, "auto", &variables);
    assert!(
        printed.contains("device cpu") && printed.contains("warning: the GPU cannot be used"),
        "{printed}"
    );
}

#[test]
fn a_bad_library_path_is_an_error_that_names_the_variable() {
    const TEST: &str = "a_bad_library_path_is_an_error_that_names_the_variable";
    let machine = Machine::new();
    let old = r#"static const char *version(void) { return "1.17.3"; }
                 static void *base[] = {0, version};
                 void *OrtGetApiBase(void) { return base; }"#;
    for (path, cause) in [
        (machine.path("missing.so"), "there is no such file"),
        ("libmissing.so".to_owned(), "cannot open shared object file"),
        (machine.path(""), "it is not a file"),
        (machine.path("source.c"), "invalid ELF header"),
        (machine.path("libcuda.so.1"), "it is some other library"),
        (machine.compile("old.so", old), "it is version 1.17.3, and 1.25 or later is needed"),
    ] {
        let printed = machine.load(TEST, "cpu", &[("ORT_DYLIB_PATH", &path)]);
        assert!(
            printed.contains("error Runtime: cannot load") && printed.contains("ORT_DYLIB_PATH"),
            "{printed}"
        );
        assert!(printed.contains(cause), "{printed}");
    }
}

#[test]
#[ignore = "needs pip or uv and 8 GB of disk"]
fn slow_every_dependency_of_the_cuda_provider_but_the_driver_resolves() {
    const TEST: &str = "slow_every_dependency_of_the_cuda_provider_but_the_driver_resolves";
    for (build, cuda) in [(Build::CUDA_13, "13000"), (Build::CUDA_12, "12080")] {
        let machine = Machine::new();
        // The provider loads, with only what was preloaded, and gets as far as CUDA's runtime refusing the mock.
        let printed = machine.load(TEST, "cuda", &[("MOCK_CUDA", cuda)]);
        println!("{printed}");
        assert!(printed.contains("cannot start CUDA") && printed.contains("CUDA failure"), "{printed}");

        let store = Store::at(machine.path("cache"), "", Arc::new(Recorded::default()));
        let library = build.cached(&store).unwrap();
        let folder = library.parent().unwrap();
        println!("{:?}", store.cached());
        assert_eq!(folder.join("libcudnn.so.9").exists(), build == Build::CUDA_12);
        let cudnn = build.fetch_cudnn(&store, &library).unwrap();
        assert!(cudnn.as_deref().unwrap_or(folder).join("libcudnn.so.9").exists());
        let folders = [folder].into_iter().chain(cudnn.as_deref());
        for file in
            folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|child| child.unwrap().path())
        {
            if build::stem(file.file_name().unwrap().to_str().unwrap()).is_none() {
                continue;
            }
            let output =
                Command::new("ldd").arg("-r").arg(&file).env("LD_LIBRARY_PATH", folder).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            for line in
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).lines().map(str::trim)
            {
                let resolved = match line.strip_prefix("undefined symbol: ") {
                    // The driver's functions are `cuSomething`. ONNX Runtime itself supplies the host.
                    Some(symbol) => {
                        symbol.starts_with("Provider_GetHost")
                            || symbol
                                .strip_prefix("cu")
                                .is_some_and(|rest| rest.starts_with(char::is_uppercase))
                    }
                    None if line.starts_with("libcuda.so.1") => true,
                    None if line.starts_with("libcu") || line.starts_with("libnv") => {
                        line.contains(store.root().to_str().unwrap())
                    }
                    None => !line.contains("not found"),
                };
                assert!(resolved, "{}: {line}", file.display());
            }
        }
        // With the GPU unusable, the same library serves the CPU.
        for choice in ["auto", "cpu"] {
            let printed = machine.load(TEST, choice, &[("MOCK_CUDA", cuda)]);
            assert!(printed.contains("device cpu") && !printed.contains("fetching"), "{printed}");
        }
    }
}
