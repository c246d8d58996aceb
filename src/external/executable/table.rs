//! A script's output as a table, with queries as its inputs.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::Script;
use super::function::BLOCK_ROWS;
use super::script::{Count, Expected, descriptors, send};
use crate::columns::Batch;
use crate::external::{Input, Task};
use crate::formats::clickhouse::{Replies, Wanted, WireColumn};
use crate::formats::{Job, Jobs, PIECE_ROWS, Piece, Table};
use crate::types::Member;
use crate::{Diagnostic, Result};

type Consumer<'a> = dyn FnMut(Batch) -> Result<ControlFlow<()>> + 'a;
type Run = dyn Fn(&mut Consumer<'_>) -> Result<()> + Send + Sync;

/// A query whose rows a script is given.
pub struct Feed {
    pub columns: Vec<WireColumn>,
    pub types: Vec<crate::types::Type>,
    pub run: Box<Run>,
}

pub struct ScriptTable {
    script: Arc<Script>,
    wire: Vec<WireColumn>,
    columns: Vec<Member>,
    feeds: Vec<Feed>,
    /// Called before the script starts, which it may forbid.
    clearance: Box<dyn Fn() -> Result<()> + Send + Sync>,
}

/// The batches of a running script. Dropping it ends the script.
struct Stream {
    batches: Option<Receiver<Batch>>,
    stop: Arc<OnceLock<Diagnostic>>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl ScriptTable {
    pub fn new(
        script: Arc<Script>,
        wire: Vec<WireColumn>,
        feeds: Vec<Feed>,
        clearance: impl Fn() -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let columns = wire
            .iter()
            .map(|column| Member::new(&*column.name, column.ty.to_type()))
            .collect();
        Self {
            script,
            wire,
            columns,
            feeds,
            clearance: Box::new(clearance),
        }
    }

    fn stream(&self, stop: Arc<OnceLock<Diagnostic>>, batches: &Sender<Batch>) -> Result<()> {
        let mut process = self
            .script
            .program(self.feeds.len())
            .abandoned_on(stop)
            .spawn()?;
        let mut replies = Replies::new(process.output(1), self.script.format);
        let feed = |(feed, descriptor)| {
            let input = process.input(descriptor);
            Box::new(move || self.feed(feed, input)) as Task<'_>
        };
        let mut tasks: Vec<_> = self
            .feeds
            .iter()
            .zip(descriptors(self.feeds.len()))
            .map(feed)
            .collect();
        tasks.push(Box::new(|| {
            loop {
                match replies.next(Wanted::Some, &self.wire, 0)? {
                    Batch { rows: 0, .. } => return Ok(()),
                    batch => batches.send(batch).map_err(|_| Diagnostic::cancelled())?,
                }
            }
        }));
        process.exchange(tasks)?;
        self.script.finish(&mut process)
    }

    /// Stops early if the script closes its input.
    fn feed(&self, feed: &Feed, input: Input) -> Result<()> {
        let (mut input, mut text, mut blocks) = (input.strict(), Vec::new(), 0);
        if !self.script.format.is_continued() {
            return send(&mut input, &self.whole_request(feed)?.0).or(Ok(()));
        }
        (feed.run)(&mut |batch| {
            text.clear();
            for start in (0..batch.rows).step_by(BLOCK_ROWS) {
                let block = batch.slice(start, BLOCK_ROWS.min(batch.rows - start));
                self.write_block(feed, &block, blocks == 0, &mut text)?;
                blocks += 1;
            }
            // Any other failure of the pipe is known to the process, which reports it.
            Ok(send(&mut input, &text).map_or(ControlFlow::Break(()), ControlFlow::Continue))
        })
    }

    fn write_block(
        &self,
        feed: &Feed,
        block: &Batch,
        is_first: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        self.script
            .begin_block(block.rows, is_first.then_some(&feed.columns), out);
        let values: Vec<_> = block
            .columns
            .iter()
            .cloned()
            .zip(feed.types.iter().cloned())
            .collect();
        self.script
            .format
            .write_rows(&feed.columns, &values, block.rows, out)
    }

    /// All rows of a query as one block, and their number.
    fn whole_request(&self, feed: &Feed) -> Result<(Vec<u8>, usize)> {
        let (mut batches, mut request) = (vec![Batch::empty(&feed.types)], Vec::new());
        (feed.run)(&mut |batch| {
            batches.push(batch);
            Ok(ControlFlow::Continue(()))
        })?;
        let all = Batch::concat(&batches);
        self.write_block(feed, &all, true, &mut request)
            .map(|()| (request, all.rows))
    }

    fn call_pool(&self) -> Result<Batch> {
        let requests = self
            .feeds
            .iter()
            .map(|feed| self.whole_request(feed))
            .collect::<Result<Vec<_>>>()?;
        let rows = Count::Stated(requests.first().map_or(0, |(_, rows)| *rows));
        let requests: Vec<_> = requests.iter().map(|(request, _)| &request[..]).collect();
        self.script.call(
            &requests,
            Expected {
                columns: &self.wire,
                optional: 0,
                rows,
            },
        )
    }
}

impl Table for ScriptTable {
    fn columns(&self) -> &[Member] {
        &self.columns
    }

    /// So few that no thread asks for rows ahead of need, and then waits for a silent script.
    fn estimated_rows(&self) -> u64 {
        PIECE_ROWS as u64
    }

    fn is_volatile(&self) -> bool {
        true
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        (self.clearance)()?;
        let wanted = columns.to_vec();
        let job = move |batch: Result<Batch>| {
            batch
                .map(|batch| Box::new(batch.pick(&wanted)) as Box<dyn Piece>)
                .map(|piece| Box::new(|| Ok(piece)) as Job)
        };
        if self.script.is_pooled() {
            return Ok(Box::new(std::iter::once(job(self.call_pool()))));
        }
        let ((sender, batches), stop) = (bounded(4), Arc::<OnceLock<_>>::default());
        let own = stop.clone();
        let run = move || {
            self.stream(own, &sender)
                .map_err(|error| self.script.blame(error))
        };
        let thread = std::thread::Builder::new()
            .spawn(run)
            .map_err(|error| Diagnostic::io("cannot start a thread", error))?;
        Ok(Box::new(
            Stream {
                batches: Some(batches),
                stop,
                thread: Some(thread),
            }
            .map(job),
        ))
    }
}

impl Iterator for Stream {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if let Ok(batch) = self.batches.as_ref()?.recv() {
            return Some(Ok(batch));
        }
        let outcome = self.thread.take()?.join();
        outcome
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .err()
            .map(Err)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.stop.set(Diagnostic::cancelled()).ok();
        self.batches = None;
        self.thread.take().map(JoinHandle::join);
    }
}
