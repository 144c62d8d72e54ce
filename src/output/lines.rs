//! What the text formats share: a row is a line of cells, each with something before it.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::aligned::{self, Aligner};
use super::encoders::Encoders;
use super::stream::OutputStream;
use super::table::UnbuiltBatch;
use super::table_file::FormatWriter;
use super::{Heading, csv, decimal, jsonl};
use crate::data::{ColumnView, Precision, Value, ValueType};
use crate::escape::printable;
use crate::spec::Format;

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

    /// Writes one cell of a column of this type.
    pub fn push_value(self, line: &mut Vec<u8>, value: Value, value_type: ValueType) {
        match (value, value_type) {
            (Value::Text(text), _) => self.push_text(line, text),
            (Value::Count(count), _) => line.extend(itoa::Buffer::new().format(count).as_bytes()),
            (Value::Number(number), ValueType::Number(precision)) => {
                self.push_number(line, number, precision);
            }
            // A key is never rounded, or two groups could look alike.
            (Value::Number(key), _) if key.is_finite() => {
                line.extend(
                    zmij::Buffer::new().format_finite(key).trim_end_matches(".0").as_bytes(),
                );
            }
            (Value::Number(key), _) => self.push_unusual_number(line, key),
            (Value::Time(time, kind), _) => {
                let quote = if self == Self::Json { "\"" } else { "" };
                write!(line, "{quote}{}{quote}", time.shown(kind))
                    .expect("a vector takes any text");
            }
            (Value::Missing, _) => self.push_empty(line),
        }
    }

    #[inline]
    pub fn push_number(self, line: &mut Vec<u8>, value: f64, precision: Precision) {
        let value = if precision == Precision::F32 { f64::from(value as f32) } else { value };
        if !value.is_finite() || self == Self::Aligned {
            return self.push_unusual_number(line, value);
        }
        if precision == Precision::F64 && decimal::push_short(line, value) {
            return;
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

    /// The length of the cell that `rest` starts with, as this syntax wrote it.
    pub fn cell_length(self, rest: &[u8]) -> usize {
        let ends = match self {
            Self::Aligned => [aligned::SEPARATOR, b'\n'],
            Self::Delimited(delimiter) => [delimiter, b'\n'],
            Self::Json => [b',', b'}'],
        };
        let (mut is_quoted, mut is_escaped) = (false, false);
        let is_end = |byte: &u8| {
            is_quoted ^= *byte == b'"' && !is_escaped && self != Self::Aligned;
            is_escaped = *byte == b'\\' && !is_escaped && self == Self::Json;
            !is_quoted && ends.contains(byte)
        };
        rest.iter().position(is_end).unwrap_or(rest.len())
    }

    /// Ends the line that began at `start`, and that has so many cells.
    #[inline]
    pub fn end_line(self, lines: &mut Vec<u8>, start: usize, cells: usize) {
        match self {
            Self::Json => lines.extend_from_slice(jsonl::END),
            // Readers skip a line of nothing but delimiters, and the row would be lost.
            Self::Delimited(delimiter) if lines.len() - start < cells => {
                lines.truncate(start);
                lines.extend(vec![&b"NaN"[..]; cells].join(&delimiter));
                lines.push(b'\n');
            }
            _ => lines.push(b'\n'),
        }
    }
}

/// How the rows of one table are spelt.
struct RowSyntax {
    syntax: Syntax,
    leads: Vec<Vec<u8>>,
    types: Vec<ValueType>,
}

impl RowSyntax {
    fn push_row<'a>(&self, lines: &mut Vec<u8>, values: impl Iterator<Item = Value<'a>>) {
        let start = lines.len();
        for ((value, lead), &value_type) in values.zip(&self.leads).zip(&self.types) {
            push_lead(lines, lead);
            self.syntax.push_value(lines, value, value_type);
        }
        self.syntax.end_line(lines, start, self.leads.len());
    }

    fn lines(&self, batch: &RecordBatch) -> Vec<u8> {
        let columns: Vec<_> = batch.columns().iter().map(|array| ColumnView::new(array)).collect();
        let mut lines = Vec::new();
        for row in 0..batch.num_rows() {
            self.push_row(&mut lines, columns.iter().map(|column| column.value(row)));
        }
        lines
    }
}

/// A table in any text format.
pub(super) struct LineWriter {
    stream: OutputStream,
    rows: Arc<RowSyntax>,
    encoders: Encoders<Vec<u8>>,
    aligner: Option<Aligner>,
}

impl LineWriter {
    /// Batches are spelt on up to so many other `threads`.
    pub fn new(
        stream: OutputStream,
        syntax: Syntax,
        headings: &[Heading],
        threads: usize,
    ) -> io::Result<Self> {
        let names = || headings.iter().map(|(name, _)| name.as_str());
        let leads = names().enumerate().map(|(at, name)| syntax.lead(at, name)).collect();
        let types = headings.iter().map(|&(_, value_type)| value_type).collect();
        let aligner =
            (syntax == Syntax::Aligned).then(|| Aligner::new(headings, stream.terminal_width()));
        let (rows, encoders) =
            (Arc::new(RowSyntax { syntax, leads, types }), Encoders::new(threads));
        let mut writer = Self { stream, rows, encoders, aligner };
        if matches!(syntax, Syntax::Delimited(_)) && !headings.is_empty() {
            let mut header = Vec::new();
            writer.rows.push_row(&mut header, names().map(Value::Text));
            writer.lines(&header)?;
        }
        Ok(writer)
    }

    /// Takes whole lines that are already in this writer's syntax.
    pub fn lines(&mut self, lines: &[u8]) -> io::Result<()> {
        match &mut self.aligner {
            Some(aligner) => aligner.push(lines),
            None => self.stream.write_all(lines),
        }
    }
}

impl FormatWriter for LineWriter {
    fn write(&mut self, batch: UnbuiltBatch) -> io::Result<()> {
        let rows = self.rows.clone();
        let earlier =
            self.encoders.submit(batch.cells(), move || Ok(rows.lines(&batch.build())))?;
        earlier.map_or(Ok(()), |lines| self.lines(&lines))
    }

    fn flush(&mut self) -> io::Result<()> {
        while let Some(lines) = self.encoders.earliest()? {
            self.lines(&lines)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<OutputStream> {
        self.flush()?;
        if let Some(aligner) = self.aligner {
            aligner.finish(&mut self.stream)?;
        }
        Ok(self.stream)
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
