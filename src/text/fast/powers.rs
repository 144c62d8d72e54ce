//! Powers of ten to more than double precision, worked out at compile time.

/// Below this power every number of 19 digits rounds to zero.
pub(crate) const LEAST_POWER: i32 = -342;
/// Above this power every number but zero overflows.
pub(crate) const GREATEST_POWER: i32 = 308;
const COUNT: usize = (GREATEST_POWER - LEAST_POWER + 1) as usize;

/// A power of ten, rounded down to `significand * 2^exponent` with the top bit set.
#[derive(Clone, Copy)]
pub(crate) struct Power {
    pub significand: u128,
    pub exponent: i32,
}

pub(crate) static POWERS: [Power; COUNT] = powers();

/// Within this many powers from 1, no part of a two-double product overflows or is subnormal.
pub(super) const PAIR_REACH: i32 = 270;

/// The bits of two doubles whose sum is within 2^-104 of each power, from `-PAIR_REACH` up.
pub(super) static PAIRS: [[u64; 2]; 2 * PAIR_REACH as usize + 1] = {
    let mut pairs = [[0; 2]; 2 * PAIR_REACH as usize + 1];
    let mut index = 0;
    while index < pairs.len() {
        let Power { significand, exponent } = POWERS[index + (-PAIR_REACH - LEAST_POWER) as usize];
        let high = (significand >> 75) as f64 * two_to(exponent + 75);
        let low = (significand >> 11) as u64 as f64 * two_to(exponent + 11);
        pairs[index] = [high.to_bits(), low.to_bits()];
        index += 1;
    }
    pairs
};

const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A 1024-bit number, least significant word first. 5^342 takes 795 bits, which leaves 128.
type Big = [u64; 16];

const fn powers() -> [Power; COUNT] {
    let mut table = [Power { significand: 0, exponent: 0 }; COUNT];
    let (mut rising, mut falling): (Big, Big) = ([0; 16], [0; 16]);
    rising[2] = 1;
    falling[15] = 1 << 63;
    let mut power = 0;
    while power <= -LEAST_POWER {
        if power <= GREATEST_POWER {
            table[(power - LEAST_POWER) as usize] = leading_bits(&rising, power - 128);
        }
        table[(-power - LEAST_POWER) as usize] = leading_bits(&falling, -power - 1023);
        multiply_by_five(&mut rising);
        divide_by_five(&mut falling);
        power += 1;
    }
    table
}

const fn multiply_by_five(number: &mut Big) {
    let (mut word, mut carry) = (0, 0);
    while word < number.len() {
        let product = number[word] as u128 * 5 + carry;
        (number[word], carry) = (product as u64, product >> 64);
        word += 1;
    }
}

const fn divide_by_five(number: &mut Big) {
    let (mut word, mut rest) = (number.len(), 0);
    while word > 0 {
        word -= 1;
        let dividend = rest << 64 | number[word] as u128;
        (number[word], rest) = ((dividend / 5) as u64, dividend % 5);
    }
}

/// `number * 2^exponent`, cut to 128 bits.
const fn leading_bits(number: &Big, exponent: i32) -> Power {
    let mut top = number.len() - 1;
    while number[top] == 0 {
        top -= 1;
    }
    let zeros = number[top].leading_zeros();
    let upper = ((number[top] as u128) << 64 | number[top - 1] as u128) << zeros;
    Power {
        significand: upper | (number[top - 2] as u128) << zeros >> 64,
        exponent: exponent + 64 * (top as i32 - 1) - zeros as i32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pair_rounds_to_its_power() {
        for (power, pair) in (-PAIR_REACH..).zip(PAIRS) {
            let expected: f64 = format!("1e{power}").parse().unwrap();
            assert_eq!(f64::from_bits(pair[0]) + f64::from_bits(pair[1]), expected, "1e{power}");
        }
    }

    #[test]
    fn small_powers_are_exact() {
        for power in 0..=38 {
            let Power { significand, exponent } = POWERS[(power - LEAST_POWER) as usize];
            assert_eq!(significand >> -exponent, 10u128.pow(power as u32));
        }
    }
}
