//! Finds the table and its separator.
//!
//! Every candidate separator splits each line, and consecutive lines that split alike form a run.
//! Each separator keeps its best run. The rules of [`TABLE`] choose between runs of different lines,
//! and those of [`SEPARATOR`] between ways to split the same lines. The search stops as soon as one
//! run is long enough to settle the matter.

use super::lines::{Lines, WINDOW};
use super::opening::OPENING_ROWS;
use super::{DetectResult, Detection};
use crate::text::class::starts_with_number;
use crate::text::limits::{COLUMNS, too_many_columns};
use crate::text::names::are_format_codes;
use crate::text::options::{Arrangement, ReadOptions};
use crate::text::rule::{Rule, RuleSubject, Why, first_answer, named};
use crate::text::shape::{LineShape, SourceLine, entries};
use crate::text::split::{DELIMITERS, LineCells};
use crate::text::syntax::Separator;

/// A run this long is the table, whatever follows.
pub(super) const SETTLING_ROWS: usize = 8;
/// After this many lines of bare numbers, the search stops waiting for a longer run.
const ENOUGH_BARE_LINES: usize = 256;

// These weights say how much a line counts as data. They lie far apart, because a preamble may have
// far more lines than its table.
const SETTING: usize = 1;
const PROSE: usize = 2;
const LABELLED_VALUE: usize = 4;
const LONE_LINE: usize = 6;
const LABELLED_ROW: usize = 64;
const NUMERIC_ROW: usize = 256;

/// Consecutive lines that split alike.
pub(super) struct LineRun {
    pub separator: Separator,
    /// The indices of its first and last lines, among the lines that are not blank.
    pub first: usize,
    pub last: usize,
    pub rows: usize,
    /// The shape of its last line, or of its widest if rows are to be padded.
    pub shape: LineShape,
    /// The number of fields in the line of text just above, or 0.
    pub heading: usize,
    /// The sum of the weights of its lines.
    weight: usize,
    /// How well the separator suits it: two points for each row, or one if the row is impure.
    fit: usize,
    /// Whether all rows are bare numbers.
    bare: bool,
    /// Whether all rows have their values in the same places.
    steady: bool,
    /// Whether all rows start with a word.
    word_first: bool,
    /// Whether some cell is the end of one number and the start of the next.
    straddles: bool,
    /// What the spaces inside its numbers are.
    spaces: InnerSpaces,
    /// Whether it starts the file with plain numbers, a decimal point among the first.
    opens_file: bool,
    /// Whether it is long enough to be the table, whatever follows.
    settled: bool,
    /// The rule by which it last won against a run of other lines.
    won_by: Option<&'static TableRule>,
}

/// What the spaces in cells such as `1 200` are taken for. A later variant outweighs an earlier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum InnerSpaces {
    Absent,
    ThousandsOrBlanks,
    Thousands,
}

impl InnerSpaces {
    fn of(shape: &LineShape) -> Self {
        match shape {
            LineShape { spaced: 0, .. } => Self::Absent,
            LineShape { is_surely_spaced: false, .. } => Self::ThousandsOrBlanks,
            _ => Self::Thousands,
        }
    }
}

/// Two runs of different lines.
pub(in crate::text) struct Rivals<'a> {
    earlier: &'a LineRun,
    later: &'a LineRun,
    /// Whether only bare numbers lie between them.
    are_adjacent: bool,
}

/// It says whether the later run is the table, rather than the earlier.
type TableRule = Rule<fn(&Rivals) -> Option<bool>>;

pub(super) const TABLE: &[TableRule] = &[
    Rule {
        name: "rows-stay-rows",
        says: "rows of another length do not make a preamble of the numbers above them",
        example: ("1.5,2\n3.5,4\n5.5,6,7\n6.5,7,8\n7.5,8,9\n", "fails pad"),
        apply: |Rivals { earlier, later, are_adjacent }| {
            let are_rows = earlier.bare && later.bare && (earlier.rows > 1 || later.rows == 1);
            (*are_adjacent && are_rows).then_some(false)
        },
    },
    Rule {
        name: "long-run",
        says: "eight like rows are the table, and so are four of plain numbers that open the file",
        example: ("1.5\n2\n3\n4\n", "c1: 1.5 2 3 4"),
        apply: |rivals| rivals.later.settled.then_some(true),
    },
    Rule {
        name: "after-settings",
        says: "however many settings there are, a table of numbers after them is the data",
        example: ("gain,5\nrate,6\nsize,7\nt,v,w\n0.5,1,2\n", "t: 0.5 | v: 1 | w: 2"),
        apply: |Rivals { earlier, later, .. }| {
            let are_settings =
                earlier.word_first && earlier.weight <= LABELLED_VALUE * earlier.rows;
            let is_table = later.is_headed() || (later.rows > 1 && !earlier.is_headed());
            (are_settings && later.bare && is_table).then_some(true)
        },
    },
    Rule {
        name: "named-and-longer",
        says: "rows under names are the table, rather than fewer rows without names above them",
        example: ("1.5,2,3\nsite,depth\nA,4\nB,5\n", "depth: 4 5"),
        apply: |Rivals { earlier, later, .. }| {
            let is_named = later.is_headed() && later.weight > PROSE * later.rows;
            (is_named && !earlier.is_headed() && later.rows > earlier.rows).then_some(true)
        },
    },
    Rule {
        name: "most-like-data",
        says: "the table is the run of like lines with the most rows that look like data",
        example: ("Scan 4 of 9\n1 2\n3 4\n", "c1: 1 3 | c2: 2 4"),
        apply: |Rivals { earlier, later, .. }| {
            Some((later.merit(), later.shape.values) >= (earlier.merit(), earlier.shape.values))
        },
    },
];

type SeparatorRule = Rule<fn(&LineRun, &LineRun) -> usize>;

/// Each scores a run against its rival, and the first on which the two differ decides between them.
pub(super) const SEPARATOR: &[SeparatorRule] = &[
    Rule {
        name: "even-blanks",
        says: "numbers like 1 200 are two, if blanks fit every row and neither names nor fractions disagree",
        example: ("a b c\n1 200\t5\n2 300\t6\n", "a: 1 2 | b: 200 300 | c: 5 6"),
        apply: |run, rival| {
            let has_only_spaced = rival.shape.spaced == rival.shape.values;
            let outweighs_names = has_only_spaced && (run.is_headed() || run.fit > rival.fit);
            usize::from(
                run.separator == Separator::Blank
                    && rival.spaces == InnerSpaces::ThousandsOrBlanks
                    && run.fit >= rival.fit
                    && (!rival.is_headed() || outweighs_names),
            )
        },
    },
    Rule {
        name: "names-agree",
        says: "the delimiter is one that gives the line above a name for each field",
        example: ("a,b\n1,2\n3,4\n", "a: 1 3 | b: 2 4"),
        apply: |run, _| {
            let is_named = run.heading > 1 && run.is_headed();
            match run.separator {
                Separator::Byte(b',') => usize::from(is_named && !run.straddles),
                Separator::Byte(_) => usize::from(is_named),
                _ => 0,
            }
        },
    },
    Rule {
        name: "best-fit",
        says: "the separator is the one that gives the most rows of clean fields",
        example: ("0,5;2,5\n1,5;3\n", "c1: 0.5 1.5 | c2: 2.5 3"),
        apply: |run, _| run.fit,
    },
    Rule {
        name: "comma-last",
        says: "where separators fit alike, a comma gives way to other delimiters and to named blanks",
        example: ("Wert\n1,5\n2,05\n", "Wert: 1.5 2.05"),
        apply: |run, _| match run.separator {
            Separator::Byte(delimiter) => usize::from(delimiter != b','),
            _ => usize::from(run.is_headed()),
        },
    },
];

impl LineRun {
    /// Whether every line has a field that another separator would split.
    pub fn is_impure(&self) -> bool {
        self.fit <= self.rows
    }

    /// Whether the line above has a name for each field.
    pub fn is_headed(&self) -> bool {
        (self.shape.filled..=self.shape.fields).contains(&self.heading)
    }

    /// Whether the file's first rows fix its dialect alone.
    pub fn is_opening(&self) -> bool {
        self.opens_file && self.settled
    }

    /// The weight, which is capped for a single line without names above it.
    fn merit(&self) -> usize {
        if self.rows == 1 && !self.is_headed() { self.weight.min(LONE_LINE) } else { self.weight }
    }

    /// The one of two runs that is more like the table. `self` starts no later than `later`.
    /// It also says whether that is `later`.
    fn or_later(self, later: Self, are_adjacent: bool) -> (Self, bool) {
        let rivals = Rivals { earlier: &self, later: &later, are_adjacent };
        let (rule, is_later) =
            first_answer(TABLE, |rule| rule(&rivals)).expect("the last rule decides any pair");
        (Self { won_by: Some(rule), ..if is_later { later } else { self } }, is_later)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    /// Whether this is just a number or two that happen to stand in prose.
    fn is_incidental(&self, lines: &[SourceLine]) -> bool {
        let content =
            |lines: &[SourceLine]| lines.iter().filter(|line| line.comment.is_none()).count();
        let (above, below) = (content(&lines[..self.first]), content(&lines[self.last + 1..]));
        let wordy = self.weight <= LABELLED_VALUE * self.rows;
        let like_prose = self.weight <= PROSE * self.rows || self.separator == Separator::Blank;
        let top =
            lines.iter().find(|line| line.comment.is_none()).map_or(&[][..], |line| line.text);
        let fits_top =
            above > 0 && LineCells::new(top, &self.separator, false).count() == self.shape.fields;
        match self.rows {
            _ if self.settled || (fits_top && !like_prose) => false,
            1 if self.is_headed() => wordy && like_prose && (below > 0 || self.weight <= PROSE),
            1 if wordy => {
                above + below > 0
                    || (like_prose && !(self.shape.has_point && self.shape.fields == 2))
            }
            1 => above > 0 && below > 0 && self.shape.values == 1,
            rows => {
                wordy && like_prose && !self.is_headed() && (rows < above + below || !self.steady)
            }
        }
    }
}

/// The run that is being read under one candidate separator, and the best one so far.
struct SeparatorRuns {
    separator: Separator,
    current: Option<LineRun>,
    best: Option<LineRun>,
    /// Whether only bare numbers have followed the best run.
    unbroken: bool,
    heading: usize,
    bare_lines: usize,
}

impl SeparatorRuns {
    fn new(separator: Separator) -> Self {
        Self { separator, current: None, best: None, unbroken: false, heading: 0, bare_lines: 0 }
    }

    /// Ends the current run, and keeps it if it is the best so far.
    fn close(&mut self) {
        let Some(run) = self.current.take() else { return };
        let is_bare = run.bare;
        let (best, is_new) = match self.best.take() {
            Some(best) => best.or_later(run, self.unbroken),
            None => (run, true),
        };
        self.unbroken = is_new || (self.unbroken && is_bare);
        self.best = Some(best);
    }

    fn add_text(&mut self, fields: usize) {
        self.close();
        self.unbroken = false;
        self.heading = fields;
    }

    fn add_line(
        &mut self,
        index: usize,
        line: &SourceLine,
        shape: LineShape,
        arrangement: Arrangement,
    ) {
        let continues = |run: &&LineRun| match arrangement {
            Arrangement::Lines => run.shape.matches(&shape, &self.separator),
            Arrangement::Padded => run.shape.word_first == shape.word_first && !shape.is_setting,
            Arrangement::Flat | Arrangement::Wrapped(_) => true,
        };
        let continued = self.current.as_ref().filter(continues);
        if shape.values == 0 || (arrangement.ignores_lines() && shape.words > 0) {
            let is_label_alone = shape.filled < shape.fields
                && continued.is_some_and(|run| run.shape.words == shape.words);
            let cells = LineCells::new(line.text, &self.separator, false).map(|cell| cell.text);
            let is_coded = self.heading > 1 && are_format_codes(cells);
            if shape.filled > 0 && !is_label_alone && !is_coded {
                // `a,b` is two names, not one with a comma, and a row split wrongly is none.
                let is_heading = !(shape.straddles
                    || (shape.is_impure && (shape.filled == 1 || shape.words == 0)));
                self.add_text(if is_heading { shape.filled } else { 0 });
            }
            return;
        }
        if continued.is_none() {
            self.close();
        }
        let heading = std::mem::take(&mut self.heading);
        let run = self.current.get_or_insert_with(|| LineRun {
            separator: self.separator.clone(),
            first: index,
            last: index,
            rows: 0,
            shape,
            heading,
            weight: 0,
            fit: 0,
            bare: true,
            steady: true,
            word_first: true,
            straddles: false,
            spaces: InnerSpaces::Absent,
            opens_file: shape.has_point && arrangement != Arrangement::Padded,
            settled: false,
            won_by: None,
        });
        if run.word_first && !shape.word_first && self.separator == Separator::Blank {
            // The lines so far were a title or settings that happened to split alike.
            run.fit = 0;
        }
        run.opens_file &= line.number == run.rows as u64 && shape.numbers == shape.fields;
        run.bare &= shape.is_bare();
        run.steady &= (shape.values, shape.extent) == (run.shape.values, run.shape.extent);
        run.word_first &= shape.word_first;
        run.straddles |= shape.straddles;
        run.spaces = run.spaces.max(InnerSpaces::of(&shape));
        run.fit += 2 - usize::from(shape.is_impure);
        run.weight += weight(&shape, &self.separator);
        run.rows += 1;
        run.last = index;
        if arrangement != Arrangement::Padded || shape.filled >= run.shape.filled {
            run.shape = shape;
        }
        if arrangement == Arrangement::Padded && !self.separator.is_blank() {
            run.shape.fields = run.shape.fields.max(run.heading);
        }
        self.bare_lines += usize::from(shape.is_bare());
    }

    /// Whether a later row may yet show that blanks do not split the lines of this run alike.
    fn awaits_uneven_row(&self, index: usize) -> bool {
        self.current.as_ref().is_some_and(|run| {
            run.spaces == InnerSpaces::ThousandsOrBlanks
                && run.last == index
                && run.rows < ENOUGH_BARE_LINES
                && run.fit == 2 * run.rows
                && self.separator == Separator::Byte(b'\t')
        })
    }

    /// Whether looking further could find nothing better.
    fn has_settled(&mut self, lines: &Lines, index: usize) -> DetectResult<bool> {
        let Some(run) = self.current.as_mut().filter(|run| run.last == index) else {
            return Ok(false);
        };
        let (first, last) = (lines.seen()[run.first], lines.seen()[run.last]);
        let weight = weight(&run.shape, &self.separator);
        run.settled = if run.opens_file && run.rows == OPENING_ROWS {
            true
        } else if weight == SETTING {
            run.rows >= 64 * ENOUGH_BARE_LINES
        } else if last.start - first.start >= WINDOW {
            run.rows > 2
        } else if run.shape.word_first {
            // These could be settings, if a table of numbers follows.
            run.rows == SETTLING_ROWS && weight > PROSE && !has_numeric_line(lines, last.start)?
        } else {
            run.fit >= 2 * SETTLING_ROWS && weight > PROSE
        };
        Ok(run.settled || self.bare_lines >= ENOUGH_BARE_LINES)
    }
}

fn weight(shape: &LineShape, separator: &Separator) -> usize {
    let is_prose = separator.is_blank() && shape.words > shape.values + shape.stamps;
    match shape {
        LineShape { is_setting: true, .. } => SETTING,
        LineShape { words: 0, is_impure: false, .. } => NUMERIC_ROW,
        _ if is_prose => PROSE,
        LineShape { values: 1, stamps: 0, words: 1.., .. } => LABELLED_VALUE,
        _ => LABELLED_ROW,
    }
}

fn has_numeric_line(lines: &Lines, start: usize) -> DetectResult<bool> {
    let window = lines.window(start, WINDOW)?;
    let starts_row = |end: usize| {
        let padding = window[end + 1..].iter().take_while(|byte| b" \t,;\"".contains(byte)).count();
        starts_with_number(&window[end + 1 + padding..])
    };
    Ok(memchr::memchr_iter(lines.line_end, window).any(starts_row))
}

/// The table, if the head has one.
pub(super) fn find_table(
    lines: &mut Lines,
    stated: Option<&Separator>,
    options: &ReadOptions,
    why: &mut Why,
) -> DetectResult<Option<LineRun>> {
    let mut candidates: Vec<_> = match stated {
        Some(separator) => vec![SeparatorRuns::new(separator.clone())],
        None => DELIMITERS
            .map(Separator::Byte)
            .into_iter()
            .chain([Separator::Blank])
            .map(SeparatorRuns::new)
            .collect(),
    };
    let mut index = 0;
    let mut settled = false;
    while !settled && let Some(line) = lines.get(index)? {
        for candidate in candidates.iter_mut().filter(|_| line.comment.is_none()) {
            if stated.is_none() && !may_split(line.text, candidate, options) {
                candidate.add_text(1);
                continue;
            }
            let fields = entries(line.text, &candidate.separator, lines.marks);
            let shape = LineShape::of(
                fields.map(|entry| entry.with_decimal(options.decimal)),
                &candidate.separator,
            );
            if shape.values > 0 && shape.fields > COLUMNS && !options.arrangement.ignores_lines() {
                return Err(Detection::Failed(too_many_columns().at(line.number + 1)));
            }
            candidate.add_line(index, &line, shape, options.arrangement);
            settled |= candidate.has_settled(lines, index)?;
        }
        settled &= stated.is_some() || !candidates.iter().any(|it| it.awaits_uneven_row(index));
        index += 1;
    }
    candidates.iter_mut().for_each(SeparatorRuns::close);
    let runs = candidates.into_iter().filter_map(|candidate| candidate.best);
    let Some((table, split_by)) = choose(runs) else { return Ok(None) };
    let is_expected = stated.is_some() || options.header.is_some();
    if !is_expected && table.is_incidental(lines.seen()) {
        return Ok(None);
    }
    let unopposed = named(TABLE, if table.settled { "long-run" } else { "most-like-data" });
    let subject = RuleSubject::Line(lines.seen()[table.first].number);
    why.record(table.won_by.unwrap_or(unopposed), subject);
    if stated.is_none() {
        why.record(split_by, RuleSubject::File);
    }
    Ok(Some(table))
}

/// The best of the separators' best runs, and the rule that chose its separator.
fn choose(mut runs: impl Iterator<Item = LineRun>) -> Option<(LineRun, &'static SeparatorRule)> {
    let mut table = runs.next()?;
    let mut split_by = named(SEPARATOR, "best-fit");
    for run in runs {
        if table.overlaps(&run) {
            let differs = |score: &fn(&LineRun, &LineRun) -> usize| {
                Some(score(&run, &table).cmp(&score(&table, &run))).filter(|order| order.is_ne())
            };
            if let Some((rule, order)) = first_answer(SEPARATOR, differs) {
                split_by = rule;
                table = if order.is_gt() { run } else { table };
            }
        } else if table.first < run.first {
            table = table.or_later(run, false).0;
        } else {
            table = run.or_later(table, false).0;
        }
    }
    Some((table, split_by))
}

/// Whether a candidate's separator is worth trying on a line.
fn may_split(line: &[u8], candidate: &SeparatorRuns, options: &ReadOptions) -> bool {
    let has = |byte| memchr::memchr(byte, line).is_some();
    match candidate.separator {
        Separator::Byte(b',') if options.decimal == Some(b',') => has(b',') && has(b'"'),
        Separator::Byte(b'\t') if options.arrangement.ignores_lines() => false,
        Separator::Byte(delimiter) => {
            let may_be_short = options.arrangement != Arrangement::Lines;
            has(delimiter)
                || (may_be_short && (candidate.current.is_some() || candidate.heading > 1))
        }
        _ => true,
    }
}
