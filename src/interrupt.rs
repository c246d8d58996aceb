//! The process-wide request to stop, which long loops poll.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Diagnostic, Result};

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// Asks whatever is running to stop.
pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

/// Forgets the request, before the prompt runs its next statement.
pub fn clear() {
    REQUESTED.store(false, Ordering::Relaxed);
}

/// Fails with a cancellation once a stop was requested.
pub fn check() -> Result<()> {
    match REQUESTED.load(Ordering::Relaxed) {
        true => Err(Diagnostic::cancelled()),
        false => Ok(()),
    }
}
