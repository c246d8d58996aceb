//! Writes text files, and adds rows to the text of one without reading them as values.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::write::GzEncoder;
use parking_lot::Mutex;

use super::Text;
use crate::columns::Batch;
use crate::formats::delimited::{Separator, is_bare};
use crate::formats::new_file::NewFile;
use crate::formats::output::{self, Format};
use crate::formats::text::Source;
use crate::formats::{Compression, Encoder, Location, Table, copy};
use crate::types::Member;
use crate::{Diagnostic, Result, interrupt};

/// A file that several encoders write in turn.
#[derive(Clone)]
struct Output {
    compressor: Arc<Mutex<Compressor>>,
    /// Whether the last line so far is a row of NULLs.
    ends_bare: Arc<AtomicBool>,
}

enum Compressor {
    None(BufWriter<NewFile>),
    Gzip(Box<GzEncoder<NewFile>>),
    Zstd(zstd::Encoder<'static, NewFile>),
}

struct TextFile(Box<dyn Encoder>, Output);

/// The bytes at the ends of a text that are not blank, each with its offset.
#[derive(Default)]
struct Ends {
    first: Option<u8>,
    last_two: [Option<(u64, u8)>; 2],
    ends_line: bool,
}

pub fn create(
    path: &Path,
    text: Text,
    compression: Compression,
    columns: &[Member],
) -> Result<Box<dyn Encoder>> {
    let out = Output::create(path, compression)?;
    let encoder = output::encoder(notation(text), Box::new(out.clone()), columns);
    Ok(Box::new(TextFile(encoder, out)))
}

pub fn assemble(
    path: &Path,
    (text, compression): (Text, Compression),
    columns: &[Member],
    start: Option<&Location>,
    tables: &[Arc<dyn Table>],
) -> Result<()> {
    let mut out = Output::create(path, compression)?;
    let continued = start
        .map(|file| copy_start(file, text, &mut out))
        .transpose()?
        .flatten();
    let (text, mut rows) = continued.unwrap_or((text, 0));
    if continued.is_none() && matches!(text, Text::Delimited(_)) {
        output::encoder(notation(text), Box::new(out.clone()), columns).finish()?;
    }
    for table in tables {
        let mut encoder = output::continuation(text, Box::new(out.clone()), table.columns(), rows);
        copy(table.clone(), &mut *encoder)?;
        rows += table.estimated_rows();
    }
    output::continuation(text, Box::new(out.clone()), columns, rows).finish()?;
    out.finish()
}

fn notation(text: Text) -> Format {
    match text {
        Text::Delimited(Separator::Comma) => Format::Csv,
        Text::Delimited(Separator::Tab) => Format::Tsv,
        Text::JsonLines => Format::Jsonl,
        Text::Json => Format::Json,
        Text::Yson => Format::Yson,
    }
}

/// Copies a text up to where another row can follow. Unless it is blank, gives the notation of
/// that row and whether there are rows before it.
fn copy_start(file: &Location, text: Text, out: &mut Output) -> Result<Option<(Text, u64)>> {
    let (source, head) = Source::open(file, 4)?;
    let unreadable = |error| Diagnostic::io(file.path(), error);
    let ends = Ends::find(source.reader()?, head.start()).map_err(unreadable)?;
    interrupt::check()?;
    let [before_last, Some((last_at, last))] = ends.last_two else {
        return Ok(None);
    };
    let line_break = if ends.ends_line { "" } else { "\n" };
    let (text, length, joint) = match text {
        Text::Json | Text::JsonLines if ends.first == Some(b'[') => match before_last {
            Some((_, b'[')) if last == b']' => return Ok(Some((Text::Json, 0))),
            Some((at, b'}')) if last == b']' => (Text::Json, at + 1, ""),
            _ => {
                return Err(Diagnostic::invalid("the array of rows is not closed")
                    .context(file.path().display()));
            }
        },
        Text::Json => (Text::JsonLines, u64::MAX, line_break),
        Text::Yson if last != b';' => (text, last_at + 1, ";\n"),
        _ => (text, u64::MAX, line_break),
    };
    io::copy(
        &mut source.reader()?.take(length).chain(joint.as_bytes()),
        out,
    )
    .map_err(failure)?;
    Ok(Some((text, 1)))
}

impl Ends {
    fn find(text: impl Read, skip: usize) -> io::Result<Self> {
        let (mut text, mut ends) = (BufReader::with_capacity(1 << 16, text), Self::default());
        let mut offset = io::copy(&mut text.by_ref().take(skip as u64), &mut io::sink())?;
        loop {
            let chunk = text.fill_buf()?;
            let Some(last) = chunk.last() else {
                return Ok(ends);
            };
            ends.ends_line = *last == b'\n';
            ends.first = ends
                .first
                .or_else(|| chunk.trim_ascii_start().first().copied());
            let filled = chunk
                .iter()
                .enumerate()
                .rev()
                .filter(|(_, byte)| !byte.is_ascii_whitespace());
            for (at, &byte) in Vec::from_iter(filled.take(2)).into_iter().rev() {
                ends.last_two = [ends.last_two[1], Some((offset + at as u64, byte))];
            }
            let length = chunk.len();
            text.consume(length);
            offset += length as u64;
        }
    }
}

impl Encoder for TextFile {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.0.write(batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.0.finish()?;
        self.1.finish()
    }
}

impl Output {
    fn create(path: &Path, compression: Compression) -> Result<Self> {
        let file = NewFile::create(path).map_err(|e| Diagnostic::io(path, e))?;
        let compressor = match compression {
            Compression::None => Compressor::None(BufWriter::new(file)),
            Compression::Gzip => {
                Compressor::Gzip(GzEncoder::new(file, flate2::Compression::new(3)).into())
            }
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(file, 0).map_err(failure)?;
                encoder.include_checksum(true).map_err(failure)?;
                Compressor::Zstd(encoder)
            }
        };
        Ok(Self {
            compressor: Arc::new(Mutex::new(compressor)),
            ends_bare: Arc::default(),
        })
    }

    fn finish(mut self) -> Result<()> {
        // Bare separators at the very end would be read as the unused rows of a spreadsheet.
        if self.ends_bare.load(Ordering::Relaxed) {
            self.write_all(b"\n").map_err(failure)?;
        }
        let finished = match &mut *self.compressor.lock() {
            Compressor::None(file) => file.flush(),
            Compressor::Gzip(encoder) => encoder.try_finish(),
            Compressor::Zstd(encoder) => encoder.do_finish(),
        };
        finished.map_err(failure)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(lines) = bytes.strip_suffix(b"\n") {
            let last = lines
                .rsplit(|&byte| byte == b'\n')
                .next()
                .unwrap_or_default();
            self.ends_bare.store(
                is_bare(last, b',') || is_bare(last, b'\t'),
                Ordering::Relaxed,
            );
        }
        match &mut *self.compressor.lock() {
            Compressor::None(file) => file.write(bytes),
            Compressor::Gzip(encoder) => encoder.write(bytes),
            Compressor::Zstd(encoder) => encoder.write(bytes),
        }
    }

    /// Nobody reads the file before [`Output::finish`].
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn failure(error: io::Error) -> Diagnostic {
    Diagnostic::io("cannot write the rows", error)
}
