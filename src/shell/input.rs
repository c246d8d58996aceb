//! Standard input as data.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};

use crate::{Diagnostic, Result, interrupt};

/// How long a wait for input lasts before it looks for Ctrl-C.
const POLL_MILLISECONDS: i32 = 50;

/// An input that stops waiting after Ctrl-C.
pub struct Interruptible(File);

impl Interruptible {
    pub fn stdin() -> Result<Self> {
        let stdin = io::stdin().as_fd().try_clone_to_owned();
        Ok(Self(
            stdin
                .map_err(|error| Diagnostic::io("the input", error))?
                .into(),
        ))
    }
}

impl Read for Interruptible {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut wanted = libc::pollfd {
            fd: self.0.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        loop {
            interrupt::check().map_err(io::Error::other)?;
            // SAFETY: the call gets one valid entry, and keeps no pointer to it.
            match unsafe { libc::poll(&mut wanted, 1, POLL_MILLISECONDS) } {
                0 => {}
                -1 => return Err(io::Error::last_os_error()),
                _ => return self.0.read(buffer),
            }
        }
    }
}
