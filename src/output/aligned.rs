//! The table for people: rounded numbers in aligned columns.

use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::iter::repeat_n;

use tempfile::SpooledTempFile;
use unicode_width::UnicodeWidthStr;

use super::stream::spool_failed;
use crate::data::ValueType;

/// Parts the cells of a line until it is aligned. Printable text never holds one.
pub(super) const SEPARATOR: u8 = b'\t';
const GAP: usize = 2;
const SIGNIFICANT_DIGITS: usize = 7;
const HELD_BYTES: usize = 16 << 20;

/// Holds lines back until the width of every column is known.
pub(super) struct Aligner {
    columns: Vec<(ValueType, usize)>,
    lines: BufWriter<SpooledTempFile>,
}

impl Aligner {
    pub fn new(kinds: impl Iterator<Item = ValueType>) -> Self {
        let columns = kinds.map(|kind| (kind, 0)).collect();
        Self { columns, lines: BufWriter::new(SpooledTempFile::new(HELD_BYTES)) }
    }

    /// Takes whole lines.
    pub fn push(&mut self, lines: &[u8]) -> io::Result<()> {
        for line in String::from_utf8_lossy(lines).lines() {
            for (cell, (_, width)) in line.split(char::from(SEPARATOR)).zip(&mut self.columns) {
                *width = cell.width().max(*width);
            }
        }
        self.lines.write_all(lines).map_err(spool_failed)
    }

    pub fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        self.lines.rewind().map_err(spool_failed)?;
        let mut aligned = String::new();
        for line in BufReader::new(self.lines.get_mut()).lines() {
            aligned.clear();
            for (cell, &(kind, width)) in line?.split(char::from(SEPARATOR)).zip(&self.columns) {
                let padding = width - cell.width();
                let before = if kind == ValueType::Text { 0 } else { padding };
                aligned.extend(repeat_n(' ', before));
                aligned.push_str(cell);
                aligned.extend(repeat_n(' ', padding - before + GAP));
            }
            writeln!(out, "{}", aligned.trim_end_matches(' '))?;
        }
        Ok(())
    }
}

/// A number to seven digits. No digit before the point is dropped, short of 10^15.
pub(super) fn rounded(value: f64) -> String {
    with_digits(value, SIGNIFICANT_DIGITS)
}

/// A number to so many significant digits, without trailing zeros.
pub(super) fn with_digits(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    match exponent.parse::<isize>() {
        Ok(exponent @ -4..15) => {
            let decimals = (digits - 1).saturating_add_signed(-exponent);
            without_trailing_zeros(&format!("{value:.decimals$}")).to_owned()
        }
        _ => format!("{}e{exponent}", without_trailing_zeros(mantissa)),
    }
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_to_seven_digits() {
        for (value, text) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (1200.0, "1200"),
            (2.0 / 3.0, "0.6666667"),
            (9.99999999, "10"),
            (-0.000123456789, "-0.0001234568"),
            (0.0000125, "1.25e-5"),
            (1_700_000_001.25, "1700000001"),
            (1e15, "1e15"),
            (f64::MAX, "1.797693e308"),
            (f64::NEG_INFINITY, "-inf"),
        ] {
            assert_eq!(rounded(value), text);
        }
    }
}
