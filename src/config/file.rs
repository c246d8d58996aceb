//! Reads `config.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::syntax::Source;
use crate::{Diagnostic, Result, Span};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The folder of each cluster name. When empty, every name means the root.
    pub clusters: BTreeMap<String, PathBuf>,
    cache_megabytes: Option<u64>,
    /// The folders that hold copies of chunks.
    pub replicas: Vec<PathBuf>,
}

const USUAL_CACHE_MEGABYTES: u64 = 4096;

impl Config {
    /// The most that the cache may hold.
    pub fn cache_bytes(&self) -> u64 {
        (self.cache_megabytes.unwrap_or(USUAL_CACHE_MEGABYTES)).saturating_mul(1 << 20)
    }

    /// Reads the file in `config_dir`, if there is one. Relative folders start from there.
    pub fn load(config_dir: &Path) -> Result<Self> {
        let path = config_dir.join("config.toml");
        let text = match std::fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(Diagnostic::io(path, error)),
        };
        let source = Source::new(path.display().to_string(), text);
        let mut config: Self = toml::from_str(&source.text).map_err(|error| {
            let span = Span::new(&source, error.span().unwrap_or_default());
            Diagnostic::invalid(error.message()).at(&span)
        })?;
        if config.clusters.contains_key("system") {
            let error = Diagnostic::invalid("the cluster name `system` is reserved");
            return Err(error.context(&source.name));
        }
        for folder in config.clusters.values_mut().chain(&mut config.replicas) {
            *folder = match (folder.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => config_dir.join(&folder),
            };
        }
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> (tempfile::TempDir, Result<Config>) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("config.toml"), text).unwrap();
        let config = Config::load(folder.path());
        (folder, config)
    }

    #[test]
    fn a_missing_file_is_an_empty_one() {
        let config = Config::load(Path::new("/no/such/folder")).unwrap();
        assert!(config.clusters.is_empty());
    }

    #[test]
    fn relative_folders_start_at_the_file() {
        let (folder, config) = load("[clusters]\na = 'data'\nb = '/srv/b'");
        let clusters = config.unwrap().clusters;
        assert_eq!(clusters["a"], folder.path().join("data"));
        assert_eq!(clusters["b"], Path::new("/srv/b"));
    }

    #[test]
    fn unknown_keys_and_reserved_names_are_errors() {
        let error = load("\n[cluster]\na = 'data'").1.unwrap_err();
        assert!(error.message().contains("unknown field `cluster`"));
        assert_eq!(error.span().unwrap().line(), 2);
        let error = load("[clusters]\nsystem = 'data'").1.unwrap_err();
        assert!(error.message().contains("reserved"));
    }
}
