//! Window functions: those that number and pick rows, any aggregate over a frame, and sessions.
//!
//! An example without a FROM runs over `n` = 1, 2, 2, 5 and `s` = "a", "b", NULL, "b".

mod aggregate;
pub mod frame;
mod merging;
mod picking;
mod ranking;
pub mod sessions;

use std::sync::Arc;

use indexmap::IndexMap;

use self::picking::Place;
use self::ranking::Rank;
use self::sessions::Session;
use super::aggregates::Inputs;
use super::registry::Builtin;
use super::{Arguments, Body, Call, Context, Function, builtins, scalar};
use crate::columns::Column;
use crate::plan::{Expr, Fingerprint, Variable, WindowFrame, WindowFunction, WindowInput};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Numbers the rows of a partition from 1.
    "ROW_NUMBER" = Body::Window("", ranking::row_number);
    example "ROW_NUMBER() OVER (PARTITION BY n)" => "1; 1; 2; 1";

    /// One more than the number of rows before the current run of equal keys. The key is that of
    /// ORDER BY unless given. A NULL key has no rank, except under AnsiRankForNullableKeys.
    "RANK" = Body::Window("key?", |call, over| ranking::rank(call, over, Rank::WithGaps));
    example "RANK() OVER (ORDER BY n)" => "1; 2; 2; 4";

    /// Like RANK, but numbers the runs of equal keys without gaps.
    "DENSE_RANK" = Body::Window("key?", |call, over| ranking::rank(call, over, Rank::Dense));
    example "DENSE_RANK() OVER (ORDER BY n)" => "1; 2; 2; 3";

    /// RANK scaled to run from 0 for the first row to 1 for the last.
    "PERCENT_RANK" = Body::Window("key?", |call, over| ranking::rank(call, over, Rank::Share));
    example "PERCENT_RANK() OVER (ORDER BY n / 3)" => "0; 0; 0; 1";

    /// The share of the partition's rows up to and with the current one. Under AnsiCurrentRow
    /// the rows that tie with it count too.
    "CUME_DIST" = Body::Window("", ranking::cumulative_share);
    example "CUME_DIST() OVER (ORDER BY n)" => "0.25; 0.5; 0.75; 1";

    /// Cuts the partition into `count` parts of nearly equal size, and numbers them from 1.
    "NTILE" = Body::Window("count", ranking::tile);
    example "NTILE(2) OVER (ORDER BY n)" => "1; 1; 2; 2";

    /// The value `offset` rows earlier in the partition (1 unless given), or NULL.
    "LAG" = Body::Window("value, offset?", |call, over| picking::shifted(call, over, -1));
    example "LAG(n) OVER (ORDER BY n)" => "NULL; 1; 2; 2";

    /// The value `offset` rows later in the partition (1 unless given), or NULL.
    "LEAD" = Body::Window("value, offset?", |call, over| picking::shifted(call, over, 1));
    example "LEAD(n, 2) OVER (ORDER BY n)" => "2; 5; NULL; NULL";

    /// The value on the first row of the frame. IGNORE NULLS passes over NULLs.
    "FIRST_VALUE" = Body::Window("value", |call, over| picking::pick(call, over, Place::First));
    example "FIRST_VALUE(n) OVER (ORDER BY n ROWS 1 PRECEDING)" => "1; 1; 2; 2";

    /// The value on the last row of the frame. IGNORE NULLS passes over NULLs.
    "LAST_VALUE" = Body::Window("value", |call, over| picking::pick(call, over, Place::Last));
    example "LAST_VALUE(s) IGNORE NULLS OVER (ORDER BY n)" => "a; b; b; b";

    /// The value on a row of the frame, counting from 1. IGNORE NULLS passes over NULLs.
    "NTH_VALUE" = Body::Window("value, number", picking::nth);
    example "NTH_VALUE(n, 2) OVER (ORDER BY n)" => "NULL; 2; 2; 2";

    /// A key of GROUP BY or PARTITION BY that cuts rows into sessions. One ends where `time`
    /// leaps by more than `timeout`, or, given the lambdas `init(row)`, `update(row, state)` and
    /// `calculate(row, state)` instead, where `update` gives `(true, state)`.
    "SessionWindow" = scalar("time, timeout, update?, calculate?", |_| {
        bail!("it can only be a whole key of GROUP BY or PARTITION BY")
    });
    example "COUNT(*) FROM (VALUES (1), (2), (9)) AS t(x) GROUP BY SessionWindow(x, 3) AS k ORDER BY k" => "2; 1";

    /// The first time in the session, or what `calculate` gave for the session's first row.
    "SessionStart" = Body::Window("", |_, over| Ok(over.session()?.start.clone()));
    example "SessionStart() OVER (PARTITION BY SessionWindow(n, 1))" => "1; 1; 1; 5";

    /// The state of SessionWindow on the current row.
    "SessionState" = Body::Window("", |_, over| Ok(over.session()?.state.clone()));
    example "SessionState() OVER (PARTITION BY SessionWindow(n, 1))" => "1; 2; 2; 5";
};

/// Asks for the columns that it needs, and returns its result as an expression over them.
pub type WindowRule = fn(&mut Call<'_>, &mut Over<'_>) -> Result<Expr>;

/// What follows the arguments of a call.
pub struct Over<'a> {
    /// The keys of ORDER BY.
    pub order: &'a [Expr],
    pub frame: WindowFrame,
    pub session: Option<&'a Session>,
    /// A function that can pass over NULLs takes this.
    pub nulls: Option<Nulls>,
    /// The columns of the window so far.
    pub functions: &'a mut WindowColumns,
}

/// In the order asked for, by the fingerprint of the function.
pub type WindowColumns = IndexMap<Fingerprint, (Variable, WindowFunction)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nulls {
    Ignore,
    Respect,
}

/// Checks a call with OVER, adding the columns that it needs to the window.
pub fn bind(
    cx: &mut dyn Context,
    builtin: &'static Builtin,
    arguments: Arguments,
    inputs: Inputs,
    mut over: Over<'_>,
) -> Result<Expr> {
    let (name, span) = (builtin.name, arguments.span.clone());
    let refuse = |why| Err(Diagnostic::invalid(format!("{name} {why}")).at(&span));
    let result = match builtin.overloads[0].body {
        Body::Aggregate(..) => aggregate::bind(cx, builtin, arguments, inputs, &mut over)?,
        Body::Window(..) if inputs == Inputs::Distinct => return refuse("cannot take DISTINCT"),
        Body::Window(parameters, rule) => Call::bind(cx, (name, parameters), arguments, |call| {
            rule(call, &mut over)
        })?,
        _ => return refuse("is neither an aggregate nor a window function, so it takes no OVER"),
    };
    match over.nulls {
        Some(Nulls::Ignore) => refuse("cannot take IGNORE NULLS"),
        _ => Ok(result),
    }
}

impl Over<'_> {
    fn session(&self) -> Result<&Session> {
        let missing = || Diagnostic::invalid("the window has no SessionWindow in its PARTITION BY");
        self.session.ok_or_else(missing)
    }

    /// Adds a column, once however often it is asked for.
    fn column(&mut self, function: WindowFunction, ty: Type) -> Expr {
        let entry = self.functions.entry(Fingerprint::of(&function));
        let (column, _) = entry.or_insert_with(|| (Variable::new(ty), function));
        column.expr()
    }
}

/// A function without a frame or lambdas, whose closure may capture whatever the call worked out.
fn function(
    call: &mut Call<'_>,
    args: Vec<Expr>,
    run: impl Fn(&WindowInput<'_>) -> Result<Column> + Send + Sync + 'static,
) -> WindowFunction {
    WindowFunction {
        name: call.name,
        args,
        lambdas: Vec::new(),
        frame: None,
        detail: call.detail(),
        run: Arc::new(run),
    }
}

/// Computes something for each row from its partition.
fn each_row<T>(input: &WindowInput<'_>, value: impl Fn(u32, &std::ops::Range<u32>) -> T) -> Vec<T> {
    let mut values = Vec::with_capacity(input.rows);
    for partition in input.partitions {
        values.extend(partition.clone().map(|row| value(row, partition)));
    }
    values
}
