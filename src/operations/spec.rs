//! The parts that the specs of all operations have in common.

use super::destination::Destination;
use super::input::{Input, Sampling};
use super::sources::Sources;
use super::{Operations, RichPath};
use crate::config::io::{TableReader, TableWriter, number};
use crate::formats::yson::{Node, Options};
use crate::formats::yt::schema::read_direction;
use crate::formats::yt::{Controls, Format};
use crate::storage::{Snapshot, SortColumn};
use crate::{Result, bail};

/// They share out a cluster, or describe an operation to its users.
const CLUSTER_ONLY: &[&str] = &[
    "acl",
    "alias",
    "annotations",
    "auto_merge",
    "data_size_per_sort_job",
    "description",
    "fail_on_job_restart",
    "intermediate_compression_codec",
    "intermediate_data_account",
    "intermediate_data_replication_factor",
    "max_data_size_per_job",
    "max_data_weight_per_job",
    "max_failed_job_count",
    "max_speculative_job_count_per_task",
    "max_stderr_count",
    "owners",
    "partition_count",
    "partition_job_count",
    "pool",
    "pool_trees",
    "resource_limits",
    "scheduling_tag_filter",
    "started_by",
    "tentative_pool_trees",
    "time_limit",
    "title",
    "weight",
];

/// The tables of an operation.
pub struct Tables {
    pub inputs: Vec<RichPath>,
    pub outputs: Vec<RichPath>,
    block_sampling: Option<f64>,
}

/// A `job_io` section.
#[derive(Clone, Copy, Default)]
pub struct JobIo {
    pub reader: TableReader,
    pub writer: TableWriter,
    pub wanted: ControlAttributes,
}

#[derive(Clone, Copy, Default)]
pub struct ControlAttributes {
    pub controls: Controls,
    table_index: Option<bool>,
}

impl Operations {
    /// Reads an operation's spec, of which `read` takes the parts that are its own.
    pub(super) fn spec<T>(
        &self,
        spec: Node,
        read: impl FnOnce(&mut Options) -> Result<T>,
    ) -> Result<(Tables, T)> {
        let paths = |node: Node| node.into_list(|path| RichPath::parse(&path.into_string()?));
        let share = |node: Node| number(&node.into_text()?, 0.0..=1.0);
        let parsed = Options::read(spec, |options| {
            self.warn_of_cluster_settings(&options.discard(CLUSTER_ONLY));
            let tables = Tables {
                inputs: options.require("input_table_paths", paths)?,
                outputs: options.require("output_table_paths", paths)?,
                block_sampling: options.section("sampling", |own| {
                    self.warn_of_cluster_settings(
                        &own.discard(&["io_block_size", "max_total_slice_count"]),
                    );
                    own.take("sampling_rate", share)
                })?,
            };
            Ok((tables, read(options)?))
        });
        parsed.map_err(|error| error.context("the spec"))
    }
}

impl Tables {
    pub fn open<'a>(
        &self,
        operations: &'a Operations,
        snapshot: &Snapshot,
        reader: &TableReader,
        writer: TableWriter,
    ) -> Result<(Sources<'a>, Vec<Destination<'a>>)> {
        let input = |path| Input::open(operations, snapshot, path);
        let inputs = self.inputs.iter().map(input).collect::<Result<_>>()?;
        let sampling = Sampling {
            blocks: self.block_sampling,
            ..Sampling::of(reader)
        };
        let mut seen = hashbrown::HashSet::new();
        let destination = |output: &RichPath| match seen.insert(output.path.clone()) {
            true => Destination::open(operations, snapshot, output, writer),
            false => bail!("`{}` is an output twice", output.path),
        };
        let destinations = self
            .outputs
            .iter()
            .map(destination)
            .collect::<Result<_>>()?;
        Ok((Sources::new(inputs, sampling), destinations))
    }
}

impl JobIo {
    /// Reads `job_io` with the sections of an operation's phases laid over it, in order.
    pub fn read(options: &mut Options, phases: &[&'static str]) -> Result<Self> {
        let common = Self::section(options)?;
        Self::over(&common, options, phases)
    }

    pub fn section(options: &mut Options) -> Result<Node> {
        Ok(options.take("job_io", Ok)?.unwrap_or(Node::map([])))
    }

    pub fn over(common: &Node, options: &mut Options, phases: &[&'static str]) -> Result<Self> {
        let mut merged = common.clone();
        for phase in phases {
            options
                .take(phase, Ok)?
                .into_iter()
                .for_each(|own| merged.merge(own));
        }
        let io = Options::read(merged, |options| {
            Ok(Self {
                reader: options.section("table_reader", Options::settings)?,
                writer: options.section("table_writer", Options::settings)?,
                wanted: options.section("control_attributes", ControlAttributes::read)?,
            })
        });
        io.map_err(|error| error.context("job_io"))
    }
}

impl ControlAttributes {
    pub fn read(options: &mut Options) -> Result<Self> {
        let controls = Controls {
            table_index: false,
            range_index: options.is_on("enable_range_index")?,
            row_index: options.is_on("enable_row_index")?,
            key_switch: options.is_on("enable_key_switch")?,
        };
        Ok(Self {
            controls,
            table_index: options.flag("enable_table_index")?,
        })
    }

    /// `of_job` is `enable_input_table_index`, which overrides `enable_table_index`.
    pub fn for_format(
        self,
        format: &Format,
        of_job: Option<bool>,
        has_several_inputs: bool,
    ) -> Controls {
        let table_index = format.shows_table_index(of_job.or(self.table_index), has_several_inputs);
        Controls {
            table_index,
            ..self.controls
        }
    }

    pub fn are_set(self) -> bool {
        self.controls != Controls::default() || self.table_index == Some(true)
    }
}

/// Reads a name, or `{name=a;sort_order=descending}`.
pub fn sort_column(node: Node) -> Result<SortColumn> {
    if !matches!(node, Node::Map(_)) {
        return node.into_string().map(SortColumn::ascending);
    }
    Options::read(node, |options| {
        let mut key = SortColumn::ascending(options.require("name", Node::into_string)?);
        key.direction = read_direction(options)?.unwrap_or(key.direction);
        Ok(key)
    })
}

/// A list of keys, which is empty if it is not given.
pub fn keys(options: &mut Options, name: &'static str) -> Result<Vec<SortColumn>> {
    let keys = options.take(name, |node| match node {
        Node::List(_) => node.into_list(sort_column),
        one => sort_column(one).map(|key| vec![key]),
    });
    let (keys, mut seen) = (keys?.unwrap_or_default(), hashbrown::HashSet::new());
    match keys.iter().find(|key| !seen.insert(key.name.clone())) {
        Some(key) => bail!("{name} has `{}` twice", key.name),
        None => Ok(keys),
    }
}
