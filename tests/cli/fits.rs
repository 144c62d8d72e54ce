//! `floatmill fit`: its outcomes, its groups, and its bytes on every road.

use std::fmt::Write;

use crate::support::{Scratch, assert_close, has_opencl};

const DECAY: &str = "-m 'y ~ a * exp(-x / tau) + c' --start 'a = max(y)' --start tau=1 --start c=0";

/// Noisy decays with the time constant 2, in the columns x, y and part. Some values are missing.
fn decay(seed: u64, rows: usize) -> String {
    let (mut rng, mut text) = (fastrand::Rng::with_seed(seed), "x,y,part\n".to_owned());
    for row in 0..rows {
        let x = 10.0 * rng.f64();
        let y = 5.0 * (-x / 2.0).exp() + 1.0 + 0.1 * (rng.f64() - 0.5);
        let y = if row % 97 == 50 { String::new() } else { format!("{y:.5}") };
        writeln!(text, "{x:.4},{y},{}", row % 3).unwrap();
    }
    text
}

fn decays(sizes: &[usize]) -> Scratch {
    let scratch = Scratch::new();
    for (seed, &rows) in sizes.iter().enumerate() {
        scratch.write(format!("d/{seed}.csv"), decay(seed as u64, rows));
    }
    scratch
}

#[test]
fn a_line_through_four_points_has_the_textbook_answer() {
    let scratch = Scratch::with(&[("a.txt", "0 1\n1 3\n2 nan\n2 4\n3 8\n")]);
    let ran = scratch.run("floatmill fit a.txt -m 'y ~ m * x + b' --start m=0 --start b=0").clean();
    assert!(ran.out.starts_with("file,count,m,m_se,b,b_se,rss,r2,iterations,converged\na.txt,4,"));
    let fields = ["m", "m_se", "b", "b_se", "rss", "r2", "converged"];
    let expected = [2.2, 0.18f64.sqrt(), 0.7, 0.63f64.sqrt(), 1.8, 1.0 - 1.8 / 26.0, 1.0];
    assert_close(&fields.map(|field| ran.numbers(field)[0]), &expected, 1e-12);
}

#[test]
fn a_missing_value_costs_its_row_only_where_the_model_reads_it() {
    let scratch = Scratch::with(&[("a.txt", "-4 7 1\n1 2 nan\n4 4 1\nnan 5 1\n9 6 1\n")]);
    let fit =
        |flags: &str| scratch.run(&format!("floatmill fit a.txt --start b=0 {flags}")).clean();
    let branches = fit("-m 'y ~ if(x > 0, a * sqrt(x), b)' --start 'a = mean(z)'");
    assert_close(
        &["count", "a", "b"].map(|field| branches.numbers(field)[0]),
        &[4.0, 2.0, 7.0],
        1e-12,
    );
    assert_eq!(fit("-m 'y ~ b * sqrt(x)'").numbers("count"), [3.0]);
    assert_eq!(fit("-m 'y ~ b' --sigma z").numbers("count"), [4.0]);
}

/// Each file has its own way of ending, but for the first two.
fn awkward_files() -> (Scratch, &'static str) {
    let scratch = Scratch::with(&[
        ("d/1 good", "1 2\n4 4.1\n9 5.9\n"),
        ("d/2 exact", "1 2\n4 4\n"),
        ("d/3 few", "1 2\n2 nan\n"),
        ("d/4 singular", "4 2\n4 3\n4 5\n"),
        ("d/5 start", "1 inf\n2 2\n3 3\n"),
        ("d/6 model", "-1 1\n2 2\n3 3\n"),
        ("d/7 edge", "1 5\n4 3\n9 1\n"),
        ("d/8 empty", ""),
    ]);
    (scratch, "floatmill fit d -m 'y ~ sqrt(a * x) + b' --start a=1 --start 'b = mean(y)'")
}

#[test]
fn every_group_keeps_its_row_and_one_warning_says_why_some_did_not_converge() {
    let (scratch, job) = awkward_files();
    let ran = scratch.run(job).exits(0).says("6 of 8 fits did not converge");
    assert_eq!(ran.column("converged"), ["1", "1", "0", "0", "0", "0", "0", "0"]);
    assert_eq!(ran.column("count"), ["3", "2", "1", "3", "3", "3", "3", "0"]);
    let has =
        |field| ran.column(field).iter().map(|cell| u8::from(!cell.is_empty())).collect::<Vec<_>>();
    assert_eq!(has("a"), [1, 1, 0, 1, 0, 0, 1, 0]);
    assert_eq!(has("a_se")[..6], [1, 0, 0, 0, 0, 0]);
    assert_eq!(ran.err.matches("did not converge").count(), 1);
    ran.says("d/7 edge stalled")
        .says("d/4 singular ended where the rows do not determine")
        .says("d/5 start and 1 more had a start")
        .says("d/3 few and 1 more had fewer rows than parameters");

    let bounded = scratch.run(&format!("{job} --include '7*' --bound a=1e-4:")).clean();
    assert_close(&[bounded.numbers("a")[0], bounded.numbers("b")[0]], &[1e-4, 2.98], 1e-9);
    let cut = scratch.run(&format!("{job} --include '1*' --max-iterations 1")).exits(0);
    assert_eq!(
        cut.says("the fit did not converge: it used up --max-iterations 1").column("iterations"),
        ["1"]
    );
}

#[test]
fn a_group_has_one_result_whichever_way_it_is_named() {
    let scratch = decays(&[200, 300]);
    let fit = |flags: &str| scratch.run(&format!("floatmill fit {flags} {DECAY}")).clean();
    let tau = |flags: &str| fit(flags).column("tau");
    let by_part = tau("d --by file,part");
    assert_eq!(by_part[4..5], tau("d/1.csv --where 'part == 1'"));
    assert_eq!(by_part[3..], tau("d/1.csv --by part"));
    assert_eq!(tau("d --by part,file"), [0, 3, 1, 4, 2, 5].map(|row| by_part[row].clone()));
    assert_eq!(
        tau("d --segment 100 --step 50")[4..5],
        tau("d/1.csv --where 'row >= 50 and row < 150'")
    );

    scratch.run("(cat d/0.csv; tail -n +2 d/1.csv) > joined.csv").clean();
    assert_eq!(tau("d --by all"), tau("joined.csv"));
    assert_eq!(fit("d --by dir").numbers("count"), [495.0]);
}

#[test]
fn a_model_can_use_times_text_settings_and_named_parts() {
    let rows = "Time,Kind,Level\n2024-01-01T00:00,a,10\n2024-01-01T01:00,b,15\n2024-01-01T02:00,a,14\n\
                2024-01-01T03:00,b,19\n";
    let scratch = Scratch::with(&[("G4.csv", &format!("# Offset: 10 cm\n{rows}"))]);
    let ran = scratch.run(
        "floatmill fit G4.csv --fields 'G{gain}.csv' -e 'hours = (Time - first(Time)) / 1h' \
         -e 'trend = rate * hours * gain' -m 'Level - number(meta(\"Offset\")) ~ trend + if(Kind == \"b\", jump, 0)' \
         --start 'rate = 1 / gain' --start jump=0",
    );
    let ran = ran.clean();
    assert_close(
        &["gain", "rate", "jump"].map(|field| ran.numbers(field)[0]),
        &[4.0, 0.5, 3.0],
        1e-12,
    );
}

#[test]
fn slips_are_refused_before_any_file_is_read() {
    let scratch = Scratch::new();
    let many: String = (0..65).map(|index| format!(" --start p{index}=1")).collect();
    for (flags, words) in [
        ("-m 'y = a * x' --start a=1", "needs one `~`"),
        ("-m 'y ~ x'", "from 1 to 64 parameters"),
        (&format!("-m 'y ~ x'{many}"), "from 1 to 64 parameters"),
        ("-m 'y ~ a' --start 1", "has no name"),
        ("-m 'y ~ a' --start a=1 --start b=1", "no slope along `b`"),
        ("-m 'y ~ x > a' --start a=1", "no slope along `a`"),
        ("-m 'y ~ rss' --start rss=1", "would be named `rss`"),
        ("-m 'y * a ~ x' --start a=1", "only the right side"),
        ("-m 'y ~ a' --start a=1 --sigma a", "only the right side"),
        ("-m 'y ~ cumsum(a)' --start a=1", "cannot take a parameter"),
        ("-m 'y ~ a * (x +' --start a=1", "expected a value"),
        ("-m 'y ~ a' --start 'a = argmax(y)'", "give --axis"),
        ("-m 'y ~ a' --start a=1 --bound a=1", "cannot read --bound"),
        ("-m 'y ~ a' --start a=1 --bound a=2:1", "low end below"),
        ("-m 'y ~ a' --start a=1 --bound b=0:", "names no parameter"),
        ("-m 'y ~ a' --start a=1 --max-iterations 0", "from 1 to"),
        ("-m 'y ~ a' --start a=1 -e 'x * 2'", "a name of its own"),
        ("-m 'y ~ a' --start a=1 -c 1", "drop --columns"),
        ("-m 'y ~ a' --start a=1 --precision f32", "drop --precision f32"),
        ("-m 'y ~ a' --start a=1 --by dir --state s", "a fit across files"),
    ] {
        scratch.run(&format!("floatmill fit absent {flags}")).exits(2).says(words).prints("");
    }
}

#[test]
fn the_bytes_do_not_depend_on_threads_memory_or_instruction_set() {
    let scratch = decays(&[40, 90_000, 1500, 7]);
    for by in ["file", "part"] {
        let job = format!("floatmill fit d {DECAY} --sigma '1 + x / 10' --by {by}");
        let expected = scratch.run(&format!("{job} -j 1")).clean();
        assert_close(&expected.numbers("tau")[1..2], &[2.0], 0.01);
        scratch.run(&format!("{job} -j 5 --batch-size 1K")).clean().prints(&expected.out);
        let small = format!("FLOATMILL_ISA=portable {job} -j 3 --memory 6M");
        scratch.run(&small).clean().prints(&expected.out);
    }
    let refused = scratch.run(&format!("floatmill fit d {DECAY} --memory 1M -o out.csv")).exits(2);
    refused.says("d/1.csv: a fit needs all 90000 rows of its group at once").says("raise --memory");
    assert!(!scratch.path("out.csv").exists());
}

#[test]
fn a_state_and_shards_give_the_bytes_of_a_plain_run() {
    let scratch = decays(&[60, 50, 2, 70, 80]);
    // A file that was written just now is not trusted to be unchanged.
    std::thread::sleep(std::time::Duration::from_millis(100));
    for by in ["file", "part,file"] {
        let job = format!("floatmill fit d {DECAY} --by {by}");
        let expected = scratch.run(&format!("{job} --plot plain.svg")).exits(0);
        for _ in 0..2 {
            let flags = "--state s --plot kept.svg --report r.json";
            let ran = scratch.run(&format!("{job} {flags}")).exits(0).prints(&expected.out);
            assert_eq!(
                (ran.err, scratch.read("kept.svg")),
                (expected.err.clone(), scratch.read("plain.svg"))
            );
        }
        assert_eq!(scratch.json("r.json")["files"]["cached"], 5);
        let shards =
            format!("for i in 0 1; do {job} --shard $i/2 --state $i.state -q -o /dev/null; done");
        let merged = scratch.run(&format!("{shards}; floatmill merge 1.state 0.state")).exits(0);
        assert_eq!(merged.prints(&expected.out).err, expected.err);
    }
    scratch
        .run("floatmill merge 0.state 1.state --plot p.svg")
        .exits(2)
        .says("keep no rows to draw");
    let changed = format!("floatmill fit d {DECAY} --by part,file --bound tau=3: --state s");
    assert_eq!(scratch.run(&changed).exits(0).numbers("converged").len(), 14);
    assert_eq!(scratch.run(&changed).column("tau")[0], "3.0");
}

#[test]
fn a_plot_shows_the_first_fits_even_of_a_pipe() {
    let scratch = decays(&[30; 7]);
    scratch.run(&format!("floatmill fit d {DECAY} --plot many.svg")).clean();
    let svg = scratch.read("many.svg");
    assert!(
        svg.contains("The first 4 of 7 fits")
            && svg.contains("d/3.csv")
            && !svg.contains("d/4.csv")
    );
    assert_eq!(svg.matches(">residuals<").count(), 4);
    assert!(svg.contains(">x<") && !svg.contains(">-x<"), "a decay falls from left to right");
    scratch.run(&format!("cat d/0.csv | floatmill fit - {DECAY} --plot piped.svg")).clean();
    scratch.run(&format!("floatmill fit d/0.csv {DECAY} --by all --plot all.svg")).clean();
    for name in ["piped.svg", "all.svg"] {
        // Each row has a dot among the data and another among the residuals.
        assert_eq!(scratch.read(name).matches("h0").count(), 2 * 30 + 2, "{name}");
    }
}

#[test]
fn the_result_of_a_fit_gives_values_to_another_job() {
    let scratch = Scratch::with(&[("d/a 1.txt", "0 1\n1 3\n"), ("d/b.txt", "0 2\n1 3\n2 4\n")]);
    let fit = "floatmill fit -m 'y ~ m * x + b' --start m=0 --start b=0";
    let apply = "floatmill map d/b.txt -e 'p = round(m * x + b)' --params-from";
    for name in ["one.csv", "one.tsv"] {
        scratch.run(&format!("{fit} 'd/a 1.txt' -o {name}")).clean();
        assert_eq!(scratch.run(&format!("{apply} {name}")).clean().numbers("p"), [1.0, 3.0, 5.0]);
    }
    assert_eq!(
        scratch.run(&format!("{apply} one.csv --param b=7")).clean().numbers("p"),
        [7.0, 9.0, 11.0]
    );

    let kept = "floatmill stats d -e 'round(m)' -s max --params-from one.csv --state s -q";
    assert_eq!(scratch.run(kept).clean().numbers("max"), [2.0; 2]);
    scratch.run(&format!("{fit} d/b.txt -o one.csv")).clean();
    assert_eq!(scratch.run(kept).clean().numbers("max"), [1.0; 2]);

    scratch
        .run(&format!("{fit} d -o two.csv; {fit} d/b.txt --where 'x > 9' -q -o none.csv"))
        .clean();
    scratch.run("floatmill stats d/b.txt -c 1 -o stats.csv").clean();
    for (name, words) in [
        ("two.csv", "has 2 rows"),
        ("none.csv", "no value for `m`"),
        ("stats.csv", "is no result of fit"),
        ("one.parquet", "must be CSV or TSV"),
        ("absent.csv", "absent.csv"),
    ] {
        scratch.run(&format!("{apply} {name}")).exits(2).says(words);
    }
}

/// Runs a job with each of these flags, and holds the device to the CPU's output and messages.
fn assert_same_on_device(scratch: &Scratch, job: &str, variants: &[&str]) {
    let expected = scratch.run(&format!("{job} --engine cpu")).exits(0);
    for flags in variants {
        let ran = scratch.run(&format!("{job} --engine opencl {flags} --report r.json")).exits(0);
        assert_eq!(ran.prints(&expected.out).err, expected.err);
        assert!(scratch.json("r.json")["rows"]["opencl"].as_u64().unwrap() > 0);
    }
}

#[test]
fn opencl_ends_awkward_fits_as_the_cpu_does() {
    if has_opencl() {
        let (scratch, job) = awkward_files();
        assert_same_on_device(&scratch, job, &["", "--max-iterations 2000 --work-group 1"]);
        assert_same_on_device(
            &scratch,
            &format!("{job} --bound a=0.5:3 --max-iterations 4"),
            &[""],
        );
    }
}

#[test]
fn opencl_fits_small_and_large_groups_with_the_bytes_of_the_cpu() {
    if has_opencl() {
        let mut rng = fastrand::Rng::with_seed(1);
        let sizes: Vec<_> =
            (0..40).map(|_| rng.usize(3..1 << 12) >> rng.u32(..8)).chain([120_000]).collect();
        let job = format!("floatmill fit d {DECAY} --sigma '1 + x / 10' --bound c=:1");
        let variants =
            ["-j 3 --batch-size 16K", "--transfer pinned", "--transfer pageable --work-group 7"];
        assert_same_on_device(&decays(&sizes), &job, &variants);
    }
}

/// So many parameters leave no room for the solver in local memory, and make a small group large.
#[test]
fn opencl_trains_a_network_of_64_parameters_with_the_bytes_of_the_cpu() {
    if has_opencl() {
        let units: String = (0..21).map(|k| format!(" + v{k} * tanh(w{k} * x + u{k})")).collect();
        let starts =
            (0..21).map(|k| format!(" --start v{k}=0.1 --start w{k}=0.7 --start u{k}=-{k}/3"));
        let starts: String = starts.collect();
        let job =
            format!("floatmill fit d -m 'y ~ c{units}' --start c=1{starts} --max-iterations 4");
        assert_same_on_device(&decays(&[100, 3500, 230]), &job, &[""]);
    }
}
