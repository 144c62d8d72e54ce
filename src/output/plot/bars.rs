//! Draws histograms as lines of text, for a terminal.

use std::fmt::Write;

use super::histogram::Histogram;
use crate::escape::printable;
use crate::output::aligned::with_digits;

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// Lines overflow a very narrow terminal rather than lose their bars.
const MIN_BAR_WIDTH: usize = 8;
const MIN_DIGITS: usize = 4;
const MAX_DIGITS: usize = 17;

/// Draws a line for each bin, at most `width` characters long.
pub(crate) fn histogram_bars(histogram: &Histogram, width: usize) -> String {
    let mut text = format!("{}\n", printable(&histogram.title));
    let edges = edge_labels(histogram);
    let tallest = histogram.tallest().max(1);
    let edge_width = edges.iter().map(String::len).max().unwrap_or(0);
    let count_width = tallest.to_string().len();
    for (edges, &count) in edges.windows(2).zip(&histogram.counts) {
        let (low, high) = (&edges[0], &edges[1]);
        let mut line = format!("{low:>edge_width$} to {high:>edge_width$}  {count:>count_width$}");
        if count > 0 {
            let room = width.saturating_sub(line.len() + 1).max(MIN_BAR_WIDTH);
            let eighths =
                (count as f64 / tallest as f64 * (room * 8) as f64).round().max(1.0) as usize;
            let _ = write!(line, " {}{}", "█".repeat(eighths / 8), EIGHTHS[eighths % 8]);
        }
        let _ = writeln!(text, "{line}");
    }
    text
}

/// The edges, to about a hundredth of the narrowest bin.
fn edge_labels(histogram: &Histogram) -> Vec<String> {
    let widths = histogram.bins().map(|(low, high, _)| high - low).filter(|&width| width > 0.0);
    let narrowest = widths.fold(f64::MAX, f64::min);
    let label = |&edge: &f64| {
        let digits = (edge.abs().log10().floor() - narrowest.log10().floor() + 3.0) as usize;
        // Rounding leaves a tiny number where an edge should be zero.
        let edge = if edge.abs() < narrowest * 1e-9 && narrowest < f64::MAX { 0.0 } else { edge };
        with_digits(edge, digits.clamp(MIN_DIGITS, MAX_DIGITS))
    };
    histogram.edges.iter().map(label).collect()
}
