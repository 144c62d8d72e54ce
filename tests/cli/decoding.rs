//! Compression, encodings and the dialect flags.

use crate::packing::{LONG_ROWS, bzip2, gzip, long_zstd, past_128_mib, xz, zstd};
use crate::support::{Scratch, table};

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn a_file_gives_the_same_bits_however_it_is_stored() {
    let text = format!("µ θ\n{}", table(1, 25_000, 2));
    let (start, rest) = text.as_bytes().split_at(200_001);
    let marked = format!("\u{feff}{text}");
    let scratch = Scratch::with(&[("file", &text)]);
    let stats = "--by all -s count,mean,sd,kurtosis,last";
    let expected = scratch.run(&format!("floatmill stats file {stats}")).clean();
    assert_eq!(expected.column("column"), ["µ", "θ"]);
    assert_eq!(expected.numbers("count"), [25_000.0; 2]);
    for (name, stored) in [
        ("plain", text.clone().into_bytes()),
        ("one.gz", gzip(text.as_bytes())),
        ("two.gz", [gzip(start), gzip(rest)].concat()),
        ("one.zst", zstd(text.as_bytes())),
        ("two.zst", [zstd(start), zstd(rest)].concat()),
        ("padded.gz", [gzip(text.as_bytes()), vec![0; 700]].concat()),
        ("two.bz2", [bzip2(start), bzip2(rest)].concat()),
        ("two.xz", [xz(start), xz(rest)].concat()),
        ("long.zst", long_zstd(text.as_bytes(), 30)),
        ("utf16le", utf16(&marked, u16::to_le_bytes)),
        ("utf16be.gz", gzip(&utf16(&marked, u16::to_be_bytes))),
    ] {
        scratch.write(name, stored);
        for job in
            ["floatmill stats $f", "floatmill stats $f --io mmap", "cat $f | floatmill stats -"]
        {
            scratch.run(&format!("f={name}; {job} {stats}")).clean().prints(&expected.out);
        }
    }
}

#[test]
fn a_truncated_archive_adds_nothing() {
    let scratch = Scratch::with(&[("good", "1\n")]);
    let text = table(2, 40_000, 1);
    for whole in [gzip, zstd, bzip2, xz].map(|compress| compress(text.as_bytes())) {
        for kept in [20, whole.len() * 3 / 4, whole.len() - 2] {
            scratch.write("cut", &whole[..kept]);
            for mode in ["skip-file", "skip-line"] {
                let ran = scratch.run(&format!("floatmill map cut good --on-error {mode}"));
                ran.exits(1).says("error: cut").prints("file,c1\ngood,1.0\n");
            }
        }
    }
}

#[test]
fn only_a_window_past_128_mib_is_held_to_the_memory_limit() {
    let (scratch, text) = (Scratch::with(&[("plain", "1\n")]), past_128_mib());
    scratch.write("usual", long_zstd(text.as_bytes(), 27));
    scratch.write("long", long_zstd(text.as_bytes(), 28));
    let ran = scratch.run("floatmill stats usual long plain --memory 1M").exits(1);
    let ran = ran.says("long: cannot read: its zstd window").says("--memory 256M");
    assert_eq!(ran.lists(&["usual", "plain"]).numbers("count"), [LONG_ROWS as f64, 1.0]);
    let ran = scratch.run("floatmill stats long --memory 256M").clean();
    assert_eq!(ran.numbers("count"), [LONG_ROWS as f64]);
}

#[test]
fn workers_finish_files_whose_windows_do_not_fit_together() {
    let scratch = Scratch::new();
    let packed = long_zstd(format!("{:<999}\n", 1).repeat(10_000).as_bytes(), 24);
    ["a", "b", "c"].iter().for_each(|name| scratch.write(name, &packed));
    let ran = scratch.run("floatmill stats a b c -j 3 --batch-size 1 --memory 9M").clean();
    assert_eq!(ran.numbers("count"), [10_000.0; 3]);
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let workbook = [&b"PK\x03\x04"[..], &[0; 22], &[19, 0, 0, 0], b"[Content_Types].xml"].concat();
    for (start, what) in [
        (&workbook[..], "a spreadsheet or document such as .xlsx"),
        (b"\x89HDF\r\n\x1a\n", "an HDF5"),
        (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
        (b"Rar!\x1a\x07\x01\0", "a rar archive"),
    ] {
        // The rows that follow are enough for the file to be read in parts, were it text.
        let content = [start, "\n1 2".repeat(80_000).as_bytes()].concat();
        let scratch = Scratch::with(&[("d/good", "1\n")]);
        for stored in [gzip(&content), content] {
            scratch.write("d/other", stored);
            scratch.run("floatmill stats d/other").exits(1).says(&format!("d/other: {what}"));
            let walked = scratch.run("floatmill stats d").exits(0).lists(&["d/good"]);
            walked.says(&format!("d/other: skipped: {what}"));
        }
    }
}

#[test]
fn other_encodings_are_named_by_a_flag() {
    let scratch = Scratch::new();
    scratch.write("latin", b"t,\xb0C\n1,20.5\n");
    scratch.write("unmarked", utf16("t,°C\n1,20.5\n", u16::to_le_bytes));
    for (file, encoding) in [("latin", "windows-1252"), ("unmarked", "utf-16le")] {
        let ran = scratch.run(&format!("floatmill map {file} --encoding {encoding}"));
        ran.clean().prints(&format!("file,t,°C\n{file},1.0,20.5\n"));
    }
    scratch.run("floatmill map latin --encoding klingon").exits(2).says("klingon");
}

#[test]
fn a_footer_may_reach_back_over_several_blocks() {
    let text: String = (0..60_000).map(|row| format!("{row}\n")).collect();
    let scratch = Scratch::with(&[("file", &text)]);
    scratch.write("file.gz", gzip(text.as_bytes()));
    for lines in [1, 30_000] {
        for job in
            ["floatmill stats file", "floatmill stats file.gz", "cat file | floatmill stats -"]
        {
            let ran = scratch.run(&format!("{job} --skip-footer {lines} -s count,max")).clean();
            assert_eq!(ran.numbers("count"), [f64::from(60_000 - lines)]);
            assert_eq!(ran.numbers("max"), [f64::from(59_999 - lines)]);
        }
    }
}

#[test]
fn each_dialect_flag_overrides_detection() {
    for (text, flags, header, row) in [
        ("1:2\n", "--delimiter :", "c1,c2", "1.0,2.0"),
        ("\t2\n3\t4\n", "--delimiter tab --no-header", "c1,c2", ",2.0\nf,3.0,4.0"),
        ("1\t\t3\n", "--delimiter blank", "c1,c2", "1.0,3.0"),
        ("1,5\n", "--decimal-comma", "c1", "1.5"),
        ("1,234;5\n", "--decimal-point", "c1,c2", "1234.0,5.0"),
        ("7 7\n\n1 2\n", "--skip-rows 2", "c1,c2", "1.0,2.0"),
        ("1 2\n7 7\n", "--skip-footer 1", "c1,c2", "1.0,2.0"),
        ("10 20\n1 2\n", "--header", "10,20", "1.0,2.0"),
        ("a b\n1 2\n", "--no-header", "c1,c2", "1.0,2.0"),
        ("1 2\n* 3\n", "--comment '*'", "c1,c2", "1.0,2.0"),
        ("1 -999.0 bad\n", "--missing -999 --missing bad", "c1,c2,c3", "1.0,,"),
        ("1.5-2.5\n", "--widths 3,4", "c1,c2", "1.5,-2.5"),
        ("1 2\n3\n", "--flat", "c1", "1.0\nf,2.0\nf,3.0"),
    ] {
        let ran = Scratch::with(&[("f", text)]).run(&format!("floatmill map f {flags}"));
        ran.clean().prints(&format!("file,{header}\nf,{row}\n"));
    }
}

#[test]
fn a_doubtful_reading_names_the_flag_that_decides() {
    let scratch = Scratch::with(&[("commas", "1,5\n2,5\n"), ("sentinel", "1.5\n-999\n2.5\n")]);
    scratch.run("floatmill stats commas").exits(0).says("--decimal-comma");
    let kept = scratch.run("floatmill stats sentinel").exits(0).says("--missing");
    assert_eq!(kept.numbers("min"), [-999.0]);
}
