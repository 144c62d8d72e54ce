//! Samples the table's rows, and decides the decimal mark and what each column holds.
//!
//! The sample starts with the rows that the survey saw, and grows only while they leave a question
//! open. Most files are therefore settled by their first few rows.

use super::DetectResult;
use super::lines::{Lines, SourceLine, WINDOW};
use super::shape::{ClassedCell, LineShape, entries};
use super::survey::{LineRun, with_decimal};
use crate::data::FieldKind;
use crate::problem::{Message, OptionName, Problem, ProblemKind, message};
use crate::text::class::{Class, runs_together};
use crate::text::dialect::{Dialect, ReadOptions, Separator, excerpt};
use crate::text::number::{non_finite, other_mark};
use crate::text::split::{LineCells, is_bracket, unbracket};

/// How far to look for the first content of a named column.
const FAR_WINDOW: usize = 1 << 20;
/// The most cells in a sample, which bounds the work on a very wide table.
const SAMPLE_FIELDS: usize = 1 << 19;
/// The most fields for which the window is searched once for each column.
const SEARCHED_FIELDS: usize = 64;

pub(super) struct SampledRow<'a> {
    /// Its index among the lines.
    pub index: usize,
    pub line: SourceLine<'a>,
    pub entries: Vec<ClassedCell<'a>>,
}

impl<'a> SampledRow<'a> {
    pub fn entry(&self, column: usize) -> ClassedCell<'a> {
        self.entries.get(column).copied().unwrap_or(ClassedCell::EMPTY)
    }
}

/// A sample of the table. Its first rows may yet prove to be a header.
pub(super) struct TableSample<'a> {
    pub rows: Vec<SampledRow<'a>>,
    pub fields: usize,
    separator: Separator,
    /// The number of fields in the line of text just above the rows, or 0.
    heading: usize,
    decimal: u8,
}

/// How many entries of each sort a column has.
#[derive(Default)]
struct ClassCounts {
    numbers: usize,
    fractions: usize,
    missing: usize,
    stamps: usize,
    damaged: usize,
    placeholders: usize,
    words: usize,
}

impl ClassCounts {
    fn texts(&self) -> usize {
        self.stamps + self.damaged + self.placeholders + self.words
    }

    fn filled(&self) -> usize {
        self.numbers + self.missing + self.texts()
    }
}

impl<'a> TableSample<'a> {
    /// Samples as many rows as it needs. The rows of the run are enough if they leave nothing open.
    pub fn take(
        lines: &mut Lines<'a>,
        table: &LineRun,
        options: &ReadOptions,
    ) -> DetectResult<Self> {
        let mut sample = Self {
            rows: Vec::with_capacity(16),
            fields: 0,
            separator: table.separator.clone(),
            heading: table.heading,
            decimal: b'.',
        };
        let start = lines.seen()[table.first].start;
        let mut next = table.first;
        sample.extend(lines, table, &mut next, lines.seen()[table.last].start + 1, options.flat)?;
        if !table.is_opening() && !sample.is_conclusive(lines, start)? {
            sample.extend(lines, table, &mut next, start + WINDOW, options.flat)?;
            if (0..sample.fields.min(table.heading))
                .any(|column| sample.counts(column).filled() == 0)
            {
                sample.extend(lines, table, &mut next, start + FAR_WINDOW, options.flat)?;
            }
        }
        sample.decimal = options.decimal.unwrap_or_else(|| sample.vote_on_decimal());
        for entry in sample.rows.iter_mut().flat_map(|row| &mut row.entries) {
            *entry = with_decimal(*entry, Some(sample.decimal));
        }
        Ok(sample)
    }

    /// Adds the table's rows that start before the offset `end`.
    fn extend(
        &mut self,
        lines: &mut Lines<'a>,
        table: &LineRun,
        next: &mut usize,
        end: usize,
        flat: bool,
    ) -> DetectResult<()> {
        let widest = table.shape.fields.max(table.heading);
        while self.rows.len() < 3.max(SAMPLE_FIELDS / widest)
            && (*next < lines.seen().len() || lines.position().0 < end)
            && let Some(line) = lines.get(*next)?.filter(|line| line.start < end)
        {
            if line.comment.is_none() {
                let mut row = Vec::with_capacity(table.shape.fields);
                let most = if flat { SAMPLE_FIELDS / 64 } else { 2 * widest + 16 };
                row.extend(entries(line.text, &self.separator, lines.marks).take(most));
                let shape = LineShape::of(row.iter().copied(), &self.separator);
                let belongs =
                    flat || *next < table.last || shape.matches(&table.shape, &self.separator);
                if *next == table.last || (shape.values > 0 && belongs) {
                    self.rows.push(SampledRow { index: *next, line, entries: row });
                }
            }
            *next += 1;
        }
        self.fields = if flat { 1 } else { self.count_fields() };
        Ok(())
    }

    /// The commonest length of a row, or more where the names cover longer rows.
    fn count_fields(&self) -> usize {
        let mut lengths: Vec<_> = self.rows.iter().map(|row| row.entries.len()).collect();
        lengths.sort_unstable();
        let commonest = lengths.chunk_by(|a, b| a == b).rev().max_by_key(|equal| equal.len());
        let named = lengths.iter().rfind(|&&length| length <= self.heading);
        commonest.map(|equal| equal[0]).max(named.copied()).unwrap_or(0)
    }

    pub fn column(
        &self,
        column: usize,
    ) -> impl DoubleEndedIterator<Item = ClassedCell<'a>> + Clone {
        self.rows.iter().map(move |row| row.entry(column))
    }

    pub fn entries(&self) -> impl Iterator<Item = ClassedCell<'a>> {
        self.rows.iter().flat_map(|row| row.entries.iter().copied())
    }

    fn counts(&self, column: usize) -> ClassCounts {
        let mut counts = ClassCounts::default();
        for ClassedCell { class, .. } in self.column(column) {
            counts.fractions += usize::from(class.is_number() && class != Class::Whole);
            *match class {
                Class::Empty => continue,
                Class::Missing => &mut counts.missing,
                Class::Stamp => &mut counts.stamps,
                Class::Damaged => &mut counts.damaged,
                Class::Placeholder => &mut counts.placeholders,
                Class::Word => &mut counts.words,
                _ => &mut counts.numbers,
            } += 1;
        }
        counts
    }

    pub fn has_fractions(&self, column: usize) -> bool {
        self.counts(column).fractions > 0
    }

    /// Whether a column has at least `count` different words.
    fn has_words(&self, column: usize, count: usize) -> bool {
        let mut words = Vec::new();
        self.column(column).filter(|entry| entry.class == Class::Word).any(|entry| {
            if !words.contains(&entry.text) {
                words.push(entry.text);
            }
            words.len() >= count
        })
    }

    /// Whether the rest of the window is unlikely to change what a column is taken for. It searches
    /// the bytes, which costs far less than sampling the rows.
    fn is_clear(&self, column: usize, lines: &Lines, start: usize) -> DetectResult<bool> {
        let (counts, first) = (self.counts(column), self.rows[0].entry(column));
        if counts.numbers > 0 {
            return Ok(counts.texts() == 0 && first.class != Class::Empty);
        }
        let all = |count: usize| count == self.rows.len();
        let is_nan = all(counts.missing) && non_finite(first.text).is_some();
        let is_past_names = counts.filled() == 0 && self.heading > 0 && column >= self.heading;
        if is_nan
            || is_past_names
            || all(counts.stamps)
            || (all(counts.words) && self.has_words(column, 2))
        {
            return Ok(true);
        }
        let window = lines.window(start, WINDOW)?;
        let mut ends = memchr::memchr_iter(lines.line_end, window);
        Ok(match self.separator {
            _ if all(counts.words) => {
                memchr::memmem::find_iter(window, first.text).count() >= ends.count()
            }
            Separator::Byte(delimiter)
                if counts.filled() == 0 && column + 1 == self.fields && column >= self.heading =>
            {
                let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\r');
                ends.all(|end| {
                    window[..end].iter().rfind(|byte| !is_padding(byte)) == Some(&delimiter)
                })
            }
            _ => false,
        })
    }

    /// Whether a larger sample would give the same dialect, unless its rows contradict these.
    fn is_conclusive(&self, lines: &Lines, start: usize) -> DetectResult<bool> {
        for column in 0..self.fields {
            // Searching once for each of very many columns would not be linear.
            let may_search = self.fields <= SEARCHED_FIELDS || self.counts(column).numbers > 0;
            if !may_search || !self.is_clear(column, lines, start)? {
                return Ok(false);
            }
        }
        let shows_decimal =
            |entry: ClassedCell| matches!(entry.class, Class::Fraction(_) | Class::Either(b'.'));
        if self.entries().any(shows_decimal) {
            return Ok(true);
        }
        let window = lines.window(start, WINDOW)?;
        let evidence = match self.separator {
            Separator::Byte(b',') if self.fields == 2 && self.heading != 2 => {
                memchr::memchr2(b'"', b'.', window)
            }
            Separator::Byte(b',') => memchr::memchr(b'"', window),
            _ => memchr::memchr(b',', window),
        };
        Ok(evidence.is_none())
    }

    /// Chooses the decimal mark. The numbers that can be read with only one mark decide. If there
    /// are none, `1,234` is a fraction, unless it stands in quotes between commas.
    fn vote_on_decimal(&self) -> u8 {
        let (mut sure, mut unsure) = ([0_usize; 2], [0_usize; 2]);
        for entry in self.entries() {
            match entry.class {
                Class::Fraction(mark) | Class::Grouped(mark) => {
                    sure[usize::from(mark == b',')] += 1
                }
                Class::Either(mark) => unsure[usize::from(mark == b',')] += 1,
                _ => {}
            }
        }
        let [points, commas] = match (sure, &self.separator) {
            ([0, 0], Separator::Byte(b',')) => return b'.',
            ([0, 0], _) => unsure,
            // A stray `1,5` does not outvote a column of `1.234`.
            ([0, commas], _) if unsure[1] == 0 && commas == 1 => [unsure[0], commas],
            _ => sure,
        };
        if commas > points { b',' } else { b'.' }
    }

    /// The dialect that the sample shows. Its fields have no names yet.
    pub fn dialect(&self, options: &ReadOptions, problems: &mut Vec<Problem>) -> Dialect {
        let mut dialect = Dialect::new(options, self.separator.clone(), self.decimal);
        let is_grouped =
            |entry: ClassedCell| entry.class == Class::Grouped(self.decimal) && !entry.quoted;
        let is_all_quoted = || self.entries().any(|entry| entry.class == Class::Grouped(b','));
        dialect.thousands |= self.entries().any(is_grouped) || is_all_quoted();
        dialect.brackets = self.has_brackets();
        if options.flat {
            dialect.set_fields([FieldKind::Number]);
            return dialect;
        }
        let mut kinds: Vec<_> = (0..self.fields).map(|column| self.kind(column)).collect();
        if !kinds.contains(&FieldKind::Number) {
            // There would be nothing to read, so let the text among the numbers be an error.
            let has_numbers = |column| {
                self.column(column)
                    .any(|entry| entry.class.is_value() || entry.class == Class::Damaged)
            };
            kinds = (0..self.fields)
                .map(|column| if has_numbers(column) { FieldKind::Number } else { kinds[column] })
                .collect();
        }
        self.leave_out_text(&mut kinds, &dialect, problems);
        let counts = self.counts(0);
        dialect.dated = kinds[0] == FieldKind::Text
            && counts.stamps >= counts.texts().div_ceil(2).max(1)
            && self.has_words_at_ends_only(0, |class| class == Class::Stamp);
        dialect.labelled = (1..self.fields)
            .any(|column| kinds[column] == FieldKind::Text && self.counts(column).words > 0);
        dialect.set_fields(kinds);
        dialect
    }

    fn has_brackets(&self) -> bool {
        let encloses = |entry: ClassedCell| {
            entry.class.is_value() && unbracket(entry.text).len() < entry.text.len()
        };
        let has_lone_bracket = |row: &SampledRow| {
            let text = row.line.text;
            self.separator == Separator::Blank
                && memchr::memchr3(b'(', b'[', b'{', text).is_some()
                && LineCells::new(text, &self.separator, false)
                    .take(row.entries.len())
                    .any(|cell| cell.text.iter().all(is_bracket))
        };
        self.entries().any(encloses) || self.rows.iter().any(has_lone_bracket)
    }

    /// A column counts as numeric unless it is clearly text, since text in it is then an error
    /// that the user sees.
    fn kind(&self, column: usize) -> FieldKind {
        let counts = self.counts(column);
        let joined = || {
            let is_joined =
                |entry: &ClassedCell| entry.text.contains(&b'.') && runs_together(entry.text);
            let damaged = self.column(column).filter(|entry| entry.class == Class::Damaged);
            self.separator == Separator::Blank
                && 2 * damaged.filter(is_joined).count() > counts.texts()
        };
        let is_text = if counts.filled() == 0 {
            return FieldKind::Empty;
        } else if counts.texts() == 0 || joined() {
            false
        } else if counts.numbers == 0 {
            true
        } else {
            let outnumbered =
                counts.fractions == 0 && counts.texts() - counts.placeholders > counts.numbers;
            let in_margins = column == 0 && self.has_words_at_ends_only(0, Class::is_number);
            outnumbered
                || (!in_margins && 10 * counts.words >= counts.numbers && self.has_words(column, 3))
        };
        if is_text { FieldKind::Text } else { FieldKind::Number }
    }

    /// Whether a column's words are all above or below its `body`, as titles and totals are.
    fn has_words_at_ends_only(&self, column: usize, body: impl Fn(Class) -> bool) -> bool {
        let classes =
            self.column(column).map(|entry| entry.class).skip_while(|&class| !body(class));
        !classes.skip_while(|&class| class != Class::Word).any(&body)
    }

    /// Leaves out the columns that hold settings, and warns of the first text column that holds
    /// anything like numbers.
    fn leave_out_text(
        &self,
        kinds: &mut [FieldKind],
        dialect: &Dialect,
        problems: &mut Vec<Problem>,
    ) {
        let mut warned = false;
        for column in 0..self.fields {
            if column > 0 && kinds[column - 1] == FieldKind::Text && self.is_metadata(column) {
                kinds[column] = FieldKind::Text;
                let message = format!(
                    "fields {column} and {} hold settings beside the first rows, and are left out",
                    column + 1
                );
                problems.push(Problem::note(ProblemKind::Metadata, message));
            } else if kinds[column] == FieldKind::Text
                && !warned
                && let Some(warning) = self.doubt_text(column, dialect)
            {
                problems.push(warning);
                warned = true;
            }
        }
    }

    /// Whether a column has the values of named settings beside the first rows, and nothing below.
    fn is_metadata(&self, column: usize) -> bool {
        let has_key = |row: &SampledRow| row.entry(column - 1).class != Class::Empty;
        let keyed = self.rows.iter().rposition(has_key).map_or(0, |last| last + 1);
        self.heading <= column
            && self.rows[0].entry(column - 1).class == Class::Word
            && keyed < self.rows.len()
            && self.has_words(column - 1, 2)
            && self.counts(column).filled() > 0
            && self.rows.iter().all(|row| has_key(row) || row.entry(column).class == Class::Empty)
    }

    fn doubt_text(&self, column: usize, dialect: &Dialect) -> Option<Problem> {
        let counts = self.counts(column);
        let find = |wanted: &dyn Fn(ClassedCell) -> bool| {
            self.rows.iter().find(|row| wanted(row.entry(column)))
        };
        let field = column + 1;
        let (row, message) = if counts.numbers > 0 {
            let row = find(&|entry| entry.class != Class::Empty && !entry.class.is_value())?;
            let text = excerpt(row.entry(column).text);
            let message = message!(
                "field {field} mixes numbers with text such as {text}, and is left out; \
                 {} reads a text as a missing value",
                OptionName::Missing.with("TEXT")
            );
            (row, message)
        } else {
            let is_quantity = |entry: ClassedCell| {
                entry.class == Class::Damaged && (counts.texts() < 3 || !is_code(entry.text))
            };
            let quantities = self.column(column).filter(|&entry| is_quantity(entry)).count();
            let row = find(&is_quantity)
                .filter(|_| 2 * quantities >= counts.texts() - counts.placeholders)?;
            let text = row.entry(column).text;
            let mark = other_mark(self.decimal);
            let remedy = if text.contains(&mark) || text.contains(&b' ') {
                message!("; {}", dialect.remedy(text))
            } else {
                Message::default()
            };
            let message = message!(
                "field {field} is left out as text: {} is nearly a number, but not one{}",
                excerpt(text),
                remedy
            );
            (row, message)
        };
        Some(Problem::warning(ProblemKind::TextColumn, message).at(row.line.number + 1))
    }

    /// The rows from the line at `first_row` on.
    pub fn rows_from(&self, first_row: usize) -> &[SampledRow<'a>] {
        &self.rows[self.rows.partition_point(|row| row.index < first_row)..]
    }

    /// Revisits the text columns once the first row is known. A column whose only text was its name
    /// is numeric, and one that repeats a single word is watched for numbers.
    pub fn review_text(&self, first_row: usize, dialect: &mut Dialect) {
        let rows = self.rows_from(first_row);
        let fields = dialect.fields.iter_mut().enumerate();
        for (column, field) in fields.filter(|(_, field)| field.kind == FieldKind::Text) {
            let entries = rows.iter().map(|row| row.entry(column));
            let mut texts =
                entries.filter(|entry| !matches!(entry.class, Class::Empty | Class::Missing));
            match texts.next() {
                None if field.name.is_some() && !rows.is_empty() => field.kind = FieldKind::Number,
                Some(ClassedCell { class: Class::Word | Class::Placeholder, text, .. })
                    if texts.all(|entry| entry.text == text) =>
                {
                    dialect.watched.push(column)
                }
                _ => {}
            }
        }
    }

    /// Decides on the empty columns once the names are known. Such a column holds missing values if
    /// it has a name, or if no column has one and it lies between numbers. Named text columns at
    /// the end become optional if some rows lack them.
    pub fn settle_unfilled(&self, dialect: &mut Dialect) {
        let mut fields = std::mem::take(&mut dialect.fields);
        let named = fields.iter().any(|field| field.name.is_some());
        for column in 0..fields.len() {
            let is_number = |at: Option<usize>| {
                at.and_then(|at| fields.get(at))
                    .is_some_and(|field| field.kind == FieldKind::Number)
            };
            let is_gap = !named
                && self.separator != Separator::Byte(b'\t')
                && is_number(column.checked_sub(1))
                && is_number(Some(column + 1));
            if fields[column].kind == FieldKind::Empty && (is_gap || fields[column].name.is_some())
            {
                fields[column].kind = FieldKind::Number;
            }
        }
        dialect.set_fields(fields.iter().map(|field| field.kind));
        dialect.fields = fields;
        // The last row may be short because its writer was stopped.
        let shortest = self.rows.iter().rev().skip(1).map(|row| row.entries.len()).min();
        if named
            && self.separator != Separator::Blank
            && let Some(shortest) = shortest
        {
            dialect.required = shortest
                .clamp(dialect.fields_through(|kind| kind == FieldKind::Number), dialect.required);
        }
    }
}

/// Whether a text with digits is an identifier, such as `10-20`, `2024Q1`, `#12` or `10.0.0.1`.
fn is_code(text: &[u8]) -> bool {
    let points = text.iter().filter(|&&byte| byte == b'.').count();
    let plain = text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_/:#".contains(byte));
    let letter = text.iter().position(u8::is_ascii_alphabetic);
    let has_unit = letter.is_some_and(|at| text[at..].iter().all(u8::is_ascii_alphabetic));
    points == 3 || (plain && !has_unit)
}
