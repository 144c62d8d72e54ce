use fastrand::Rng;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::cases::SPELLINGS;
use super::*;
use crate::isa::Isa;

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

/// Patterns for jiff to write, and the nanoseconds in the least unit that each shows.
const PATTERNS: [(&str, i64); 16] = [
    ("%Y-%m-%d", DAY),
    ("%Y-%m-%dT%H:%M:%S", SECOND),
    ("%Y-%m-%d %H:%M:%S%.f", 1_000_000),
    ("%Y-%m-%dT%H:%M:%S%.9f%:z", 1),
    ("%Y%m%dT%H%M%S%z", SECOND),
    ("%Y/%-m/%-d %-H:%M", 60 * SECOND),
    ("%d.%m.%Y %H:%M:%S,%6f", 1000),
    ("%-d.%-m.%y", DAY),
    ("%-m/%-d/%Y %-I:%M:%S %p", SECOND),
    ("%d/%m/%y %H:%M", 60 * SECOND),
    ("%d-%b-%y", DAY),
    ("%A, %B %-d, %Y %I:%M %P", 60 * SECOND),
    ("%a %b %e %H:%M:%S %Y", SECOND),
    ("%H:%M:%S%.f", 1),
    ("%-H:%M", 60 * SECOND),
    ("%-I:%M:%S %p", SECOND),
];

/// Cells that jiff wrote for times `step` apart at most, how they are read, and their values.
fn column(rng: &mut Rng, pattern: &str, unit: i64, step: i64) -> (Vec<String>, Temporal, Vec<f64>) {
    let has_offset = pattern.ends_with('z');
    let offset = Offset::from_seconds(if has_offset { rng.i32(-48..48) * 900 } else { 0 }).unwrap();
    let days = if pattern.contains("%y") { -360..30_000 } else { -100_000..100_000 };
    let mut nanos = rng.i64(days) * DAY;
    let (mut cells, mut values) = (Vec::new(), Vec::new());
    for _ in 0..200 {
        nanos += rng.i64(0..=step.max(unit)) / unit * unit;
        let civil = Time::from_nanos(nanos).unwrap().civil();
        let mut parts = BrokenDownTime::from(civil);
        parts.set_offset(Some(offset));
        cells.push(parts.to_string(pattern).unwrap());
        let of_day = nanos.rem_euclid(DAY);
        values.push(match pattern.contains(['y', 'Y']) {
            true => Time::pack(Time::from_civil(civil, offset)),
            false => format!("{of_day}e-9").parse().unwrap(),
        });
    }
    let order = if pattern.starts_with("%-m") { DateOrder::Mdy } else { DateOrder::Dmy };
    let temporal = detect(cells.iter().map(|it| it.as_bytes()), &options(Some(order), &[]));
    (cells, temporal.unwrap().expect(pattern), values)
}

/// Holds `convert` to `parse` for each instruction set, and gives how many rows it declines.
fn compare(temporal: &Temporal, tokens: &[Vec<u8>]) -> usize {
    let declined_by = |isa| {
        let (mut out, mut declined) = (vec![f64::NAN; tokens.len()], Vec::new());
        convert(isa, temporal, |row| &tokens[row], &mut out, &mut declined);
        for (row, token) in tokens.iter().enumerate() {
            let cell = match &token[..] {
                [b'"', cell @ .., b'"'] => cell,
                cell => cell.trim_ascii_start(),
            };
            if declined.binary_search(&(row as u32)).is_err() {
                let expected = temporal.parse(cell).map(f64::to_bits);
                assert_eq!(Some(out[row].to_bits()), expected, "{isa:?} {}", token.escape_ascii());
            }
        }
        declined
    };
    let declined: Vec<_> = Isa::for_tests().into_iter().map(declined_by).collect();
    assert!(declined.iter().all(|rows| *rows == declined[0]));
    declined[0].len()
}

fn token(cell: &str, dress: usize) -> Vec<u8> {
    [cell.to_owned(), format!("\"{cell}\""), format!("  {cell}")][dress].clone().into_bytes()
}

fn damage(rng: &mut Rng, token: &mut Vec<u8>) {
    let at = rng.usize(..token.len());
    match rng.u8(..12) {
        0 => token[at] = rng.u8(..),
        1 => token[at] = rng.choice(*b"/:-.+ \"PAZ").unwrap(),
        2 => token.truncate(at),
        3 => drop(token.remove(at)),
        4 => token.insert(at, rng.u8(b'0'..=b'9')),
        _ => token[at] = rng.u8(b'0'..=b'9'),
    }
}

#[test]
fn what_jiff_writes_is_read_back() {
    let mut rng = Rng::with_seed(1);
    for (pattern, unit) in PATTERNS {
        for step in [SECOND, DAY / 24, 20 * DAY] {
            let (cells, temporal, values) = column(&mut rng, pattern, unit, step);
            for (cell, value) in cells.iter().zip(values) {
                let read = temporal.parse(cell.as_bytes());
                assert_eq!(read.map(f64::to_bits), Some(value.to_bits()), "{cell}");
            }
        }
    }
}

#[test]
fn the_fast_path_takes_a_regular_column_and_agrees_on_a_damaged_one() {
    let mut rng = Rng::with_seed(2);
    for (pattern, unit) in PATTERNS {
        for (dress, step) in [(0, SECOND), (1, SECOND), (2, DAY / 24), (0, 20 * DAY)] {
            let (cells, temporal, _) = column(&mut rng, pattern, unit, step);
            let mut tokens: Vec<_> = cells.iter().map(|cell| token(cell, dress)).collect();
            let declined = compare(&temporal, &tokens);
            assert!(step > SECOND || declined == 0, "{pattern}");
            for token in &mut tokens[1..] {
                damage(&mut rng, token);
            }
            compare(&temporal, &tokens);
        }
    }
}

#[test]
fn the_fast_path_agrees_on_every_spelling_with_other_digits() {
    let mut rng = Rng::with_seed(3);
    for &(cell, _) in SPELLINGS {
        let mut tokens = vec![token(cell, rng.usize(..3)); 400];
        for byte in tokens[1..].iter_mut().flatten().filter(|byte| byte.is_ascii_digit()) {
            *byte = if rng.u8(..5) == 0 { rng.u8(b'0'..=b'9') } else { *byte };
        }
        compare(&temporal_of(&[cell]), &tokens);
    }
}

#[test]
fn the_fast_path_agrees_on_a_long_mix_of_spellings() {
    let mut rng = Rng::with_seed(4);
    let tokens: Vec<_> =
        (0..3000).map(|_| token(rng.choice(SPELLINGS).unwrap().0, rng.usize(..3))).collect();
    for first in ["13/01/2024", "01/13/2024", "2024-01-05T10:00Z", "10:00"] {
        assert!(compare(&temporal_of(&[first]), &tokens) < tokens.len());
    }
    assert_eq!(compare(&Temporal::of_pattern("%Y-%d-%m").unwrap(), &tokens), tokens.len());
}

#[test]
fn an_epoch_count_keeps_every_nanosecond_wherever_its_point_is() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..2000 {
        let (nanos, power) = (rng.i64(-(1 << 62)..1 << 62) >> rng.u32(..60), rng.u32(..4) * 3);
        let (sign, digits) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs().to_string());
        let (whole, fraction) = digits.split_at(rng.usize(..=digits.len()));
        let cell = format!("{sign}{whole}.{fraction}e{}", fraction.len() as i64 - i64::from(power));
        assert_eq!(
            epoch(cell.as_bytes(), b'.', 10i64.pow(power)),
            Time::from_nanos(nanos),
            "{cell}"
        );
    }
}
