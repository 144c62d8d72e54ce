//! Small files with known readings, then properties of random ones.

mod cases;
mod limits;
mod properties;
mod refusals;
mod settings;

use super::whole::WholeTable;
use super::{ReadOptions, Separator, read_plain, read_whole};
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
            "--delimiter" => options.separator = Some(Separator::Byte(value.as_bytes()[0])),
            "--flat" => options.flat = true,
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
    let in_blocks = |size| read_whole(text.as_ref(), &options(flags), size, read_plain);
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
