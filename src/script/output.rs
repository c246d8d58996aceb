//! Passes results and warnings on, once no guessed column type can take them back.

use std::ops::ControlFlow;
use std::sync::Arc;

use hashbrown::HashSet;

use super::{Heading, Results};
use crate::columns::Batch;
use crate::engine::Guesses;
use crate::formats::Encoder;

use crate::{Diagnostic, Result, Span};

/// A scan confirms the types as it goes, so holding a small result back saves reading twice.
const HELD_ROWS: usize = 100_000;

pub struct Output<'a> {
    results: &'a mut dyn Results,
    guesses: Arc<Guesses>,
    held: Vec<Held>,
    held_rows: usize,
    /// The result that is being passed on as its rows come.
    open: Option<Box<dyn Encoder>>,
    /// How many results this attempt has begun, and how many any attempt has shown.
    begun: usize,
    shown: usize,
    warned: HashSet<(Option<Span>, String)>,
}

enum Held {
    Begin(Heading),
    Rows(Batch),
    End,
    Warning(Diagnostic),
}

impl<'a> Output<'a> {
    pub fn new(results: &'a mut dyn Results, guesses: Arc<Guesses>) -> Self {
        Self {
            results,
            guesses,
            held: Vec::new(),
            held_rows: 0,
            open: None,
            begun: 0,
            shown: 0,
            warned: HashSet::new(),
        }
    }

    /// Starts the script again. What has been shown is not shown twice.
    pub fn restart(&mut self) {
        (self.held, self.held_rows, self.begun) = (Vec::new(), 0, 0);
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        self.held.push(Held::Warning(warning));
    }

    /// Shows the result whose rows `produce` hands over.
    pub fn result(
        &mut self,
        heading: Heading,
        produce: impl FnOnce(&mut dyn FnMut(Batch) -> Result<ControlFlow<()>>) -> Result<()>,
    ) -> Result<()> {
        self.begun += 1;
        if self.begun <= self.shown {
            return Ok(());
        }
        self.held.push(Held::Begin(heading));
        produce(&mut |batch| {
            self.held_rows += batch.rows;
            self.held.push(Held::Rows(batch));
            self.release_if_due()?;
            let is_satisfied = self.open.as_ref().is_some_and(|open| open.is_satisfied());
            Ok(if is_satisfied {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        self.held.push(Held::End);
        self.release_if_due()
    }

    fn release_if_due(&mut self) -> Result<()> {
        if let [Held::Begin(heading), Held::Rows(first), ..] = &self.held[..]
            && self.held_rows > HELD_ROWS
        {
            self.results.glimpse(heading, first);
        }
        if self.held_rows > HELD_ROWS || !self.guesses.any_unconfirmed() {
            self.release()?;
        }
        Ok(())
    }

    /// Drops what is held of a result that failed.
    pub fn abandon_result(&mut self) {
        let end = self
            .held
            .iter()
            .rposition(|held| matches!(held, Held::End | Held::Warning(_)));
        self.held.truncate(end.map_or(0, |end| end + 1));
        self.open = None;
    }

    /// Confirms the guesses, and passes on all that was held.
    pub fn release(&mut self) -> Result<()> {
        self.guesses.confirm()?;
        self.held_rows = 0;
        for held in std::mem::take(&mut self.held) {
            match held {
                Held::Begin(heading) => {
                    self.open = Some(self.results.begin(&heading)?);
                    self.shown += 1;
                }
                Held::Rows(batch) => self
                    .open
                    .iter_mut()
                    .try_for_each(|open| open.write(&batch))?,
                Held::End => self.open.take().map_or(Ok(()), Encoder::finish)?,
                Held::Warning(warning)
                    if self
                        .warned
                        .insert((warning.span().cloned(), warning.message().into())) =>
                {
                    self.results.warn(warning)
                }
                Held::Warning(_) => {}
            }
        }
        Ok(())
    }
}
