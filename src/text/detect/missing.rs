//! Honours the missing values that a file declares above its rows, as in `NODATA_value -9999`.

use super::Conclusions;
use crate::data::Setting;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::text::class::Class;
use crate::text::dialect::{Dialect, excerpt};
use crate::text::limits::PREAMBLE_BYTES;
use crate::text::marks::Marks;
use crate::text::number::plain_form;
use crate::text::options::ReadOptions;
use crate::text::rule::{Rule, RuleSubject, Why};
use crate::text::settings::settings_where;

/// No file declares more marks, and each costs a pass over every column.
const MOST_MARKS: usize = 8;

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
    if !is_mark {
        return None;
    }
    let setting = MarkSetting { key: letters.map(|it| it.to_ascii_lowercase()).collect(), value };
    why.decide(MISSING_MARK, RuleSubject::File, |rule| rule(&setting)).map(|()| value.to_owned())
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
