//! Finds the names of the columns in the lines above the rows.
//!
//! The nearest lines of text and the nearest comments are the candidates. Lines of units are passed
//! over, and a line with too few or too many names is lined up with the fields if that is possible.

use std::collections::{HashMap, HashSet};

use super::lines::{Lines, SourceLine};
use super::sample::TableSample;
use super::top::Top;
use crate::data::{Field, FieldKind};
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::class::Class;
use crate::text::dialect::{Dialect, ReadOptions, Separator, counted, excerpt};
use crate::text::split::{DELIMITERS, LineCells};

/// Units as they are commonly written without brackets.
const UNITS: &str = "\
    s ms us µs ns ps sec second seconds min h hr d V mV kV Volt Volts volt volts A mA uA µA nA \
    W mW kW Hz kHz MHz GHz dB dBm m mm cm km um µm nm kg g mg N kN Nm Pa hPa kPa MPa bar mbar psi \
    K C °C degC deg rad rpm Ohm ohm eV keV J ppm ppb counts a.u. unitless TS RN";

/// A line above the rows, split into would-be names.
struct Heading<'a> {
    index: usize,
    names: Vec<&'a [u8]>,
    /// Whether there is a name for each field.
    exact: bool,
}

/// Names the fields, and gives the index of the line that the names came from. If the user stated
/// that there is a header, that may be the first row, and `top` then moves down by one.
pub(super) fn apply(
    lines: &Lines,
    top: &mut Top,
    sample: &TableSample,
    dialect: &mut Dialect,
    options: &ReadOptions,
    problems: &mut Vec<Problem>,
) -> Option<usize> {
    if options.header == Some(false) {
        return None;
    }
    let seen = lines.seen();
    let stated = options.header == Some(true);
    let (texts, comments) = headings(&seen[..top.names_below], dialect);
    let least =
        if stated { dialect.required.saturating_sub(1) } else { 0 }.max(dialect.required.min(2));
    let nearest =
        texts.first().filter(|heading| heading.names.len() >= least).map(|heading| heading.index);
    let mut block = match (top.numeric_names, texts.first(), comments.first()) {
        (Some(index), ..) => vec![heading(index, seen[index].text, dialect)],
        (_, Some(text), _) if text.exact => texts,
        (.., Some(comment)) if comment.exact => comments,
        _ if nearest.is_some() => texts,
        _ if stated => {
            top.first_row += 1;
            vec![heading(top.first_row - 1, seen[top.first_row - 1].text, dialect)]
        }
        _ => return None,
    };
    if dialect.flat {
        return None;
    }
    block.truncate(names_position(&block, dialect) + 1);
    let Heading { index, mut names, exact } = block.pop()?;
    let line = &seen[index];
    if !exact && !align(&mut names, line, sample, dialect, problems) {
        let message = format!(
            "{} has {} for {}, so it does not name the columns",
            excerpt(line.text),
            counted(names.len() as u64, "word"),
            counted(dialect.required as u64, "field")
        );
        problems.push(Problem::note(ProblemKind::UnusedNames, message).at(line.number + 1));
        return None;
    }
    if line.comment.is_none() {
        let repeatable = block.iter().map(|units| units.index).chain([index]);
        dialect.header_lines =
            repeatable.map(|index| seen[index].text.trim_ascii().to_vec()).collect();
    }
    assign(&names, dialect);
    Some(index)
}

/// The nearest lines of text and the nearest comments, each from the bottom up.
fn headings<'a>(
    above: &[SourceLine<'a>],
    dialect: &Dialect,
) -> (Vec<Heading<'a>>, Vec<Heading<'a>>) {
    const MOST: usize = 4;
    let (mut texts, mut comments) = (Vec::new(), Vec::new());
    for (index, line) in above.iter().enumerate().rev() {
        let text = line.comment.unwrap_or(line.text);
        // A rule of dashes or a row of bare delimiters names nothing.
        if text.iter().all(|byte| byte.is_ascii_punctuation() || byte.is_ascii_whitespace()) {
            continue;
        }
        if line.comment.is_none() {
            let mut heading = heading(index, text, dialect);
            if dialect.fields.len() == 1
                && above.len() == 1
                && !text.iter().any(|byte| b":=\"".contains(byte))
            {
                // Nothing separates the fields of one column, so its name may have blanks.
                heading = Heading { index, names: vec![text.trim_ascii()], exact: true };
            }
            if is_setting(&heading.names, dialect) {
                break;
            }
            texts.push(heading);
        } else if texts.is_empty() && comments.len() < MOST && !line.text.starts_with(b"@") {
            let prefix = line.text.trim_ascii_start()[0];
            let repeated = text.iter().take_while(|&&byte| byte == prefix).count();
            let mut heading = heading(index, &text[repeated..], dialect);
            heading.exact &=
                heading.names.len() == dialect.required && !is_setting(&heading.names, dialect);
            comments.push(heading);
        }
        if texts.len() == MOST {
            break;
        }
    }
    (texts, comments)
}

/// Whether a line is a setting such as `Gain: high` or `Rate,5`, rather than names.
fn is_setting(names: &[&[u8]], dialect: &Dialect) -> bool {
    let is_key = |name: &&[u8]| matches!(name, [.., b':' | b'=']);
    let is_value = |(name, field): (&&[u8], &Field)| {
        field.kind == FieldKind::Number && Class::of(name, &dialect.marks).is_number()
    };
    let has_all_fields = names.len() <= dialect.fields.len();
    (names.iter().take(2).any(is_key) && !names.last().is_some_and(is_key))
        || (has_all_fields && names.iter().zip(&dialect.fields).any(is_value))
}

/// Splits a line at the table's separator, or at another if only that gives a name for each field.
fn heading<'a>(index: usize, text: &'a [u8], dialect: &Dialect) -> Heading<'a> {
    let split = |separator: &Separator| {
        let mut names: Vec<_> =
            LineCells::new(text, separator, false).map(|cell| cell.text).collect();
        names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
        names
    };
    let fits =
        |names: &Vec<&[u8]>| (dialect.required..=dialect.fields.len()).contains(&names.len());
    let own = split(&dialect.separator);
    let has_delimiter = matches!(dialect.separator, Separator::Byte(_)) && own.len() > 1;
    let is_list = dialect.separator == Separator::Blank && own.len() > 1 && own[0].ends_with(b",");
    if (fits(&own) && !is_list) || has_delimiter || dialect.required < 2 {
        return Heading { index, exact: fits(&own), names: own };
    }
    let blank_like = matches!(dialect.separator, Separator::Blank | Separator::Byte(b'\t'));
    let others = DELIMITERS.map(Separator::Byte).into_iter().chain([Separator::Blank]);
    let names =
        others.filter(|_| blank_like).map(|separator| split(&separator)).find(fits).unwrap_or(own);
    Heading { index, exact: fits(&names), names }
}

/// How many lines of units and the like lie between the names and the rows.
fn names_position(block: &[Heading], dialect: &Dialect) -> usize {
    let is_full = |heading: &&Heading| {
        let is_name =
            |name: &&[u8]| !name.is_empty() && !Class::of(name, &dialect.marks).is_number();
        heading.exact && heading.names.iter().skip(1).all(is_name)
    };
    let mut position = 0;
    while let [lower, upper, ..] = &block[position..]
        && upper.names.len() >= lower.names.len()
        && (upper.exact || upper.names.len() == lower.names.len())
    {
        // Lines with many delimiters do not agree in length by chance.
        let stacked =
            dialect.separator != Separator::Blank && dialect.required > 2 && is_full(&upper);
        let is_list_of_settings = block.iter().filter(is_full).count() > 3;
        if !(are_units(&lower.names) || (stacked && !is_list_of_settings)) {
            break;
        }
        position += 1;
    }
    position
}

pub(super) fn are_units(names: &[&[u8]]) -> bool {
    let is_unit = |name: &&&[u8]| {
        matches!(name, [] | [b'(' | b'[', .., b')' | b']'] | [b'%' | b'-'] | [0xB0, ..])
            || (name.len() <= 6 && name.contains(&b'/'))
            || UNITS.split(' ').any(|unit| unit.as_bytes() == **name)
    };
    2 * names.iter().filter(is_unit).count() > names.len()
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
    let delimited = dialect.separator != Separator::Blank;
    if dialect.separator == Separator::Byte(b'\t')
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

/// Gives the fields their names. A name that repeats gets a number, so that every column can be
/// told apart.
pub(super) fn assign(names: &[&[u8]], dialect: &mut Dialect) {
    let names: Vec<_> = names.iter().map(|name| String::from_utf8_lossy(name)).collect();
    let given: HashSet<&str> = names.iter().map(|name| &**name).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for (field, name) in dialect.fields.iter_mut().zip(&names).filter(|(_, name)| !name.is_empty())
    {
        let mut unique = name.replace("\"\"", "\"");
        if given.len() < names.len() {
            let count = uses.entry(name).or_default();
            *count += 1;
            while *count > 1 && {
                unique = format!("{name}_{count}");
                given.contains(&*unique)
            } {
                *count += 1;
            }
        }
        field.name = Some(unique);
    }
}
