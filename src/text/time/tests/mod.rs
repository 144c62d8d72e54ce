//! `cases` states what each spelling means, and `properties` holds the twins to each other.

mod cases;
mod properties;

use super::*;

fn options(order: Option<DateOrder>, patterns: &[&str]) -> TimeOptions {
    TimeOptions { order, patterns: patterns.iter().map(|&it| it.to_owned()).collect() }
}

fn worded(message: Message) -> String {
    message.worded(|hint| format!("<{} {}>", hint.option(), hint.value().unwrap_or_default()))
}

fn detected(cells: &[&str], options: &TimeOptions) -> Result<Option<Temporal>, String> {
    detect(cells.iter().map(|cell| cell.as_bytes()), options).map_err(worded)
}

fn temporal_of(cells: &[&str]) -> Temporal {
    detected(cells, &TimeOptions::default()).unwrap().unwrap_or_else(|| panic!("{cells:?}"))
}

/// The cell's value as results show it.
fn shown(temporal: &Temporal, cell: &str) -> Option<String> {
    let value = temporal.parse(cell.as_bytes())?;
    Some(match temporal.scalar_type() {
        ScalarType::Time(kind) => Time::unpack(value).unwrap().shown(kind).to_string(),
        _ => value.to_string(),
    })
}
