//! Gets at the text of a file, through its compression and its byte order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use memmap2::Mmap;

use super::Fault;
use crate::formats::location::Stamp;
use crate::formats::{Compression, Location};
use crate::{Diagnostic, Result, bail};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A text file as it was when first opened. It holds no descriptor.
pub struct Source {
    location: Location,
    stamp: Stamp,
    compression: Compression,
    encoding: &'static Encoding,
}

/// The start of a file's text.
#[derive(Default)]
pub struct Head {
    pub text: Vec<u8>,
    pub is_whole: bool,
}

impl Source {
    /// Opens a file, and reads about `length` bytes of its text.
    pub fn open(location: &Location, length: usize) -> Result<(Self, Head)> {
        let mut source = Self {
            location: location.clone(),
            stamp: location.open()?.1,
            compression: Compression::of_path(location.path()),
            encoding: UTF_8,
        };
        let mut head = source.head(length)?;
        if let Some((encoding, _)) = Encoding::for_bom(&head.text).filter(|bom| bom.0 != UTF_8) {
            source.encoding = encoding;
            head = source.head(length)?;
        }
        Ok((source, head))
    }

    pub fn head(&self, length: usize) -> Result<Head> {
        let mut text = Vec::with_capacity(length.min(self.size()) + 1);
        let is_whole = self.read_more(&mut self.reader()?, length, &mut text)? < length;
        Ok(Head { text, is_whole })
    }

    /// The size of the file, which is that of its text only if it [`Self::is_plain`].
    pub(super) fn size(&self) -> usize {
        usize::try_from(self.stamp.size).unwrap_or(usize::MAX)
    }

    pub(super) fn identity(&self) -> Option<u128> {
        self.location.identity(self.stamp)
    }

    pub(super) fn is_plain(&self) -> bool {
        self.compression == Compression::None && self.encoding == UTF_8
    }

    pub(super) fn map(&self) -> Result<Mmap> {
        // SAFETY: the mapping is only read, and every access is bounds-checked against its own
        // length. Like any mapping, it relies on nobody cutting the file short while it is read.
        let map = unsafe { Mmap::map(&self.file()?) }.map_err(|e| self.io_error(e))?;
        match map.len() == self.size() {
            true => Ok(map),
            false => Err(self.location.changed()),
        }
    }

    /// The text, in UTF-8.
    pub fn reader(&self) -> Result<Box<dyn Read + Send>> {
        let file = self.file()?.take(self.stamp.size);
        let mut reader: Box<dyn Read + Send> = match self.compression {
            _ if self.stamp.size == 0 => Box::new(file),
            Compression::None => Box::new(file),
            Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Compression::Zstd => Box::new(zstd::Decoder::new(file).map_err(|e| self.io_error(e))?),
        };
        if self.encoding == UTF_8 {
            return Ok(reader);
        }
        let (mut bytes, encoding) = (Vec::new(), self.encoding);
        self.read_more(&mut reader, usize::MAX, &mut bytes)?;
        let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(&bytes)
        else {
            let (path, name) = (self.path().display(), encoding.name());
            bail!("{path}: the text is not valid in its encoding, {name}");
        };
        Ok(Box::new(Cursor::new(text.into_owned())))
    }

    /// Appends `length` bytes, or fewer at the end of the text, and counts them.
    pub(super) fn read_more(
        &self,
        reader: &mut dyn Read,
        length: usize,
        text: &mut Vec<u8>,
    ) -> Result<usize> {
        let read = reader.take(length as u64).read_to_end(text);
        read.map_err(|error| self.io_error(error))
    }

    /// Names the file and the line of a fault, for which it reads the text up to there again.
    pub fn locate(&self, fault: Fault, line_break: u8) -> Diagnostic {
        let count_breaks = || -> Result<usize> {
            let (mut before, mut breaks) =
                (BufReader::new(self.reader()?.take(fault.at as u64)), 0);
            loop {
                let text = before.fill_buf().map_err(|error| self.io_error(error))?;
                if text.is_empty() {
                    return Ok(breaks);
                }
                breaks += memchr::memchr_iter(line_break, text).count();
                let length = text.len();
                before.consume(length);
            }
        };
        match count_breaks() {
            Ok(breaks) => {
                let place = format!("{}, line {}", self.path().display(), breaks + 1);
                fault.error.context(place)
            }
            Err(error) => error,
        }
    }

    pub(super) fn path(&self) -> &Path {
        self.location.path()
    }

    fn file(&self) -> Result<File> {
        self.location.reopen(self.stamp)
    }

    fn io_error(&self, error: io::Error) -> Diagnostic {
        let is_damage = self.compression != Compression::None && error.raw_os_error().is_none();
        match is_damage {
            true => Diagnostic::invalid(format!("cannot decompress the file: {error}"))
                .context(self.path().display()),
            false => Diagnostic::io(self.path(), error),
        }
    }
}

impl Head {
    /// Where the text starts after any byte order mark.
    pub fn start(&self) -> usize {
        BYTE_ORDER_MARK.len() * usize::from(self.text.starts_with(BYTE_ORDER_MARK))
    }
}

/// Refuses a text that is not UTF-8.
pub fn check_encoding(text: &[u8]) -> Result<(), Fault> {
    match simdutf8::compat::from_utf8(text) {
        Ok(_) => Ok(()),
        Err(error) => Err(Fault::wrong_encoding(error.valid_up_to())),
    }
}

impl Fault {
    pub fn wrong_encoding(at: usize) -> Self {
        Self::new(at, "the text is not in the UTF-8 encoding")
            .hint("save the file as UTF-8, or convert it, as in `iconv -f WINDOWS-1252 -t UTF-8`")
    }
}
