//! Random tables in random dialects, for the tests of every reader.

use fastrand::Rng;

use super::{Arrangement, ReadOptions};
use crate::data::Precision;

pub(crate) struct Sample {
    pub bytes: Vec<u8>,
    pub options: ReadOptions,
    /// The numeric columns, as `str::parse` reads them. Missing is `f64::NAN`.
    pub columns: Vec<Vec<f64>>,
}

impl Sample {
    pub fn bits(&self) -> Vec<Vec<u64>> {
        self.columns
            .iter()
            .map(|column| column.iter().map(|value| value.to_bits()).collect())
            .collect()
    }
}

const SPELLINGS: usize = 12;
pub(super) const DECLARED_MARK: &str = "-98765.5";

/// A file that reads back as its `columns`, given its `options`.
pub(crate) fn random_file(rng: &mut Rng) -> Sample {
    let style = SampleStyle::random(rng);
    let width = *pick(rng, &[1, 1, 2, 3, 5, 8, 17]);
    // One labelled value among lines of text would pass for prose.
    let rows =
        if rng.bool() { rng.usize(1 + usize::from(style.labelled)..8) } else { rng.usize(8..120) };
    // One past the last spelling stands for a new choice in every row.
    let spellings: Vec<_> = (0..width).map(|_| rng.usize(..=SPELLINGS)).collect();
    let arrangement = style.arrangement(rng, width);
    let options = ReadOptions {
        arrangement,
        // Alone on its line, `1,5` could be two integers.
        decimal: (style.decimal_comma && (width == 1 || rng.bool())).then_some(b','),
        precision: if rng.u8(..5) == 0 { Precision::F32 } else { Precision::F64 },
        ..ReadOptions::default()
    };

    let mut lines = style.top(rng, width);
    let header = lines.last().filter(|line| line.trim_start().starts_with("name_")).cloned();
    let mut loose = Vec::new();
    let mut columns = vec![Vec::new(); width];
    for row in 0..rows {
        let mut fields = style.text_fields(rng, row);
        for (index, (column, &spelling)) in columns.iter_mut().zip(&spellings).enumerate() {
            let (text, value) = if style.missing && row > 0 && index > 0 && rng.u8(..8) == 0 {
                (style.missing_value(rng, arrangement), f64::NAN)
            } else {
                let number = random_number(rng, spelling);
                (style.respell(rng, &number), value_of(&number, options.precision))
            };
            fields.push(text);
            column.push(value);
        }
        match arrangement {
            Arrangement::Padded if row > 0 && rng.bool() => {
                let kept = rng.usize(1..=width);
                fields.truncate(fields.len() - width + kept);
                columns[kept..].iter_mut().for_each(|column| column[row] = f64::NAN);
                lines.push(style.join(rng, &fields));
            }
            Arrangement::Wrapped(_) => {
                loose.extend(fields);
                while loose.len() > 3 || (row + 1 == rows && !loose.is_empty()) {
                    let line: Vec<_> = loose.drain(..rng.usize(2..5).min(loose.len())).collect();
                    lines.push(style.join(rng, &line));
                }
            }
            _ => lines.push(style.join(rng, &fields)),
        }
        if let Some(header) = header.as_ref().filter(|_| style.repeats_header && rng.u8(..10) == 0)
        {
            lines.extend(["Second part of the run".into(), header.clone()]);
        }
        if style.comments && rng.u8(..12) == 0 {
            lines.push(pick(rng, &["", "  ", "# 1.5, 2.5", "% paused", "// 3 4"]).to_string());
        }
    }
    if rng.u8(..6) == 0 {
        lines.push("End of data".into());
    }
    let ending = if rng.u8(..4) == 0 { "" } else { style.line_end };
    Sample { bytes: (lines.join(style.line_end) + ending).into_bytes(), options, columns }
}

fn pick<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

fn value_of(number: &str, precision: Precision) -> f64 {
    match precision {
        Precision::F64 => number.parse().unwrap(),
        Precision::F32 => number.parse::<f32>().unwrap().into(),
    }
}

/// A number as `str::parse` reads it.
fn random_number(rng: &mut Rng, spelling: usize) -> String {
    let value = (rng.f64() - 0.5) * 2000.0;
    let digits =
        |rng: &mut Rng, count: usize| (0..count).map(|_| rng.digit(10)).collect::<String>();
    match if spelling == SPELLINGS { rng.usize(..SPELLINGS) } else { spelling } {
        0 => rng.i32(-999..10_000).to_string(),
        1 => (rng.i64(..) >> rng.u8(..64)).to_string(),
        2 => format!("{value:.6}"),
        3 => format!("{value:.*}", rng.usize(..12)),
        4 => format!("{value}"),
        5 => format!("{:.18}e{:+03}", value / 100.0, rng.i32(-30..30)),
        6 => format!("{:e}", f64::from_bits(rng.u64(..0x7FF << 52))),
        7 => format!("{:+.4}E{:+04}", value / 100.0, rng.i32(-330..330)),
        8 => format!("{:09.2}", value),
        9 => {
            let (whole, fraction) = (rng.usize(1..22), rng.usize(1..30));
            format!("{}.{}", digits(rng, whole), digits(rng, fraction))
        }
        10 => format!("{}e{}", rng.u32(..1000), rng.i32(-25..25)),
        _ => {
            let edges = [
                "0",
                "-0",
                "-0.0",
                ".5",
                "-.25",
                "7.",
                "+3",
                "9007199254740993",
                "1e23",
                "4.9e-324",
                "1e999",
            ];
            pick(rng, &edges).to_string()
        }
    }
}

struct SampleStyle {
    delimiter: &'static str,
    line_end: &'static str,
    decimal_comma: bool,
    fortran: bool,
    padded: bool,
    quoted: bool,
    trailing_delimiter: bool,
    dated: bool,
    labelled: bool,
    missing: bool,
    comments: bool,
    repeats_header: bool,
    /// Whether a setting declares the missing value.
    declares_mark: bool,
}

impl SampleStyle {
    fn random(rng: &mut Rng) -> Self {
        let delimiter = *pick(rng, &[" ", " ", "\t", ",", ",", ";", "|"]);
        let line_end = *pick(rng, &["\n", "\n", "\n", "\r\n", "\r\n", "\r"]);
        let mut one_in = |count: u8| rng.u8(..count) == 0;
        Self {
            delimiter,
            line_end,
            decimal_comma: delimiter != "," && one_in(4),
            fortran: one_in(8),
            padded: one_in(3),
            quoted: one_in(12),
            trailing_delimiter: one_in(8),
            dated: one_in(8),
            labelled: one_in(8),
            missing: one_in(4),
            comments: one_in(4),
            repeats_header: one_in(6),
            declares_mark: one_in(6),
        }
    }

    fn arrangement(&self, rng: &mut Rng, width: usize) -> Arrangement {
        let is_bare = !(self.dated || self.labelled || self.repeats_header || self.decimal_comma);
        match rng.u8(..10) {
            0 if is_bare => Arrangement::Wrapped(width),
            1 if is_bare => Arrangement::Padded,
            _ => Arrangement::Lines,
        }
    }

    /// The comments, preamble and names that stand above the rows.
    fn top(&self, rng: &mut Rng, width: usize) -> Vec<String> {
        let mut lines = Vec::new();
        if self.comments {
            lines.push("# written on 2 May, at 3.5 K".into());
        }
        if self.declares_mark {
            let setting = *pick(rng, &["# missing_value = ", "NODATA_value: ", "% bad_flag "]);
            lines.push(format!("{setting}{DECLARED_MARK}"));
        }
        // Without names, a labelled row could not be told from the text around it.
        if self.labelled || rng.bool() {
            if rng.u8(..3) == 0 {
                lines.extend(
                    ["Spectrometer log", "Integration time (ms): 100", "Scans averaged: 20", ""]
                        .map(String::from),
                );
            }
            let fields = width + usize::from(self.dated) + usize::from(self.labelled);
            let names: Vec<_> = (0..fields).map(|index| format!("name_{index}")).collect();
            lines.push(self.join(rng, &names));
            if fields > 1 && rng.u8(..6) == 0 {
                let codes = vec![pick(rng, &["12n", "[mV]"]).to_string(); fields];
                lines.push(self.join(rng, &codes));
            }
        } else if rng.u8(..3) == 0 {
            let fields = width + usize::from(self.dated);
            let names = (0..fields).map(|index| format!("name_{index}"));
            match rng.bool() {
                true => lines.push(format!("#! FIELDS {}", names.collect::<Vec<_>>().join(" "))),
                false => lines
                    .extend((1..).zip(names).map(|(at, name)| format!("# Column {at}: {name}"))),
            }
        }
        lines
    }

    fn text_fields(&self, rng: &mut Rng, row: usize) -> Vec<String> {
        let date =
            self.dated.then(|| format!("2024-03-{:02}T12:00:{:02}", row % 28 + 1, rng.u8(..60)));
        let label = self
            .labelled
            .then(|| pick(rng, &["north", "Zürich", "probe_7", "\"far east\""]).to_string());
        date.into_iter().chain(label).collect()
    }

    fn missing_value(&self, rng: &mut Rng, arrangement: Arrangement) -> String {
        let choices = ["NaN", "nan", "NA", "-nan(ind)", ""];
        let has_no_gaps = self.delimiter == " " || arrangement != Arrangement::Lines;
        match self.declares_mark && rng.bool() {
            true => self.respell(rng, DECLARED_MARK),
            false => choices[rng.usize(..choices.len() - usize::from(has_no_gaps))].into(),
        }
    }

    fn respell(&self, rng: &mut Rng, number: &str) -> String {
        let mut text = number.to_owned();
        if self.fortran {
            text = text.replace('e', if rng.bool() { "D" } else { "d" });
        }
        if self.decimal_comma {
            text = text.trim_end_matches('.').replace("-.", "-0.").replace('.', ",");
            if text.starts_with(',') {
                text.insert(0, '0');
            }
        }
        if self.quoted { format!("\"{text}\"") } else { text }
    }

    fn join(&self, rng: &mut Rng, fields: &[String]) -> String {
        let mut padding = || " ".repeat(if self.padded { rng.usize(..4) } else { 0 });
        let padded: Vec<_> =
            fields.iter().map(|field| format!("{}{field}{}", padding(), padding())).collect();
        padded.join(self.delimiter) + if self.trailing_delimiter { self.delimiter } else { "" }
    }
}

/// Replaces one byte, often near the start and usually by one that means something to the reader.
pub(crate) fn damage(rng: &mut Rng, bytes: &mut [u8]) {
    let likely = b"0123456789 \t\n\r,;|.-+eD#\"()x\0\x1a";
    let at = if rng.bool() { rng.usize(..bytes.len().min(60)) } else { rng.usize(..bytes.len()) };
    bytes[at] = if rng.u8(..4) == 0 { rng.u8(..) } else { likely[rng.usize(..likely.len())] };
}

/// A number of any length and size, often at or beside the midpoint of two doubles or floats.
pub(crate) fn awkward_number(rng: &mut Rng) -> String {
    let sign = ["", "-", "+"][rng.usize(..3)];
    let body = match rng.u8(..6) {
        0 => format!("{:.*}", rng.usize(..10), rng.f64() * 1e5),
        1 => format!("{:.*e}", rng.usize(..24), f64::from_bits(rng.u64(..f64::MAX.to_bits()))),
        2 => {
            // An odd number of one bit too many, over a power of two.
            let (bits, halvings) = ([53, 24][rng.usize(..2)], rng.u32(..5));
            let midpoint = u128::from(rng.u64(1 << bits..2 << bits) | 1) << rng.u32(..8);
            format!("{}e-{halvings}", midpoint * 5u128.pow(halvings) + rng.u128(..3) - 1)
        }
        3 => {
            let float = f32::from_bits(rng.u32(..f32::MAX.to_bits()));
            let midpoint = (f64::from(float) + f64::from(float.next_up())) / 2.0;
            format!("{midpoint:.*E}", rng.usize(14..22))
        }
        _ => {
            let mut digits: String = (0..rng.usize(1..28)).map(|_| rng.digit(10)).collect();
            if rng.bool() {
                digits.insert(rng.usize(..=digits.len()), '.');
            }
            if rng.bool() { digits } else { format!("{digits}e{:+}", rng.i32(-360..330)) }
        }
    };
    format!("{sign}{body}")
}
