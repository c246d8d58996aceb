//! The one schema that several tables are read under.

use std::sync::Arc;

use indexmap::IndexMap;

use super::tables::{Hints, TableRef, Target};
use crate::functions::convert_exactly;
use crate::plan::{ScanTable, Variable};
use crate::types::{Member, Type, common_type};
use crate::{Diagnostic, Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Schemas {
    Equal,
    Merged,
}

/// One column of several tables.
struct Merged<'a> {
    ty: Type,
    /// A table that has it, and its type there.
    witness: (&'a Target, &'a Type),
    count: usize,
}

pub(super) fn common_schema(
    names: &[&TableRef],
    tables: &[ScanTable],
    hints: &Hints,
) -> Result<Vec<Member>> {
    let mut schemas: Vec<_> = names
        .iter()
        .zip(tables)
        .map(|(name, opened)| (&name.target, opened.table.columns()))
        .collect();
    schemas.dedup_by(|a, b| a.1 == b.1);
    let declared: IndexMap<_, _> = hints
        .declared
        .iter()
        .map(|member| (&member.name, &member.ty))
        .collect();
    let mut merged = IndexMap::<_, Merged<'_>>::new();
    for &(table, columns) in &schemas {
        check_declared(table, columns, &hints.declared)?;
        for Member { name, ty } in columns.iter().filter(|_| !hints.is_whole_schema) {
            let known = merged.entry(name).or_insert_with(|| Merged {
                ty: ty.clone(),
                witness: (table, ty),
                count: 0,
            });
            known.count += 1;
            if known.ty == *ty || declared.contains_key(name) {
                continue;
            }
            let Some(wider) =
                common_type(&known.ty, ty).filter(|_| hints.schemas == Schemas::Merged)
            else {
                let (other, other_type) = known.witness;
                let message = format!(
                    "the column `{name}` is {other_type} in `{other}`, but {ty} in `{table}`"
                );
                return Err(Diagnostic::invalid(message).hint(format!(
                    "choose its type, as in WITH COLUMNS Struct<{name}: String?>"
                )));
            };
            if wider.required() == ty.required() {
                known.witness = (table, ty);
            }
            known.ty = wider;
        }
    }
    let mut schema = Vec::new();
    for (name, Merged { ty, witness, count }) in &merged {
        let lacks =
            |(_, columns): &&(_, &[Member])| columns.iter().all(|column| column.name != **name);
        let ty = match declared.get(name) {
            Some(ty) => Type::clone(ty),
            None if *count == schemas.len() => ty.clone(),
            None if hints.schemas == Schemas::Equal
                && let Some((other, _)) = schemas.iter().find(lacks) =>
            {
                bail!(
                    "the column `{name}` is in `{}`, but not in `{other}`",
                    witness.0
                )
            }
            None => ty.clone().or_null(),
        };
        schema.push(Member::new(Arc::clone(name), ty));
    }
    schema.extend(
        hints
            .declared
            .iter()
            .filter(|member| !merged.contains_key(&member.name))
            .cloned(),
    );
    Ok(schema)
}

/// Checks that a table can be read with the types that the script gives.
fn check_declared(table: &Target, columns: &[Member], declared: &[Member]) -> Result<()> {
    if declared.is_empty() {
        return Ok(());
    }
    let own: IndexMap<_, _> = columns
        .iter()
        .map(|column| (&column.name, &column.ty))
        .collect();
    for Member { name, ty } in declared {
        match own.get(name) {
            Some(&own) => {
                let converted = convert_exactly(&Variable::new(own.clone()).expr(), ty);
                converted
                    .map_err(|error| error.context(format_args!("column `{name}` of `{table}`")))?;
            }
            None if ty.is_nullable() => {}
            None => bail!("`{table}` has no column `{name}`, and the type {ty} cannot be NULL"),
        }
    }
    Ok(())
}
