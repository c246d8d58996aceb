//! Stored functions: CREATE FUNCTION, DROP FUNCTION, and inlining a body at each call.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashSet;

use super::call::is_builtin;
use super::row::Row;
use super::{Checker, Place, Scope};
use crate::external::StoredFunction;
use crate::functions::Term;
use crate::syntax::Name;
use crate::syntax::ast::{self, IfTaken};
use crate::{Diagnostic, Result, Span, bail};

/// What a parameter of a stored function stands for in one call.
pub(super) struct Argument {
    name: String,
    written: ast::Expr,
    caller: Place,
    value: Term,
    /// Its value in the aggregate or window function that last read it.
    aggregated: RefCell<Option<(Rc<Row>, Term)>>,
}

impl Checker {
    pub fn create_function(&mut self, create: &ast::CreateFunction) -> Result<()> {
        let name = &create.name;
        self.check_changeable(name)?;
        match (self.catalog.stored.contains(&name.text), create.if_taken) {
            (true, IfTaken::Skip) => return Ok(()),
            (true, IfTaken::Fail) => {
                let error = Diagnostic::invalid(format!("the function `{name}` already exists"));
                return Err(error.hint("use CREATE OR REPLACE FUNCTION").at(&name.span));
            }
            _ => {}
        }
        let function = StoredFunction::new(create)?;
        if let Some(path) = self.calls_leading_to(&name.text, &function, &mut HashSet::new()) {
            let message = format!("a function cannot be recursive: `{name}` calls {path}");
            return Err(Diagnostic::invalid(message).at(&create.body.span));
        }
        self.warn_of_unknown_calls(&create.body);
        (self.catalog.stored.set(&name.text, Some(function))).map_err(|error| error.at(&name.span))
    }

    pub fn drop_function(&mut self, name: &Name, if_exists: bool) -> Result<()> {
        self.check_changeable(name)?;
        let stored = &mut self.catalog.stored;
        match stored.contains(&name.text) {
            true => stored.set(&name.text, None),
            false if if_exists => Ok(()),
            false => {
                let error = Diagnostic::invalid(format!("there is no stored function `{name}`"));
                Err(error.suggest(&name.text, stored.names()).at(&name.span))
            }
        }
    }

    fn check_changeable(&mut self, name: &Name) -> Result<()> {
        let kind = match &*name.text {
            text if self.catalog.stored.contains(text) => return Ok(()),
            text if is_builtin(text) => "a built-in",
            text if self.catalog.has_executable(text) => "an executable",
            _ => return Ok(()),
        };
        Err(Diagnostic::invalid(format!("`{name}` is {kind} function")).at(&name.span))
    }

    /// The chain of calls by which `function` reaches `target`, if it does.
    fn calls_leading_to(
        &mut self,
        target: &str,
        function: &StoredFunction,
        seen: &mut HashSet<String>,
    ) -> Option<String> {
        function.callees().into_iter().find_map(|callee| {
            if callee == target {
                return Some(format!("`{callee}`"));
            }
            seen.insert(callee.into()).then_some(())?;
            let next = self.catalog.stored.get(callee).ok()??;
            let rest = crate::with_stack(|| self.calls_leading_to(target, &next, seen))?;
            Some(format!("`{callee}`, which calls {rest}"))
        })
    }

    /// It is only a warning, since functions may be created in any order.
    fn warn_of_unknown_calls(&mut self, body: &ast::Expr) {
        let mut pending = vec![body];
        while let Some(expr) = pending.pop() {
            pending.extend(expr.children());
            if let ast::ExprKind::Call(call) = &expr.kind
                && let ast::ExprKind::Identifier(name) = &call.callee.kind
                && !is_builtin(&name.text)
                && !self.catalog.has_function(&name.text)
            {
                let warning = Diagnostic::warning(format!("there is no function `{name}` yet"));
                self.attempt.warnings.push(warning.at(&name.span));
            }
        }
    }

    pub(super) fn inline_stored(
        &mut self,
        name: &Name,
        function: &StoredFunction,
        call: &ast::Call,
        span: &Span,
    ) -> Result<Term> {
        let terms = super::lambda::positional(self.plain_arguments(call, span)?)?;
        if terms.len() != function.parameters.len() {
            let parameters: Vec<_> = function.parameters.iter().map(|p| &*p.text).collect();
            let (parameters, count) = (parameters.join(", "), terms.len());
            let plural = if count == 1 { "" } else { "s" };
            bail!("{name}({parameters}) cannot take {count} argument{plural}");
        }
        let given = call.arguments.iter().zip(terms);
        let arguments = function.parameters.iter().zip(given);
        let arguments = arguments.map(|(parameter, (written, value))| Argument {
            name: parameter.text.clone(),
            written: written.expr.clone(),
            caller: self.place.clone(),
            value,
            aggregated: RefCell::default(),
        });
        let mut scope = Scope::default();
        scope.settings = self.place.scope.settings.clone();
        scope.arguments = Some(arguments.collect());
        let row = self.place.row.clone();
        self.inline(scope, row, span, |checker| checker.term(&function.body))
    }

    /// The argument for a parameter of the stored function that is being inlined.
    ///
    /// Inside an aggregate of the body it is checked again, as if it were written there.
    pub(super) fn stored_argument(&mut self, name: &str) -> Result<Option<Term>> {
        let arguments = self.place.scope.arguments.clone().unwrap_or_default();
        let Some(argument) = arguments.iter().find(|argument| argument.name == name) else {
            return Ok(None);
        };
        let is_another_stage = |row: &Rc<Row>| {
            let outer = argument.caller.row.as_ref();
            outer.is_some_and(|o| !Rc::ptr_eq(o, row) && Rc::ptr_eq(&o.fields, &row.fields))
        };
        let Some(row) = self.place.row.clone().filter(is_another_stage) else {
            return Ok(Some(argument.value.clone()));
        };
        if let Some((known, value)) = &*argument.aggregated.borrow()
            && Rc::ptr_eq(known, &row)
        {
            return Ok(Some(value.clone()));
        }
        let place = Place {
            row: Some(row.clone()),
            ..argument.caller.clone()
        };
        let value = self.at(place, |checker| checker.term(&argument.written))?;
        argument.aggregated.replace(Some((row, value.clone())));
        Ok(Some(value))
    }
}
