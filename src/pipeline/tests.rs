//! Holds every way of running a job to the bits and messages of one CPU thread.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use tempfile::TempDir;

use super::*;
use crate::api::as_flag;
use crate::budget::Budget;
use crate::data::Precision;
use crate::engine::opencl::{Choice, discover};
use crate::engine::{Outputs, RowForm, Segments};
use crate::expr::random_expression;
use crate::isa::Isa;
use crate::math::awkward_values;
use crate::problem::{Failure, ProblemKind, Severity};
use crate::reduce::{Bins, Measure, Needs, Spectral};
use crate::source::SPAN;
use crate::source::samples::random_streams;
use crate::spec::{Engine, Io, Parse, Transfer};
use crate::testing::{has_device, say_skipped};
use crate::text::samples::{awkward_number, damage, random_file};

/// All that a file yields. NaNs differ in their payload, which no output shows.
#[derive(Debug, Default, PartialEq)]
struct Yield {
    problems: Vec<String>,
    partials: String,
    counts: BTreeMap<u64, u64>,
    values: Vec<u64>,
}

fn bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN } else { value }.to_bits()
}

fn try_run(plan: &Plan, outputs: &Outputs) -> Result<(Vec<Yield>, Report)> {
    let (mut yields, mut run) = (Vec::new(), Run::new(Timeline::off(), Cancel::default(), as_flag));
    let mut collect = |result: &mut FileResult, rows: &mut Rows| {
        let problems = result.problems.iter().map(|problem| problem.to_message().text()).collect();
        let mut found = Yield { problems, ..Yield::default() };
        if result.is_ok() {
            found.partials = format!(
                "{:?} {:?} {:?} of {}",
                result.partials.iter().collect::<Vec<_>>(),
                result.measured,
                result.spectra,
                result.rows
            );
            let mut add = |bin, count| *found.counts.entry(bin).or_default() += count;
            result.counts.try_for_each(|bin, count| {
                add(bin, count);
                Ok::<_, Failure>(())
            })?;
            rows.counts.joined()?.into_iter().for_each(|[bin, count]| add(bin, count));
            // Row by row, since the rows may come in chunks of any length.
            let width = result.columns.len();
            rows.values.replay(|chunk| {
                let rows = chunk.len() / width;
                found
                    .values
                    .extend((0..chunk.len()).map(|at| bits(chunk[at % width * rows + at / width])));
                Ok(())
            })?;
        }
        yields.push(found);
        Ok(())
    };
    plan.read(&mut run, outputs.clone(), &mut collect)?;
    Ok((yields, run.report))
}

fn plan_for(folder: &Path, expressions: &[&str]) -> Plan {
    let mut plan = Plan::default();
    plan.selection.paths = vec![folder.to_owned()];
    plan.expressions.expressions = expressions.iter().map(|text| text.to_string()).collect();
    plan
}

fn on_device(plan: &Plan, parse: Parse) -> Plan {
    let mut plan = plan.clone();
    (plan.engine.engine, plan.engine.parse) = (Engine::OpenCl, parse);
    plan
}

/// Returns the plan's report.
fn assert_same_as_one_cpu_thread(plan: &Plan, outputs: &Outputs) -> Report {
    let plain = Plan {
        engine: EngineSettings { engine: Engine::Cpu, ..EngineSettings::default() },
        budget: Budget { total: 1 << 40, threads: 1 },
        io: Io::Read,
        isa: Isa::available()[0],
        batch_bytes: 64 << 20,
        ..plan.clone()
    };
    let (expected, _) = try_run(&plain, outputs).unwrap();
    let (found, report) = try_run(plan, outputs).unwrap();
    assert_eq!(found.len(), expected.len());
    for (file, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert_eq!(
            (&found.problems, &found.partials, &found.counts),
            (&expected.problems, &expected.partials, &expected.counts),
            "file {file}"
        );
        assert_eq!(found.values.len(), expected.values.len(), "file {file}");
        let differs = found.values.iter().zip(&expected.values).position(|(a, b)| a != b);
        assert_eq!(
            differs.map(|at| (at, f64::from_bits(found.values[at]))),
            differs.map(|at| (at, f64::from_bits(expected.values[at]))),
            "file {file}"
        );
        assert_eq!(differs, None, "file {file}");
    }
    report
}

fn histograms(bins: usize) -> Outputs {
    let bins = Bins::new(bins, -500.0, 900.0).unwrap();
    Outputs { bins: Some(Arc::new(move |columns| vec![bins; columns.len()])), ..Outputs::default() }
}

fn all_outputs() -> Outputs {
    Outputs { needs: Some(Needs::ALL), rows: Some(RowForm::Values), ..histograms(7) }
}

fn measures() -> Outputs {
    let measures = vec![Measure::Quantile(30.0), Measure::Spectral(Spectral::Centroid)];
    Outputs { needs: Some(Needs::ALL), measures, ..Outputs::default() }
}

fn folder_of(files: impl IntoIterator<Item = impl AsRef<[u8]>>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (number, bytes) in files.into_iter().enumerate() {
        fs::write(folder.path().join(number.to_string()), bytes).unwrap();
    }
    folder
}

/// Small files, and large ones with gaps, a sentinel, a footer and a late fault.
fn assorted_files() -> TempDir {
    let mut rng = Rng::with_seed(1);
    let mut table = |bytes: usize| {
        let mut text = String::from("t,a,b\n");
        while text.len() < bytes {
            let b =
                if rng.u8(..20) == 0 { String::new() } else { format!("{:e}", rng.f64() * 1e3) };
            text += &format!("{},{:.3},{b}\n", text.len(), 1e3 - rng.f64() * 2e3);
        }
        text
    };
    let mut files: Vec<String> = [0, 10, 100, 5000, SPAN, 3 * SPAN, 700].map(&mut table).into();
    files.push(table(2 * SPAN) + "1,-99999,2\n\nend of run\n");
    files.push(table(3 * SPAN) + "1,oops,2\n3,4,5\n");
    files.push(table(300).replace('\n', "\r\n") + "\r\n\r\n");
    folder_of(files)
}

fn filtered_plan(folder: &TempDir) -> Plan {
    let mut plan = plan_for(folder.path(), &["each * 0.7", "a * b + t"]);
    (plan.expressions.filter, plan.expressions.axis) =
        (Some("a > -900".into()), Some("t / 3".into()));
    plan
}

#[test]
fn threads_batches_reads_and_instruction_sets_change_nothing() {
    let folder = assorted_files();
    let mut rng = Rng::with_seed(1);
    let plans = [
        filtered_plan(&folder),
        plan_for(folder.path(), &["a * row"]),
        plan_for(folder.path(), &["cumsum(a) - mean(b)"]),
    ];
    for (mut plan, isa) in plans
        .into_iter()
        .flat_map(|plan| Isa::for_tests().into_iter().map(move |isa| (plan.clone(), isa)))
    {
        plan.isa = isa;
        plan.budget =
            Budget { threads: rng.usize(2..6), total: [1 << 16, 1 << 30][rng.usize(..2)] };
        plan.io = [Io::Read, Io::Mmap][rng.usize(..2)];
        plan.batch_bytes = [1, 3000, SPAN][rng.usize(..3)];
        let report = assert_same_as_one_cpu_thread(&plan, &all_outputs());
        assert_eq!((report.files_ok, report.files_failed), (9, 1));
    }
}

/// A table that is long enough to be lent in several runs, with a footer or a late fault at times.
fn long_table(rng: &mut Rng) -> Vec<u8> {
    let (mut text, bytes) = (String::from("t,a,b\n"), rng.usize(21 * SPAN..32 * SPAN));
    while text.len() < bytes {
        // Padding keeps the rows few, and so the test quick.
        let padding = rng.usize(..600);
        text += &format!("{},{:padding$.3},{:e}\n", text.len(), rng.f64() * 2e3 - 1e3, rng.f64());
    }
    (text + rng.choice(["", "", "1,2,3", "\nend of run\n", "1,oops,2\n3,4,5\n"]).unwrap()).into()
}

#[test]
fn helpers_change_nothing_in_what_a_compressed_file_yields() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let texts: Vec<_> = (0..rng.usize(1..3)).map(|_| long_table(rng)).collect();
        let mut stored: Vec<_> = texts.iter().map(|text| random_streams(rng, text)).collect();
        let outputs = if seed % 2 == 0 { all_outputs() } else { measures() };
        let budget = Budget { threads: rng.usize(2..7), total: 1 << rng.u32(22..31) };
        let plan = |folder: &TempDir| Plan { budget, ..filtered_plan(folder) };
        let yields = |folder: TempDir| try_run(&plan(&folder), &outputs).unwrap().0;
        assert!(yields(folder_of(&stored)) == yields(folder_of(&texts)), "seed {seed}");

        let at = rng.usize(stored[0].len() / 2..stored[0].len());
        if rng.bool() {
            stored[0].truncate(at)
        } else {
            stored[0][at] ^= 4
        }
        let damaged = folder_of(&stored);
        assert_same_as_one_cpu_thread(&plan(&damaged), &outputs);
    }
}

#[test]
fn opencl_computes_the_blocks_that_a_worker_lends() {
    if !has_device() {
        return;
    }
    let rng = &mut Rng::with_seed(1);
    let text = long_table(rng);
    let folder = folder_of([random_streams(rng, &text)]);
    for parse in [Parse::Host, Parse::Device] {
        let mut plan = on_device(&filtered_plan(&folder), parse);
        plan.budget.threads = 4;
        assert!(assert_same_as_one_cpu_thread(&plan, &all_outputs()).rows_opencl > 0);
    }
}

#[test]
fn opencl_gives_the_same_bits_by_every_parser_and_transfer() {
    if !has_device() {
        return;
    }
    let folder = assorted_files();
    use Transfer::*;
    let transfers = [Auto, Pinned, Pageable, ZeroCopy, Svm].into_iter();
    let transfers =
        transfers.filter(|&transfer| transfer != Transfer::Svm || discover()[0].has_svm);
    for (round, transfer) in transfers.enumerate() {
        for parse in [Parse::Host, Parse::Device] {
            let mut plan = on_device(&filtered_plan(&folder), parse);
            (plan.engine.device.transfer, plan.engine.serial_start) =
                (transfer, transfer != Transfer::Auto);
            plan.batch_bytes = [4 << 20, SPAN, 1000][round % 3];
            let report = assert_same_as_one_cpu_thread(&plan, &all_outputs());
            assert!(report.rows_opencl > 2 * report.rows_cpu, "{transfer:?} {parse:?} {report:?}");
            assert_eq!(report.rows_parsed_on_device > 0, parse == Parse::Device);
        }
    }
}

#[test]
fn opencl_counts_rows_across_the_parts_of_a_file_at_any_work_group_size() {
    if !has_device() {
        return;
    }
    let folder = assorted_files();
    for work_group in [None, Some(0), Some(3)] {
        let mut plan = on_device(&plan_for(folder.path(), &["a * row"]), Parse::Auto);
        (plan.batch_bytes, plan.engine.device.work_group) = (SPAN, work_group);
        assert_eq!(
            assert_same_as_one_cpu_thread(
                &plan,
                &Outputs { needs: Some(Needs::SPREAD), ..Outputs::default() }
            )
            .rows_cpu,
            0
        );
    }
}

#[test]
fn opencl_gives_the_same_bits_for_every_function() {
    if !has_device() {
        return;
    }
    let mut rng = Rng::with_seed(1);
    let columns = [(); 3].map(|()| awkward_values(&mut rng, 6000));
    let rows = (0..6000)
        .map(|row| format!("{:e} {:e} {:e}\n", columns[0][row], columns[1][row], columns[2][row]));
    let folder = folder_of(["1.5 2.5 3.5\n".to_owned() + &rows.collect::<String>()]);
    let unary = "- not abs sqrt floor ceil round isnan exp log log2 log10 sin cos tan tanh"
        .split(' ')
        .map(|name| format!("{name}(x)"));
    let operators =
        "+ - * / % ^ < <= > >= == != and or".split(' ').map(|operator| format!("x {operator} y"));
    let binary = "min max pow atan2 hypot".split(' ').map(|name| format!("{name}(x, y)"));
    let others = ["if(x, y, z)", "clamp(x, y, z)", "x * y + z"].map(String::from);
    let random = (0..12).map(|number| format!("r{number} = {}", random_expression(&mut rng, 3)));
    let mut plan = on_device(&plan_for(folder.path(), &[]), Parse::Host);
    plan.expressions.expressions =
        unary.chain(operators).chain(binary).chain(others).chain(random).collect();
    let outputs =
        Outputs { needs: Some(Needs::SPREAD), rows: Some(RowForm::Values), ..Outputs::default() };
    assert_eq!(assert_same_as_one_cpu_thread(&plan, &outputs).rows_opencl, 6001);
}

#[test]
fn opencl_parses_numbers_of_every_shape_to_the_hosts_bits() {
    if !has_device() {
        return;
    }
    let mut rng = Rng::with_seed(1);
    // Short files, since one undecided number sends its whole block to the host.
    let folder =
        folder_of((0..3000).map(|_| {
            (0..8).fold("0.5".to_owned(), |text, _| text + "\n" + &awkward_number(&mut rng))
        }));
    for precision in [Precision::F64, Precision::F32] {
        let mut plan = on_device(&plan_for(folder.path(), &[]), Parse::Device);
        plan.read.precision = precision;
        let report = assert_same_as_one_cpu_thread(
            &plan,
            &Outputs { rows: Some(RowForm::Values), ..Outputs::default() },
        );
        assert!(report.rows_parsed_on_device > report.rows_cpu, "{precision:?} {report:?}");
    }
}

#[test]
fn opencl_reads_or_declines_random_dialects_whole_or_damaged() {
    if !has_device() {
        return;
    }
    let mut rng = Rng::with_seed(1);
    let files = (0..1200).map(|number| {
        let mut bytes = random_file(&mut rng).bytes;
        if number % 2 == 1 {
            damage(&mut rng, &mut bytes);
        }
        bytes
    });
    let folder = folder_of(files);
    for missing in [vec![], vec!["-999".to_owned(), "7".to_owned()]] {
        let mut plan = on_device(&plan_for(folder.path(), &[]), Parse::Device);
        plan.read.missing = missing;
        let report = assert_same_as_one_cpu_thread(
            &plan,
            &Outputs { rows: Some(RowForm::Values), ..Outputs::default() },
        );
        assert!(report.rows_parsed_on_device > 1000, "{}", report.rows_parsed_on_device);
    }
}

#[test]
fn opencl_devices_share_a_job() {
    if discover().len() < 2 {
        return say_skipped("a second OpenCL device");
    }
    let folder = assorted_files();
    let mut plan = on_device(&filtered_plan(&folder), Parse::Device);
    (plan.engine.device.choice, plan.engine.serial_start, plan.batch_bytes) =
        (Choice::All, true, 1000);
    assert_eq!(
        assert_same_as_one_cpu_thread(&plan, &all_outputs()).devices.len(),
        discover().len()
    );
}

#[test]
fn opencl_failures_lose_no_row_under_auto_and_end_a_job_that_requires_the_device() {
    if !has_device() {
        return;
    }
    let folder = assorted_files();
    for (fail_after, parse) in
        [(0, Parse::Host), (2, Parse::Host), (0, Parse::Auto), (3, Parse::Auto)]
    {
        let mut plan = filtered_plan(&folder);
        plan.batch_bytes = 1000;
        let engine = &mut plan.engine;
        (engine.eager, engine.serial_start, engine.parse, engine.device.fail_after) =
            (true, true, parse, Some(fail_after));
        let report = assert_same_as_one_cpu_thread(&plan, &all_outputs());
        assert_eq!(
            report.problems.iter().filter(|problem| problem.message.contains("injected")).count(),
            1
        );
        assert_eq!(report.rows_opencl > 0, fail_after > 0);
        assert!(matches!(
            try_run(&on_device(&plan, parse), &all_outputs()),
            Err(Failure::Device(_))
        ));
    }
}

#[test]
fn opencl_failures_lose_no_segment_of_a_spectrum() {
    if !has_device() {
        return;
    }
    let (folder, outputs) = (assorted_files(), Outputs { spectra: true, ..Outputs::default() });
    for fail_after in [0, 1] {
        let mut plan = filtered_plan(&folder);
        (plan.batch_bytes, plan.segments) = (1000, Some(Segments { length: 64, step: 48 }));
        let engine = &mut plan.engine;
        (engine.eager, engine.serial_start, engine.device.fail_after) =
            (true, true, Some(fail_after));
        let report = assert_same_as_one_cpu_thread(&plan, &outputs);
        assert!(report.problems.iter().any(|problem| problem.message.contains("injected")));
        let required = try_run(&on_device(&plan, Parse::Host), &outputs);
        assert!(matches!(required, Err(Failure::Device(_))));
    }
}

#[test]
fn a_device_that_is_missing_or_still_starting_costs_auto_nothing() {
    let folder = assorted_files();
    for (choice, serial_start) in [(Choice::parse("no such device"), true), (Choice::Best, false)] {
        let mut plan = plan_for(folder.path(), &["a"]);
        let engine = &mut plan.engine;
        (engine.eager, engine.serial_start, engine.device.choice) = (true, serial_start, choice);
        let report = assert_same_as_one_cpu_thread(
            &plan,
            &Outputs { needs: Some(Needs::SPREAD), ..Outputs::default() },
        );
        assert!(
            !serial_start
                || report.problems.iter().any(|problem| problem.kind == ProblemKind::Device
                    && problem.severity == Severity::Warning)
        );
    }
}

#[test]
fn a_tight_budget_changes_no_result_of_many_expressions_or_many_bins() {
    let folder = assorted_files();
    let sums = Outputs { needs: Some(Needs::ALL), ..histograms(7) };
    for last in ["a", "a - mean(b)", "cumsum(a) + rolling_mean(b, 50)"] {
        let mut plan = filtered_plan(&folder);
        let many = (0..60).map(|number| format!("e{number} = a * {number} + row"));
        plan.expressions.expressions = many.chain([last.to_owned()]).collect();
        plan.budget = Budget { total: 8 << 20, threads: 3 };
        for outputs in [sums.clone(), all_outputs()] {
            let report = assert_same_as_one_cpu_thread(&plan, &outputs);
            assert_eq!((report.files_ok, report.files_failed), (9, 1));
        }
    }
    let mut plan = filtered_plan(&folder);
    plan.budget = Budget { total: 1 << 18, threads: 3 };
    assert_same_as_one_cpu_thread(&plan, &histograms(20_000));
    plan.budget.total = 4 << 20;
    assert_same_as_one_cpu_thread(&plan, &measures());
}

#[test]
fn opencl_computes_the_rows_of_jobs_with_whole_file_terms_and_measures() {
    if !has_device() {
        return;
    }
    let folder = assorted_files();
    let with_terms =
        plan_for(folder.path(), &["(each - mean(each)) / sd(diff(a))", "b - median(b)"]);
    for (plan, outputs, parse) in [
        (with_terms.clone(), all_outputs(), Parse::Device),
        (with_terms, measures(), Parse::Host),
        (filtered_plan(&folder), measures(), Parse::Device),
    ] {
        let report = assert_same_as_one_cpu_thread(&on_device(&plan, parse), &outputs);
        assert!(report.rows_opencl > 2 * report.rows_cpu, "{report:?}");
    }
}

#[test]
fn opencl_numbers_the_rows_that_it_parses_even_after_lines_that_are_none() {
    if !has_device() {
        return;
    }
    let mut rng = Rng::with_seed(1);
    let mut file = |odd_lines: &[&str]| {
        let mut lines: Vec<_> =
            (0..rng.usize(20_000..40_000)).map(|row| format!("{row}.5 1\n")).collect();
        odd_lines
            .iter()
            .for_each(|line| lines.insert(rng.usize(10..lines.len()), line.to_string()));
        lines.concat()
    };
    let blank_block = "\n".repeat(2 * SPAN);
    let folder =
        folder_of([&[][..], &["# note\n"], &["\n", "\n"], &[&blank_block], &[]].map(&mut file));
    for batch_bytes in [8 << 20, 2 * SPAN, 1] {
        let mut plan = on_device(&plan_for(folder.path(), &["x - row"]), Parse::Device);
        plan.batch_bytes = batch_bytes;
        assert!(assert_same_as_one_cpu_thread(&plan, &all_outputs()).rows_parsed_on_device > 0);
    }
}
