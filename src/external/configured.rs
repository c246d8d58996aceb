//! The functions or the dictionaries that the XML files in the config folder define.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashMap;

use super::executable::{Command, Element, Script};
use crate::plan::Fingerprint;
use crate::{Diagnostic, Result};

/// The entries of one kind of XML file.
pub struct Configured<T> {
    element: &'static str,
    read: fn(&Element, &Path) -> Result<T>,
    script: fn(&T) -> &Script,
    /// As this transaction first found the files.
    found: Option<Found>,
    /// By name. They last, with their pools and caches, until their entry or script changes.
    live: HashMap<String, (Fingerprint, Arc<T>)>,
}

#[derive(Default)]
pub struct Found {
    pub entries: Vec<(String, PathBuf, Element)>,
    pub faults: Vec<Diagnostic>,
}

impl<T> Configured<T> {
    pub fn new(
        element: &'static str,
        read: fn(&Element, &Path) -> Result<T>,
        script: fn(&T) -> &Script,
    ) -> Self {
        Self {
            element,
            read,
            script,
            found: None,
            live: HashMap::new(),
        }
    }

    /// Starts a transaction, which reads the files anew.
    pub fn begin(&mut self) {
        self.found = None;
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.live.values().map(|(_, own)| (self.script)(own))
    }

    pub fn found(&mut self, folder: &Path) -> &Found {
        self.found.get_or_insert_with(|| {
            let (suffix, mut found) = (format!("_{}.xml", self.element), Found::default());
            let files = fs::read_dir(folder).into_iter().flatten().flatten();
            let files = files.map(|entry| entry.path());
            let files = files.filter(|file| file.to_string_lossy().ends_with(&suffix));
            for file in BTreeSet::from_iter(files) {
                let entry = |own: Element| {
                    let name = own.text_of("name").unwrap_or_default().into();
                    (name, file.clone(), own)
                };
                match Element::read(&file).map(|root| root.into_named(self.element)) {
                    Ok(elements) => found.entries.extend(elements.into_iter().map(entry)),
                    Err(fault) => found.faults.push(fault),
                }
            }
            found
        })
    }

    pub fn get(&mut self, name: &str, folder: &Path) -> Result<Option<(Fingerprint, Arc<T>)>> {
        let (read, script) = (self.read, self.script);
        let mut entries = self
            .found(folder)
            .entries
            .iter()
            .filter(|entry| entry.0 == name);
        let Some((_, file, element)) = entries.next() else {
            return Ok(None);
        };
        let placed =
            |error: Diagnostic| error.context(format_args!("{}, `{name}`", file.display()));
        if let Some((_, other, _)) = entries.next() {
            return Err(placed(Diagnostic::invalid(format!(
                "it is defined again in {}",
                other.display()
            ))));
        }
        let fresh = read(element, &folder.join("user_scripts")).map_err(placed)?;
        let id = Fingerprint::of((element, folder, contents(&script(&fresh).command)));
        let live = self
            .live
            .remove(name)
            .filter(|(known, _)| *known == id)
            .unwrap_or_else(|| (id, fresh.into()));
        Ok(Some(self.live.entry(name.into()).or_insert(live).clone()))
    }
}

/// What changes whenever the script's file does.
pub fn contents(command: &Command) -> Option<impl std::hash::Hash + use<>> {
    let facts = fs::metadata(command.file()).ok()?;
    Some((facts.ino(), facts.len(), facts.ctime(), facts.ctime_nsec()))
}
