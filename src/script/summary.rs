//! SUMMARIZE: one row of exact facts about each column. The facts are worked out in YQL.

use super::Heading;
use super::epoch::Sink;
use super::statements::Runner;
use crate::check::{Lifetime, Relation, Scope};
use crate::functions::Term;
use crate::plan::{Expr, Operator, Plan, Window};
use crate::syntax::ast::{Query, StatementKind};
use crate::syntax::{Source, parse_script};
use crate::types::Type;
use crate::types::calendar::Temporal;
use crate::{Diagnostic, Result, Span, bail};

const OF_ONE_COLUMN: &str = include_str!("summary.yql");

/// A relation with more columns than this is cut into blocks of so many.
const BLOCK_COLUMNS: usize = 128;

impl Runner<'_, '_> {
    pub(super) fn summarize(&mut self, query: &Query, statement: &Span) -> Result<()> {
        let rows = self.checker.relation(query)?;
        let mut parts = Scope::default();
        let mut selects = Vec::new();
        let blocks = blocks_of(&rows.plan);
        for (index, (name, column)) in rows.names.iter().zip(rows.plan.columns()).enumerate() {
            let values = blocks[index / BLOCK_COLUMNS]
                .clone()
                .keep(std::slice::from_ref(column));
            let mut scope = Scope::default();
            scope.define("rows", Relation::new(values, vec!["v".into()]).into());
            let name = Expr::string(format!("{name} {}", column.ty()));
            scope.define("name", Term::Value(name));
            let text = lambdas_for(column.ty()) + OF_ONE_COLUMN;
            parts.define(
                &format!("part{index}"),
                self.relation_in(scope, text)?.into(),
            );
            selects.push(format!("SELECT * FROM $part{index}"));
        }
        if selects.is_empty() {
            bail!("there are no columns to summarise");
        }
        let summary = self.relation_in(parts, selects.join(" UNION ALL "))?;
        let heading = Heading {
            label: None,
            columns: summary.columns(),
            is_summary: true,
        };
        self.add(summary.plan, Sink::Result(heading), statement);
        Ok(())
    }

    /// The query that ends a text, after the declarations before it.
    fn relation_in(&mut self, mut scope: Scope, text: String) -> Result<Relation> {
        scope.silence_warnings();
        let statements = parse_script(Source::new("<summarize>", text))?;
        self.within(scope, self.trace.clone(), |runner| {
            for statement in &statements {
                if let StatementKind::Query { query, .. } = &statement.kind {
                    return runner.checker.relation(query);
                }
                runner.checker.declare(statement, Lifetime::Transaction)?;
            }
            Err(Diagnostic::bug("a summary has no query"))
        })
    }
}

/// The optimizer goes over a plan once for each of its users, so each column's summary reads a
/// narrow block rather than the whole of a wide relation.
fn blocks_of(plan: &Plan) -> Vec<Plan> {
    let blocks = plan.columns().chunks(BLOCK_COLUMNS);
    if blocks.len() <= 1 {
        return vec![plan.clone()];
    }
    if plan.can_stream_again() {
        return blocks.map(|block| plan.narrowed_to(block)).collect();
    }
    // A window without functions does nothing, but like any window it is run once and kept.
    let kept = plan.clone().then(Operator::Window(Window {
        partition: Vec::new(),
        order: Vec::new(),
        functions: Vec::new(),
    }));
    blocks.map(|block| kept.clone().keep(block)).collect()
}

fn lambdas_for(ty: &Type) -> String {
    let ty = ty.required();
    let is_data = ty.is_data() && !matches!(ty, Type::Json | Type::JsonDocument | Type::Yson);
    let key = if is_data {
        "$v"
    } else {
        "IF($v IS NOT NULL, true)"
    };
    let place = match ty {
        _ if ty.is_number() => "CAST($v AS Double)",
        Type::Decimal { .. } => "CAST(CAST($v AS String) AS Double)",
        Type::Interval | Type::Interval64 => "CAST(CAST($v AS Int64) AS Double)",
        _ if Temporal::of(ty).is_some() => "CAST(CAST(CAST($v AS Timestamp64) AS Int64) AS Double)",
        _ => "IF($v IS NULL, Nothing(Double?))",
    };
    format!(
        "$is_data = {is_data}; $key = ($v) -> ({key}); $place = ($v) -> ({place});
        $text = ($v) -> (CAST($v AS String));"
    )
}
