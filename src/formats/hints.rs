//! What a script says after WITH about how a file is written, where the file leaves it open.

use encoding_rs::Encoding;

use crate::{Diagnostic, Result, bail};

/// Whatever is not given is worked out from the file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileHints {
    pub encoding: Option<&'static Encoding>,
    pub separator: Option<u8>,
    pub quote: Option<u8>,
    pub escape: Option<Escape>,
    pub header: Option<bool>,
    pub skip_rows: Option<usize>,
    pub skip_footer: Option<usize>,
    pub blank_rows: Option<BlankRows>,
    pub ragged: Option<Ragged>,
    pub decimal: Option<u8>,
    pub date_order: Option<DateOrder>,
    pub nulls: Vec<String>,
    pub sheet: Option<String>,
}

/// How a quote is written inside quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Escape {
    Doubled,
    Backslash,
}

/// What becomes of a row that holds nothing but separators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlankRows {
    Keep,
    Skip,
}

/// What becomes of a row with more or fewer cells than the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ragged {
    /// Missing cells are NULL, and the last column takes the rest of a long row.
    Fill,
    Skip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl FileHints {
    pub const NONE: Self = Self {
        encoding: None,
        separator: None,
        quote: None,
        escape: None,
        header: None,
        skip_rows: None,
        skip_footer: None,
        blank_rows: None,
        ragged: None,
        decimal: None,
        date_order: None,
        nulls: Vec::new(),
        sheet: None,
    };

    pub const NAMES: &[&str] = &[
        "blank_rows",
        "date_order",
        "decimal",
        "encoding",
        "escape",
        "header",
        "nulls",
        "quote",
        "ragged",
        "separator",
        "sheet",
        "skip_footer",
        "skip_rows",
    ];

    /// The quote of a file that has none. UTF-8 never holds this byte.
    pub const NO_QUOTE: u8 = 0xFE;

    /// Sets the hint that has one of the [`NAMES`](Self::NAMES).
    pub fn set(&mut self, name: &str, values: &[String]) -> Result<()> {
        let value = match values {
            [_, ..] if name == "nulls" => {
                self.nulls = values.to_vec();
                return Ok(());
            }
            [value] => value.as_str(),
            _ => bail!("the hint `{name}` takes one value, as in {name} = '...'"),
        };
        let set = self.set_one(name, value);
        set.map_err(|wanted| Diagnostic::invalid(format!("the hint `{name}` takes {wanted}")))
    }

    /// Fails with a description of the values that the hint takes.
    fn set_one(&mut self, name: &str, value: &str) -> Result<(), String> {
        let count = || value.parse().map_err(|_| "a number of lines".to_owned());
        match name {
            "blank_rows" => {
                let choices = [("keep", BlankRows::Keep), ("skip", BlankRows::Skip)];
                self.blank_rows = Some(choose(value, choices)?);
            }
            "date_order" => {
                let choices = [("dmy", DateOrder::DayFirst), ("mdy", DateOrder::MonthFirst)];
                self.date_order = Some(choose(value, choices)?);
            }
            "decimal" => self.decimal = Some(choose(value, [(".", b'.'), (",", b',')])?),
            "encoding" => {
                let encoding = Encoding::for_label_no_replacement(value.as_bytes());
                let wanted = "a name such as 'windows-1252', 'koi8-r', 'shift_jis' or 'utf-16le'";
                self.encoding = Some(encoding.ok_or(wanted)?);
            }
            "escape" => {
                let choices = [
                    ("doubled", Escape::Doubled),
                    ("backslash", Escape::Backslash),
                ];
                self.escape = Some(choose(value, choices)?);
            }
            "header" => self.header = Some(choose(value, [("true", true), ("false", false)])?),
            "quote" => {
                let choices = [("\"", b'"'), ("'", b'\''), ("none", Self::NO_QUOTE)];
                self.quote = Some(choose(value, choices)?);
            }
            "ragged" => {
                let choices = [("fill", Ragged::Fill), ("skip", Ragged::Skip)];
                self.ragged = Some(choose(value, choices)?);
            }
            "separator" => match *value.as_bytes() {
                [byte] if !b"\"'\r\n\0".contains(&byte) => self.separator = Some(byte),
                _ => return Err(r"one ASCII character, such as ';' or '\t'".into()),
            },
            "sheet" => self.sheet = Some(value.into()),
            "skip_footer" => self.skip_footer = Some(count()?),
            "skip_rows" => self.skip_rows = Some(count()?),
            _ => return Err("no value".into()),
        }
        Ok(())
    }

    /// The hints that are given, by name.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let are_given = [
            self.blank_rows.is_some(),
            self.date_order.is_some(),
            self.decimal.is_some(),
            self.encoding.is_some(),
            self.escape.is_some(),
            self.header.is_some(),
            !self.nulls.is_empty(),
            self.quote.is_some(),
            self.ragged.is_some(),
            self.separator.is_some(),
            self.sheet.is_some(),
            self.skip_footer.is_some(),
            self.skip_rows.is_some(),
        ];
        let named = Self::NAMES.iter().zip(are_given);
        named.filter_map(|(name, is_given)| is_given.then_some(*name))
    }
}

fn choose<T, const N: usize>(value: &str, choices: [(&str, T); N]) -> Result<T, String> {
    let names = choices.each_ref().map(|(name, _)| format!("`{name}`"));
    let mut choices = choices.into_iter();
    let chosen = choices.find(|(name, _)| name.eq_ignore_ascii_case(value));
    chosen.map(|(_, choice)| choice).ok_or(names.join(" or "))
}
