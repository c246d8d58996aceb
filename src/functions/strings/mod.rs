//! The String module, and the operations on bytes that Unicode, Url and the patterns share with it.

pub mod ascii;
mod base;
pub mod codecs;
pub mod compression;
pub mod edit;
pub mod escapes;
pub mod formatting;
pub mod lists;
pub mod search;
pub mod shapes;
