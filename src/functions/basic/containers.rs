//! Functions that build a container from their arguments.

use std::rc::Rc;

use crate::functions::{Bundle, Call, Function, Term, builtins, expected, operators, scalar, term};
use crate::plan::Expr;
use crate::types::conversion::{Cast, cast_between, count_range};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

/// YQL's code for the warning that an implicit conversion can change a number.
const IMPLICIT_BITCAST: u32 = 1107;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Builds a tuple, as `(a, b)` does.
    "AsTuple" = term("items...", |call| {
        let items = call.args.clone();
        Ok(values(call, &items).map_or_else(|| bundle(Bundle::Tuple(items)), |items| Expr::tuple(items).into()))
    });
    example "AsTuple(1, 'a')" => "(1, \"a\")";

    /// Builds a struct from arguments written as `value AS name`.
    "AsStruct" = term("value AS name...", structure);
    example "AsStruct(2 AS b, 1 AS a)" => "<|a: 1, b: 2|>";

    /// Builds a list whose items take their common type, as `[a, b]` does.
    "AsList" = term("items...", |call| list(call, Types::Common));
    example "AsList(1, 2.5)" => "[1, 2.5]";

    /// Builds a list from items that all have one type.
    "AsListStrict" = term("items...", |call| list(call, Types::Same));
    example "AsListStrict(1, 2)" => "[1, 2]";

    /// Builds a dictionary from pairs of a key and a payload. Of equal keys the first stays.
    "AsDict" = scalar("pairs...", |call| dict(call, Types::Common));
    example "AsDict(('b', 1), ('a', 2), ('b', 3))" => "{\"a\": 2, \"b\": 1}";

    /// Builds a dictionary from pairs that all have one type.
    "AsDictStrict" = scalar("pairs...", |call| dict(call, Types::Same));
    example "AsDictStrict((1, 'one'))" => "{1: \"one\"}";

    /// Builds a set whose keys take their common type, as `{a, b}` does.
    "AsSet" = scalar("keys...", |call| set(call, Types::Common));
    example "AsSet(3, 1, 3)" => "{1, 3}";

    /// Builds a set from keys that all have one type.
    "AsSetStrict" = scalar("keys...", |call| set(call, Types::Same));
    example "AsSetStrict(3, 1)" => "{1, 3}";
};

/// What the items' types must have to do with each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Types {
    Common,
    Same,
}

/// The terms as values, unless one of them is a type, a function or the like.
fn values(call: &mut Call<'_>, terms: &[Term]) -> Option<Vec<Expr>> {
    terms
        .iter()
        .map(|term| call.cx.value(term.clone()).ok())
        .collect()
}

fn bundle(parts: Bundle) -> Term {
    Term::Bundle(Rc::new(parts))
}

fn structure(call: &mut Call<'_>) -> Result<Term> {
    let mut members = std::mem::take(&mut call.named);
    members.sort_by(|a, b| a.0.cmp(&b.0));
    if let Some(pair) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        bail!("the member `{}` is given twice", pair[0].0);
    }
    let (names, terms): (Vec<_>, Vec<_>) = members.iter().cloned().unzip();
    Ok(match values(call, &terms) {
        Some(values) => Expr::structure(names.into_iter().zip(values)).into(),
        None => bundle(Bundle::Struct(members)),
    })
}

fn list(call: &mut Call<'_>, types: Types) -> Result<Term> {
    let terms = call.args.clone();
    let Some(items) = values(call, &terms) else {
        return Ok(bundle(Bundle::List(terms)));
    };
    Ok(collect(call, &items, types, operators::list)?.into())
}

fn set(call: &mut Call<'_>, types: Types) -> Result<Expr> {
    let keys = call.values(0)?;
    collect(call, &keys, types, operators::set)
}

fn dict(call: &mut Call<'_>, types: Types) -> Result<Expr> {
    let pairs = call.values(0)?;
    collect(call, &pairs, types, |pairs| {
        let entry = |pair: &Expr| match pair.ty() {
            Type::Tuple(parts) if parts.len() == 2 => Ok((pair.field(0), pair.field(1))),
            other => Err(expected("a tuple of a key and a payload", other)),
        };
        operators::dict(&pairs.iter().map(entry).collect::<Result<Vec<_>>>()?)
    })
}

fn collect(
    call: &mut Call<'_>,
    items: &[Expr],
    types: Types,
    build: fn(&[Expr]) -> Result<Expr>,
) -> Result<Expr> {
    let differing = items.windows(2).find(|pair| pair[0].ty() != pair[1].ty());
    if let (Types::Same, Some([a, b])) = (types, differing) {
        bail!(
            "the arguments must have one type, but are {} and {}",
            a.ty(),
            b.ty()
        );
    }
    let container = build(items)?;
    if let Some(to) = container.ty().parts().first().map(|ty| ty.required())
        && let Some(item) = items.iter().find(|item| may_wrap(item, to))
    {
        let message = format!("converting {} to {to} can change the number", item.ty());
        let warning = Diagnostic::warning(message).hint("use CAST or BITCAST");
        call.cx.warn(IMPLICIT_BITCAST, warning.at(&call.span))?;
    }
    Ok(container)
}

fn may_wrap(item: &Expr, to: &Type) -> bool {
    match item.as_constant() {
        _ if !to.is_integer() => false,
        Some(Value::Int(number)) => count_range(to).is_some_and(|range| !range.contains(number)),
        Some(_) => false,
        None => cast_between(item.ty().required(), to) == Some(Cast::MayFail),
    }
}
