//! Folders and settings.

mod file;
pub mod folders;
mod pragmas;

pub use file::Config;
pub use pragmas::Pragmas;
