//! What cannot be read in an archive is named, and the rest finish.

use tar::EntryType;

use crate::packing::{
    LONG_ROWS, ZipEntry, each_archive, gzip, long_zstd, past_128_mib, tar, tar_entry, tar_header,
    zip, zip_of, zstd,
};
use crate::support::{Scratch, table};

#[test]
fn a_member_of_a_zip_fails_alone() {
    let text = table(1, 3000, 1);
    let (stored, deflated) = (|| ZipEntry::stored("b", &text), || ZipEntry::deflated("b", &text));
    let changed = |at: usize, bytes: &[u8]| {
        let mut entry = stored();
        entry.packed[at..][..bytes.len()].copy_from_slice(bytes);
        entry
    };
    for (entry, cause) in [
        (ZipEntry { flags: 1, ..deflated() }, "it is encrypted"),
        (ZipEntry { method: 9, ..deflated() }, "it is compressed with Deflate64"),
        (ZipEntry { method: 77, ..deflated() }, "it is compressed with a method that is not read"),
        (ZipEntry { checksum: 1, ..deflated() }, "damaged: it fails its checksum"),
        (ZipEntry { size: 10, ..deflated() }, "damaged: it fails its checksum"),
        (ZipEntry { size: 1 << 20, ..deflated() }, "damaged: it ends early"),
        (ZipEntry { packed: vec![0xff; 9], ..deflated() }, "damaged: its deflate data"),
        (ZipEntry { method: 14, ..stored() }, "damaged: its LZMA data"),
        (changed(0, b"GIF89a"), "damaged: it fails its checksum"),
        (changed(9000, b"1.2.3"), "damaged: it fails its checksum"),
    ] {
        let scratch = Scratch::new();
        let [first, last] = ["a", "c"].map(|name| ZipEntry::deflated(name, "1\n"));
        scratch.write("a.zip", zip_of([first, entry, last]));
        let ran = scratch.run("floatmill stats a.zip").exits(1).lists(&["a.zip/a", "a.zip/c"]);
        ran.says(&format!("error: a.zip/b: cannot read: {cause}"));
    }
}

#[test]
fn damage_is_told_of_rather_than_the_bad_line_that_it_made() {
    let (scratch, mut entry) = (Scratch::new(), ZipEntry::stored("a", table(1, 60_000, 1)));
    entry.packed[200_000..][..5].copy_from_slice(b"1.2.3");
    scratch.write("a.zip", zip_of([entry]));
    for mode in ["skip-file", "skip-line"] {
        let ran = scratch.run(&format!("floatmill stats a.zip --on-error {mode}"));
        ran.exits(1).says("a.zip/a: cannot read: damaged").prints("");
    }
}

#[test]
fn a_long_window_in_an_archive_is_held_to_the_memory_limit() {
    // The long member is passed over and not parsed, which keeps this quick.
    let (scratch, text) = (Scratch::new(), past_128_mib());
    let header = tar_header(EntryType::Regular, b"long", text.len());
    let rest = [&vec![0; text.len().next_multiple_of(512) - text.len()], &*tar(&[("m", "1\n")])];
    let parts = [zstd(&header), long_zstd(text.as_bytes(), 28), zstd(&rest.concat())];
    scratch.write("a.tzst", parts.concat());
    let job = "floatmill stats a.tzst --exclude long --memory";
    scratch.run(&format!("{job} 9M")).exits(1).says("--memory 256M");
    scratch.run(&format!("{job} 256M")).clean().lists(&["a.tzst/m"]);
    let (packed, size) = (parts[1].clone(), text.len() as u32);
    scratch.write(
        "a.zip",
        zip_of([ZipEntry { method: 93, packed, size, ..ZipEntry::stored("m", "") }]),
    );
    let ran = scratch.run(&format!("floatmill stats a.zip --skip-rows {LONG_ROWS} --memory 9M"));
    ran.exits(1).says("--memory 256M");
}

#[test]
fn an_archive_inside_an_archive_is_named_and_skipped() {
    let inner = [("m", "1\n")];
    let members = [("good", b"1\n".to_vec()), ("in.zip", zip(&inner)), ("unnamed", tar(&inner))];
    for (name, archive) in each_archive(&members) {
        let scratch = Scratch::new();
        scratch.write(name, archive);
        let ran = scratch.run(&format!("floatmill stats {name} --archives")).exits(0);
        ran.says("/in.zip: skipped: an archive inside an archive")
            .says("/unnamed: skipped: a tar archive")
            .lists(&[&format!("{name}/good")]);
    }
}

#[test]
fn links_and_devices_are_skipped_and_folders_pass_in_silence() {
    let scratch = Scratch::new();
    let entry = |name, text, mode| ZipEntry { mode, ..ZipEntry::stored(name, text) };
    let entries = [entry("d/", "", 0o40_755), entry("a", "1\n", 0), entry("link", "7", 0o120_777)];
    scratch.write("a.zip", zip_of(entries));
    let ran = scratch.run("floatmill stats a.zip").exits(0).lists(&["a.zip/a"]);
    assert_eq!(ran.says("a.zip/link: skipped: a symbolic link").err.lines().count(), 1);
    for (kind, cause) in [
        (EntryType::Symlink, "a symbolic link"),
        (EntryType::Link, "a hard link"),
        (EntryType::Fifo, "not a regular file"),
    ] {
        let folder = tar_entry(EntryType::Directory, b"d/", b"");
        scratch.write("a.tar", [folder, tar_entry(kind, b"b", b""), tar(&[("a", "1\n")])].concat());
        let ran = scratch.run("floatmill stats a.tar").exits(0).lists(&["a.tar/a"]);
        assert_eq!(ran.says(&format!("a.tar/b: skipped: {cause}")).err.lines().count(), 1);
    }
}

#[test]
fn members_of_one_name_are_never_both_read() {
    let archives = each_archive(&[("m", "1\n"), ("./m", "2\n")]);
    for ((name, archive), (code, value)) in archives.into_iter().zip([(0, 2.0), (0, 2.0), (1, 1.0)])
    {
        let scratch = Scratch::new();
        scratch.write(name, archive);
        let ran = scratch.run(&format!("floatmill stats {name}")).exits(code).says(" name");
        assert_eq!(ran.numbers("max"), [value], "{name}");
    }
}

#[test]
fn an_archive_that_is_cut_short_fails_wherever_it_ends() {
    let members = [("a", table(1, 100, 1)), ("b", table(2, 100, 1))];
    let scratch = Scratch::new();
    for (name, archive) in each_archive(&members) {
        // A plain tar is whole once the zeros at its end have begun.
        let end = archive.len() - if name == "a.tar" { 1023 } else { 0 };
        for kept in (256..end).step_by(256).chain([end - 1]) {
            scratch.write(name, &archive[..kept]);
            let ran = scratch.run(&format!("floatmill stats {name} -s count")).exits(1);
            assert!(ran.out.lines().skip(1).all(|row| row.ends_with(",100")), "{}", ran.out);
            ran.says(&format!("error: {name}: cannot read: damaged"));
        }
    }
}

#[test]
fn what_a_failed_download_leaves_is_named() {
    for name in ["a.zip", "a.tar", "a.tar.gz"] {
        let scratch = Scratch::with(&[("d/good.csv", "1\n"), (&format!("d/{name}"), "")]);
        for paths in [&format!("d/{name}"), "d", "d/* --include '*.csv'", "d --archives"] {
            let ran = scratch.run(&format!("floatmill stats {paths}")).exits(0);
            ran.says(&format!("warning: d/{name}: an archive of no bytes"));
        }
    }
    let scratch = Scratch::new();
    scratch.write("a.zip", [0; 4096]);
    scratch.run("floatmill stats a.zip").exits(1).says("a.zip: cannot read: damaged");
}

#[test]
fn a_tar_is_read_up_to_its_damage() {
    let (scratch, whole) = (Scratch::new(), tar(&[("a", "1\n"), ("b", "2\n")]));
    let mut bad_header = whole.clone();
    bad_header[1024] ^= 1;
    scratch.write("a.tar", bad_header);
    scratch.run("floatmill stats a.tar").exits(1).says("a header is corrupt").lists(&["a.tar/a"]);
    scratch.write("a.tar", [b"x", &whole[1..]].concat());
    scratch.run("floatmill stats a.tar").exits(1).says("a header is corrupt").prints("");
    // Its checksum comes so late that the members have been read by then.
    let mut bad_sum = gzip(&[whole, vec![0; 1 << 20]].concat());
    let sum = bad_sum.len() - 8;
    bad_sum[sum] ^= 1;
    scratch.write("a.tgz", bad_sum);
    scratch.run("floatmill stats a.tgz").exits(1).says("any members read from it are unchecked");
}

#[test]
fn a_name_of_any_length_is_refused_without_being_kept() {
    let scratch = Scratch::new();
    for (length, cause) in [(5000, "its name passes 4096 bytes"), (5 << 20, "a header is corrupt")]
    {
        let name = tar_entry(EntryType::GNULongName, b"././@LongLink", &vec![b'n'; length]);
        scratch.write("a.tar", [name, tar(&[("m", "1\n")])].concat());
        scratch.run("floatmill stats a.tar").exits(1).says(cause);
    }
}

#[test]
fn no_changed_byte_of_a_zip_gives_a_wrong_number() {
    let (scratch, archive) = (Scratch::new(), zip(&[("a", "1.5\n2.5\n"), ("b", "4\n")]));
    for at in 0..archive.len() {
        for bits in [0x01, 0x80] {
            let mut changed = archive.clone();
            changed[at] ^= bits;
            scratch.write(format!("d/{at}-{bits}.zip"), changed);
        }
    }
    let sums = scratch.run("floatmill stats d --archives -s sum").exits(1).column("sum");
    assert!(sums.len() > archive.len() && sums.iter().all(|sum| sum == "4.0"), "{sums:?}");
}
