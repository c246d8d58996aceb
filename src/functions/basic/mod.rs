//! The basic functions: those that belong to no module and to no one kind of container.

pub mod binary;
pub mod checks;
pub mod choice;
pub mod containers;
pub mod environment;
pub mod literals;
pub mod random;
pub mod strings;

use super::Call;
use crate::Result;
use crate::plan::Expr;
use crate::types::Type;

/// An argument converted to `ty`, or to `ty?` if it can be NULL.
fn maybe_null(call: &mut Call<'_>, index: usize, ty: Type) -> Result<Expr> {
    let nullable = call.value(index)?.ty().is_nullable();
    call.value_as(index, &if nullable { ty.optional() } else { ty })
}

/// An argument that is a type, or a string that spells one.
fn type_or_name(call: &mut Call<'_>, index: usize) -> Result<Type> {
    call.ty(index).or_else(|not_a_type| {
        let name = call.text(index).map_err(|_| not_a_type)?;
        crate::functions::parse_type(&name)
    })
}
