//! Rows that carry their own columns, as those of a table without a schema do.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexMap;

use crate::columns::{Batch, BytesBuilder, Column};
use crate::formats::display::write_scalar;
use crate::formats::yson::{self, Options, Parser, Style, Token, Writer};
use crate::types::text::{parse_bool, parse_double, parse_integer};
use crate::types::{Member, Type, common_type};
use crate::{Diagnostic, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowType {
    pub columns: Vec<Member>,
    /// The columns in which NULL means that the row lacks the column.
    pub sparse: Vec<String>,
}

#[derive(Clone)]
pub struct Rows {
    pub ty: Arc<RowType>,
    pub batch: Batch,
}

/// What a value may become so as to fit a schema, besides another integer type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conversions {
    string_to_all: bool,
    all_to_string: bool,
    /// An integer that a double holds exactly needs no leave.
    integral_to_double: bool,
}

impl RowType {
    pub fn dense(columns: &[Member]) -> Self {
        let (columns, sparse) = (columns.to_vec(), Vec::new());
        Self { columns, sparse }
    }

    /// The narrowest type that holds rows of all these types unchanged.
    pub fn common<'a>(types: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut types: Vec<_> = types.into_iter().collect();
        types.dedup();
        let mut seen = IndexMap::<_, (Type, usize)>::new();
        for Member { name, ty } in types.iter().flat_map(|own| &own.columns) {
            let (known, count) = seen.entry(name).or_insert_with(|| (ty.clone(), 0));
            (*known, *count) = (holding_both(known, ty), *count + 1);
        }
        let sparse: hashbrown::HashSet<_> = types
            .iter()
            .flat_map(|own| &own.sparse)
            .map(String::as_str)
            .collect();
        let mut common = Self::default();
        for (name, (mut ty, count)) in seen {
            if count < types.len() || sparse.contains(&**name) {
                common.sparse.push(name.to_string());
                ty = ty.or_null();
            }
            common.columns.push(Member::new(name.clone(), ty));
        }
        common
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| *column.name == *name)
    }

    pub fn is_sparse(&self, name: &str) -> bool {
        self.sparse.iter().any(|sparse| sparse == name)
    }
}

fn holding_both(a: &Type, b: &Type) -> Type {
    let (x, y) = (a.required(), b.required());
    let same_family = |test: fn(&Type) -> bool| test(x) && test(y);
    let ty = match (x, y) {
        (Type::Null, other) | (other, Type::Null) => other.clone(),
        _ if x == y => x.clone(),
        _ if [
            Type::is_signed,
            Type::is_unsigned,
            Type::is_float,
            Type::is_text,
        ]
        .into_iter()
        .any(same_family) =>
        {
            common_type(x, y).unwrap_or(Type::Yson)
        }
        _ => return Type::Yson.optional(),
    };
    match ty != Type::Null && (a.is_nullable() || b.is_nullable()) {
        true => ty.optional(),
        false => ty,
    }
}

impl Rows {
    /// The rows with exactly these columns, matched by name. No value may be left over.
    pub fn fitted(&self, columns: &[Member], conversions: Conversions) -> Result<Batch> {
        if self.ty.columns == columns {
            return Ok(self.batch.clone());
        }
        let (rows, own) = (
            self.batch.rows,
            self.ty.columns.iter().zip(&self.batch.columns),
        );
        let mut own: HashMap<_, _> = own
            .map(|(member, column)| (&member.name, (&member.ty, column)))
            .collect();
        let fit = |Member { name, ty }: &Member| match own.remove(name) {
            Some((from, column)) => converted(column, from, ty, conversions)
                .map_err(|error| error.context(format_args!("column `{name}`"))),
            None if ty.is_nullable() || rows == 0 => Ok(Column::nulls(ty, rows)),
            None => Err(Diagnostic::invalid(format!(
                "`{name}` is missing, but its type is {ty}"
            ))),
        };
        let fitted = columns.iter().map(fit).collect::<Result<_>>()?;
        let has_values = |member: &&Member| {
            own.get(&member.name)
                .is_some_and(|(_, column)| column.valid_rows().set_bits() > 0)
        };
        match self.ty.columns.iter().find(has_values) {
            Some(Member { name, .. }) => Err(Diagnostic::invalid(format!(
                "`{name}` is not in the schema"
            ))
            .suggest(name, columns.iter().map(|column| &column.name))),
            None => Ok(Batch {
                rows,
                columns: fitted,
            }),
        }
    }

    /// One column as values of `ty`, which are NULL if the rows lack it.
    pub fn column_as(&self, name: &str, ty: &Type) -> Result<Column> {
        match self.ty.position(name) {
            Some(at) => converted(
                &self.batch.columns[at],
                &self.ty.columns[at].ty,
                ty,
                Conversions::default(),
            ),
            None => Ok(Column::nulls(ty, self.batch.rows)),
        }
    }
}

/// Unless the forms agree, each value is written as YSON and read as the other type.
fn converted(column: &Column, from: &Type, to: &Type, conversions: Conversions) -> Result<Column> {
    let is_flat = !from.required().is_nullable();
    if from == to
        || (is_flat
            && from.required() == to.required()
            && (to.is_optional() || column.validity().is_none()))
    {
        return Ok(column.clone());
    }
    let mut nodes = yson::to_nodes(column, from);
    if conversions != Conversions::default() {
        nodes = conversions.apply(&nodes, to.required());
    }
    let values = nodes.bytes().iter().map(|node| node.unwrap_or(b"#"));
    yson::read_values(to, values).map_err(|error| {
        let error = Diagnostic::invalid(error.problem);
        match *from.required() == Type::String && !conversions.string_to_all {
            true => error.hint(
                "the format's attribute `enable_string_to_all_conversion=%true` parses strings",
            ),
            false => error,
        }
    })
}

impl Conversions {
    pub fn read(options: &mut Options) -> Result<Self> {
        let all = options.is_on("enable_type_conversion")?;
        Ok(Self {
            string_to_all: options.is_on("enable_string_to_all_conversion")? || all,
            all_to_string: options.is_on("enable_all_to_string_conversion")? || all,
            integral_to_double: options.is_on("enable_integral_to_double_conversion")? || all,
        })
    }

    fn apply(self, nodes: &Column, to: &Type) -> Column {
        let (mut changed, mut text) = (BytesBuilder::with_capacity(nodes.len()), Vec::new());
        for node in nodes.bytes() {
            let token = node.and_then(|node| self.convert(Parser::new(node).start().ok()?, to));
            text.clear();
            token
                .iter()
                .for_each(|token| Writer::new(&mut text, Style::Text).scalar(token));
            changed.push(token.map(|_| &text[..]).or(node));
        }
        Column::from_bytes(changed.freeze())
    }

    fn convert(self, token: Token<'_>, to: &Type) -> Option<Token<'static>> {
        let integer = |n: i128| {
            i64::try_from(n)
                .map(Token::Int64)
                .or(u64::try_from(n).map(Token::Uint64))
                .ok()
        };
        match token {
            Token::String(text) if self.string_to_all => match to {
                Type::Bool => parse_bool(&text).map(Token::Bool),
                Type::Float | Type::Double => parse_double(&text).map(Token::Double),
                _ if to.is_integer() || crate::types::calendar::Temporal::of(to).is_some() => {
                    integer(parse_integer(text.trim_suffix(b"u"))?)
                }
                _ => None,
            },
            Token::Int64(n) if self.integral_to_double && to.is_float() => {
                Some(Token::Double(n as f64))
            }
            Token::Uint64(n) if self.integral_to_double && to.is_float() => {
                Some(Token::Double(n as f64))
            }
            _ if self.all_to_string && to.is_text() => {
                let mut text = Vec::new();
                write_scalar(&token.to_cell()?, &mut text);
                Some(Token::String(text.into()))
            }
            _ => None,
        }
    }
}
