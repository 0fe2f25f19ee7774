//! The `transcribe` program.

fn main() -> std::process::ExitCode {
    transcribe::main()
}
