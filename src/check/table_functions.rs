//! The functions in FROM that choose tables: CONCAT, EACH, RANGE, LIKE, REGEXP and FILTER.

use super::Checker;
use super::expr::text_of;
use super::fields::Source;
use super::from::{Read, table_of};
use super::relation::{list_of, listed_rows};
use super::schemas::Schemas;
use super::tables::{Directory, Hints, Missing, TableRef, check_view};
use crate::functions::registry::normalized;
use crate::functions::{Context, Term, convert, operators};
use crate::plan::{Expr, Plan};
use crate::storage::{EntryKind, TablePath};
use crate::syntax::Name;
use crate::syntax::ast::{self, ExprKind, Label, LikeOp, TableArgument};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail};

/// Each also has a form with `_STRICT` after its name.
const OF_TABLES: &[&str] = &[
    "CONCAT",
    "EACH",
    "FILTER",
    "LIKE",
    "PARTITION_LIST",
    "PARTITIONS",
    "RANGE",
    "REGEXP",
];
const OTHERS: &[&str] = &["AS_TABLE", "FOLDER", "WalkFolders", "executable"];

pub fn table_functions() -> impl Iterator<Item = &'static str> {
    OF_TABLES.iter().chain(OTHERS).copied()
}

impl Checker {
    pub(super) fn table_function(
        &mut self,
        cluster: Option<&ast::Cluster>,
        name: &Name,
        arguments: &[TableArgument],
        hints: &Hints,
        span: &Span,
    ) -> Result<Read> {
        let (mut directory, key) = (self.directory(cluster)?, normalized(&name.text));
        let function = key.strip_suffix("strict").unwrap_or(&key);
        let is_among =
            |names: &[&str], key: &str| names.iter().any(|known| normalized(known) == key);
        if !is_among(OF_TABLES, function) && !is_among(OTHERS, &key) {
            let strict = OF_TABLES.iter().map(|known| format!("{known}_STRICT"));
            let known = OF_TABLES
                .iter()
                .chain(OTHERS)
                .map(|known| known.to_string())
                .chain(strict);
            let error = Diagnostic::invalid(format!("unknown table function `{name}`"));
            return Err(error.suggest(&name.text, known).at(&name.span));
        }
        let mut hints = hints.clone();
        if function != key {
            hints.schemas = Schemas::Equal;
        }
        // As on a cluster, these take whole paths.
        let takes_whole_paths = matches!(function, "folder" | "walkfolders")
            || (matches!(function, "each" | "partitionlist")
                && !self.pragmas().use_table_prefix_for_each);
        if takes_whole_paths {
            directory.prefix = TablePath::default();
        }
        for argument in arguments {
            check_view(argument.view.as_ref())?;
            if (argument.alias.is_some() && function != "walkfolders")
                || (argument.temporary && function != "concat")
            {
                return Err(
                    Diagnostic::invalid(format!("{name} cannot take this argument"))
                        .at(&argument.expr.span),
                );
            }
        }
        let tables = match (function, arguments) {
            ("executable", _) => {
                self.note_local_only("executable()", span);
                return self.executable_table(arguments).map(Read::Tables);
            }
            ("astable", [rows]) => return self.as_table(&rows.expr),
            ("folder", [path, attributes @ ..]) if attributes.len() < 2 => {
                let (path, attributes) = (
                    self.path_argument(path)?,
                    attributes
                        .first()
                        .map(|names| self.path_argument(names))
                        .transpose()?,
                );
                return self
                    .folder(&directory, &path, attributes.as_deref().unwrap_or_default())
                    .map(Read::Tables);
            }
            ("walkfolders", [_, ..]) => {
                return self
                    .walk_folders(&directory, arguments, span)
                    .map(Read::Tables);
            }
            ("concat", [_, ..]) => arguments
                .iter()
                .map(|argument| self.concat_argument(&directory, argument))
                .collect::<Result<_>>()?,
            ("each", [_, ..]) => {
                if hints.missing == Missing::Fail {
                    hints.missing = Missing::Warn;
                }
                self.each(&directory, arguments)?
            }
            ("partitionlist", [list]) => {
                let list = self.expr(&list.expr)?;
                return self
                    .partition_list(&directory, &list, &hints)
                    .map(Read::Tables);
            }
            ("partitions", [folder, pattern, view @ ..]) if view.len() < 2 => {
                self.view_argument(view.first())?;
                let folder = directory.resolve(&self.path_argument(folder)?)?;
                let pattern = self.path_argument(pattern)?;
                return self
                    .partitions(directory, &folder, &pattern, &hints)
                    .map(Read::Tables);
            }
            ("range", [folder, rest @ ..]) if rest.len() <= 4 => {
                let texts = rest
                    .iter()
                    .map(|argument| self.path_argument(argument))
                    .collect::<Result<Vec<_>>>()?;
                let [first, last, suffix] =
                    [0, 1, 2].map(|index| texts.get(index).map_or("", String::as_str));
                self.tables_in(&directory, folder, suffix, rest.get(3), |_, mut names| {
                    names.retain(|name| **name >= *first && (last.is_empty() || **name <= *last));
                    Ok(names)
                })?
            }
            ("like" | "regexp" | "filter", [folder, test, rest @ ..]) if rest.len() <= 2 => {
                let suffix = rest
                    .first()
                    .map(|suffix| self.path_argument(suffix))
                    .transpose()?
                    .unwrap_or_default();
                self.tables_in(
                    &directory,
                    folder,
                    &suffix,
                    rest.get(1),
                    |checker, names| checker.names_passing(names, function, test),
                )?
            }
            _ => bail!("{name} cannot take {} arguments", arguments.len()),
        };
        self.scan(&tables, &hints).map(Read::Tables)
    }

    fn as_table(&mut self, rows: &ast::Expr) -> Result<Read> {
        let term = match self.term(rows)? {
            term if listed_rows(&term).is_some() => term,
            function @ Term::Function(_) => function.apply(self, Vec::new(), &rows.span)?,
            term => self.value(term)?.into(),
        };
        if matches!(&term, Term::Value(list) if *list.ty().required() == Type::EmptyList) {
            let mut source = Source::new(Plan::single().filter(vec![Expr::bool(false)]), []);
            source.fields.is_untyped = true;
            return Ok(Read::Tables(source));
        }
        table_of(term)
            .map(Read::Query)
            .map_err(|error| error.at(&rows.span))
    }

    /// Text that may be written as a name, as paths are.
    pub(super) fn path_argument(&mut self, argument: &TableArgument) -> Result<String> {
        match &argument.expr.kind {
            ExprKind::Identifier(name) => Ok(name.text.clone()),
            _ => self.text(&argument.expr),
        }
    }

    fn concat_argument(
        &mut self,
        directory: &Directory,
        argument: &TableArgument,
    ) -> Result<TableRef> {
        let table = match &argument.expr.kind {
            ExprKind::Member {
                base,
                member: Label::Fixed(path),
            } if let ExprKind::Identifier(cluster) = &base.kind => {
                let directory = Directory {
                    cluster: self.cluster_named(&cluster.text)?,
                    ..directory.clone()
                };
                TableRef::new(&directory, &path.text, argument.temporary)
            }
            _ => TableRef::new(
                directory,
                &self.path_argument(argument)?,
                argument.temporary,
            ),
        };
        table.map_err(|error| error.at(&argument.expr.span))
    }

    fn each(&mut self, directory: &Directory, lists: &[TableArgument]) -> Result<Vec<TableRef>> {
        let mut tables = Vec::new();
        for TableArgument { expr, .. } in lists {
            let (list, text) = (self.expr(expr)?, Type::String.optional());
            let paths = convert(&list, &Type::list(text.clone()).optional()).or_else(|error| {
                convert(&list, &text)
                    .and_then(|path| operators::list(&[path]))
                    .map_err(|_| error)
            });
            let paths = paths
                .and_then(|paths| self.constant(&paths))
                .map_err(|error| error.at(&expr.span))?;
            for path in paths.items() {
                tables.push(TableRef::new(directory, &text_of(path)?, false)?);
            }
        }
        Ok(tables)
    }

    fn view_argument(&mut self, view: Option<&TableArgument>) -> Result<()> {
        let Some(view) = view else { return Ok(()) };
        let name = Name {
            text: self.path_argument(view)?,
            span: view.expr.span.clone(),
        };
        check_view(Some(&name).filter(|name| !name.text.is_empty()))
    }

    /// The tables in a folder whose names are chosen, or those at `suffix` in such subfolders.
    fn tables_in(
        &mut self,
        directory: &Directory,
        folder: &TableArgument,
        suffix: &str,
        view: Option<&TableArgument>,
        choose: impl FnOnce(&mut Self, Vec<String>) -> Result<Vec<String>>,
    ) -> Result<Vec<TableRef>> {
        self.view_argument(view)?;
        let (span, folder) = (
            &folder.expr.span,
            directory.resolve(&self.path_argument(folder)?)?,
        );
        self.before_listing(&directory.locate(&folder), span)?;
        let wanted = if suffix.is_empty() {
            EntryKind::Table
        } else {
            EntryKind::Folder
        };
        let entries = self.tables()?.snapshot.list(&directory.locate(&folder))?;
        let names = entries
            .into_iter()
            .filter(|entry| entry.kind == wanted)
            .map(|entry| entry.name);
        let mut tables = Vec::new();
        for name in choose(self, names.collect())? {
            let path = folder.join(&name).join(suffix);
            if suffix.is_empty() || self.tables()?.snapshot.exists(&directory.locate(&path))? {
                tables.push(TableRef::stored(directory, &path));
            }
        }
        Ok(tables)
    }

    fn names_passing(
        &mut self,
        names: Vec<String>,
        function: &str,
        test: &TableArgument,
    ) -> Result<Vec<String>> {
        let names = Expr::constant(
            Type::list(Type::String),
            Value::List(names.iter().map(|name| Value::from(&**name)).collect()),
        );
        let (plan, name) = Plan::single().flatten(names, Type::String);
        let condition = if function == "filter" {
            let result =
                self.term(&test.expr)?
                    .apply(self, vec![name.expr().into()], &test.expr.span);
            result.and_then(|result| operators::condition(&self.value(result)?))
        } else {
            let (op, pattern) = (
                if function == "like" {
                    LikeOp::Like
                } else {
                    LikeOp::Regexp
                },
                self.path_argument(test)?,
            );
            operators::like(self, op, &name.expr(), &Expr::string(pattern), None)
        };
        let chosen = list_of(
            &plan.filter(vec![condition.map_err(|error| error.at(&test.expr.span))?]),
            name.expr(),
        );
        self.constant(&chosen)?
            .items()
            .iter()
            .map(text_of)
            .collect()
    }
}
