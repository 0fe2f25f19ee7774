//! Keeps a decoder's panic on a damaged file from ending the program.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use symphonia::core::errors::{Error, Result};

thread_local! {
    /// Whether this thread is inside [`guarded`].
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs another library's parser. A panic in it becomes an error, after the process's panic hook has seen it.
pub(super) fn guarded<T>(parse: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    GUARDED.set(outer);
    result.unwrap_or(Err(Error::LimitError("the decoder failed on malformed data")))
}

/// Keeps the panics that [`guarded`] catches from being printed. Any other still reaches the hook that was there.
///
/// The panic hook belongs to the whole process, so only a program's `main` may call this, and never the library.
pub(crate) fn silence_decoder_panics() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !GUARDED.get() {
            earlier(info);
        }
    }));
}
