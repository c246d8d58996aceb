//! Child processes and their pools.
//!
//! A [`Program`] is spawned into a [`Process`], whose pipes are plain readers and writers that
//! also obey time-outs and Ctrl-C. Dropping a process ends it and everything that it started.

mod catalog;
mod configured;
mod executable;
mod group;
mod pipe;
mod pool;
mod process;
mod program;
mod python;
mod stderr;
mod stored;
#[cfg(test)]
mod tests;

pub use catalog::{Catalog, Listed};
pub use executable::{
    Command, Dictionary, ExecutableFunction, Feed, Script, ScriptTable, Settings,
};
pub use pipe::{Input, Output};
pub use process::{Process, Task};
pub use program::{Program, Timeouts};
pub use python::PythonFunction;
pub use stderr::Stderr;
pub use stored::StoredFunction;
