//! ClickHouse's types and pipe formats, for scripts that were written for it.

mod binary;
mod parse;
mod reply;
mod spell;
mod types;

pub use reply::{Replies, Wanted};
pub use spell::{Style, spell};
pub use types::{WireColumn, WireType, parse_structure};

use super::arrow::{self, Texts};
use super::output::write_json_key;
use super::view::{View, write_separated};
use crate::columns::{Batch, Column};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    syntax: Syntax,
    /// The lines of names and of types that start each document.
    header_lines: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Syntax {
    Lines(Style),
    RowBinary,
    ArrowStream,
}

const SYNTAXES: [(&str, Syntax); 10] = [
    ("TabSeparated", Syntax::Lines(Style::Escaped)),
    ("TSV", Syntax::Lines(Style::Escaped)),
    ("TabSeparatedRaw", Syntax::Lines(Style::Raw)),
    ("TSVRaw", Syntax::Lines(Style::Raw)),
    ("CSV", Syntax::Lines(Style::Csv)),
    ("JSONEachRow", Syntax::Lines(Style::Json)),
    ("JSONLines", Syntax::Lines(Style::Json)),
    ("NDJSON", Syntax::Lines(Style::Json)),
    ("RowBinary", Syntax::RowBinary),
    ("ArrowStream", Syntax::ArrowStream),
];

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        let mut suffixes = [("WithNamesAndTypes", 2), ("WithNames", 1)].into_iter();
        let (base, header_lines) = suffixes
            .find_map(|(suffix, lines)| Some((name.strip_suffix(suffix)?, lines)))
            .unwrap_or((name, 0));
        let found = SYNTAXES
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(base));
        match found.map(|(_, syntax)| *syntax) {
            Some(syntax @ Syntax::Lines(Style::Escaped | Style::Raw | Style::Csv)) => Ok(Self {
                syntax,
                header_lines,
            }),
            Some(syntax) if header_lines == 0 => Ok(Self {
                syntax,
                header_lines,
            }),
            _ => Err(
                Diagnostic::unsupported(format_args!("the format `{name}`")).hint(
                    "a script can take TabSeparated, CSV, JSONEachRow, RowBinary or ArrowStream",
                ),
            ),
        }
    }

    /// Appends what comes before the rows of a document.
    pub fn write_header(self, columns: &[WireColumn], out: &mut Vec<u8>) {
        let Syntax::Lines(style) = self.syntax else {
            return;
        };
        for line in 0..self.header_lines {
            write_separated(columns, &[style.separator()], out, |column, out| {
                let text = if line == 0 {
                    column.name.clone()
                } else {
                    column.ty.to_string()
                };
                style.write_text(text.as_bytes(), out);
            });
            out.push(b'\n');
        }
    }

    /// Appends rows. Each column comes with a type that is its wire type's, or that with more
    /// levels of Optional. An Arrow stream is written whole.
    pub fn write_rows(
        self,
        columns: &[WireColumn],
        values: &[(Column, Type)],
        rows: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if self.syntax == Syntax::ArrowStream {
            return write_arrow(columns, values, rows, out);
        }
        let views: Vec<_> = values
            .iter()
            .map(|(column, ty)| View::new(column, ty))
            .collect();
        let fields = || columns.iter().zip(&views).enumerate();
        for row in 0..if columns.is_empty() { 0 } else { rows } {
            for (at, (WireColumn { name, ty }, view)) in fields() {
                let written = match self.syntax {
                    Syntax::Lines(Style::Json) => {
                        out.push(if at == 0 { b'{' } else { b',' });
                        write_json_key(name, out);
                        spell(ty, view, row, Style::Json, out)
                    }
                    Syntax::Lines(style) => {
                        out.extend((at > 0).then_some(style.separator()));
                        spell(ty, view, row, style, out)
                    }
                    _ => binary::write(ty, view, row, out),
                };
                written.ok_or_else(|| {
                    Diagnostic::invalid(format!(
                        "`{name}` has a NULL, or a value that {ty} cannot hold"
                    ))
                })?;
            }
            match self.syntax {
                Syntax::Lines(Style::Json) => out.extend_from_slice(b"}\n"),
                Syntax::Lines(_) => out.push(b'\n'),
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether a document can be written a block at a time.
    pub fn is_continued(self) -> bool {
        self.syntax != Syntax::ArrowStream
    }
}

/// ClickHouse has no Arrow type for DateTime, and sends its seconds.
fn write_arrow(
    columns: &[WireColumn],
    values: &[(Column, Type)],
    rows: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    let each = columns
        .iter()
        .zip(values)
        .map(
            |(WireColumn { name, .. }, (column, ty))| match ty.required() {
                Type::Datetime => {
                    let seconds = Column::from_vec(
                        column
                            .values::<i64>()
                            .iter()
                            .map(|&seconds| seconds as u32)
                            .collect(),
                    );
                    (
                        Member::new(&**name, Type::Uint32.optional()),
                        seconds.masked(column.validity()),
                    )
                }
                _ => (Member::new(&**name, ty.clone()), column.clone()),
            },
        );
    let (members, columns): (Vec<_>, _) = each.unzip();
    arrow::write_stream(
        &members,
        &Batch { rows, columns },
        Texts::Utf8IfPossible,
        out,
    )
}
