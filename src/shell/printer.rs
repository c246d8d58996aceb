//! Prints results to standard output and everything else to standard error.

use std::io::{IsTerminal, Write, stderr, stdout};
use std::time::Duration;

use crate::formats::Encoder;
use crate::formats::display::escape_controls;
use crate::formats::output::{self, Format};
use crate::script::{Results, Stats};
use crate::syntax::Colour;
use crate::types::Member;
use crate::{Diagnostic, Result};

pub struct Printer {
    format: Format,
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
    fn begin(&mut self, label: Option<&str>, columns: &[Member]) -> Result<Box<dyn Encoder>> {
        if self.format.is_for_people() {
            let follows_result = std::mem::replace(&mut self.follows_result, true);
            let gap = if follows_result { "\n" } else { "" };
            let end = if self.format == Format::Markdown {
                "\n\n"
            } else {
                "\n"
            };
            let title = label.map(|label| format!("{}:{end}", escape_controls(label)));
            // If this fails, so does the encoder, which knows what a closed pipe means.
            write!(stdout(), "{gap}{}", title.unwrap_or_default()).ok();
        }
        let out = Box::new(stdout());
        Ok(match self.format {
            Format::Table if stdout().is_terminal() => {
                output::preview(out, columns, colour_of(&stdout()))
            }
            format => output::encoder(format, out, columns),
        })
    }

    fn warn(&mut self, warning: Diagnostic) {
        report(&warning);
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
    stderr().write_all(format!("{text}\n").as_bytes()).ok();
}

fn colour_of(stream: &impl IsTerminal) -> Colour {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    match stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb" {
        true => Colour::Always,
        false => Colour::Never,
    }
}
