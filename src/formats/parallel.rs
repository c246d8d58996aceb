//! Runs work on threads of its own. Unlike rayon's, they take on no other task while they wait,
//! so the caller may hold a lock, and the work may block.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Result;

/// Maps the items on one thread for each core. Of several errors it gives the first item's.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let threads = if items.len() > 1 {
        rayon::current_num_threads()
    } else {
        1
    };
    map_on(threads, items, work)
}

pub fn map_on<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let run = || {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(result) = items.get(index).map(&work) else {
                return done;
            };
            if result.is_err() {
                next.store(items.len(), Ordering::Relaxed);
            }
            done.push((index, result));
        }
    };
    let mut results = std::thread::scope(|scope| {
        // Where no more threads can be had, the others do the work.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, run).ok();
        let helpers: Vec<_> = (1..threads.min(items.len())).map_while(spawn).collect();
        let mut results = run();
        for helper in helpers {
            results.extend(
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
