//! Tables with the same columns, read as one.

use std::sync::Arc;

use super::{Jobs, Table};
use crate::Result;
use crate::types::Member;

pub struct Chain {
    columns: Vec<Member>,
    tables: Vec<Arc<dyn Table>>,
}

impl Chain {
    pub fn new(columns: Vec<Member>, tables: Vec<Arc<dyn Table>>) -> Self {
        Self { columns, tables }
    }
}

impl Table for Chain {
    fn columns(&self) -> &[Member] {
        &self.columns
    }

    fn estimated_rows(&self) -> u64 {
        let rows = self.tables.iter().map(|table| table.estimated_rows());
        rows.fold(0, u64::saturating_add)
    }

    fn parts(&self) -> Option<&[Arc<dyn Table>]> {
        Some(&self.tables)
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let wanted = columns.to_vec();
        Ok(Box::new((0..self.tables.len()).flat_map(move |index| {
            let jobs = self.tables[index].clone().scan(&wanted);
            jobs.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        })))
    }
}
