//! Draws statistics against their last key, with a line for each of the keys before it.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::group_spool::SpooledGroup;
use super::keys::KeyKind;
use super::{StatsMatrix, StatsRequest};
use crate::data::{ScalarType, Value};
use crate::expr::KeySource;
use crate::output::plot::{Curve, MAX_CURVES, MAX_PANELS, Panel};
use crate::problem::Result;
use crate::reduce::{Measure, Merged};
use crate::source::natural_key;
use crate::spec::LogAxes;

/// What a panel shows around its curves, by the places of the fields.
#[derive(Clone, Copy)]
enum Band {
    Spread(usize),
    Extremes(usize, usize),
}

/// What one panel shows.
#[derive(Clone, Copy)]
struct Subject {
    column: usize,
    field: usize,
    band: Option<Band>,
}

/// The points of one line of a panel: x, y, and the low and the high edge of the band.
#[derive(Clone, Default)]
struct LinePoints {
    points: Vec<[f64; 4]>,
    /// How many reach up to the last group that has the column.
    shown: usize,
}

struct Chart<'a> {
    request: &'a StatsRequest,
    /// The index of the key that runs along the horizontal axis.
    horizontal: usize,
    subjects: Vec<Subject>,
    /// The label of each line. Only the first have points.
    lines: IndexSet<String, RandomState>,
    /// The texts along the horizontal axis, if its key holds text.
    ticks: IndexSet<String, RandomState>,
    /// The points of each line, for each subject.
    points: Vec<Vec<LinePoints>>,
}

/// The first panels of a chart that has one for each column and field, and how many it has.
pub(crate) fn panels(
    request: &StatsRequest,
    matrix: &mut StatsMatrix,
) -> Result<(Vec<Panel>, usize)> {
    let drawn = drawn_fields(request);
    let is_numeric = |it: &Subject| {
        matches!(
            matrix.columns[it.column].1.get(it.field),
            Some(ScalarType::Number | ScalarType::Count)
        )
    };
    let all = (0..matrix.columns.len())
        .flat_map(|column| drawn.iter().map(move |&(field, band)| Subject { column, field, band }));
    let mut subjects: Vec<_> = all.filter(is_numeric).collect();
    let total = subjects.len();
    subjects.truncate(MAX_PANELS);
    let horizontal = request
        .keys
        .0
        .iter()
        .rposition(|key| key.is_stated)
        .expect("a plot was checked to have a key");
    let (lines, ticks, points) = Default::default();
    let mut chart = Chart { request, horizontal, subjects, lines, ticks, points };
    matrix.for_each(|group| {
        chart.add(group);
        Ok(())
    })?;
    chart.sort_ticks();
    Ok(((0..chart.subjects.len()).map(|subject| chart.panel(matrix, subject)).collect(), total))
}

/// The fields that get a panel, each with its band. Counts are drawn only if there is nothing else.
/// A mean takes its `sd`, its `sem` or else its extremes as a band, and those get no panels.
fn drawn_fields(request: &StatsRequest) -> Vec<(usize, Option<Band>)> {
    let fields = request.fields();
    let measure = |field: usize| request.measure_of(&fields[field]);
    let beside = |field: usize, merged| {
        let is_sibling = |other: usize| {
            request.across.is_empty() || fields[other].statistic == fields[field].statistic
        };
        (0..fields.len())
            .find(|&other| is_sibling(other) && measure(other) == Measure::Merged(merged))
    };
    // The spread within single files is no error of a curve over them.
    let spans_files = request.across.is_empty() && is_by_path(request);
    let (mut drawn, mut hidden) = (Vec::new(), Vec::new());
    for field in 0..fields.len() {
        let mut band = None;
        if measure(field) == Measure::Merged(Merged::Mean) {
            let spread =
                beside(field, Merged::Sd).filter(|_| !spans_files).or(beside(field, Merged::Sem));
            let extremes =
                beside(field, Merged::Min).zip(beside(field, Merged::Max)).filter(|_| !spans_files);
            band = spread.map(Band::Spread).or(extremes.map(|(min, max)| Band::Extremes(min, max)));
            hidden.extend(
                spread.into_iter().chain(extremes.into_iter().flat_map(<[usize; 2]>::from)),
            );
        }
        drawn.push((field, band));
    }
    let is_count = |field| matches!(measure(field), Measure::Count | Measure::Missing);
    let only_counts = (0..fields.len()).all(is_count);
    drawn.retain(|&(field, _)| (only_counts || !is_count(field)) && !hidden.contains(&field));
    drawn
}

/// Whether the only key is the file or its folder.
fn is_by_path(request: &StatsRequest) -> bool {
    let mut stated = request.keys.0.iter().filter(|key| key.is_stated);
    stated.next().is_some_and(|key| matches!(key.kind, KeyKind::File | KeyKind::Dir))
        && stated.next().is_none()
}

impl Chart<'_> {
    fn add(&mut self, group: &SpooledGroup) {
        let line =
            self.lines.insert_full(self.request.keys.label(&group.keys[..self.horizontal])).0;
        if line >= MAX_CURVES {
            return;
        }
        self.points.resize(
            self.points.len().max(line + 1),
            vec![LinePoints::default(); self.subjects.len()],
        );
        let x = match group.keys[self.horizontal] {
            Value::Text(text) => self.ticks.insert_full(text.to_owned()).0 as f64,
            Value::Count(count) => count as f64,
            Value::Number(number) => number,
            Value::Time(time, _) => time.seconds_since_1970(),
            Value::Missing => return,
        };
        for (subject, line) in self.subjects.iter().zip(&mut self.points[line]) {
            let Some(values) = group.values(subject.column) else {
                line.points.push([x, f64::NAN, f64::NAN, f64::NAN]);
                continue;
            };
            let y = values[subject.field];
            line.points.push(match subject.band {
                Some(Band::Spread(spread)) => [x, y, y - values[spread], y + values[spread]],
                Some(Band::Extremes(min, max)) => [x, y, values[min], values[max]],
                None => [x, y, y, y],
            });
            line.shown = line.points.len();
        }
    }

    /// Puts texts in natural order, and each line's points in the order of the axis. Lines may have
    /// met them in different orders.
    fn sort_ticks(&mut self) {
        let as_met = self.ticks.clone();
        if matches!(self.request.keys.0[self.horizontal].kind, KeyKind::Value(_)) {
            self.ticks.sort_by_cached_key(|text| natural_key(text.as_ref()));
        }
        for line in self.points.iter_mut().flatten() {
            line.points.truncate(line.shown);
            for [x, ..] in line.points.iter_mut().filter(|_| !as_met.is_empty()) {
                *x = self.ticks.get_index_of(&as_met[*x as usize]).unwrap_or(0) as f64;
            }
            line.points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        }
    }

    fn panel(&self, matrix: &StatsMatrix, subject: usize) -> Panel {
        let (request, Subject { column, field, band }) = (self.request, self.subjects[subject]);
        let (fields, key) = (request.fields(), &request.keys.0[self.horizontal]);
        let name = &fields[field].name;
        let short = |field: usize| fields[field].name.rsplit('_').next().unwrap_or_default();
        let shown = match band {
            Some(Band::Spread(spread)) => format!("{name} ± {}", short(spread)),
            Some(Band::Extremes(..)) => format!("{name}, min to max"),
            None => name.clone(),
        };
        let curve = |(label, lines): (&String, &Vec<LinePoints>)| {
            let part =
                |index: usize| lines[subject].points.iter().map(|point| point[index]).collect();
            let label = if self.horizontal == 0 { &shown } else { label };
            Curve {
                label: label.clone(),
                x: part(0),
                y: part(1),
                band: band.map(|_| (part(2), part(3))),
                is_scattered: false,
            }
        };
        let axis = request.axis.as_ref().filter(|_| key.kind == KeyKind::Value(KeySource::Axis));
        Panel {
            title: format!("{}: {shown}", matrix.columns[column].0),
            x_label: axis.unwrap_or(&key.name).clone(),
            y_label: name.clone(),
            x_is_time: matches!(matrix.key_types[self.horizontal], ScalarType::Time(_)),
            log_x: request.log.is_some_and(LogAxes::has_x) && self.ticks.is_empty(),
            log_y: request.log.is_some_and(LogAxes::has_y),
            is_detailed: request.log.is_some()
                || !(request.lines_up_rows || is_by_path(request) && band.is_none()),
            tick_names: self.ticks.iter().cloned().collect(),
            series: self.lines.iter().zip(&self.points).map(curve).collect(),
            curves_left_out: self.lines.len().saturating_sub(MAX_CURVES),
        }
    }
}
