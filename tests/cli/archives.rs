//! Zips and tars, read as folders.

use std::io::Write;

use tar::EntryType;

use crate::packing::{
    ZipEntry, bzip2, each_archive, gzip, long_zstd, tar, tar_entry, xz, zip, zip_of, zstd,
};
use crate::support::{Scratch, has_opencl, table};

/// In natural order: a file of several blocks, an empty one, a compressed one and small ones.
fn mixed_members() -> Vec<(String, Vec<u8>)> {
    let mut members = vec![
        ("big".to_owned(), table(0, 20_000, 2).into_bytes()),
        ("empty".to_owned(), Vec::new()),
        ("packed.gz".to_owned(), gzip(b"1 2\n")),
    ];
    members.extend((0..12).map(|file| (format!("sub/r{file}"), table(file, 30, 2).into_bytes())));
    members
}

/// Holds each job on each archive to the same job on the unpacked folder.
fn assert_like_a_folder(archives: &[(&str, Vec<u8>)], jobs: &[&str]) {
    let scratch = Scratch::new();
    mixed_members().iter().for_each(|(name, text)| scratch.write(format!("folder/{name}"), text));
    archives.iter().for_each(|(name, archive)| scratch.write(name, archive));
    for job in jobs {
        let expected = scratch.run(&format!("floatmill {job} folder")).clean().out;
        assert!(expected.contains("folder/sub/r11"), "{job}");
        for (name, _) in archives {
            let found = scratch.run(&format!("floatmill {job} {name}")).clean().out;
            assert!(found == expected.replace("folder", name), "{job} {name}");
        }
    }
}

#[test]
fn every_command_reads_an_archive_as_it_does_the_folder() {
    let jobs = [
        "stats -s count,mean,sd,median -j 1",
        "stats -e 'x * row' -j 4 --batch-size 1 --memory 64K",
        "hist --bins 3 --by file -j 3",
        "map --io mmap",
    ];
    assert_like_a_folder(&each_archive(&mixed_members()), &jobs);
}

#[test]
fn opencl_reads_an_archive_as_it_does_the_folder() {
    if has_opencl() {
        let jobs = ["stats --engine opencl --parse device -j 3 --memory 1M"];
        assert_like_a_folder(&each_archive(&mixed_members()), &jobs);
    }
}

#[test]
fn a_tar_may_have_any_compression() {
    let tar = tar(&mixed_members());
    let archives = [
        ("a.tar.zst", long_zstd(&tar, 30)),
        ("a.tar.bz2", bzip2(&tar)),
        ("A.TXZ", xz(&tar)),
        ("misnamed.tar", [gzip(&tar), vec![0; 100]].concat()),
    ];
    assert_like_a_folder(&archives, &["stats"]);
}

fn zip_lzma(text: &[u8], marks_end: bool) -> Vec<u8> {
    let options = lzma_rust2::LzmaOptions::with_preset(0);
    let header = [&[9, 20, 5, 0, options.get_props()], &options.dict_size.to_le_bytes()[..]];
    let mut encoder =
        lzma_rust2::LzmaWriter::new_no_header(header.concat(), &options, marks_end).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_zip_may_mix_methods() {
    let scratch = Scratch::new();
    for rows in [0, 1, 7, 3000] {
        let text = table(rows as u64, rows, 1).into_bytes();
        let methods = [
            (0, 0, text.clone()),
            (12, 0, bzip2(&text)),
            (14, 2, zip_lzma(&text, true)),
            (14, 0, zip_lzma(&text, false)),
            (93, 0, zstd(&text)),
            (95, 0, xz(&text)),
        ];
        let entries = methods.map(|(method, flags, packed)| ZipEntry {
            method,
            flags,
            packed,
            ..ZipEntry::stored(format!("{method}-{flags}"), &text)
        });
        scratch.write("a.zip", zip_of(entries));
        let ran = scratch.run("floatmill stats a.zip -s count").clean();
        assert_eq!(ran.numbers("count"), [rows as f64; 6]);
    }
}

#[test]
fn a_zip_is_in_natural_order_and_a_tar_in_its_own() {
    let scratch = Scratch::new();
    for (name, archive) in each_archive(&["r10", "r2.txt", "r2/a"].map(|name| (name, "1\n"))) {
        scratch.write(name, archive);
    }
    let zipped = ["a.zip/r2/a", "a.zip/r2.txt", "a.zip/r10"];
    scratch.run("floatmill stats a.zip").clean().lists(&zipped);
    scratch.run("floatmill stats a.tar").clean().lists(&[
        "a.tar/r10",
        "a.tar/r2.txt",
        "a.tar/r2/a",
    ]);
    scratch.run("floatmill stats a.tgz").clean().lists(&[
        "a.tgz/r10",
        "a.tgz/r2.txt",
        "a.tgz/r2/a",
    ]);
}

#[test]
fn an_archive_on_a_walk_is_read_only_when_asked_for() {
    for (name, archive) in each_archive(&[("m.txt", "1\n"), ("m.csv", "1\n")]) {
        let scratch = Scratch::with(&[("d/z.txt", "2\n")]);
        scratch.write(format!("d/{name}"), archive);
        let skipped = scratch.run("floatmill stats d").exits(0).lists(&["d/z.txt"]);
        skipped.says(&format!("warning: d/{name}: skipped: an archive; --archives reads it"));
        scratch.run("floatmill stats d --include '*.txt'").clean().lists(&["d/z.txt"]);
        let opened = scratch.run("floatmill stats d --archives --include '*.txt'").clean();
        opened.lists(&[&format!("d/{name}/m.txt"), "d/z.txt"]);
        scratch.run("floatmill stats d --archives --exclude 'a.*'").clean().lists(&["d/z.txt"]);
    }
}

#[test]
fn members_are_chosen_as_files_are() {
    let members = [".git/a", "day1/.b", "day1/c.csv", "day1/old/d", "day2/e"].map(|it| (it, "1\n"));
    for (name, archive) in each_archive(&members) {
        let scratch = Scratch::new();
        scratch.write(name, archive);
        for (flags, expected) in [
            ("", "day1/c.csv day1/old/d day2/e"),
            ("--hidden --exclude day2", ".git/a day1/.b day1/c.csv day1/old/d"),
            ("--include '*.csv'", "day1/c.csv"),
            ("--include 'day2/*'", "day2/e"),
            ("--include 'a.*/day2/*'", "day2/e"),
            ("--exclude day1/old", "day1/c.csv day2/e"),
        ] {
            let files =
                scratch.run(&format!("floatmill stats {name} {flags}")).clean().column("file");
            assert_eq!(
                files.join(" ").replace(&format!("{name}/"), ""),
                expected,
                "{name} {flags}"
            );
        }
    }
}

#[test]
fn only_a_lone_path_is_opened_without_the_name_of_an_archive() {
    for (_, archive) in each_archive(&[("m", "1\n")]) {
        let scratch = Scratch::with(&[("text.tar", "2\n"), ("text.zip", "3\n")]);
        scratch.write("download", archive);
        scratch.run("floatmill stats download").clean().lists(&["download/m"]);
        let several = scratch.run("floatmill stats download text.tar text.zip").exits(1);
        several.says("archive, which is opened only").lists(&["text.tar", "text.zip"]);
        scratch.run("cat download | floatmill stats -").exits(1).says("as a file on disk");
    }
}

#[test]
fn a_workbook_is_not_taken_for_an_archive() {
    let scratch = Scratch::new();
    scratch.write("a.xlsx", zip(&[("[Content_Types].xml", "<Types/>"), ("xl/numbers", "1\n")]));
    scratch.run("floatmill stats a.xlsx").exits(1).says("a.xlsx: a spreadsheet");
}

#[test]
fn no_name_leads_an_output_out_of_its_folder() {
    let scratch = Scratch::new();
    let absolute = scratch.path("absolute").into_os_string().into_string().unwrap();
    let names = ["../up", "a/../../../further", &absolute, "./b//c", ".."];
    for (name, archive) in each_archive(&names.map(|name| (name, "1\n"))) {
        scratch.write(name, archive);
        scratch.run(&format!("floatmill map {name} --hidden -o deep/er/out/ --format csv")).clean();
        let found = scratch.run("find . -name '*.csv' | LC_ALL=C sort; rm -r deep").clean();
        let mut expected = ["/__/up", "/a/__/__/__/further", &absolute, "/b/c", "/__"]
            .map(|inside| format!("./deep/er/out{inside}.csv\n"));
        expected.sort();
        found.prints(&expected.concat());
    }
}

#[test]
fn names_in_other_conventions_are_read() {
    let scratch = Scratch::new();
    scratch.write("a.zip", zip(&[(&b"dos\\caf\x82"[..], "1\n"), ("µ".as_bytes(), "2\n")]));
    scratch.run("floatmill stats a.zip").clean().lists(&["a.zip/dos/café", "a.zip/µ"]);
    let long = "long/".repeat(30) + "name";
    let name = tar_entry(EntryType::GNULongName, b"././@LongLink", long.as_bytes());
    scratch.write("a.tar", [name, tar(&[("short", "1\n")])].concat());
    scratch.run("floatmill stats a.tar").clean().lists(&[&format!("a.tar/{long}")]);
}

#[test]
fn tars_that_were_joined_are_one() {
    let (scratch, parts) = (Scratch::new(), [tar(&[("a", "1\n")]), tar(&[("b", "2\n")])]);
    scratch.write("a.tar", parts.concat());
    scratch.write("a.tgz", parts.map(|part| gzip(&part)).concat());
    let ran = scratch.run("floatmill stats a.tar a.tgz").clean();
    ran.lists(&["a.tar/a", "a.tar/b", "a.tgz/a", "a.tgz/b"]);
}

/// Each kind of member outgrows the room for those that wait: many tiny ones, large ones, and
/// large ones that are never read to their end.
#[test]
fn a_compressed_tar_passes_through_little_memory() {
    let large = format!("{:<999}\n", 1).repeat(1500);
    let mut members: Vec<_> = (0..1200).map(|file| (format!("{file}"), "1\n".into())).collect();
    for at in [0, 600, 1200] {
        members.insert(at, (format!("large{at}"), large.clone()));
        members.insert(at, (format!("bad{at}"), format!("1\n1\n1\n1\n1\n1.2.3\n{large}")));
        members.insert(at, (format!("picture{at}"), format!("GIF89a{large}")));
    }
    let scratch = Scratch::new();
    scratch.write("a.tar.zst", zstd(&tar(&members)));
    for job in ["stats -s count -j 1", "stats -s count -j 5", "hist --bins 1 -j 3"] {
        let ran = scratch.run(&format!("floatmill {job} a.tar.zst --by all --memory 64K"));
        assert_eq!(ran.exits(1).says("bad600:6").numbers("count"), [5700.0], "{job}");
    }
    scratch.run("floatmill stats a.tar.zst --memory 64K --on-error stop").exits(2).says("bad0:6");
}

#[test]
fn many_archives_need_few_descriptors() {
    let scratch = Scratch::new();
    for (name, archive) in each_archive(&[("a", "1\n"), ("b", "2\n")]) {
        (0..40).for_each(|copy| scratch.write(format!("d/{copy}{name}"), &archive));
    }
    let ran = scratch.run("ulimit -n 24; floatmill hist d --archives --bins 1 -j 2 --engine cpu");
    assert_eq!(ran.clean().numbers("count"), [240.0]);
}
