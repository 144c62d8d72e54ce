//! Results that are one table of cells.

use std::collections::HashSet;

use super::batch::BatchWriter;
use super::format::{Destination, Format};
use super::lines::{LineWriter, Syntax};
use super::sink::{Sink, failed};
use crate::data::Precision;
use crate::problem::{Failure, Result, message};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Count,
    Number,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cell<'a> {
    Text(&'a str),
    Count(u64),
    /// NaN is written as `Empty` is.
    Number(f64),
    Empty,
}

/// Takes a header, then rows. Nothing replaces a file until `finish`.
pub(crate) struct TableWriter {
    destination: Destination,
    format: Format,
    /// Until the header comes.
    sink: Option<Sink>,
    rows: Option<Rows>,
}

enum Rows {
    Lines(Box<LineWriter>),
    Batches(BatchWriter),
}

impl TableWriter {
    pub fn create(destination: &Destination, format: Format) -> Result<Self> {
        if format.is_array() {
            return Err(Failure::Usage(message!(
                "a table cannot be written as .{}, which is for `map`; \
                 use csv, tsv, jsonl, parquet, arrow or table",
                format.extension()
            )));
        }
        let sink = Some(Sink::create(destination)?);
        Ok(Self { destination: destination.clone(), format, sink, rows: None })
    }

    pub fn header(&mut self, header: &[(String, Kind)]) -> Result<()> {
        if let Some(name) = first_repeat(header.iter().map(|(name, _)| name.as_str())) {
            return Err(Failure::Usage(message!("two output columns would be named `{name}`")));
        }
        let sink = self.sink.take().expect("a table has one header");
        let rows = match Syntax::of(self.format) {
            Some(syntax) => LineWriter::new(sink, syntax, header).map(Box::new).map(Rows::Lines),
            None => BatchWriter::new(sink, self.format, header, Precision::F64).map(Rows::Batches),
        };
        self.rows = Some(rows.map_err(failed(&self.destination))?);
        Ok(())
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        match self.rows.as_mut().expect("the header comes before the rows") {
            Rows::Lines(writer) => writer.row(cells),
            Rows::Batches(writer) => writer.row(cells),
        }
        .map_err(failed(&self.destination))
    }

    pub fn finish(mut self) -> Result<()> {
        if self.sink.is_some() {
            self.header(&[])?;
        }
        let sink = match self.rows.expect("a writer that failed is not finished") {
            Rows::Lines(writer) => writer.finish(),
            Rows::Batches(writer) => writer.finish(),
        };
        sink.map_err(failed(&self.destination))?.commit(&self.destination)
    }
}

pub(super) fn first_repeat<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = HashSet::new();
    names.find(|&name| !seen.insert(name))
}
