//! Holds the operations to the system library and to exact cases, on every instruction set.

use std::collections::BTreeSet;
use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, PI};

use fastrand::Rng;

use super::lanes::two_to;
use super::*;
use crate::isa::Isa;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Edges of the format, and of the functions' ranges and branches.
#[rustfmt::skip]
const SPECIAL_SIZES: [f64; 26] = [
    0.0, 1.0, INF, NAN, 0.5, 2.0, 3.0, 2.5, 10.0, 20.0, 1024.0, 1074.0, 709.78, 745.13,
    5e-324, 1e-323, f64::MIN_POSITIVE, f64::MAX, 1.0 + f64::EPSILON, 1.0 - f64::EPSILON / 2.0,
    FRAC_PI_4, FRAC_PI_2, PI, two_to(36), two_to(53) - 1.0, two_to(53),
];

fn special_values() -> impl Iterator<Item = f64> {
    SPECIAL_SIZES.into_iter().flat_map(|size| [size, -size])
}

/// Special values, everyday ones and ones of every magnitude, in random order.
pub(crate) fn awkward_values(rng: &mut Rng, count: usize) -> Vec<f64> {
    let mut draw = || {
        let size = match rng.u8(..10) {
            0 | 1 => SPECIAL_SIZES[rng.usize(..SPECIAL_SIZES.len())],
            2 => f64::from_bits(rng.u64(..INF.to_bits())),
            3 => f64::from_bits(rng.u64(..1 << 53) >> rng.u32(..53)),
            4 => f64::from(rng.u8(..64)) / 2.0,
            5 => f64::from(rng.u32(..) >> rng.u32(..32)) * FRAC_PI_2,
            6 => 1.0 + (rng.f64() - 0.5) * two_to(rng.i32(-50..0)),
            7 => (1.0 + rng.f64()) * two_to(rng.i32(-60..60)),
            8 => rng.f64() * 760.0,
            _ => rng.f64() * 4.0,
        };
        if rng.bool() { size } else { -size }
    };
    (0..count).map(|_| draw()).collect()
}

fn exact(op: Op, args: &[f64]) -> f64 {
    apply_one(op, args, Precision::F64)
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[track_caller]
fn check(op: Op, args: &[f64], expected: f64) {
    let found = exact(op, args);
    assert!(same(found, expected), "{op:?}{args:?} is {found:?}, not {expected:?}");
}

/// Every pair of special values, then random pairs.
fn pairs(seed: u64) -> Vec<(f64, f64)> {
    let random = awkward_values(&mut Rng::with_seed(seed), 60_000);
    let special = special_values().flat_map(|a| special_values().map(move |b| (a, b)));
    special.chain(random.chunks(2).map(|pair| (pair[0], pair[1]))).collect()
}

// The standard library has no stable `erf`, but links the system's.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
}

#[test]
fn hyperbolic_functions_overflow_only_where_their_results_do() {
    let last: f64 = 710.4758600739439;
    for op in [Op::Sinh, Op::Cosh] {
        assert!((1.79e308..INF).contains(&exact(op, &[last])), "{op:?}");
        check(op, &[last.next_up()], INF);
    }
    assert!((1.79e308..INF).contains(&exact(Op::Expm1, &[709.782712893384])));
    check(Op::Expm1, &[709.782712893384f64.next_up()], INF);
}

#[test]
fn functions_stay_within_two_ulp_of_the_system_library() {
    type SystemFunction = fn(f64, f64) -> f64;
    let references: [(Op, SystemFunction); 19] = [
        (Op::Exp, |a, _| a.exp()),
        (Op::Log, |a, _| a.ln()),
        (Op::Log2, |a, _| a.log2()),
        (Op::Log10, |a, _| a.log10()),
        (Op::Sin, |a, _| a.sin()),
        (Op::Cos, |a, _| a.cos()),
        (Op::Tan, |a, _| a.tan()),
        (Op::Tanh, |a, _| a.tanh()),
        (Op::Pow, f64::powf),
        (Op::Atan2, f64::atan2),
        (Op::Hypot, f64::hypot),
        (Op::Erf, |a, _| erf(a)),
        (Op::Atan, |a, _| a.atan()),
        (Op::Asin, |a, _| a.asin()),
        (Op::Acos, |a, _| a.acos()),
        (Op::Sinh, |a, _| a.sinh()),
        (Op::Cosh, |a, _| a.cosh()),
        (Op::Expm1, |a, _| a.exp_m1()),
        (Op::Log1p, |a, _| a.ln_1p()),
    ];
    for (op, reference) in references {
        // The system's own hyperbolic functions err by up to 2 ulp.
        let allowed = if matches!(op, Op::Tanh | Op::Sinh | Op::Cosh) { 3 } else { 2 };
        for (a, b) in pairs(1) {
            let args = &[a, b][..op.arity()];
            let expected = if args.iter().any(|arg| arg.is_nan()) { NAN } else { reference(a, b) };
            if !expected.is_finite() || args.iter().any(|arg| *arg == 0.0 || arg.is_infinite()) {
                check(op, args, expected);
                continue;
            }
            let found = exact(op, args);
            let distance = found.to_bits().abs_diff(expected.to_bits());
            assert!(distance <= allowed, "{op:?}{args:?} is {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn powers_keep_their_accuracy_up_to_overflow() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..20_000 {
        let base = 0.5 + 1.5 * rng.f64();
        let exponent = (rng.f64() - 0.5) * 1418.0 / base.ln();
        let found = exact(Op::Pow, &[base, exponent]);
        assert!(found.to_bits().abs_diff(base.powf(exponent).to_bits()) <= 1, "{base}^{exponent}");
    }
}

#[test]
fn the_double_nearest_a_right_angle_is_reduced_exactly() {
    check(Op::Cos, &[6381956970095103.0 * two_to(797)], -4.687165924254628e-19);
}

#[test]
fn round_results_are_exact() {
    for exponent in -1074..1024 {
        let power = two_to(exponent / 2) * two_to(exponent - exponent / 2);
        check(Op::Pow, &[2.0, exponent.into()], power);
        check(Op::Log2, &[power], exponent.into());
    }
    for exponent in -22..=22 {
        let power = format!("1e{exponent}").parse().unwrap();
        check(Op::Pow, &[10.0, exponent.into()], power);
        check(Op::Log10, &[power], exponent.into());
    }
    for base in -200..200i64 {
        (0..7).for_each(|n| check(Op::Pow, &[base as f64, n.into()], base.pow(n) as f64));
    }
    for x in awkward_values(&mut Rng::with_seed(3), 5000) {
        check(Op::Pow, &[x, 1.0], x);
        check(Op::Pow, &[x, 2.0], x * x);
        check(Op::Pow, &[x.abs(), 0.5], x.abs().sqrt());
        check(Op::Hypot, &[x, 0.0], x.abs());
    }
    check(Op::Exp, &[0.0], 1.0);
    check(Op::Exp, &[1.0], E);
    check(Op::Log, &[E], 1.0);
    check(Op::Sin, &[FRAC_PI_2], 1.0);
    check(Op::Cos, &[PI], -1.0);
    check(Op::Atan2, &[7.0, 7.0], FRAC_PI_4);
    check(Op::Hypot, &[3.0, -4.0], 5.0);
}

#[test]
fn remainders_are_exact_and_take_the_sign_of_the_divisor() {
    for (a, b) in pairs(4) {
        let expected = match a % b {
            0.0 => 0f64.copysign(b),
            rest if (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        };
        check(Op::Rem, &[a, b], expected);
    }
    check(Op::Rem, &[-7.0, 3.0], 2.0);
    check(Op::Rem, &[1.0, 0.1], 0.09999999999999995);
}

#[test]
fn comparisons_and_extremes_carry_missing_values() {
    for (a, b) in pairs(5) {
        let carried = |result: f64| if a.is_nan() || b.is_nan() { NAN } else { result };
        let compares = |op, holds: bool| check(op, &[a, b], carried(holds.into()));
        compares(Op::Less, a < b);
        compares(Op::LessEqual, a <= b);
        compares(Op::Greater, a > b);
        compares(Op::GreaterEqual, a >= b);
        compares(Op::Equal, a == b);
        compares(Op::NotEqual, a != b);
        check(Op::Min, &[a, b], carried(std::cmp::min_by(a, b, f64::total_cmp)));
        check(Op::Max, &[a, b], carried(std::cmp::max_by(a, b, f64::total_cmp)));
        check(Op::Ceil, &[a], a.ceil());
    }
    check(Op::Clamp, &[5.0, 0.0, 1.0], 1.0);
    check(Op::Clamp, &[-5.0, 0.0, 1.0], 0.0);
    check(Op::Clamp, &[5.0, NAN, 1.0], NAN);
    check(Op::Round, &[2.5], 2.0);
}

#[test]
fn logic_has_three_values() {
    for (a, b, and, or) in [
        (0.0, -0.0, 0.0, 0.0),
        (0.0, -3.0, 0.0, 1.0),
        (0.5, -3.0, 1.0, 1.0),
        (0.0, NAN, 0.0, NAN),
        (2.0, NAN, NAN, 1.0),
        (NAN, NAN, NAN, NAN),
    ] {
        for args in [[a, b], [b, a]] {
            check(Op::And, &args, and);
            check(Op::Or, &args, or);
        }
    }
    for (a, not, chosen, is_nan) in
        [(0.0, 1.0, 8.0, 0.0), (-2.0, 0.0, 7.0, 0.0), (NAN, NAN, NAN, 1.0)]
    {
        check(Op::Not, &[a], not);
        check(Op::If, &[a, 7.0, 8.0], chosen);
        check(Op::IsNan, &[a], is_nan);
    }
    check(Op::If, &[1.0, 7.0, NAN], 7.0);
}

#[test]
fn columns_match_single_rows_on_every_instruction_set() {
    let mut rng = Rng::with_seed(6);
    for (op, round) in Op::ALL.into_iter().flat_map(|op| (0..48).map(move |round| (op, round))) {
        let precision = if round % 3 == 0 { Precision::F32 } else { Precision::F64 };
        let rows = rng.usize(..150);
        let mut columns: Vec<_> =
            (0..op.arity()).map(|_| awkward_values(&mut rng, rows + 1)).collect();
        if round < 8 {
            columns[op.arity() - 1][0] = 2.0;
        }
        let operands: Vec<Operand> = (columns.iter_mut().enumerate())
            .map(|(index, column)| {
                if round >> index & 1 == 0 {
                    return Operand::Column(column);
                }
                let value = column[0];
                column.fill(value);
                Operand::Constant(value)
            })
            .collect();
        let results = Isa::for_tests().into_iter().map(|isa| {
            let mut out = vec![0.0; rows];
            apply(isa, op, &operands, precision, &mut out);
            (isa, out)
        });
        for (isa, out) in results.collect::<Vec<_>>() {
            for (row, found) in out.into_iter().enumerate() {
                let args: Vec<f64> = columns.iter().map(|column| column[row]).collect();
                assert!(same(found, apply_one(op, &args, precision)), "{op:?}{args:?} on {isa:?}");
            }
        }
    }
}

#[test]
fn single_precision_source_needs_no_doubles() {
    for fast_math in [false, true] {
        let arithmetic = Arithmetic { precision: Precision::F32, fast_math };
        let source = opencl_functions(&BTreeSet::from(Op::ALL), arithmetic);
        assert!(!source.contains("double") && !source.contains("ulong"), "{source}");
        assert_eq!(source.contains("native_exp("), fast_math);
    }
}

#[test]
fn repeatable_source_calls_only_exact_built_ins() {
    let exact_calls = "as_double as_ulong copysign fabs floor fma fmod isnan mul_hi rint sqrt";
    let source = opencl_functions(&BTreeSet::from(Op::ALL), Arithmetic::default());
    let calls: BTreeSet<&str> = (source.split_whitespace())
        .filter_map(|word| Some(word.split_once('(')?.0))
        .filter(|name| !name.is_empty() && !name.starts_with("op_"))
        .collect();
    assert_eq!(calls, exact_calls.split(' ').collect());
}

#[test]
fn literals_keep_every_bit() {
    assert_eq!(opencl_literal(-0.0, Precision::F64), "as_double(0x8000000000000000UL)");
    assert_eq!(opencl_literal(0.1, Precision::F32), "as_float(0x3dcccccdU)");
    assert_eq!(opencl_literal(1e300, Precision::F32), "as_float(0x7f800000U)");
}
