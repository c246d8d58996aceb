//! All that the user has defined in the config folder, and the processes that serve it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashMap;
use sha2::{Digest, Sha256};

use super::configured::{Configured, Found, contents};
use super::executable::{Dictionary, ExecutableFunction, Script};
use super::python::Interpreters;
use super::stored::{StoredFunction, StoredFunctions};
use crate::plan::Fingerprint;
use crate::{Diagnostic, Result};

/// It reads files only when asked, and asking starts no process.
pub struct Catalog {
    pub stored: StoredFunctions,
    pub python: Interpreters,
    folder: PathBuf,
    functions: Configured<ExecutableFunction>,
    dictionaries: Configured<Dictionary>,
    table_pools: HashMap<Fingerprint, Arc<Script>>,
}

/// A user's function, as `system.functions` and help show it.
pub struct Listed {
    pub name: String,
    pub origin: Origin,
    pub parameters: String,
    /// Empty for an executable function.
    pub create_query: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Stored,
    Executable,
}

impl Origin {
    /// ClickHouse's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stored => "SQLUserDefined",
            Self::Executable => "ExecutableUserDefined",
        }
    }
}

impl Catalog {
    pub fn new(config_dir: &Path) -> Self {
        Self {
            stored: StoredFunctions::new(config_dir),
            python: Interpreters::default(),
            folder: std::path::absolute(config_dir).unwrap_or(config_dir.into()),
            functions: Configured::new("function", ExecutableFunction::read, |own| &own.script),
            dictionaries: Configured::new("dictionary", Dictionary::read, |own| &own.script),
            table_pools: HashMap::new(),
        }
    }

    /// Starts a transaction, which sees the files as they are now.
    pub fn begin(&mut self) {
        self.stored.begin();
        self.python.begin();
        self.functions.begin();
        self.dictionaries.begin();
    }

    /// Lets the processes of all pools end by themselves.
    pub fn close(&mut self) -> Result<()> {
        let configured = self.functions.scripts().chain(self.dictionaries.scripts());
        let scripts = configured.chain(self.table_pools.values().map(Arc::as_ref));
        let outcomes: Vec<_> = scripts.map(Script::close).collect();
        outcomes.into_iter().collect()
    }

    pub fn scripts_folder(&self) -> PathBuf {
        self.folder.join("user_scripts")
    }

    pub fn has_function(&mut self, name: &str) -> bool {
        self.stored.contains(name) || self.has_executable(name)
    }

    pub fn has_executable(&mut self, name: &str) -> bool {
        self.functions
            .found(&self.folder)
            .entries
            .iter()
            .any(|entry| entry.0 == name)
    }

    /// With a number that stands for its definition and its script's contents.
    pub fn executable(
        &mut self,
        name: &str,
    ) -> Result<Option<(Fingerprint, Arc<ExecutableFunction>)>> {
        self.functions.get(name, &self.folder)
    }

    pub fn dictionary(&mut self, name: &str) -> Result<(Fingerprint, Arc<Dictionary>)> {
        self.dictionaries.get(name, &self.folder)?.ok_or_else(|| {
            let Found { entries, faults } = self.dictionaries.found(&self.folder);
            let error = Diagnostic::invalid(format!("there is no dictionary `{name}`"))
                .suggest(name, entries.iter().map(|entry| &entry.0));
            faults
                .iter()
                .fold(error, |error, fault| error.hint(fault.message()))
        })
    }

    /// The pool that runs this script for tables, which is new unless one like it is kept.
    pub fn table_pool(&mut self, script: Script, inputs: usize) -> Arc<Script> {
        let id = Fingerprint::of((
            &script.title,
            &script.command,
            script.format,
            &script.settings,
            contents(&script.command),
            inputs,
        ));
        self.table_pools
            .entry(id)
            .or_insert_with(|| script.pooled().into())
            .clone()
    }

    /// Notes that the user has defined a table by this statement. A tree may come from anyone, so
    /// a definition that is only found in it is never run.
    pub fn trust_table(&self, definition: &str) -> Result<()> {
        let path = self.trust_mark(definition);
        let written = fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| fs::write(&path, definition));
        written.map_err(|error| Diagnostic::io(path, error))
    }

    pub fn trusts_table(&self, definition: &str) -> bool {
        self.trust_mark(definition).is_file()
    }

    fn trust_mark(&self, definition: &str) -> PathBuf {
        self.folder.join(format!(
            "user_defined/table_{}.sql",
            hex::encode(Sha256::digest(definition))
        ))
    }

    /// The functions, and what is wrong with the definitions that cannot be used.
    pub fn list(&mut self) -> (Vec<Listed>, Vec<Diagnostic>) {
        let found = self.functions.found(&self.folder);
        let (mut listed, mut faults) = (Vec::new(), found.faults.clone());
        for name in Vec::from_iter(found.entries.iter().map(|entry| entry.0.clone())) {
            match self.executable(&name) {
                Ok(found) => {
                    listed.extend(found.map(|(_, found)| Listed::executable(name, &found)))
                }
                Err(fault) => faults.push(fault),
            }
        }
        for name in self.stored.names() {
            match self.stored.get(&name) {
                Ok(found) => listed.extend(found.map(|found| Listed::stored(name, &found))),
                Err(fault) => faults.push(fault),
            }
        }
        (listed, faults)
    }
}

impl Listed {
    fn stored(name: String, function: &StoredFunction) -> Self {
        let parameters: Vec<_> = function.parameters.iter().map(|p| &*p.text).collect();
        Self {
            name,
            origin: Origin::Stored,
            parameters: parameters.join(", "),
            create_query: function.create_query().into(),
        }
    }

    fn executable(name: String, function: &ExecutableFunction) -> Self {
        let parameters: Vec<_> = function
            .arguments
            .iter()
            .map(|own| format!("{} {}", own.name, own.ty))
            .collect();
        Self {
            name,
            origin: Origin::Executable,
            parameters: parameters.join(", "),
            create_query: String::new(),
        }
    }
}
