//! The SELECT list: its names, `*` and WITHOUT.

use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::Checker;
use super::call::call_of;
use super::fields::{Field, Fields};
use super::group_keys::Key;
use super::query::unnamed;
use super::row::{Row, written_column};
use crate::functions::{Context, storable};
use crate::plan::Expr;
use crate::syntax::Name;
use crate::syntax::ast::{self, ExprKind, SelectItem};
use crate::{Diagnostic, Result, Span};

const UNNAMED_COLUMN: u32 = 4516;

type Columns = Vec<(Arc<str>, Expr)>;

impl Checker {
    pub(super) fn projection(&mut self, select: &ast::Select) -> Result<Columns> {
        let row = self
            .current_row()
            .ok_or_else(|| Diagnostic::bug("a SELECT list has no row"))?;
        let left_out = left_out(select, &row.fields)?;
        let (mut items, mut starred) = (Vec::new(), HashSet::new());
        for (position, item) in select.items.iter().enumerate() {
            match item {
                SelectItem::Star { span, .. } if select.from.is_none() => {
                    return Err(Diagnostic::invalid("`*` needs FROM").at(span));
                }
                SelectItem::Star { table, span } => {
                    let columns = self
                        .star(&row, table.as_ref(), &left_out, &mut starred, span)
                        .map_err(|error| error.at(span))?;
                    items.extend(
                        columns
                            .into_iter()
                            .map(|(name, value)| (position, Some(name), value)),
                    );
                }
                SelectItem::Expr(item) => {
                    let value = self.expr(&item.expr)?;
                    let value = storable(self, &value, &item.expr.span)?;
                    items.push((position, self.column_name(item, &row.fields)?, value));
                }
            }
        }
        let mut taken: HashSet<_> = items
            .iter()
            .filter_map(|(_, name, _)| name.clone())
            .collect();
        let mut columns = IndexMap::<Arc<str>, Expr>::new();
        for (position, name, value) in items {
            let span = select.items[position].span();
            if name.is_none() {
                self.warn_unnamed(span)?;
            }
            let name = name
                .or_else(|| {
                    (position..)
                        .map(unnamed)
                        .find(|name| taken.insert(name.clone()))
                })
                .unwrap_or_default();
            if columns.insert(name.clone(), value).is_some() {
                let error = Diagnostic::invalid(format!("there are two columns named `{name}`"));
                return Err(error
                    .hint("rename one with AS, or leave one out with WITHOUT")
                    .at(span));
            }
        }
        if !self.pragmas().ordered_columns
            && !self.pragmas().positional_union_all
            && !starred.is_empty()
        {
            columns.sort_unstable_keys();
        }
        Ok(columns.into_iter().collect())
    }

    /// The name that an item is given or, as a column, already has.
    pub(super) fn column_name(
        &mut self,
        item: &ast::Aliased,
        fields: &Fields,
    ) -> Result<Option<Arc<str>>> {
        Ok(match (&item.alias, &item.expr.kind) {
            (Some(name), _) | (None, ExprKind::Identifier(name)) => Some(name.text.as_str().into()),
            (None, ExprKind::Member { base, member })
                if let ExprKind::Identifier(table) = &base.kind
                    && fields.has_table(&table.text) =>
            {
                if let ast::Label::Computed(name) = member
                    && self.expr(name)?.as_constant().is_none()
                {
                    return Ok(None);
                }
                let name = self.label(member)?;
                Some(
                    if fields.is_join {
                        format!("{table}.{name}")
                    } else {
                        name
                    }
                    .into(),
                )
            }
            (None, _) => {
                let first =
                    call_of(&item.expr, "weakfield").and_then(|call| call.arguments.first());
                first
                    .and_then(|first| written_column(&first.expr))
                    .map(|(_, name)| name.text.as_str().into())
            }
        })
    }

    fn warn_unnamed(&mut self, span: &Span) -> Result<()> {
        if !self.pragmas().warn_unnamed_columns {
            return Ok(());
        }
        self.warn(
            UNNAMED_COLUMN,
            Diagnostic::warning("the column has no name")
                .hint("give it one with AS")
                .at(span),
        )
    }

    /// `starred` has the places of the fields that earlier stars gave.
    fn star(
        &self,
        row: &Row,
        table: Option<&Name>,
        left_out: &HashSet<usize>,
        starred: &mut HashSet<usize>,
        span: &Span,
    ) -> Result<Columns> {
        let fields = &row.fields;
        if let Some(table) = table {
            fields
                .check_table(&table.text)
                .map_err(|error| error.at(&table.span))?;
        }
        let is_own =
            |field: &Field| table.is_none_or(|table| field.table.as_deref() == Some(&table.text));
        let is_prefixed = !self.pragmas().simple_columns && (fields.is_join || table.is_some());
        if let Some(keys) = row.output().and_then(|output| output.groups.outputs()) {
            let dropped: HashSet<_> = left_out.iter().map(|&at| &fields.all()[at].name).collect();
            let column = |(key, value): (&Key, Expr)| {
                let mut named = fields
                    .places(None, &key.name)
                    .into_iter()
                    .map(|at| &fields.all()[at]);
                match named.find(|field| field.table.is_some() && field.value == key.value) {
                    Some(field) if !is_own(field) => None,
                    Some(field) if is_prefixed => Some((field.full_name(), value)),
                    None if table.is_some() && fields.is_join => None,
                    _ => Some((key.name.clone(), value)),
                }
            };
            return Ok(keys
                .filter(|(key, _)| !dropped.contains(&key.name))
                .filter_map(column)
                .collect());
        }
        let class = |field: &Field| field.key.map(|key| key.class);
        let given: HashSet<_> = starred
            .iter()
            .filter_map(|&at| class(&fields.list()[at]))
            .collect();
        let chosen = fields
            .list()
            .iter()
            .enumerate()
            .filter(|(at, field)| is_own(field) && !left_out.contains(at));
        let (places, mut chosen): (Vec<_>, Vec<_>) = chosen.unzip();
        starred.extend(places);
        let columns = if is_prefixed {
            chosen
                .iter()
                .map(|field| (field.full_name(), field.value.clone()))
                .collect()
        } else {
            chosen.retain(|field| class(field).is_none_or(|class| !given.contains(&class)));
            let mut columns = Fields::merge_by_name(chosen.iter().copied())?;
            if table.is_some() && self.pragmas().coalesce_join_keys_on_qualified_all {
                for ((_, value), own) in columns
                    .iter_mut()
                    .zip(chosen)
                    .filter(|(_, own)| own.key.is_some())
                {
                    let matched = fields
                        .list()
                        .iter()
                        .filter(|field| class(field) == class(own));
                    *value = Fields::merge_by_name(matched)?.remove(0).1;
                }
            }
            columns
        };
        Ok(columns
            .into_iter()
            .map(|(name, value): (Arc<str>, _)| (name.clone(), row.read(value, &name, span)))
            .collect())
    }
}

/// The places of the fields that WITHOUT names.
fn left_out(select: &ast::Select, fields: &Fields) -> Result<HashSet<usize>> {
    let Some(without) = &select.without else {
        return Ok(HashSet::new());
    };
    let mut places = HashSet::new();
    for ast::ColumnName { table, name } in &without.columns {
        let table = table.as_ref().map(|table| &*table.text);
        let found = fields.places(table, &name.text);
        if found.is_empty() && !without.if_exists {
            return Err(fields.unknown(table, &name.text).at(&name.span));
        }
        places.extend(found);
    }
    Ok(places)
}
