//! `read` and `write`: between a table and a pipe.

use std::io::{Read, Write};

use super::destination::Destination;
use super::gathered::Gathered;
use super::input::{Input, Sampling};
use super::sources::{Pipe, Sources};
use super::spec::ControlAttributes;
use super::{Operations, RichPath};
use crate::config::io::TableReader;
use crate::config::memory;
use crate::engine::Space;
use crate::formats::yson::{Node, Options};
use crate::formats::yt::{Format, Reader, RowType};
use crate::{Result, bail};

/// Rows wait on disk beyond this, until the columns of all of them are known.
const GATHERED_BYTES: usize = 16 << 20;

impl Operations {
    /// `settings` is a map with `table_reader` and `control_attributes`.
    pub fn read(
        &self,
        path: &RichPath,
        format: &Format,
        settings: Node,
        out: Box<dyn Write + Send>,
    ) -> Result<()> {
        let (reader, wanted): (TableReader, _) = Options::read(settings, |options| {
            Ok((
                options.section("table_reader", Options::settings)?,
                options.section("control_attributes", ControlAttributes::read)?,
            ))
        })?;
        if wanted.controls.key_switch {
            bail!("enable_key_switch is only for the input of a reducer");
        }
        self.transact(|transaction| {
            let input = Input::open(self, &transaction.snapshot(), path)?;
            let sources = Sources::new(vec![input], Sampling::of(&reader));
            let pipe = Pipe {
                format,
                controls: wanted.for_format(format, None, false),
                window: reader.window_size,
            };
            let fed = sources.feed(pipe, sources.batches(0..u64::MAX, &[]), out);
            fed.map_err(|error| error.context(format_args!("cannot read `{}`", path.path)))
        })
    }

    /// `settings` is a map with `table_writer`. Without a schema, the columns follow from the rows.
    pub fn write(
        &self,
        path: &RichPath,
        format: &Format,
        settings: Node,
        input: &mut (dyn Read + Send),
    ) -> Result<()> {
        let writer = Options::read(settings, |options| {
            options.section("table_writer", Options::settings)
        })?;
        self.transact(|transaction| {
            let mut destination = Destination::open(self, &transaction.snapshot(), path, writer)?;
            destination.conversions = format.conversions;
            let outputs = [destination.strict_columns()];
            let reader = Reader {
                format,
                outputs: &outputs,
                first_output: 0,
                is_alone: true,
            };
            if outputs[0].is_none() && !format.has_one_row_type() {
                let mut gathered =
                    Gathered::new(&Space::new(GATHERED_BYTES.min(memory::working_bytes())));
                reader.read(input, &mut |_, rows| gathered.push(rows))?;
                return destination.write(transaction, gathered);
            }
            let mut filler = None;
            reader.read(input, &mut |_, rows| {
                match &mut filler {
                    Some(filler) => filler,
                    None => filler.insert(destination.start(transaction, &rows.ty)?),
                }
                .push(&rows)
            })?;
            filler
                .map_or_else(|| destination.start(transaction, &RowType::default()), Ok)?
                .finish()
        })
    }
}
