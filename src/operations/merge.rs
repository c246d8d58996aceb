//! `merge` and `sort`.

use std::ops::ControlFlow;

use super::Operations;
use super::destination::{Destination, Filler};
use super::input::Block;
use super::keys::Key;
use super::sources::Sources;
use super::spec::{self, JobIo, Tables};
use crate::engine::Sorter;
use crate::formats::batch_bytes;
use crate::formats::workers::{self, read_ahead};
use crate::formats::yson::{Node, Options};
use crate::formats::yt::{Conversions, Rows};
use crate::storage::{SchemaMode, SortColumn, Traits, Transaction};
use crate::{Diagnostic, Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Auto,
    Unordered,
    Ordered,
    Sorted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Chunks {
    Reused,
    Rewritten,
}

impl Operations {
    pub fn merge(&self, spec: Node) -> Result<()> {
        let (tables, (mode, merge_by, chunks, io)) = self.spec(spec, |options| {
            let modes = [
                ("auto", Mode::Auto),
                ("unordered", Mode::Unordered),
                ("ordered", Mode::Ordered),
                ("sorted", Mode::Sorted),
            ];
            let is_rewritten =
                options.is_on("force_transform")? | options.is_on("combine_chunks")?;
            let chunks = if is_rewritten {
                Chunks::Rewritten
            } else {
                Chunks::Reused
            };
            Ok((
                options.choice("mode", &modes)?,
                spec::keys(options, "merge_by")?,
                chunks,
                without_jobs(options, &[])?,
            ))
        })?;
        self.transact(|transaction| {
            let (sources, mut destination) = self.ends(&tables, transaction, &io)?;
            let keys = merge_keys(&sources, mode, merge_by)?;
            let is_in_order = keys.is_empty() || sources.inputs.len() == 1;
            if destination.traits.sorted_by.is_empty() && destination.can_be_sorted_by(&keys) {
                destination.require_order(&keys)?;
                destination.traits.unique_keys = matches!(&sources.inputs[..], [only] if only.traits.unique_keys && only.traits.sorted_by == keys);
            }
            let offered = sources.row_type();
            if chunks == Chunks::Reused && is_in_order && sources.sampling.keeps_all() && destination.can_reuse(&sources.inputs, &offered) {
                return destination.reuse(transaction, &sources.inputs, &offered);
            }
            let filler = destination.start(transaction, &offered)?;
            transfer(&sources, if is_in_order { &[] } else { &keys }, filler, &io)
        })
    }

    pub fn sort(&self, spec: Node) -> Result<()> {
        let (tables, (keys, io)) = self.spec(spec, |options| {
            Ok((
                spec::keys(options, "sort_by")?,
                without_jobs(
                    options,
                    &["partition_job_io", "sort_job_io", "merge_job_io"],
                )?,
            ))
        })?;
        if keys.is_empty() {
            bail!("sort needs --sort-by");
        }
        self.transact(|transaction| {
            let (sources, mut destination) = self.ends(&tables, transaction, &io)?;
            let offered = sources.row_type();
            check_keys_exist(&keys, &offered)?;
            destination.require_order(&keys)?;
            destination.put_keys_first();
            let is_in_order = matches!(&sources.inputs[..], [only] if only.is_sorted_by(&keys));
            transfer(
                &sources,
                if is_in_order { &[] } else { &keys },
                destination.start(transaction, &offered)?,
                &io,
            )
        })
    }

    /// An output without a schema takes that of the inputs.
    fn ends(
        &self,
        tables: &Tables,
        transaction: &Transaction,
        io: &JobIo,
    ) -> Result<(Sources<'_>, Destination<'_>)> {
        let (sources, destinations) =
            tables.open(self, &transaction.snapshot(), &io.reader, io.writer)?;
        let Ok([mut destination]) = <[_; 1]>::try_from(destinations) else {
            bail!("there must be exactly one output");
        };
        let (offered, sorted_by) = (sources.row_type(), destination.traits.sorted_by.clone());
        let modes = || sources.inputs.iter().map(|input| input.traits.schema_mode);
        if destination.is_free()
            && !offered.columns.is_empty()
            && modes().all(|mode| mode != SchemaMode::Weak)
        {
            let schema_mode = modes()
                .find(|mode| *mode == SchemaMode::Open)
                .unwrap_or_default();
            destination.declare(
                &offered.columns,
                &Traits {
                    schema_mode,
                    sorted_by,
                    unique_keys: false,
                    sparse: offered.sparse.clone(),
                },
            );
        }
        Ok((sources, destination))
    }
}

fn without_jobs(options: &mut Options, phases: &[&'static str]) -> Result<JobIo> {
    let io = JobIo::read(options, phases)?;
    match io.wanted.are_set() {
        true => Err(Diagnostic::invalid(
            "control_attributes are only for operations that run a command",
        )),
        false => Ok(io),
    }
}

/// A key that no row has is taken for a mistake, unless there are no columns at all.
pub(super) fn check_keys_exist(
    keys: &[SortColumn],
    rows: &crate::formats::yt::RowType,
) -> Result<()> {
    match keys
        .iter()
        .find(|key| rows.position(&key.name).is_none() && !rows.columns.is_empty())
    {
        Some(SortColumn { name, .. }) => {
            let error = Diagnostic::invalid(format!("no row has the column `{name}`"));
            Err(error.suggest(name, rows.columns.iter().map(|column| &column.name)))
        }
        None => Ok(()),
    }
}

/// The keys that the result is sorted by, which may be none.
fn merge_keys(
    sources: &Sources<'_>,
    mode: Mode,
    merge_by: Vec<SortColumn>,
) -> Result<Vec<SortColumn>> {
    let mut orders = sources
        .inputs
        .iter()
        .map(|input| &input.traits.sorted_by[..]);
    let first = orders.next().unwrap_or_default();
    let shared = orders.fold(first.len(), |shared, keys| {
        first[..shared]
            .iter()
            .zip(keys)
            .take_while(|(a, b)| a == b)
            .count()
    });
    match mode {
        Mode::Ordered | Mode::Unordered if !merge_by.is_empty() => {
            bail!("merge_by is only for a sorted merge")
        }
        Mode::Ordered if sources.inputs.len() == 1 => Ok(first.to_vec()),
        Mode::Ordered | Mode::Unordered => Ok(Vec::new()),
        _ if !merge_by.is_empty() => check_sorted(sources, &merge_by).map(|()| merge_by),
        Mode::Sorted if shared == 0 => Err(Diagnostic::invalid(
            "a sorted merge needs tables that are sorted by the same first key",
        )
        .hint("`yql sort` takes any tables")),
        _ => Ok(first[..shared].to_vec()),
    }
}

pub(super) fn check_sorted(sources: &Sources<'_>, keys: &[SortColumn]) -> Result<()> {
    let Some(unsorted) = sources
        .inputs
        .iter()
        .find(|input| !input.is_sorted_by(keys) && !input.ty.columns.is_empty())
    else {
        return Ok(());
    };
    let names: Vec<_> = keys.iter().map(|key| &*key.name).collect();
    let error = Diagnostic::invalid(format!(
        "`{}` is not sorted by {}",
        unsorted.path,
        names.join(", ")
    ));
    Err(error.hint("run `yql sort` first; map-reduce sorts for itself"))
}

/// Copies all rows, sorting them if there are keys.
fn transfer(
    sources: &Sources<'_>,
    keys: &[SortColumn],
    mut filler: Filler,
    io: &JobIo,
) -> Result<()> {
    let blocks = sources
        .inputs
        .iter()
        .flat_map(|input| input.all_tasks(sources.sampling));
    let (window, size) = (io.reader.window_size, |block: &Block| {
        batch_bytes(&block.rows.batch)
    });
    if keys.is_empty() {
        read_ahead(blocks, window, size, |block| {
            filler.push(&block.rows).map(ControlFlow::Continue)
        })?;
        return filler.finish();
    }
    let ty = filler.row_type();
    let (keys, width) = (Key::all(keys, &ty), ty.columns.len());
    // A column of mixed types needs a comparable copy, and any other is its own key.
    let own_place = |key: &Key| {
        ty.position(&key.name)
            .filter(|_| key.comparable_type() == key.ty)
    };
    let copied: Vec<_> = keys.iter().filter(|key| own_place(key).is_none()).collect();
    let mut extra = width..;
    let places = keys.iter().map(|key| {
        (
            own_place(key).or_else(|| extra.next()).unwrap_or_default(),
            key.direction,
        )
    });
    let types = ty
        .columns
        .iter()
        .map(|column| column.ty.clone())
        .chain(copied.iter().map(|key| key.comparable_type()));
    let mut sorter = Sorter::new(types.collect(), places.collect(), sources.forecast(&keys));
    read_ahead(blocks, window, size, |Block { rows, .. }| {
        let mut batch = rows.fitted(&ty.columns, Conversions::default())?;
        for key in &copied {
            batch.columns.push(key.of(&rows)?);
        }
        sorter.push(batch.unpinned()).map(ControlFlow::Continue)
    })?;
    workers::run_in_order(
        sorter.finish(usize::MAX)?,
        sources.row_count(),
        |mut batch| {
            batch.columns.truncate(width);
            filler
                .push(&Rows {
                    ty: ty.clone(),
                    batch,
                })
                .map(ControlFlow::Continue)
        },
    )?;
    filler.finish()
}
