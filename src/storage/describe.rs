//! The attributes of a table or folder under YTsaurus's names, for FOLDER and for `yql get`.

use chrono::{DateTime, SecondsFormat, Utc};

use super::{Attributes, EntryKind, SchemaMode, SortColumn, Stored, TablePath, Traits};
use crate::Result;
use crate::columns::{Batch, Direction};
use crate::formats::yson::{Map, Node};
use crate::formats::yt::schema::{Schema, direction_name};
use crate::formats::{Inference, batch_bytes, each_batch, weight};
use crate::types::{Member, Type};

const BUILTIN: &[&str] = &[
    "type",
    "key",
    "path",
    "modification_time",
    "creation_time",
    "extension",
    "row_count",
    "chunk_count",
    "block_count",
    "sample_count",
    "data_weight",
    "uncompressed_data_size",
    "compressed_data_size",
    "compression_codec",
    "optimize_for",
    "replication_factor",
    "desired_replication_factor",
    "dynamic",
    "sorted",
    "sorted_by",
    "key_columns",
    "schema",
    "schema_mode",
];

pub fn is_builtin_attribute(name: &str) -> bool {
    BUILTIN.contains(&name)
}

impl EntryKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Folder => "map_node",
            Self::File => "file",
        }
    }
}

impl Attributes {
    /// Every name that it may have a value for, the user's included.
    pub fn names(&self) -> Result<Vec<String>> {
        let users = self.attached()?.into_keys();
        Ok(BUILTIN
            .iter()
            .map(|&name| name.into())
            .chain(users)
            .collect())
    }

    /// Those of the attributes that it has. `path` is what the caller knows it by.
    pub fn named<'a>(
        &self,
        path: &TablePath,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Map> {
        let entry = |name: &str| {
            Some(
                self.get(path, name)
                    .transpose()?
                    .map(|value| (name.into(), value)),
            )
        };
        names.into_iter().filter_map(entry).collect()
    }

    fn get(&self, path: &TablePath, name: &str) -> Result<Option<Node>> {
        let text = |text: &str| Some(Node::from(text));
        Ok(match name {
            "type" => text(self.kind().name()),
            "key" => text(path.name()),
            "path" if path.is_absolute() => text(path.as_str()),
            "path" => text(&format!("//{path}")),
            "modification_time" | "creation_time" => {
                let time = DateTime::<Utc>::from(self.modification_time()?);
                text(&time.to_rfc3339_opts(SecondsFormat::Micros, true))
            }
            "compressed_data_size" => self.disk_bytes()?.map(Node::from),
            _ if self.kind() == EntryKind::Table => return self.of_rows(name),
            _ => None,
        })
    }

    fn of_rows(&self, name: &str) -> Result<Option<Node>> {
        let traits = || {
            self.traits()
                .map(|traits| traits.cloned().unwrap_or_default())
        };
        let keys = |spell: fn(&SortColumn) -> Node| {
            traits().map(|traits| Node::list(traits.sorted_by.iter().map(spell)))
        };
        let is_sorted = || traits().map(|traits| !traits.sorted_by.is_empty());
        Ok(match name {
            "extension" => self.extension().as_deref().map(Node::from),
            "row_count" => self.row_count()?.map(Node::from),
            "chunk_count" => self.chunk_count()?.map(Node::from),
            "data_weight" => {
                self.total(|batch, columns| weight::row_weights(batch, columns).sum())?
            }
            "uncompressed_data_size" => self.total(|batch, _| batch_bytes(batch) as u64)?,
            "dynamic" => Some(false.into()),
            "sorted" => Some(is_sorted()?.into()),
            "sorted_by" if is_sorted()? => Some(keys(spell_key)?),
            "key_columns" => Some(keys(|key| (*key.name).into())?),
            "schema" => self
                .columns()?
                .zip(Some(traits()?))
                .map(|(columns, traits)| schema(columns, &traits).to_node()),
            "schema_mode" if traits()?.schema_mode == SchemaMode::Weak => Some("weak".into()),
            "schema_mode" => Some("strong".into()),
            _ if !is_builtin_attribute(name) => {
                let text = self.attached()?.remove(name);
                text.map(|text| Node::parse(text.as_bytes())).transpose()?
            }
            _ => {
                return self
                    .stored()?
                    .map_or(Ok(None), |stored| of_chunks(&stored, name));
            }
        })
    }

    /// Reads all the rows.
    fn total(&self, measure: fn(&Batch, &[Member]) -> u64) -> Result<Option<Node>> {
        let (Some(table), mut total) = (self.open(Inference::Full)?, 0) else {
            return Ok(None);
        };
        each_batch(table.clone(), |batch| {
            total += measure(batch, table.columns());
            Ok(())
        })?;
        Ok(Some(total.into()))
    }
}

fn of_chunks(stored: &Stored, name: &str) -> Result<Option<Node>> {
    Ok(Some(match name {
        "block_count" => stored.block_count().into(),
        "sample_count" => stored.sample_count().into(),
        "compression_codec" => "snappy".into(),
        "optimize_for" => "scan".into(),
        "replication_factor" => stored.replication_factor()?.into(),
        "desired_replication_factor" => u64::from(stored.desired_replication_factor()).into(),
        _ => return Ok(None),
    }))
}

fn spell_key(key: &SortColumn) -> Node {
    match key.direction {
        Direction::Ascending => (*key.name).into(),
        other => Node::map([
            ("name", (*key.name).into()),
            ("sort_order", direction_name(other).into()),
        ]),
    }
}

/// The columns that were inferred are no part of it, except as keys.
fn schema(mut columns: Vec<Member>, traits: &Traits) -> Schema {
    let rank = |column: &Member| {
        traits
            .sorted_by
            .iter()
            .position(|key| *key.name == *column.name)
    };
    columns.sort_by_key(|column| rank(column).unwrap_or(usize::MAX));
    let entry = |mut column: Member| {
        let direction = rank(&column).map(|at| traits.sorted_by[at].direction);
        if !traits.declares(&column.name) {
            direction?;
            column.ty = Type::Yson.optional();
        }
        Some((column, direction))
    };
    Schema {
        columns: columns.into_iter().filter_map(entry).collect(),
        is_strict: traits.schema_mode == SchemaMode::Strong,
        has_unique_keys: traits.unique_keys,
    }
}
