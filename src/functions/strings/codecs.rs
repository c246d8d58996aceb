//! Declares the encodings of a string: Base64, Base32, hexadecimal, and C, HTML and CGI escapes.

use super::shapes::{Buffer, Text};
use super::{base, escapes};
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Encodes as Base64.
    "String::Base64Encode"(text: &[u8]) -> Buffer { base::encode64(text) }
    example "String::Base64Encode('why?>')" => "d2h5Pz4=";

    /// Encodes as Base64 for URLs: with `-` and `_` as digits, and commas as padding.
    "String::Base64EncodeUrl"(text: &[u8]) -> Buffer { base::encode64_for_urls(text) }
    example "String::Base64EncodeUrl('a?>?')" => "YT8-Pw,,";

    /// Decodes either form of Base64 without checking its digits. NULL unless the length is a
    /// multiple of four.
    "String::Base64Decode"(text: Option<&[u8]>) -> Option<Buffer> { base::decode64(text?) }
    example "String::Base64Decode('YT8-Pw,,')" => "a?>?";
    example "String::Base64Decode('YT8')" => "NULL";

    /// Decodes either form of Base64. NULL if it is malformed.
    "String::Base64StrictDecode"(text: Option<&[u8]>) -> Option<Buffer> { base::decode64_strictly(text?) }
    example "String::Base64StrictDecode('d2h5Pz4=')" => "why?>";
    example "String::Base64StrictDecode('d2h!')" => "NULL";

    /// Encodes as Base32.
    "String::Base32Encode"(text: &[u8]) -> Buffer { base::encode32(text) }
    example "String::Base32Encode('foob')" => "MZXW6YQ=";

    /// Decodes Base32 up to its padding, reading a wrong digit as zero.
    "String::Base32Decode"(text: Option<&[u8]>) -> Option<Buffer> { text.map(base::decode32) }
    example "String::Base32Decode('MZXW6YQ=junk')" => "foob";

    /// Decodes Base32. NULL if it is malformed.
    "String::Base32StrictDecode"(text: Option<&[u8]>) -> Option<Buffer> { base::decode32_strictly(text?) }
    example "String::Base32StrictDecode('MZXW6YQ=')" => "foob";
    example "String::Base32StrictDecode('MZXW6YR=')" => "NULL";

    /// Writes each byte as two hexadecimal digits.
    "String::HexEncode"(text: &[u8]) -> Buffer { text.iter().flat_map(|&byte| base::hex_digits(byte)).collect() }
    example "String::HexEncode('Oz')" => "4F7A";

    /// Reads pairs of hexadecimal digits as bytes. NULL if they are malformed.
    "String::HexDecode"(text: Option<&[u8]>) -> Option<Buffer> { base::decode16(text?) }
    example "String::HexDecode('4f7A')" => "Oz";
    example "String::HexDecode('4f7')" => "NULL";

    /// Escapes a string as for a literal in C.
    "String::EscapeC"(text: &[u8]) -> Buffer { escapes::c_escape(text) }
    example r"String::EscapeC('\t\x01\xff\xffa')" => r"\t\1\xFF\377a";

    /// Replaces the escapes of C with what they stand for.
    "String::UnescapeC"(text: &[u8]) -> Buffer { escapes::c_unescape(text) }
    example r"String::UnescapeC(@@\x41\102\u00e9\q@@)" => "ABéq";

    /// Escapes angle brackets, ampersands and quotes for HTML.
    "String::EncodeHtml"(text: &[u8]) -> Buffer { escapes::html_escape(text) }
    example "String::EncodeHtml('a < b & c')" => "a &lt; b &amp; c";

    /// Replaces the HTML entities of angle brackets, ampersands and quotes, and no others.
    "String::DecodeHtml"(text: &[u8]) -> Buffer { escapes::html_unescape(text) }
    example "String::DecodeHtml('&amp;lt; &gt; &copy;')" => "&lt; > &copy;";

    /// Escapes a string as a name or value in a URL's query.
    "String::CgiEscape"(text: &[u8]) -> Buffer {
        let mut out = Buffer::new();
        escapes::cgi_escape(text, &mut out);
        out
    }
    example "String::CgiEscape('x=1 & y/2')" => "x%3D1+%26+y/2";

    /// Replaces `%XX` with its byte, and `+` with a space.
    "String::CgiUnescape"(text: &[u8]) -> Text<'_> { escapes::cgi_unescape(text) }
    example "String::CgiUnescape('x%3d1+%2B%')" => "x=1 +%";
};
