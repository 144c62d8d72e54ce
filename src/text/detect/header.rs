//! Gives the fields the names that the search in `names` finds above the rows.
//!
//! A line with too few or too many names is lined up with the fields if that is possible.

use super::Conclusions;
use super::lines::Lines;
use super::sample::TableSample;
use super::top::Top;
use crate::data::FieldKind;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::dialect::{Dialect, counted, excerpt};
use crate::text::names::{Header, NAMES, NameLine, NameSearch, subtitle_key, unique_names};
use crate::text::options::{Arrangement, ReadOptions};
use crate::text::rule::{RuleSubject, first_answer};
use crate::text::shape::SourceLine;
use crate::text::syntax::Separator;

/// The line that the names came from.
#[derive(Clone, Copy)]
pub(super) struct NamesSource {
    pub index: usize,
    /// Whether the format itself says that they are the names.
    pub is_declared: bool,
}

/// Names the fields. If the user stated that there is a header, that may be the first row, and `top`
/// then moves down by one.
pub(super) fn apply(
    lines: &Lines,
    top: &mut Top,
    sample: &TableSample,
    dialect: &mut Dialect,
    options: &ReadOptions,
    out: &mut Conclusions,
) -> Option<NamesSource> {
    if options.header == Some(false) {
        return None;
    }
    let inherited = &options.part.names;
    if (1..=dialect.fields.len()).contains(&inherited.len()) && !dialect.arrangement.ignores_lines()
    {
        dialect
            .fields
            .iter_mut()
            .zip(inherited)
            .for_each(|(field, name)| field.name = name.clone());
        return None;
    }
    let (seen, is_stated) = (lines.seen(), options.header == Some(true));
    let (above, counts) = (&seen[..top.names_below], dialect.required..=dialect.fields.len());
    let search = NameSearch::new(&dialect.syntax, above, counts, &dialect.fields, is_stated);
    let of_line = |index: usize| Header::of_line(search.split(index, seen[index].text));
    let header = if let Some(index) = top.numeric_names {
        of_line(index)
    } else if let Some((rule, header)) = first_answer(NAMES, |rule| rule(&search)) {
        out.findings.why.record(rule, RuleSubject::Line(seen[header.line.index].number));
        header
    } else if is_stated {
        top.first_row += 1;
        of_line(top.first_row - 1)
    } else {
        return None;
    };
    let Header { line: NameLine { index, mut names, exact }, annotations, is_declared } = header;
    if dialect.arrangement == Arrangement::Flat || (dialect.arrangement.ignores_lines() && !exact) {
        return None;
    }
    let (line, units) = (&seen[index], search.units(index, &annotations));
    if !exact && !align(&mut names, line, sample, dialect, &mut out.problems) {
        let message = format!(
            "{} has {} for {}, so it does not name the columns",
            excerpt(line.text),
            counted(names.len() as u64, "word"),
            counted(dialect.required as u64, "field")
        );
        out.problems.push(Problem::note(ProblemKind::UnusedNames, message).at(line.number + 1));
        return None;
    }
    if line.comment.is_none() && !is_declared {
        let repeatable = [index].into_iter().chain(annotations);
        dialect.header_lines =
            repeatable.map(|index| seen[index].text.trim_ascii().to_vec()).collect();
    }
    if let Some(name) = names.iter().find(|name| str::from_utf8(name).is_err()) {
        let message = message!(
            "the name {} is not UTF-8; {} reads Western European text, and other encodings go by \
             their names too",
            excerpt(name),
            OptionName::Encoding.with("latin1")
        );
        out.problems.push(Problem::note(ProblemKind::NameEncoding, message).at(line.number + 1));
    }
    assign(&names, dialect);
    let mut below = seen[..top.first_row].iter().skip(index + 1).filter(|it| it.comment.is_none());
    out.findings.subtitle = below.find_map(|line| subtitle_key(line.text)).map(<[u8]>::to_vec);
    out.findings.units = units;
    Some(NamesSource { index, is_declared })
}

/// Lines up too few or too many names with the fields, if that can be done.
fn align(
    names: &mut Vec<&[u8]>,
    line: &SourceLine,
    sample: &TableSample,
    dialect: &Dialect,
    problems: &mut Vec<Problem>,
) -> bool {
    let filled = || dialect.fields.iter().map(|field| field.kind != FieldKind::Empty);
    let delimited = !dialect.syntax.separator.is_blank();
    if dialect.syntax.separator == Separator::Byte(b'\t')
        && names.len() < dialect.required
        && names.len() == filled().filter(|&is| is).count()
    {
        // The rows are aligned with extra tabs.
        let mut given = std::mem::take(names).into_iter();
        names.extend(filled().map(|is| if is { given.next().unwrap_or_default() } else { b"" }));
        return true;
    }
    if names.len() + 1 != dialect.required {
        return delimited;
    }
    let quoted =
        sample.column(0).all(|entry| entry.quoted) && !sample.entries().all(|entry| entry.quoted);
    let counts_rows = sample.rows.len() > 2
        && sample
            .column(0)
            .zip(1_u64..)
            .all(|(entry, row)| entry.text == row.to_string().as_bytes());
    // Blank-separated dates and times often share one name, which is not a missing name.
    let labels = dialect.fields[0].kind == FieldKind::Text && (delimited || !dialect.dated);
    if counts_rows && !quoted && delimited {
        let message = message!(
            "there is one name too few, so the first field is taken for row numbers and the names \
             for the fields after it; {} leaves the names unused",
            OptionName::NoHeader
        );
        problems
            .push(Problem::warning(ProblemKind::NamesOrRowNumbers, message).at(line.number + 1));
    }
    let aligns_right = labels || quoted || (counts_rows && delimited);
    if aligns_right {
        names.insert(0, b"");
    }
    aligns_right || delimited
}

pub(super) fn assign(names: &[&[u8]], dialect: &mut Dialect) {
    dialect.fields.iter_mut().zip(unique_names(names)).for_each(|(field, name)| field.name = name);
}
