//! YSON, the data format of YTsaurus: single values, and tables of typed rows.

mod collector;
mod decimal;
mod decode;
mod encode;
mod json;
mod node;
mod options;
mod parser;
mod shape;
mod table;
#[cfg(test)]
mod tests;
mod writer;

pub use collector::Collector;
pub(super) use decimal::bytes as decimal_bytes;
pub use decode::read_values;
pub(super) use encode::Rows;
pub use encode::{Modes, to_nodes};
pub use json::{JsonSpelling, write_json};
pub use node::{Map, Node};
pub use options::Options;
pub use parser::{Error, NextKey, Parser, Token};
pub use table::{last_row_end, open};
pub use writer::{Style, Writer};

/// How deep lists, maps and attributes may nest.
pub const MAX_DEPTH: usize = 256;

/// The first byte of each binary scalar.
mod marker {
    pub const STRING: u8 = 1;
    pub const INT64: u8 = 2;
    pub const DOUBLE: u8 = 3;
    pub const FALSE: u8 = 4;
    pub const TRUE: u8 = 5;
    pub const UINT64: u8 = 6;
}

/// Checks that `yson` is exactly one value.
pub fn validate(yson: &[u8]) -> Result<(), Error> {
    let mut parser = Parser::new(yson);
    parser.skip()?;
    parser.finish()
}

/// Appends the one value in `yson` to `out`, in the given style. A failure appends nothing.
pub fn restyle(yson: &[u8], style: Style, out: &mut Vec<u8>) -> Result<(), Error> {
    let (mut parser, start) = (Parser::new(yson), out.len());
    let copied = Writer::new(out, style).copy(&mut parser);
    copied
        .and_then(|()| parser.finish())
        .inspect_err(|_| out.truncate(start))
}
