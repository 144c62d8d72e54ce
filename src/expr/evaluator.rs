//! Runs plans over blocks of rows on the CPU.
//!
//! The `Evaluator` runs a program's last pass, and keeps its series going from block to block.
//! Its `Workspace` runs any one plan, a tile of rows at a time, and also serves the early passes.

use std::ops::Range;

use super::binding::{Binding, Strip};
use super::graph::{holds, rounded};
use super::plan::{Action, ListPlace, PassPlan, PlanStep, StepInput, StepOutput};
use super::program::FORMULAS_IN_PART;
use super::series::{SeriesProgress, SeriesState};
use crate::data::{Columns, Precision};
use crate::isa::Isa;
use crate::math::{self, Operand};

/// One worker's buffers, which are reused from block to block, and the series of its current file.
#[derive(Debug)]
pub(crate) struct Evaluator {
    pub(super) workspace: Workspace,
    series: SeriesProgress,
    series_of_parts: Vec<SeriesProgress>,
}

impl Evaluator {
    pub fn new(isa: Isa) -> Self {
        Self {
            workspace: Workspace { isa, registers: Vec::new(), results: Columns::default() },
            series: SeriesProgress::default(),
            series_of_parts: Vec::new(),
        }
    }

    /// Computes a column for each strip, with NaN in all of them on dropped rows. `first_row` is
    /// the number of the file's rows before `input`, and `terms` are its constants and whole-file terms.
    ///
    /// Series start afresh at row 0. If the program has any, each later call must continue where
    /// the one before it ended.
    pub fn block<'a>(
        &'a mut self,
        binding: &Binding,
        input: &'a Columns,
        first_row: u64,
        terms: &[f64],
    ) -> &'a Columns {
        let program = &binding.program;
        let columns = binding.strips.iter().map(|strip| strip.each as usize);
        if program.is_identity() && columns.eq(0..input.width()) {
            return input;
        }
        let inputs = PlanInputs::new(binding, terms).on_block(input, first_row);
        self.workspace.run(&program.last_pass, &inputs, &mut self.series)
    }

    /// Computes the same as `block`, but a few formulas at a time, for jobs whose results would not
    /// fit in memory together. `visit` gets the index of a part's first output, and its outputs
    /// followed by the carried columns and the keep mask.
    ///
    /// The parts keep their own series, so `block` may run over the same rows.
    pub fn block_in_parts(
        &mut self,
        binding: &Binding,
        input: &Columns,
        first_row: u64,
        terms: &[f64],
        visit: &mut dyn FnMut(usize, &Columns),
    ) {
        let inputs = PlanInputs::new(binding, terms).on_block(input, first_row);
        let (program, parts) = (&binding.program, binding.program.parts());
        self.series_of_parts.resize_with(parts.len(), SeriesProgress::default);
        for (part, (plan, series)) in parts.iter().zip(&mut self.series_of_parts).enumerate() {
            let first_formula = program.last_pass.roots[part * FORMULAS_IN_PART];
            visit(
                first_formula.index(0, inputs.each.len()),
                self.workspace.run(plan, &inputs, series),
            );
        }
    }

    /// The keys that all rows of a file share, if the program has only such.
    pub fn file_keys(&mut self, binding: &Binding, constants: &[f64]) -> &[f64] {
        let Some(plan) = &binding.program.file_keys else { return &[] };
        let inputs = PlanInputs { rows: 1, ..PlanInputs::new(binding, constants) };
        self.workspace.run(plan, &inputs, &mut SeriesProgress::default()).values()
    }

    /// Frees the windows of the current file's series.
    pub fn end_file(&mut self) {
        self.series = SeriesProgress::default();
        self.series_of_parts.clear();
    }
}

/// All that a plan reads.
#[derive(Clone, Copy)]
pub(super) struct PlanInputs<'a> {
    /// The columns, which start `stride` values apart. The first `rows` of each are computed.
    pub values: &'a [f64],
    pub stride: usize,
    pub rows: usize,
    /// The number of the file's rows before these.
    pub first_row: u64,
    /// The column in each input slot.
    pub slots: &'a [u32],
    /// A strip for each column that the plan's repeated steps are to run on.
    pub each: &'a [Strip],
    pub terms: &'a [f64],
    pub precision: Precision,
}

impl<'a> PlanInputs<'a> {
    /// The inputs at the start of a file, with no rows yet.
    pub fn new(binding: &'a Binding, terms: &'a [f64]) -> Self {
        Self {
            values: &[],
            stride: 0,
            rows: 0,
            first_row: 0,
            slots: &binding.inputs,
            each: binding.each_strips(),
            terms,
            precision: binding.program.graph.precision,
        }
    }

    fn on_block(self, block: &'a Columns, first_row: u64) -> Self {
        Self { values: block.values(), stride: block.rows(), rows: block.rows(), first_row, ..self }
    }

    /// The `member` of a strip of `each`. Where there is no strip, no term depends on it.
    pub fn member(&self, index: usize) -> usize {
        self.each.get(index).map_or(0, |strip| strip.member as usize)
    }
}

/// The part of a plan's inputs that a step is working on.
struct Tile<'a> {
    inputs: &'a PlanInputs<'a>,
    rows: Range<usize>,
    /// The index of the strip that `each` now stands for.
    each: usize,
}

impl Tile<'_> {
    fn operand<'a>(&'a self, source: StepInput, registers: &'a [Vec<f64>]) -> Operand<'a> {
        let inputs = self.inputs;
        let column = |index: u32| {
            Operand::Column(&inputs.values[index as usize * inputs.stride..][self.rows.clone()])
        };
        match source {
            StepInput::Constant(value) => Operand::Constant(value),
            StepInput::Input(slot) => column(inputs.slots[slot]),
            StepInput::Each => column(inputs.each[self.each].each),
            StepInput::Register(index) => Operand::Column(&registers[index][..self.rows.len()]),
            StepInput::Term(place) => {
                Operand::Constant(inputs.terms[place.index(inputs.member(self.each))])
            }
        }
    }

    /// The index of the tile's item in a list of results or of series.
    fn index(&self, place: ListPlace) -> usize {
        place.index(self.each, self.inputs.each.len())
    }
}

/// The registers and results that a plan writes.
#[derive(Debug)]
pub(super) struct Workspace {
    pub isa: Isa,
    registers: Vec<Vec<f64>>,
    results: Columns,
}

impl Workspace {
    /// Computes the roots of `plan`, and advances its series.
    pub fn run(
        &mut self,
        plan: &PassPlan,
        inputs: &PlanInputs,
        series: &mut SeriesProgress,
    ) -> &Columns {
        let PlanInputs { rows, first_row, each, .. } = *inputs;
        let series = series.states_for(plan, each.len(), first_row..first_row + rows as u64);
        let tile_rows = plan.tile_rows().min(rows).max(1);
        self.results.reshape(plan.results.len(each.len()), rows);
        if self.registers.len() < plan.registers {
            self.registers.resize(plan.registers, Vec::new());
        }
        for register in &mut self.registers[..plan.registers] {
            register.resize(register.len().max(tile_rows), 0.0);
        }
        for start in (0..rows).step_by(tile_rows) {
            let mut tile = Tile { inputs, rows: start..rows.min(start + tile_rows), each: 0 };
            plan.shared.iter().for_each(|step| self.step(step, &tile, series));
            for index in 0..each.len() {
                tile.each = index;
                plan.repeated.iter().for_each(|step| self.step(step, &tile, series));
            }
        }
        &self.results
    }

    fn step(&mut self, step: &PlanStep, tile: &Tile, series: &mut [SeriesState]) {
        match step.target {
            StepOutput::Result(place) => {
                let out = &mut self.results.column_mut(tile.index(place))[tile.rows.clone()];
                perform(self.isa, step, tile, &self.registers, series, out);
            }
            StepOutput::Register(index) => {
                let mut out = std::mem::take(&mut self.registers[index]);
                perform(self.isa, step, tile, &self.registers, series, &mut out[..tile.rows.len()]);
                self.registers[index] = out;
            }
        }
    }
}

fn perform(
    isa: Isa,
    step: &PlanStep,
    tile: &Tile,
    registers: &[Vec<f64>],
    series: &mut [SeriesState],
    out: &mut [f64],
) {
    let precision = tile.inputs.precision;
    // The default of 1 is the condition of a series that has none.
    let mut operands = [Operand::Constant(1.0); 3];
    for (operand, &source) in operands.iter_mut().zip(&step.sources) {
        *operand = tile.operand(source, registers);
    }
    match step.action {
        Action::Apply(op) => math::apply(isa, op, &operands[..step.sources.len()], precision, out),
        Action::Time(op) => op.apply(&operands, precision, out),
        Action::Copy => match operands[0] {
            Operand::Column(values) => out.copy_from_slice(values),
            Operand::Constant(value) => out.fill(value),
        },
        Action::Row => number_rows(tile.inputs.first_row + tile.rows.start as u64, precision, out),
        Action::Series(place) => {
            let state = &mut series[tile.index(place)];
            // Inlining lets the double-double arithmetic use the processor's fused multiply-add.
            isa.vectorised(
                #[inline(always)]
                || {
                    for (row, out) in out.iter_mut().enumerate() {
                        let (value, kept) = (operands[0].at(row), holds(operands[1].at(row)));
                        *out = if kept { state.push(value, precision) } else { f64::NAN };
                    }
                },
            );
        }
    }
}

fn number_rows(first: u64, precision: Precision, out: &mut [f64]) {
    // Converting 32-bit offsets vectorises everywhere, which converting 64-bit numbers does not.
    const RUN: usize = 1 << 30;
    for (run, start) in out.chunks_mut(RUN).zip((first..).step_by(RUN)) {
        for (offset, out) in run.iter_mut().enumerate() {
            *out = rounded(start as f64 + f64::from(offset as i32), precision);
        }
    }
}
