//! The type rule of UDAF, an aggregate made of the user's lambdas.

use super::runs::{Runs, Shape};
use super::{map_present, settled};
use crate::functions::{Aggregates, Call, Term, convert};
use crate::plan::{Aggregation, Expr, Lambda, Variable};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

/// The callables, in the order that they follow the aggregated value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Create = 1,
    Add,
    Merge,
    Result,
    Serialize,
    Deserialize,
    Default,
}

pub fn udaf(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = call.value(0)?;
    if *value.ty() == Type::Null {
        return Ok(default(call, &Type::Null)?.unwrap_or(value));
    }
    let item = value.ty().required().clone();
    let create = lambda(call, Role::Create, [&item], None)?;
    let state = create.body.ty().clone();
    let add = lambda(call, Role::Add, [&state, &item], Some(&state))?;
    let serialize = lambda(call, Role::Serialize, [&state], None)?;
    let saved = serialize.body.ty().clone();
    let deserialize = lambda(call, Role::Deserialize, [&saved], Some(&state))?;
    let mut lambdas = vec![create, add, serialize, deserialize];
    let can_merge = given(call, Role::Merge).is_some();
    if can_merge {
        lambdas.push(lambda(call, Role::Merge, [&state, &state], Some(&state))?);
    }

    let (args, saved_or_null) = (vec![value.or_null()], saved.clone().optional());
    let shape = Shape {
        item,
        state: state.clone(),
        saved,
        can_merge,
    };
    let start = move || Box::new(Runs::new(shape.clone())) as _;
    let mut aggregation = Aggregation::new("UDAF", args, saved_or_null, (), start);
    aggregation.lambdas = lambdas;
    let saved = settled(aggregates.state(aggregation), &value, aggregates.size);
    let result = map_present(&saved, |saved| {
        let state = apply(
            call,
            Role::Deserialize,
            std::slice::from_ref(saved),
            Some(&state),
        )?;
        let result = apply(call, Role::Result, &[state], None)?;
        // As in YQL, an Optional result stays apart from the NULL for no values.
        Ok(if value.ty().is_optional() {
            result.just()
        } else {
            result
        })
    })?;
    with_default(call, result)
}

fn with_default(call: &mut Call<'_>, result: Expr) -> Result<Expr> {
    let Some(default) = default(call, result.ty())? else {
        return Ok(result);
    };
    let (plain, optional) = (result.ty().required(), result.ty());
    let converted = convert(&default, plain).or_else(|_| convert(&default, optional));
    let Ok(default) = converted else {
        bail!("the default is {}, but the result is {plain}", default.ty());
    };
    Ok(match result.ty() {
        Type::Optional(item) if default.ty() == &**item && item.is_nullable() => {
            Expr::coalesce(vec![result], default.just()).assume_present()
        }
        Type::Optional(_) => Expr::coalesce(vec![result], default),
        _ => result,
    })
}

/// The result for no values: a value, or a lambda of nothing or of the result's type.
fn default(call: &mut Call<'_>, result: &Type) -> Result<Option<Expr>> {
    let Some(mut default) = given(call, Role::Default) else {
        return Ok(None);
    };
    if let Term::Function(function) = &default {
        let ty = (!function.arity().contains(&0)).then(|| result.required().clone().into());
        default = default.apply(call.cx, ty.into_iter().collect(), &call.span)?;
    }
    Ok(Some(call.cx.value(default)?).filter(|default| *default.ty() != Type::Null))
}

/// An argument that is there and is not NULL.
fn given(call: &Call<'_>, role: Role) -> Option<Term> {
    let is_null = |term: &Term| matches!(term, Term::Value(value) if *value.ty() == Type::Null);
    call.args
        .get(role as usize)
        .filter(|term| !is_null(term))
        .cloned()
}

fn lambda<const N: usize>(
    call: &mut Call<'_>,
    role: Role,
    types: [&Type; N],
    state: Option<&Type>,
) -> Result<Lambda> {
    let parameters = types.map(|ty| Variable::new(ty.clone())).to_vec();
    let values: Vec<_> = parameters.iter().map(Variable::expr).collect();
    let body = apply(call, role, &values, state)?;
    Ok(Lambda { parameters, body })
}

/// Inlines a callable, which must give a `state` where that is set. One left out changes nothing.
fn apply(call: &mut Call<'_>, role: Role, values: &[Expr], state: Option<&Type>) -> Result<Expr> {
    let (name, takes_parent) = match role {
        Role::Create => ("create", true),
        Role::Add => ("add", true),
        Role::Merge => ("merge", false),
        Role::Serialize => ("serialize", false),
        Role::Deserialize => ("deserialize", false),
        Role::Result | Role::Default => ("result", false),
    };
    let result = match given(call, role) {
        None if !takes_parent => values[0].clone(),
        Some(Term::Function(function)) => {
            let wants_more = function.arity().contains(&(values.len() + 1));
            let parent = (takes_parent && wants_more && function.ty().is_none()).then(Expr::void);
            let values: Vec<_> = values.iter().cloned().chain(parent).collect();
            call.apply(role as usize, &values)?
        }
        _ => bail!(
            "`{name}` must be a lambda, but is {}",
            call.term(role as usize)?.describe()
        ),
    };
    let Some(state) = state else {
        return Ok(result);
    };
    convert(&result, state).map_err(|_| {
        let found = result.ty();
        Diagnostic::invalid(format!(
            "`{name}` gives {found}, but `create` gives {state}"
        ))
        .hint("the state must have one type throughout")
    })
}
