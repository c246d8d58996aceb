//! Turns nodes into a column of a given type, one level of the type at a time.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::node::{Node, put_in_order};
use super::options::Options;
use super::serializing::{JsonStyle, yson_of};
use crate::columns::{Bitmap, BitmapBuilder, Column, Layout};
use crate::formats::yson::{self, Style, Token};
use crate::functions::casts::wrapped;
use crate::functions::rows::{self, collect};
use crate::functions::strings::escapes::c_escape;
use crate::functions::strings::shapes::{Buffer, Text};
use crate::types::text::{
    integer_range, parse_double, parse_integer, write_bool, write_double, write_integer,
};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result};

/// How many bytes of a value an error shows.
const SHOWN_BYTES: usize = 60;

pub struct Extracted {
    /// Where a node is missing or does not fit, it has the type's zero: 0, `#`, NULL, `[]` and so on.
    pub column: Column,
    /// Unset for each node that does not fit. With strict options, such a node is an error.
    pub fits: Bitmap,
}

type Nodes<'a> = [Option<Node<'a>>];

/// `ty` has a node form in every part.
pub fn extract(nodes: &Nodes<'_>, ty: &Type, options: Options) -> Result<Extracted> {
    let mut level = Level {
        ty,
        options,
        fits: BitmapBuilder::with_capacity(nodes.len()),
        parts_fit: None,
    };
    let column = crate::with_stack(|| level.column(nodes))?;
    let fits = level.fits.freeze();
    Ok(Extracted {
        column,
        fits: level.parts_fit.map_or(fits.clone(), |parts| &parts & &fits),
    })
}

struct Level<'t> {
    ty: &'t Type,
    options: Options,
    fits: BitmapBuilder,
    /// For a tuple or struct, the rows in which every field fits.
    parts_fit: Option<Bitmap>,
}

impl Level<'_> {
    fn column(&mut self, nodes: &Nodes<'_>) -> Result<Column> {
        let (ty, converts) = (self.ty, self.options.auto_convert);
        match ty {
            Type::Optional(item) => self.optional(nodes, item),
            Type::List(item) => self.list(nodes, item),
            Type::Dict(key, payload) => self.dict(nodes, key, payload),
            Type::Tuple(_) | Type::Struct(_) => self.record(nodes),
            Type::Bool => self.scalars(nodes, || false, |node| boolean(node, converts)),
            Type::String | Type::Utf8 => self.scalars(
                nodes,
                || Text::Borrowed(b""),
                |node| Ok(text(node.token()?, ty, converts)),
            ),
            Type::Float | Type::Double => {
                let doubles =
                    self.scalars(nodes, || 0.0, |node| Ok(double(node.token()?, converts)))?;
                Ok(wrapped(&doubles, &Layout::of(ty)))
            }
            _ if let Some(range) = integer_range(ty) => {
                let read = |node: Node<'_>| {
                    Ok(integer(node.token()?, &range, converts).map(|whole| whole as i64))
                };
                Ok(wrapped(&self.scalars(nodes, || 0, read)?, &Layout::of(ty)))
            }
            Type::Yson => self.scalars(
                nodes,
                || Buffer::of(b"#"),
                |node| yson_of(node, Style::Binary).map(Some),
            ),
            Type::Json => self.scalars(
                nodes,
                || Buffer::of(b"null"),
                |node| JsonStyle::default().json_of(node).map(Some),
            ),
            _ => self.scalars(nodes, || &b"#"[..], |node| Ok(Some(node.0))),
        }
    }

    /// Records whether the next row fits. One that has no node does.
    #[inline]
    fn judge(&mut self, node: Option<Node<'_>>, fits: bool) -> Result<()> {
        let refused = node.filter(|_| !fits && !self.options.auto_convert);
        self.fits.push(refused.is_none());
        refused.map_or(Ok(()), |node| self.options.refuse(|| misfit(node, self.ty)))
    }

    #[inline]
    fn scalars<'a, T: rows::Output>(
        &mut self,
        nodes: &Nodes<'a>,
        zero: impl Fn() -> T,
        read: impl Fn(Node<'a>) -> Result<Option<T>>,
    ) -> Result<Column> {
        collect(nodes.len(), |row| -> Result<T> {
            let value = nodes[row].map_or(Ok(None), &read)?;
            self.judge(nodes[row], value.is_some())?;
            Ok(value.unwrap_or_else(&zero))
        })
    }

    fn optional(&mut self, nodes: &Nodes<'_>, item: &Type) -> Result<Column> {
        let is_null = |node: &Node<'_>| node.0.trim_ascii() == b"#";
        let nodes: Vec<_> = nodes
            .iter()
            .map(|node| node.filter(|node| !is_null(node)))
            .collect();
        let present: Bitmap = nodes.iter().map(Option::is_some).collect();
        let Extracted { column, fits } = extract(&nodes, item, self.options)?;
        self.fits.extend_constant(nodes.len(), true);
        Ok(column.just(item).masked(Some(&(&present & &fits))))
    }

    fn list(&mut self, nodes: &Nodes<'_>, item: &Type) -> Result<Column> {
        let (mut items, mut lengths) = (Vec::new(), Vec::with_capacity(nodes.len()));
        for &node in nodes {
            let start = items.len();
            let is_list = node.map_or(Ok(false), |node| {
                node.each_item(|item| items.push(Some(item)))
            })?;
            self.judge(node, is_list)?;
            lengths.push(items.len() - start);
        }
        Ok(fitting(lengths, extract(&items, item, self.options)?))
    }

    fn dict(&mut self, nodes: &Nodes<'_>, key: &Type, payload: &Type) -> Result<Column> {
        let (mut all, mut entries, mut lengths) =
            (Vec::new(), Vec::new(), Vec::with_capacity(nodes.len()));
        for &node in nodes {
            let mut keys_fit = true;
            let keep =
                |(name, value)| match text(Token::String(name), key, self.options.auto_convert) {
                    Some(Text::Borrowed(name)) => entries.push((Cow::Borrowed(name), value)),
                    Some(built) => entries.push((Cow::Owned(built.to_vec()), value)),
                    None => keys_fit = false,
                };
            let is_map = node.map_or(Ok(false), |node| node.each_entry(keep))?;
            self.judge(node, is_map && (keys_fit || !self.options.strict))?;
            put_in_order(&mut entries);
            lengths.push(entries.len());
            all.append(&mut entries);
        }
        let keys = collect(all.len(), |entry| &*all[entry].0)?;
        let values: Vec<_> = all.iter().map(|(_, value)| Some(*value)).collect();
        let Extracted { column, fits } = extract(&values, payload, self.options)?;
        Ok(fitting(
            lengths,
            Extracted {
                column: Column::from_fields(all.len(), vec![keys, column]),
                fits,
            },
        ))
    }

    fn record(&mut self, nodes: &Nodes<'_>) -> Result<Column> {
        let types = self.ty.parts();
        let mut fields = vec![vec![None; nodes.len()]; types.len()];
        for (row, &node) in nodes.iter().enumerate() {
            let is_record = node.map_or(Ok(false), |node| {
                place_fields(node, self.ty, &mut fields, row)
            })?;
            let is_whole = fields
                .iter()
                .zip(&types)
                .all(|(field, ty)| field[row].is_some() || ty.is_optional());
            self.judge(node, is_record && is_whole)?;
        }
        let mut columns = Vec::new();
        for (field, ty) in fields.iter().zip(types) {
            let Extracted { column, fits } = extract(field, ty, self.options)?;
            self.parts_fit = Some(
                self.parts_fit
                    .take()
                    .map_or(fits.clone(), |others| &others & &fits),
            );
            columns.push(column);
        }
        Ok(Column::from_fields(nodes.len(), columns))
    }
}

/// Deals out a map to a struct's fields, or a list to a tuple's. False for any other node.
fn place_fields<'a>(
    node: Node<'a>,
    ty: &Type,
    fields: &mut [Vec<Option<Node<'a>>>],
    row: usize,
) -> Result<bool> {
    let Type::Struct(members) = ty else {
        let mut fields = fields.iter_mut();
        return node.each_item(|item| {
            fields
                .next()
                .into_iter()
                .for_each(|field| field[row] = Some(item))
        });
    };
    node.each_entry(|(key, value)| {
        if let Ok(index) =
            members.binary_search_by(|member: &Member| member.name.as_bytes().cmp(&key))
        {
            fields[index][row].get_or_insert(value);
        }
    })
}

/// Lists of the items that fit.
fn fitting(lengths: Vec<usize>, items: Extracted) -> Column {
    let lists = Column::from_lists(lengths, items.column);
    match items.fits.unset_bits() {
        0 => lists,
        _ => lists.lists().retain(&items.fits),
    }
}

fn boolean(node: Node<'_>, converts: bool) -> Result<Option<bool>> {
    Ok(Some(match node.token()? {
        Token::Bool(value) => value,
        Token::String(text) if matches!(&*text, b"true" | b"false") => *text == *b"true",
        _ if !converts => return Ok(None),
        Token::String(text) => !text.is_empty(),
        Token::List => !node.items()?.is_empty(),
        Token::Map => !node.entries()?.is_empty(),
        other => double(other, converts) != Some(0.0),
    }))
}

/// A converted number may lie outside the range, and then wraps. `None` is converted to zero.
#[inline]
fn integer(token: Token<'_>, range: &RangeInclusive<i128>, converts: bool) -> Option<i128> {
    let whole = match token {
        Token::Int64(value) => value.into(),
        Token::Uint64(value) => value.into(),
        Token::Bool(value) if converts => value.into(),
        Token::Double(value) if converts => value as i128,
        Token::String(text) if converts => {
            parse_integer(&text).filter(|whole| range.contains(whole))?
        }
        _ => return None,
    };
    (converts || range.contains(&whole)).then_some(whole)
}

#[inline]
fn double(token: Token<'_>, converts: bool) -> Option<f64> {
    match token {
        Token::Double(value) => Some(value),
        Token::Int64(value) => Some(value as f64),
        Token::Uint64(value) => Some(value as f64),
        _ if !converts => None,
        Token::Bool(value) => Some(value.into()),
        Token::String(text) => parse_double(&text),
        _ => Some(0.0),
    }
}

/// A String or a Utf8.
#[inline]
pub fn text<'a>(token: Token<'a>, ty: &Type, converts: bool) -> Option<Text<'a>> {
    let written = |write: &dyn Fn(&mut Vec<u8>)| {
        let mut out = Buffer::new();
        write(&mut out);
        Some(Text::Built(out))
    };
    match token {
        Token::String(text) if *ty == Type::Utf8 && str::from_utf8(&text).is_err() => {
            converts.then(|| Text::Built(c_escape(&text)))
        }
        Token::String(Cow::Borrowed(text)) => Some(Text::Borrowed(text)),
        Token::String(text) => Some(Text::Built(Buffer::of(&text))),
        _ if !converts => None,
        Token::Bool(value) => written(&|out| write_bool(value, out)),
        Token::Int64(value) => written(&|out| write_integer(value.into(), out)),
        Token::Uint64(value) => written(&|out| write_integer(value.into(), out)),
        Token::Double(value) => written(&|out| write_double(value, out)),
        _ => None,
    }
}

#[cold]
fn misfit(node: Node<'_>, ty: &Type) -> Diagnostic {
    let mut shown = Vec::new();
    if let Err(error) = yson::restyle(node.0, Style::Text, &mut shown) {
        return error.into();
    }
    if shown.len() > SHOWN_BYTES {
        shown.splice(SHOWN_BYTES.., *b"...");
    }
    Diagnostic::invalid(format!(
        "cannot convert the Yson value {} to {ty}",
        String::from_utf8_lossy(&shown)
    ))
}
