//! Python functions, which run in the user's `python3` a batch at a time.
//!
//! Requests go to descriptor 3 and replies come from 4, so that nothing printed can mix with them.

mod wire;

use std::io::{Read, Write};
use std::process::Command;
use std::sync::Arc;

use super::pool::{Pool, Worker};
use super::{Input, Output, Process, Program, Stderr};
use crate::columns::Column;
use crate::syntax::Kind;
use crate::types::{Signature, Type};
use crate::{Diagnostic, Result};

/// With `-c` Python would import from the working directory, which may be anyone's data.
const LOADER: &str = "\
import sys
sys.path[:] = [folder for folder in sys.path if folder]
import types
for name, source in zip(sys.argv[1::2], sys.argv[2::2]):
    sys.modules[name] = types.ModuleType(name)
    exec(compile(source, '<yql>', 'exec'), sys.modules[name].__dict__)";

const MODULES: [(&str, &str); 3] = [
    ("yql_types", include_str!("yql_types.py")),
    ("yql_wire", include_str!("yql_wire.py")),
    ("yql_worker", include_str!("yql_worker.py")),
];

pub struct Interpreters {
    shared: Arc<Pool<Interpreter>>,
    /// A resource that cannot be pickled stays in its process, so all calls with resources go to
    /// one, which lasts for a transaction.
    for_resources: Arc<Pool<Interpreter>>,
}

#[derive(Clone)]
pub struct PythonFunction {
    name: String,
    source: Arc<str>,
    pool: Arc<Pool<Interpreter>>,
}

struct Interpreter {
    process: Process,
    requests: Input,
    replies: Output,
}

impl Default for Interpreters {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            shared: Pool::new(cores, None).into(),
            for_resources: Pool::new(1, None).into(),
        }
    }
}

impl Interpreters {
    pub(super) fn begin(&mut self) {
        self.for_resources = Pool::new(1, None).into();
    }

    /// `signature` is not yet known for a function that is to be asked for it.
    pub fn function(
        &self,
        name: &str,
        source: &str,
        signature: Option<&Arc<Signature>>,
    ) -> PythonFunction {
        let has_resources = signature.is_some_and(|own| {
            Type::Callable(own.clone()).contains(&mut |ty| matches!(ty, Type::Resource(_)))
        });
        let pool = if has_resources {
            &self.for_resources
        } else {
            &self.shared
        };
        PythonFunction {
            name: name.into(),
            source: source.into(),
            pool: pool.clone(),
        }
    }
}

impl PythonFunction {
    /// The text of the type that its annotations or its docstring give.
    pub fn signature(&self) -> Result<String> {
        let reply = self.ask(serde_json::json!({}), &[])?;
        Ok(String::from_utf8_lossy_owned(reply))
    }

    pub fn call(&self, arguments: &[Column], rows: usize, signature: &Signature) -> Result<Column> {
        let (types, mut values): (Vec<_>, _) = (
            signature.parameters.iter().map(|own| &own.ty).collect(),
            Vec::new(),
        );
        arguments
            .iter()
            .zip(&types)
            .for_each(|(column, ty)| wire::write(column, ty, &mut values));
        let reply = self.ask(
            serde_json::json!({"rows": rows, "arguments": types, "result": signature.result}),
            &values,
        )?;
        wire::read(&signature.result, rows, &mut &reply[..])
            .map_err(|error| self.blame(error.context("its result")))
    }

    fn ask(&self, mut request: serde_json::Value, values: &[u8]) -> Result<Vec<u8>> {
        (request["name"], request["source"]) = ((*self.name).into(), (*self.source).into());
        let reply = self.pool.call(Interpreter::start, |own| {
            own.ask(&[request.to_string().as_bytes(), values])
        });
        let [failure, values] = reply.map_err(|error| self.blame(error))?;
        let failure = String::from_utf8_lossy(&failure);
        match failure.split_once('\n') {
            None => Ok(values),
            Some((summary, "")) => Err(self.blame(Diagnostic::invalid(summary))),
            Some((summary, traceback)) => {
                Err(self.blame(Diagnostic::invalid(summary).hint(traceback.trim_end())))
            }
        }
    }

    fn blame(&self, error: Diagnostic) -> Diagnostic {
        match error.kind() {
            Kind::Cancelled => error,
            _ => error.context(format_args!("the Python function `{}`", self.name)),
        }
    }
}

impl Interpreter {
    fn start() -> Result<Self> {
        let mut command = Command::new("python3");
        command
            .args(["-c", LOADER])
            .args(MODULES.iter().flat_map(|(name, source)| [name, source]));
        let spawned = Program::new(command)
            .inputs([3])
            .outputs([4])
            .stderr(Stderr::Forward)
            .spawn();
        let mut process =
            spawned.map_err(|error| error.hint("Python functions need `python3` on the PATH"))?;
        drop(process.input(0));
        Ok(Self {
            requests: process.input(3),
            replies: process.output(4),
            process,
        })
    }

    /// Each part goes with its length before it.
    fn ask(&mut self, request: &[&[u8]; 2]) -> Result<[Vec<u8>; 2]> {
        let mut reply = [Vec::new(), Vec::new()];
        let mut talk = || {
            for part in request {
                self.requests
                    .write_all(&(part.len() as u64).to_ne_bytes())?;
                self.requests.write_all(part)?;
            }
            reply.iter_mut().try_for_each(|part| {
                let mut length = [0; 8];
                self.replies.read_exact(&mut length)?;
                part.resize(u64::from_ne_bytes(length) as usize, 0);
                self.replies.read_exact(part)
            })
        };
        self.process.exchange(vec![Box::new(|| {
            talk()
                .map_err(|_: std::io::Error| Diagnostic::invalid("Python ended before it replied"))
        })])?;
        Ok(reply)
    }
}

impl Worker for Interpreter {
    fn is_ready(&mut self) -> bool {
        !self.process.has_exited()
    }

    fn retire(self) -> Result<()> {
        Ok(())
    }
}
