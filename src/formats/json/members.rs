//! Numbers the keys of objects, and gathers the values of each key into a column.

use std::sync::Arc;

use indexmap::IndexSet;

use super::scan::{Scanner, unescape};
use crate::formats::text::{Fault, excerpt};

/// The text of a value that is null or absent.
pub const MISSING: &[u8] = b"";

/// The keys that a run of objects has had, in order of appearance.
#[derive(Clone, Default)]
pub struct Keys {
    names: IndexSet<Arc<str>, foldhash::fast::RandomState>,
    uses: Vec<KeyUse>,
    /// The number of the current object, from 1.
    object: usize,
    next: usize,
    scratch: Vec<u8>,
}

#[derive(Clone, Default)]
struct KeyUse {
    /// The key as it was first written, up to its colon. Most objects spell it alike.
    spelling: Spelling,
    last_object: usize,
}

/// Some text, with its start also as a number, which compares without a call.
#[derive(Clone, Default)]
struct Spelling {
    text: Vec<u8>,
    head: u128,
    mask: u128,
}

impl Spelling {
    fn new(text: &[u8]) -> Self {
        let word = |bytes: &[u8]| {
            bytes
                .iter()
                .rfold(0, |word, &byte| word << 8 | u128::from(byte))
        };
        let head = &text[..text.len().min(size_of::<u128>())];
        Self {
            text: text.into(),
            head: word(head),
            mask: word(&vec![0xff; head.len()]),
        }
    }

    /// Steps over it if it comes next.
    #[inline(always)]
    fn take(&self, scanner: &mut Scanner<'_>) -> bool {
        match scanner.rest().first_chunk() {
            _ if self.text.is_empty() => false,
            Some(next) if u128::from_le_bytes(*next) & self.mask != self.head => false,
            Some(next) if self.text.len() <= next.len() => {
                scanner.at += self.text.len();
                true
            }
            _ => scanner.take_exactly(&self.text),
        }
    }
}

impl Keys {
    pub fn new(names: impl IntoIterator<Item = Arc<str>>) -> Self {
        let names: IndexSet<_, _> = names.into_iter().collect();
        let uses = vec![KeyUse::default(); names.len()];
        Self {
            names,
            uses,
            ..Self::default()
        }
    }

    pub fn names(&self) -> impl Iterator<Item = Arc<str>> {
        self.names.iter().cloned()
    }

    /// Steps over an object, visiting each value with the number of its key. A new key gets the
    /// next number, and one that the object repeats is a fault.
    #[inline(always)]
    pub fn read_object<'t>(
        &mut self,
        scanner: &mut Scanner<'t>,
        mut visit: impl FnMut(usize, &'t [u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.object += 1;
        self.next = 0;
        scanner.object(|scanner| {
            scanner.peek();
            let key = match self.uses.get(self.next) {
                Some(KeyUse { spelling, .. }) if spelling.take(scanner) => self.next,
                _ => self.look_up(scanner)?,
            };
            self.next = key + 1;
            if std::mem::replace(&mut self.uses[key].last_object, self.object) == self.object {
                return Err(self.repeated(key, scanner.at));
            }
            visit(key, scanner.value()?)
        })
    }

    fn look_up(&mut self, scanner: &mut Scanner) -> Result<usize, Fault> {
        let (rest, start) = (scanner.rest(), scanner.at);
        let name = String::from_utf8_lossy(unescape(scanner.key()?, &mut self.scratch));
        let key = self.names.get_index_of(&*name).unwrap_or_else(|| {
            self.uses.push(KeyUse::default());
            self.names.insert_full(name.into()).0
        });
        if self.uses[key].spelling.text.is_empty() {
            self.uses[key].spelling = Spelling::new(&rest[..scanner.at - start]);
        }
        Ok(key)
    }

    #[cold]
    fn repeated(&self, key: usize, at: usize) -> Fault {
        let name = excerpt(self.names[key].as_bytes());
        Fault::new(at, format!("an object has the key `{name}` twice"))
    }
}

/// The values that some of a fixed set of keys have in a run of objects.
pub struct Members<'t> {
    keys: Keys,
    /// For each key that is wanted, its value in the objects up to the last that had it.
    columns: Vec<Option<Vec<&'t [u8]>>>,
    rows: usize,
}

impl<'t> Members<'t> {
    pub fn new(keys: Keys, wanted: impl IntoIterator<Item = usize>) -> Self {
        let mut columns = vec![None; keys.uses.len()];
        for key in wanted {
            columns[key] = Some(Vec::new());
        }
        let rows = 0;
        Self {
            keys,
            columns,
            rows,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Adds the next object of `scanner` as a row. A key outside the set is a fault.
    #[inline]
    pub fn push(&mut self, scanner: &mut Scanner<'t>) -> Result<(), Fault> {
        let (start, row) = (scanner.at, self.rows);
        self.rows += 1;
        self.keys.read_object(scanner, |key, value| {
            match self.columns.get_mut(key) {
                Some(Some(values)) if value[0] != b'n' => {
                    if values.len() < row {
                        values.resize(row, MISSING);
                    }
                    values.push(value);
                }
                _ => {}
            }
            Ok(())
        })?;
        match self.keys.names.get_index(self.columns.len()) {
            Some(key) => Err(Fault::new(
                start,
                format!("`{}` is not in the schema", excerpt(key.as_bytes())),
            )),
            None => Ok(()),
        }
    }

    /// Forgets the rows, and says how many there were.
    pub fn clear(&mut self) -> usize {
        self.columns.iter_mut().flatten().for_each(Vec::clear);
        std::mem::take(&mut self.rows)
    }

    pub fn push_missing(&mut self) {
        self.rows += 1;
    }

    pub fn is_last_missing(&self, key: usize) -> bool {
        self.columns[key].as_ref().map_or(0, Vec::len) < self.rows
    }

    /// The value of a wanted key in every row.
    pub fn column(&mut self, key: usize) -> &[&'t [u8]] {
        let values = self.columns[key].get_or_insert_default();
        values.resize(self.rows, MISSING);
        values
    }
}
