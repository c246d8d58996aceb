//! Checks the offsets of a window frame.

use crate::functions::{Context, convert, expected};
use crate::plan::{Edge, Expr};
use crate::types::calendar::Temporal;
use crate::types::{Type, Value, decimal};
use crate::{Diagnostic, Result, bail};

/// Which way an offset goes from the current row.
#[derive(Clone, Copy)]
pub enum Towards {
    Preceding = -1,
    Following = 1,
}

/// Which end of the frame an offset sets.
#[derive(Clone, Copy)]
pub enum End {
    First,
    Last,
}

/// The edge at `offset PRECEDING` or `offset FOLLOWING` in a ROWS frame.
pub fn rows(cx: &mut dyn Context, offset: &Expr, towards: Towards) -> Result<Edge> {
    count(cx, offset, towards).map(Edge::Rows)
}

/// The same in a GROUPS frame.
pub fn peer_groups(cx: &mut dyn Context, offset: &Expr, towards: Towards) -> Result<Edge> {
    count(cx, offset, towards).map(Edge::PeerGroups)
}

fn count(cx: &mut dyn Context, offset: &Expr, towards: Towards) -> Result<i64> {
    if !offset.ty().required().is_integer() {
        return Err(expected("a number of rows", offset.ty()));
    }
    let rows = whole(cx.constant(offset)?)?.min(i64::MAX.into()) as i64;
    Ok(rows * towards as i64)
}

/// The same in a RANGE frame whose one sort key has the type `key`.
pub fn range(
    cx: &mut dyn Context,
    offset: &Expr,
    key: &Type,
    (towards, end): (Towards, End),
) -> Result<Edge> {
    let (key, ty, sign) = (key.required(), offset.ty().required(), towards as i8);
    let scale = |ty: &Type| match ty {
        Type::Decimal { scale, .. } => Some(decimal::power_of_ten(*scale)),
        _ => ty.is_integer().then_some(1),
    };
    // The distance in units of the key, as a fraction.
    let (above, below) = match (Temporal::of(key), Temporal::of(ty), scale(key), scale(ty)) {
        (Some(time), Some(span), ..) if span.is_interval() => {
            (whole(cx.constant(offset)?)?, time.unit.micros().into())
        }
        (.., Some(key), Some(own)) => match whole(cx.constant(offset)?)? {
            decimal::INFINITY => (i128::MAX, 1),
            distance if key >= own => (distance.saturating_mul(key / own), 1),
            distance => (distance, own / key),
        },
        _ if key.is_number() && ty.is_number() => {
            let offset = convert(offset, &Type::Double.optional())?;
            let Value::Float(distance @ 0.0..) = cx.constant(&offset)? else {
                return Err(bad_offset());
            };
            let distance = distance * f64::from(sign);
            return Ok(match end {
                _ if key.is_float() => Edge::Real(distance.to_bits()),
                End::First => Edge::Whole(distance.ceil() as i128),
                End::Last => Edge::Whole(distance.floor() as i128),
            });
        }
        _ => bail!("a RANGE over {key} cannot have an offset of type {ty}"),
    };
    // Keys are whole numbers, so the frame's ends are rounded inwards.
    let above = above * i128::from(sign);
    Ok(Edge::Whole(match end {
        End::First => -(-above).div_euclid(below),
        End::Last => above.div_euclid(below),
    }))
}

fn whole(offset: Value) -> Result<i128> {
    let usable = |offset: &i128| (0..decimal::NAN).contains(offset);
    offset.as_int().filter(usable).ok_or_else(bad_offset)
}

fn bad_offset() -> Diagnostic {
    Diagnostic::invalid("the offset of a window frame must not be negative, NaN or NULL")
}
