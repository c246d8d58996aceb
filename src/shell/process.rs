//! What concerns the process as a whole: its stack, memory, panics, Ctrl-C and exit.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;

use crate::{Diagnostic, Result, interrupt};

pub const FAILED: i32 = 1;
pub const INTERRUPTED: i32 = 130;

/// Only the pages that are touched take memory.
const STACK_BYTES: usize = 1 << 30;

/// The panic that began the unwinding. Later ones, as it crosses threads, say less.
static FIRST_PANIC: Mutex<Option<String>> = Mutex::new(None);
static INTERRUPT_PENDING: AtomicBool = AtomicBool::new(false);

/// Runs `work` on a large stack and exits with the status that it returns.
pub fn run_and_exit(work: impl Fn() -> i32 + Sync) -> ! {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let spawned = thread.spawn_scoped(scope, || std::process::exit(work()));
        // A limit on address space can refuse the stack, and most scripts do not need it.
        let status = spawned.map_or_else(|_| work(), |thread| thread.join().unwrap_or(FAILED));
        std::process::exit(status)
    })
}

/// Ends the process with a message just before it would be killed for want of memory. Uncommitted
/// writes are left as after any crash.
pub fn exit_when_memory_runs_out() {
    let watch = || {
        super::printer::report(&crate::config::memory::wait_for_exhaustion());
        std::process::exit(FAILED)
    };
    std::thread::Builder::new().spawn(watch).ok();
}

/// Leaves the reporting of a panic to whoever catches it, unless `RUST_BACKTRACE` asks for more.
pub fn silence_panics() {
    let standard = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let message = info.payload_as_str().unwrap_or("a panic");
        let place = info.location().map(|place| format!(" ({place})"));
        FIRST_PANIC
            .lock()
            .get_or_insert_with(|| format!("{message}{}", place.unwrap_or_default()));
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
            standard(info);
        }
    }));
}

/// Turns a panic in `work` into an error.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    FIRST_PANIC.lock().take();
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let first = FIRST_PANIC.lock().take();
        Err(Diagnostic::bug(first.as_deref().unwrap_or("a panic")))
    })
}

/// Does some work, while another thread calls `tick` after each period of it.
pub fn with_ticks<T>(period: Duration, tick: impl Fn() + Send, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        let _running = running;
        work()
    })
}

/// Makes Ctrl-C ask the running script to stop, and a second one exit at once.
pub fn catch_interrupts() -> Result<()> {
    let handler = || {
        if INTERRUPT_PENDING.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED);
        }
        interrupt::request();
    };
    ctrlc::set_handler(handler)
        .map_err(|error| Diagnostic::invalid(format!("cannot catch Ctrl-C: {error}")))
}

/// Makes the next Ctrl-C a first one again.
pub fn forget_interrupt() {
    INTERRUPT_PENDING.store(false, Ordering::Relaxed);
    interrupt::clear();
}
