//! The `transcribe` program.

/// Stops Microsoft's builds of ONNX Runtime from making a device identifier and reporting their start.
const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

fn main() -> std::process::ExitCode {
    if std::env::var_os(NO_TELEMETRY).is_none() {
        // SAFETY: no other thread exists yet, so nothing can be reading the environment.
        unsafe { std::env::set_var(NO_TELEMETRY, "1") };
    }
    share_one_heap();
    transcribe::main()
}

/// Makes all threads allocate from one heap, so that what the memory budget gives back does leave the process.
/// glibc would make a heap for each thread, and `malloc_trim` leaves up to 64 MiB at the top of each of those.
fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets a limit of the allocator, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
