//! The elements of a configuration file.

use std::path::Path;

use quick_xml::events::Event;
use quick_xml::{Reader, escape};

use crate::syntax::Source;
use crate::{Diagnostic, Result, bail};

const DEEPEST: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Element {
    pub name: String,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    /// Gives an element without a name around those of the file.
    pub fn read(path: &Path) -> Result<Self> {
        let source = Source::read(path)?;
        let mut reader = Reader::from_str(&source.text);
        reader.config_mut().expand_empty_elements = true;
        Self::parse(&mut reader).map_err(|error| {
            let before = source
                .text
                .as_bytes()
                .iter()
                .take(reader.buffer_position() as usize);
            error.context(format_args!(
                "{}, line {}",
                path.display(),
                1 + before.filter(|byte| **byte == b'\n').count()
            ))
        })
    }

    fn parse(reader: &mut Reader<&[u8]>) -> Result<Self> {
        let invalid =
            |error: &dyn std::fmt::Display| Diagnostic::invalid(format!("invalid XML: {error}"));
        let (mut open, mut current) = (Vec::new(), Self::default());
        loop {
            match reader.read_event().map_err(|error| invalid(&error))? {
                Event::Start(_) if open.len() == DEEPEST => {
                    bail!("elements nest more than {DEEPEST} deep")
                }
                Event::Start(tag) => {
                    let name = tag.local_name().into_inner().to_owned();
                    open.push(std::mem::replace(
                        &mut current,
                        Self {
                            name,
                            ..Self::default()
                        },
                    ));
                }
                Event::End(_) => {
                    let mut closed =
                        std::mem::replace(&mut current, open.pop().unwrap_or_default());
                    closed.text = closed.text.trim().into();
                    current.children.push(closed);
                }
                Event::Text(part) => current.text += &part.xml10_content(),
                Event::CData(part) => current.text += &part.xml10_content(),
                Event::GeneralRef(entity) => {
                    current.text += &escape::unescape(&format!("&{};", entity.xml10_content()))
                        .map_err(|error| invalid(&error))?
                }
                Event::Eof if open.is_empty() => return Ok(current),
                Event::Eof => {
                    return Err(invalid(&format_args!("<{}> is not closed", current.name)));
                }
                _ => {}
            }
        }
    }

    /// The outermost elements with this name, at any depth.
    pub fn into_named(self, name: &str) -> Vec<Self> {
        match self.name == name {
            true => vec![self],
            false => self
                .children
                .into_iter()
                .flat_map(|child| child.into_named(name))
                .collect(),
        }
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.child(name).map(|child| &*child.text)
    }

    pub fn require(&self, name: &str) -> Result<&Self> {
        self.child(name)
            .ok_or_else(|| Diagnostic::invalid(format!("<{}> has no <{name}>", self.name)))
    }
}
