//! JSON_VALUE, JSON_QUERY and JSON_EXISTS.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::extraction;
use super::options::Options;
use super::parsing::from_value;
use super::path::{Evaluator, Fault, Item, Path};
use super::serializing::{JsonStyle, normal_json, to_json};
use crate::columns::{BitmapBuilder, Column, Layout};
use crate::formats::json::{self, Form};
use crate::formats::yson::Token;
use crate::functions::casts::wrapped;
use crate::functions::operators::{coalesce, is_null, not};
use crate::functions::rows::{Cursor, Output, collect};
use crate::functions::strings::shapes::Buffer;
use crate::functions::{Context, cast, convert, expected};
use crate::plan::{Expr, Input, Kernel};
use crate::syntax::ast::JsonWrapper;
use crate::types::calendar::Temporal;
use crate::types::conversion::count_range;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

/// A call with its operands checked.
pub struct JsonCall {
    pub json: Expr,
    pub path: Arc<str>,
    pub passing: Vec<(Arc<str>, Expr)>,
    pub function: JsonFunction,
    pub on_empty: Option<JsonFallback>,
    pub on_error: Option<JsonFallback>,
}

#[derive(Clone, Hash)]
pub enum JsonFunction {
    Value { returning: Option<Type> },
    Exists,
    Query { wrapper: JsonWrapper },
}

#[derive(Clone)]
pub enum JsonFallback {
    Error,
    Null,
    Default(Expr),
    EmptyArray,
    EmptyObject,
}

pub fn json_call(cx: &mut dyn Context, call: JsonCall) -> Result<Expr> {
    let (name, ty) = match &call.function {
        JsonFunction::Value { returning } => ("JSON_VALUE", returned_type(returning.as_ref())?),
        JsonFunction::Exists => ("JSON_EXISTS", Type::Bool),
        JsonFunction::Query { .. } if cx.pragmas().json_query_returns_json_document => {
            ("JSON_QUERY", Type::JsonDocument)
        }
        JsonFunction::Query { .. } => ("JSON_QUERY", Type::Json),
    };
    let on_error = call.on_error.clone().unwrap_or(match call.function {
        JsonFunction::Exists => JsonFallback::Default(Expr::bool(false)),
        _ => JsonFallback::Null,
    });
    let on_empty = call.on_empty.clone().unwrap_or(JsonFallback::Null);
    let ty = ty.optional();
    let selected = select(&call, name, &ty).map_err(|error| error.context(name))?;
    let failure = |problem| failure(&ty, format!("{name}: {problem}"));
    let misfit = |event| {
        failure(format!(
            "the default ON {event} does not fit {}",
            ty.required()
        ))
    };
    // ERROR ON ERROR fails in the kernel, which knows why. Here it can only follow a bad default.
    let after_error = on_error.value(&ty, misfit("EMPTY"), misfit("ERROR"))?;
    let after_empty = on_empty.value(
        &ty,
        failure("the path selects nothing".into()),
        after_error.clone(),
    )?;
    let when_empty =
        (!matches!(on_empty, JsonFallback::Null)).then(|| (selected.field(1), after_empty));
    let when_faulty = (!matches!(on_error, JsonFallback::Null | JsonFallback::Error))
        .then(|| (selected.field(2), after_error));
    let branches: Vec<_> = when_empty.into_iter().chain(when_faulty).collect();
    Ok(if branches.is_empty() {
        selected.field(0)
    } else {
        Expr::case(branches, selected.field(0))
    })
}

impl JsonFallback {
    /// `error` stands for ERROR, and `misfit` for a default that does not cast to `ty`.
    fn value(&self, ty: &Type, error: Expr, misfit: Expr) -> Result<Expr> {
        Ok(match self {
            Self::Error => error,
            Self::Null => Expr::constant(ty.clone(), Value::Null),
            Self::EmptyArray => Expr::constant(ty.clone(), "[]".into()),
            Self::EmptyObject => Expr::constant(ty.clone(), "{}".into()),
            Self::Default(default) if default.ty() == ty.required() => default.just(),
            Self::Default(default) => {
                let converted = cast(default, ty)?;
                let is_lost = Expr::and(vec![is_null(&converted)?, not(&is_null(default)?)?]);
                Expr::case(vec![(is_lost, misfit)], converted)
            }
        })
    }
}

/// An expression that fails the query when a row needs its value.
fn failure(ty: &Type, message: String) -> Expr {
    let kernel = Kernel::new("Fail", [], ty.clone()).detail(&message);
    kernel.try_run(move |_| Err(Diagnostic::invalid(message.clone())))
}

fn is_count(ty: &Type) -> bool {
    Temporal::of(ty).is_some_and(|time| !time.is_interval()) && !ty.is_zoned()
}

fn returned_type(returning: Option<&Type>) -> Result<Type> {
    match returning.unwrap_or(&Type::Utf8) {
        ty if ty.is_number() || ty.is_text() || is_count(ty) || *ty == Type::Bool => Ok(ty.clone()),
        ty => Err(expected(
            "a number, date, string or Bool type after RETURNING",
            ty,
        )),
    }
}

fn document(value: &Expr) -> Result<Expr> {
    match value.ty().required() {
        Type::Json | Type::JsonDocument => Ok(value.clone()),
        Type::Null => convert(value, &Type::Json.optional()),
        ty if ty.is_text() => Err(expected("Json", value.ty()).hint("use CAST(... AS Json)")),
        _ => Err(expected("Json", value.ty())),
    }
}

/// A value in PASSING as JSON text.
fn variable(name: &str, value: &Expr) -> Result<Expr> {
    let json = |value: &Expr| {
        Ok(to_json(
            &from_value(value)?,
            JsonStyle::default(),
            Options::default(),
        ))
    };
    let text = match value.ty().required() {
        Type::Json => Ok(value.clone()),
        Type::Null | Type::Bool | Type::Utf8 => json(value),
        ty if ty.is_number() || is_count(ty) => json(&cast(value, &Type::Double.optional())?),
        _ => Err(expected(
            &format!("a number, date, Utf8, Bool or Json for `${name}`"),
            value.ty(),
        )),
    };
    coalesce(&[text?, Expr::constant(Type::Json, "null".into())])
}

/// A tuple of the result, whether there is none as nothing is selected, and whether for an error.
fn select(call: &JsonCall, name: &'static str, ty: &Type) -> Result<Expr> {
    let names: Vec<_> = call.passing.iter().map(|(name, _)| &**name).collect();
    let variables = call
        .passing
        .iter()
        .map(|(name, value)| variable(name, value));
    let args = std::iter::once(document(&call.json))
        .chain(variables)
        .collect::<Result<Vec<_>>>()?;
    let selection = Selection {
        name,
        path: Path::parse(&call.path, &names)?,
        fails_on_error: matches!(call.on_error, Some(JsonFallback::Error)),
    };
    let (function, fails) = (call.function.clone(), selection.fails_on_error);
    let can_fail = fails || matches!(function, JsonFunction::Query { .. });
    let kernel = Kernel::new(
        name,
        args,
        Type::tuple([ty.clone(), Type::Bool, Type::Bool]),
    );
    let kernel = kernel
        .detail((&call.path, names, &function, fails))
        .broadcasting();
    let run = move |input: &Input<'_>| match &function {
        JsonFunction::Exists => selection.run(input, |items| Ok(Answer::Found(!items.is_empty()))),
        JsonFunction::Query { wrapper } => selection.run(input, |items| query(items, *wrapper)),
        JsonFunction::Value { returning } => selection.values(input, returning.as_ref()),
    };
    Ok(if can_fail {
        kernel.try_run(run)
    } else {
        kernel.run_lambdas(run)
    })
}

struct Selection {
    name: &'static str,
    path: Path,
    fails_on_error: bool,
}

/// What a function makes of the values that a path selects.
enum Answer<T> {
    Found(T),
    Null,
    Empty,
    Error(Fault),
}

impl Selection {
    fn run<T: Output>(
        &self,
        input: &Input<'_>,
        answer: impl Fn(&[Item<'_>]) -> Result<Answer<T>>,
    ) -> Result<Column> {
        let documents = Cursor::<Option<&[u8]>>::new(input.args.first());
        let variables: Vec<_> = input.args[1..]
            .iter()
            .map(|column| Cursor::<&[u8]>::new(Some(column)))
            .collect();
        let mut evaluator = Evaluator::new(&self.path);
        let [mut empty, mut faulty] = [(); 2].map(|()| BitmapBuilder::with_capacity(input.rows));
        let values = collect(input.rows, |row| -> Result<Option<T>> {
            evaluator.variables.clear();
            evaluator
                .variables
                .extend(variables.iter().map(|variable| variable.get(row)));
            let answer = match documents.get(row) {
                Some(document) => evaluator
                    .run(document)?
                    .map_or_else(|fault| Ok(Answer::Error(fault)), &answer)?,
                None => Answer::Null,
            };
            empty.push(matches!(answer, Answer::Empty));
            faulty.push(matches!(answer, Answer::Error(_)));
            match answer {
                Answer::Found(value) => Ok(Some(value)),
                Answer::Error(Fault(problem)) if self.fails_on_error => {
                    bail!("{}: {problem}", self.name)
                }
                _ => Ok(None),
            }
        })?;
        let [empty, faulty] = [empty, faulty].map(|flags| Column::from_bits(flags.freeze()));
        Ok(Column::from_fields(input.rows, vec![values, empty, faulty]))
    }

    fn values(&self, input: &Input<'_>, returning: Option<&Type>) -> Result<Column> {
        let Some(ty) = returning else {
            return self.scalars(input, |value| string(value).or_else(|| printed(value)));
        };
        let numbers = match count_range(ty) {
            _ if ty.is_text() => return self.scalars(input, string),
            _ if *ty == Type::Bool => {
                return self.scalars(input, |value| {
                    (Form::of(value) == Form::Bool).then_some(value == b"true")
                });
            }
            Some(range) => self.scalars(input, |value| count(value, ty, &range))?,
            None => self.scalars(input, |value| fast_float2::parse::<f64, _>(value).ok())?,
        };
        let mut fields = numbers.fields();
        fields[0] = wrapped(&fields[0], &Layout::of(ty));
        Ok(Column::from_fields(input.rows, fields))
    }

    fn scalars<T: Output>(
        &self,
        input: &Input<'_>,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Column> {
        self.run(input, |items| {
            Ok(match items {
                [] => Answer::Empty,
                [only] if Form::of(only) == Form::Null => Answer::Null,
                [only] if is_container(only) => {
                    Answer::Error(Fault("the path selects an array or an object"))
                }
                [only] => read(only).map_or(
                    Answer::Error(Fault("the value does not fit the type in RETURNING")),
                    Answer::Found,
                ),
                _ => Answer::Error(Fault("the path selects more than one value")),
            })
        })
    }
}

fn is_container(value: &[u8]) -> bool {
    matches!(Form::of(value), Form::Array | Form::Object)
}

fn string(value: &[u8]) -> Option<Buffer> {
    (Form::of(value) == Form::String).then(|| Buffer::of(json::unescape(value, &mut Vec::new())))
}

/// A number or a boolean as text.
fn printed(value: &[u8]) -> Option<Buffer> {
    if Form::of(value) == Form::Bool {
        return Some(Buffer::of(value));
    }
    Some(Buffer::of(&extraction::text(
        json::number(value)?,
        &Type::String,
        true,
    )?))
}

/// An integer, which drops a fraction, or a date, which cannot have one.
fn count(value: &[u8], ty: &Type, range: &RangeInclusive<i128>) -> Option<i64> {
    let whole = match json::number(value)? {
        Token::Int64(whole) => whole.into(),
        Token::Uint64(whole) => whole.into(),
        Token::Double(number) if ty.is_integer() || number.fract() == 0.0 => number as i128,
        _ => return None,
    };
    range.contains(&whole).then_some(whole as i64)
}

fn query(items: &[Item<'_>], wrapper: JsonWrapper) -> Result<Answer<Buffer>> {
    let json = match (items, wrapper) {
        ([only], JsonWrapper::Without | JsonWrapper::Conditional) if is_container(only) => {
            only.clone()
        }
        ([], JsonWrapper::Without) => return Ok(Answer::Empty),
        ([_], JsonWrapper::Without) => {
            return Ok(Answer::Error(Fault(
                "the path selects neither an array nor an object",
            )));
        }
        (_, JsonWrapper::Without) => {
            return Ok(Answer::Error(Fault("the path selects more than one value")));
        }
        _ => [b"[", &items.join(&b',')[..], b"]"].concat().into(),
    };
    normal_json(&json).map(Answer::Found)
}
