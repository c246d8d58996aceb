//! The data on standard input, as a table.

use std::fs::File;
use std::io::{IsTerminal, Read, Seek};
use std::os::fd::AsRawFd;
use std::sync::{Arc, OnceLock};

use super::delimited::Separator;
use super::file::{self, Format, Text};
use super::{Compression, Location, ReadOptions, Table};
use crate::{Diagnostic, Result, interrupt};

const NAME: &str = "stdin";
const COPY_BYTES: u64 = 8 << 20;
const PEEK_BYTES: u64 = 4096;

/// It is copied to a file without a name when first read, since types need a second look.
#[derive(Default)]
pub struct Piped(OnceLock<Result<File>>);

impl Piped {
    /// Whether a table's name stands for standard input, perhaps with an extension for its format.
    pub fn is_named(name: &str) -> bool {
        let stem = Format::split(name).map_or(name, |(stem, _)| stem);
        matches!(stem, NAME | "-" | "/dev/stdin")
    }

    pub fn open(self: &Arc<Self>, name: &str, options: &ReadOptions) -> Result<Arc<dyn Table>> {
        let copy = self.0.get_or_init(copy_input).as_ref();
        let path = format!("/dev/fd/{}", copy.map_err(Clone::clone)?.as_raw_fd());
        let owner = self.clone();
        let reopen = move || {
            let _keeps_the_descriptor_open = &owner;
            let mut file = File::open(&path)?;
            file.rewind().map(|()| file)
        };
        let format = match Format::split(name) {
            Some((_, format)) => format,
            None => format_of(&reopen).map_err(failure)?,
        };
        let shown = format!("{NAME}.{format}").into();
        let location = Location::moving(shown, move |_| reopen().map_err(failure));
        file::open(&location, format, options)
    }
}

fn copy_input() -> Result<File> {
    if std::io::stdin().is_terminal() {
        let error = Diagnostic::invalid("nothing is piped to standard input");
        return Err(error.hint("as in: cat visits.csv | yql -c 'SELECT * FROM stdin'"));
    }
    let mut file = tempfile::tempfile().map_err(failure)?;
    let mut copy = || std::io::copy(&mut std::io::stdin().lock().take(COPY_BYTES), &mut file);
    while copy().map_err(failure)? > 0 {
        interrupt::check()?;
    }
    Ok(file)
}

fn format_of(open: &impl Fn() -> std::io::Result<File>) -> std::io::Result<Format> {
    let peek = |reader: &mut dyn Read| {
        let mut start = Vec::new();
        reader.take(PEEK_BYTES).read_to_end(&mut start)?;
        std::io::Result::Ok(start)
    };
    let (start, compression) = match &peek(&mut open()?)?[..] {
        [b'P', b'A', b'R', b'1', 0x15, ..] => return Ok(Format::Parquet),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xFF, 0xFF, 0xFF, 0xFF, ..] => {
            return Ok(Format::Arrow);
        }
        [b'P', b'K', 3, 4, ..] => return Ok(Format::Xlsx),
        [0x1F, 0x8B, ..] => {
            let mut text = flate2::read::MultiGzDecoder::new(open()?);
            (peek(&mut text)?, Compression::Gzip)
        }
        [0x28, 0xB5, 0x2F, 0xFD, ..] => {
            (peek(&mut zstd::Decoder::new(open()?)?)?, Compression::Zstd)
        }
        plain => (plain.to_vec(), Compression::None),
    };
    let start = start.trim_prefix("\u{FEFF}".as_bytes());
    let text = match start.trim_ascii_start() {
        [b'{', rest @ ..] if is_yson_entry(rest.trim_ascii_start()) => Text::Yson,
        [b'{', ..] => Text::JsonLines,
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b']', ..]) => Text::Json,
        _ => Text::Delimited(Separator::Comma),
    };
    Ok(Format::Text(text, compression))
}

/// Whether a key is bare, or is followed by `=`.
fn is_yson_entry(entry: &[u8]) -> bool {
    let mut strings = serde_json::Deserializer::from_slice(entry).into_iter::<String>();
    match strings.next() {
        Some(Ok(_)) => entry[strings.byte_offset()..]
            .trim_ascii_start()
            .starts_with(b"="),
        _ => !matches!(entry, [] | [b'}' | b'"', ..]),
    }
}

fn failure(error: std::io::Error) -> Diagnostic {
    Diagnostic::io("standard input", error)
}
