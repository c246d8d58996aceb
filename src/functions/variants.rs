//! Variants, enums and tagged values.
//!
//! The alternatives that were not chosen are always built as NULL, so that equal variants have
//! equal column forms.

use std::sync::Arc;

use hashbrown::HashMap;

use super::structs::position;
use super::{Call, Function, Term, builtins, convert, expected, scalar, unify};
use crate::columns::{Bitmap, Column};
use crate::plan::{Expr, Kernel};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// A variant of the given type that holds a value as the alternative with this name or index.
    "Variant" = scalar("value, alternative, type", |call| {
        variant(&call.value(0)?, &call.label(1)?, call.ty(2)?)
    });
    example "Variant(5, 'n', Variant<n: Int32, s: String>).n" => "5";

    /// A variant with only this alternative. It converts to any variant that has it too.
    "AsVariant" = scalar("value, name", |call| lone(&call.value(0)?, &call.text(1)?));
    example "FormatType(TypeOf(AsVariant(5, 'n')))" => "Variant<'n':Int32>";

    /// The value of an enum type that has this name.
    "Enum" = scalar("name, type", |call| variant(&Expr::void(), &call.text(0)?, call.ty(1)?));
    example "Way(Enum('off', Enum<off, idle>))" => "off";

    /// An enum with only this name. It converts to any enum that has it too.
    "AsEnum" = scalar("name", |call| lone(&Expr::void(), &call.text(0)?));
    example "FormatType(TypeOf(AsEnum('off')))" => "Enum<'off'>";

    /// Like Variant for a type whose alternatives are alike, but the name or index is computed.
    /// An unknown one gives NULL.
    "DynamicVariant" = scalar("value, alternative, type", dynamic_variant);
    example "Way(DynamicVariant(5, 0u + 1u, Variant<Int32, Int32>))" => "1";

    /// The name of the alternative that a variant holds, or its index for one over a tuple.
    "Way" = scalar("variant", way);
    example "Way(Variant('x', '1', Variant<Int32, String>))" => "1";

    /// The value in a variant whose alternatives all have the same type.
    "VariantItem" = scalar("variant", variant_item);
    example "VariantItem(Variant(5, 'b', Variant<a: Int32, b: Int32>))" => "5";

    /// Applies the lambda for the alternative that a variant holds. Lambdas are given in order
    /// for a variant over a tuple, and as `lambda AS name` for one over a struct.
    "Visit" = scalar("variant, lambdas...", |call| visit(call, None));
    example "Visit(Variant('abc', '1', Variant<Uint32, String>), ($n) -> ($n), ($s) -> (LEN($s)))"
        => "3";

    /// Like Visit, but gives the default for an alternative that has no lambda.
    "VisitOrDefault" = scalar("variant, default, lambdas...", |call| {
        let default = call.value(1)?;
        visit(call, Some(default))
    });
    example "VisitOrDefault(Enum('b', Enum<a, b>), 0, ($_) -> (1) AS a)" => "0";

    /// Marks a value's type with a tag.
    "AsTagged" = scalar("value, tag", as_tagged);
    example "FormatType(TypeOf(AsTagged(1, 'id')))" => "Tagged<Int32,'id'>";

    /// Removes a tag from a value's type, which must be this one.
    "Untag" = scalar("value, tag", untag);
    example "Untag(AsTagged(1, 'id'), 'id') + 1" => "2";
};

/// What `$v.name` and `$v.0` give: the value if the variant holds that alternative, else NULL.
pub fn alternative(variant: &Expr, name_or_index: &str) -> Result<Expr> {
    Expr::lift(std::slice::from_ref(variant), |variant| {
        let index = position(underlying(variant[0].ty())?, name_or_index)?;
        alternative_at(&variant[0], index)
    })
}

fn alternative_at(variant: &Expr, index: usize) -> Result<Expr> {
    let item = underlying(variant.ty())?.parts()[index].clone();
    let kernel = Kernel::new("Guess", [variant.clone()], item.clone().optional());
    Ok(kernel.detail(index).cheap().run(move |input| {
        let chosen = choosing(&input.args[0].field(0), index);
        let values = input.args[0].field(index + 1);
        values.just(&item).masked(Some(&chosen))
    }))
}

/// The rows whose index of an alternative is this one.
fn choosing(indexes: &Column, index: usize) -> Bitmap {
    let each = indexes.values::<u32>().iter();
    each.map(|&chosen| chosen as usize == index).collect()
}

fn underlying(variant: &Type) -> Result<&Type> {
    match variant {
        Type::Variant(underlying) => Ok(underlying),
        other => Err(expected("a variant", other)),
    }
}

/// A value of the variant type `ty`.
pub fn variant(value: &Expr, label: &str, ty: Type) -> Result<Expr> {
    let chosen = position(underlying(&ty)?, label)?;
    let mut fields = vec![Expr::integer(Type::Uint32, chosen as u32)];
    for (index, alternative) in underlying(&ty)?.parts().into_iter().enumerate() {
        fields.push(match index == chosen {
            true => convert(value, alternative)?,
            false => Expr::constant(alternative.clone(), Value::Null),
        });
    }
    Ok(Expr::record(ty, fields))
}

fn lone(value: &Expr, name: &str) -> Result<Expr> {
    let members = Type::structure([Member::new(name, value.ty().clone())]);
    variant(value, name, Type::Variant(Arc::new(members)))
}

/// The one type of all alternatives.
fn common_item(variant: &Type) -> Result<Type> {
    match underlying(variant)?.parts().split_first() {
        Some((first, rest)) if rest.iter().all(|other| other == first) => Ok(Type::clone(first)),
        _ => Err(expected("alternatives of one type", variant)),
    }
}

fn dynamic_variant(call: &mut Call<'_>) -> Result<Expr> {
    let ty = call.ty(2)?;
    let value = call.value_as(0, &common_item(&ty)?)?;
    let count = underlying(&ty)?.parts().len();
    let index = match underlying(&ty)? {
        Type::Struct(members) => {
            let names = members.iter().map(|member| member.name.as_bytes().to_vec());
            let indexes: HashMap<_, u32> = names.zip(0..).collect();
            let name = call.value_as(1, &Type::String.optional())?;
            let kernel = call.kernel([name], Type::Uint32.optional());
            kernel.run(move |input| {
                let names = input.args[0].bytes().iter();
                Column::from_options(names.map(|name| indexes.get(name?).copied()))
            })
        }
        _ => call.value_as(1, &Type::Uint32.optional())?,
    };
    Ok(call
        .kernel([index, value], ty.optional())
        .run(move |input| {
            let (indexes, values) = (&input.args[0], &input.args[1]);
            let known = indexes
                .values::<u32>()
                .iter()
                .map(|&i| (i as usize) < count);
            let known = &known.collect::<Bitmap>() & &indexes.valid_rows();
            let alternatives =
                (0..count).map(|index| values.masked(Some(&choosing(indexes, index))));
            let fields = [indexes.clone()].into_iter().chain(alternatives);
            Column::from_fields(input.rows, fields.collect()).masked(Some(&known))
        }))
}

fn way(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |variant| {
        let alternatives = underlying(variant[0].ty())?;
        let index = variant[0].form_field(0, Type::Uint32);
        let Type::Struct(members) = alternatives else {
            return Ok(index);
        };
        let names: Vec<_> = members.iter().map(|m| Value::from(&*m.name)).collect();
        let kernel = Kernel::new("Way", [index], Type::Utf8).detail(&names);
        let names = Column::from_values(&Type::Utf8, &names);
        Ok(kernel.run(move |input| names.take(input.args[0].values())))
    })
}

/// Applies `handle` to the index and the value of the alternative that each row holds, and
/// brings the results to a common type.
pub(super) fn dispatch(
    variant: &Expr,
    mut handle: impl FnMut(usize, &Expr) -> Result<Expr>,
) -> Result<Expr> {
    let count = underlying(variant.ty())?.parts().len();
    let guards = (0..count).map(|index| alternative_at(variant, index));
    let guards = guards.collect::<Result<Vec<_>>>()?;
    let results = guards.iter().enumerate();
    let results = results.map(|(index, guard)| handle(index, &guard.assume_present()));
    let results = unify(&results.collect::<Result<Vec<_>>>()?)?;
    let branches = guards.into_iter().zip(results);
    let branches = branches.map(|(guard, result)| Expr::lift(&[guard], |_| Ok(result.just())));
    let mut branches = branches.collect::<Result<Vec<_>>>()?;
    let last = branches.pop();
    let last = last.ok_or_else(|| expected("a variant with alternatives", variant.ty()))?;
    Ok(Expr::coalesce(branches, last).assume_present())
}

fn variant_item(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |variant| {
        common_item(variant[0].ty())?;
        dispatch(&variant[0], |_, value| Ok(value.clone()))
    })
}

fn visit(call: &mut Call<'_>, default: Option<Expr>) -> Result<Expr> {
    let positional = call.args[1 + usize::from(default.is_some())..].iter();
    let positional = positional.enumerate();
    let positional = positional.map(|(index, term)| (index.to_string().into(), term.clone()));
    let mut given: Vec<(Arc<str>, Term)> = positional.collect();
    given.append(&mut call.named);
    Expr::lift(&[call.value(0)?], |variant| {
        let alternatives = underlying(variant[0].ty())?;
        let mut handlers = HashMap::new();
        for (label, handler) in given {
            let index = position(alternatives, &label)?;
            if handlers.insert(index, handler).is_some() {
                bail!("there are two lambdas for `{label}`");
            }
        }
        dispatch(&variant[0], |index, value| {
            let Some(handler) = handlers.get(&index) else {
                let label = label_at(alternatives, index);
                let missing = Diagnostic::invalid(format!("there is no lambda for `{label}`"));
                return default.clone().ok_or(missing);
            };
            let result = handler.apply(call.cx, vec![value.clone().into()], &call.span)?;
            call.cx.value(result)
        })
    })
}

/// The name of a struct's member, or the index of a tuple's element as text.
pub(super) fn label_at(record: &Type, index: usize) -> String {
    match record {
        Type::Struct(members) => members[index].name.to_string(),
        _ => index.to_string(),
    }
}

fn as_tagged(call: &mut Call<'_>) -> Result<Expr> {
    let (value, tag) = (call.value(0)?, call.text(1)?);
    Ok(value.relabel(Type::Tagged(Arc::new(value.ty().clone()), tag.into())))
}

fn untag(call: &mut Call<'_>) -> Result<Expr> {
    let (value, tag) = (call.value(0)?, call.text(1)?);
    let untagged = |ty: &Type| match ty {
        Type::Tagged(inner, found) if **found == *tag => Ok(Type::clone(inner)),
        other => Err(expected(&format!("a value tagged '{tag}'"), other)),
    };
    Ok(value.relabel(match value.ty() {
        Type::Null => Type::Null,
        Type::Optional(tagged) => untagged(tagged)?.optional(),
        tagged => untagged(tagged)?,
    }))
}
