//! A `<function>`: a script that gives one value for each row of arguments.

use std::path::Path;

use super::script::{Count, Expected};
use super::settings::flag;
use super::{Command, Element, Script, Settings};
use crate::columns::Column;
use crate::formats::clickhouse::{Format, WireColumn, WireType};
use crate::types::Type;
use crate::{Result, bail};

/// The most rows that ClickHouse sends at once, which scripts may rely on.
pub(super) const BLOCK_ROWS: usize = 65_409;

const ELEMENTS: &[&str] = &[
    "type",
    "name",
    "command",
    "format",
    "return_type",
    "return_name",
    "argument",
    "execute_direct",
    "deterministic",
    "lifetime",
];

pub struct ExecutableFunction {
    pub arguments: Vec<WireColumn>,
    pub result: WireColumn,
    /// Each `{name:Type}` of the command, as it is written there, and its type.
    pub parameters: Vec<(String, WireType)>,
    pub is_deterministic: bool,
    pub script: Script,
}

impl ExecutableFunction {
    pub fn read(element: &Element, scripts: &Path) -> Result<Self> {
        let argument = |(argument, number): (&Element, usize)| {
            let name = argument
                .text_of("name")
                .map_or_else(|| format!("c{number}"), String::from);
            Ok(WireColumn {
                name,
                ty: WireType::parse(&argument.require("type")?.text)?,
            })
        };
        let mut script = Script::new(
            format!("the function `{}`", element.require("name")?.text),
            Command::read(element, true, scripts)?,
            Format::named(&element.require("format")?.text)?,
            Settings::read(element, ELEMENTS)?,
        );
        match &*element.require("type")?.text {
            "executable" => {}
            "executable_pool" => script = script.pooled(),
            other => bail!("<type> must be executable or executable_pool, not `{other}`"),
        }
        let parameters = parameters_in(&element.require("command")?.text);
        if !parameters.is_empty()
            && (script.is_pooled() || matches!(script.command, Command::Shell(..)))
        {
            bail!("a command with parameters needs the type `executable` and execute_direct");
        }
        Ok(Self {
            arguments: element
                .all("argument")
                .zip(1..)
                .map(argument)
                .collect::<Result<_>>()?,
            result: WireColumn {
                name: element.text_of("return_name").unwrap_or("result").into(),
                ty: WireType::parse(&element.require("return_type")?.text)?,
            },
            parameters,
            is_deterministic: element.text_of("deterministic").map_or(Ok(false), flag)?,
            script,
        })
    }

    /// The function with a literal in the place of each parameter.
    pub fn with_parameters(&self, literals: &[String]) -> Self {
        let (script, mut command) = (&self.script, self.script.command.clone());
        if let Command::Direct(_, words) = &mut command {
            for word in words {
                // A literal may itself look like a parameter, so each word is scanned only once.
                let parts = word.split_inclusive('}').map(|part| {
                    let mut each = self.parameters.iter().zip(literals);
                    each.find_map(|((written, _), literal)| {
                        Some(format!("{}{literal}", part.strip_suffix(written)?))
                    })
                    .unwrap_or(part.into())
                });
                *word = parts.collect();
            }
        }
        Self {
            arguments: self.arguments.clone(),
            result: self.result.clone(),
            parameters: Vec::new(),
            is_deterministic: self.is_deterministic,
            script: Script::new(
                script.title.clone(),
                command,
                script.format,
                script.settings.clone(),
            ),
        }
    }

    pub fn call(&self, arguments: &[(Column, Type)], rows: usize) -> Result<Column> {
        let mut request = Vec::new();
        let block = |start: usize| {
            let rows = BLOCK_ROWS.min(rows - start);
            let values: Vec<_> = arguments
                .iter()
                .map(|(column, ty)| (column.slice(start, rows), ty.clone()))
                .collect();
            request.clear();
            self.script
                .begin_block(rows, Some(&self.arguments), &mut request);
            self.script
                .format
                .write_rows(&self.arguments, &values, rows, &mut request)
                .map_err(|error| self.script.blame(error))?;
            let expected = Expected {
                columns: std::slice::from_ref(&self.result),
                optional: 0,
                rows: Count::Exactly(rows),
            };
            Ok(self.script.call(&[&request], expected)?.columns.remove(0))
        };
        Ok(Column::concat(
            &(0..rows)
                .step_by(BLOCK_ROWS)
                .map(block)
                .collect::<Result<Vec<_>>>()?,
        ))
    }
}

fn parameters_in(command: &str) -> Vec<(String, WireType)> {
    let mut found: Vec<(String, WireType)> = Vec::new();
    for inside in command
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0))
    {
        let parsed = inside
            .split_once(':')
            .and_then(|(_, ty)| WireType::parse(ty).ok())
            .map(|ty| (format!("{{{inside}}}"), ty));
        found.extend(parsed.filter(|parameter| !found.contains(parameter)));
    }
    found
}
