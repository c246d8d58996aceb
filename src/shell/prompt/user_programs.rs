//! Starts the user's own editor and pager.

use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use super::last::LastResult;
use crate::formats::Table;
use crate::formats::output::{self, Format};
use crate::shell::printer;

/// Gives the text as the user saved it.
pub fn edit(text: &str) -> anyhow::Result<String> {
    let file = tempfile::Builder::new().suffix(".yql").tempfile()?;
    std::fs::write(&file, text)?;
    let editor = chosen(&["VISUAL", "EDITOR"], "vi");
    let status = shell(&format!("{editor} \"$1\""))
        .arg("sh")
        .arg(file.path())
        .status();
    let status = status.context("cannot start the editor")?;
    ensure!(
        status.success(),
        "the editor `{editor}` failed with {status}"
    );
    Ok(std::fs::read_to_string(&file)?.trim_end().into())
}

pub fn page(last: &LastResult, format: Format) -> anyhow::Result<()> {
    let pager = chosen(&["PAGER"], "less -S");
    let mut child = shell(&pager)
        .stdin(Stdio::piped())
        .spawn()
        .context("cannot start the pager")?;
    let input = child.stdin.take().context("the pager takes no input")?;
    let mut encoder = output::encoder(format, Box::new(input), last.rows.columns());
    let written = last
        .rows
        .batches()
        .iter()
        .try_for_each(|batch| match encoder.is_satisfied() {
            true => Ok(()),
            false => encoder.write(batch),
        });
    let written = written.and(encoder.finish());
    ensure!(
        child.wait()?.code() != Some(127),
        "there is no pager `{pager}`; PAGER chooses one"
    );
    if !last.is_whole {
        printer::say(&format!(
            "Only the first {} rows were kept.",
            last.rows.estimated_rows()
        ));
    }
    Ok(written?)
}

fn chosen(variables: &[&str], otherwise: &str) -> String {
    let mut values = variables.iter().filter_map(|name| std::env::var(name).ok());
    values
        .find(|value| !value.is_empty())
        .unwrap_or(otherwise.into())
}

/// These variables hold commands with arguments, by custom.
fn shell(command: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]);
    shell
}
