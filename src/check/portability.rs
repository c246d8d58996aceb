//! Notes what a script does that only this shell can, for `yql check --portable`.

use super::Checker;
use crate::engine::Purpose;
use crate::formats::file::Format;
use crate::storage::TablePath;
use crate::{Diagnostic, Span};

impl Checker {
    pub fn note_local_only(&mut self, what: &str, span: &Span) {
        if self.engine.purpose == Purpose::Check {
            let refusal = Diagnostic::invalid(format!("a cluster would refuse {what}"));
            let refusals = &mut self.attempt.refusals;
            refusals
                .entry((span.clone(), what.into()))
                .or_insert(refusal.at(span));
        }
    }

    pub fn note_file_name(&mut self, path: &TablePath, span: &Span) {
        if Format::split(path.name()).is_some() {
            self.note_local_only("a file in place of a table", span);
        }
    }

    /// What a cluster would refuse, each thing once.
    pub fn take_refusals(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.attempt.refusals)
            .into_values()
            .collect()
    }
}
