//! Prints results to standard output and everything else to standard error.

use std::io::{IsTerminal, Write, stderr, stdout};
use std::time::Duration;

use super::activity;
use crate::columns::Batch;
use crate::formats::Encoder;
use crate::formats::display::escape_controls;
use crate::formats::output::{self, Format, STANDARD_WIDTH, Screen, Shown};
use crate::script::{Heading, Results, Stats};
use crate::syntax::Colour;

use crate::{Diagnostic, Result};

/// The rows that are shown while a long result is still on its way.
const GLIMPSED_ROWS: usize = 10;

pub struct Printer {
    pub format: Format,
    /// Whether a result is above the next one, with no prompt between them.
    follows_result: bool,
}

impl Printer {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            follows_result: false,
        }
    }

    pub fn after_prompt(&mut self) {
        self.follows_result = false;
    }
}

impl Results for Printer {
    fn begin(&mut self, heading: &Heading) -> Result<Box<dyn Encoder>> {
        let Heading {
            label,
            columns,
            is_summary,
        } = heading;
        let is_terminal = stdout().is_terminal();
        let mut out: Box<dyn Write + Send> = match is_terminal {
            true => Box::new(activity::Terminal),
            false => Box::new(stdout()),
        };
        if self.format.is_for_people() {
            let follows_result = std::mem::replace(&mut self.follows_result, true);
            let gap = if follows_result { "\n" } else { "" };
            let end = if self.format == Format::Markdown {
                "\n\n"
            } else {
                "\n"
            };
            let title = label
                .as_ref()
                .map(|label| format!("{}:{end}", escape_controls(label)));
            // If this fails, so does the encoder, which knows what a closed pipe means.
            out.write_all(format!("{gap}{}", title.unwrap_or_default()).as_bytes())
                .ok();
        }
        Ok(match self.format {
            Format::Table if *is_summary => output::preview(out, columns, screen(), Shown::All),
            Format::Table if is_terminal => Box::new(Glimpsed {
                preview: output::preview(out, columns, screen(), Shown::Ends),
                heading: heading.clone(),
            }),
            format => output::encoder(format, out, columns),
        })
    }

    fn glimpse(&mut self, heading: &Heading, rows: &Batch) {
        if self.format == Format::Table && stdout().is_terminal() {
            show_first_rows(heading, rows);
        }
    }

    fn warn(&mut self, warning: Diagnostic) {
        report(&warning);
    }
}

/// A preview, whose first rows are shown until it is drawn.
struct Glimpsed {
    preview: Box<dyn Encoder>,
    heading: Heading,
}

impl Encoder for Glimpsed {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        show_first_rows(&self.heading, batch);
        self.preview.write(batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.preview.finish()
    }
}

fn show_first_rows(heading: &Heading, rows: &Batch) {
    let first = rows.slice(0, rows.rows.min(GLIMPSED_ROWS));
    activity::show_first_rows(|| output::glimpse(&first, &heading.columns, screen()));
}

fn screen() -> Screen {
    Screen {
        width: if stdout().is_terminal() {
            output::terminal_width()
        } else {
            STANDARD_WIDTH
        },
        colour: colour_of(&stdout()),
    }
}

pub fn report(diagnostic: &Diagnostic) {
    say(&diagnostic.render(colour_of(&stderr())));
}

pub fn report_stats(elapsed: Duration, stats: Stats) {
    say(&format!(
        r#"{{"seconds":{:.6},"rows_read":{},"cache_hits":{}}}"#,
        elapsed.as_secs_f64(),
        stats.rows_read,
        stats.cache_hits
    ));
}

/// Writes to standard output, for which a closed pipe is no error.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut sink = output::Sink::new(Box::new(stdout()));
    sink.put(bytes).and_then(|()| sink.finish())
}

/// Prints a line to standard error. If that is closed, there is nobody to tell.
pub fn say(text: &str) {
    activity::printing(|| stderr().write_all(format!("{text}\n").as_bytes())).ok();
}

pub fn colour_of(stream: &impl IsTerminal) -> Colour {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    match stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb" {
        true => Colour::Always,
        false => Colour::Never,
    }
}
