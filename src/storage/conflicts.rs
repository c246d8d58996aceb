//! Whether what a transaction read is still what the tree holds.

use super::TablePath;
use super::place::Version;
use super::snapshot::Input;
use crate::{Diagnostic, Result};

/// For a table that the script replaces: even rows that were only added would be lost.
pub fn check_unchanged(input: &Input) -> Result<Option<Version>> {
    match input.place.latest_version()? {
        latest if latest == input.version => Ok(latest),
        latest => Err(change_of(input, latest.as_ref())),
    }
}

pub fn check_only_extended(input: &Input) -> Result<()> {
    match (input.place.latest_version()?, &input.version) {
        (Some(now), Some(then)) if now.extends(then) => Ok(()),
        (latest, version) if latest == *version => Ok(()),
        (latest, _) => Err(change_of(input, latest.as_ref())),
    }
}

fn change_of(input: &Input, latest: Option<&Version>) -> Diagnostic {
    let change = match (latest, &input.version) {
        (None, _) => "dropped",
        (_, None) => "created",
        (Some(now), Some(then)) if now.extends(then) => "appended to",
        _ => "rewritten",
    };
    conflict(&input.name, change)
}

pub fn conflict(name: &TablePath, change: &str) -> Diagnostic {
    let message = format!("conflict: the table `{name}` was {change} while this script ran");
    Diagnostic::invalid(message).hint("nothing was written; run the script again")
}
