//! Scripts that speak ClickHouse's protocols: functions, dictionaries and tables.

mod dictionary;
mod function;
mod script;
mod settings;
mod table;
mod xml;

pub use dictionary::Dictionary;
pub use function::ExecutableFunction;
pub use script::Script;
pub use settings::{Command, Settings};
pub use table::{Feed, ScriptTable};
pub(super) use xml::Element;
