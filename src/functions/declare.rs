//! How a built-in is declared: once, with its help, type rule, implementation and examples.

use super::distinct::once_per_distinct;
use super::types::handles::handle_type;
use super::{Aggregates, Call, Term, convert};
use crate::columns::Column;
use crate::plan::{Expr, Input, Kernel};
use crate::types::{Type, Value};
use crate::{Result, bail};

/// Declares a family of functions as a `&[Function]`. An entry has one of two shapes:
///
/// ```text
/// /// Counts the code points in a string.
/// "Unicode::GetLength"(text: &str) -> u64 { text.chars().count() as u64 }
/// example "Unicode::GetLength('año'u)" => "3";
///
/// /// Applies a lambda to each item.
/// "ListMap" | "AnotherName" = scalar("list, lambda", list_map);
/// example "ListMap([1, 2], ($x) -> ($x * 2))" => "[2, 4]";
/// ```
///
/// In the first, a plain argument passes NULL on and an `Option` one sees it; trailing `Option`
/// arguments may be left out, and any may be given as `value AS Name`. Entries of this shape that
/// share a name are overloads, and the first that fits is taken. In the second, `scalar`, `term`
/// or `aggregate` gives the parameters (`list, count?, more..., flag AS Flag?`) and a type rule.
///
/// An example is what follows SELECT, and its result as the table format prints a cell.
macro_rules! builtins {
    ($(
        $(#[doc = $help:literal])+
        $($name:literal)|+
        $(($($arg:ident: $ty:ty),* $(,)?) -> $result:ty $body:block)?
        $(= $rule:expr;)?
        $(example $query:literal => $answer:literal;)+
    )*) => {
        &[$($crate::functions::Function {
            names: &[$($name),+],
            help: concat!($($help),+),
            examples: &[$($crate::functions::Example { query: $query, answer: $answer }),+],
            body: $($rule)? $($crate::functions::Body::Typed($crate::functions::Typed {
                parameters: &[$((stringify!($arg), <$ty as $crate::functions::rows::Argument>::ty)),*],
                result: <$result as $crate::functions::rows::Output>::ty,
                can_fail: <$result as $crate::functions::rows::Output>::CAN_FAIL,
                run: |input| $crate::functions::rows::per_row!(input, ($($arg: $ty),*) -> $result $body),
            }))?,
        }),*]
    };
}
#[allow(unused_imports)]
pub(crate) use builtins;

pub struct Function {
    pub names: &'static [&'static str],
    pub help: &'static str,
    pub examples: &'static [Example],
    pub body: Body,
}

pub struct Example {
    pub query: &'static str,
    pub answer: &'static str,
}

pub enum Body {
    Typed(Typed),
    Scalar(&'static str, fn(&mut Call<'_>) -> Result<Expr>),
    Term(&'static str, fn(&mut Call<'_>) -> Result<Term>),
    Aggregate(&'static str, AggregateRule),
    Window(&'static str, super::windows::WindowRule),
}

/// Asks for the states that it needs, and returns its result as an expression over them.
pub type AggregateRule = fn(&mut Call<'_>, &mut Aggregates) -> Result<Expr>;

/// A function whose result is a value.
pub const fn scalar(parameters: &'static str, rule: fn(&mut Call<'_>) -> Result<Expr>) -> Body {
    Body::Scalar(parameters, rule)
}

/// A function whose result may be a type, a function or a factory.
pub const fn term(parameters: &'static str, rule: fn(&mut Call<'_>) -> Result<Term>) -> Body {
    Body::Term(parameters, rule)
}

pub const fn aggregate(parameters: &'static str, rule: AggregateRule) -> Body {
    Body::Aggregate(parameters, rule)
}

/// A function with fixed types, read from its Rust signature.
pub struct Typed {
    pub parameters: &'static [TypedParameter],
    pub result: fn() -> Type,
    pub can_fail: bool,
    pub run: fn(&Input<'_>) -> Result<Column>,
}

type TypedParameter = (&'static str, fn() -> Type);

impl Function {
    /// The parameters, as help shows them.
    pub fn parameters(&self) -> String {
        match &self.body {
            Body::Typed(typed) => {
                let each = typed
                    .parameters
                    .iter()
                    .map(|(name, ty)| format!("{name}: {}", ty()));
                each.collect::<Vec<_>>().join(", ")
            }
            Body::Scalar(list, _)
            | Body::Term(list, _)
            | Body::Aggregate(list, _)
            | Body::Window(list, _) => (*list).into(),
        }
    }
}

impl Typed {
    /// Such a function parses and prints types, of which a column has few.
    fn is_about_types(&self) -> bool {
        let (handle, parameters) = (handle_type(), self.parameters.iter().map(|(_, ty)| ty()));
        let mut types = parameters.chain([(self.result)()]);
        types.any(|ty| ty.contains(&mut |part| *part == handle))
    }

    pub(super) fn bind(&'static self, call: &mut Call<'_>) -> Result<Expr> {
        if call.args.len() > self.parameters.len() {
            bail!(
                "expected at most {} arguments, found {}",
                self.parameters.len(),
                call.args.len()
            );
        }
        let mut values = Vec::new();
        for (index, (name, ty)) in self.parameters.iter().enumerate() {
            let ty = ty();
            let given = call
                .args
                .get(index)
                .cloned()
                .or_else(|| call.take_named(name));
            let value = match given {
                Some(term) => call.cx.value(term)?,
                None if ty.is_optional() => Expr::constant(ty.clone(), Value::Null),
                None => bail!("the argument `{name}` is missing"),
            };
            let wanted = if value.ty().is_nullable() {
                ty.clone().or_null()
            } else {
                ty.clone()
            };
            let converted = convert(&value, &wanted);
            values.push((
                converted.map_err(|e| e.context(format_args!("argument `{name}`")))?,
                ty,
            ));
        }
        let plain = values.iter().filter(|(_, ty)| !ty.is_optional());
        Expr::lift(
            &plain.map(|(value, _)| value.clone()).collect::<Vec<_>>(),
            |_| {
                let args = values.iter().map(|(value, ty)| match ty.is_optional() {
                    true => value.clone(),
                    false => value.assume_present(),
                });
                let kernel = Kernel::new(call.name, args, (self.result)()).broadcasting();
                let kernel =
                    kernel.detail(Vec::from_iter(self.parameters.iter().map(|(_, ty)| ty())));
                Ok(match self.can_fail {
                    true if self.is_about_types() => kernel.try_run(once_per_distinct(self.run)),
                    true => kernel.try_run(self.run),
                    false => kernel.run_lambdas(self.run),
                })
            },
        )
    }
}
