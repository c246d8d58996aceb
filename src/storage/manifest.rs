//! The file that makes a folder a table, and the versioned JSON that it shares with journals.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Edit, SchemaMode, Traits, disk};
use crate::formats::file;
use crate::formats::parquet::Seal;
use crate::types::Member;
use crate::{Diagnostic, Result, bail};

/// Readers of Parquet folders skip names that start with an underscore.
pub const MANIFEST_NAME: &str = "_yql_table.json";
pub const FORMAT_VERSION: u32 = 1;
const USUAL_REPLICATION_FACTOR: u8 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// Stays the same while the table is only appended to.
    pub id: String,
    pub columns: Vec<Member>,
    #[serde(flatten)]
    pub traits: Traits,
    /// What the user has attached to the table, in text YSON.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replication_factor: Option<u8>,
    pub chunks: Vec<Chunk>,
}

/// One Parquet file in the table's folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub file: String,
    #[serde(flatten)]
    pub seal: Seal,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<String>,
}

impl Manifest {
    /// The manifest of a new table without chunks.
    pub fn new(columns: Vec<Member>) -> Self {
        Self {
            version: FORMAT_VERSION,
            id: random_name(),
            columns,
            traits: Traits::default(),
            replication_factor: None,
            attributes: BTreeMap::new(),
            chunks: Vec::new(),
        }
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(manifest) = read_json::<Self>(path)? else {
            return Ok(None);
        };
        if !manifest.is_blank() {
            file::check_storable(&manifest.columns).map_err(|e| e.context(path.display()))?;
        }
        let is_chunk = |name: &str| is_plain_name(name) && name.ends_with(".parquet");
        if let Some(Chunk { file, .. }) = manifest.chunks.iter().find(|c| !is_chunk(&c.file)) {
            let path = path.display();
            bail!("{path}: the chunk `{file}` is not a Parquet file in the table's folder");
        }
        Ok(Some(manifest))
    }

    /// Whether the table has no columns, because it was made without a schema and has no rows.
    pub fn is_blank(&self) -> bool {
        let is_weak = self.traits.schema_mode == SchemaMode::Weak;
        is_weak && self.columns.is_empty() && self.chunks.is_empty()
    }

    /// How many copies of each chunk are wanted, the table's own included.
    pub fn replication_factor(&self) -> u8 {
        self.replication_factor.unwrap_or(USUAL_REPLICATION_FACTOR)
    }

    pub fn edit(&mut self, edit: &Edit) {
        match edit.clone() {
            Edit::Attribute(name, Some(value)) => _ = self.attributes.insert(name, value),
            Edit::Attribute(name, None) => _ = self.attributes.remove(&name),
            Edit::ReplicationFactor(factor) => self.replication_factor = Some(factor),
            Edit::Reset => (self.attributes, self.replication_factor) = Default::default(),
        }
    }

    /// Adds a chunk under a name that sorts after the others and that no chunk ever had.
    pub fn add_chunk(&mut self, seal: Seal, samples: Vec<String>) -> &Chunk {
        let index = self.chunks.len();
        let file = format!("part-{index:07}-{}.parquet", random_name());
        self.chunks.push(Chunk {
            file,
            seal,
            samples,
        });
        &self.chunks[index]
    }
}

pub fn random_name() -> String {
    format!("{:016x}", rand::random::<u64>())
}

/// Whether the text names something directly inside a folder.
pub fn is_plain_name(name: &str) -> bool {
    !name.contains(['/', '\0']) && !matches!(name, "" | "." | "..")
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_vec(value);
    let mut json = json.map_err(|e| Diagnostic::invalid(e.to_string()))?;
    json.push(b'\n');
    Ok(json)
}

/// Reads a document that has a `version`, if the file exists, refusing one from a newer release.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }

    match disk::unless_absent(path, fs::metadata(path))? {
        None => return Ok(None),
        Some(found) if !found.is_file() => bail!("{}: this is not a file", path.display()),
        Some(_) => {}
    }
    let Some(json) = disk::unless_absent(path, fs::read(path))? else {
        return Ok(None);
    };
    let path = path.display();
    let damaged = |e| Diagnostic::invalid(format!("{path}: the file is damaged: {e}"));
    let Versioned { version } = serde_json::from_slice(&json).map_err(damaged)?;
    if version > FORMAT_VERSION.into() {
        let message = format!(
            "{path}: storage format version {version} is newer than {FORMAT_VERSION}, \
             the last that this yql reads"
        );
        return Err(Diagnostic::invalid(message).hint("upgrade yql"));
    }
    serde_json::from_slice(&json).map(Some).map_err(damaged)
}
