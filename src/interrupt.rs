//! Stopping work that is under way on another thread.
//!
//! Work runs inside an [`Interrupt::scope`]. Whatever takes long down there, such as a run of a graph or a wait
//! for memory, watches every scope that encloses it, so the layers between need not pass anything along.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope, ScopedJoinHandle};

use crate::error::{Context, ErrorKind, Result};
use crate::lock::locked;

type Stop = Arc<dyn Fn() + Send + Sync>;

thread_local! {
    static SCOPES: RefCell<Vec<Interrupt>> = const { RefCell::new(Vec::new()) };
}

/// A request to stop, which cannot be taken back. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<Mutex<State>>);

/// Stops the work when it is dropped, as a server's request is when its client has gone.
#[derive(Default)]
pub(crate) struct InterruptOnDrop(pub Interrupt);

impl Drop for InterruptOnDrop {
    fn drop(&mut self) {
        self.0.raise();
    }
}

#[derive(Default)]
struct State {
    raised: bool,
    /// One for each thread that is in a [`stoppable`] call.
    stops: Vec<Stop>,
}

impl Interrupt {
    pub fn raise(&self) {
        let mut state = locked(&self.0);
        state.raised = true;
        state.stops.iter().for_each(|stop| stop());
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
    let each = |change: &dyn Fn(&mut Vec<Stop>)| {
        SCOPES.with_borrow(|scopes| scopes.iter().for_each(|scope| change(&mut locked(&scope.0).stops)));
    };
    let stop: Stop = Arc::new(stop);
    each(&|stops| stops.push(stop.clone()));
    let outcome = check().and_then(|()| work());
    each(&|stops| stops.retain(|other| !Arc::ptr_eq(other, &stop)));
    outcome.or_else(|error| check().and(Err(error)))
}

/// Work on another thread, which is stopped by whatever stops the thread that began it.
pub(crate) struct Task<'scope, T>(ScopedJoinHandle<'scope, T>);

impl<'scope, T: Send + 'scope> Task<'scope, T> {
    pub fn begin(
        threads: &'scope Scope<'scope, '_>,
        work: impl FnOnce() -> T + Send + 'scope,
    ) -> Result<Self> {
        let (scopes, span) = (SCOPES.with_borrow(Vec::clone), tracing::Span::current());
        let inheriting = move || {
            SCOPES.set(scopes);
            span.in_scope(work)
        };
        let thread = thread::Builder::new().spawn_scoped(threads, inheriting);
        Ok(Self(thread.context(ErrorKind::Runtime, "cannot start a thread")?))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// Waits for its end. A panic there goes on here.
    pub fn join(self) -> T {
        self.0.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Does `work` for each item, the first on this thread and each other as a [`Task`].
pub(crate) fn in_parallel<I: Send, T: Send>(
    mut items: impl Iterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (first, work) = (items.next(), &work);
    thread::scope(|threads| {
        let tasks = items.map(|item| Task::begin(threads, move || work(item))).collect::<Result<Vec<_>>>()?;
        first.map(work).into_iter().chain(tasks.into_iter().map(Task::join)).collect()
    })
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

    #[test]
    fn one_interrupt_stops_the_blocked_work_of_every_task() {
        let (interrupt, all_blocked) = (Interrupt::default(), std::sync::Barrier::new(3));
        let work = |_| {
            let (stop, stopped) = channel();
            let blocked = || {
                if all_blocked.wait().is_leader() {
                    interrupt.raise();
                }
                Ok(stopped.recv_timeout(std::time::Duration::from_secs(60)).is_ok())
            };
            stoppable(move || stop.send(()).unwrap(), blocked)
        };
        assert_eq!(interrupt.scope(|| in_parallel(0..3, work)).unwrap(), [true; 3]);
    }
}
