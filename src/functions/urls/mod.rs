//! The Url module. Only `Parse` and `Normalize` validate; the others cut any text at delimiters.

pub mod domains;
pub mod parse;
pub mod parts;
pub mod punycode;
pub mod query;
