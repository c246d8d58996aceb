//! Rows that wait until the columns of all of them are known.

use std::sync::Arc;

use crate::Result;
use crate::engine::{Space, Spool};
use crate::formats::yt::{Conversions, RowType, Rows};
use crate::formats::{Job, Jobs, Piece, Table};
use crate::types::Member;

#[derive(Clone)]
pub struct Gathered {
    space: Arc<Space>,
    runs: Vec<(Arc<RowType>, Spool)>,
}

/// The same rows, all with one type.
struct Uniform(RowType, Gathered);

impl Gathered {
    pub fn new(space: &Arc<Space>) -> Self {
        Self {
            space: space.clone(),
            runs: Vec::new(),
        }
    }

    pub fn push(&mut self, Rows { ty, batch }: Rows) -> Result<()> {
        let types = || ty.columns.iter().map(|column| column.ty.clone()).collect();
        let same = self.runs.pop_if(|(last, _)| *last == ty);
        let (ty, mut spool) =
            same.unwrap_or_else(|| (ty.clone(), Spool::new(&self.space, types())));
        spool.push(batch)?;
        self.runs.push((ty, spool));
        Ok(())
    }

    pub fn append(&mut self, later: Self) {
        self.runs.extend(later.runs);
    }

    /// Runs without rows count only if all are so.
    pub fn row_type(&self) -> RowType {
        let has_rows = self.row_count() > 0;
        RowType::common(
            self.runs
                .iter()
                .filter(|(_, spool)| spool.rows() > 0 || !has_rows)
                .map(|(ty, _)| &**ty),
        )
    }

    pub fn row_count(&self) -> u64 {
        self.runs.iter().map(|(_, spool)| spool.rows()).sum()
    }

    pub fn into_rows(self) -> impl Iterator<Item = Result<Rows>> + Send {
        self.runs.into_iter().flat_map(|(ty, spool)| {
            spool.into_batches().map(move |batch| {
                Ok(Rows {
                    ty: ty.clone(),
                    batch: batch?,
                })
            })
        })
    }

    pub fn into_table(self) -> Arc<dyn Table> {
        Arc::new(Uniform(self.row_type(), self))
    }
}

impl Table for Uniform {
    fn columns(&self) -> &[Member] {
        &self.0.columns
    }

    fn estimated_rows(&self) -> u64 {
        self.1.row_count()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let wanted = columns.to_vec();
        Ok(Box::new(self.1.clone().into_rows().map(move |rows| {
            let batch = rows?
                .fitted(&self.0.columns, Conversions::default())?
                .pick(&wanted);
            Ok(Box::new(|| Ok(Box::new(batch) as Box<dyn Piece>)) as Job)
        })))
    }
}
