//! Turns generated code into terms.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use hashbrown::HashMap;

use super::code::{Code, Kind, free_parameter, leaf};
use super::low_level::function;
use crate::functions::{Arguments, Callable, Context, Term, World, registry};
use crate::plan::Expr;
use crate::types::Value;
use crate::{Diagnostic, Result, Span, interrupt, with_stack};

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
                let items = Arguments::positional(children()?, span);
                registry::call(cx, "AsTuple", items)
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
