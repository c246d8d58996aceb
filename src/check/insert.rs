//! Fits the rows of INSERT and the columns of CREATE TABLE to a table.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::tables::unknown_hint;
use super::{Checker, Relation};
use crate::formats::yson::{Node, Style};
use crate::functions::registry::normalized;
use crate::functions::{Context, convert, convert_exactly};
use crate::plan::{Expr, Plan};
use crate::storage::{Edit, WriteMode, is_builtin_attribute};
use crate::syntax::Name;
use crate::syntax::ast::{self, ExprKind, HintValue};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result, bail};

/// YQL's code for a warning that has none of its own.
pub(super) const OTHER_WARNING: u32 = 3;

/// Hints that only say how a cluster should store a table.
const CLUSTER_HINTS: &[&str] = &[
    "monotonickeys",
    "expiration",
    "compressioncodec",
    "erasurecodec",
    "replicationfactor",
    "media",
    "primarymedium",
    "columngroups",
    "securitytags",
];

/// What an INSERT writes, and how.
pub struct Insertion {
    pub rows: Relation,
    pub mode: WriteMode,
    /// The position of the column that splits the rows among tables.
    pub partitioned_by: Option<usize>,
    /// What USER_ATTRS sets on each table that is written.
    pub attributes: Vec<Edit>,
}

impl Checker {
    /// The rows of an INSERT, under the names of its column list.
    pub fn rows_to_insert(&mut self, insert: &ast::Insert) -> Result<Insertion> {
        let (mut mode, mut key, mut keep_meta) = (WriteMode::Append, None, None);
        let mut attributes = Vec::new();
        for ast::Hint { name, value } in &insert.hints {
            match (normalized(&name.text).as_str(), value) {
                ("truncate", HintValue::Flag) => mode = WriteMode::Truncate,
                ("partitionedby", HintValue::Labels(labels)) if labels.len() == 1 => {
                    key = labels.first()
                }
                ("partitionedby", _) => {
                    let error = Diagnostic::invalid("PARTITIONED_BY takes one column");
                    return Err(error
                        .hint("write `WITH PARTITIONED_BY = column`")
                        .at(&name.span));
                }
                ("userattrs", HintValue::Labels(labels)) if let [label] = &labels[..] => {
                    let edits = user_attributes(&self.label(label)?);
                    attributes.extend(edits.map_err(|error| error.context(name).at(label.span()))?);
                }
                ("userattrs", _) => {
                    let error = Diagnostic::invalid("USER_ATTRS takes a YSON map in a string");
                    return Err(error
                        .hint("write `WITH USER_ATTRS = '{a=1; b=text}'`")
                        .at(&name.span));
                }
                ("keepmeta", HintValue::Flag) => keep_meta = Some(name),
                (hint, _) if CLUSTER_HINTS.contains(&hint) => {}
                _ => {
                    return Err(unknown_hint(
                        name,
                        CLUSTER_HINTS.iter().chain(&[
                            "truncate",
                            "keepmeta",
                            "partitioned_by",
                            "user_attrs",
                        ]),
                    ));
                }
            }
        }
        let mut rows = self.relation(&insert.query)?;
        match insert.columns.len() {
            0 if rows.written_rows.is_some() => {
                let error =
                    Diagnostic::invalid("INSERT with VALUES needs the names of the columns");
                return Err(error
                    .hint("list them after the table, as in `INSERT INTO t (a, b) VALUES (1, 2)`")
                    .at(&insert.table.span));
            }
            0 => {}
            count if count == rows.names.len() => {
                rows.names = distinct_names(&insert.columns)?;
                rows.sorted_by.clear();
            }
            count => {
                return Err(Diagnostic::invalid(format!(
                    "{count} columns are listed, but the rows have {}",
                    rows.names.len()
                ))
                .at(&insert.query.span));
            }
        }
        if let Some(hint) = keep_meta {
            if mode != WriteMode::Truncate {
                return Err(Diagnostic::invalid(format!("{hint} needs TRUNCATE")).at(&hint.span));
            }
            let target = self.target(&insert.table)?;
            if let Some(columns) = self.tables()?.columns(&target, &self.engine.cache)? {
                let plan = rows
                    .conformed(&columns)
                    .map_err(|error| error.at(&hint.span))?;
                rows = Relation::new(
                    plan,
                    columns.into_iter().map(|column| column.name).collect(),
                );
            }
        }
        let partitioned_by = key
            .map(|key| self.splitting_column(key, &rows))
            .transpose()?;
        Ok(Insertion {
            rows,
            mode,
            partitioned_by,
            attributes,
        })
    }

    fn splitting_column(&mut self, key: &ast::Label, rows: &Relation) -> Result<usize> {
        let name = self.label(key)?;
        let Some(at) = rows.names.iter().position(|own| **own == *name) else {
            let error = Diagnostic::invalid(format!("the rows have no column `{name}`"));
            return Err(error.suggest(&name, &rows.names).at(key.span()));
        };
        match rows.plan.columns()[at].ty() {
            ty if ty.required().is_data() => Ok(at),
            ty => Err(
                Diagnostic::invalid(format!("a value of {ty} cannot name a table")).at(key.span()),
            ),
        }
    }

    /// A column can hold NULL unless it says NOT NULL.
    pub fn declared_columns(&mut self, create: &ast::CreateTable) -> Result<Vec<Member>> {
        let names = distinct_names(create.columns.iter().map(|column| &column.name))?;
        let mut columns = Vec::new();
        for (name, column) in names.into_iter().zip(&create.columns) {
            let ty = self.written_type(&column.ty)?;
            if column.not_null && ty.is_nullable() {
                return Err(
                    Diagnostic::invalid(format!("the type {ty} contradicts NOT NULL"))
                        .at(&column.ty.span),
                );
            }
            columns.push(Member::new(
                name,
                if column.not_null { ty } else { ty.or_null() },
            ));
        }
        for key in create.key.iter().map(|key| &key.expr) {
            if let ExprKind::Identifier(name) = &key.kind
                && create.query.is_none()
                && columns.iter().all(|column| *column.name != name.text)
            {
                return Err(Diagnostic::invalid(format!("unknown column `{name}`")).at(&key.span));
            }
        }
        if let Some(key) = create.key.first() {
            let warning = Diagnostic::warning(
                "tables have no keys: rows stay in the order written, and may repeat",
            );
            self.warn(OTHER_WARNING, warning.at(&key.expr.span))?;
        }
        Ok(columns)
    }
}

fn user_attributes(yson: &str) -> Result<Vec<Edit>> {
    let edit = |(name, value): (String, Node)| {
        if is_builtin_attribute(&name) {
            bail!("`{name}` is a built-in attribute, not a user's");
        }
        let text = String::from_utf8_lossy_owned(value.to_yson(Style::Text));
        Ok(Edit::Attribute(name, Some(text)))
    };
    let entries = Node::parse(yson.as_bytes())?.into_map()?;
    entries.into_iter().map(edit).collect()
}

fn distinct_names<'a>(names: impl IntoIterator<Item = &'a Name>) -> Result<Vec<Arc<str>>> {
    let mut seen = HashSet::new();
    let each = names.into_iter().map(|name| match seen.insert(&name.text) {
        true => Ok(name.text.as_str().into()),
        false => {
            Err(Diagnostic::invalid(format!("the column `{name}` is listed twice")).at(&name.span))
        }
    });
    each.collect()
}

impl Relation {
    /// The rows with exactly a table's columns. They are matched by name, and no value is lost.
    pub fn conformed(&self, columns: &[Member]) -> Result<Plan> {
        if self.columns() == columns {
            return Ok(self.plan.clone());
        }
        let known: HashSet<_> = columns.iter().map(|column| &column.name).collect();
        if let Some(surplus) = self.names.iter().find(|name| !known.contains(name)) {
            let error = Diagnostic::invalid(format!("the table has no column `{surplus}`"));
            return Err(error
                .suggest(surplus, columns.iter().map(|column| &column.name))
                .hint("WITH TRUNCATE replaces the columns with the rows"));
        }
        let places: HashMap<_, usize> = self.names.iter().zip(0..).collect();
        let row = |value: &dyn Fn(usize) -> Expr| {
            let cell = |Member { name, ty }: &Member| match places.get(name) {
                Some(&at) => stored_as(&value(at), ty)
                    .map_err(|error| error.context(format_args!("column `{name}`"))),
                None if ty.is_nullable() => Ok(Expr::constant(ty.clone(), Value::Null)),
                None => bail!("the column `{name}` is missing, and its type {ty} cannot be NULL"),
            };
            columns.iter().map(cell).collect::<Result<Vec<_>>>()
        };
        let Some(written) = &self.written_rows else {
            return Ok(self.plan.clone().select(row(&|at| self.adaptable(at))?));
        };
        let rows = written
            .iter()
            .map(|values| row(&|at| values[at].clone()))
            .collect::<Result<_>>()?;
        Ok(Self::of_values(
            rows,
            columns.iter().map(|column| column.name.clone()).collect(),
        )?
        .plan)
    }
}

/// Converts implicitly, but fails for an integer that this would wrap around.
fn stored_as(value: &Expr, ty: &Type) -> Result<Expr> {
    let converted = convert(value, ty)?;
    match [value.ty(), ty].iter().all(|ty| ty.required().is_integer()) {
        true => convert_exactly(value, ty),
        false => Ok(converted),
    }
}
