//! Regular expressions: the Re2, Pire and Hyperscan modules, and the REGEXP and MATCH operators.
//!
//! All run on one engine. A [`Syntax`] says how a library would read a pattern, `translate`
//! rewrites it for the engine, a `Searcher` runs it, and [`Pattern`] puts that into a plan.

mod chain;
mod pattern;
pub mod re2;
pub mod scanners;
mod searcher;
mod syntax;
mod translate;

pub use pattern::{Compiled, Pattern};
pub use searcher::Tester;
pub use syntax::{Dialect, Encoding, Extent, Syntax};
