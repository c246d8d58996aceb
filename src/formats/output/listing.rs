//! The formats for people that need no column widths: Markdown, and one value a line.

use unicode_width::UnicodeWidthStr;

use super::Notation;
use super::table::{count_of, is_numeric};
use crate::formats::display::{self, escape_controls};
use crate::formats::view::Field;
use crate::types::Member;

pub struct Markdown;

impl Notation for Markdown {
    fn header(&self, columns: &[Member], out: &mut Vec<u8>) {
        write_markdown_row(columns.iter().map(|c| escape_controls(&c.name)), out);
        let rule = |column: &Member| if is_numeric(&column.ty) { "--:" } else { "---" };
        write_markdown_row(columns.iter().map(rule), out);
    }

    fn row(&self, fields: &[Field], row: usize, _before: u64, out: &mut Vec<u8>) {
        write_markdown_row(fields.iter().map(|f| display::line(&f.view, row)), out);
    }
}

fn write_markdown_row(cells: impl Iterator<Item = impl AsRef<str>>, out: &mut Vec<u8>) {
    for cell in cells {
        out.extend_from_slice(b"| ");
        for byte in cell.as_ref().bytes() {
            out.extend(b"\\|*`<".contains(&byte).then_some(b'\\'));
            out.push(byte);
        }
        out.push(b' ');
    }
    out.extend_from_slice(b"|\n");
}

pub struct Vertical {
    /// Each column's name and a colon, padded to one width.
    labels: Vec<String>,
}

impl Vertical {
    pub fn new(columns: &[Member]) -> Self {
        let names: Vec<_> = columns.iter().map(|c| escape_controls(&c.name)).collect();
        let width = names.iter().map(|name| name.width()).max().unwrap_or(0);
        let label = |name: &String| format!("{name}: {}", " ".repeat(width - name.width()));
        let labels = names.iter().map(label).collect();
        Self { labels }
    }
}

impl Notation for Vertical {
    fn row(&self, fields: &[Field], row: usize, before: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(format!("── row {} ──\n", before + 1).as_bytes());
        for (label, field) in self.labels.iter().zip(fields) {
            for part in [label, &display::line(&field.view, row), "\n"] {
                out.extend_from_slice(part.as_bytes());
            }
        }
    }

    fn footer(&self, rows: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(format!("{}\n", count_of(rows, "row")).as_bytes());
    }
}
