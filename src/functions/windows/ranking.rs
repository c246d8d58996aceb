//! The window functions that number rows.

use std::ops::Range;

use super::{Over, each_row, function};
use crate::columns::{Bitmap, Column, changes, set_before, set_rows};
use crate::functions::Call;
use crate::functions::operators::{equality_keys, grouping_key};
use crate::plan::{Edge, Expr, WindowFrame, WindowInput};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

/// YQL's code for the warning that RANK treats NULL keys otherwise than standard SQL.
const NULLABLE_RANK_KEY: u32 = 4520;

pub fn row_number(call: &mut Call<'_>, over: &mut Over<'_>) -> Result<Expr> {
    let numbers = function(call, Vec::new(), |input| {
        let number = |row: u32, partition: &Range<u32>| u64::from(row - partition.start + 1);
        Ok(Column::from_vec(each_row(input, number)))
    });
    Ok(over.column(numbers, Type::Uint64))
}

pub fn tile(call: &mut Call<'_>, over: &mut Over<'_>) -> Result<Expr> {
    let count @ 1.. = call.integer(0)? else {
        bail!("the number of parts must be positive");
    };
    let tiles = function(call, Vec::new(), move |input| {
        Ok(Column::from_vec(each_row(input, |row, partition| {
            (count * i128::from(row - partition.start) / partition.len() as i128) as u64 + 1
        })))
    });
    Ok(over.column(tiles, Type::Uint64))
}

pub fn cumulative_share(call: &mut Call<'_>, over: &mut Over<'_>) -> Result<Expr> {
    let mut shares = function(call, Vec::new(), |input| {
        Ok(Column::from_vec(each_row(input, |row, partition| {
            input.frames[row as usize].len() as f64 / partition.len() as f64
        })))
    });
    let is_ansi = call.cx.pragmas().ansi_current_row;
    shares.frame = Some(WindowFrame {
        start: Edge::Unbounded,
        end: if is_ansi { Edge::Peers } else { Edge::Rows(0) },
    });
    Ok(over.column(shares, Type::Double))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    WithGaps,
    Dense,
    Share,
}

/// What becomes of a row whose key is or holds NULL.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NullKeys {
    /// It ties with an equal key, as standard SQL has it.
    Tie,
    /// It has no rank, and is not counted.
    Unranked,
    /// It ties with no other row.
    Apart,
}

pub fn rank(call: &mut Call<'_>, over: &mut Over<'_>, rank: Rank) -> Result<Expr> {
    let mut keys = match call.optional_value(0)? {
        Some(key) => vec![grouping_key(&key)?],
        None => over.order.to_vec(),
    };
    let has_nulls = keys
        .iter()
        .any(|key| key.ty().contains(&mut Type::is_nullable));
    let null_keys = match &keys[..] {
        _ if !has_nulls || call.cx.pragmas().ansi_rank_for_nullable_keys => NullKeys::Tie,
        [key] if key.ty().is_optional() => NullKeys::Unranked,
        _ => NullKeys::Apart,
    };
    if null_keys != NullKeys::Tie {
        let warning = Diagnostic::warning(format!("{} does not tie NULL keys", call.name))
            .hint("PRAGMA AnsiRankForNullableKeys makes them equal, as standard SQL does");
        call.cx.warn(NULLABLE_RANK_KEY, warning.at(&call.span))?;
    }
    if null_keys == NullKeys::Apart {
        let comparable = keys.iter().map(|key| Ok(equality_keys(key, key)?.0));
        keys = comparable.collect::<Result<_>>()?;
    }
    let ranks = function(call, keys, move |input| Ok(ranks(input, rank, null_keys)));
    let ty = if rank == Rank::Share {
        Type::Double
    } else {
        Type::Uint64
    };
    Ok(over.column(
        ranks,
        if null_keys == NullKeys::Unranked {
            ty.optional()
        } else {
            ty
        },
    ))
}

fn ranks(input: &WindowInput<'_>, rank: Rank, null_keys: NullKeys) -> Column {
    let ranked = input.args.first().and_then(Column::validity);
    let Some(ranked) = ranked.filter(|_| null_keys == NullKeys::Unranked) else {
        let mut starts = changes(input.partitions, input.args);
        if null_keys == NullKeys::Apart {
            let nulls = input.args.iter().filter_map(Column::validity);
            starts = nulls.fold(starts, |starts, valid| &starts | &!valid);
        }
        return number_runs(input.partitions, input.partitions, &starts, rank);
    };
    let before = set_before(ranked);
    let narrow = |rows: &Range<u32>| before[rows.start as usize]..before[rows.end as usize];
    let partitions: Vec<_> = input.partitions.iter().map(narrow).collect();
    let starts = changes(&partitions, &[input.args[0].filter(ranked)]);
    number_runs(&partitions, input.partitions, &starts, rank).scatter(ranked)
}

/// Ranks the runs that begin at `starts`. A share is one of the `whole` partition.
fn number_runs(
    partitions: &[Range<u32>],
    whole: &[Range<u32>],
    starts: &Bitmap,
    rank: Rank,
) -> Column {
    let (runs_before, firsts) = (set_before(starts), set_rows(starts));
    let rows = partitions.iter().zip(whole);
    let rows =
        rows.flat_map(|(own, whole)| own.clone().map(move |row| (row, own.start, whole.len())));
    let run = |row: u32| runs_before[row as usize + 1] - 1;
    let rows_before = |row, first| firsts[run(row) as usize] - first;
    match rank {
        Rank::Share => {
            let share = |(row, first, size): (_, _, usize)| {
                f64::from(rows_before(row, first)) / (size - 1).max(1) as f64
            };
            Column::from_vec(rows.map(share).collect())
        }
        Rank::WithGaps => {
            let rank = |(row, first, _)| u64::from(rows_before(row, first) + 1);
            Column::from_vec(rows.map(rank).collect())
        }
        Rank::Dense => {
            let rank = |(row, first, _)| u64::from(run(row) - run(first) + 1);
            Column::from_vec(rows.map(rank).collect())
        }
    }
}
