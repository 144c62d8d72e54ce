//! Reads the values of options from text, as people type them.

use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser, ValueParserFactory};

use super::{FilePath, Format, KernelInput, Param, ParamValue, Shard, TableChoice};
use crate::data::number_or_duration;

/// Cuts `1.5 G` into its number and its unit, in lower case.
fn number_and_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let value: f64 = number.trim_end().parse().ok()?;
    (value >= 0.0 && value.is_finite()).then(|| (value, text[number.len()..].to_lowercase()))
}

/// Every unit counts in powers of 1024, whether or not it is written with an `i`.
pub(crate) fn bytes(text: &str) -> Result<usize, &'static str> {
    let size = number_and_unit(text).and_then(|(number, unit)| {
        let unit = match unit.trim_end_matches(['i', 'b']) {
            "" => ByteSize::b(1),
            prefix => format!("1{prefix}ib").parse().ok()?,
        };
        Some((number * unit.as_u64() as f64) as usize).filter(|&size| size > 0)
    });
    size.ok_or("expected a size such as 65536, 512K, 4M or 2G")
}

/// A bare number counts seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = number_and_unit(text).and_then(|(number, unit)| {
        let unit = if unit.is_empty() { "s" } else { &unit };
        let unit = humantime::parse_duration(&format!("1{unit}")).ok()?;
        Duration::try_from_secs_f64(number * unit.as_secs_f64()).ok()
    });
    duration.ok_or("expected a time such as 500ms, 30s, 5m or 2h")
}

pub(crate) fn step(text: &str) -> Result<f64, &'static str> {
    number_or_duration(&text.replace(' ', ""))
        .ok_or("expected a number such as 0.1, or a duration such as 500ms, 10s, 15min, 1h or 1d")
}

pub(crate) fn table(text: &str) -> Result<TableChoice, &'static str> {
    match text {
        "last" => Ok(TableChoice::Last),
        "all" => Ok(TableChoice::All),
        _ => text.parse().map(TableChoice::Number).or(Err("expected a number from 1, last or all")),
    }
}

pub(crate) fn shard(text: &str) -> Result<Shard, &'static str> {
    let shard = text.split_once('/').and_then(|(index, count)| {
        Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
    });
    shard.ok_or("expected I/N, with I from 0 to N - 1")
}

pub(crate) fn range(text: &str) -> Result<(f64, f64), &'static str> {
    let ends = [",", ":", ".."].iter().find_map(|mark| text.split_once(mark));
    ends.and_then(|(low, high)| Some((low.trim().parse().ok()?, high.trim().parse().ok()?)))
        .ok_or("expected LOW,HIGH, such as -1,1")
}

/// A space stands for any run of blanks.
pub(crate) fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "blank" | "space" => Ok(' '),
        _ => text.parse().map_err(|_| "expected tab, blank, or one ASCII character"),
    }
}

pub(crate) fn param(text: &str) -> Result<Param, &'static str> {
    const EXPECTED: &str = "expected NAME=NUMBER, or NAME=@FILE for a kernel";
    let (name, value) = text.split_once('=').ok_or(EXPECTED)?;
    let value = match value.trim().strip_prefix('@') {
        Some(file) => ParamValue::File(FilePath(file.into())),
        None => ParamValue::Number(value.trim().parse().map_err(|_| EXPECTED)?),
    };
    Ok(Param { name: name.trim().to_owned(), value })
}

pub(crate) fn kernel() -> impl TypedValueParser<Value = KernelInput> {
    PathBufValueParser::new().map(|path| KernelInput::File(FilePath(path)))
}

impl ValueParserFactory for FilePath {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        PathBufValueParser::new().map(Self).into()
    }
}

pub(crate) fn format(name: &str) -> Result<Format, &'static str> {
    Format::from_name(name).ok_or("expected table, csv, tsv, jsonl, npy, npz, parquet or arrow")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_times_and_ranges_read_as_people_type_them() {
        for text in ["4M", "4 MB", "4MiB", "4096k", "4194304"] {
            assert_eq!(bytes(text), Ok(4 << 20), "{text}");
        }
        for text in ["", "0", "-1", "4X", "inf", "M"] {
            assert!(bytes(text).is_err(), "{text}");
        }
        assert_eq!(duration("1.5m"), Ok(Duration::from_secs(90)));
        assert_eq!(duration("1w"), duration("7d"));
        assert!(duration("1e300d").is_err());
        assert_eq!(range("-1.5..2"), Ok((-1.5, 2.0)));
        assert_eq!(duration("5M"), duration("300"));
        assert_eq!(bytes("1e6"), Ok(1_000_000));
    }
}
