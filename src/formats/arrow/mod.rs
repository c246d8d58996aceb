//! Arrow IPC files, also known as Feather 2.

mod messages;
mod stream;
mod table;
mod writer;

pub use messages::stream_length;
pub use stream::{Texts, stream_writer, write_stream};
pub use table::{open, read_stream};
pub use writer::Writer;
