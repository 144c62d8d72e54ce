//! Finds that a table calls for an option that the user could have given, because the file declares
//! how its rows are arranged or because its lines show it. Detection then starts again with that.

use super::lines::Lines;
use super::survey::LineRun;
use crate::text::class::{Class, starts_with_number};
use crate::text::limits::COLUMNS;
use crate::text::marks::Marks;
use crate::text::names::log_curves;
use crate::text::number::{Form, plain_form};
use crate::text::options::{Arrangement, ReadOptions};
use crate::text::rule::{Rule, RuleSubject, Why};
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
pub(super) fn find(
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
