//! Arrow IPC files, also known as Feather 2.

mod messages;
mod stream;
mod table;
mod writer;

pub use stream::{Texts, stream_writer};
pub use table::open;
pub use writer::Writer;
