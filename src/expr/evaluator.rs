//! Runs a plan over a block of rows on the CPU.

use std::ops::Range;

use super::bind::{Binding, Strip};
use super::graph::{holds, rounded};
use super::plan::{Action, Plan, Source, Step, Target};
use super::program::Program;
use super::series::Running;
use crate::data::{Columns, Precision};
use crate::isa::Isa;
use crate::math::{self, Operand};

/// One worker's buffers, reused from block to block.
#[derive(Debug)]
pub(crate) struct Evaluator {
    pub(super) isa: Isa,
    registers: Vec<Vec<f64>>,
    results: Columns,
}

/// All that a plan reads.
#[derive(Clone)]
pub(super) struct Frame<'a> {
    /// Columns of `rows` values, one after another.
    pub values: &'a [f64],
    pub rows: usize,
    pub first_row: u64,
    pub inputs: &'a [u32],
    /// A strip for every column that `each` stands for.
    pub each: &'a [Strip],
    /// Those of them to compute.
    pub group: Range<usize>,
    pub terms: &'a [f64],
    pub precision: Precision,
}

impl<'a> Frame<'a> {
    /// A frame of no rows yet, before any term is known.
    pub fn new(program: &Program, binding: &'a Binding) -> Self {
        let plan = &program.last_pass;
        let columns = plan.results.columns(binding.strips.len());
        let first = plan.roots.iter().find(|place| place.repeats);
        Self {
            values: &[],
            rows: 0,
            first_row: 0,
            inputs: &binding.inputs,
            each: &binding.strips[first.map_or(0, |place| place.index(0, columns))..][..columns],
            group: 0..columns,
            terms: &[],
            precision: program.graph.precision,
        }
    }
}

/// The part of a frame that a step is working on.
struct Tile<'a> {
    frame: &'a Frame<'a>,
    rows: Range<usize>,
    /// Which of the frame's group `each` stands for.
    member: usize,
}

impl Tile<'_> {
    fn operand<'a>(&'a self, source: Source, registers: &'a [Vec<f64>]) -> Operand<'a> {
        let frame = self.frame;
        let each = frame.group.start + self.member;
        let column = |index: u32| {
            Operand::Column(&frame.values[index as usize * frame.rows..][self.rows.clone()])
        };
        match source {
            Source::Constant(value) => Operand::Constant(value),
            Source::Input(slot) => column(frame.inputs[slot]),
            Source::Each => column(frame.each[each].each),
            Source::Register(index) => Operand::Column(&registers[index][..self.rows.len()]),
            Source::Term(at) => Operand::Constant(frame.terms[at.index(each, frame.each.len())]),
        }
    }
}

impl Evaluator {
    pub fn new(isa: Isa) -> Self {
        Self { isa, registers: Vec::new(), results: Columns::default() }
    }

    /// Computes a column for each strip, with NaN in all of them on dropped rows. `first_row` is
    /// the number of the file's rows before `input`. The program must not need the whole file.
    pub fn block<'a>(
        &'a mut self,
        program: &Program,
        binding: &Binding,
        input: &'a Columns,
        first_row: u64,
    ) -> &'a Columns {
        assert!(!program.needs_whole_file(), "the program cannot run on a block alone");
        let columns = binding.strips.iter().map(|strip| strip.each as usize);
        if program.is_identity() && columns.eq(0..input.width()) {
            return input;
        }
        let (values, rows) = (input.values(), input.rows());
        let frame = Frame { values, rows, first_row, ..Frame::new(program, binding) };
        self.run(&program.last_pass, &frame, &mut [])
    }

    /// Computes the roots of `plan`, and advances its series.
    pub(super) fn run(&mut self, plan: &Plan, frame: &Frame, series: &mut [Running]) -> &Columns {
        let tile_rows = plan.tile_rows().min(frame.rows).max(1);
        self.results.reshape(plan.results.len(frame.group.len()), frame.rows);
        if self.registers.len() < plan.registers {
            self.registers.resize(plan.registers, Vec::new());
        }
        for register in &mut self.registers[..plan.registers] {
            register.resize(register.len().max(tile_rows), 0.0);
        }
        let mut tile = Tile { frame, rows: 0..0, member: 0 };
        while tile.rows.end < frame.rows {
            tile.rows = tile.rows.end..frame.rows.min(tile.rows.end + tile_rows);
            plan.shared.iter().for_each(|step| self.step(step, &tile, series));
            for member in 0..frame.group.len() {
                tile.member = member;
                plan.repeated.iter().for_each(|step| self.step(step, &tile, series));
            }
        }
        &self.results
    }

    fn step(&mut self, step: &Step, tile: &Tile, series: &mut [Running]) {
        match step.target {
            Target::Result(place) => {
                let column = place.index(tile.member, tile.frame.group.len());
                let out = &mut self.results.column_mut(column)[tile.rows.clone()];
                perform(self.isa, step, tile, &self.registers, series, out);
            }
            Target::Register(index) => {
                let mut out = std::mem::take(&mut self.registers[index]);
                perform(self.isa, step, tile, &self.registers, series, &mut out[..tile.rows.len()]);
                self.registers[index] = out;
            }
        }
    }
}

fn perform(
    isa: Isa,
    step: &Step,
    tile: &Tile,
    registers: &[Vec<f64>],
    series: &mut [Running],
    out: &mut [f64],
) {
    let precision = tile.frame.precision;
    // A series that is given no condition finds a true one.
    let mut operands = [Operand::Constant(1.0); 3];
    for (operand, &source) in operands.iter_mut().zip(&step.sources) {
        *operand = tile.operand(source, registers);
    }
    match step.action {
        Action::Apply(op) => math::apply(isa, op, &operands[..step.sources.len()], precision, out),
        Action::Copy => match operands[0] {
            Operand::Column(values) => out.copy_from_slice(values),
            Operand::Constant(value) => out.fill(value),
        },
        Action::Row => number_rows(tile.frame.first_row + tile.rows.start as u64, precision, out),
        Action::Series(place) => {
            let running = &mut series[place.index(tile.member, tile.frame.group.len())];
            // Inlined here, the two-double steps get the processor's fused multiply-add.
            isa.vectorised(
                #[inline(always)]
                || {
                    for (row, out) in out.iter_mut().enumerate() {
                        let (value, kept) = (at(operands[0], row), holds(at(operands[1], row)));
                        *out =
                            if kept { rounded(running.push(value), precision) } else { f64::NAN };
                    }
                },
            );
        }
    }
}

fn at(operand: Operand, row: usize) -> f64 {
    match operand {
        Operand::Column(values) => values[row],
        Operand::Constant(value) => value,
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
