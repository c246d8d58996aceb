//! Processes that are started on demand and kept for the next call.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::pipe::TICK;
use crate::{Result, bail, interrupt};

pub trait Worker: Send {
    /// Whether it can take another call.
    fn is_ready(&mut self) -> bool;

    /// Closes its input and waits for its exit. It fails if its answers turn out to be unsound.
    fn retire(self) -> Result<()>;
}

pub struct Pool<W> {
    size: usize,
    /// The longest wait for a free worker.
    patience: Option<Duration>,
    state: Mutex<State<W>>,
    freed: Condvar,
}

struct State<W> {
    idle: Vec<W>,
    busy: usize,
}

/// One of the pool's places, which is given back however the call ends.
struct Place<'a, W>(&'a Pool<W>, Option<W>);

impl<W: Worker> Pool<W> {
    pub fn new(size: usize, patience: Option<Duration>) -> Self {
        let state = Mutex::new(State {
            idle: Vec::new(),
            busy: 0,
        });
        Self {
            size,
            patience,
            state,
            freed: Condvar::new(),
        }
    }

    /// A worker whose call fails is ended, since nobody knows what it would say next.
    pub fn call<T>(
        &self,
        start: impl FnOnce() -> Result<W>,
        call: impl FnOnce(&mut W) -> Result<T>,
    ) -> Result<T> {
        let mut place = self.take_place()?;
        let kept = place
            .1
            .take()
            .and_then(|mut worker| worker.is_ready().then_some(worker));
        let mut worker = kept.map_or_else(start, Ok)?;
        call(&mut worker).inspect(|_| place.1 = Some(worker))
    }

    /// Ends the idle workers.
    pub fn close(&self) -> Result<()> {
        let idle = std::mem::take(&mut self.state.lock().idle);
        std::thread::scope(|scope| {
            let retire = |worker: W| scope.spawn(|| worker.retire());
            let retiring: Vec<_> = idle.into_iter().map(retire).collect();
            retiring.into_iter().try_for_each(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    fn take_place(&self) -> Result<Place<'_, W>> {
        let (mut state, started) = (self.state.lock(), Instant::now());
        while state.busy >= self.size {
            interrupt::check()?;
            if let Some(patience) = self
                .patience
                .filter(|patience| started.elapsed() > *patience)
            {
                bail!(
                    "timed out: none of its {} processes was free for {patience:?}",
                    self.size
                );
            }
            self.freed.wait_for(&mut state, TICK);
        }
        state.busy += 1;
        Ok(Place(self, state.idle.pop()))
    }
}

impl<W> Drop for Place<'_, W> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.busy -= 1;
        state.idle.extend(self.1.take());
        self.0.freed.notify_one();
    }
}
