//! The tables that the shell supplies: the last result, and standard input.

use std::sync::Arc;

use super::Checker;
use super::tables::{TableRef, Target};
use crate::Result;
use crate::formats::{Piped, ReadOptions, Table};

pub(super) type Opener = Arc<dyn Fn(&ReadOptions) -> Result<Arc<dyn Table>> + Send + Sync>;

#[derive(Default)]
pub struct Supplied {
    /// What `_` is, or why it cannot be read. Scripts have none.
    pub last_result: Option<Result<Arc<dyn Table>>>,
    /// Nothing where standard input holds the script or the user's typing.
    pub piped: Option<Arc<Piped>>,
}

impl Checker {
    /// Makes a name that stands for a supplied table read that.
    pub(super) fn supply(&self, name: &str, mut table: TableRef) -> Result<TableRef> {
        let Target::Stored(path) = &table.target else {
            return Ok(table);
        };
        let Supplied { last_result, piped } = &self.supplied;
        if let (Some(last), "_") = (last_result.clone(), name) {
            table.opener = Some(Arc::new(move |_| last.clone()));
        } else if let Some(piped) = piped.clone().filter(|_| Piped::is_named(name))
            && !self.tables()?.snapshot.exists(path)?
        {
            let name = name.to_owned();
            table.opener = Some(Arc::new(move |options| piped.open(&name, options)));
        }
        Ok(table)
    }
}
