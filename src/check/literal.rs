//! The types and values of literals.

use super::{Action, Checker};
use crate::functions::casts::is_valid_text;
use crate::functions::{Context, Term};
use crate::plan::Expr;
use crate::syntax::ast::{IntegerSuffix, Literal, StringSuffix};
use crate::types::conversion::count_range;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail};

const UNTYPED_STRING_LITERAL: u32 = 4540;

impl Checker {
    pub(super) fn literal(&mut self, literal: &Literal, span: &Span) -> Result<Term> {
        Ok(Term::Value(match literal {
            Literal::Null => Expr::null(),
            Literal::Bool(value) => Expr::bool(*value),
            Literal::Integer { magnitude, suffix } => integer((*magnitude).into(), *suffix)?,
            Literal::Float(value) => Expr::constant(Type::Float, Value::Float((*value).into())),
            Literal::Double(value) => Expr::constant(Type::Double, Value::Float(*value)),
            Literal::String { bytes, suffix } => self.string(bytes, *suffix, span)?,
            Literal::EmptyAction => return Ok(Action::empty().into()),
        }))
    }

    fn string(&mut self, bytes: &[u8], suffix: Option<StringSuffix>, span: &Span) -> Result<Expr> {
        if suffix.is_none() && self.pragmas().warn_untyped_string_literals {
            let warning = Diagnostic::warning("the string has no suffix")
                .hint("add `s` for String or `u` for Utf8");
            self.warn(UNTYPED_STRING_LITERAL, warning.at(span))?;
        }
        let ty = match suffix {
            None if self.pragmas().unicode_literals => Type::Utf8,
            None | Some(StringSuffix::String) => return Ok(Expr::string(bytes)),
            Some(StringSuffix::Utf8) => Type::Utf8,
            Some(StringSuffix::Yson) => Type::Yson,
            Some(StringSuffix::Json) => Type::Json,
        };
        if !is_valid_text(&ty, bytes) {
            bail!("the string is not valid {ty}");
        }
        Ok(Expr::constant(ty, Value::Bytes(bytes.into())))
    }
}

/// An integer literal, with the minus sign before it if there is one.
pub(super) fn integer(value: i128, suffix: Option<IntegerSuffix>) -> Result<Expr> {
    let types: &[Type] = match suffix {
        None => &[Type::Int32, Type::Int64, Type::Uint64],
        Some(IntegerSuffix::Int8) => &[Type::Int8],
        Some(IntegerSuffix::Int16) => &[Type::Int16],
        Some(IntegerSuffix::Int64) => &[Type::Int64],
        Some(IntegerSuffix::Uint8) => &[Type::Uint8],
        Some(IntegerSuffix::Uint16) => &[Type::Uint16],
        Some(IntegerSuffix::Uint32) => &[Type::Uint32, Type::Uint64],
        Some(IntegerSuffix::Uint64) => &[Type::Uint64],
    };
    let holds = |ty: &&Type| count_range(ty).is_some_and(|range| range.contains(&value));
    match (types.iter().find(holds), suffix) {
        (Some(ty), _) => Ok(Expr::integer(ty.clone(), value)),
        (None, None) => bail!("no integer type holds {value}"),
        (None, Some(_)) => bail!("the type {} cannot hold {value}", types[0]),
    }
}

pub(super) fn is_signed(suffix: Option<IntegerSuffix>) -> bool {
    use IntegerSuffix::{Int8, Int16, Int64};
    matches!(suffix, None | Some(Int8 | Int16 | Int64))
}
