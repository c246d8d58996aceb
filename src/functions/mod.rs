//! The operators, casts and built-in functions: for each, a type rule and a kernel over columns.
//!
//! A type rule gets checked arguments and returns an expression. It knows nothing of the syntax
//! tree, and reaches the checker only through [`Context`].

pub mod aggregates;
mod basic;
mod call;
pub mod casts;
mod datetime;
mod declare;
mod digest;
pub mod elementwise;
mod ip;
mod math;
pub mod operators;
pub mod registry;
pub mod rows;
mod short_bytes;
mod term;

pub use call::{Aggregates, Call, GroupSize, expected};
pub use casts::{bitcast, cast, convert, unify};
#[allow(unused_imports)]
pub(crate) use declare::builtins;
pub use declare::{AggregateRule, Body, Example, Function, Typed, aggregate, scalar, term};
pub use term::{Arguments, Bundle, Callable, Context, Opaque, RowPart, Run, Term};

/// Each family under its title in the function reference.
#[rustfmt::skip]
pub const FAMILIES: &[(&str, &[Function])] = &[
    ("Basic: choosing a value", basic::choice::FUNCTIONS),
    ("Basic: Optional and checks", basic::checks::FUNCTIONS),
    ("Basic: strings", basic::strings::FUNCTIONS),
    ("Basic: bytes and bits", basic::binary::FUNCTIONS),
    ("Basic: building containers", basic::containers::FUNCTIONS),
    ("Basic: literals", basic::literals::FUNCTIONS),
    ("Basic: random values", basic::random::FUNCTIONS),
    ("Basic: the row, files and run", basic::environment::FUNCTIONS),
    ("Aggregates", aggregates::FUNCTIONS),
    ("Aggregation factories", aggregates::factory::FUNCTIONS),
    ("Histogram", aggregates::histogram::FUNCTIONS),
    ("Current time and zones", datetime::clock::FUNCTIONS),
    ("DateTime: splitting and making", datetime::resource::FUNCTIONS),
    ("DateTime: parts", datetime::parts::FUNCTIONS),
    ("DateTime: updating and shifting", datetime::update::FUNCTIONS),
    ("DateTime: periods", datetime::bounds::FUNCTIONS),
    ("DateTime: counts of units", datetime::units::FUNCTIONS),
    ("DateTime: formatting", datetime::format::FUNCTIONS),
    ("DateTime: parsing by a pattern", datetime::parse::FUNCTIONS),
    ("DateTime: parsing standard formats", datetime::standards::FUNCTIONS),
    ("Math", math::FUNCTIONS),
    ("Digest", digest::FUNCTIONS),
    ("Ip", ip::FUNCTIONS),
];
