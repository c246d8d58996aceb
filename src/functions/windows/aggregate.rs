//! Runs any aggregate function over window frames.

use std::ops::Range;
use std::sync::Arc;

use super::Over;
use super::merging::Merger;
use crate::Result;
use crate::columns::Column;
use crate::functions::aggregates::{self, Inputs, LambdasFrom};
use crate::functions::registry::Builtin;
use crate::functions::{Aggregates, Arguments, Context, GroupSize};
use crate::plan::{Accumulator, Expr, Fingerprint, Lambda, WindowFunction, WindowInput};

/// How many frames have their states in memory at once, where states are found by merging.
const CHUNK_FRAMES: usize = 2048;

pub fn bind(
    cx: &mut dyn Context,
    builtin: &'static Builtin,
    arguments: Arguments,
    inputs: Inputs,
    over: &mut Over<'_>,
) -> Result<Expr> {
    let mut aggregates = Aggregates::new(match over.frame.holds_current_row() {
        true => GroupSize::NeverEmpty,
        false => GroupSize::MayBeEmpty,
    });
    let body = aggregates::bind(cx, builtin, arguments, inputs, &mut aggregates)?;
    if body.is_closed() {
        return Ok(body);
    }
    let (parameters, states): (Vec<_>, Vec<_>) = aggregates.states.into_iter().unzip();
    let (ty, detail) = (body.ty().clone(), Fingerprint::of(&states));
    let (mut args, mut lambdas, mut parts) =
        (Vec::new(), vec![Lambda { parameters, body }], Vec::new());
    for state in states {
        parts.push(Part {
            args: args.len()..args.len() + state.args.len(),
            first_lambda: lambdas.len(),
            start: state.start,
        });
        args.extend(state.args);
        lambdas.extend(state.lambdas);
    }
    let function = WindowFunction {
        name: builtin.name,
        args,
        lambdas,
        frame: Some(over.frame),
        detail,
        run: Arc::new(move |input| run(&parts, input)),
    };
    Ok(over.column(function, ty))
}

/// One state of the aggregate. The function's first lambda gives the result from all of them.
struct Part {
    args: Range<usize>,
    first_lambda: usize,
    start: Arc<dyn Fn() -> Box<dyn Accumulator> + Send + Sync>,
}

enum States<'a> {
    Ready(Column),
    ByMerging(Merger<'a>),
}

fn run(parts: &[Part], input: &WindowInput<'_>) -> Result<Column> {
    let repeats = input.frames.windows(2).any(|pair| pair[0] == pair[1]);
    if !repeats {
        return results(parts, input, input.frames);
    }
    let (mut frames, mut rows) = (Vec::new(), Vec::with_capacity(input.rows));
    for equal in input.frames.chunk_by(|a, b| a == b) {
        rows.resize(rows.len() + equal.len(), frames.len() as u32);
        frames.push(equal[0].clone());
    }
    Ok(results(parts, input, &frames)?.take(&rows))
}

fn results(parts: &[Part], input: &WindowInput<'_>, frames: &[Range<u32>]) -> Result<Column> {
    let lambdas = parts
        .iter()
        .map(|part| LambdasFrom(part.first_lambda, input.lambdas));
    let (lambdas, mut sources) = (lambdas.collect::<Vec<_>>(), Vec::new());
    for (part, lambdas) in parts.iter().zip(&lambdas) {
        let args = &input.args[part.args.clone()];
        sources.push(match (part.start)().frames(frames, args, lambdas)? {
            Some(states) => States::Ready(states),
            None => States::ByMerging(Merger::new(&*part.start, args, lambdas)),
        });
    }
    let all_ready = sources
        .iter()
        .all(|source| matches!(source, States::Ready(_)));
    let (mut done, mut results) = (0, Vec::new());
    while let Some(first) = frames.get(done) {
        // A chunk reads the rows of its first frame anew, unless that extends the frame before it.
        let goes_on = done > 0 && frames[done - 1].start == first.start;
        let size = if goes_on {
            CHUNK_FRAMES
        } else {
            CHUNK_FRAMES.max(first.len())
        };
        let rest = &frames[done..];
        let chunk = if all_ready {
            rest
        } else {
            &rest[..size.min(rest.len())]
        };
        let states = sources.iter_mut().map(|source| match source {
            States::Ready(states) => Ok(states.slice(done, chunk.len())),
            States::ByMerging(merger) => merger.states(chunk),
        });
        let states = states.collect::<Result<Vec<_>>>()?;
        results.push(input.lambdas.apply(0, &states, &vec![0; chunk.len()])?);
        done += chunk.len();
    }
    Ok(Column::concat(&results))
}
