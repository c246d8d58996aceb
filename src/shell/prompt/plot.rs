//! Draws the last result as bars, a line or a histogram.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use super::browse::aligned;
use crate::columns::Batch;
use crate::formats::output::{count_of, is_numeric};
use crate::formats::view::{Cell, View};
use crate::formats::{MemoryTable, Table, display};
use crate::types::calendar::Temporal;
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, bail};

const MOST_BARS: usize = 100;
const BINS: usize = 12;
const LABEL_CHARACTERS: usize = 30;
const LINE_ROWS: usize = 14;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// The bit of each dot in a Braille character, by row and column.
const DOTS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

#[derive(Clone, Copy)]
pub enum Plot {
    Bars,
    Line,
    Histogram,
}

/// One column of the result.
struct Series<'a> {
    member: &'a Member,
    view: View,
    rows: usize,
}

/// The columns are those named, or else the first and the last that holds numbers.
pub fn draw(plot: Plot, table: &MemoryTable, names: &str, width: usize) -> Result<String> {
    let columns = table.columns();
    if table.batches().is_empty() {
        bail!("the last result has no rows");
    }
    let place = |name: &str| {
        let found = columns
            .iter()
            .position(|column| *column.name == *name.trim_matches('`'));
        let error = || Diagnostic::invalid(format!("the last result has no column `{name}`"));
        found.ok_or_else(|| error().suggest(name, columns.iter().map(|column| &column.name)))
    };
    let named = names.split([' ', ',']).filter(|name| !name.is_empty());
    let named = named.map(place).collect::<Result<Vec<_>>>()?;
    let last_number = columns.iter().rposition(|column| is_numeric(&column.ty));
    let (across, values) = match (&named[..], last_number, plot) {
        (&[across, values], _, Plot::Bars | Plot::Line) => (across, values),
        (&[values], ..) | (&[], Some(values), _) => (0, values),
        ([], None, _) => bail!("the last result has no column of numbers"),
        _ => bail!("that is too many columns"),
    };
    if !is_numeric(&columns[values].ty) {
        bail!(
            "`{}` holds {}, not numbers",
            columns[values].name,
            columns[values].ty
        );
    }
    let all = Batch::concat(table.batches());
    let series = |index: usize| Series {
        member: &columns[index],
        view: View::new(&all.columns[index], &columns[index].ty),
        rows: all.rows,
    };
    let (across, values) = ((across != values).then(|| series(across)), series(values));
    let drawn = match plot {
        Plot::Bars => bars_of(across.as_ref(), &values, width),
        Plot::Line => line(across.as_ref(), &values, width)?,
        Plot::Histogram => histogram(&values, width)?,
    };
    Ok(format!(
        "{}\n{drawn}",
        display::escape_controls(&values.member.name)
    ))
}

impl Series<'_> {
    /// Nothing for NULL, and for what has no place on a line.
    fn number(&self, row: usize) -> Option<f64> {
        let number = match self.view.plain(row) {
            Cell::Signed(value) => value as f64,
            Cell::Unsigned(value) => value as f64,
            Cell::Float(value) => value.into(),
            Cell::Double(value) => value,
            Cell::Time(value, _) => value as f64,
            Cell::Decimal { .. } => display::line(&self.view, row).parse().ok()?,
            _ => return None,
        };
        number.is_finite().then_some(number)
    }

    fn label(&self, row: usize) -> String {
        let text = display::line(&self.view, row);
        let kept: String = text.chars().take(LABEL_CHARACTERS).collect();
        if kept.len() < text.len() {
            kept + "…"
        } else {
            kept
        }
    }

    fn is_continuous(&self) -> bool {
        let ty: &Type = self.member.ty.required();
        is_numeric(ty) || (Temporal::of(ty).is_some() && !ty.is_zoned())
    }
}

fn label_of(across: Option<&Series<'_>>, row: usize) -> String {
    across.map_or_else(|| (row + 1).to_string(), |across| across.label(row))
}

fn bars_of(across: Option<&Series<'_>>, values: &Series<'_>, width: usize) -> String {
    let bar = |row| {
        (
            label_of(across, row),
            values.label(row),
            values.number(row).unwrap_or(0.0),
        )
    };
    let mut text = bars(
        &(0..values.rows.min(MOST_BARS)).map(bar).collect::<Vec<_>>(),
        width,
    );
    if values.rows > MOST_BARS {
        _ = writeln!(text, "the first {MOST_BARS} of {} rows", values.rows);
    }
    text
}

/// Takes each bar's label, its value as text, and its value. Those below zero are shaded.
fn bars(bars: &[(String, String, f64)], width: usize) -> String {
    let widest = |width_of: fn(&(String, String, f64)) -> usize| {
        bars.iter().map(width_of).max().unwrap_or(0)
    };
    let value_width = widest(|bar| bar.1.width());
    let room = width
        .saturating_sub(widest(|bar| bar.0.width()) + value_width + 4)
        .max(8);
    let longest = bars
        .iter()
        .map(|bar| bar.2.abs())
        .fold(f64::MIN_POSITIVE, f64::max);
    let line = |(label, text, value): &(String, String, f64)| {
        let eighths = (value.abs() / longest * (room * 8) as f64).ceil() as usize;
        let bar = match *value < 0.0 {
            true => "░".repeat(eighths.div_ceil(8)),
            false => "█".repeat(eighths / 8) + EIGHTHS[eighths % 8],
        };
        (label.clone(), format!("{text:>value_width$} {bar}"))
    };
    aligned(bars.iter().map(line).collect(), "")
}

fn histogram(values: &Series<'_>, width: usize) -> Result<String> {
    let numbers = || (0..values.rows).filter_map(|row| values.number(row));
    let scale = Scale::of(numbers())?;
    let step =
        round_step((scale.high / BINS as f64 - scale.low / BINS as f64).max(f64::MIN_POSITIVE));
    let is_whole = values.member.ty.required().is_integer() || scale.low == scale.high;
    let step = if is_whole { step.max(1.0) } else { step };
    let bin = |number: f64| (number / step).floor();
    let first = bin(scale.low);
    let mut counts = vec![0_u64; (bin(scale.high) - first) as usize + 1];
    numbers().for_each(|number| counts[(bin(number) - first) as usize] += 1);
    let digits = (-step.log10().floor()).max(0.0) as usize;
    let bar = |(index, &count): (usize, &u64)| {
        let start = (first + index as f64) * step;
        (
            format!("[{start:.digits$}, {:.digits$})", start + step),
            count.to_string(),
            count as f64,
        )
    };
    let drawn = bars(
        &counts.iter().enumerate().map(bar).collect::<Vec<_>>(),
        width,
    );
    Ok(drawn + &left_out(values.rows - numbers().count()))
}

/// The least of 1, 2 and 5 times a power of ten that is at least `step`.
fn round_step(step: f64) -> f64 {
    let power = 10_f64.powf(step.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|times| times * power);
    steps.find(|round| *round >= step).unwrap_or(10.0 * power)
}

fn line(across: Option<&Series<'_>>, values: &Series<'_>, width: usize) -> Result<String> {
    let x = |row: usize| match across.filter(|across| across.is_continuous()) {
        Some(across) => across.number(row),
        None => Some(row as f64),
    };
    let points = (0..values.rows).filter_map(|row| Some((x(row)?, values.number(row)?, row)));
    let mut points: Vec<_> = points.collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (xs, ys) = (
        Scale::of(points.iter().map(|p| p.0))?,
        Scale::of(points.iter().map(|p| p.1))?,
    );
    let label_at = |y: f64| {
        points
            .iter()
            .find(|point| point.1 == y)
            .map_or_default(|point| values.label(point.2))
    };
    let (top, bottom) = (label_at(ys.high), label_at(ys.low));
    let margin = top.width().max(bottom.width());
    let room = width.saturating_sub(margin + 3).max(10);

    let mut cells = vec![vec![0_u8; room]; LINE_ROWS];
    let dot = |point: &(f64, f64, usize)| {
        (
            xs.share(point.0) * (2 * room - 1) as f64,
            (1.0 - ys.share(point.1)) * (4 * LINE_ROWS - 1) as f64,
        )
    };
    let mut from = dot(&points[0]);
    for to in points.iter().map(dot) {
        let steps = (to.0 - from.0)
            .abs()
            .max((to.1 - from.1).abs())
            .ceil()
            .max(1.0);
        for share in (0..=steps as usize).map(|step| step as f64 / steps) {
            let between = |from: f64, to: f64| (from + (to - from) * share).round() as usize;
            let (x, y) = (between(from.0, to.0), between(from.1, to.1));
            cells[y / 4][x / 2] |= DOTS[y % 4][x % 2];
        }
        from = to;
    }

    let mut text = String::new();
    for (row, cells) in cells.iter().enumerate() {
        let label = match row {
            0 => &top,
            _ if row + 1 == LINE_ROWS => &bottom,
            _ => "",
        };
        let braille = |&dots: &u8| {
            char::from_u32(0x2800 + u32::from(dots))
                .filter(|_| dots != 0)
                .unwrap_or(' ')
        };
        _ = writeln!(
            text,
            "{label:>margin$} ┤{}",
            cells.iter().map(braille).collect::<String>().trim_end()
        );
    }
    let (first, last) = (
        label_of(across, points[0].2),
        label_of(across, points[points.len() - 1].2),
    );
    let gap = " ".repeat(room.saturating_sub(first.width() + last.width()).max(1));
    _ = writeln!(
        text,
        "{0:margin$} └{1}\n{0:margin$}  {first}{gap}{last}",
        "",
        "─".repeat(room)
    );
    Ok(text + &left_out(values.rows - points.len()))
}

fn left_out(rows: usize) -> String {
    match rows {
        0 => String::new(),
        _ => format!(
            "{} with no finite number left out\n",
            count_of(rows as u64, "row")
        ),
    }
}

struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    fn of(numbers: impl Iterator<Item = f64>) -> Result<Self> {
        let ends = numbers
            .map(|number| (number, number))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) =
            ends.ok_or_else(|| Diagnostic::invalid("there are no finite numbers to plot"))?;
        Ok(Self { low, high })
    }

    /// In halves, since the range of Double is wider than any Double.
    fn share(&self, number: f64) -> f64 {
        match self.high / 2.0 - self.low / 2.0 {
            0.0 => 0.5,
            range => (number / 2.0 - self.low / 2.0) / range,
        }
    }
}
