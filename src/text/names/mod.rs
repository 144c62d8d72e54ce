//! Finds the names of the columns in the lines above some rows.
//!
//! A [`NameSearch`] splits the nearest lines of text and the nearest comments once, and the rules
//! choose among them. `declared` reads the formats that announce their names, and `annotations`
//! recognises the lines of units and codes that may stand between the names and the rows.
//!
//! Detection searches above a file's first row, and `tables` wherever rows resume after other lines.

mod annotations;
mod declared;

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

pub(super) use self::annotations::{are_format_codes, are_units};
pub(super) use self::declared::log_curves;
use super::class::Class;
use super::number::plain_form;
use super::rule::Rule;
use super::shape::SourceLine;
use super::split::{DELIMITERS, LineCells};
use super::syntax::{LineSyntax, Separator};
use crate::data::{Field, FieldKind};

/// The most lines of text, and the most comments, that are tried as names.
const MOST_TEXTS: usize = 8;
const MOST_COMMENTS: usize = 4;
/// Words that make a sentence of a line, and that no column is called.
const SENTENCE_WORDS: [&str; 12] =
    ["the", "this", "is", "are", "was", "were", "by", "with", "for", "of", "and", "not"];

/// A line above the rows, split into would-be names.
#[derive(Clone, Debug)]
pub(super) struct NameLine<'a> {
    /// Its index among the lines above.
    pub index: usize,
    pub names: Vec<&'a [u8]>,
    /// Whether there is a name for each field.
    pub exact: bool,
}

/// The names that a rule found.
pub(super) struct Header<'a> {
    pub line: NameLine<'a>,
    /// The indices of the lines of units and the like below the names.
    pub annotations: Vec<usize>,
    /// Whether the format itself says that these are the names.
    pub is_declared: bool,
}

impl<'a> Header<'a> {
    pub fn of_line(line: NameLine<'a>) -> Self {
        Self { line, annotations: Vec::new(), is_declared: false }
    }
}

/// The cells of a line of units or codes.
pub(super) type UnitLine = Vec<Vec<u8>>;

/// The lines above some rows, and what is known of those rows.
pub(super) struct NameSearch<'s, 'a> {
    syntax: &'s LineSyntax,
    above: &'s [SourceLine<'a>],
    /// How many names would be one for each field.
    counts: RangeInclusive<usize>,
    /// The fields, if their kinds are known.
    fields: &'s [Field],
    /// Whether the user stated that a line holds names.
    is_stated: bool,
    /// The nearest lines of each sort, from the bottom up.
    texts: Vec<NameLine<'a>>,
    comments: Vec<NameLine<'a>>,
}

type NameRule = Rule<for<'a> fn(&NameSearch<'_, 'a>) -> Option<Header<'a>>>;

pub(super) const NAMES: &[NameRule] = &[
    Rule {
        name: "numbered-channels",
        says: "above a line of units, channels may have small numbers for names",
        example: ("x-axis,1,2\nsecond,Volt,Volt\n0,1.5,2.5\n", "x-axis: 0 | 1: 1.5 | 2: 2.5"),
        apply: annotations::numbered_channels,
    },
    Rule {
        name: "header-line",
        says: "the line of text above the rows, or above their units and codes, has a name for each",
        example: ("(\"t\" \"v\")\n[s] [V]\n1 2.5\n", "t: 1 | v: 2.5"),
        apply: |search| {
            let header = search.header_in(&search.texts).filter(|header| header.line.exact)?;
            // A single word, `ZONE I=5` or the end of a list gives way to names that are declared.
            let names = &header.line.names;
            let is_weak = names.len() < 2
                || names.iter().any(|name| name.contains(&b'='))
                || declared::has_keyword(&search.above[header.line.index])
                || declared::counted_list(search).is_some();
            (!is_weak).then_some(header)
        },
    },
    Rule {
        name: "keyword",
        says: "the names follow a keyword such as FIELDS, VARIABLES =, Columns:, #L or ~A",
        example: ("VARIABLES = \"x\"\n\"p (Pa)\"\nZONE I=1\n1 2.5\n", "x: 1 | p (Pa): 2.5"),
        apply: declared::after_keyword,
    },
    Rule {
        name: "one-to-a-line",
        says: "each column has a line of its own, such as 'Column 2: flux'",
        example: ("# Column 1: day\n# Column 2: flux\n1 2.5\n", "day: 1 | flux: 2.5"),
        apply: declared::one_to_a_line,
    },
    Rule {
        name: "legends",
        says: "the label of the x axis and the legends of a plot name the columns",
        example: ("@ xaxis label \"t\"\n@ s0 legend \"Heat\"\n1 2.5\n", "t: 1 | Heat: 2.5"),
        apply: declared::legends,
    },
    Rule {
        name: "names-and-settings",
        says: "past the last field, the names may go on as keys, with their values beside the units",
        example: ("X,CH1,Start,Step\nIndex,Volt,0.5,0.1\n0,1.5\n1,2.5\n", "X: 0 1 | CH1: 1.5 2.5"),
        apply: annotations::beside_settings,
    },
    Rule {
        name: "above-subtitle",
        says: "delimited names on the first line of text may have a subtitle such as Step R=1 below them",
        example: ("t\tv\nStep: R=1K\n0\t1.5\n", "t: 0 | v: 1.5"),
        apply: annotations::above_subtitle,
    },
    Rule {
        name: "lone-name",
        says: "the line of text above the rows has a name for each field, and nothing else names them",
        example: ("Air temperature\n1.5\n2.5\n", "Air temperature: 1.5 2.5"),
        apply: |search| search.header_in(&search.texts).filter(|header| header.line.exact),
    },
    Rule {
        name: "header-comment",
        says: "the comment above the rows has a name for each field, and is no sentence",
        example: ("# by hand\n# t v\n# s V\n1 2.5\n", "t: 1 | v: 2.5"),
        apply: |search| search.header_in(&search.comments).filter(|header| header.line.exact),
    },
    Rule {
        name: "uneven-header",
        says: "the line of text above the rows has too few or too many names, which are lined up",
        example: ("a,b\n1,2,3.5\n4,5,6.5\n", "a: 1 4 | b: 2 5 | c3: 3.5 6.5"),
        apply: |search| {
            let required = *search.counts.start();
            let stated = if search.is_stated { required.saturating_sub(1) } else { 0 };
            let has_enough = search.texts.first()?.names.len() >= stated.max(required.min(2));
            search.header_in(&search.texts).filter(|_| has_enough)
        },
    },
];

impl<'s, 'a> NameSearch<'s, 'a> {
    pub fn new(
        syntax: &'s LineSyntax,
        above: &'s [SourceLine<'a>],
        counts: RangeInclusive<usize>,
        fields: &'s [Field],
        is_stated: bool,
    ) -> Self {
        let (texts, comments) = (Vec::new(), Vec::new());
        let mut search = Self { syntax, above, counts, fields, is_stated, texts, comments };
        search.gather();
        search
    }

    /// Splits the nearest lines of text, up to a setting, and the comments below them all.
    fn gather(&mut self) {
        let (mut commands, mut remarks) = (0, 0);
        for (index, line) in self.above.iter().enumerate().rev() {
            // A rule of dashes or a row of bare delimiters names nothing.
            let text = line.comment.unwrap_or(line.text);
            if text.iter().all(|byte| byte.is_ascii_punctuation() || byte.is_ascii_whitespace()) {
                continue;
            }
            if line.comment.is_none() {
                let names = self.text_line(index, text);
                let is_far = remarks + commands > MOST_COMMENTS && self.is_title(&names.names);
                if is_far || self.is_setting(&names.names) {
                    break;
                }
                self.texts.push(names);
                if self.texts.len() == MOST_TEXTS {
                    break;
                }
            } else if line.text.starts_with(b"@") {
                commands += 1;
            } else if annotations::stated_units(line).is_none() {
                remarks += 1;
                // Above a plot's commands, a comment is the banner of the program that wrote them.
                if self.texts.is_empty() && self.comments.len() < MOST_COMMENTS && commands < 2 {
                    let mut names = self.split(index, line.content());
                    // JCAMP's records are written `##KEY=value`.
                    let is_record = line.text.starts_with(b"##") && text.contains(&b'=');
                    names.exact &= names.names.len() == *self.counts.start()
                        && !is_record
                        && !self.is_setting(&names.names)
                        && !self.is_sentence(&names.names);
                    self.comments.push(names);
                }
            }
        }
    }

    fn text_line(&self, index: usize, text: &'a [u8]) -> NameLine<'a> {
        let is_lone = *self.counts.end() == 1 && self.above.len() == 1;
        if is_lone && !text.iter().any(|byte| b":=\"".contains(byte)) {
            // Nothing separates the fields of one column, so its name may have blanks.
            return NameLine { index, names: vec![text.trim_ascii()], exact: true };
        }
        self.split(index, text)
    }

    /// Splits a line at the table's separator, or at another if only that gives a name for each
    /// field.
    pub fn split(&self, index: usize, text: &'a [u8]) -> NameLine<'a> {
        let text = unenclosed(text);
        let fits = |names: &Vec<&[u8]>| self.counts.contains(&names.len());
        let separator = &self.syntax.separator;
        let own = split_at(text, separator);
        let has_delimiter = matches!(separator, Separator::Byte(_)) && own.len() > 1;
        let is_list = *separator == Separator::Blank && own.len() > 1 && own[0].ends_with(b",");
        if (fits(&own) && !is_list) || has_delimiter || *self.counts.start() < 2 {
            return NameLine { index, exact: fits(&own), names: own };
        }
        let blank_like = separator.is_blank() || *separator == Separator::Byte(b'\t');
        let others = DELIMITERS.map(Separator::Byte).into_iter().chain([Separator::Blank]);
        let mut splits = others.filter(|_| blank_like).map(|other| split_at(text, &other));
        let names = splits.find(fits).unwrap_or(own);
        NameLine { index, exact: fits(&names), names }
    }

    /// The names among a stack of lines, of which the lower may be units and the like.
    fn header_in(&self, stack: &[NameLine<'a>]) -> Option<Header<'a>> {
        let position = annotations::count(stack, self);
        let annotations = stack[..position].iter().map(|line| line.index).collect();
        Some(Header { line: stack.get(position)?.clone(), annotations, is_declared: false })
    }

    /// The lines of units and codes below the names at `index`: their `annotations`, and any comment
    /// that has a unit for each field. A comment that says it has the units may stand anywhere.
    pub fn units(&self, index: usize, annotations: &[usize]) -> Vec<UnitLine> {
        let is_annotation = |line: &&NameLine| annotations.contains(&line.index);
        let is_units = |line: &&NameLine| {
            is_annotation(line) || (line.index > index && line.exact && are_units(&line.names))
        };
        let lines =
            self.texts.iter().filter(is_annotation).chain(self.comments.iter().filter(is_units));
        let owned = |units: &[&[u8]]| units.iter().map(|unit| unit.to_vec()).collect();
        let stated = self.above.iter().filter_map(annotations::stated_units);
        let stated = stated.map(|units| owned(&split_at(units, &Separator::Blank)));
        lines.map(|line| owned(&line.names)).chain(stated).collect()
    }

    fn is_number(&self, name: &[u8]) -> bool {
        Class::of(name, &self.syntax.marks).is_number()
    }

    /// Whether a line is a setting such as `Gain: high`, `Rate,5` or `I=5 J=6`, rather than names.
    fn is_setting(&self, names: &[&[u8]]) -> bool {
        let is_key = |name: &&[u8]| matches!(name, [.., b':' | b'=']);
        let is_value = |(index, name): (usize, &&[u8])| {
            self.fields.get(index).is_none_or(|field| field.kind == FieldKind::Number)
                && self.is_number(name)
        };
        (names.iter().take(2).any(is_key) && !names.last().is_some_and(is_key))
            || (names.len() <= *self.counts.end() && names.iter().enumerate().any(is_value))
            || self.are_assignments(names)
    }

    /// Whether cells give values to different keys. Names such as `T=300 T=400` repeat theirs.
    fn are_assignments(&self, cells: &[&[u8]]) -> bool {
        // Between blanks a word such as `ZONE` may lead them.
        let is_led = self.syntax.separator.is_blank()
            && cells.first().is_some_and(|first| !first.contains(&b'='));
        let keys = cells[usize::from(is_led)..]
            .iter()
            .map(|cell| Some(&cell[..memchr::memchr(b'=', cell)?]));
        let keys: Option<HashSet<_>> = keys.collect();
        keys.is_some_and(|keys| keys.len() > 1 && keys.len() + usize::from(is_led) == cells.len())
    }

    /// Whether names that blanks separate are the words of a sentence.
    pub fn is_sentence(&self, names: &[&[u8]]) -> bool {
        let is_listed = |name: &&[u8]| SENTENCE_WORDS.iter().any(|word| word.as_bytes() == *name);
        // `of` and `is` are also short for an overflow and a current, among other short names.
        let is_long = |name: &&[u8]| name.len() > 3 && name.iter().all(u8::is_ascii_alphabetic);
        self.syntax.separator.is_blank()
            && names.len() > 2
            && names.iter().any(is_listed)
            && names.iter().any(is_long)
            && !names.iter().any(|name| name.contains(&b'_'))
    }

    /// Whether names that blanks separate are all plain words, as those of a title are.
    fn is_title(&self, names: &[&[u8]]) -> bool {
        let is_word = |name: &&[u8]| name.iter().all(u8::is_ascii_alphabetic);
        let letters: usize = names.iter().map(|name| name.len()).sum();
        self.syntax.separator.is_blank() && names.iter().all(is_word) && letters > 4 * names.len()
    }
}

/// The word that starts a subtitle, which is a line such as `ZONE I=5` between names and rows.
pub(super) fn subtitle_key(line: &[u8]) -> Option<&[u8]> {
    let line = line.trim_ascii_start();
    let letters = line.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    (letters > 0 && line.contains(&b'=')).then(|| &line[..letters])
}

/// Tells names from a few words of prose by their looks alone.
pub(super) fn are_names(names: &[&[u8]], line: &[u8], separator: &Separator) -> bool {
    let is_symbol = |name: &&&[u8]| {
        name.len() == 1 || name.iter().any(|byte| byte.is_ascii_digit() || b"_([".contains(byte))
    };
    let is_tight_list =
        *separator != Separator::Blank && !line.windows(2).any(|pair| pair == b", ");
    let is_sentence = matches!(line.trim_ascii_end(), [.., b'.' | b'!' | b'?'] | [b'{' | b'<', ..]);
    let has_number = names.iter().any(|name| plain_form(name).is_some());
    !is_sentence
        && !has_number
        && (is_tight_list || 2 * names.iter().filter(is_symbol).count() >= names.len())
}

/// The cells of a line, without the empty ones at its end.
fn split_at<'a>(text: &'a [u8], separator: &Separator) -> Vec<&'a [u8]> {
    let mut names: Vec<_> = LineCells::new(text, separator, false).map(|cell| cell.text).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

/// A line without a pair of brackets around all of it, as in `("Iteration" "drag")`.
fn unenclosed(text: &[u8]) -> &[u8] {
    let ([b'(', inner @ .., b')'] | [b'[', inner @ .., b']']) = text.trim_ascii() else {
        return text;
    };
    // In `(s) (V)` the first bracket closes early, and `(mV)` is a unit.
    let mut depth = 0_isize;
    let closes_early = inner.iter().any(|byte| {
        depth += isize::from(b"([".contains(byte)) - isize::from(b")]".contains(byte));
        depth < 0
    });
    let is_list = inner.iter().any(|byte| b"\" ,\t".contains(byte));
    if is_list && !closes_early { inner } else { text }
}

/// The names as fields bear them. One that repeats gets a number, so that every column can be told
/// apart.
pub(super) fn unique_names(names: &[&[u8]]) -> Vec<Option<String>> {
    let names: Vec<_> = names.iter().map(|name| String::from_utf8_lossy(name)).collect();
    let given: HashSet<&str> = names.iter().map(|name| &**name).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    let mut unique_names = Vec::with_capacity(names.len());
    for name in &names {
        let mut unique = name.replace("\"\"", "\"");
        if given.len() < names.len() && !name.is_empty() {
            let count = uses.entry(name).or_default();
            *count += 1;
            if *count > 1 {
                while given.contains(&*format!("{name}_{count}")) {
                    *count += 1;
                }
                unique = format!("{name}_{count}");
            }
        }
        unique_names.push((!unique.is_empty()).then_some(unique));
    }
    unique_names
}
