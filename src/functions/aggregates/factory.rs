//! Aggregation factories: aggregates as values, to transform and to apply to columns and lists.

use std::rc::Rc;

use super::map_present;
use super::nested::{Reduction, map_fields};
use super::numeric::{as_double, count_present};
use crate::columns::{Bitmap, Column};
use crate::functions::registry::{self, Builtin};
use crate::functions::rows::per_row;
use crate::functions::{
    Aggregates, Arguments, Call, Function, GroupSize, Opaque, Term, builtins, expected, scalar,
    term,
};
use crate::plan::{Expr, Kernel, Lambda, Variable};
use crate::types::Type;
use crate::{Diagnostic, Result, bail, with_stack};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Makes a value of the aggregate function with this name, for AGGREGATE_BY and the like.
    /// Further arguments are those that follow the aggregated values.
    "AggregationFactory" = term("name, arguments...", new_factory);
    example "ListAggregate([3, 1, 2], AggregationFactory('TOP', 2))" => "[3, 2]";

    /// A factory that passes each value through a lambda before aggregating it.
    "AggregateTransformInput" = term("factory, lambda", |call| wrap(call, Factory::Input));
    example "ListAggregate([1, 2], AggregateTransformInput(AggregationFactory('SUM'), ($x) -> ($x * $x)))" => "5";

    /// A factory that passes its result through a lambda. For no values it gives NULL.
    "AggregateTransformOutput" = term("factory, lambda", |call| wrap(call, Factory::Output));
    example "ListAggregate([1, 2], AggregateTransformOutput(AggregationFactory('SUM'), ($x) -> (-$x)))" => "-3";

    /// A factory that takes lists and aggregates their items.
    "AggregateFlatten" = term("factory", |call| Ok(Factory::Flatten(factory(call, 0)?).into()));
    example "ListAggregate([[1, 2], [3]], AggregateFlatten(AggregationFactory('SUM')))" => "6";

    /// Applies an aggregation factory to the items of a list.
    "ListAggregate" = scalar("list, factory", list_aggregate);
    example "ListAggregate([1, 2, 6], AggregationFactory('AVG'))" => "3";

    /// Applies an aggregation factory to each list in a dictionary. Empty lists are left out.
    "DictAggregate" = scalar("dict, factory", dict_aggregate);
    example "DictAggregate({'a': [1, 2], 'b': [5]}, AggregationFactory('SUM'))" => "{\"a\": 3, \"b\": 5}";
};

enum Factory {
    Builtin(&'static Builtin, Vec<Term>),
    Input(Rc<Factory>, Term),
    Output(Rc<Factory>, Term),
    Flatten(Rc<Factory>),
}

struct Handle(Rc<Factory>);

impl Opaque for Handle {
    fn describe(&self) -> &'static str {
        "an aggregation factory"
    }
}

impl From<Factory> for Term {
    fn from(factory: Factory) -> Self {
        Self::Other(Rc::new(Handle(Rc::new(factory))))
    }
}

fn factory(call: &Call<'_>, index: usize) -> Result<Rc<Factory>> {
    let term = call.term(index)?;
    match term.downcast() {
        Some(Handle(factory)) => Ok(factory.clone()),
        None => bail!(
            "argument {} must be an aggregation factory, but is {}",
            index + 1,
            term.describe()
        ),
    }
}

fn new_factory(call: &mut Call<'_>) -> Result<Term> {
    let name = call.text(0)?;
    let is_aggregate = |builtin: &&Builtin| builtin.as_aggregate().is_some();
    let Some(builtin) = registry::find(&name).filter(is_aggregate) else {
        let names = super::FUNCTIONS.iter().flat_map(|function| function.names);
        let message = format!("there is no aggregate function `{name}`");
        return Err(Diagnostic::invalid(message).suggest(&name, names));
    };
    Ok(Factory::Builtin(builtin, call.args[1..].to_vec()).into())
}

fn wrap(call: &mut Call<'_>, wrapper: fn(Rc<Factory>, Term) -> Factory) -> Result<Term> {
    match call.term(1)? {
        lambda @ Term::Function(_) => Ok(wrapper(factory(call, 0)?, lambda).into()),
        other => bail!("argument 2 must be a lambda, but is {}", other.describe()),
    }
}

pub(super) fn aggregate_by(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = call.value(0)?;
    factory(call, 1)?.apply(call, &value, aggregates)
}

pub(super) fn multi_aggregate_by(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let (values, factory) = (call.value(0)?, factory(call, 1)?);
    match values.ty().required() {
        Type::List(item) => {
            let reduction = factory.reduction(call, item, GroupSize::NeverEmpty)?;
            reduction.of_each_place(values, aggregates)
        }
        Type::Tuple(_) | Type::Struct(_) => null_for_no_rows(aggregates, |aggregates| {
            map_fields(&values, |field| factory.apply(call, field, aggregates))
        }),
        other => Err(expected("a struct, tuple or list", other)),
    }
}

fn list_aggregate(call: &mut Call<'_>) -> Result<Expr> {
    let (list, factory) = (call.value(0)?, factory(call, 1)?);
    match list.ty().required() {
        Type::Null | Type::EmptyList => Ok(Expr::null()),
        Type::List(item) | Type::Stream(item) => Ok(factory
            .reduction(call, item, GroupSize::MayBeEmpty)?
            .of_list(list)),
        other => Err(expected("a list", other)),
    }
}

fn dict_aggregate(call: &mut Call<'_>) -> Result<Expr> {
    let factory = factory(call, 1)?;
    map_present(&call.value(0)?, |dict| {
        let (key, list, item) = match dict.ty() {
            Type::EmptyDict => return Ok(dict.clone()),
            Type::Dict(key, list) if let Some(item) = list.required().item() => (key, list, item),
            other => return Err(expected("a dictionary of lists", other)),
        };
        let list = Variable::new((**list).clone());
        let reduction = factory.reduction(call, item, GroupSize::NeverEmpty)?;
        let (body, parameters) = (reduction.of_list(list.expr()), vec![list]);
        let kernel = call.kernel(
            [dict.clone()],
            Type::dict((**key).clone(), body.ty().clone()),
        );
        Ok(kernel
            .lambda(Lambda { parameters, body })
            .run_lambdas(|input| {
                let dicts = input.args[0].lists();
                let lists = dicts.items().field(1).lists();
                let has_items: Bitmap = lists.ranges().map(|range| !range.is_empty()).collect();
                let dicts = dicts.retain(&has_items).lists();
                let (keys, lists) = (dicts.items().field(0), dicts.items().field(1));
                let results = input.lambdas.apply(0, &[lists], &dicts.parents())?;
                Ok(dicts.with_items(Column::from_fields(keys.len(), vec![keys, results])))
            }))
    })
}

impl Factory {
    fn apply(
        &self,
        call: &mut Call<'_>,
        value: &Expr,
        aggregates: &mut Aggregates,
    ) -> Result<Expr> {
        with_stack(|| match self {
            Self::Builtin(builtin, constants) => {
                let (parameters, rule) =
                    builtin.as_aggregate().expect("a factory checked its name");
                let values = aggregated_values(value, parameters)?
                    .into_iter()
                    .map(Term::Value);
                let arguments = Arguments {
                    positional: values.chain(constants.iter().cloned()).collect(),
                    named: Vec::new(),
                    span: call.span.clone(),
                };
                let name = (builtin.name, parameters);
                Call::bind(call.cx, name, arguments, |call| rule(call, aggregates))
            }
            Self::Input(inner, lambda) => {
                let value = transform(call, lambda, value.clone())?;
                inner.apply(call, &value, aggregates)
            }
            Self::Output(inner, lambda) => null_for_no_rows(aggregates, |aggregates| {
                let result = inner.apply(call, value, aggregates)?;
                transform(call, lambda, result)
            }),
            Self::Flatten(inner) => {
                let Some(item) = value.ty().required().item() else {
                    return Err(expected("a list to flatten", value.ty()));
                };
                let reduction = Reduction::new(item, GroupSize::NeverEmpty, |item, aggregates| {
                    let result = inner.apply(call, &item, aggregates)?;
                    Ok(if_any_rows(result.just(), aggregates))
                })?;
                Ok(reduction.of_all_lists(value.clone(), aggregates))
            }
        })
    }

    fn reduction(&self, call: &mut Call<'_>, item: &Type, size: GroupSize) -> Result<Reduction> {
        Reduction::new(item, size, |item, aggregates| {
            self.apply(call, &item, aggregates)
        })
    }
}

fn transform(call: &mut Call<'_>, lambda: &Term, value: Expr) -> Result<Expr> {
    let result = lambda.apply(call.cx, vec![value.into()], &call.span)?;
    call.cx.value(result)
}

/// Takes a tuple apart for an aggregate whose second parameter is read from the rows too.
fn aggregated_values(value: &Expr, parameters: &str) -> Result<Vec<Expr>> {
    let second = parameters.split(", ").nth(1).unwrap_or_default();
    let is_pair = matches!(value.ty().required(), Type::Tuple(items) if items.len() == 2);
    let field = |index| map_present(value, |pair| Ok(pair.field(index)));
    match second {
        "weight?" if is_pair => Ok(vec![field(0)?, as_double(&field(1)?)?]),
        "condition" | "key" if is_pair => Ok(vec![field(0)?, field(1)?]),
        // These aggregates would take the fields of a NULL pair for zeros.
        "other" if is_pair && !value.ty().is_optional() => Ok(vec![field(0)?, field(1)?]),
        "condition" | "key" | "other" => Err(expected(
            &format!("a tuple of (value, {second})"),
            value.ty(),
        )),
        _ => Ok(vec![value.clone()]),
    }
}

/// Types `rule` as if every group had rows, and gives NULL for one that has none.
fn null_for_no_rows(
    aggregates: &mut Aggregates,
    rule: impl FnOnce(&mut Aggregates) -> Result<Expr>,
) -> Result<Expr> {
    let size = std::mem::replace(&mut aggregates.size, GroupSize::NeverEmpty);
    let result = rule(aggregates);
    aggregates.size = size;
    Ok(match size {
        GroupSize::NeverEmpty => result?,
        GroupSize::MayBeEmpty => if_any_rows(result?.or_null(), aggregates),
    })
}

/// Evaluates an Optional result only for the groups that have rows.
fn if_any_rows(result: Expr, aggregates: &mut Aggregates) -> Expr {
    let rows = [count_present(&Expr::void(), aggregates)];
    let rows = Kernel::new("NonZero", rows, Type::Uint64.optional()).run_lambdas(
        |input| per_row!(input, (rows: u64) -> Option<u64> { (rows > 0).then_some(rows) }),
    );
    let Ok(result) = Expr::lift(&[rows], |_| Ok::<_, std::convert::Infallible>(result));
    result
}
