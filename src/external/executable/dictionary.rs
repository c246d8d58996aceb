//! A `<dictionary>` whose source is a script.

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::function::BLOCK_ROWS;
use super::script::{Count, Expected, check_count};
use super::settings::flag;
use super::{Command, Element, Script, Settings};
use crate::columns::{Batch, Column, KeySet, NO_ROW, first_rows};
use crate::config::io::number;
use crate::formats::clickhouse::{Format, WireColumn, WireType};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

pub struct Dictionary {
    /// The keys, then the attributes.
    pub columns: Vec<WireColumn>,
    pub key_count: usize,
    /// For each attribute, what a missing key gives.
    pub defaults: Vec<Value>,
    pub script: Script,
    layout: Layout,
    has_implicit_key: bool,
    lifetime: Option<Duration>,
    known: Mutex<Option<Known>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Direct,
    /// With the most keys that it remembers.
    Cache(usize),
    /// Of two rows with one key the first counts.
    Hashed,
    /// Of two rows with one key the last counts.
    Flat,
}

/// Keys, and for each a tuple of its attributes or NULL.
struct Known {
    ids: KeySet,
    entries: Column,
    since: Instant,
}

impl Dictionary {
    pub fn read(element: &Element, scripts: &Path) -> Result<Self> {
        let structure = element.require("structure")?;
        let column = |own: &Element| {
            Ok(WireColumn {
                name: own.require("name")?.text.clone(),
                ty: WireType::parse(&own.require("type")?.text)?,
            })
        };
        let mut columns = match structure.child("id") {
            Some(id) => vec![WireColumn {
                name: id.require("name")?.text.clone(),
                ty: WireType::Plain(Type::Uint64),
            }],
            None => structure
                .require("key")?
                .all("attribute")
                .map(column)
                .collect::<Result<_>>()?,
        };
        let (key_count, mut defaults) = (columns.len(), Vec::new());
        for attribute in structure.all("attribute") {
            if attribute
                .text_of("expression")
                .is_some_and(|text| !text.is_empty())
            {
                return Err(Diagnostic::unsupported("an attribute with <expression>"));
            }
            let own = column(attribute)?;
            defaults.push(
                own.ty
                    .value_of(attribute.text_of("null_value").unwrap_or_default())
                    .map_err(|error| error.context("null_value"))?,
            );
            columns.push(own);
        }
        if key_count == 0 {
            bail!("<key> has no <attribute>");
        }
        let (script, source) = read_source(element, scripts)?;
        let (layout, has_implicit_key) = (
            Layout::read(element.require("layout")?)?,
            source.text_of("implicit_key").map_or(Ok(false), flag)?,
        );
        if matches!(layout, Layout::Hashed | Layout::Flat)
            && (script.is_pooled() || has_implicit_key)
        {
            bail!("a layout that loads all rows at once cannot have a pool or implicit_key");
        }
        let seconds = element
            .child("lifetime")
            .map(|own| number(own.text_of("max").unwrap_or(&own.text), 0..=u64::MAX));
        let lifetime = seconds
            .transpose()
            .map_err(|error| error.context("lifetime"))?
            .filter(|&seconds| seconds > 0)
            .map(Duration::from_secs);
        Ok(Self {
            columns,
            key_count,
            defaults,
            script,
            layout,
            has_implicit_key,
            lifetime,
            known: Mutex::default(),
        })
    }

    /// That of an entry, which is NULL for a missing key.
    pub fn entry_type(&self) -> Type {
        Type::tuple(
            self.columns[self.key_count..]
                .iter()
                .map(|column| column.ty.to_type()),
        )
        .optional()
    }

    /// The entry for each row of keys.
    pub fn find(&self, keys: &Batch) -> Result<Column> {
        if self.layout == Layout::Direct {
            return self.ask(keys);
        }
        let mut place = self.known.lock();
        let is_current = |known: &Known| {
            self.lifetime
                .is_none_or(|lifetime| known.since.elapsed() < lifetime)
                && !matches!(self.layout, Layout::Cache(most) if known.ids.len() > most)
        };
        // It stays out of its place until the script has answered, in case that fails.
        let mut known = match (place.take().filter(is_current), self.layout) {
            (Some(known), _) => known,
            (None, Layout::Cache(_)) => self.index(&Batch::empty(&self.types())),
            (None, _) => self.index(&self.script.call(
                &[b""],
                Expected {
                    columns: &self.columns,
                    optional: 0,
                    rows: Count::Any,
                },
            )?),
        };
        let ids = if let Layout::Cache(_) = self.layout {
            let before = known.ids.len();
            let ids = known.ids.insert(&keys.columns);
            if known.ids.len() > before {
                known.entries = Column::concat(&[
                    known.entries,
                    self.ask(&keys.take(&first_rows(&ids, before)))?.compacted(),
                ]);
            }
            ids
        } else {
            known.ids.find(&keys.columns)
        };
        Ok(place.insert(known).entries.take(&ids))
    }

    fn types(&self) -> Vec<Type> {
        self.columns
            .iter()
            .map(|column| column.ty.to_type())
            .collect()
    }

    fn ask(&self, keys: &Batch) -> Result<Column> {
        let blocks = (0..keys.rows)
            .step_by(BLOCK_ROWS)
            .map(|start| self.ask_block(&keys.slice(start, BLOCK_ROWS.min(keys.rows - start))));
        Ok(Column::concat(&blocks.collect::<Result<Vec<_>>>()?))
    }

    fn ask_block(&self, keys: &Batch) -> Result<Column> {
        let ((key_columns, attributes), mut request) =
            (self.columns.split_at(self.key_count), Vec::new());
        let values: Vec<_> = keys.columns.iter().cloned().zip(self.types()).collect();
        self.script
            .begin_block(keys.rows, Some(key_columns), &mut request);
        self.script
            .format
            .write_rows(key_columns, &values, keys.rows, &mut request)
            .map_err(|error| self.script.blame(error))?;
        let expected = Expected {
            columns: if self.has_implicit_key {
                attributes
            } else {
                &self.columns
            },
            optional: if self.has_implicit_key || attributes.is_empty() {
                0
            } else {
                self.key_count
            },
            rows: if self.script.is_pooled() || self.has_implicit_key {
                Count::Exactly(keys.rows)
            } else {
                Count::Any
            },
        };
        let reply = self.script.call(&[&request], expected)?;
        if reply.columns.len() == attributes.len() {
            check_count(reply.rows, keys.rows).map_err(|error| self.script.blame(error))?;
            return Ok(Column::from_fields(reply.rows, reply.columns));
        }
        let known = self.index(&reply);
        Ok(known.entries.take(&known.ids.find(&keys.columns)))
    }

    fn index(&self, rows: &Batch) -> Known {
        let ((keys, attributes), mut ids) =
            (rows.columns.split_at(self.key_count), KeySet::default());
        let own = ids.insert(keys);
        let mut chosen = vec![NO_ROW; ids.len()];
        for (row, id) in (0..).zip(own) {
            let place = &mut chosen[id as usize];
            *place = if self.layout == Layout::Flat {
                row
            } else {
                row.min(*place)
            };
        }
        let entries = Column::from_fields(rows.rows, attributes.to_vec()).take(&chosen);
        Known {
            ids,
            entries,
            since: Instant::now(),
        }
    }
}

fn read_source<'a>(dictionary: &'a Element, scripts: &Path) -> Result<(Script, &'a Element)> {
    let source = match &dictionary.require("source")?.children[..] {
        [only] if matches!(&*only.name, "executable" | "executable_pool") => only,
        _ => {
            return Err(Diagnostic::unsupported(
                "a source other than <executable> and <executable_pool>",
            ));
        }
    };
    let script = Script::new(
        format!("the dictionary `{}`", dictionary.require("name")?.text),
        Command::read(source, false, scripts)?,
        Format::named(&source.require("format")?.text)?,
        Settings::read(
            source,
            &["command", "format", "execute_direct", "implicit_key"],
        )?,
    );
    Ok((
        if source.name == "executable" {
            script
        } else {
            script.pooled()
        },
        source,
    ))
}

impl Layout {
    fn read(element: &Element) -> Result<Self> {
        let [own] = &element.children[..] else {
            bail!("<layout> must have one element, such as <direct/>");
        };
        Ok(match own.name.trim_prefix("complex_key_") {
            "direct" => Self::Direct,
            "cache" => Self::Cache(
                own.text_of("size_in_cells")
                    .map_or(Ok(1 << 20), |size| number(size, 1..=u32::MAX as usize / 2))?,
            ),
            "hashed" | "sparse_hashed" | "hashed_array" => Self::Hashed,
            "flat" => Self::Flat,
            _ => {
                return Err(Diagnostic::unsupported(format_args!(
                    "the layout <{}>",
                    own.name
                )));
            }
        })
    }
}
