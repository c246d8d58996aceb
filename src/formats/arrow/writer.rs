//! Writes rows as an Arrow file that states its YQL types.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use polars::error::PolarsError;
use polars_arrow::datatypes::{ArrowDataType as Arrow, ArrowSchema, Metadata};
use polars_arrow::io::ipc::write::{FileWriter, WriteOptions};
use polars_arrow::record_batch::RecordBatchT;

use crate::columns::Batch;
use crate::formats::columnar::{self, HINT_KEY};
use crate::formats::file::EXACTLY;
use crate::formats::{Encoder, Location, Regrouper, copy};
use crate::types::Member;
use crate::{Diagnostic, Result};

pub struct Writer {
    path: PathBuf,
    file: FileWriter<BufWriter<File>>,
    schema: Arc<ArrowSchema>,
    columns: Vec<Member>,
    /// The form of each column's strings, which is text until one of them is not UTF-8.
    texts: Vec<Arrow>,
    groups: Regrouper,
}

impl Writer {
    pub fn create(path: &Path, columns: &[Member]) -> Result<Self> {
        Self::with_texts(path, columns, vec![Arrow::LargeUtf8; columns.len()])
    }

    fn with_texts(path: &Path, columns: &[Member], texts: Vec<Arrow>) -> Result<Self> {
        let fields = columns
            .iter()
            .zip(&texts)
            .map(|(column, text)| columnar::field_of(column, text));
        let schema = Arc::new(ArrowSchema::from_iter(fields));
        let out = BufWriter::new(File::create_new(path).map_err(|e| Diagnostic::io(path, e))?);
        let mut file = FileWriter::try_new(out, schema.clone(), None, WriteOptions::default())
            .map_err(failure)?;
        let hint = (HINT_KEY.into(), columnar::to_hint(columns)?.into());
        file.set_custom_schema_metadata(Arc::new(Metadata::from([hint])));
        let (path, columns, groups) = (path.to_owned(), columns.to_vec(), Regrouper::default());
        Ok(Self {
            path,
            file,
            schema,
            columns,
            texts,
            groups,
        })
    }

    fn write_group(&mut self, batch: &Batch) -> Result<()> {
        let mut texts = self.texts.clone();
        for ((member, column), text) in self.columns.iter().zip(&batch.columns).zip(&mut texts) {
            if !columnar::is_utf8(&*columnar::export(member, column, &Arrow::BinaryView)) {
                *text = Arrow::LargeBinary;
            }
        }
        if texts != self.texts {
            self.start_again(texts)?;
        }
        let columns = self.columns.iter().zip(&batch.columns).zip(&self.texts);
        let arrays = columns.map(|((member, column), text)| columnar::export(member, column, text));
        let batch = RecordBatchT::new(batch.rows, self.schema.clone(), arrays.collect());
        self.file.write(&batch, None).map_err(failure)
    }

    /// The schema comes first in the file, so changing it means writing the rows so far anew.
    fn start_again(&mut self, texts: Vec<Arrow>) -> Result<()> {
        self.file.finish().map_err(failure)?;
        let earlier = self.path.with_added_extension("earlier");
        std::fs::rename(&self.path, &earlier).map_err(|e| Diagnostic::io(&earlier, e))?;
        let mut next = Self::with_texts(&self.path, &self.columns, texts)?;
        copy(super::open(&Location::new(&earlier), &EXACTLY)?, &mut next)?;
        next.flush()?;
        next.groups = std::mem::take(&mut self.groups);
        *self = next;
        std::fs::remove_file(&earlier).map_err(|e| Diagnostic::io(&earlier, e))
    }

    fn flush(&mut self) -> Result<()> {
        (self.groups.take()).map_or(Ok(()), |parts| self.write_group(&Batch::concat(&parts)))
    }
}

impl Encoder for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let groups = self.groups.push(batch);
        groups
            .iter()
            .try_for_each(|parts| self.write_group(&Batch::concat(parts)))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        self.file.finish().map_err(failure)
    }
}

fn failure(error: PolarsError) -> Diagnostic {
    match error {
        PolarsError::IO { error, .. } => {
            Diagnostic::io("cannot write the rows", std::io::Error::other(error))
        }
        other => Diagnostic::bug(other),
    }
}
