//! `read` and `write`: between a table and a pipe.

use std::io::{Read, Write};

use super::destination::Destination;
use super::gathered::Gathered;
use super::input::{Input, Sampling};
use super::sources::{Pipe, Sources};
use super::spec::ControlAttributes;
use super::{Operations, RichPath};
use crate::config::io::TableReader;
use crate::engine::Space;
use crate::formats::yson::{Node, Options};
use crate::formats::yt::{Format, Reader, RowType};
use crate::{Result, bail};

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
            if outputs[0].is_some() {
                let mut filler = destination.start(transaction, &RowType::default())?;
                reader.read(input, &mut |_, rows| filler.push(&rows))?;
                return filler.finish();
            }
            let mut gathered = Gathered::new(&Space::for_waiting());
            reader.read(input, &mut |_, rows| gathered.push(rows))?;
            destination.write(transaction, gathered)
        })
    }
}
