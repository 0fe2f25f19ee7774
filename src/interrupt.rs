//! Stopping work that is under way on another thread.
//!
//! Work runs inside an [`Interrupt::scope`]. Whatever takes long down there, such as a run of a graph or a wait
//! for memory, watches every scope that encloses it, so the layers between need not pass anything along.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use crate::error::{ErrorKind, Result};
use crate::lock::locked;

type Stop = Arc<dyn Fn() + Send + Sync>;

thread_local! {
    static SCOPES: RefCell<Vec<Interrupt>> = const { RefCell::new(Vec::new()) };
}

/// A request to stop, which cannot be taken back. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    raised: bool,
    stop: Option<Stop>,
}

impl Interrupt {
    pub fn raise(&self) {
        let mut state = locked(&self.0);
        state.raised = true;
        state.stop.iter().for_each(|stop| stop());
    }

    pub fn is_raised(&self) -> bool {
        locked(&self.0).raised
    }

    /// Runs `work` on this thread, to be stopped by [`Interrupt::raise`].
    pub fn scope<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                SCOPES.with_borrow_mut(Vec::pop);
            }
        }
        SCOPES.with_borrow_mut(|scopes| scopes.push(self.clone()));
        let _leave = Leave;
        work()
    }
}

/// Fails if this thread's work has been asked to stop.
pub(crate) fn check() -> Result<()> {
    match SCOPES.with_borrow(|scopes| scopes.iter().any(Interrupt::is_raised)) {
        true => Err(ErrorKind::Interrupted.error("the work was interrupted")),
        false => Ok(()),
    }
}

/// Runs `work`, which cannot call [`check`] itself but fails early once `stop` is called from another thread.
pub(crate) fn stoppable<T>(
    stop: impl Fn() + Send + Sync + 'static,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let set = |stop: Option<Stop>| {
        SCOPES.with_borrow(|scopes| scopes.iter().for_each(|scope| locked(&scope.0).stop = stop.clone()));
    };
    set(Some(Arc::new(stop)));
    let outcome = check().and_then(|()| work());
    set(None);
    outcome.or_else(|error| check().and(Err(error)))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn any_enclosing_scope_stops_the_work_and_none_outlives_its_end() {
        let (outer, inner) = (Interrupt::default(), Interrupt::default());
        outer.scope(|| {
            inner.scope(|| {
                assert!(check().is_ok());
                outer.raise();
                assert_eq!(check().unwrap_err().kind(), ErrorKind::Interrupted);
            })
        });
        assert!(check().is_ok() && inner.scope(check).is_ok());
    }

    #[test]
    fn blocked_work_is_stopped_and_its_failure_is_put_down_to_that() {
        let (interrupt, (stop, stopped)) = (Interrupt::default(), channel());
        let work = || {
            let other = interrupt.clone();
            std::thread::spawn(move || other.raise());
            stopped.recv().unwrap();
            Err::<(), _>(ErrorKind::Runtime.error("terminated"))
        };
        let error = interrupt.scope(|| stoppable(move || stop.send(()).unwrap(), work)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted);
    }
}
