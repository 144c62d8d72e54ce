//! Seeded keyed jobs give the same bytes for any threads, batch size, engine and shards.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::{Scratch, has_opencl};

/// Files of no rows up to three blocks. `run` changes seldom and `cell` at every row.
fn files(rng: &mut Rng) -> Scratch {
    let scratch = Scratch::new();
    for (file, rows) in [7000, 0, 1, 40, 3500, 300].into_iter().enumerate() {
        let mut text = format!("# Batch: b{}\nt,run,cell,label,v\n", rng.u8(..2));
        let (mut run, mut second) = (0, rng.u32(..5000));
        for _ in 0..rows {
            run += u32::from(rng.u32(..400) == 0);
            second += rng.u32(1..9);
            let clock = [second / 3600, second / 60 % 60, second % 60].map(|it| format!("{it:02}"));
            let [cell, v] = [f64::from(rng.i32(-40..40)) / 4.0, rng.f64() * 1e3]
                .map(|value| if rng.u8(..50) == 0 { "nan".to_owned() } else { value.to_string() });
            let label = rng.choice(["idle", "step 2", "step 10"]).unwrap();
            writeln!(text, "2024-02-29T{},{run},{cell},{label},{v}", clock.join(":")).unwrap();
        }
        scratch.write(format!("d/p{}/T{}_{file}.csv", file % 2, rng.u8(..3)), text);
    }
    scratch
}

const NUMERIC_KEYS: [&str; 6] = ["file", "dir", "T", "run", "cell", "k = floor(v, 0.7) % 7"];
const OTHER_KEYS: [&str; 3] = ["label", "meta(\"Batch\")", "hour = floor(t, 1h)"];

/// A job that a state can hold.
fn job(rng: &mut Rng, keys: &[&str]) -> String {
    let count = rng.usize(1..4);
    let mut keys = rng.choose_multiple(keys.iter().copied(), count);
    rng.shuffle(&mut keys);
    let command = match rng.u8(..5) {
        0 => "hist --bins 5 --range 0,900",
        1 if !keys.contains(&"file") => "stats -s mean,median --across mean,sem,p25",
        2 if keys.contains(&"file") => "stats -s p10,sum,centroid",
        2 | 3 => "stats -s count,missing,sum,sd,kurtosis,min,first,last",
        _ => "stats -s argmax,integral,slope --axis 'row / 3' --wide",
    };
    let filter = rng.choice(["", "--where 'v > 100'", "--where 'v < mean(v)'"]).unwrap();
    format!("{command} d --fields 'T{{T}}_*' --by '{}' -e 'w = v / 3' {filter}", keys.join(","))
}

#[track_caller]
fn assert_alike(scratch: &Scratch, job: &str, ways: &[String]) {
    let expected = scratch.run(&format!("floatmill {job} -q --engine cpu -j 1")).clean();
    assert!(expected.out.lines().count() > 1, "{job}");
    for way in ways {
        let found = scratch.run(&way.replace("$job", &format!("floatmill {job} -q"))).clean();
        let differing = found.out.lines().zip(expected.out.lines()).find(|(a, b)| a != b);
        assert!(found.bytes == expected.bytes, "{job}: {way}: {differing:?}");
    }
}

fn resources(rng: &mut Rng) -> String {
    format!("-j {} --batch-size {}K", rng.u8(2..9), 1 << rng.u8(..11))
}

#[test]
fn threads_batches_states_and_shards_change_no_byte() {
    let mut rng = Rng::with_seed(11);
    let scratch = files(&mut rng);
    for _ in 0..20 {
        let (job, count) =
            (job(&mut rng, &[&NUMERIC_KEYS[..], &OTHER_KEYS].concat()), rng.u8(2..4));
        let shard = |index| format!("$job --shard {index}/{count} --state {index}.shard >out\n");
        let shards: String = (0..count).map(shard).collect();
        let ways = [
            format!("FLOATMILL_ISA=portable $job {}", resources(&mut rng)),
            format!("$job --state s {} >/dev/null; $job --state s; rm s", resources(&mut rng)),
            format!("{shards}floatmill merge -q *.shard; rm *.shard"),
        ];
        assert_alike(&scratch, &job, &ways);
    }
}

#[test]
fn threads_batches_and_memory_change_no_byte_of_segments_grids_and_pooled_quantiles() {
    let mut rng = Rng::with_seed(12);
    let scratch = files(&mut rng);
    for _ in 0..4 {
        let segments = format!("--segment {} --step {}", rng.u32(2..3000), rng.u32(50..900));
        let grid = format!("--axis t --grid {}s", rng.u32(1..60));
        for job in [
            format!("stats d -c v {segments} -s sum,sd,median,centroid"),
            format!("stats d -c v {segments} --by dir,label -s sum,p30"),
            format!("map d -c v,label {segments} --where 'v > 50'"),
            format!("stats d -c v {grid} --by axis -s mean,sd"),
            format!("stats d -c v --by {} -s median,p99", rng.choice(["cell", "label"]).unwrap()),
        ] {
            let way = format!("$job {} --memory 16M", resources(&mut rng));
            assert_alike(&scratch, &job, &[way]);
        }
    }
}

#[test]
fn opencl_changes_no_byte() {
    if !has_opencl() {
        return;
    }
    let mut rng = Rng::with_seed(13);
    let scratch = files(&mut rng);
    // A device parses only files of bare numbers.
    scratch.run("sed -i -E '2,$ s/^[^,]*,([^,]*,[^,]*),[^,]*/\\1/' d/p0/*").clean();
    let histograms = "hist d --bins 5 --range 0,900 -c v --by run".to_owned();
    let jobs: Vec<_> = (0..6).map(|_| job(&mut rng, &NUMERIC_KEYS)).chain([histograms]).collect();
    for job in jobs {
        let way = |parse| {
            format!("$job --engine opencl --parse {parse} {} --report r", resources(&mut rng))
        };
        assert_alike(&scratch, &job, &["host", "device"].map(way));
        let rows = &scratch.json("r")["rows"];
        assert!(rows["opencl"].as_u64().unwrap() > 7000, "{job}: {rows}");
    }
}
