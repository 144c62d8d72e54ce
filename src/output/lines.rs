//! What the text formats share: a row is a line of cells, each with something before it.

use std::io::{self, Write};

use super::aligned::{self, Aligner};
use super::format::Format;
use super::sink::Sink;
use super::table::{Cell, Kind};
use super::{csv, jsonl, printable};
use crate::data::Precision;

/// How one text format spells a row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Aligned,
    Delimited(u8),
    Json,
}

impl Syntax {
    pub fn of(format: Format) -> Option<Self> {
        match format {
            Format::Table => Some(Self::Aligned),
            Format::Csv => Some(Self::Delimited(b',')),
            Format::Tsv => Some(Self::Delimited(b'\t')),
            Format::JsonLines => Some(Self::Json),
            Format::Npy | Format::Npz | Format::Parquet | Format::Arrow => None,
        }
    }

    /// What goes before the cell at `index`, in a column called `name`.
    pub fn lead(self, index: usize, name: &str) -> Vec<u8> {
        match self {
            Self::Json => jsonl::key(index, name),
            _ if index == 0 => Vec::new(),
            Self::Aligned => vec![aligned::SEPARATOR],
            Self::Delimited(delimiter) => vec![delimiter],
        }
    }

    pub fn push_text(self, line: &mut Vec<u8>, text: &str) {
        match self {
            Self::Aligned => line.extend_from_slice(printable(text).as_bytes()),
            Self::Delimited(delimiter) => csv::push_text(line, text, delimiter),
            Self::Json => jsonl::push_text(line, text),
        }
    }

    #[inline]
    pub fn push_number(self, line: &mut Vec<u8>, value: f64, precision: Precision) {
        let value = if precision == Precision::F32 { f64::from(value as f32) } else { value };
        if !value.is_finite() || self == Self::Aligned {
            return self.push_unusual_number(line, value);
        }
        let mut buffer = zmij::Buffer::new();
        let text = match precision {
            Precision::F64 => buffer.format_finite(value),
            Precision::F32 => buffer.format_finite(value as f32),
        };
        line.extend_from_slice(text.as_bytes());
    }

    fn push_unusual_number(self, line: &mut Vec<u8>, value: f64) {
        let infinity = if value < 0.0 { "-inf" } else { "inf" };
        match self {
            _ if value.is_nan() => self.push_empty(line),
            Self::Aligned => line.extend_from_slice(aligned::rounded(value).as_bytes()),
            Self::Delimited(_) => line.extend_from_slice(infinity.as_bytes()),
            Self::Json => jsonl::push_text(line, infinity),
        }
    }

    fn push_empty(self, line: &mut Vec<u8>) {
        match self {
            Self::Aligned => line.push(b'-'),
            Self::Delimited(_) => {}
            Self::Json => line.extend_from_slice(b"null"),
        }
    }

    /// Ends the line that began at `start`.
    #[inline]
    pub fn end_line(self, lines: &mut Vec<u8>, start: usize) {
        match self {
            Self::Json => lines.extend_from_slice(jsonl::END),
            // Readers skip a blank line, and the row would be lost.
            Self::Delimited(_) if lines.len() == start => lines.extend_from_slice(b"\"\"\n"),
            _ => lines.push(b'\n'),
        }
    }
}

fn push_count(line: &mut Vec<u8>, mut count: u64) {
    let start = line.len();
    loop {
        line.push(b'0' + (count % 10) as u8);
        count /= 10;
        if count == 0 {
            break;
        }
    }
    line[start..].reverse();
}

/// A table in any text format.
pub(super) struct LineWriter {
    sink: Sink,
    syntax: Syntax,
    leads: Vec<Vec<u8>>,
    aligner: Option<Aligner>,
    line: Vec<u8>,
}

impl LineWriter {
    pub fn new(sink: Sink, syntax: Syntax, header: &[(String, Kind)]) -> io::Result<Self> {
        let leads =
            header.iter().enumerate().map(|(at, (name, _))| syntax.lead(at, name)).collect();
        let kinds = header.iter().map(|&(_, kind)| kind);
        let aligner = (syntax == Syntax::Aligned).then(|| Aligner::new(kinds));
        let mut writer = Self { sink, syntax, leads, aligner, line: Vec::new() };
        if syntax != Syntax::Json && !header.is_empty() {
            writer.row(&header.iter().map(|(name, _)| Cell::Text(name)).collect::<Vec<_>>())?;
        }
        Ok(writer)
    }

    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        debug_assert_eq!(cells.len(), self.leads.len());
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        for (cell, lead) in cells.iter().zip(&self.leads) {
            push_lead(&mut line, lead);
            match *cell {
                Cell::Text(text) => self.syntax.push_text(&mut line, text),
                Cell::Count(count) => push_count(&mut line, count),
                Cell::Number(value) => self.syntax.push_number(&mut line, value, Precision::F64),
                Cell::Empty => self.syntax.push_empty(&mut line),
            }
        }
        self.syntax.end_line(&mut line, 0);
        self.lines(&line)?;
        self.line = line;
        Ok(())
    }

    /// Takes whole lines that are already in this writer's syntax.
    pub fn lines(&mut self, lines: &[u8]) -> io::Result<()> {
        match &mut self.aligner {
            Some(aligner) => aligner.push(lines),
            None => self.sink.write_all(lines),
        }
    }

    pub fn finish(mut self) -> io::Result<Sink> {
        if let Some(aligner) = self.aligner {
            aligner.finish(&mut self.sink)?;
        }
        Ok(self.sink)
    }
}

/// Most leads are a lone delimiter, which is not worth a call to `memcpy`.
#[inline]
pub(super) fn push_lead(line: &mut Vec<u8>, lead: &[u8]) {
    match lead {
        [] => {}
        &[delimiter] => line.push(delimiter),
        _ => line.extend_from_slice(lead),
    }
}
