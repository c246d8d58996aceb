//! The subcommands that work on whole tables without a script.

mod write;

pub use write::{InputFormat, write};
