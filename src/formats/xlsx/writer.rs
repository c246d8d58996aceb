//! Writes a workbook of one sheet. It holds no formula, and what a number cannot hold is text.

use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::formats::write_escaped;
use super::{END_SERIAL, EPOCH_SERIAL, MARCH_1900_SERIAL, MOST_COLUMNS, MOST_ROWS};
use crate::columns::Batch;
use crate::formats::display::write_scalar;
use crate::formats::view::{Cell, Field, View};
use crate::formats::{Encoder, output};
use crate::types::Member;
use crate::types::calendar::{Kind, MICROS_PER_DAY, Temporal, Unit};
use crate::{Diagnostic, Result, bail, interrupt};

const LONGEST_TEXT: usize = 32_767;

/// A spreadsheet shows no more digits of a number than these, and drops the rest on an edit.
const MOST_DIGITS: usize = 15;

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const MEDIA: &str = "application/vnd.openxmlformats";

/// The places of the styles in [`fixed_parts`].
#[derive(Clone, Copy)]
enum Style {
    Plain,
    Header,
    /// Keeps a text from turning into a formula or a number even when it is edited.
    Text,
    Date,
    DateTime,
}

struct Writer {
    zip: ZipWriter<BufWriter<File>>,
    columns: Vec<Member>,
    /// The letters of each column.
    letters: Vec<String>,
    rows: usize,
    xml: String,
}

pub fn create(path: &Path, columns: &[Member]) -> Result<Box<dyn Encoder>> {
    if columns.len() > MOST_COLUMNS {
        bail!("a sheet holds at most {MOST_COLUMNS} columns");
    }
    let file = File::create_new(path).map_err(|error| Diagnostic::io(path, error))?;
    let mut writer = Writer {
        zip: ZipWriter::new(BufWriter::new(file)),
        columns: columns.to_vec(),
        letters: (1..=columns.len()).map(letters).collect(),
        rows: 1,
        xml: String::new(),
    };
    for (name, xml) in fixed_parts(columns) {
        let options = SimpleFileOptions::default().compression_level(Some(3));
        writer.zip.start_file(name, options).map_err(failure)?;
        writer.xml = format!(r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{xml}"#);
        writer.flush()?;
    }
    writer.xml += r#"<row r="1">"#;
    for (column, Member { name, .. }) in columns.iter().enumerate() {
        writer.text(column, Style::Header, name.as_bytes())?;
    }
    writer.xml += "</row>";
    Ok(Box::new(writer))
}

impl Encoder for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        if self.rows + batch.rows > MOST_ROWS {
            bail!("a sheet holds at most {} rows and a header", MOST_ROWS - 1);
        }
        let fields = Field::of_batch(batch, &self.columns);
        for row in 0..batch.rows {
            interrupt::check()?;
            self.rows += 1;
            _ = write!(self.xml, r#"<row r="{}">"#, self.rows);
            let start = self.xml.len();
            for (column, Field { name, view }) in fields.iter().enumerate() {
                let number = self.rows - 1;
                let written = self.cell(column, view, row);
                written.map_err(|e| e.context(format_args!("row {number}, column `{name}`")))?;
            }
            if self.xml.len() == start {
                // A cell with a type and no value tells a row of NULLs from an unused one.
                _ = write!(self.xml, r#"<c r="A{}" t="str"/>"#, self.rows);
            }
            self.xml += "</row>";
            if self.xml.len() > 1 << 16 {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.xml += "</sheetData></worksheet>";
        self.flush()?;
        self.zip.finish().map_err(failure)?.flush().map_err(failure)
    }
}

impl Writer {
    fn cell(&mut self, column: usize, view: &View, row: usize) -> Result<()> {
        let (cell, mut text) = (view.plain(row), Vec::new());
        match cell {
            Cell::List(..)
            | Cell::Dict { .. }
            | Cell::Tuple(_)
            | Cell::Struct(_)
            | Cell::Variant { .. } => output::write_json(view, row, &mut text),
            _ => write_scalar(&cell, &mut text),
        }
        let digits = text.iter().filter(|byte| byte.is_ascii_digit()).count();
        let is_number = match cell {
            Cell::Signed(_) | Cell::Unsigned(_) | Cell::Decimal { .. } => {
                (1..=MOST_DIGITS).contains(&digits)
            }
            Cell::Float(_) | Cell::Double(_) => digits > 0,
            _ => false,
        };
        match cell {
            Cell::Null | Cell::Void => {}
            Cell::Bool(truth) => self.value(column, Style::Plain, "b", u8::from(truth)),
            Cell::Time(count, ty) if let Some((serial, style)) = serial(count, ty) => {
                self.value(column, style, "n", serial);
            }
            _ if is_number => self.value(column, Style::Plain, "n", text.escape_ascii()),
            _ => self.text(column, Style::Text, &text)?,
        }
        Ok(())
    }

    fn open_cell(&mut self, column: usize, style: Style, kind: &str) {
        let (letters, row, style) = (&self.letters[column], self.rows, style as u8);
        _ = write!(self.xml, r#"<c r="{letters}{row}" s="{style}" t="{kind}">"#);
    }

    fn value(&mut self, column: usize, style: Style, kind: &str, value: impl Display) {
        self.open_cell(column, style, kind);
        _ = write!(self.xml, "<v>{value}</v></c>");
    }

    fn text(&mut self, column: usize, style: Style, text: &[u8]) -> Result<()> {
        let Ok(text) = str::from_utf8(text) else {
            let error = Diagnostic::invalid("a cell cannot hold bytes that are not UTF-8");
            return Err(error.hint("String::Base64Encode makes text of them"));
        };
        if text.len() > LONGEST_TEXT && text.encode_utf16().count() > LONGEST_TEXT {
            bail!("a cell holds at most {LONGEST_TEXT} characters");
        }
        self.open_cell(column, style, "inlineStr");
        self.xml += r#"<is><t xml:space="preserve">"#;
        write_escaped(text, &mut self.xml);
        self.xml += "</t></is></c>";
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.zip.write_all(self.xml.as_bytes()).map_err(failure)?;
        self.xml.clear();
        Ok(())
    }
}

/// A date or time as a count of days, if that keeps all of it.
fn serial(count: i128, ty: Temporal) -> Option<(f64, Style)> {
    let micros = (ty.kind == Kind::Utc).then(|| count as i64 * ty.unit.micros())?;
    let days = micros.div_euclid(MICROS_PER_DAY) + EPOCH_SERIAL;
    let time = micros.rem_euclid(MICROS_PER_DAY) as f64 / MICROS_PER_DAY as f64;
    let style = match ty.unit {
        Unit::Day => Style::Date,
        _ => Style::DateTime,
    };
    let is_kept = (MARCH_1900_SERIAL..END_SERIAL).contains(&days) && micros % 1000 == 0;
    is_kept.then_some((days as f64 + time, style))
}

/// Names the column with a number from 1: A to Z, then AA.
fn letters(number: usize) -> String {
    match number.checked_sub(1) {
        Some(before) => format!(
            "{}{}",
            letters(before / 26),
            (b'A' + (before % 26) as u8) as char
        ),
        None => String::new(),
    }
}

/// Every part by its name, up to the first row of the sheet.
fn fixed_parts(columns: &[Member]) -> [(&'static str, String); 6] {
    let main = format!(r#"xmlns="{SCHEMAS}/spreadsheetml/2006/main""#);
    let office = format!("{SCHEMAS}/officeDocument/2006/relationships");
    let relations = |parts: &[(&str, &str)]| {
        let each = parts.iter().map(|(kind, part)| {
            format!(r#"<Relationship Id="{kind}" Type="{office}/{kind}" Target="{part}"/>"#)
        });
        let each = String::from_iter(each);
        format!(
            r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{each}</Relationships>"#
        )
    };
    let media = [
        ("workbook", "sheet.main"),
        ("styles", "styles"),
        ("worksheets/sheet1", "worksheet"),
    ];
    let media = String::from_iter(media.map(|(part, kind)| {
        format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{MEDIA}-officedocument.spreadsheetml.{kind}+xml"/>"#)
    }));
    let styles = [(0, 0), (49, 1), (49, 0), (164, 0), (165, 0)].map(|(format, font)| {
        format!(r#"<xf numFmtId="{format}" fontId="{font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>"#)
    });
    // A date that is wider than its column shows as ####.
    let widths = String::from_iter((1..).zip(columns).map(|(number, Member { name, ty })| {
        let least = if ty.required().is_number() { 12 } else { 20 };
        let width = (name.chars().count() + 2).clamp(least, 60);
        format!(r#"<col min="{number}" max="{number}" width="{width}" customWidth="1"/>"#)
    }));
    [
        (
            "[Content_Types].xml",
            format!(
                r#"<Types xmlns="{SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="{MEDIA}-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>{media}</Types>"#
            ),
        ),
        (
            "_rels/.rels",
            relations(&[("officeDocument", "xl/workbook.xml")]),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            relations(&[
                ("worksheet", "worksheets/sheet1.xml"),
                ("styles", "styles.xml"),
            ]),
        ),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook {main} xmlns:r="{office}">
<sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>"#
            ),
        ),
        (
            "xl/styles.xml",
            format!(
                r#"<styleSheet {main}>
<numFmts><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>
<numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>
<fonts><font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders><border/></borders>
<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs>{}</cellXfs>
<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#,
                styles.concat()
            ),
        ),
        (
            "xl/worksheets/sheet1.xml",
            format!("<worksheet {main}><cols>{widths}</cols><sheetData>"),
        ),
    ]
}

fn failure(error: impl Display) -> Diagnostic {
    Diagnostic::invalid(format!("cannot write the workbook: {error}"))
}
