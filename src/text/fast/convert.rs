//! Tokens to doubles, a register of tokens at a time: exactly, or not at all.
//!
//! Each lane holds the bytes that end at one token's end, as 64-bit words with the last word
//! first. Aligned that way, every step is the same for every token and nothing branches.

use super::grid::Tokens;
use super::powers::{PAIR_REACH, PAIRS};
use super::vector::{Words, repeated};

/// How many bytes before a token's end are loaded.
const WINDOW: usize = 32;
/// After a register that `short` declines, `long` takes this many before `short` is tried again.
const LONG_STRETCH: usize = 32;
const SIGN_BIT: u64 = 1 << 63;

/// Converts what it can of one column, and lists the rows that it declined.
#[inline(always)]
pub(super) fn column<V: Words>(
    tokens: &Tokens,
    point: u8,
    out: &mut [u64],
    declined: &mut Vec<u32>,
) {
    let rows = tokens.rows();
    assert_eq!(rows, out.len());
    let first = (0..rows).find(|&row| tokens.span(row).end >= WINDOW).unwrap_or(rows);
    if rows - first < V::LANES {
        declined.extend(0..rows as u32);
        return;
    }
    declined.extend(0..first as u32);
    // The last register overlaps the one before it rather than run past the end.
    let last = rows - V::LANES;
    let mut next = first;
    while next < rows {
        while next < rows {
            let row = next.min(last);
            // SAFETY: the rows exist, and from `first` on their tokens end past the window.
            let (words, length) =
                unsafe { (words_before::<V>(tokens, row, 0), lengths(tokens, row)) };
            let (values, bad) = short(words, length, point);
            if bad.nonzero_lanes() != 0 {
                break;
            }
            values.store(&mut out[row..]);
            next = row + V::LANES;
        }
        let stretch_end = rows.min(next + LONG_STRETCH * V::LANES);
        while next < stretch_end {
            let row = next.min(last);
            // SAFETY: as above.
            let ([w0, w1], [w2, w3], length) = unsafe {
                (
                    words_before::<V>(tokens, row, 0),
                    words_before(tokens, row, 16),
                    lengths(tokens, row),
                )
            };
            let (values, bad) = long([w0, w1, w2, w3], length, point);
            values.store(&mut out[row..]);
            let mut lanes = bad.nonzero_lanes();
            while lanes != 0 {
                declined.push(row as u32 + lanes.trailing_zeros());
                lanes &= lanes - 1;
            }
            next = row + V::LANES;
        }
    }
}

/// The two words that end `back` bytes before each token's end.
///
/// # Safety
/// `LANES` rows from `row` must exist, with tokens that end at least `back + 16` bytes in.
#[inline(always)]
unsafe fn words_before<V: Words>(tokens: &Tokens, row: usize, back: usize) -> [V; 2] {
    // SAFETY: the caller's promise, and no token ends past the text.
    let [earlier, later] =
        unsafe { V::load_pairs(|lane| tokens.end_address(row + lane).sub(back + 16)) };
    [later, earlier]
}

/// # Safety
/// `LANES` rows from `row` must exist.
#[inline(always)]
unsafe fn lengths<V: Words>(tokens: &Tokens, row: usize) -> V {
    // SAFETY: the caller's promise.
    let edges = V::from_fn(|lane| unsafe { tokens.edge_pair(row + lane) });
    (edges >> V::splat(32)) - (edges & V::splat(u32::MAX.into())) - V::splat(tokens.slack())
}

/// Up to 16 bytes with no exponent. Digits and power are both exact doubles, so one division
/// rounds correctly (Clinger's fast path). The second result is not zero where it declines.
#[inline(always)]
fn short<V: Words>(words: [V; 2], length: V, point: u8) -> (V, V) {
    let Decimal { groups: [low, high], decimals, sign, bad } = decimal(words, length, point);
    let digits = high.times_u32(100_000_000) + low;
    let value = to_float(digits).float_div(decimals.small_power_of_ten());
    (value | sign, bad | (digits >> V::splat(52)))
}

/// Up to 24 bytes and an exponent of up to 8. The product of digits and power is formed in two
/// doubles, to within 2^-101. It is kept if it rounds the same way from 2^-96 above and below.
#[inline(always)]
fn long<V: Words>(words: [V; 4], length: V, point: u8) -> (V, V) {
    let splat = V::splat;
    let float = |value: f64| splat(value.to_bits());
    let exponent = exponent(words[0], length);
    let (up, down) = (exponent.bits, splat(64) - exponent.bits);
    let [w0, w1, w2, w3] = words;
    let mantissa = [w0 << up | w1 >> down, w1 << up | w2 >> down, w2 << up | w3 >> down];
    let Decimal { groups: [low, middle, high], decimals, sign, bad } =
        decimal(mantissa, length - (exponent.bits >> splat(3)), point);

    let leading = high.times_u32(100_000_000) + middle;
    let scaled = to_float(leading).float_mul(float(1e8));
    let rest = to_float(leading).float_mul_add(float(1e8), scaled ^ splat(SIGN_BIT));
    let rest = rest.float_add(to_float(low));
    let digits = scaled.float_add(rest);
    let digits_low = rest.float_sub(digits.float_sub(scaled));

    let index = exponent.value - decimals + splat(PAIR_REACH as u64);
    let out_of_reach = splat(0).exceeds(index) | index.exceeds(splat(PAIRS.len() as u64 - 1));
    let mut indices = [0; 8];
    index.without(out_of_reach).store(&mut indices);
    // SAFETY: every index was just brought into range.
    let [power, power_low] =
        unsafe { V::load_pairs(|lane| PAIRS.as_ptr().add(indices[lane] as usize).cast()) };

    let product = digits.float_mul(power);
    let error = digits.float_mul_add(power, product ^ splat(SIGN_BIT));
    let error = digits.float_mul_add(power_low, digits_low.float_mul_add(power, error));
    let margin = product.float_mul(float(1.0 / (1u128 << 96) as f64));
    let above = product.float_add(error.float_add(margin));
    let below = product.float_add(error.float_sub(margin));
    (above | sign, bad | exponent.bad | out_of_reach | (leading >> splat(52)) | (above ^ below))
}

/// Exact below 2^52, where a double of that size has an integer for its fraction.
#[inline(always)]
fn to_float<V: Words>(integer: V) -> V {
    let two_to_52 = V::splat(((1u64 << 52) as f64).to_bits());
    (integer | two_to_52).float_sub(two_to_52)
}

#[inline(always)]
fn eight_digits<V: Words>(digits: V) -> V {
    let fours = digits.fold_digits();
    fours.times_u32(10_000) + (fours >> V::splat(32))
}

/// Whether the lowest byte is a minus, and whether it is either sign.
#[inline(always)]
fn signs<V: Words>(word: V) -> (V, V) {
    let byte = word & V::splat(0xff);
    let minus = byte.equals(V::splat(b'-'.into()));
    (minus, minus | byte.equals(V::splat(b'+'.into())))
}

struct Decimal<V, const WORDS: usize> {
    /// The digits without their point, in groups of eight, the last first.
    groups: [V; WORDS],
    /// How many digits followed the point.
    decimals: V,
    sign: V,
    bad: V,
}

/// Reads the last `length` bytes as a sign, digits and at most one point.
#[inline(always)]
fn decimal<V: Words, const WORDS: usize>(
    words: [V; WORDS],
    length: V,
    point: u8,
) -> Decimal<V, WORDS> {
    let splat = V::splat;
    let (zero, ones) = (splat(0), splat(repeated(1)));
    let reach = |word: usize| splat(64 * (word as u64 + 1));

    let mut first = zero;
    for (index, &word) in words.iter().enumerate() {
        first = first | word >> (reach(index) - (length << splat(3)));
    }
    let (minus, signed) = signs(first);
    let unsigned_length = length + signed;

    let (mut digits, mut from_point) = ([zero; WORDS], [zero; WORDS]);
    let (mut largest, mut points, mut tail, mut seen_point) = (zero, zero, zero, zero);
    for index in (0..WORDS).rev() {
        let inside = splat(!0) << reach(index).less_or_zero(unsigned_length << splat(3));
        let bytes = (words[index] ^ splat(repeated(b'0'))) & inside;
        let is_point = bytes.bytes_equal(splat(repeated(point ^ b'0')));
        digits[index] = bytes.without(is_point);
        largest = largest.bytes_max(digits[index]);
        points = points + (is_point & ones);
        // Negating the point's one bit sets every bit from it upwards.
        from_point[index] = (zero - (is_point & ones)) | seen_point;
        seen_point = zero.exceeds(from_point[index]);
        tail = tail + (from_point[index] & ones);
    }
    let points = points.bytes_sum();

    // The digits before the point move up one byte, to close the gap.
    let (mut groups, mut carried) = ([zero; WORDS], zero);
    for index in (0..WORDS).rev() {
        let moving = digits[index].without(from_point[index]) & seen_point;
        groups[index] = eight_digits((digits[index] ^ moving) | moving << splat(8) | carried);
        carried = moving >> splat(56);
    }

    let bad = largest.bytes_less_or_zero(splat(repeated(9)))
        | points >> splat(1)
        | splat(1).exceeds(unsigned_length - points)
        | length.exceeds(splat(8 * WORDS as u64));
    Decimal { groups, decimals: tail.bytes_sum() - points, sign: minus & splat(SIGN_BIT), bad }
}

struct Exponent<V> {
    value: V,
    /// Its length in bits, letter included. Zero if there is none.
    bits: V,
    bad: V,
}

/// Reads an exponent that starts with `e`, `E`, `d` or `D` in the token's last word.
#[inline(always)]
fn exponent<V: Words>(word: V, length: V) -> Exponent<V> {
    let splat = V::splat;
    let ones = splat(repeated(1));
    let inside = ones << splat(64).less_or_zero(length << splat(3));
    let letter = (word | splat(repeated(0x21))).bytes_equal(splat(repeated(b'e'))) & inside;
    // A second letter shortens this count, and the first then spoils the mantissa.
    let bits = ((splat(0) - letter) & ones).bytes_sum() << splat(3);
    let (minus, signed) = signs(word >> (splat(72) - bits));
    let digit_bits = bits - splat(8) + (signed << splat(3));
    let digits = (word ^ splat(repeated(b'0'))) & splat(!0) << (splat(64) - digit_bits);
    Exponent {
        value: (eight_digits(digits) ^ minus) - minus,
        bits,
        bad: digits.bytes_less_or_zero(splat(repeated(9))) | digit_bits.equals(splat(0)),
    }
}
