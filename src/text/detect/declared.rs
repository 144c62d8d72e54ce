//! Honours what a file declares about itself: how its rows are arranged, or which value is missing.
//!
//! A declaration stands in for an option that the user could have given. Where that option changes
//! how lines look, detection starts again with it.

use super::Conclusions;
use super::lines::Lines;
use super::survey::LineRun;
use crate::data::Setting;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::class::{Class, starts_with_number};
use crate::text::dialect::{Dialect, excerpt};
use crate::text::limits::{COLUMNS, PREAMBLE_BYTES};
use crate::text::marks::Marks;
use crate::text::names::log_curves;
use crate::text::number::{Form, plain_form};
use crate::text::options::{Arrangement, ReadOptions};
use crate::text::rule::{Rule, RuleSubject, Why};
use crate::text::settings::settings_where;
use crate::text::shape::{LineShape, SourceLine, entries};
use crate::text::split::is_bracket;
use crate::text::syntax::Separator;

/// A table as the survey found it.
pub(in crate::text) struct Surveyed<'a> {
    above: &'a [SourceLine<'a>],
    /// All the lines that the survey saw.
    seen: &'a [SourceLine<'a>],
    table: &'a LineRun,
    last_row: &'a [u8],
    marks: &'a Marks,
    options: &'a ReadOptions,
}

impl Surveyed<'_> {
    /// The shape of the last row if both blanks and commas separate its fields.
    fn mixed_shape(&self) -> LineShape {
        LineShape::of(entries(self.last_row, &Separator::Mixed, self.marks), &Separator::Mixed)
    }
}

type OptionsRule = Rule<fn(&Surveyed) -> Option<ReadOptions>>;

/// Each sets an option that it requires to be unset, so none applies twice.
pub(super) const OTHER_OPTIONS: &[OptionsRule] = &[
    Rule {
        name: "wrapped-log",
        says: "a well log that says WRAP YES has as many numbers to a row as it has curves",
        example: (
            "~V\nWRAP. YES :\n~C\nZ.M :\nA. :\nB. :\n~A\n1.5\n2 3\n2.5\n4 5\n",
            "Z: 1.5 2.5 | A: 2 4 | B: 3 5",
        ),
        apply: |Surveyed { above, options, .. }| {
            let says_yes = |line: &SourceLine| {
                let rest = line.text.trim_ascii_start().strip_prefix(b"WRAP").unwrap_or_default();
                let value = rest.trim_ascii_start().strip_prefix(b".").unwrap_or_default();
                value.trim_ascii_start().starts_with(b"YES")
            };
            if options.arrangement != Arrangement::Lines || !above.iter().any(says_yes) {
                return None;
            }
            let length =
                Some(log_curves(above)?.1.len()).filter(|it| (1..=COLUMNS).contains(it))?;
            Some(ReadOptions { arrangement: Arrangement::Wrapped(length), ..(*options).clone() })
        },
    },
    Rule {
        name: "declared-pairs",
        says: "under JCAMP's (XY..XY), the lines hold pairs of x and y",
        example: ("##PEAK TABLE=(XY..XY)\n15,10 26,20\n27,90\n", "c1: 15 26 27 | c2: 10 20 90"),
        apply: |surveyed| {
            let Surveyed { above, options, table, .. } = surveyed;
            let declaration = above.iter().rfind(|line| line.text.starts_with(b"##"))?.text;
            let letters = declaration.trim_ascii_end().strip_suffix(b")")?;
            let length =
                [&b"XY..XY"[..], b"XYW..XYW"].iter().position(|it| letters.ends_with(it))? + 2;
            // One point to a line is an ordinary table.
            let is_ordinary =
                table.shape.has_point && table.shape.values == length && !table.is_impure();
            let is_open = options.arrangement == Arrangement::Lines && options.separator.is_none();
            (is_open && !is_ordinary).then(|| ReadOptions {
                arrangement: Arrangement::Wrapped(length),
                separator: Some(Separator::Mixed),
                ..(*options).clone()
            })
        },
    },
    Rule {
        name: "blanks-and-commas",
        says: "commas separate values too, inside brackets or between numbers that have points",
        example: ("0.1 (1.5,2)\n0.2 (3.5,4)\n", "c1: 0.1 0.2 | c2: 1.5 3.5 | c3: 2 4"),
        apply: |surveyed| {
            let Surveyed { last_row, table, options, .. } = surveyed;
            if options.separator.is_some()
                || options.decimal == Some(b',')
                || !last_row.contains(&b',')
            {
                return None;
            }
            let words = || last_row.split(u8::is_ascii_whitespace).filter(|it| it.contains(&b','));
            // In `(1,5 2,5)` no word is enclosed, and the commas are decimal.
            let is_enclosed =
                |word: &[u8]| is_bracket(&word[0]) && is_bracket(&word[word.len() - 1]);
            let has_points = |word: &[u8]| word.iter().filter(|&&byte| byte == b'.').count() > 1;
            let has_gap = memchr::memmem::find(last_row, b",,").is_some();
            let is_open = table.is_impure() || table.separator != Separator::Byte(b',');
            let is_listed = words().all(is_enclosed)
                || (table.is_impure()
                    && (words().all(has_points) || last_row.iter().any(is_bracket)));
            let is_better = || {
                let mixed = surveyed.mixed_shape();
                !mixed.is_impure
                    && mixed.words <= table.shape.words
                    && mixed.values > table.shape.values
            };
            (is_open && is_listed && !has_gap && is_better())
                .then(|| ReadOptions { separator: Some(Separator::Mixed), ..(*options).clone() })
        },
    },
    Rule {
        name: "spaced-column",
        says: "lines like 1 200,5 among lines like 950,5 are one number each",
        example: ("v\n950,5\n1 200,5\n875,25\n", "v: 950.5 1200.5 875.25"),
        apply: |Surveyed { seen, options, .. }| {
            if options.separator.is_some() || options.decimal == Some(b'.') {
                return None;
            }
            let (mut above, mut spaced, mut plain) = (0, 0, 0);
            let texts = seen.iter().map(|line| line.text.trim_ascii());
            for text in texts.filter(|text| starts_with_number(text)) {
                match (Class::of_spaced(text), plain_form(text)) {
                    (Some(Class::Fraction(b',')), _) => spaced += 1,
                    (_, Some(Form::Marked(b','))) if spaced > 0 => plain += 1,
                    // One number above the others may be a step, and an integer a line cut short.
                    (_, Some(Form::Marked(b','))) => above += 1,
                    (Some(Class::Whole), _) | (_, Some(Form::Whole)) => {}
                    _ => return None,
                }
            }
            // No line has a tab, so each is one field.
            let separator = Some(Separator::Byte(b'\t'));
            (spaced > 0 && (plain > 0 || above > 1))
                .then(|| ReadOptions { separator, ..(*options).clone() })
        },
    },
];

/// The options with which detection should start again, if the file calls for others.
pub(super) fn other_options(
    lines: &Lines,
    table: &LineRun,
    options: &ReadOptions,
    why: &mut Why,
) -> Option<ReadOptions> {
    let (above, last_row) = (&lines.seen()[..table.first], lines.seen()[table.last].text);
    let surveyed =
        Surveyed { above, seen: lines.seen(), table, last_row, marks: lines.marks, options };
    why.decide(OTHER_OPTIONS, RuleSubject::File, |rule| rule(&surveyed))
}

/// The `KEY=value` pairs of a line, each as the word before the sign and the word after it.
fn assignments(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric();
    memchr::memchr_iter(b'=', line).filter_map(move |at| {
        let key = line[..at].trim_ascii_end().rsplit(is_gap).next()?;
        Some((key, line[at + 1..].trim_ascii_start().split(is_gap).next()?))
    })
}

fn is_one_of(word: &[u8], known: [&str; 2]) -> bool {
    known.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

/// Whether a line says, as Tecplot's do, that all values of one variable come before the next.
pub(in crate::text) fn declares_blocks(line: &[u8]) -> bool {
    assignments(line).any(|(key, value)| {
        is_one_of(key, ["DATAPACKING", "F"]) && is_one_of(value, ["BLOCK", "FEBLOCK"])
    })
}

/// The size of a mesh whose rows are its nodes, and then the nodes' numbers for each element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::text) struct Mesh {
    pub nodes: u64,
    pub elements: u64,
    pub line: u64,
}

impl Mesh {
    /// Reads Tecplot's `ZONE N=12, E=10`, which may go on over several lines.
    pub(super) fn declared_in(above: &[SourceLine]) -> Option<Self> {
        let is_zone = |line: &SourceLine| {
            line.text.trim_ascii_start().get(..4).is_some_and(|it| it.eq_ignore_ascii_case(b"ZONE"))
        };
        let zone = &above[above.iter().rposition(is_zone)?..];
        let count = |keys| {
            let mut pairs = zone.iter().flat_map(|line| assignments(line.text));
            str::from_utf8(pairs.find(|(key, _)| is_one_of(key, keys))?.1).ok()?.parse().ok()
        };
        let (nodes, elements) = (count(["N", "NODES"])?, count(["E", "ELEMENTS"])?);
        Some(Self { nodes, elements, line: zone[0].number })
    }
}

/// A setting that may declare a missing mark.
pub(in crate::text) struct MarkSetting<'a> {
    /// The letters of its key, in lower case.
    key: String,
    value: &'a str,
}

/// What the missing value may be called, and the words that may follow that.
const MARK_NAMES: [&str; 9] =
    ["nodata", "missingdata", "missing", "null", "fill", "bad", "invalid", "undefined", "undef"];
const MARK_NOUNS: [&str; 8] =
    ["value", "flag", "code", "marker", "indicator", "valuecode", "valueflag", "valueindicator"];

impl MarkSetting<'_> {
    /// What follows the name of a missing value in the key.
    fn noun(&self) -> Option<&str> {
        MARK_NAMES.iter().find_map(|name| self.key.strip_prefix(name))
    }

    /// Whether the value is negative, or nines or huge, as a count or a setting seldom is.
    fn is_sentinel(&self) -> bool {
        let is_nines = self.value.bytes().take_while(|&byte| byte == b'9').count() > 2;
        let is_extreme = self.value.parse().is_ok_and(|it: f64| it <= -9.0 || it >= 1e20);
        plain_form(self.value.as_bytes()).is_some() && (is_nines || is_extreme)
    }
}

type MarkRule = Rule<fn(&MarkSetting) -> Option<()>>;

pub(super) const MISSING_MARK: &[MarkRule] = &[
    Rule {
        name: "declared-mark",
        says: "a setting such as NODATA_value, _FillValue or bad_flag names the missing value",
        example: ("# _FillValue = 0\n4.5\n0\n", "c1: 4.5 NaN"),
        apply: |setting| {
            // A meter's "null value" is the offset that it subtracts.
            let is_certain = setting.key == "nodata"
                || (MARK_NOUNS.contains(&setting.noun()?) && !setting.key.starts_with("null"));
            is_certain.then_some(())
        },
    },
    Rule {
        name: "declared-sentinel",
        says: "so does NULL, missing or undef, which could be a count, if its value is like -999 or 9999",
        example: ("# Missing values: -99\n4.5\n-99\n", "c1: 4.5 NaN"),
        apply: |setting| {
            let noun = setting.noun()?;
            let is_named =
                noun.is_empty() || MARK_NOUNS.contains(&noun.strip_suffix('s').unwrap_or(noun));
            (is_named && setting.is_sentinel()).then_some(())
        },
    },
];

/// Whether a line is worth reading as a setting. It is far cheaper than doing so.
fn may_declare_mark(line: &[u8]) -> bool {
    let is_start = |letters: &[u8]| {
        let letters = [letters[0] | 0x20, letters[1] | 0x20, letters[2] | 0x20];
        // A blank stays a blank in lower case, `-` stays itself, and `_` becomes 0x7F.
        matches!(
            &letters,
            b"nod"
                | b"no "
                | b"no-"
                | b"no\x7f"
                | b"mis"
                | b"nul"
                | b"fil"
                | b"bad"
                | b"inv"
                | b"und"
        )
    };
    line[..line.len().min(32)].windows(3).any(is_start)
}

/// The mark that a setting declares, if it does.
fn mark_of(setting: &Setting, marks: &Marks, why: &mut Why) -> Option<String> {
    let letters = setting.name.chars().filter(char::is_ascii_alphabetic);
    let mut words = setting.text.split_whitespace();
    // NetCDF's text form writes `-999.f ;`.
    let value = words.next()?.trim_end_matches([';', ',']);
    let value = value.strip_suffix('f').filter(|it| it.contains('.')).unwrap_or(value);
    let is_mark = match Class::of(value.as_bytes(), marks) {
        Class::Placeholder | Class::Missing => words.next().is_none(),
        Class::Word => {
            let is_switch = ["ON", "OFF", "YES", "NO", "TRUE", "FALSE"].contains(&value);
            value.bytes().all(|byte| byte.is_ascii_uppercase())
                && !is_switch
                && words.next().is_none()
        }
        class => class.is_number(),
    };
    let setting = MarkSetting { key: letters.map(|it| it.to_ascii_lowercase()).collect(), value };
    is_mark.then(|| why.decide(MISSING_MARK, RuleSubject::File, |rule| rule(&setting)))??;
    Some(value.to_owned())
}

/// The missing mark that a line declares, if it does.
pub(in crate::text) fn declared_mark(line: &[u8], dialect: &Dialect) -> Option<String> {
    let mut found = settings_where(line, dialect, may_declare_mark);
    found.find_map(|setting| mark_of(&setting, &dialect.syntax.marks, &mut Why::default()))
}

/// The other spellings of a huge mark. It is a single-precision number, which a writer often prints
/// with one count of digits in the header and with another in the rows.
fn respellings(mark: &str) -> impl Iterator<Item = String> {
    let single = mark.parse().ok().filter(|it: &f32| it.is_finite() && it.abs() >= 1e20);
    single.map(f64::from).into_iter().flat_map(|value| {
        [5, 6, 7, 8, 16].into_iter().map(move |decimals| format!("{value:.decimals$e}"))
    })
}

/// Says which marks are honoured. Several are often meant for a column each, but hold for all.
fn report_marks(marks: &[String]) -> Option<Problem> {
    let value = |mark: &String| mark.parse::<f64>().ok().filter(|value| !value.is_nan());
    let mut numbers = marks.iter().filter_map(value);
    let are_at_odds = numbers.next().is_some_and(|first| numbers.any(|other| other != first));
    let shown: Vec<_> = marks.iter().map(|mark| excerpt(mark.as_bytes())).collect();
    let (last, others) = shown.split_last()?;
    let keep = OptionName::NoAutoMissing;
    let message = match others {
        [] => message!(
            "the file declares {last} to be its missing value, so it is read as that; {} keeps it",
            keep
        ),
        _ => message!(
            "the file declares {} and {last} to be missing values, and each is read as that in \
             every column; {} keeps them, and {} then names the right ones",
            others.join(", "),
            keep,
            OptionName::Missing
        ),
    };
    let make = if are_at_odds { Problem::warning } else { Problem::note };
    Some(make(ProblemKind::DeclaredMissing, message))
}

/// Makes the marks that `preamble` declares missing values. A mark that is no number changes how
/// lines look, and so gives the options with which detection should start again.
pub(super) fn apply_marks(
    preamble: &[u8],
    dialect: &mut Dialect,
    options: &ReadOptions,
    out: &mut Conclusions,
) -> Option<ReadOptions> {
    if options.ignores_declared_marks {
        return None;
    }
    /// No file has more, and each costs a pass over every column.
    const MOST_MARKS: usize = 8;
    let (preamble, why) = (&preamble[..preamble.len().min(PREAMBLE_BYTES)], &mut out.findings.why);
    let mut declared = Vec::new();
    for setting in settings_where(preamble, dialect, may_declare_mark) {
        let mark = mark_of(&setting, &dialect.syntax.marks, why);
        declared
            .extend(mark.filter(|mark| declared.len() < MOST_MARKS && !declared.contains(mark)));
    }
    if declared.is_empty() {
        declared.clone_from(&options.part.declared_marks);
    }
    let is_new_text = |mark: &&String| {
        let class = Class::of(mark.as_bytes(), &dialect.syntax.marks);
        !class.is_value() && !options.missing.contains(mark)
    };
    if let Some(mark) = declared.iter().find(is_new_text) {
        let missing = options.missing.iter().chain([mark]).cloned().collect();
        return Some(ReadOptions { missing, ..options.clone() });
    }
    for mark in &declared {
        dialect.syntax.add_missing_number(mark);
        respellings(mark).for_each(|text| dialect.syntax.add_missing_number(&text));
    }
    out.problems.extend(report_marks(&declared));
    out.findings.declared_marks = declared;
    None
}
