//! Keeps a decoder's panic on a damaged file from ending the program.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use symphonia::core::errors::{Error, Result};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs another library's parser. A panic in it becomes an error, and prints nothing. Panics anywhere else
/// still reach the hook that was there before.
pub(super) fn guarded<T>(parse: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                earlier(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    GUARDED.set(outer);
    result.unwrap_or(Err(Error::LimitError("the decoder failed on malformed data")))
}
