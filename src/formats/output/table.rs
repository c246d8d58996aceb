//! Draws rows as a table: all of them in blocks, or the first ones fitted to a terminal.

use std::io::Write;

use comfy_table::{
    Attribute, CellAlignment, ColumnConstraint, ContentLineStyle, LineStyle, Row, Table,
    TableStyle, Width,
};
use unicode_width::UnicodeWidthStr;

use super::stream::Sink;
use crate::columns::Batch;
use crate::formats::Encoder;
use crate::formats::display::{self, escape_controls};
use crate::formats::view::Field;
use crate::syntax::Colour;
use crate::types::calendar::Temporal;
use crate::types::{Member, Type};
use crate::{Result, interrupt};

const STYLE: TableStyle = TableStyle::new()
    .top_border(LineStyle::new('┌', '─', '┬', '┐'))
    .header_lines(ContentLineStyle::new('│', '│', '│'))
    .header_separator(LineStyle::new('├', '─', '┼', '┤'))
    .content_lines(ContentLineStyle::new('│', '│', '│'))
    .bottom_border(LineStyle::new('└', '─', '┴', '┘'));

const BLOCK_ROWS: usize = 10_000;
/// Ends a block early when one long value would pad many rows.
const BLOCK_CHARACTERS: usize = 8 << 20;
/// Types longer than this wrap, rather than widen their column.
const TYPE_WIDTH: usize = 40;

const PREVIEW_ROWS: usize = 100;
/// The lines that a row may wrap to in a full preview. Fewer rows get more each.
const PREVIEW_ROW_LINES: usize = 3;
/// More than a preview can show of one value.
const PREVIEW_CELL_BYTES: usize = 1 << 15;
/// Columns are left out rather than squeezed below this.
const NARROWEST: usize = 12;
const DEFAULT_TERMINAL_WIDTH: u16 = 80;

/// Writes every row and value in full. Each block is a table with its own header.
pub fn blocks(out: Box<dyn Write + Send>, columns: &[Member]) -> Box<dyn Encoder> {
    Box::new(Blocks {
        grid: Grid::new(columns),
        sink: Sink::new(out),
        total: 0,
    })
}

/// Shows as much as suits the terminal, and counts the rest.
pub fn preview(out: Box<dyn Write + Send>, columns: &[Member], colour: Colour) -> Box<dyn Encoder> {
    Box::new(Preview {
        grid: Grid::new(columns),
        sink: Sink::new(out),
        total: 0,
        colour,
    })
}

struct Blocks {
    grid: Grid,
    sink: Sink,
    total: u64,
}

impl Blocks {
    fn write_block(&mut self) -> Result<()> {
        let empty = Grid::new(&self.grid.columns);
        let grid = std::mem::replace(&mut self.grid, empty);
        let table = grid.into_table(Colour::Never);
        self.sink.put(format!("{table}\n").as_bytes())
    }
}

impl Encoder for Blocks {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let fields = Field::of_batch(batch, &self.grid.columns);
        for row in 0..batch.rows {
            let cells: Vec<_> = fields.iter().map(|f| display::line(&f.view, row)).collect();
            if self.grid.is_too_full_for(&cells) {
                interrupt::check()?;
                self.write_block()?;
            }
            if self.is_satisfied() {
                break;
            }
            self.grid.push(cells);
        }
        self.total += batch.rows as u64;
        Ok(())
    }

    fn is_satisfied(&self) -> bool {
        self.sink.is_closed()
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.write_block()?;
        let count = count_of(self.total, "row");
        self.sink.put(format!("{count}\n").as_bytes())?;
        self.sink.finish()
    }
}

struct Preview {
    grid: Grid,
    sink: Sink,
    total: u64,
    colour: Colour,
}

impl Encoder for Preview {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.total += batch.rows as u64;
        let shown = batch.slice(0, batch.rows.min(PREVIEW_ROWS - self.grid.rows.len()));
        let fields = Field::of_batch(&shown, &self.grid.columns);
        for row in 0..shown.rows {
            let cell = |field: &Field| shortened(&display::line(&field.view, row));
            self.grid.push(fields.iter().map(cell).collect());
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let width = Table::new().width().filter(|width| *width > 0);
        let text = (self.grid).into_preview(
            self.total,
            width.unwrap_or(DEFAULT_TERMINAL_WIDTH),
            self.colour,
        );
        self.sink.put(text.as_bytes())?;
        self.sink.finish()
    }
}

fn shortened(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(PREVIEW_CELL_BYTES)];
    format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" })
}

/// Rows as text, waiting to be drawn.
struct Grid {
    columns: Vec<Member>,
    rows: Vec<Vec<String>>,
    /// The widest value of each column.
    widths: Vec<usize>,
}

impl Grid {
    fn new(columns: &[Member]) -> Self {
        Self {
            columns: columns.to_vec(),
            rows: Vec::new(),
            widths: vec![0; columns.len()],
        }
    }

    fn push(&mut self, cells: Vec<String>) {
        for (width, cell) in self.widths.iter_mut().zip(&cells) {
            *width = cell.width().max(*width);
        }
        self.rows.push(cells);
    }

    fn is_too_full_for(&self, cells: &[String]) -> bool {
        let widths = self.widths.iter().zip(cells);
        let width: usize = widths.map(|(width, cell)| cell.len().max(*width)).sum();
        self.rows.len() == BLOCK_ROWS || self.rows.len() * width > BLOCK_CHARACTERS
    }

    /// The width that shows a column's name and values whole, and a type of a usual length.
    fn full_width(&self, index: usize) -> usize {
        let Member { name, ty } = &self.columns[index];
        let heading = (escape_controls(name).width()).max(ty.to_string().width().min(TYPE_WIDTH));
        heading.max(self.widths[index])
    }

    /// Numbers and dates never wrap, since half of one reads as another.
    fn least_width(&self, index: usize) -> usize {
        let ty = self.columns[index].ty.required().untagged();
        let is_whole = is_numeric(ty) || Temporal::of(ty).is_some();
        let values = if is_whole { self.widths[index] } else { 0 };
        self.full_width(index).min(NARROWEST).max(values)
    }

    fn into_table(self, colour: Colour) -> Table {
        let mut table = Table::new();
        table.load_style(STYLE).force_no_tty();
        if colour == Colour::Always {
            table.enforce_styling();
        }
        table.set_header(self.columns.iter().map(|Member { name, ty }| {
            let ty = escape_controls(&ty.to_string());
            let heading = comfy_table::Cell::new(format!("{}\n{ty}", escape_controls(name)));
            heading.add_attribute(Attribute::Bold)
        }));
        for (index, column) in table.column_iter_mut().enumerate() {
            if is_numeric(&self.columns[index].ty) {
                column.set_cell_alignment(CellAlignment::Right);
            }
            column.set_constraint(ColumnConstraint::Absolute(padded(self.full_width(index))));
        }
        let cell = |text: String| match text == "NULL" {
            true => comfy_table::Cell::new_owned(text).add_attribute(Attribute::Dim),
            false => comfy_table::Cell::new_owned(text),
        };
        let row = |cells: Vec<String>| Row::from(cells.into_iter().map(cell));
        table.add_rows(self.rows.into_iter().map(row));
        table
    }

    fn into_preview(mut self, total: u64, terminal_width: u16, colour: Colour) -> String {
        let widths = self.fitted_widths(terminal_width.into());
        let hidden = self.columns.split_off(widths.len());
        (self.rows.iter_mut()).for_each(|cells| cells.truncate(widths.len()));

        let shown = self.rows.len();
        let mut table = self.into_table(colour);
        table
            .set_truncation_indicator("…")
            .set_constraints((widths.into_iter()).map(|w| ColumnConstraint::Absolute(padded(w))));
        for row in table.row_iter_mut() {
            row.max_height(PREVIEW_ROW_LINES.max(PREVIEW_ROWS / shown));
        }

        let mut text = format!("{table}\n{}", count_of(total, "row"));
        if total > shown as u64 {
            text += &format!(", the first {shown} shown");
        }
        if !hidden.is_empty() {
            let names: Vec<_> = hidden.iter().map(|c| escape_controls(&c.name)).collect();
            let count = count_of(hidden.len() as u64, "more column");
            text += &format!("; no room for {count}: {}", names.join(", "));
        }
        text + "\n"
    }

    /// The widths of the first columns that fit, with the widest ones narrowed first.
    fn fitted_widths(&self, terminal_width: usize) -> Vec<usize> {
        let fits = |widths: &[usize]| widths.iter().map(|w| w + 3).sum::<usize>() < terminal_width;
        let mut widths = Vec::new();
        for index in 0..self.columns.len() {
            widths.push(self.least_width(index));
            if index > 0 && !fits(&widths) {
                widths.pop();
                break;
            }
        }
        let full: Vec<_> = (0..widths.len()).map(|at| self.full_width(at)).collect();
        loop {
            let growing = (0..widths.len()).filter(|&at| widths[at] < full[at]);
            let Some(narrowest) = growing.min_by_key(|&at| widths[at]) else {
                return widths;
            };
            widths[narrowest] += 1;
            if !fits(&widths) {
                widths[narrowest] -= 1;
                return widths;
            }
        }
    }
}

/// The width of a column with a space on each side. Values past the library's limit wrap.
fn padded(width: usize) -> Width {
    Width::Fixed(u16::try_from(width + 2).unwrap_or(u16::MAX))
}

pub fn is_numeric(ty: &Type) -> bool {
    let ty = ty.required().untagged();
    ty.is_number() || matches!(ty, Type::Decimal { .. })
}

/// Reads "1 row" or "2 rows".
pub fn count_of(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
