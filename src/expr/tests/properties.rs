use fastrand::Rng;

use super::*;
use crate::data::Precision;
use crate::expr::column_groups::ColumnGroups;
use crate::expr::evaluator::PlanInputs;
use crate::expr::graph::rounded;
use crate::expr::passes::RUN;
use crate::expr::program::FORMULAS_IN_PART;
use crate::expr::random::Generator;
use crate::expr::twin::{bits, spool_of};
use crate::expr::{Evaluator, exercise, random_expression};

const WIDTH: usize = 3;

fn random_input(rng: &mut Rng, rows: usize, precision: Precision) -> Columns {
    let special = [f64::NAN, f64::NAN, 0.0, -0.0, 1.0, f64::INFINITY, -1e300, 5e-324];
    let rarity = [10, 200, usize::MAX][rng.usize(..3)];
    let values = (0..WIDTH * rows).map(|_| match special.get(rng.usize(..rarity)) {
        Some(&value) if rng.bool() => rounded(value, precision),
        _ => rounded(rng.f64() * 20.0 - 10.0, precision),
    });
    Columns::from_values(WIDTH, values.collect())
}

/// Results that use each other, sometimes with `each`, a filter and an axis.
fn random_spec(rng: &mut Rng, whole_file: bool) -> Expressions {
    let precision = if rng.u8(..4) == 0 { Precision::F32 } else { Precision::F64 };
    let mut spec =
        Expressions { precision, params: vec![("k".into(), 0.3)], ..Expressions::default() };
    let mut single = strings(&["x", "c2", "z", "k"]);
    let mut any = strings(&["x", "c2", "each", "each"]);
    for name in ["a", "b", "c", "d"].into_iter().take(rng.usize(1..=4)) {
        let (may_repeat, depth) = (rng.bool(), rng.usize(..4));
        let names = if may_repeat { &any } else { &single };
        let text = Generator { rng, names, whole_file }.expression(depth);
        spec.expressions.push(format!("{name} = {text}"));
        any.push(name.to_owned());
        single.extend((!may_repeat).then(|| name.to_owned()));
    }
    let (filter, axis) = (rng.bool(), rng.u8(..4) == 0);
    let mut generator = Generator { rng, names: &single, whole_file };
    spec.filter = filter.then(|| format!("{} < y + 3", generator.expression(2)));
    (spec.axis, spec.carries_axis) = (axis.then(|| generator.expression(2)), axis);
    // An axis may have come to depend on a term that is measured against it.
    let compiler = Compiler::new(spec.clone()).ok();
    match compiler.and_then(|it| it.bind(&unnamed(WIDTH), &Temporals::default()).ok()) {
        None if axis => random_spec(rng, whole_file),
        _ => spec,
    }
}

fn check_against_twin(rng: &mut Rng, spec: &Expressions, rows: usize) {
    let input = random_input(rng, rows, spec.precision);
    let (binding, fields) = (bound(spec, WIDTH), unnamed(WIDTH));
    let expected = bits(&twin::expected(spec, &fields, &input));
    for isa in Isa::for_tests() {
        let longest = [1, 7, 2 * rows + 1][rng.usize(..3)];
        // The small budgets take a column or two at a time, and spool medians to disk.
        let budget = [0, 4000, usize::MAX][rng.usize(..3)];
        let cut = || rng.usize(..=longest);
        let found = twin::evaluate(isa, &binding, &input, cut, budget).unwrap();
        assert!(bits(&found) == expected, "{spec:?} on {rows} rows with {isa:?}");
    }
}

#[test]
fn any_chunking_gives_the_bits_of_the_twin() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let (spec, rows) = (random_spec(&mut rng, seed % 2 == 0), rng.usize(..40));
        check_against_twin(&mut rng, &spec, rows);
    }
}

#[test]
fn long_files_cross_tiles_and_runs() {
    let mut rng = Rng::with_seed(1);
    let texts = [
        "z = (each - mean(each)) / sd(each)",
        "m = median(abs(each - median(each))) + sum(x)",
        "s = rolling_sd(each, 5) * lag(y, 300) + rolling_mean(x, 9) + row",
    ];
    for job in [spec(&texts), filtered(&texts, "diff(y) < 8")] {
        check_against_twin(&mut rng, &job, 2 * RUN + 100);
    }
    for _ in 0..4 {
        let job = random_spec(&mut rng, false);
        check_against_twin(&mut rng, &job, RUN + 100);
    }
}

#[test]
fn the_terms_of_a_wide_file_are_the_same_at_any_budget() {
    let mut rng = Rng::with_seed(5);
    let (width, rows) = (23, RUN + 50);
    let input = Columns::from_values(width, (0..width * rows).map(|_| rng.f64()).collect());
    let texts =
        ["a = c9 - sd(c5)", "b = median(abs(lag(each, 3) - mean(each * c20))) + max(c2 + row)"];
    let job = filtered(&texts, "c7 < 0.99");
    let (binding, fields) = (bound(&job, width), unnamed(width));
    let expected = bits(&twin::expected(&job, &fields, &input));
    for budget in [0, 100_000, 400_000, usize::MAX] {
        let cut = || rng.usize(..400);
        let found = twin::evaluate(Isa::best(), &binding, &input, cut, budget).unwrap();
        assert!(bits(&found) == expected, "within {budget} bytes");
    }
}

#[test]
fn a_group_holds_only_the_columns_that_its_sweep_reads() {
    let job =
        Expressions { columns: strings(&["5", "1", "3"]), ..spec(&["a = c2", "mean(each * c4)"]) };
    let binding = bound(&job, 5);
    let inputs = PlanInputs::new(&binding, &[]);
    let two_rows = [10.0, 11.0, 20.0, 21.0, 30.0, 31.0, 40.0, 41.0, 50.0, 51.0];
    let mut file = spool_of(&[&two_rows, &[12.0, 22.0, 32.0, 42.0, 52.0]]);
    let plan = &binding.program.early_passes[0].plan;
    let mut groups = ColumnGroups::copy(&mut file, 5, plan, &inputs).unwrap();
    let mut chunks = Vec::new();
    for group in [0..2, 2..3] {
        groups
            .replay(group, |chunk, width| {
                chunks.push((width, chunk.to_vec()));
                Ok(())
            })
            .unwrap();
    }
    let expected = [
        (3, vec![40.0, 41.0, 50.0, 51.0, 10.0, 11.0]),
        (3, vec![42.0, 52.0, 12.0]),
        (2, vec![40.0, 41.0, 30.0, 31.0]),
        (2, vec![42.0, 32.0]),
    ];
    assert_eq!(chunks, expected);
}

#[test]
fn parts_give_the_bits_of_a_whole_block() {
    // One evaluator takes every file, so its series must start afresh for each.
    let mut evaluator = Evaluator::new(Isa::best());
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut job = random_spec(&mut rng, true);
        let names = strings(&["a", "y", "z", "each"]);
        for extra in 0..rng.usize(..12) {
            let text = Generator { rng: &mut rng, names: &names, whole_file: true }.expression(2);
            job.expressions.push(format!("extra{extra} = {text}"));
        }
        let binding = bound(&job, WIDTH);
        let block = |_| {
            let rows = rng.usize(..15);
            twin::projected(&binding, &random_input(&mut rng, rows, job.precision), 0..rows)
        };
        let blocks: Vec<Columns> = (0..4).map(block).collect();
        let mut file = spool_of(&blocks.iter().map(Columns::values).collect::<Vec<_>>());
        let terms = evaluator.terms(&binding, &[], &mut file, usize::MAX).unwrap();

        let mut first_row = 0;
        for block in &blocks {
            let whole = evaluator.block(&binding, block, first_row, &terms);
            let whole = bits(&whole.iter().collect::<Vec<_>>());
            let (outputs, axis_and_mask) = whole.split_at(binding.outputs.len());
            let mut found = Vec::new();
            evaluator.block_in_parts(&binding, block, first_row, &terms, &mut |first, part| {
                let part = bits(&part.iter().collect::<Vec<_>>());
                let (own, trailing) = part.split_at(part.len() - axis_and_mask.len());
                assert!(own.len() <= FORMULAS_IN_PART * WIDTH);
                assert_eq!((first, trailing), (found.len(), axis_and_mask), "{job:?}");
                found.extend_from_slice(own);
            });
            assert!(found == outputs, "{job:?}");
            first_row += block.rows() as u64;
        }
    }
}

#[test]
fn one_evaluator_serves_blocks_of_any_program_and_size() {
    let mut rng = Rng::with_seed(2);
    let mut evaluator = Evaluator::new(Isa::best());
    for _ in 0..150 {
        let mut job = random_spec(&mut rng, false);
        job.expressions.push(random_expression(&mut rng, WIDTH));
        let (binding, fields) = (bound(&job, WIDTH), unnamed(WIDTH));
        let rows = rng.usize(..30);
        let (file, start) = (random_input(&mut rng, rows, job.precision), rng.usize(..=rows));
        let block = twin::projected(&binding, &file, start..rows);
        let found = evaluator.block(&binding, &block, start as u64, &[]);
        let expected = twin::expected(&job, &fields, &file);
        let expected: Vec<_> = expected.iter().map(|strip| &strip[start..]).collect();
        assert!(bits(&found.iter().collect::<Vec<_>>()) == bits(&expected), "{job:?}");
    }
}

#[test]
fn damaged_text_is_refused_or_computed_like_the_twin() {
    let mut rng = Rng::with_seed(3);
    let names = strings(&["t", "y", "k", "each", "col('Time (s)')"]);
    let noise: Vec<char> = "()(),,'\"=<-^.e1 \t\r\n\n?@é漢“\u{301}\u{200b}\0".chars().collect();
    for _ in 0..1500 {
        let depth = rng.usize(..6);
        let text = Generator { rng: &mut rng, names: &names, whole_file: true }.expression(depth);
        let mut text: Vec<char> = text.chars().collect();
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..=text.len());
            let end = text.len().min(start + rng.usize(..2));
            text.splice(start..end, rng.bool().then(|| noise[rng.usize(..noise.len())]));
        }
        exercise(&String::from_iter(text));
    }
}

#[test]
fn windows_on_a_large_offset_agree_with_integer_arithmetic() {
    let mut rng = Rng::with_seed(4);
    let whole: Vec<i128> = (0..300).map(|_| (1 << 52) + rng.i128(-1000..1000)).collect();
    let x: Vec<f64> = whole.iter().map(|&value| value as f64).collect();
    for n in [2, 5, 64] {
        let job = spec(&[&format!("rolling_mean(x, {n})"), &format!("rolling_sd(x, {n})")]);
        let found = run(&job, &[&x]);
        for (row, window) in (n - 1..).zip(whole.windows(n)) {
            let (count, sum) = (n as i128, window.iter().sum::<i128>());
            let squares: i128 = window.iter().map(|value| value * value).sum();
            let sd = ((count * squares - sum * sum) as f64 / (n * (n - 1)) as f64).sqrt();
            let mean = (sum / count) as f64 + (sum % count) as f64 / n as f64;
            assert_eq!(found[0][row], mean);
            assert!((found[1][row] - sd).abs() <= 2.0 * f64::EPSILON * sd, "{n} at {row}");
        }
    }
}
