//! Runs tasks on all cores, and hands their results over in order.

use std::ops::ControlFlow;

use crossbeam_channel::bounded;
use parking_lot::Mutex;

use crate::{Result, interrupt};

/// Makes one result, in parallel with the other tasks of its source.
pub type Task<'a, T> = Box<dyn FnOnce() -> Result<T> + Send + 'a>;

/// Work on at most this many rows stays on the calling thread, which costs no start-up.
pub const SMALL_ROWS: u64 = super::PIECE_ROWS as u64;

/// How many results may wait for each thread, which bounds the memory.
const WAITING_PER_THREAD: usize = 3;
/// About what a piece of a wide table takes.
const RESULT_BYTES: usize = 16 << 20;

/// How many pieces may wait in memory at once.
pub fn affordable_pieces() -> usize {
    crate::config::memory::working_bytes() / RESULT_BYTES
}

/// Calls `consume` on this thread until it breaks. `rows` is about how many the tasks handle.
///
/// The threads are its own, not a pool's, so a task may block or start further work.
pub fn run_in_order<'a, T: Send>(
    tasks: impl Iterator<Item = Result<Task<'a, T>>> + Send,
    rows: u64,
    consume: impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<()> {
    run_ahead(
        tasks,
        if rows <= SMALL_ROWS { 0 } else { usize::MAX },
        consume,
    )
}

/// Like [`run_in_order`], but starts at most `ahead` tasks beyond the one that is being consumed.
pub fn run_ahead<'a, T: Send>(
    tasks: impl Iterator<Item = Result<Task<'a, T>>> + Send,
    ahead: usize,
    mut consume: impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let threads = match ahead {
        0 => 1,
        _ => rayon::current_num_threads().min(ahead.saturating_add(1)),
    };
    if threads == 1 {
        return consume_all(tasks.map(|task| task?()), &mut consume);
    }
    let affordable = affordable_pieces().max(1);
    // Each task's result has a channel of its own, and those queue up in the tasks' order.
    let (queue, promised) = bounded(ahead.min(WAITING_PER_THREAD * threads).min(affordable));
    let source = Mutex::new(Some((tasks, queue)));
    let work = || {
        loop {
            // Taken out of its place, the source is dropped by a panic, which frees the consumer.
            let mut place = source.lock();
            let Some((mut tasks, queue)) = place.take() else {
                return;
            };
            let (promise, result) = bounded(1);
            let Some(task) = tasks.next().filter(|_| queue.send(result).is_ok()) else {
                return;
            };
            *place = Some((tasks, queue));
            drop(place);
            promise.send(task.and_then(|task| task())).ok();
        }
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let results = promised.into_iter().map_while(|result| result.recv().ok());
        let outcome = consume_all(results, &mut consume);
        for worker in workers {
            if let Err(panic) = worker.join() {
                std::panic::resume_unwind(panic);
            }
        }
        outcome
    })
}

/// Runs as many tasks ahead as fit in `window` bytes, going by the size of the first result.
pub fn read_ahead<'a, T: Send>(
    mut tasks: impl Iterator<Item = Result<Task<'a, T>>> + Send,
    window: usize,
    size: impl Fn(&T) -> usize,
    mut consume: impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let Some(first) = tasks.next().map(|task| task?()).transpose()? else {
        return Ok(());
    };
    let ahead = window.min(crate::config::memory::working_bytes()) / size(&first).max(1);
    match consume(first)? {
        ControlFlow::Break(()) => Ok(()),
        ControlFlow::Continue(()) => run_ahead(tasks, ahead, consume),
    }
}

fn consume_all<T>(
    results: impl Iterator<Item = Result<T>>,
    consume: &mut impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<()> {
    for result in results {
        interrupt::check()?;
        crate::config::memory::check()?;
        if consume(result?)?.is_break() {
            break;
        }
    }
    Ok(())
}
