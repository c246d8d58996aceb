//! Runs the commands on the tree itself, and prints what they find.

use std::io::Read;

use super::command_flags::{NodeCommand, Placing as PlacingFlags, Transfer};
use super::commands::yson;
use super::input::Interruptible;
use super::printer::print;
use crate::formats::display::escape_controls;
use crate::formats::yson::{Map, Node};
use crate::formats::yt::Format;
use crate::operations::{IfPresent, Operations, Placing, Removal};
use crate::storage::IfMissing;
use crate::{Diagnostic, Result};

const LONG_LISTING: [&str; 4] = [
    "type",
    "row_count",
    "compressed_data_size",
    "modification_time",
];

pub fn run(operations: &Operations, command: &NodeCommand, format: Option<&str>) -> Result<()> {
    let parsed = || Format::parse(format.unwrap_or("<format=pretty>yson"));
    match command {
        NodeCommand::List {
            path,
            long,
            absolute,
            attribute,
        } => {
            let wanted = if *long {
                LONG_LISTING.map(String::from).to_vec()
            } else {
                attribute.clone()
            };
            let mut entries = operations.list(path, &wanted)?;
            for (name, _) in entries.iter_mut().filter(|_| *absolute) {
                *name = format!(
                    "{}/{name}",
                    if path == "/" {
                        path
                    } else {
                        path.trim_suffix('/')
                    }
                );
            }
            if format.is_none() && attribute.is_empty() {
                return print(entries.iter().map(line).collect::<String>().as_bytes());
            }
            let node = |(name, attributes): (String, Map)| match attributes.is_empty() {
                true => Node::from(&*name),
                false => Node::Attributed(attributes, Node::from(&*name).into()),
            };
            print(&parsed()?.spell(&Node::list(entries.into_iter().map(node)))?)
        }
        NodeCommand::Get { path, attribute } => {
            print(&parsed()?.spell(&operations.get(path, attribute)?)?)
        }
        NodeCommand::Set { path, value } => {
            let mut text = value.clone().unwrap_or_default().into_bytes();
            if value.is_none() {
                Interruptible::stdin()?
                    .read_to_end(&mut text)
                    .map_err(|error| Diagnostic::io("the input", error))?;
            }
            operations.set(
                path,
                parsed()?
                    .value(&text)
                    .map_err(|error| error.context("the value"))?,
            )
        }
        NodeCommand::Exists { path } => print(format!("{}\n", operations.exists(path)?).as_bytes()),
        NodeCommand::Create {
            kind,
            path,
            attributes,
            placing,
        } => match (kind.as_str(), yson("--attributes", attributes.as_deref())?) {
            ("table", attributes) => {
                operations.create_table(path, attributes.unwrap_or(Node::map([])), placing.into())
            }
            (_, None) => operations.create_folder(path, placing.into()),
            (_, Some(_)) => Err(Diagnostic::unsupported(
                "an attribute of anything but a table",
            )),
        },
        NodeCommand::Copy(Transfer {
            source,
            destination,
            placing,
        }) => operations.copy(source, destination, placing.into()),
        NodeCommand::Move(Transfer {
            source,
            destination,
            placing,
        }) => operations.rename(source, destination, placing.into()),
        NodeCommand::Remove {
            path,
            recursive,
            force,
        } => {
            let if_missing = if *force {
                IfMissing::Skip
            } else {
                IfMissing::Fail
            };
            operations.remove(
                path,
                Removal {
                    takes_contents: *recursive,
                    if_missing,
                },
            )
        }
    }
}

fn line((name, attributes): &(String, Map)) -> String {
    let name = escape_controls(name);
    let [kind, rows, bytes, time] = LONG_LISTING.map(|name| {
        attributes
            .get(name)
            .and_then(|value| value.clone().into_text().ok())
            .unwrap_or("-".into())
    });
    match attributes.is_empty() {
        true => format!("{name}\n"),
        false => format!("{kind:8} {rows:>12} {bytes:>14} {time} {name}\n"),
    }
}

impl From<&PlacingFlags> for Placing {
    fn from(flags: &PlacingFlags) -> Self {
        let if_present = match (flags.force, flags.ignore_existing) {
            (true, _) => IfPresent::Replace,
            (false, true) => IfPresent::Keep,
            (false, false) => IfPresent::Fail,
        };
        Self {
            makes_parents: flags.recursive,
            if_present,
        }
    }
}
