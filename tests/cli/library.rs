//! The public API.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use floatmill::{
    Column, Command, Engine, Error, Format, GroupBy, Io, Job, Parse, Precision, Severity, Table,
};

use crate::packing::{gzip, tar, zip};
use crate::support::{Scratch, parse, table};

#[test]
fn statistics_come_in_order_and_a_bad_file_is_in_the_report() {
    let scratch = Scratch::with(&[("a", "v\n1\n3\n"), ("b", "v\n1\n2.2.2\n3\n"), ("c", "v\n5\n")]);
    let job = Job::new([scratch.path("")]).expr("scaled = v * k").param("k", 10.0);
    let mut found = Vec::new();
    let report = job
        .stats(&["count", "mean"], |summary| {
            assert_eq!(summary.column, "scaled");
            found.push((summary.group.chars().last().unwrap(), summary.values.to_vec()));
        })
        .unwrap();
    assert_eq!(found, [('a', vec![2.0, 20.0]), ('c', vec![1.0, 50.0])]);
    assert_eq!((report.files_ok, report.files_failed), (2, 1));
    let [problem] = &report.problems[..] else { panic!("{:?}", report.problems) };
    assert_eq!((problem.severity, problem.line), (Severity::Error, Some(3)));
    assert_eq!(problem.file, Some(scratch.path("b")));
}

#[test]
fn batches_hold_every_row_in_order() {
    let texts = [table(1, 30_000, 2), table(2, 3, 2)];
    let scratch = Scratch::with(&[("a", &texts[0]), ("b", &texts[1])]);
    let mut rows = Vec::new();
    let gather = |batch: &floatmill::Batch| {
        assert_eq!(batch.names, ["c1", "c2"]);
        rows.extend(batch.columns[0].iter().zip(batch.columns[1]).map(|(&x, &y)| vec![x, y]));
    };
    Job::new([scratch.path("")]).threads(3).batches(gather).unwrap();
    assert!(rows == parse::<f64>(&texts.concat()));
}

#[test]
fn a_closure_sees_the_kept_rows() {
    let scratch = Scratch::with(&[("a", "1 2\n-1 100\n3 4\n"), ("b", "5 6\n")]);
    let job = Job::new([scratch.path("")]).filter("x > 0").by(GroupBy::All).transform(
        ["product"],
        |columns, outputs| {
            for (row, product) in outputs[0].iter_mut().enumerate() {
                *product = columns[0][row] * columns[1][row];
            }
        },
    );
    let mut found = Vec::new();
    job.stats(&["sum", "median"], |summary| found.extend_from_slice(summary.values)).unwrap();
    assert_eq!(found, [44.0, 12.0]);
}

#[test]
fn a_job_that_cannot_run_is_an_error() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let job = Job::new([scratch.path("a")]);
    let outcome = |job: Job, statistic| job.stats(&[statistic], |_| ());
    assert!(matches!(outcome(job.clone().expr("x +"), "mean"), Err(Error::Expression(_))));
    assert!(matches!(outcome(job.clone(), "maen"), Err(Error::Usage(_))));
    let cancelled = job.cancel_on(Arc::new(AtomicBool::new(true)));
    assert!(matches!(outcome(cancelled, "mean"), Err(Error::Interrupted)));
}

fn two_files() -> Scratch {
    Scratch::with(&[("d/a", "# Rate: 50 Hz\nt,v\n0,1.5\n1,\n"), ("d/b", "t,v\n0,4\n1,8\n2,6\n")])
}

#[test]
fn a_collected_table_has_typed_columns() {
    let scratch = two_files();
    let job = Job::new([scratch.path("d")]).columns(["v"]).statistics(["count", "sd"]);
    let (table, report) = job.collect(Command::Stats).unwrap();
    assert_eq!(
        (table.names(), table.rows(), report.files_ok),
        (vec!["file", "column", "count", "sd"], 2, 2)
    );
    assert_eq!(table.column("column"), Some(Column::Text(vec!["v".into(); 2])));
    assert_eq!(table.column("count"), Some(Column::Count(vec![Some(1), Some(3)])));
    assert!(
        matches!(table.column("sd"), Some(Column::Number(sd)) if sd[0].is_nan() && sd[1] == 2.0)
    );
    assert_eq!(table.column("mean"), None);

    let (table, _) = job.clone().bins(2).range(0.0, 8.0).collect(Command::Hist).unwrap();
    assert_eq!(table.column("count"), Some(Column::Count(vec![Some(1), Some(3)])));
    let tenth = job.expr("each / 10").filter("t == 0").precision(Precision::F32);
    let expected = [0.15f32, 0.4].map(f64::from).to_vec();
    assert_eq!(tenth.collect(Command::Map).unwrap().0.column("v"), Some(Column::Number(expected)));
}

#[test]
#[allow(unsafe_code, reason = "the C interface is reached through a pointer")]
fn another_arrow_library_takes_a_table_over() {
    use arrow_array::cast::AsArray;
    use arrow_array::ffi_stream::ArrowArrayStreamReader;
    let scratch = two_files();
    let mut stream =
        Job::new([scratch.path("d")]).collect(Command::Map).unwrap().0.into_arrow_stream();
    // SAFETY: the stream is laid out as the C struct, and this moves it out as the interface says.
    let mut reader = unsafe { ArrowArrayStreamReader::from_raw((&raw mut stream).cast()) }.unwrap();
    let batch = reader.next().unwrap().unwrap();
    let values = batch["v"].as_primitive::<arrow_array::types::Float64Type>();
    assert!(values.iter().eq([Some(1.5), None, Some(4.0), Some(8.0), Some(6.0)]));
}

#[test]
fn a_sink_gets_every_row_in_order_and_its_error_ends_the_job() {
    let text = table(1, 20_000, 1);
    let scratch = Scratch::with(&[("a", &text)]);
    let (job, mut values) = (Job::new([scratch.path("a")]), Vec::new());
    let gather = |table: Table| match table.column("c1") {
        Some(Column::Number(more)) if more.len() < 20_000 => {
            values.extend(more);
            Ok(())
        }
        _ => Err("not a part of the column"),
    };
    job.stream(Command::Map, gather).unwrap();
    assert_eq!(values, parse::<f64>(&text).concat());
    let failed = job.stream(Command::Stats, |_| Err(std::io::Error::other("full")));
    assert!(matches!(failed, Err(Error::Sink(cause)) if cause.is::<std::io::Error>()));
}

#[test]
fn the_library_writes_the_bytes_of_the_command_line() {
    let scratch = two_files();
    let job = Job::new([scratch.path("d")]);
    for (command, job, flags, output) in [
        (
            Command::Stats,
            job.clone().wide(true).by(GroupBy::Dir),
            "stats --wide --by dir",
            "s.parquet",
        ),
        (
            Command::Hist,
            job.clone().bins(3).format(Format::Tsv),
            "hist --bins 3 --format tsv",
            "h.csv",
        ),
        (
            Command::Map,
            job.clone().filter("row < 2").stack(true),
            "map --where 'row < 2' --stack",
            "m.npy",
        ),
    ] {
        job.write(command, scratch.path(output)).unwrap();
        let script = format!(
            "floatmill {flags} \"$PWD/d\" -o theirs-{output}; cmp {output} theirs-{output}"
        );
        scratch.run(&script).clean();
    }
    job.write(Command::Map, scratch.path("each/")).unwrap();
    assert_eq!(scratch.list("each"), ["a.npy", "b.npy"]);
}

#[test]
fn shards_with_states_merge_to_the_whole_result() {
    let scratch = two_files();
    let job = Job::new([scratch.path("d")]).by(GroupBy::All);
    let states = [0, 1].map(|index| {
        let state = scratch.path(format!("{index}.state"));
        job.clone().shard(index, 2).state(&state).collect(Command::Stats).unwrap();
        state
    });
    let (merged, report) = Job::new(&states).collect(Command::Merge).unwrap();
    assert_eq!(merged.column("sd"), job.collect(Command::Stats).unwrap().0.column("sd"));
    assert_eq!((merged.rows(), report.files_cached), (2, 2));
    scratch.run("floatmill merge 0.state 1.state").clean();
}

#[test]
fn an_inspection_has_names_and_settings_and_prints_as_the_command_does() {
    let scratch = two_files();
    let (inspection, _) = Job::new([scratch.path("d")]).inspect().unwrap();
    let group = &inspection.groups[0];
    assert!(group.names().eq([Some("t"), Some("v")]) && group.settings().eq([("Rate", "50 Hz")]));
    scratch.run("floatmill inspect \"$PWD/d\"").prints(&inspection.to_string());
}

#[test]
fn a_problem_has_a_kind_and_hints() {
    let scratch = Scratch::with(&[("a", "1\n2\nMM\n3\n")]);
    let report = Job::new([scratch.path("a")]).stats(&["mean"], |_| ()).unwrap();
    let hint = report.problems[0].hints().next().unwrap();
    assert_eq!(
        (report.problems[0].kind(), hint.option(), hint.value().is_some()),
        ("bad line", "missing", true)
    );
}

#[test]
fn the_library_refuses_what_the_command_line_does_in_the_same_words() {
    let scratch = two_files();
    let job = || Job::new([scratch.path("d")]);
    for (command, job, flags) in [
        (
            Command::Stats,
            job().delimiter(b',').decimal_comma(true),
            "stats --delimiter , --decimal-comma",
        ),
        (Command::Stats, job().delimiter(b'7'), "stats --delimiter 7"),
        (Command::Stats, job().delimiter(b';').widths([3]), "stats --delimiter ';' --widths 3"),
        (Command::Stats, job().widths([0]), "stats --widths 0"),
        (Command::Stats, job().comment(""), "stats --comment ''"),
        (Command::Stats, job().encoding("klingon"), "stats --encoding klingon"),
        (Command::Stats, job().threads(5000), "stats -j 5000"),
        (Command::Stats, job().batch_size(1 << 30), "stats --batch-size 1G"),
        (Command::Stats, job().work_group(0), "stats --work-group 0"),
        (Command::Stats, job().shard(2, 2), "stats --shard 2/2"),
        (Command::Stats, job().statistics(["sd", "sd"]), "stats -s sd,sd"),
        (
            Command::Stats,
            job().engine(Engine::Cpu).parse(Parse::Device),
            "stats --engine cpu --parse device",
        ),
        (Command::Stats, job().by(GroupBy::Row).state("s"), "stats --by row --state s"),
        (Command::Stats, job().plot("a.png"), "stats --plot a.png"),
        (Command::Stats, job().report("x").trace("x"), "stats --report x --trace x"),
        (Command::Hist, job().bins(0), "hist --bins 0"),
        (Command::Hist, job().range(2.0, 1.0), "hist --range 2,1"),
        (Command::Hist, job().range(f64::NAN, 1.0), "hist --range nan,1"),
        (Command::Hist, job().by(GroupBy::Row), "hist --by row"),
        (Command::Map, job().stack(true), "map --stack"),
    ] {
        let Err(Error::Usage(message)) = job.write(command, scratch.path("out.csv")) else {
            panic!("the library took {flags}")
        };
        scratch.run(&format!("floatmill {flags} d -o out.csv")).exits(2).says(&message);
    }
    assert_eq!(scratch.list(""), ["d"]);
}

#[test]
fn a_cancellation_stops_pooled_results_at_the_next_column() {
    let scratch = Scratch::with(&[("a", &table(1, 100, 50))]);
    let (flag, mut columns) = (Arc::new(AtomicBool::new(false)), 0);
    let job = Job::new([scratch.path("a")]).by(GroupBy::All).cancel_on(flag.clone());
    let outcome = job.stats(&["median"], |_| {
        flag.store(true, Ordering::Relaxed);
        columns += 1;
    });
    assert!(matches!((outcome, columns), (Err(Error::Interrupted), 1)));
}

#[test]
fn large_compressed_files_are_read_side_by_side() {
    let scratch = Scratch::new();
    // Stored rather than compressed, so that each file is large enough for dozens of parts.
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    gzip.write_all(format!("{:<99}\n", 1).repeat(40_000).as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    ["a.gz", "b.gz"].iter().for_each(|name| scratch.write(name, &gzip));
    assert_read_side_by_side(&scratch);
}

#[test]
fn the_members_of_an_archive_are_read_side_by_side() {
    let members = [("a", "1\n"), ("b", "2\n")];
    for (name, archive) in [("a.zip", zip(&members)), ("a.tgz", gzip(&tar(&members)))] {
        let scratch = Scratch::new();
        scratch.write(name, archive);
        assert_read_side_by_side(&scratch);
    }
}

/// The folder must hold two files of numbers.
fn assert_read_side_by_side(scratch: &Scratch) {
    // The first worker to come waits for a second, which can only be in the other file.
    let meeting = Arc::new((Mutex::new(HashSet::new()), Condvar::new()));
    let meet = move |_: &[&[f64]], _: &mut [&mut [f64]]| {
        let mut workers = meeting.0.lock().unwrap();
        workers.insert(std::thread::current().id());
        meeting.1.notify_all();
        let waited =
            meeting.1.wait_timeout_while(workers, Duration::from_secs(60), |it| it.len() < 2);
        assert!(!waited.unwrap().1.timed_out());
    };
    let job = Job::new([scratch.path("")]).archives(true).threads(2).batch_size(1);
    let job = job.transform(["none"], meet);
    assert_eq!(job.stats(&["count"], |_| ()).unwrap().files_ok, 2);
}

#[test]
fn a_mapped_file_that_is_cut_short_is_given_up_at_once() {
    let scratch = Scratch::with(&[("a", &"1.5\n".repeat(1 << 20))]);
    let (path, blocks) = (scratch.path("a"), Arc::new(AtomicUsize::new(0)));
    let counter = blocks.clone();
    let job = Job::new([&path]).threads(1).io(Io::Mmap).transform(["none"], move |_, _| {
        File::options().write(true).open(&path).unwrap().set_len(0).unwrap();
        counter.fetch_add(1, Ordering::Relaxed);
    });
    let report = job.stats(&["count"], |_| ()).unwrap();
    assert_eq!((report.problems[0].kind(), blocks.load(Ordering::Relaxed)), ("changed", 1));
    assert!(report.rows_cpu < 40_000);
}

#[test]
fn a_fit_has_every_setter_of_its_flags() {
    let scratch = Scratch::with(&[("d/a", "1 1 1\n2 4 2\n"), ("d/b", "3 5 1\n4 9 3\n")]);
    let job = Job::new([scratch.path("d")]).model("y ~ a * x + b").start("a", "1").start("b", "0");
    let job = job.sigma("z").bound("b", -0.5, f64::INFINITY).max_iterations(9).by(GroupBy::All);
    job.write(Command::Fit, scratch.path("job.csv")).unwrap();
    let flags = "--start a=1 --start b=0 --sigma z --bound b=-0.5: --max-iterations 9 --by all";
    let ran = scratch.run(&format!("floatmill fit d -m 'y ~ a * x + b' {flags}")).clean();
    assert_eq!(ran.prints(&scratch.read("job.csv")).numbers("b"), [-0.5]);

    let apply = Job::new([scratch.path("d/a")]).params_from(scratch.path("job.csv")).expr("b");
    let (table, _) = apply.collect(Command::Map).unwrap();
    assert!(matches!(table.column("b"), Some(Column::Number(values)) if values == [-0.5; 2]));
    assert!(matches!(Job::new([scratch.path("d")]).collect(Command::Fit), Err(Error::Usage(_))));
}
