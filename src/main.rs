//! The `transcribe` program.

/// Stops Microsoft's builds of ONNX Runtime from making a device identifier and reporting their start.
const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

fn main() -> std::process::ExitCode {
    if std::env::var_os(NO_TELEMETRY).is_none() {
        // SAFETY: no other thread exists yet, so nothing can be reading the environment.
        unsafe { std::env::set_var(NO_TELEMETRY, "1") };
    }
    transcribe::main()
}
