//! Gives a lambda a fixed signature.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use super::constructors::signature;
use crate::functions::structs::parts;
use crate::functions::{
    Arguments, Call, Callable, Context, Function, Term, builtins, convert, scalar, term,
};
use crate::plan::Expr;
use crate::types::{Signature, Type, Value};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// A lambda with a signature: its arguments and its result are converted to the given types.
    "Callable" = term("type, lambda", callable);
    example "Callable(Callable<(Double)->Double>, ($x) -> ($x / 2))(1)" => "0.5";

    /// A module's function. With `RunConfig`, what the function gives for those arguments.
    "Udf" = term("function, types..., value AS RunConfig?, value AS Depends?", udf);
    example "Udf(String::AsciiToUpper)('a')" => "A";
    example "Udf(Re2::Grep, 'a+' AS RunConfig)('baa')" => "true";

    /// How many arguments a lambda takes.
    "LambdaArgumentsCount" = scalar("lambda", |call| count(*call.function_argument(0)?.arity().end()));
    example "LambdaArgumentsCount(($x, $y) -> ($x + $y))" => "2";

    /// How many of a lambda's arguments may be left out.
    "LambdaOptionalArgumentsCount" = scalar("lambda", |call| {
        let arity = call.function_argument(0)?.arity();
        count(arity.end() - arity.start())
    });
    example "LambdaOptionalArgumentsCount(($x, $y?) -> ($x + $y))" => "1";
};

fn udf(call: &mut Call<'_>) -> Result<Term> {
    let function = Term::Function(call.function_argument(0)?);
    if call.args.len() > 1 || call.take_named("TypeConfig").is_some() {
        return Err(Diagnostic::unsupported(
            "giving a function types or a TypeConfig",
        ));
    }
    // These only tell a cluster when to run the function, and what to set aside for it.
    for hint in ["Depends", "Cpu", "ExtraMem"] {
        call.take_named(hint);
    }
    let Some(config) = call.take_named("RunConfig") else {
        return Ok(function);
    };
    let config = call.cx.value(config)?;
    let arguments = match config.ty() {
        Type::Tuple(_) => parts(&config)?,
        _ => vec![config],
    };
    function.apply(
        call.cx,
        arguments.into_iter().map(Term::Value).collect(),
        &call.span,
    )
}

fn count(count: usize) -> Result<Expr> {
    match u32::try_from(count) {
        Ok(count) => Ok(Expr::integer(Type::Uint32, count)),
        Err(_) => bail!("the function takes any number of arguments"),
    }
}

fn callable(call: &mut Call<'_>) -> Result<Term> {
    let (signature, lambda) = (signature(&call.ty(0)?)?.clone(), call.function_argument(1)?);
    let count = signature.parameters.len();
    if !lambda.arity().contains(&count) {
        bail!("the lambda does not take the arguments of {signature}");
    }
    Ok(signed(signature, lambda))
}

/// A function whose arguments and result are converted to the types of a signature.
pub fn signed(signature: Arc<Signature>, function: Rc<dyn Callable>) -> Term {
    let lambda = Term::Function(function);
    Term::Function(Rc::new(Signed { signature, lambda }))
}

struct Signed {
    signature: Arc<Signature>,
    lambda: Term,
}

impl Callable for Signed {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let span = arguments.span.clone();
        let call = || {
            let (mut terms, mut guards) = (Vec::new(), Vec::new());
            let given = self.in_order(arguments)?.into_iter();
            for (index, (term, parameter)) in given.zip(&self.signature.parameters).enumerate() {
                let may_be_null = matches!(&term, Term::Value(v) if v.ty().is_nullable());
                let is_guard = parameter.auto_map && may_be_null && !parameter.ty.is_optional();
                let ty = parameter.ty.clone();
                let term = conform(cx, term, &if is_guard { ty.optional() } else { ty });
                terms.push(
                    match term.map_err(|e| e.context(format!("argument {}", index + 1)))? {
                        Term::Value(value) if is_guard => {
                            guards.push(value.clone());
                            value.assume_present().into()
                        }
                        term => term,
                    },
                );
            }
            let result = self.lambda.apply(cx, terms, &span)?;
            let result = conform(cx, result, &self.signature.result);
            match result.map_err(|error| error.context("the result"))? {
                Term::Value(value) => Expr::lift(&guards, |_| Ok(value)).map(Term::Value),
                function => Ok(function),
            }
        };
        call().map_err(|error: Diagnostic| error.at(&span))
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let count = self.signature.parameters.len();
        count.saturating_sub(self.signature.optional)..=count
    }

    fn ty(&self) -> Option<Type> {
        Some(Type::Callable(self.signature.clone()))
    }
}

impl Signed {
    /// One term for each parameter, with NULL for those that were left out.
    fn in_order(&self, arguments: Arguments) -> Result<Vec<Term>> {
        let Self { signature, .. } = self;
        let (mut terms, mut named) = (arguments.positional, arguments.named);
        if terms.len() > signature.parameters.len() {
            bail!("{signature} cannot take {} arguments", terms.len());
        }
        for parameter in &signature.parameters[terms.len()..] {
            let is_named = |(name, _): &(Arc<str>, Term)| parameter.name.as_ref() == Some(name);
            terms.push(match named.iter().position(is_named) {
                Some(index) => named.remove(index).1,
                None if self.arity().contains(&terms.len()) => {
                    Expr::constant(parameter.ty.clone(), Value::Null).into()
                }
                None => bail!("argument {} of {signature} is missing", terms.len() + 1),
            });
        }
        match named.first() {
            Some((name, _)) => bail!("{signature} has no further argument named `{name}`"),
            None => Ok(terms),
        }
    }
}

/// Converts a value to a type, or gives a function the signature of a callable type.
fn conform(cx: &mut dyn Context, term: Term, ty: &Type) -> Result<Term> {
    match (term, ty) {
        (lambda @ Term::Function(_), Type::Callable(signature)) => {
            let signature = signature.clone();
            Ok(Term::Function(Rc::new(Signed { signature, lambda })))
        }
        (term, _) => convert(&cx.value(term)?, ty).map(Term::Value),
    }
}
