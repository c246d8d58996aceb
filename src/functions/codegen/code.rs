//! Code as a value: a tree in prefix form, so that a node is built by joining its children's bytes.

use std::rc::Rc;

use hashbrown::HashMap;

use crate::columns::{BytesBuilder, Column};
use crate::functions::lists::List;
use crate::functions::rows::{bytes_argument, push_bytes};
use crate::functions::{convert, operators};
use crate::plan::{Expr, Kernel};
use crate::syntax::MAX_HEIGHT;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail, with_stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Atom,
    List,
    /// Its text is the function's name.
    Call,
    /// Its children are the parameters and then the body.
    Lambda,
    /// Its text tells it from all other parameters.
    Parameter,
    World,
    /// Its text names a term that the checker holds.
    Quoted,
}

pub struct Code {
    pub kind: Kind,
    pub text: Vec<u8>,
    pub children: Vec<Rc<Code>>,
}

pub fn code_type() -> Type {
    Type::Resource("_Expr".into())
}

/// Code as an argument.
pub struct Encoded<'a>(pub &'a [u8]);

bytes_argument!(Encoded<'a>, code_type(), Encoded);

fn write_header(kind: Kind, text: &[u8], children: usize, out: &mut Vec<u8>) {
    out.push(kind as u8);
    out.extend((children as u32).to_le_bytes());
    out.extend((text.len() as u32).to_le_bytes());
    out.extend(text);
}

/// A constant node without children.
pub fn leaf(kind: Kind, text: &[u8]) -> Value {
    let mut bytes = Vec::new();
    write_header(kind, text, 0, &mut bytes);
    Value::Bytes(bytes)
}

/// Builds a node when the query runs. Each of `children` is code, or a list of code.
pub fn node(kind: Kind, text: Expr, children: Vec<Expr>) -> Result<Expr> {
    let mut args = vec![text];
    for child in children {
        let list = match List::of(&child) {
            Ok(_) => child,
            Err(_) => operators::list(&[convert(&child, &code_type())?])?,
        };
        args.push(convert(&list, &Type::list(code_type()))?);
    }
    let kernel = Kernel::new("Code", args, code_type()).detail(kind);
    Ok(kernel.try_run(move |input| {
        let lists: Vec<_> = input.args[1..].iter().map(Column::lists).collect();
        let (mut nodes, mut bytes) = (BytesBuilder::with_capacity(input.rows), Vec::new());
        for (row, text) in input.args[0].bytes().values_iter().enumerate() {
            let children = lists.iter().flat_map(|list| {
                let items = list.items().bytes();
                list.range(row).map(|item| items.value(item))
            });
            let size: usize = children.clone().map(<[u8]>::len).sum();
            if size > MAX_BYTES {
                bail!("the code is over the limit of {} MiB", MAX_BYTES >> 20);
            }
            bytes.clear();
            write_header(kind, text, children.clone().count(), &mut bytes);
            children.for_each(|child| bytes.extend(child));
            push_bytes(&mut nodes, &bytes)?;
        }
        Ok(Column::from_bytes(nodes.freeze()))
    }))
}

const MAX_BYTES: usize = 16 << 20;

impl Code {
    pub fn decode(mut bytes: &[u8]) -> Result<Rc<Self>> {
        Self::read(&mut bytes, 0)
    }

    fn read(bytes: &mut &[u8], depth: usize) -> Result<Rc<Self>> {
        if depth > MAX_HEIGHT as usize {
            bail!("the code is nested more than {MAX_HEIGHT} levels deep");
        }
        let header = read_header(bytes).ok_or_else(|| Diagnostic::invalid("the code is damaged"));
        let (kind, count, text) = header?;
        let children = (0..count).map(|_| with_stack(|| Self::read(bytes, depth + 1)));
        Ok(Rc::new(Self {
            kind,
            text,
            children: children.collect::<Result<_>>()?,
        }))
    }

    /// The text of an s-expression program that returns this code.
    pub fn format(&self) -> Result<Vec<u8>> {
        let mut out = b"(\n(return ".to_vec();
        self.write(&mut HashMap::new(), &mut out)?;
        out.extend(b")\n)\n");
        Ok(out)
    }

    fn write<'a>(
        &'a self,
        numbers: &mut HashMap<&'a [u8], usize>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        match (self.kind, self.children.split_last()) {
            (Kind::Atom, _) => out.extend(format!("'\"{}\"", escaped(&self.text)).bytes()),
            (Kind::World, _) => out.extend(b"world"),
            (Kind::Parameter, _) => {
                let number = numbers.get(&*self.text).ok_or_else(free_parameter)?;
                out.extend(format!("${number}").bytes());
            }
            (Kind::List, _) => Self::write_all(b"'(", &self.children, numbers, out)?,
            (Kind::Call, last) => {
                let space = &b" "[..usize::from(last.is_some())];
                let opening = [b"(", &*self.text, space].concat();
                Self::write_all(&opening, &self.children, numbers, out)?;
            }
            (Kind::Lambda, Some((body, parameters))) => {
                for parameter in parameters {
                    let next = numbers.len() + 1;
                    numbers.entry(&*parameter.text).or_insert(next);
                }
                Self::write_all(b"(lambda '(", parameters, numbers, out)?;
                Self::write_all(b" ", std::slice::from_ref(body), numbers, out)?;
            }
            _ => return Err(Diagnostic::unsupported("formatting a quoted lambda")),
        }
        Ok(())
    }

    fn write_all<'a>(
        opening: &[u8],
        nodes: &'a [Rc<Self>],
        numbers: &mut HashMap<&'a [u8], usize>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        out.extend(opening);
        for (index, node) in nodes.iter().enumerate() {
            out.extend((index > 0).then_some(b' '));
            with_stack(|| node.write(numbers, out))?;
        }
        out.push(b')');
        Ok(())
    }
}

fn read_header(bytes: &mut &[u8]) -> Option<(Kind, u32, Vec<u8>)> {
    use Kind::*;
    let kinds = [Atom, List, Call, Lambda, Parameter, World, Quoted];
    let kind = *kinds.get(usize::from(*bytes.split_off_first()?))?;
    let mut number = || Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?));
    let (children, length) = (number()?, number()?);
    Some((kind, children, bytes.split_off(..length as usize)?.to_vec()))
}

fn escaped(text: &[u8]) -> String {
    text.escape_ascii().to_string().replace("\\'", "'")
}

pub fn free_parameter() -> Diagnostic {
    Diagnostic::invalid("the code uses an argument of a lambda outside that lambda")
}
