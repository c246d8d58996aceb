//! Lists of functions, such as compiled patterns. No column holds a function, so the list
//! functions work on these item by item, while the script is checked.

use super::Checker;
use crate::functions::{Arguments, Bundle, Context, Term};
use crate::plan::Expr;
use crate::types::Type;
use crate::{Result, Span};

impl Checker {
    /// A call of a built-in on a list of functions, if it is one.
    pub(super) fn unrolled(&mut self, name: &str, arguments: &Arguments) -> Option<Result<Term>> {
        let Arguments {
            positional, span, ..
        } = arguments;
        let (Term::Bundle(bundle), rest) = positional.split_first()? else {
            return None;
        };
        let Bundle::List(items) = &**bundle else {
            return None;
        };
        Some(match (name, rest) {
            ("ListLength", []) => Ok(Expr::integer(Type::Uint64, items.len() as u64).into()),
            ("ListCollect", []) => Ok(positional[0].clone()),
            ("ListMap", [lambda]) => self.map_each(items, lambda, span),
            ("ListFlatMap", [lambda]) => self.map_each(items, lambda, span).and_then(|results| {
                self.defined_call(
                    "($list) -> (ListFlatMap($list, ($x) -> ($x)))",
                    vec![results],
                    span,
                )
            }),
            ("ListFold", [first, lambda]) => items.iter().try_fold(first.clone(), |state, item| {
                lambda.apply(self, vec![item.clone(), state], span)
            }),
            _ => return None,
        })
    }

    /// `ListMap` of a list that is known now, if its lambda makes a function of each item.
    pub(super) fn mapped_to_functions(&mut self, arguments: &Arguments) -> Option<Term> {
        let ([list, lambda], span) = (&arguments.positional[..], &arguments.span) else {
            return None;
        };
        let items = self.items(list.clone()).ok()?;
        let first = lambda
            .apply(self, vec![items.first()?.clone()], span)
            .ok()?;
        self.value(first).err()?;
        self.map_each(&items, lambda, span).ok()
    }

    fn map_each(&mut self, items: &[Term], lambda: &Term, span: &Span) -> Result<Term> {
        let results = items
            .iter()
            .map(|item| lambda.apply(self, vec![item.clone()], span));
        let results = results.collect::<Result<_>>()?;
        self.builtin("AsList", results, span)
    }
}
