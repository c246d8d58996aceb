//! Keeps the last result, for `_`, the pager and plots.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::columns::Batch;
use crate::config::memory;
use crate::formats::output::count_of;
use crate::formats::{Encoder, MemoryTable, batch_bytes};
use crate::script::{Heading, Results, Session};
use crate::shell::printer::Printer;
use crate::types::Member;
use crate::{Diagnostic, Result};

const MOST_BYTES: usize = 128 << 20;

/// The first rows of a result, as many as may be kept.
#[derive(Clone)]
pub struct LastResult {
    pub rows: Arc<MemoryTable>,
    pub is_whole: bool,
    total: u64,
}

impl LastResult {
    pub fn whole(last: Option<&Self>) -> Result<Arc<MemoryTable>> {
        match last {
            Some(last) if last.is_whole => Ok(last.rows.clone()),
            Some(last) => {
                let rows = count_of(last.total, "row");
                let error = Diagnostic::invalid(format!(
                    "the last result, of {rows}, was too large to keep"
                ));
                Err(error.hint("name its query instead, as in `$rows = SELECT ...;`"))
            }
            None => Err(Diagnostic::invalid("there has been no result yet")),
        }
    }
}

/// Prints results, and keeps the last that was finished.
pub struct Recorder {
    pub printer: Printer,
    last: Arc<Mutex<Option<LastResult>>>,
}

impl Recorder {
    pub fn new(printer: Printer) -> Self {
        Self {
            printer,
            last: Arc::default(),
        }
    }

    /// Lets the session read the last result as `_`.
    pub fn supply(&self, session: &mut Session) {
        let last = self.last.clone();
        session.supply_last_result(move || Ok(LastResult::whole(last.lock().as_ref())?));
    }

    pub fn last(&self) -> Option<LastResult> {
        self.last.lock().clone()
    }
}

impl Results for Recorder {
    fn begin(&mut self, heading: &Heading) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(Recording {
            shown: self.printer.begin(heading)?,
            columns: heading.columns.clone(),
            kept: Vec::new(),
            room: Some(MOST_BYTES.min(memory::working_bytes())),
            total: 0,
            last: self.last.clone(),
        }))
    }

    fn glimpse(&mut self, heading: &Heading, rows: &Batch) {
        self.printer.glimpse(heading, rows);
    }

    fn warn(&mut self, warning: Diagnostic) {
        self.printer.warn(warning);
    }
}

struct Recording {
    shown: Box<dyn Encoder>,
    columns: Vec<Member>,
    kept: Vec<Batch>,
    /// Bytes, or nothing once a batch has been left out.
    room: Option<usize>,
    total: u64,
    last: Arc<Mutex<Option<LastResult>>>,
}

impl Encoder for Recording {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.total += batch.rows as u64;
        self.room = self
            .room
            .and_then(|room| room.checked_sub(batch_bytes(batch)));
        if self.room.is_some() {
            self.kept.push(batch.compacted());
        }
        self.shown.write(batch)
    }

    fn is_satisfied(&self) -> bool {
        self.shown.is_satisfied()
    }

    fn finish(self: Box<Self>) -> Result<()> {
        *self.last.lock() = Some(LastResult {
            is_whole: self.room.is_some() && !self.shown.is_satisfied(),
            rows: Arc::new(MemoryTable::new(self.columns, self.kept)),
            total: self.total,
        });
        self.shown.finish()
    }
}
