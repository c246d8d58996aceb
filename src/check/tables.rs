//! Finds tables by name, and scans one or many under one schema.

use std::sync::Arc;

use rayon::prelude::*;

use super::Checker;
use super::fields::{Origin, Source};
use super::files::{check_hints, widened_columns};
use super::schemas::{Schemas, common_schema};
use crate::cache::Cache;
use crate::config::io::TableReader;
use crate::formats::{FileHints, Inference, MemoryTable, ReadOptions, Table};
use crate::functions::registry::normalized;
use crate::functions::{Context, expected, sampling};
use crate::plan::{Expr, Operator, Plan, Scan, ScanColumn, ScanTable, Variable};
use crate::storage::{Snapshot, TablePath};
use crate::syntax::Name;
use crate::syntax::ast::{self, HintValue};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, bail, interrupt};

const TABLE_LEFT_OUT: u32 = 3013;
const GLANCED_TABLES: usize = 4;

/// Hints that only say how a cluster should read a table.
const CLUSTER_HINTS: &[&str] = &[
    "inline",
    "unordered",
    "xlock",
    "inferschema",
    "inferscheme",
    "forceinferschema",
    "directread",
    "ignoretypev3",
    "nonunique",
    "donotfailoninvalidschema",
    "withqb",
];

/// The tables as one epoch sees them.
#[derive(Clone)]
pub struct Tables {
    pub snapshot: Snapshot,
    pub temporary: rpds::HashTrieMapSync<String, Arc<MemoryTable>>,
    pub foreseen: Foreseen,
}

/// In a rehearsal, the tables that would have been written, without rows, or dropped.
pub type Foreseen = rpds::HashTrieMapSync<TablePath, Option<Arc<MemoryTable>>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    Stored(TablePath),
    Temporary(String),
}

/// What the paths in one place of a script start from.
#[derive(Clone)]
pub(super) struct Directory {
    pub cluster: TablePath,
    pub prefix: TablePath,
}

pub(super) struct TableRef {
    pub target: Target,
    /// What `TablePath()` gives.
    pub shown: Arc<str>,
    /// For a table that is not where its name says.
    pub opener: Option<super::supplied::Opener>,
}

/// What follows WITH.
#[derive(Clone)]
pub(super) struct Hints {
    pub declared: Vec<Member>,
    /// Whether the declared columns are all that there are.
    pub is_whole_schema: bool,
    pub schemas: Schemas,
    file: FileHints,
    pub missing: Missing,
}

/// What becomes of a table that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    Fail,
    Warn,
    Skip,
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stored(path) => write!(f, "{path}"),
            Self::Temporary(name) => write!(f, "@{name}"),
        }
    }
}

impl Directory {
    /// A path as it is within its cluster.
    pub fn resolve(&self, text: &str) -> Result<TablePath> {
        let path = TablePath::parse(text)?;
        Ok(if text.starts_with('/') {
            path
        } else {
            self.prefix.join(text)
        })
    }

    /// Where a resolved path is in the tree.
    pub fn locate(&self, path: &TablePath) -> TablePath {
        if path.is_absolute() {
            path.clone()
        } else {
            self.cluster.join(path.as_str())
        }
    }
}

impl TableRef {
    pub fn new(directory: &Directory, text: &str, is_temporary: bool) -> Result<Self> {
        match text {
            "" => bail!("a table's name cannot be empty"),
            _ if is_temporary => Ok(Self {
                target: Target::Temporary(text.into()),
                shown: "".into(),
                opener: None,
            }),
            _ => Ok(Self::stored(directory, &directory.resolve(text)?)),
        }
    }

    pub fn stored(directory: &Directory, path: &TablePath) -> Self {
        Self {
            target: Target::Stored(directory.locate(path)),
            shown: path.as_str().into(),
            opener: None,
        }
    }
}

impl Hints {
    pub fn changes_columns(&self) -> bool {
        self.is_whole_schema || !self.declared.is_empty()
    }
}

impl Tables {
    fn exists(&self, target: &Target) -> Result<bool> {
        match target {
            Target::Stored(path) if let Some(table) = self.foreseen.get(path) => {
                Ok(table.is_some())
            }
            Target::Stored(path) => self.snapshot.exists(path),
            Target::Temporary(name) => Ok(self.temporary.contains_key(name)),
        }
    }

    /// Nothing if there is no such table.
    pub(super) fn columns(&self, target: &Target, cache: &Cache) -> Result<Option<Vec<Member>>> {
        let options = ReadOptions {
            inference: Inference::Full,
            declared: Vec::new(),
            hints: FileHints::NONE,
        };
        let table = self
            .exists(target)?
            .then(|| self.open(target, &options, cache));
        Ok(table.transpose()?.map(|table| table.columns().to_vec()))
    }

    /// Tells `t{a,b}` and `t[#0:#10]` from the name of a table, which may have brackets too.
    fn refuse_selectors(&self, path: &TablePath) -> Result<()> {
        let text = path.as_str();
        if !text.ends_with([']', '}']) || self.snapshot.exists(path)? {
            return Ok(());
        }
        let is_table = |name| {
            let found = TablePath::parse(name).and_then(|path| self.exists(&Target::Stored(path)));
            found.unwrap_or(false)
        };
        let mut brackets = text.match_indices(['[', '{']);
        match brackets.find(|&(at, _)| is_table(&text[..at])) {
            Some((_, "{")) => Err(Diagnostic::unsupported("`{columns}` in a table's path")
                .hint("list the columns after SELECT")),
            Some(_) => Err(Diagnostic::unsupported("`[ranges]` in a table's path")
                .hint("use LIMIT and OFFSET for row numbers, or WHERE for keys")),
            None => Ok(()),
        }
    }

    fn open(
        &self,
        target: &Target,
        options: &ReadOptions,
        cache: &Cache,
    ) -> Result<Arc<dyn Table>> {
        interrupt::check()?;
        match target {
            Target::Stored(path) if let Some(table) = self.foreseen.get(path) => match table {
                Some(table) => Ok(table.clone()),
                None => bail!("there is no table `{path}` any more"),
            },
            Target::Stored(path) => {
                self.refuse_selectors(path)?;
                let (snapshot, path) = (self.snapshot.clone(), path.clone());
                cache.open_table(options, move |options| snapshot.open(&path, options))
            }
            Target::Temporary(name) if let Some(table) = self.temporary.get(name) => {
                Ok(table.clone())
            }
            Target::Temporary(name) => {
                let error = Diagnostic::invalid(format!("there is no table `{target}`"))
                    .suggest(name, self.temporary.keys());
                Err(error.hint("what INSERT writes can be read after COMMIT"))
            }
        }
    }
}

impl Checker {
    /// The table that a statement writes or drops.
    pub fn target(&mut self, name: &ast::TableName) -> Result<Target> {
        let (directory, path) = (
            self.directory(name.cluster.as_ref())?,
            self.label(&name.path)?,
        );
        Ok(TableRef::new(&directory, &path, name.temporary)
            .map_err(|error| error.at(&name.span))?
            .target)
    }

    /// Nothing if there is no such table.
    pub fn columns_of(&self, target: &Target) -> Result<Option<Vec<Member>>> {
        self.tables()?.columns(target, &self.engine.cache)
    }

    /// To be called before a folder is listed, which a rehearsal cannot do for one that it changed.
    pub(super) fn before_listing(&mut self, folder: &TablePath, span: &crate::Span) -> Result<()> {
        let is_inside =
            |path: &TablePath| std::path::Path::new(path.as_str()).starts_with(folder.as_str());
        if !self.tables()?.foreseen.keys().any(is_inside) {
            return Ok(());
        }
        self.note_local_only("to list tables that the same script wrote", span);
        Err(Diagnostic::needs_running(
            "the tables that the script writes",
        ))
    }

    pub(super) fn tables(&self) -> Result<&Tables> {
        self.place
            .tables
            .as_deref()
            .ok_or_else(|| Diagnostic::bug("a table was read outside a transaction"))
    }

    pub(super) fn directory(&mut self, cluster: Option<&ast::Cluster>) -> Result<Directory> {
        let named = cluster.map(|cluster| self.cluster(cluster)).transpose()?;
        let settings = &self.place.scope.settings;
        Ok(Directory {
            cluster: named.unwrap_or_else(|| settings.cluster.clone()),
            prefix: settings.path_prefix.clone(),
        })
    }

    pub(super) fn cluster(&mut self, cluster: &ast::Cluster) -> Result<TablePath> {
        let name = self.label(&cluster.name)?;
        self.cluster_named(&name)
            .map_err(|error| error.at(cluster.name.span()))
    }

    pub(super) fn cluster_named(&self, name: &str) -> Result<TablePath> {
        let clusters = &self.config.clusters;
        match clusters.get(name) {
            _ if name == super::system::CLUSTER => {
                bail!("`{name}` is reserved: its tables can only be read, as in `{name}.functions`")
            }
            Some(folder) => TablePath::parse(
                &std::path::absolute(folder)
                    .map_err(|error| Diagnostic::io(folder, error))?
                    .to_string_lossy(),
            ),
            None if clusters.is_empty() => Ok(TablePath::default()),
            None => Err(
                Diagnostic::invalid(format!("config.toml maps no cluster `{name}`"))
                    .suggest(name, clusters.keys()),
            ),
        }
    }

    pub(super) fn read_hints(&mut self, written: &[ast::Hint]) -> Result<Hints> {
        let mut hints = Hints {
            declared: Vec::new(),
            is_whole_schema: false,
            schemas: Schemas::Merged,
            file: FileHints::NONE,
            missing: Missing::Fail,
        };
        for ast::Hint { name, value } in written {
            match (normalized(&name.text).as_str(), value) {
                (hint @ ("schema" | "columns"), HintValue::Type(written)) => {
                    let ty = self.written_type(written)?;
                    let Type::Struct(members) = &ty else {
                        return Err(expected("a struct type", &ty).at(&written.span));
                    };
                    hints.declared = members.to_vec();
                    hints.is_whole_schema = hint == "schema";
                    if let ast::TypeKind::Struct(order) = &written.kind {
                        let names = order
                            .iter()
                            .map(|(name, _)| self.label(name))
                            .collect::<Result<Vec<_>>>()?;
                        hints.declared = names
                            .iter()
                            .filter_map(|name| Some(members[ty.member(name)?.0].clone()))
                            .collect();
                    }
                }
                ("ignorenonexisting", HintValue::Flag) if hints.missing == Missing::Warn => {}
                ("ignorenonexisting", HintValue::Flag) => hints.missing = Missing::Skip,
                ("warnnonexisting", HintValue::Flag) => hints.missing = Missing::Warn,
                (hint, _) if CLUSTER_HINTS.contains(&hint) => {}
                (hint, _)
                    if let Some(known) = FileHints::NAMES
                        .iter()
                        .find(|known| normalized(known) == hint) =>
                {
                    self.note_local_only("a hint on how to read a file", &name.span);
                    let labels = match value {
                        HintValue::Labels(labels) => &labels[..],
                        _ => &[],
                    };
                    let values = labels
                        .iter()
                        .map(|label| self.label(label))
                        .collect::<Result<Vec<_>>>()?;
                    hints
                        .file
                        .set(known, &values)
                        .map_err(|error| error.at(&name.span))?;
                }
                _ => {
                    return Err(unknown_hint(
                        name,
                        CLUSTER_HINTS
                            .iter()
                            .chain(&["schema", "columns", "ignorenonexisting", "warnnonexisting"])
                            .chain(FileHints::NAMES),
                    ));
                }
            }
        }
        Ok(hints)
    }

    /// The tables that are to be read.
    fn present<'a>(&mut self, names: &'a [TableRef], hints: &Hints) -> Result<Vec<&'a TableRef>> {
        let mut present = Vec::new();
        for name in names {
            if hints.missing == Missing::Fail || self.tables()?.exists(&name.target)? {
                present.push(name);
            } else if hints.missing == Missing::Warn {
                let message = format!("there is no table `{}`, so it is left out", name.target);
                self.warn(TABLE_LEFT_OUT, Diagnostic::warning(message))?;
            }
        }
        if present.is_empty() && !hints.changes_columns() {
            let hint = "with the columns given, as in WITH SCHEMA Struct<id: Int64>, that is an empty table";
            return Err(Diagnostic::invalid("the list of tables is empty").hint(hint));
        }
        Ok(present)
    }

    fn open_all(&self, names: &[&TableRef], options: &ReadOptions) -> Result<Vec<ScanTable>> {
        let (tables, cache) = (self.tables()?, &self.engine.cache);
        let open = |name: &&TableRef| {
            Ok(ScanTable {
                path: name.shown.clone(),
                table: match &name.opener {
                    Some(open) => open(options)?,
                    None => tables.open(&name.target, options, cache)?,
                },
            })
        };
        // All are opened before any error is reported, so that it is the same one every time.
        let opened: Vec<Result<_>> = if names.len() < 8 {
            names.iter().map(open).collect()
        } else {
            names.par_iter().map(open).collect()
        };
        opened.into_iter().collect()
    }

    pub(super) fn scan(&mut self, names: &[TableRef], hints: &Hints) -> Result<Source> {
        let names = match self.engine.purpose {
            crate::engine::Purpose::Glance => &names[names.len().saturating_sub(GLANCED_TABLES)..],
            _ => names,
        };
        let names = &self.present(names, hints)?;
        let mut options = ReadOptions {
            inference: self.attempt.inference,
            declared: hints.declared.clone(),
            hints: hints.file.clone(),
        };
        let mut opened = self.open_all(names, &options)?;
        for (name, opened) in names.iter().zip(&mut opened) {
            if opened.table.estimated_rows() == 0
                && let Some(definition) = self.engine_definition(&name.target)?
            {
                opened.table = self.defined_table(&name.target, definition)?;
            }
        }
        check_hints(&opened, &hints.file)?;
        if hints.schemas == Schemas::Merged {
            let widened = widened_columns(&opened, &hints.declared);
            if !widened.is_empty() {
                options.declared.extend(widened);
                opened = self.open_all(names, &options)?;
            }
        }
        self.note_doubts(&opened);
        opened
            .iter()
            .for_each(|opened| self.engine.guesses.opened(&opened.table));
        if hints.schemas == Schemas::Equal {
            self.engine.guesses.used_all_columns();
        }
        let schema = common_schema(names, &opened, hints)
            .inspect_err(|_| self.engine.guesses.used_all_columns())?;
        let mut source = scan_of(opened, schema);
        if names
            .iter()
            .all(|name| matches!(name.target, Target::Temporary(_)))
            && !names.is_empty()
        {
            source.fields.origin = None;
        }
        let reader = self.place.scope.settings.reader;
        if let (Some(share), Some(origin)) = (reader.sampling_rate, source.fields.origin.clone()) {
            let seed = reader.sampling_seed.unwrap_or(self.attempt.run.seed);
            let path = if names.len() == 1 {
                Expr::string("")
            } else {
                origin.path
            };
            source.plan = source.plan.filter(vec![sampling::by_seed(
                &path,
                &origin.record_index,
                share,
                seed,
            )]);
        }
        self.engine.set_window(
            Some(reader.window_size).filter(|&size| size != TableReader::default().window_size),
        );
        Ok(source)
    }
}

pub(super) fn unknown_hint<'a>(
    name: &Name,
    known: impl Iterator<Item = &'a &'a str>,
) -> Diagnostic {
    Diagnostic::invalid(format!("unknown hint `{name}`"))
        .suggest(&name.text, known)
        .at(&name.span)
}

/// A table has no views but itself.
pub(super) fn check_view(view: Option<&Name>) -> Result<()> {
    match view.filter(|view| view.text != "raw") {
        Some(view) => Err(Diagnostic::unsupported("VIEW").at(&view.span)),
        None => Ok(()),
    }
}

/// Rows that were worked out while checking.
pub(super) fn scan_rows(
    name: &str,
    columns: Vec<Member>,
    rows: &[Vec<crate::types::Value>],
) -> Source {
    let column = |(index, member): (usize, &Member)| {
        crate::columns::Column::from_values(&member.ty, rows.iter().map(|row| &row[index]))
    };
    let batch = crate::columns::Batch {
        rows: rows.len(),
        columns: columns.iter().enumerate().map(column).collect(),
    };
    scan_table(name, Arc::new(MemoryTable::new(columns, [batch])))
}

/// All the columns of a table that is not in the tree.
pub(super) fn scan_table(name: &str, table: Arc<dyn Table>) -> Source {
    let (path, columns) = (name.into(), table.columns().to_vec());
    scan_of(vec![ScanTable { path, table }], columns)
}

fn scan_of(tables: Vec<ScanTable>, schema: Vec<Member>) -> Source {
    let stored = schema.iter().map(|member| {
        (
            Variable::new(member.ty.clone()),
            ScanColumn::Stored(member.name.clone()),
        )
    });
    let (path, index) = (Variable::new(Type::String), Variable::new(Type::Uint64));
    let origin = Origin {
        path: path.expr(),
        record_index: index.expr(),
    };
    let columns: Vec<_> = stored
        .chain([(path, ScanColumn::Path), (index, ScanColumn::RecordIndex)])
        .collect();
    let named: Vec<_> = schema
        .into_iter()
        .zip(&columns)
        .map(|(member, (column, _))| (member.name, column.expr()))
        .collect();
    let scan = Scan {
        tables: tables.into(),
        outputs: columns.len(),
        columns,
        filters: Vec::new(),
    };
    let mut source = Source::new(Plan::new(Operator::Scan(scan), Vec::new()), named);
    source.fields.origin = Some(origin);
    source
}
