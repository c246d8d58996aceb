//! Folders and settings.

mod file;
pub mod folders;
pub mod io;
pub mod memory;
mod pragmas;

pub use file::Config;
pub use pragmas::Pragmas;
