//! All the functions that the user has defined in the config folder.

use std::path::Path;

use super::stored::{StoredFunction, StoredFunctions};
use crate::Diagnostic;

/// It reads files only when asked, and asking starts no process.
pub struct Catalog {
    pub stored: StoredFunctions,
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
        }
    }

    /// Starts a transaction, which sees the files as they are now.
    pub fn begin(&mut self) {
        self.stored.begin();
    }

    pub fn has_function(&mut self, name: &str) -> bool {
        self.stored.contains(name)
    }

    /// The functions, and what is wrong with the definitions that cannot be used.
    pub fn list(&mut self) -> (Vec<Listed>, Vec<Diagnostic>) {
        let (mut listed, mut faults) = (Vec::new(), Vec::new());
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
}
