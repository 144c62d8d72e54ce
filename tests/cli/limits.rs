//! Very wide, very long and very deep input, and `--memory`.

use crate::support::{Scratch, table};

#[test]
fn a_hundred_thousand_columns_are_read() {
    let row = |first: u32| (first..first + 100_000).map(|n| format!("{n}.5")).collect::<Vec<_>>();
    let scratch =
        Scratch::with(&[("wide", &format!("{}\n{}\n", row(0).join(","), row(2).join(",")))]);
    let means = scratch.run("floatmill stats wide -s mean").clean().column("mean");
    assert!(means == row(1));
}

#[test]
fn an_endless_line_is_refused() {
    let endless = "{ printf '1\\n2\\n'; yes 1234567 | tr -d '\\n'; } 2>/dev/null";
    let ran = Scratch::new().run(&format!("{endless} | floatmill stats -"));
    ran.exits(1).says("line length limit");
}

#[test]
fn each_limit_is_refused_by_name() {
    let scratch = Scratch::with(&[
        ("token", &format!("{}0.{}\n1\n", "1\n".repeat(20), "1".repeat(5000))),
        ("columns", &"1 ".repeat(1_000_001)),
        ("small", "1\n"),
    ]);
    scratch.run("floatmill stats token").exits(1).says("token:21:").says("limit");
    scratch.run("floatmill stats columns").exits(1).says("limit of 1000000 columns");
    let deep = format!("{}x{}", "(".repeat(5000), ")".repeat(5000));
    scratch.run(&format!("floatmill stats small -e '{deep}'")).exits(2).says("256");
}

#[test]
fn ratios_of_squares_that_leave_the_range_of_floats_are_undefined() {
    for exponent in [200, -200] {
        let text = format!("1e{exponent}\n-1e{exponent}\n3e{exponent}\n");
        let ran = Scratch::with(&[("file", &text)])
            .run("floatmill stats file -q --by all --axis x -s crest,skew,kurtosis,corr,slope");
        ran.clean().prints("column,crest,skew,kurtosis,corr,slope\nc1,,,,,\n");
    }
}

#[test]
fn little_memory_changes_no_result() {
    let scratch = Scratch::with(&[("d/a", &table(1, 30_000, 2)), ("d/b", &table(2, 9_001, 2))]);
    for job in [
        "stats d -s median,p1,p99.9",
        "stats d -s median,p1,p99.9 --by all",
        "stats - -s median <d/a",
        "stats d -e 'abs(x - median(x)) / sd(y)'",
        "map d",
    ] {
        let roomy = scratch.run(&format!("floatmill {job}")).clean();
        let tight = scratch.run(&format!("floatmill {job} --memory 64K")).clean();
        assert!(roomy.out == tight.out, "{job}");
    }
}

#[test]
fn what_needs_a_whole_file_is_refused_past_the_memory_limit() {
    let scratch = Scratch::with(&[("long", &table(1, 40_000, 1)), ("short", "1\n2\n1\n2\n")]);
    let spectra = scratch.run("floatmill stats long short -s peak_freq --memory 64K");
    spectra.exits(2).says("error: long").says("--memory");
    let fitting = scratch.run("floatmill stats short -s peak_freq --memory 64K");
    fitting.clean().prints("file,column,peak_freq\nshort,c1,0.5\n");
    scratch.run("floatmill stats long --by row --memory 64K").exits(2).says("--memory");
}

#[test]
fn a_folder_of_outputs_needs_few_descriptors() {
    let scratch = Scratch::new();
    (0..300).for_each(|file| scratch.write(format!("in/{file}"), format!("{file}\n")));
    scratch.run("ulimit -n 24; floatmill map in -j 2 --engine cpu -o out/ --format csv").clean();
    assert_eq!(scratch.list("out").len(), 300);
    assert_eq!(scratch.read("out/299.csv"), "c1\n299.0\n");
}
