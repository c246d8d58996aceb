//! Child processes and their pools.
//!
//! A [`Program`] is spawned into a [`Process`], whose pipes are plain readers and writers that
//! also obey time-outs and Ctrl-C. Dropping a process ends it and everything that it started.

mod group;
mod pipe;
mod process;
mod program;
mod stderr;
#[cfg(test)]
mod tests;

pub use pipe::{Input, Output};
pub use process::{Process, Task};
pub use program::{Program, Timeouts};
pub use stderr::Stderr;
