//! Functions that build types and take them apart while the query is checked.

use std::sync::Arc;

use super::handles::{self, Handle};
use crate::functions::distinct::once_per_distinct;
use crate::functions::rows::per_row;
use crate::functions::structs::position;
use crate::functions::{Call, Function, Term, builtins, expected, scalar, term};
use crate::plan::Expr;
use crate::types::{Member, Parameter, Signature, Type, decimal};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// A type or a type handle as text.
    "FormatType" = scalar("type", format_type);
    example "FormatType(Dict<String, Int32?>)" => "Dict<String,Int32?>";

    /// The type that a text spells.
    "ParseType" = term("text", |call| Ok(call.type_or_text(0)?.into()));
    example "FormatType(ParseType('Optional<Bool>'))" => "Bool?";

    /// The type of an expression, which is not computed.
    "TypeOf" = term("value", type_of);
    example "FormatType(TypeOf(1 / 2))" => "Int32?";

    /// A stand-in for a value of a type, for use inside TypeOf. Computing it fails the query.
    "InstanceOf" = scalar("type", instance_of);
    example "FormatType(TypeOf(InstanceOf(Int32) + InstanceOf(Float)))" => "Float";

    /// The primitive type with this name. Decimal also takes its precision and scale.
    "DataType" = term("name, parameters...", |call| {
        let words = (0..call.args.len()).map(|index| call.label(index));
        Ok(data_type(&words.collect::<Result<Vec<_>>>()?)?.into())
    });
    example "FormatType(DataType('Decimal', '10', '2'))" => "Decimal(10,2)";

    /// The type `T?`.
    "OptionalType" = term("type", |call| Ok(call.ty(0)?.optional().into()));
    example "FormatType(OptionalType(Bool))" => "Bool?";

    /// The type `T?`, unless `T` is Optional already.
    "AsOptionalType" = term("type", |call| Ok(call.ty(0)?.or_null().into()));
    example "FormatType(AsOptionalType(Bool?))" => "Bool?";

    /// The type `List<T>`.
    "ListType" = term("type", |call| Ok(Type::list(call.ty(0)?).into()));
    example "FormatType(ListType(Bool))" => "List<Bool>";

    /// The type `Stream<T>`.
    "StreamType" = term("type", |call| Ok(Type::Stream(call.ty(0)?.into()).into()));
    example "FormatType(StreamType(Bool))" => "Stream<Bool>";

    /// The type `Dict<K,V>`.
    "DictType" = term("key, payload", |call| Ok(dict_type(call.ty(0)?, call.ty(1)?)?.into()));
    example "FormatType(DictType(String, Bool))" => "Dict<String,Bool>";

    /// The type of a tuple with these elements.
    "TupleType" = term("types...", |call| Ok(Type::tuple(types_from(call, 0)?).into()));
    example "FormatType(TupleType(String, Bool))" => "Tuple<String,Bool>";

    /// The type of a struct with these members.
    "StructType" = term("type AS name...", struct_type_of_named);
    example "FormatType(StructType(Bool AS b, String AS a))" => "Struct<'a':String,'b':Bool>";

    /// The type of a variant over a tuple or a struct.
    "VariantType" = term("type", |call| Ok(variant_type(call.ty(0)?)?.into()));
    example "FormatType(VariantType(Tuple<Bool, String>))" => "Variant<Bool,String>";

    /// The type of a resource with this tag.
    "ResourceType" = term("tag", |call| Ok(Type::Resource(call.text(0)?.into()).into()));
    example "FormatType(ResourceType('Model'))" => "Resource<'Model'>";

    /// A type marked with a tag.
    "TaggedType" = term("type, tag", |call| {
        Ok(Type::Tagged(call.ty(0)?.into(), call.text(1)?.into()).into())
    });
    example "FormatType(TaggedType(Int32, 'id'))" => "Tagged<Int32,'id'>";

    /// The type of a callable, the last `optional_count` of whose arguments may be left out.
    "CallableType" = term("optional_count, result, arguments...", callable_type_of_arguments);
    example "FormatType(CallableType(1, Bool, String, Int32?))"
        => "Callable<(String,[Int32?])->Bool>";

    /// The type Generic.
    "GenericType" = term("", |_| Ok(Type::Generic.into()));
    example "FormatType(GenericType())" => "Generic";

    /// The type Unit.
    "UnitType" = term("", |_| Ok(Type::Unit.into()));
    example "FormatType(UnitType())" => "Unit";

    /// The type Void.
    "VoidType" = term("", |_| Ok(Type::Void.into()));
    example "FormatType(VoidType())" => "Void";

    /// The type inside an Optional. A type handle gives a handle.
    "OptionalItemType" = term("type", |call| derive(call, |ty| match ty {
        Type::Optional(item) => Ok(Type::clone(item)),
        other => Err(expected("an Optional type", other)),
    }));
    example "FormatType(OptionalItemType(Bool?))" => "Bool";

    /// The type of a list's items. A type handle gives a handle.
    "ListItemType" = term("type", |call| derive(call, |ty| match ty {
        Type::List(item) => Ok(Type::clone(item)),
        other => Err(expected("a list type", other)),
    }));
    example "FormatType(ListItemType(ParseTypeHandle('List<Bool>')))" => "Bool";

    /// The type of a stream's items. A type handle gives a handle.
    "StreamItemType" = term("type", |call| derive(call, |ty| match ty {
        Type::Stream(item) => Ok(Type::clone(item)),
        other => Err(expected("a stream type", other)),
    }));
    example "FormatType(StreamItemType(Stream<Bool>))" => "Bool";

    /// The type of a dictionary's keys.
    "DictKeyType" = term("type", |call| derive(call, |ty| Ok(dict_parts(ty)?.0)));
    example "FormatType(DictKeyType(Dict<String, Bool>))" => "String";

    /// The type of a dictionary's payloads.
    "DictPayloadType" = term("type", |call| derive(call, |ty| Ok(dict_parts(ty)?.1)));
    example "FormatType(DictPayloadType(Dict<String, Bool>))" => "Bool";

    /// The type of a tuple's element with this index, or of a struct's member with this name.
    "TupleElementType" | "StructMemberType" = term("type, index_or_name", |call| {
        let label = call.label(1)?;
        derive(call, move |ty| Ok(ty.parts()[position(ty, &label)?].clone()))
    });
    example "FormatType(TupleElementType(Tuple<String, Bool>, 1))" => "Bool";
    example "FormatType(StructMemberType(Struct<a: String, b: Bool>, 'a'))" => "String";

    /// The type of a callable's result.
    "CallableResultType" = term("type", |call| {
        derive(call, |ty| Ok(signature(ty)?.result.clone()))
    });
    example "FormatType(CallableResultType(Callable<(String)->Bool>))" => "Bool";

    /// The type of a callable's argument, counting from 0.
    "CallableArgumentType" = term("type, index", |call| {
        let label = call.label(1)?;
        derive(call, move |ty| {
            let all = Type::tuple(signature(ty)?.parameters.iter().map(|p| p.ty.clone()));
            Ok(all.parts()[position(&all, &label)?].clone())
        })
    });
    example "FormatType(CallableArgumentType(Callable<(String)->Bool>, 0))" => "String";

    /// The tuple or struct that a variant is over. A type handle gives a handle.
    "VariantUnderlyingType" = term("type", |call| derive(call, |ty| match ty {
        Type::Variant(underlying) => Ok(Type::clone(underlying)),
        other => Err(expected("a variant type", other)),
    }));
    example "FormatType(VariantUnderlyingType(Variant<Bool, String>))" => "Tuple<Bool,String>";
};

/// The first argument, if it is a type handle.
fn handle_argument(call: &Call<'_>) -> Option<Expr> {
    match call.args.first()? {
        Term::Value(value) if *value.ty().required() == handles::handle_type() => {
            Some(value.clone())
        }
        _ => None,
    }
}

fn format_type(call: &mut Call<'_>) -> Result<Expr> {
    match handle_argument(call) {
        Some(handle) => Expr::lift(&[handle], |handle| Ok(handle[0].relabel(Type::String))),
        None => Ok(Expr::string(call.ty(0)?.to_string())),
    }
}

/// Applies `derive` to a type now, or to a type handle when the query runs.
fn derive(
    call: &mut Call<'_>,
    derive: impl Fn(&Type) -> Result<Type> + Send + Sync + 'static,
) -> Result<Term> {
    let Some(handle) = handle_argument(call) else {
        return derive(&call.ty(0)?).map(Term::Type);
    };
    let derived = Expr::lift(&[handle], |handle| {
        let kernel = call.kernel(handle.to_vec(), handles::handle_type());
        Ok(kernel.try_run(once_per_distinct(move |input| {
            per_row!(input, (handle: Handle<'_>) -> Result<Type> { derive(&handle.get()?) })
})))
    });
    derived.map(Term::Value)
}

fn type_of(call: &mut Call<'_>) -> Result<Term> {
    let ty = match call.term(0)? {
        Term::Function(function) => function.ty().ok_or_else(|| {
            Diagnostic::invalid("a lambda has no type").hint("give it one with Callable")
        })?,
        _ => call.value(0)?.ty().clone(),
    };
    Ok(ty.into())
}

fn instance_of(call: &mut Call<'_>) -> Result<Expr> {
    let ty = call.ty(0)?;
    let kernel = call.kernel([], ty);
    Ok(kernel.try_run(|_| bail!("InstanceOf has no value: it can only be used to get a type")))
}

fn types_from(call: &Call<'_>, first: usize) -> Result<Vec<Type>> {
    (first..call.args.len()).map(|i| call.ty(i)).collect()
}

fn struct_type_of_named(call: &mut Call<'_>) -> Result<Term> {
    let (names, types): (Vec<_>, _) = std::mem::take(&mut call.named).into_iter().unzip();
    call.args = types;
    let members = names.into_iter().zip(types_from(call, 0)?);
    Ok(struct_type(members.map(|(name, ty)| Member::new(name, ty)).collect())?.into())
}

fn callable_type_of_arguments(call: &mut Call<'_>) -> Result<Term> {
    let parameter = |ty| Parameter {
        name: None,
        ty,
        auto_map: false,
    };
    let parameters = types_from(call, 2)?.into_iter().map(parameter).collect();
    Ok(callable_type(call.ty(1)?, parameters, call.integer(0)?)?.into())
}

/// A primitive type from its name and parameters.
pub(in crate::functions) fn data_type(words: &[String]) -> Result<Type> {
    let ty = match words {
        [name, precision, scale] if name == "Decimal" => {
            let both = precision.parse().ok().zip(scale.parse().ok());
            let fits = |(p, s): &(u8, u8)| (1..=decimal::MAX_PRECISION).contains(p) && s <= p;
            both.filter(fits)
                .map(|(precision, scale)| Type::Decimal { precision, scale })
        }
        [name] => Type::named(name).filter(Type::is_data),
        _ => None,
    };
    ty.ok_or_else(|| Diagnostic::invalid(format!("{words:?} is not a primitive type")))
}

pub(in crate::functions) fn dict_type(key: Type, payload: Type) -> Result<Type> {
    crate::functions::operators::check_key(&key)?;
    Ok(Type::dict(key, payload))
}

pub(in crate::functions) fn struct_type(mut members: Vec<Member>) -> Result<Type> {
    members.sort_by(|a, b| a.name.cmp(&b.name));
    match members.windows(2).find(|pair| pair[0].name == pair[1].name) {
        Some(pair) => bail!("there are two members named `{}`", pair[0].name),
        None => Ok(Type::Struct(members.into())),
    }
}

pub(super) fn variant_type(underlying: Type) -> Result<Type> {
    match underlying {
        Type::Tuple(_) | Type::Struct(_) if !underlying.parts().is_empty() => {
            Ok(Type::Variant(Arc::new(underlying)))
        }
        other => Err(expected("a tuple or struct type that is not empty", &other)),
    }
}

pub(super) fn callable_type(
    result: Type,
    parameters: Vec<Parameter>,
    optional: i128,
) -> Result<Type> {
    let last = parameters.iter().rev();
    let most = last.take_while(|last| last.ty.is_optional()).count();
    let Some(optional) = usize::try_from(optional).ok().filter(|n| *n <= most) else {
        bail!("only {most} of the last arguments are Optional, so {optional} cannot be left out");
    };
    Ok(Type::Callable(Arc::new(Signature {
        parameters,
        optional,
        result,
    })))
}

pub(super) fn dict_parts(ty: &Type) -> Result<(Type, Type)> {
    match ty {
        Type::Dict(key, payload) => Ok((Type::clone(key), Type::clone(payload))),
        other => Err(expected("a dictionary type", other)),
    }
}

pub(super) fn signature(ty: &Type) -> Result<&Arc<Signature>> {
    match ty {
        Type::Callable(signature) => Ok(signature),
        other => Err(expected("a callable type", other)),
    }
}
