//! The patterns of `DateTime::Format` and `DateTime::Parse`.

use crate::columns::Column;
use crate::functions::Call;
use crate::plan::{Expr, Input};
use crate::types::Type;
use crate::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Literal(u8),
    Year,
    Month,
    ShortMonthName,
    MonthName,
    Day,
    /// The hour or the minute, as an index into `Moment::clock`.
    Clock(usize),
    /// The second, with any fraction.
    Second,
    Offset,
    ZoneName,
}

pub(super) type Compile = fn(&[u8]) -> Result<Vec<Piece>>;

pub(super) fn compile(pattern: &[u8]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut bytes = pattern.iter().copied();
    while let Some(byte) = bytes.next() {
        pieces.push(match byte {
            b'%' => specifier(bytes.next())?,
            _ => Piece::Literal(byte),
        });
    }
    Ok(pieces)
}

fn specifier(letter: Option<u8>) -> Result<Piece> {
    Ok(match letter {
        Some(b'%') => Piece::Literal(b'%'),
        Some(b'Y') => Piece::Year,
        Some(b'm') => Piece::Month,
        Some(b'b') => Piece::ShortMonthName,
        Some(b'B') => Piece::MonthName,
        Some(b'd') => Piece::Day,
        Some(b'H') => Piece::Clock(0),
        Some(b'M') => Piece::Clock(1),
        Some(b'S') => Piece::Second,
        Some(b'z') => Piece::Offset,
        Some(b'Z') => Piece::ZoneName,
        Some(other) => bail!(
            "`%{}` is not one of %Y %m %b %B %d %H %M %S %z %Z %%",
            other.escape_ascii()
        ),
        None => bail!("the pattern ends with a single %"),
    })
}

/// The pattern that a call was given: nearly always a constant, but it may be a column.
#[derive(Clone)]
pub(super) enum Pattern {
    Known(Vec<Piece>),
    PerRow(Expr, Compile),
}

impl Pattern {
    pub fn of(call: &mut Call<'_>, compile: Compile) -> Result<Self> {
        let text = call.value_as(0, &Type::String)?;
        if !text.is_closed() {
            return Ok(Self::PerRow(text, compile));
        }
        let known = call.constant(&text)?;
        compile(known.as_bytes().unwrap_or_default()).map(Self::Known)
    }

    /// Builds a kernel from one that applies a single pattern to a column of values.
    pub fn apply(
        &self,
        call: &mut Call<'_>,
        value: Expr,
        result: Type,
        run: impl Fn(&[Piece], &Column) -> Result<Column> + Send + Sync + 'static,
    ) -> Expr {
        match self.clone() {
            Self::Known(pieces) => call
                .kernel([value], result)
                .run_lambdas(move |input| run(&pieces, &input.args[0])),
            Self::PerRow(text, compile) => call
                .kernel([value, text], result)
                .try_run(move |input| by_runs(input, |text, values| run(&compile(text)?, values))),
        }
    }
}

/// Handles each run of rows that share a pattern at once.
fn by_runs(input: &Input<'_>, run: impl Fn(&[u8], &Column) -> Result<Column>) -> Result<Column> {
    let patterns: Vec<_> = input.args[1].bytes().values_iter().collect();
    let mut start = 0;
    let results = patterns.chunk_by(|a, b| a == b).map(|same| {
        let values = input.args[0].slice(start, same.len());
        start += same.len();
        run(same[0], &values)
    });
    Ok(Column::concat(&results.collect::<Result<Vec<_>>>()?))
}
