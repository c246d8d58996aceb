//! The name of a table or folder, as a script spells it.

use std::fmt;
use std::sync::Arc;

use crate::{Result, bail};

/// A path under the root (`a/b`, `//a/b`) or an absolute one (`/data/b.csv`), in normal form.
/// The default is the root itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TablePath(Arc<str>);

/// The limits of common file systems, less room for the names inside a table's folder.
const LONGEST_NAME: usize = 255;
const LONGEST_PATH: usize = 3000;

impl TablePath {
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains('\0') {
            bail!("a table's name cannot hold a zero byte");
        }
        if text.len() > LONGEST_PATH {
            bail!("a table's path is longer than {LONGEST_PATH} bytes");
        }
        if let Some(name) = text.split('/').find(|name| name.len() > LONGEST_NAME) {
            bail!("the name `{name}` is longer than {LONGEST_NAME} bytes");
        }
        let is_absolute = text.starts_with('/') && !text.starts_with("//");
        Ok(Self(if is_absolute { "/" } else { "" }.into()).join(text))
    }

    /// Appends one name, or several with slashes between.
    #[must_use]
    pub fn join(&self, names: &str) -> Self {
        let mut kept: Vec<&str> = Vec::new();
        for name in self.0.split('/').chain(names.split('/')) {
            match name {
                "" | "." => {}
                ".." if self.is_absolute() || kept.last().is_some_and(|last| *last != "..") => {
                    kept.pop();
                }
                _ => kept.push(name),
            }
        }
        let start = if self.is_absolute() { "/" } else { "" };
        Self(format!("{start}{}", kept.join("/")).into())
    }

    /// The last name, which is empty for the root.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The path without its last name.
    #[must_use]
    pub fn parent(&self) -> Self {
        let end = self.0.rfind('/').map_or(0, |slash| slash.max(1));
        Self(self.0[..end].into())
    }

    /// Whether the path starts from the top of the file system, not from the root.
    pub fn is_absolute(&self) -> bool {
        self.0.starts_with('/')
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TablePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_share_a_normal_form() {
        for (text, normal, parent, name) in [
            ("a/b", "a/b", "a", "b"),
            ("//a//b/", "a/b", "a", "b"),
            ("./a/x/../b", "a/b", "a", "b"),
            ("//", "", "", ""),
            ("a/../../b", "../b", "..", "b"),
            ("/data/../../b.csv", "/b.csv", "/", "b.csv"),
        ] {
            let path = TablePath::parse(text).unwrap();
            let parts = (path.as_str(), path.parent().to_string(), path.name());
            assert_eq!(parts, (normal, parent.to_owned(), name), "{text}");
        }
    }

    #[test]
    fn impossible_names_are_refused() {
        for text in ["a\0b".to_owned(), "x".repeat(256), "x/".repeat(2000)] {
            assert!(TablePath::parse(&text).is_err());
        }
    }
}
