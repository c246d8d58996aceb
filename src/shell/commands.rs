//! Runs the subcommands.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

use super::{printer, process};
use crate::operations::{self, InputFormat};
use crate::storage::{TablePath, Tree};
use crate::types::Type;
use crate::{Diagnostic, Result, functions, interrupt};

/// How long a wait for input lasts before it looks for Ctrl-C.
const POLL_MILLISECONDS: i32 = 50;

pub fn write(root: &Path, path: &str, format: InputFormat, schema: Option<&str>) -> Result<()> {
    let (tree, path) = (Tree::new(root)?, TablePath::parse(path)?);
    let columns = match schema.map(functions::parse_type).transpose()? {
        None => None,
        Some(Type::Struct(columns)) => Some(columns),
        Some(other) => {
            let error = Diagnostic::invalid(format!("the schema must be a Struct, not {other}"));
            return Err(error.hint("write it like 'Struct<id:Int64, name:String?>'"));
        }
    };
    let stdin = io::stdin().as_fd().try_clone_to_owned();
    let stdin = stdin.map_err(|error| Diagnostic::io("the input", error))?;
    if stdin.is_terminal() {
        printer::say("Type the rows, then Ctrl-D.");
    }
    process::catch_interrupts()?;
    let mut input = Interruptible(stdin.into());
    let warning = operations::write(&tree, &path, format, columns.as_deref(), &mut input)?;
    warning.iter().for_each(printer::report);
    Ok(())
}

/// An input that stops waiting after Ctrl-C.
struct Interruptible(File);

impl Read for Interruptible {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut wanted = libc::pollfd {
            fd: self.0.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        loop {
            interrupt::check().map_err(io::Error::other)?;
            // SAFETY: the call gets one valid entry, and keeps no pointer to it.
            match unsafe { libc::poll(&mut wanted, 1, POLL_MILLISECONDS) } {
                0 => {}
                -1 => return Err(io::Error::last_os_error()),
                _ => return self.0.read(buffer),
            }
        }
    }
}
