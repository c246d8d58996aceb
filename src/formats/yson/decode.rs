//! Reads YSON values of a known type straight into columns.

use std::sync::Arc;

use foldhash::HashMap;
use num_traits::AsPrimitive;
use serde::de::IgnoredAny;

use super::{Error, Parser, Style, Token, decimal, restyle};
use crate::columns::{BitmapBuilder, BytesBuilder, Column, Layout, sorted_dicts, with_native};
use crate::formats::text::excerpt;
use crate::types::calendar::{Kind, Temporal};
use crate::types::{Member, Type, text};

type Parsed<T = ()> = Result<T, Error>;

/// Gathers the values of one column.
struct Builder {
    ty: Type,
    rows: usize,
    values: Values,
}

/// An inner builder holds only the values that are there, and is spread out at the end.
enum Values {
    Entities,
    Bools(BitmapBuilder),
    /// Numbers, dates and decimals.
    Integers(Vec<i128>),
    Floats(Vec<f64>),
    Strings(BytesBuilder),
    Nodes(BytesBuilder),
    Optional(BitmapBuilder, Box<Builder>),
    List(Vec<usize>, Box<Builder>),
    /// With the offset of each entry, to report a repeated key.
    Dict(Vec<usize>, Box<[Builder; 2]>, Vec<usize>),
    Tuple(Vec<Builder>),
    Struct(Record),
    Variant(Vec<u32>, Vec<Builder>),
}

/// Gathers maps with known keys: the rows of a table, or structs.
pub struct Record {
    names: Vec<Arc<str>>,
    positions: HashMap<Box<[u8]>, usize>,
    /// None for a member that is not wanted.
    builders: Vec<Option<Builder>>,
    rows: usize,
}

/// Makes a column of texts that each hold one value of the type.
pub fn read_values<'a>(ty: &Type, values: impl IntoIterator<Item = &'a [u8]>) -> Parsed<Column> {
    let mut builder = Builder::new(ty);
    for mut parser in values.into_iter().map(Parser::new) {
        builder.read(&mut parser)?;
        parser.finish()?;
    }
    builder.finish()
}

impl Record {
    pub fn new(members: &[Member], wanted: impl IntoIterator<Item = usize>) -> Self {
        let mut builders: Vec<_> = members.iter().map(|_| None).collect();
        for index in wanted {
            builders[index] = Some(Builder::new(&members[index].ty));
        }
        let keys = members.iter().map(|member| member.name.as_bytes().into());
        Self {
            names: members.iter().map(|member| member.name.clone()).collect(),
            positions: keys.zip(0..).collect(),
            builders,
            rows: 0,
        }
    }

    /// Reads the rest of a map that was opened at `start`.
    pub fn read_map(&mut self, parser: &mut Parser<'_>, start: usize) -> Parsed {
        let mut next = 0;
        while let Some(key) = parser.next_key()? {
            let index = match self.names.get(next) {
                Some(name) if name.as_bytes() == &*key => Some(next),
                _ => self.positions.get(&*key).copied(),
            };
            let fault = |problem| Error::new(start, format!("`{}` {problem}", excerpt(&key)));
            let index = index.ok_or_else(|| fault("is not in the schema"))?;
            next = index + 1;
            match &mut self.builders[index] {
                None => _ = parser.skip()?,
                Some(builder) if builder.rows > self.rows => return Err(fault("is given twice")),
                Some(builder) => builder.read(parser).map_err(|e| e.within(&key))?,
            }
        }
        self.end_row(start)
    }

    /// Reads the rest of a list of the first members' values.
    fn read_list(&mut self, parser: &mut Parser<'_>, start: usize) -> Parsed {
        let mut builders = self.builders.iter_mut().flatten();
        while parser.next_item()? {
            let too_long = || Error::new(start, "the list has more items than the struct");
            builders.next().ok_or_else(too_long)?.read(parser)?;
        }
        self.end_row(start)
    }

    fn end_row(&mut self, start: usize) -> Parsed {
        self.rows += 1;
        for (name, builder) in self.names.iter().zip(&mut self.builders) {
            let Some(builder) = builder.as_mut().filter(|builder| builder.rows < self.rows) else {
                continue;
            };
            match &mut builder.values {
                Values::Optional(valid, _) => valid.push(false),
                Values::Entities => {}
                _ => {
                    let problem = format!("`{name}` is missing, but its type is {}", builder.ty);
                    return Err(Error::new(start, problem));
                }
            }
            builder.rows += 1;
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The column of each member that is wanted.
    pub fn finish(self) -> Parsed<Vec<Option<Column>>> {
        let finish = |builder: Option<Builder>| builder.map(Builder::finish).transpose();
        self.builders.into_iter().map(finish).collect()
    }
}

impl Builder {
    fn new(ty: &Type) -> Self {
        let ty = ty.untagged();
        let each = |ty: &Type| ty.parts().into_iter().map(Self::new).collect();
        let values = crate::with_stack(|| match ty {
            Type::Bool => Values::Bools(BitmapBuilder::new()),
            Type::Float | Type::Double => Values::Floats(Vec::new()),
            Type::Yson => Values::Nodes(BytesBuilder::new()),
            _ if ty.is_data() && Layout::of(ty) == Layout::Bytes => {
                Values::Strings(BytesBuilder::new())
            }
            _ if ty.is_data() => Values::Integers(Vec::new()),
            Type::Optional(inner) => {
                Values::Optional(BitmapBuilder::new(), Self::new(inner).into())
            }
            Type::List(item) | Type::Stream(item) => {
                Values::List(Vec::new(), Self::new(item).into())
            }
            Type::EmptyList => Self::new(&Type::list(Type::Unit)).values,
            Type::Dict(key, payload) => {
                let parts = [Self::new(key), Self::new(payload)];
                Values::Dict(Vec::new(), parts.into(), Vec::new())
            }
            Type::EmptyDict => Self::new(&Type::dict(Type::Unit, Type::Unit)).values,
            Type::Tuple(_) => Values::Tuple(each(ty)),
            Type::Struct(members) => Values::Struct(Record::new(members, 0..members.len())),
            Type::Variant(alternatives) => Values::Variant(Vec::new(), each(alternatives)),
            _ => Values::Entities,
        });
        let (ty, rows) = (ty.clone(), 0);
        Self { ty, rows, values }
    }

    fn read(&mut self, parser: &mut Parser<'_>) -> Parsed {
        let mut before = parser.clone();
        self.rows += 1;
        if self.try_read(parser)?.is_some() {
            return Ok(());
        }
        let (start, mut text) = (before.position(), Vec::new());
        restyle(before.skip()?, Style::Text, &mut text)?;
        let shown = excerpt(&text);
        Err(Error::new(
            start,
            format!("`{shown}` is not a value of {}", self.ty),
        ))
    }

    /// Gives `None` for a value that is not of the type.
    fn try_read(&mut self, parser: &mut Parser<'_>) -> Parsed<Option<()>> {
        let (start, ty) = (parser.position(), &self.ty);
        match &mut self.values {
            Values::Nodes(nodes) => nodes.push_value(parser.skip()?),
            Values::Optional(valid, _) if parser.take_entity() => valid.push(false),
            Values::Optional(valid, inner) => {
                valid.push(true);
                match inner.ty.is_nullable() {
                    true => return read_fixed(parser, std::slice::from_mut(&mut **inner)),
                    false => inner.read(parser)?,
                }
            }
            Values::Tuple(items) => return read_fixed(parser, items),
            values => return values.push(parser.start()?, ty, parser, start),
        }
        Ok(Some(()))
    }

    fn finish(self) -> Parsed<Column> {
        let Self { ty, rows, values } = self;
        Ok(match values {
            Values::Entities if ty == Type::Null => Column::nulls(&ty, rows),
            Values::Entities => Column::unit(rows),
            Values::Bools(bits) => Column::from_bits(bits.freeze()),
            Values::Integers(values) => with_native!(Layout::of(&ty),
                T => Column::from_vec(values.into_iter().map(AsPrimitive::<T>::as_).collect()),
                _ => Column::unit(rows)),
            Values::Floats(values) if ty == Type::Double => Column::from_vec(values),
            Values::Floats(values) => Column::from_vec(values.iter().map(|&x| x as f32).collect()),
            Values::Strings(texts) | Values::Nodes(texts) => Column::from_bytes(texts.freeze()),
            Values::Optional(valid, inner) => {
                (inner.finish()?.just(ty.required())).scatter(&valid.freeze())
            }
            Values::List(lengths, items) => Column::from_lists(lengths, items.finish()?),
            Values::Dict(lengths, parts, offsets) => {
                let [keys, payloads] = *parts;
                let entries =
                    Column::from_fields(offsets.len(), vec![keys.finish()?, payloads.finish()?]);
                sorted_dicts(lengths, entries)
                    .map_err(|entry| Error::new(offsets[entry], "a dictionary has a key twice"))?
            }
            Values::Tuple(items) => {
                let items = items.into_iter().map(Self::finish);
                Column::from_fields(rows, items.collect::<Parsed<_>>()?)
            }
            Values::Struct(record) => {
                Column::from_fields(rows, record.finish()?.into_iter().flatten().collect())
            }
            Values::Variant(indexes, alternatives) => {
                let mut fields = vec![Column::from_vec(indexes.clone())];
                for (alternative, index) in alternatives.into_iter().zip(0..) {
                    let chosen = indexes.iter().map(|&chosen| chosen == index).collect();
                    fields.push(alternative.finish()?.scatter(&chosen));
                }
                Column::from_fields(rows, fields)
            }
        })
    }
}

impl Values {
    /// Adds the value that `token` is or opens.
    fn push(
        &mut self,
        token: Token<'_>,
        ty: &Type,
        parser: &mut Parser<'_>,
        start: usize,
    ) -> Parsed<Option<()>> {
        match (self, token) {
            (Self::Entities, Token::Entity) if matches!(ty, Type::Null | Type::Void) => {}
            (Self::Bools(bits), Token::Bool(value)) => bits.push(value),
            (Self::Integers(values), token) => {
                return Ok(integer(&token, ty).map(|n| values.push(n)));
            }
            (Self::Floats(values), token) => return Ok(float(&token, ty).map(|x| values.push(x))),
            (Self::Strings(texts), Token::String(text)) => {
                return Ok(push_string(&text, ty, texts));
            }
            (Self::Struct(record), Token::Map) => record.read_map(parser, start)?,
            (Self::Struct(record), Token::List) => record.read_list(parser, start)?,
            (Self::List(lengths, items), Token::List) => {
                let before = items.rows;
                while parser.next_item()? {
                    items.read(parser)?;
                }
                lengths.push(items.rows - before);
            }
            (Self::Dict(lengths, parts, offsets), Token::List) => {
                let before = offsets.len();
                while parser.next_item()? {
                    offsets.push(parser.position());
                    if read_fixed(parser, &mut **parts)?.is_none() {
                        return Ok(None);
                    }
                }
                lengths.push(offsets.len() - before);
            }
            (Self::Dict(lengths, parts, offsets), Token::Map) if parts[0].ty.is_text() => {
                let ([keys, payloads], before) = (&mut **parts, offsets.len());
                while let Some(key) = parser.next_key()? {
                    offsets.push(parser.position());
                    keys.rows += 1;
                    let key = Token::String(key);
                    if keys.values.push(key, &keys.ty, parser, start)?.is_none() {
                        return Ok(None);
                    }
                    payloads.read(parser)?;
                }
                lengths.push(offsets.len() - before);
            }
            (Self::Variant(indexes, alternatives), Token::List) if parser.next_item()? => {
                let index = alternative(&parser.start()?, ty).filter(|&i| i < alternatives.len());
                let Some(index) = index else { return Ok(None) };
                indexes.push(index as u32);
                return read_rest(parser, &mut alternatives[index..=index]);
            }
            _ => return Ok(None),
        }
        Ok(Some(()))
    }
}

/// Reads a list with one item for each builder.
fn read_fixed(parser: &mut Parser<'_>, items: &mut [Builder]) -> Parsed<Option<()>> {
    match parser.start()? {
        Token::List => read_rest(parser, items),
        _ => Ok(None),
    }
}

fn read_rest(parser: &mut Parser<'_>, items: &mut [Builder]) -> Parsed<Option<()>> {
    for item in items {
        if !parser.next_item()? {
            return Ok(None);
        }
        item.read(parser)?;
    }
    Ok((!parser.next_item()?).then_some(()))
}

fn alternative(tag: &Token<'_>, variant: &Type) -> Option<usize> {
    match (tag, variant) {
        (Token::String(name), Type::Variant(named)) => {
            Some(named.member(str::from_utf8(name).ok()?)?.0)
        }
        _ => whole_number(tag)?.try_into().ok(),
    }
}

fn whole_number(token: &Token<'_>) -> Option<i128> {
    match *token {
        Token::Int64(value) => Some(value.into()),
        Token::Uint64(value) => Some(value.into()),
        _ => None,
    }
}

/// Dates and decimals may come in their binary form or as text.
fn integer(token: &Token<'_>, ty: &Type) -> Option<i128> {
    match (token, ty) {
        _ if ty.is_integer() => {
            whole_number(token).filter(|n| text::integer_range(ty).is_some_and(|r| r.contains(n)))
        }
        (Token::String(bytes), &Type::Decimal { precision, scale }) => {
            decimal::decode(bytes, precision).or_else(|| decimal::parse(bytes, precision, scale))
        }
        (Token::String(text), _) => text::parse_temporal(text, Temporal::of(ty)?),
        _ => {
            let ty = Temporal::of(ty).filter(|ty| ty.kind != Kind::Zoned)?;
            ty.checked(whole_number(token)?).map(i128::from)
        }
    }
}

/// A double rounds to a Float, but an integer must be kept exactly.
fn float(token: &Token<'_>, ty: &Type) -> Option<f64> {
    let rounded = |value: f64| match ty {
        Type::Float => f64::from(value as f32),
        _ => value,
    };
    match *token {
        Token::Double(value) => (rounded(value).is_finite() == value.is_finite()).then_some(value),
        _ => {
            let number = whole_number(token)?;
            Some(number as f64).filter(|&value| rounded(value) as i128 == number)
        }
    }
}

fn push_string(bytes: &[u8], ty: &Type, texts: &mut BytesBuilder) -> Option<()> {
    match ty {
        Type::Uuid if bytes.len() != 16 => {
            return text::parse_uuid(bytes).map(|u| texts.push_value(u));
        }
        Type::Utf8 => _ = simdutf8::basic::from_utf8(bytes).ok()?,
        Type::Json | Type::JsonDocument => {
            serde_json::from_str::<IgnoredAny>(str::from_utf8(bytes).ok()?).ok()?;
        }
        _ => {}
    }
    texts.push_value(bytes);
    Some(())
}
