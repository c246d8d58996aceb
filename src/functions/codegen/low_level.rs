//! YQL's low-level functions, each given to what means the same here.

use crate::functions::lists::empty_list;
use crate::functions::structs::{Members, part, parts};
use crate::functions::types::constructors::{data_type, struct_type};
use crate::functions::types::handles::kind;
use crate::functions::{
    Arguments, Bundle, Call, Context, Term, bitcast, cast, convert, expected, operators, registry,
    variants,
};
use crate::plan::Expr;
use crate::syntax::ast::{BinaryOp, LogicalOp, UnaryOp};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result, Span, bail};

/// Low-level functions that take the same arguments as a built-in of the same name.
const SAME: &str = "Abs AddMember AsDict AsList AsListStrict AsSet AsTagged AsVariant ByteAt \
    Coalesce DataType DictItems DictKeyType DictKeys DictPayloadType DictPayloads DictType EndsWith \
    Ensure EnsureType Find ForceRemoveMember FormatType FromBytes If InstanceOf Just ListFromRange \
    ListItemType ListType Nanvl Nothing OptionalItemType OptionalType ParseType Pickle RFind \
    RemoveMember ReplaceMember StablePickle StartsWith StaticMap StreamItemType StreamType \
    StructMemberType Substring TaggedType ToBytes TryMember TupleElementType TupleType TypeOf \
    Unpickle Untag Unwrap Variant VariantItem VariantType VoidType Way";

/// Low-level functions that take the same arguments as a built-in of another name.
const RENAMED: &[(&str, &str)] = &[
    ("ChainMap", "ListFoldMap"),
    ("Collect", "ListCollect"),
    ("Contains", "DictContains"),
    ("Enumerate", "ListEnumerate"),
    ("Extend", "ListExtend"),
    ("Extract", "ListExtract"),
    ("Filter", "ListFilter"),
    ("FlatMap", "ListFlatMap"),
    ("Fold", "ListFold"),
    ("Fold1", "ListFold1"),
    ("Fold1Map", "ListFold1Map"),
    ("FoldMap", "ListFoldMap"),
    ("ForwardList", "ListCollect"),
    ("FromFlow", "ListCollect"),
    ("HasItems", "ListHasItems"),
    ("Head", "ListHead"),
    ("IfStrict", "IF"),
    ("Last", "ListLast"),
    ("LazyList", "ListCollect"),
    ("Length", "ListLength"),
    ("Lookup", "DictLookup"),
    ("Map", "ListMap"),
    ("Max", "MAX_OF"),
    ("Min", "MIN_OF"),
    ("Replicate", "ListReplicate"),
    ("Reverse", "ListReverse"),
    ("Size", "LENGTH"),
    ("Skip", "ListSkip"),
    ("SkipWhile", "ListSkipWhile"),
    ("SkipWhileInclusive", "ListSkipWhileInclusive"),
    ("Take", "ListTake"),
    ("TakeWhile", "ListTakeWhile"),
    ("TakeWhileInclusive", "ListTakeWhileInclusive"),
    ("ToFlow", "ListCollect"),
    ("ToOptional", "ListHead"),
    ("ToStream", "ListCollect"),
    ("UnionAll", "ListUnionAll"),
    ("Zip", "ListZip"),
    ("ZipAll", "ListZipAll"),
];

/// Low-level functions that are short to write in SQL.
fn definition(name: &str) -> Option<&'static str> {
    Some(match name {
        "Append" => "($list, $item) -> (ListExtend($list, [$item]))",
        "Prepend" => "($item, $list) -> (ListExtend([$item], $list))",
        "Iterator" => "($list, $_?) -> (ListCollect($list))",
        "DependsOn" => "($value) -> ($value)",
        "ToList" => "($value) -> (ListNotNull([$value]))",
        "ToString" => "($value) -> (CAST($value AS String))",
        "Inc" => "($number) -> ($number + 1ut)",
        "Dec" => "($number) -> ($number - 1ut)",
        "OptionalIf" => "($holds, $value) -> (IF($holds, Just($value)))",
        "FlatOptionalIf" => "($holds, $value) -> (IF($holds, $value))",
        "ListIf" => "($holds, $item) -> (IF($holds, [$item], []))",
        "FlatListIf" => "($holds, $list) -> (IF($holds, $list, []))",
        "IfPresent" => "($value, $then, $else) -> (IF($value IS NULL, $else, $then(Unwrap($value))))",
        "Chain1Map" => {
            "($list, $init, $update) -> {
                $twice = ($state) -> (($state, $state));
                RETURN ListFold1Map($list, ($x) -> ($twice($init($x))), ($x, $state) -> ($twice($update($x, $state))))
            }"
        }
        "Condense1" => {
            "($list, $init, $starts, $update) -> {
                $next = ($x, $state) -> (IF($starts($x, $state), $init($x), $update($x, $state)));
                $step = ($x, $state) -> ((IF($starts($x, $state), Just($state)), $next($x, $state)));
                $ended = ListFold1Map($list, ($x) -> ((NULL, $init($x))), $step);
                RETURN ListNotNull(ListExtend($ended, [ListFold1($list, $init, $next)]))
            }"
        }
        _ => return None,
    })
}

/// Calls a low-level function, as `FuncCode(name, ...)` and `YQL::name(...)` do.
pub fn function(cx: &mut dyn Context, name: &str, terms: Vec<Term>, span: &Span) -> Result<Term> {
    if let ("Apply", [function, arguments @ ..]) = (name, &*terms) {
        return function.apply(cx, arguments.to_vec(), span);
    }
    let name = name.strip_prefix("Ordered").unwrap_or(name);
    if let Some(lambda) = definition(name) {
        return cx.defined_call(lambda, terms, span);
    }
    let on_optional = matches!(name, "Map" | "FlatMap" | "Filter")
        && matches!(terms.first(), Some(Term::Value(value)) if value.ty().is_optional());
    let arguments = Arguments::positional(terms, span);
    let renamed = RENAMED.iter().find(|(low_level, _)| *low_level == name);
    let same = SAME.split_whitespace().find(|same| *same == name);
    match renamed.map(|(_, ours)| *ours).or(same) {
        Some(builtin) if !on_optional => registry::call(cx, builtin, arguments),
        _ => Call::bind(cx, ("YQL", "..."), arguments, |call| {
            let result = match (name, call.args.len()) {
                ("MatchType", 2..) => match_type(call).map(Some),
                ("StructType", _) => structure_type(call).map(Some),
                ("Sort", 3) => sort(call).map(Some),
                ("Visit", 2..) => visit(call).map(Some),
                _ => own_function(call, name).map(|value| value.map(Term::Value)),
            };
            result.map_err(|error| error.context(name))?.ok_or_else(|| {
                let count = call.args.len();
                Diagnostic::unsupported(format_args!("`{name}` with {count} arguments"))
            })
        }),
    }
}

/// After the value come pairs of a kind of type and a lambda, and then a lambda for other kinds.
fn match_type(call: &mut Call<'_>) -> Result<Term> {
    let (own, last) = (kind(call.value(0)?.ty()), call.args.len() - 1);
    let mut chosen = last;
    for index in (1..last).step_by(2).rev() {
        if call.text(index)? == own {
            chosen = index + 1;
        }
    }
    call.term(chosen)?.apply(call.cx, Vec::new(), &call.span)
}

/// After the variant come pairs of an alternative and a lambda, and then perhaps a default.
fn visit(call: &mut Call<'_>) -> Result<Term> {
    let count = call.args.len();
    let mut arguments = Arguments::positional(vec![call.term(0)?], &call.span);
    for index in (1..count - 1).step_by(2) {
        arguments
            .named
            .push((call.text(index)?.into(), call.term(index + 1)?));
    }
    if count % 2 == 1 {
        return registry::call(call.cx, "Visit", arguments);
    }
    arguments.positional.push(call.term(count - 1)?);
    registry::call(call.cx, "VisitOrDefault", arguments)
}

/// Takes a list, whether to ascend, and a lambda for the key. The last two may give tuples.
fn sort(call: &mut Call<'_>) -> Result<Term> {
    const BY_KEY: &str = "($list, $ascends, $key) ->
        (IF($ascends, ListSort($list, $key), ListSortDesc($list, $key)))";
    const BY_PART: &str = "($list, $ascends, $key, $index) -> {
        $part = ($item) -> ($key($item).$index);
        RETURN IF($ascends, ListSort($list, $part), ListSortDesc($list, $part))
    }";
    let directions = call.value(1)?;
    if !matches!(directions.ty(), Type::Tuple(_)) {
        return call.cx.defined_call(BY_KEY, call.args.clone(), &call.span);
    }
    // The sorts are stable, so the last one decides first.
    let mut keys = parts(&directions)?.into_iter().enumerate().rev();
    keys.try_fold(call.term(0)?, |list, (index, ascends)| {
        let index = Expr::string(index.to_string());
        let arguments = vec![list, ascends.into(), call.term(2)?, index.into()];
        call.cx.defined_call(BY_PART, arguments, &call.span)
    })
}

fn structure_type(call: &mut Call<'_>) -> Result<Term> {
    let member = |term: &Term| match term {
        Term::Bundle(pair)
            if let Bundle::Tuple(pair) = &**pair
                && let [Term::Value(name), Term::Type(ty)] = &pair[..] =>
        {
            Ok(Member::new(member_name(name)?, ty.clone()))
        }
        other => bail!("expected a name with a type, found {}", other.describe()),
    };
    struct_type(call.args.iter().map(member).collect::<Result<_>>()?).map(Term::Type)
}

fn member_name(atom: &Expr) -> Result<&str> {
    let name = atom.as_constant().and_then(Value::as_str);
    name.ok_or_else(|| Diagnostic::invalid("the name of a member must be an atom"))
}

/// The low-level functions that are syntax in SQL. Gives `None` for an unknown one.
fn own_function(call: &mut Call<'_>, name: &str) -> Result<Option<Expr>> {
    if let (Some(op), 2) = (binary_operator(name), call.args.len()) {
        let both = call.values(0)?;
        return operators::binary(op, &both[0], &both[1], call.cx.pragmas()).map(Some);
    }
    Ok(Some(match (name, call.args.len()) {
        ("Null", 0) => Expr::null(),
        ("Void", 0) => Expr::void(),
        ("EmptyList", 0) => empty_list(),
        ("EmptyDict", 0) => operators::dict(&[])?,
        ("Not", 1) => operators::not(&call.value(0)?)?,
        ("Minus", 1) => operators::unary(UnaryOp::Minus, &call.value(0)?)?,
        ("BitNot", 1) => operators::unary(UnaryOp::BitNot, &call.value(0)?)?,
        ("Exists", 1) => operators::not(&operators::is_null(&call.value(0)?)?)?,
        ("And", 1..) => operators::logical(LogicalOp::And, &call.values(0)?)?,
        ("Or", 1..) => operators::logical(LogicalOp::Or, &call.values(0)?)?,
        ("Xor", 1..) => operators::logical(LogicalOp::Xor, &call.values(0)?)?,
        ("Member" | "Nth", 2) => part(&call.value(0)?, &call.text(1)?)?,
        ("Guess", 2) => variants::alternative(&call.value(0)?, &call.text(1)?)?,
        ("SafeCast", 2) => cast(&call.value(0)?, &call.type_or_text(1)?)?,
        ("Map", 2) => Expr::lift(&[call.value(0)?], |item| {
            call.apply(1, item).map(|x| x.just())
        })?,
        ("FlatMap", 2) => {
            let value = call.value(0)?;
            let items = call.apply(1, &[value.assume_present()])?;
            let result = Expr::lift(&[value], |_| Ok::<_, Diagnostic>(items.clone()))?;
            match items.ty() {
                Type::List(_) => operators::coalesce(&[result, empty_list()])?,
                _ => result,
            }
        }
        ("Filter", 2) => Expr::lift(&[call.value(0)?], |item| {
            operators::case(vec![(call.apply(1, item)?, item[0].just())], Expr::null())
        })?,
        ("BitCast", 2) => bitcast(&call.value(0)?, &call.type_or_text(1)?)?,
        ("AsStruct", _) => structure(call)?,
        ("List", 1..) => convert(&operators::list(&call.values(1)?)?, &call.ty(0)?)?,
        ("Dict", 1..) => {
            let entries = call
                .values(1)?
                .iter()
                .map(pair)
                .collect::<Result<Vec<_>>>()?;
            convert(&operators::dict(&entries)?, &call.ty(0)?)?
        }
        ("Decimal", 3) => literal(call, name)?,
        (_, 1) if Type::named(name).is_some_and(|ty| ty.is_data()) => literal(call, name)?,
        _ => return Ok(None),
    }))
}

fn binary_operator(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "+" | "Add" => BinaryOp::Add,
        "-" | "Sub" => BinaryOp::Subtract,
        "*" | "Mul" => BinaryOp::Multiply,
        "/" | "Div" => BinaryOp::Divide,
        "%" | "Mod" => BinaryOp::Remainder,
        "==" | "Equal" => BinaryOp::Equal,
        "!=" | "NotEqual" => BinaryOp::NotEqual,
        "<" | "Less" => BinaryOp::Less,
        "<=" | "LessOrEqual" => BinaryOp::LessOrEqual,
        ">" | "Greater" => BinaryOp::Greater,
        ">=" | "GreaterOrEqual" => BinaryOp::GreaterOrEqual,
        "IsDistinctFrom" => BinaryOp::IsDistinctFrom,
        "IsNotDistinctFrom" => BinaryOp::IsNotDistinctFrom,
        "Concat" => BinaryOp::Concat,
        "BitAnd" => BinaryOp::BitAnd,
        "BitOr" => BinaryOp::BitOr,
        "BitXor" => BinaryOp::BitXor,
        "ShiftLeft" => BinaryOp::ShiftLeft,
        "ShiftRight" => BinaryOp::ShiftRight,
        _ => return None,
    })
}

fn pair(value: &Expr) -> Result<(Expr, Expr)> {
    match value.ty() {
        Type::Tuple(items) if items.len() == 2 => Ok((value.field(0), value.field(1))),
        other => Err(expected("a list of two nodes", other)),
    }
}

fn structure(call: &mut Call<'_>) -> Result<Expr> {
    let mut members = Members::default();
    for member in call.values(0)? {
        let (name, value) = pair(&member)?;
        members.add(member_name(&name)?, value)?;
    }
    Ok(members.finish())
}

/// A value of a primitive type, from an atom with its text and atoms with the type's parameters.
fn literal(call: &mut Call<'_>, name: &str) -> Result<Expr> {
    let mut words = vec![Ok(name.to_string())];
    words.extend((1..call.args.len()).map(|index| call.text(index)));
    let ty = data_type(&words.into_iter().collect::<Result<Vec<_>>>()?)?;
    let parsed = cast(&call.value_as(0, &Type::String)?, &ty)?;
    match call.constant(&parsed)? {
        Value::Null => bail!("the atom is not the text of a value of this type"),
        value => Ok(Expr::constant(ty, value)),
    }
}
