//! A String result that is built on the stack, for hashes, addresses and the like.

use std::fmt::{self, Display, Write};

use arrayvec::ArrayVec;

use super::rows::bytes_output;
use crate::types::Type;

/// At most 64 bytes. The functions that make one know that theirs fit.
#[derive(Default)]
pub struct ShortBytes(ArrayVec<u8, 64>);

bytes_output!(ShortBytes, Type::String, short => &short.0);

impl ShortBytes {
    pub fn new(bytes: &[u8]) -> Self {
        Self::default().and(bytes)
    }

    pub fn and(mut self, bytes: &[u8]) -> Self {
        self.0.try_extend_from_slice(bytes).expect("the bytes fit");
        self
    }

    pub fn text(value: impl Display) -> Self {
        let mut text = Self::default();
        write!(text, "{value}").expect("the text fits");
        text
    }
}

impl Write for ShortBytes {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let added = self.0.try_extend_from_slice(text.as_bytes());
        added.map_err(|_| fmt::Error)
    }
}
