//! The keys of GROUP BY, and the sets of them that ROLLUP, CUBE and GROUPING SETS stand for.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;

use super::Checker;
use super::call::call_of;
use super::fields::Fields;
use super::query::sortable;
use super::select::explain_alias;
use crate::functions::windows::sessions::Session;
use crate::plan::Expr;
use crate::syntax::ast::{self, ExprKind, Grouping};
use crate::{Diagnostic, Result, Span, bail};

const MAX_SETS: usize = 4096;

/// The places of some keys.
pub(super) type KeySet = BTreeSet<usize>;

#[derive(Default)]
pub(super) struct Keys {
    pub list: Vec<Key>,
    /// There are none without GROUP BY.
    pub sets: Vec<KeySet>,
    pub session: Option<Session>,
    by_name: HashMap<Arc<str>, usize>,
    /// The first key with each value.
    by_value: HashMap<Expr, usize>,
    /// Every `groupN` below this number is taken.
    next_unnamed: usize,
}

pub(super) struct Key {
    pub name: Arc<str>,
    pub has_alias: bool,
    pub value: Expr,
    pub span: Span,
}

impl Keys {
    fn named(&self, name: &str) -> Option<(usize, &Key)> {
        self.by_name
            .get(name)
            .map(|&place| (place, &self.list[place]))
    }

    fn unused_name(&mut self) -> Arc<str> {
        loop {
            let name = format!("group{}", self.next_unnamed);
            self.next_unnamed += 1;
            if self.named(&name).is_none() {
                return name.into();
            }
        }
    }

    fn add(&mut self, key: Key) -> usize {
        let place = self.list.len();
        self.by_name.insert(key.name.clone(), place);
        self.by_value.entry(key.value.clone()).or_insert(place);
        self.list.push(key);
        place
    }
}

impl Checker {
    /// Also adds the names that it gives to `fields`, where WHERE sees them.
    pub(super) fn group_keys(
        &mut self,
        select: &ast::Select,
        fields: &mut Rc<Fields>,
    ) -> Result<Keys> {
        let mut keys = Keys::default();
        if select.group_by.is_empty() {
            return Ok(keys);
        }
        let sets = self.on_input(fields, "GROUP BY", |checker| {
            let mut sets = vec![KeySet::new()];
            for grouping in &select.group_by {
                sets = product(sets, &checker.key_sets(grouping, &mut keys)?)?;
            }
            Ok(sets)
        });
        keys.sets = sets.map_err(|error| explain_alias(error, select, "GROUP BY"))?;
        let is_session = |key: &Key| {
            keys.session
                .as_ref()
                .is_some_and(|session| session.start == key.value)
        };
        for key in keys
            .list
            .iter()
            .filter(|key| key.has_alias && !is_session(key))
        {
            Rc::make_mut(fields).shadow(key.name.clone(), key.value.clone());
        }
        Ok(keys)
    }

    fn key_sets(&mut self, grouping: &Grouping, keys: &mut Keys) -> Result<Vec<KeySet>> {
        let mut each = |parts: &[Grouping]| {
            let sets = parts.iter().map(|part| self.key_sets(part, keys));
            sets.collect::<Result<Vec<_>>>().map(|sets| sets.concat())
        };
        match grouping {
            Grouping::Sets(parts) => each(parts),
            Grouping::Rollup(parts) => {
                let parts = each(parts)?;
                Ok((0..=parts.len())
                    .rev()
                    .map(|count| parts[..count].iter().flatten().copied().collect())
                    .collect())
            }
            Grouping::Cube(parts) => each(parts)?
                .into_iter()
                .try_fold(vec![KeySet::new()], |sets, part| {
                    product(sets, &[part, KeySet::new()])
                }),
            Grouping::Key(key) => Ok(vec![[self.group_key(key, keys)?].into()]),
            Grouping::Keys(several) => Ok(vec![
                several
                    .iter()
                    .map(|key| self.group_key(key, keys))
                    .collect::<Result<_>>()?,
            ]),
        }
    }

    fn group_key(&mut self, key: &ast::Aliased, keys: &mut Keys) -> Result<usize> {
        let (span, alias) = (&key.expr.span, key.alias.as_ref().map(|alias| &*alias.text));
        let column = match &key.expr.kind {
            ExprKind::Identifier(name)
            | ExprKind::Member {
                member: ast::Label::Fixed(name),
                ..
            } => Some(&*name.text),
            _ => None,
        };
        // A later set may refer to a key by the name that an earlier one gave it.
        if let (None, ExprKind::Identifier(name)) = (alias, &key.expr.kind)
            && let Some((place, known)) = keys.named(&name.text)
            && known.has_alias
        {
            return Ok(place);
        }
        let value = self.partition_key(&key.expr, &mut keys.session, "GROUP BY")?;
        sortable(&value, span)?;
        let name = match &key.alias {
            Some(alias) => match keys.named(&alias.text) {
                Some((place, known)) if known.value == value => return Ok(place),
                Some(_) => {
                    let message = format!("there are two keys named `{alias}`");
                    return Err(Diagnostic::invalid(message).at(&alias.span));
                }
                None => alias.text.as_str().into(),
            },
            None if let Some(&place) = keys.by_value.get(&value) => return Ok(place),
            None => column
                .filter(|name| keys.named(name).is_none())
                .map_or_else(|| keys.unused_name(), Arc::from),
        };
        Ok(keys.add(Key {
            name,
            has_alias: alias.is_some(),
            value,
            span: span.clone(),
        }))
    }

    /// A key of GROUP BY or PARTITION BY, of which one can be a SessionWindow.
    pub(super) fn partition_key(
        &mut self,
        key: &ast::Expr,
        session: &mut Option<Session>,
        clause: &str,
    ) -> Result<Expr> {
        let Some(call) = call_of(key, "sessionwindow") else {
            return self.key(key, clause);
        };
        if session.is_some() {
            return Err(
                Diagnostic::invalid(format!("{clause} can have only one SessionWindow"))
                    .at(&key.span),
            );
        }
        let arguments = self.arguments(call, &key.span)?;
        Ok(session
            .insert(Session::bind(self, arguments)?)
            .start
            .clone())
    }
}

fn product(mut left: Vec<KeySet>, right: &[KeySet]) -> Result<Vec<KeySet>> {
    if left.len().saturating_mul(right.len()) > MAX_SETS {
        bail!("GROUP BY can have at most {MAX_SETS} grouping sets");
    }
    // A plain key only adds to each set, which spares copying them for every key of a long list.
    if let [only] = right {
        left.iter_mut().for_each(|set| set.extend(only));
        return Ok(left);
    }
    Ok(left
        .iter()
        .flat_map(|left| right.iter().map(move |right| left | right))
        .collect())
}
