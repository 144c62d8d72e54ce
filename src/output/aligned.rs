//! The table for people: rounded numbers in aligned columns.
//!
//! On a terminal, `fitted` decides how wide the columns are and which share a panel.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::iter::repeat_n;
use std::ops::Range;

use tempfile::SpooledTempFile;
use unicode_width::UnicodeWidthStr;

use super::Heading;
use super::fitted::{AlignedColumn, GAP, TableFit};
use super::shorten::split_at_width;
use super::stream::spool_failed;
use crate::data::ValueType;

/// Parts the cells of a line until it is aligned. Printable text never holds one.
pub(super) const SEPARATOR: u8 = b'\t';
const SIGNIFICANT_DIGITS: usize = 7;
const HELD_BYTES: usize = 16 << 20;
/// The text that is kept, over all columns, to learn how cells can be shortened.
const SAMPLE_BYTES: usize = 256 << 10;
/// The lines of all panels are gathered in blocks of about this size.
const BLOCK_BYTES: usize = if cfg!(test) { 1 << 10 } else { 4 << 20 };

/// Holds lines back until the width of every column is known.
pub(super) struct Aligner {
    columns: Vec<AlignedColumn>,
    lines: BufWriter<SpooledTempFile>,
    terminal_width: Option<usize>,
    sample_room: usize,
}

impl Aligner {
    pub fn new(headings: &[Heading], terminal_width: Option<usize>) -> Self {
        Self {
            columns: headings.iter().map(AlignedColumn::new).collect(),
            lines: BufWriter::new(SpooledTempFile::new(HELD_BYTES)),
            terminal_width,
            sample_room: terminal_width.map_or(0, |_| SAMPLE_BYTES),
        }
    }

    /// Takes whole lines, without the header.
    pub fn push(&mut self, lines: &[u8]) -> io::Result<()> {
        for line in String::from_utf8_lossy(lines).lines() {
            for (cell, column) in line.split(char::from(SEPARATOR)).zip(&mut self.columns) {
                column.measure(cell, &mut self.sample_room);
            }
        }
        self.lines.write_all(lines).map_err(spool_failed)
    }

    pub fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        self.lines.rewind().map_err(spool_failed)?;
        let lines = BufReader::new(self.lines.get_mut()).lines();
        let fit = TableFit::new(self.columns, self.terminal_width);
        let mut block = vec![String::new(); fit.panels.len()];
        if let [panel] = &fit.panels[..] {
            out.write_all(header(&fit, panel).as_bytes())?;
            for line in lines {
                push_row(&fit, &line?, &mut block);
                out.write_all(block[0].as_bytes())?;
                block[0].clear();
            }
            return Ok(());
        }

        // Each line is read once, however many panels there are.
        let (mut spool, mut held) = (PanelSpool::new(), 0);
        for line in lines {
            held += push_row(&fit, &line?, &mut block);
            if held >= BLOCK_BYTES {
                spool.push(&mut block).map_err(spool_failed)?;
                held = 0;
            }
        }
        for (index, (panel, rest)) in fit.panels.iter().zip(block).enumerate() {
            write!(out, "{}{}", if index == 0 { "" } else { "\n" }, header(&fit, panel))?;
            spool.copy_next_panel(out)?;
            out.write_all(rest.as_bytes())?;
        }
        Ok(())
    }
}

/// The headings of a panel. One that is wider than its column goes on in the next line.
fn header(fit: &TableFit, panel: &Range<usize>) -> String {
    let columns = fit.columns[..fit.labels].iter().chain(&fit.columns[panel.clone()]);
    let mut names: Vec<_> = columns.map(|column| (column, column.name.as_str())).collect();
    let mut lines = String::new();
    while !names.is_empty() {
        for (column, name) in &mut names {
            let (part, rest) = split_at_width(name, column.width.max(2));
            push_cell(&mut lines, column, part);
            *name = rest;
        }
        end_line(&mut lines);
        if names.iter().all(|(_, rest)| rest.is_empty()) {
            break;
        }
    }
    lines
}

/// Adds a row's line to each panel, and returns the bytes that this took.
fn push_row(fit: &TableFit, line: &str, panels: &mut [String]) -> usize {
    let mut cells = line.split(char::from(SEPARATOR)).zip(&fit.columns);
    let mut push_cells = |lines: &mut String, count| {
        for (cell, column) in cells.by_ref().take(count) {
            push_cell(lines, column, &column.shown(cell));
        }
    };
    let (mut labels, mut added) = (String::new(), 0);
    push_cells(&mut labels, fit.labels);
    for (lines, panel) in panels.iter_mut().zip(&fit.panels) {
        let start = lines.len();
        lines.push_str(&labels);
        push_cells(lines, panel.len());
        end_line(lines);
        added += lines.len() - start;
    }
    added
}

fn push_cell(line: &mut String, column: &AlignedColumn, cell: &str) {
    let padding = column.width.saturating_sub(cell.width());
    let before = if column.kind == ValueType::Text { 0 } else { padding };
    line.extend(repeat_n(' ', before));
    line.push_str(cell);
    line.extend(repeat_n(' ', padding - before + GAP));
}

fn end_line(lines: &mut String) {
    lines.truncate(lines.trim_end_matches(' ').len());
    lines.push('\n');
}

/// Takes blocks that have some lines of every panel, and gives them back panel by panel.
struct PanelSpool {
    /// A block is each panel's lines in turn, after their length.
    file: BufWriter<SpooledTempFile>,
    /// For each block, where the next panel's part of it starts.
    cursors: Vec<u64>,
}

impl PanelSpool {
    fn new() -> Self {
        Self { file: BufWriter::new(SpooledTempFile::new(HELD_BYTES)), cursors: Vec::new() }
    }

    /// Leaves the block empty.
    fn push(&mut self, block: &mut [String]) -> io::Result<()> {
        self.cursors.push(self.file.stream_position()?);
        for lines in block {
            self.file.write_all(&lines.len().to_ne_bytes())?;
            self.file.write_all(lines.as_bytes())?;
            lines.clear();
        }
        self.file.flush()
    }

    fn copy_next_panel(&mut self, out: &mut impl Write) -> io::Result<()> {
        let (file, mut lines) = (self.file.get_mut(), Vec::new());
        for cursor in &mut self.cursors {
            let mut read = || {
                let mut length = [0; size_of::<usize>()];
                file.seek(SeekFrom::Start(*cursor))?;
                file.read_exact(&mut length)?;
                lines.resize(usize::from_ne_bytes(length), 0);
                file.read_exact(&mut lines)?;
                file.stream_position()
            };
            *cursor = read().map_err(spool_failed)?;
            out.write_all(&lines)?;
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
