//! Arrow IPC files, also known as Feather 2.

mod messages;
mod table;
mod writer;

pub use table::open;
pub use writer::Writer;
