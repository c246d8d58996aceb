//! Reads tables piece by piece. Filters run first, and other columns are decoded only for the
//! rows that pass.

use std::cmp::Ordering;
use std::sync::{Arc, atomic};

use polars_arrow::bitmap::MutableBitmap;

use super::execute::types;
use super::flow::{Flow, Task, Tasks};
use super::{Engine, Frame};
use crate::Result;
use crate::columns::{Batch, Bitmap, Column};
use crate::formats::Piece;
use crate::functions::convert_exactly;
use crate::plan::{Comparison, Expr, FingerprintMap, Op, Scan, ScanColumn, ScanTable, Variable};
use crate::types::{Type, Value};

pub fn estimated_rows(scan: &Scan) -> u64 {
    scan.tables
        .iter()
        .map(|table| table.table.estimated_rows())
        .fold(0, u64::saturating_add)
}

pub fn flow(engine: &Engine, scan: &Scan) -> Result<Flow> {
    let variables: Vec<_> = scan
        .columns
        .iter()
        .map(|(variable, _)| variable.clone())
        .collect();
    let places: FingerprintMap<_> = variables.iter().map(Variable::id).zip(0..).collect();
    let reads = |filter: &Expr| {
        filter
            .variables()
            .iter()
            .map(|id| places[id])
            .collect::<Vec<usize>>()
    };
    let mut filters: Vec<_> = scan
        .filters
        .iter()
        .map(|f| Filter {
            condition: f.clone(),
            reads: reads(f),
        })
        .collect();
    let tables = chosen_tables(scan, &mut filters)?;
    let rows = tables
        .iter()
        .map(|table| table.table.estimated_rows())
        .fold(0, u64::saturating_add);
    let output = types(&variables[..scan.outputs]);
    let reader = Arc::new(Reader {
        engine: engine.clone(),
        scan: scan.clone(),
        variables,
        filters,
    });
    let tasks = tables.into_iter().flat_map(move |table| {
        reader
            .tasks(&table)
            .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
    });
    Ok(Flow::from_tasks(Box::new(tasks), rows, output))
}

struct Filter {
    condition: Expr,
    /// The positions of the scan's columns that it reads.
    reads: Vec<usize>,
}

/// Applies, and removes, the filters that read only the path. Tables that fail them stay unread.
fn chosen_tables(scan: &Scan, filters: &mut Vec<Filter>) -> Result<Vec<ScanTable>> {
    let is_path = |at: &usize| matches!(scan.columns[*at].1, ScanColumn::Path);
    let mut guarded = false;
    let by_path: Vec<_> = filters
        .extract_if(.., |filter| {
            let Filter { condition, reads } = filter;
            let pinned = condition.is_volatile() || (guarded && condition.can_fail());
            let chosen = !pinned && !reads.is_empty() && reads.iter().all(is_path);
            guarded |= !chosen;
            chosen
        })
        .collect();
    let Some(first) = by_path.first() else {
        return Ok(scan.tables.to_vec());
    };
    let paths: Vec<_> = scan
        .tables
        .iter()
        .map(|table| Value::from(&*table.path))
        .collect();
    let paths = Batch {
        rows: paths.len(),
        columns: vec![Column::from_values(&Type::String, &paths)],
    };
    let conditions: Vec<_> = by_path
        .iter()
        .map(|filter| filter.condition.clone())
        .collect();
    let chosen =
        Frame::new(&[scan.columns[first.reads[0]].0.clone()], &paths).passing(&conditions)?;
    Ok(chosen
        .true_idx_iter()
        .map(|index| scan.tables[index].clone())
        .collect())
}

struct Reader {
    engine: Engine,
    scan: Scan,
    variables: Vec<Variable>,
    filters: Vec<Filter>,
}

/// Where one of the scan's columns comes from, in one table.
enum Origin {
    /// The position in a piece, and the conversion where the stored type is not the scan's.
    Stored(usize, Option<(Variable, Expr)>),
    Constant(Column),
    RecordIndex,
}

impl Reader {
    fn tasks(self: &Arc<Self>, table: &ScanTable) -> Result<Tasks> {
        let (origins, stored) = self.origins(table)?;
        let numbered = origins
            .iter()
            .any(|origin| matches!(origin, Origin::RecordIndex));
        let (reader, origins, path) = (self.clone(), Arc::new(origins), table.path.clone());
        let mut rows_before = 0;
        Ok(Box::new(table.table.clone().scan(&stored)?.map(
            move |job| {
                let (mut job, first_row) = (job?, rows_before);
                if numbered {
                    // A piece's length is known only once it is read, so those are read in turn.
                    let piece = job()?;
                    rows_before += piece.rows() as u64;
                    job = Box::new(|| Ok(piece));
                }
                let (reader, origins, path) = (reader.clone(), origins.clone(), path.clone());
                Ok(Box::new(move || {
                    reader.read(&Source {
                        piece: job()?,
                        origins,
                        path,
                        first_row,
                    })
                }) as Task)
            },
        )))
    }

    fn origins(&self, table: &ScanTable) -> Result<(Vec<Origin>, Vec<usize>)> {
        let members = table.table.columns();
        let by_name: hashbrown::HashMap<_, _> =
            members.iter().map(|member| &member.name).zip(0..).collect();
        let (mut origins, mut stored) = (Vec::new(), Vec::<usize>::new());
        for (variable, column) in &self.scan.columns {
            let ty = variable.ty();
            origins.push(match column {
                ScanColumn::Path => {
                    Origin::Constant(Column::from_values(ty, [&Value::from(&*table.path)]))
                }
                ScanColumn::RecordIndex => Origin::RecordIndex,
                ScanColumn::Stored(name) => match by_name.get(name) {
                    None => Origin::Constant(Column::nulls(ty, 1)),
                    Some(&index) => {
                        stored.push(index);
                        let own = Variable::new(members[index].ty.clone());
                        let converted = convert_exactly(&own.expr(), ty)?;
                        let is_free = converted.underlying_variable().is_some();
                        Origin::Stored(stored.len() - 1, (!is_free).then_some((own, converted)))
                    }
                },
            });
        }
        Ok((origins, stored))
    }

    fn read(&self, source: &Source) -> Result<Batch> {
        let nothing = || {
            Ok(Batch::empty(
                self.variables[..self.scan.outputs].iter().map(Variable::ty),
            ))
        };
        let mut rows = source.piece.rows();
        if rows == 0 || self.filters.iter().any(|filter| source.rules_out(filter)) {
            return nothing();
        }
        self.engine
            .rows_read
            .fetch_add(rows as u64, atomic::Ordering::Relaxed);

        let (mut keep, mut loaded) = (None::<Bitmap>, vec![None::<Column>; self.variables.len()]);
        let mut filters = &self.filters[..];
        while let Some(first) = filters.first() {
            for &at in &first.reads {
                if loaded[at].is_none() {
                    loaded[at] = Some(self.column(source, at, keep.as_ref())?);
                }
            }
            let ready = filters
                .iter()
                .take_while(|filter| filter.reads.iter().all(|&at| loaded[at].is_some()));
            let conditions: Vec<_> = ready.map(|filter| filter.condition.clone()).collect();
            filters = &filters[conditions.len()..];

            let known = self
                .variables
                .iter()
                .zip(&loaded)
                .filter_map(|(v, c)| Some((v.clone(), c.clone()?)));
            let (variables, columns): (Vec<_>, Vec<_>) = known.unzip();
            let passing = Frame::new(&variables, &Batch { rows, columns }).passing(&conditions)?;
            rows = passing.set_bits();
            if rows == 0 {
                return nothing();
            }
            if passing.unset_bits() > 0 {
                for (at, column) in loaded.iter_mut().enumerate() {
                    let needed =
                        at < self.scan.outputs || filters.iter().any(|f| f.reads.contains(&at));
                    *column = column
                        .take()
                        .filter(|_| needed)
                        .map(|column| column.filter(&passing));
                }
                keep = Some(keep.map_or_else(|| passing.clone(), |keep| narrow(&keep, &passing)));
            }
        }
        let outputs = loaded.into_iter().take(self.scan.outputs).enumerate();
        let columns = outputs
            .map(|(at, column)| column.map_or_else(|| self.column(source, at, keep.as_ref()), Ok));
        Ok(Batch {
            rows,
            columns: columns.collect::<Result<_>>()?,
        })
    }

    fn column(&self, source: &Source, at: usize, keep: Option<&Bitmap>) -> Result<Column> {
        let rows = keep.map_or(source.piece.rows(), Bitmap::set_bits);
        match &source.origins[at] {
            Origin::Constant(value) => Ok(value.expand(rows)),
            Origin::RecordIndex => {
                let all = Column::from_vec(
                    (1..=source.piece.rows() as u64)
                        .map(|n| source.first_row + n)
                        .collect(),
                );
                Ok(keep.map_or_else(|| all.clone(), |keep| all.filter(keep)))
            }
            Origin::Stored(index, None) => source.piece.column(*index, keep),
            Origin::Stored(index, Some((own, converted))) => {
                let stored = Batch {
                    rows,
                    columns: vec![source.piece.column(*index, keep)?],
                };
                let column = Frame::new(std::slice::from_ref(own), &stored).column(converted);
                column.map_err(|error| match &self.scan.columns[at].1 {
                    ScanColumn::Stored(name) => {
                        error.context(format_args!("column `{name}` of `{}`", source.path))
                    }
                    _ => error,
                })
            }
        }
    }
}

struct Source {
    piece: Box<dyn Piece>,
    origins: Arc<Vec<Origin>>,
    path: Arc<str>,
    first_row: u64,
}

impl Source {
    /// Whether the piece's bounds show that no row passes a comparison with a constant.
    fn rules_out(&self, filter: &Filter) -> bool {
        let (Op::Call(routine), [a, b], [at]) = (
            filter.condition.op(),
            filter.condition.args(),
            &filter.reads[..],
        ) else {
            return false;
        };
        let (column, constant) = if a.is_closed() { (b, a) } else { (a, b) };
        let (Some(comparison), Origin::Stored(index, None)) =
            (routine.comparison, &self.origins[*at])
        else {
            return false;
        };
        if column.underlying_variable().is_none()
            || !constant.is_closed()
            || column.ty().required().is_zoned()
        {
            return false;
        }
        let (Some((low, high)), Ok(constant)) =
            (self.piece.bounds(*index), Frame::single().column(constant))
        else {
            return false;
        };
        let constant = constant.value(0);
        let (Some(low), Some(high)) = (order(&low, &constant), order(&high, &constant)) else {
            return false;
        };
        // These are now the least and the greatest that the left operand can be against the right.
        let (low, high) = if a.is_closed() {
            (high.reverse(), low.reverse())
        } else {
            (low, high)
        };
        match comparison {
            Comparison::Equal => low.is_gt() || high.is_lt(),
            Comparison::NotEqual => low.is_eq() && high.is_eq(),
            Comparison::Less => low.is_ge(),
            Comparison::LessOrEqual => low.is_gt(),
            Comparison::Greater => high.is_le(),
            Comparison::GreaterOrEqual => high.is_lt(),
        }
    }
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        _ => None,
    }
}

/// Keeps, of the rows set in `keep`, those whose turn in `passing` is set.
fn narrow(keep: &Bitmap, passing: &Bitmap) -> Bitmap {
    let kept = crate::columns::set_rows(keep);
    let mut narrowed = MutableBitmap::from_len_zeroed(keep.len());
    passing
        .true_idx_iter()
        .for_each(|turn| narrowed.set(kept[turn] as usize, true));
    narrowed.into()
}
