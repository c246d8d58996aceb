//! Finds the folders that the environment names.

use std::path::PathBuf;

/// `YQL_ROOT`, or the working directory.
pub fn root() -> PathBuf {
    from_environment("YQL_ROOT").unwrap_or_else(|| ".".into())
}

/// `YQL_CONFIG_DIR`, or `yql` in the user's configuration folder. It need not exist.
pub fn config() -> PathBuf {
    // Never a relative path: a data tree must not be able to supply the settings.
    let user = || dirs::config_dir().unwrap_or_else(|| "/etc".into());
    from_environment("YQL_CONFIG_DIR").unwrap_or_else(|| user().join("yql"))
}

/// `YQL_CACHE_DIR`, or `yql` in the user's cache folder, if the user has one.
pub fn cache() -> Option<PathBuf> {
    from_environment("YQL_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("yql")))
}

fn from_environment(variable: &str) -> Option<PathBuf> {
    let value = std::env::var_os(variable)?;
    (!value.is_empty()).then(|| value.into())
}
