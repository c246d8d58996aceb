//! Joins the inputs of FROM from left to right.

use std::rc::Rc;

use indexmap::IndexSet;

use super::Checker;
use super::fields::{Fields, SharedKey, Source};
use crate::functions::operators::{compare, equality_keys, is_null, not};
use crate::functions::{Aggregates, Context, GroupSize};
use crate::plan::{self, Comparison, Expr, Join, Operator, Plan, Variable, variable_set};
use crate::syntax::ast::{self, BinaryOp, ExprKind, JoinConstraint, JoinKind, LogicalOp};
use crate::{Diagnostic, Result, Span};

const LEFT: usize = 0;
const RIGHT: usize = 1;

/// What ON or USING asks for.
#[derive(Default)]
struct Conditions {
    /// A value of the left side and one of the right that must be equal.
    keys: Vec<([Expr; 2], Span)>,
    others: Vec<(Expr, Span)>,
}

/// What a kind of join does with each side.
struct Shape {
    /// Whether its rows without a match are in the result.
    keeps_unmatched: [bool; 2],
    /// Whether its columns are.
    is_visible: [bool; 2],
}

impl Shape {
    fn of(kind: JoinKind) -> Self {
        use JoinKind::*;
        Self {
            keeps_unmatched: [
                matches!(kind, Left | LeftOnly | Full | Exclusion),
                matches!(kind, Right | RightOnly | Full | Exclusion),
            ],
            is_visible: [
                !matches!(kind, RightSemi | RightOnly),
                !matches!(kind, LeftSemi | LeftOnly),
            ],
        }
    }
}

impl Checker {
    pub(super) fn from(&mut self, from: &ast::FromClause) -> Result<Source> {
        let mut left = self.input(&from.first)?;
        if from.first.any && from.joins.is_empty() {
            return Err(Diagnostic::invalid("ANY needs a JOIN").at(&from.first.span));
        }
        for (turn, join) in from.joins.iter().enumerate() {
            let sides = [left, self.input(&join.right)?];
            let any = [turn == 0 && from.first.any, join.right.any];
            left = self
                .join(sides, any, join)
                .map_err(|error| error.at(&join.span))?;
        }
        Ok(left)
    }

    fn join(&mut self, mut sides: [Source; 2], any: [bool; 2], join: &ast::Join) -> Result<Source> {
        if let Some(name) = sides[RIGHT]
            .fields
            .tables
            .iter()
            .find(|name| sides[LEFT].fields.has_table(name))
        {
            let error = Diagnostic::invalid(format!("two inputs are named `{name}`"));
            return Err(error
                .hint("give one another name with AS")
                .at(&join.right.span));
        }
        let shape = Shape::of(join.kind);
        let Conditions { keys, others } = self.join_conditions(&sides, join.constraint.as_ref())?;
        let afterwards = filter_sides(&mut sides, others, &shape)?;
        share_keys(&mut sides, &keys, &shape);
        let mut forms = [Vec::new(), Vec::new()];
        for ([left, right], span) in &keys {
            if self.pragmas().strict_join_key_types && left.ty().required() != right.ty().required()
            {
                let message = format!(
                    "under StrictJoinKeyTypes the keys need one type, but are {} and {}",
                    left.ty(),
                    right.ty()
                );
                return Err(Diagnostic::invalid(message).at(span));
            }
            let (left, right) = equality_keys(left, right).map_err(|error| error.at(span))?;
            forms[LEFT].push(left);
            forms[RIGHT].push(right);
        }
        if keys.is_empty() && any.contains(&true) {
            return Err(Diagnostic::invalid("ANY needs a join by keys"));
        }
        if keys.is_empty() && !matches!(join.kind, JoinKind::Inner | JoinKind::Cross) {
            forms = [vec![Expr::bool(true)], vec![Expr::bool(true)]];
        }
        for side in [LEFT, RIGHT] {
            if any[side] && shape.is_visible[side] {
                self.one_row_per_key(
                    &mut sides[side],
                    &mut forms[side],
                    shape.keeps_unmatched[side],
                    &join.span,
                )?;
            }
        }
        let mut joined = joined(sides, forms, join.kind)?;
        joined.plan = joined.plan.filter(afterwards);
        Ok(joined)
    }

    /// The pairs of values that ON equates, where it may ask for nothing else.
    pub(super) fn equated(
        &mut self,
        sides: &[Source; 2],
        on: &ast::Expr,
    ) -> Result<Vec<([Expr; 2], Span)>> {
        let conditions = self.join_conditions(sides, Some(&JoinConstraint::On(on.clone())))?;
        match conditions.others.first() {
            Some((_, span)) => Err(not_an_equality(span)),
            None => Ok(conditions.keys),
        }
    }

    fn join_conditions(
        &mut self,
        sides: &[Source; 2],
        constraint: Option<&JoinConstraint>,
    ) -> Result<Conditions> {
        let mut conditions = Conditions::default();
        match constraint {
            None => {}
            Some(JoinConstraint::Using(labels)) => {
                for label in labels {
                    let (name, span) = (self.label(label)?, label.span());
                    self.engine.guesses.used_column(&name.as_str().into());
                    let key = |side: &Source| {
                        side.fields
                            .find(None, &name)?
                            .ok_or_else(|| side.fields.unknown(None, &name))
                    };
                    let [left, right] = sides
                        .each_ref()
                        .map(|side| key(side).map_err(|error| error.at(span)));
                    conditions.keys.push(([left?, right?], span.clone()));
                }
            }
            Some(JoinConstraint::On(on)) => {
                let both = Rc::new(side_by_side(sides.iter().map(|side| &side.fields)));
                self.on_input(&both, "ON", |checker| {
                    checker.on_clause(on, sides, &mut conditions)
                })?;
            }
        }
        Ok(conditions)
    }

    fn on_clause(
        &mut self,
        on: &ast::Expr,
        sides: &[Source; 2],
        conditions: &mut Conditions,
    ) -> Result<()> {
        let condition = match &on.kind {
            ExprKind::Logical {
                op: LogicalOp::And,
                operands,
            } => {
                return operands
                    .iter()
                    .try_for_each(|operand| self.on_clause(operand, sides, conditions));
            }
            ExprKind::Binary {
                op: BinaryOp::Equal,
                left,
                right,
            } => {
                let mut pair = [self.expr(left)?, self.expr(right)?];
                if let owners @ ([Some(LEFT), Some(RIGHT)] | [Some(RIGHT), Some(LEFT)]) =
                    pair.each_ref().map(|value| owner(value, sides))
                {
                    pair.rotate_left(owners[0].unwrap_or(LEFT));
                    conditions.keys.push((pair, on.span.clone()));
                    return Ok(());
                }
                compare(Comparison::Equal, &pair[0], &pair[1])
                    .map_err(|error| error.at(&on.span))?
            }
            _ => self.condition(on)?,
        };
        conditions.others.push((condition, on.span.clone()));
        Ok(())
    }

    /// ANY. Rows whose key is NULL equal no other, so an outer join keeps them all.
    fn one_row_per_key(
        &mut self,
        side: &mut Source,
        keys: &mut [Expr],
        keeps_unmatched: bool,
        span: &Span,
    ) -> Result<()> {
        let (plan, columns) = side.plan.clone().with_columns(keys.iter().cloned());
        let fields: Vec<_> = side
            .fields
            .list()
            .iter()
            .map(|field| field.value.clone())
            .collect();
        let mut aggregates = Aggregates::new(GroupSize::NeverEmpty);
        let firsts = fields
            .iter()
            .map(|field| self.first_value(field, &mut aggregates, span))
            .collect::<Result<Vec<_>>>()?;
        let key_values = || columns.iter().map(Variable::expr);
        let has_null = Expr::or(
            key_values()
                .map(|key| is_null(&key))
                .collect::<Result<_>>()?,
        );

        let grouped = Operator::Aggregate {
            keys: IndexSet::<_>::from_iter(columns.clone())
                .into_iter()
                .collect(),
            states: aggregates.states,
        };
        let mut parts = vec![
            plan.clone()
                .filter(vec![not(&has_null)?])
                .then(grouped)
                .select(key_values().chain(firsts)),
        ];
        if keeps_unmatched && columns.iter().any(|key| key.ty().is_nullable()) {
            parts.push(
                plan.filter(vec![has_null])
                    .select(key_values().chain(fields)),
            );
        }
        side.plan = super::combine::concatenated(parts);
        let values = keys
            .iter_mut()
            .chain(side.fields.edit().iter_mut().map(|field| &mut field.value));
        values
            .zip(side.plan.columns())
            .for_each(|(value, column)| *value = column.expr());
        Ok(())
    }
}

/// The only side that a value reads.
fn owner(value: &Expr, sides: &[Source; 2]) -> Option<usize> {
    let reads_only = |side: &Source| value.reads_only(&variable_set(side.plan.columns()));
    sides
        .iter()
        .position(reads_only)
        .filter(|_| !value.is_closed())
}

/// Applies the conditions that read one side to that side. Returns those for the joined rows.
fn filter_sides(
    sides: &mut [Source; 2],
    conditions: Vec<(Expr, Span)>,
    shape: &Shape,
) -> Result<Vec<Expr>> {
    let is_inner = shape.keeps_unmatched == [false; 2] && shape.is_visible == [true; 2];
    let mut afterwards = Vec::new();
    for (condition, span) in conditions {
        let droppable = |side: &usize| {
            !shape.keeps_unmatched[*side]
                && (condition.is_closed() || owner(&condition, sides) == Some(*side))
        };
        match [LEFT, RIGHT].into_iter().find(droppable) {
            _ if is_inner => afterwards.push(condition),
            Some(side) => sides[side].plan = sides[side].plan.clone().filter(vec![condition]),
            None if condition.as_constant() == Expr::bool(true).as_constant() => {}
            None => return Err(not_an_equality(&span)),
        }
    }
    Ok(afterwards)
}

fn not_an_equality(condition: &Span) -> Diagnostic {
    Diagnostic::invalid("this ON takes only equalities between its two sides, joined by AND")
        .hint("filter in a subquery or in WHERE")
        .at(condition)
}

/// Marks the keys that are columns of one name, which the name alone may then stand for.
fn share_keys(sides: &mut [Source; 2], keys: &[([Expr; 2], Span)], shape: &Shape) {
    let [left, right] = sides;
    for ([left_key, right_key], _) in keys {
        let Some(own) = right
            .fields
            .edit()
            .iter_mut()
            .find(|field| field.value == *right_key)
        else {
            continue;
        };
        let is_merged =
            matches!(left.fields.find(None, &own.name), Ok(Some(merged)) if merged == *left_key);
        let matches = |field: &&mut super::fields::Field| {
            field.name == own.name && (is_merged || field.value == *left_key)
        };
        let Some(other) = left.fields.edit().iter_mut().find(matches) else {
            continue;
        };
        let class = other
            .key
            .get_or_insert(SharedKey {
                class: other.value.id(),
                is_redundant: false,
            })
            .class;
        let adds_nothing =
            left_key.ty() == right_key.ty() || left_key.ty() == right_key.ty().required();
        own.key = Some(SharedKey {
            class,
            is_redundant: adds_nothing && !shape.keeps_unmatched[RIGHT],
        });
    }
}

fn side_by_side<'a>(sides: impl Iterator<Item = &'a Fields>) -> Fields {
    let mut both = Fields::default();
    both.is_join = true;
    for side in sides {
        both.edit().extend_from_slice(side.list());
        both.tables.extend_from_slice(&side.tables);
    }
    both
}

fn joined(sides: [Source; 2], keys: [Vec<Expr>; 2], kind: JoinKind) -> Result<Source> {
    let shape = Shape::of(kind);
    let (mut plans, mut key_columns, mut visible, mut markers) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, (mut side, keys)) in sides.into_iter().zip(keys).enumerate() {
        if shape.keeps_unmatched[1 - index] {
            side.fields
                .edit()
                .iter_mut()
                .for_each(|field| field.value = field.value.or_null());
        }
        let Source { plan, fields } = side.materialized();
        let marker = (kind == JoinKind::Exclusion).then(|| Expr::void().just());
        let (plan, marker) = plan.with_columns(marker);
        let (plan, keys) = plan.with_columns(keys);
        plans.push(plan);
        key_columns.push(keys);
        markers.extend(marker);
        visible.extend(shape.is_visible[index].then_some(fields));
    }
    if matches!(
        kind,
        JoinKind::Right | JoinKind::RightSemi | JoinKind::RightOnly
    ) {
        plans.reverse();
        key_columns.reverse();
    }
    let fields = side_by_side(visible.iter());
    let columns = fields
        .list()
        .iter()
        .filter_map(|field| field.value.as_variable())
        .chain(markers.iter().cloned());
    let join = Join {
        kind: match kind {
            JoinKind::Inner | JoinKind::Cross => plan::JoinKind::Inner,
            JoinKind::Left | JoinKind::Right => plan::JoinKind::Left,
            JoinKind::Full | JoinKind::Exclusion => plan::JoinKind::Full,
            JoinKind::LeftSemi | JoinKind::RightSemi => plan::JoinKind::Semi,
            JoinKind::LeftOnly | JoinKind::RightOnly => plan::JoinKind::Anti,
        },
        keys: key_columns[LEFT]
            .iter()
            .cloned()
            .zip(key_columns[RIGHT].iter().cloned())
            .collect(),
        columns: IndexSet::<_>::from_iter(columns).into_iter().collect(),
    };
    let lacks_a_side = markers
        .iter()
        .map(|marker| is_null(&marker.expr()))
        .collect::<Result<Vec<_>>>()?;
    let filter = Vec::from_iter((!markers.is_empty()).then(|| Expr::or(lacks_a_side)));
    Ok(Source {
        plan: Plan::new(Operator::Join(join), plans).filter(filter),
        fields,
    })
}
