//! Converts tokens to doubles, a register of tokens at a time. It is exact, or it declines.
//!
//! Each lane holds the bytes that end at one token's end, as 64-bit words with the last word
//! first. Aligned that way, every step is the same for every token and nothing branches.

use super::powers::{PAIR_REACH, PAIRS};
use super::tokens::Tokens;
use super::vector::{IN_ORDER, Words, repeated};

/// How many bytes before a token's end are loaded.
const WINDOW: usize = 32;
/// After a register that `short` declines, `long` takes this many before `short` is tried again.
const LONG_STRETCH: usize = 32;
const SIGN_BIT: u64 = 1 << 63;

/// Converts what it can of one column, and lists the rows that it declined. The three ways are
/// tried from the cheapest on; the two shorter ones take `Wide` lanes at a time.
#[inline(always)]
pub(super) fn column<V: Words, Wide: Words>(
    tokens: Tokens,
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
    let mut next = first;
    while next < rows {
        if rows - first >= Wide::LANES {
            let mut examples = (next..rows).take(Wide::LANES).map(|row| tokens.text(row));
            let example = examples.find(|token| may_be_number(token));
            let fixed = Fixed::<Wide>::like(example.unwrap_or_default(), point);
            // SAFETY: from `first` on, tokens end past the window.
            next = unsafe {
                // The same call twice, so that the compiler makes a loop for each kind of stride.
                #[allow(clippy::if_same_then_else)]
                let next = if tokens.are_adjacent() {
                    fixed.take(tokens, next, out, declined)
                } else {
                    fixed.take(tokens, next, out, declined)
                };
                convert_until_declined::<Wide>(
                    tokens,
                    next,
                    out,
                    declined,
                    IN_ORDER,
                    #[inline(always)]
                    |words, length| short(words, length, point),
                )
            };
        }
        let stretch_end = rows.min(next + LONG_STRETCH * V::LANES);
        while next < stretch_end {
            // The last register overlaps the one before it rather than run past the end.
            let row = next.min(rows - V::LANES);
            // SAFETY: as above, and the rows exist.
            let ([w0, w1], [w2, w3], length) = unsafe {
                (
                    tokens.words::<V>(row, 0, IN_ORDER),
                    tokens.words(row, 16, IN_ORDER),
                    tokens.lengths(row),
                )
            };
            let (values, bad) = with_gaps(tokens, length, long([w0, w1, w2, w3], length, point));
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

/// Gives NaN for the empty tokens, where those are gaps. A file of one column has few, and is spared
/// the work.
#[inline(always)]
fn with_gaps<V: Words>(tokens: Tokens, length: V, (values, bad): (V, V)) -> (V, V) {
    if tokens.are_adjacent() {
        return (values, bad);
    }
    let is_gap = length.equals(V::splat(if tokens.may_be_gaps { 0 } else { u64::MAX }));
    (values.without(is_gap) | is_gap & V::splat(f64::NAN.to_bits()), bad.without(is_gap))
}

/// No way converts a word or a quoted token, so those are no reason to try a dearer one.
#[inline(always)]
fn may_be_number(token: &[u8]) -> bool {
    matches!(token.last(), Some(b'0'..=b'9' | b'.' | b','))
}

/// Converts from row `next` on until `convert` declines a token that may be a number. Returns the
/// first row not done.
///
/// # Safety
/// The last `LANES` rows and all from `next` on must have tokens that end past the window.
#[inline(always)]
unsafe fn convert_until_declined<V: Words>(
    tokens: Tokens,
    mut next: usize,
    out: &mut [u64],
    declined: &mut Vec<u32>,
    order: [u8; 16],
    convert: impl Fn([V; 2], V) -> (V, V),
) -> usize {
    loop {
        // A call within this inner loop would drive its constants out of their registers.
        let (row, lanes) = loop {
            if next >= tokens.rows() {
                return next;
            }
            let row = next.min(tokens.rows() - V::LANES);
            // SAFETY: the caller's promise.
            let (words, length) = unsafe { (tokens.words(row, 0, order), tokens.lengths(row)) };
            let (values, bad) = with_gaps(tokens, length, convert(words, length));
            values.store(&mut out[row..]);
            match bad.nonzero_lanes() {
                0 => next = row + V::LANES,
                lanes => break (row, lanes),
            }
        };
        if !decline_words(tokens, row, lanes, declined) {
            return row;
        }
        next = row + V::LANES;
    }
}

/// Lists these lanes of the rows from `row` on, unless one of them may be a number.
#[cold]
#[inline(never)]
fn decline_words(tokens: Tokens, row: usize, mut lanes: u32, declined: &mut Vec<u32>) -> bool {
    let before = declined.len();
    while lanes != 0 {
        let row = row + lanes.trailing_zeros() as usize;
        if may_be_number(tokens.text(row)) {
            declined.truncate(before);
            return false;
        }
        declined.push(row as u32);
        lanes &= lanes - 1;
    }
    true
}

/// Integers, or numbers with a fixed count of decimals, as most programs print them: up to 15
/// digits and a minus. The point need not be found, so one shuffle moves it to the first byte.
struct Fixed<V> {
    order: [u8; 16],
    /// 1 if there is a point, and a mask for its byte.
    points: V,
    point_byte: V,
    /// What the first word holds for the number zero, and how far each byte may differ from it.
    zeros: V,
    limits: V,
    least_digits: V,
    power: V,
}

impl<V: Words> Fixed<V> {
    #[inline(always)]
    fn like(token: &[u8], point: u8) -> Self {
        let decimals = token.iter().rev().take(16).position(|&byte| byte == point);
        let (mut order, points) = (IN_ORDER, u64::from(decimals.is_some()));
        if let Some(decimals) = decimals {
            order[..16 - decimals].rotate_right(1);
        }
        Self {
            order,
            points: V::splat(points),
            point_byte: V::splat(points * 0xff),
            zeros: V::splat(repeated(b'0') << 8 | u64::from(point)),
            limits: V::splat(repeated(9) << 8),
            least_digits: V::splat(decimals.unwrap_or(0).max(1) as u64),
            power: V::splat(decimals.unwrap_or(0) as u64).small_power_of_ten(),
        }
    }

    /// # Safety
    /// As for `convert_until_declined`.
    #[inline(always)]
    unsafe fn take(
        &self,
        tokens: Tokens,
        next: usize,
        out: &mut [u64],
        declined: &mut Vec<u32>,
    ) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            convert_until_declined(
                tokens,
                next,
                out,
                declined,
                self.order,
                #[inline(always)]
                |words, length| self.convert(words, length - self.points),
            )
        }
    }

    #[inline(always)]
    fn convert(&self, words: [V; 2], length: V) -> (V, V) {
        let splat = V::splat;
        let minus = (first_byte(words, length) & splat(0xff)).equals(splat(b'-'.into()));
        let count = length + minus;
        let low = (words[0] ^ splat(repeated(b'0'))) & last_bytes(count, 0);
        let high = (words[1] ^ self.zeros) & (last_bytes(count, 1) | self.point_byte);
        let bad = low.bytes_less_or_zero(splat(repeated(9)))
            | high.bytes_less_or_zero(self.limits)
            | self.least_digits.exceeds(count)
            | length >> splat(4);
        let digits = eight_digits(high).times_u32(100_000_000) + eight_digits(low);
        (to_float(digits).float_div(self.power) | minus << splat(63), bad)
    }
}

/// Up to 16 bytes with no exponent. Digits and power are both exact doubles, so one division
/// rounds correctly (Clinger's fast path). The second result is not zero where it declines.
#[inline(always)]
fn short<V: Words>(words: [V; 2], length: V, point: u8) -> (V, V) {
    let DigitGroups { groups: [low, high], decimals, sign, bad } = decimal(words, length, point);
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
    let DigitGroups { groups: [low, middle, high], decimals, sign, bad } =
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
    let [power, power_low] = unsafe {
        V::load_pairs(|lane| PAIRS.as_ptr().add(indices[lane] as usize).cast(), IN_ORDER)
    };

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

/// The first of the last `length` bytes, in the lowest byte.
#[inline(always)]
fn first_byte<V: Words, const WORDS: usize>(words: [V; WORDS], length: V) -> V {
    let mut first = V::splat(0);
    for (index, &word) in words.iter().enumerate() {
        first = first | word >> (V::splat(64 * (index as u64 + 1)) - (length << V::splat(3)));
    }
    first
}

/// The bytes of word `index` that are among the last `length`.
#[inline(always)]
fn last_bytes<V: Words>(length: V, index: usize) -> V {
    V::splat(!0) << V::splat(64 * (index as u64 + 1)).less_or_zero(length << V::splat(3))
}

struct DigitGroups<V, const WORDS: usize> {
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
) -> DigitGroups<V, WORDS> {
    let splat = V::splat;
    let (zero, ones) = (splat(0), splat(repeated(1)));
    let (minus, signed) = signs(first_byte(words, length));
    let unsigned_length = length + signed;

    let (mut digits, mut from_point) = ([zero; WORDS], [zero; WORDS]);
    let (mut largest, mut points, mut tail, mut seen_point) = (zero, zero, zero, zero);
    for index in (0..WORDS).rev() {
        let bytes = (words[index] ^ splat(repeated(b'0'))) & last_bytes(unsigned_length, index);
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
    DigitGroups { groups, decimals: tail.bytes_sum() - points, sign: minus & splat(SIGN_BIT), bad }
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
