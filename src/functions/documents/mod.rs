//! YSON and JSON values: the Yson module, JSON_VALUE and its kin, and `WeakField`.
//!
//! A `Resource<'Yson2.Node'>` is held as valid YSON in any style, and is read by scanning it. Keys
//! are put in order, and repeated ones dropped, only where that shows.

pub mod conversions;
pub mod events;
pub mod exact;
mod extraction;
pub mod inspection;
pub mod lookups;
mod node;
pub mod options;
pub mod parsing;
mod path;
pub mod serializing;
mod sql_json;
pub mod weak_field;

pub use conversions::{cast, reread};
pub use lookups::member;
pub use node::node_type;
pub use parsing::implicit;
pub use serializing::normal_json;
pub use sql_json::{JsonCall, JsonFallback, JsonFunction, json_call};
