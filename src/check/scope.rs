//! `$names`. Each is worked out when it is first used, in the scope where it was written.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::relation::as_argument;
use super::settings::Settings;
use super::{Checker, Lifetime, Place, Relation, Tables};
use crate::functions::{Bundle, Term, part};
use crate::syntax::{Name, Source, ast};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

/// The names and settings at one point of a script. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Scope {
    names: rpds::HashTrieMap<String, Rc<Named>>,
    /// The subqueries that WITH has named.
    pub(super) queries: rpds::HashTrieMap<String, Relation>,
    pub(super) settings: Rc<Settings>,
    /// Inside the body of a stored function, what its parameters stand for.
    pub(super) arguments: Option<Rc<[super::stored::Argument]>>,
}

pub(super) enum Named {
    Known(Term),
    Lazy(Lazy),
    /// One of the names in `$a, $b = value`.
    Part {
        whole: Rc<Named>,
        index: usize,
        count: usize,
    },
}

pub(super) struct Lazy {
    value: Arc<ast::Expr>,
    scope: Scope,
    /// The epoch that it was defined in, unless it outlives its transaction.
    tables: Option<Rc<Tables>>,
    /// Its value in one attempt, if that reads no column.
    known: RefCell<Option<(u64, Term)>>,
}

impl Scope {
    pub fn define(&mut self, name: &str, term: Term) {
        self.insert(name, Rc::new(Named::Known(term)));
    }

    /// Makes the names of files relative to the folder of this script.
    pub fn enter_source(&mut self, source: &Source) {
        let folder = Path::new(&source.name).parent().unwrap_or(Path::new(""));
        self.settings_mut().folder = folder.into();
    }

    pub fn silence_warnings(&mut self) {
        let rules = &mut self.settings_mut().warning_rules;
        rules.push((None, super::settings::WarningAction::Disable));
    }

    /// The names in order, each with what it was defined as.
    pub fn listing(&self) -> Vec<(String, Option<String>)> {
        let definition = |named: &Named| match named {
            Named::Lazy(lazy) => Some(lazy.value.span.text().to_owned()),
            Named::Known(term) => Some(term.describe().to_string()),
            Named::Part { .. } => None,
        };
        let names = self.names.iter();
        let mut names: Vec<_> = names
            .map(|(name, named)| (name.clone(), definition(named)))
            .collect();
        names.sort();
        names
    }

    pub(super) fn insert(&mut self, name: &str, named: Rc<Named>) {
        self.names.insert_mut(name.into(), named);
    }

    pub(super) fn find(&self, name: &Name) -> Result<Rc<Named>> {
        let error = match self.names.get(&name.text) {
            _ if name.text == "_" => Diagnostic::invalid("`$_` cannot be read"),
            Some(named) => return Ok(named.clone()),
            None => {
                let mut known: Vec<_> =
                    self.names.keys().map(|known| format!("${known}")).collect();
                known.sort();
                Diagnostic::invalid(format!("unknown name `${name}`"))
                    .suggest(&format!("${name}"), known)
            }
        };
        Err(error.at(&name.span))
    }

    pub(super) fn settings_mut(&mut self) -> &mut Settings {
        Rc::make_mut(&mut self.settings)
    }
}

impl Checker {
    pub(super) fn bind(&mut self, binding: &ast::Binding, lifetime: Lifetime) {
        let whole = Rc::new(Named::Lazy(Lazy {
            value: binding.value.clone(),
            scope: self.place.scope.clone(),
            tables: self
                .place
                .tables
                .clone()
                .filter(|_| lifetime == Lifetime::Transaction),
            known: RefCell::default(),
        }));
        let count = binding.names.len();
        for (index, name) in binding.names.iter().enumerate() {
            let whole = whole.clone();
            let named = if count == 1 {
                whole
            } else {
                Rc::new(Named::Part {
                    whole,
                    index,
                    count,
                })
            };
            self.place.scope.insert(&name.text, named);
        }
    }

    pub(super) fn named(&mut self, name: &Name) -> Result<Term> {
        let named = self.place.scope.find(name)?;
        self.force(&named).map_err(|error| error.at(&name.span))
    }

    fn force(&mut self, named: &Rc<Named>) -> Result<Term> {
        let lazy = match &**named {
            Named::Known(term) => return Ok(term.clone()),
            Named::Part {
                whole,
                index,
                count,
            } => return unpack(as_argument(self.force(whole)?), *index, *count),
            Named::Lazy(lazy) => lazy,
        };
        if let Some((attempt, term)) = &*lazy.known.borrow()
            && *attempt == self.attempt.number
        {
            return Ok(term.clone());
        }
        let row = self.place.row.clone();
        if let Some(term) = row.as_ref().and_then(|row| row.recall(named)) {
            return Ok(term);
        }
        let reads = row.as_ref().map(|row| row.reads());
        let place = Place {
            scope: lazy.scope.clone(),
            tables: lazy.tables.clone().or_else(|| self.place.tables.clone()),
            is_named: true,
            ..self.place.clone()
        };
        let term = self.at(place, |checker| checker.term(&lazy.value))?;
        match row.filter(|row| Some(row.reads()) != reads) {
            Some(row) => row.remember(named, &term),
            None => *lazy.known.borrow_mut() = Some((self.attempt.number, term.clone())),
        }
        Ok(term)
    }
}

fn unpack(whole: Term, index: usize, count: usize) -> Result<Term> {
    match &whole {
        Term::Bundle(bundle)
            if let Bundle::Tuple(items) = &**bundle
                && items.len() == count =>
        {
            Ok(items[index].clone())
        }
        Term::Value(value) if matches!(value.ty().required(), Type::Tuple(items) if items.len() == count) => {
            part(value, &index.to_string()).map(Term::Value)
        }
        _ => bail!(
            "{count} names need a tuple of {count} items, but were given {}",
            whole.describe()
        ),
    }
}
