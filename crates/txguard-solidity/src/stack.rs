//! Parsing and analysis recurse as deep as their limits allow, which is more than a caller's thread
//! need have room for. Only the pages that are used cost memory.

use std::thread::{self, Scope, ScopedJoinHandle};

use crate::Cause;

pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Cause> {
    thread::scope(|scope| spawn(scope, work).map(join))
}

/// A thread for each item. rayon's would not do: the caller may be keeping all of them waiting.
pub(crate) fn on_deep_stacks<I: Send, T: Send>(
    items: impl Iterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Result<Vec<T>, Cause> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = items.map(|item| spawn(scope, move || work(item))).collect();
        threads.into_iter().map(|thread| thread.map(join)).collect()
    })
}

fn spawn<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    work: impl FnOnce() -> T + Send + 's,
) -> Result<ScopedJoinHandle<'s, T>, Cause> {
    let thread = thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, work);
    thread.map_err(|error| Cause::Unreadable(format!("cannot start a thread: {error}")))
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
