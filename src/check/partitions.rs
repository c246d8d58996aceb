//! PARTITION_LIST and PARTITIONS: many tables, with columns that tell which one a row is from.

use std::sync::Arc;

use indexmap::IndexMap;
use regex::Regex;

use super::Checker;
use super::expr::text_of;
use super::fields::{Field, Source};
use super::relation::list_of;
use super::tables::{Directory, Hints, TableRef};
use crate::functions::operators::{self, is_null, not};
use crate::functions::{Context, cast, expected, parse_type};
use crate::plan::{Expr, Plan};
use crate::storage::{EntryKind, TablePath};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result, bail, interrupt};

const PATH: &str = "TablePath";
const VIEW: &str = "TableView";

impl Checker {
    /// The added columns are functions of a row's table, so a filter on them skips tables unread.
    pub(super) fn partition_list(
        &mut self,
        directory: &Directory,
        list: &Expr,
        hints: &Hints,
    ) -> Result<Source> {
        let wrong = || expected("a list of structs with a TablePath", list.ty());
        let item = list.ty().required().item().ok_or_else(wrong)?;
        let (Type::Struct(members), Some((path_at, _))) =
            (item, item.member(PATH).filter(|(_, ty)| ty.is_text()))
        else {
            return Err(wrong());
        };
        let mut tables = IndexMap::<Arc<str>, (TableRef, Vec<Value>)>::new();
        for entry in self.constant(list)?.items() {
            let view = item
                .member(VIEW)
                .and_then(|(at, _)| entry.items()[at].as_str());
            if view.is_some_and(|view| view != "raw") {
                return Err(Diagnostic::unsupported("VIEW"));
            }
            let table = TableRef::new(directory, &text_of(&entry.items()[path_at])?, false)?;
            let (_, entries) = tables
                .entry(table.shown.clone())
                .or_insert((table, Vec::new()));
            entries.push(entry.clone());
        }
        let has_repeats = tables.values().any(|(_, entries)| entries.len() > 1);
        let pair = |(table, entries): &(TableRef, Vec<Value>)| {
            let entries = Expr::constant(Type::list(item.clone()), Value::List(entries.clone()));
            (Expr::string(&*table.shown), entries)
        };
        let mut pairs: Vec<_> = tables.values().map(pair).collect();
        // This entry gives the dictionary its type even if there are no tables.
        pairs.push((
            Expr::string(""),
            Expr::constant(Type::list(item.clone()), Value::List(Vec::new())),
        ));
        let by_path = operators::dict(&pairs)?;

        let tables: Vec<_> = tables.into_values().map(|(table, _)| table).collect();
        let mut source = self.scan(&tables, hints)?;
        let path = source
            .fields
            .origin
            .as_ref()
            .map_or_else(|| Expr::string(""), |origin| origin.path.clone());
        let entries = operators::index(&by_path, &path)?.assume_present();
        let entry = if has_repeats {
            let (plan, entry) = source.plan.flatten(entries, item.clone());
            source.plan = plan;
            entry.expr()
        } else {
            operators::index(&entries, &Expr::integer(Type::Int32, 0))?.assume_present()
        };
        let fields = source.fields.edit();
        for (at, Member { name, .. }) in members.iter().enumerate() {
            if ![PATH, VIEW].contains(&&**name) {
                fields.retain(|field| field.name != *name);
                fields.push(Field {
                    table: None,
                    name: name.clone(),
                    value: entry.field(at),
                    key: None,
                });
            }
        }
        Ok(source)
    }

    pub(super) fn partitions(
        &mut self,
        mut directory: Directory,
        folder: &TablePath,
        pattern: &str,
        hints: &Hints,
    ) -> Result<Source> {
        let mut columns = Vec::new();
        let steps = pattern.split('/').filter(|step| !step.is_empty());
        let steps = steps
            .map(|step| step_pattern(step, &mut columns))
            .collect::<Result<Vec<_>>>()?;
        if steps.is_empty() {
            bail!("the pattern of PARTITIONS is empty");
        }

        // Each path comes with the texts of its columns so far.
        let mut found = vec![(folder.clone(), Vec::new())];
        for (depth, step) in steps.iter().enumerate() {
            let kind = if depth + 1 == steps.len() {
                EntryKind::Table
            } else {
                EntryKind::Folder
            };
            for (path, texts) in std::mem::take(&mut found) {
                interrupt::check()?;
                for entry in self.tables()?.snapshot.list(&directory.locate(&path))? {
                    if let Some(groups) = step.captures(&entry.name).filter(|_| entry.kind == kind)
                    {
                        let own = groups
                            .iter()
                            .skip(1)
                            .flatten()
                            .map(|group| Value::from(group.as_str()));
                        found.push((
                            path.join(&entry.name),
                            texts.iter().cloned().chain(own).collect(),
                        ));
                    }
                }
            }
        }

        let rows = found.into_iter().map(|(path, mut texts)| {
            texts.push(path.as_str().into());
            Value::Fields(texts)
        });
        columns.push(Member::new(PATH, Type::String));
        let row_type = Type::tuple(vec![Type::String; columns.len()]);
        let rows = Expr::constant(Type::list(row_type.clone()), Value::List(rows.collect()));
        let (plan, row) = Plan::single().flatten(rows, row_type);
        let (mut members, mut parses) = (Vec::new(), Vec::new());
        for (at, Member { name, ty }) in columns.into_iter().enumerate() {
            let value = cast(&row.expr().field(at), &ty)?;
            parses.push(not(&is_null(&value)?)?);
            members.push((name, value.assume_present()));
        }
        directory.prefix = TablePath::default();
        self.partition_list(
            &directory,
            &list_of(&plan.filter(parses), Expr::structure(members)),
            hints,
        )
    }
}

/// What one name in a path must match. It has a group for each `${name:Type}`, added to `columns`.
fn step_pattern(step: &str, columns: &mut Vec<Member>) -> Result<Regex> {
    let plain = |text: &str| {
        text.split('*')
            .map(regex::escape)
            .collect::<Vec<_>>()
            .join(".*")
    };
    let (mut pattern, mut rest) = (String::new(), step);
    while let Some((before, after)) = rest.split_once("${") {
        let Some((column, after)) = after.split_once('}') else {
            bail!("a `${{` in the pattern is never closed");
        };
        let (name, ty) = column.split_once(':').unwrap_or((column, "String"));
        let ty = parse_type(ty)?;
        if !ty.is_data() {
            return Err(expected("a primitive type in the pattern", &ty));
        }
        if ["", PATH, VIEW].contains(&name) || columns.iter().any(|known| *known.name == *name) {
            bail!("the pattern cannot have a column named `{name}` here");
        }
        let text = match ty {
            Type::Date => r"\d+-\d+-\d+",
            _ if ty.is_integer() => r"[-+]?\d+",
            _ => ".+",
        };
        pattern += &format!("{}({text})", plain(before));
        columns.push(Member::new(name, ty));
        rest = after;
    }
    Regex::new(&format!("(?s)^{pattern}{}$", plain(rest)))
        .map_err(|_| Diagnostic::invalid("the pattern is too long"))
}
