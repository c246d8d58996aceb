//! `map`, `reduce` and `map-reduce`: which rows each job gets.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::Operations;
use super::destination::Destination;
use super::gathered::Gathered;
use super::input::{Input, Sampling};
use super::job::{Job, Phase};
use super::job_script::Script;
use super::keys::{self, Key};
use super::merge::{check_keys_exist, check_sorted};
use super::sources::{Batches, Sources};
use super::spec::{self, JobIo};
use crate::columns::{Batch, Column};
use crate::config::io::{number, size};
use crate::engine::{Sorter, Space, Spool};
use crate::formats::batch_bytes;
use crate::formats::workers::read_ahead;
use crate::formats::yson::{Node, Options};
use crate::storage::{SortColumn, Traits, Transaction};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

/// Fewer rows than this are not worth a process of their own, and more would hold up the rest.
const ROWS_PER_JOB: std::ops::RangeInclusive<u64> = 50_000..=4_000_000;
const MOST_JOBS: u64 = 200_000;

/// What the spec says about the number of jobs.
#[derive(Clone, Copy)]
enum Split {
    Auto,
    Count(u64),
    BytesPerJob(u64),
}

/// The keys of a reducer. A job gets whole runs of `reduce_by`, which `sort_by` starts with.
struct Grouping {
    reduce_by: usize,
    sort_by: Vec<SortColumn>,
}

impl Operations {
    pub fn map(&self, spec: Node) -> Result<()> {
        let (tables, (script, io, split)) = self.spec(spec, |options| {
            // The outputs of jobs are always put together in order.
            options.flag("ordered")?;
            Ok((
                self.required_script(options, "mapper")?,
                JobIo::read(options, &[])?,
                Split::read(options, "job_count", "data_size_per_job")?,
            ))
        })?;
        self.transact(|transaction| {
            let (sources, destinations) =
                tables.open(self, &transaction.snapshot(), &io.reader, io.writer)?;
            let phase = Phase {
                name: "mapper",
                script: &script,
                io,
                sources: &sources,
                outputs: &[],
            };
            run_into(transaction, destinations, phase, |phase| map(phase, split))
        })
    }

    pub fn reduce(&self, spec: Node) -> Result<()> {
        let (tables, (script, io, split, grouping)) = self.spec(spec, |options| {
            if options.take("join_by", Ok)?.is_some() {
                return Err(Diagnostic::unsupported("join_by").hint("a query can JOIN the tables"));
            }
            Ok((
                self.required_script(options, "reducer")?,
                JobIo::read(options, &[])?,
                Split::read(options, "job_count", "data_size_per_job")?,
                Grouping::read(options)?,
            ))
        })?;
        self.transact(|transaction| {
            let (sources, destinations) =
                tables.open(self, &transaction.snapshot(), &io.reader, io.writer)?;
            check_sorted(&sources, &grouping.sort_by)?;
            let phase = Phase {
                name: "reducer",
                script: &script,
                io,
                sources: &sources,
                outputs: &[],
            };
            run_into(transaction, destinations, phase, |phase| {
                reduce(phase, &grouping, split)
            })
        })
    }

    pub fn map_reduce(&self, spec: Node) -> Result<()> {
        let (tables, (scripts, ios, splits, grouping)) = self.spec(spec, |options| {
            let common = JobIo::section(options)?;
            let mut script = |name| options.section(name, |own| Script::read(self, own));
            let scripts = (
                script("mapper")?,
                script("reduce_combiner")?,
                self.required_script(options, "reducer")?,
            );
            let mut io = |phase| JobIo::over(&common, options, &[phase]);
            let ios = [io("map_job_io")?, io("sort_job_io")?, io("reduce_job_io")?];
            let splits = [
                Split::read(options, "map_job_count", "data_size_per_map_job")?,
                Split::read(options, "reduce_job_count", "data_size_per_reduce_job")?,
            ];
            Ok((scripts, ios, splits, Grouping::read(options)?))
        })?;
        let ((mapper, combiner, mut reducer), [mut map_io, sort_io, reduce_io]) = (scripts, ios);
        map_io.wanted.controls.key_switch = false;
        reducer.hide_table_index_unless_asked();
        self.transact(|transaction| {
            let (mut sources, destinations) = tables.open(
                self,
                &transaction.snapshot(),
                &map_io.reader,
                reduce_io.writer,
            )?;
            if let Some(script) = &mapper {
                let rows = map(
                    &Phase {
                        name: "mapper",
                        script,
                        io: map_io,
                        sources: &sources,
                        outputs: &[None],
                    },
                    splits[0],
                )?;
                sources = self.intermediate(rows);
            }
            check_keys_exist(&grouping.sort_by, &sources.row_type())?;
            if let Some(script) = &combiner {
                let rows = reduce(
                    &Phase {
                        name: "combiner",
                        script,
                        io: sort_io,
                        sources: &sources,
                        outputs: &[None],
                    },
                    &grouping,
                    splits[1],
                )?;
                sources = self.intermediate(rows);
            }
            let phase = Phase {
                name: "reducer",
                script: &reducer,
                io: reduce_io,
                sources: &sources,
                outputs: &[],
            };
            run_into(transaction, destinations, phase, |phase| {
                reduce(phase, &grouping, splits[1])
            })
        })
    }

    fn required_script(&self, options: &mut Options, name: &'static str) -> Result<Script> {
        let script = options.section(name, |own| Script::read(self, own))?;
        script.ok_or_else(|| Diagnostic::invalid(format!("the {name} has no command")))
    }

    fn intermediate(&self, outputs: Vec<Gathered>) -> Sources<'_> {
        let input = |rows: Gathered| {
            let traits = Traits {
                sparse: rows.row_type().sparse,
                ..Traits::weak()
            };
            Input::of_table(self, rows.into_table(), traits)
        };
        Sources::new(
            outputs.into_iter().map(input).collect(),
            Sampling::default(),
        )
    }
}

/// Runs the last phase, with the destinations as its outputs.
fn run_into(
    transaction: &mut Transaction,
    destinations: Vec<Destination<'_>>,
    phase: Phase<'_>,
    run: impl FnOnce(&Phase<'_>) -> Result<Vec<Gathered>>,
) -> Result<()> {
    let outputs: Vec<_> = destinations
        .iter()
        .map(Destination::strict_columns)
        .collect();
    let conversions = phase.script.output_format.conversions;
    let rows = run(&Phase {
        outputs: &outputs,
        ..phase
    })?;
    destinations
        .into_iter()
        .zip(rows)
        .try_for_each(|(mut destination, rows)| {
            destination.conversions = conversions;
            destination.write(transaction, rows)
        })
}

fn map(phase: &Phase<'_>, split: Split) -> Result<Vec<Gathered>> {
    if phase.io.wanted.controls.key_switch {
        bail!("enable_key_switch is only for the input of a reducer");
    }
    let (sources, rows) = (phase.sources, phase.sources.row_count());
    let count = split.job_count(sources)?;
    let start = |job: u64| (u128::from(rows) * u128::from(job) / u128::from(count)) as u64;
    phase.run((0..count).map(|job| {
        Ok(Job {
            first_row: start(job),
            batches: sources.batches(start(job)..start(job + 1), &[]),
        })
    }))
}

fn reduce(phase: &Phase<'_>, grouping: &Grouping, split: Split) -> Result<Vec<Gathered>> {
    let (sources, mut types) = (phase.sources, phase.sources.types());
    let (keys, width) = (
        Key::all(&grouping.sort_by, &sources.row_type()),
        types.len(),
    );
    let mut batches = sources.batches(0..u64::MAX, &keys);
    if !matches!(&sources.inputs[..], [only] if only.is_sorted_by(&grouping.sort_by)) {
        let all = types
            .iter()
            .cloned()
            .chain(keys.iter().map(Key::comparable_type));
        let places = (width..).zip(keys.iter().map(|key| key.direction));
        let mut sorter = Sorter::new(all.collect(), places.collect(), sources.forecast(&keys));
        read_ahead(batches, phase.io.reader.window_size, batch_bytes, |batch| {
            sorter.push(batch.unpinned()).map(ControlFlow::Continue)
        })?;
        batches = Box::new(
            sorter
                .finish(usize::MAX)?
                .map(|task| task.map(|task| task as _)),
        );
    }
    types.push(Type::Bool);
    let mut cutter = Cutter {
        batches,
        keys: &keys[..grouping.reduce_by],
        types,
        space: Space::for_waiting(),
        rows_per_job: sources
            .row_count()
            .div_ceil(split.job_count(sources)?.max(1))
            .max(1),
        rows_given: 0,
        last_key: None,
        carried: None,
    };
    phase.run(std::iter::from_fn(move || cutter.next_job().transpose()))
}

/// Cuts sorted rows into jobs, between keys.
struct Cutter<'a> {
    batches: Batches<'a>,
    keys: &'a [Key],
    /// Those of a job's rows, of which the last says whether a row starts a key.
    types: Vec<Type>,
    space: Arc<Space>,
    rows_per_job: u64,
    rows_given: u64,
    last_key: Option<Vec<u8>>,
    carried: Option<Batch>,
}

impl<'a> Cutter<'a> {
    fn next_job(&mut self) -> Result<Option<Job<'a>>> {
        let mut spool = Spool::new(&self.space, self.types.clone());
        while let Some(batch) = self
            .carried
            .take()
            .map_or_else(|| self.next_marked(), |batch| Ok(Some(batch)))?
        {
            let wanted = (self.rows_per_job.saturating_sub(spool.rows()) as usize).min(batch.rows);
            let marks = batch.columns[self.types.len() - 1].slice(wanted, batch.rows - wanted);
            let Some(cut) = marks
                .bits()
                .true_idx_iter()
                .next()
                .map(|after| wanted + after)
            else {
                spool.push(batch)?;
                continue;
            };
            spool.push(batch.slice(0, cut))?;
            self.carried = Some(batch.slice(cut, batch.rows - cut));
            break;
        }
        let (first_row, rows) = (self.rows_given, spool.rows());
        self.rows_given += rows;
        let batches = Box::new(spool.into_tasks().map(|task| task.map(|task| task as _)));
        Ok((rows > 0).then_some(Job { first_row, batches }))
    }

    fn next_marked(&mut self) -> Result<Option<Batch>> {
        crate::interrupt::check()?;
        let Some(mut batch) = self.batches.next().map(|task| task?()).transpose()? else {
            return Ok(None);
        };
        let encoded = keys::encode(
            batch.rows,
            &batch.columns.split_off(self.types.len() - 1),
            self.keys,
        );
        let mut last = self.last_key.as_deref();
        batch.columns.push(Column::from_bits(
            encoded
                .iter()
                .map(|key| last.replace(key) != Some(key))
                .collect(),
        ));
        self.last_key = last.map(<[u8]>::to_vec);
        Ok(Some(batch))
    }
}

impl Split {
    fn read(options: &mut Options, count: &'static str, bytes: &'static str) -> Result<Self> {
        let read_size = |node: Node| size(&node.into_text()?, 1..=u64::MAX).map(Self::BytesPerJob);
        let count = options.take(count, |node| {
            number(&node.into_text()?, 1..=MOST_JOBS).map(Self::Count)
        })?;
        let bytes = options
            .take(bytes, read_size)?
            .or(options.take("data_weight_per_job", read_size)?);
        Ok(count.or(bytes).unwrap_or(Self::Auto))
    }

    /// No job is without rows, unless sampling leaves it none.
    fn job_count(self, sources: &Sources<'_>) -> Result<u64> {
        let (rows, cores) = (sources.row_count(), rayon::current_num_threads() as u64);
        let count = match self {
            Self::Auto => (rows / ROWS_PER_JOB.start())
                .min(rows.div_ceil(*ROWS_PER_JOB.end()).next_multiple_of(cores)),
            Self::Count(count) => count,
            Self::BytesPerJob(bytes) => {
                let first = sources
                    .batches(0..u64::MAX, &[])
                    .next()
                    .map(|task| task?())
                    .transpose()?;
                let row_bytes = first.map_or(0, |batch| batch_bytes(&batch) / batch.rows.max(1));
                rows.saturating_mul(row_bytes as u64).div_ceil(bytes)
            }
        };
        Ok(count.clamp(1, MOST_JOBS).min(rows))
    }
}

impl Grouping {
    fn read(options: &mut Options) -> Result<Self> {
        let (reduce_by, mut sort_by) = (
            spec::keys(options, "reduce_by")?,
            spec::keys(options, "sort_by")?,
        );
        if sort_by.is_empty() {
            sort_by.clone_from(&reduce_by);
        }
        let names = |keys: &[SortColumn]| Vec::from_iter(keys.iter().map(|key| key.name.clone()));
        match reduce_by.len() {
            0 => bail!("a reducer needs --reduce-by"),
            _ if !names(&sort_by).starts_with(&names(&reduce_by)) => {
                bail!("sort_by must start with the columns of reduce_by")
            }
            reduce_by => Ok(Self { reduce_by, sort_by }),
        }
    }
}
