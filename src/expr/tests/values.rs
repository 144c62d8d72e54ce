use super::*;
use crate::data::Precision;
use crate::expr::Evaluator;
use crate::expr::twin::{bits, spool_of};
use crate::math::Arithmetic;

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

#[track_caller]
fn check(spec: &Expressions, columns: &[&[f64]], expected: &[&[f64]]) {
    let found = run(spec, columns);
    assert!(bits(&found) == bits(expected), "{:?} gave {found:?}", spec.expressions);
}

#[test]
fn precedence_and_associativity() {
    for (text, value) in [
        ("1 + x * 3", 7.0),
        ("(1 + x) * 3", 9.0),
        ("10 - x - 3", 5.0),
        ("12 / x / 3", 2.0),
        ("7 % x * 3", 3.0),
        ("-7 % (x + 1)", 2.0),
        ("-x ^ 2", -4.0),
        ("x ^ 3 ^ 2", 512.0),
        ("x ** -1 * 3", 1.5),
        ("3 * -x + +1", -5.0),
        ("x + 1 > 2", 1.0),
        ("(x > 1) == (x > 0)", 1.0),
        ("not x == 3", 1.0),
        ("not x and 0", 0.0),
        ("x or 0 and 0", 1.0),
        ("x != 2 or not x <= 1", 1.0),
        ("if(x >= 2, .5, 1e3) + 5. + 25E-2", 5.75),
        ("max(1,x,5) - min(x, 3, -1)", 6.0),
        ("if(x == 2, nan, x)", NAN),
        ("x\n\t*\u{a0}-inf", -INF),
    ] {
        check(&spec(&[text]), &[&[2.0]], &[&[value]]);
    }
}

#[test]
fn a_result_hides_a_parameter_which_hides_a_column() {
    let job =
        Expressions { params: vec![("y".into(), 10.0)], ..spec(&["x = x + y", "y = x * y", "-y"]) };
    check(&job, &[&[1.0], &[2.0]], &[&[11.0], &[110.0], &[-110.0]]);
}

#[test]
fn a_filter_masks_every_strip() {
    let job = Expressions { carries_axis: true, ..filtered(&["d = x * 2", "7"], "d > 2") };
    let expected: [&[f64]; 4] = [
        &[NAN, 4.0, NAN, 8.0],
        &[NAN, 7.0, NAN, 7.0],
        &[NAN, 1.0, NAN, 3.0],
        &[NAN, 1.0, NAN, 1.0],
    ];
    check(&job, &[&[1.0, 2.0, NAN, 4.0]], &expected);
}

#[test]
fn whole_file_terms_leave_missing_values_out() {
    for (text, value) in [
        ("mean(x)", 5.0),
        ("sum(x)", 15.0),
        ("sd(x)", 13f64.sqrt()),
        ("median(x)", 4.0),
        ("first(x)", 4.0),
        ("last(x)", 2.0),
        ("min(x)", 2.0),
        ("max(x)", 9.0),
        ("median(abs(x - median(x)))", 2.0),
        ("sum(1)", 5.0),
        ("max(cumsum(x))", 15.0),
        ("sum(x * nan)", 0.0),
        ("median(x * nan)", NAN),
        ("max(x * nan)", NAN),
    ] {
        check(&spec(&[text]), &[&[NAN, 4.0, 9.0, 2.0, NAN]], &[&[value; 5]]);
    }
}

#[test]
fn series_follow_pandas() {
    let x = [1.0, 3.0, 5.0, NAN, 2.0, 2.0, 2.0];
    for (text, expected) in [
        ("diff(x)", [NAN, 2.0, 2.0, NAN, NAN, 0.0, 0.0]),
        ("cumsum(x)", [1.0, 4.0, 9.0, NAN, 11.0, 13.0, 15.0]),
        ("lag(x, 0)", x),
        ("lag(x, 2 * 2)", [NAN, NAN, NAN, NAN, 1.0, 3.0, 5.0]),
        ("lag(x, 1e300)", [NAN; 7]),
        ("rolling_mean(x, 1)", x),
        ("rolling_mean(x, 2)", [NAN, 2.0, 4.0, NAN, NAN, 2.0, 2.0]),
        ("rolling_mean(x, 1e300)", [NAN; 7]),
        ("rolling_sd(x, 1)", [NAN; 7]),
        ("rolling_sd(x, 3)", [NAN, NAN, 2.0, NAN, NAN, NAN, 0.0]),
    ] {
        check(&spec(&[text]), &[&x], &[&expected]);
    }
}

#[test]
fn a_window_forgets_what_has_left_it() {
    let job = spec(&["rolling_mean(x, 3)", "rolling_sd(x, 3)"]);
    for outlier in [1e30, -1e300, INF] {
        for place in 0..4 {
            let mut x: Vec<f64> = (0..12).map(|row| 1e15 + f64::from(row)).collect();
            x[place] = outlier;
            let found = run(&job, &[&x]);
            assert_eq!(found[0][place + 3..], x[place + 2..11]);
            assert_eq!(found[1][place + 3..], vec![1.0; 9 - place]);
        }
    }
    check(&job, &[&[1.0, INF, 1.0, -INF]], &[&[NAN, NAN, INF, NAN], &[NAN; 4]]);
    check(&job, &[&[0.1; 5]], &[&[NAN, NAN, 0.1, 0.1, 0.1], &[NAN, NAN, 0.0, 0.0, 0.0]]);
}

#[test]
fn cumsum_is_compensated() {
    let expected = [1e20, 1e20, 1.0, INF, INF];
    check(&spec(&["cumsum(x)"]), &[&[1e20, 1.0, -1e20, INF, 1.0]], &[&expected]);
}

#[test]
fn terms_see_all_rows_in_the_filter_and_kept_rows_elsewhere() {
    let job = filtered(&["d = x - mean(x)", "diff(x)", "diff(row)"], "d < 0");
    let expected: [&[f64]; 4] = [
        &[-2.0, NAN, -1.0, 3.0],
        &[NAN, NAN, 1.0, 4.0],
        &[NAN, NAN, 2.0, 1.0],
        &[1.0, NAN, 1.0, 1.0],
    ];
    check(&job, &[&[1.0, 91.0, 2.0, 6.0]], &expected);
}

#[test]
fn single_precision_rounds_every_constant_once() {
    // Through an f64 this literal would land on a midpoint, and round down to 1.
    let job =
        Expressions { precision: Precision::F32, ..spec(&["1.00000005960464477540", "x * 0.1"]) };
    check(&job, &[&[3.0]], &[&[f64::from(1f32.next_up())], &[f64::from(3.0 * 0.1f32)]]);
}

#[test]
fn windows_take_the_memory_of_the_greatest_pass() {
    let bytes = |text, rows| bound(&spec(&[text]), 3).window_bytes(rows);
    assert_eq!(bytes("cumsum(each) - median(each)", 100), 0);
    assert_eq!(bytes("lag(each, 10) + lag(x, 5)", 100), 8 * (3 * 10 + 5));
    assert_eq!(bytes("lag(each, 1e300)", 100), 8 * 3 * 100);
    assert_eq!(bytes("lag(each, 1e300)", u64::MAX), u64::MAX);
    assert_eq!(bytes("rolling_mean(x, 10) + rolling_sd(x, 10)", 100), 10 * (24 + 40));
    assert_eq!(bytes("mean(lag(each, 90)) + lag(each, 20)", 100), 8 * 90);
    assert_eq!(bytes("mean(lag(each, 90)) + lag(each, 40)", 100), 8 * 3 * 40);
}

#[test]
fn every_part_keeps_the_windows_that_it_uses() {
    let binding = bound(&filtered(&["1", "2", "3", "4", "5"], "lag(x, 10) > 0"), 1);
    assert_eq!(binding.window_bytes(100), 80);
    assert_eq!(binding.window_bytes_in_parts(100), 2 * 80);
}

#[test]
#[should_panic(expected = "rows in order")]
fn a_series_does_not_outlive_its_file() {
    let binding = bound(&spec(&["cumsum(x)"]), 1);
    let input = Columns::from_values(1, vec![1.0]);
    let mut evaluator = Evaluator::new(Isa::best());
    evaluator.block(&binding, &input, 0, &[]);
    evaluator.end_file();
    evaluator.block(&binding, &input, 1, &[]);
}

#[test]
fn a_file_without_rows_has_terms() {
    let binding = bound(&spec(&["s = sum(each) + median(x)"]), 2);
    for budget in [0, usize::MAX] {
        let mut file = spool_of(&[]);
        let terms = Evaluator::new(Isa::best()).terms(&binding, &[], &mut file, budget);
        assert_eq!(bits(&[terms.unwrap()]), bits(&[[NAN, 0.0, 0.0]]));
    }
}

#[test]
fn a_long_sum_is_flat_and_needs_few_registers() {
    let terms: Vec<_> = (1..=5000).map(|k| format!("x * {k}")).collect();
    let job = spec(&[&terms.join(" + ")]);
    assert_eq!(run(&job, &[&[2.0]]), [[5000.0 * 5001.0]]);
    assert_eq!(compiled(&job).last_pass.registers, 3);
}

#[test]
fn constants_fold_and_equal_parts_are_computed_once() {
    let plan = |texts| compiled(&spec(texts)).last_pass;
    let scaled = plan(&["each * (2 * 10 ^ 3)"]);
    assert_eq!((scaled.shared.len(), scaled.repeated.len(), scaled.registers), (0, 1, 0));
    let shared = plan(&["exp(x) + 1", "each * exp(x)"]);
    assert_eq!((shared.shared.len(), shared.repeated.len()), (2, 1));
    let standardised = compiled(&spec(&["(x - mean(x)) / sd(x)"]));
    assert_eq!(standardised.early_passes.len(), 1);
}

#[test]
fn unchanged_columns_are_not_copied() {
    let input = Columns::from_values(2, vec![1.0, 2.0]);
    let mut evaluator = Evaluator::new(Isa::best());
    for (texts, same, values) in [
        (&[][..], true, &[1.0, 2.0][..]),
        (&["x", "b = y"], true, &[1.0, 2.0]),
        (&["y", "x"], false, &[2.0, 1.0]),
    ] {
        let binding = bound(&spec(texts), 2);
        let result = evaluator.block(&binding, &input, 0, &[]);
        assert!(binding.program.is_identity());
        assert_eq!((std::ptr::eq(result, &input), result.values()), (same, values));
    }
}

#[test]
fn a_program_knows_what_it_needs() {
    let compile = |spec| compiled(&spec);
    let needs =
        |p: Program| [p.uses_row(), p.has_filter(), p.axis_type().is_some(), p.needs_whole_file()];
    assert_eq!(needs(compile(spec(&["max(x, y)"]))), [false; 4]);
    assert_eq!(needs(compile(filtered(&[], "row > 3"))), [true, true, false, false]);
    assert_eq!(needs(compile(spec(&["max(row)"]))), [true, false, false, true]);
    let against = |axis: &str| {
        compile(Expressions { axis: Some(axis.into()), carries_axis: true, ..spec(&[]) })
    };
    assert_eq!(needs(against("cumsum(x)")), [false, false, true, true]);
    assert!(compile(spec(&["tanh(x)"])).cost() > compile(spec(&["x * 2"])).cost());

    let passes = |text| {
        let program = compile(spec(&[text]));
        (!program.early_passes.is_empty(), program.has_series())
    };
    assert_eq!(passes("x - mean(diff(x))"), (true, false));
    assert_eq!(passes("diff(x)"), (false, true));
    assert_eq!(
        compile(spec(&["x - median(tanh(x))"])).last_pass_cost(),
        compile(spec(&["x - y"])).cost()
    );
    assert_eq!(compile(filtered(&["each", "a = x"], "x > 0")).formulas.len(), 3);
}

#[test]
fn no_name_reaches_the_opencl_source() {
    let program = compiled(&filtered(&["zebra = col('*/ yak') * 2"], "okapi > 0"));
    let source = program.opencl_source(Arithmetic { precision: Precision::F64, fast_math: false });
    assert!(source.contains("block[inputs[1] * rows + i]") && source.contains("case 1:"));
    assert!(!["zebra", "yak", "okapi"].iter().any(|name| source.contains(name)));
}
