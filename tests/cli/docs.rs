//! Runs the commands in the manual, and checks what it says of their results.

use std::fs;

use crate::support::{Scratch, assert_close, has_opencl, repository};

/// Runs each `sh` block of a page, in one directory. A `text` block after one is the table that a
/// terminal shows, or its first lines and then `...`.
fn follow(page: &str) -> Scratch {
    let (scratch, text) = (Scratch::like_checkout(), fs::read_to_string(repository(page)).unwrap());
    let blocks: Vec<_> = text.split("```").skip(1).step_by(2).collect();
    assert!(blocks.iter().any(|block| block.starts_with("sh\n")));
    for (index, block) in blocks.iter().enumerate() {
        let Some(script) = block.strip_prefix("sh\n") else { continue };
        let Some(shown) = blocks.get(index + 1).and_then(|next| next.strip_prefix("text\n")) else {
            scratch.run(script).clean();
            continue;
        };
        let ran = scratch.run(&format!("{} --format table", script.trim_end())).clean();
        match shown.strip_suffix("...\n") {
            Some(start) => assert!(ran.out.starts_with(start), "{script}{}", ran.out),
            None => drop(ran.prints(shown)),
        }
    }
    scratch
}

#[test]
fn the_main_job_is_clean_on_the_test_data() {
    let ran = Scratch::like_checkout().run("floatmill stats testdata/ -e 'x * 2000'").clean();
    assert_eq!(ran.numbers("missing"), [0.0; 62]);
}

#[test]
fn the_cookbook_gives_what_it_promises() {
    let scratch = follow("docs/cookbook.md");
    let saved = |name: &str| scratch.run(&format!("cat {name}")).clean();

    assert_eq!(
        scratch.read("sweep.svg"),
        fs::read_to_string(repository("docs/sweep.svg")).unwrap()
    );
    let windows = fs::read(scratch.path("windows.npy")).unwrap();
    assert!(String::from_utf8_lossy(&windows[..128]).contains("(30, 512, 2)"));

    let features = saved("features.csv");
    let days: Vec<_> = (1..=10).map(|day| format!("testdata/bearing/day{day}.csv")).collect();
    assert_eq!(features.column("file"), days);
    assert_eq!(features.numbers("vertical_peak_freq"), [30.0; 10]);
    let kurtosis = features.numbers("horizontal_kurtosis");
    assert!(kurtosis[..5].iter().all(|&value| value < -1.0) && kurtosis[9] > 5.0);
    assert!(features.numbers("horizontal_band:500-700")[4..].is_sorted());
    assert!(scratch.read("wear.svg").contains("kurtosis"));

    let spectrum = saved("spectrum.csv");
    assert_eq!(spectrum.numbers("wavelength_mean")[82], 532.0);
    assert_close(&spectrum.numbers("counts_mean")[82..83], &[1000.0], 20.0);
    assert!(scratch.read("spectrum.svg").contains("counts"));
    assert_close(&saved("peaks.csv").numbers("argmax"), &[532.0; 5], 2.0);

    let array = fs::read(scratch.path("gestures.npy")).unwrap();
    let (header, values) = array.split_at(array.len() - 4 * 64 * 3 * 4);
    let header = String::from_utf8_lossy(header);
    assert!(header.contains("<f4") && header.contains("(4, 64, 3)"), "{header}");
    let squares = values.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).powi(2));
    assert_close(&[squares.sum::<f32>().into()], &[4.0 * 63.0 * 3.0], 0.01);
    assert_eq!(saved("gestures.csv").numbers("count"), [64.0; 4]);

    let runs = saved("runs.csv");
    assert_eq!(runs.numbers("count"), [400.0; 3]);
    assert_close(&runs.numbers("mean"), &[-4200.0; 3], 1.5);
    assert_close(&runs.numbers("slope"), &[0.0; 3], 0.01);
    assert_close(&saved("pooled.csv").numbers("mean"), &[-4200.0, 300.0], 1.0);
}

/// Every time zone changes its clocks between 21:00 and 04:00, if at all.
#[test]
fn no_clock_change_skips_the_nightly_recipes() {
    let page = fs::read_to_string(repository("docs/schedules.md")).unwrap();
    let timer = page.lines().find_map(|line| line.strip_prefix("OnCalendar=")?.split(':').next());
    let cron = page.lines().find_map(|line| line.split_once(" * * * ")?.0.split(' ').nth(1));
    for hour in [timer, cron] {
        assert!((4..21).contains(&hour.unwrap().parse::<u32>().unwrap()), "{hour:?}");
    }
}

#[test]
fn the_commands_on_statistics_groups_values_and_expressions_run() {
    for page in ["docs/statistics.md", "docs/groups.md", "docs/values.md", "docs/expressions.md"] {
        follow(page);
    }
}

#[test]
fn the_page_on_archives_shows_what_its_commands_print() {
    follow("docs/archives.md");
}

#[test]
fn opencl_commands_on_kernels_run() {
    if has_opencl() {
        assert_eq!(follow("docs/kernels.md").list("sums").len(), 10);
    }
}

#[test]
fn the_page_on_spectra_shows_what_its_commands_print() {
    let array = fs::read(follow("docs/spectra.md").path("spectrogram.npy")).unwrap();
    assert!(String::from_utf8_lossy(&array[..128]).contains("(61, 33, 1)"));
}

#[test]
fn the_recipes_for_fits_give_what_they_promise() {
    let scratch = follow("docs/fit.md");
    let saved = |name: &str| scratch.run(&format!("cat {name}")).clean();
    assert_close(&saved("peaks.csv").numbers("centre"), &[532.0; 5], 0.2);
    assert_close(&saved("peaks.csv").numbers("width"), &[9.0; 5], 0.2);
    let network = saved("network.csv");
    assert_close(&network.numbers("r2"), &[0.996], 0.0005);
    let squares = saved("predicted.csv").numbers("error").iter().map(|error| error * error).sum();
    assert_close(&[squares], &network.numbers("rss"), 1e-6);
}
