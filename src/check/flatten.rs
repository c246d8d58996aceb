//! FLATTEN BY and FLATTEN COLUMNS.

use std::rc::Rc;

use hashbrown::HashSet;

use super::Checker;
use super::fields::{Field, Source};
use crate::functions::{expected, part};
use crate::plan::{Expr, Plan};
use crate::syntax::ast::{self, Flatten, FlattenMode};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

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
            let place = before
                .list()
                .iter()
                .position(|field| field.value == container && field.name == name);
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
