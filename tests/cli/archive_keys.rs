//! Keys, fields, settings, times, segments and grids on the members of archives.

use std::time::Duration;

use crate::packing::{each_archive, xz, zip};
use crate::support::Scratch;

/// A logger's file, with a setting, a time, a state and a reading every two seconds.
fn log(number: usize, rows: usize) -> Vec<u8> {
    let row = |row: usize| {
        let (minute, second) = (row / 30, row % 30 * 2);
        let time = format!("2024-01-05T{:02}:{:02}:{second:02}", minute / 60, minute % 60);
        format!("{time},{},{}.5\n", ["on", "off"][row % 2], row * (number + 3) % 17)
    };
    let rows: String = (0..rows).map(row).collect();
    format!("# Material: alloy {}\nwhen,state,v\n{rows}", number % 2).into_bytes()
}

/// In natural order. One has several blocks, and one is compressed.
fn logs() -> [(&'static str, Vec<u8>); 6] {
    [
        ("T2/r1.csv", log(0, 40)),
        ("T2/r2.csv", log(1, 6000)),
        ("T2/r10.csv.xz", xz(&log(2, 50))),
        ("T10/r1.csv", log(3, 40)),
        ("T10/r2.csv", log(4, 33)),
        ("T10/r3.csv", log(5, 64)),
    ]
}

const JOBS: [&str; 9] = [
    "stats --fields 'T{T}/r{n}.csv' -e 'w = v * T + n' -s mean",
    "stats --fields 'T{T}/*' --by T -s mean --across mean,sem",
    "stats --by dir,state -s count,mean",
    r#"stats --by 'meta("Material")' -s max,sd"#,
    "stats -c when -s min,max",
    "stats --by 'dir,hour = floor(when, 1h)' -s count,mean",
    "stats --segment 32 --step 16 -s rms,median",
    "stats --axis when --grid 45s --by dir,axis -s count,mean",
    "hist --by dir --bins 3 --range 0:18",
];

/// Gives `check` each job on each archive, and what it must print, which the folder tells.
fn for_each_job(jobs: &[&str], check: impl Fn(&Scratch, &str, &str)) {
    let (scratch, archives) = (Scratch::new(), each_archive(&logs()));
    logs().iter().for_each(|(name, text)| scratch.write(format!("folder/{name}"), text));
    archives.iter().for_each(|(name, archive)| scratch.write(name, archive));
    // A state trusts a tar only once it is this old.
    std::thread::sleep(Duration::from_millis(50));
    for job in jobs {
        let expected = scratch.run(&format!("floatmill {job} folder")).clean().out;
        assert!(expected.lines().count() > 2, "{job}");
        for (name, _) in &archives {
            check(&scratch, &format!("floatmill {job} {name}"), &expected.replace("folder", name));
        }
    }
}

#[test]
fn members_give_what_the_unpacked_files_do() {
    let others = [
        "map --all-columns --fields 'T{T}/r{n}.csv' --where 'row < 3'",
        "map --axis when --grid 45s",
        "hist --by dir --bins 3",
    ];
    for_each_job(&[JOBS.as_slice(), &others].concat(), |scratch, job, expected| {
        scratch.run(&format!("{job} -j 3 --batch-size 1")).clean().prints(expected);
    });
}

#[test]
fn shards_of_members_merge_and_their_states_are_reused() {
    for_each_job(&JOBS, |scratch, job, expected| {
        for expected_cached in [0, 6] {
            let cached = (0..2).map(|shard| {
                let flags = format!("--shard {shard}/2 --state {shard}.state --report r.json");
                scratch.run(&format!("{job} {flags}")).clean();
                scratch.json("r.json")["files"]["cached"].as_u64().unwrap()
            });
            assert_eq!(cached.sum::<u64>(), expected_cached, "{job}");
            scratch.run("floatmill merge 0.state 1.state").clean().prints(expected);
        }
        scratch.run("rm 0.state 1.state").clean();
    });
}

#[test]
fn a_state_tells_equal_members_apart_by_their_fields() {
    let scratch = Scratch::new();
    ["T1.zip", "T2.zip"].iter().for_each(|name| scratch.write(name, zip(&[("r", "5\n")])));
    let job = "floatmill stats T*.zip --fields 'T{T}.zip/r' -e 'x * T' --state s --report r.json";
    let run = |fields: [f64; 2], cached: u64| {
        let ran = scratch.run(job).clean();
        assert_eq!(ran.numbers("T"), fields);
        assert_eq!(ran.numbers("max"), fields.map(|field| 5.0 * field));
        assert_eq!(scratch.json("r.json")["files"]["cached"], cached);
    };
    run([1.0, 2.0], 0);
    run([1.0, 2.0], 2);
    scratch.run("mv T2.zip T3.zip").clean();
    run([1.0, 3.0], 1);
}

#[test]
fn a_state_sees_that_a_renamed_folder_has_changed_a_field() {
    let scratch = Scratch::with(&[("T1/r", "5\n")]);
    std::thread::sleep(Duration::from_millis(50));
    let job = "floatmill stats . --fields 'T{T}/r' --state ../s";
    assert_eq!(scratch.run(&format!("cd T1; {job}")).clean().numbers("T"), [1.0]);
    assert_eq!(scratch.run(&format!("mv T1 T2; cd T2; {job}")).clean().numbers("T"), [2.0]);
}
