//! A program as it applies to one file: which fields are parsed, and what its results are called.
//!
//! A block's *columns* are the fields that the job uses, in the order of the file. In a job that
//! resamples, the grid comes after them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::graph::Node;
use super::inputs::{FileConstants, FileFacts, InputSlot};
use super::program::Program;
use crate::data::{Precision, ScalarType, ValueType};
use crate::problem::Problem;
use crate::reduce::{Measure, spectrum};
use crate::text::Projection;

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub program: Arc<Program>,
    pub projection: Projection,
    /// Whether it matters which fields were taken for text: the job counts the others, or uses one.
    pub minds_text_fields: bool,
    /// Whether the axis is a key, and some result is that very axis.
    pub shows_axis: bool,
    /// The column in each input slot.
    pub inputs: Vec<u32>,
    pub outputs: Vec<ResultColumn>,
    /// There is a strip for each output, then one for each column that the program carries. A
    /// filter adds the keep mask, which is 1 for a kept row and NaN for a dropped one.
    pub strips: Vec<Strip>,
    /// How many values the constants and the whole-file terms of the file have.
    pub term_count: usize,
    /// In a job that resamples, the binding whose one result is the axis as it was read.
    pub raw_axis: Option<Box<Binding>>,
}

/// How one column of results is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Strip {
    pub formula: u32,
    /// The column that `each` stands for, or that the formula merely copies. Otherwise 0.
    pub each: u32,
    /// The index of this column among those that `each` stands for. It picks the terms of `each`.
    pub member: u32,
}

/// What a column of results is called, and what matches it with those of other files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ResultColumn {
    pub name: String,
    /// The position, from 1, of the field that it stands for, if it is named after one.
    pub position: Option<u32>,
    /// False when the name is a made-up `cN`.
    pub named: bool,
    /// If the column list chose its column by place rather than by name, this is the expression
    /// for that place, such as `c2` or `y`.
    pub chosen_as: Option<String>,
    pub scalar_type: ScalarType,
    /// Whether it is a key that is written beside each row.
    pub is_key: bool,
}

impl ResultColumn {
    /// A column that is named by the job, and not after a field.
    pub fn computed(name: String, scalar_type: ScalarType) -> Self {
        Self { name, position: None, named: true, chosen_as: None, scalar_type, is_key: false }
    }

    pub fn value_type(&self, precision: Precision) -> ValueType {
        if self.is_key {
            self.scalar_type.key_type()
        } else {
            self.scalar_type.value_type(precision)
        }
    }
}

impl Binding {
    /// How many columns the program's blocks have.
    pub fn width(&self) -> usize {
        self.projection.width() + usize::from(self.raw_axis.is_some())
    }

    pub fn constants(&self, file: &FileFacts) -> Result<FileConstants, Problem> {
        FileConstants::new(&self.program.givens, file, self.program.graph.precision)
    }

    /// The columns that expressions name, as opposed to those that only `each` stands for.
    pub fn named_columns(&self) -> impl Iterator<Item = usize> {
        let bindings = [self].into_iter().chain(self.raw_axis.as_deref());
        let slots = bindings.flat_map(|binding| binding.program.inputs.iter().zip(&binding.inputs));
        slots
            .filter(|(slot, _)| matches!(slot, Some(InputSlot::Column(..))))
            .map(|(_, &column)| column as usize)
    }

    /// Whether an expression computes the output at this index, and does not just copy `each`.
    pub fn is_computed(&self, output: usize) -> bool {
        let label = &self.program.labels[self.strips[output].formula as usize];
        *self.program.graph.node(label.value) != Node::Each
    }

    /// The column that the first output merely copies, if it does.
    pub fn copied_column(&self) -> Option<usize> {
        self.program.is_identity().then(|| self.strips[0].each as usize)
    }

    /// A strip for every column that `each` stands for.
    pub(super) fn each_strips(&self) -> &[Strip] {
        let plan = &self.program.last_pass;
        let columns = plan.results.columns(self.strips.len());
        match plan.roots.iter().find(|place| place.repeats) {
            Some(place) => &self.strips[place.index(0, columns)..][..columns],
            None => &[],
        }
    }

    /// The least memory that lags, rolling windows and the spectra of terms need in a file of
    /// `rows` rows. Passes run one after another, and an early one can take the columns of `each`
    /// one at a time.
    pub fn window_bytes(&self, rows: u64) -> u64 {
        let columns = self.each_strips().len();
        let early = self.program.early_passes.iter().map(|pass| {
            let mut terms = pass.arguments.iter().flat_map(|argument| &argument.terms);
            let has_spectrum = terms.any(|(measure, _)| matches!(measure, Measure::Spectral(_)));
            let spectrum = if has_spectrum { spectrum::bytes_needed(rows) } else { 0 };
            pass.plan.window_bytes(columns.min(1), rows).saturating_add(spectrum)
        });
        early.fold(self.program.last_pass.window_bytes(columns, rows), u64::max)
    }

    /// The memory that the windows of `Evaluator::block_in_parts` need. It can be more than the
    /// last pass needs in one piece, since parts that use one series each keep a window for it.
    pub fn window_bytes_in_parts(&self, rows: u64) -> u64 {
        let columns = self.each_strips().len();
        self.program
            .parts()
            .iter()
            .map(|plan| plan.window_bytes(columns, rows))
            .fold(0, u64::saturating_add)
    }
}
