//! What the checker does about files that state no types: their hints, clashes and doubts.

use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::Checker;
use crate::formats::{FileHints, Note};
use crate::plan::ScanTable;
use crate::types::calendar::Temporal;
use crate::types::{Member, Type, common_type};
use crate::{Result, bail};

/// A folder of files that are written alike would repeat one warning for each.
const MOST_DOUBTED_FILES: usize = 3;

impl Checker {
    pub(super) fn note_doubts(&mut self, opened: &[ScanTable]) {
        let (mut files, mut columns) = (0, HashSet::new());
        let findings = opened.iter().filter_map(|opened| opened.table.findings());
        for notes in findings.map(|findings| &findings.notes) {
            let before = self.attempt.warnings.len();
            for note in notes {
                match note {
                    Note::Doubt(Some(column), warning) if columns.insert(column) => {
                        self.attempt.doubts.push((column.clone(), warning.clone()));
                    }
                    Note::Doubt(None, warning) if files < MOST_DOUBTED_FILES => {
                        self.attempt.warnings.push(warning.clone());
                    }
                    _ => {}
                }
            }
            files += usize::from(self.attempt.warnings.len() > before);
        }
    }

    /// Turns the doubts about columns that the script has used into warnings.
    pub(super) fn raise_doubts(&mut self) {
        let is_used = |(column, _): &mut (Arc<str>, _)| self.engine.guesses.is_used(column);
        let raised = self.attempt.doubts.extract_if(.., is_used);
        (self.attempt.warnings).extend(raised.map(|(_, warning)| warning));
    }
}

/// Refuses a hint that none of the tables takes.
pub(super) fn check_hints(opened: &[ScanTable], hints: &FileHints) -> Result<()> {
    for hint in hints.given() {
        let mut findings = opened.iter().filter_map(|opened| opened.table.findings());
        if let [first, ..] = opened
            && !findings.any(|findings| findings.hints.contains(&hint))
        {
            let path = &first.path;
            bail!("the hint `{hint}` means nothing for the format of `{path}`");
        }
    }
    Ok(())
}

/// The columns whose inferred types clash between files, each with the type that it would have
/// if the files were one. `00420` in one day's file makes the postcodes of all days text.
pub(super) fn widened_columns(opened: &[ScanTable], declared: &[Member]) -> Vec<Member> {
    let files = opened.iter().map(|opened| &opened.table);
    let files = files.filter_map(|table| Some((table.columns(), &table.findings()?.widest)));
    let mut files: Vec<_> = files.collect();
    files.dedup();
    let mut columns = IndexMap::<_, Vec<_>>::new();
    for (members, widest) in files {
        for Member { name, ty } in members.iter().filter(|member| member.ty != Type::Null) {
            let seen = columns.entry(name).or_default();
            if !seen.contains(&(ty.required(), widest)) {
                seen.push((ty.required(), widest));
            }
        }
    }
    columns.retain(|name, _| declared.iter().all(|member| member.name != **name));
    let widened = |(name, seen): (&Arc<str>, Vec<_>)| {
        Some(Member::new(name.clone(), widened_type(&seen)?.optional()))
    };
    columns.into_iter().filter_map(widened).collect()
}

/// Takes each type that a column has, with the widest type of the file in which it has it.
fn widened_type(seen: &[(&Type, &Type)]) -> Option<Type> {
    let [(first, widest), rest @ ..] = seen else {
        return None;
    };
    let all = |test: fn(&Type) -> bool| seen.iter().all(|(ty, _)| test(ty));
    let mut others = rest.iter().map(|(ty, _)| ty);
    match others.try_fold((*first).clone(), |ty, other| common_type(&ty, other)) {
        // YQL's common type of Int64 and Uint64 would wrap the large values.
        Some(Type::Int64) if !all(|ty| *ty == Type::Int64) => Some(Type::Uint64),
        Some(_) => None,
        None if all(|ty| ty.is_text() || Temporal::of(ty).is_some()) => Some(Type::String),
        None if rest.iter().all(|(_, other)| other == widest) => Some((*widest).clone()),
        None => all(Type::is_data).then_some(Type::String),
    }
}
