//! Finds the parts of JSON that is known to be valid, faster than checking it again would.
//! On other bytes the answers are arbitrary, but nothing panics.

use super::scan::{Form, between_quotes, unescape};
use crate::formats::text::simd::Lanes;

/// The values in an array, or the keys and values in an object in turn.
#[derive(Clone)]
pub struct Parts<'t> {
    text: &'t [u8],
    at: usize,
}

/// The items of an array. `array` must not begin with a blank.
pub fn parts(array: &[u8]) -> Parts<'_> {
    Parts { text: array, at: 1 }
}

/// The keys of an object, with their quotes, and the values, as they are written.
pub fn members(object: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut parts = parts(object);
    std::iter::from_fn(move || Some((parts.next()?, parts.next()?)))
}

/// The value of an object's first member of that name.
#[inline]
pub fn member<'t>(object: &'t [u8], name: &[u8]) -> Option<&'t [u8]> {
    first_value(from_member(object, name)?)
}

/// The value that a text begins with.
#[inline]
pub fn first_value(text: &[u8]) -> Option<&[u8]> {
    Parts { text, at: 0 }.next()
}

/// Like [`member`], but with all that follows the value, which spares looking for its end.
#[inline]
pub fn from_member<'t>(object: &'t [u8], name: &[u8]) -> Option<&'t [u8]> {
    let is_named = |key: &[u8]| match between_quotes(key) {
        // An escape is longer than what it stands for, and shows where the two first differ.
        written if written.len() > name.len() => {
            let same = written
                .iter()
                .zip(name)
                .take_while(|(a, b)| a == b && **a != b'\\');
            written[same.count()] == b'\\' && unescape(key, &mut Vec::new()) == name
        }
        written => written == name && !name.contains(&b'\\'),
    };
    let mut parts = parts(object);
    while !is_named(parts.next()?) {
        parts.next()?;
    }
    parts.skip_separators()?;
    Some(&object[parts.at..])
}

impl<'t> Iterator for Parts<'t> {
    type Item = &'t [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'t [u8]> {
        self.skip_separators()?;
        let start = self.at;
        match Form::of(&self.text[start..]) {
            Form::String => self.skip_string(),
            Form::Array | Form::Object => self.skip_container(),
            _ => {
                let is_end = |byte: &u8| matches!(byte, 0..=b' ' | b',' | b']' | b'}');
                let rest = &self.text[start..];
                self.at += rest.iter().position(is_end).unwrap_or(rest.len());
            }
        }
        self.text.get(start..self.at)
    }
}

impl Parts<'_> {
    /// Goes to the next part, if there is one.
    #[inline(always)]
    fn skip_separators(&mut self) -> Option<()> {
        loop {
            match self.text.get(self.at)? {
                0..=b' ' | b',' | b':' => self.at += 1,
                b']' | b'}' => return None,
                _ => return Some(()),
            }
        }
    }

    #[inline(always)]
    fn skip_string(&mut self) {
        self.at += 1;
        while let Some(rest @ [_, ..]) = self.text.get(self.at..) {
            if let Some(next) = rest.first_chunk() {
                let lanes = Lanes::load(next);
                let stops = lanes.equal_to(b'"') | lanes.equal_to(b'\\');
                self.at += stops.trailing_zeros() as usize;
                if stops == 0 {
                    continue;
                }
            }
            let byte = self.text[self.at];
            self.at += 1 + usize::from(byte == b'\\');
            if byte == b'"' {
                return;
            }
        }
    }

    fn skip_container(&mut self) {
        let mut depth = 0_usize;
        while let Some(byte) = self.text.get(self.at) {
            match byte {
                b'"' => {
                    self.skip_string();
                    continue;
                }
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    const TRICKY: &str = r#"[a"\\\]},:é\n]{0,20}"#;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<i32>().prop_map(Value::from),
            TRICKY.prop_map(Value::from)
        ];
        leaf.prop_recursive(3, 20, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((TRICKY, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn every_member_is_found(object in prop::collection::btree_map(TRICKY, any_json(), 0..4)) {
            for text in [serde_json::to_vec(&object), serde_json::to_vec_pretty(&object)] {
                let text = text.unwrap();
                prop_assert_eq!(members(&text).count(), object.len());
                for (name, value) in &object {
                    let found = member(&text, name.as_bytes()).unwrap();
                    prop_assert_eq!(&serde_json::from_slice::<Value>(found).unwrap(), value);
                }
            }
        }

        #[test]
        fn other_bytes_have_an_end(text in r#"[a"\\\[\]{},: ]{0,40}"#) {
            prop_assert!(parts(text.as_bytes()).count() <= text.len());
        }
    }
}
