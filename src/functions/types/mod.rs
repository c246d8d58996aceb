//! Functions of types: building and taking them apart, before the query runs or as handles in it.

pub mod callable;
pub mod constructors;
pub mod handles;
pub mod parse;
pub mod pickle;
