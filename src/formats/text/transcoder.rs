//! Reads text in another encoding as UTF-8. Unlike the usual readers, it replaces nothing.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::Diagnostic;

const BUFFER_BYTES: usize = 64 << 10;

pub struct Transcoder<R> {
    input: BufReader<R>,
    /// Gone once the input has ended.
    decoder: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
}

impl<R: Read> Transcoder<R> {
    pub fn new(input: R, encoding: &'static Encoding) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            decoder: Some(encoding.new_decoder_without_bom_handling()),
            decoded: Cursor::default(),
        }
    }
}

impl<R: Read> Read for Transcoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let (bytes, text) = (self.input.fill_buf()?, self.decoded.get_mut());
            let is_last = bytes.is_empty();
            text.resize(BUFFER_BYTES, 0);
            let (outcome, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, text, is_last);
            if let DecoderResult::Malformed(..) = outcome {
                let name = decoder.encoding().name();
                let message = format!("the text is not valid in its encoding, {name}");
                return Err(io::Error::other(Diagnostic::invalid(message)));
            }
            text.truncate(written);
            self.decoded.set_position(0);
            self.input.consume(read);
            self.decoder.take_if(|_| is_last);
        }
        self.decoded.read(out)
    }
}
