//! What a terminal shows during long work: a progress bar, under the first rows of the result.

use std::fs::File;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use crate::engine::Progress;

/// How long nothing must have been printed before the bar appears.
const QUIET: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_millis(80);
const STEPS: u64 = 1000;

static CURRENT: Mutex<Option<Work>> = Mutex::new(None);

struct Work {
    progress: Arc<Progress>,
    started: Instant,
    last_printed: Instant,
    bar: Option<ProgressBar>,
    first_rows: Option<String>,
}

/// Does some work, showing its progress if it lasts.
pub fn showing<T>(progress: Arc<Progress>, work: impl FnOnce() -> T) -> T {
    if !has_screen() {
        return work();
    }
    progress.clear();
    *CURRENT.lock() = Some(Work {
        progress,
        started: Instant::now(),
        last_printed: Instant::now(),
        bar: None,
        first_rows: None,
    });
    let draw = || CURRENT.lock().iter_mut().for_each(Work::draw);
    let outcome = super::process::with_ticks(TICK, draw, work);
    if let Some(mut work) = CURRENT.lock().take() {
        work.hide();
        // The result was cut short, so these are all that the user will see of it.
        work.first_rows.map(|rows| writeln!(stderr(), "{rows}"));
    }
    outcome
}

/// A program that reads our output through a pipe may be drawing on the same terminal.
fn has_screen() -> bool {
    let output = stdout().as_fd().try_clone_to_owned().map(File::from);
    let facts = output.and_then(|file| file.metadata());
    stderr().is_terminal() && !facts.is_ok_and(|facts| facts.file_type().is_fifo())
}

/// Shows these above the bar, until something is printed.
pub fn show_first_rows(rows: impl FnOnce() -> String) {
    if let Some(work) = &mut *CURRENT.lock() {
        work.first_rows.get_or_insert_with(rows);
    }
}

/// Prints to the terminal with the bar out of the way.
pub fn printing<T>(print: impl FnOnce() -> T) -> T {
    let mut current = CURRENT.lock();
    if let Some(work) = &mut *current {
        work.hide();
        (work.first_rows, work.last_printed) = (None, Instant::now());
    }
    print()
}

/// Standard output, where that is a terminal.
pub struct Terminal;

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        printing(|| stdout().write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        stdout().flush()
    }
}

impl Work {
    fn hide(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }

    fn draw(&mut self) {
        if self.last_printed.elapsed() < QUIET {
            return;
        }
        let (rows, tables) = (&self.progress.rows, &self.progress.tables);
        let share = rows.done() as f64 / rows.total().max(1) as f64;
        let mut text = format!("{} rows", HumanCount(rows.done()));
        if tables.total() > 1 {
            text += &format!(
                ", {} of {} tables",
                tables.done().min(tables.total()),
                tables.total()
            );
        }
        let elapsed = self.started.elapsed();
        text += &match share {
            0.001..1.0 => format!(
                ", {:#} left",
                HumanDuration(elapsed.mul_f64(1.0 / share - 1.0))
            ),
            _ => format!(", {:#} so far", HumanDuration(elapsed)),
        };
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix}▕{bar:24}▏ {msg}");
            ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::stderr())
                .with_style(style.expect("the template is valid").progress_chars("█▌ "))
        });
        bar.set_prefix(
            self.first_rows
                .as_ref()
                .map_or_default(|rows| format!("{rows}\n")),
        );
        bar.set_message(text);
        bar.set_position((share.min(1.0) * STEPS as f64) as u64);
        // The bar leaves the cursor at the right edge, where the echo of Ctrl-C would start a line
        // that the bar does not know to erase.
        if !bar.is_hidden() {
            stderr().write_all(b"\r").ok();
        }
    }
}
