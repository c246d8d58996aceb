//! Takes named settings out of a YSON map, and refuses those that nobody asked for.

use super::{Map, Node};
use crate::config::io::Section;
use crate::{Diagnostic, Result};

pub struct Options {
    entries: Map,
    known: Vec<&'static str>,
}

impl Options {
    /// Has `read` take what it knows from a map. Whatever it leaves is an error.
    pub fn read<T>(node: Node, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (entries, known) = (node.into_map()?, Vec::new());
        let mut options = Self { entries, known };
        let value = read(&mut options)?;
        let Some(name) = options.entries.keys().next() else {
            return Ok(value);
        };
        let error = Diagnostic::invalid(format!("unknown setting `{name}`"));
        Err(match crate::syntax::nearest(name, &options.known) {
            Some(near) => error.hint(format!("did you mean `{near}`?")),
            None if options.known.is_empty() => error,
            None => error.hint(format!(
                "the settings here are {}",
                options.known.join(", ")
            )),
        })
    }

    pub fn take<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Node) -> Result<T>,
    ) -> Result<Option<T>> {
        self.known.push(name);
        let value = self.entries.shift_remove(name).map(read).transpose();
        value.map_err(|error| error.context(name))
    }

    pub fn require<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Node) -> Result<T>,
    ) -> Result<T> {
        let missing = || Diagnostic::invalid(format!("`{name}` is missing"));
        self.take(name, read)?.ok_or_else(missing)
    }

    pub fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        self.take(name, Node::into_bool)
    }

    /// A flag that is off unless it is given.
    pub fn is_on(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.flag(name)?.unwrap_or(false))
    }

    /// One of some words, each with its meaning. The first is the default.
    pub fn choice<T: Copy>(&mut self, name: &'static str, words: &[(&str, T)]) -> Result<T> {
        let chosen = self.take(name, |node| {
            let word = node.clone().into_string()?;
            let known = words.iter().find(|(known, _)| *known == word);
            known.map(|(_, meaning)| *meaning).ok_or_else(|| {
                let words: Vec<_> = words.iter().map(|(word, _)| *word).collect();
                node.is_not(&words.join(" or "))
            })
        });
        Ok(chosen?.unwrap_or(words[0].1))
    }

    /// Reads a map inside this one. A missing map is read as an empty one.
    pub fn section<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let node = self.take(name, Ok)?.unwrap_or(Node::Map(Map::new()));
        Self::read(node, read).map_err(|error| error.context(name))
    }

    /// Reads this map as a table reader's or writer's settings.
    pub fn settings<S: Section>(&mut self) -> Result<S> {
        let mut settings = S::default();
        for name in S::NAMES {
            self.take(name, |node| settings.set(name, &node.into_text()?))?;
        }
        Ok(settings)
    }

    /// Takes out whichever of the settings are there, and names them.
    pub fn discard(&mut self, names: &[&'static str]) -> Vec<&'static str> {
        let is_there = |name: &&str| self.entries.shift_remove(*name).is_some();
        names.iter().copied().filter(is_there).collect()
    }

    /// Takes all that is left.
    pub fn rest(&mut self) -> Map {
        std::mem::take(&mut self.entries)
    }
}
