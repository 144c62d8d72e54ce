//! Decides from a field's first cells whether it holds times, and how they are written.

use std::iter::Fuse;

use super::explain::order_choices;
use super::scan::{self, DateStyle, WrittenDate};
use super::value::DateRule;
use super::{ClockFormat, DateOrder, Temporal, TimeFormat, TimeOptions, TimeSpelling};
use crate::data::TimeKind;
use crate::problem::{Message, message};
use crate::text::dialect::excerpt;

/// A field is settled once the cells that fit lead the others by this many.
const LEAD: usize = 3;
/// A field that starts with this many cells that do not fit is something else.
const FIRST_MISFITS: usize = 4;
/// A field that is still open after this many cells goes to the majority.
const MOST_CELLS: usize = 32;
/// How many cells are checked for contradictory orders. Later ones become bad lines.
const CHECKED_CELLS: usize = 8;

/// How a field's cells are written, or `None` if they are text. It is an error if they are dates
/// whose order nothing settles. Only as many cells are taken as the answer needs.
pub(crate) fn detect<'a>(
    cells: impl Iterator<Item = &'a [u8]>,
    options: &TimeOptions,
) -> Result<Option<Temporal>, Message> {
    let mut cells = FirstCells::new(cells);
    let clock = Temporal::Clock(ClockFormat(None));
    if let Some(stated) = cells.stated(options) {
        return Ok(Some(stated));
    }
    if !cells.mostly(|cell| time_form(cell, options.order).is_some()) {
        return Ok(cells.mostly(|cell| clock.parse(cell).is_some()).then_some(clock));
    }
    let forms: Vec<_> =
        cells.seen.iter().filter_map(|cell| time_form(cell, options.order)).collect();
    let count = |form: &&TimeForm| forms.iter().filter(|other| other == form).count();
    // Of equals, `max_by_key` takes the last, and the first is wanted.
    let form = forms.iter().rev().max_by_key(count).expect("some cell is a time");
    let order = match form.order {
        Some(order) => order,
        None => day_or_month_first(cells.seen.into_iter().chain(cells.rest))?,
    };
    let spelling = TimeSpelling::Detected(DateRule { style: form.style, order });
    Ok(Some(Temporal::Time(TimeFormat { kind: form.kind, spelling })))
}

/// The first of the stated patterns that the cells follow.
pub(crate) fn by_pattern<'a>(
    cells: impl Iterator<Item = &'a [u8]>,
    options: &TimeOptions,
) -> Option<Temporal> {
    FirstCells::new(cells).stated(options)
}

/// A field's cells, of which those that have been taken are kept for the next question.
struct FirstCells<'a, I> {
    seen: Vec<&'a [u8]>,
    rest: Fuse<I>,
}

impl<'a, I: Iterator<Item = &'a [u8]>> FirstCells<'a, I> {
    fn new(cells: I) -> Self {
        Self { seen: Vec::new(), rest: cells.fuse() }
    }

    fn stated(&mut self, options: &TimeOptions) -> Option<Temporal> {
        let mut stated = options.patterns.iter().filter_map(|it| Temporal::of_pattern(it).ok());
        stated.find(|temporal| {
            // Or `%s` would claim every field of whole numbers.
            let is_short = |cell| temporal.pattern().is_some_and(|it| it.is_short_number(cell));
            self.mostly(|cell| !is_short(cell) && temporal.parse(cell).is_some())
        })
    }

    /// Whether the first cells fit, but for strays and a footer.
    fn mostly(&mut self, fits: impl Fn(&'a [u8]) -> bool) -> bool {
        let (mut fitting, mut strays, mut since_last_fit) = (0, 0, 0);
        for index in 0..MOST_CELLS {
            if index == self.seen.len() {
                let Some(cell) = self.rest.next() else { return fitting >= strays.max(1) };
                self.seen.push(cell);
            }
            if fits(self.seen[index]) {
                (fitting, strays, since_last_fit) = (fitting + 1, strays + since_last_fit, 0);
            } else {
                since_last_fit += 1;
            }
            if fitting >= strays + LEAD {
                return true;
            }
            if fitting == 0 && since_last_fit == FIRST_MISFITS {
                return false;
            }
        }
        fitting >= strays + since_last_fit
    }
}

/// What one cell says of its field.
#[derive(PartialEq)]
struct TimeForm {
    style: DateStyle,
    kind: TimeKind,
    order: Option<DateOrder>,
}

/// `None` if the cell is no time. A stated order holds for any date whose spelling allows it.
fn time_form(cell: &[u8], stated: Option<DateOrder>) -> Option<TimeForm> {
    let written = scan::time(cell)?;
    let WrittenDate { style, parts, .. } = written.date;
    let order = stated.filter(|&order| written.date.arranged(order).is_some()).or(style.order());
    // A date in the wrong order is a bad line that names the right one. But `1.20.10` is more
    // likely a version.
    let may_be_version = style == DateStyle::Dotted && parts[2].digits < 4;
    let mut orders = DateOrder::ALL.into_iter().filter(|&it| !may_be_version || Some(it) == order);
    let is_time = orders.any(|order| written.time(order).is_ok());
    is_time.then_some(TimeForm { style, kind: written.kind(), order })
}

/// The order of dates such as `01/02/2024`, from the first that fits only one.
fn day_or_month_first<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Result<DateOrder, Message> {
    let dates = cells.filter_map(|cell| Some((cell, scan::time(cell)?.date)));
    let dates = dates.filter(|(_, date)| date.style == DateStyle::Slashed);
    let (mut day_first, mut month_first, mut example) = (None, None, None);
    let mut choices = DateOrder::ALL.to_vec();
    for (index, (cell, date)) in dates.enumerate() {
        let fits = DateOrder::ALL.map(|order| date.date(order).is_ok());
        match fits {
            [false, false, false] => continue,
            [true, false, _] => day_first = day_first.or(Some(cell)),
            [false, true, _] => month_first = month_first.or(Some(cell)),
            _ => {}
        }
        example = example.or(Some(cell));
        // A stray date may not leave the message with nothing to offer.
        if choices.iter().any(|&order| fits[order as usize]) {
            choices.retain(|&order| fits[order as usize]);
        }
        if index + 1 >= CHECKED_CELLS && day_first.or(month_first).is_some() {
            break;
        }
    }
    match (day_first, month_first) {
        (Some(_), None) => Ok(DateOrder::Dmy),
        (None, Some(_)) => Ok(DateOrder::Mdy),
        (Some(day_first), Some(month_first)) => Err(message!(
            "{} has the day first, but {} has the month first; give {}",
            excerpt(day_first),
            excerpt(month_first),
            order_choices([DateOrder::Dmy, DateOrder::Mdy])
        )),
        (None, None) => Err(message!(
            "nothing shows the order of day, month and year in dates such as {}; give {}",
            excerpt(example.unwrap_or_default()),
            order_choices(choices)
        )),
    }
}
