//! The values that a fit starts from. Their program takes a group's columns for a file's, so its
//! whole-file terms are of the group.

use super::split::Splitter;
use super::{GroupRows, Model, parse};
use crate::cancel::Cancel;
use crate::data::{Columns, Field, FieldKind};
use crate::expr::{Binding, Compiler, Evaluator, Expressions, parser};
use crate::problem::{Failure, OptionName, Result, message, refuse};
use crate::spool::Spool;
use crate::text::Temporals;

/// A group is handed to the program in chunks of this many rows.
const CHUNK_ROWS: usize = 1 << 13;

pub(super) struct Starts(Binding);

impl Starts {
    /// A start may use the starts before it.
    pub fn new<'a>(
        texts: &'a [String],
        job: &Expressions,
        splitter: &mut Splitter<'a>,
    ) -> Result<Self> {
        let (params, sampling) = (job.params.clone(), job.sampling);
        let mut program = Expressions { params, sampling, ..Expressions::default() };
        splitter.fitted.clear();
        for text in texts {
            let tree = parse(OptionName::Start, text, parser::definition)?;
            if tree.uses_axis() {
                // The default axis counts rows, which would be a plausible but wrong start.
                let Some(axis) = &job.axis else {
                    return refuse(message!(
                        "{} is measured against the axis: give {}",
                        OptionName::Start.with(text),
                        OptionName::Axis.with("COLUMN")
                    ));
                };
                let column = splitter.columns.insert_full(axis.trim().to_owned()).0;
                program.axis = Some(format!("col(\"{column}\")"));
            }
            program.expressions.push(splitter.rewrite(OptionName::Start, text)?);
            splitter.fitted.extend(tree.name);
        }
        let field =
            |column: usize| Field { name: Some(column.to_string()), kind: FieldKind::Number };
        let fields: Vec<_> = (0..splitter.columns.len()).map(field).collect();
        let binding = Compiler::new(program)?.bind(&fields, &Temporals::default());
        binding.map(Self).map_err(Failure::Expression)
    }
}

impl Evaluator {
    /// The start of each parameter, for a group that has rows. It uses about `budget` bytes.
    pub fn starts(
        &mut self,
        model: &Model,
        group: GroupRows,
        budget: usize,
        cancel: &Cancel,
    ) -> Result<Vec<f64>> {
        let binding = &model.starts.0;
        let chunk = |start: usize, rows: usize| {
            let columns = binding.projection.columns.iter();
            columns.map(|it| &group.column(it.field)[start..][..rows]).collect::<Vec<_>>().concat()
        };
        let mut file = Spool::new(budget / 2).cancelled_by(cancel);
        if binding.program.needs_whole_file() {
            for start in (0..group.rows).step_by(CHUNK_ROWS) {
                file.push(chunk(start, CHUNK_ROWS.min(group.rows - start)))?;
            }
        }
        let terms = self.terms(binding, &[], &mut file, budget / 2)?;
        let first_row = Columns::from_values(binding.width(), chunk(0, 1));
        Ok(self.block(binding, &first_row, 0, &terms).values().to_vec())
    }
}
