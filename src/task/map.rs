//! The values themselves, written as each file is found good.

use std::mem::replace;
use std::sync::Arc;

use super::matching::ColumnIndex;
use super::types::other_type;
use crate::data::ScalarType;
use crate::engine::{Accepts, Outputs, RowForm};
use crate::expr::{Expressions, KeySource, ResultColumn, result_name};
use crate::output::{AtomicFile, FileRows, MapWriter, Written};
use crate::pipeline::{Consumer, FileResult, Plan, Rows};
use crate::problem::{Message, OptionName, Problem, ProblemKind, Result, message};
use crate::source::{Source, Stamp};
use crate::spool::Spool;

/// A message lists this many of a table's names.
const NAMES_SHOWN: usize = 8;

pub(crate) struct Map<'a> {
    writer: MapWriter<'a>,
    /// Where files share their columns, those columns, and the first file with rows that fixed them.
    index: ColumnIndex,
    first_file: Option<Arc<Source>>,
    /// The type of each of those columns, once it has had a value.
    types: Vec<Option<ScalarType>>,
}

impl<'a> Map<'a> {
    pub fn new(writer: MapWriter<'a>) -> Self {
        Self { writer, index: ColumnIndex::default(), first_file: None, types: Vec::new() }
    }

    pub fn outputs(&self) -> Outputs {
        let rows = Some(self.writer.encoder().map_or(RowForm::Values, RowForm::Encoded));
        let accepts =
            if self.writer.writes_arrays() { Accepts::Numbers } else { Accepts::Anything };
        Outputs { rows, accepts, spool_folder: self.writer.folder(), ..Outputs::default() }
    }

    pub fn finish(self) -> Result<Option<AtomicFile>> {
        self.writer.finish()
    }

    /// The place in the output of each of a file's columns, or why the file does not fit there.
    fn admit(&mut self, result: &FileResult, is_matched: bool) -> Result<Vec<usize>, Problem> {
        let places = match self.first_file.as_ref().filter(|_| is_matched) {
            Some(first_file) => self.places(&result.columns, first_file).map_err(|mut cause| {
                if !self.writer.returns_rows() {
                    cause.push(message!(", or write .npz or {}", OptionName::Output.with("DIR/")));
                }
                Problem::error(ProblemKind::OtherColumns, cause)
            })?,
            None => (0..result.columns.len()).collect(),
        };
        if is_matched {
            self.check_types(result, &places)?;
        }
        Ok(places)
    }

    /// Which of the output's columns each of a file's is. A column without a name, or one that
    /// meets such a column, must keep its place among the results.
    fn places(
        &self,
        columns: &Arc<[ResultColumn]>,
        first_file: &Source,
    ) -> Result<Vec<usize>, Message> {
        if self.index.is_like_last(columns) {
            return Ok(self.index.last_numbers().to_vec());
        }
        let (known, found) = (self.index.columns(), self.index.find(columns));
        if known.len() != columns.len() {
            return Err(other_columns(columns, known, first_file));
        }
        let mut is_taken = vec![false; known.len()];
        found.iter().flatten().for_each(|&number| is_taken[number] = true);
        let place = |(place, (column, found)): (usize, (&ResultColumn, Option<usize>))| {
            let both_named = |number: usize| column.named && known[number].named;
            match found {
                Some(number) if number == place || both_named(number) => Ok(number),
                Some(number) => Err(displaced(column, &known[number])),
                None if is_taken[place] || both_named(place) => {
                    Err(other_columns(columns, known, first_file))
                }
                None => Ok(place),
            }
        };
        columns.iter().zip(found).enumerate().map(place).collect()
    }

    fn check_types(&mut self, result: &FileResult, places: &[usize]) -> Result<(), Problem> {
        if self.first_file.is_none() {
            self.types = vec![None; places.len()];
        }
        for (ResultColumn { name, scalar_type, .. }, place) in with_values(result, places) {
            let fixed = || Some(self.writer.fixed_type(place)?.scalar_type());
            if let Some(known) = self.types[place].or_else(fixed).filter(|it| it != scalar_type) {
                return Err(other_type(&format!("column `{name}`"), *scalar_type, known));
            }
        }
        Ok(())
    }

    fn learn_types(&mut self, result: &FileResult, places: &[usize]) -> Result<()> {
        let mut learnt = Vec::new();
        for (column, place) in with_values(result, places) {
            if self.types[place].replace(column.scalar_type).is_none() {
                learnt.push((place, column.value_type(self.writer.precision())));
            }
        }
        self.writer.set_types(&learnt)
    }
}

/// A file's columns that have some value, each with its place. The others fit any type, and set none.
fn with_values<'r>(
    result: &'r FileResult,
    places: &'r [usize],
) -> impl Iterator<Item = (&'r ResultColumn, usize)> {
    let columns = result.columns.iter().zip(places.iter().copied()).enumerate();
    columns.filter(|(column, _)| result.absent.binary_search(column).is_err()).map(|(_, it)| it)
}

fn displaced(column: &ResultColumn, known: &ResultColumn) -> Message {
    message!(
        "has other columns than the output: its '{}' stands where earlier files have '{}'; \
         choose by order with {} {}",
        column.name,
        known.name,
        OptionName::Expr.with("x"),
        OptionName::Expr.with("y")
    )
}

fn other_columns(columns: &[ResultColumn], known: &[ResultColumn], first_file: &Source) -> Message {
    // In a wide table, show the part where they differ.
    let agreeing = columns.iter().zip(known).take_while(|(a, b)| a.name == b.name).count();
    let from = if agreeing < NAMES_SHOWN { 0 } else { agreeing - 1 };
    let list = |columns: &[ResultColumn]| {
        let shown: Vec<_> =
            columns.iter().skip(from).take(NAMES_SHOWN).map(|it| &*it.name).collect();
        let before = if from > 0 { "..., " } else { "" };
        let has_more = from + shown.len() < columns.len();
        let after =
            if has_more { format!(", ... {} in all", columns.len()) } else { String::new() };
        format!("{before}{}{after}", shown.join(", "))
    };
    message!(
        "has other columns ({}) than the output begun by {} ({}); \
         choose common ones with {}",
        list(columns),
        first_file.shown(),
        list(known),
        OptionName::Columns
    )
}

impl Consumer for Map<'_> {
    fn file(&mut self, result: &mut FileResult, rows: &mut Rows) -> Result<()> {
        if !result.is_ok() {
            return Ok(());
        }
        if result.cached {
            return self.writer.claim(result.source.relative());
        }
        let is_matched = self.writer.shares_columns() && result.rows > 0;
        let places = match self.admit(result, is_matched) {
            Ok(places) => places,
            Err(problem) => {
                result.fail(problem);
                return Ok(());
            }
        };
        if is_matched {
            self.learn_types(result, &places)?;
        }
        let heading = |column: &ResultColumn| {
            (column.name.clone(), column.value_type(self.writer.precision()))
        };
        let headings: Vec<_> = result.columns.iter().map(heading).collect();
        let mut order = vec![0; places.len()];
        places.iter().enumerate().for_each(|(column, &place)| order[place] = column);
        let written = self.writer.add(FileRows {
            shown: &result.source.shown(),
            relative: result.source.relative(),
            headings: &headings,
            order: &order,
            rows: result.rows,
            encoded: replace(&mut rows.encoded, Spool::new(0)),
            values: rows.take_values(),
        })?;
        match written {
            Written::Refused(problem) => result.fail(problem),
            Written::Apart(metadata) => result.output = Some(Stamp::of(&metadata)),
            Written::Together if is_matched && !self.index.is_like_last(&result.columns) => {
                self.first_file.get_or_insert_with(|| result.source.clone());
                self.index.learn(&result.columns, places, &mut result.problems);
            }
            Written::Together => {}
        }
        Ok(())
    }

    fn end_of_files(&mut self) -> Result<()> {
        self.writer.publish_finished()
    }
}

/// The keys that label each row of a table: the fields of the path where the file is named too, the
/// segment's number, and a grid's point. A field that is asked for as a result is not written twice.
pub(crate) fn row_labels(plan: &Plan, names_file: bool) -> Vec<KeySource> {
    let Expressions { path_fields, expressions, .. } = &plan.expressions;
    let is_label = |&index: &usize| {
        names_file && expressions.iter().all(|text| result_name(text) != path_fields[index].0)
    };
    let fields = (0..path_fields.len()).filter(is_label).map(KeySource::PathField);
    let others = [plan.segments.map(|_| KeySource::Segment), plan.grid.map(|_| KeySource::Axis)];
    fields.chain(others.into_iter().flatten()).collect()
}
