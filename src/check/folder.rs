//! FOLDER and WalkFolders: what the tree holds, with attributes.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::Checker;
use super::expr::text_of;
use super::fields::Source;
use super::tables::{Directory, scan_rows};
use crate::formats::yson::{Map, Node, Style, Writer};
use crate::functions::registry::normalized;
use crate::functions::{Context, Term, convert, expected};
use crate::plan::Expr;
use crate::storage::{Snapshot, TablePath};
use crate::syntax::ast::TableArgument;
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result, Span, bail, interrupt};

/// A symbolic link can lead back up the tree, and a handler can ask for the same folder again.
const MAX_LEVELS: i32 = 1000;

fn node_columns() -> Vec<Member> {
    vec![
        Member::new("Path", Type::String),
        Member::new("Type", Type::String),
        Member::new("Attributes", Type::Yson),
    ]
}

/// A row of [`node_columns`] for each entry of a folder. `attributes` has semicolons between names.
fn nodes(
    snapshot: &Snapshot,
    directory: &Directory,
    folder: &TablePath,
    attributes: &str,
) -> Result<Vec<Vec<Value>>> {
    let names: indexmap::IndexSet<_> = attributes
        .split(';')
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .collect();
    let entries = snapshot.list(&directory.locate(folder))?;
    let node = |entry: &crate::storage::Entry| {
        interrupt::check()?;
        let (path, mut yson) = (folder.join(&entry.name), Vec::new());
        let mut found = Map::new();
        if !names.is_empty() {
            let facts = snapshot.attributes(&directory.locate(&path), entry.kind)?;
            found = facts.named(&path, names.iter().copied())?;
        }
        Node::Map(found).write(&mut Writer::new(&mut yson, Style::Text));
        Ok(vec![
            path.as_str().into(),
            entry.kind.name().into(),
            Value::Bytes(yson),
        ])
    };
    entries.par_iter().map(node).collect()
}

/// The lambdas of WalkFolders. Links are followed as the tree is listed, so none is left to resolve.
#[derive(Default)]
struct Handlers {
    pre: Option<Term>,
    dive: Option<Term>,
    post: Option<Term>,
}

impl Checker {
    pub(super) fn folder(
        &mut self,
        directory: &Directory,
        path: &str,
        attributes: &str,
    ) -> Result<Source> {
        let rows = nodes(
            &self.tables()?.snapshot,
            directory,
            &directory.resolve(path)?,
            attributes,
        )?;
        Ok(scan_rows("", node_columns(), &rows))
    }

    /// Visits folders breadth first, passing a state through the handlers.
    pub(super) fn walk_folders(
        &mut self,
        directory: &Directory,
        arguments: &[TableArgument],
        span: &Span,
    ) -> Result<Source> {
        let node_type = Type::list(Type::structure(node_columns()));
        let (mut handlers, mut attributes, mut state) = (Handlers::default(), String::new(), None);
        for (position, argument) in arguments.iter().enumerate().skip(1) {
            match (
                argument
                    .alias
                    .as_ref()
                    .map(|alias| normalized(&alias.text))
                    .as_deref(),
                position,
            ) {
                (None, 1) => state = Some(self.expr(&argument.expr)?),
                (Some("rootattributes"), _) => attributes = self.path_argument(argument)?,
                (Some("prehandler"), _) => handlers.pre = Some(self.term(&argument.expr)?),
                (Some("divehandler"), _) => handlers.dive = Some(self.term(&argument.expr)?),
                (Some("posthandler"), _) => handlers.post = Some(self.term(&argument.expr)?),
                (Some("resolvehandler"), _) => drop(self.term(&argument.expr)?),
                _ => {
                    let message = "WalkFolders takes a path, a state, and RootAttributes, PreHandler, ResolveHandler, DiveHandler and PostHandler by name";
                    return Err(Diagnostic::invalid(message).at(&argument.expr.span));
                }
            }
        }
        let names = Type::list(Type::String);
        let mut state =
            state.unwrap_or_else(|| Expr::constant(names.clone(), Value::List(Vec::new())));

        let mut pending = VecDeque::from([(
            directory.resolve(&self.path_argument(&arguments[0])?)?,
            attributes,
            0,
        )]);
        while let Some((folder, attributes, level)) = pending.pop_front() {
            if level > MAX_LEVELS {
                bail!("WalkFolders went more than {MAX_LEVELS} levels deep, at `{folder}`");
            }
            self.start_statement();
            let rows = nodes(&self.tables()?.snapshot, directory, &folder, &attributes)?;
            // A struct's members are in order of name.
            let as_struct = |row: &Vec<Value>| {
                Value::Fields(vec![row[2].clone(), row[0].clone(), row[1].clone()])
            };
            let list = |rows: &[Vec<Value>]| {
                Expr::constant(
                    node_type.clone(),
                    Value::List(rows.iter().map(as_struct).collect()),
                )
            };
            let folders: Vec<_> = rows
                .iter()
                .filter(|row| row[1] == crate::storage::EntryKind::Folder.name().into())
                .cloned()
                .collect();
            let depth = Expr::integer(Type::Int32, level);

            if let Some(pre) = &handlers.pre {
                state = self.handle(
                    pre,
                    [list(&rows), state.clone(), depth.clone()],
                    state.ty(),
                    span,
                )?;
            }
            let mut next = folders
                .iter()
                .map(|row| Ok((text_of(&row[0])?, attributes.clone())))
                .collect::<Result<Vec<_>>>()?;
            if let Some(dive) = &handlers.dive {
                let visits = Type::list(Type::tuple([Type::String, names.clone()]));
                let asked = attributes
                    .split(';')
                    .filter(|name| !name.is_empty())
                    .map(Value::from);
                let given = [
                    list(&folders),
                    state.clone(),
                    Expr::constant(names.clone(), Value::List(asked.collect())),
                    depth.clone(),
                ];
                let result = self.handle(
                    dive,
                    given,
                    &Type::tuple([visits, state.ty().clone()]),
                    span,
                )?;
                let visit = |pair: &Value| {
                    let asked = pair.items()[1]
                        .items()
                        .iter()
                        .map(text_of)
                        .collect::<Result<Vec<_>>>()?;
                    Ok((text_of(&pair.items()[0])?, asked.join(";")))
                };
                next = self
                    .constant(&result.field(0))?
                    .items()
                    .iter()
                    .map(visit)
                    .collect::<Result<_>>()?;
                state = result.field(1);
            }
            if let Some(post) = &handlers.post {
                state = self.handle(post, [list(&rows), state.clone(), depth], state.ty(), span)?;
            }

            for (path, attributes) in next {
                pending.push_back((TablePath::parse(&path)?, attributes, level + 1));
            }
        }
        let value = self.constant(&state)?;
        Ok(scan_rows(
            "",
            vec![Member::new("State", state.ty().clone())],
            &[vec![value]],
        ))
    }

    /// Calls a handler and computes its result.
    fn handle<const N: usize>(
        &mut self,
        handler: &Term,
        arguments: [Expr; N],
        ty: &Type,
        span: &Span,
    ) -> Result<Expr> {
        let result = handler.apply(self, arguments.map(Term::Value).into(), span)?;
        let result = self.value(result)?;
        let result = convert(&result, ty)
            .map_err(|_| expected(&format!("a handler that gives {ty}"), result.ty()))?;
        Ok(Expr::constant(ty.clone(), self.constant(&result)?))
    }
}
