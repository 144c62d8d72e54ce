//! Says why a cell is no time, and which option helps.

use super::value::TimeFault;
use super::{DateOrder, Temporal, TimeFormat, TimeSpelling, scan};
use crate::data::TimeKind;
use crate::problem::{Message, OptionName, message};
use crate::text::dialect::{excerpt, missing_hint};

pub(super) fn bad_cell(temporal: &Temporal, cell: &[u8]) -> Message {
    let (shown, missing) = (excerpt(cell), missing_hint(cell));
    if let Some((ours, theirs)) = other_order(temporal, cell) {
        return message!(
            "{shown} is no date with the {}; if all dates have the {}, give {}",
            ours.phrase(),
            theirs.phrase(),
            order_choices([theirs])
        );
    }
    let fault = temporal.read(cell).err().unwrap_or(TimeFault::Spelling);
    if fault != TimeFault::Spelling {
        return message!("{shown} {}; {} reads it as missing", fault.phrase(), missing);
    }
    let noun = if matches!(temporal, Temporal::Time(_)) { "time" } else { "clock reading" };
    let spelled = OptionName::TimeFormat.with("PATTERN");
    match temporal.pattern() {
        Some(pattern) => {
            message!(
                "{shown} is not a {noun} written as {pattern}; {} reads it as missing",
                missing
            )
        }
        None if cell.contains(&b':') && cell.iter().any(u8::is_ascii_digit) => message!(
            "{shown} is not a {noun} like those in the first rows; {} reads other spellings, \
             and {} reads it as missing",
            spelled,
            missing
        ),
        None => message!(
            "{shown} is not a {noun} like those in the first rows; {} reads it as missing, \
             and {} reads other spellings",
            missing,
            spelled
        ),
    }
}

/// The field's order and another, if `cell` is a date only in the other.
fn other_order(temporal: &Temporal, cell: &[u8]) -> Option<(DateOrder, DateOrder)> {
    let Temporal::Time(TimeFormat { spelling: TimeSpelling::Detected(rule), .. }) = temporal else {
        return None;
    };
    let date = scan::time(cell)?.date;
    if date.style != rule.style || date.date(rule.order).is_ok() {
        return None;
    }
    Some((rule.order, date.orders().next()?))
}

/// A hint for each order, to choose from.
pub(super) fn order_choices(orders: impl IntoIterator<Item = DateOrder>) -> Message {
    let name = |order| match order {
        DateOrder::Dmy => "dmy",
        DateOrder::Mdy => "mdy",
        DateOrder::Ymd => "ymd",
    };
    let hints = orders.into_iter().map(|order| OptionName::DateOrder.with(name(order)).into());
    Message::join(hints, " or ")
}

impl TimeFault {
    /// What is said of the cell.
    pub(super) fn phrase(self) -> &'static str {
        match self {
            Self::Spelling => "is not a time such as 2024-01-05 or 2024-01-05 10:00",
            Self::NoSuchDate => "names a date that does not exist",
            Self::NoSuchTime => "names a time of day that does not exist",
            Self::OutOfRange => "is outside the range of times, which is the years 1678 to 2261",
            Self::Kind(TimeKind::Instant) => "has an offset, but the first rows have none",
            Self::Kind(TimeKind::Local) => "has no offset, but the first rows have one",
        }
    }
}
