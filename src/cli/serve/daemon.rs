//! What a long-running command needs: a log, a runtime, and the signals to stop.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::{Context, ErrorKind, Result};
use crate::report::Report;

/// Sends the lower layers' notices to the log.
pub(super) struct Log;

impl Log {
    /// Logs to standard error, at the level in `TRANSCRIBE_LOG`. Other libraries stay quiet: theirs could show secrets.
    pub fn start() -> Result<Arc<Self>> {
        let level = match std::env::var("TRANSCRIBE_LOG").unwrap_or_default().trim() {
            "" => Level::INFO,
            name => name.parse().context(ErrorKind::Setting, "TRANSCRIBE_LOG")?,
        };
        let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(io::stderr);
        let lines = lines.with_ansi(io::stderr().is_terminal()).log_internal_errors(false);
        let _ = tracing_subscriber::registry()
            .with(lines)
            .with(Targets::new().with_target("transcribe", level))
            .try_init();
        Ok(Arc::new(Self))
    }
}

impl Report for Log {
    fn notice(&self, line: &str) {
        tracing::info!("{line}");
    }

    fn warning(&self, line: &str) {
        tracing::warn!("{line}");
    }

    fn download(&self, name: &str, done: u64, total: Option<u64>) {
        if Some(done) == total {
            tracing::info!("fetched {name}");
        }
    }
}

/// Runs `main` with two tokens, which the first and the second signal cancel, and ends the process if it succeeds.
pub(super) fn run(main: impl AsyncFnOnce([CancellationToken; 2]) -> Result<()>) -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime =
        builder.worker_threads(2).enable_all().build().context(ErrorKind::Runtime, "cannot start threads")?;
    let outcome = runtime.block_on(async {
        let tokens = [(); 2].map(|()| CancellationToken::new());
        cancel_on_signals(tokens.clone()).context(ErrorKind::Runtime, "cannot listen for signals")?;
        main(tokens).await
    });
    // Threads may still be inside the model. Dropping the runtime would wait for them.
    std::mem::forget(runtime);
    outcome?;
    // SAFETY: `_exit` only ends the process. `exit` would free ONNX Runtime's statics under those threads. All that
    // matters is on disk already.
    unsafe { libc::_exit(0) }
}

#[cfg(unix)]
fn cancel_on_signals(tokens: [CancellationToken; 2]) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::spawn(async move {
        for token in tokens {
            tokio::select! {
                _ = terminate.recv() => token.cancel(),
                _ = interrupt.recv() => token.cancel(),
            }
        }
    });
    Ok(())
}

#[cfg(not(unix))]
fn cancel_on_signals(tokens: [CancellationToken; 2]) -> io::Result<()> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    tokio::spawn(async move {
        for token in tokens {
            interrupt.recv().await;
            token.cancel();
        }
    });
    Ok(())
}
