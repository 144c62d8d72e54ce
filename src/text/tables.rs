//! Finds where one table of a file ends and the next begins.
//!
//! A [`TableFinder`] is shown a file's lines in order. Rows that resume after other lines, or that
//! change their width, are a [`Candidate`], and the rules say whether that is a new table. Detection
//! runs a finder over the preamble and `review` over the rest, so a file's tables have the same
//! numbers whether they are counted for a message or cut out to be read.

use std::ops::RangeInclusive;

use super::class::Class;
use super::dialect::Dialect;
use super::names::{NAMES, NameSearch, unique_names};
use super::options::Arrangement;
use super::rule::{Rule, RuleSubject, Why, first_answer};
use super::shape::{LineShape, SourceLine};
use super::split::trim_line;

/// The names of a table are sought among at least so many lines above it, or so many bytes.
const TITLE_LINES: usize = 1024;
const TITLE_BYTES: usize = 4 << 20;
/// Without a title, a change of width begins a table only between runs of so many rows.
const UNTITLED_ROWS: u64 = 3;
/// A change of width that lasts so many rows need not be followed to its end.
const LASTING_ROWS: u64 = 1000;

/// The start of a line. Lines count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LinePlace {
    pub offset: u64,
    pub line: u64,
}

/// Where a table begins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct TableStart {
    /// The start of its titles and settings, directly after the rows of the table before.
    pub top: LinePlace,
    /// The line of its names, or else of its first row.
    pub line: u64,
    /// Whether it has the names of the table before.
    pub is_alike: bool,
    /// Whether its rows start with a word.
    pub is_labelled: bool,
}

/// Consecutive rows of one width.
#[derive(Clone, Debug)]
struct RowRun {
    /// How many fields they have, with and without the empty ones at the end.
    counts: RangeInclusive<usize>,
    /// It is empty if nothing names them.
    names: Vec<Option<String>>,
    rows: u64,
}

impl RowRun {
    fn takes(&self, counts: &RangeInclusive<usize>) -> bool {
        self.counts.start() <= counts.end() && counts.start() <= self.counts.end()
    }

    fn shares_a_name_with(&self, other: &Self) -> bool {
        let ours: std::collections::HashSet<_> = self.names.iter().flatten().collect();
        other.names.iter().flatten().any(|name| ours.contains(name))
    }
}

/// What stands directly above a run of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Overhead {
    /// Rows of another width.
    Rows,
    /// Text or comments, whose words may happen to fit the columns.
    Title,
    /// A line of text with a name for each column, or names that the format declares.
    Header,
}

/// The names among the lines above some rows.
struct TitleNames {
    line: u64,
    names: Vec<Option<String>>,
    /// Whether they are a header, rather than words that happen to fit the columns.
    is_header: bool,
    /// Whether the lines under them are not those under the dialect's names.
    has_other_units: bool,
}

/// Rows that may begin a table.
#[derive(Debug)]
pub(super) struct Candidate {
    run: RowRun,
    start: TableStart,
    overhead: Overhead,
    /// Whether none of its rows has a fraction, as none of a mesh's faces does.
    is_integers: bool,
    /// These compare it with the table before, and are false if there is none.
    has_same_width: bool,
    shares_names: bool,
    follows_even_rows: bool,
    is_unlike_unnamed_rows: bool,
    /// Whether text or the end of the file has come after its rows.
    has_ended: bool,
}

type TableRule = Rule<fn(&Candidate) -> Option<()>>;

pub(super) const NEXT_TABLE: &[TableRule] = &[
    Rule {
        name: "same-names",
        says: "tables with the same names are read as one, and the titles between them passed over",
        example: ("Run 1\nt v\n0 1.5\n1 2.5\nRun 2\nt v\n2 3.5\n", "t: 0 1 2 | v: 1.5 2.5 3.5"),
        apply: |next| next.start.is_alike.then_some(()),
    },
    Rule {
        name: "changed-names",
        says: "a header or comment that has some of the names, but differs, begins another table",
        example: ("# t a b\n0 1.5 2\n1 2.5 3\n# t b a\n2 4 3.5\n", "fails table 1"),
        apply: |next| next.shares_names.then_some(()),
    },
    Rule {
        name: "new-header",
        says: "a header above two or more rows begins another table",
        example: ("t,v\n0,1.5\n1,2.5\nf,gain\n10,3.5\n20,4.5\n", "fails table 1"),
        apply: |next| (next.overhead == Overhead::Header && next.run.rows > 1).then_some(()),
    },
    Rule {
        name: "title-and-width",
        says: "a title above two or more rows of another width begins another table",
        example: ("0 1.5\n1 2.5\n# faces\n1 2 3\n2 3 4\n", "fails table 1"),
        apply: |next| {
            let is_titled = next.overhead != Overhead::Rows;
            (is_titled && !next.has_same_width && next.run.rows > 1).then_some(())
        },
    },
    Rule {
        name: "lasting-width",
        says: "so does a change of width that is never undone, to integers or, without names, by two fields",
        example: (".5 1\n1 2\n2 3\n1 2 3\n2 3 4\n3 4 5\n", "fails table 1"),
        apply: |next| {
            let least = if next.has_ended { UNTITLED_ROWS } else { LASTING_ROWS };
            let is_unlike = next.is_integers || next.is_unlike_unnamed_rows;
            (next.follows_even_rows && is_unlike && next.run.rows >= least).then_some(())
        },
    },
];

#[derive(Debug, Default)]
pub(super) struct TableFinder {
    current: Option<RowRun>,
    candidate: Option<Candidate>,
    /// The lines since the last row, and their bytes.
    titles: Vec<(u64, Vec<u8>)>,
    title_bytes: usize,
    /// Where the first line that is no row stands, since the last row of the current table.
    top: Option<LinePlace>,
    /// The place after the last line that it was shown.
    next: LinePlace,
    /// Whether rows have changed their width and then changed it again.
    is_ragged: bool,
}

impl TableFinder {
    /// A finder that starts within the dialect's table.
    pub fn within(dialect: &Dialect) -> Self {
        let mut names: Vec<_> = dialect.fields.iter().map(|field| field.name.clone()).collect();
        names.truncate(names.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Self {
            current: Some(RowRun {
                counts: dialect.required..=dialect.fields.len(),
                names,
                rows: 0,
            }),
            ..Self::default()
        }
    }

    /// Where the text after the current table starts, if any has come.
    pub fn end_of_table(&self) -> Option<LinePlace> {
        self.top
    }

    /// Takes lines that are rows of the dialect, and gives the table that they prove to begin.
    pub fn rows(&mut self, count: u64, dialect: &Dialect, why: &mut Why) -> Option<TableStart> {
        let shape = LineShape {
            filled: dialect.required,
            fields: dialect.fields.len(),
            word_first: dialect.starts_with_label(),
            ..LineShape::default()
        };
        self.add_rows(count, &shape, self.next, dialect, why)
    }

    /// Takes any other line that is not blank.
    pub fn line(
        &mut self,
        place: LinePlace,
        text: &[u8],
        dialect: &Dialect,
        why: &mut Why,
    ) -> Option<TableStart> {
        self.next =
            LinePlace { offset: place.offset + text.len() as u64 + 1, line: place.line + 1 };
        let (syntax, text) = (&dialect.syntax, trim_line(text));
        let is_comment = syntax.marks.comment(text.trim_ascii_start()).is_some();
        if !is_comment {
            let shape = syntax.shape(text);
            if shape.filled == 0 {
                return None;
            }
            if is_row(&shape, dialect) {
                return self.add_rows(1, &shape, place, dialect, why);
            }
        }
        let begun = self.end(why);
        self.top.get_or_insert(place);
        if self.titles.len() >= 2 * TITLE_LINES || self.title_bytes > 2 * TITLE_BYTES {
            self.titles.drain(..self.titles.len().div_ceil(2));
            self.title_bytes = self.titles.iter().map(|(_, text)| text.len()).sum();
        }
        self.title_bytes += text.len();
        self.titles.push((place.line, text.to_vec()));
        begun
    }

    /// Ends any run of rows, and gives the table that it proves to be.
    pub fn end(&mut self, why: &mut Why) -> Option<TableStart> {
        self.candidate.as_mut()?.has_ended = true;
        let begun = self.confirm(why);
        self.candidate = None;
        begun
    }

    fn add_rows(
        &mut self,
        count: u64,
        shape: &LineShape,
        place: LinePlace,
        dialect: &Dialect,
        why: &mut Why,
    ) -> Option<TableStart> {
        let counts = shape.filled..=shape.fields;
        if self.candidate.take_if(|candidate| !candidate.run.takes(&counts)).is_some() {
            self.is_ragged = true;
        }
        if self.candidate.is_none() {
            self.candidate = self.candidate_at(place, counts, shape.word_first, dialect);
            self.titles.clear();
            self.title_bytes = 0;
        }
        match (&mut self.candidate, &mut self.current) {
            (Some(candidate), _) => {
                candidate.run.rows += count;
                candidate.is_integers &= shape.fractions == 0;
                // Numbers that run together change the width of a row too.
                candidate.follows_even_rows &= !shape.is_impure;
            }
            (None, current) => {
                current.iter_mut().for_each(|run| run.rows += count);
                self.top = None;
            }
        }
        self.confirm(why)
    }

    /// Describes rows that start at `place`, unless they plainly go on with the current table.
    fn candidate_at(
        &self,
        place: LinePlace,
        counts: RangeInclusive<usize>,
        is_labelled: bool,
        dialect: &Dialect,
    ) -> Option<Candidate> {
        let current = self.current.as_ref();
        let has_same_width = current.is_some_and(|run| run.takes(&counts));
        if has_same_width && self.titles.is_empty() {
            return None;
        }
        let top = self.top.unwrap_or(place);
        let mut start = TableStart { top, line: place.line, is_alike: false, is_labelled };
        let mut run = RowRun { counts, names: Vec::new(), rows: 0 };
        let is_untitled = self.titles.is_empty() && current.is_some();
        let mut overhead = if is_untitled { Overhead::Rows } else { Overhead::Title };
        let mut shares_names = false;
        if let Some(TitleNames { line, names, is_header, has_other_units }) =
            self.names_above(&run.counts, dialect)
        {
            run.names = names;
            shares_names = current.is_some_and(|current| current.shares_a_name_with(&run));
            start.is_alike =
                shares_names && !has_other_units && current.is_some_and(|it| it.names == run.names);
            // Among rows without names, a few words are more likely a remark than a header.
            let is_remark = has_same_width
                && dialect.syntax.separator.is_blank()
                && current.is_some_and(|current| current.names.is_empty());
            if is_header && !is_remark {
                overhead = Overhead::Header;
            }
            start.line = line;
        }
        if has_same_width && overhead != Overhead::Header && !shares_names {
            return None;
        }
        let is_far = |current: &RowRun| current.counts.start().abs_diff(*run.counts.start()) > 1;
        Some(Candidate {
            is_integers: dialect.syntax.separator.is_blank(),
            follows_even_rows: !self.is_ragged
                && current.is_some_and(|it| it.rows >= UNTITLED_ROWS),
            is_unlike_unnamed_rows: current.is_some_and(|it| it.names.is_empty() && is_far(it)),
            has_ended: false,
            run,
            start,
            overhead,
            has_same_width,
            shares_names,
        })
    }

    fn names_above(&self, counts: &RangeInclusive<usize>, dialect: &Dialect) -> Option<TitleNames> {
        let syntax = &dialect.syntax;
        // Names that were lined up with the fields are known again only by their text.
        let is_own = |(_, text): &&(u64, Vec<u8>)| {
            dialect.header_lines.first().is_some_and(|names| names == text.trim_ascii())
        };
        let is_unit_or_remark = |(_, text): &&(u64, Vec<u8>)| {
            dialect.is_header(text) || syntax.marks.comment(text.trim_ascii_start()).is_some()
        };
        if let Some((line, _)) = self.titles.iter().rev().take_while(is_unit_or_remark).find(is_own)
        {
            let names = Self::within(dialect).current?.names;
            return Some(TitleNames {
                line: *line,
                names,
                is_header: true,
                has_other_units: false,
            });
        }
        let above = self.titles.iter().map(|(number, text)| {
            let comment = syntax.marks.comment(text.trim_ascii_start());
            SourceLine { text, comment, start: 0, number: *number }
        });
        let above: Vec<_> = above.collect();
        let search = |counts| {
            let search = NameSearch::new(syntax, &above, counts, &[], false);
            let (_, header) = first_answer(NAMES, |rule| rule(&search))?;
            (header.line.exact && !search.is_sentence(&header.line.names)).then_some(header)
        };
        // Padded rows do not show their width, so a table of fewer columns has only its names.
        let fewer = (2..*counts.start()).rev().take(64);
        let fewer = fewer.filter(|_| dialect.arrangement == Arrangement::Padded);
        let header = search(counts.clone()).or_else(|| fewer.map(|it| it..=it).find_map(search))?;

        let (line, names) = (&above[header.line.index], &header.line.names);
        let is_word =
            |name: &&[u8]| matches!(Class::of(name, &syntax.marks), Class::Word | Class::Empty);
        // One word, or one word over and over, is a failed reading.
        let is_header = line.comment.is_none()
            && 2 * names.iter().filter(|name| is_word(name)).count() > names.len()
            && names.iter().any(|name| !name.is_empty() && *name != names[0]);
        let is_new = |line: &SourceLine| line.comment.is_none() && !dialect.is_header(line.text);
        Some(TitleNames {
            line: line.number,
            names: unique_names(names),
            is_header: is_header || header.is_declared,
            has_other_units: header.annotations.iter().any(|&index| is_new(&above[index])),
        })
    }

    fn confirm(&mut self, why: &mut Why) -> Option<TableStart> {
        let candidate = self.candidate.as_ref()?;
        let (rule, ()) = first_answer(NEXT_TABLE, |rule| rule(candidate))?;
        // A count or two above the rows are no table.
        let RowRun { counts, rows, .. } = &candidate.run;
        if self.current.is_none() && *rows * (*counts.start() as u64) < 4 {
            return None;
        }
        why.record(rule, RuleSubject::Line(candidate.start.line));
        let Candidate { run, start, .. } = self.candidate.take()?;
        (self.current, self.top, self.is_ragged) = (Some(run), None, false);
        Some(start)
    }
}

/// Whether a line is a row of some table, whatever that table's columns are.
fn is_row(shape: &LineShape, dialect: &Dialect) -> bool {
    let LineShape { values, numbers, stamps, words, placeholders, word_first, .. } = *shape;
    let is_mostly_values = match (dialect.syntax.separator.is_blank(), word_first) {
        (true, false) => words < values + stamps,
        // A log's commands, such as `mass 1 1.0`, look like labelled rows.
        (true, true) => dialect.starts_with_label() && words == 1 && placeholders == 0,
        (false, false) => true,
        (false, true) => dialect.starts_with_label() || (numbers > 1 && numbers + stamps >= words),
    };
    let is_damaged = shape.is_impure && words + placeholders == 0 && shape.filled > 1;
    (is_damaged || (numbers > 0 && is_mostly_values)) && !shape.is_setting
}
