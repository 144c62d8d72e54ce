//! Handles files without a table: pictures, prose, a header with no rows, or nothing at all.

use super::lines::Lines;
use super::{DetectResult, Detection, TableLayout, header};
use crate::data::FieldKind;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::class::Class;
use crate::text::dialect::{Dialect, excerpt};
use crate::text::limits::{COLUMNS, PREAMBLE_BYTES, too_many_columns};
use crate::text::names::{are_names, are_units};
use crate::text::options::ReadOptions;
use crate::text::shape::SourceLine;
use crate::text::split::{DELIMITERS, LineCells};
use crate::text::syntax::{LineSyntax, Separator};

const SNIFFED_BYTES: usize = 512;
/// The first bytes of formats that the test for control bytes would miss, because they are text or
/// start with little binary data.
const SIGNATURES: [&[u8]; 9] = [
    b"\x89PNG",
    b"\xFF\xD8\xFF",
    b"GIF87a",
    b"GIF89a",
    b"%PDF-",
    b"%!PS",
    b"<?xml",
    b"<svg",
    b"<!DOCTYPE",
];

/// Refuses a file that is not text. Control bytes that come only after the first two lines are
/// damage in a text, and the reader reports them as that.
pub(super) fn refuse_binary(head: &[u8], whole: bool) -> DetectResult<()> {
    if !whole && head.len() < SNIFFED_BYTES {
        return Err(Detection::NeedMore);
    }
    if SIGNATURES.iter().any(|signature| head.starts_with(signature)) {
        let what = "a picture or document, not a table of numbers";
        return Err(Detection::NotData(what.into()));
    }
    let start = &head[..head.len().min(SNIFFED_BYTES)];
    let is_control = |byte: &u8| matches!(byte, 0..=8 | 0x0E..=0x19 | 0x1C..=0x1F);
    let mut opening =
        start.split_inclusive(|byte| b"\r\n".contains(byte)).filter(|line| line.len() > 1).take(2);
    if !opening.any(|line| line.iter().any(is_control)) {
        return Ok(());
    }
    let controls = start.iter().filter(|byte| is_control(byte)).count();
    let nuls = memchr::memchr_iter(0, start).count();
    if controls - nuls >= 8 || (controls >= 3 && 20 * controls >= 9 * start.len()) {
        return Err(Detection::NotData(message!(
            "binary data, not text; if it is UTF-16 without a byte order mark, use {}",
            OptionName::Encoding
        )));
    }
    Ok(())
}

/// Gives an empty table for a file that has at most a header, and says why any other is no data.
pub(super) fn layout<'a>(
    lines: &Lines<'a>,
    stated: Option<Separator>,
    options: &ReadOptions,
) -> DetectResult<TableLayout> {
    let content: Vec<_> = lines.seen().iter().filter(|line| line.comment.is_none()).collect();
    let guess =
        |line: &&SourceLine| DELIMITERS.into_iter().find(|delimiter| line.text.contains(delimiter));
    let separator =
        stated.or(content.last().and_then(guess).map(Separator::Byte)).unwrap_or(Separator::Blank);
    let mut syntax = LineSyntax::new(options, separator.clone(), options.decimal.unwrap_or(b'.'));
    syntax.line_end = lines.line_end;
    let mut dialect = Dialect::new(syntax, options.arrangement);
    let split = |line: &'a [u8]| {
        LineCells::new(line, &separator, false).take(COLUMNS + 1).map(|cell| cell.text)
    };
    let content: Vec<_> =
        content.into_iter().filter(|line| split(line.text).any(|text| !text.is_empty())).collect();

    // Numbers that are all damaged are bad data, not prose: reading them says what is wrong.
    let is_damaged = |line: &&&SourceLine<'a>| {
        let classes = || split(line.text).map(|text| Class::of(text, lines.marks));
        classes().any(|class| class == Class::Damaged)
            && classes().all(|class| class != Class::Word)
    };
    if 2 * content.iter().filter(is_damaged).count() >= content.len()
        && options.header != Some(true)
        && let Some(first) = content.iter().find(is_damaged)
    {
        let cell = split(first.text)
            .position(|text| Class::of(text, lines.marks) == Class::Damaged)
            .unwrap_or(0);
        let text = split(first.text).nth(cell).unwrap_or_default();
        let remedy = dialect.syntax.remedy(text, first.text);
        let message = message!("field {} is not a number: {}; {}", cell + 1, excerpt(text), remedy);
        return Err(Detection::Failed(
            Problem::error(ProblemKind::BadLine, message).at(first.number + 1),
        ));
    }
    if lines.is_past_limit() {
        return Err(Detection::NotData(message!(
            "no rows of numbers within the preamble limit of {} MiB; {} starts further down",
            PREAMBLE_BYTES >> 20,
            OptionName::SkipRows.with("N")
        )));
    }
    if let Some(first) = content.first() {
        let names: Vec<_> = split(first.text).collect();
        let has_units =
            content.len() == 2 && are_units(&split(content[1].text).collect::<Vec<_>>());
        let is_header = options.header.unwrap_or_else(|| are_names(&names, first.text, &separator));
        if !is_header || (content.len() > 1 && !has_units) {
            return Err(Detection::NotData("text with no rows of numbers".into()));
        }
        if names.len() > COLUMNS {
            return Err(Detection::Failed(too_many_columns().at(first.number + 1)));
        }
        if !options.arrangement.ignores_lines() {
            dialect.set_fields(
                names
                    .iter()
                    .map(|name| if name.is_empty() { FieldKind::Empty } else { FieldKind::Number }),
            );
            header::assign(&names, &mut dialect);
        }
    }
    if let Some(length) = options.arrangement.row_length() {
        dialect.set_fields(vec![FieldKind::Number; length]);
    }
    Ok((dialect, lines.position()))
}
