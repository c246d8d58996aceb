pub mod syntax;

pub use syntax::{Diagnostic, Result, Span};
