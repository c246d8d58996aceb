//! Turns the flags of the commands on tables into specs, and runs them.

use std::io::{self, IsTerminal};

use super::command_flags::{Command, Keys, Operation, Script, Scripts, Table};
use super::input::Interruptible;
use super::{node_commands, printer};
use crate::formats::yson::Node;
use crate::formats::yt::Format;
use crate::formats::yt::schema::Schema;
use crate::operations::{Operations, RichPath, new_id};
use crate::types::Type;
use crate::{Diagnostic, Result, bail, functions};

type Entries = Vec<(&'static str, Option<Node>)>;

/// `format` is what `--format` says.
pub fn run(operations: &Operations, command: &Command, format: Option<&str>) -> Result<()> {
    let usual = std::env::var("YT_TABULAR_DATA_FORMAT").ok();
    let of_rows = format.or(usual.as_deref());
    let parsed = || of_rows.map_or_else(|| Ok(Format::default()), Format::parse);
    let of_jobs = || yson("--format", of_rows);
    match command {
        Command::Read {
            table,
            table_reader,
            control_attributes,
            unordered: _,
        } => {
            let settings = vec![
                (
                    "table_reader",
                    yson("--table-reader", table_reader.as_deref())?,
                ),
                (
                    "control_attributes",
                    yson("--control-attributes", control_attributes.as_deref())?,
                ),
            ];
            operations.read(
                &table.rich_path()?,
                &parsed()?,
                map(settings),
                Box::new(io::stdout()),
            )
        }
        Command::Write {
            table,
            schema,
            table_writer,
        } => {
            let (mut path, format) = (table.rich_path()?, parsed()?);
            if let Some(schema) = schema
                && (path.schema.replace(struct_schema(schema)?).is_some() || path.appends)
            {
                bail!("--schema cannot go with the path's `schema` or `append`");
            }
            let settings = map(vec![(
                "table_writer",
                yson("--table-writer", table_writer.as_deref())?,
            )]);
            if io::stdin().is_terminal() {
                printer::say("Type the rows, then Ctrl-D.");
            }
            operations.write(&path, &format, settings, &mut Interruptible::stdin()?)
        }
        Command::Merge { operation, mode } => {
            operation.run(vec![("mode", text(mode))], |spec| operations.merge(spec))
        }
        Command::Sort { operation, sort_by } => operation
            .run(vec![("sort_by", keys(sort_by)?)], |spec| {
                operations.sort(spec)
            }),
        Command::Map {
            operation,
            script,
            ordered: _,
        } => operation.run(script.entries("mapper", of_jobs()?)?, |spec| {
            operations.map(spec)
        }),
        Command::Reduce {
            operation,
            script,
            keys: own,
            join_by,
        } => {
            let entries = [
                script.entries("reducer", of_jobs()?)?,
                own.entries()?,
                vec![("join_by", keys(join_by)?)],
            ];
            operation.run(entries.concat(), |spec| operations.reduce(spec))
        }
        Command::MapReduce {
            operation,
            scripts,
            keys,
        } => operation.run(
            [scripts.entries(&of_jobs()?)?, keys.entries()?].concat(),
            |spec| operations.map_reduce(spec),
        ),
        Command::Node(command) => node_commands::run(operations, command, format),
        _ => Err(Diagnostic::bug("this command is not one on tables")),
    }
}

impl Table {
    fn rich_path(&self) -> Result<RichPath> {
        RichPath::parse(
            self.path
                .as_ref()
                .or(self.table.as_ref())
                .map_or("", String::as_str),
        )
    }
}

impl Operation {
    /// The flags are laid over the specs. Without `--dst`, one table is sorted in place.
    fn run(&self, mut entries: Entries, run: impl FnOnce(Node) -> Result<()>) -> Result<()> {
        let is_sort = matches!(entries[..], [("sort_by", _)]);
        let outputs = match &self.dst[..] {
            [] if is_sort && self.src.len() == 1 => &self.src,
            [] => bail!("--dst is missing"),
            given => given,
        };
        entries.extend([
            ("input_table_paths", list(&self.src)),
            ("output_table_paths", list(outputs)),
        ]);
        let mut spec = Node::map([]);
        for text in &self.spec {
            if let Some(own) = yson("--spec", Some(text))? {
                spec.merge(Node::Map(own.into_map()?));
            }
        }
        spec.merge(map(entries));
        run(spec)?;
        match self.prints_id {
            true => printer::print(format!("{}\n", new_id()).as_bytes()),
            false => Ok(()),
        }
    }
}

impl Script {
    fn entries(&self, section: &'static str, format: Option<Node>) -> Result<Entries> {
        let command = self.script.clone().or(self.binary.clone());
        let own = section_of(
            &command,
            [&self.input_format, &self.output_format],
            [&self.file, &self.local_file],
            format,
        )?;
        Ok(vec![(section, own), ("job_count", text(&self.job_count))])
    }
}

impl Scripts {
    fn entries(&self, format: &Option<Node>) -> Result<Entries> {
        let (map_formats, reduce_formats) = (
            [&self.map_input_format, &self.map_output_format],
            [&self.reduce_input_format, &self.reduce_output_format],
        );
        let combiner_files = [&self.reduce_combiner_file, &self.reduce_combiner_local_file];
        Ok(vec![
            (
                "mapper",
                section_of(
                    &self.mapper,
                    map_formats,
                    [&self.map_file, &self.map_local_file],
                    format.clone(),
                )?,
            ),
            (
                "reducer",
                section_of(
                    &self.reducer,
                    reduce_formats,
                    [&self.reduce_file, &self.reduce_local_file],
                    format.clone(),
                )?,
            ),
            (
                "reduce_combiner",
                section_of(
                    &self.reduce_combiner,
                    [reduce_formats[0]; 2],
                    combiner_files,
                    format.clone(),
                )?,
            ),
        ])
    }
}

impl Keys {
    fn entries(&self) -> Result<Entries> {
        Ok(vec![
            ("reduce_by", keys(&self.reduce_by)?),
            ("sort_by", keys(&self.sort_by)?),
        ])
    }
}

fn section_of(
    command: &Option<String>,
    [input, output]: [&Option<String>; 2],
    [files, local]: [&Vec<String>; 2],
    format: Option<Node>,
) -> Result<Option<Node>> {
    Ok(Some(map(vec![
        ("command", text(command)),
        ("format", format),
        ("input_format", yson("the input format", input.as_deref())?),
        (
            "output_format",
            yson("the output format", output.as_deref())?,
        ),
        ("file_paths", list(files)),
        ("local_files", list(local)),
    ])))
}

fn struct_schema(text: &str) -> Result<Schema> {
    match functions::parse_type(text)? {
        Type::Struct(columns) => Ok(Schema {
            columns: columns
                .iter()
                .map(|column| (column.clone(), None))
                .collect(),
            is_strict: true,
            has_unique_keys: false,
        }),
        other => {
            let error = Diagnostic::invalid(format!("the schema must be a Struct, not {other}"));
            Err(error.hint("write it like 'Struct<id:Int64, name:String?>'"))
        }
    }
}

pub(super) fn yson(flag: &str, text: Option<&str>) -> Result<Option<Node>> {
    text.map(|text| {
        Node::parse(text.as_bytes()).map_err(|error| Diagnostic::from(error).context(flag))
    })
    .transpose()
}

fn map(entries: Entries) -> Node {
    Node::map(
        entries
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    )
}

fn text(text: &Option<String>) -> Option<Node> {
    text.as_deref().map(Node::from)
}

fn list(texts: &[String]) -> Option<Node> {
    (!texts.is_empty()).then(|| Node::list(texts.iter().map(String::as_str)))
}

fn keys(keys: &[String]) -> Result<Option<Node>> {
    let key = |key: &String| {
        if key.starts_with('{') {
            Node::parse(key.as_bytes())
        } else {
            Ok(key.as_str().into())
        }
    };
    let keys = keys.iter().map(key).collect::<Result<Vec<_>, _>>()?;
    Ok((!keys.is_empty()).then_some(Node::List(keys)))
}
