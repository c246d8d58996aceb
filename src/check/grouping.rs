//! Aggregation: the calls in a SELECT, the plan that computes them, and the rule that every other
//! column must be a key.

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;

use super::Checker;
use super::call::inputs;
use super::fields::Fields;
use super::group_keys::{Key, KeySet, Keys};
use super::query::sortable;
use super::row::Stage;
use crate::functions::aggregates::{self, Inputs};
use crate::functions::registry::{self, Builtin};
use crate::functions::{Aggregates, Arguments, GroupSize, operators};
use crate::plan::{Expr, FingerprintMap, Operator, Plan, Substitution, Variable, variable_set};
use crate::syntax::ast;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail};

pub(super) struct Groups {
    keys: Vec<GroupKey>,
    /// The first key that a value stands for: as written, as input or as output.
    places: FingerprintMap<usize>,
    sets: Vec<KeySet>,
    /// Which of the sets a row of the result belongs to.
    set_number: Variable,
    session_start: Option<Expr>,
    /// Taken out while an aggregate's rule runs.
    aggregates: RefCell<Option<Aggregates>>,
    has_calls: Cell<bool>,
    /// Where each column was first read outside an aggregate.
    uses: RefCell<FingerprintMap<(String, Span)>>,
}

struct GroupKey {
    written: Key,
    input: Variable,
    /// Optional if a set leaves the key out.
    output: Variable,
}

/// Rewrites expressions over a SELECT's input into ones over its groups.
pub(super) struct Grounding<'a> {
    keys: Substitution,
    groups: &'a Groups,
}

impl Groups {
    /// Makes the keys columns of the plan, and their names in `fields` mean those.
    pub fn new(
        mut plan: Plan,
        Keys {
            list,
            sets,
            session,
            ..
        }: Keys,
        fields: &mut Fields,
    ) -> (Plan, Self) {
        if let Some(session) = &session {
            let others = list.iter().filter(|key| key.value != session.start);
            plan = session.compute(
                plan,
                others.filter_map(|key| operators::grouping_key(&key.value).ok()),
            );
        }
        let (plan, columns) = plan.with_columns(list.iter().map(|key| key.value.clone()));
        let keys = list
            .into_iter()
            .zip(columns)
            .enumerate()
            .map(|(place, (written, input))| {
                if written.has_alias {
                    fields.shadow(written.name.clone(), input.expr());
                }
                let is_constant = sets.iter().all(|set| set.contains(&place));
                let ty = if is_constant {
                    input.ty().clone()
                } else {
                    input.ty().clone().or_null()
                };
                GroupKey {
                    written,
                    input,
                    output: Variable::new(ty),
                }
            });
        let keys: Vec<_> = keys.collect();
        let mut places = FingerprintMap::new();
        for (place, key) in keys.iter().enumerate() {
            for form in [&key.written.value, &key.input.expr(), &key.output.expr()] {
                places.entry(form.id()).or_insert(place);
            }
        }
        let never_empty = !sets.is_empty() && !sets.iter().any(KeySet::is_empty);
        let size = if never_empty {
            GroupSize::NeverEmpty
        } else {
            GroupSize::MayBeEmpty
        };
        let groups = Self {
            keys,
            places,
            sets,
            set_number: Variable::new(Type::Uint32),
            session_start: session.map(|session| session.start),
            aggregates: Some(Aggregates::new(size)).into(),
            has_calls: Cell::new(false),
            uses: RefCell::default(),
        };
        (plan, groups)
    }

    pub fn is_grouped(&self) -> bool {
        !self.sets.is_empty() || self.has_calls.get()
    }

    /// The keys and their values in a group, if there is a GROUP BY. They are what `*` means.
    pub fn outputs(&self) -> Option<impl Iterator<Item = (&Key, Expr)>> {
        let keys = self
            .keys
            .iter()
            .map(|key| (&key.written, key.output.expr()));
        (!self.sets.is_empty()).then_some(keys)
    }

    /// A column that is read outside any aggregate.
    pub fn column(&self, value: Expr, name: &str, span: &Span) -> Expr {
        match self.key_place(&value).map(|place| &self.keys[place].output) {
            // Any other key is replaced later, when an expression around it may prove to be one.
            Some(key) if key.ty() != value.ty() => key.expr(),
            _ => {
                for id in value.variables() {
                    self.uses
                        .borrow_mut()
                        .entry(*id)
                        .or_insert_with(|| (name.into(), span.clone()));
                }
                value
            }
        }
    }

    fn key_place(&self, value: &Expr) -> Option<usize> {
        self.places.get(&value.id()).copied()
    }
}

impl Grounding<'_> {
    /// The results read only the columns of `plan`.
    pub fn apply<'e>(
        &mut self,
        plan: &Plan,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<()> {
        let available = variable_set(plan.columns());
        for expr in exprs {
            *expr = self.keys.apply(expr);
            let Some(missing) = expr.variables().iter().find(|id| !available.contains(*id)) else {
                continue;
            };
            let error = match self.groups.uses.borrow().get(missing) {
                Some((name, span)) => Diagnostic::invalid(format!(
                    "the column `{name}` must be in GROUP BY or inside an aggregate function"
                ))
                .hint(format!("SOME({name}) gives any one of its values"))
                .at(span),
                None => Diagnostic::invalid(
                    "this cannot be computed from the keys and aggregates of a group",
                ),
            };
            return Err(expr.span().into_iter().fold(error, Diagnostic::at));
        }
        Ok(())
    }
}

impl Checker {
    pub(super) fn aggregate_call(
        &mut self,
        builtin: &'static Builtin,
        call: &ast::Call,
        span: &Span,
    ) -> Result<Expr> {
        let refuse = |place: &str| {
            Diagnostic::invalid(format!(
                "the aggregate function {} cannot be used {place}",
                builtin.name
            ))
        };
        let row = self
            .current_row()
            .ok_or_else(|| refuse("outside a SELECT, or in a named lambda"))?;
        let groups = match &row.stage {
            Stage::Input("WHERE") => return Err(refuse("in WHERE").hint("use HAVING")),
            Stage::Input(clause) => return Err(refuse(&format!("in {clause}"))),
            Stage::Groups(output, _) | Stage::Windows(output) => &output.groups,
        };
        let arguments = self.on_input(&row.fields, "another aggregate function", |checker| {
            checker.arguments(call, span)
        })?;
        let mut collected = groups
            .aggregates
            .take()
            .ok_or_else(|| refuse("in another aggregate function"))?;
        let result = aggregates::bind(self, builtin, arguments, inputs(call), &mut collected);
        groups.aggregates.replace(Some(collected));
        groups.has_calls.set(true);
        result
    }

    /// `GROUPING(keys)`: a bit for each key, set on the rows of the sets that leave it out.
    pub(super) fn grouping_mask(&mut self, call: &ast::Call) -> Result<Expr> {
        let output = self.current_row().and_then(|row| row.output().cloned());
        let Some(groups) = output
            .as_ref()
            .map(|output| &output.groups)
            .filter(|groups| !groups.sets.is_empty())
        else {
            bail!("GROUPING can only be in the results of a query with GROUP BY");
        };
        if !(1..=64).contains(&call.arguments.len()) {
            bail!("GROUPING takes from 1 to 64 keys");
        }
        let place = |key: &ast::Aliased| {
            let missing =
                || Diagnostic::invalid("this is not a key of GROUP BY").at(&key.expr.span);
            groups.key_place(&self.expr(&key.expr)?).ok_or_else(missing)
        };
        let places = call
            .arguments
            .iter()
            .map(place)
            .collect::<Result<Vec<_>>>()?;
        let mask = |set: &KeySet| {
            Value::Int(places.iter().fold(0, |mask, place| {
                mask << 1 | i128::from(!set.contains(place))
            }))
        };
        let masks = Expr::constant(
            Type::list(Type::Uint64),
            Value::List(groups.sets.iter().map(mask).collect()),
        );
        Ok(operators::index(&masks, &groups.set_number.expr())?.assume_present())
    }

    pub(super) fn session_start(&mut self) -> Result<Expr> {
        let output = self.current_row().and_then(|row| row.output().cloned());
        let key = output.and_then(|output| {
            let groups = &output.groups;
            Some(
                groups.keys[groups.key_place(groups.session_start.as_ref()?)?]
                    .output
                    .expr(),
            )
        });
        key.ok_or_else(|| {
            Diagnostic::invalid(
                "SessionStart needs a SessionWindow in GROUP BY, or OVER a window that has one",
            )
        })
    }

    /// Groups the rows, if the SELECT does.
    pub(super) fn aggregate<'a>(
        &mut self,
        plan: Plan,
        groups: &'a Groups,
    ) -> Result<(Plan, Grounding<'a>)> {
        let same_type = groups
            .keys
            .iter()
            .filter(|key| key.input.ty() == key.output.ty());
        let pairs = same_type.flat_map(|key| {
            let written = Some(key.written.value.clone()).filter(|value| !value.is_closed());
            written
                .into_iter()
                .chain([key.input.expr()])
                .map(|from| (from, key.output.expr()))
        });
        let mut pairs: Vec<_> = pairs.collect();
        let mut asked = groups
            .aggregates
            .take()
            .unwrap_or_else(|| Aggregates::new(GroupSize::NeverEmpty));
        let plan = self.count_in_two_steps(plan, groups, &mut asked, &mut pairs)?;
        let (keys, states) = (Substitution::new(pairs), asked.states);
        let grounding = Grounding { keys, groups };
        if !groups.is_grouped() {
            return Ok((plan, grounding));
        }
        let available = variable_set(plan.columns());
        if let Some(arg) = states
            .iter()
            .flat_map(|(_, state)| &state.args)
            .find(|arg| !arg.reads_only(&available))
        {
            let error = Diagnostic::invalid(
                "an aggregate function cannot read the argument of a lambda around it",
            );
            return Err(arg.span().into_iter().fold(error, Diagnostic::at));
        }

        let only = [KeySet::new()];
        let sets = if groups.sets.is_empty() {
            &only
        } else {
            &groups.sets[..]
        };
        let mut branches = Vec::new();
        for (number, set) in sets.iter().enumerate() {
            let keys: Vec<_> = set
                .iter()
                .map(|&place| {
                    (
                        groups.keys[place].input.expr(),
                        &groups.keys[place].written.span,
                    )
                })
                .collect();
            let mut aggregates = Aggregates::new(GroupSize::NeverEmpty);
            aggregates.states = states.clone();
            let (grouped, values) = self.group(plan.clone(), &keys, aggregates)?;
            let mut values = values.into_iter();
            let keys = groups.keys.iter().enumerate().map(|(place, key)| {
                match set.contains(&place).then(|| values.next()).flatten() {
                    Some(value) if value.ty() == key.output.ty() => value,
                    Some(value) => value.just(),
                    None => Expr::constant(key.output.ty().clone(), Value::Null),
                }
            });
            let rest = states
                .iter()
                .map(|(state, _)| state.expr())
                .chain([Expr::integer(Type::Uint32, number as u32)]);
            branches.push((grouped, keys.chain(rest).collect::<Vec<_>>()));
        }
        let keys = groups.keys.iter().map(|key| &key.output);
        let columns = keys
            .chain(states.iter().map(|(state, _)| state))
            .chain([&groups.set_number])
            .cloned();
        let plan = match <[_; 1]>::try_from(branches) {
            Ok([(grouped, values)]) => {
                grouped.then(Operator::Project(columns.zip(values).collect()))
            }
            Err(branches) => {
                let branches = branches
                    .into_iter()
                    .map(|(grouped, values)| grouped.select(values));
                Plan::new(Operator::Union(columns.collect()), branches.collect())
            }
        };
        Ok((plan, grounding))
    }

    /// Where COUNT(DISTINCT value) is all that is asked, it groups by the value too and then counts
    /// those groups. Unlike a set for each group, that is merged in parallel and can spill.
    fn count_in_two_steps(
        &mut self,
        plan: Plan,
        groups: &Groups,
        asked: &mut Aggregates,
        replacements: &mut Vec<(Expr, Expr)>,
    ) -> Result<Plan> {
        let calls = &asked.distinct_calls;
        let Some((result, Some(value))) = calls.first().cloned() else {
            return Ok(plan);
        };
        let is_all = asked.states.len() == 1
            && groups.sets.len() <= 1
            && calls.iter().all(|call| call.0 == result);
        let is_column = !value.is_closed() && value.reads_only(&variable_set(plan.columns()));
        let (true, Some(span)) = (
            is_all && is_column && value.ty().required().is_data(),
            value.span().cloned(),
        ) else {
            return Ok(plan);
        };
        let inputs = IndexSet::<_>::from_iter(groups.keys.iter().map(|key| key.input.clone()));
        let counted = Variable::new(value.ty().clone());
        let keys: Vec<_> = inputs
            .iter()
            .map(Variable::expr)
            .chain([value])
            .map(|key| (key, &span))
            .collect();
        let (plan, values) = self.group(plan, &keys, Aggregates::new(GroupSize::NeverEmpty))?;
        *asked = Aggregates::new(asked.size);
        replacements.push((
            result,
            self.aggregate_of("COUNT", counted.expr(), asked, &span)?,
        ));
        let columns = inputs.into_iter().chain([counted]).zip(values);
        Ok(plan.then(Operator::Project(columns.collect())))
    }

    /// One row for each combination of the keys. It returns their values on those rows.
    pub(super) fn group(
        &mut self,
        plan: Plan,
        keys: &[(Expr, &Span)],
        mut aggregates: Aggregates,
    ) -> Result<(Plan, Vec<Expr>)> {
        let forms = keys
            .iter()
            .map(|(key, span)| sortable(key, span))
            .collect::<Result<Vec<_>>>()?;
        let (plan, columns) = plan.with_columns(forms.iter().cloned());
        let mut values = Vec::new();
        for (((key, span), form), column) in keys.iter().zip(&forms).zip(&columns) {
            // The form that compares may have lost something, such as a time zone.
            values.push(if key == form {
                column.expr()
            } else {
                self.first_value(key, &mut aggregates, span)?
            });
        }
        let keys = IndexSet::<_>::from_iter(columns).into_iter().collect();
        Ok((
            plan.then(Operator::Aggregate {
                keys,
                states: aggregates.states,
            }),
            values,
        ))
    }

    /// The different rows of these values, and their columns.
    pub(super) fn distinct(
        &mut self,
        plan: Plan,
        values: &[Expr],
        span: &Span,
    ) -> Result<(Plan, Vec<Variable>)> {
        let keys: Vec<_> = values.iter().map(|value| (value.clone(), span)).collect();
        let (plan, values) = self.group(plan, &keys, Aggregates::new(GroupSize::NeverEmpty))?;
        let plan = plan.select(values);
        Ok((plan.clone(), plan.columns().to_vec()))
    }

    /// The value on one row of a group, even if it is NULL. All such calls pick the same row.
    pub(super) fn first_value(
        &mut self,
        value: &Expr,
        aggregates: &mut Aggregates,
        span: &Span,
    ) -> Result<Expr> {
        let wrapped = if value.ty().is_nullable() {
            Expr::tuple(vec![value.clone()])
        } else {
            value.clone()
        };
        let first = self.aggregate_of("SOME", wrapped, aggregates, span)?;
        Ok(if value.ty().is_nullable() {
            first.field(0)
        } else {
            first
        })
    }

    pub(super) fn aggregate_of(
        &mut self,
        name: &str,
        value: Expr,
        aggregates: &mut Aggregates,
        span: &Span,
    ) -> Result<Expr> {
        let builtin =
            registry::find(name).ok_or_else(|| Diagnostic::bug(registry::unknown(name)))?;
        let arguments = Arguments {
            positional: vec![value.into()],
            named: Vec::new(),
            span: span.clone(),
        };
        aggregates::bind(self, builtin, arguments, Inputs::All, aggregates)
    }
}
