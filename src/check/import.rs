//! IMPORT and EXPORT: libraries of names in other files.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use hashbrown::HashMap;

use super::scope::Named;
use super::settings::Settings;
use super::{Checker, Lifetime, Place, Scope};
use crate::syntax::ast::StatementKind;
use crate::syntax::{Name, Source, parse_script};
use crate::{Diagnostic, Result, bail};

pub(super) type Exports = Rc<HashMap<String, Rc<Named>>>;

const EXTENSIONS: [&str; 2] = ["yql", "sql"];

impl Checker {
    pub(super) fn import(
        &mut self,
        module: &[Name],
        symbols: &[(Name, Option<Name>)],
        lifetime: Lifetime,
    ) -> Result<()> {
        let path = self.library_path(module)?;
        let exports = self
            .library(&path, lifetime)
            .map_err(|error| match error.span() {
                Some(_) => error.within(&module[0].span, "imported here"),
                None => error,
            })?;
        for (name, alias) in symbols {
            let Some(named) = exports.get(&name.text) else {
                let error =
                    Diagnostic::invalid(format!("{} does not export `${name}`", path.display()));
                return Err(error.suggest(&name.text, exports.keys()).at(&name.span));
            };
            self.place
                .scope
                .insert(&alias.as_ref().unwrap_or(name).text, named.clone());
        }
        Ok(())
    }

    /// `a.b` is the file `a/b.yql` or `a/b.sql`: one that PRAGMA Library named, or else one that exists.
    fn library_path(&self, module: &[Name]) -> Result<PathBuf> {
        let settings = &self.place.scope.settings;
        let stem = module
            .iter()
            .map(|part| &*part.text)
            .collect::<Vec<_>>()
            .join("/");
        let names = EXTENSIONS.map(|extension| format!("{stem}.{extension}"));
        if let Some(name) = names.iter().find(|name| settings.files.contains_key(*name)) {
            return settings.file(name);
        }
        let missing = || {
            Diagnostic::invalid(format!(
                "there is no library {}",
                settings.folder.join(&names[0]).display()
            ))
        };
        names
            .iter()
            .filter_map(|name| settings.file(name).ok())
            .find(|path| path.exists())
            .ok_or_else(missing)
    }

    fn library(&mut self, path: &Path, lifetime: Lifetime) -> Result<Exports> {
        let identity = path
            .canonicalize()
            .map_err(|error| Diagnostic::io(path, error))?;
        match self.attempt.libraries.get(&identity) {
            Some(Some(exports)) => return Ok(exports.clone()),
            Some(None) => bail!("the library {} imports itself", path.display()),
            None => self.attempt.libraries.insert(identity.clone(), None),
        };
        // As on a cluster, all the files of a query have one set of names.
        let (outer, mut scope) = (&self.place.scope.settings, Scope::default());
        *scope.settings_mut() = Settings {
            folder: outer.folder.clone(),
            files: outer.files.clone(),
            ..Settings::default()
        };
        let place = Place {
            scope,
            tables: self.place.tables.clone(),
            ..Place::default()
        };
        let exports = self.at(place, |checker| checker.exports(path, lifetime))?;
        self.attempt
            .libraries
            .insert(identity, Some(exports.clone()));
        Ok(exports)
    }

    fn exports(&mut self, path: &Path, lifetime: Lifetime) -> Result<Exports> {
        let mut exported = Vec::new();
        for statement in parse_script(Source::read(path)?)? {
            match statement.kind {
                StatementKind::Export(names) => exported.extend(names),
                _ if self.declare(&statement, lifetime)? => {}
                _ => {
                    return Err(
                        Diagnostic::invalid("a library can only define names").at(&statement.span)
                    );
                }
            }
        }
        let export = |name: Name| Ok((name.text.clone(), self.place.scope.find(&name)?));
        exported
            .into_iter()
            .map(export)
            .collect::<Result<_>>()
            .map(Rc::new)
    }
}
