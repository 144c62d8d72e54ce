// Converts decimal text to a correctly rounded number, by the method of Eisel and Lemire. It uses
// integers alone, so it is exact on any device. The few numbers that it cannot decide are left to
// the host.

#if SINGLE_PRECISION
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
#else
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#endif
#define INFINITY_BITS ((ulong)(2 * EXPONENT_BIAS + 1) << FRACTION_BITS)
#define UNDECIDED (~0UL)
#define LONGEST_NUMBER 1024

// The bits of digits * 10^power, or UNDECIDED. `powers` holds each power of ten rounded down
// to 128 bits: the high word, the low word and the binary exponent.
ulong nearest(ulong digits, int power, __global const ulong *powers) {
    if (digits == 0 || power < LEAST_POWER) return 0;
    if (power > GREATEST_POWER) return INFINITY_BITS;
    __global const ulong *ten = powers + 3 * (power - LEAST_POWER);
    int zeros = (int)clz(digits);
    digits <<= zeros;

    ulong carry = mul_hi(digits, ten[1]);
    ulong low = digits * ten[1];
    ulong middle = digits * ten[0] + carry;
    ulong high = mul_hi(digits, ten[0]) + (middle < carry);

    int top_bit = 62 + (int)(high >> 63);
    int exponent = 128 + top_bit + (int)(long)ten[2] - zeros + EXPONENT_BIAS;
    if (exponent > 2 * EXPONENT_BIAS) return INFINITY_BITS;
    int dropped = top_bit - FRACTION_BITS + max(1 - exponent, 0);
    if (dropped > 64) return middle == ~0UL ? UNDECIDED : 0;
    ulong halfway = 1UL << (dropped - 1);
    ulong kept = high >> (dropped - 1) >> 1;
    ulong rest = high & (2 * halfway - 1);

    // Up to 10^55 the table is exact. Otherwise the true product is above this one, by less
    // than one unit of `middle`.
    bool up = rest >= halfway;
    if (power >= 0 && power <= 55) {
        if (rest == halfway && (middle | low) == 0) up = kept & 1;
    } else if (rest == halfway - 1 && middle == ~0UL) {
        // While 5^-power fits a word, only an exact tie comes this close.
        if (power > 0 || power < -27) return UNDECIDED;
        up = kept & 1;
    }
    return ((ulong)max(exponent - 1, 0) << FRACTION_BITS) + kept + up;
}

// Reads text[at..end] as one number. False if it is anything else, or too close to call.
bool read_number(__global const uchar *text, uint at, uint end, uchar point,
                 __global const ulong *powers, real *value) {
    if (at == end || end - at > LONGEST_NUMBER) return false;
    bool negative = text[at] == '-';
    if (negative || text[at] == '+') at++;

    ulong digits = 0;
    int power = 0;
    bool any_digit = false, after_point = false, cut = false;
    for (; at < end; at++) {
        uint digit = (uint)text[at] - '0';
        if (digit <= 9) {
            any_digit = true;
            if (digits < 1000000000000000000UL) {
                digits = 10 * digits + digit;
                power -= after_point;
            } else {
                cut |= digit != 0;
                power += !after_point;
            }
        } else if (text[at] == point && !after_point) {
            after_point = true;
        } else {
            break;
        }
    }
    if (!any_digit) return false;

    if (at < end) {
        // Setting these two bits turns each of e, E, d and D into e.
        if ((text[at++] | 0x21) != 'e' || at == end) return false;
        bool falls = text[at] == '-';
        if ((falls || text[at] == '+') && ++at == end) return false;
        int exponent = 0;
        for (; at < end; at++) {
            uint digit = (uint)text[at] - '0';
            if (digit > 9) return false;
            exponent = min(10 * exponent + (int)digit, 100000);
        }
        power += falls ? -exponent : exponent;
    }

    ulong bits = nearest(digits, power, powers);
    if (bits == UNDECIDED || (cut && bits != nearest(digits + 1, power, powers))) return false;
    *value = as_real((real_bits)(bits | (ulong)negative << (8 * sizeof(real) - 1)));
    return true;
}
