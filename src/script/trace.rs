//! The chain of actions and loops that a statement is in, for its errors.

use std::rc::Rc;

use crate::check::Checker;
use crate::functions::Term;
use crate::{Diagnostic, Span};

#[derive(Clone, Default)]
pub struct Trace(Option<Rc<Link>>);

struct Link {
    span: Span,
    step: Step,
    depth: usize,
    outer: Trace,
}

pub enum Step {
    Action(String),
    /// The loop's variable and its value.
    Loop(String, Term),
}

impl Trace {
    pub fn enter(&self, span: &Span, step: Step) -> Self {
        Self(Some(Rc::new(Link {
            span: span.clone(),
            step,
            depth: self.depth() + 1,
            outer: self.clone(),
        })))
    }

    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.depth)
    }

    /// Places an error in a statement, and adds the chain around that.
    pub fn explain(&self, error: Diagnostic, statement: &Span) -> Diagnostic {
        let links = std::iter::successors(self.0.as_ref(), |link| link.outer.0.as_ref());
        links.fold(error.at(statement), |error, link| match &link.step {
            Step::Action(name) => error.within(&link.span, format!("in the action ${name}")),
            Step::Loop(name, item) => error.within(
                &link.span,
                format!("in the loop, with ${name} = {}", Checker::show(item)),
            ),
        })
    }
}
