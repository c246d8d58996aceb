//! The operators, casts and built-in functions: for each, a type rule and a kernel over columns.
//!
//! A type rule gets checked arguments and returns an expression. It knows nothing of the syntax
//! tree, and reaches the checker only through [`Context`].

pub mod aggregates;
mod basic;
mod call;
pub mod casts;
mod clickhouse;
mod codegen;
mod datetime;
mod declare;
mod dicts;
mod digest;
mod distinct;
pub mod documents;
mod dsv;
pub mod elementwise;
mod ip;
pub mod lists;
mod math;
pub mod operators;
mod patterns;
pub mod registry;
pub mod rows;
pub mod sampling;
mod short_bytes;
mod storable;
mod strings;
mod structs;
mod term;
mod types;
mod unicode;
mod urls;
pub mod variants;
pub mod windows;

pub use call::{Aggregates, Call, GroupSize, expected};
pub use casts::{bitcast, cast, convert, convert_exactly, unify};
pub use codegen::low_level_call;
#[allow(unused_imports)]
pub(crate) use declare::builtins;
pub use declare::{AggregateRule, Body, Example, Function, Typed, aggregate, scalar, term};
pub use storable::storable;
pub use structs::part;
pub use term::{Arguments, Bundle, Callable, Context, Opaque, RowPart, Run, Term, World};
pub use types::callable::signed;
pub use types::parse::{TypeNames, parse as parse_type, resolve as resolve_type};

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
    ("Lists: building", lists::build::FUNCTIONS),
    ("Lists: mapping", lists::transform::FUNCTIONS),
    ("Lists: selecting", lists::select::FUNCTIONS),
    ("Lists: searching", lists::search::FUNCTIONS),
    ("Lists: ordering and sampling", lists::order::FUNCTIONS),
    ("Lists: combining", lists::combine::FUNCTIONS),
    ("Lists: summaries", lists::summary::FUNCTIONS),
    ("Lists: folds", lists::fold::FUNCTIONS),
    ("Dictionaries", dicts::FUNCTIONS),
    ("Dictionaries: changing entries", dicts::edit::FUNCTIONS),
    ("Sets", dicts::sets::FUNCTIONS),
    ("Structs", structs::FUNCTIONS),
    ("Structs and tuples, part by part", structs::statics::FUNCTIONS),
    ("Variants and tags", variants::FUNCTIONS),
    ("Types", types::constructors::FUNCTIONS),
    ("Type handles", types::handles::FUNCTIONS),
    ("Callables", types::callable::FUNCTIONS),
    ("Serialization", types::pickle::FUNCTIONS),
    ("Code generation", codegen::FUNCTIONS),
    ("Aggregates", aggregates::FUNCTIONS),
    ("Aggregation factories", aggregates::factory::FUNCTIONS),
    ("Histogram", aggregates::histogram::FUNCTIONS),
    ("Windows", windows::FUNCTIONS),
    ("Current time and zones", datetime::clock::FUNCTIONS),
    ("DateTime: splitting and making", datetime::resource::FUNCTIONS),
    ("DateTime: parts", datetime::parts::FUNCTIONS),
    ("DateTime: updating and shifting", datetime::update::FUNCTIONS),
    ("DateTime: periods", datetime::bounds::FUNCTIONS),
    ("DateTime: counts of units", datetime::units::FUNCTIONS),
    ("DateTime: formatting", datetime::format::FUNCTIONS),
    ("DateTime: parsing by a pattern", datetime::parse::FUNCTIONS),
    ("DateTime: parsing standard formats", datetime::standards::FUNCTIONS),
    ("String: searching", strings::search::FUNCTIONS),
    ("String: editing", strings::edit::FUNCTIONS),
    ("String: splitting and joining", strings::lists::FUNCTIONS),
    ("String: case and white space", strings::ascii::FUNCTIONS),
    ("String: encodings", strings::codecs::FUNCTIONS),
    ("String: formatting", strings::formatting::FUNCTIONS),
    ("Compress and Decompress", strings::compression::FUNCTIONS),
    ("Dsv", dsv::FUNCTIONS),
    ("Unicode: parts of a text", unicode::parts::FUNCTIONS),
    ("Unicode: case and normalization", unicode::forms::FUNCTIONS),
    ("Unicode: character classes", unicode::classes::FUNCTIONS),
    ("Unicode: transliteration and folding", unicode::folding::FUNCTIONS),
    ("Unicode: numbers", unicode::numbers::FUNCTIONS),
    ("Url: parts", urls::parts::FUNCTIONS),
    ("Url: domains", urls::domains::FUNCTIONS),
    ("Url: parsing and normalizing", urls::parse::FUNCTIONS),
    ("Url: queries and escapes", urls::query::FUNCTIONS),
    ("Url: Punycode", urls::punycode::FUNCTIONS),
    ("Re2", patterns::re2::FUNCTIONS),
    ("Pire and Hyperscan", patterns::scanners::FUNCTIONS),
    ("Yson: making nodes", documents::parsing::FUNCTIONS),
    ("Yson: looking up", documents::lookups::FUNCTIONS),
    ("Yson: converting", documents::conversions::FUNCTIONS),
    ("Yson: taking without converting", documents::exact::FUNCTIONS),
    ("Yson: inspecting", documents::inspection::FUNCTIONS),
    ("Yson: walking", documents::events::FUNCTIONS),
    ("Yson: serializing", documents::serializing::FUNCTIONS),
    ("Yson: options", documents::options::FUNCTIONS),
    ("Columns outside the schema", documents::weak_field::FUNCTIONS),
    ("Math", math::FUNCTIONS),
    ("Digest", digest::FUNCTIONS),
    ("Ip", ip::FUNCTIONS),
    ("From ClickHouse", clickhouse::FUNCTIONS),
];
