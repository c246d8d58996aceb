//! One call of a built-in, as its type rule sees it.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use super::registry::{self, normalized};
use super::{Arguments, Callable, Context, Term, convert};
use crate::plan::{Aggregation, Expr, Fingerprint, FingerprintMap, Kernel, Lambda, Variable};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail};

/// The number of arguments has been checked against the declared parameters. Errors get the
/// function's name and the call's place added.
pub struct Call<'a> {
    pub cx: &'a mut dyn Context,
    /// The declared name that was called, of the several that a function may have.
    pub name: &'static str,
    pub args: Vec<Term>,
    /// Those left here when the rule returns are reported as unknown.
    pub named: Vec<(Arc<str>, Term)>,
    pub span: Span,
    /// Covers everything static that the rule has seen, and so all that its closures can capture.
    salt: Fingerprint,
}

impl<'a> Call<'a> {
    /// Runs a type rule, checking the arguments before and after.
    pub fn bind<T>(
        cx: &'a mut dyn Context,
        (name, parameters): (&'static str, &str),
        arguments: Arguments,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Arguments {
            positional: args,
            named,
            span,
        } = arguments;
        if !arity(parameters).contains(&args.len()) {
            let message = format!("{name}({parameters}) cannot take {} arguments", args.len());
            return Err(
                Diagnostic::invalid(message.replace(" 1 arguments", " 1 argument")).at(&span),
            );
        }
        let statics = args
            .iter()
            .chain(named.iter().map(|(_, term)| term))
            .map(static_part);
        let names: Vec<_> = named.iter().map(|(name, _)| name).collect();
        let salt = Fingerprint::of((name, statics.collect::<Vec<_>>(), names, cx.pragmas()));
        let mut call = Self {
            cx,
            name,
            args,
            named,
            span,
            salt,
        };
        let result = rule(&mut call).and_then(|result| match call.named.first() {
            Some((unknown, _)) => bail!("there is no argument named `{unknown}`"),
            None => Ok(result),
        });
        result.map_err(|error| match error.span() {
            Some(_) => error,
            None => error.context(name).at(&call.span),
        })
    }

    /// An argument that must be a value.
    pub fn value(&mut self, index: usize) -> Result<Expr> {
        let term = self.term(index)?;
        self.cx.value(term).map_err(in_argument(index))
    }

    /// A value argument that may have been left out.
    pub fn optional_value(&mut self, index: usize) -> Result<Option<Expr>> {
        (index < self.args.len())
            .then(|| self.value(index))
            .transpose()
    }

    /// The arguments from `first` on, which must be values.
    pub fn values(&mut self, first: usize) -> Result<Vec<Expr>> {
        (first..self.args.len())
            .map(|index| self.value(index))
            .collect()
    }

    /// A value argument, implicitly converted.
    pub fn value_as(&mut self, index: usize, ty: &Type) -> Result<Expr> {
        convert(&self.value(index)?, ty).map_err(in_argument(index))
    }

    /// An argument that must be a type.
    pub fn ty(&self, index: usize) -> Result<Type> {
        match self.term(index)? {
            Term::Type(ty) => Ok(ty),
            // The word Null is read as the literal.
            Term::Value(value) if *value.ty() == Type::Null => Ok(Type::Null),
            other => bail!(
                "argument {} must be a type, but is {}",
                index + 1,
                other.describe()
            ),
        }
    }

    pub fn term(&self, index: usize) -> Result<Term> {
        let missing = || Diagnostic::invalid(format!("argument {} is missing", index + 1));
        self.args.get(index).cloned().ok_or_else(missing)
    }

    /// Takes the argument written as `value AS Name`, ignoring case and underscores.
    pub fn take_named(&mut self, name: &str) -> Option<Term> {
        let wanted = normalized(name);
        let index = self
            .named
            .iter()
            .position(|(name, _)| normalized(name) == wanted)?;
        Some(self.named.remove(index).1)
    }

    /// Computes an expression now. One that reads a column is an error.
    pub fn constant(&mut self, expr: &Expr) -> Result<Value> {
        self.salt = Fingerprint::of((self.salt, expr));
        self.cx.constant(expr)
    }

    /// An argument that must be text known before the query runs, such as a member's name.
    pub fn text(&mut self, index: usize) -> Result<String> {
        let text = self.value_as(index, &Type::String.optional())?;
        match self.constant(&text).map_err(in_argument(index))?.as_str() {
            Some(text) => Ok(text.into()),
            None => bail!("argument {} must be UTF-8 text, and not NULL", index + 1),
        }
    }

    /// An argument that names a member or an element: known text, or a known integer.
    pub fn label(&mut self, index: usize) -> Result<String> {
        match self.value(index)?.ty().is_integer() {
            true => Ok(self.integer(index)?.to_string()),
            false => self.text(index),
        }
    }

    /// An argument that must be a type, or known text that spells one.
    pub fn type_or_text(&mut self, index: usize) -> Result<Type> {
        match self.term(index)? {
            Term::Value(value) if value.ty().required().is_text() => {
                let text = self.text(index)?;
                super::parse_type(&text)
            }
            _ => self.ty(index),
        }
    }

    /// An argument that must be a lambda or another function.
    pub fn function_argument(&self, index: usize) -> Result<Rc<dyn Callable>> {
        match self.term(index)? {
            Term::Function(function) => Ok(function),
            other => bail!("expected a lambda, found {}", other.describe()),
        }
    }

    /// An argument that must be an integer known before the query runs.
    pub fn integer(&mut self, index: usize) -> Result<i128> {
        let value = self.value(index)?;
        let known = self.constant(&value).map_err(in_argument(index))?.as_int();
        match known.filter(|_| value.ty().required().is_integer()) {
            Some(integer) => Ok(integer),
            None => bail!("argument {} must be an integer, and not NULL", index + 1),
        }
    }

    /// Inlines a lambda argument, applied to these values.
    pub fn apply(&mut self, index: usize, values: &[Expr]) -> Result<Expr> {
        let arguments = values.iter().cloned().map(Term::Value).collect();
        let result = self.term(index)?.apply(self.cx, arguments, &self.span);
        self.cx.value(result.map_err(in_argument(index))?)
    }

    /// Calls another built-in, whose result is a value.
    pub fn builtin(&mut self, name: &str, arguments: Vec<Term>) -> Result<Expr> {
        let result = registry::call(self.cx, name, Arguments::positional(arguments, &self.span))?;
        self.cx.value(result)
    }

    /// Checks a lambda argument for these parameter types, for a kernel to evaluate.
    pub fn lambda(&mut self, index: usize, parameters: &[Type]) -> Result<Lambda> {
        let parameters: Vec<_> = parameters.iter().cloned().map(Variable::new).collect();
        let body = self.apply(
            index,
            &parameters.iter().map(Variable::expr).collect::<Vec<_>>(),
        )?;
        Ok(Lambda { parameters, body })
    }

    /// Starts a kernel whose closure may capture whatever this call has worked out.
    pub fn kernel(&mut self, args: impl IntoIterator<Item = Expr>, ty: Type) -> Kernel {
        Kernel::new(self.name, args, ty).detail(self.detail())
    }

    /// Stands for whatever this call has worked out, and differs each time that it is asked for.
    pub fn detail(&mut self) -> Fingerprint {
        self.salt = Fingerprint::of(self.salt);
        self.salt
    }

    /// A function as this call's result, such as the matcher that `Re2::Match(pattern)` gives.
    pub fn function(
        &mut self,
        parameters: &'static str,
        rule: impl Fn(&mut Call<'_>) -> Result<Expr> + 'static,
    ) -> Term {
        let (name, salt) = (self.name, self.detail());
        Term::Function(Rc::new(Returned {
            name,
            parameters,
            salt,
            rule: Box::new(rule),
        }))
    }
}

/// The error for an argument of the wrong type: "expected a list, found Int32".
pub fn expected(what: &str, found: &Type) -> Diagnostic {
    Diagnostic::invalid(format!("expected {what}, found {found}"))
}

fn in_argument(index: usize) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| match error.span() {
        Some(_) => error,
        None => error.context(format_args!("argument {}", index + 1)),
    }
}

/// Reads the number of positional arguments from a list such as `list, count?, more...`.
pub(super) fn arity(parameters: &str) -> RangeInclusive<usize> {
    let names = parameters.split(',').map(str::trim);
    let names: Vec<_> = names
        .filter(|name| !name.is_empty() && !name.contains(" AS "))
        .collect();
    let required = names
        .iter()
        .filter(|name| !name.ends_with(['?', '.']))
        .count();
    let open = names.iter().any(|name| name.ends_with("..."));
    required..=if open { usize::MAX } else { names.len() }
}

fn static_part(term: &Term) -> Fingerprint {
    match term {
        Term::Value(value) if value.is_closed() => value.id(),
        Term::Value(value) => Fingerprint::of(value.ty()),
        Term::Type(ty) => Fingerprint::of(("type", ty)),
        _ => Fingerprint::unique(),
    }
}

type ReturnedRule = dyn Fn(&mut Call<'_>) -> Result<Expr>;

struct Returned {
    name: &'static str,
    parameters: &'static str,
    salt: Fingerprint,
    rule: Box<ReturnedRule>,
}

impl Callable for Returned {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        Call::bind(cx, (self.name, self.parameters), arguments, |call| {
            call.salt = Fingerprint::of((call.salt, self.salt));
            (self.rule)(call).map(Term::Value)
        })
    }

    fn arity(&self) -> RangeInclusive<usize> {
        arity(self.parameters)
    }
}

/// Collects the aggregations of one GROUP BY, window or `ListAggregate`.
pub struct Aggregates {
    pub size: GroupSize,
    pub states: Vec<(Variable, Aggregation)>,
    known: FingerprintMap<Variable>,
    /// The result of each call with DISTINCT, and if it is a COUNT, what it counts.
    pub distinct_calls: Vec<(Expr, Option<Expr>)>,
}

/// Whether a group can be without rows, which makes results such as MIN's Optional.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GroupSize {
    MayBeEmpty,
    NeverEmpty,
}

impl Aggregates {
    pub fn new(size: GroupSize) -> Self {
        Self {
            size,
            states: Vec::new(),
            known: FingerprintMap::new(),
            distinct_calls: Vec::new(),
        }
    }

    /// Asks for a state, once however often it is asked for, and gives its final value.
    pub fn state(&mut self, aggregation: Aggregation) -> Expr {
        let state = self
            .known
            .entry(Fingerprint::of(&aggregation))
            .or_insert_with(|| {
                let state = Variable::new(aggregation.state.clone());
                self.states.push((state.clone(), aggregation));
                state
            });
        state.expr()
    }
}
