//! Numbers whose thousands are parted by spaces, and the blank-separated rows that look like them.

use fastrand::Rng;

use super::{first_flag, problems, read, reads, table};
use crate::problem::Severity;

const AMOUNTS: &str = "a\tb\n1 200,50\t2 300,75\n3 400,25\t4 500,00\n";
const READING: &str = "a: 1200.5 3400.25 | b: 2300.75 4500";

reads! {
    between_tabs: AMOUNTS, => READING;
    with_the_delimiter_stated: AMOUNTS, with "--delimiter=tab", => READING;
    with_the_mark_stated_too: AMOUNTS, with "--delimiter=tab --decimal-comma", => READING;
    without_names: "1 200,50\t2 300,75\n", => "c1: 1200.5 | c2: 2300.75";
    integers_under_names: "a\tb\n1 200\t-2 300 000\n", => "a: 1200 | b: -2300000";
    between_semicolons: "1 200;2 300\n3 400;4 500\n", => "c1: 1200 3400 | c2: 2300 4500";
    points_between_commas: "1 200.5,2 300.5\n3 400.5,4.5\n", => "c1: 1200.5 3400.5 | c2: 2300.5 4.5";
    quoted_between_blanks: "\"1 200,5\" \"2 300\"\n", => "c1: 1200.5 | c2: 2300";
    a_late_row_without_groups: "1 200\t2 300\n".repeat(20) + "950\t2 300\n",
        => format!("c1:{} 950 | c2:{}", " 1200".repeat(20), " 2300".repeat(21));
    integers_between_blanks: "1 200\n2 300\n", => "c1: 1 2 | c2: 200 300";
    decimal_commas_between_blanks: "0,5 200,5\n1,5 300,5\n", => "c1: 0.5 1.5 | c2: 200.5 300.5";
    pixels_between_tabs: "255 128\t100 200\n0 64\t100 7\n", => "c1: 255 0 | c2: 128 64 | c3: 100 100 | c4: 200 7";
}

#[test]
fn labels_that_look_grouped_stay_text() {
    let reading = read("id;v\n12 345;1\n6 78;2\n", "").unwrap();
    assert_eq!(table(&reading), "v: 1 2");
    assert_eq!(first_flag(problems(&reading, Severity::Warning)[0]), None);
}

#[test]
fn damage_is_an_error_and_changes_no_other_row() {
    let error = read("a\tb\n1 200,5\t2 300,5\n3 400,5\t4 5x0\n1,5\t2,5\n", "").unwrap_err();
    assert_eq!(error.line, Some(3));
    let error = read("1 200,5\n2 300,5\n3", "").unwrap_err();
    assert_eq!(first_flag(&error).unwrap(), "--skip-footer=1");
}

#[test]
fn a_doubt_names_an_option_for_each_reading() {
    for (text, flag, joined, split) in [
        ("1 200\t5\n", "--delimiter=tab", "c1: 1200 | c2: 5", "c1: 1 | c2: 200 | c3: 5"),
        ("1 050.5\t5\n", "--delimiter=tab", "c1: 1050.5 | c2: 5", "c1: 1 | c2: 50.5 | c3: 5"),
        ("1 200,5\n2 300,5\n", "--delimiter=tab", "c1: 1200.5 2300.5", "c1: 1 2 | c2: 200.5 300.5"),
        (
            "n v\n1 200,5\n2 300,5\n",
            "--delimiter=tab",
            "n v: 1200.5 2300.5",
            "n: 1 2 | v: 200.5 300.5",
        ),
        ("a,b\n1 200,2 300\n", "--delimiter=,", "a: 1200 | b: 2300", "c1: 1 | c2: 200.2 | c3: 300"),
    ] {
        let reading = read(text, "").unwrap();
        let advice = problems(&reading, Severity::Warning).first().and_then(|it| first_flag(it));
        assert_eq!(advice.as_deref(), Some(flag), "{text:?}");
        assert_eq!(table(&read(text, flag).unwrap()), joined);
        assert_eq!(table(&read(text, "--delimiter=blank").unwrap()), split);
    }
}

#[test]
fn a_single_column_with_points_is_read_by_the_first_option_named() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..2000 {
        let (mut text, mut column) = (String::from(rng.choice(["", "v\n"]).unwrap()), Vec::new());
        // Runs of each sort put the first change anywhere in the sample, and past it.
        let sorts = rng.choice([[2..4, 4..7], [4..7, 2..4]]).unwrap();
        for digits in sorts.into_iter().cycle().take(rng.usize(2..5)) {
            for _ in 0..rng.choice([1, 1, 2, 3, 5, 12]).unwrap() {
                let digits = rng.usize(digits.clone());
                let (cell, value) = grouped_number(rng, digits, " ", Some('.'));
                text += &(cell + "\n");
                column.push(value.to_bits());
            }
        }
        let problem = match read(&text, "") {
            Ok(reading) => problems(&reading, Severity::Warning).first().copied().cloned(),
            Err(error) => Some(error),
        };
        let flag = problem.as_ref().and_then(first_flag).unwrap_or_default();
        let found = read(&text, &flag).map(|reading| reading.columns);
        assert!(found == Ok(vec![column]), "{text}\n{problem:?}");
    }
}

#[test]
fn a_short_row_among_rows_that_are_no_spaced_numbers_is_padded() {
    let error = read("t v\n1 200.5\n2 30.5\n3.5\n4 400.5\n", "").unwrap_err();
    assert_eq!(first_flag(&error).unwrap(), "--pad");
}

/// A number with `space` between its thousands, and its value.
fn grouped_number(rng: &mut Rng, digits: usize, space: &str, mark: Option<char>) -> (String, f64) {
    let mut text = String::from(if rng.u8(..5) == 0 { "-" } else { "" });
    for left in (0..digits).rev() {
        text.push(rng.char(if left + 1 == digits { '1' } else { '0' }..='9'));
        text += if left > 0 && left % 3 == 0 { space } else { "" };
    }
    text += &mark.map_or(String::new(), |mark| format!("{mark}{:02}", rng.u8(..100)));
    let value = text.replace(space, "").replace(',', ".").parse().unwrap();
    (text, value)
}

#[test]
fn any_such_table_is_read_rightly_at_once_or_by_the_first_option_named() {
    let mut advised = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let space = rng.choice([" ", " ", "\u{a0}", "\u{202f}"]).unwrap();
        let mark = rng.choice([None, Some(','), Some('.')]).unwrap();
        let styles = [("\t", ""), ("\t", ""), (";", ""), ("\t", "\""), (",", "\""), (" ", "\"")];
        let (delimiter, quote) = rng.choice(styles).unwrap();
        let join = |cells: Vec<String>| {
            let cells: Vec<_> = cells.iter().map(|it| format!("{quote}{it}{quote}")).collect();
            cells.join(delimiter) + "\n"
        };
        let mut columns = vec![Vec::new(); rng.usize(1 + usize::from(quote.is_empty())..5)];
        let (mut text, is_labelled) = (String::new(), rng.u8(..4) == 0);
        if is_labelled || rng.bool() {
            let name = rng.choice(["v", "net v"]).unwrap();
            let fields = columns.len() + usize::from(is_labelled);
            text += &join((0..fields).map(|index| format!("{name}{index}")).collect());
        }
        let digits = rng.choice([4..5, 4..7, 2..9]).unwrap();
        for _ in 0..rng.usize(2..30) {
            let mut cells = Vec::from_iter(is_labelled.then(|| "north".to_owned()));
            for column in &mut columns {
                let digits = rng.usize(digits.clone());
                let (cell, value) = grouped_number(rng, digits, space, mark);
                cells.push(cell);
                column.push(value.to_bits());
            }
            text += &join(cells);
        }
        let reading = read(&text, "");
        let problem = match &reading {
            Ok(reading) => problems(reading, Severity::Warning).first().copied(),
            Err(error) => Some(error),
        };
        let flag = problem.and_then(first_flag).unwrap_or_default();
        advised += usize::from(problem.is_some());
        let found = read(&text, &flag).map(|reading| reading.columns);
        assert!(found == Ok(columns), "{text}\n{problem:?}");
    }
    assert!(advised < 300, "{advised}");
}
