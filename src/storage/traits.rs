//! What a manifest says of a table beyond its columns and chunks.

use serde::{Deserialize, Serialize};

use crate::columns::Direction;

/// What holds for a table's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traits {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sorted_by: Vec<SortColumn>,
    /// Whether no two rows agree in all of `sorted_by`.
    pub unique_keys: bool,
    pub schema_mode: SchemaMode,
    /// The columns in which NULL means that the row was written without the column.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sparse: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SchemaMode {
    /// The columns were given. Commands fit their rows to them.
    #[default]
    Strong,
    /// The columns that are not sparse were given, and rows may have others too.
    Open,
    /// The columns were inferred from the rows, and change with them.
    Weak,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Spelling", into = "Spelling")]
pub struct SortColumn {
    pub name: String,
    pub direction: Direction,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Ascending(String),
    Descending { descending: String },
}

/// A change to what a table keeps when its rows are replaced.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Sets a user's attribute to a value in text YSON, or removes it.
    Attribute(String, Option<String>),
    ReplicationFactor(u8),
    /// Forgets the attributes and the factor.
    Reset,
}

impl Traits {
    pub fn weak() -> Self {
        Self {
            schema_mode: SchemaMode::Weak,
            ..Self::default()
        }
    }

    /// Whether a column's type was given, and so never changes.
    pub fn declares(&self, column: &str) -> bool {
        match self.schema_mode {
            SchemaMode::Strong => true,
            SchemaMode::Open => self.sparse.iter().all(|sparse| sparse != column),
            SchemaMode::Weak => false,
        }
    }

    pub fn forget_order(&mut self) {
        (self.sorted_by, self.unique_keys) = (Vec::new(), false);
    }
}

impl SortColumn {
    pub fn ascending(name: impl Into<String>) -> Self {
        let (name, direction) = (name.into(), Direction::Ascending);
        Self { name, direction }
    }
}

impl From<Spelling> for SortColumn {
    fn from(spelling: Spelling) -> Self {
        let (name, direction) = match spelling {
            Spelling::Ascending(name) => (name, Direction::Ascending),
            Spelling::Descending { descending } => (descending, Direction::Descending),
        };
        Self { name, direction }
    }
}

impl From<SortColumn> for Spelling {
    fn from(SortColumn { name, direction }: SortColumn) -> Self {
        match direction {
            Direction::Ascending => Self::Ascending(name),
            Direction::Descending => Self::Descending { descending: name },
        }
    }
}
