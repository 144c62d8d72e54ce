//! Parsers for the values of flags.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::output::Format;
use crate::source::Shard;
use crate::text::Separator;

type Parsed<T> = Result<T, String>;

/// One of some words, each standing for a value.
pub(super) fn choice<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(word, _)| word)).try_map(|word| {
        choices
            .iter()
            .find(|(known, _)| *known == word)
            .map(|(_, value)| *value)
            .ok_or("not a known word")
    })
}

pub(super) fn count_up_to(most: usize) -> impl TypedValueParser<Value = usize> {
    clap::builder::RangedU64ValueParser::new().range(1..=most as u64)
}

fn number_and_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let value: f64 = number.trim_end().parse().ok()?;
    (value >= 0.0 && value.is_finite()).then(|| (value, text[number.len()..].to_lowercase()))
}

pub(super) fn bytes(text: &str) -> Parsed<usize> {
    let size = number_and_unit(text).and_then(|(number, unit)| {
        let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
        let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
        Some((number * 1024f64.powi(power as i32)) as usize).filter(|&size| size > 0)
    });
    size.ok_or_else(|| "expected a size such as 65536, 512K, 4M or 2G".into())
}

pub(super) fn batch_bytes(text: &str) -> Parsed<usize> {
    bytes(text)
        .and_then(|size| if size <= 64 << 20 { Ok(size) } else { Err("the most is 64M".into()) })
}

pub(super) fn duration(text: &str) -> Parsed<Duration> {
    let duration = number_and_unit(text).and_then(|(number, unit)| {
        let units = [
            ("ms", 0.001),
            ("", 1.0),
            ("s", 1.0),
            ("m", 60.0),
            ("min", 60.0),
            ("h", 3600.0),
            ("d", 86_400.0),
        ];
        Duration::try_from_secs_f64(number * units.iter().find(|(known, _)| *known == unit)?.1).ok()
    });
    duration.ok_or_else(|| "expected a time such as 500ms, 30s, 5m or 2h".into())
}

pub(super) fn shard(text: &str) -> Parsed<Shard> {
    let shard = text.split_once('/').and_then(|(index, count)| {
        Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
    });
    shard
        .filter(|shard| shard.index < shard.count)
        .ok_or_else(|| "expected I/N, with I from 0 to N - 1".into())
}

pub(super) fn range(text: &str) -> Parsed<(f64, f64)> {
    let ends = [",", ":", ".."].iter().find_map(|mark| text.split_once(mark));
    let range = ends.and_then(|(low, high)| {
        Some((low.trim().parse::<f64>().ok()?, high.trim().parse::<f64>().ok()?))
    });
    range.filter(|(low, high)| low <= high).ok_or_else(|| "expected LOW,HIGH, such as -1,1".into())
}

pub(super) fn delimiter(text: &str) -> Parsed<Separator> {
    match (text, text.as_bytes()) {
        ("tab" | "\\t", _) => Ok(Separator::Byte(b'\t')),
        ("blank" | "space" | " ", _) => Ok(Separator::Blank),
        (_, &[byte]) if !byte.is_ascii_digit() && !b"\r\n\"\0".contains(&byte) => {
            Ok(Separator::Byte(byte))
        }
        _ => Err("expected tab, blank, or one ASCII character that is no digit or quote".into()),
    }
}

pub(super) fn encoding(name: &str) -> Parsed<&'static encoding_rs::Encoding> {
    encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
        "expected a name such as latin1, windows-1252, shift_jis, utf-16le or utf-16be".into()
    })
}

pub(super) fn format(name: &str) -> Parsed<Format> {
    Format::from_name(name)
        .ok_or_else(|| "expected table, csv, tsv, jsonl, npy, npz, parquet or arrow".into())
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
        assert!(duration("1e300d").is_err());
        assert_eq!(range("-1.5..2"), Ok((-1.5, 2.0)));
        assert!(range("2,1").is_err() && range("nan,1").is_err());
        assert!(shard("2/2").is_err());
    }
}
