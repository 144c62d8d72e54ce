//! Packs blocks into a batch for the built-in kernels, and unpacks their results.
//!
//! The batch's slot holds each block as text or as values. The host does not look through a text. The
//! device first counts its lines, and then `tables` can say where everything goes.

mod syntax;
mod tables;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use self::tables::Placed;
pub(super) use self::tables::{BatchHeader, BatchTables};
use super::builtin::Recipe;
use super::memory::{Slot, copy_past_cache};
use super::numbers::{narrow, widen};
use crate::data::Columns;
use crate::engine::{FileContext, Layout};
use crate::reduce::Sums;
use crate::source::CACHE_LINE;
use crate::text::Extent;

/// The most numbers that a batch is meant to take on the device. Since a text's are guessed, it may
/// come to twice that, which still keeps indices within 32 bits.
const MOST_NUMBERS: usize = 1 << 24;

/// What the end of a block says of its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TextShape {
    /// The bytes up to the end of the last line that is not blank. Only these are parsed, since the
    /// kernels would decline a blank line.
    length: usize,
    blank_lines: usize,
    /// How many rows it has if all are as long as the last.
    likely_rows: usize,
}

impl TextShape {
    /// `None` if the block is blank, or if the white space after its last row holds anything but
    /// spaces, tabs and line ends.
    pub fn of(text: &[u8], line_end: u8) -> Option<Self> {
        let visible = text.trim_ascii_end().len();
        let length =
            visible + memchr::memchr(line_end, &text[visible..]).unwrap_or(text.len() - visible);
        let (rows, tail) = text.split_at(length);
        let last_row = length - memchr::memrchr(line_end, rows).map_or(0, |end| end + 1);
        let blank_lines = tail.split_inclusive(|&byte| byte == line_end).skip(1).count();
        let is_blank = |&byte: &u8| [line_end, b' ', b'\t', b'\r'].contains(&byte);
        let shape = Self { length, blank_lines, likely_rows: length / (last_row + 1) + 1 };
        (visible > 0 && tail.iter().all(is_blank)).then_some(shape)
    }

    pub fn likely_rows(self) -> usize {
        self.likely_rows
    }

    /// Counts the rows on the host, for a file whose next block must know its first row's number.
    pub fn rows_in(self, text: &[u8], line_end: u8) -> usize {
        memchr::memchr_iter(line_end, &text[..self.length]).count() + 1
    }
}

#[derive(Clone, Copy)]
enum BlockForm {
    Text(TextShape),
    Values,
}

struct PackedBlock {
    layout: Arc<Layout>,
    /// Where it is in the slot.
    bytes: Range<usize>,
    form: BlockForm,
    /// A text has these once the device has counted its lines.
    rows: usize,
    first_row: u64,
    /// Whether it goes on from the block before, whose terms it shares and whose rows it follows.
    continues: bool,
    /// The file's constants, and its whole-file terms unless the device is to take those.
    terms: Vec<f64>,
    /// `None` if the device has not computed it.
    placed: Option<Placed>,
}

impl PackedBlock {
    fn awaits_terms(&self) -> bool {
        matches!(self.form, BlockForm::Text(_)) && !self.layout.device_terms.is_empty()
    }
}

/// Blocks that go to a device together, and afterwards what came back for them. They are known by
/// their numbers, from 0.
pub(crate) struct DeviceBatch {
    pub(super) slot: Slot,
    recipe: Recipe,
    /// The bytes of the slot that are taken.
    used: usize,
    blocks: Vec<PackedBlock>,
    likely_numbers: usize,
    back: Option<Downloaded>,
}

struct Downloaded {
    header: BatchHeader,
    numbers: Vec<f64>,
    counts: Vec<u32>,
}

/// What came back for one block. Parts that the recipe does not ask for are empty.
pub(crate) struct DeviceResults<'a> {
    pub rows: usize,
    pub first_row: u64,
    /// If the device parsed it, its text and how many lines that has.
    pub text: Option<(&'a [u8], usize)>,
    pub extents: Vec<Extent>,
    pub sums: Vec<Sums>,
    pub counts: &'a [u32],
    /// A column for each strip.
    pub outputs: &'a [f64],
}

/// A block as it was given, to be computed again.
pub(super) enum GivenBlock<'a> {
    Text(&'a [u8]),
    Values { columns: Columns, first_row: u64, terms: &'a [f64] },
}

/// What a block of so many rows takes on the device.
fn numbers(recipe: &Recipe, layout: &Layout, rows: usize) -> usize {
    let (binding, strips) = (&layout.binding, layout.binding.strips.len());
    let arguments = layout.device_terms.iter().map(Vec::len).max().unwrap_or(0);
    let bins: usize = layout.device_bins().iter().map(|bins| bins.count() + 1).sum();
    rows * (binding.width() + strips + 2 * arguments)
        + strips * recipe.sums_len()
        + bins
        + binding.term_count
}

impl DeviceBatch {
    pub(super) fn new(slot: Slot, recipe: Recipe) -> Self {
        Self { slot, recipe, used: 0, blocks: Vec::new(), likely_numbers: 0, back: None }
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

    /// The next `bytes` of the slot, for a file to be read into. The slot must have room.
    pub fn room(&mut self, bytes: usize) -> &mut [u8] {
        let start = self.used_bytes();
        &mut self.slot.bytes_mut()[start..][..bytes]
    }

    /// Whether it is time to send this batch, even if its slot has room.
    pub fn is_heavy(&self) -> bool {
        self.likely_numbers > MOST_NUMBERS / 4
    }

    /// Whether any batch can take so many rows at once.
    pub fn takes(recipe: &Recipe, layout: &Layout, rows: usize) -> bool {
        rows > 0
            && !layout.binding.strips.is_empty()
            && numbers(recipe, layout, rows) <= MOST_NUMBERS
    }

    /// Adds a copy of a block's text. The slot must have room, and the program must have no whole-file
    /// terms.
    pub(super) fn add_text(
        &mut self,
        file: &FileContext,
        text: &[u8],
        shape: TextShape,
        first_row: u64,
    ) {
        let bytes = self.claim(text.len());
        copy_past_cache(text, &mut self.slot.bytes_mut()[bytes.clone()]);
        self.push_text(file, bytes, shape, first_row, false);
    }

    /// Adds a whole file that was read into the `room`, by the places of its blocks there. It says
    /// whether it could.
    pub fn add_room(&mut self, file: &FileContext, blocks: &[Range<usize>]) -> bool {
        let (room, layout) = (&self.slot.bytes()[self.used_bytes()..], &file.layout);
        let shape = |block: &Range<usize>| {
            TextShape::of(&room[block.clone()], layout.dialect.syntax.line_end)
        };
        let Some(shapes) = blocks.iter().map(shape).collect::<Option<Vec<_>>>() else {
            return false;
        };
        if !Self::takes(&self.recipe, layout, shapes.iter().map(|shape| shape.likely_rows).sum()) {
            return false;
        }
        let start = self.claim(blocks[blocks.len() - 1].end).start;
        for (index, (block, shape)) in blocks.iter().zip(shapes).enumerate() {
            self.push_text(file, start + block.start..start + block.end, shape, 0, index > 0);
        }
        true
    }

    fn push_text(
        &mut self,
        file: &FileContext,
        bytes: Range<usize>,
        shape: TextShape,
        first_row: u64,
        continues: bool,
    ) {
        self.push(PackedBlock {
            layout: file.layout.clone(),
            bytes,
            form: BlockForm::Text(shape),
            rows: shape.likely_rows,
            first_row,
            continues,
            terms: if continues { Vec::new() } else { file.constants.values.clone() },
            placed: None,
        });
    }

    /// Adds a block that the host parsed, with its file's whole-file terms. The slot must have room
    /// for the values as doubles.
    pub fn add_values(
        &mut self,
        layout: &Arc<Layout>,
        values: &Columns,
        first_row: u64,
        terms: &[f64],
    ) {
        let precision = self.recipe.arithmetic.precision;
        let bytes = self.claim(values.values().len() * precision.bytes());
        narrow(values.values(), precision, &mut self.slot.bytes_mut()[bytes.clone()]);
        self.push(PackedBlock {
            layout: layout.clone(),
            bytes,
            form: BlockForm::Values,
            rows: values.rows(),
            first_row,
            continues: false,
            terms: terms.to_vec(),
            placed: None,
        });
    }

    fn push(&mut self, block: PackedBlock) {
        self.likely_numbers += numbers(&self.recipe, &block.layout, block.rows);
        self.blocks.push(block);
    }

    /// The start, the end and the line end of each text, as `count_lines` takes them.
    pub(super) fn texts(&self) -> Vec<[u32; 3]> {
        let span = |block: &PackedBlock| {
            let BlockForm::Text(TextShape { length, .. }) = block.form else { return None };
            let (start, line_end) = (block.bytes.start, block.layout.dialect.syntax.line_end);
            Some([start as u32, (start + length) as u32, line_end.into()])
        };
        self.blocks.iter().filter_map(span).collect()
    }

    /// Places the blocks, given the rows of each text. It leaves out a file that has far more rows
    /// than it seemed to.
    pub(super) fn lay_out(&mut self, rows: &[u32]) -> BatchTables {
        let texts = self.blocks.iter_mut().filter(|block| matches!(block.form, BlockForm::Text(_)));
        texts.zip(rows).for_each(|(block, &rows)| block.rows = rows as usize);
        let (mut tables, mut total) = (BatchTables::new(self.recipe), 0);
        for file in self.blocks.chunk_by_mut(|_, next| next.continues) {
            for next in 1..file.len() {
                file[next].first_row = file[next - 1].first_row + file[next - 1].rows as u64;
            }
            let own: usize = file.iter().map(|it| numbers(&self.recipe, &it.layout, it.rows)).sum();
            if total + own <= 2 * MOST_NUMBERS {
                tables.add(file);
                total += own;
            }
        }
        tables
    }

    /// Takes what the last step gave: the start of the `work` buffer, and the bins.
    pub(super) fn finish(&mut self, header: BatchHeader, numbers: Vec<f64>, counts: Vec<u32>) {
        let is_declined = |block: &PackedBlock| {
            let first_column =
                block.placed.as_ref().and_then(|placed| placed.columns.clone().next());
            first_column.is_some_and(|it| numbers[header.extents_at as usize + 4 * it].is_nan())
        };
        // Terms are wrong if any of their file's blocks was not parsed.
        for blocks in self.blocks.chunk_by_mut(|_, next| next.continues && next.awaits_terms()) {
            if blocks.iter().any(is_declined) {
                blocks.iter_mut().for_each(|block| block.placed = None);
            }
        }
        self.back = Some(Downloaded { header, numbers, counts });
    }

    /// What came back for a block, or `None` if the device declined it or failed.
    pub fn results(&self, block: usize) -> Option<DeviceResults<'_>> {
        let (block, Downloaded { header, numbers, counts }) =
            (&self.blocks[block], self.back.as_ref()?);
        let Placed { rows, strips, columns, outputs, counts: bins } = block.placed.clone()?;
        let from = |start: u32| &numbers[start as usize..];
        let extents = from(header.extents_at).as_chunks().0[columns].iter().copied();
        let length = self.recipe.sums_len();
        let sums =
            from(header.sums_at)[strips.start * length..strips.end * length].chunks(length.max(1));
        let text = match block.form {
            BlockForm::Text(shape) => {
                Some((&self.slot.bytes()[block.bytes.clone()], rows + shape.blank_lines))
            }
            BlockForm::Values => None,
        };
        Some(DeviceResults {
            rows,
            first_row: block.first_row,
            text,
            extents: extents.map(Extent::from_ends).collect(),
            sums: sums.map(Sums::from_numbers).collect(),
            counts: &counts[bins],
            outputs: from(header.outputs_at).get(outputs).unwrap_or_default(),
        })
    }

    pub(super) fn given(&self, block: usize) -> GivenBlock<'_> {
        let PackedBlock { layout, bytes, form, first_row, terms, .. } = &self.blocks[block];
        let bytes = &self.slot.bytes()[bytes.clone()];
        if let BlockForm::Text(_) = form {
            return GivenBlock::Text(bytes);
        }
        let values = widen(bytes, self.recipe.arithmetic.precision);
        let columns = Columns::from_values(layout.binding.width(), values);
        GivenBlock::Values { columns, first_row: *first_row, terms }
    }
}
