//! Runs the binary in temporary folders of its own.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_yql");

/// An empty root, with a config folder and a cache folder beside it.
pub struct Sandbox {
    home: TempDir,
    pub root: PathBuf,
}

/// How a process ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_root("root")
    }

    /// The root is a copy of `samples/`, under that name in the working directory.
    pub fn with_samples() -> Self {
        let sandbox = Self::with_root("samples");
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(repository().join("samples/."));
        Outcome::of(copy.arg(&sandbox.root), b"").success();
        sandbox
    }

    fn with_root(name: &str) -> Self {
        let home = TempDir::new().unwrap();
        let root = home.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        Self { home, root }
    }

    pub fn config_dir(&self) -> PathBuf {
        self.home.path().join("config")
    }

    /// Writes a file, and the folders above it. A relative path starts at the root.
    pub fn put(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Any program, with the sandbox's folders in its environment and `yql` on its path.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(self.home.path())
            .env("PATH", format!("{binaries}:{}", env!("PATH")))
            .env("YQL_ROOT", &self.root)
            .env("YQL_CONFIG_DIR", self.config_dir())
            .env("YQL_CACHE_DIR", self.home.path().join("cache"))
            .env_remove("RUST_BACKTRACE");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &[&str], stdin: impl AsRef<[u8]>) -> Outcome {
        Outcome::of(&mut self.command(arguments), stdin.as_ref())
    }

    /// Runs lines of bash, which stop at the first failure.
    pub fn shell(&self, lines: &str) -> Outcome {
        Outcome::of(
            self.program("bash").args(["-euo", "pipefail", "-c", lines]),
            b"",
        )
    }

    /// Checks what lines of bash print, apart from the line break at the end.
    #[track_caller]
    pub fn prints(&self, lines: &str, expected: &str) {
        assert_eq!(
            self.shell(lines).success().trim_end_matches('\n'),
            expected,
            "{lines}"
        );
    }

    /// Checks the rows of a script, as CSV without the header.
    #[track_caller]
    pub fn gives(&self, script: &str, expected: &str) {
        let output = self.query("csv", script);
        assert_eq!(
            output.split_once('\n').unwrap().1.trim_end_matches('\n'),
            expected,
            "{script}"
        );
    }

    #[track_caller]
    pub fn refuses(&self, script: &str, message: &str) {
        self.run(&["-c", script]).failure(1, message);
    }

    /// A count from `--stats`, such as `rows_read`.
    #[track_caller]
    pub fn stat(&self, name: &str, arguments: &[&str]) -> u64 {
        let outcome = self.run(&[arguments, &["--stats"]].concat());
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        let stats: serde_json::Value =
            serde_json::from_str(outcome.stderr.lines().last().unwrap()).unwrap();
        stats[name].as_u64().unwrap()
    }

    /// Writes a table with the numbers below `rows` in `n`, and `n % 7` as text in `k`.
    pub fn numbers(&self, table: &str, rows: u64) {
        self.query("csv", &format!("INSERT INTO `{table}` SELECT Unwrap(CAST(number AS Int64)) AS n, CAST(number % 7 AS String) AS k FROM system.numbers LIMIT {rows}"));
    }

    /// The output of a script that must succeed.
    #[track_caller]
    pub fn query(&self, format: &str, script: &str) -> String {
        self.run(&["--format", format, "-c", script]).success()
    }
}

impl Outcome {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The child may end without reading it all.
            scope.spawn(move || input.write_all(stdin).ok());
            child.wait_with_output().unwrap()
        });
        Self {
            status: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    /// Checks that the status is 0, and returns standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        String::from_utf8(self.stdout).unwrap()
    }

    /// Checks the status, and that standard error holds `message`.
    #[track_caller]
    pub fn failure(&self, status: i32, message: &str) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(self.stderr.contains(message), "{}", self.stderr);
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files with an extension in a folder of the repository, sorted by name.
pub fn repository_files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    paths.sort();
    paths
}
