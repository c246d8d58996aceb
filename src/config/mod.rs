//! Folders and settings.

mod pragmas;

pub use pragmas::Pragmas;
