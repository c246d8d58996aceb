//! One table that a command writes: its schema and order, and what becomes of its earlier rows.

use std::sync::Arc;

use super::gathered::Gathered;
use super::input::{Input, Sampling};
use super::keys::{Key, OrderCheck};
use super::{Operations, RichPath};
use crate::config::io::TableWriter;
use crate::formats::Encoder;
use crate::formats::yt::schema::Schema;
use crate::formats::yt::{Conversions, RowType, Rows};
use crate::storage::{
    PlannedWrite, SchemaMode, Snapshot, SortColumn, Stored, TablePath, Traits, Transaction,
    WriteMode,
};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, bail};

pub struct Destination<'a> {
    pub path: TablePath,
    pub traits: Traits,
    pub conversions: Conversions,
    /// The columns whose types are given.
    declared: Vec<Member>,
    mode: WriteMode,
    /// The rows that the new ones come after, unless it is a plain file.
    earlier: Option<Input<'a>>,
    settings: TableWriter,
}

/// A write that takes rows of any type that fits.
pub struct Filler {
    path: TablePath,
    encoder: Option<Box<dyn Encoder>>,
    ty: Arc<RowType>,
    conversions: Conversions,
    order: OrderCheck,
    rows: u64,
}

impl<'a> Destination<'a> {
    pub fn open(
        operations: &'a Operations,
        snapshot: &Snapshot,
        rich: &RichPath,
        settings: TableWriter,
    ) -> Result<Self> {
        if rich.columns.is_some() || rich.ranges.is_some() {
            bail!(
                "cannot write `{}`: columns and ranges are only for reading",
                rich.path
            );
        }
        operations.warn_of_cluster_settings(&rich.cluster_only);
        let stored = snapshot.stored(&rich.path)?;
        let earlier = stored.as_ref().filter(|_| rich.appends).map(|_| {
            Input::open(
                operations,
                snapshot,
                &RichPath {
                    path: rich.path.clone(),
                    ..RichPath::default()
                },
            )
        });
        let mut destination = Self {
            path: rich.path.clone(),
            traits: Traits::weak(),
            conversions: Conversions::default(),
            declared: Vec::new(),
            mode: if rich.appends {
                WriteMode::Append
            } else {
                WriteMode::Truncate
            },
            earlier: earlier
                .transpose()?
                .filter(|earlier| earlier.row_count() > 0),
            settings,
        };
        match (&rich.schema, stored) {
            (Some(schema), _) => destination.set_schema(schema),
            (None, Some(stored)) if stored.traits().schema_mode != SchemaMode::Weak => {
                destination.declare(stored.columns(), stored.traits())
            }
            _ => {}
        }
        if !rich.sorted_by.is_empty() {
            destination.require_order(&rich.sorted_by)?;
        }
        Ok(destination)
    }

    pub fn set_schema(&mut self, schema: &Schema) {
        let key = |(column, direction): &(Member, Option<_>)| {
            Some(SortColumn {
                name: column.name.to_string(),
                direction: (*direction)?,
            })
        };
        self.declared = schema
            .columns
            .iter()
            .map(|(column, _)| column.clone())
            .collect();
        self.traits = Traits {
            sorted_by: schema.columns.iter().filter_map(key).collect(),
            unique_keys: schema.has_unique_keys,
            schema_mode: if schema.is_strict {
                SchemaMode::Strong
            } else {
                SchemaMode::Open
            },
            sparse: Vec::new(),
        };
        if !schema.is_strict && schema.columns.is_empty() {
            self.traits = Traits::weak();
        }
    }

    /// Takes the schema of a table with these columns.
    pub fn declare(&mut self, columns: &[Member], traits: &Traits) {
        self.declared = columns
            .iter()
            .filter(|column| traits.declares(&column.name))
            .cloned()
            .collect();
        self.traits = traits.clone();
    }

    /// Whether it has neither a schema nor rows to keep, and so can take those of an input.
    pub fn is_free(&self) -> bool {
        self.traits.schema_mode == SchemaMode::Weak && self.earlier.is_none()
    }

    /// Whether new rows in this order make the whole table sorted.
    pub fn can_be_sorted_by(&self, keys: &[SortColumn]) -> bool {
        self.earlier.is_none() && !keys.is_empty()
    }

    pub fn require_order(&mut self, keys: &[SortColumn]) -> Result<()> {
        if self
            .earlier
            .as_ref()
            .is_some_and(|earlier| !earlier.is_sorted_by(keys))
        {
            bail!(
                "cannot write `{}`: the rows that it has are not sorted by these keys",
                self.path
            );
        }
        self.traits.unique_keys &= self.traits.sorted_by == keys;
        self.traits.sorted_by = keys.to_vec();
        Ok(())
    }

    /// Moves the keys to the front, unless the columns have to stay as they are.
    pub fn put_keys_first(&mut self) {
        if self.earlier.is_none() {
            keys_first(&mut self.declared, &self.traits.sorted_by);
        }
    }

    /// The columns, if rows may have no others.
    pub fn strict_columns(&self) -> Option<Vec<Member>> {
        (self.traits.schema_mode == SchemaMode::Strong).then(|| self.declared.clone())
    }

    /// Whether the chunks of the inputs can serve as they are.
    pub fn can_reuse(&self, inputs: &[Input<'_>], offered: &RowType) -> bool {
        let (ty, keys) = (self.row_type(offered), &self.traits.sorted_by);
        let is_in_order = |input: &Input<'_>| {
            inputs.len() == 1
                && self.earlier.is_none()
                && input.is_sorted_by(keys)
                && (input.traits.unique_keys || !self.traits.unique_keys)
        };
        let fits = |input: &Input<'_>| {
            input.stored.is_some()
                && input.is_whole()
                && input.ty.columns == ty.columns
                && (keys.is_empty() || is_in_order(input))
        };
        !ty.columns.is_empty() && inputs.iter().all(fits) && !self.must_rewrite(&ty)
    }

    /// Links the chunks of the inputs, or copies their rows if it is a plain file.
    pub fn reuse(
        self,
        transaction: &mut Transaction,
        inputs: &[Input<'_>],
        offered: &RowType,
    ) -> Result<()> {
        let (tables, ty): (Vec<&Stored>, _) = (
            inputs.iter().flat_map(|input| &input.stored).collect(),
            self.row_type(offered),
        );
        let write = self.plan(transaction, &ty, self.mode)?;
        if tables.iter().all(|table| write.can_reuse(table)) {
            return write.reuse(tables);
        }
        let mut filler = self.filler(Some(write), ty)?;
        inputs.iter().try_for_each(|input| filler.copy(input))?;
        filler.finish()
    }

    pub fn write(self, transaction: &mut Transaction, rows: Gathered) -> Result<()> {
        let mut filler = self.start(transaction, &rows.row_type())?;
        rows.into_rows().try_for_each(|rows| filler.push(&rows?))?;
        filler.finish()
    }

    /// `offered` holds all the rows that will be pushed.
    pub fn start(&self, transaction: &mut Transaction, offered: &RowType) -> Result<Filler> {
        let ty = self.row_type(offered);
        if ty.columns.is_empty() {
            transaction.write_blank(&self.path)?;
            return self.filler(None, ty);
        }
        let is_rewritten = self.must_rewrite(&ty);
        let write = self.plan(
            transaction,
            &ty,
            if is_rewritten {
                WriteMode::Truncate
            } else {
                self.mode
            },
        )?;
        let mut filler = self.filler(Some(write), ty)?;
        match &self.earlier {
            Some(earlier) if is_rewritten => filler.copy(earlier)?,
            Some(earlier) if !self.traits.sorted_by.is_empty() => {
                let count = earlier.row_count();
                for task in earlier.tasks(count - 1..count, Sampling::default()) {
                    filler.order.check(&task?()?.rows, 0)?;
                }
            }
            _ => {}
        }
        filler.rows = 0;
        Ok(filler)
    }

    fn row_type(&self, offered: &RowType) -> RowType {
        if self.traits.schema_mode == SchemaMode::Strong {
            return RowType::dense(&self.declared);
        }
        let earlier = self.earlier.iter().map(|earlier| &*earlier.ty);
        let mut ty = RowType::common(
            earlier.chain(Some(offered).filter(|offered| !offered.columns.is_empty())),
        );
        for key in self
            .traits
            .sorted_by
            .iter()
            .filter(|key| ty.position(&key.name).is_none())
            .collect::<Vec<_>>()
        {
            ty.columns.push(Member::new(&*key.name, Type::Null));
            ty.sparse.push(key.name.clone());
        }
        if self.traits.schema_mode == SchemaMode::Open {
            ty.columns
                .retain(|column| self.declared.iter().all(|own| own.name != column.name));
            ty.columns
                .iter_mut()
                .for_each(|column| column.ty = column.ty.clone().or_null());
            ty.sparse = ty
                .columns
                .iter()
                .map(|column| column.name.to_string())
                .collect();
            ty.columns.splice(..0, self.declared.iter().cloned());
        } else if self.earlier.is_none() {
            keys_first(&mut ty.columns, &self.traits.sorted_by);
        }
        ty
    }

    /// All chunks of a table have the same columns, so new ones mean writing the old rows anew.
    fn must_rewrite(&self, ty: &RowType) -> bool {
        self.earlier
            .as_ref()
            .is_some_and(|earlier| earlier.ty.columns != ty.columns)
    }

    fn plan(
        &self,
        transaction: &mut Transaction,
        ty: &RowType,
        mode: WriteMode,
    ) -> Result<PlannedWrite> {
        let write = transaction.plan_write(&self.path, mode, &ty.columns)?;
        write.set_traits(Traits {
            sparse: ty.sparse.clone(),
            ..self.traits.clone()
        });
        Ok(write.with_settings(self.settings))
    }

    fn filler(&self, write: Option<PlannedWrite>, mut ty: RowType) -> Result<Filler> {
        write
            .iter()
            .for_each(|write| ty.columns = write.columns().to_vec());
        Ok(Filler {
            path: self.path.clone(),
            encoder: write.map(PlannedWrite::start).transpose()?,
            conversions: self.conversions,
            order: OrderCheck {
                keys: Key::all(&self.traits.sorted_by, &ty),
                are_unique: self.traits.unique_keys,
                last: None,
            },
            ty: ty.into(),
            rows: 0,
        })
    }
}

fn keys_first(columns: &mut [Member], keys: &[SortColumn]) {
    columns.sort_by_key(|column| {
        keys.iter()
            .position(|key| *key.name == *column.name)
            .unwrap_or(usize::MAX)
    });
}

impl Filler {
    /// The type that rows are written with.
    pub fn row_type(&self) -> Arc<RowType> {
        self.ty.clone()
    }

    pub fn push(&mut self, rows: &Rows) -> Result<()> {
        let mut checked = || {
            let rows = Rows {
                ty: self.ty.clone(),
                batch: rows.fitted(&self.ty.columns, self.conversions)?,
            };
            if self.encoder.is_none() && rows.batch.rows > 0 {
                return Err(Diagnostic::unsupported(
                    "a table whose rows all have no columns",
                ));
            }
            self.order.check(&rows, self.rows).map(|()| rows.batch)
        };
        let batch = checked()
            .map_err(|error| error.context(format_args!("cannot write `{}`", self.path)))?;
        self.rows += batch.rows as u64;
        self.encoder
            .iter_mut()
            .try_for_each(|encoder| encoder.write(&batch))
    }

    fn copy(&mut self, input: &Input<'_>) -> Result<()> {
        input
            .all_tasks(Sampling::default())
            .try_for_each(|task| self.push(&task?()?.rows))
    }

    pub fn finish(self) -> Result<()> {
        self.encoder.map_or(Ok(()), Encoder::finish)
    }
}
