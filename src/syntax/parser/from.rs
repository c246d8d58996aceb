//! The FROM clause: joins, and the alias, sampling and flattening of each input.

use nom::Parser;
use nom::combinator::opt;

use super::combinators::{choice, clause, in_parens, some_in_parens};
use super::expr::{aliased, expr};
use super::input::{Parsed, Tokens};
use super::names::{alias, column_name, identifier_expr, label, loose_alias, name};
use super::table::{hints, relation};
use crate::syntax::ast::{
    Aliased, ColumnName, Expr, ExprKind, Flatten, FlattenMode, FromClause, Input, Join,
    JoinConstraint, JoinKind, Label, Sample, SampleMethod,
};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S};

pub(super) fn from_clause(input: Tokens<'_>) -> Parsed<'_, FromClause> {
    let (mut rest, first) = joined_input(input)?;
    let mut joins = Vec::new();
    while let (after, Some(kind)) = join_kind(rest)? {
        let span = after.since(rest);
        let (after, right) = joined_input(after)?;
        let (after, constraint) = constraint(after, kind)?;
        joins.push(Join {
            kind,
            right,
            constraint,
            span,
        });
        // The list is flat here, but each join is a level of the plan.
        rest = after.taller()?;
    }
    Ok((rest, FromClause { first, joins }))
}

fn join_kind(input: Tokens<'_>) -> Parsed<'_, Option<JoinKind>> {
    if let Some(rest) = input.eat(S::Comma) {
        return Ok((rest, Some(JoinKind::Cross)));
    }
    if let Some(rest) = input.eat(K::Join) {
        return Ok((rest, Some(JoinKind::Inner)));
    }
    if input.is(K::Natural) {
        return Err(input.refuse(
            Diagnostic::unsupported("NATURAL JOIN").hint("name the keys: JOIN ... USING (key)"),
        ));
    }
    let kinds = [
        (K::Inner, JoinKind::Inner),
        (K::Left, JoinKind::Left),
        (K::Right, JoinKind::Right),
        (K::Full, JoinKind::Full),
        (K::Exclusion, JoinKind::Exclusion),
        (K::Cross, JoinKind::Cross),
    ];
    let (rest, Some(kind)) = opt(choice(&kinds)).parse(input)? else {
        return Ok((input, None));
    };
    let refinements: &[_] = match kind {
        JoinKind::Left => &[
            (K::Outer, kind),
            (K::Semi, JoinKind::LeftSemi),
            (K::Only, JoinKind::LeftOnly),
        ],
        JoinKind::Right => &[
            (K::Outer, kind),
            (K::Semi, JoinKind::RightSemi),
            (K::Only, JoinKind::RightOnly),
        ],
        JoinKind::Full => &[(K::Outer, kind)],
        _ => &[],
    };
    let (rest, refined) = opt(choice(refinements)).parse(rest)?;
    Ok((rest.expect(K::Join)?, Some(refined.unwrap_or(kind))))
}

fn constraint(input: Tokens<'_>, kind: JoinKind) -> Parsed<'_, Option<JoinConstraint>> {
    if kind == JoinKind::Cross {
        if input.is(K::On) || input.is(K::Using) {
            return Err(input.refuse(Diagnostic::invalid("a cross join takes no ON or USING")));
        }
        return Ok((input, None));
    }
    let (rest, constraint) = match input.keyword() {
        Some(K::On) => expr.map(JoinConstraint::On).parse(input.advance()),
        Some(K::Using) => some_in_parens(label)
            .map(JoinConstraint::Using)
            .parse(input.advance()),
        _ => input.expected("ON or USING"),
    }?;
    Ok((rest, Some(constraint)))
}

fn joined_input(input: Tokens<'_>) -> Parsed<'_, Input> {
    let (rest, mut parsed) = plain_input(input.past(K::Any))?;
    let (rest, flatten) = clause(K::Flatten, flatten).parse(rest)?;
    (parsed.any, parsed.flatten) = (input.is(K::Any), flatten);
    Ok((rest, parsed))
}

/// An input without ANY or FLATTEN, as PROCESS and REDUCE take.
pub(super) fn plain_input(input: Tokens<'_>) -> Parsed<'_, Input> {
    let (rest, relation) = relation(input)?;
    let span = rest.since(input);
    let (rest, hints) = hints(rest)?;
    if rest.is(K::MatchRecognize) {
        return Err(rest.refuse(Diagnostic::unsupported("MATCH_RECOGNIZE")));
    }
    let (rest, alias) = loose_alias(rest)?;
    let has_columns = alias.is_some() && rest.is(S::OpenParen);
    let (rest, columns) = if has_columns {
        some_in_parens(name).parse(rest)?
    } else {
        (rest, Vec::new())
    };
    let (rest, sample) = sample(rest)?;
    Ok((
        rest,
        Input {
            any: false,
            relation,
            hints,
            alias,
            columns,
            sample,
            flatten: None,
            span,
        },
    ))
}

fn sample(input: Tokens<'_>) -> Parsed<'_, Option<Sample>> {
    if let Some(rest) = input.eat(K::Sample) {
        return expr.map(Sample::Fraction).map(Some).parse(rest);
    }
    let methods = [
        (K::Bernoulli, SampleMethod::Bernoulli),
        (K::System, SampleMethod::System),
    ];
    let percent = (
        choice(&methods),
        in_parens(expr),
        clause(K::Repeatable, in_parens(expr)),
    );
    clause(
        K::TableSample,
        percent.map(|(method, percent, seed)| Sample::Percent {
            method,
            percent,
            seed,
        }),
    )
    .parse(input)
}

fn flatten(input: Tokens<'_>) -> Parsed<'_, Flatten> {
    if let Some(rest) = input.eat(K::Columns) {
        return Ok((rest, Flatten::Columns));
    }
    let modes = [
        (K::List, FlattenMode::List),
        (K::Dict, FlattenMode::Dict),
        (K::Optional, FlattenMode::Optional),
    ];
    let (rest, mode) = opt(choice(&modes)).parse(input)?;
    let rest = rest.expect(K::By)?;
    let (rest, items) = if rest.is(S::OpenParen) {
        some_in_parens(aliased).parse(rest)?
    } else {
        (column_name.map(column_expr), alias)
            .map(|(expr, alias)| vec![Aliased { expr, alias }])
            .parse(rest)?
    };
    Ok((
        rest,
        Flatten::By {
            mode: mode.unwrap_or(FlattenMode::Auto),
            items,
        },
    ))
}

fn column_expr(ColumnName { table, name }: ColumnName) -> Expr {
    let Some(table) = table else {
        return identifier_expr(name);
    };
    let span = table.span.to(&name.span);
    Expr {
        kind: ExprKind::Member {
            base: Box::new(identifier_expr(table)),
            member: Label::Fixed(name),
        },
        span,
    }
}
