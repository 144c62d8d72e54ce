//! Steps and durations as the decimal numbers that the user wrote.
//!
//! Three times the float 0.1 is not the float 0.3. Multiples that are worked out in decimal, and
//! rounded once, are the numbers that a file would hold.

use super::Precision;

/// The units of a duration, each with its seconds.
const UNITS: [(&str, Decimal); 7] = [
    ("ns", Decimal { digits: 1, exponent: -9 }),
    ("us", Decimal { digits: 1, exponent: -6 }),
    ("ms", Decimal { digits: 1, exponent: -3 }),
    ("s", Decimal { digits: 1, exponent: 0 }),
    ("min", Decimal { digits: 60, exponent: 0 }),
    ("h", Decimal { digits: 3600, exponent: 0 }),
    ("d", Decimal { digits: 86_400, exponent: 0 }),
];

/// The powers of ten that a float holds exactly.
const EXACT_POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    /// The shortest decimal that rounds to `value`. `None` if that is not finite.
    pub fn of(value: f64, precision: Precision) -> Option<Self> {
        let text = match precision {
            Precision::F64 => format!("{value:e}"),
            Precision::F32 => format!("{:e}", value as f32),
        };
        let (mantissa, exponent) = text.split_once('e')?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Some(Self {
            digits: format!("{whole}{fraction}").parse().ok()?,
            exponent: exponent.parse::<i32>().ok()? - fraction.len() as i32,
        })
    }

    /// The float nearest to `count` times this number.
    pub fn times(self, count: i64) -> f64 {
        let product = Self { digits: self.digits * i128::from(count), ..self };
        match product.as_fraction() {
            Some((above, below)) => above / below,
            None => format!("{}e{}", product.digits, product.exponent).parse().unwrap_or(f64::NAN),
        }
    }

    /// A numerator and a denominator that floats hold exactly, if there are such.
    pub fn as_fraction(self) -> Option<(f64, f64)> {
        let power = *EXACT_POWERS.get(self.exponent.unsigned_abs() as usize)?;
        let digits = i64::try_from(self.digits).ok()? as f64;
        let (above, below) =
            if self.exponent < 0 { (digits, power) } else { (digits * power, 1.0) };
        (above.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64).then_some((above, below))
    }
}

/// The value of a number, or the seconds of a duration such as `15min`.
pub(crate) fn number_or_duration(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    if number.len() == text.len() {
        return text.parse().ok();
    }
    let (_, unit) = UNITS.iter().find(|(name, _)| *name == &text[number.len()..])?;
    let count = Decimal::of(number.parse().ok()?, Precision::F64)?;
    Some(Decimal { exponent: count.exponent + unit.exponent, ..count }.times(unit.digits as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multiple_is_the_float_that_its_decimal_text_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (digits, exponent) = (rng.i64(1..100_000), rng.i32(-30..30));
            let count = rng.i64(-(1 << 45)..1 << 45) >> rng.u32(..45);
            let float = |digits: i64| format!("{digits}e{exponent}").parse::<f64>().unwrap();
            let step = Decimal::of(float(digits), Precision::F64).unwrap();
            assert_eq!(step.times(count), float(digits * count), "{count} of {step:?}");
        }
        assert_eq!(Decimal::of(0.1_f32.into(), Precision::F32).unwrap().times(3), 0.3);
    }

    #[test]
    fn a_duration_is_rounded_once() {
        let texts = ["2.5", "300ms", "1.1h", "15min", "1e3us", "1d", "5m", "h", "1e999s"];
        let seconds = [2.5, 0.3, 3960.0, 900.0, 0.001, 86_400.0].map(Some);
        assert_eq!(texts.map(number_or_duration)[..], [&seconds[..], &[None; 3]].concat());
    }
}
