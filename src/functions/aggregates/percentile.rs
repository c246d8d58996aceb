//! PERCENTILE, through a t-digest with YQL's size bound and interpolation.
//!
//! The digests of published crates interpolate otherwise, and would differ even on three rows.

use super::nested::{map_fields, map_items};
use super::numeric::{as_double, interval, resized};
use super::sketch::{Sketch, read_pairs, summarise, write_pairs};
use crate::columns::Column;
use crate::functions::rows::per_row;
use crate::functions::{Aggregates, Call, convert, expected};
use crate::plan::{Expr, Kernel};
use crate::types::{Type, Value, decimal};
use crate::{Result, bail};

pub fn percentile(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = call.value(0)?;
    let half = Expr::constant(Type::Double, Value::Float(0.5));
    let shares = call.optional_value(1)?.unwrap_or(half);
    let ty = value.ty().required();
    let number = match ty {
        Type::Decimal { .. } => resized::<i128, f64>(&value, Type::Double),
        _ if interval(ty).is_some() => resized::<i64, f64>(&value, Type::Double),
        _ => as_double(&value)?,
    };
    let blank = (Digest::default(), ());
    summarise("TDIGEST", vec![number], blank, aggregates, |digest| {
        at_shares(digest, &shares, ty)
    })
}

/// The percentiles in a container of the same shape as that of the shares.
fn at_shares(digest: &Expr, shares: &Expr, ty: &Type) -> Result<Expr> {
    match shares.ty() {
        Type::Tuple(_) | Type::Struct(_) => {
            map_fields(shares, |share| at_shares(digest, share, ty))
        }
        Type::List(_) => map_items(shares, |share| at_shares(digest, share, ty)),
        number if number.is_number() => Ok(at_share(digest, convert(shares, &Type::Double)?, ty)),
        other => Err(expected("a share from 0 to 1", other)),
    }
}

fn at_share(digest: &Expr, share: Expr, ty: &Type) -> Expr {
    let kernel = Kernel::new("PERCENTILE", [digest.clone(), share], Type::Double);
    let number = kernel.try_run(|input| {
        per_row!(input, (digest: &[u8], share: f64) -> Result<f64> { quantile(digest, share) })
    });
    match ty {
        Type::Decimal { precision, .. } => {
            let (precision, kernel) = (*precision, Kernel::new("Convert", [number], ty.clone()));
            let digits = move |number: &f64| match number.is_nan() {
                true => decimal::NAN,
                false => decimal::saturate(number.round_ties_even() as i128, precision),
            };
            kernel.detail(()).run(move |input| {
                Column::from_vec(input.args[0].values().iter().map(digits).collect())
            })
        }
        _ if interval(ty).is_some() => resized::<f64, i64>(&number, ty.clone()),
        _ => number,
    }
}

/// Each centroid stands at the middle of its weight, with straight lines between them.
fn quantile(digest: &[u8], share: f64) -> Result<f64> {
    if !(0.0..=1.0).contains(&share) {
        bail!("a percentile must be from 0 to 1, but is {share}");
    }
    let centroids = || read_pairs(digest).filter(|(mean, _)| !mean.is_nan());
    if share == 1.0 && read_pairs(digest).any(|(mean, _)| mean.is_nan()) {
        return Ok(f64::NAN);
    }
    let wanted = share * centroids().map(|(_, weight)| weight).sum::<f64>();
    let (mut below, mut previous) = (0.0, None);
    for (mean, weight) in centroids() {
        let rank = below + weight / 2.0;
        match previous {
            _ if rank < wanted => {}
            Some((low_rank, low)) if low != mean && rank != wanted => {
                return Ok(low + (wanted - low_rank) / (rank - low_rank) * (mean - low));
            }
            _ => return Ok(mean),
        }
        (below, previous) = (below + weight, Some((rank, mean)));
    }
    Ok(previous.map_or(f64::NAN, |(_, highest)| highest))
}

/// A centroid in the middle holds at most this share of all values, and one at an end far less.
const MIDDLE_SHARE: f64 = 0.01;

/// How many points are gathered before they are merged into the centroids.
const BUFFER: usize = 2500;

#[derive(Clone, Default)]
struct Digest {
    /// Means and weights: the centroids in order, then the points gathered since.
    points: Vec<(f64, f64)>,
    centroids: usize,
    has_nan: bool,
}

impl Digest {
    #[inline]
    fn push(&mut self, point: (f64, f64)) {
        if point.0.is_nan() {
            self.has_nan = true;
            return;
        }
        self.points.push(point);
        if self.points.len() >= self.centroids + BUFFER {
            self.compress();
        }
    }

    fn compress(&mut self) {
        self.points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = self.points.iter().map(|(_, weight)| weight).sum();
        let room = |rank: f64| 4.0 * MIDDLE_SHARE * rank * (1.0 - rank / total);
        let mut below = self.points.first().map_or(0.0, |(_, weight)| *weight);
        self.points.dedup_by(|(value, weight), (mean, held)| {
            let room = room(below - *held / 2.0).min(room(below + *weight / 2.0));
            below += *weight;
            let joins = *held + *weight <= room && (*value - *mean).is_finite();
            if joins {
                *held += *weight;
                *mean += *weight * (*value - *mean) / *held;
            } else if value == mean && value.is_infinite() {
                *held += *weight;
                return true;
            }
            joins
        });
        self.centroids = self.points.len();
    }
}

impl Sketch for Digest {
    type Item = f64;

    fn reader(args: &[Column]) -> impl Fn(usize) -> f64 {
        let values = args[0].values();
        move |row| values[row]
    }

    fn add(&mut self, value: f64) -> Result<()> {
        self.push((value, 1.0));
        Ok(())
    }

    fn merge(&mut self, bytes: &[u8]) -> Result<()> {
        read_pairs(bytes).for_each(|centroid| self.push(centroid));
        Ok(())
    }

    fn into_bytes(mut self) -> Vec<u8> {
        self.compress();
        let nan = self.has_nan.then_some((f64::NAN, 0.0));
        write_pairs(self.points.into_iter().chain(nan))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merged_digest_is_small_and_close() {
        let (mut halves, mut whole) = ([Digest::default(), Digest::default()], Digest::default());
        for step in 0..200_000_usize {
            let value = (step * 7919 % 200_000) as f64;
            halves[step % 2].add(value).unwrap();
        }
        for half in halves {
            whole.merge(&half.into_bytes()).unwrap();
        }
        let digest = whole.into_bytes();
        assert!(read_pairs(&digest).count() < 1500);
        for share in [0.0, 0.001, 0.25, 0.5, 0.99, 1.0] {
            assert!((quantile(&digest, share).unwrap() - share * 200_000.0).abs() < 200.0);
        }
    }
}
