//! Relational operators. A column is a [`Variable`], so rewrites need not track names.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Aggregation, Expr, Fingerprint, Variable, Window};
use crate::columns::Direction;
use crate::formats::Table;

#[derive(Clone)]
pub struct Plan(Arc<Node>);

struct Node {
    operator: Operator,
    inputs: Vec<Plan>,
    columns: Arc<[Variable]>,
    id: Fingerprint,
    height: u32,
    size: u64,
}

#[derive(Clone, Hash)]
pub enum Operator {
    Scan(Scan),
    /// One row without columns.
    Single,
    /// Exactly these columns. A variable that is passed on is paired with itself.
    Project(Vec<(Variable, Expr)>),
    /// Keeps the rows for which all are true. Each sees only the rows that passed those before it.
    Filter(Vec<Expr>),
    /// One row for each item of a list or dictionary, or for an Optional of the item's type that
    /// is not NULL. It has the input's columns in `keep`, then the item.
    Flatten {
        list: Expr,
        keep: Vec<Variable>,
        item: Variable,
    },
    /// The keys, then the states. Without keys there is exactly one row.
    Aggregate {
        keys: Vec<Variable>,
        states: Vec<(Variable, Aggregation)>,
    },
    Join(Join),
    Window(Window),
    /// A stable sort, of which only the first `limit` rows are wanted.
    Sort {
        keys: Vec<SortKey>,
        limit: Option<u64>,
    },
    Limit {
        offset: u64,
        count: u64,
    },
    /// The inputs one after another. Their columns match these by position and type.
    Union(Vec<Variable>),
    /// Some columns of a plan that is used in several places, and so is run once and kept.
    Shared {
        plan: Fingerprint,
        columns: Vec<Variable>,
    },
}

#[derive(Clone)]
pub struct Scan {
    pub tables: Arc<[ScanTable]>,
    pub columns: Vec<(Variable, ScanColumn)>,
    /// As in [`Operator::Filter`], over any of the columns.
    pub filters: Vec<Expr>,
    /// How many of the columns are passed on; the rest serve only the filters.
    pub outputs: usize,
}

#[derive(Clone)]
pub struct ScanTable {
    /// What `TablePath()` gives.
    pub path: Arc<str>,
    pub table: Arc<dyn Table>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ScanColumn {
    /// Converted to the variable's type, and NULL for a table that lacks it.
    Stored(Arc<str>),
    Path,
    /// The row's place in its table, from one.
    RecordIndex,
}

/// An equality join. NULL keys match nothing, and with no keys every pair of rows matches.
///
/// The columns of a side that can be absent must already have types that can be NULL.
#[derive(Clone, Hash)]
pub struct Join {
    pub kind: JoinKind,
    /// Pairs of a left and a right column, in the same column form.
    pub keys: Vec<(Variable, Variable)>,
    pub columns: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    /// The left rows that have a match.
    Semi,
    /// The left rows that have none.
    Anti,
}

#[derive(Clone, Hash)]
pub struct SortKey {
    pub column: Variable,
    pub direction: Direction,
}

impl Plan {
    pub fn new(operator: Operator, inputs: Vec<Self>) -> Self {
        let first = |(variable, _): &(Variable, _)| variable.clone();
        let columns = match &operator {
            Operator::Scan(scan) => {
                let outputs = scan.columns[..scan.outputs].iter();
                outputs.map(|(variable, _)| variable.clone()).collect()
            }
            Operator::Single => [].into(),
            Operator::Project(columns) => columns.iter().map(first).collect(),
            Operator::Flatten { keep, item, .. } => keep.iter().chain([item]).cloned().collect(),
            Operator::Aggregate { keys, states } => {
                let states = states.iter().map(|(variable, _)| variable);
                keys.iter().chain(states).cloned().collect()
            }
            Operator::Window(window) => {
                let added = window.functions.iter().map(|(variable, _)| variable);
                inputs[0].columns().iter().chain(added).cloned().collect()
            }
            Operator::Join(Join { columns, .. })
            | Operator::Union(columns)
            | Operator::Shared { columns, .. } => columns[..].into(),
            Operator::Filter(_) | Operator::Sort { .. } | Operator::Limit { .. } => {
                inputs[0].0.columns.clone()
            }
        };
        let id = Fingerprint::of((&operator, &inputs));
        let height = inputs.iter().map(Self::height).max().unwrap_or(0) + 1;
        let size = inputs.iter().map(Self::size).fold(1, u64::saturating_add);
        Self(Arc::new(Node {
            operator,
            inputs,
            columns,
            id,
            height,
            size,
        }))
    }

    pub fn single() -> Self {
        Self::new(Operator::Single, Vec::new())
    }

    /// Puts an operator with one input on top.
    pub fn then(self, operator: Operator) -> Self {
        Self::new(operator, vec![self])
    }

    pub fn filter(self, conditions: Vec<Expr>) -> Self {
        if conditions.is_empty() {
            return self;
        }
        self.then(Operator::Filter(conditions))
    }

    /// Replaces the columns by new ones that hold these values.
    pub fn select(self, values: impl IntoIterator<Item = Expr>) -> Self {
        let column = |value: Expr| (Variable::new(value.ty().clone()), value);
        self.then(Operator::Project(values.into_iter().map(column).collect()))
    }

    /// Keeps the columns and adds these.
    pub fn extend(self, added: Vec<(Variable, Expr)>) -> Self {
        if added.is_empty() {
            return self;
        }
        let kept = self
            .columns()
            .iter()
            .map(|column| (column.clone(), column.expr()));
        let columns = kept.chain(added).collect();
        self.then(Operator::Project(columns))
    }

    /// Makes each value a column, adding one where it is not one already.
    pub fn with_columns(self, values: impl IntoIterator<Item = Expr>) -> (Self, Vec<Variable>) {
        let mut added = indexmap::IndexMap::new();
        let column = |value: Expr| {
            let new = |value: &Expr| Variable::new(value.ty().clone());
            value
                .as_variable()
                .unwrap_or_else(|| added.entry(value).or_insert_with_key(new).clone())
        };
        let columns = values.into_iter().map(column).collect();
        (
            self.extend(
                added
                    .into_iter()
                    .map(|(value, column)| (column, value))
                    .collect(),
            ),
            columns,
        )
    }

    /// Passes on only these columns, in this order.
    pub fn keep(self, columns: &[Variable]) -> Self {
        if self.columns() == columns {
            return self;
        }
        let kept = columns.iter().map(|column| (column.clone(), column.expr()));
        self.then(Operator::Project(kept.collect()))
    }

    /// Gives one row for each item of `list`, which is returned as a new column.
    pub fn flatten(self, list: Expr, item: crate::types::Type) -> (Self, Variable) {
        let (keep, item) = (self.columns().to_vec(), Variable::new(item));
        (
            self.then(Operator::Flatten {
                list,
                keep,
                item: item.clone(),
            }),
            item,
        )
    }

    pub fn operator(&self) -> &Operator {
        &self.0.operator
    }

    pub fn inputs(&self) -> &[Self] {
        &self.0.inputs
    }

    pub fn columns(&self) -> &[Variable] {
        &self.0.columns
    }

    pub fn id(&self) -> Fingerprint {
        self.0.id
    }

    pub fn height(&self) -> u32 {
        self.0.height
    }

    /// How many operators it has, counting one again for each place that uses it.
    pub fn size(&self) -> u64 {
        self.0.size
    }
}

impl Operator {
    /// The expressions that the operator evaluates.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Scan(Scan { filters, .. }) | Self::Filter(filters) => filters.iter().collect(),
            Self::Project(columns) => columns.iter().map(|(_, value)| value).collect(),
            Self::Flatten { list, .. } => vec![list],
            Self::Aggregate { states, .. } => states.iter().flat_map(|(_, a)| a.exprs()).collect(),
            Self::Window(window) => window
                .functions
                .iter()
                .flat_map(|(_, f)| f.exprs())
                .collect(),
            Self::Single
            | Self::Join(_)
            | Self::Sort { .. }
            | Self::Limit { .. }
            | Self::Union(_)
            | Self::Shared { .. } => Vec::new(),
        }
    }
}

impl Scan {
    pub fn estimated_rows(&self) -> u64 {
        let rows = self.tables.iter().map(|own| own.table.estimated_rows());
        rows.fold(0, u64::saturating_add)
    }
}

impl Hash for Plan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

/// The list of tables counts by its address, which stays its own while any plan holds it.
impl Hash for Scan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let tables = Arc::as_ptr(&self.tables).cast::<()>();
        (tables, &self.columns, &self.filters, self.outputs).hash(state);
    }
}
