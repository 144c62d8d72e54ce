//! Turns the values of a curve into pixels, and those into SVG path data.
//!
//! A curve with more points than pixels is reduced to one span for each column of pixels.

use std::fmt::Write;

use super::frame::Plane;

const CAP_WIDTH: f64 = 8.0;

/// What is drawn at one x, in pixels. For a single value the three heights are equal.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct PixelSpan {
    x: f64,
    low: f64,
    middle: f64,
    high: f64,
}

/// Spans in drawing order, with `None` where values are missing.
pub(super) struct PixelTrace(Vec<Option<PixelSpan>>);

/// What fell in one column of pixels.
#[derive(Clone, Copy, Default)]
struct PixelColumn {
    range: Option<(f64, f64)>,
    sum: f64,
    count: f64,
    /// The first and the last that fell in it, with `None` for a missing value.
    ends: Option<[Option<PixelSpan>; 2]>,
}

impl PixelTrace {
    /// A span from `low` to `high` for every x.
    pub fn exact(plane: &Plane, x: &[f64], low: &[f64], high: &[f64]) -> Self {
        Self(spans(plane, x, low, high).map(|(_, span)| span).collect())
    }

    /// A span for every column of pixels: the range of all that falls in it, and the mean.
    pub fn reduced(plane: &Plane, x: &[f64], low: &[f64], high: &[f64]) -> Self {
        let mut buckets = vec![PixelColumn::default(); plane.area.width as usize + 1];
        for (x, span) in spans(plane, x, low, high) {
            let Some(x) = x else { continue };
            let bucket = &mut buckets[(x - plane.area.left) as usize];
            bucket.ends = Some([bucket.ends.map_or(span, |[first, _]| first), span]);
            let Some(span) = span else { continue };
            // Pixels count downwards, so the lowest value has the greatest coordinate.
            let (low, high) = bucket.range.unwrap_or((span.low, span.high));
            bucket.range = Some((low.max(span.low), high.min(span.high)));
            bucket.sum += span.middle;
            bucket.count += 1.0;
        }
        // A line breaks at a column with only missing values. It crosses columns that nothing fell
        // in from the last point before them to the first one after, as the exact line would.
        let mut trace = Vec::new();
        let mut previous = None;
        for (column, bucket) in buckets.iter().enumerate() {
            let Some([first, last]) = bucket.ends else { continue };
            let x = plane.area.left + column as f64 + 0.5;
            let centred = |span: Option<PixelSpan>| span.map(|span| PixelSpan { x, ..span });
            let middle = bucket.sum / bucket.count;
            let whole = bucket.range.map(|(low, high)| PixelSpan { x, low, middle, high });
            if let Some((_, end)) = previous.filter(|&(at, _)| at + 1 < column) {
                trace.extend([end, centred(first)]);
            }
            trace.push(whole);
            previous = Some((column, centred(last)));
        }
        trace.dedup_by(|span, before| span.is_some() && span == before);
        Self(trace)
    }

    fn runs(&self) -> impl Iterator<Item = impl DoubleEndedIterator<Item = &PixelSpan> + Clone> {
        self.0.split(Option::is_none).filter(|run| !run.is_empty()).map(|run| run.iter().flatten())
    }

    /// Path data for a line through the middles of the spans.
    pub fn line(&self) -> String {
        let mut data = String::new();
        for run in self.runs() {
            push_points(&mut data, run.map(|span| (span.x, span.middle)));
        }
        data
    }

    /// Path data for the outline of the spans.
    pub fn outline(&self) -> String {
        let mut data = String::new();
        for run in self.runs() {
            let upper = run.clone().map(|span| (span.x, span.high));
            push_points(&mut data, upper.chain(run.rev().map(|span| (span.x, span.low))));
            data.push('z');
        }
        data
    }

    /// Path data for an error bar on each span that has no neighbour, and so no area. An end that
    /// runs off the `bottom` has no cap.
    pub fn error_bars(&self, bottom: f64) -> String {
        let mut data = String::new();
        let lone = self.runs().filter(|run| run.clone().nth(1).is_none());
        for &PixelSpan { x, low, high, .. } in lone.flatten() {
            let _ = write!(data, "M{x:.1} {low:.1}V{high:.1}");
            for end in [low, high].into_iter().filter(|&end| end < bottom) {
                let _ = write!(data, "M{:.1} {end:.1}h{CAP_WIDTH}", x - CAP_WIDTH / 2.0);
            }
        }
        data
    }

    /// Path data for dots, which are strokes of no length with round caps. Every point gets one if
    /// there are at most `few`, and otherwise only the points that no line passes through.
    pub fn dots(&self, few: usize) -> String {
        let mut data = String::new();
        let dotted = self.runs().filter(|run| self.0.len() <= few || run.clone().nth(1).is_none());
        for span in dotted.flatten() {
            let _ = write!(data, "M{:.1} {:.1}h0", span.x, span.middle);
        }
        data
    }
}

/// The pixel of each x, and its span, where they can be shown.
fn spans(
    plane: &Plane,
    x: &[f64],
    low: &[f64],
    high: &[f64],
) -> impl Iterator<Item = (Option<f64>, Option<PixelSpan>)> {
    x.iter().zip(low).zip(high).map(move |((&x, &low), &high)| {
        let x = plane.x.scale.can_show(x).then(|| plane.x_pixel(x));
        let span = x.filter(|_| low.is_finite() && plane.y.scale.can_show(high)).map(|x| {
            // A band that reaches below zero on a log scale runs off the bottom.
            let low =
                if plane.y.scale.can_show(low) { plane.y_pixel(low) } else { plane.area.bottom() };
            let high = plane.y_pixel(high);
            PixelSpan { x, low, middle: low.midpoint(high), high }
        });
        (x, span)
    })
}

fn push_points(data: &mut String, points: impl Iterator<Item = (f64, f64)>) {
    for (index, (x, y)) in points.enumerate() {
        let _ = write!(data, "{}{x:.1} {y:.1}", if index == 0 { 'M' } else { ' ' });
    }
}
