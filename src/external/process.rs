//! A running program: talking to it, waiting for it and explaining its failure.

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::os::unix::process::ExitStatusExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::group::Group;
use super::pipe::{TICK, Watch};
use super::{Input, Output};
use crate::syntax::Kind;
use crate::{Diagnostic, Result, interrupt};

/// How long a process that is on its way out is given to get there.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Writes or reads one pipe. An input that it owns is closed when it returns.
pub type Task<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Dropping it kills the process and all that it started.
///
/// Its errors call the program "it", and leave the naming to the caller's `context`.
pub struct Process {
    child: Child,
    group: Group,
    inputs: BTreeMap<RawFd, Input>,
    outputs: BTreeMap<RawFd, Output>,
    watch: Arc<Watch>,
}

impl Process {
    pub(super) fn new(
        child: Child,
        group: Group,
        inputs: BTreeMap<RawFd, Input>,
        outputs: BTreeMap<RawFd, Output>,
        watch: Arc<Watch>,
    ) -> Self {
        Self {
            child,
            group,
            inputs,
            outputs,
            watch,
        }
    }

    /// Takes the pipe on a descriptor that the program was given. Each can be taken once.
    pub fn input(&mut self, descriptor: RawFd) -> Input {
        (self.inputs.remove(&descriptor)).expect("the input was asked for and is not yet taken")
    }

    /// Takes the pipe on a descriptor that the program was given. Each can be taken once.
    pub fn output(&mut self, descriptor: RawFd) -> Output {
        (self.outputs.remove(&descriptor)).expect("the output was asked for and is not yet taken")
    }

    /// Runs the tasks at once, the last on this thread, so that no pipe waits for another.
    ///
    /// The first failure stops the others and ends the process. It is returned with the
    /// process's exit status and the end of its standard error.
    pub fn exchange(&mut self, mut tasks: Vec<Task<'_>>) -> Result<()> {
        let watch = &*self.watch;
        watch.busy.store(tasks.len().cast_signed(), SeqCst);
        let run = |task: Task<'_>| {
            let outcome = panic::catch_unwind(AssertUnwindSafe(task));
            watch.busy.fetch_sub(1, SeqCst);
            match outcome {
                Ok(Ok(())) => {}
                Ok(Err(error)) => _ = watch.fault.set(error),
                Err(payload) => {
                    watch.fault.set(Diagnostic::cancelled()).ok();
                    panic::resume_unwind(payload)
                }
            }
        };
        std::thread::scope(|scope| {
            let own = tasks.pop();
            for task in tasks {
                scope.spawn(|| run(task));
            }
            own.map(run)
        });
        watch.stderr.lock().drain();
        watch.check().map_err(|error| self.fail(error))
    }

    /// Closes the pipes that were not taken and waits for the exit, which must be a success.
    pub fn finish(&mut self) -> Result<()> {
        match self.wait()? {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(self.with_stderr(Diagnostic::invalid(describe(status)))),
            None => {
                let error = Diagnostic::invalid("timed out: it did not exit after its input ended");
                Err(self.with_stderr(error))
            }
        }
    }

    /// Closes the pipes that were not taken and waits for the exit, whatever its status.
    ///
    /// A process that outstays its time-out gets SIGTERM, then SIGKILL, and has no status.
    pub fn wait(&mut self) -> Result<Option<ExitStatus>> {
        self.inputs.clear();
        self.outputs.clear();
        let status = self.exit_within(self.watch.timeouts.exit);
        if status.is_none() {
            self.group.signal(libc::SIGTERM);
            self.exit_within(Some(LAST_WORDS));
        }
        self.kill();
        match self.watch.check() {
            Ok(()) => Ok(status),
            Err(error) => Err(self.with_stderr(error)),
        }
    }

    /// Ends the process, and adds to `error` how it exited and the end of its standard error.
    pub fn fail(&mut self, error: Diagnostic) -> Diagnostic {
        // Having closed its output, it is likely to be dying, and may yet say why.
        let patience = match self.watch.saw_end.load(SeqCst) {
            true => LAST_WORDS,
            false => Duration::ZERO,
        };
        let status = self.exit_within(Some(patience));
        self.kill();
        // SIGPIPE follows from our own closing of its output.
        let is_news = |status: &ExitStatus| {
            !status.success()
                && status.signal() != Some(libc::SIGPIPE)
                && status.code() != Some(128 + libc::SIGPIPE)
        };
        match status.filter(is_news) {
            Some(status) if self.watch.saw_end.load(SeqCst) => {
                self.with_stderr(error.context(describe(status)))
            }
            _ => self.with_stderr(error),
        }
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// The first few kilobytes of its standard error.
    pub fn stderr_head(&self) -> String {
        self.watch.stderr.lock().first()
    }

    /// The last few kilobytes of its standard error.
    pub fn stderr_tail(&self) -> String {
        self.watch.stderr.lock().last()
    }

    /// Forgets what it wrote to its standard error so far.
    pub fn forget_stderr(&self) {
        self.watch.stderr.lock().clear();
    }

    fn with_stderr(&self, error: Diagnostic) -> Diagnostic {
        let tail = self.stderr_tail();
        match tail.is_empty() || error.kind() == Kind::Cancelled {
            true => error,
            false => error.hint(format!("its standard error ends with:\n{tail}")),
        }
    }

    fn exit_within(&mut self, limit: Option<Duration>) -> Option<ExitStatus> {
        let started = Instant::now();
        loop {
            let status = self.child.try_wait().ok()?;
            let waited = started.elapsed();
            let is_over = limit.is_some_and(|limit| waited >= limit) || interrupt::check().is_err();
            if status.is_some() || is_over {
                return status;
            }
            // Most exits are a moment away, so the pauses start shorter than `poll` can count.
            match waited < Duration::from_millis(4) {
                true => std::thread::sleep(Duration::from_micros(100)),
                false => _ = self.watch.poll(-1, 0, TICK.min(waited / 4)),
            }
        }
    }

    fn kill(&mut self) {
        self.group.signal(libc::SIGKILL);
        // It may have left the group.
        self.child.kill().ok();
        self.child.wait().ok();
        self.watch.stderr.lock().drain();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("it exited with status {code}"),
        (None, signal) => format!("it was killed by signal {}", signal.unwrap_or_default()),
    }
}
