//! Functions that apply a lambda to each part of a struct or tuple, whose types may all differ.

use super::parts;
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::Expr;
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Applies a lambda to each member of a struct or element of a tuple.
    "StaticMap" = scalar("record, lambda", static_map);
    example "StaticMap((1, true), ($x) -> (CAST($x AS String)))" => r#"("1", "true")"#;

    /// Makes tuples of the matching parts of structs with equal names, or equally long tuples.
    "StaticZip" = scalar("record, more...", static_zip);
    example "StaticZip(<|a: 1, b: 2|>, <|a: 3, b: 4|>)" => "<|a: (1, 3), b: (2, 4)|>";

    /// Folds the parts of a struct or tuple with `update(part, state)`. The state may change type.
    "StaticFold" = scalar("record, initial, update", static_fold);
    example "StaticFold((1, 2.5), 0, ($x, $sum) -> ($sum + $x))" => "3.5";

    /// Like StaticFold, but the first state is `init(first part)`. With no parts it gives NULL.
    "StaticFold1" = scalar("record, init, update", static_fold1);
    example "StaticFold1((1, 2.5), ($x) -> (-$x), ($x, $sum) -> ($sum + $x))" => "1.5";
};

/// A struct with the names of `model`, or a tuple if that is one.
fn shaped_like(model: &Expr, parts: Vec<Expr>) -> Expr {
    match model.ty() {
        Type::Struct(members) => Expr::structure(members.iter().map(|m| m.name.clone()).zip(parts)),
        _ => Expr::tuple(parts),
    }
}

fn static_map(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |record| {
        let parts = parts(&record[0])?.into_iter();
        let mapped = parts.map(|part| call.apply(1, &[part]));
        Ok(shaped_like(&record[0], mapped.collect::<Result<_>>()?))
    })
}

fn static_zip(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&call.values(0)?, |records| {
        let shape = |record: &Expr| {
            let blanks = vec![Expr::void(); parts(record)?.len()];
            Ok::<_, Diagnostic>(shaped_like(record, blanks))
        };
        let (first, model) = (records[0].ty(), shape(&records[0])?);
        for other in records {
            if shape(other)? != model {
                bail!("{first} and {} have different parts", other.ty());
            }
        }
        let zip = |index| Expr::tuple(records.iter().map(|each| each.field(index)).collect());
        let zipped = (0..first.parts().len()).map(zip);
        Ok(shaped_like(&model, zipped.collect()))
    })
}

fn static_fold(call: &mut Call<'_>) -> Result<Expr> {
    let initial = call.value(1)?;
    Expr::lift(&[call.value(0)?], |record| {
        let mut parts = parts(&record[0])?.into_iter();
        parts.try_fold(initial, |state, part| call.apply(2, &[part, state]))
    })
}

fn static_fold1(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |record| {
        let mut parts = parts(&record[0])?.into_iter();
        let Some(first) = parts.next() else {
            return Ok(Expr::null());
        };
        let initial = call.apply(1, &[first])?;
        parts.try_fold(initial, |state, part| call.apply(2, &[part, state]))
    })
}
