//! A text file as a table, whose column types are guessed from its start or found from all of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::chunks::{Cut, Cuts, Document, Failure};
use super::{Breaks, Chunk, Field, Head, MOST_COLUMNS, Reading, Shape, Source, Survey, Syntax};
use crate::formats::{Findings, Inference, Job, Jobs, Piece, ReadOptions, Table};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, bail};

/// A piece holds about this many values at most, however few of them the text spells out.
const PIECE_VALUES: usize = 8 << 20;

/// Compressed text is taken to be this many times its file's size.
const USUAL_COMPRESSION: usize = 4;

/// How much text to take at a time, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub sample: usize,
    pub piece: usize,
}

impl Sizes {
    pub const USUAL: Self = Self {
        sample: 256 << 10,
        piece: 4 << 20,
    };
}

struct TextTable<S: Syntax> {
    document: Arc<Document<S>>,
    columns: Vec<Member>,
    fields: Vec<Field<S::Shape>>,
    breaks: Breaks,
    rows: usize,
    piece_bytes: usize,
    findings: Findings,
    /// Present while the schema rests on a sample.
    guess: Option<Guess>,
}

/// Which parts of a guess were found to hold for the whole file.
struct Guess {
    /// The records are well formed and have no further columns.
    records: AtomicBool,
    columns: Vec<AtomicBool>,
}

/// Makes a table of a file whose `head` showed it to be in `syntax`.
pub fn open<S: Syntax>(
    source: Source,
    head: &Head,
    syntax: S,
    options: &ReadOptions,
    sizes: Sizes,
) -> Result<Arc<dyn Table>> {
    let length = match head.is_whole {
        true => Some(head.text.len()),
        false => source.is_plain().then(|| source.size()),
    };
    let document = Arc::new(Document {
        source,
        syntax,
        length,
    });
    let (mut survey, sample_bytes) = survey_head(&document, head, sizes.sample)?;
    let is_whole = document.length == Some(document.syntax.body_start() + sample_bytes);
    let is_exact = is_whole || options.inference == Inference::Full;
    if !is_whole && is_exact {
        survey = survey_file(&document, survey.breaks, sizes.piece)?;
    } else if !is_whole {
        let rows = survey.rows as f64 / sample_bytes.max(1) as f64 * document.size() as f64;
        survey.rows = (rows as usize).max(1);
    }
    document.check_width(&survey)?;
    for _ in 0..document.syntax.spare_columns() {
        if survey
            .columns
            .last()
            .is_some_and(|(_, shape)| shape.to_type() == Type::Null)
        {
            survey.columns.pop();
        }
    }

    let field = |(name, shape): (Arc<str>, _)| {
        let declared = options.declared.iter().find(|member| member.name == name);
        let reading = declared.map(|member| Reading::Declared(member.ty.clone()));
        let reading = reading.unwrap_or(Reading::Inferred(shape));
        Field { name, reading }
    };
    let fields: Vec<_> = survey.columns.into_iter().map(field).collect();
    let member = |field: &Field<_>| Member::new(field.name.clone(), field.to_type());
    Ok(Arc::new(TextTable {
        findings: document.syntax.findings(&document.source, &fields),
        document,
        columns: fields.iter().map(member).collect(),
        breaks: survey.breaks,
        rows: survey.rows,
        piece_bytes: sizes.piece,
        guess: (!is_exact).then(|| Guess::new(&fields)),
        fields,
    }))
}

/// Surveys the whole records among the first `limit` bytes, and says how long they are.
fn survey_head<S: Syntax>(
    document: &Document<S>,
    head: &Head,
    limit: usize,
) -> Result<(Survey<S::Shape>, usize)> {
    let (syntax, start) = (&document.syntax, document.syntax.body_start());
    let mut text = head.text.get(start..).unwrap_or_default();
    let is_last = head.is_whole && text.len() <= limit;
    if !is_last {
        text = &text[..text.len().min(limit)];
        text = &text[..syntax.last_record_end(text).unwrap_or(0)];
    }
    let survey = syntax
        .check_encoding(text)
        .and_then(|()| syntax.survey(Chunk { text, is_last }));
    let survey = survey.map_err(|fault| document.report(Failure::Text(fault.shifted(start))))?;
    Ok((survey, text.len()))
}

/// Surveys every record in parallel. Of several faults it reports the first.
fn survey_file<S: Syntax>(
    document: &Arc<Document<S>>,
    breaks: Breaks,
    chunk_bytes: usize,
) -> Result<Survey<S::Shape>> {
    let has_failed = AtomicBool::new(false);
    let survey_chunk =
        |cut: Result<Cut, Failure>| cut?.parse(document, |chunk| document.syntax.survey(chunk));
    let cuts = Cuts::new(document.clone(), breaks, chunk_bytes).enumerate();
    let cuts = cuts.take_while(|_| !has_failed.load(Ordering::Relaxed));
    let surveys = cuts.par_bridge().map(|(index, cut)| {
        let survey = survey_chunk(cut);
        has_failed.fetch_or(survey.is_err(), Ordering::Relaxed);
        (index, survey)
    });
    let mut surveys: Vec<_> = surveys.collect();
    surveys.sort_by_key(|(index, _)| *index);

    let mut total = Survey {
        rows: 0,
        breaks: Breaks::BetweenRecords,
        columns: Default::default(),
    };
    for (_, survey) in surveys {
        match survey {
            Ok(survey) => total.merge(survey),
            Err(Failure::Text(_)) if breaks == Breaks::BetweenRecords => {
                return survey_file(document, Breaks::Anywhere, chunk_bytes);
            }
            Err(failure) => return Err(document.report(failure)),
        }
    }
    Ok(total)
}

impl<S: Syntax> Table for TextTable<S> {
    fn columns(&self) -> &[Member] {
        &self.columns
    }

    fn estimated_rows(&self) -> u64 {
        self.rows as u64
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let scan = Arc::new(Scan::new(columns.to_vec()));
        Ok(Box::new(self.cuts(columns).map(move |cut| {
            let cut = cut.map_err(|failure| self.report(failure))?;
            let (table, scan) = (self.clone(), scan.clone());
            Ok(Box::new(move || table.read(cut, &scan)) as Job)
        })))
    }

    fn identity(&self) -> Option<u128> {
        self.document.source.identity()
    }

    fn findings(&self) -> Option<&Findings> {
        Some(&self.findings)
    }

    fn is_guessed(&self) -> bool {
        self.guess.is_some()
    }

    fn confirm(&self, columns: &[usize]) -> Result<()> {
        let Some(guess) = &self.guess else {
            return Ok(());
        };
        let is_doubtful = |&column: &usize| !guess.columns[column].load(Ordering::Relaxed);
        let scan = Scan::new(columns.iter().copied().filter(is_doubtful).collect());
        if scan.columns.is_empty() && guess.records.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.cuts(&scan.columns).par_bridge().try_for_each(|cut| {
            let cut = cut.map_err(|failure| self.report(failure))?;
            self.read(cut, &scan).map(drop)
        })
    }
}

impl<S: Syntax> TextTable<S> {
    fn cuts(&self, columns: &[usize]) -> Cuts<S> {
        let values = columns.iter().map(|&at| leaves(&self.columns[at].ty));
        let values = values.sum::<usize>().saturating_mul(self.rows);
        let pieces = values.div_ceil(PIECE_VALUES).max(1);
        let bytes = match pieces {
            1 => self.piece_bytes,
            _ => self.document.size().div_ceil(pieces),
        };
        let bytes = bytes.clamp(1, self.piece_bytes);
        Cuts::new(self.document.clone(), self.breaks, bytes)
    }

    fn read(&self, cut: Cut, scan: &Scan) -> Result<Box<dyn Piece>> {
        let syntax = &self.document.syntax;
        let total = cut.is_last.then_some(cut.index + 1);
        let batch = cut.parse(&self.document, |chunk| {
            syntax.decode(chunk, &self.fields, &scan.columns)
        });
        let batch = batch.map_err(|failure| self.report(failure))?;
        if let Some(guess) = &self.guess
            && scan.finish_piece(total)
        {
            guess.mark_verified(&scan.columns);
        }
        Ok(Box::new(batch))
    }

    /// Under a guess any fault may be the guess's own. A real one comes back in the full survey.
    fn report(&self, failure: Failure) -> Diagnostic {
        match failure {
            Failure::Text(_) if self.is_guessed() => Diagnostic::wrong_guess(),
            _ => self.document.report(failure),
        }
    }
}

/// One pass over some columns.
struct Scan {
    columns: Vec<usize>,
    /// How many pieces were read, and of how many, once the last one has told.
    progress: Mutex<(usize, Option<usize>)>,
}

impl Scan {
    fn new(columns: Vec<usize>) -> Self {
        let progress = Mutex::default();
        Self { columns, progress }
    }

    /// Counts a piece as read, and says whether all now are.
    fn finish_piece(&self, total: Option<usize>) -> bool {
        let mut progress = self.progress.lock();
        *progress = (progress.0 + 1, progress.1.or(total));
        Some(progress.0) == progress.1
    }
}

impl Guess {
    fn new<S: Shape>(fields: &[Field<S>]) -> Self {
        let is_certain = |field: &Field<S>| match &field.reading {
            Reading::Inferred(shape) => shape.is_final(),
            Reading::Declared(_) => true,
        };
        Self {
            records: false.into(),
            columns: fields
                .iter()
                .map(|field| is_certain(field).into())
                .collect(),
        }
    }

    fn mark_verified(&self, columns: &[usize]) {
        self.records.store(true, Ordering::Relaxed);
        for &column in columns {
            self.columns[column].store(true, Ordering::Relaxed);
        }
    }
}

impl<S: Syntax> Document<S> {
    /// The length of the text, or a rough figure.
    fn size(&self) -> usize {
        let guess = self.source.size().saturating_mul(USUAL_COMPRESSION);
        self.length.unwrap_or(guess)
    }

    fn check_width(&self, survey: &Survey<S::Shape>) -> Result<()> {
        if survey.columns.len() > MOST_COLUMNS {
            let path = self.source.path().display();
            bail!("{path}: the table has more than {MOST_COLUMNS} columns");
        }
        Ok(())
    }

    fn report(&self, failure: Failure) -> Diagnostic {
        match failure {
            Failure::Text(fault) => self.source.locate(fault, self.syntax.line_break()),
            Failure::Other(error) => error,
        }
    }
}

impl<S: Shape> Survey<S> {
    /// Adds the records that follow.
    fn merge(&mut self, next: Self) {
        self.rows += next.rows;
        self.breaks = self.breaks.max(next.breaks);
        super::merge_named(&mut self.columns, next.columns);
    }
}

/// How many scalar columns a type takes.
fn leaves(ty: &Type) -> usize {
    ty.parts().into_iter().map(leaves).sum::<usize>().max(1)
}
