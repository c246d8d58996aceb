//! Hides from Polars the logical types that it does not know, such as VARIANT and GEOMETRY. It
//! would refuse the whole file for one; this way that column is read as its parts or its bytes.

/// The ids of the footer's schema and of a schema element's logical type.
const SCHEMA: u8 = 2;
const LOGICAL_TYPE: u8 = 10;
const LAST_KNOWN_TYPE: u8 = 15;

const STRUCT: u8 = 12;
const DEEPEST: usize = 16;

/// A place in a footer, which is in Thrift's compact protocol.
struct Cursor<'a> {
    bytes: &'a mut [u8],
    at: usize,
}

/// Gives each unknown logical type a field id that readers skip. `None` if the footer is damaged.
pub fn hide_unknown_types(footer: &mut [u8]) -> Option<()> {
    let cursor = &mut Cursor {
        bytes: footer,
        at: 0,
    };
    cursor.fields(|cursor, id, kind| {
        if id != SCHEMA {
            return cursor.skip(kind, 0);
        }
        (0..cursor.list()?.0).try_for_each(|_| {
            cursor.fields(|cursor, id, kind| {
                // An id of up to 15 fits the top half of its field's first byte.
                let own_id = cursor.bytes.get(cursor.at)? >> 4;
                if (id, kind) == (LOGICAL_TYPE, STRUCT) && !(1..=LAST_KNOWN_TYPE).contains(&own_id)
                {
                    let header = &mut cursor.bytes[cursor.at - 1];
                    *header = header.checked_add(0x50)?;
                }
                cursor.skip(kind, 0)
            })
        })
    })
}

impl Cursor<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.at += 1;
        self.bytes.get(self.at - 1).copied()
    }

    fn number(&mut self) -> Option<usize> {
        let mut number = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= usize::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    /// The length of a list, and the kind of its items.
    fn list(&mut self) -> Option<(usize, u8)> {
        let header = self.byte()?;
        let length = if header >> 4 == 15 {
            self.number()?
        } else {
            usize::from(header >> 4)
        };
        Some((length, header & 15))
    }

    /// Calls `read` with the id and the kind of each field of a struct.
    fn fields(&mut self, mut read: impl FnMut(&mut Self, u8, u8) -> Option<()>) -> Option<()> {
        let mut id = 0_u8;
        loop {
            let header = self.byte()?;
            id = match header >> 4 {
                _ if header == 0 => return Some(()),
                0 => u8::try_from(self.number()? >> 1).ok()?,
                step => id.checked_add(step)?,
            };
            // A flag is held in the header itself.
            if header & 15 > 2 {
                read(self, id, header & 15)?;
            }
        }
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let length = match kind {
            1..=3 => 1,
            4..=6 => return self.number().map(drop),
            7 => 8,
            8 => self.number()?,
            9 | 10 if depth < DEEPEST => {
                let (length, kind) = self.list()?;
                return (0..length).try_for_each(|_| self.skip(kind, depth + 1));
            }
            STRUCT if depth < DEEPEST => {
                return self.fields(|rest, _, kind| rest.skip(kind, depth + 1));
            }
            _ => return None,
        };
        self.at = self
            .at
            .checked_add(length)
            .filter(|&end| end <= self.bytes.len())?;
        Some(())
    }
}
