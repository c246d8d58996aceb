//! What USE and PRAGMA have set at one point of a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::Pragmas;
use crate::config::io::{TableReader, TableWriter};
use crate::storage::TablePath;
use crate::{Diagnostic, Result};

#[derive(Clone, Default)]
pub struct Settings {
    pub pragmas: Pragmas,
    pub reader: TableReader,
    pub writer: TableWriter,
    /// The folder that USE chose.
    pub cluster: TablePath,
    pub path_prefix: TablePath,
    /// A rule without a code is for every warning. The last that applies counts.
    pub warning_rules: Vec<(Option<u32>, WarningAction)>,
    /// The folder of the script, which the names of files are relative to.
    pub folder: PathBuf,
    /// Where the files are that PRAGMA File, Folder and Library named.
    pub files: BTreeMap<String, Attachment>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WarningAction {
    Default,
    Disable,
    Error,
}

#[derive(Clone)]
pub enum Attachment {
    Path(PathBuf),
    Url(String),
}

impl Settings {
    pub fn warning_action(&self, code: u32) -> WarningAction {
        let rule = self
            .warning_rules
            .iter()
            .rfind(|(own, _)| own.is_none_or(|own| own == code));
        rule.map_or(WarningAction::Default, |(_, action)| *action)
    }

    pub fn attach(&mut self, name: &str, location: &str) {
        let attachment = match location.strip_prefix("file://") {
            None if location.contains("://") => Attachment::Url(location.into()),
            path => Attachment::Path(self.folder.join(path.unwrap_or(location))),
        };
        self.files.insert(name.into(), attachment);
    }

    /// Where a file is: attached under this name, inside an attached folder, or by the script.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let attached = self.files.iter().rev().find_map(|(own, attachment)| {
            Some((attachment, Path::new(name).strip_prefix(own).ok()?))
        });
        match attached {
            Some((Attachment::Path(path), rest)) => Ok(path.iter().chain(rest).collect()),
            // A copy beside the script stands in for what the cluster would download.
            Some((Attachment::Url(url), _)) if !self.folder.join(name).exists() => {
                let hint = format!("save a copy as `{name}` beside the script");
                Err(Diagnostic::unsupported(format_args!("downloading {url}")).hint(hint))
            }
            _ => Ok(self.folder.join(name)),
        }
    }
}
