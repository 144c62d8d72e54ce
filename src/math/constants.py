"""Derives the constants exactly: `python3 constants.py > constants.rs`."""

from collections.abc import Callable
from fractions import Fraction
from math import cos, factorial, isqrt, log2

BITS = 1400
TAYLOR_TERMS = 32

Polynomial = list[Fraction]


def inverse_tangent(n: int, sign: int) -> Fraction:
    """atan(1/n) when sign is -1, and atanh(1/n) when it is 1."""
    terms = (sign ** (k // 2) * (2**BITS // (k * n**k)) for k in range(1, BITS, 2))
    return Fraction(sum(terms), 2**BITS)


def chebyshev(degree: int, low: Fraction, high: Fraction) -> Polynomial:
    """The polynomial of this degree that swings between -1 and 1 from low to high."""
    offset, slope = (low + high) / (low - high), 2 / (high - low)
    zero = Fraction(0)
    older, newer = [Fraction(1)], [offset, slope]
    for _ in range(degree - 1):
        columns = zip([*newer, zero], [zero, *newer], [*older, zero, zero], strict=True)
        older = newer
        newer = [2 * offset * a + 2 * slope * b - c for a, b, c in columns]
    return newer


def series(
    name: str,
    meaning: str,
    term: Callable[[int], Fraction],
    span: tuple[float, float],
    count: int,
) -> None:
    """Prints a Taylor series, shortened to count terms by Chebyshev economisation."""
    terms = [term(k) for k in range(TAYLOR_TERMS)]
    low, high = (Fraction(str(end)) for end in span)
    error = Fraction(0)
    while len(terms) > count:
        swing = chebyshev(len(terms) - 1, low, high)
        weight = terms[-1] / swing[-1]
        terms = [a - weight * b for a, b in zip(terms, swing, strict=True)][:-1]
        error += abs(weight)
    print(f"\n/// {meaning} from {span[0]} to {span[1]}.")
    print(f"/// Within 2^{int(log2(error))} before the coefficients are rounded.")
    array(name, "f64", [repr(float(value)) for value in terms])


def interpolation(
    name: str,
    meaning: str,
    function: Callable[[Fraction], Fraction],
    span: tuple[float, float],
    count: int,
) -> None:
    """Prints the polynomial that meets a function at count points, spaced as Chebyshev's are."""
    low, high = (Fraction(str(end)) for end in span)
    swings = (round(1000 * cos(3.1416 * k / (2 * count))) for k in range(2 * count + 1))
    points = [low + (high - low) * Fraction(1000 + swing, 2000) for swing in swings]
    nodes = points[1::2]
    differences = [function(node) for node in nodes]
    for order in range(1, count):
        for k in reversed(range(order, count)):
            differences[k] = (differences[k] - differences[k - 1]) / (nodes[k] - nodes[k - order])
    terms: Polynomial = []
    for node, difference in zip(nodes[::-1], differences[::-1], strict=True):
        shifted = zip([difference, *terms], [*terms, Fraction(0)], strict=True)
        terms = [a - node * b for a, b in shifted]
    # The error peaks between the nodes.
    error = max(abs(sum(a * t**k for k, a in enumerate(terms)) - function(t)) for t in points[::2])
    print(f"\n/// {meaning} from {span[0]} to {span[1]}.")
    print(f"/// Within 2^{int(log2(error))} before the coefficients are rounded.")
    array(name, "f64", [repr(float(value)) for value in terms])


def scaled_erfc(x: Fraction, erf_slope: Fraction) -> Fraction:
    """exp(x^2) erfc(x), which is the sum of (-x)^n / gamma(n/2 + 1). x is at most about 6."""
    total, even, odd = 0, 2**BITS, int(erf_slope * x * 2**BITS)
    for n in range(2, 800, 2):
        total += even - odd
        even, odd = int(even * 2 * x * x / n), int(odd * 2 * x * x / (n + 1))
    return Fraction(total, 2**BITS)


def split(name: str, value: Fraction, count: int) -> None:
    """Prints the doubles that add up to value, the largest first."""
    parts = []
    for _ in range(count):
        parts.append(repr(float(value)))
        value -= Fraction(float(value))
    print()
    array(name, "f64", parts)


def array(name: str, kind: str, items: list[str]) -> None:
    print(f"#[rustfmt::skip]\npub(super) const {name}: [{kind}; {len(items)}] = [")
    for start in range(0, len(items), 3):
        print("    " + ", ".join(items[start : start + 3]) + ",")
    print("];")


def main() -> None:
    pi = 16 * inverse_tangent(5, -1) - 4 * inverse_tangent(239, -1)
    ln_2 = 2 * inverse_tangent(3, 1)
    ln_10 = 3 * ln_2 + 2 * inverse_tangent(9, 1)

    print("//! Written by `constants.py`. Series start at their constant term.")
    print("//! A number that needs more than 53 bits is a sum of doubles.")
    print("#![allow(clippy::approx_constant)]")
    split("LN_2", ln_2, 2)
    split("LOG2_E", 1 / ln_2, 2)
    split("LOG10_E", 1 / ln_10, 2)
    split("TWO_THIRDS", Fraction(2, 3), 2)
    split("HALF_PI", pi / 2, 3)

    print("\n/// The binary digits of 2/pi. The point comes after the first word.")
    words = [int(2 / pi * 2 ** (64 * k)) % 2**64 for k in range(20)]
    array("TWO_OVER_PI", "u64", [f"0x{word:016x}" for word in words])

    series(
        "EXP",
        "(exp(r) - 1 - r - r^2/2) / r^3, for r",
        lambda k: Fraction(1, factorial(k + 3)),
        (-0.347, 0.347),
        10,
    )
    series(
        "EXPM1",
        "(exp(r) - 1 - r) / r^2, for r",
        lambda k: Fraction(1, factorial(k + 2)),
        (-0.347, 0.347),
        11,
    )
    series(
        "LOG",
        "(2 atanh(s) - 2s) / s^3, for s^2",
        lambda k: Fraction(2, 2 * k + 3),
        (0, 0.0295),
        8,
    )
    series(
        "LOG_FOR_POW",
        "(2 atanh(s) - 2s - 2s^3/3) / s^5, for s^2",
        lambda k: Fraction(2, 2 * k + 5),
        (0, 0.0295),
        8,
    )
    series(
        "SIN",
        "(sin(r) - r) / r^3, for r^2",
        lambda k: Fraction((-1) ** (k + 1), factorial(2 * k + 3)),
        (0, 0.617),
        7,
    )
    series(
        "COS",
        "(cos(r) - 1 + r^2/2) / r^4, for r^2",
        lambda k: Fraction((-1) ** k, factorial(2 * k + 4)),
        (0, 0.617),
        6,
    )
    series(
        "ATAN",
        "(atan(u) - u) / u^3, for u^2",
        lambda k: Fraction((-1) ** (k + 1), 2 * k + 3),
        (0, 0.172),
        12,
    )
    erf_slope = Fraction(isqrt(int(4 / pi * 4**BITS)), 2**BITS)
    series(
        "ERF",
        "erf(x) / x - 1, for x^2",
        lambda k: erf_slope * (-1) ** k / (factorial(k) * (2 * k + 1)) - (k == 0),
        (0, 1),
        13,
    )
    interpolation(
        "SCALED_ERFC",
        "exp(x^2) erfc(x), for (x - 2) / (x + 2)",
        lambda t: scaled_erfc(2 * (1 + t) / (1 - t), erf_slope),
        (-0.334, 0.5),
        17,
    )


if __name__ == "__main__":
    main()
