//! The output is the same bytes however the work is done.

use crate::support::{Scratch, has_opencl, say_skipped, table};

const EVERY_FUNCTION: &str = "-e 'a = exp(x / 50) + log(abs(y)) * log2(y) - log10(x) + pow(x, 3)' \
    -e 'b = sin(x) * cos(y) + tan(x) + atan2(y, x) + tanh(x / 40) + hypot(x, y) + abs(x) ^ 0.3' \
    -e 'c = if(isnan(x) or not y > 0, floor(y), ceil(x) % 7 + round(y)) + sqrt(abs(x))' \
    -e 'd = clamp(x, -5, 5) * min(x, y) / max(x, y, 1)'";
const MERGED: &str = "count,missing,sum,mean,sd,min,max,rms,skew,kurtosis,first,last,\
    argmin,argmax,integral,slope,intercept,corr";

/// A file of several blocks, many small ones in several dialects, and a bad one.
fn mixed_files() -> Scratch {
    let scratch = Scratch::with(&[
        ("d/large", &table(0, 22_000, 2)),
        ("d/empty", ""),
        ("d/special", "1 nan\n-0.0 1e-320\n1.5D+02 0.1234567890123456789012\n# remark\n3 1e22\n"),
        ("d/bad", &format!("{}1 1.2.3\n1 1\n", table(1, 300, 2))),
    ]);
    for seed in 0..30 {
        let text = table(seed, 10 + 7 * seed as usize, 2);
        let text = match seed % 3 {
            0 => text,
            1 => text.replace(' ', ",").replace('\n', "\r\n"),
            _ => text.replace(' ', ";").replace('.', ","),
        };
        scratch.write(format!("d/small/{seed}"), text);
    }
    scratch
}

/// A way is a command line in which `$job` stands for the job.
#[track_caller]
fn assert_alike(scratch: &Scratch, job: &str, ways: &[&str]) {
    let run = |way: &str| scratch.run(&way.replace("$job", &format!("floatmill {job}"))).exits(1);
    let expected = run("$job --engine cpu -j 1").says("error: d/bad:301:");
    for way in ways {
        let found = run(way);
        assert_eq!(found.err, expected.err, "{job}: {way}");
        if way.contains("--parse device") {
            let rows = &scratch.json("report.json")["rows"];
            assert!(rows["parsed_on_device"].as_u64().unwrap() > 22_000, "{job}: {way}: {rows}");
        }
        let differing = found.out.lines().zip(expected.out.lines()).find(|(a, b)| a != b);
        assert!(found.bytes == expected.bytes, "{job}: {way}: {differing:?}");
    }
}

/// floatmill takes the widest set that there is in place of one that the processor lacks.
fn instruction_sets() -> [(&'static str, bool); 2] {
    #[cfg(target_arch = "x86_64")]
    let present = [is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512vbmi2")];
    #[cfg(not(target_arch = "x86_64"))]
    let present = [false; 2];
    [("AVX2", present[0]), ("AVX-512", present[1])]
}

#[test]
fn threads_batches_reading_and_instruction_sets_change_no_byte() {
    for (name, _) in instruction_sets().into_iter().filter(|(_, is_here)| !is_here) {
        say_skipped(&format!("{name} to try that instruction set, and tried the others"));
    }
    let scratch = mixed_files();
    let ways = [
        "$job -j 7 --batch-size 1K --io read",
        "FLOATMILL_ISA=portable $job -j 2 --io mmap",
        "FLOATMILL_ISA=avx2 $job -j 3 --batch-size 200K",
        "FLOATMILL_ISA=avx512 $job --batch-size 16M",
    ];
    for job in [
        format!("stats d -s {MERGED} --axis y --where 'x < 90'"),
        format!("stats d -s {MERGED},median --by dir"),
        format!("map d {EVERY_FUNCTION} --format npy"),
        "map d -e row -e 'cumsum(x) - rolling_sd(y, 9) / mean(y)' --format parquet".into(),
        "stats d/bad d/small --by row".into(),
        "hist d --bins 31".into(),
    ] {
        assert_alike(&scratch, &job, &ways);
    }
}

const ON_DEVICE: [&str; 2] = [
    "$job --engine opencl --parse host",
    "$job --engine opencl --parse device --batch-size 64K --report report.json",
];

#[test]
fn work_that_threads_share_across_files_changes_no_byte() {
    let scratch = Scratch::new();
    for file in 0..40 {
        scratch.write(format!("long/{file}"), table(file, 5000 - 37 * file as usize, 2));
        scratch.write(format!("wide/{file}"), table(file, 1 + file as usize % 2, 1500));
    }
    for job in [
        "stats long --by row -s count,mean,sd,last,median",
        "stats long --by all -s p10,median",
        "stats wide --by all -s mean,sd,skew,first",
    ] {
        let [alone, shared] =
            [1, 5].map(|threads| scratch.run(&format!("floatmill {job} -j {threads}")).exits(0));
        assert!(alone.out.lines().count() > 2 && alone.bytes == shared.bytes, "{job}");
    }
}

#[test]
fn opencl_gives_the_same_statistics() {
    if has_opencl() {
        let job = format!("stats d -s {MERGED} --axis y --where 'x < 90'");
        assert_alike(&mixed_files(), &job, &ON_DEVICE);
    }
}

#[test]
fn opencl_gives_the_same_values_for_every_function() {
    if has_opencl() {
        assert_alike(&mixed_files(), &format!("map d {EVERY_FUNCTION}"), &ON_DEVICE);
    }
}

#[test]
fn opencl_gives_the_same_histogram() {
    if has_opencl() {
        assert_alike(&mixed_files(), "hist d --bins 31 --range -90,90", &ON_DEVICE);
    }
}

#[test]
fn opencl_transfers_and_work_groups_change_no_byte() {
    if !has_opencl() {
        return;
    }
    let scratch = mixed_files();
    let mut transfers = vec!["pinned", "pageable", "zero-copy"];
    if scratch.run("floatmill devices").column("svm")[0] == "yes" {
        transfers.push("svm");
    } else {
        let refused = scratch.run("floatmill stats d --engine opencl --transfer svm");
        refused.exits(2).says("no shared virtual memory");
    }
    let both_parsers = |flags| ON_DEVICE.map(|way| format!("{way} {flags}"));
    let flags = transfers.iter().map(|transfer| format!("--transfer {transfer}"));
    let ways: Vec<_> = flags.chain(["--work-group 7".into()]).flat_map(both_parsers).collect();
    let ways: Vec<_> = ways.iter().map(String::as_str).collect();
    assert_alike(&scratch, "stats d -e 'y * 2000'", &ways);
}
