//! Describes a program and starts it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::group::Group;
use super::pipe::{self, Watch};
use super::stderr::{Stderr, Tail};
use super::{Input, Output, Process};
use crate::{Diagnostic, Result};

/// A command with pipes on descriptors 0 and 1, and on any others that are asked for.
#[must_use]
pub struct Program {
    command: Command,
    inputs: Vec<RawFd>,
    outputs: Vec<RawFd>,
    timeouts: Timeouts,
    stderr: Stderr,
    peers_fault: Arc<OnceLock<Diagnostic>>,
}

/// How long a process may keep us waiting. `None` is for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timeouts {
    /// For each stall of an output. Time in which we keep the process waiting does not count.
    pub read: Option<Duration>,
    /// For each stall of an input.
    pub write: Option<Duration>,
    /// From the closing of its pipes to its exit.
    pub exit: Option<Duration>,
}

impl Program {
    /// Takes the arguments, environment and working directory from `command`.
    pub fn new(command: Command) -> Self {
        Self {
            command,
            inputs: vec![0],
            outputs: vec![1],
            timeouts: Timeouts::default(),
            stderr: Stderr::default(),
            peers_fault: Arc::default(),
        }
    }

    /// Adds pipes that the program reads, on descriptors above 2.
    pub fn inputs(mut self, descriptors: impl IntoIterator<Item = RawFd>) -> Self {
        self.inputs.extend(descriptors);
        self
    }

    /// Adds pipes that the program writes, on descriptors above 2.
    pub fn outputs(mut self, descriptors: impl IntoIterator<Item = RawFd>) -> Self {
        self.outputs.extend(descriptors);
        self
    }

    pub fn timeouts(mut self, timeouts: Timeouts) -> Self {
        self.timeouts = timeouts;
        self
    }

    pub fn stderr(mut self, stderr: Stderr) -> Self {
        self.stderr = stderr;
        self
    }

    /// Stops waiting for the process once others that work with it have failed.
    pub fn abandoned_on(mut self, fault: Arc<OnceLock<Diagnostic>>) -> Self {
        self.peers_fault = fault;
        self
    }

    pub fn spawn(self) -> Result<Process> {
        let name = OsStr::to_owned(self.command.get_program());
        (self.try_spawn()).map_err(|error| Diagnostic::io(name, error).context("cannot start"))
    }

    fn try_spawn(mut self) -> io::Result<Process> {
        let group = Group::new()?;
        let (stderr, stderr_end) = io::pipe()?;
        let tail = Tail::new(pipe::non_blocking(stderr)?, self.stderr);
        let watch = Arc::new(Watch::new(tail, self.timeouts, self.peers_fault));

        let (mut inputs, mut outputs) = (BTreeMap::new(), BTreeMap::new());
        let mut ends = BTreeMap::from([(2, OwnedFd::from(stderr_end))]);
        for descriptor in self.inputs {
            let (theirs, ours) = io::pipe()?;
            inputs.insert(descriptor, Input::new(ours, &watch)?);
            ends.insert(descriptor, theirs.into());
        }
        for descriptor in self.outputs {
            let (ours, theirs) = io::pipe()?;
            outputs.insert(descriptor, Output::new(ours, &watch)?);
            ends.insert(descriptor, theirs.into());
        }
        let _placeholders = connect(&mut self.command, ends)?;
        let child = self.command.process_group(group.id()).spawn()?;
        Ok(Process::new(child, group, inputs, outputs, watch))
    }
}

/// Gives the child each end as the descriptor it is listed under.
///
/// Returns descriptors to hold while spawning. They fill the numbers that the child will
/// overwrite, so that nothing which it still needs is opened there.
fn connect(command: &mut Command, ends: BTreeMap<RawFd, OwnedFd>) -> io::Result<Vec<OwnedFd>> {
    let highest = ends.keys().copied().max().unwrap_or_default();
    let (mut placeholders, mut moves) = (Vec::new(), Vec::new());
    for (descriptor, mut end) in ends {
        while end.as_raw_fd() <= highest {
            let copy = end.try_clone()?;
            placeholders.push(std::mem::replace(&mut end, copy));
        }
        match descriptor {
            0 => _ = command.stdin(end),
            1 => _ = command.stdout(end),
            2 => _ = command.stderr(end),
            _ => moves.push((end, descriptor)),
        }
    }
    // A hook makes the library fork instead of spawn, which is slow for a large process.
    if !moves.is_empty() {
        let hook = move || {
            for (end, descriptor) in &moves {
                // SAFETY: `end` is open, and nothing else in the child owns `descriptor`.
                if unsafe { libc::dup2(end.as_raw_fd(), *descriptor) } < 0 {
                    return Err(io::Error::last_os_error());
                }
            }
            Ok(())
        };
        // SAFETY: the hook only calls `dup2`, which is allowed between fork and exec.
        unsafe { command.pre_exec(hook) };
    }
    Ok(placeholders)
}
