//! Appends YSON to a buffer, as binary, text or indented text.

use super::{Error, Parser, Token, marker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    Binary,
    Text,
    /// Text with one item a line, indented by four spaces.
    Pretty,
}

impl Style {
    /// Appends what follows each row of a table.
    pub fn end_row(self, out: &mut Vec<u8>) {
        out.push(b';');
        out.extend((self != Self::Binary).then_some(b'\n'));
    }
}

/// Writes one value. Inside a list, [`item`](Self::item) comes before each value; inside a map or
/// attributes, [`key`](Self::key) does.
pub struct Writer<'a> {
    out: &'a mut Vec<u8>,
    style: Style,
    /// What follows the last item of a container.
    terminator: &'static [u8],
    depth: usize,
    /// Whether the innermost open container has no item yet.
    empty: bool,
}

impl<'a> Writer<'a> {
    /// Puts `;` between items, as YQL's functions do.
    pub fn new(out: &'a mut Vec<u8>, style: Style) -> Self {
        Self {
            out,
            style,
            terminator: b"",
            depth: 0,
            empty: false,
        }
    }

    /// Puts `;` after every item, as YTsaurus does in the rows of a table.
    pub fn for_rows(out: &'a mut Vec<u8>, style: Style) -> Self {
        Self {
            terminator: b";",
            ..Self::new(out, style)
        }
    }

    pub fn entity(&mut self) {
        self.out.push(b'#');
    }

    pub fn bool(&mut self, value: bool) {
        self.put(match (self.style, value) {
            (Style::Binary, true) => &[marker::TRUE],
            (Style::Binary, false) => &[marker::FALSE],
            (_, true) => b"%true",
            (_, false) => b"%false",
        });
    }

    pub fn int64(&mut self, value: i64) {
        match self.style {
            Style::Binary => self.varint(marker::INT64, zigzag(value)),
            _ => self.put(itoa::Buffer::new().format(value).as_bytes()),
        }
    }

    pub fn uint64(&mut self, value: u64) {
        if self.style == Style::Binary {
            return self.varint(marker::UINT64, value);
        }
        self.put(itoa::Buffer::new().format(value).as_bytes());
        self.out.push(b'u');
    }

    pub fn double(&mut self, value: f64) {
        if self.style == Style::Binary {
            self.out.push(marker::DOUBLE);
            return self.put(&value.to_le_bytes());
        }
        if !value.is_finite() {
            self.out.push(b'%');
        }
        let start = self.out.len();
        crate::types::text::write_double(value, self.out);
        let looks_whole = |byte: &u8| matches!(byte, b'-' | b'0'..=b'9');
        if self.out[start..].iter().all(looks_whole) {
            self.out.push(b'.');
        }
    }

    pub fn string(&mut self, mut text: &[u8]) {
        if self.style == Style::Binary {
            self.varint(marker::STRING, zigzag(text.len() as i64));
            return self.put(text);
        }
        let is_special = |byte: &u8| matches!(byte, ..b' ' | b'"' | b'\\' | 0x7F..);
        self.out.push(b'"');
        while let Some(stop) = text.iter().position(is_special) {
            self.put(&text[..stop]);
            self.escape(text[stop], text.get(stop + 1).copied().unwrap_or_default());
            text = &text[stop + 1..];
        }
        self.put(text);
        self.out.push(b'"');
    }

    pub fn begin_list(&mut self) {
        self.open(b'[');
    }

    pub fn item(&mut self) {
        if !std::mem::take(&mut self.empty) {
            self.out.push(b';');
        }
        self.new_line();
    }

    pub fn end_list(&mut self) {
        self.close(b']');
    }

    pub fn begin_map(&mut self) {
        self.open(b'{');
    }

    pub fn key(&mut self, key: &[u8]) {
        self.item();
        self.string(key);
        self.put(match self.style {
            Style::Pretty => b" = ",
            _ => b"=",
        });
    }

    pub fn end_map(&mut self) {
        self.close(b'}');
    }

    pub fn begin_attributes(&mut self) {
        self.open(b'<');
    }

    /// The value that they belong to comes next.
    pub fn end_attributes(&mut self) {
        self.close(b'>');
        if self.style == Style::Pretty {
            self.out.push(b' ');
        }
    }

    /// The opening of a container is no scalar, and writes nothing.
    #[inline]
    pub fn scalar(&mut self, token: &Token<'_>) {
        match *token {
            Token::Entity => self.entity(),
            Token::Bool(value) => self.bool(value),
            Token::Int64(value) => self.int64(value),
            Token::Uint64(value) => self.uint64(value),
            Token::Double(value) => self.double(value),
            Token::String(ref text) => self.string(text),
            Token::List | Token::Map | Token::Attributes => {}
        }
    }

    /// Writes the parser's next value, in this writer's style.
    pub fn copy(&mut self, parser: &mut Parser<'_>) -> Result<(), Error> {
        match parser.start()? {
            Token::List => {
                self.begin_list();
                while parser.next_item()? {
                    self.item();
                    self.copy(parser)?;
                }
                self.end_list();
            }
            Token::Map => {
                self.begin_map();
                while let Some(key) = parser.next_key()? {
                    self.key(&key);
                    self.copy(parser)?;
                }
                self.end_map();
            }
            Token::Attributes => {
                self.begin_attributes();
                while let Some(key) = parser.next_attribute()? {
                    self.key(&key);
                    self.copy(parser)?;
                }
                self.end_attributes();
                self.copy(parser)?;
            }
            scalar => self.scalar(&scalar),
        }
        Ok(())
    }

    fn put(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    fn open(&mut self, bracket: u8) {
        self.out.push(bracket);
        self.depth += 1;
        self.empty = true;
    }

    fn close(&mut self, bracket: u8) {
        self.depth -= 1;
        if !std::mem::take(&mut self.empty) {
            self.put(self.terminator);
            self.new_line();
        }
        self.out.push(bracket);
    }

    fn new_line(&mut self) {
        if self.style == Style::Pretty {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 4 * self.depth, b' ');
        }
    }

    fn varint(&mut self, marker: u8, mut value: u64) {
        self.out.push(marker);
        while value >= 0x80 {
            self.out.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.out.push(value as u8);
    }

    /// Picks the shortest escape that the `next` byte cannot be taken to continue.
    fn escape(&mut self, byte: u8, next: u8) {
        let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
        self.out.push(b'\\');
        match byte {
            b'"' | b'\\' => self.out.push(byte),
            b'\t' => self.out.push(b't'),
            b'\n' => self.out.push(b'n'),
            b'\r' => self.out.push(b'r'),
            ..=7 if !matches!(next, b'0'..=b'7') => self.out.push(digit(byte)),
            _ if next.is_ascii_hexdigit() => {
                self.put(&[byte >> 6, (byte >> 3) & 7, byte & 7].map(digit));
            }
            _ => self.put(&[b'x', digit(byte >> 4), digit(byte & 15)]),
        }
    }
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}
