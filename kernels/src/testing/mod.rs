//! What the tests share.

mod numbers;

pub(crate) use self::numbers::{distance, noise};
use crate::{Cpu, Form, ScopedThreads};

/// Asserts that every form comes within `limit` of `reference`, and that the number of threads changes nothing.
pub(crate) fn assert_close(reference: &[f32], limit: f32, what: &str, run: impl Fn(Cpu, &mut [f32])) {
    for form in Form::available() {
        let [alone, few, many] = [1, 2, 7].map(|threads| {
            let mut out = vec![f32::NAN; reference.len()];
            run(Cpu::new(form, &ScopedThreads(threads)), &mut out);
            out
        });
        let error = distance(reference, &alone);
        assert!(error < limit, "{what} in {}: {error}", form.name());
        assert!(alone == few && alone == many, "{what} in {} depends on the threads", form.name());
    }
}
