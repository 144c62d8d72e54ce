//! Small files with known readings, then properties of random ones.

mod advice;
mod cases;
mod formats;
mod limits;
mod properties;
mod refusals;
mod rules;
mod settings;
mod spaced;
mod tables;

use super::whole::WholeTable;
use super::{Arrangement, ReadOptions, Separator, read_plain, read_whole};
use crate::data::FieldKind;
use crate::problem::{Problem, Severity};

/// Options from flags as the command line spells them.
fn options(flags: &str) -> ReadOptions {
    let mut options = ReadOptions::default();
    for flag in flags.split_whitespace() {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        match name {
            "--comment" => options.comments.push(value.into()),
            "--decimal-comma" => options.decimal = Some(b','),
            "--decimal-point" => options.decimal = Some(b'.'),
            "--delimiter" if value == "tab" => options.separator = Some(Separator::Byte(b'\t')),
            "--delimiter" if value == "blank" => options.separator = Some(Separator::Blank),
            "--delimiter" => options.separator = Some(Separator::Byte(value.as_bytes()[0])),
            "--flat" => options.arrangement = Arrangement::Flat,
            "--no-auto-missing" => options.ignores_declared_marks = true,
            "--pad" => options.arrangement = Arrangement::Padded,
            "--row-length" => options.arrangement = Arrangement::Wrapped(value.parse().unwrap()),
            "--skip-footer" => options.skip_footer = value.parse().unwrap(),
            "--header" => options.header = Some(true),
            "--missing" => options.missing.push(value.into()),
            "--no-header" => options.header = Some(false),
            "--on-error" => options.skip_bad_lines = value == "skip-line",
            "--skip-rows" => options.skip_rows = value.parse().ok(),
            "--widths" => {
                let widths = value.split(',').map(|width| width.parse().unwrap());
                options.separator = Some(Separator::Widths(widths.collect()));
            }
            _ => panic!("unknown flag {name}"),
        }
    }
    options
}

/// Reads a file in one block, and checks that a block for each line gives the same.
fn read(text: impl AsRef<[u8]>, flags: &str) -> Result<WholeTable, Problem> {
    let options = options(flags);
    let lines: Vec<_> = text.as_ref().split_inclusive(|&byte| byte == b'\n').collect();
    let text = lines[..lines.len() - options.skip_footer].concat();
    let in_blocks = |size| read_whole(&text, &options, size, read_plain);
    let reading = in_blocks(usize::MAX);
    assert_eq!(reading, in_blocks(1));
    reading
}

/// The columns, as in `t: 1 2 | c2: 0.5 NaN`.
fn table(reading: &WholeTable) -> String {
    let fields = reading
        .dialect
        .fields
        .iter()
        .enumerate()
        .filter(|(_, field)| field.kind == FieldKind::Number);
    let columns = fields.zip(&reading.columns).map(|((index, field), column)| {
        let show =
            |bits: &u64| format!(" {:?}", f64::from_bits(*bits)).trim_end_matches(".0").to_owned();
        let name = field.name.clone().unwrap_or(format!("c{}", index + 1));
        format!("{name}:{}", column.iter().map(show).collect::<String>())
    });
    columns.collect::<Vec<_>>().join(" | ")
}

fn problems(reading: &WholeTable, level: Severity) -> Vec<&Problem> {
    reading.problems.iter().filter(|problem| problem.severity == level).collect()
}

/// The first option that a problem names, as a flag for [`options`].
fn first_flag(problem: &Problem) -> Option<String> {
    let hint = problem.hints().next()?;
    let value = hint.value().map_or(String::new(), |value| format!("={value}"));
    Some(format!("--{}{value}", hint.option().replace('_', "-")))
}

/// Declares tests of files that read without a warning.
macro_rules! reads {
    ($($name:ident: $text:expr, $(with $flags:literal,)? => $table:expr;)*) => {$(
        #[test]
        fn $name() {
            let reading = super::read($text, concat!("" $(, $flags)?)).unwrap();
            assert_eq!(super::table(&reading), $table);
            let warnings = super::problems(&reading, crate::problem::Severity::Warning);
            // Only a job that minds the position of rows hears of empty ones.
            assert!(warnings.iter().all(|it| it.kind() == "empty rows"), "{warnings:?}");
        }
    )*};
}
use reads;
