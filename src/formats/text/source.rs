//! Gets at the text of a file, through its compression and its byte order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use memmap2::Mmap;
use polars_buffer::Buffer;

use super::Fault;
use super::transcoder::Transcoder;
use crate::formats::location::Stamp;
use crate::formats::{Compression, FileHints, Findings, Location, Note};
use crate::types::Type;
use crate::{Diagnostic, Result, interrupt};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A text file as it was when first opened. It holds no descriptor.
pub struct Source {
    location: Location,
    content: Content,
    /// Where the text ends for us, if a footer follows.
    end: Option<usize>,
}

enum Content {
    File {
        stamp: Stamp,
        compression: Compression,
        encoding: &'static Encoding,
    },
    /// Text that was made from a file of another kind.
    Converted(Buffer<u8>),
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
        Self::open_as(location, length, &FileHints::NONE)
    }

    /// The same, for a file whose encoding or footer the script may have stated.
    pub fn open_as(location: &Location, length: usize, hints: &FileHints) -> Result<(Self, Head)> {
        let (stamp, compression) = (location.open()?.1, Compression::of_path(location.path()));
        let in_encoding = |encoding| {
            let content = Content::File {
                stamp,
                compression,
                encoding,
            };
            Self {
                location: location.clone(),
                content,
                end: None,
            }
        };
        let source = in_encoding(UTF_8);
        let head = source.head(length)?;
        let marked = Encoding::for_bom(&head.text).map(|(encoding, _)| encoding);
        match marked.or(hints.encoding).unwrap_or(UTF_8) {
            encoding if encoding == UTF_8 && hints.skip_footer.is_none() => Ok((source, head)),
            encoding => in_encoding(encoding).with_head(length, hints),
        }
    }

    pub fn converted(
        location: &Location,
        text: Vec<u8>,
        length: usize,
        hints: &FileHints,
    ) -> Result<(Self, Head)> {
        let content = Content::Converted(text.into());
        Self {
            location: location.clone(),
            content,
            end: None,
        }
        .with_head(length, hints)
    }

    fn with_head(mut self, length: usize, hints: &FileHints) -> Result<(Self, Head)> {
        if let Some(lines @ 1..) = hints.skip_footer {
            self.end = Some(self.footer_start(lines)?);
        }
        let head = self.head(length)?;
        Ok((self, head))
    }

    /// Where the given number of last lines start, not counting blank ones.
    fn footer_start(&self, lines: usize) -> Result<usize> {
        let (mut starts, mut offset) = (std::collections::VecDeque::new(), 0);
        for line in BufReader::new(self.reader()?).split(b'\n') {
            interrupt::check()?;
            let line = line.map_err(|error| self.io_error(error))?;
            if !line.trim_ascii().is_empty() {
                starts.push_back(offset);
                starts.drain(..starts.len().saturating_sub(lines));
            }
            offset += line.len() + 1;
        }
        Ok(starts.front().copied().unwrap_or(0))
    }

    /// The last bytes of the text, where they can be had without reading all the rest.
    pub fn tail(&self, head: &Head, length: usize) -> Result<Vec<u8>> {
        let last = |text: &[u8]| text[text.len().saturating_sub(length)..].to_vec();
        match &self.content {
            _ if head.is_whole => Ok(last(&head.text)),
            Content::Converted(text) => Ok(last(&text[..self.size()])),
            Content::File { stamp, .. } if self.is_plain() => {
                let mut tail = vec![0; length.min(self.size())];
                let start = (self.size() - tail.len()) as u64;
                let read = self.file(*stamp)?.read_exact_at(&mut tail, start);
                read.map(|()| tail).map_err(|error| self.io_error(error))
            }
            Content::File { .. } => Ok(Vec::new()),
        }
    }

    /// What is known so far of a file whose columns can all be read as `widest`.
    pub fn findings(&self, widest: Type) -> Findings {
        let mut findings = Findings {
            widest,
            hints: vec!["encoding", "skip_footer"],
            notes: Vec::new(),
        };
        if let Content::File { encoding, .. } = self.content
            && encoding != UTF_8
        {
            findings
                .notes
                .push(Note::Fact(format!("the encoding is {}", encoding.name())));
        }
        findings
    }

    pub fn head(&self, length: usize) -> Result<Head> {
        let mut text = Vec::with_capacity(length.min(self.size()) + 1);
        let is_whole = self.read_more(&mut self.reader()?, length, &mut text)? < length;
        Ok(Head { text, is_whole })
    }

    /// The size of the file, which is that of its text only if it [`Self::is_plain`].
    pub(super) fn size(&self) -> usize {
        let size = match &self.content {
            Content::File { stamp, .. } => usize::try_from(stamp.size).unwrap_or(usize::MAX),
            Content::Converted(text) => text.len(),
        };
        size.min(self.end.unwrap_or(size))
    }

    pub(super) fn identity(&self) -> Option<u128> {
        match self.content {
            Content::File { stamp, .. } => self.location.identity(stamp),
            Content::Converted(_) => None,
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self.content, Content::File { compression: Compression::None, encoding, .. } if encoding == UTF_8)
    }

    pub(super) fn map(&self) -> Result<Mmap> {
        let Content::File { stamp, .. } = self.content else {
            return Err(Diagnostic::bug("converted text was taken for a plain file"));
        };
        let map = crate::formats::mapping::map(&self.file(stamp)?, self.size(), self.path());
        map.map_err(|error| self.io_error(error))
    }

    /// The text, in UTF-8.
    pub fn reader(&self) -> Result<Box<dyn Read + Send>> {
        let reader: Box<dyn Read + Send> = match self.content {
            Content::Converted(ref text) => Box::new(Cursor::new(text.clone())),
            Content::File {
                stamp,
                compression,
                encoding,
            } => {
                let file = self.file(stamp)?.take(stamp.size);
                let bytes: Box<dyn Read + Send> = match compression {
                    _ if stamp.size == 0 => Box::new(file),
                    Compression::None => Box::new(file),
                    Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
                    Compression::Zstd => {
                        Box::new(zstd::Decoder::new(file).map_err(|e| self.io_error(e))?)
                    }
                };
                if encoding == UTF_8 {
                    bytes
                } else {
                    Box::new(Transcoder::new(bytes, encoding))
                }
            }
        };
        Ok(match self.end {
            Some(end) => Box::new(reader.take(end as u64)),
            None => reader,
        })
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

    pub fn path(&self) -> &Path {
        self.location.path()
    }

    fn file(&self, stamp: Stamp) -> Result<File> {
        self.location.reopen(stamp)
    }

    fn io_error(&self, error: io::Error) -> Diagnostic {
        let error = match error.downcast::<Diagnostic>() {
            Ok(ours) => ours,
            Err(error) if error.raw_os_error().is_none() && !self.is_plain() => {
                Diagnostic::invalid(format!("cannot decompress the file: {error}"))
            }
            Err(error) => return Diagnostic::io(self.path(), error),
        };
        error.context(self.path().display())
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
        Self::new(at, "the text is not in the UTF-8 encoding").hint(
            "name its encoding, as in WITH encoding = 'windows-1252', 'windows-1251' or 'utf-16le'",
        )
    }
}
