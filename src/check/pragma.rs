//! PRAGMA.

use std::sync::LazyLock;

use indexmap::IndexMap;

use super::Checker;
use super::settings::WarningAction;
use crate::cache::Mode as CacheMode;
use crate::config::Pragmas;
use crate::config::io::{Section, TableReader, TableWriter};
use crate::functions::Context;
use crate::functions::registry::normalized;
use crate::storage::TablePath;
use crate::syntax::Name;
use crate::syntax::ast;
use crate::{Diagnostic, Result, bail};

const SCRIPT_MESSAGE: u32 = 4500;

type Flag = fn(&mut Pragmas) -> &mut bool;

/// Each also has a form with `Disable` before its name.
const FLAGS: &[(&str, Flag)] = &[
    ("AnsiCurrentRow", |set| &mut set.ansi_current_row),
    ("AnsiInForEmptyOrNullableItemsCollections", |set| {
        &mut set.ansi_in
    }),
    ("AnsiRankForNullableKeys", |set| {
        &mut set.ansi_rank_for_nullable_keys
    }),
    ("AutoCommit", |set| &mut set.auto_commit),
    ("CheckedOps", |set| &mut set.checked_ops),
    ("ClassicDivision", |set| &mut set.classic_division),
    ("CoalesceJoinKeysOnQualifiedAll", |set| {
        &mut set.coalesce_join_keys_on_qualified_all
    }),
    ("GroupByExprAfterWhere", |set| {
        &mut set.group_by_expr_after_where
    }),
    ("JsonQueryReturnsJsonDocument", |set| {
        &mut set.json_query_returns_json_document
    }),
    ("OrderedColumns", |set| &mut set.ordered_columns),
    ("PositionalUnionAll", |set| &mut set.positional_union_all),
    ("SimpleColumns", |set| &mut set.simple_columns),
    ("StrictJoinKeyTypes", |set| &mut set.strict_join_key_types),
    ("UnicodeLiterals", |set| &mut set.unicode_literals),
    ("UseTablePrefixForEach", |set| {
        &mut set.use_table_prefix_for_each
    }),
    ("WarnUnnamedColumns", |set| &mut set.warn_unnamed_columns),
    ("WarnUntypedStringLiterals", |set| {
        &mut set.warn_untyped_string_literals
    }),
    ("yson.AutoConvert", |set| &mut set.yson_auto_convert),
    ("yson.Strict", |set| &mut set.yson_strict),
];

const OTHERS: &[&str] = &[
    "ErrorMsg",
    "File",
    "Folder",
    "Library",
    "TablePathPrefix",
    "Warning",
    "WarningMsg",
    "yt.QueryCacheMode",
    "yt.TmpFolder",
];

/// Pragmas that would change results in ways that are not implemented.
const UNSUPPORTED: &[&str] = &[
    "Udf",
    "Package",
    "OverrideLibrary",
    "SimplePg",
    "RelativePathPrefix",
];

/// Pragmas that tune a cluster, or allow what is always allowed here, by their normalized names.
static CLUSTER_ONLY: LazyLock<IndexMap<String, String>> = LazyLock::new(|| {
    let lines = include_str!("cluster_pragmas.txt").lines();
    let names = lines
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| {
            let (prefix, names) = line.split_once(". ").unwrap_or(("", line));
            names.split_whitespace().map(move |name| match prefix {
                "" => name.to_owned(),
                _ => format!("{prefix}.{name}"),
            })
        });
    names.map(|name| (normalized(&name), name)).collect()
});

impl Checker {
    pub(super) fn pragma(&mut self, pragma: &ast::Pragma) -> Result<()> {
        let prefix = pragma
            .prefix
            .as_ref()
            .map_or_else(String::new, |prefix| format!("{prefix}."));
        let (written, own) = (
            format!("{prefix}{}", pragma.name),
            normalized(&pragma.name.text),
        );
        let key = normalized(&written);
        let base = normalized(&prefix) + own.strip_prefix("disable").unwrap_or(&own);
        let is_named = |name: &str| [&key, &base].contains(&&normalized(name));

        if let Some((_, flag)) = FLAGS.iter().find(|(name, _)| is_named(name)) {
            let enabled = match &self.pragma_values(pragma)?[..] {
                [] => true,
                [value] if value.eq_ignore_ascii_case("default") => {
                    *flag(&mut Pragmas::default()) == (key == base)
                }
                [value] if let Ok(value) = value.to_ascii_lowercase().parse() => value,
                _ => bail!("PRAGMA {written} takes \"true\", \"false\" or no value"),
            };
            *flag(&mut self.place.scope.settings_mut().pragmas) = enabled == (key == base);
            return Ok(());
        }
        if OTHERS.iter().any(|name| normalized(name) == key) {
            let values = self.pragma_values(pragma)?;
            match (key.as_str(), &values[..]) {
                ("errormsg", [message]) => bail!("{message}"),
                ("warningmsg", [message]) => {
                    return self.warn(SCRIPT_MESSAGE, Diagnostic::warning(message));
                }
                _ => {}
            }
            return self
                .setting(&key, &values)
                .map_err(|error| error.context(format_args!("PRAGMA {written}")));
        }
        if self
            .io_setting(&key, pragma)
            .map_err(|error| error.context(format_args!("PRAGMA {written}")))?
        {
            return Ok(());
        }
        if UNSUPPORTED.iter().any(|name| normalized(name) == key) {
            return Err(Diagnostic::unsupported(format_args!("PRAGMA {written}")));
        }
        // A cluster's own name stands for `yt`.
        let is_cluster = |prefix: &Name| self.cluster_named(&prefix.text).is_ok();
        let of_cluster = pragma
            .prefix
            .as_ref()
            .is_some_and(is_cluster)
            .then(|| format!("yt.{own}"));
        let mut spellings = [key, base, normalized(&prefix) + "*"]
            .into_iter()
            .chain(of_cluster);
        if spellings.any(|name| CLUSTER_ONLY.contains_key(&name)) {
            return Ok(());
        }
        let known = FLAGS
            .iter()
            .map(|(name, _)| *name)
            .chain(OTHERS.iter().copied())
            .chain(CLUSTER_ONLY.values().map(String::as_str));
        Err(Diagnostic::invalid(format!("unknown pragma `{written}`"))
            .suggest(&written, known)
            .at(&pragma.name.span))
    }

    /// Says whether the pragma is a setting of the table reader or writer, such as `yt.BlockSize`.
    fn io_setting(&mut self, key: &str, pragma: &ast::Pragma) -> Result<bool> {
        let key = key.replace("publishedreplication", "uploadreplication");
        let named = |names: &[&'static str]| {
            names
                .iter()
                .copied()
                .find(|name| key.strip_prefix("yt.") == Some(&normalized(name)))
        };
        let Some(name) = named(TableReader::NAMES).or(named(TableWriter::NAMES)) else {
            return Ok(false);
        };
        let value = self.pragma_values(pragma)?.concat();
        let settings = self.place.scope.settings_mut();
        match TableReader::NAMES.contains(&name) {
            true => settings.reader.set(name, &value),
            false => settings.writer.set(name, &value),
        }
        .map(|()| true)
    }

    pub fn table_writer(&self) -> TableWriter {
        self.place.scope.settings.writer
    }

    fn pragma_values(&mut self, pragma: &ast::Pragma) -> Result<Vec<String>> {
        pragma.values.iter().map(|value| self.word(value)).collect()
    }

    fn setting(&mut self, key: &str, values: &[String]) -> Result<()> {
        let settings = self.place.scope.settings_mut();
        match (key, values) {
            ("tablepathprefix", [prefix] | [_, prefix]) => {
                settings.path_prefix = TablePath::parse(prefix)?
            }
            ("library", [name]) => settings.attach(name, name),
            // A third value names a token for downloading.
            ("file" | "folder" | "library", [name, location] | [name, location, _]) => {
                settings.attach(name, location)
            }
            ("warning", [action, code]) => {
                let action = match action.to_ascii_lowercase().as_str() {
                    "default" => WarningAction::Default,
                    "disable" => WarningAction::Disable,
                    "error" => WarningAction::Error,
                    _ => bail!("the action must be \"disable\", \"error\" or \"default\""),
                };
                match code.parse() {
                    Err(_) if code != "*" => bail!("the code must be a number or \"*\""),
                    code => settings.warning_rules.push((code.ok(), action)),
                }
            }
            ("yt.querycachemode", values) => {
                self.engine
                    .cache
                    .set_mode(match values.concat().to_ascii_lowercase().as_str() {
                        "disable" => CacheMode::Disable,
                        "readonly" => CacheMode::ReadOnly,
                        "refresh" => CacheMode::Refresh,
                        "normal" | "default" => CacheMode::Normal,
                        _ => bail!("it takes \"normal\", \"readonly\", \"refresh\" or \"disable\""),
                    })
            }
            ("yt.tmpfolder", [name]) => self
                .engine
                .cache
                .set_area((name != "default").then(|| name.clone())),
            ("tablepathprefix" | "yt.tmpfolder", _) => bail!("it takes a path"),
            ("errormsg" | "warningmsg", _) => bail!("it takes a message"),
            ("warning", _) => bail!("it takes an action and a code"),
            _ => bail!("it takes a name and a path"),
        }
        Ok(())
    }
}
