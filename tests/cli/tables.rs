//! Files of several tables, wrapped records and empty rows, through the whole pipeline.

use std::fmt::Write as _;

use floatmill::{Job, TableChoice};

use crate::packing::{gzip, tar, zip};
use crate::support::{Scratch, has_opencl};

const LOG: &str = "T = 300\nStep Energy\n0 -5.5\n5 -6.5\nLoop time of 2 on 4 procs\n\
                   T = 350\nStep Volume\n10 8.5\n15 9.5\n";

/// Three tables of several blocks each. The last has the names of the first.
fn long_log(rows: usize) -> String {
    let mut text = String::new();
    for (table, names) in ["step a", "step b c", "step a"].into_iter().enumerate() {
        writeln!(text, "run number {table} starts here\n{names}").unwrap();
        let more = if table == 1 { " 0.25" } else { "" };
        (0..rows).for_each(|row| writeln!(text, "{row} {table}.5{more}").unwrap());
    }
    text
}

#[test]
fn a_table_is_chosen_by_number_or_as_the_last_or_each_is_a_file() {
    let scratch = Scratch::with(&[("d/T7.log", LOG)]);
    let stats = |flags: &str| scratch.run(&format!("floatmill stats d -s sum {flags}"));
    stats("").exits(1).says("T7.log:7: 2 tables, at lines 2 and 7,").says("; --table 1 reads");
    stats("--on-error skip-line").exits(1).says("--table 1");
    stats("--table 1")
        .clean()
        .prints("file,column,sum\nd/T7.log,Step,5.0\nd/T7.log,Energy,-12.0\n");
    for last in ["2", "last"] {
        assert_eq!(stats(&format!("--table {last}")).clean().numbers("sum"), [25.0, 18.0]);
    }
    stats("--table 3").exits(1).says("only 2; --table last");
    stats("--table 0").exits(2).says("--table counts from 1");
    let each = stats(r#"--table all --fields 'T{n}.log' -e 'v = n + number(meta("T"))'"#).clean();
    assert_eq!(each.lists(&["d/T7.log#1", "d/T7.log#2"]).numbers("sum"), [614.0, 714.0]);
    scratch.run("floatmill map d --table all -o out/ --format csv").clean();
    assert_eq!(scratch.read("out/T7.log#2.csv"), "Step,Volume\n10.0,8.5\n15.0,9.5\n");
}

#[test]
fn tables_are_the_same_however_the_text_arrives() {
    let (scratch, text) = (Scratch::new(), long_log(20_000));
    scratch.write("plain", &text);
    scratch.write("packed", gzip(text.as_bytes()));
    scratch.write("a.zip", zip(&[("log", &text)]));
    scratch.write("a.tar.gz", gzip(&tar(&[("log", &text)])));
    for input in [
        "plain",
        "plain -j 1 --memory 1M",
        "plain --io mmap",
        "packed --memory 1M",
        "- <plain",
        "a.zip",
        "a.tar.gz",
    ] {
        let ran =
            scratch.run(&format!("floatmill stats --table all -c 2 -s count,mean {input}")).clean();
        assert_eq!([ran.numbers("count"), ran.numbers("mean")], [[20_000.0; 3], [0.5, 1.5, 2.5]]);
    }
    for flags in ["-j 1", "-j 3 --batch-size 128K"] {
        scratch
            .run(&format!("floatmill stats plain {flags}"))
            .exits(1)
            .says("3 tables, at lines 2, 20004 and 40006,");
    }
}

#[test]
fn a_histogram_reads_again_only_the_tables_that_were_good() {
    let scratch = Scratch::with(&[("log", &format!("{LOG}Step Heat\n20 1.5\n25 2.5\n3x 3.5\n"))]);
    for input in ["log", "- <log"] {
        let ran =
            scratch.run(&format!("floatmill hist --table all -c Step --bins 1 --by all {input}"));
        let ran = ran.exits(1).says("#3:13: field 1 (Step)");
        assert_eq!((ran.numbers("count"), ran.err.lines().count()), (vec![4.0], 1));
    }
}

#[test]
fn opencl_finds_the_same_tables_marks_and_empty_rows() {
    if !has_opencl() {
        return;
    }
    // The blank line ends the first block, where a device passes over it by itself.
    let gap = "1.5\n".repeat(32_767) + "25\n\n" + &"2.5\n".repeat(9);
    let scratch = Scratch::with(&[
        ("log", &long_log(20_000)),
        ("gap", &gap),
        ("grid", "nodata 0\n0 1.5 2\n3 0 4\n"),
    ]);
    for (job, words) in [
        ("log --table all", ""),
        ("log", "3 tables"),
        ("grid", ""),
        ("gap -e 'x * row'", "gap:32769"),
    ] {
        let run =
            |engine| scratch.run(&format!("floatmill stats {job} --engine {engine}")).says(words);
        let (cpu, device) = (run("cpu"), run("opencl --parse device"));
        assert_eq!((cpu.out, cpu.err), (device.out, device.err), "{job}");
    }
}

#[test]
fn wrapped_rows_and_blank_rows_cross_the_edges_of_blocks() {
    let numbers: Vec<_> = (0..210_000).map(|number| number.to_string()).collect();
    let wrapped: String = numbers.chunks(5).map(|line| line.join(" ") + "\n").collect();
    let gaps = "1.5\n\n\n".repeat(100_000);
    let scratch = Scratch::with(&[("wrapped", &wrapped), ("gaps", &gaps)]);
    for flags in ["-j 1", "-j 3 --batch-size 128K"] {
        let job = "stats wrapped wrapped --row-length 7 -e 'c6 - 7 * row' -s count,min,max";
        let ran = scratch.run(&format!("floatmill {job} {flags}")).clean();
        assert_eq!(
            ["count", "min", "max"].map(|name| ran.numbers(name)),
            [[30_000.0; 2], [5.0; 2], [5.0; 2]]
        );
        let ran = scratch.run(&format!("floatmill stats gaps --missing '' {flags}")).clean();
        assert_eq!([ran.numbers("count"), ran.numbers("missing")], [[100_000.0], [199_998.0]]);
    }
    scratch.run("floatmill stats wrapped --row-length 7 --pad").exits(2).says("--pad");
    scratch.run("floatmill stats wrapped --row-length 0").exits(2).says("--row-length");
}

#[test]
fn empty_rows_draw_a_warning_only_from_a_job_that_minds_position() {
    let scratch = Scratch::with(&[("a.csv", "a,b\n1,2\n,\n3,4\n5,6\n7,9\n,\n")]);
    scratch.run("floatmill stats a.csv -s mean,median").clean();
    for flags in
        ["-e 'a * row'", "-e 'diff(a)'", "--segment 2", "-s peak_freq", "-s slope", "--by row"]
    {
        let ran = scratch.run(&format!("floatmill stats a.csv {flags}")).exits(0);
        ran.says("a.csv:3: passed over 1 empty row").says("--missing ''");
    }
}

#[test]
fn a_word_in_a_column_that_the_job_does_not_use_does_no_harm() {
    let late = "n,v,event\n1,0.5,7\n2,1.5,8\n3,2.5,9\n4,3.5,Reset\n";
    let scratch = Scratch::with(&[("late", late), ("once", "n,v,event\n1,0.5,Reset\n2,7.5,\n")]);
    assert_eq!(
        scratch.run("floatmill stats late once -c v -s sum").clean().numbers("sum"),
        [8.0; 2]
    );
}

#[test]
fn a_last_number_that_was_cut_short_draws_a_warning_if_it_is_used() {
    let scratch = Scratch::with(&[("a", "1 2.500e-3\n2 2.510e-3\n3 2.520e-3\n4 2.53")]);
    scratch.run("floatmill stats a").exits(0).says("a:4: the last line has no line end");
    scratch.run("floatmill stats a -c 1").clean();
}

#[test]
fn an_endless_stream_with_a_bad_line_fails() {
    let scratch = Scratch::new();
    for command in ["stats", "map -o out.npy"] {
        let script =
            format!("(printf '1.5\\n2\\n3\\n4\\noops\\n'; yes 5.5) | floatmill {command} -");
        scratch.run(&script).exits(1).says("-:5:").says("--missing oops");
    }
}

#[test]
fn an_inspection_names_its_rules_on_request() {
    let scratch = Scratch::with(&[("log", LOG)]);
    assert!(!scratch.run("floatmill inspect log").out.contains("rule "));
    let ran = scratch.run("floatmill inspect log --why").exits(1);
    for line in ["  rule header-line, at line 2: ", "  rule changed-names, at line 7: "] {
        assert!(ran.out.contains(line), "{}", ran.out);
    }
    let job = Job::new([scratch.path("log")]).table(TableChoice::Last).why(true);
    let group = job.inspect().unwrap().0.groups.remove(0);
    assert!(group.rules().any(|rule| rule == "header-line"));
    assert!(group.names().eq([Some("Step"), Some("Volume")]));
}

#[test]
fn a_job_has_setters_for_marks_padding_and_wrapped_rows() {
    let scratch = Scratch::with(&[("a", "# nodata = 2\n1 2 3\n4 5 6\n7 8\n")]);
    let sums = |job: fn(Job) -> Job| {
        let mut sums = Vec::<f64>::new();
        job(Job::new([scratch.path("a")])).stats(&["sum"], |it| sums.extend(it.values)).unwrap();
        sums
    };
    assert_eq!(sums(|job| job.pad(true)), [12.0, 13.0, 9.0]);
    assert_eq!(sums(|job| job.row_length(2).auto_missing(false)), [16.0, 20.0]);
}
