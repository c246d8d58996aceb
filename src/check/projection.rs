//! The SELECT list: its names, `*` and WITHOUT.

use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::Checker;
use super::fields::{Field, Fields};
use super::query::unnamed;
use super::row::Row;
use crate::functions::Context;
use crate::plan::Expr;
use crate::syntax::Name;
use crate::syntax::ast::{self, ExprKind, SelectItem};
use crate::{Diagnostic, Result, Span, bail};

const UNNAMED_COLUMN: u32 = 4516;

type Columns = Vec<(Arc<str>, Expr)>;

impl Checker {
    pub(super) fn projection(&mut self, select: &ast::Select) -> Result<Columns> {
        let row = self
            .current_row()
            .ok_or_else(|| Diagnostic::bug("a SELECT list has no row"))?;
        let left_out = left_out(select, &row.fields)?;
        let aliases = select.items.iter().filter_map(|item| match item {
            SelectItem::Expr(item) => item.alias.as_ref().map(|alias| &*alias.text),
            SelectItem::Star { .. } => None,
        });
        let (aliases, mut starred): (HashSet<_>, _) = (aliases.collect(), HashSet::new());
        let mut columns = IndexMap::<Arc<str>, Expr>::new();
        for (position, item) in select.items.iter().enumerate() {
            let added = match item {
                SelectItem::Star { span, .. } if select.from.is_none() => {
                    return Err(Diagnostic::invalid("`*` needs FROM").at(span));
                }
                SelectItem::Star { table, span } => self
                    .star(&row, table.as_ref(), &left_out, &mut starred, span)
                    .map_err(|error| error.at(span))?,
                SelectItem::Expr(item) => {
                    let value = self.expr(&item.expr)?;
                    let name = match self.column_name(item, &row.fields)? {
                        Some(name) => name,
                        None => {
                            let is_free = |name: &Arc<str>| {
                                !aliases.contains(&**name) && !columns.contains_key(name)
                            };
                            self.warn_unnamed(&item.expr.span)?;
                            (position..).map(unnamed).find(is_free).unwrap_or_default()
                        }
                    };
                    vec![(name, value)]
                }
            };
            for (name, value) in added {
                if columns.insert(name.clone(), value).is_some() {
                    let error =
                        Diagnostic::invalid(format!("there are two columns named `{name}`"));
                    return Err(error
                        .hint("rename one with AS, or leave one out with WITHOUT")
                        .at(item.span()));
                }
            }
        }
        if columns.is_empty() && !left_out.is_empty() {
            bail!("WITHOUT leaves no column");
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
            _ => None,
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
        if let Some(table) = table.filter(|table| !fields.has_table(&table.text)) {
            let error = Diagnostic::invalid(format!("there is no table `{table}` in FROM"));
            return Err(error.suggest(&table.text, &fields.tables).at(&table.span));
        }
        if let Some(keys) = row
            .output()
            .and_then(|output| output.groups.named_keys())
            .filter(|_| table.is_none())
        {
            let dropped: HashSet<_> = left_out.iter().map(|&at| &fields.all()[at].name).collect();
            return Ok(keys
                .into_iter()
                .filter(|(name, _)| !dropped.contains(name))
                .collect());
        }
        let is_own =
            |field: &Field| table.is_none_or(|table| field.table.as_deref() == Some(&table.text));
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
        let columns = if !self.pragmas().simple_columns && (fields.is_join || table.is_some()) {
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
        if !select
            .items
            .iter()
            .any(|item| matches!(item, SelectItem::Star { .. }))
        {
            return Err(Diagnostic::invalid("WITHOUT needs `*` or `table.*`").at(&name.span));
        }
        if found.is_empty() && !without.if_exists {
            return Err(fields.unknown(table, &name.text).at(&name.span));
        }
        places.extend(found);
    }
    Ok(places)
}
