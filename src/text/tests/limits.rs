//! Input at the limits reads, and input past them is refused by name.

use std::sync::Arc;

use super::{read, table};
use crate::text::limits::{COLUMNS, FOOTER_LINES, LINE_BYTES, PREAMBLE_BYTES, TOKEN_BYTES};
use crate::text::{Detection, Detector};

fn refusal_of_prefix(head: &str) -> String {
    match Detector::new(Arc::default()).detect(head.as_bytes(), false) {
        Detection::Failed(error) => error.cause.text(),
        Detection::NotData(reason) => reason.text(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn token_length() {
    let file = |digits: usize| format!("1\n0.5{}\n", "0".repeat(digits - 3));
    assert_eq!(table(&read(file(TOKEN_BYTES), "").unwrap()), "c1: 1 0.5");
    assert!(
        read(file(TOKEN_BYTES + 1), "").unwrap_err().cause.text().contains("token length limit")
    );
}

#[test]
fn line_length() {
    assert!(refusal_of_prefix(&"1".repeat(LINE_BYTES + 1)).contains("line length limit"));
}

#[test]
fn columns() {
    let names: Vec<_> = (0..20_000).map(|index| format!("v{index}")).collect();
    let reading = read(format!("{}\n{}2\n", names.join(","), "1,".repeat(19_999)), "").unwrap();
    assert!(table(&reading).ends_with("v19998: 1 | v19999: 2"));
    assert!(refusal_of_prefix(&("1;".repeat(COLUMNS) + "1\n")).contains("1000000 columns"));
}

#[test]
fn preamble() {
    let comment = format!("#{}\n", "x".repeat(1022));
    let refusal = refusal_of_prefix(&comment.repeat(PREAMBLE_BYTES / 1024 + 8));
    assert!(refusal.contains(&format!("preamble limit of {} MiB", PREAMBLE_BYTES >> 20)));
}

#[test]
fn footer() {
    let file = |lines: u64| "1.5\n".repeat(4) + &"text\n".repeat(lines as usize);
    assert!(read(file(FOOTER_LINES), "").is_ok());
    for ending in ["", "2.5\n"] {
        let error = read(file(FOOTER_LINES + 1) + ending, "").unwrap_err();
        assert_eq!(error.line, Some(5));
        assert_eq!(error.cause.text().contains("footer limit"), ending.is_empty());
    }
}
