//! A Parquet file as a table, whose pieces decode a column only when it is asked for.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use polars_parquet::read::Filter;

use super::Seal;
use super::footer::{Footer, value_of};
use crate::columns::{Bitmap, BitmapBuilder, Column};
use crate::formats::columnar::{self, Contents, Described, HINT_KEY, damaged};
use crate::formats::location::Stamp;
use crate::formats::{Job, Jobs, Location, PIECE_ROWS, Piece, ReadOptions, Table};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result, interrupt};

/// A row group is cut into pieces of at most about this many rows...
const LONGEST_PIECE: usize = 4 * PIECE_ROWS;
/// ...but not into more than these, since each may have to decompress the same page.
const MOST_PIECES: usize = 8;

struct ParquetTable {
    location: Location,
    origin: Origin,
}

enum Origin {
    /// A file that describes itself, and so had its footer read when it was opened.
    File(Stamp, Box<Footer>, Described),
    /// A chunk that a manifest describes.
    Sealed(Seal, Arc<[Member]>, OnceLock<Result<Box<Loaded>>>),
}

/// A footer, and the field in it for each column.
type Loaded = (Footer, Vec<usize>);

struct Scan {
    table: Arc<ParquetTable>,
    wanted: Vec<usize>,
    contents: OnceLock<Result<Contents>>,
}

/// Some of a row group's rows, or all.
struct Rows {
    scan: Arc<Scan>,
    group: usize,
    group_rows: usize,
    range: Range<usize>,
}

pub fn open(location: &Location, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    let (file, stamp) = location.open()?;
    let named = |error: Diagnostic| error.context(location.path().display());
    let contents = Contents::new(file, stamp.size, location.path()).map_err(named)?;
    let footer = Footer::read(&contents, None).map_err(named)?;
    let is_narrow = |field, ty: &Type| {
        (0..footer.metadata.row_groups.len()).all(|group| {
            let decodes = || {
                interrupt::check().is_ok()
                    && footer.decode(&contents, (group, field), ty, None).is_ok()
            };
            footer.is_narrow((group, field)).unwrap_or_else(decodes)
        })
    };
    let hint = value_of(&footer.metadata, HINT_KEY);
    let described = columnar::describe(&footer.fields, hint, &options.declared, is_narrow);
    interrupt::check()?;
    let (location, origin) = (
        location.clone(),
        Origin::File(stamp, footer.into(), described),
    );
    Ok(Arc::new(ParquetTable { location, origin }))
}

/// A chunk, which is not touched until a piece of it is read. Whatever is read is verified.
pub fn open_sealed(location: Location, columns: Arc<[Member]>, seal: Seal) -> Arc<dyn Table> {
    let origin = Origin::Sealed(seal, columns, OnceLock::new());
    Arc::new(ParquetTable { location, origin })
}

/// Reads all of a chunk, and checks it against its seal.
pub fn verify(location: &Location, seal: &Seal) -> Result<()> {
    let (file, stamp) = location.open()?;
    let contents = Contents::Open(file, stamp.size);
    let verified = Footer::read(&contents, Some(seal)).and_then(|footer| footer.verify(&contents));
    verified.map_err(|error| error.context(location.path().display()))
}

impl Table for ParquetTable {
    fn columns(&self) -> &[Member] {
        match &self.origin {
            Origin::File(_, _, described) => &described.columns,
            Origin::Sealed(_, columns, _) => columns,
        }
    }

    fn estimated_rows(&self) -> u64 {
        match &self.origin {
            Origin::File(_, footer, _) => footer.metadata.num_rows as u64,
            Origin::Sealed(seal, ..) => seal.rows,
        }
    }

    fn bounds(self: Arc<Self>, column: usize) -> Option<Vec<(Value, Value)>> {
        let jobs = self.scan(&[column]).ok()?;
        jobs.map(|job| job.ok()?().ok()?.bounds(0)).collect()
    }

    fn identity(&self) -> Option<u128> {
        match self.origin {
            Origin::File(stamp, ..) => self.location.identity(stamp),
            Origin::Sealed(..) => self.location.identity(self.location.open().ok()?.1),
        }
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let (table, wanted, contents) = (self.clone(), columns.to_vec(), OnceLock::new());
        let scan = Arc::new(Scan {
            table,
            wanted,
            contents,
        });
        let job = move |(group, part, parts): (usize, usize, usize)| {
            let scan = scan.clone();
            Ok(Box::new(move || Rows::piece(scan, group, part, parts)) as Job)
        };
        let footer = match &self.origin {
            Origin::File(_, footer, _) => footer,
            Origin::Sealed(seal, ..) => {
                return Ok(Box::new(
                    (0..seal.row_groups.max(usize::from(seal.rows > 0)))
                        .map(|group| (group, 0, 1))
                        .map(job),
                ));
            }
        };
        // Finding a row among lists means decoding all before it.
        let is_flat = columns
            .iter()
            .all(|&column| !footer.fields[column].dtype.is_nested());
        let groups = footer.metadata.row_groups.iter().enumerate();
        let pieces = groups.flat_map(|(group, facts)| {
            let parts = facts.num_rows().div_ceil(LONGEST_PIECE);
            let parts = parts.min(if is_flat { MOST_PIECES } else { 1 });
            (0..parts).map(move |part| (group, part, parts))
        });
        Ok(Box::new(Vec::from_iter(pieces).into_iter().map(job)))
    }
}

impl Scan {
    fn contents(&self) -> Result<&Contents> {
        let open = || {
            let location = &self.table.location;
            let (file, stamp) = match self.table.origin {
                Origin::File(stamp, ..) => (location.reopen(stamp)?, stamp),
                Origin::Sealed(..) => location.open()?,
            };
            Contents::new(file, stamp.size, location.path())
                .map_err(|error| error.context(location.path().display()))
        };
        self.contents
            .get_or_init(open)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The footer, and the field for each column unless they go by position.
    fn footer(&self) -> Result<(&Footer, Option<&[usize]>)> {
        let (seal, columns, loaded) = match &self.table.origin {
            Origin::File(_, footer, _) => return Ok((footer, None)),
            Origin::Sealed(seal, columns, loaded) => (seal, columns, loaded),
        };
        let load = || {
            let named = |error: Diagnostic| error.context(self.table.location.path().display());
            let footer = Footer::read(self.contents()?, Some(seal)).map_err(named)?;
            let by_name: HashMap<_, _> = footer.fields.iter().map(|f| &*f.name).zip(0..).collect();
            let field = |Member { name, .. }: &Member| {
                let missing = || named(damaged(format!("it lacks the column `{name}`")));
                by_name.get(&**name).copied().ok_or_else(missing)
            };
            let fields = columns.iter().map(field).collect::<Result<_>>()?;
            Ok(Box::new((footer, fields)))
        };
        let (footer, fields) = &**loaded.get_or_init(load).as_ref().map_err(Clone::clone)?;
        Ok((footer, Some(fields)))
    }
}

impl Rows {
    fn piece(scan: Arc<Scan>, group: usize, part: usize, parts: usize) -> Result<Box<dyn Piece>> {
        let group_rows = scan.footer()?.0.metadata.row_groups[group].num_rows();
        let range = group_rows * part / parts..group_rows * (part + 1) / parts;
        Ok(Box::new(Self {
            scan,
            group,
            group_rows,
            range,
        }))
    }

    /// The footer, the row group and field in it, and the table's column.
    fn locate(&self, column: usize) -> Result<(&Footer, (usize, usize), &Member)> {
        let ((footer, fields), column) = (self.scan.footer()?, self.scan.wanted[column]);
        let field = fields.map_or(column, |fields| fields[column]);
        Ok((
            footer,
            (self.group, field),
            &self.scan.table.columns()[column],
        ))
    }

    fn filter(&self, keep: Option<&Bitmap>) -> Option<Filter> {
        let is_whole = self.range.len() == self.group_rows;
        match keep.filter(|keep| keep.unset_bits() > 0) {
            None => (!is_whole).then(|| Filter::Range(self.range.clone())),
            Some(keep) if is_whole => Some(Filter::Mask(keep.clone())),
            Some(keep) => {
                let mut mask = BitmapBuilder::with_capacity(self.group_rows);
                mask.extend_constant(self.range.start, false);
                mask.extend_from_bitmap(keep);
                mask.extend_constant(self.group_rows - self.range.end, false);
                Some(Filter::Mask(mask.freeze()))
            }
        }
    }
}

impl Piece for Rows {
    fn rows(&self) -> usize {
        self.range.len()
    }

    fn bounds(&self, column: usize) -> Option<(Value, Value)> {
        let (footer, chunk, member) = self.locate(column).ok()?;
        footer.bounds(chunk, &member.ty)
    }

    fn column(&self, column: usize, keep: Option<&Bitmap>) -> Result<Column> {
        let (table, contents) = (&self.scan.table, self.scan.contents()?);
        let (footer, chunk, Member { name, ty }) = self.locate(column)?;
        let is_readable = match &table.origin {
            Origin::File(_, _, described) => described.check_readable(self.scan.wanted[column]),
            Origin::Sealed(..) => Ok(()),
        };
        let decoded =
            is_readable.and_then(|()| footer.decode(contents, chunk, ty, self.filter(keep)));
        decoded.map_err(|e| {
            e.context(format_args!(
                "{}, column `{name}`",
                table.location.path().display()
            ))
        })
    }
}
