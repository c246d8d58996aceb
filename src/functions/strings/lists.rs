//! Splits strings into lists, and joins lists into strings.

use std::iter::Copied;
use std::slice;

use super::search::{ByteSet, Needle, Places, Search};
use super::shapes::{Buffer, Items, Prepare, Prepared, Reading};
use crate::Result;
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Splits at each delimiter or, with `false AS DelimeterString`, at each of its bytes.
    /// After `Limit` cuts the rest is the last piece. NULL gives an empty list.
    "String::SplitToList"(
        text: Option<&[u8]>,
        delimiter: Prepared<Delimiter<'_, ByteSet>>,
        delimeter_string: Option<bool>,
        skip_empty: Option<bool>,
        limit: Option<u64>,
    ) -> Items<Pieces<'_, ByteSet>> {
        Items(Pieces::new(text, delimiter, Splitting { delimeter_string, skip_empty, limit }))
    }
    example "String::SplitToList('a--b----c', '--')" => r#"["a", "b", "", "c"]"#;
    example "String::SplitToList('a;b,,c', ',;', false AS DelimeterString, true AS SkipEmpty)" => r#"["a", "b", "c"]"#;
    example "String::SplitToList('a/b/c', '/', 1 AS Limit)" => r#"["a", "b/c"]"#;

    /// Joins strings with a separator between them, leaving out NULLs.
    "String::JoinFromList"(list: Reading<'_, Option<&[u8]>>, separator: &[u8]) -> Result<Buffer> {
        join(list.flatten(), separator)
    }
    example "String::JoinFromList(['a', NULL, 'b'], ', ')" => "a, b";

    /// The bytes of a string, as numbers.
    "String::ToByteList"(text: &[u8]) -> Items<Copied<slice::Iter<'_, u8>>> {
        Items(text.iter().copied())
    }
    example "String::ToByteList('Az')" => "[65, 122]";

    /// The string of these bytes.
    "String::FromByteList"(bytes: Reading<'_, u8>) -> Buffer { bytes.collect() }
    example "String::FromByteList([65ut, 122ut])" => "Az";
};

/// A delimiter under both of its readings: as a substring, and as a set.
pub struct Delimiter<'a, Set>(Needle<'a>, Set);

impl<'a, Set: Prepare<'a>> Prepare<'a> for Delimiter<'a, Set> {
    fn prepare(text: &'a [u8]) -> Self {
        Self(Needle::prepare(text), Set::prepare(text))
    }
}

/// The named arguments of `SplitToList`, in YQL's spelling.
pub struct Splitting {
    pub delimeter_string: Option<bool>,
    pub skip_empty: Option<bool>,
    pub limit: Option<u64>,
}

pub struct Pieces<'a, Set> {
    rest: Option<&'a [u8]>,
    delimiter: Prepared<Delimiter<'a, Set>>,
    splitting: Splitting,
    places: Option<Places<'a>>,
    cuts: u64,
}

impl<'a, Set> Pieces<'a, Set> {
    #[inline]
    pub fn new(
        text: Option<&'a [u8]>,
        delimiter: Prepared<Delimiter<'a, Set>>,
        splitting: Splitting,
    ) -> Self {
        Self {
            rest: text,
            places: delimiter.0.places_in(text.unwrap_or_default()),
            delimiter,
            splitting,
            cuts: 0,
        }
    }
}

impl<'a, Set: Search> Iterator for Pieces<'a, Set> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let mut piece = self.rest.take()?;
            let found = match self.splitting.delimeter_string {
                // A limit of zero is no limit.
                _ if self.cuts > 0 && self.splitting.limit == Some(self.cuts) => None,
                _ if let Some(places) = &mut self.places => places
                    .next()
                    .map(|from_end| piece.len() - from_end)
                    .map(|at| at..at + 1),
                Some(false) => self.delimiter.1.first_in(piece),
                _ => self.delimiter.0.first_in(piece),
            };
            if let Some(found) = found.filter(|found| !found.is_empty()) {
                self.cuts += 1;
                self.rest = Some(&piece[found.end..]);
                piece = &piece[..found.start];
            }
            if !piece.is_empty() || self.splitting.skip_empty != Some(true) {
                return Some(piece);
            }
        }
    }
}

pub fn join<'a>(mut parts: impl Iterator<Item = &'a [u8]>, separator: &[u8]) -> Result<Buffer> {
    let mut out = Buffer::of(parts.next().unwrap_or_default());
    for part in parts {
        out.extend_from_slice(separator);
        out.try_extend(part)?;
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn one_byte_splits_as_the_standard_library_does(text in "(a{0,20}/?){0,6}") {
            let delimiter = Prepared::new(Delimiter::<ByteSet>::prepare(b"/"));
            let splitting = Splitting { delimeter_string: None, skip_empty: None, limit: None };
            let pieces = Pieces::new(Some(text.as_bytes()), delimiter, splitting);
            prop_assert!(pieces.eq(text.split('/').map(str::as_bytes)));
        }
    }
}
