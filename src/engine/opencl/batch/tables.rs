//! The tables that tell the kernels where everything in a batch is.
//!
//! The kernels run in steps: one for each depth of whole-file terms that the device takes, and one for
//! the results. A step's tables are a header, its records, and then lists of words and numbers.
//! `kernels/common.cl` declares the same records.
//!
//! The device's `work` buffer starts with what is downloaded: the sums of the terms' runs, extents,
//! sums and outputs. Then come the parsed values, and the arguments of the terms.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::syntax::syntax;
use super::{BlockForm, PackedBlock};
use crate::engine::Layout;
use crate::engine::opencl::Recipe;
use crate::engine::opencl::numbers::narrow;
use crate::expr::{RUN, Strip};
use crate::reduce::{Needs, Partial, Sums};

/// Offsets into the tables count words, and those into `work` count numbers.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(in crate::engine::opencl) struct BatchHeader {
    pub block_count: u32,
    pub strip_count: u32,
    /// The number of columns that the device parses.
    pub column_count: u32,
    pub series_count: u32,
    pub run_count: u32,
    /// The number of work-items that share one block's rows.
    pub items_each: u32,
    blocks_at: u32,
    strips_at: u32,
    columns_at: u32,
    series_at: u32,
    runs_at: u32,
    lists_at: u32,
    pub(super) extents_at: u32,
    pub sums_at: u32,
    pub outputs_at: u32,
    pub parsed_at: u32,
    packed_at: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct BlockRecord {
    text_at: u32,
    /// The bytes up to the end of the last row, without its line end. Zero marks a block that the
    /// host parsed.
    text_length: u32,
    rows: u32,
    /// Where its values start: among the parsed ones for text, and otherwise in the slot.
    values_at: u32,
    /// Where its lines start in the `lines` buffer, which has one more entry than it has rows.
    lines_at: u32,
    /// These three are offsets into the lists.
    syntax_at: u32,
    inputs_at: u32,
    terms_at: u32,
    /// The number of the file's rows before the block, with the low word first.
    first_row: [u32; 2],
}

/// One formula over one block.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct StripRecord {
    block: u32,
    formula: u32,
    each: u32,
    member: u32,
    output_at: u32,
    axis_at: u32,
    edges_at: u32,
    counts_at: u32,
}

/// Where a block's parts are.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub rows: usize,
    pub strips: Range<usize>,
    pub columns: Range<usize>,
    pub outputs: Range<usize>,
    pub counts: Range<usize>,
}

/// Where one layout's lists are. Consecutive blocks of a layout share them.
struct LayoutLists {
    layout: Arc<Layout>,
    syntax_at: u32,
    inputs_at: u32,
    edges_at: Vec<u32>,
}

/// What one step evaluates.
#[derive(Default)]
struct StepTables {
    strips: Vec<StripRecord>,
    outputs: usize,
    /// In a step for terms, the start and the length of each series among the outputs, and the same
    /// for each of their runs. A series is one argument over all of a file's blocks.
    series: Vec<[u32; 2]>,
    runs: Vec<[u32; 2]>,
    /// The files of those series, and where their terms are listed.
    files: Vec<(Arc<Layout>, u32)>,
}

pub(in crate::engine::opencl) struct BatchTables {
    recipe: Recipe,
    blocks: Vec<BlockRecord>,
    /// The block and the place of each column that the device parses.
    columns: Vec<[u32; 2]>,
    term_steps: Vec<StepTables>,
    last_step: StepTables,
    /// The lists start with an empty list of bins, for strips that have none.
    lists: Vec<u32>,
    listed: Option<LayoutLists>,
    /// The words of the lists that hold the latest terms that came from the host.
    latest_terms: Range<usize>,
    /// These are totals over all blocks, which size the device's buffers.
    rows: usize,
    parsed: usize,
    pub lines: usize,
    pub bins: usize,
}

/// The numbers that `kernels/terms.cl` writes for a run.
fn run_sums_len() -> usize {
    Sums::used_len(Needs::default())
}

impl BatchTables {
    pub fn new(recipe: Recipe) -> Self {
        Self {
            recipe,
            blocks: Vec::new(),
            columns: Vec::new(),
            term_steps: Vec::new(),
            last_step: StepTables::default(),
            lists: vec![0],
            listed: None,
            latest_terms: 0..0,
            rows: 0,
            parsed: 0,
            lines: 0,
            bins: 0,
        }
    }

    /// Places consecutive blocks of one file, whose rows have been counted.
    pub(super) fn add(&mut self, blocks: &mut [PackedBlock]) {
        let (layout, first_record) = (blocks[0].layout.clone(), self.blocks.len());
        let listed = match self.listed.take() {
            Some(listed) if Arc::ptr_eq(&listed.layout, &layout) => listed,
            _ => self.list(&layout),
        };
        let terms_at = match blocks[0].awaits_terms() {
            true => {
                let mut terms = blocks[0].terms.clone();
                terms.resize(layout.binding.term_count, f64::NAN);
                self.append(&[], &terms)
            }
            false => {
                assert_eq!(blocks[0].terms.len(), layout.binding.term_count, "all are read");
                self.list_terms(&blocks[0].terms)
            }
        };
        for block in blocks.iter_mut() {
            block.placed = Some(self.add_block(block, &listed, terms_at));
        }
        if blocks[0].awaits_terms() {
            self.add_terms(&layout, first_record, terms_at);
        }
        self.listed = Some(listed);
    }

    fn add_block(&mut self, block: &PackedBlock, listed: &LayoutLists, terms_at: u32) -> Placed {
        let (binding, rows, number) = (&block.layout.binding, block.rows, self.blocks.len() as u32);
        let mut record = BlockRecord {
            rows: rows as u32,
            syntax_at: listed.syntax_at,
            inputs_at: listed.inputs_at,
            terms_at,
            first_row: [block.first_row as u32, (block.first_row >> 32) as u32],
            values_at: (block.bytes.start / self.recipe.number_bytes()) as u32,
            ..BlockRecord::default()
        };
        let step = &mut self.last_step;
        let (strips, columns, outputs, bins) =
            (step.strips.len(), self.columns.len(), step.outputs, self.bins);
        if let BlockForm::Text(shape) = block.form {
            (record.text_at, record.text_length) = (block.bytes.start as u32, shape.length as u32);
            (record.values_at, record.lines_at) = (self.parsed as u32, self.lines as u32);
            for _ in 0..binding.width() {
                self.columns.push([number, self.parsed as u32]);
                self.parsed += rows;
            }
            self.lines += rows + 1;
        }
        for (index, &strip) in binding.strips.iter().enumerate() {
            let record = step.add(number, strip, rows);
            // The axis follows the outputs. Where there is none, no kernel reads it.
            record.axis_at = (outputs + rows * binding.outputs.len()) as u32;
            record.edges_at = listed.edges_at.get(index).copied().unwrap_or(0);
            record.counts_at = self.bins as u32;
            self.bins += block.layout.device_bins().get(index).map_or(0, |bins| bins.count());
        }
        self.blocks.push(record);
        self.rows += rows;
        Placed {
            rows,
            strips: strips..step.strips.len(),
            columns: columns..self.columns.len(),
            outputs: outputs..step.outputs,
            counts: bins..self.bins,
        }
    }

    /// Adds the series of the file whose blocks are those from `first` on.
    fn add_terms(&mut self, layout: &Arc<Layout>, first: usize, terms_at: u32) {
        let depths = self.term_steps.len().max(layout.device_terms.len());
        self.term_steps.resize_with(depths, StepTables::default);
        for (step, series) in self.term_steps.iter_mut().zip(&layout.device_terms) {
            for series in series {
                let start = step.outputs;
                for (number, block) in (0..).zip(&self.blocks).skip(first) {
                    step.add(number, series.strip, block.rows as usize);
                }
                let stretch = |start: usize, most: usize| {
                    [start as u32, most.min(step.outputs - start) as u32]
                };
                step.series.push(stretch(start, usize::MAX));
                step.runs.extend((start..step.outputs).step_by(RUN).map(|at| stretch(at, RUN)));
            }
            step.files.push((layout.clone(), terms_at));
        }
    }

    /// Appends words and then numbers to the lists, and returns where they start.
    fn append(&mut self, words: &[u32], numbers: &[f64]) -> u32 {
        let start = self.lists.len();
        self.lists.extend_from_slice(words);
        let numbers_at = self.lists.len();
        self.lists.resize(numbers_at + numbers.len() * self.recipe.number_bytes() / 4, 0);
        let bytes = bytemuck::cast_slice_mut(&mut self.lists[numbers_at..]);
        narrow(numbers, self.recipe.arithmetic.precision, bytes);
        start as u32
    }

    fn list(&mut self, layout: &Arc<Layout>) -> LayoutLists {
        let Layout { dialect, binding, .. } = &**layout;
        let precision = self.recipe.arithmetic.precision;
        LayoutLists {
            layout: layout.clone(),
            syntax_at: self
                .append(&syntax(dialect, &binding.projection), dialect.syntax.missing_numbers()),
            inputs_at: self.append(&binding.inputs, &[]),
            edges_at: layout
                .device_bins()
                .iter()
                .map(|bins| self.append(&[bins.count() as u32], &bins.edges_for(precision)))
                .collect(),
        }
    }

    /// Lists a block's terms, unless the block before it has the same, as in one file it does.
    fn list_terms(&mut self, terms: &[f64]) -> u32 {
        let start = self.append(&[], terms) as usize;
        if self.lists[start..] == self.lists[self.latest_terms.clone()] {
            self.lists.truncate(start);
        } else {
            self.latest_terms = start..self.lists.len();
        }
        self.latest_terms.start as u32
    }

    /// The steps before this one take terms, and it computes the results. `None` if there is no block.
    pub fn last_step(&self) -> Option<usize> {
        (!self.blocks.is_empty()).then_some(self.term_steps.len())
    }

    fn step(&self, step: usize) -> &StepTables {
        self.term_steps.get(step).unwrap_or(&self.last_step)
    }

    /// How many numbers the `work` buffer must hold, in any step.
    pub fn work_len(&self) -> usize {
        let arguments = self.term_steps.iter().map(|step| step.outputs).max().unwrap_or(0);
        self.header(0).parsed_at as usize + self.parsed + 2 * arguments
    }

    pub fn header(&self, number: usize) -> BatchHeader {
        let step = self.step(number);
        let words = |bytes: usize| bytes as u32 / 4;
        let blocks_at = words(size_of::<BatchHeader>());
        let strips_at = blocks_at + words(size_of_val(&*self.blocks));
        let columns_at = strips_at + words(size_of_val(&*step.strips));
        let series_at = columns_at + words(size_of_val(&*self.columns));
        let runs_at = series_at + words(size_of_val(&*step.series));
        let most_runs = self.term_steps.iter().map(|step| step.runs.len()).max().unwrap_or(0);
        let extents_at = most_runs * run_sums_len();
        let sums_at = extents_at + 4 * self.columns.len();
        let results_at = sums_at + self.last_step.strips.len() * self.recipe.sums_len();
        let parsed_at = results_at + self.last_step.outputs;
        let is_last = number == self.term_steps.len();
        let outputs_at = if is_last { results_at } else { parsed_at + self.parsed };
        let rows_each = self.rows.div_ceil(self.blocks.len());
        BatchHeader {
            block_count: self.blocks.len() as u32,
            strip_count: step.strips.len() as u32,
            column_count: self.columns.len() as u32,
            series_count: step.series.len() as u32,
            run_count: step.runs.len() as u32,
            items_each: rows_each.min(step.outputs.div_ceil(step.strips.len())) as u32,
            blocks_at,
            strips_at,
            columns_at,
            series_at,
            runs_at,
            lists_at: runs_at + words(size_of_val(&*step.runs)),
            extents_at: extents_at as u32,
            sums_at: sums_at as u32,
            outputs_at: outputs_at as u32,
            parsed_at: parsed_at as u32,
            packed_at: (outputs_at + step.outputs) as u32,
        }
    }

    pub fn bytes(&self, number: usize) -> Vec<u8> {
        let (header, step) = (self.header(number), self.step(number));
        [
            bytes_of(&header),
            cast_slice(&self.blocks),
            cast_slice(&step.strips),
            cast_slice(&self.columns),
            cast_slice(&step.series),
            cast_slice(&step.runs),
            cast_slice(&self.lists),
        ]
        .concat()
    }

    /// How many of the first numbers of `work` are wanted after a step.
    pub fn download_len(&self, step: usize) -> usize {
        let header = self.header(step);
        match self.term_steps.get(step) {
            Some(step) => step.runs.len() * run_sums_len(),
            None if self.recipe.outputs => header.parsed_at as usize,
            None => header.outputs_at as usize,
        }
    }

    /// Merges the sums of a step's runs, as the CPU does, and lists the terms that they give.
    pub fn take_terms(&mut self, number: usize, sums: &[f64]) {
        let (step, precision) = (&self.term_steps[number], self.recipe.arithmetic.precision);
        let mut runs = sums.chunks(run_sums_len()).map(Sums::from_numbers);
        let mut lengths = step.series.iter().map(|&[_, length]| length as usize);
        for (layout, terms_at) in &step.files {
            let terms: &mut [u8] = bytemuck::cast_slice_mut(&mut self.lists[*terms_at as usize..]);
            for (series, length) in layout.device_terms[number].iter().zip(&mut lengths) {
                let mut partial = Partial::default();
                let own = runs.by_ref().take(length.div_ceil(RUN));
                own.for_each(|sums| partial.merge(&Partial::from_sums(&sums)));
                for (place, term) in series.terms(&partial) {
                    let size = precision.bytes();
                    narrow(&[term], precision, &mut terms[place * size..][..size]);
                }
            }
        }
    }
}

impl StepTables {
    fn add(&mut self, block: u32, strip: Strip, rows: usize) -> &mut StripRecord {
        let (Strip { formula, each, member }, output_at) = (strip, self.outputs as u32);
        self.outputs += rows;
        self.strips.push(StripRecord {
            block,
            formula,
            each,
            member,
            output_at,
            ..Zeroable::zeroed()
        });
        self.strips.last_mut().expect("it has just been added")
    }
}
