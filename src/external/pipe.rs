//! Our ends of a process's pipes, whose waits obey time-outs and Ctrl-C.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Timeouts;
use super::stderr::Tail;
use crate::{Diagnostic, Result, interrupt};

/// How often a wait looks for a reason to stop.
pub const TICK: Duration = Duration::from_millis(20);

/// What the pipes of one process share.
pub struct Watch {
    pub stderr: Mutex<Tail>,
    pub timeouts: Timeouts,
    /// The first failure. It ends every wait.
    pub fault: OnceLock<Diagnostic>,
    peers_fault: Arc<OnceLock<Diagnostic>>,
    pub saw_end: AtomicBool,
    /// The tasks that are at work rather than waiting for the process.
    pub busy: AtomicIsize,
    /// The number of reads and writes so far.
    transfers: AtomicU64,
}

impl Watch {
    pub fn new(stderr: Tail, timeouts: Timeouts, peers_fault: Arc<OnceLock<Diagnostic>>) -> Self {
        Self {
            stderr: Mutex::new(stderr),
            timeouts,
            fault: OnceLock::new(),
            peers_fault,
            saw_end: AtomicBool::new(false),
            busy: AtomicIsize::new(0),
            transfers: AtomicU64::new(0),
        }
    }

    /// Fails once there is a reason to stop.
    pub fn check(&self) -> Result<()> {
        interrupt::check()?;
        match self.fault.get().or(self.peers_fault.get()) {
            Some(fault) => Err(fault.clone()),
            None if self.stderr.lock().is_refused() => {
                Err(Diagnostic::invalid("it wrote to its standard error"))
            }
            None => Ok(()),
        }
    }

    /// Whether `descriptor` became ready within `longest`. Standard error is drained meanwhile,
    /// so the process cannot be stuck on it while we wait.
    pub fn poll(&self, descriptor: RawFd, events: i16, longest: Duration) -> bool {
        let stderr = self.stderr.lock().descriptor();
        let entry = |(fd, events)| libc::pollfd {
            fd,
            events,
            revents: 0,
        };
        let mut entries = [(descriptor, events), (stderr, libc::POLLIN)].map(entry);
        // SAFETY: the pointer is to as many entries as the call is told.
        unsafe { libc::poll(entries.as_mut_ptr(), 2, longest.as_millis() as i32) };
        if entries[1].revents != 0 {
            self.stderr.lock().drain();
        }
        entries[0].revents != 0
    }

    /// Repeats `attempt` until it no longer finds `pipe` full or empty.
    fn transfer(
        &self,
        pipe: &File,
        events: i16,
        mut attempt: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let stop = |fault| io::Error::other(self.fault.get_or_init(|| fault).clone());
        loop {
            self.check().map_err(stop)?;
            match attempt(pipe) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.busy.fetch_sub(1, SeqCst);
                    let waited = self.wait(pipe.as_raw_fd(), events);
                    self.busy.fetch_add(1, SeqCst);
                    waited.map_err(stop)?;
                }
                outcome => {
                    self.transfers.fetch_add(1, SeqCst);
                    return outcome;
                }
            }
        }
    }

    fn wait(&self, descriptor: RawFd, events: i16) -> Result<()> {
        let (limit, failure) = match events {
            libc::POLLIN => (self.timeouts.read, "it wrote nothing"),
            _ => (self.timeouts.write, "it read nothing"),
        };
        let (mut since, mut transfers) = (Instant::now(), self.transfers.load(SeqCst));
        while !self.poll(descriptor, events, TICK) {
            self.check()?;
            let latest = self.transfers.load(SeqCst);
            if latest != transfers || self.busy.load(SeqCst) > 0 {
                (since, transfers) = (Instant::now(), latest);
            }
            if let Some(limit) = limit.filter(|limit| since.elapsed() >= *limit) {
                let message = format!("timed out: {failure} for {limit:?}");
                return Err(Diagnostic::invalid(message));
            }
        }
        Ok(())
    }
}

/// A pipe that the process reads. It is not buffered, and dropping it closes it.
pub struct Input {
    pipe: File,
    watch: Arc<Watch>,
    is_strict: bool,
}

impl Input {
    pub(super) fn new(pipe: io::PipeWriter, watch: &Arc<Watch>) -> io::Result<Self> {
        Ok(Self {
            pipe: widened(non_blocking(pipe)?),
            watch: watch.clone(),
            is_strict: false,
        })
    }

    /// Makes writing fail with a broken pipe once the process has closed its end. Otherwise what
    /// is written then is thrown away.
    #[must_use]
    pub fn strict(self) -> Self {
        Self {
            is_strict: true,
            ..self
        }
    }
}

impl Write for Input {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match (self.watch).transfer(&self.pipe, libc::POLLOUT, |mut pipe| pipe.write(bytes)) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe && !self.is_strict => {
                Ok(bytes.len())
            }
            outcome => outcome,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A pipe that the process writes. It is not buffered.
pub struct Output {
    pipe: File,
    watch: Arc<Watch>,
}

impl Output {
    pub(super) fn new(pipe: io::PipeReader, watch: &Arc<Watch>) -> io::Result<Self> {
        Ok(Self {
            pipe: widened(non_blocking(pipe)?),
            watch: watch.clone(),
        })
    }

    /// Whether a read would return at once, with bytes or with the end.
    pub fn is_ready(&self) -> bool {
        (self.watch).poll(self.pipe.as_raw_fd(), libc::POLLIN, Duration::ZERO)
    }
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = (self.watch).transfer(&self.pipe, libc::POLLIN, |mut pipe| pipe.read(buffer))?;
        if read == 0 && !buffer.is_empty() {
            self.watch.saw_end.store(true, SeqCst);
        }
        Ok(read)
    }
}

pub fn non_blocking(end: impl Into<OwnedFd>) -> io::Result<File> {
    let end = end.into();
    // SAFETY: the descriptor is open, and the command takes an integer.
    match unsafe { libc::fcntl(end.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(end.into()),
    }
}

/// A larger pipe means fewer switches between the processes. A refusal costs only speed.
fn widened(pipe: File) -> File {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the command takes an integer.
    unsafe {
        libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 512 << 10)
    };
    pipe
}
