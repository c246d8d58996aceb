//! The commands on the tree itself: list, get, set, create, copy, move and remove.

use super::destination::Destination;
use super::input::Input;
use super::rich_path::CLUSTER_STORAGE;
use super::{Operations, RichPath};
use crate::config::io::{MOST_REPLICAS, TableWriter, number};
use crate::formats::file::Format;
use crate::formats::yson::{Map, Node, Options, Style, Token};
use crate::formats::yt::RowType;
use crate::formats::yt::schema::Schema;
use crate::storage::{
    Edit, Entry, EntryKind, FolderChange, IfMissing, Snapshot, TablePath, Transaction,
    is_builtin_attribute,
};
use crate::{Diagnostic, Result, bail};

/// A symbolic link can lead back up the tree.
const DEEPEST_FOLDER: usize = 64;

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

/// `//a/b`, or `//a/b/@name/inner`.
struct Address {
    path: TablePath,
    /// The attribute's name and the keys inside it. For `@` alone there are none.
    attribute: Option<Vec<String>>,
}

impl Address {
    fn parse(text: &str) -> Result<Self> {
        let (path, attribute) = text
            .split_once("/@")
            .map_or((text, None), |(path, rest)| (path, Some(rest)));
        let names = |rest: &str| {
            rest.split('/')
                .filter(|name| !name.is_empty())
                .map(String::from)
                .collect()
        };
        Ok(Self {
            path: node_path(path)?,
            attribute: attribute.map(names),
        })
    }
}

/// In YTsaurus a lone `/` is the root.
fn node_path(text: &str) -> Result<TablePath> {
    TablePath::parse(if text == "/" { "" } else { text })
}

impl Operations {
    pub fn exists(&self, address: &str) -> Result<bool> {
        let (address, transaction) = (Address::parse(address)?, self.tree.begin()?);
        Ok(match transaction.snapshot().kind(&address.path)? {
            Some(_) if address.attribute.is_some() => {
                get(&transaction.snapshot(), &address, &[]).is_ok()
            }
            kind => kind.is_some(),
        })
    }

    /// The names in a folder or a map, each with those of the attributes that it has.
    pub fn list(&self, address: &str, attributes: &[String]) -> Result<Vec<(String, Map)>> {
        let (address, transaction) = (Address::parse(address)?, self.tree.begin()?);
        let (snapshot, path) = (transaction.snapshot(), &address.path);
        if address.attribute.is_some() {
            return Ok(get(&snapshot, &address, &[])?
                .into_map()?
                .into_keys()
                .map(|name| (name, Map::new()))
                .collect());
        }
        if kind_of(&snapshot, path)? != EntryKind::Folder {
            bail!("`{path}` is not a folder");
        }
        let entry = |Entry { name, kind }| {
            Ok((
                name.clone(),
                chosen(&snapshot, &path.join(&name), kind, attributes)?,
            ))
        };
        snapshot.list(path)?.into_iter().map(entry).collect()
    }

    pub fn get(&self, address: &str, attributes: &[String]) -> Result<Node> {
        get(
            &self.tree.begin()?.snapshot(),
            &Address::parse(address)?,
            attributes,
        )
    }

    pub fn set(&self, address: &str, value: Node) -> Result<()> {
        self.change_attribute(&Address::parse(address)?, Some(value))
    }

    fn change_attribute(&self, address: &Address, value: Option<Node>) -> Result<()> {
        let path = &address.path;
        let Some((name, keys)) = address.attribute.as_deref().and_then(<[_]>::split_first) else {
            return Err(Diagnostic::unsupported("a value that is not an attribute")
                .hint(format!("an attribute is `//{path}/@name`")));
        };
        self.transact(|transaction| {
            if kind_of(&transaction.snapshot(), path)? != EntryKind::Table {
                return Err(Diagnostic::unsupported(
                    "an attribute of anything but a table",
                ));
            }
            let mut whole = chosen(
                &transaction.snapshot(),
                path,
                EntryKind::Table,
                std::slice::from_ref(name),
            )?;
            put(&mut whole, name, keys, value)?;
            transaction.edit(path, edit(name, whole.swap_remove(name))?)
        })
    }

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

fn kind_of(snapshot: &Snapshot, path: &TablePath) -> Result<EntryKind> {
    snapshot
        .kind(path)?
        .ok_or_else(|| snapshot.no_such_table(path))
}

fn chosen(snapshot: &Snapshot, path: &TablePath, kind: EntryKind, names: &[String]) -> Result<Map> {
    match names {
        [] => Ok(Map::new()),
        _ => snapshot
            .attributes(path, kind)?
            .named(path, names.iter().map(String::as_str)),
    }
}

fn get(
    snapshot: &Snapshot,
    Address { path, attribute }: &Address,
    wanted: &[String],
) -> Result<Node> {
    let kind = kind_of(snapshot, path)?;
    let Some(keys) = attribute else {
        return subtree(snapshot, path, kind, wanted, 0);
    };
    let known = snapshot.attributes(path, kind)?.names()?;
    let names = [keys.get(..1).unwrap_or_default(), wanted, &known]
        .into_iter()
        .find(|names| !names.is_empty());
    let all = Node::Map(chosen(snapshot, path, kind, names.unwrap_or_default())?);
    keys.iter().try_fold(all, |node, key| {
        let (mut attributes, node) = node.split();
        let found = match (key.strip_prefix('@'), node) {
            (Some(name), _) => attributes.swap_remove(name),
            (None, Node::Map(mut entries)) => entries.swap_remove(key),
            (None, Node::List(items)) => key
                .parse()
                .ok()
                .and_then(|at: usize| items.into_iter().nth(at)),
            _ => None,
        };
        found.ok_or_else(|| {
            Diagnostic::invalid(format!("`{path}` has no attribute `{}`", keys.join("/")))
                .suggest(key, &known)
        })
    })
}

/// A folder is a map of what it holds, and anything else is `#`.
fn subtree(
    snapshot: &Snapshot,
    path: &TablePath,
    kind: EntryKind,
    wanted: &[String],
    depth: usize,
) -> Result<Node> {
    let child = |Entry { name, kind }| {
        Ok((
            name.clone(),
            subtree(snapshot, &path.join(&name), kind, wanted, depth + 1)?,
        ))
    };
    let node = match kind {
        EntryKind::Folder if depth == DEEPEST_FOLDER => {
            bail!("folders nest more than {DEEPEST_FOLDER} deep at `{path}`")
        }
        EntryKind::Folder => Node::Map(
            snapshot
                .list(path)?
                .into_iter()
                .map(child)
                .collect::<Result<_>>()?,
        ),
        _ => Node::Scalar(Token::Entity),
    };
    let attributes = chosen(snapshot, path, kind, wanted)?;
    Ok(if attributes.is_empty() {
        node
    } else {
        Node::Attributed(attributes, node.into())
    })
}

/// Sets or removes what `name` and then the `keys` lead to.
fn put(map: &mut Map, name: &String, keys: &[String], value: Option<Node>) -> Result<()> {
    match (keys.split_first(), map.get_mut(name), value) {
        (None, _, Some(value)) => _ = map.insert(name.clone(), value),
        (None, Some(_), None) => _ = map.shift_remove(name),
        (Some((key, rest)), Some(Node::Map(inner)), value) => return put(inner, key, rest, value),
        (Some(_), Some(other), _) => return Err(other.is_not("a map")),
        (_, None, _) => bail!("there is no attribute `{name}`"),
    }
    Ok(())
}

fn edit(name: &str, value: Option<Node>) -> Result<Edit> {
    match value {
        Some(factor) if name == "replication_factor" => {
            let factor = number(&factor.into_text()?, 1..=MOST_REPLICAS);
            factor
                .map(Edit::ReplicationFactor)
                .map_err(|error| error.context(name))
        }
        _ if is_builtin_attribute(name) => bail!("the attribute `{name}` cannot be changed"),
        _ => Ok(Edit::Attribute(
            name.into(),
            value.map(|value| String::from_utf8_lossy(&value.to_yson(Style::Text)).into()),
        )),
    }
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
