//! Draws rows as a table: all of them in blocks, or the first and last fitted to a terminal.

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

/// A longer result is shown by its first and last rows.
const PREVIEW_ROWS: usize = 40;
const END_ROWS: usize = PREVIEW_ROWS / 2;
const GAP: &str = "⋮";
/// The lines that a row may wrap to in a full preview. Fewer rows get more each.
const PREVIEW_ROW_LINES: usize = 3;
const PREVIEW_LINES: usize = 100;
/// More than a preview can show of one value.
const PREVIEW_CELL_BYTES: usize = 1 << 15;
/// Columns are left out rather than squeezed below this.
const NARROWEST: usize = 10;
pub const STANDARD_WIDTH: u16 = 80;

/// Writes every row and value in full. Each block is a table with its own header.
pub fn blocks(out: Box<dyn Write + Send>, columns: &[Member]) -> Box<dyn Encoder> {
    Box::new(Blocks {
        grid: Grid::new(columns),
        sink: Sink::new(out),
        total: 0,
    })
}

/// How a table is fitted to a screen.
#[derive(Clone, Copy)]
pub struct Screen {
    pub width: u16,
    pub colour: Colour,
}

pub fn terminal_width() -> u16 {
    let width = Table::new().width().filter(|width| *width > 0);
    width.unwrap_or(STANDARD_WIDTH)
}

/// Shows both ends of a result, and counts the rest.
pub fn preview(
    out: Box<dyn Write + Send>,
    columns: &[Member],
    screen: Screen,
    rows: Shown,
) -> Box<dyn Encoder> {
    Box::new(Preview {
        grid: Grid::new(columns),
        last: Vec::new(),
        sink: Sink::new(out),
        total: 0,
        screen,
        first_rows: match rows {
            Shown::Ends => END_ROWS,
            Shown::All => usize::MAX,
        },
    })
}

/// The rows that a preview shows.
#[derive(Clone, Copy)]
pub enum Shown {
    Ends,
    All,
}

/// Draws a few rows, each on one line.
pub fn glimpse(rows: &Batch, columns: &[Member], screen: Screen) -> String {
    let mut grid = Grid::new(columns);
    grid.push_shortened(rows);
    grid.into_fitted(screen, 1).0.to_string()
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
    first_rows: usize,
    /// The latest rows after the first.
    last: Vec<Batch>,
    sink: Sink,
    total: u64,
    screen: Screen,
}

impl Encoder for Preview {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.total += batch.rows as u64;
        let first = batch.rows.min(self.first_rows - self.grid.rows.len());
        self.grid.push_shortened(&batch.slice(0, first));
        let last = (batch.rows - first).min(END_ROWS);
        if last > 0 {
            self.last.push(batch.slice(batch.rows - last, last));
            let all = Batch::concat(&self.last);
            let kept = all.rows.min(END_ROWS);
            self.last = vec![all.slice(all.rows - kept, kept)];
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let shown = self.grid.rows.len() + self.last.iter().map(|last| last.rows).sum::<usize>();
        let mut footer = count_of(self.total, "row");
        if self.total > shown as u64 {
            footer += &format!(", {shown} shown");
            self.grid.push(vec![GAP.into(); self.grid.columns.len()]);
        }
        self.last
            .iter()
            .for_each(|last| self.grid.push_shortened(last));
        let lines = PREVIEW_ROW_LINES.max(PREVIEW_LINES / shown.max(1));
        let (table, hidden) = self.grid.into_fitted(self.screen, lines);
        if !hidden.is_empty() {
            let names: Vec<_> = hidden.iter().map(|c| escape_controls(&c.name)).collect();
            let count = count_of(hidden.len() as u64, "more column");
            footer += &format!("; no room for {count}: {}", names.join(", "));
        }
        self.sink.put(format!("{table}\n{footer}\n").as_bytes())?;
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

    fn push_shortened(&mut self, batch: &Batch) {
        let fields = Field::of_batch(batch, &self.columns);
        for row in 0..batch.rows {
            let cell = |field: &Field| shortened(&display::line(&field.view, row));
            self.push(fields.iter().map(cell).collect());
        }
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

    /// The table, and the columns that there is no room for.
    fn into_fitted(mut self, screen: Screen, row_lines: usize) -> (Table, Vec<Member>) {
        let widths = self.fitted_widths(screen.width.into());
        let hidden = self.columns.split_off(widths.len());
        (self.rows.iter_mut()).for_each(|cells| cells.truncate(widths.len()));

        let mut table = self.into_table(screen.colour);
        table
            .set_truncation_indicator("…")
            .set_constraints((widths.into_iter()).map(|w| ColumnConstraint::Absolute(padded(w))));
        for row in table.row_iter_mut() {
            row.max_height(row_lines);
        }
        (table, hidden)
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
