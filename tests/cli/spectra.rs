//! `floatmill spectrum`: its messages, its plots, and the same bytes however it runs.

use std::fmt::Write;

use fastrand::Rng;
use floatmill::{Column, Command, Job};

use crate::support::{Scratch, assert_close, has_opencl};

/// Files of these many rows, at 100 Hz. `run` changes seldom, and `b` has a few gaps.
fn recordings(lengths: &[usize]) -> Scratch {
    let (scratch, mut rng) = (Scratch::new(), Rng::with_seed(1));
    for (file, &rows) in lengths.iter().enumerate() {
        let mut text = "t,run,a,b\n".to_owned();
        for row in 0..rows {
            let time = row as f64 / 100.0;
            let a = (time * 25.0 * std::f64::consts::TAU).sin() + rng.f64();
            let b = if row % 5000 == 4999 { f64::NAN } else { rng.f64() };
            writeln!(text, "{time:.2},{},{a:.6},{b:.6}", row / 3000).unwrap();
        }
        scratch.write(format!("d/p{}/{file}.csv", file % 2), text);
    }
    scratch
}

/// Its segments suit a device if `is_power_of_two`.
fn job(rng: &mut Rng, is_power_of_two: bool) -> String {
    let length = if is_power_of_two { 1 << rng.u32(4..12) } else { rng.usize(2..2000) };
    let step = rng.usize(length / 4 + 1..2 * length);
    let by = rng.choice(["file", "dir", "all", "file,segment", "run", "file,run"]).unwrap();
    let more = rng.choice(["", "--axis t", "--where 'a > -0.9'", "-e 'a - mean(a)'"]).unwrap();
    let columns = if more.starts_with("-e") { "" } else { "-c a,b" };
    format!("floatmill spectrum d {columns} --segment {length} --step {step} --by {by} {more}")
}

#[test]
fn threads_batches_instruction_sets_states_and_shards_change_no_byte() {
    let (scratch, mut rng) = (recordings(&[16_000, 0, 2100, 7000]), Rng::with_seed(2));
    for round in 0..12 {
        let job = job(&mut rng, round % 3 > 0);
        let expected = scratch.run(&format!("{job} -j 1 --engine cpu")).exits(0);
        assert!(expected.out.lines().count() > 2, "{job}");
        let isa = rng.choice(["portable", "avx2"]).unwrap();
        let split = format!("FLOATMILL_ISA={isa} {job} -j 5 --batch-size 128K --memory 16M");
        assert_eq!(scratch.run(&split).exits(0).prints(&expected.out).err, expected.err, "{job}");
        let shard = |index| format!("{job} --shard {index}/2 --state {index}.state -q >out");
        let merge = format!("{}; {}; floatmill merge *.state; rm *.state", shard(0), shard(1));
        scratch.run(&merge).exits(0).prints(&expected.out);
    }
}

#[test]
fn opencl_changes_no_byte() {
    if !has_opencl() {
        return;
    }
    let (scratch, mut rng) = (recordings(&[34_000, 0, 2100, 7000]), Rng::with_seed(3));
    // The longest segment does not fit a GPU's local memory.
    let extremes = [4, 32_768].map(|it| format!("floatmill spectrum d -c a --segment {it}"));
    let others: Vec<_> = (0..5).map(|_| job(&mut rng, true)).collect();
    for job in extremes.into_iter().chain(others) {
        let expected = scratch.run(&format!("{job} --engine cpu")).exits(0);
        let flags = ["", "-j 3 --batch-size 128K", "--transfer pageable --work-group 7"];
        let flags = rng.choice(flags).unwrap();
        let ran = scratch.run(&format!("{job} --engine opencl {flags} --report r.json")).exits(0);
        assert_eq!(ran.prints(&expected.out).err, expected.err, "{job}");
        assert!(scratch.json("r.json")["rows"]["opencl"].as_u64().unwrap() > 30_000, "{job}");
    }
}

#[test]
fn what_is_left_out_is_counted() {
    let scratch = recordings(&[10_000, 50]);
    let ran = scratch.run("floatmill spectrum d -c a,b --segment 100").exits(0);
    ran.says("0.csv: segments left out for a missing")
        .says("2 of 100 in `b`")
        .says("1.csv: has too few");
    let ran =
        scratch.run("floatmill spectrum d/p0 -c a --segment 128 --by run --report r.json").clean();
    assert_eq!(ran.numbers("run").last(), Some(&3.0));
    assert!(scratch.read("r.json").contains("a key changes within them: 3"));
    scratch.run("floatmill spectrum d/p0 -c a --by run").says("give a short --segment");
}

#[test]
fn an_uneven_axis_fails_with_a_grid_that_helps() {
    let scratch = recordings(&[1000]);
    let job = "floatmill spectrum gap.csv -c a --axis t --segment 200";
    scratch.run(&format!("sed 500,503d d/p0/0.csv >gap.csv; {job}")).exits(1).says("--grid 0.01 ");
    let ran = scratch.run(&format!("{job} --grid 0.01")).clean();
    let (frequencies, densities) = (ran.numbers("frequency"), ran.numbers("a"));
    let peak = (0..densities.len()).max_by(|&a, &b| densities[a].total_cmp(&densities[b]));
    assert_close(&[frequencies[peak.unwrap()]], &[25.0], 1e-9);
}

#[test]
fn a_file_on_other_frequencies_than_its_group_fails_alone() {
    let scratch = recordings(&[400, 300]);
    let alone = scratch.run("floatmill spectrum d/p0 -c a --by all").clean();
    let ran = scratch.run("floatmill spectrum d -c a --by all").exits(1);
    ran.says("1.csv: has 300 rows").says("--segment 300").prints(&alone.out);
    scratch.run("floatmill spectrum d -c a -o all.npy").exits(1).says("the array's first file");
    scratch.run("floatmill spectrum d -c a").clean();
    scratch.run("awk -F, -v OFS=, 'NR > 1 { $1 *= 2 } 1' d/p1/1.csv >d/slow.csv").clean();
    let ran = scratch.run("floatmill spectrum d -c a --by all --axis t --segment 64").exits(1);
    ran.says("slow.csv: is sampled at 50 Hz").says("--grid 0.01");
}

#[test]
fn jobs_that_make_no_sense_are_refused_before_any_file_is_read() {
    let scratch = Scratch::new();
    for (flags, words) in [
        ("--by row", "--by file,segment"),
        ("--segment 1", "of 2 or more"),
        ("--axis t --rate 5", "the rate comes from --axis"),
        ("--by 'frequency = x'", "frequency"),
        ("--step 5", "--segment"),
    ] {
        scratch.run(&format!("floatmill spectrum absent {flags}")).exits(2).says(words).prints("");
    }
}

#[test]
fn a_plot_has_curves_or_spectrograms() {
    let scratch = recordings(&[2000, 2000]);
    let job = "floatmill spectrum d -c a --segment 64 -o /dev/null --format csv";
    scratch.run(&format!("{job} --plot c.svg; {job} --by file,segment --plot s.svg")).clean();
    let (curves, maps) = (scratch.read("c.svg"), scratch.read("s.svg"));
    assert!(curves.contains("power density") && curves.contains("p1/1.csv"));
    assert!(maps.contains(">row<") && maps.contains("1.csv: a"));
}

#[test]
fn the_library_gives_the_same_table() {
    let scratch = recordings(&[300]);
    let job = Job::new([scratch.path("d")]).columns(["a"]).segment(64).step(16).rate(100.0);
    let (table, _) = job.collect(Command::Spectrum).unwrap();
    let ran = scratch.run("floatmill spectrum d -c a --segment 64 --step 16 --rate 100").clean();
    assert!(matches!(table.column("a"), Some(Column::Number(found)) if found == ran.numbers("a")));
}
