//! Calls: finds the function, checks the arguments, and hands both to the function's rule.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use super::executables::{DICTIONARY_FUNCTIONS, Executable};
use super::{Checker, combinators, python};
use crate::functions::aggregates::Inputs;
use crate::functions::registry::{self, Builtin};
use crate::functions::{Arguments, Body, Callable, Context, Term, low_level_call, operators};
use crate::plan::Expr;
use crate::syntax::ast::{self, CallModifier, ExprKind};
use crate::syntax::{Kind, Name};
use crate::types::Value;
use crate::{Diagnostic, Result, Span, bail};

/// Other names that YQL has for a module.
const MODULE_ALIASES: &[(&str, &str)] = &[
    ("DateTime2", "DateTime"),
    ("Yson2", "Yson"),
    ("Json", "Yson"),
];

/// Modules of YQL that do not exist here, by the start of their names.
const FOREIGN_MODULES: &[&str] = &[
    "pg",
    "simplepg",
    "python",
    "arcpython",
    "custompython",
    "javascript",
    "protobuf",
    "streaming",
    "catboost",
    "tensorflow",
    "clickhouse",
];

impl Checker {
    pub(super) fn call(&mut self, call: &ast::Call, span: &Span) -> Result<Term> {
        let ExprKind::Identifier(name) = &call.callee.kind else {
            let callee = self.term(&call.callee)?;
            let Term::Function(function) = callee else {
                return Err(
                    Diagnostic::invalid(format!("{} cannot be called", callee.describe()))
                        .at(&call.callee.span),
                );
            };
            let arguments = self.plain_arguments(call, span)?;
            return function.call(self, arguments);
        };
        let key = registry::normalized(&name.text);
        match key.as_str() {
            "grouping" => return self.grouping_mask(call).map(Term::Value),
            "weakfield" => return self.weak_field(call, span),
            "tablerows" => return self.table_rows().map(Term::Value),
            "sessionstart" if call.over.is_none() => return self.session_start().map(Term::Value),
            _ => {}
        }
        if let Some(combinator) = combinators::find(&key) {
            let arguments = self.plain_arguments(call, span)?;
            return combinator(self, arguments);
        }
        let Some(builtin) = registry::find(&name.text) else {
            self.note_local_only("a stored or executable function", &name.span);
            return self.user_call(name, call, span);
        };
        if builtin.is_from_clickhouse() {
            self.note_local_only("a function of ClickHouse's", &name.span);
        }
        if call.modifier == Some(CallModifier::Star) && builtin.name != "COUNT" {
            bail!("only COUNT takes `*`");
        }
        if builtin.name == "COUNT" && call.arguments.is_empty() && call.modifier.is_none() {
            return Err(Diagnostic::invalid("COUNT needs an argument").hint("COUNT(*) counts rows"));
        }
        match (&call.over, &builtin.overloads[0].body) {
            (Some(window), _) => self
                .window_call(builtin, call, window, span)
                .map(Term::Value),
            (None, Body::Aggregate(..)) if call.nulls.is_none() => {
                self.aggregate_call(builtin, call, span).map(Term::Value)
            }
            _ => self.scalar_call(builtin, call, span),
        }
    }

    /// A call of a function from the config folder.
    fn user_call(&mut self, name: &Name, call: &ast::Call, span: &Span) -> Result<Term> {
        let in_call = |error: Diagnostic| match error.span() {
            Some(_) => error.within(span, "in this call"),
            None => error,
        };
        if let Some(function) = self.catalog.stored.get(&name.text).map_err(in_call)? {
            return self.inline_stored(name, &function, call, span);
        }
        if let Some(function) = dictionary_function(&name.text) {
            let arguments = self.plain_arguments(call, span)?;
            return self.dictionary_call(function, arguments);
        }
        if let Some((id, function)) = self.catalog.executable(&name.text)? {
            let arguments = self.plain_arguments(call, span)?;
            return Executable { id, function }.call(self, arguments);
        }
        let (listed, faults) = self.catalog.list();
        let known = listed
            .iter()
            .map(|function| &*function.name)
            .chain(DICTIONARY_FUNCTIONS);
        let error = registry::unknown(&name.text)
            .suggest(&name.text, known)
            .at(&name.span);
        Err(faults
            .iter()
            .fold(error, |error, fault| error.hint(fault.message())))
    }

    fn scalar_call(
        &mut self,
        builtin: &'static Builtin,
        call: &ast::Call,
        span: &Span,
    ) -> Result<Term> {
        let arguments = self.plain_arguments(call, span)?;
        if let ("IF", [condition, then, otherwise]) = (builtin.name, &arguments.positional[..])
            && matches!(then, Term::Function(_) | Term::Type(_) | Term::Other(_))
        {
            let condition = operators::condition(&self.value(condition.clone())?)?;
            return self.choose(vec![(condition, then.clone())], otherwise.clone());
        }
        if let Some(result) = self.unrolled(builtin.name, &arguments) {
            return result;
        }
        match builtin.call(self, arguments.clone()) {
            Err(error) if builtin.name == "ListMap" && error.kind() == Kind::Invalid => {
                self.mapped_to_functions(&arguments).ok_or(error)
            }
            result => result,
        }
    }

    /// The first argument is the name of a column that need not exist.
    fn weak_field(&mut self, call: &ast::Call, span: &Span) -> Result<Term> {
        let mut rest = call.clone();
        let column = (!rest.arguments.is_empty()).then(|| rest.arguments.remove(0).expr);
        let mut arguments = self.plain_arguments(&rest, span)?;
        let Some(column) = column else {
            return self.call_builtin("WeakField", arguments);
        };
        let name = match &column.kind {
            ExprKind::Identifier(name) => name.text.clone(),
            ExprKind::Member { base, member } if let ExprKind::Identifier(table) = &base.kind => {
                let table = Expr::string(&*table.text).into();
                arguments.named.push(("Table".into(), table));
                self.label(member)?
            }
            _ => self.text(&column)?,
        };
        arguments.positional.insert(0, Expr::string(name).into());
        self.call_builtin("WeakField", arguments)
    }

    /// The arguments of a call that is neither an aggregate nor a window function.
    pub(super) fn plain_arguments(&mut self, call: &ast::Call, span: &Span) -> Result<Arguments> {
        match call {
            ast::Call { over: Some(_), .. } => {
                bail!("only an aggregate or a window function takes OVER")
            }
            ast::Call {
                modifier: Some(_), ..
            } => bail!("only an aggregate function takes DISTINCT or `*`"),
            ast::Call { nulls: Some(_), .. } => bail!("IGNORE NULLS and RESPECT NULLS need OVER"),
            _ => self.arguments(call, span),
        }
    }

    pub(super) fn arguments(&mut self, call: &ast::Call, span: &Span) -> Result<Arguments> {
        let (mut positional, mut named) = (Vec::new(), Vec::new());
        for ast::Aliased { expr, alias } in &call.arguments {
            let term = self.term(expr)?;
            match alias {
                Some(alias) => named.push((Arc::from(&*alias.text), term)),
                None if named.is_empty() => positional.push(term),
                None => {
                    return Err(Diagnostic::invalid(
                        "an argument without a name cannot follow a named one",
                    )
                    .at(&expr.span));
                }
            }
        }
        Ok(Arguments {
            positional,
            named,
            span: span.clone(),
        })
    }

    /// `Module::Name`.
    pub(super) fn qualified(&mut self, module: &Name, name: &Name) -> Result<Term> {
        if module.text.eq_ignore_ascii_case("yql") {
            return Ok(Term::Function(Rc::new(LowLevel(name.text.clone()))));
        }
        if python::is_python(&module.text) {
            return Ok(Term::Function(Rc::new(python::Declaration(
                name.text.clone(),
            ))));
        }
        let alias = MODULE_ALIASES
            .iter()
            .find(|(alias, _)| alias.eq_ignore_ascii_case(&module.text));
        let full = format!(
            "{}::{name}",
            alias.map_or(&*module.text, |(_, module)| module)
        );
        let lower = module.text.to_ascii_lowercase();
        match registry::find(&format!("{module}::{name}")).or_else(|| registry::find(&full)) {
            Some(builtin) => Ok(Term::Function(Rc::new(builtin))),
            None if FOREIGN_MODULES
                .iter()
                .any(|foreign| lower.starts_with(foreign)) =>
            {
                Err(Diagnostic::unsupported(format_args!("the module {module}")))
            }
            None => Err(registry::unknown(&full)),
        }
    }

    pub(super) fn call_builtin(&mut self, name: &str, arguments: Arguments) -> Result<Term> {
        registry::call(self, name, arguments)
    }

    pub(super) fn builtin(
        &mut self,
        name: &str,
        positional: Vec<Term>,
        span: &Span,
    ) -> Result<Term> {
        self.call_builtin(name, Arguments::positional(positional, span))
    }

    /// CASE or IF. Besides values it can choose among lambdas, types, actions and templates.
    pub(super) fn choose(&mut self, branches: Vec<(Expr, Term)>, otherwise: Term) -> Result<Term> {
        let results = || {
            branches
                .iter()
                .map(|(_, result)| result)
                .chain([&otherwise])
        };
        let values: Vec<_> = results().map(|result| self.value(result.clone())).collect();
        if values.iter().any(Result::is_ok) {
            let mut values = values.into_iter().collect::<Result<Vec<_>>>()?;
            let otherwise = values.split_off(branches.len()).remove(0);
            let conditions = branches.into_iter().map(|(condition, _)| condition);
            return operators::case(conditions.zip(values).collect(), otherwise).map(Term::Value);
        }
        if let Term::Function(function) = &otherwise
            && branches.iter().any(|(condition, _)| !condition.is_closed())
        {
            return Ok(Term::Function(Rc::new(Choice {
                branches,
                otherwise: function.clone(),
            })));
        }
        for (condition, result) in branches {
            if self.constant(&condition)? == Value::Bool(true) {
                return Ok(result);
            }
        }
        Ok(otherwise)
    }
}

/// Whether a call by this name never reaches the user's functions.
pub(super) fn is_builtin(name: &str) -> bool {
    let key = registry::normalized(name);
    matches!(&*key, "grouping" | "tablerows" | "sessionstart")
        || dictionary_function(name).is_some()
        || combinators::find(&key).is_some()
        || registry::find(name).is_some()
}

fn dictionary_function(name: &str) -> Option<&'static str> {
    DICTIONARY_FUNCTIONS
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(name))
}

pub(super) fn inputs(call: &ast::Call) -> Inputs {
    match call.modifier {
        Some(CallModifier::Distinct) => Inputs::Distinct,
        _ => Inputs::All,
    }
}

/// The call, if the expression is one of the built-in with this name in lower case.
pub(super) fn call_of<'a>(expr: &'a ast::Expr, function: &str) -> Option<&'a ast::Call> {
    let ExprKind::Call(call) = &expr.kind else {
        return None;
    };
    matches!(&call.callee.kind, ExprKind::Identifier(name) if registry::normalized(&name.text) == function).then_some(call)
}

/// `YQL::Name`.
struct LowLevel(String);

impl Callable for LowLevel {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        low_level_call(cx, &self.0, arguments.positional, &arguments.span)
    }

    fn arity(&self) -> RangeInclusive<usize> {
        0..=usize::MAX
    }
}

/// Functions of which each row chooses one.
struct Choice {
    branches: Vec<(Expr, Term)>,
    otherwise: Rc<dyn Callable>,
}

impl Callable for Choice {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let mut branches = Vec::new();
        for (condition, function) in &self.branches {
            branches.push((
                condition.clone(),
                function.apply(cx, arguments.positional.clone(), &arguments.span)?,
            ));
        }
        let otherwise = self.otherwise.call(cx, arguments)?;
        Checker::of(cx).choose(branches, otherwise)
    }

    fn arity(&self) -> RangeInclusive<usize> {
        self.otherwise.arity()
    }
}
