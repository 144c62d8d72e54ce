//! Recognises the lines that may stand between the names and the rows: units, codes for how a
//! logger processed each column or how it is formatted, names continued on further lines, and
//! subtitles.

use super::{Header, NameLine, NameSearch, subtitle_key};
use crate::text::number::digits;
use crate::text::shape::SourceLine;
use crate::text::syntax::Separator;

/// Units as they are commonly written without brackets.
const UNITS: &str = "\
    s ms us µs ns ps sec second seconds min mn h hr d dy mo yr V mV kV Volt Volts volt volts A Ampere \
    mA uA µA nA W mW kW Hz kHz MHz GHz dB dBm m mm cm km um µm nm ft nmi kg g mg N kN Nm Pa hPa kPa \
    MPa bar mbar psi K C °C degC degF degT deg rad rpm Ohm ohm eV keV J ppm ppb counts bits a.u. \
    unitless TS RN";
/// What data loggers write under the units.
const PROCESSING_CODES: &str = "Smp Avg Tot Max Min Std WVc TMx TMn SMM Hst Cov Med";

const MOST_NAMES_JUDGED: usize = 256;

/// How many lines at the bottom of `stack` annotate the names above them.
pub(super) fn count(stack: &[NameLine], search: &NameSearch) -> usize {
    let required = *search.counts.start();
    let is_delimited = |line: &NameLine| match search.syntax.separator {
        Separator::Byte(delimiter) => search.above[line.index].text.contains(&delimiter),
        ref other => !other.is_blank(),
    };
    let is_full = |line: &NameLine| {
        let is_name = |name: &&[u8]| !name.is_empty() && !search.is_number(name);
        line.exact && line.names.iter().skip(1).all(is_name)
    };
    // A line that starts with gaps continues the names above it.
    let is_sparse = |line: &NameLine| matches!(line.names[..], [[], [], ..]);
    let is_coded = |line: &NameLine| {
        are_format_codes(line.names.iter().copied()) || are_processing_codes(&line.names)
    };
    let is_annotation =
        |line: &NameLine| is_sparse(line) || is_coded(line) || are_units(&line.names);
    if let Some(names) = stack.iter().position(|line| !is_annotation(line))
        && stack[..names].iter().any(|line| is_sparse(line) || is_coded(line))
        && is_full(&stack[names])
    {
        // Units that no list knows may stand between the codes and the names.
        let is_units = stack[names - 1..names].iter().any(|line| are_processing_codes(&line.names));
        return names + usize::from(is_units && stack.get(names + 1).is_some_and(is_full));
    }

    let is_list_of_settings = || stack.iter().take(4).filter(|line| is_full(line)).count() > 3;
    let annotates = |pair: &&[NameLine]| {
        let (lower, upper) = (&pair[0], &pair[1]);
        let lines_up = upper.names.len() >= lower.names.len()
            && (upper.exact || upper.names.len() == lower.names.len());
        // Lines with many delimiters do not agree in length by chance.
        let is_stacked =
            || is_delimited(upper) && required > 2 && is_full(upper) && !is_list_of_settings();
        lines_up && (are_units(&lower.names) || is_coded(lower) || is_stacked())
    };
    stack.windows(2).take(3).take_while(annotates).count()
}

/// Reads `x-axis,1,2` above `second,Volt,Volt`. Without the units it would be a setting.
pub(super) fn numbered_channels<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let [units] = &search.texts[..] else { return None };
    let index = units.index.checked_sub(1).filter(|&it| search.above[it].comment.is_none())?;
    // Single letters such as `m` and `V` are as likely to be names.
    if !units.exact || !are_units(&units.names) || units.names.iter().all(|unit| unit.len() < 2) {
        return None;
    }
    let line = search.split(index, search.above[index].text);
    let (axis, channels) = line.names.split_first()?;
    let is_word = |name: &[u8]| {
        name.first().is_some_and(u8::is_ascii_alphabetic) && !matches!(name, [.., b':' | b'='])
    };
    let numbers = channels.iter().filter(|name| !is_word(name)).map(|name| match digits(name) {
        (length @ 1..=2, []) => Some((length, *name)),
        _ => None,
    });
    let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
    // One number under other text is rather the last of some settings.
    let is_clear = numbers.len() > 1 || (numbers.len() == 1 && index == 0);
    (line.exact && is_word(axis) && is_clear && numbers.is_sorted_by(|a, b| a < b))
        .then(|| Header { annotations: vec![units.index], ..Header::of_line(line) })
}

/// Reads `X,CH1,Start` above `Sequence,Volt,0.5`, where the rows have two fields.
pub(super) fn beside_settings<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let [lower, upper, ..] = &search.texts[..] else { return None };
    let (units, values) = lower.names.split_at_checked(*search.counts.start())?;
    let is_number = |cell: &&[u8]| search.is_number(cell);
    let fits = !search.syntax.separator.is_blank()
        && upper.names.len() == lower.names.len()
        && !values.is_empty()
        && values.iter().all(is_number)
        && !units.iter().chain(&upper.names).any(is_number);
    fits.then(|| {
        let names = upper.names[..units.len()].to_vec();
        let line = NameLine { index: upper.index, names, exact: true };
        Header { annotations: vec![lower.index], ..Header::of_line(line) }
    })
}

/// Reads names that only subtitles part from the rows.
pub(super) fn above_subtitle<'a>(search: &NameSearch<'_, 'a>) -> Option<Header<'a>> {
    let Separator::Byte(delimiter) = search.syntax.separator else { return None };
    let mut texts = search.above.iter().enumerate().filter(|(_, line)| line.comment.is_none());
    let (index, first) = texts.next().filter(|(_, line)| line.text.contains(&delimiter))?;
    let mut are_subtitles =
        texts.map(|(_, line)| subtitle_key(line.text).is_some() && !line.text.contains(&delimiter));
    if !are_subtitles.next()? || !are_subtitles.all(|is| is) {
        return None;
    }
    let line = search.split(index, first.text);
    (line.exact && !search.is_setting(&line.names)).then(|| Header::of_line(line))
}

fn is_listed(list: &str, text: &[u8]) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|word| word == text)
}

pub(in crate::text) fn are_units(names: &[&[u8]]) -> bool {
    let is_unit = |name: &&&[u8]| {
        matches!(name, [] | [b'(' | b'[', .., b')' | b']'] | [b'%' | b'-'] | [0xB0, ..])
            || (name.len() <= 6 && name.contains(&b'/'))
            || is_listed(UNITS, name)
    };
    // Looking each up is slow, and the first of a wide table's names tell what the line is.
    let names = &names[..names.len().min(MOST_NAMES_JUDGED)];
    2 * names.iter().filter(is_unit).count() > names.len()
}

/// The units in a comment such as `# units: s K`.
pub(super) fn stated_units<'a>(line: &SourceLine<'a>) -> Option<&'a [u8]> {
    let (word, rest) = line.content().trim_ascii().split_at_checked(4)?;
    line.comment.filter(|_| word.eq_ignore_ascii_case(b"unit"))?;
    match rest.strip_prefix(b"s").or(rest.strip_prefix(b"S")).unwrap_or(rest).trim_ascii_start() {
        [b':' | b'=', units @ ..] => Some(units),
        _ => None,
    }
}

/// Whether a line is like `,,Avg,Max`. The column of times has no code.
fn are_processing_codes(names: &[&[u8]]) -> bool {
    let is_code = |name: &&[u8]| {
        name.split(|&byte| byte == b',').next().is_some_and(|it| is_listed(PROCESSING_CODES, it))
    };
    matches!(names, [[], ..])
        && names.iter().any(is_code)
        && names.iter().all(|name| name.is_empty() || is_code(name))
}

/// Whether cells give each column's width and type, as `15s 8n`, `I5 F8.3` and `%d %6.2f` do.
pub(in crate::text) fn are_format_codes<'a>(cells: impl Iterator<Item = &'a [u8]>) -> bool {
    let (mut count, mut is_certain) = (0, false);
    for cell in cells.filter(|cell| !cell.is_empty()) {
        let is_width = |text: &[u8]| match digits(text) {
            (1..=3, []) => Some(false),
            (1..=3, [b'.', decimals @ ..]) => {
                matches!(digits(decimals), (1..=2, [])).then_some(true)
            }
            _ => None,
        };
        // `A1` and `F2` alone could be names, so some code must be more than that.
        let certainty = match cell {
            [b'%', .., b'd' | b'e' | b'f' | b'g' | b's'] => Some(true),
            [width @ .., b's' | b'n' | b'd'] => {
                is_width(width).filter(|point| !point).map(|_| true)
            }
            [b'A' | b'D' | b'E' | b'F' | b'G' | b'I', width @ ..] => is_width(width),
            _ => None,
        };
        let Some(certainty) = certainty else { return false };
        count += 1;
        is_certain |= certainty;
    }
    count > 1 && is_certain
}
