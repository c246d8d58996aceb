//! The statements that only change what names and settings mean, and actions.

use std::rc::Rc;
use std::sync::Arc;

use super::lambda::{MAX_CALL_DEPTH, Template, with_parameters};
use super::{Checker, Scope};
use crate::columns::Column;
use crate::formats::{display, json};
use crate::functions::lists::List;
use crate::functions::{Bundle, Context, Opaque, Term, convert, expected};
use crate::plan::Expr;
use crate::syntax::Name;
use crate::syntax::ast::{self, DefinitionKind, ExprKind, StatementKind};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

/// How long the names that a statement defines may be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// They read the tables of the epoch that defined them.
    Transaction,
    /// They read the tables as those are at each use.
    Session,
}

/// What DEFINE ACTION gives. `EMPTY_ACTION` has no definition.
pub struct Action(Option<(Arc<ast::Definition>, Scope)>);

impl Opaque for Action {
    fn describe(&self) -> &'static str {
        "an action"
    }
}

impl From<Action> for Term {
    fn from(action: Action) -> Self {
        Self::Other(Rc::new(action))
    }
}

impl Action {
    pub const MAX_DEPTH: usize = MAX_CALL_DEPTH;

    pub(super) fn empty() -> Self {
        Self(None)
    }
}

impl Checker {
    /// Takes in a statement that touches no table. It returns false for any other.
    pub fn declare(&mut self, statement: &ast::Statement, lifetime: Lifetime) -> Result<bool> {
        let declared = match &statement.kind {
            StatementKind::Bind(binding) => self.bind_statement(binding, lifetime),
            StatementKind::Declare { name, ty, default } => {
                self.parameter(name, ty, default.as_ref())
            }
            StatementKind::Use(cluster) => self
                .cluster(cluster)
                .map(|folder| self.place.scope.settings_mut().cluster = folder),
            StatementKind::Pragma(pragma) => self.pragma(pragma),
            StatementKind::Import { module, symbols } => self.import(module, symbols, lifetime),
            StatementKind::Export(_) => Err(Diagnostic::invalid(
                "EXPORT can only be at the top level of a library",
            )),
            StatementKind::Define(definition) => {
                let (name, definition, scope) = (
                    &definition.name.text,
                    definition.clone(),
                    self.place.scope.clone(),
                );
                let term = match definition.kind {
                    DefinitionKind::Action => Action(Some((definition, scope))).into(),
                    DefinitionKind::Subquery => {
                        Term::Function(Rc::new(Template { definition, scope }))
                    }
                };
                self.place.scope.define(name, term);
                Ok(())
            }
            _ => return Ok(false),
        };
        declared
            .map(|()| true)
            .map_err(|error| error.at(&statement.span))
    }

    /// The definition that `DO callee(arguments)` runs, and the scope to run it in.
    pub fn action(
        &mut self,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
    ) -> Result<Option<(Arc<ast::Definition>, Scope)>> {
        let term = self.term(callee)?;
        let Some(Action(action)) = term.downcast() else {
            return Err(Diagnostic::invalid(format!(
                "expected an action, found {}",
                term.describe()
            ))
            .at(&callee.span));
        };
        let arguments = self.terms(arguments)?;
        let bound = |(definition, scope): &(Arc<ast::Definition>, Scope)| {
            Ok((
                definition.clone(),
                with_parameters(scope, &definition.parameters, arguments)?,
            ))
        };
        action.as_ref().map(bound).transpose()
    }

    /// Computes the items of a list now. NULL has none.
    pub fn items(&mut self, list: Term) -> Result<Vec<Term>> {
        if let Term::Bundle(bundle) = &list
            && let Bundle::List(items) = &**bundle
        {
            return Ok(items.clone());
        }
        let list = self.value(list)?;
        if *list.ty() == Type::Null {
            return Ok(Vec::new());
        }
        let Some(List { item, .. }) =
            List::of(&list.assume_present()).map_err(|_| expected("a list", list.ty()))?
        else {
            return Ok(Vec::new());
        };
        let constant = |value: &Value| Expr::constant(item.clone(), value.clone()).into();
        Ok(self.constant(&list)?.items().iter().map(constant).collect())
    }

    /// An item of [`items`](Self::items), as an error shows it.
    pub fn show(item: &Term) -> String {
        const LONGEST: usize = 200;
        let Term::Value(value) = item else {
            return item.describe();
        };
        let Some(known) = value.as_constant() else {
            return item.describe();
        };
        let text = display::cell(&Column::from_values(value.ty(), [known]), value.ty(), 0);
        let shown = &text[..text.floor_char_boundary(LONGEST)];
        let rest = if shown.len() < text.len() { "..." } else { "" };
        if known.as_bytes().is_some() {
            format!("\"{shown}{rest}\"")
        } else {
            format!("{shown}{rest}")
        }
    }

    fn bind_statement(&mut self, binding: &ast::Binding, lifetime: Lifetime) -> Result<()> {
        // At the prompt a mistake is best reported while it is still the last thing typed.
        if lifetime == Lifetime::Session && matches!(binding.value.kind, ExprKind::Subquery(_)) {
            self.term(&binding.value)?;
        }
        self.bind(binding, lifetime);
        Ok(())
    }

    fn parameter(
        &mut self,
        name: &Name,
        ty: &ast::TypeExpr,
        default: Option<&ast::Expr>,
    ) -> Result<()> {
        let ty = self.written_type(ty)?;
        self.declared_params.insert(name.text.clone());
        let value = match (self.params.get(&name.text), default) {
            (Some(text), _) => {
                let value = json::parse_value(text, &ty)
                    .map_err(|error| error.context(format_args!("--param {name}")))?;
                Expr::constant(ty, value)
            }
            (None, Some(default)) => {
                convert(&self.expr(default)?, &ty).map_err(|error| error.at(&default.span))?
            }
            (None, None) if ty.is_nullable() => Expr::constant(ty, Value::Null),
            (None, None) if self.engine.purpose.is_rehearsal() => {
                let what = format!("the value of `${name}`, which --param can give");
                let unknown = crate::plan::Kernel::new("Parameter", [], ty);
                unknown.try_run(move |_| Err(crate::Diagnostic::needs_running(&what)))
            }
            (None, None) => {
                bail!("the parameter `${name}` has no value: give one with --param {name}=JSON")
            }
        };
        self.place.scope.define(&name.text, value.into());
        Ok(())
    }
}
