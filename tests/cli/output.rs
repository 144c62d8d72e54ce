//! Shapes of results, and text that must stay text. tests/python opens the binary formats.

use crate::support::Scratch;

fn pair() -> Scratch {
    Scratch::with(&[("d/p/a", "u,v\n1,10\n3,30\n"), ("d/q/b", "u,v\n5,50\n7,\n")])
}

#[test]
fn each_grouping_has_its_own_first_field() {
    let scratch = pair();
    let sums = |flags: &str| scratch.run(&format!("floatmill stats d -s sum {flags}")).clean();
    sums("-c u").prints("file,column,sum\nd/p/a,u,4.0\nd/q/b,u,12.0\n");
    sums("-c u --by dir").prints("dir,column,sum\nd/p,u,4.0\nd/q,u,12.0\n");
    sums("-c u --by row").prints("row,column,sum\n0,u,6.0\n1,u,10.0\n");
    sums("-c u --by all").prints("column,sum\nu,16.0\n");
    sums("--wide").prints("file,u_sum,v_sum\nd/p/a,4.0,40.0\nd/q/b,12.0,50.0\n");
}

#[test]
fn expressions_name_their_results() {
    let scratch = pair();
    let map = |flags: &str| scratch.run(&format!("floatmill map d/q {flags}")).clean();
    map("-e 'each * k' --param k=2").prints("file,u,v\nd/q/b,10.0,100.0\nd/q/b,14.0,\n");
    map("-e 's = u + c2' -e 's + row' --where 'v > 0'").prints("file,s,s + row\nd/q/b,55.0,55.0\n");
}

#[test]
fn the_extension_picks_the_format() {
    let scratch = pair();
    for (name, expected) in [
        ("out.tsv", "column\tcount\tsd\nv\t1\t\n"),
        ("out.jsonl", "{\"column\":\"v\",\"count\":1,\"sd\":null}\n"),
    ] {
        let job = format!("floatmill stats d/q -c v --by all -s count,sd -o {name}");
        scratch.run(&job).clean().prints("");
        assert_eq!(scratch.read(name), expected);
    }
    scratch.run("floatmill stats d -o out.xlsx").exits(2).says("--format");
    scratch.run("floatmill stats d -o out.npy").exits(2).says("npy");
}

#[test]
fn a_file_that_does_not_fit_the_table_or_the_stack_is_named() {
    let scratch = pair();
    scratch.write("narrow", "u\n1\n");
    scratch.write("short", "u,v\n1,2\n");
    scratch.run("floatmill map d/p narrow").exits(1).says("error: narrow").lists(&["d/p/a"; 2]);
    scratch.run("floatmill map d short --stack -o out.npy").exits(1).says("error: short");
    scratch.run("floatmill map d narrow short -o out.npz").clean();
}

#[test]
fn outputs_that_would_share_a_name_are_exit_2() {
    let scratch = Scratch::with(&[("p/a", "1\n"), ("q/a", "2\n")]);
    scratch.run("floatmill map p q -o out/").exits(2).says("out/a.npy");
    scratch.run("floatmill map p -e 'a = x' -e 'a = 2 * x'").exits(2).says("`a`");
}

#[test]
fn a_spreadsheet_finds_no_formula_in_csv() {
    let scratch = Scratch::with(&[("=1+1", "+x,@sum\n-1.0,2.0\n")]);
    scratch.run("floatmill map =1+1").clean().prints("file,'+x,'@sum\n'=1+1,-1.0,2.0\n");
    let stats = scratch.run("floatmill stats =1+1 -s min").clean();
    stats.prints("file,column,min\n'=1+1,'+x,-1.0\n'=1+1,'@sum,2.0\n");
}

#[test]
fn control_bytes_never_reach_the_terminal() {
    let bad = format!("{}\x1b[2J\n1\n", "1\n".repeat(500));
    let scratch = Scratch::with(&[("d/\x1b[31mred", "1\n"), ("d/two\nlines", &bad)]);
    for job in ["stats d --format table", "map d --format table", "inspect d"] {
        let ran = scratch.run(&format!("floatmill {job}")).exits(1).says("d/two\\nlines:501:");
        assert!(ran.out.contains("\\x1b[31mred"), "{}", ran.out);
        assert!(!ran.out.contains('\x1b') && !ran.err.contains('\x1b'), "{job}");
    }
}

#[test]
fn help_completions_and_the_manual_know_the_flags() {
    let scratch = Scratch::new();
    let shown = |job: &str| scratch.run(&format!("floatmill {job}")).clean().out;
    assert!(shown("stats -h").contains("Examples:") && !shown("stats -h").contains("--transfer"));
    for job in ["stats --help", "completions bash", "completions zsh", "completions fish", "man"] {
        assert!(shown(job).contains("transfer"), "{job}");
    }
}

#[test]
fn compression_is_refused_for_any_format_but_parquet() {
    let scratch = Scratch::with(&[("file", "1\n2\n")]);
    let refused = scratch.run("floatmill map file -o out.arrow --compression zstd");
    refused.exits(2).says("--compression is for Parquet");
    assert!(!scratch.path("out.arrow").exists());
}

#[test]
fn a_submitted_job_gives_its_merge_the_flags_of_its_outputs() {
    let job = "stats file -o a.parquet --compression zstd --plot a.svg --log y";
    let scratch = Scratch::with(&[("file", "1\n2\n")]);
    let ran = scratch.run(&format!("floatmill submit --shards 1 --work-dir w --dry-run -- {job}"));
    let scripts = ran.exits(0).out;
    let (shard, merge) = scripts.split_once(" merge ").unwrap();
    for flag in ["--compression=zstd", "--log=y"] {
        assert!(merge.contains(flag) && !shard.contains(flag), "{flag}: {scripts}");
    }
}
