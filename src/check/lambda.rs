//! Lambdas and subquery templates. Each call checks the body anew, for its own arguments.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use super::row::Row;
use super::{Checker, Lifetime, Place, Scope};
use crate::functions::{Arguments, Callable, Context, Term, World};
use crate::plan::Expr;
use crate::syntax::ast::{self, Output, StatementKind};
use crate::syntax::{Source, parse_script};
use crate::{Diagnostic, Result, Span, bail};

/// A function can call itself only by being passed to itself, and then never stops.
pub(super) const MAX_CALL_DEPTH: usize = 500;

struct Closure {
    lambda: Arc<ast::Lambda>,
    scope: Scope,
    row: Option<Rc<Row>>,
}

pub(super) struct Template {
    pub definition: Arc<ast::Definition>,
    pub scope: Scope,
}

fn arity(parameters: &[ast::Parameter]) -> RangeInclusive<usize> {
    parameters
        .iter()
        .filter(|parameter| !parameter.optional)
        .count()..=parameters.len()
}

/// The scope of a body: `outer` and the parameters, of which those left out are NULL.
pub(super) fn with_parameters(
    outer: &Scope,
    parameters: &[ast::Parameter],
    arguments: Vec<Term>,
) -> Result<Scope> {
    let arity = arity(parameters);
    if !arity.contains(&arguments.len()) {
        let names: Vec<_> = parameters
            .iter()
            .map(|each| format!("${}{}", each.name, if each.optional { "?" } else { "" }))
            .collect();
        let count = match arguments.len() {
            1 => "1 argument".into(),
            count => format!("{count} arguments"),
        };
        bail!("the parameters ({}) cannot take {count}", names.join(", "));
    }
    let mut scope = outer.clone();
    let arguments = arguments
        .into_iter()
        .map(super::relation::as_argument)
        .chain(std::iter::repeat_with(|| Expr::null().into()));
    parameters
        .iter()
        .zip(arguments)
        .for_each(|(parameter, term)| scope.define(&parameter.name.text, term));
    Ok(scope)
}

/// The arguments without the world that a call in FROM puts first.
pub(super) fn without_world(arguments: Arguments) -> Result<Vec<Term>> {
    let mut terms = positional(arguments)?;
    terms.retain(|term| term.downcast::<World>().is_none());
    Ok(terms)
}

pub(super) fn positional(arguments: Arguments) -> Result<Vec<Term>> {
    match arguments.named.first() {
        Some((name, _)) => bail!("there is no argument named `{name}`"),
        None => Ok(arguments.positional),
    }
}

impl Checker {
    pub(super) fn closure(&self, lambda: &Arc<ast::Lambda>) -> Term {
        let row = self.place.row.clone().filter(|_| !self.place.is_named);
        Term::Function(Rc::new(Closure {
            lambda: lambda.clone(),
            scope: self.place.scope.clone(),
            row,
        }))
    }

    /// Calls a lambda that is part of a built-in. Errors point at the call, not into its text.
    pub(super) fn call_definition(
        &mut self,
        lambda: &str,
        arguments: Vec<Term>,
        span: &Span,
    ) -> Result<Term> {
        let source = Source::new("<built-in>", format!("$_ = {lambda}"));
        let statement = parse_script(source.clone())?.pop().map(|only| only.kind);
        let Some(StatementKind::Bind(binding)) = statement else {
            return Err(Diagnostic::bug("a definition is no lambda"));
        };
        let function = self.at(Place::default(), |checker| checker.term(&binding.value))?;
        let result = function.apply(self, arguments, span);
        result.map_err(|error| error.outside(&source).at(span))
    }

    pub(super) fn inline(
        &mut self,
        scope: Scope,
        row: Option<Rc<Row>>,
        call: &Span,
        body: impl FnOnce(&mut Self) -> Result<Term>,
    ) -> Result<Term> {
        if self.attempt.depth >= MAX_CALL_DEPTH {
            bail!("calls are nested more than {MAX_CALL_DEPTH} deep");
        }
        let place = Place {
            scope,
            row,
            tables: self.place.tables.clone(),
            ..Place::default()
        };
        self.attempt.depth += 1;
        let result = self.at(place, body);
        self.attempt.depth -= 1;
        result.map_err(|error| match error.span() {
            Some(span) if span.to(call) != *call || span.source().name != call.source().name => {
                error.within(call, "in this call")
            }
            _ => error,
        })
    }

    fn template_body(&mut self, definition: &ast::Definition) -> Result<Term> {
        let mut result = None;
        for statement in &definition.body {
            let refuse = |why: &str| Err(Diagnostic::invalid(why).at(&statement.span));
            match &statement.kind {
                _ if self.declare(statement, Lifetime::Transaction)? => {}
                StatementKind::Query {
                    query,
                    output: Output::Discard,
                } => {
                    let rows = self.relations(query)?;
                    self.attempt
                        .discarded
                        .extend(rows.into_iter().map(|rows| rows.plan));
                }
                StatementKind::Query {
                    query,
                    output: Output::Result(None),
                } if result.is_none() => result = Some(self.query(query)?),
                StatementKind::Query { .. } => {
                    return refuse(
                        "a subquery template gives exactly one result, with no INTO RESULT",
                    );
                }
                _ => {
                    return refuse(
                        "this statement can be in an action, but not in a subquery template",
                    );
                }
            }
        }
        let missing =
            || Diagnostic::invalid("the subquery template has no SELECT, PROCESS or REDUCE");
        result
            .map(super::relation::as_rows)
            .ok_or_else(|| missing().at(&definition.name.span))
    }
}

impl Callable for Closure {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let (lambda, span) = (&self.lambda, arguments.span.clone());
        let scope = with_parameters(&self.scope, &lambda.parameters, positional(arguments)?)?;
        Checker::of(cx).inline(scope, self.row.clone(), &span, |checker| {
            for statement in &lambda.statements {
                checker.declare(statement, Lifetime::Transaction)?;
            }
            checker.term(&lambda.result)
        })
    }

    fn arity(&self) -> RangeInclusive<usize> {
        arity(&self.lambda.parameters)
    }
}

impl Callable for Template {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let span = arguments.span.clone();
        let scope = with_parameters(
            &self.scope,
            &self.definition.parameters,
            without_world(arguments)?,
        )?;
        Checker::of(cx).inline(scope, None, &span, |checker| {
            checker.template_body(&self.definition)
        })
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let own = arity(&self.definition.parameters);
        own.start() + 1..=own.end() + 1
    }
}
