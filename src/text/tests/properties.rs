//! Seeded properties of random files.

use std::sync::Arc;

use fastrand::Rng;

use crate::data::FieldKind;
use crate::text::samples::damage;

use crate::problem::Severity;
use crate::text::samples::{DECLARED_MARK, Sample, random_file};
use crate::text::{Detection, Detector, Line, Separator, read_plain, read_whole};

const ROUNDS: u64 = 400;

fn for_each_sample(mut check: impl FnMut(&mut Rng, Sample)) {
    for seed in 0..ROUNDS {
        let mut rng = Rng::with_seed(seed);
        let sample = random_file(&mut rng);
        check(&mut rng, sample);
    }
}

#[test]
fn a_table_reads_back_bit_for_bit_at_any_block_size() {
    for_each_sample(|rng, sample| {
        let block_size = 1 << rng.u8(..14);
        let reading = read_whole(&sample.bytes, &sample.options, block_size, read_plain);
        let columns = reading.as_ref().map(|reading| &reading.columns);
        assert!(columns == Ok(&sample.bits()), "{}\n{reading:?}", sample.bytes.escape_ascii());
    });
}

#[test]
fn the_verdict_on_a_damaged_file_does_not_depend_on_the_blocks() {
    for_each_sample(|rng, mut sample| {
        for _ in 0..rng.u8(1..5) {
            damage(rng, &mut sample.bytes);
        }
        sample.options.skip_bad_lines = rng.bool();
        let in_blocks = |size| read_whole(&sample.bytes, &sample.options, size, read_plain);
        assert_eq!(
            in_blocks(rng.usize(1..200)),
            in_blocks(usize::MAX),
            "{}",
            sample.bytes.escape_ascii()
        );
    });
}

#[test]
fn a_letter_for_a_digit_never_loses_a_value_silently() {
    for_each_sample(|rng, mut sample| {
        // In place of its first digit, a letter can turn a number into a name such as `x1`.
        let is_later_digit = |&at: &usize| sample.bytes[at - 1..=at].iter().all(u8::is_ascii_digit);
        // A fault in a setting that declares the missing value is no fault in a value.
        let setting = memchr::memmem::find(&sample.bytes, DECLARED_MARK.as_bytes());
        let start = setting.map_or(1, |at| at + DECLARED_MARK.len());
        let digits: Vec<_> = (start..sample.bytes.len()).filter(is_later_digit).collect();
        if digits.is_empty() {
            return;
        }
        // The first and last rows are the ones that could pass for a header or a footer.
        let from_end = rng.usize(..digits.len().min(20));
        sample.bytes[digits[if rng.bool() { from_end } else { digits.len() - 1 - from_end }]] =
            b'x';
        let Ok(reading) = read_whole(&sample.bytes, &sample.options, usize::MAX, read_plain) else {
            return;
        };
        let warned = reading.problems.iter().any(|problem| problem.severity == Severity::Warning);
        assert!(warned || reading.columns == sample.bits(), "{}", sample.bytes.escape_ascii());
    });
}

#[test]
fn the_shortcut_agrees_with_the_full_detection() {
    let mut shortcuts = 0;
    let mut detector = Detector::new(Arc::default());
    for_each_sample(|rng, sample| {
        let numeric =
            |line: &&[u8]| !line.iter().any(|byte| byte.is_ascii_alphabetic() && *byte != b'e');
        let mut bytes = sample
            .bytes
            .split_inclusive(|&byte| byte == b'\n')
            .filter(numeric)
            .collect::<Vec<_>>()
            .concat();
        bytes.extend(random_file(rng).bytes.iter().take(if rng.bool() { 300 } else { 0 }));
        if rng.bool() && !bytes.is_empty() {
            damage(rng, &mut bytes);
        }
        let detection = detector.detect(&bytes, true);
        // Only the shortcut answers from a prefix this short.
        let prefix = &bytes[..bytes.len().min(500)];
        shortcuts += usize::from(matches!(detector.detect(prefix, false), Detection::Found(_)));
        assert_eq!(
            detection,
            Detector::new(Arc::default()).detect_in_full(&bytes, true),
            "{}",
            bytes.escape_ascii()
        );
    });
    assert!(shortcuts > ROUNDS as usize / 20, "{shortcuts}");
}

#[test]
fn the_shortcut_agrees_on_rows_that_are_longer_than_the_window() {
    let mut rng = Rng::with_seed(4);
    for (round, delimiter) in [",", " ", "\t", ";", ", ", ","].into_iter().enumerate() {
        let mut number = || format!("{:.*}", rng.usize(1..12), 2000.0 * rng.f64() - 1000.0);
        let mut row = |_| (0..7000).map(|_| number()).collect::<Vec<_>>().join(delimiter) + "\n";
        let bytes = (0..=round).map(&mut row).collect::<String>().into_bytes();
        let mut detector = Detector::new(Arc::default());
        assert_eq!(detector.detect(&bytes[..70_000], false), Detection::NeedMore);
        let full = Detector::new(Arc::default()).detect_in_full(&bytes, true);
        assert_eq!(detector.detect(&bytes, true), full);
    }
}

#[test]
fn a_file_under_the_header_of_the_last_reads_as_it_would_alone() {
    let headers = [
        "t,v\n",
        "t v\n",
        "# t v\n",
        "t\tv\r\n",
        "a 1,b 2\n",
        "t;v\ns;V\n",
        "v\n",
        "# NULL: -99\nt,v\n",
    ];
    let numbers = ["0", "1", "2", "70", "0.5", "1.25", "1.234", "-3.5e2", "-99", " 4.50"];
    let (mut rng, mut shortcuts) = (Rng::with_seed(3), 0);
    for _ in 0..ROUNDS {
        let mut detector = Detector::new(Arc::default());
        let (header, delimiter) =
            (rng.choice(headers).unwrap(), rng.choice([",", " ", "\t", ";"]).unwrap());
        let width = rng.usize(1..4);
        for _ in 0..6 {
            let mut bytes = header.as_bytes().to_vec();
            for _ in 0..rng.usize(6..14) {
                let row: Vec<_> = (0..width).map(|_| rng.choice(numbers).unwrap()).collect();
                bytes.extend((row.join(delimiter) + "\n").bytes());
            }
            if rng.u8(..4) == 0 {
                damage(&mut rng, &mut bytes);
            }
            // Only a shortcut answers from so short a prefix.
            shortcuts += usize::from(matches!(detector.detect(&bytes, false), Detection::Found(_)));
            let alone = Detector::new(Arc::default()).detect_in_full(&bytes, true);
            assert_eq!(detector.detect(&bytes, true), alone, "{}", bytes.escape_ascii());
        }
    }
    assert!(shortcuts > ROUNDS as usize / 10, "{shortcuts}");
}

#[test]
fn every_prefix_that_gives_an_answer_gives_the_same() {
    for_each_sample(|rng, mut sample| {
        damage(rng, &mut sample.bytes);
        let mut detector = Detector::new(Arc::new(sample.options));
        let expected = detector.detect(&sample.bytes, true);
        for _ in 0..4 {
            let detection =
                detector.detect(&sample.bytes[..rng.usize(..=sample.bytes.len())], false);
            assert!(
                detection == Detection::NeedMore || detection == expected,
                "{}",
                sample.bytes.escape_ascii()
            );
        }
    });
}

#[test]
fn any_jumble_gets_one_verdict_under_any_flags() {
    let pieces = "1~2.5~3,5~-7~1,234~NA~a~Total~x:~2024-01-02~#~%~\"~(~)~,~,~;~|~\t~ ~ ~\n~\n~\n~\n~\r~\0~\u{a0}~sep=";
    let pieces: Vec<_> = pieces.split('~').collect();
    let flags = "--flat --header --no-header --decimal-comma --decimal-point --delimiter=, --widths=2,3 --comment=a \
                 --missing=a --missing= --pad --row-length=2 --skip-rows=1 --on-error=skip-line";
    let mut rng = Rng::with_seed(2);
    for _ in 0..10 * ROUNDS {
        let text: String = (0..rng.u8(..24)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let flags: Vec<_> = flags.split(' ').filter(|_| rng.u8(..8) == 0).collect();
        if let Ok(reading) = super::read(&text, &flags.join(" ")) {
            assert!(
                reading.dialect.width() > 0 || reading.dialect.fields.is_empty(),
                "{text:?} {flags:?}"
            );
        }
    }
}

#[test]
fn equal_dialects_share_one_allocation() {
    let mut detector = Detector::new(Arc::default());
    let mut dialect = |text: &str| match detector.detect(text.as_bytes(), true) {
        Detection::Found(head) => head.dialect,
        other => panic!("{other:?}"),
    };
    let first = dialect("1.5 2\n");
    for text in ["3 4\n", "5.5 6\n", "7.5 8\n"] {
        assert!(Arc::ptr_eq(&first, &dialect(text)));
    }
}

#[test]
fn inert_text_has_no_bearing_on_a_row() {
    let pieces = [
        "a", "Total", "NA", "7", " ", "#", "%", "//", "\"", "\"b c\"", "\u{a0}", "é", "\x1a", "(",
        "\u{feff}",
    ];
    let mut rng = Rng::with_seed(1);
    for file in [
        "n,v,m\na,1,b\n",
        "n v m\na 1 b\nc 2 d\n",
        "d\tv\tm\n2024-01-02\t1\tb\n",
        "d;v;t\n2024-01-02;1;12:00\n",
    ] {
        let dialect = super::read(file, "").unwrap().dialect;
        assert!(dialect.is_plain() && dialect.fields[0].kind == FieldKind::Text);
        let delimiter =
            if let Separator::Byte(byte) = dialect.syntax.separator { byte as char } else { ' ' };
        for _ in 0..2000 {
            let mut text =
                || (0..rng.u8(..4)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
            let texts = [text(), text()].map(|text| text.trim_matches(' ').to_owned());
            let is_one_field =
                |text: &String| delimiter != ' ' || !(text.is_empty() || text.contains(' '));
            if texts.iter().all(|text| is_one_field(text) && dialect.is_inert_text(text.as_bytes()))
            {
                let line = format!("{}{delimiter}2.5{delimiter}{}", texts[0], texts[1]);
                let mut values = Vec::new();
                assert_eq!(dialect.read_line(line.as_bytes(), &mut values), Line::Row, "{line:?}");
                assert_eq!(values, [2.5]);
            }
        }
    }
}
