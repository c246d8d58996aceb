//! The columns that a FROM clause offers, under the names that a query finds them by.

use std::cell::OnceCell;
use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexMap;

use super::Relation;
use crate::functions::operators::coalesce;
use crate::plan::{Expr, Fingerprint, Plan};
use crate::{Diagnostic, Result};

/// Rows, and what their columns are called.
#[derive(Clone)]
pub struct Source {
    pub plan: Plan,
    pub fields: Fields,
}

#[derive(Clone, Default)]
pub struct Fields {
    list: Vec<Field>,
    by_name: OnceCell<HashMap<Arc<str>, Vec<usize>>>,
    /// How many of the last fields hide others of their name.
    shadows: usize,
    /// The names of the inputs.
    pub tables: Vec<Arc<str>>,
    pub is_join: bool,
    /// The rows are those of `[]`, which has any column that is asked for, as NULL.
    pub is_untyped: bool,
    /// Known for the rows of stored tables.
    pub origin: Option<Origin>,
    /// What `TableRow()` gives where several inputs make it a variant.
    pub whole_row: Option<Expr>,
}

#[derive(Clone)]
pub struct Field {
    pub table: Option<Arc<str>>,
    pub name: Arc<str>,
    pub value: Expr,
    pub key: Option<SharedKey>,
}

/// Marks columns of one name that a join has matched with each other.
#[derive(Clone, Copy)]
pub struct SharedKey {
    pub class: Fingerprint,
    /// Whether the columns of the class before this one already give its value.
    pub is_redundant: bool,
}

#[derive(Clone)]
pub struct Origin {
    pub path: Expr,
    pub record_index: Expr,
}

impl Origin {
    /// The names that it goes by among the columns of a subquery.
    pub const NAMES: [&str; 2] = ["_yql_sys_path", "_yql_sys_record"];

    pub fn columns(&self) -> impl Iterator<Item = (Arc<str>, Expr)> {
        Self::NAMES
            .map(Arc::from)
            .into_iter()
            .zip([self.path.clone(), self.record_index.clone()])
    }

    /// Takes its [`columns`](Self::columns) out from among others.
    pub fn take(columns: &mut Vec<(Arc<str>, Expr)>) -> Option<Self> {
        let [path, record_index] = Self::NAMES.map(|own| {
            let place = columns.iter().position(|(name, _)| **name == *own)?;
            Some(columns.remove(place).1)
        });
        Some(Self {
            path: path?,
            record_index: record_index?,
        })
    }
}

impl Source {
    pub fn new(plan: Plan, columns: impl IntoIterator<Item = (Arc<str>, Expr)>) -> Self {
        let mut fields = Fields::default();
        fields
            .edit()
            .extend(columns.into_iter().map(|(name, value)| Field {
                table: None,
                name,
                value,
                key: None,
            }));
        Self { plan, fields }
    }

    /// The columns get new variables, so that a query can be joined with itself.
    pub fn of(relation: &Relation) -> Self {
        let whole = relation.with_origin().unwrap_or(relation);
        let renamed = Relation::select(whole.plan.clone(), whole.named_values());
        let mut columns = renamed.named_values().collect();
        let origin = relation
            .with_origin()
            .and_then(|_| Origin::take(&mut columns));
        let mut source = Self::new(renamed.plan, columns);
        source.fields.origin = origin;
        source
    }

    pub fn into_relation(self) -> Relation {
        let Fields { list, origin, .. } = self.fields;
        let origin = origin.filter(|_| {
            list.iter()
                .all(|field| !Origin::NAMES.contains(&&*field.name))
        });
        let columns = list.into_iter().map(|field| (field.name, field.value));
        match origin {
            Some(origin) => {
                Relation::select(self.plan, columns.chain(origin.columns())).hiding_origin()
            }
            None => Relation::select(self.plan, columns),
        }
    }

    /// Makes the value of each field a column of the plan.
    pub fn materialized(mut self) -> Self {
        let (plan, columns) = self
            .plan
            .with_columns(self.fields.list.iter().map(|field| field.value.clone()));
        self.fields
            .list
            .iter_mut()
            .zip(columns)
            .for_each(|(field, column)| field.value = column.expr());
        Self {
            plan,
            fields: self.fields,
        }
    }
}

impl Field {
    /// `table.name`.
    pub fn full_name(&self) -> Arc<str> {
        self.table.as_ref().map_or_else(
            || self.name.clone(),
            |table| format!("{table}.{}", self.name).into(),
        )
    }
}

impl Fields {
    /// The columns of the inputs.
    pub fn list(&self) -> &[Field] {
        &self.list[..self.list.len() - self.shadows]
    }

    /// The same, followed by those that hide some of them.
    pub fn all(&self) -> &[Field] {
        &self.list
    }

    pub fn edit(&mut self) -> &mut Vec<Field> {
        self.by_name.take();
        &mut self.list
    }

    pub fn name_table(&mut self, table: Arc<str>) {
        self.list
            .iter_mut()
            .for_each(|field| field.table = Some(table.clone()));
        self.tables = vec![table];
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.iter().any(|own| **own == *table)
    }

    /// An error unless an input has this name.
    pub fn check_table(&self, table: &str) -> Result<()> {
        if self.has_table(table) {
            return Ok(());
        }
        let error = Diagnostic::invalid(format!("there is no table `{table}` in FROM"));
        Err(error.suggest(table, &self.tables))
    }

    /// Adds a column of no table. Without a table's name before it, the name now means this one.
    pub fn shadow(&mut self, name: Arc<str>, value: Expr) {
        self.edit().push(Field {
            table: None,
            name,
            value,
            key: None,
        });
        self.shadows += 1;
    }

    /// The places of the columns that `[table.]name` could mean.
    pub fn places(&self, table: Option<&str>, name: &str) -> Vec<usize> {
        let in_table = |at: &usize| table.is_none() || self.list[*at].table.as_deref() == table;
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            self.list
                .iter()
                .enumerate()
                .for_each(|(at, field)| by_name.entry(field.name.clone()).or_default().push(at));
            by_name
        });
        let places: Vec<_> = by_name
            .get(name)
            .into_iter()
            .flatten()
            .copied()
            .filter(in_table)
            .collect();
        match places.last() {
            Some(&last) if last >= self.list.len() - self.shadows => vec![last],
            Some(_) => places,
            // A join names its results `table.column`, which is also found by its last part.
            None => {
                let ends_so = |at: &usize| {
                    self.list[*at]
                        .name
                        .split_once('.')
                        .is_some_and(|(_, column)| column == name)
                };
                Some(
                    (0..self.list.len())
                        .filter(ends_so)
                        .filter(in_table)
                        .collect::<Vec<_>>(),
                )
                .filter(|found| found.len() == 1)
                .unwrap_or_default()
            }
        }
    }

    pub fn find(&self, table: Option<&str>, name: &str) -> Result<Option<Expr>> {
        let fields: Vec<_> = self
            .places(table, name)
            .into_iter()
            .map(|at| &self.list[at])
            .collect();
        if fields.is_empty() {
            return Ok(self.is_untyped.then(Expr::null));
        }
        let hint = format!(
            "put the name of a table before it, as in `{}`",
            fields[0].full_name()
        );
        merged(&fields, &hint).map(Some)
    }

    /// One value for each name among these columns, as `*` gives them.
    pub fn merge_by_name<'a>(
        fields: impl IntoIterator<Item = &'a Field>,
    ) -> Result<Vec<(Arc<str>, Expr)>> {
        let mut by_name = IndexMap::<_, Vec<_>>::new();
        fields
            .into_iter()
            .for_each(|field| by_name.entry(field.name.clone()).or_default().push(field));
        let hint = "leave one out with WITHOUT, or list the columns";
        by_name
            .into_iter()
            .map(|(name, fields)| Ok((name, merged(&fields, hint)?)))
            .collect()
    }

    pub fn unknown(&self, table: Option<&str>, name: &str) -> Diagnostic {
        const LISTED: usize = 12;
        if name == "_other" {
            return Diagnostic::unsupported("the `_other` column").hint(
                "every column is in the schema: read it by name, or with WeakField(name, type) if it may be missing",
            );
        }
        let own = self
            .list
            .iter()
            .filter(|field| table.is_none() || field.table.as_deref() == table);
        let names: Vec<_> = own.map(|field| &*field.name).collect();
        let prefix = table.map_or_else(String::new, |table| format!("{table}."));
        let error =
            Diagnostic::invalid(format!("unknown column `{prefix}{name}`")).suggest(name, &names);
        match names.len() {
            1..=LISTED if error.hints().is_empty() => {
                error.hint(format!("the columns are {}", names.join(", ")))
            }
            _ => error,
        }
    }
}

/// The value of columns with one name, which must be one column or the matched keys of a join.
fn merged(fields: &[&Field], hint: &str) -> Result<Expr> {
    let class = |field: &Field| field.key.map(|key| key.class);
    let [first, rest @ ..] = fields else {
        return Ok(Expr::null());
    };
    if let Some(other) = rest
        .iter()
        .find(|other| class(first).is_none() || class(other) != class(first))
    {
        let message = format!(
            "the column `{}` is ambiguous: it can be `{}` or `{}`",
            first.name,
            first.full_name(),
            other.full_name()
        );
        return Err(Diagnostic::invalid(message).hint(hint));
    }
    let needed = rest
        .iter()
        .filter(|field| field.key.is_some_and(|key| !key.is_redundant));
    match &[first]
        .into_iter()
        .chain(needed)
        .map(|field| field.value.clone())
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only.clone()),
        several => coalesce(several),
    }
}
