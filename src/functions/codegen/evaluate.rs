//! Turns generated code into terms, by giving each low-level call to the function or operator
//! here that means the same.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use hashbrown::HashMap;

use super::code::{Code, Kind, free_parameter, leaf};
use crate::functions::lists::empty_list;
use crate::functions::structs::{Members, part};
use crate::functions::types::constructors::data_type;
use crate::functions::{
    Arguments, Call, Callable, Context, Term, World, cast, convert, expected, operators, registry,
    variants,
};
use crate::plan::Expr;
use crate::syntax::ast::{BinaryOp, LogicalOp, UnaryOp};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail, interrupt, with_stack};

thread_local! {
    /// What QuoteCode was given. A term is no value, so code holds only its position here.
    static QUOTED: RefCell<Vec<Term>> = const { RefCell::new(Vec::new()) };
}

/// The code that stands for a term.
pub fn quote(term: Term) -> Value {
    QUOTED.with_borrow_mut(|quoted| {
        quoted.push(term);
        leaf(Kind::Quoted, (quoted.len() - 1).to_string().as_bytes())
    })
}

pub fn evaluate(cx: &mut dyn Context, code: &Rc<Code>, span: &Span) -> Result<Term> {
    Scope::default().evaluate(cx, code, span)
}

/// The arguments of the lambdas around some code.
#[derive(Clone, Default)]
struct Scope(HashMap<Vec<u8>, Term>);

impl Scope {
    fn evaluate(&self, cx: &mut dyn Context, code: &Rc<Code>, span: &Span) -> Result<Term> {
        interrupt::check()?;
        let mut children = || {
            let each = code.children.iter();
            let each = each.map(|child| with_stack(|| self.evaluate(cx, child, span)));
            each.collect::<Result<Vec<_>>>()
        };
        match code.kind {
            Kind::Atom => Ok(Expr::string(&*code.text).into()),
            Kind::World => Ok(Term::Other(Rc::new(World))),
            Kind::Parameter => self.0.get(&code.text).cloned().ok_or_else(free_parameter),
            Kind::Quoted => {
                let index = String::from_utf8_lossy(&code.text).parse::<usize>().ok();
                let term = QUOTED.with_borrow(|quoted| quoted.get(index?).cloned());
                term.ok_or_else(|| Diagnostic::invalid("the quoted code is from another run"))
            }
            Kind::Lambda => Ok(Term::Function(Rc::new(Closure(self.clone(), code.clone())))),
            Kind::List => {
                let values = children()?.into_iter().map(|term| cx.value(term));
                Ok(Expr::tuple(values.collect::<Result<_>>()?).into())
            }
            Kind::Call => {
                let arguments = children()?;
                function(cx, &String::from_utf8_lossy(&code.text), arguments, span)
            }
        }
    }
}

struct Closure(Scope, Rc<Code>);

impl Callable for Closure {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let Self(outer, lambda) = self;
        let (body, parameters) = lambda.children.split_last().ok_or_else(free_parameter)?;
        let (terms, span) = (arguments.positional, arguments.span);
        if terms.len() != parameters.len() || !arguments.named.is_empty() {
            let message = format!("the lambda takes {} arguments", parameters.len());
            return Err(Diagnostic::invalid(message).at(&span));
        }
        let mut scope = outer.clone();
        let names = parameters.iter().map(|parameter| parameter.text.clone());
        scope.0.extend(names.zip(terms));
        scope.evaluate(cx, body, &span).map_err(|e| e.at(&span))
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let count = self.1.children.len().saturating_sub(1);
        count..=count
    }
}

/// Low-level functions that take the same arguments as a built-in of the same name.
const SAME: &str = "Abs AddMember AsDict AsList AsSet AsTagged Coalesce DataType DictItems DictKeys \
    DictPayloads DictType EndsWith Ensure ForceRemoveMember If Just ListFromRange ListType Nothing \
    OptionalType ParseType RemoveMember ReplaceMember StartsWith StaticMap Substring TryMember \
    TupleType TypeOf Untag Unwrap Variant VariantItem Way";

/// Low-level functions that take the same arguments as a built-in of another name.
const RENAMED: &[(&str, &str)] = &[
    ("Collect", "ListCollect"),
    ("Contains", "DictContains"),
    ("Enumerate", "ListEnumerate"),
    ("Extend", "ListExtend"),
    ("Extract", "ListExtract"),
    ("Filter", "ListFilter"),
    ("FlatMap", "ListFlatMap"),
    ("Fold", "ListFold"),
    ("Fold1", "ListFold1"),
    ("HasItems", "ListHasItems"),
    ("Head", "ListHead"),
    ("Last", "ListLast"),
    ("Length", "ListLength"),
    ("Lookup", "DictLookup"),
    ("Map", "ListMap"),
    ("Max", "MAX_OF"),
    ("Min", "MIN_OF"),
    ("Replicate", "ListReplicate"),
    ("Reverse", "ListReverse"),
    ("Size", "LENGTH"),
    ("Skip", "ListSkip"),
    ("Take", "ListTake"),
    ("UnionAll", "ListUnionAll"),
    ("Zip", "ListZip"),
    ("ZipAll", "ListZipAll"),
];

/// Calls a low-level function, as `FuncCode(name, ...)` and `YQL::name(...)` do.
pub fn function(cx: &mut dyn Context, name: &str, terms: Vec<Term>, span: &Span) -> Result<Term> {
    if let ("Apply", [function, arguments @ ..]) = (name, &*terms) {
        return function.apply(cx, arguments.to_vec(), span);
    }
    let name = name.strip_prefix("Ordered").unwrap_or(name);
    let on_optional = matches!(name, "Map" | "FlatMap" | "Filter")
        && matches!(terms.first(), Some(Term::Value(value)) if value.ty().is_optional());
    let arguments = Arguments {
        positional: terms,
        named: Vec::new(),
        span: span.clone(),
    };
    let renamed = RENAMED.iter().find(|(low_level, _)| *low_level == name);
    let same = SAME.split_whitespace().find(|same| *same == name);
    let builtin = renamed.map(|(_, ours)| *ours).or(same);
    match builtin.and_then(registry::find) {
        Some(builtin) if !on_optional => builtin.call(cx, arguments),
        _ => Call::bind(cx, ("EvaluateCode", "..."), arguments, |call| {
            let result = own_function(call, name).map_err(|error| error.context(name))?;
            result.map(Term::Value).ok_or_else(|| {
                let count = call.args.len();
                Diagnostic::unsupported(format_args!("`{name}` with {count} arguments"))
            })
        }),
    }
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
        match name.as_constant().and_then(Value::as_str) {
            Some(name) => members.add(name, value)?,
            None => bail!("the name of a member must be an atom"),
        }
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
