//! Reads a text in every way that the readers offer, and checks that all agree.

use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};

use super::Sizes;
use crate::Result;
use crate::formats::{FileHints, Inference, Location, ReadOptions, Table, display};
use crate::syntax::Kind;
use crate::types::Member;

pub type Open = fn(Sizes, &Location, &ReadOptions) -> Result<Arc<dyn Table>>;

/// A file for a reader, which is removed when this is dropped.
pub struct TestFile {
    pub file: tempfile::NamedTempFile,
    pub declared: Vec<Member>,
    pub hints: FileHints,
    open: Open,
}

impl TestFile {
    pub fn new(open: Open, extension: &str, content: impl AsRef<[u8]>) -> Self {
        let file = tempfile::NamedTempFile::with_suffix(extension).unwrap();
        std::fs::write(&file, content).unwrap();
        let declared = Vec::new();
        Self {
            file,
            declared,
            hints: FileHints::NONE,
            open,
        }
    }

    pub fn open(&self, sizes: Sizes, inference: Inference) -> Result<Arc<dyn Table>> {
        let options = ReadOptions {
            inference,
            declared: self.declared.clone(),
            hints: self.hints.clone(),
        };
        (self.open)(sizes, &Location::new(self.file.path()), &options)
    }

    /// The columns and the rows, a line each, or the error without the file's name.
    pub fn read(&self) -> String {
        let expected = self.read_in(Sizes::USUAL, Inference::Full);
        for (sample, piece) in [(0, 1), (0, 1000), (12, 5), (30, 16), (70, 64)] {
            for inference in [Inference::Sample, Inference::Full] {
                let found = self.read_in(Sizes { sample, piece }, inference);
                assert_eq!(
                    found, expected,
                    "{inference:?} of {sample}, pieces of {piece}"
                );
            }
        }
        expected
    }

    /// Reads as a script does: after a wrong guess, once more without guessing.
    pub fn read_in(&self, sizes: Sizes, inference: Inference) -> String {
        let lines = self.open(sizes, inference).and_then(|table| {
            let every: Vec<_> = (0..table.columns().len()).collect();
            render(table, &every)
        });
        match lines {
            Ok(lines) => lines,
            Err(error) if error.kind() == Kind::WrongGuess => {
                assert_eq!(inference, Inference::Sample);
                self.read_in(sizes, Inference::Full)
            }
            Err(error) => {
                let path = self.file.path().to_str().unwrap();
                let message = error.message().strip_prefix(path).unwrap();
                message.trim_start_matches([',', ':', ' ']).into()
            }
        }
    }
}

pub fn render(table: Arc<dyn Table>, wanted: &[usize]) -> Result<String> {
    let columns: Vec<_> = wanted
        .iter()
        .map(|&at| table.columns()[at].clone())
        .collect();
    let header = columns
        .iter()
        .map(|Member { name, ty }| format!("{name}: {ty}"));
    let mut lines = vec![header.collect::<Vec<_>>().join(" | ")];
    for job in table.scan(wanted)? {
        let piece = job?()?;
        let decoded = (0..wanted.len()).map(|at| piece.column(at, None));
        let decoded = decoded.collect::<Result<Vec<_>>>()?;
        lines.extend((0..piece.rows()).map(|row| {
            let cells = decoded.iter().zip(&columns);
            let cells = cells.map(|(column, member)| display::cell(column, &member.ty, row));
            cells.collect::<Vec<_>>().join(" | ")
        }));
    }
    Ok(lines.join("\n"))
}

/// The same cases on every run.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
