//! Keeps the end of what a process writes to its standard error.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, RawFd};

const KEPT_BYTES: usize = 4 << 10;
/// As much as a pipe holds, so that one read empties it and a flood cannot hold us for ever.
const READ_BYTES: usize = 64 << 10;

/// What becomes of a process's standard error. Its end is always kept for error messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stderr {
    #[default]
    Keep,
    /// It is also copied to ours as it comes.
    Forward,
    /// Any of it is an error.
    Refuse,
}

pub struct Tail {
    pipe: File,
    handling: Stderr,
    is_closed: bool,
    first: Vec<u8>,
    last: Vec<u8>,
}

impl Tail {
    /// `pipe` must not block.
    pub fn new(pipe: File, handling: Stderr) -> Self {
        Self {
            pipe,
            handling,
            is_closed: false,
            first: Vec::new(),
            last: Vec::new(),
        }
    }

    /// What to poll: a negative descriptor, which `poll` ignores, once the pipe has ended.
    pub fn descriptor(&self) -> RawFd {
        match self.is_closed {
            true => -1,
            false => self.pipe.as_raw_fd(),
        }
    }

    /// Takes in what has been written, without waiting.
    pub fn drain(&mut self) {
        let mut buffer = [0; READ_BYTES];
        match self.pipe.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => self.is_closed = true,
            Ok(length) => self.push(&buffer[..length]),
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        if self.handling == Stderr::Forward {
            std::io::stderr().write_all(bytes).ok();
        }
        let room = KEPT_BYTES - self.first.len();
        self.first.extend(&bytes[..room.min(bytes.len())]);
        self.last.extend(bytes);
        self.last
            .drain(..self.last.len().saturating_sub(KEPT_BYTES));
    }

    pub fn is_refused(&self) -> bool {
        self.handling == Stderr::Refuse && !self.last.is_empty()
    }

    pub fn clear(&mut self) {
        self.first.clear();
        self.last.clear();
    }

    pub fn first(&self) -> String {
        text(&self.first)
    }

    pub fn last(&self) -> String {
        text(&self.last)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().into()
}
