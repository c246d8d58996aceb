//! The tables of the `system` cluster, which describe the shell itself.

use std::sync::Arc;

use super::Checker;
use super::fields::Source;
use super::tables::{scan_rows, scan_table};
use crate::external::Listed;
use crate::formats::Numbers;
use crate::functions::FAMILIES;
use crate::syntax::ast::{Cluster, Label};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result};

pub(super) const CLUSTER: &str = "system";

impl Checker {
    /// Nothing for a table of another cluster.
    pub(super) fn system_table(
        &mut self,
        cluster: Option<&Cluster>,
        table: &str,
    ) -> Result<Option<Source>> {
        match (cluster.map(|cluster| &cluster.name), table) {
            (Some(Label::Fixed(name)), "functions") if name.text == CLUSTER => {
                let (mut listed, mut faults) = self.catalog.list();
                let taken = listed.extract_if(.., |own| super::call::is_builtin(&own.name));
                faults.extend(taken.map(|own| {
                    Diagnostic::invalid(format!(
                        "`{}` is a built-in function, so the user's is never called",
                        own.name
                    ))
                }));
                (self.attempt.warnings).extend(faults.into_iter().map(Diagnostic::into_warning));
                Ok(Some(functions(&listed)))
            }
            (Some(Label::Fixed(name)), "numbers") if name.text == CLUSTER => Ok(Some(scan_table(
                "system.numbers",
                Arc::new(Numbers::default()),
            ))),
            (Some(Label::Fixed(name)), _) if name.text == CLUSTER => Err(Diagnostic::invalid(
                format!("there is no table `{CLUSTER}.{table}`"),
            )
            .suggest(table, ["functions", "numbers"])),
            _ => Ok(None),
        }
    }
}

fn functions(listed: &[Listed]) -> Source {
    let mut rows = indexmap::IndexMap::new();
    for (family, functions) in FAMILIES {
        for (function, name) in functions
            .iter()
            .flat_map(|function| function.names.iter().map(move |name| (function, *name)))
        {
            let example = format!("SELECT {}", function.examples[0].query);
            let row = [
                name,
                "System",
                function.help.trim(),
                family,
                &function.parameters(),
                &example,
                "",
            ]
            .map(Value::from);
            rows.entry(name).or_insert_with(|| row.to_vec());
        }
    }
    for function in listed {
        let (name, origin) = (&*function.name, function.origin.name());
        let row = [
            name,
            origin,
            "",
            "",
            &function.parameters,
            "",
            &function.create_query,
        ];
        rows.insert(name, row.map(Value::from).to_vec());
    }
    rows.sort_unstable_keys();
    let columns = [
        "name",
        "origin",
        "description",
        "family",
        "parameters",
        "example",
        "create_query",
    ]
    .map(|name| Member::new(name, Type::String));
    scan_rows(
        "system.functions",
        columns.into(),
        &rows.into_values().collect::<Vec<_>>(),
    )
}
