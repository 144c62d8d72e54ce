//! CSV and TSV, quoted as in RFC 4180.

/// Appends a text cell that reads back as one cell, and that a spreadsheet will not evaluate.
pub(super) fn push_text(line: &mut Vec<u8>, text: &str, delimiter: u8) {
    // Spreadsheets in many countries split CSV at semicolons, which would start a new cell.
    let other = if delimiter == b',' { b';' } else { delimiter };
    let quoted = text.bytes().fold(false, |quoted, byte| {
        quoted
            | (byte == delimiter)
            | (byte == other)
            | matches!(byte, b'"' | b'\t' | b'\n' | b'\r')
    });
    if quoted {
        line.push(b'"');
    }
    if is_formula(text) {
        line.push(b'\'');
    }
    if quoted {
        for byte in text.bytes() {
            if byte == b'"' {
                line.push(b'"');
            }
            line.push(byte);
        }
        line.push(b'"');
    } else {
        line.extend_from_slice(text.as_bytes());
    }
}

fn is_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && text != "-"
        && !text.parse().is_ok_and(f64::is_finite)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_one_harmless_cell() {
        for (text, csv, tsv) in [
            ("a b", "a b", "a b"),
            ("min(x, 1)", "\"min(x, 1)\"", "min(x, 1)"),
            ("a;=b", "\"a;=b\"", "a;=b"),
            ("5\" disk", "\"5\"\" disk\"", "\"5\"\" disk\""),
            ("a\nb", "\"a\nb\"", "\"a\nb\""),
            ("=1+1", "'=1+1", "'=1+1"),
            ("@a,b", "\"'@a,b\"", "'@a,b"),
            ("\t=1", "\"'\t=1\"", "\"'\t=1\""),
            ("-x", "'-x", "'-x"),
            ("-1+2", "'-1+2", "'-1+2"),
            ("-", "-", "-"),
            ("-1.5e3", "-1.5e3", "-1.5e3"),
        ] {
            for (delimiter, expected) in [(b',', csv), (b'\t', tsv)] {
                let mut line = Vec::new();
                push_text(&mut line, text, delimiter);
                assert_eq!(str::from_utf8(&line).unwrap(), expected);
            }
        }
    }
}
