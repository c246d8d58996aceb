//! Sends a script one block of rows and takes its reply, by a process of its own or from a pool.

use std::io::Write;
use std::os::fd::RawFd;

use super::settings::{Command, Reaction, Settings};
use crate::columns::Batch;
use crate::external::pool::{Pool, Worker};
use crate::external::{Input, Output, Process, Program, Stderr, Task};
use crate::formats::clickhouse::{Format, Replies, Wanted, WireColumn};
use crate::formats::display::escape_controls;
use crate::syntax::Kind;
use crate::{Diagnostic, Result, bail};

pub struct Script {
    /// What errors call it, such as "the function `f`".
    pub title: String,
    pub command: Command,
    pub format: Format,
    pub settings: Settings,
    pool: Option<Pool<Running>>,
}

/// What a reply holds.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub columns: &'a [WireColumn],
    /// How many of the first columns it may leave out.
    pub optional: usize,
    pub rows: Count,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Exactly(usize),
    /// As its first line says, or else this many.
    Stated(usize),
    /// All before the output ends.
    Any,
}

pub(super) struct Running {
    process: Process,
    inputs: Vec<Input>,
    replies: Replies<Output>,
}

impl Script {
    pub fn new(title: String, command: Command, format: Format, settings: Settings) -> Self {
        Self {
            title,
            command,
            format,
            settings,
            pool: None,
        }
    }

    #[must_use]
    pub fn pooled(self) -> Self {
        let pool = Some(Pool::new(
            self.settings.pool_size,
            Some(self.settings.pool_patience),
        ));
        Self { pool, ..self }
    }

    pub fn is_pooled(&self) -> bool {
        self.pool.is_some()
    }

    pub fn close(&self) -> Result<()> {
        let closed = self.pool.iter().try_for_each(Pool::close);
        closed.map_err(|error| self.blame(error))
    }

    /// Starts a block of rows. It is given `columns` if it also starts a document.
    pub(super) fn begin_block(
        &self,
        rows: usize,
        columns: Option<&[WireColumn]>,
        out: &mut Vec<u8>,
    ) {
        if self.settings.sends_chunk_header {
            out.extend_from_slice(format!("{rows}\n").as_bytes());
        }
        columns
            .iter()
            .for_each(|columns| self.format.write_header(columns, out));
    }

    /// Sends the requests to standard input and to descriptors 3 and up.
    pub(super) fn call(&self, requests: &[&[u8]], expected: Expected<'_>) -> Result<Batch> {
        let start = || {
            let mut process = self.program(requests.len()).spawn()?;
            let inputs = descriptors(requests.len())
                .map(|descriptor| process.input(descriptor))
                .collect();
            let replies = Replies::new(process.output(1), self.format);
            Ok(Running {
                process,
                inputs,
                replies,
            })
        };
        let reply = match &self.pool {
            Some(pool) => pool.call(start, |running| {
                self.call_pooled(running, requests, expected)
            }),
            None => start().and_then(|running| self.call_once(running, requests, expected)),
        };
        reply.map_err(|error| self.blame(error))
    }

    pub(super) fn program(&self, inputs: usize) -> Program {
        let mut timeouts = self.settings.timeouts;
        // As in ClickHouse, an exit code that matters is waited for.
        timeouts.exit = timeouts
            .exit
            .filter(|_| !self.settings.checks_exit_code || self.is_pooled());
        let program = Program::new(self.command.to_process()).inputs(descriptors(inputs).skip(1));
        program
            .timeouts(timeouts)
            .stderr(match self.settings.stderr {
                Reaction::Log => Stderr::Forward,
                Reaction::Throw => Stderr::Refuse,
                _ => Stderr::Keep,
            })
    }

    /// Waits for the end of a process that has closed its output.
    pub(super) fn finish(&self, process: &mut Process) -> Result<()> {
        match self.settings.checks_exit_code {
            true => process.finish()?,
            false => _ = process.wait()?,
        }
        self.log(process);
        Ok(())
    }

    pub(super) fn blame(&self, error: Diagnostic) -> Diagnostic {
        match error.kind() {
            Kind::Cancelled | Kind::WrongGuess => error,
            _ => error.context(&self.title),
        }
    }

    fn call_once(
        &self,
        mut running: Running,
        requests: &[&[u8]],
        expected: Expected<'_>,
    ) -> Result<Batch> {
        let Running {
            process,
            inputs,
            replies,
        } = &mut running;
        let mut reply = None;
        let mut tasks = sending(inputs.drain(..), requests);
        tasks.push(Box::new(|| {
            // One row more than is due shows that there are too many, even if they never end.
            let most = if let Count::Exactly(rows) = expected.rows {
                2 * rows + 1
            } else {
                usize::MAX
            };
            let batch = replies.next(Wanted::Rows(most), expected.columns, expected.optional)?;
            match expected.rows {
                Count::Exactly(rows) if batch.rows == most => {
                    bail!("it gave more than {} rows for {rows}", most - 1)
                }
                Count::Exactly(rows) => check_count(batch.rows, rows)?,
                _ => {}
            }
            reply = Some(batch);
            Ok(())
        }));
        process.exchange(tasks)?;
        self.finish(process)?;
        reply.ok_or_else(|| Diagnostic::bug("a reply was lost"))
    }

    fn call_pooled(
        &self,
        running: &mut Running,
        requests: &[&[u8]],
        expected: Expected<'_>,
    ) -> Result<Batch> {
        let Running {
            process,
            inputs,
            replies,
        } = running;
        let mut reply = None;
        replies.restart();

        if replies.has_pending()? {
            return Err(process.fail(surplus()));
        }
        let mut tasks = sending(inputs.iter_mut(), requests);
        tasks.push(Box::new(|| {
            let rows = match expected.rows {
                Count::Stated(otherwise) => replies.count()?.unwrap_or(otherwise),
                Count::Exactly(rows) => rows,
                Count::Any => bail!("a pool's reply needs a known number of rows"),
            };
            let batch = replies.next(Wanted::Rows(rows), expected.columns, expected.optional)?;
            check_count(batch.rows, rows)?;
            reply = Some(batch);
            if replies.has_pending()? {
                Err(surplus())
            } else {
                Ok(())
            }
        }));
        process.exchange(tasks).map_err(|error| {
            match error.message().starts_with("timed out: it wrote") {
                true => error.hint(
                    "a script in a pool must give one row for each, and then flush its output",
                ),
                false => error,
            }
        })?;
        self.log(process);
        reply.ok_or_else(|| Diagnostic::bug("a reply was lost"))
    }

    fn log(&self, process: &Process) {
        let text = match self.settings.stderr {
            Reaction::LogFirst => process.stderr_head(),
            Reaction::LogLast => process.stderr_tail(),
            _ => return,
        };
        process.forget_stderr();
        let lines: String = text
            .lines()
            .map(|line| format!("{}: {}\n", self.title, escape_controls(line)))
            .collect();
        std::io::stderr().write_all(lines.as_bytes()).ok();
    }
}

impl Replies<Output> {
    /// Whether the script has written anything that was not asked for.
    fn has_pending(&mut self) -> Result<bool> {
        if self.input.is_ready() {
            self.fill()?;
        }
        Ok(self.has_leftover())
    }
}

impl Worker for Running {
    fn is_ready(&mut self) -> bool {
        self.replies.has_pending().unwrap_or(false)
            || !(self.replies.has_ended() || self.process.has_exited())
    }

    fn retire(self) -> Result<()> {
        let Self {
            mut process,
            inputs,
            mut replies,
        } = self;
        // A row that came too late to be seen with the last reply.
        if replies.has_pending().unwrap_or(false) {
            return Err(process.fail(surplus()));
        }
        drop(inputs);
        process.wait().ok();
        Ok(())
    }
}

fn surplus() -> Diagnostic {
    Diagnostic::invalid("it gave more rows than it was sent")
}

/// Standard input, and then 3 and up.
pub(super) fn descriptors(inputs: usize) -> impl Iterator<Item = RawFd> {
    std::iter::once(0).chain(3..).take(inputs)
}

/// One task for each request. An input that is given by value is closed once it has its request.
fn sending<'a>(
    inputs: impl Iterator<Item = impl Write + Send + 'a>,
    requests: &[&'a [u8]],
) -> Vec<Task<'a>> {
    let task = |(mut input, &request)| Box::new(move || send(&mut input, request)) as Task<'a>;
    inputs.zip(requests).map(task).collect()
}

pub(super) fn send(input: &mut impl Write, bytes: &[u8]) -> Result<()> {
    input
        .write_all(bytes)
        .map_err(|error| Diagnostic::io("cannot send the rows", error))
}

pub(super) fn check_count(given: usize, due: usize) -> Result<()> {
    match given == due {
        true => Ok(()),
        false => bail!("it gave {given} rows for {due}"),
    }
}
