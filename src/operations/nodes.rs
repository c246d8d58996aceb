//! The commands that change the tree itself: create, copy, move and remove.

use super::attributes::{Address, edit};
use super::destination::Destination;
use super::input::Input;
use super::rich_path::CLUSTER_STORAGE;
use super::{Operations, RichPath};
use crate::config::io::TableWriter;
use crate::formats::file::Format;
use crate::formats::yson::{Node, Options};
use crate::formats::yt::RowType;
use crate::formats::yt::schema::Schema;
use crate::storage::{
    Edit, Entry, EntryKind, FolderChange, IfMissing, Snapshot, TablePath, Transaction,
};
use crate::{Diagnostic, Result, bail};

/// How a new node takes its place.
#[derive(Clone, Copy)]
pub struct Placing {
    pub makes_parents: bool,
    pub if_present: IfPresent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfPresent {
    Fail,
    Keep,
    Replace,
}

#[derive(Clone, Copy)]
pub struct Removal {
    pub takes_contents: bool,
    pub if_missing: IfMissing,
}

/// In YTsaurus a lone `/` is the root.
pub fn node_path(text: &str) -> Result<TablePath> {
    TablePath::parse(if text == "/" { "" } else { text })
}

impl Operations {
    pub fn create_table(&self, path: &str, attributes: Node, placing: Placing) -> Result<()> {
        let (path, (schema, attributes)) = (
            node_path(path)?,
            Options::read(attributes, |options| {
                self.warn_of_cluster_settings(&options.discard(CLUSTER_STORAGE));
                if options.is_on("dynamic")? {
                    return Err(Diagnostic::unsupported("a dynamic table"));
                }
                Ok((options.take("schema", Schema::of)?, options.rest()))
            })?,
        );
        self.transact(|transaction| {
            if !make_room(transaction, &path, EntryKind::Table, placing)? {
                return Ok(());
            }
            let rich = RichPath {
                path: path.clone(),
                schema: Some(schema.unwrap_or_default()),
                ..RichPath::default()
            };
            Destination::open(self, &transaction.snapshot(), &rich, TableWriter::default())?
                .start(transaction, &RowType::default())?
                .finish()?;
            attributes
                .into_iter()
                .try_for_each(|(name, value)| transaction.edit(&path, edit(&name, Some(value))?))
        })
    }

    pub fn create_folder(&self, path: &str, placing: Placing) -> Result<()> {
        let path = node_path(path)?;
        self.transact(|transaction| {
            match make_room(transaction, &path, EntryKind::Folder, placing)? {
                true => transaction.change_folder(&path, FolderChange::Make),
                false => Ok(()),
            }
        })
    }

    pub fn copy(&self, from: &str, to: &str, placing: Placing) -> Result<()> {
        self.transact(|transaction| {
            self.copy_in(transaction, &node_path(from)?, &node_path(to)?, placing)
                .map(drop)
        })
    }

    pub fn rename(&self, from: &str, to: &str, placing: Placing) -> Result<()> {
        let (from, to) = (node_path(from)?, node_path(to)?);
        self.transact(
            |transaction| match self.copy_in(transaction, &from, &to, placing)? {
                Some(kind) => remove(transaction, &from, kind),
                None => Ok(()),
            },
        )
    }

    pub fn remove(&self, address: &str, removal: Removal) -> Result<()> {
        if removal.if_missing == IfMissing::Skip && !self.exists(address)? {
            return Ok(());
        }
        let address = Address::parse(address)?;
        if address.attribute.is_some() {
            return self.change_attribute(&address, None);
        }
        self.transact(|transaction| {
            let (snapshot, path) = (transaction.snapshot(), &address.path);
            let kind = kind_of(&snapshot, path)?;
            if kind == EntryKind::Folder
                && !removal.takes_contents
                && !snapshot.contents(path)?.is_empty()
            {
                return Err(
                    Diagnostic::invalid(format!("the folder `{path}` is not empty"))
                        .hint("--recursive removes its tables too"),
                );
            }
            remove(transaction, path, kind)
        })
    }

    /// Says what it copied, if anything.
    fn copy_in(
        &self,
        transaction: &mut Transaction,
        from: &TablePath,
        to: &TablePath,
        placing: Placing,
    ) -> Result<Option<EntryKind>> {
        let kind = kind_of(&transaction.snapshot(), from)?;
        if transaction.snapshot().overlap(from, to)? {
            bail!("`{from}` and `{to}` are the same, or one is inside the other");
        }
        if !make_room(transaction, to, kind, placing)? {
            return Ok(None);
        }
        self.copy_node(transaction, from, to, kind)
            .map(|()| Some(kind))
    }

    fn copy_node(
        &self,
        transaction: &mut Transaction,
        from: &TablePath,
        to: &TablePath,
        kind: EntryKind,
    ) -> Result<()> {
        let snapshot = transaction.snapshot();
        if kind != EntryKind::Table {
            transaction.change_folder(to, FolderChange::Make)?;
            let copy = |Entry { name, kind }| {
                self.copy_node(transaction, &from.join(&name), &to.join(&name), kind)
            };
            return contents(&snapshot, from, kind)?
                .into_iter()
                .try_for_each(copy);
        }
        let format = Format::split(to.name()).map(|(_, format)| format.to_string());
        match snapshot.attributes(from, kind)?.extension() {
            Some(own) if format.is_none() => {
                return transaction
                    .copy_file(from, &to.parent().join(&format!("{}.{own}", to.name())));
            }
            Some(own) if format.as_ref() == Some(&own) => return transaction.copy_file(from, to),
            _ => {}
        }
        let whole = |path: &TablePath| RichPath {
            path: path.clone(),
            ..RichPath::default()
        };
        let input = Input::open(self, &snapshot, &whole(from))?;
        let mut destination =
            Destination::open(self, &snapshot, &whole(to), TableWriter::default())?;
        destination.declare(&input.ty.columns, &input.traits);
        match input.ty.columns.is_empty() {
            true => transaction.write_blank(to)?,
            false => destination.reuse(transaction, std::slice::from_ref(&input), &input.ty)?,
        }
        let Some(stored) = input.stored.filter(|_| format.is_none()) else {
            return Ok(());
        };
        let attributes = stored
            .attributes()
            .iter()
            .map(|(name, value)| Edit::Attribute(name.clone(), Some(value.clone())));
        let mut edits =
            attributes.chain([Edit::ReplicationFactor(stored.desired_replication_factor())]);
        edits.try_for_each(|edit| transaction.edit(to, edit))
    }
}

pub fn kind_of(snapshot: &Snapshot, path: &TablePath) -> Result<EntryKind> {
    snapshot
        .kind(path)?
        .ok_or_else(|| snapshot.no_such_table(path))
}

/// Says whether the new node is wanted. What it replaces is gone in a first epoch.
fn make_room(
    transaction: &mut Transaction,
    path: &TablePath,
    kind: EntryKind,
    placing: Placing,
) -> Result<bool> {
    let (snapshot, parent) = (transaction.snapshot(), path.parent());
    match (snapshot.kind(path)?, placing.if_present) {
        (None, _) if !placing.makes_parents && snapshot.kind(&parent)?.is_none() => Err(
            Diagnostic::invalid(format!("there is no folder `{parent}`"))
                .hint("--recursive makes it"),
        ),
        (None, _) => Ok(true),
        (Some(found), IfPresent::Keep) if found == kind => Ok(false),
        (Some(EntryKind::Table), IfPresent::Replace) if kind == EntryKind::Table => {
            transaction.drop_table(path, IfMissing::Fail)?;
            transaction.barrier().map(|()| true)
        }
        (Some(_), IfPresent::Replace) => Err(Diagnostic::unsupported(
            "replacing a folder, or replacing with one",
        )
        .hint("`yql remove --recursive` it first")),
        (Some(found), _) => bail!("the {} `{path}` already exists", found.name()),
    }
}

fn remove(transaction: &mut Transaction, path: &TablePath, kind: EntryKind) -> Result<()> {
    if kind == EntryKind::Table {
        return transaction.drop_table(path, IfMissing::Fail);
    }
    for Entry { name, kind } in contents(&transaction.snapshot(), path, kind)? {
        remove(transaction, &path.join(&name), kind)?;
    }
    transaction.change_folder(path, FolderChange::Remove)
}

/// Only tables and folders of them are ours to copy and remove.
fn contents(snapshot: &Snapshot, path: &TablePath, kind: EntryKind) -> Result<Vec<Entry>> {
    match kind {
        EntryKind::Folder if !snapshot.is_link(path) => snapshot.contents(path),
        _ => bail!("`{path}` is neither a table nor a folder of tables, so nothing was changed"),
    }
}
