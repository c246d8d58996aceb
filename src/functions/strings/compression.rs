//! The Compress, Decompress and TryDecompress modules.

use std::io::{self, Read};

use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder};

use super::shapes::Buffer;
use crate::functions::rows::MAX_STRING_BYTES;
use crate::functions::{Function, builtins};
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Compresses with gzip, at a level up to 9.
    "Compress::Gzip"(text: &[u8], level: u8) -> Result<Buffer> {
        contents(GzEncoder::new(text, deflate_level(level)))
    }
    example "Decompress::Gzip(Compress::Gzip('text', 6))" => "text";

    /// Compresses with zlib, at a level up to 9.
    "Compress::Zlib"(text: &[u8], level: u8) -> Result<Buffer> {
        contents(ZlibEncoder::new(text, deflate_level(level)))
    }
    example "Decompress::Zlib(Compress::Zlib('text', 6))" => "text";

    /// Compresses with Brotli, at a level up to 11.
    "Compress::Brotli"(text: &[u8], level: u8) -> Result<Buffer> {
        let level = level.min(11).into();
        contents(brotli::CompressorReader::new(text, BROTLI_BUFFER, level, BROTLI_WINDOW_BITS))
    }
    example "Decompress::Brotli(Compress::Brotli('text', 1))" => "text";

    /// Compresses with Zstandard, at a level up to 22.
    "Compress::Zstd"(text: &[u8], level: u8) -> Result<Vec<u8>> {
        zstd::bulk::compress(text, level.into()).map_err(failure)
    }
    example "Decompress::Zstd(Compress::Zstd('text', 3))" => "text";

    /// Compresses with Snappy.
    "Compress::Snappy"(text: &[u8]) -> Result<Vec<u8>> {
        snap::raw::Encoder::new().compress_vec(text).map_err(failure)
    }
    example "Decompress::Snappy(Compress::Snappy('text'))" => "text";

    /// Decompresses gzip, or fails the query.
    "Decompress::Gzip"(data: &[u8]) -> Result<Buffer> { contents(MultiGzDecoder::new(data)) }
    example "Decompress::Gzip(Compress::Gzip('text', 6))" => "text";

    /// Decompresses zlib, or fails the query.
    "Decompress::Zlib"(data: &[u8]) -> Result<Buffer> { contents(ZlibDecoder::new(data)) }
    example "Decompress::Zlib(String::HexDecode('789CAB000000790079'))" => "x";

    /// Decompresses Brotli, or fails the query.
    "Decompress::Brotli"(data: &[u8]) -> Result<Buffer> { from_brotli(data) }
    example "Decompress::Brotli(Compress::Brotli('text', 1))" => "text";

    /// Decompresses Zstandard, or fails the query.
    "Decompress::Zstd"(data: &[u8]) -> Result<Buffer> { from_zstd(data) }
    example "Decompress::Zstd(Compress::Zstd('text', 3))" => "text";

    /// Decompresses Snappy, or fails the query.
    "Decompress::Snappy"(data: &[u8]) -> Result<Vec<u8>> { from_snappy(data) }
    example r"Decompress::Snappy('\x01\x00x')" => "x";

    /// Decompresses gzip, or gives NULL.
    "TryDecompress::Gzip"(data: &[u8]) -> Option<Buffer> { contents(MultiGzDecoder::new(data)).ok() }
    example "TryDecompress::Gzip('text')" => "NULL";

    /// Decompresses zlib, or gives NULL.
    "TryDecompress::Zlib"(data: &[u8]) -> Option<Buffer> { contents(ZlibDecoder::new(data)).ok() }
    example "TryDecompress::Zlib('text')" => "NULL";

    /// Decompresses Brotli, or gives NULL.
    "TryDecompress::Brotli"(data: &[u8]) -> Option<Buffer> { from_brotli(data).ok() }
    example "TryDecompress::Brotli('text')" => "NULL";

    /// Decompresses Zstandard, or gives NULL.
    "TryDecompress::Zstd"(data: &[u8]) -> Option<Buffer> { from_zstd(data).ok() }
    example "TryDecompress::Zstd('text')" => "NULL";

    /// Decompresses Snappy, or gives NULL.
    "TryDecompress::Snappy"(data: &[u8]) -> Option<Vec<u8>> { from_snappy(data).ok() }
    example "TryDecompress::Snappy('text')" => "NULL";
};

const BROTLI_BUFFER: usize = 4096;
const BROTLI_WINDOW_BITS: u32 = 22;

fn deflate_level(level: u8) -> Compression {
    Compression::new(level.min(9).into())
}

fn from_brotli(data: &[u8]) -> Result<Buffer> {
    contents(brotli::Decompressor::new(data, BROTLI_BUFFER))
}

fn from_zstd(data: &[u8]) -> Result<Buffer> {
    contents(zstd::Decoder::with_buffer(data).map_err(failure)?)
}

fn from_snappy(data: &[u8]) -> Result<Vec<u8>> {
    check_length(snap::raw::decompress_len(data).map_err(failure)?)?;
    snap::raw::Decoder::new()
        .decompress_vec(data)
        .map_err(failure)
}

fn contents(reader: impl Read) -> Result<Buffer> {
    let mut out = Buffer::new();
    let length = reader
        .take(MAX_STRING_BYTES as u64 + 1)
        .read_to_end(&mut out);
    check_length(length.map_err(failure)?).map(|()| out)
}

fn check_length(length: usize) -> Result<()> {
    if length > MAX_STRING_BYTES {
        crate::bail!("the result is over the limit of 1 GiB for a string");
    }
    Ok(())
}

fn failure(error: impl Into<io::Error>) -> Diagnostic {
    Diagnostic::invalid(format!("the data is not in this format: {}", error.into()))
}
