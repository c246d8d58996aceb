//! Finds built-ins by name, and binds calls to them.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use hashbrown::HashMap;

use super::{
    AggregateRule, Arguments, Body, Call, Callable, Context, FAMILIES, Function, Term, call,
};
use crate::{Diagnostic, Result};

/// A name in the registry, with its overloads in order.
pub struct Builtin {
    pub name: &'static str,
    pub overloads: Vec<&'static Function>,
}

static BY_NAME: LazyLock<HashMap<String, Builtin>> = LazyLock::new(|| {
    let mut by_name = HashMap::with_capacity(1024);
    for function in all() {
        for name in function.names {
            let builtin = || Builtin {
                name,
                overloads: Vec::new(),
            };
            by_name
                .entry(normalized(name))
                .or_insert_with(builtin)
                .overloads
                .push(function);
        }
    }
    by_name
});

/// Every declaration.
pub fn all() -> impl Iterator<Item = &'static Function> {
    FAMILIES.iter().flat_map(|(_, functions)| *functions)
}

/// Finds `Name` or `Module::Name`, ignoring case and underscores.
pub fn find(name: &str) -> Option<&'static Builtin> {
    BY_NAME.get(&normalized(name))
}

/// Calls a built-in that is known to exist.
pub fn call(cx: &mut dyn Context, name: &str, arguments: Arguments) -> Result<Term> {
    let builtin = find(name).ok_or_else(|| Diagnostic::bug(unknown(name)))?;
    builtin.call(cx, arguments)
}

/// Functions of YQL that do not exist here, by the start of their names.
const UNSUPPORTED: &str = "AsErased PeekErased PositionOf WithIssue LinearType LinearItemType \
    DynamicLinearType DyNumber FormatTypeDiff PgType SecureParam SystemMetadata DateTime::Init \
    Yson::Mut Compress:: Decompress:: TryDecompress::";

/// The error for a name that [`find`] does not know.
pub fn unknown(name: &str) -> Diagnostic {
    let is_start = |start| normalized(name).starts_with(&normalized(start));
    if UNSUPPORTED.split_whitespace().any(is_start) {
        return Diagnostic::unsupported(format_args!("the function {name}"));
    }
    let names = all().flat_map(|function| function.names);
    Diagnostic::invalid(format!("unknown function `{name}`")).suggest(name, names)
}

/// A name without case and underscores.
pub fn normalized(name: &str) -> String {
    let letters = name.chars().filter(|letter| *letter != '_');
    letters.map(|letter| letter.to_ascii_lowercase()).collect()
}

impl Builtin {
    pub fn is_from_clickhouse(&self) -> bool {
        let names = super::clickhouse::FUNCTIONS
            .iter()
            .flat_map(|function| function.names);
        names.copied().any(|name| name == self.name)
    }

    /// The parameters and rule, if this is an aggregate function.
    pub fn as_aggregate(&self) -> Option<(&'static str, AggregateRule)> {
        match self.overloads[0].body {
            Body::Aggregate(parameters, rule) => Some((parameters, rule)),
            _ => None,
        }
    }

    fn bind(
        &self,
        function: &'static Function,
        cx: &mut dyn Context,
        arguments: Arguments,
    ) -> Result<Term> {
        let name = self.name;
        match &function.body {
            Body::Typed(typed) => Call::bind(cx, (name, "..."), arguments, |call| {
                typed.bind(call).map(Term::Value)
            }),
            Body::Scalar(list, rule) => {
                Call::bind(cx, (name, list), arguments, rule).map(Term::Value)
            }
            Body::Term(list, rule) => Call::bind(cx, (name, list), arguments, rule),
            Body::Window(..) => {
                let message = format!("the window function {name} needs OVER");
                Err(Diagnostic::invalid(message).at(&arguments.span))
            }
            Body::Aggregate(..) => {
                let message = format!("the aggregate function {name} cannot be used here");
                Err(Diagnostic::invalid(message).at(&arguments.span))
            }
        }
    }
}

impl Callable for &'static Builtin {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term> {
        let (last, earlier) = self
            .overloads
            .split_last()
            .expect("a name has a declaration");
        for function in earlier {
            if let Ok(result) = self.bind(function, cx, arguments.clone()) {
                return Ok(result);
            }
        }
        self.bind(last, cx, arguments).map_err(|error| {
            let typed = self
                .overloads
                .iter()
                .filter(|f| matches!(f.body, Body::Typed(_)));
            typed.fold(error, |error, function| {
                error.hint(format!("it takes ({})", function.parameters()))
            })
        })
    }

    fn arity(&self) -> RangeInclusive<usize> {
        call::arity(&self.overloads[0].parameters())
    }
}
