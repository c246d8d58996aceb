//! The XML parts of a workbook: its list of sheets, its shared strings and its styles.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Read};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};
use zip::ZipArchive;

use super::formats::{NumberFormat, unescape};
use crate::{Diagnostic, Result, bail, interrupt};

/// How large a part, or the text of a sheet, may be.
pub const MOST_BYTES: usize = 2 << 30;

pub struct Package(ZipArchive<BufReader<File>>);

pub struct Workbook {
    pub sheets: Vec<Sheet>,
    pub strings: Vec<String>,
    /// By the number of a cell's style.
    pub formats: Vec<NumberFormat>,
    pub counts_from_1904: bool,
}

pub struct Sheet {
    pub name: String,
    pub part: String,
    pub is_visible: bool,
}

/// A step through a part. An element is named without its namespace.
pub enum Step<'a> {
    Open(&'a str, Attributes<'a>),
    /// With the text of the values (`v` and `t`) within it that no earlier step has taken.
    Close(&'a str, &'a mut String),
}

pub struct Attributes<'a>(&'a BytesStart<'a>);

impl Attributes<'_> {
    pub fn get(&self, name: &str) -> Option<String> {
        let mut all = self.0.attributes();
        let mut all = all.with_checks(false).flatten();
        let found = all.find(|one| one.key.local_name().into_inner() == name)?;
        Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into())
    }
}

impl Package {
    pub fn new(file: File) -> Result<Self> {
        ZipArchive::new(BufReader::new(file))
            .map(Self)
            .map_err(|_| {
                Diagnostic::invalid("the file is not an xlsx workbook, or is damaged").hint(
                    "an .xls file, or one with a password, has to be saved again as plain .xlsx",
                )
            })
    }

    pub fn workbook(&mut self) -> Result<Workbook> {
        let roots = self.relations("")?;
        let part = of_kind(&roots, "officeDocument").ok_or_else(|| damaged("it has no sheets"))?;
        let relations = self.relations(part)?;
        let (mut sheets, mut counts_from_1904) = (Vec::new(), false);
        self.walk(part, |step| {
            match step {
                Step::Open("sheet", sheet) => {
                    let relation = sheet.get("id").and_then(|id| relations.get(&id));
                    let relation = relation.filter(|(kind, _)| kind == "worksheet");
                    sheets.extend(relation.map(|(_, part)| Sheet {
                        name: sheet.get("name").unwrap_or_default(),
                        part: part.clone(),
                        is_visible: sheet.get("state").is_none_or(|state| state == "visible"),
                    }));
                }
                Step::Open("workbookPr", settings) => {
                    counts_from_1904 |=
                        matches!(settings.get("date1904").as_deref(), Some("1" | "true"));
                }
                _ => {}
            }
            Ok(())
        })?;
        let strings = of_kind(&relations, "sharedStrings").map(|part| self.strings(part));
        let formats = of_kind(&relations, "styles").map(|part| self.formats(part));
        Ok(Workbook {
            sheets,
            strings: strings.transpose()?.unwrap_or_default(),
            formats: formats.transpose()?.unwrap_or_default(),
            counts_from_1904,
        })
    }

    /// The kind and name of each part that a part refers to, by its id.
    fn relations(&mut self, part: &str) -> Result<HashMap<String, (String, String)>> {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |at| at + 1));
        let mut relations = HashMap::new();
        self.walk(&format!("{folder}_rels/{name}.rels"), |step| {
            if let Step::Open("Relationship", relation) = step {
                let [id, kind, target] =
                    ["Id", "Type", "Target"].map(|name| relation.get(name).unwrap_or_default());
                let kind = kind.rsplit('/').next().unwrap_or_default().into();
                let absolute = target.strip_prefix('/').map(String::from);
                relations.insert(id, (kind, absolute.unwrap_or(format!("{folder}{target}"))));
            }
            Ok(())
        })?;
        Ok(relations)
    }

    fn strings(&mut self, part: &str) -> Result<Vec<String>> {
        let mut strings = Vec::new();
        self.walk(part, |step| {
            if let Step::Close("si", text) = step {
                strings.push(unescape(&std::mem::take(text)).into());
            }
            Ok(())
        })?;
        Ok(strings)
    }

    fn formats(&mut self, part: &str) -> Result<Vec<NumberFormat>> {
        let (mut codes, mut ids, mut list) = (HashMap::new(), Vec::new(), String::new());
        self.walk(part, |step| {
            match step {
                Step::Open(name @ ("numFmts" | "cellXfs" | "cellStyleXfs" | "dxfs"), _) => {
                    list = name.into();
                }
                Step::Open("numFmt", format) if list == "numFmts" => {
                    codes.insert(format.get("numFmtId"), format.get("formatCode"));
                }
                Step::Open("xf", style) if list == "cellXfs" => ids.push(style.get("numFmtId")),
                _ => {}
            }
            Ok(())
        })?;
        let format = |id: &Option<String>| match codes.get(id) {
            Some(Some(code)) => NumberFormat::of_code(code),
            _ => NumberFormat::built_in(id.as_ref().and_then(|id| id.parse().ok()).unwrap_or(0)),
        };
        Ok(ids.iter().map(format).collect())
    }

    pub fn walk(&mut self, part: &str, mut visit: impl FnMut(Step) -> Result<()>) -> Result<()> {
        let entry = (self.0.by_name(part)).map_err(|_| damaged(format!("it lacks {part}")))?;
        if entry.size() > MOST_BYTES as u64 {
            bail!("{part} is larger than {} GiB unpacked", MOST_BYTES >> 30);
        }
        let size = entry.size();
        // One byte more lets the archive see the end, where it verifies the checksum.
        let mut reader = Reader::from_reader(BufReader::new(entry.take(size + 1)));
        reader.config_mut().expand_empty_elements = true;
        let (mut buffer, mut text) = (Vec::new(), String::new());
        let (mut is_in_value, mut is_in_pronunciation, mut depth) = (false, false, 0_usize);
        loop {
            interrupt::check()?;
            buffer.clear();
            match reader.read_event_into(&mut buffer).map_err(damaged)? {
                Event::Start(tag) => {
                    let name = tag.local_name().into_inner();
                    is_in_pronunciation |= name == "rPh";
                    is_in_value = matches!(name, "v" | "t") && !is_in_pronunciation;
                    depth += 1;
                    visit(Step::Open(name, Attributes(&tag)))?;
                }
                Event::End(tag) => {
                    let name = tag.local_name().into_inner();
                    is_in_pronunciation &= name != "rPh";
                    (is_in_value, depth) = (false, depth.saturating_sub(1));
                    visit(Step::Close(name, &mut text))?;
                }
                Event::Text(part) if is_in_value => text += &part.xml10_content(),
                Event::CData(part) if is_in_value => text += &part.xml10_content(),
                Event::GeneralRef(entity) if is_in_value => {
                    let entity = format!("&{};", entity.xml10_content());
                    text += &escape::unescape(&entity).map_err(damaged)?;
                }
                Event::Eof if depth == 0 => return Ok(()),
                Event::Eof => return Err(damaged(format!("{part} is cut short"))),
                _ => {}
            }
        }
    }
}

fn of_kind<'a>(relations: &'a HashMap<String, (String, String)>, kind: &str) -> Option<&'a str> {
    let found = relations.values().find(|relation| relation.0 == kind);
    found.map(|(_, part)| part.as_str())
}

pub fn damaged(cause: impl Display) -> Diagnostic {
    Diagnostic::invalid(format!("the workbook is damaged: {cause}"))
}
