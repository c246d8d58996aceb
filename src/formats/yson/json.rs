//! Writes a YSON value as JSON, with `$attributes` and `$value` where it has attributes.

use super::{NextKey, Parser, Token};
use crate::Result;

const VALUE_KEY: &[u8] = br#""$value":"#;

/// How one kind of JSON spells what YSON has and JSON lacks, such as bytes and NaN.
pub trait JsonSpelling: Copy {
    /// Writes a key and its colon.
    fn write_key(self, key: &[u8], out: &mut Vec<u8>) -> Result<()>;

    fn write_scalar(self, scalar: &Token<'_>, out: &mut Vec<u8>) -> Result<()>;

    /// Writes a scalar as the members that follow `$attributes` in an object.
    fn write_scalar_members(self, scalar: &Token<'_>, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(VALUE_KEY);
        self.write_scalar(scalar, out)
    }
}

/// Appends the one value in `yson`. A failure may leave a part of it.
pub fn write_json(yson: &[u8], spelling: impl JsonSpelling, out: &mut Vec<u8>) -> Result<()> {
    let mut parser = Parser::new(yson);
    write_node(parser.start()?, &mut parser, spelling, out)?;
    Ok(parser.finish()?)
}

fn write_node(
    start: Token<'_>,
    parser: &mut Parser<'_>,
    spelling: impl JsonSpelling,
    out: &mut Vec<u8>,
) -> Result<()> {
    match start {
        Token::Entity => out.extend_from_slice(b"null"),
        Token::Map => write_object(parser, Parser::next_key, spelling, out)?,
        Token::Attributes => {
            out.extend_from_slice(br#"{"$attributes":"#);
            write_object(parser, Parser::next_attribute, spelling, out)?;
            out.push(b',');
            match parser.start()? {
                start @ (Token::Entity | Token::List | Token::Map) => {
                    out.extend_from_slice(VALUE_KEY);
                    write_node(start, parser, spelling, out)?;
                }
                scalar => spelling.write_scalar_members(&scalar, out)?,
            }
            out.push(b'}');
        }
        Token::List => {
            out.push(b'[');
            let empty = out.len();
            while parser.next_item()? {
                out.extend((out.len() > empty).then_some(b','));
                write_node(parser.start()?, parser, spelling, out)?;
            }
            out.push(b']');
        }
        scalar => spelling.write_scalar(&scalar, out)?,
    }
    Ok(())
}

fn write_object<'a>(
    parser: &mut Parser<'a>,
    next_key: NextKey<'a>,
    spelling: impl JsonSpelling,
    out: &mut Vec<u8>,
) -> Result<()> {
    out.push(b'{');
    let empty = out.len();
    while let Some(key) = next_key(parser)? {
        out.extend((out.len() > empty).then_some(b','));
        spelling.write_key(&key, out)?;
        write_node(parser.start()?, parser, spelling, out)?;
    }
    out.push(b'}');
    Ok(())
}
