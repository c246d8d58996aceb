//! The commands that show the tree and its attributes, or set one: exists, list, get and set.

use super::Operations;
use super::nodes::{kind_of, node_path};
use crate::config::io::{MOST_REPLICAS, number};
use crate::formats::yson::{Map, Node, Style, Token};
use crate::storage::{Edit, Entry, EntryKind, Snapshot, TablePath, is_builtin_attribute};
use crate::{Diagnostic, Result, bail};

/// A symbolic link can lead back up the tree.
const DEEPEST_FOLDER: usize = 64;

/// `//a/b`, or `//a/b/@name/inner`.
pub struct Address {
    pub path: TablePath,
    /// The attribute's name and the keys inside it. For `@` alone there are none.
    pub attribute: Option<Vec<String>>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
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

    pub(super) fn change_attribute(&self, address: &Address, value: Option<Node>) -> Result<()> {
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

pub fn edit(name: &str, value: Option<Node>) -> Result<Edit> {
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
            value.map(|value| String::from_utf8_lossy_owned(value.to_yson(Style::Text))),
        )),
    }
}
