//! Keeps track of the text tables whose types come from a sample, until they are confirmed.

use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::IndexMap;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::Result;
use crate::formats::Table;

/// Nothing that depends on a guess may be shown or committed before [`confirm`](Self::confirm).
#[derive(Default)]
pub struct Guesses(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    /// By address.
    tables: IndexMap<usize, Arc<dyn Table>>,
    /// How many of the first tables are confirmed for the columns used so far.
    confirmed: usize,
    /// The columns that the script names or reads. A column's type can decide a result even where
    /// the plan no longer reads it, and a name is kept through `SELECT *`.
    names: HashSet<Arc<str>>,
    all_columns: bool,
}

impl Guesses {
    pub fn opened(&self, table: &Arc<dyn Table>) {
        if table.is_guessed() {
            self.0
                .lock()
                .tables
                .insert(Arc::as_ptr(table).addr(), table.clone());
        }
    }

    pub fn used_column(&self, name: &Arc<str>) {
        let pending = &mut *self.0.lock();
        if pending.names.insert(name.clone()) {
            pending.confirmed = 0;
        }
    }

    pub fn used_all_columns(&self) {
        let pending = &mut *self.0.lock();
        if !std::mem::replace(&mut pending.all_columns, true) {
            pending.confirmed = 0;
        }
    }

    pub fn is_used(&self, name: &str) -> bool {
        let pending = self.0.lock();
        pending.all_columns || pending.names.contains(name)
    }

    pub fn any_unconfirmed(&self) -> bool {
        let pending = self.0.lock();
        pending.confirmed < pending.tables.len()
    }

    /// Fails with a wrong guess unless the types of the used columns hold for every row.
    pub fn confirm(&self) -> Result<()> {
        let pending = &mut *self.0.lock();
        let confirm = |table: &&Arc<dyn Table>| {
            let columns = table.columns().iter().enumerate();
            let used = columns
                .filter(|(_, column)| pending.all_columns || pending.names.contains(&column.name));
            table.confirm(&used.map(|(index, _)| index).collect::<Vec<_>>())
        };
        match &pending.tables[pending.confirmed..]
            .values()
            .collect::<Vec<_>>()[..]
        {
            few @ ([] | [_]) => few.iter().try_for_each(confirm)?,
            many => many.par_iter().try_for_each(confirm)?,
        }
        pending.confirmed = pending.tables.len();
        Ok(())
    }

    pub fn clear(&self) {
        *self.0.lock() = Pending::default();
    }
}
