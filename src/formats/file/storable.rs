//! Which columns a table can have.

use std::collections::HashSet;

use crate::types::decimal::MAX_PRECISION;
use crate::types::{Member, Type};
use crate::{Result, bail};

/// How many types may nest in a column's.
pub const DEEPEST_TYPE: usize = 40;

/// Also refuses types that no script could have made, since a manifest may come from anywhere.
pub fn check_storable(columns: &[Member]) -> Result<()> {
    if columns.is_empty() {
        bail!("a table needs at least one column");
    }
    let mut names = HashSet::new();
    for Member { name, ty } in columns {
        if !names.insert(name) {
            bail!("there are two columns named `{name}`");
        }
        check_type(ty, 1).map_err(|error| error.context(format_args!("column `{name}`")))?;
    }
    Ok(())
}

fn check_type(ty: &Type, depth: usize) -> Result<()> {
    if depth > DEEPEST_TYPE {
        bail!("a table cannot hold a type that is nested more than {DEEPEST_TYPE} deep");
    }
    let is_storable = match ty {
        Type::Unit | Type::Generic | Type::Stream(_) | Type::Resource(_) | Type::Callable(_) => {
            false
        }
        Type::Decimal { precision, scale } => {
            (1..=MAX_PRECISION).contains(precision) && scale <= precision
        }
        Type::Struct(members) => members.is_sorted_by(|a, b| a.name < b.name),
        Type::Variant(underlying) => matches!(**underlying, Type::Tuple(_) | Type::Struct(_)),
        _ => true,
    };
    if !is_storable {
        bail!("a table cannot hold values of {ty}");
    }
    (ty.parts().into_iter()).try_for_each(|part| check_type(part, depth + 1))
}
