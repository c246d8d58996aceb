//! Type handles: types as values that a query can compute with. A handle holds the type's text.

use super::constructors::{
    callable_type, data_type, dict_parts, dict_type, signature, struct_type, variant_type,
};
use crate::columns::Column;
use crate::functions::distinct::once_per_distinct;
use crate::functions::rows::{List, bytes_argument, bytes_output};
use crate::functions::{Call, Function, Term, builtins, expected, scalar, term};
use crate::plan::Expr;
use crate::types::{Member, Parameter, Type, Value};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The handle of a type.
    "TypeHandle" = scalar("type", |call| Ok(Expr::constant(handle_type(), handle(&call.ty(0)?))));
    example "FormatType(TypeHandle(Bool?))" => "Bool?";

    /// The type in a handle, which is computed before the query runs.
    "EvaluateType" = term("handle", evaluate_type);
    example "FormatType(ListType(EvaluateType(ParseTypeHandle('Int' || '32'))))" => "List<Int32>";

    /// The handle of the type that a text spells.
    "ParseTypeHandle"(text: &[u8]) -> Result<Type> { Handle(text).get() }
    example "FormatType(ParseTypeHandle('Optional<Bool>'))" => "Bool?";

    /// What kind of type a handle holds: Data, Optional, List, Struct and so on.
    "TypeKind"(handle: Handle<'_>) -> Result<Vec<u8>> { Ok(kind(&handle.get()?).into()) }
    example "TypeKind(TypeHandle(Set<Int32>))" => "Dict";

    /// The name of a primitive type, followed by its parameters.
    "DataTypeComponents"(handle: Handle<'_>) -> Result<List<Vec<u8>>> {
        Ok(data_components(&handle.get()?)?.into_iter().map(String::into_bytes).collect())
    }
    example "DataTypeComponents(TypeHandle(Decimal(10, 2)))" => r#"["Decimal", "10", "2"]"#;

    /// The handle of the primitive type with this name and these parameters.
    "DataTypeHandle"(components: List<&[u8]>) -> Result<Type> {
        let words = components.0.iter().map(|word| String::from_utf8_lossy(word).into_owned());
        data_type(&words.collect::<Vec<_>>())
    }
    example "FormatType(DataTypeHandle(['Decimal', '10', '2']))" => "Decimal(10,2)";

    /// The handle of `T?`.
    "OptionalTypeHandle"(item: Handle<'_>) -> Result<Type> { Ok(item.get()?.optional()) }
    example "FormatType(OptionalTypeHandle(TypeHandle(Bool)))" => "Bool?";

    /// The handle of `List<T>`.
    "ListTypeHandle"(item: Handle<'_>) -> Result<Type> { Ok(Type::list(item.get()?)) }
    example "FormatType(ListTypeHandle(TypeHandle(Bool)))" => "List<Bool>";

    /// The handle of `Stream<T>`.
    "StreamTypeHandle"(item: Handle<'_>) -> Result<Type> { Ok(Type::Stream(item.get()?.into())) }
    example "FormatType(StreamTypeHandle(TypeHandle(Bool)))" => "Stream<Bool>";

    /// The handle of the type of `[]`.
    "EmptyListTypeHandle"() -> Type { Type::EmptyList }
    example "FormatType(EmptyListTypeHandle())" => "EmptyList";

    /// The handle of the type of `{}`.
    "EmptyDictTypeHandle"() -> Type { Type::EmptyDict }
    example "FormatType(EmptyDictTypeHandle())" => "EmptyDict";

    /// The handle of Void.
    "VoidTypeHandle"() -> Type { Type::Void }
    example "FormatType(VoidTypeHandle())" => "Void";

    /// The handle of the type of `NULL`.
    "NullTypeHandle"() -> Type { Type::Null }
    example "FormatType(NullTypeHandle())" => "Null";

    /// The handles of a tuple's elements.
    "TupleTypeComponents"(handle: Handle<'_>) -> Result<List<Type>> {
        match handle.get()? {
            Type::Tuple(items) => Ok(List(items.to_vec())),
            other => Err(expected("a tuple type", &other)),
        }
    }
    example "FormatType(TupleTypeComponents(TypeHandle(Tuple<Bool, String>))[1])" => "String";

    /// The handle of a tuple with these elements.
    "TupleTypeHandle"(items: List<Handle<'_>>) -> Result<Type> {
        Ok(Type::Tuple(items.0.iter().map(Handle::get).collect::<Result<_>>()?))
    }
    example "FormatType(TupleTypeHandle([TypeHandle(Bool)]))" => "Tuple<Bool>";

    /// A struct's members, each with its Name and the handle of its Type.
    "StructTypeComponents" = scalar("handle", struct_components);
    example "ListExtract(StructTypeComponents(TypeHandle(Struct<a: Bool>)), 'Name')" => r#"["a"]"#;

    /// The handle of a struct with these members, each with its Name and the handle of its Type.
    "StructTypeHandle" = scalar("members", struct_handle);
    example "FormatType(StructTypeHandle([<|Name: 'a', Type: TypeHandle(Bool)|>]))"
        => "Struct<'a':Bool>";

    /// The handles of a dictionary's Key and Payload.
    "DictTypeComponents" = scalar("handle", dict_components);
    example "FormatType(DictTypeComponents(TypeHandle(Dict<String, Bool>)).Payload)" => "Bool";

    /// The handle of `Dict<K,V>`.
    "DictTypeHandle"(key: Handle<'_>, payload: Handle<'_>) -> Result<Type> {
        dict_type(key.get()?, payload.get()?)
    }
    example "FormatType(DictTypeHandle(TypeHandle(String), TypeHandle(Bool)))"
        => "Dict<String,Bool>";

    /// The tag of a resource type.
    "ResourceTypeTag"(handle: Handle<'_>) -> Result<Vec<u8>> {
        match handle.get()? {
            Type::Resource(tag) => Ok(tag.as_bytes().into()),
            other => Err(expected("a resource type", &other)),
        }
    }
    example "ResourceTypeTag(TypeHandle(Resource<Model>))" => "Model";

    /// The handle of the resource type with this tag.
    "ResourceTypeHandle"(tag: &[u8]) -> Result<Type> { Ok(Type::Resource(text(tag)?.into())) }
    example "FormatType(ResourceTypeHandle('Model'))" => "Resource<'Model'>";

    /// The handle of a tagged type's Base, and its Tag.
    "TaggedTypeComponents" = scalar("handle", tagged_components);
    example "TaggedTypeComponents(TypeHandle(Tagged<Int32, id>)).Tag" => "id";

    /// The handle of a type marked with a tag.
    "TaggedTypeHandle"(base: Handle<'_>, tag: &[u8]) -> Result<Type> {
        Ok(Type::Tagged(base.get()?.into(), text(tag)?.into()))
    }
    example "FormatType(TaggedTypeHandle(TypeHandle(Int32), 'id'))" => "Tagged<Int32,'id'>";

    /// The handle of a variant over a tuple or a struct.
    "VariantTypeHandle"(underlying: Handle<'_>) -> Result<Type> { variant_type(underlying.get()?) }
    example "FormatType(VariantTypeHandle(TypeHandle(Tuple<Bool, Date>)))" => "Variant<Bool,Date>";

    /// A callable type's Arguments, OptionalArgumentsCount, Payload and Result.
    "CallableTypeComponents" = scalar("handle", callable_components);
    example "FormatType(CallableTypeComponents(ParseTypeHandle('(Date)->Bool')).Result)" => "Bool";

    /// Describes an argument for CallableTypeHandle. The only flag is "AutoMap".
    "CallableArgument" = scalar("handle, name?, flags?", callable_argument);
    example "CallableArgument(TypeHandle(Bool), 'strict').Name" => "strict";

    /// The handle of a callable type, from a list of what CallableArgument gives.
    "CallableTypeHandle" = scalar("result, arguments, optional_count?, payload?", callable_handle);
    example "FormatType(CallableTypeHandle(TypeHandle(Bool), [CallableArgument(TypeHandle(Date))]))"
        => "Callable<(Date)->Bool>";
};

const AUTO_MAP: &str = "AutoMap";

pub(in crate::functions) fn handle_type() -> Type {
    Type::Resource("_Type".into())
}

/// A type handle as an argument. As a result, it is a [`Type`].
pub(super) struct Handle<'a>(&'a [u8]);

bytes_argument!(Handle<'a>, handle_type(), Handle);
bytes_output!(Type, handle_type(), ty => ty.to_string().as_bytes());

impl Handle<'_> {
    pub fn get(&self) -> Result<Type> {
        super::parse::parse(text(self.0)?)
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Diagnostic::invalid("a type must be spelled in UTF-8"))
}

fn handle(ty: &Type) -> Value {
    Value::from(&*ty.to_string())
}

fn bytes(value: &Value) -> &[u8] {
    value.as_bytes().unwrap_or_default()
}

fn type_in(handle: &Value) -> Result<Type> {
    Handle(bytes(handle)).get()
}

fn evaluate_type(call: &mut Call<'_>) -> Result<Term> {
    let handle = call.value_as(0, &handle_type())?;
    type_in(&call.constant(&handle)?).map(Term::Type)
}

/// The word that the text of a type starts with, except where another says more.
pub(in crate::functions) fn kind(ty: &Type) -> String {
    match ty {
        _ if ty.is_data() => "Data".into(),
        Type::Optional(_) => "Optional".into(),
        Type::Dict(..) => "Dict".into(),
        Type::Variant(_) => "Variant".into(),
        _ => ty.to_string().chars().take_while(|c| *c != '<').collect(),
    }
}

pub(in crate::functions) fn data_components(ty: &Type) -> Result<Vec<String>> {
    match ty {
        Type::Decimal { precision, scale } => {
            Ok(["Decimal".into(), precision.to_string(), scale.to_string()].into())
        }
        _ if ty.is_data() => Ok(vec![ty.to_string()]),
        other => Err(expected("a primitive type", other)),
    }
}

fn record<const N: usize>(members: [(&str, Type); N]) -> Type {
    Type::structure(members.map(|(name, ty)| Member::new(name, ty)))
}

fn members_type() -> Type {
    Type::list(record([("Name", Type::String), ("Type", handle_type())]))
}

fn arguments_type() -> Type {
    Type::list(record([
        ("Flags", Type::list(Type::String)),
        ("Name", Type::String),
        ("Type", handle_type()),
    ]))
}

/// A kernel over whole values, run once for each distinct row.
fn on_values(
    call: &mut Call<'_>,
    args: Vec<Expr>,
    ty: Type,
    compute: impl Fn(&[Value]) -> Result<Value> + Send + Sync + 'static,
) -> Expr {
    call.kernel(args, ty.clone())
        .try_run(once_per_distinct(move |input| {
            let row = |row| compute(&input.args.iter().map(|a| a.value(row)).collect::<Vec<_>>());
            let results = (0..input.rows).map(row).collect::<Result<Vec<_>>>()?;
            Ok(Column::from_values(&ty, &results))
        }))
}

fn components(call: &mut Call<'_>, ty: Type, split: fn(Type) -> Result<Value>) -> Result<Expr> {
    let handle = vec![call.value_as(0, &handle_type())?];
    Ok(on_values(call, handle, ty, move |row| {
        split(type_in(&row[0])?)
    }))
}

fn struct_components(call: &mut Call<'_>) -> Result<Expr> {
    components(call, members_type(), |ty| {
        let Type::Struct(members) = ty else {
            return Err(expected("a struct type", &ty));
        };
        let member = |m: &Member| Value::Fields(vec![Value::from(&*m.name), handle(&m.ty)]);
        Ok(Value::List(members.iter().map(member).collect()))
    })
}

fn struct_handle(call: &mut Call<'_>) -> Result<Expr> {
    let members = vec![call.value_as(0, &members_type())?];
    Ok(on_values(call, members, handle_type(), |row| {
        let members = row[0].items().iter().map(Value::items);
        let members = members.map(|m| Ok(Member::new(text(bytes(&m[0]))?, type_in(&m[1])?)));
        Ok(handle(&struct_type(members.collect::<Result<_>>()?)?))
    }))
}

fn dict_components(call: &mut Call<'_>) -> Result<Expr> {
    let ty = record([("Key", handle_type()), ("Payload", handle_type())]);
    components(call, ty, |ty| {
        let (key, payload) = dict_parts(&ty)?;
        Ok(Value::Fields(vec![handle(&key), handle(&payload)]))
    })
}

fn tagged_components(call: &mut Call<'_>) -> Result<Expr> {
    let ty = record([("Base", handle_type()), ("Tag", Type::String)]);
    components(call, ty, |ty| match ty {
        Type::Tagged(base, tag) => Ok(Value::Fields(vec![handle(&base), Value::from(&*tag)])),
        other => Err(expected("a tagged type", &other)),
    })
}

fn callable_components(call: &mut Call<'_>) -> Result<Expr> {
    let ty = record([
        ("Arguments", arguments_type()),
        ("OptionalArgumentsCount", Type::Uint32),
        ("Payload", Type::String),
        ("Result", handle_type()),
    ]);
    components(call, ty, |ty| {
        let signature = signature(&ty)?;
        let argument = |parameter: &Parameter| {
            let flags = parameter.auto_map.then_some(Value::from(AUTO_MAP));
            Value::Fields(vec![
                Value::List(flags.into_iter().collect()),
                Value::from(parameter.name.as_deref().unwrap_or_default()),
                handle(&parameter.ty),
            ])
        };
        Ok(Value::Fields(vec![
            Value::List(signature.parameters.iter().map(argument).collect()),
            Value::Int(signature.optional as i128),
            Value::from(""),
            handle(&signature.result),
        ]))
    })
}

fn argument_or(call: &mut Call<'_>, index: usize, ty: Type, default: Value) -> Result<Expr> {
    let given = match index < call.args.len() {
        true => vec![call.value_as(index, &ty.clone().optional())?],
        false => Vec::new(),
    };
    Ok(Expr::coalesce(given, Expr::constant(ty, default)))
}

fn callable_argument(call: &mut Call<'_>) -> Result<Expr> {
    let flags = argument_or(call, 2, Type::list(Type::String), Value::List(Vec::new()))?;
    Ok(Expr::structure([
        ("Flags".into(), flags),
        (
            "Name".into(),
            argument_or(call, 1, Type::String, "".into())?,
        ),
        ("Type".into(), call.value_as(0, &handle_type())?),
    ]))
}

fn callable_handle(call: &mut Call<'_>) -> Result<Expr> {
    let args = vec![
        call.value_as(0, &handle_type())?,
        call.value_as(1, &arguments_type())?,
        argument_or(call, 2, Type::Uint32, Value::Int(0))?,
        argument_or(call, 3, Type::String, "".into())?,
    ];
    Ok(on_values(call, args, handle_type(), |row| {
        if !bytes(&row[3]).is_empty() {
            return Err(Diagnostic::unsupported("a payload in a callable type"));
        }
        let parameters = row[1].items().iter().map(|each| parameter(each.items()));
        let parameters = parameters.collect::<Result<_>>()?;
        let (result, optional) = (type_in(&row[0])?, row[2].as_int().unwrap_or_default());
        Ok(handle(&callable_type(result, parameters, optional)?))
    }))
}

fn parameter(fields: &[Value]) -> Result<Parameter> {
    let (flags, name) = (fields[0].items(), text(bytes(&fields[1]))?);
    if flags.iter().any(|flag| flag.as_str() != Some(AUTO_MAP)) {
        bail!("the only flag of an argument is \"{AUTO_MAP}\"");
    }
    Ok(Parameter {
        name: (!name.is_empty()).then(|| name.into()),
        ty: type_in(&fields[2])?,
        auto_map: !flags.is_empty(),
    })
}
