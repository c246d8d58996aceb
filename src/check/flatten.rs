//! FLATTEN BY and FLATTEN COLUMNS.

use std::rc::Rc;

use hashbrown::HashSet;

use super::Checker;
use super::fields::{Field, Source};
use super::row::written_column;
use crate::functions::{Context, expected, part};
use crate::plan::{Expr, Plan};
use crate::syntax::ast::{self, Flatten, FlattenMode};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

const ONLY_OPTIONAL_FLATTENED: u32 = 1106;

impl Checker {
    pub(super) fn flatten(&mut self, source: Source, flatten: &Flatten) -> Result<Source> {
        let source = match flatten {
            Flatten::Columns => flatten_columns(source)?,
            Flatten::By { mode, items } => self.flatten_by(source, *mode, items)?,
        };
        let mut names = HashSet::new();
        if let Some(field) = source
            .fields
            .list()
            .iter()
            .find(|field| !names.insert(field.name.clone()))
        {
            bail!("FLATTEN gives two columns named `{}`", field.name);
        }
        Ok(source.materialized())
    }

    fn flatten_by(
        &mut self,
        Source {
            mut plan,
            mut fields,
        }: Source,
        mode: FlattenMode,
        items: &[ast::Aliased],
    ) -> Result<Source> {
        let (before, mut replaced) = (Rc::new(fields.clone()), HashSet::new());
        for item in items {
            let span = &item.expr.span;
            let container =
                self.on_input(&before, "FLATTEN BY", |checker| checker.expr(&item.expr))?;
            let unnamed = || {
                Diagnostic::invalid("an expression in FLATTEN BY needs a name")
                    .hint("add AS name")
                    .at(span)
            };
            let name = self.column_name(item, &before)?.ok_or_else(unnamed)?;
            // A column keeps its place under its own name. An expression may take any column's.
            let is_column = written_column(&item.expr)
                .is_some_and(|(table, _)| table.is_none_or(|table| before.has_table(&table.text)));
            let place = before
                .list()
                .iter()
                .position(|field| field.name == name && (!is_column || field.value == container));
            if mode == FlattenMode::Auto
                && let Type::Optional(inner) = container.ty()
                && matches!(**inner, Type::List(_) | Type::Dict(..))
            {
                let warning = Diagnostic::warning(format!(
                    "FLATTEN BY removes only the Optional of {}",
                    container.ty()
                ));
                self.warn(
                    ONLY_OPTIONAL_FLATTENED,
                    warning
                        .hint("FLATTEN LIST BY or FLATTEN DICT BY gives the items")
                        .at(span),
                )?;
            }
            let (flattened, value) =
                items_of(plan, &container, mode).map_err(|error| error.at(span))?;
            plan = flattened;
            match place.filter(|place| replaced.insert(*place)) {
                Some(place) => fields.edit()[place].value = value,
                None => fields.edit().push(Field {
                    table: None,
                    name,
                    value,
                    key: None,
                }),
            }
        }
        Ok(Source { plan, fields })
    }
}

/// One row for each item of a container, and that item.
pub(super) fn items_of(plan: Plan, container: &Expr, mode: FlattenMode) -> Result<(Plan, Expr)> {
    let item = match (mode, container.ty()) {
        (FlattenMode::Auto | FlattenMode::Optional, Type::Optional(item)) => Type::clone(item),
        (FlattenMode::List | FlattenMode::Dict, Type::Optional(_)) => {
            let (plan, present) = items_of(plan, container, FlattenMode::Optional)?;
            return items_of(plan, &present, mode);
        }
        (FlattenMode::Auto | FlattenMode::List, Type::List(item) | Type::Stream(item)) => {
            Type::clone(item)
        }
        (FlattenMode::Auto | FlattenMode::Dict, dict @ Type::Dict(..)) => {
            Type::tuple(dict.parts().into_iter().cloned())
        }
        (_, Type::Null | Type::EmptyList | Type::EmptyDict) => {
            return Ok((plan.filter(vec![Expr::bool(false)]), Expr::null()));
        }
        (FlattenMode::Auto, other) => {
            return Err(expected("a list, a dictionary or an Optional", other));
        }
        (FlattenMode::List, other) => return Err(expected("a list", other)),
        (FlattenMode::Dict, other) => return Err(expected("a dictionary", other)),
        (FlattenMode::Optional, other) => return Err(expected("an Optional", other)),
    };
    let (plan, item) = plan.flatten(container.clone(), item);
    Ok((plan, item.expr()))
}

fn flatten_columns(mut source: Source) -> Result<Source> {
    let mut flat = Vec::new();
    for field in std::mem::take(source.fields.edit()) {
        let Type::Struct(members) = field.value.ty().required() else {
            flat.push(field);
            continue;
        };
        for member in members.iter() {
            flat.push(Field {
                name: member.name.clone(),
                value: part(&field.value, &member.name)?,
                ..field.clone()
            });
        }
    }
    *source.fields.edit() = flat;
    Ok(source)
}
