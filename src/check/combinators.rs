//! The `Subquery...` functions, which make subquery templates from others.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::combine::{Matching, union_all};
use super::expr::text_of;
use super::lambda::without_world;
use super::query::{ordered, single};
use super::relation::as_rows;
use super::schemas::Schemas;
use super::{Checker, Relation};
use crate::columns::Direction;
use crate::functions::operators::grouping_key;
use crate::functions::{Arguments, Callable, Context, Term, convert};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail};

type Rule = fn(&mut Checker, Arguments) -> Result<Term>;

/// By the name in lower case.
pub(super) fn find(name: &str) -> Option<Rule> {
    Some(match name.strip_prefix("subquery")? {
        "extend" => |_, arguments| of_templates(arguments, Schemas::Equal, Order::Any),
        "unionall" => |_, arguments| of_templates(arguments, Schemas::Merged, Order::Any),
        "merge" => |_, arguments| of_templates(arguments, Schemas::Equal, Order::Kept),
        "unionmerge" => |_, arguments| of_templates(arguments, Schemas::Merged, Order::Kept),
        "extendfor" => {
            |checker, arguments| of_items(checker, arguments, Schemas::Equal, Order::Any)
        }
        "unionallfor" => {
            |checker, arguments| of_items(checker, arguments, Schemas::Merged, Order::Any)
        }
        "mergefor" => {
            |checker, arguments| of_items(checker, arguments, Schemas::Equal, Order::Kept)
        }
        "unionmergefor" => {
            |checker, arguments| of_items(checker, arguments, Schemas::Merged, Order::Kept)
        }
        "orderby" | "assumeorderby" => order_by,
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Any,
    /// The result is sorted by the first columns that all the parts are sorted by.
    Kept,
}

type Body = dyn Fn(&mut Checker, Vec<Term>, &Span) -> Result<Relation>;

struct Derived(RangeInclusive<usize>, Box<Body>);

impl Callable for Derived {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let span = arguments.span.clone();
        let terms = without_world(arguments)?;
        if !self.0.contains(&(terms.len() + 1)) {
            bail!(
                "the subquery template cannot take {} arguments",
                terms.len()
            );
        }
        Ok(as_rows((self.1)(Checker::of(cx), terms, &span)?.into()))
    }

    fn arity(&self) -> RangeInclusive<usize> {
        self.0.clone()
    }
}

fn template(
    arity: RangeInclusive<usize>,
    body: impl Fn(&mut Checker, Vec<Term>, &Span) -> Result<Relation> + 'static,
) -> Result<Term> {
    Ok(Term::Function(Rc::new(Derived(arity, Box::new(body)))))
}

fn of_templates(arguments: Arguments, schemas: Schemas, order: Order) -> Result<Term> {
    let templates = without_world(arguments)?;
    let Some(Term::Function(first)) = templates.first() else {
        bail!("expected one or more subquery templates")
    };
    template(first.arity(), move |checker, terms, span| {
        let parts = templates
            .iter()
            .map(|template| single(&checker.instantiate(template, terms.clone(), span)?));
        combined(&parts.collect::<Result<Vec<_>>>()?, schemas, order)
    })
}

fn of_items(
    checker: &mut Checker,
    arguments: Arguments,
    schemas: Schemas,
    order: Order,
) -> Result<Term> {
    let Ok([list, each]) = <[_; 2]>::try_from(without_world(arguments)?) else {
        bail!("expected a list and a subquery template")
    };
    let items = checker.items(list)?;
    if items.is_empty() {
        bail!("the list must not be empty");
    }
    template(1..=1, move |checker, _, span| {
        let part = |item: &Term| {
            checker.start_statement();
            let rows = checker
                .instantiate(&each, vec![item.clone()], span)
                .and_then(|rows| single(&rows));
            rows.map_err(|error| {
                error.within(span, format!("for the item {}", Checker::show(item)))
            })
        };
        combined(
            &items.iter().map(part).collect::<Result<Vec<_>>>()?,
            schemas,
            order,
        )
    })
}

fn combined(parts: &[Relation], schemas: Schemas, order: Order) -> Result<Relation> {
    let row_type = |part: &Relation| Type::structure(part.columns());
    let first = row_type(&parts[0]);
    if schemas == Schemas::Equal
        && let Some(other) = parts.iter().map(row_type).find(|other| *other != first)
    {
        bail!("the subqueries must have the same columns, but have {first} and {other}");
    }
    let all = union_all(parts, Matching::ByName)?;
    if order == Order::Any {
        return Ok(all);
    }
    let keys = parts[0].sorted_by.iter().enumerate();
    let keys = keys.take_while(|(at, key)| {
        parts
            .iter()
            .all(|part| part.sorted_by.get(*at) == Some(key))
    });
    sorted_by(
        &all,
        keys.map(|(_, key)| (key.clone(), Direction::Ascending)),
    )
}

fn order_by(checker: &mut Checker, arguments: Arguments) -> Result<Term> {
    let Ok([unsorted, keys]) = <[_; 2]>::try_from(without_world(arguments)?) else {
        bail!("expected a subquery template and a list of keys")
    };
    let keys = convert(
        &checker.value(keys)?,
        &Type::list(Type::tuple([Type::String, Type::Bool])),
    )?;
    let key = |pair: &Value| {
        let ascends = pair.items()[1] == Value::Bool(true);
        Ok((
            text_of(&pair.items()[0])?,
            if ascends {
                Direction::Ascending
            } else {
                Direction::Descending
            },
        ))
    };
    let keys = checker
        .constant(&keys)?
        .items()
        .iter()
        .map(key)
        .collect::<Result<Vec<_>>>()?;
    template(1..=1, move |checker, _, span| {
        sorted_by(
            &single(&checker.instantiate(&unsorted, Vec::new(), span)?)?,
            keys.iter().cloned(),
        )
    })
}

fn sorted_by(rows: &Relation, keys: impl Iterator<Item = (String, Direction)>) -> Result<Relation> {
    let columns: Vec<_> = rows.named_values().collect();
    let key = |(name, direction): (String, _)| match columns.iter().find(|(own, _)| **own == name) {
        Some((_, value)) => Ok((grouping_key(value)?, direction)),
        None => {
            Err(Diagnostic::invalid(format!("unknown column `{name}`")).suggest(&name, &rows.names))
        }
    };
    let order = keys.map(key).collect::<Result<_>>()?;
    Ok(ordered(rows.plan.clone(), columns, order, None))
}
