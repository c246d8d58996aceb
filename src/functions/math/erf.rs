//! The inverses of the error function and its complement.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

pub(super) fn inverse(y: f64) -> f64 {
    if y.abs() > 0.5 {
        return inverse_complement(1.0 - y.abs()) * y.signum();
    }
    refine(y / FRAC_2_SQRT_PI, |x| libm::erf(x) - y)
}

pub(super) fn inverse_complement(tail: f64) -> f64 {
    match tail {
        0.0 => f64::INFINITY,
        0.5..=1.5 => inverse(1.0 - tail),
        1.5.. => -inverse_complement(2.0 - tail),
        _ => refine(estimate(tail), |x| tail - libm::erfc(x)),
    }
}

/// Winitzki's approximation, good to about two parts in a thousand.
fn estimate(tail: f64) -> f64 {
    const SHAPE: f64 = 0.147;
    let log = (tail * (2.0 - tail)).ln();
    let middle = 2.0 / (PI * SHAPE) + log / 2.0;
    ((middle * middle - log / SHAPE).sqrt() - middle).sqrt()
}

/// Halley's method, for an `excess` that is the error function less its wanted value.
fn refine(mut x: f64, excess: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..6 {
        let newton = excess(x) / (FRAC_2_SQRT_PI * (-x * x).exp());
        let step = newton / (1.0 + x * newton);
        x -= step;
        // Each step triples the correct digits, so the next would change nothing.
        if step.abs() <= 1e-7 * x.abs() {
            break;
        }
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverses_undo_the_functions() {
        for x in [1e-200, 1e-9, 0.2, 0.47, 0.48, 1.0] {
            assert!((inverse(libm::erf(-x)) / -x - 1.0).abs() < 1e-15, "{x}");
        }
        for x in [-1.0, 0.3, 0.5, 2.0, 5.0, 12.0, 26.0] {
            assert!(
                (inverse_complement(libm::erfc(x)) / x - 1.0).abs() < 1e-15,
                "{x}"
            );
        }
        assert_eq!(inverse(-1.0), f64::NEG_INFINITY);
        assert!(inverse(1.1).is_nan() && inverse(f64::NAN).is_nan());
        assert!(inverse_complement(2.1).is_nan() && inverse_complement(-0.1).is_nan());
    }
}
