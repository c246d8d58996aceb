//! Paths such as `<append=%true>//logs/day{a,b}[#10:#20]`.

use crate::formats::yson::{Map, Node, Options, Parser, Token};
use crate::formats::yt::schema::Schema;
use crate::storage::{SortColumn, TablePath};
use crate::types::text::parse_integer;
use crate::{Diagnostic, Result, bail};

pub(super) const CLUSTER_STORAGE: &[&str] = &[
    "compression_codec",
    "erasure_codec",
    "optimize_for",
    "primary_medium",
    "account",
    "teleport",
];

#[derive(Clone, Debug, Default)]
pub struct RichPath {
    pub path: TablePath,
    pub columns: Option<Vec<String>>,
    pub ranges: Option<Vec<RowRange>>,
    pub appends: bool,
    pub schema: Option<Schema>,
    pub sorted_by: Vec<SortColumn>,
    /// The attributes that were given and mean nothing here.
    pub(super) cluster_only: Vec<&'static str>,
}

/// The rows after every lower limit and before every upper one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowRange {
    pub lower: Vec<Limit>,
    pub upper: Vec<Limit>,
}

/// A place between two rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit {
    BeforeRow(u64),
    /// Before the first row whose key starts with these values.
    BeforeKey(Vec<Node>),
    AfterKey(Vec<Node>),
}

impl RichPath {
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(text).map_err(|error| error.context(format_args!("the path `{text}`")))
    }

    fn read(text: &str) -> Result<Self> {
        let (attributes, rest) = split_attributes(text)?;
        let mut rich = Options::read(Node::Map(attributes), Self::of_attributes)?;
        let (mut name, mut characters) = (String::new(), rest.chars());
        while !characters.as_str().starts_with(['{', '['])
            && let Some(character) = characters.next()
        {
            name.extend(if character == '\\' {
                characters.next()
            } else {
                Some(character)
            });
        }
        rich.path = TablePath::parse(&name)?;
        let mut suffix = Suffix(characters.as_str().as_bytes());
        if suffix.take(b'{') {
            rich.columns = Some(suffix.list(b'}', |suffix| suffix.scalar()?.into_string())?);
        }
        if suffix.take(b'[') {
            let ranges = suffix.list(b']', Suffix::range)?;
            rich.ranges = Some(ranges).filter(|ranges| !ranges.is_empty());
        }
        if !suffix.0.trim_ascii().is_empty() {
            return Err(suffix
                .expected("the end")
                .hint("the columns come before the ranges"));
        }
        Ok(rich)
    }

    fn of_attributes(options: &mut Options) -> Result<Self> {
        let ranges = options.take("ranges", |node| {
            node.into_list(|node| Options::read(node, RowRange::read))
        })?;
        let bare = Some(RowRange::read(options)?).filter(|range| *range != RowRange::default());
        let rich = Self {
            path: TablePath::default(),
            columns: options.take("columns", Node::into_strings)?,
            ranges: ranges.or(bare.map(|range| vec![range])),
            appends: options.is_on("append")?,
            schema: options.take("schema", Schema::of)?,
            sorted_by: options
                .take("sorted_by", |node| node.into_list(super::sort_column))?
                .unwrap_or_default(),
            cluster_only: options.discard(CLUSTER_STORAGE),
        };
        if rich.schema.is_some() && (rich.appends || !rich.sorted_by.is_empty()) {
            bail!("`schema` cannot go with `append` or `sorted_by`");
        }
        Ok(rich)
    }
}

pub(super) fn split_attributes(text: &str) -> Result<(Map, &str)> {
    if !text.trim_start().starts_with('<') {
        return Ok((Map::new(), text));
    }
    let mut parser = Parser::new(text.as_bytes());
    parser.start()?;
    let attributes = Node::read_attributes(&mut parser)?;
    Ok((
        attributes,
        text.get(parser.position()..).unwrap_or_default(),
    ))
}

impl RowRange {
    fn read(options: &mut Options) -> Result<Self> {
        let mut limits = |name| options.section(name, Limit::read);
        let mut range = Self {
            lower: limits("lower_limit")?,
            upper: limits("upper_limit")?,
        };
        for limit in limits("exact")? {
            range.upper.push(limit.next());
            range.lower.push(limit);
        }
        Ok(range)
    }
}

impl Limit {
    fn read(options: &mut Options) -> Result<Vec<Self>> {
        let bound = |node: Node| match &node.clone().into_list(Ok)?[..] {
            [relation, Node::List(key)] => match &*relation.clone().into_string()? {
                ">=" | "<" => Ok(Self::BeforeKey(key.clone())),
                ">" | "<=" => Ok(Self::AfterKey(key.clone())),
                _ => Err(relation.is_not("<, <=, > or >=")),
            },
            _ => Err(node.is_not("a relation and a key, such as [\">=\";[a]]")),
        };
        let limits = [
            options
                .take("row_index", |node| {
                    crate::config::io::number(&node.into_text()?, 0..=u64::MAX)
                })?
                .map(Self::BeforeRow),
            options
                .take("key", |node| node.into_list(Ok))?
                .map(Self::BeforeKey),
            options.take("key_bound", bound)?,
        ];
        Ok(limits.into_iter().flatten().collect())
    }

    /// The end of the row or key that starts here.
    fn next(&self) -> Self {
        match self {
            Self::BeforeRow(row) => Self::BeforeRow(row.saturating_add(1)),
            Self::BeforeKey(key) | Self::AfterKey(key) => Self::AfterKey(key.clone()),
        }
    }
}

/// What follows the name.
struct Suffix<'a>(&'a [u8]);

impl Suffix<'_> {
    fn take(&mut self, byte: u8) -> bool {
        let rest = self.0.trim_ascii_start().strip_prefix(&[byte]);
        rest.inspect(|rest| self.0 = rest).is_some()
    }

    fn list<T>(
        &mut self,
        closing: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(closing) {
            items.push(item(self)?);
            if !self.take(b',') && self.0.trim_ascii_start().first() != Some(&closing) {
                return Err(self.expected(&format!("`,` or `{}`", char::from(closing))));
            }
        }
        Ok(items)
    }

    fn range(&mut self) -> Result<RowRange> {
        let lower = self.limit()?;
        let upper = match (self.take(b':'), &lower) {
            (true, _) => self.limit()?,
            (false, Some(exact)) => Some(exact.next()),
            (false, None) => return Err(self.expected("a range")),
        };
        Ok(RowRange {
            lower: Vec::from_iter(lower),
            upper: Vec::from_iter(upper),
        })
    }

    fn limit(&mut self) -> Result<Option<Limit>> {
        Ok(Some(match self.0.trim_ascii_start() {
            [] | [b':' | b',' | b']', ..] => return Ok(None),
            [b'#', rest @ ..] if matches!(rest, [b'0'..=b'9' | b'-', ..]) => {
                let (digits, after) =
                    rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
                let row = parse_integer(digits).and_then(|row| row.try_into().ok());
                let row = row.ok_or_else(|| self.expected("the number of a row, from #0"))?;
                self.0 = after;
                Limit::BeforeRow(row)
            }
            _ if self.take(b'(') => Limit::BeforeKey(self.list(b')', Self::scalar)?),
            _ => Limit::BeforeKey(vec![self.scalar()?]),
        }))
    }

    fn scalar(&mut self) -> Result<Node> {
        let mut parser = Parser::new(self.0);
        match parser.clone().start() {
            Ok(Token::List | Token::Map | Token::Attributes) | Err(_) => Err(self
                .expected("a number or a string")
                .hint("a string that is not a plain word goes in double quotes")),
            Ok(_) => {
                Ok(Node::read(&mut parser).inspect(|_| self.0 = &self.0[parser.position()..])?)
            }
        }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::invalid(match self.0.trim_ascii() {
            [] => format!("expected {what}, found the end"),
            rest => format!("expected {what}, found `{}`", String::from_utf8_lossy(rest)),
        })
    }
}
