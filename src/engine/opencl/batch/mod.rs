//! Packs blocks into a batch for the built-in kernels, and unpacks their results.
//!
//! The batch's slot holds each block as text or as values. Its tables say where everything is:
//! a header, records of the blocks, strips and parsed columns, and then lists of words and numbers.
//! `kernels/common.cl` declares the same records.
//!
//! The device's `work` buffer holds extents, sums, outputs and parsed values in that order, so that
//! one download of its start fetches all that is wanted.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::builtin::Recipe;
use super::memory::{Slot, copy_past_cache};
use crate::data::{Columns, FieldKind, Precision};
use crate::expr::Binding;
use crate::reduce::{Bins, Sums};
use crate::source::CACHE_LINE;
use crate::text::{Dialect, Extent, Projection, Separator};

/// The most numbers that a batch may take on the device. It also keeps indices within 32 bits.
const MOST_NUMBERS: usize = 1 << 24;
/// The delimiter of fields that any run of blanks separates. It is no byte.
const ANY_BLANK: u32 = 256;

/// The start of the tables. Offsets into the tables count words, and those into `work` count
/// numbers.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct BatchHeader {
    pub block_count: u32,
    pub strip_count: u32,
    /// The number of columns that the device parses.
    pub column_count: u32,
    /// The number of work-items that share one block's rows.
    pub items_each: u32,
    blocks_at: u32,
    strips_at: u32,
    columns_at: u32,
    lists_at: u32,
    extents_at: u32,
    sums_at: u32,
    pub outputs_at: u32,
    pub parsed_at: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct BlockRecord {
    text_at: u32,
    /// The bytes up to the end of the last row, without its line end. Zero marks a block that the
    /// host parsed.
    text_length: u32,
    /// The bytes after those, which should be blank.
    tail_length: u32,
    rows: u32,
    /// The lines that the host counted, which are the rows and the blank lines of the tail.
    line_count: u32,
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

/// What the kernels need to know of a block's file.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    pub dialect: &'a Arc<Dialect>,
    pub binding: &'a Binding,
    /// The bins of each output. It is empty unless the job makes histograms.
    pub bins: &'a [Bins],
}

/// The lines of a block, counted on the host so that a batch can be laid out in one go.
///
/// A mapped file can change after it was counted, so the kernels check the text against its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TextShape {
    /// The bytes up to the end of the last line that is not blank. Only these are parsed, since the
    /// kernels would decline a blank line.
    length: usize,
    pub rows: usize,
    pub lines: usize,
}

impl TextShape {
    /// `None` if the block is blank, or if the white space after its last row holds anything but
    /// spaces, tabs and line ends.
    pub fn of(text: &[u8], line_end: u8) -> Option<Self> {
        let visible = text.trim_ascii_end().len();
        let length =
            visible + memchr::memchr(line_end, &text[visible..]).unwrap_or(text.len() - visible);
        let count = |bytes| memchr::memchr_iter(line_end, bytes).count();
        let rows = count(&text[..length]) + 1;
        let lines = rows - 1 + count(&text[length..]) + usize::from(text.last() != Some(&line_end));
        let is_blank = |&byte: &u8| [line_end, b' ', b'\t', b'\r'].contains(&byte);
        (visible > 0 && text[length..].iter().all(is_blank)).then_some(Self { length, rows, lines })
    }
}

/// Where a block went in its batch.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    block: usize,
    strips: Range<usize>,
    columns: Range<usize>,
    counts: Range<usize>,
    /// The words of the lists that hold its terms.
    terms: Range<usize>,
}

/// Where one dialect's lists are. Consecutive blocks of a dialect share them.
struct DialectLists {
    dialect: Arc<Dialect>,
    syntax_at: u32,
    inputs_at: u32,
    edges_at: Vec<u32>,
}

/// Blocks that go to a device together, and afterwards what came back for them.
pub(crate) struct DeviceBatch {
    pub(super) slot: Slot,
    recipe: Recipe,
    /// The bytes of the slot that are taken.
    used: usize,
    blocks: Vec<BlockRecord>,
    strips: Vec<StripRecord>,
    /// The block and the place of each column that the device parses.
    columns: Vec<[u32; 2]>,
    /// The lists start with an empty list of bins, for strips that have none.
    lists: Vec<u32>,
    listed: Option<DialectLists>,
    /// The words of the lists that hold the latest block's terms.
    latest_terms: Range<usize>,
    /// These are totals over all blocks, which size the device's buffers.
    rows: usize,
    terms: usize,
    pub(super) lines: usize,
    pub(super) parsed: usize,
    outputs: usize,
    pub(super) bins: usize,
    pub(super) numbers_back: Vec<f64>,
    pub(super) counts_back: Vec<u32>,
}

/// What came back for one block. Parts that the recipe does not ask for are empty.
pub(crate) struct DeviceResults<'a> {
    pub rows: usize,
    pub extents: Vec<Extent>,
    pub sums: Vec<Sums>,
    pub counts: &'a [u32],
    /// A column for each strip.
    pub outputs: &'a [f64],
}

impl DeviceBatch {
    pub(super) fn new(slot: Slot, recipe: Recipe) -> Self {
        Self {
            slot,
            recipe,
            used: 0,
            blocks: Vec::new(),
            strips: Vec::new(),
            columns: Vec::new(),
            lists: vec![0],
            listed: None,
            latest_terms: 0..0,
            terms: 0,
            rows: 0,
            lines: 0,
            parsed: 0,
            outputs: 0,
            bins: 0,
            numbers_back: Vec::new(),
            counts_back: Vec::new(),
        }
    }

    /// The bytes that the device needs. They are rounded up because streaming stores fill whole
    /// cache lines, and kernels read 16 bytes at a time.
    pub(super) fn used_bytes(&self) -> usize {
        self.used.next_multiple_of(CACHE_LINE)
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.used_bytes() + bytes.next_multiple_of(CACHE_LINE) <= self.slot.bytes().len()
    }

    /// Takes `bytes` of the slot, which must have room.
    fn claim(&mut self, bytes: usize) -> Range<usize> {
        let start = self.used_bytes();
        self.used = start + bytes;
        start..self.used
    }

    pub fn bytes(&self) -> &[u8] {
        self.slot.bytes()
    }

    fn numbers(&self) -> usize {
        let sums = self.strips.len() * self.recipe.sums_len();
        self.parsed + self.terms + self.outputs + self.bins + sums
    }

    /// Whether it is time to send this batch, even if its slot has room.
    pub fn is_heavy(&self) -> bool {
        self.numbers() > MOST_NUMBERS / 4
    }

    /// Whether any batch can take a block of this shape.
    pub fn takes(recipe: &Recipe, contents: Contents, rows: usize) -> bool {
        let strips = contents.binding.strips.len();
        let bins: usize = contents.bins.iter().map(|bins| bins.count() + 1).sum();
        let numbers =
            rows * (contents.binding.width() + strips) + strips * recipe.sums_len() + bins;
        rows > 0 && strips > 0 && numbers <= MOST_NUMBERS
    }

    /// Adds a block as text, and also says where in the slot the text went. The slot must have
    /// room, and the program must have no whole-file terms. The kernels decline the block if it
    /// does not have the lines that `shape` says.
    pub fn add_text(
        &mut self,
        contents: Contents,
        text: &[u8],
        shape: TextShape,
        first_row: u64,
        constants: &[f64],
    ) -> (Placed, Range<usize>) {
        let tail = &text[shape.length..];
        let (place, rows) = (self.claim(text.len()), shape.rows);
        copy_past_cache(text, &mut self.slot.bytes_mut()[place.clone()]);
        let first_column = self.columns.len();
        let block = BlockRecord {
            text_at: place.start as u32,
            text_length: shape.length as u32,
            tail_length: tail.len() as u32,
            rows: rows as u32,
            line_count: shape.lines as u32,
            first_row: to_words(first_row),
            values_at: self.parsed as u32,
            lines_at: self.lines as u32,
            ..BlockRecord::default()
        };
        for _ in 0..contents.binding.width() {
            self.columns.push([self.blocks.len() as u32, self.parsed as u32]);
            self.parsed += rows;
        }
        self.lines += rows + 1;
        (self.add(contents, block, first_column, constants), place)
    }

    /// Adds a block that the host parsed, with its file's whole-file terms. The slot must have room
    /// for the values as doubles.
    pub fn add_values(
        &mut self,
        contents: Contents,
        values: &Columns,
        first_row: u64,
        terms: &[f64],
    ) -> Placed {
        let size = self.recipe.number_bytes();
        let place = self.claim(values.values().len() * size);
        let block = BlockRecord {
            rows: values.rows() as u32,
            values_at: (place.start / size) as u32,
            first_row: to_words(first_row),
            ..BlockRecord::default()
        };
        narrow(
            values.values(),
            self.recipe.arithmetic.precision,
            &mut self.slot.bytes_mut()[place],
        );
        self.add(contents, block, self.columns.len(), terms)
    }

    fn add(
        &mut self,
        contents: Contents,
        block: BlockRecord,
        first_column: usize,
        terms: &[f64],
    ) -> Placed {
        assert_eq!(terms.len(), contents.binding.term_count, "the kernels read every term");
        let terms = self.list_terms(terms);
        let listed = match self.listed.take() {
            Some(listed) if Arc::ptr_eq(&listed.dialect, contents.dialect) => listed,
            _ => self.list(contents),
        };
        let (rows, first_strip, first_bin) = (block.rows as usize, self.strips.len(), self.bins);
        // The axis follows the outputs. Where there is none, no kernel reads it.
        let axis_at = self.outputs + rows * contents.binding.outputs.len();
        for (index, strip) in contents.binding.strips.iter().enumerate() {
            self.strips.push(StripRecord {
                block: self.blocks.len() as u32,
                formula: strip.formula,
                each: strip.each,
                member: strip.member,
                output_at: self.outputs as u32,
                axis_at: axis_at as u32,
                edges_at: listed.edges_at.get(index).copied().unwrap_or(0),
                counts_at: self.bins as u32,
            });
            self.outputs += rows;
            self.bins += contents.bins.get(index).map_or(0, |bins| bins.count());
        }
        self.blocks.push(BlockRecord {
            syntax_at: listed.syntax_at,
            inputs_at: listed.inputs_at,
            terms_at: terms.start as u32,
            ..block
        });
        self.rows += rows;
        self.listed = Some(listed);
        Placed {
            block: self.blocks.len() - 1,
            strips: first_strip..self.strips.len(),
            columns: first_column..self.columns.len(),
            counts: first_bin..self.bins,
            terms,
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

    fn list(&mut self, Contents { dialect, binding, bins }: Contents) -> DialectLists {
        let precision = self.recipe.arithmetic.precision;
        DialectLists {
            dialect: dialect.clone(),
            syntax_at: self
                .append(&syntax(dialect, &binding.projection), dialect.syntax.missing_numbers()),
            inputs_at: self.append(&binding.inputs, &[]),
            edges_at: bins
                .iter()
                .map(|bins| self.append(&[bins.count() as u32], &bins.edges_for(precision)))
                .collect(),
        }
    }

    /// Lists a block's terms, unless the block before it has the same, as in one file it does.
    fn list_terms(&mut self, terms: &[f64]) -> Range<usize> {
        let start = self.append(&[], terms) as usize;
        if self.lists[start..] == self.lists[self.latest_terms.clone()] {
            self.lists.truncate(start);
        } else {
            self.latest_terms = start..self.lists.len();
            self.terms += terms.len();
        }
        self.latest_terms.clone()
    }

    pub(super) fn header(&self) -> BatchHeader {
        let words = |bytes: usize| bytes as u32 / 4;
        let blocks_at = words(size_of::<BatchHeader>());
        let strips_at = blocks_at + words(size_of_val(self.blocks.as_slice()));
        let columns_at = strips_at + words(size_of_val(self.strips.as_slice()));
        let sums_at = 4 * self.columns.len();
        let outputs_at = sums_at + self.strips.len() * self.recipe.sums_len();
        BatchHeader {
            block_count: self.blocks.len() as u32,
            strip_count: self.strips.len() as u32,
            column_count: self.columns.len() as u32,
            items_each: self
                .rows
                .div_ceil(self.blocks.len())
                .min(self.outputs.div_ceil(self.strips.len())) as u32,
            blocks_at,
            strips_at,
            columns_at,
            lists_at: columns_at + words(size_of_val(self.columns.as_slice())),
            extents_at: 0,
            sums_at: sums_at as u32,
            outputs_at: outputs_at as u32,
            parsed_at: (outputs_at + self.outputs) as u32,
        }
    }

    pub(super) fn tables(&self) -> Vec<u8> {
        use bytemuck::{bytes_of, cast_slice};
        let (header, lists) = (self.header(), cast_slice(&self.lists));
        [
            bytes_of(&header),
            cast_slice(&self.blocks),
            cast_slice(&self.strips),
            cast_slice(&self.columns),
            lists,
        ]
        .concat()
    }

    /// What came back for a block, or `None` if the kernels declined the block's text.
    pub fn results(&self, placed: &Placed) -> Option<DeviceResults<'_>> {
        let (header, back) = (self.header(), self.numbers_back.as_slice());
        let extents = &back.as_chunks::<4>().0[placed.columns.clone()];
        if extents.first().is_some_and(|extent| extent[0].is_nan()) {
            return None;
        }
        let length = self.recipe.sums_len();
        let sums = placed.strips.clone().filter(|_| length > 0).map(|strip| {
            let mut sums = Sums::default();
            let numbers: &mut [f64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut sums));
            numbers[..length]
                .copy_from_slice(&back[header.sums_at as usize + strip * length..][..length]);
            sums
        });
        let rows = self.blocks[placed.block].rows as usize;
        let outputs_at = (header.outputs_at + self.strips[placed.strips.start].output_at) as usize;
        Some(DeviceResults {
            rows,
            extents: extents.iter().copied().map(Extent::from_ends).collect(),
            sums: sums.collect(),
            counts: &self.counts_back[placed.counts.clone()],
            outputs: back
                .get(outputs_at..outputs_at + rows * placed.strips.len())
                .unwrap_or_default(),
        })
    }

    /// The values, first row and terms of a block that the host parsed, to compute it again.
    pub fn values(&self, placed: &Placed, width: usize) -> (Columns, u64, Vec<f64>) {
        let precision = self.recipe.arithmetic.precision;
        let BlockRecord { rows, values_at, first_row: [low, high], .. } = self.blocks[placed.block];
        let size = self.recipe.number_bytes();
        let bytes = &self.slot.bytes()[values_at as usize * size..][..rows as usize * width * size];
        let values = Columns::from_values(width, widen(bytes, precision));
        let terms = widen(bytemuck::cast_slice(&self.lists[placed.terms.clone()]), precision);
        (values, u64::from(high) << 32 | u64::from(low), terms)
    }
}

fn to_words(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}

/// What a field may hold. `kernels/parse.cl` defines the same numbers.
#[derive(Clone, Copy)]
enum FieldRule {
    Number = 0,
    /// Text that starts with a letter or a digit.
    Text = 1,
    Empty = 2,
    /// Text that starts with a digit.
    Date = 3,
    /// Text that starts with a letter.
    Word = 4,
    /// A number that the job does not use. Anything else there is for the host to judge.
    UnusedNumber = 5,
}

/// The words of a `Syntax` in `kernels/parse.cl`, followed by the rule for each field.
fn syntax(dialect: &Dialect, projection: &Projection) -> Vec<u32> {
    let delimiter = match dialect.syntax.separator {
        Separator::Byte(delimiter) => delimiter.into(),
        _ => ANY_BLANK,
    };
    let (fields, missing) =
        (dialect.fields.len() as u32, dialect.syntax.missing_numbers().len() as u32);
    // Where rows have dates, a word in their place marks a title or a total.
    let takes_words = dialect.is_inert_text(b"total");
    let fields_and_columns = dialect.fields.iter().enumerate().zip(projection.by_field());
    let rules = fields_and_columns.map(|((index, field), columns)| match field.kind {
        FieldKind::Number if columns.is_empty() => FieldRule::UnusedNumber,
        FieldKind::Number => FieldRule::Number,
        FieldKind::Text if dialect.watches(index) && takes_words => FieldRule::Word,
        // A word or a number here could change how the line is read, so the host must see it.
        FieldKind::Text if dialect.watches(index) => FieldRule::Empty,
        FieldKind::Text if takes_words => FieldRule::Text,
        FieldKind::Text => FieldRule::Date,
        FieldKind::Empty => FieldRule::Empty,
    });
    [delimiter, dialect.syntax.decimal.into(), dialect.syntax.line_end.into(), fields, missing]
        .into_iter()
        .chain(rules.map(|rule| rule as u32))
        .collect()
}

/// Writes numbers as the device stores them.
pub(super) fn narrow(values: &[f64], precision: Precision, out: &mut [u8]) {
    match precision {
        Precision::F64 => out.copy_from_slice(bytemuck::cast_slice(values)),
        Precision::F32 => {
            for (bytes, &value) in out.as_chunks_mut().0.iter_mut().zip(values) {
                *bytes = (value as f32).to_ne_bytes();
            }
        }
    }
}

/// Reads numbers as the device stores them.
pub(super) fn widen(bytes: &[u8], precision: Precision) -> Vec<f64> {
    match precision {
        Precision::F64 => {
            bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect()
        }
        Precision::F32 => {
            bytes.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes).into()).collect()
        }
    }
}

#[cfg(test)]
mod tests;
