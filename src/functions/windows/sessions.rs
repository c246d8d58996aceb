//! SessionWindow: cuts the rows of each partition, in order of time, into sessions.

use super::{each_row, function};
use crate::columns::{Bitmap, Column, Direction, changes, set_before};
use crate::functions::aggregates::fold_runs;
use crate::functions::operators::{binary, compare, grouping_key};
use crate::functions::{Arguments, Call, Context, RowPart, convert};
use crate::plan::{
    Comparison, Expr, Lambda, Operator, Plan, SortKey, Variable, Window, WindowFunction,
    WindowInput,
};
use crate::syntax::ast::BinaryOp;
use crate::types::Type;
use crate::{Result, bail};

/// What SessionWindow gives on each row.
#[derive(Clone)]
pub struct Session {
    /// The key that tells the sessions of a partition apart.
    pub start: Expr,
    pub state: Expr,
    time: Expr,
    column: (Variable, WindowFunction),
}

impl Session {
    /// Checks the arguments of SessionWindow.
    pub fn bind(cx: &mut dyn Context, arguments: Arguments) -> Result<Self> {
        Call::bind(cx, ("SessionWindow", "arguments..."), arguments, |call| {
            let (function, start, state) = match call.args.len() {
                2 => by_timeout(call)?,
                4 => by_lambdas(call)?,
                _ => bail!("it takes (time, timeout) or (time, init, update, calculate)"),
            };
            if function
                .lambdas
                .iter()
                .any(|lambda| lambda.captured().next().is_some())
            {
                bail!("only the first argument may read columns");
            }
            let column = Variable::new(Type::tuple([start, state]));
            Ok(Self {
                start: column.expr().field(0),
                state: column.expr().field(1),
                time: grouping_key(&call.value(0)?)?,
                column: (column, function),
            })
        })
    }

    /// What it reads from the rows.
    pub fn inputs(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.column.1.args.iter_mut().chain([&mut self.time])
    }

    /// Adds what `start` and `state` read to a plan whose partitions have these other keys.
    pub fn compute(&self, plan: Plan, keys: impl IntoIterator<Item = Expr>) -> Plan {
        let (plan, mut partition) = plan.with_columns([self.time.clone()].into_iter().chain(keys));
        let (column, direction) = (partition.remove(0), Direction::Ascending);
        plan.then(Operator::Window(Window {
            partition,
            order: vec![SortKey { column, direction }],
            functions: vec![self.column.clone()],
        }))
    }
}

/// A function that gives the start and the state as a pair, and the types of both.
type Sessions = (WindowFunction, Type, Type);

fn by_timeout(call: &mut Call<'_>) -> Result<Sessions> {
    let (time, timeout) = (call.value(0)?, call.value(1)?);
    let ty = time.ty().clone();
    let parameters = vec![Variable::new(ty.clone()), Variable::new(ty.clone())];
    let (earlier, later) = (parameters[0].expr(), parameters[1].expr());
    let pause = binary(BinaryOp::Subtract, &later, &earlier, call.cx.pragmas())?;
    let goes_on = compare(Comparison::LessOrEqual, &pause, &timeout)?;
    let body = convert(&goes_on, &Type::Bool.optional())?;
    let mut sessions = function(call, vec![time], |input| {
        let times = &input.args[0];
        let before = each_row(input, |row, partition| {
            row.saturating_sub(1).max(partition.start)
        });
        let goes_on = input
            .lambdas
            .apply(0, &[times.take(&before), times.clone()], &before)?;
        let leaps = &changes(input.partitions, input.args) & &!&goes_on.true_rows();
        let starts = &leaps | &changes(input.partitions, &[]);
        Ok(spread(
            input,
            &starts,
            &times.filter(&starts),
            times.clone(),
        ))
    });
    sessions.lambdas = vec![Lambda { parameters, body }];
    Ok((sessions, ty.clone(), ty))
}

fn by_lambdas(call: &mut Call<'_>) -> Result<Sessions> {
    let row = call.cx.row(RowPart::Row)?;
    let mut init = call.lambda(1, std::slice::from_ref(row.ty()))?;
    let state = init.body.ty().clone();
    init.body = Expr::tuple(vec![Expr::bool(true), init.body]);

    let parameters = vec![
        Variable::new(init.body.ty().clone()),
        Variable::new(row.ty().clone()),
    ];
    let step = call.apply(2, &[parameters[1].expr(), parameters[0].expr().field(1)])?;
    let Ok(body) = convert(&step, init.body.ty()) else {
        bail!(
            "`update` must give {}, but gives {}",
            init.body.ty(),
            step.ty()
        );
    };
    let calculate = call.lambda(3, &[row.ty().clone(), state.clone()])?;
    let start = grouping_key(&calculate.body)?.ty().clone();

    let mut sessions = function(call, vec![row], |input| {
        let (rows, parents) = (&input.args[0], vec![0; input.rows]);
        let so_far = each_row(input, |row, partition| partition.start..row + 1);
        let steps = fold_runs(rows, &so_far, &parents, input.lambdas)?;
        let (starts, states) = (steps.field(0).true_rows(), steps.field(1));
        let firsts = [rows.filter(&starts), states.filter(&starts)];
        let keys = input
            .lambdas
            .apply(2, &firsts, &parents[..starts.set_bits()])?;
        Ok(spread(input, &starts, &keys, states))
    });
    sessions.lambdas = vec![init, Lambda { parameters, body }, calculate];
    Ok((sessions, start, state))
}

/// Pairs each row's state with the key of its session.
fn spread(input: &WindowInput<'_>, starts: &Bitmap, keys: &Column, states: Column) -> Column {
    let sessions: Vec<_> = set_before(starts)[1..]
        .iter()
        .map(|count| count - 1)
        .collect();
    Column::from_fields(input.rows, vec![keys.take(&sessions), states])
}
