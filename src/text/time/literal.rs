//! Reads a time or a clock reading that is written in an expression.

use super::value::TimeFault;
use super::{DateOrder, scan};
use crate::data::{Time, TimeKind};
use crate::problem::{Message, message};
use crate::text::dialect::excerpt;

/// A time in any spelling that shows its own order. `2017-01` is the month's first day.
pub(crate) fn literal(text: &str) -> Result<(Time, TimeKind), Message> {
    let (text, shown) = (text.trim(), excerpt(text.as_bytes()));
    let refusal = |fault: TimeFault| message!("{shown} {}", fault.phrase());
    let whole = match text.as_bytes() {
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', _, _] => format!("{text}-01"),
        _ => text.to_owned(),
    };
    let written = scan::time(whole.as_bytes()).ok_or_else(|| refusal(TimeFault::Spelling))?;
    let time = match written.date.style.order() {
        Some(order) => written.time(order),
        None => match [DateOrder::Dmy, DateOrder::Mdy].map(|order| written.time(order)) {
            [Ok(day_first), Ok(month_first)] if day_first != month_first => {
                return Err(message!(
                    "{shown} could have the day or the month first; write it as YYYY-MM-DD"
                ));
            }
            [Err(TimeFault::NoSuchDate), time] | [time, _] => time,
        },
    };
    Ok((time.map_err(refusal)?, written.kind()))
}

/// The seconds of a clock reading such as `13:05`.
pub(crate) fn clock_literal(text: &str) -> Option<f64> {
    scan::clock(text.trim().as_bytes())?.seconds().ok()
}
