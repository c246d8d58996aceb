//! Writes rows as an Arrow stream, for a pipe.

use std::io::Write;
use std::sync::Arc;

use polars_arrow::datatypes::{ArrowDataType as Arrow, ArrowSchema, Metadata};
use polars_arrow::io::ipc::write::{StreamWriter, WriteOptions};
use polars_arrow::record_batch::RecordBatchT;
use polars_compute::cast;

use crate::columns::{Batch, downcast};
use crate::formats::Encoder;
use crate::formats::columnar::{self, HINT_KEY};
use crate::formats::output::Sink;
use crate::types::Member;
use crate::{Diagnostic, Result};

/// The Arrow type of strings. The schema comes first, so it cannot change on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texts {
    /// Text in each column whose first batch is UTF-8.
    Utf8IfPossible,
    Binary,
}

struct Stream {
    columns: Vec<Member>,
    texts: Texts,
    /// Present once the schema is written.
    started: Option<(Arc<ArrowSchema>, Vec<Arrow>)>,
    writer: StreamWriter<Pending>,
    pending: Pending,
    sink: Sink,
}

/// What has been encoded and not yet passed on.
#[derive(Clone, Default)]
struct Pending(Arc<parking_lot::Mutex<Vec<u8>>>);

pub fn stream_writer(
    out: Box<dyn Write + Send>,
    columns: &[Member],
    texts: Texts,
) -> Result<Box<dyn Encoder>> {
    let mut stream = Stream::new(out, columns, texts);
    let hint = (HINT_KEY.into(), columnar::to_hint(columns)?.into());
    stream
        .writer
        .set_custom_schema_metadata(Arc::new(Metadata::from([hint])));
    Ok(Box::new(stream))
}

/// Appends a whole stream. It says nothing of YQL's types, which a script would copy to its reply.
pub fn write_stream(
    columns: &[Member],
    batch: &Batch,
    texts: Texts,
    out: &mut Vec<u8>,
) -> Result<()> {
    let written = Pending::default();
    let mut stream = Box::new(Stream::new(Box::new(written.clone()), columns, texts));
    stream.write(batch).and_then(|()| stream.finish())?;
    out.append(&mut written.0.lock());
    Ok(())
}

/// Most readers expect offsets of 32 bits in a column of strings.
fn narrowed(dtype: &Arrow) -> Arrow {
    match dtype {
        Arrow::LargeUtf8 => Arrow::Utf8,
        Arrow::LargeBinary => Arrow::Binary,
        other => other.clone(),
    }
}

impl Stream {
    fn new(out: Box<dyn Write + Send>, columns: &[Member], texts: Texts) -> Self {
        let pending = Pending::default();
        Self {
            columns: columns.to_vec(),
            texts,
            started: None,
            writer: StreamWriter::new(pending.clone(), WriteOptions::default()),
            pending,
            sink: Sink::new(out),
        }
    }

    fn forms(&self, batch: &Batch) -> Vec<Arrow> {
        let form = |(member, column)| match self.texts == Texts::Utf8IfPossible
            && columnar::is_utf8(&*columnar::export(member, column, &Arrow::BinaryView))
        {
            true => Arrow::LargeUtf8,
            false => Arrow::LargeBinary,
        };
        self.columns.iter().zip(&batch.columns).map(form).collect()
    }

    fn start(&mut self, forms: Vec<Arrow>) -> Result<(Arc<ArrowSchema>, Vec<Arrow>)> {
        if self.started.is_none() {
            let fields = self.columns.iter().zip(&forms);
            let mut fields: Vec<_> = fields
                .map(|(column, form)| columnar::field_of(column, form))
                .collect();
            fields
                .iter_mut()
                .for_each(|field| field.dtype = narrowed(&field.dtype));
            let schema = ArrowSchema::from_iter(fields);
            self.writer.start(&schema, None).map_err(Diagnostic::bug)?;
            self.started = Some((schema.into(), forms));
        }
        self.started
            .clone()
            .ok_or_else(|| Diagnostic::bug("the stream has no schema"))
    }

    fn pass_on(&mut self) -> Result<()> {
        let mut pending = self.pending.0.lock();
        self.sink.put(&pending).map(|()| pending.clear())
    }
}

impl Encoder for Stream {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let possible = self.forms(batch);
        let (schema, forms) = self.start(possible.clone())?;
        let mut arrays = Vec::new();
        for (at, (member, form)) in self.columns.iter().zip(&forms).enumerate() {
            if *form == Arrow::LargeUtf8 && possible[at] != *form {
                let error = Diagnostic::invalid(format!(
                    "`{}` began as text, but now has bytes that are not UTF-8",
                    member.name
                ));
                return Err(error.hint("use the format `<strings=binary>arrow`"));
            }
            let array = columnar::export(member, &batch.columns[at], form);
            let array = match array.dtype() {
                Arrow::LargeUtf8 => {
                    cast::utf8_large_to_utf8(downcast(&*array)).map(|own| own.boxed())
                }
                Arrow::LargeBinary => {
                    cast::binary_large_to_binary(downcast(&*array), Arrow::Binary)
                        .map(|own| own.boxed())
                }
                _ => Ok(array),
            };
            arrays.push(array.map_err(|_| {
                Diagnostic::invalid(format!(
                    "a batch of `{}` has over 2 GB of strings",
                    member.name
                ))
            })?);
        }
        let batch = RecordBatchT::new(batch.rows, schema, arrays);
        self.writer.write(&batch, None).map_err(Diagnostic::bug)?;
        self.pass_on()
    }

    fn is_satisfied(&self) -> bool {
        self.sink.is_closed()
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.start(self.forms(&Batch::empty(self.columns.iter().map(|column| &column.ty))))?;
        self.writer.finish().map_err(Diagnostic::bug)?;
        self.pass_on()?;
        self.sink.finish()
    }
}

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
