//! Adding and removing Optional, checks that fail a query, and hints.

use bstr::ByteSlice;

use super::type_or_name;
use crate::columns::{Bitmap, Column};
use crate::functions::operators::{self, condition};
use crate::functions::{Call, Function, Term, builtins, convert, expected, scalar, term};
use crate::plan::{Expr, Kernel};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Wraps a value in Optional.
    "Just" = scalar("value", |call| Ok(call.value(0)?.just()));
    example "Just(1)" => "1";

    /// Wraps a value in Optional, unless it is Optional already.
    "AsOptional" = scalar("value", |call| Ok(call.value(0)?.or_null()));
    example "FormatType(TypeOf(AsOptional(Just(1))))" => "Int32?";

    /// Removes one Optional, and fails the query where the value is NULL. A value that is not
    /// Optional is given back as it is.
    "Unwrap" = term("value, message?", |call| match call.term(0)? {
        function @ Term::Function(_) => Ok(function),
        _ => unwrap(call).map(Term::Value),
    });
    example "Unwrap(6 / 2)" => "3";

    /// Gives the NULL of an Optional type.
    "Nothing" = scalar("type", |call| match call.ty(0)? {
        ty @ (Type::Optional(_) | Type::Null) => Ok(Expr::constant(ty, Value::Null)),
        ty => Err(expected("an Optional type", &ty).hint(format!("write Nothing({ty}?)"))),
    });
    example "Nothing(String?)" => "NULL";

    /// Gives the only value of type Void, which is the payload of every set.
    "Void" = scalar("", |_| Ok(Expr::void()));
    example "{1: Void()}" => "{1}";

    /// Gives the value, and fails the query on any row where the condition is false or NULL.
    "Ensure" = scalar("value, condition, message?", ensure);
    example "Ensure(5, 5 > 0, 'not positive')" => "5";

    /// Gives the value, and refuses the query unless it has just this type.
    "EnsureType" = scalar("value, type, message?", |call| {
        ensure_type(call, |value, ty| match value.ty() == ty {
            true => Ok(()),
            false => Err(expected(&ty.to_string(), value.ty())),
        })
    });
    example "EnsureType(1u, Uint32)" => "1";

    /// Gives the value unchanged, and refuses the query unless it converts to the type implicitly.
    "EnsureConvertibleTo" = scalar("value, type, message?", |call| {
        ensure_type(call, |value, ty| convert(value, ty).map(drop))
    });
    example "EnsureConvertibleTo(1, 'Double?')" => "1";

    /// Gives its argument. It tells YQL's optimiser that the argument cannot fail; here the
    /// argument is still computed only for the rows that reach it.
    "AssumeStrict" = scalar("value", |call| call.value(0));
    example "AssumeStrict(Unwrap(Just(2)))" => "2";

    /// Gives its first argument. In YQL it steers the optimiser, or the checks of linear types.
    "Opaque" | "AssumeNonStrict" | "ToDynamicLinear" | "FromDynamicLinear" | "LinearDestroy"
        = scalar("value, consumed...", |call| call.value(0));
    example "Opaque(2)" => "2";

    /// Calls a lambda of one argument, which in YQL ties mutable values to this call.
    "Block" = scalar("lambda", |call| call.apply(0, &[Expr::void()]));
    example "Block(($_) -> (1 + 1))" => "2";

    /// Gives its argument. It tells YQL's optimiser that a condition is mostly true.
    "Likely" = scalar("condition", |call| condition(&call.value(0)?));
    example "Likely(1 < 2)" => "true";

    /// Gives its argument, which is computed only for the rows that reach it.
    "WithSideEffects" = scalar("value", |call| Ok(pinned(call.value(0)?)));
    example "WithSideEffects(1 + 1)" => "2";

    /// Is WithSideEffects for the modes General and SemilatticeRT, and does nothing for None.
    "WithSideEffectsMode" = scalar("value, mode", |call| match call.text(1)?.as_str() {
        "General" | "SemilatticeRT" => Ok(pinned(call.value(0)?)),
        "None" => call.value(0),
        other => bail!("the mode must be General, SemilatticeRT or None, not `{other}`"),
    });
    example "WithSideEffectsMode(1 + 1, 'General')" => "2";

    /// Computes an expression before the query runs, and puts the result in as a literal.
    "EvaluateExpr" = term("expression", |call| match call.term(0)? {
        ty @ Term::Type(_) => Ok(ty),
        _ => {
            let value = call.value(0)?;
            Ok(Expr::constant(value.ty().clone(), call.constant(&value)?).into())
        }
    });
    example "EvaluateExpr(6 * 7)" => "42";

    /// Computes a string before the query runs, for use as a name.
    "EvaluateAtom" | "AsAtom" = scalar("text", |call| Ok(Expr::string(call.text(0)?)));
    example "EvaluateAtom('co' || 'lumn')" => "column";
};

fn unwrap(call: &mut Call<'_>) -> Result<Expr> {
    let value = call.value(0)?;
    let message = message_unless(call, 1, operators::not(&operators::is_null(&value)?)?)?;
    let item = match value.ty() {
        Type::Optional(item) => (**item).clone(),
        Type::Null => Type::Void,
        _ => return Ok(value),
    };
    let kernel = Kernel::new("Unwrap", [value, message], item.clone())
        .broadcasting()
        .detail(());
    Ok(kernel.try_run(move |input| {
        require(
            &input.args[0].valid_rows(),
            "Unwrap found NULL",
            &input.args[1],
        )?;
        Ok(input.args[0].clone().unwrapped(&item))
    }))
}

fn ensure(call: &mut Call<'_>) -> Result<Expr> {
    let (value, holds) = (call.value(0)?, condition(&call.value(1)?)?);
    let message = message_unless(call, 2, holds.clone())?;
    let check = Kernel::new("Ensure", [holds, message], Type::Void)
        .broadcasting()
        .try_run(|input| {
            require(
                &input.args[0].true_rows(),
                "the condition of Ensure does not hold",
                &input.args[1],
            )?;
            Ok(Column::unit(input.rows))
        });
    check.locate(&call.span);
    // The check comes first, since the value may fail for the very reason that it reports.
    let ty = value.ty().clone();
    Ok(Kernel::new("Ensure", [check, value], ty).try_run(|input| Ok(input.args[1].clone())))
}

/// The message argument as a String?, computed only for the rows that fail.
fn message_unless(call: &mut Call<'_>, index: usize, passes: Expr) -> Result<Expr> {
    let none = Expr::constant(Type::String.optional(), Value::Null);
    if index >= call.args.len() {
        return Ok(none);
    }
    let message = call.value_as(index, none.ty())?;
    Ok(match message.as_constant() {
        Some(_) => message,
        None => Expr::case(vec![(passes, none)], message),
    })
}

/// Fails with the message of the first row that does not pass.
fn require(passing: &Bitmap, failure: &str, messages: &Column) -> Result<()> {
    if passing.unset_bits() == 0 {
        return Ok(());
    }
    match messages
        .bytes()
        .get(passing.leading_ones().min(messages.len() - 1))
    {
        Some(message) => bail!("{failure}: {}", message.as_bstr()),
        None => bail!("{failure}"),
    }
}

fn ensure_type(call: &mut Call<'_>, check: fn(&Expr, &Type) -> Result<()>) -> Result<Expr> {
    let (value, ty) = (call.value(0)?, type_or_name(call, 1)?);
    let message = (call.args.len() > 2).then(|| call.text(2)).transpose()?;
    check(&value, &ty).map_err(|error| message.into_iter().fold(error, Diagnostic::context))?;
    Ok(value)
}

/// No rewrite moves a kernel that can fail past a filter or a join.
fn pinned(value: Expr) -> Expr {
    let ty = value.ty().clone();
    Kernel::new("WithSideEffects", [value], ty).try_run(|input| Ok(input.args[0].clone()))
}
