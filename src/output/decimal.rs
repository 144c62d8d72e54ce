//! Spells the numbers that instruments write, about three times as fast as the general method.
//!
//! Two decimals of up to 15 digits never round to the same double. So if a number is such a decimal,
//! that is its shortest spelling.

const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);
/// Adding this leaves a rounded integer in the low bits of a double.
const ROUNDER: f64 = (1u64 << 52) as f64;

/// Appends what `zmij` would for a number of up to seven digits before the point and eight after it.
/// It says whether it did.
#[inline]
pub(super) fn push_short(line: &mut Vec<u8>, value: f64) -> bool {
    let size = value.abs();
    let rounded = size * 1e8 + ROUNDER;
    // Smaller numbers get an exponent.
    if !((1e-4..1e7).contains(&size) || size == 0.0) || (rounded - ROUNDER) / 1e8 != size {
        return false;
    }
    let scaled = rounded.to_bits() - ROUNDER.to_bits();
    let (whole, fraction) = (digits(scaled / 100_000_000), digits(scaled % 100_000_000));
    // One digit stays on each side of the point.
    let leading = (whole | 1 << 56).trailing_zeros() as usize / 8;
    let trailing = (fraction | 1).leading_zeros() as usize / 8;
    // Copies of a fixed size need no call.
    let start = line.len();
    line.extend_from_slice(&[b'-'; 24]);
    let text = &mut line[start..][..24];
    let first = usize::from(value.is_sign_negative());
    let point = first + 8 - leading;
    text[first..first + 8].copy_from_slice(&((whole | ZEROS) >> (8 * leading)).to_le_bytes());
    text[point] = b'.';
    text[point + 1..point + 9].copy_from_slice(&(fraction | ZEROS).to_le_bytes());
    line.truncate(start + point + 9 - trailing);
    true
}

/// The eight digits of a number, the first in the lowest byte. Each step halves all groups at once.
#[inline]
fn digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::awkward_values;

    #[test]
    fn a_short_number_is_spelt_as_the_general_method_spells_it() {
        let (mut rng, mut taken) = (fastrand::Rng::with_seed(1), 0);
        let edges = [0.0, -0.0, 1e-4, 9.999e-5, 9_999_999.999_999_99, 1e7, 0.1 + 0.2];
        let awkward = awkward_values(&mut rng, 500);
        let decimals = (0..50_000).map(|_| {
            let digits = rng.i64(..) % 10_i64.pow(rng.u32(1..17));
            format!("{digits}e-{}", rng.u32(..11)).parse::<f64>().unwrap()
        });
        for value in decimals.chain(edges).chain(awkward).flat_map(|it| [it, it.next_up()]) {
            let mut line = b"a,".to_vec();
            let is_short = push_short(&mut line, value);
            let mut buffer = zmij::Buffer::new();
            let expected = if is_short { buffer.format(value) } else { "" };
            assert_eq!(String::from_utf8(line).unwrap(), format!("a,{expected}"));
            taken += usize::from(is_short);
        }
        assert!(taken > 20_000, "{taken}");
    }
}
