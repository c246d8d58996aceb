//! The commands that start with a dot.

use super::last::LastResult;
use super::plot::{self, Plot};
use super::{Prompt, browse, user_programs};
use crate::formats::output::terminal_width;
use crate::shell::{arguments, printer, sources};
use crate::{Diagnostic, Result, bail};

const INTRODUCTION: &str = "\
End a statement with `;` to run it. Until then, Enter starts another line.
Each statement commits by itself; $names, actions and @tables last until you leave.

  SELECT * FROM `shop/orders` LIMIT 10;  read shop/orders.parquet, .csv, ...
  SUMMARIZE `shop/orders`;               facts about each column
  SELECT COUNT(*) FROM _;                `_` is the last result
";

const KEYS: &str = "
Tab               complete a table, column, function, keyword or name
Up, Down, Ctrl-R  recall and search earlier statements
Ctrl-X Ctrl-E     continue in $EDITOR
Ctrl-C            drop what is typed, or cancel what is running
exit, Ctrl-D      leave
";

pub struct Command {
    pub name: &'static str,
    /// What other shells call it.
    aliases: &'static [&'static str],
    arguments: &'static str,
    help: &'static str,
    /// Gives what to print.
    run: fn(&mut Prompt<'_>, &str) -> Result<String>,
}

macro_rules! commands {
    ($($name:literal $(| $alias:literal)*, $arguments:literal, $help:literal, $run:expr;)*) => {
        &[$(Command { name: $name, aliases: &[$($alias),*], arguments: $arguments, help: $help, run: $run }),*]
    };
}

pub const COMMANDS: &[Command] = commands! {
    "tables" | "ls" | "list", "[FOLDER]", "list tables, with their rows and sizes",
        |prompt, folder| browse::tables(&prompt.session.borrow(), unquoted(folder));
    "tree", "[FOLDER]", "draw the folders and tables below",
        |prompt, folder| browse::tree(&prompt.session.borrow(), unquoted(folder));
    "describe" | "schema" | "d", "TABLE", "show its columns, and what was guessed about its file",
        |prompt, table| browse::describe(&mut prompt.session.borrow_mut(), table);
    "names", "", "list the $names and @tables", |prompt, _| Ok(browse::names(&prompt.session.borrow()));
    "help", "[FUNCTION]", "show this, or the help for a function or module", help;
    "more" | "pager", "", "page through the last result", page;
    "bar", "[LABELS] [VALUES]", "plot the last result as bars", |prompt, names| draw(prompt, Plot::Bars, names);
    "line", "[X] [Y]", "plot it as a line", |prompt, names| draw(prompt, Plot::Line, names);
    "histogram" | "hist", "[COLUMN]", "plot how its values are spread",
        |prompt, names| draw(prompt, Plot::Histogram, names);
    "format" | "mode", "FORMAT", "print results as table, vertical, markdown, csv, json, ...", set_format;
    "timer", "[on|off]", "show how long each statement takes", set_timer;
    "run" | "read", "FILE", "run a script, as one transaction", run_file;
    "edit", "", "open the last statement in $EDITOR", |prompt, _| prompt.edit(&prompt.last_typed.clone());
};

pub fn run(prompt: &mut Prompt<'_>, name: &str, argument: &str) -> Result<()> {
    let is_meant = |command: &&Command| command.name == name || command.aliases.contains(&name);
    let Some(command) = COMMANDS.iter().find(is_meant) else {
        let known = COMMANDS.iter().map(|command| format!(".{}", command.name));
        let error = Diagnostic::invalid(format!("unknown command `.{name}`"));
        return Err(error
            .suggest(&format!(".{name}"), known)
            .hint("`help` lists them"));
    };
    let is_required = command.arguments.starts_with(char::is_alphabetic);
    if (is_required && argument.is_empty())
        || (command.arguments.is_empty() && !argument.is_empty())
    {
        bail!("the command is `{}`", usage(command));
    }
    printer::print((command.run)(prompt, argument)?.as_bytes())
}

fn usage(command: &Command) -> String {
    format!(".{} {}", command.name, command.arguments)
        .trim_end()
        .into()
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['`', '"', '\''])
}

fn help(prompt: &mut Prompt<'_>, function: &str) -> Result<String> {
    if !function.is_empty() {
        return browse::function(&mut prompt.session.borrow_mut(), function);
    }
    let lines = COMMANDS
        .iter()
        .map(|command| (usage(command), command.help.into()));
    Ok(format!(
        "{INTRODUCTION}\n{}{KEYS}",
        browse::aligned(lines.collect(), "")
    ))
}

fn page(prompt: &mut Prompt<'_>, _: &str) -> Result<String> {
    let Some(last) = prompt.results.last() else {
        return LastResult::whole(None).map(|_| String::new());
    };
    user_programs::page(&last, prompt.results.printer.format).map_err(super::failure)?;
    Ok(String::new())
}

fn draw(prompt: &mut Prompt<'_>, plot: Plot, names: &str) -> Result<String> {
    let last = LastResult::whole(prompt.results.last().as_ref())?;
    plot::draw(plot, &last, names, terminal_width().into())
}

fn set_format(prompt: &mut Prompt<'_>, name: &str) -> Result<String> {
    prompt.results.printer.format = arguments::parse_format(name).map_err(Diagnostic::invalid)?;
    Ok(String::new())
}

fn set_timer(prompt: &mut Prompt<'_>, switch: &str) -> Result<String> {
    prompt.is_timing = match switch {
        "" => !prompt.is_timing,
        "on" => true,
        "off" => false,
        _ => bail!("the command is `.timer on` or `.timer off`"),
    };
    Ok(format!(
        "The timer is {}.\n",
        if prompt.is_timing { "on" } else { "off" }
    ))
}

fn run_file(prompt: &mut Prompt<'_>, path: &str) -> Result<String> {
    let sources = sources::from_files(&[unquoted(path).into()])?;
    prompt.run(|session, results| session.run_script(&sources, results))?;
    Ok(String::new())
}
