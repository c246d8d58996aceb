//! Runs a mapper or reducer: many jobs at once, each a process in a folder of its own.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::ops::ControlFlow;
use std::os::fd::RawFd;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::gathered::Gathered;
use super::job_script::{Attached, Script};
use super::sources::{Batches, Pipe, Sources};
use super::spec::JobIo;
use crate::engine::Space;
use crate::external::{self, Program};
use crate::formats::workers::{self, Task};
use crate::formats::yt::{Lines, Outputs, Reader};
use crate::{Diagnostic, Result};

const STATISTICS: RawFd = 5;
/// The rows for one process.
pub struct Job<'a> {
    pub first_row: u64,
    pub batches: Batches<'a>,
}

/// One script, run over all of an operation's rows.
pub struct Phase<'a> {
    pub name: &'static str,
    pub script: &'a Script,
    pub io: JobIo,
    pub sources: &'a Sources<'a>,
    pub outputs: &'a Outputs,
}

/// What the jobs of a phase share while they run.
struct Running<'a> {
    phase: &'a Phase<'a>,
    id: String,
    files: TempDir,
    space: Arc<Space>,
    /// The first one, which stops the other jobs.
    failure: Arc<OnceLock<Diagnostic>>,
}

/// What a job wrote.
struct Written {
    /// By table.
    rows: Vec<Gathered>,
    /// By descriptor, for a format whose types are guessed from the text of all jobs.
    texts: Vec<(usize, File)>,
}

impl<'a> Phase<'a> {
    /// The rows for each output, in the order of the jobs.
    pub fn run(&self, jobs: impl Iterator<Item = Result<Job<'a>>> + Send) -> Result<Vec<Gathered>> {
        let running = &Running {
            phase: self,
            id: new_id(),
            files: TempDir::new().map_err(temporary)?,
            space: Space::for_waiting(),
            failure: Arc::default(),
        };
        for file in &self.script.files {
            file.copy_into(running.files.path()).map_err(|error| {
                Diagnostic::io(&file.source, error).context("cannot attach a file")
            })?;
        }
        let tasks = jobs.enumerate().map(|(index, job)| {
            let job = job?;
            Ok(Box::new(move || running.job(index, job)) as Task<_>)
        });
        let mut all = running.nothing();
        workers::run_ahead(tasks, usize::MAX, |written| {
            running.add(&mut all, written).map(ControlFlow::Continue)
        })?;
        for (first_output, mut text) in all.texts {
            text.rewind().map_err(temporary)?;
            let read = running
                .reader(first_output)
                .read(&mut text, &mut |table, rows| all.rows[table].push(rows));
            read.map_err(|error| {
                error.renamed("the input", &format!("the output of the {}", self.name))
            })?;
        }
        Ok(all.rows)
    }
}

impl<'a> Running<'a> {
    fn nothing(&self) -> Written {
        let rows = vec![Gathered::new(&self.space); self.phase.outputs.len()];
        Written {
            rows,
            texts: Vec::new(),
        }
    }

    fn reader(&self, first_output: usize) -> Reader<'_> {
        let (format, outputs) = (&self.phase.script.output_format, self.phase.outputs);
        Reader {
            format,
            outputs,
            first_output,
            is_alone: false,
        }
    }

    fn job(&self, index: usize, job: Job<'_>) -> Result<Written> {
        let outcome = self
            .failure
            .get()
            .cloned()
            .map_or_else(|| self.process(index, job), Err);
        let named = |error: Diagnostic| match error.kind() {
            crate::syntax::Kind::Cancelled => error,
            _ => error.context(format_args!("job {index} of the {}", self.phase.name)),
        };
        outcome.map_err(|error| self.failure.get_or_init(|| named(error)).clone())
    }

    fn process(&self, index: usize, job: Job<'_>) -> Result<Written> {
        let Phase {
            script,
            io,
            sources,
            outputs,
            ..
        } = self.phase;
        let folder = TempDir::new().map_err(temporary)?;
        for Attached { name, .. } in &script.files {
            fs::hard_link(self.files.path().join(name), folder.path().join(name))
                .map_err(temporary)?;
        }
        let mut command = Command::new("/bin/bash");
        command
            .arg("-c")
            .arg(&script.command)
            .current_dir(&folder)
            .envs(script.environment.iter().cloned());
        command.envs([
            ("YT_JOB_INDEX", index.to_string()),
            ("YT_JOB_ID", new_id()),
            ("YT_OPERATION_ID", self.id.clone()),
            ("YT_START_ROW_INDEX", job.first_row.to_string()),
        ]);
        let descriptors = script.descriptors(outputs.len());
        let statistics = (!script.has_yamr_descriptors).then_some(STATISTICS);
        let extra = descriptors[1..].iter().map(|own| own.0).chain(statistics);
        let mut process = Program::new(command)
            .outputs(extra)
            .abandoned_on(self.failure.clone())
            .spawn()?;

        let written = Mutex::new(self.nothing());
        let controls = io.wanted.for_format(
            &script.input_format,
            script.shows_table_index,
            sources.inputs.len() > 1,
        );
        let (pipe, input) = (
            Pipe {
                format: &script.input_format,
                controls,
                window: io.reader.window_size,
            },
            process.input(0),
        );
        let mut tasks: Vec<external::Task<'_>> = vec![Box::new(move || {
            sources.feed(pipe, job.batches, Box::new(input.strict()))
        })];
        if let Some(mut output) = statistics.map(|descriptor| process.output(descriptor)) {
            tasks.push(Box::new(move || {
                io::copy(&mut output, &mut io::sink())
                    .map(drop)
                    .map_err(temporary)
            }));
        }
        for (descriptor, table) in descriptors {
            let (mut output, written) = (process.output(descriptor), &written);
            tasks.push(Box::new(move || {
                self.collect(&mut output, table, written)
                    .map_err(|error| error.context("its output"))
            }));
        }
        process.exchange(tasks)?;
        process.finish()?;
        Ok(written.into_inner())
    }

    fn collect(
        &self,
        output: &mut (dyn Read + Send),
        table: usize,
        written: &Mutex<Written>,
    ) -> Result<()> {
        if self
            .phase
            .script
            .output_format
            .guessed_from_lines()
            .is_none()
        {
            return self.reader(table).read(output, &mut |table, rows| {
                written.lock().rows[table].push(rows)
            });
        }
        let mut text = tempfile::tempfile().map_err(temporary)?;
        if io::copy(output, &mut text).map_err(temporary)? > 0 {
            written.lock().texts.push((table, text));
        }
        Ok(())
    }

    fn add(&self, all: &mut Written, job: Written) -> Result<()> {
        all.rows
            .iter_mut()
            .zip(job.rows)
            .for_each(|(all, own)| all.append(own));
        for (table, text) in job.texts {
            let Some((_, earlier)) = all.texts.iter_mut().find(|(own, _)| *own == table) else {
                all.texts.push((table, text));
                continue;
            };
            self.continue_text(earlier, text, table)
                .map_err(temporary)?;
        }
        Ok(())
    }

    /// Adds a job's lines to those of the jobs before it, as if one job had written them all.
    fn continue_text(&self, earlier: &mut File, later: File, table: usize) -> io::Result<()> {
        let first_line = |mut file: &File| {
            let mut line = Vec::new();
            file.rewind()?;
            BufReader::new(file)
                .read_until(b'\n', &mut line)
                .map(|_| line)
        };
        let (header, mut later, mut last) = (first_line(earlier)?, later, [0]);
        let lines = self.phase.script.output_format.guessed_from_lines();
        if lines == Some(Lines::WithHeader) && first_line(&later)? != header {
            return Err(io::Error::other("the jobs wrote different headers"));
        }
        earlier.seek(io::SeekFrom::End(-1))?;
        earlier.read_exact(&mut last)?;
        earlier.write_all(if last == *b"\n" { b"" } else { b"\n" })?;
        if lines == Some(Lines::Json) && self.phase.outputs.len() > 1 {
            writeln!(
                earlier,
                r#"{{"$attributes":{{"table_index":{table}}},"$value":null}}"#
            )?;
        }
        later.seek(io::SeekFrom::Start(if lines == Some(Lines::WithHeader) {
            header.len() as u64
        } else {
            0
        }))?;
        io::copy(&mut later, earlier).map(drop)
    }
}

/// In the form of YTsaurus's identifiers.
pub fn new_id() -> String {
    rand::random::<[u32; 4]>()
        .map(|part| format!("{part:x}"))
        .join("-")
}

fn temporary(error: io::Error) -> Diagnostic {
    Diagnostic::io(std::env::temp_dir(), error).context("cannot keep a job's files")
}
