//! Checks ticks, escaping and the size of plots, on awkward values.

use super::axis::{Axis, Scale};
use super::*;

const AWKWARD: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    1.0 + f64::EPSILON,
    -3.5,
    5e-324,
    1e-323,
    1e-300,
    1.7e9,
    1.7e9 + 0.001,
    1e300,
    f64::MAX,
    f64::MIN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

fn curve(y: Vec<f64>) -> Panel {
    let x = (0..y.len()).map(|index| index as f64).collect();
    Panel { series: vec![Curve { x, y, ..Curve::default() }], ..Panel::default() }
}

fn labels(low: f64, high: f64, scale: Scale) -> (String, Option<f64>) {
    let ticks = Axis::covering([low, high].into_iter(), scale, 0.0).ticks(6);
    let labels: Vec<_> = ticks.marks.into_iter().map(|(_, label)| label).collect();
    (labels.join(" "), ticks.offset)
}

/// The data of the paths that are drawn in the first curve's colour.
fn drawn(svg: &str) -> Vec<&str> {
    let paths = svg.lines().filter(|line| line.contains(figure::COLOURS[0]));
    paths.map(|path| path.split('"').nth_back(1).unwrap()).collect()
}

#[test]
fn ticks_are_round() {
    assert_eq!(labels(-0.11, 0.35, Scale::Linear).0, "-0.1 0 0.1 0.2 0.3");
    assert_eq!(labels(0.0, 2.0, Scale::Whole).0, "0 1 2");
    assert_eq!(labels(0.0, 7e-9, Scale::Linear).0, "0 2e-9 4e-9 6e-9");
    assert_eq!(labels(0.5, 30.0, Scale::Log).0, "0.5 1 2 5 10 20");
    assert_eq!(labels(1e-5, 1e7, Scale::Log).0, "1e-4 0.01 1 100 10000 1e6");
    assert_eq!(labels(1.7e9, 1.7e9 + 3.5, Scale::Linear), ("0 1 2 3".into(), Some(1.7e9)));
}

#[test]
fn any_range_has_a_few_distinct_ticks() {
    let mut rng = fastrand::Rng::with_seed(3);
    let awkward = AWKWARD.iter().flat_map(|&a| AWKWARD.map(|b| [a, b]));
    let random = (0..2000).map(|_| {
        let bits = rng.u64(..);
        [bits, bits.wrapping_add(rng.u64(..) >> rng.u32(0..64))].map(f64::from_bits)
    });
    for ends in awkward.chain(random) {
        for (scale, detailed) in [(Scale::Linear, false), (Scale::Log, false), (Scale::Log, true)] {
            let axis = Axis::covering(ends.into_iter(), scale, 0.03).detailed(detailed);
            let marks = axis.ticks(7).marks;
            assert!((2..=9).contains(&marks.len()), "{axis:?}: {marks:?}");
            for pair in marks.windows(2) {
                let apart = axis.fraction(pair[0].0) < axis.fraction(pair[1].0);
                assert!(apart && pair[0].1 != pair[1].1, "{axis:?}: {marks:?}");
            }
        }
    }
}

#[test]
fn any_values_give_finite_coordinates() {
    for a in AWKWARD {
        for b in AWKWARD {
            let values = vec![a, b];
            let band = Some((values.clone(), vec![b, a]));
            let series = vec![Curve { x: values.clone(), y: values, band, ..Curve::default() }];
            let panel =
                |log| Panel { log_x: log, log_y: log, series: series.clone(), ..Panel::default() };
            let histogram =
                [Histogram { edges: vec![a, b], counts: vec![u64::MAX], ..Histogram::default() }];
            let detailed = Panel { is_detailed: true, ..panel(true) };
            let timed = Panel { x_is_time: true, ..panel(false) };
            let logarithmic = [Histogram { log_x: true, log_y: true, ..histogram[0].clone() }];
            let svg = chart_svg(&[panel(false), panel(true), detailed, timed], None)
                + &histogram_svg(&histogram, None)
                + &histogram_svg(&logarithmic, None);
            assert!(
                !svg.contains("NaN") && !svg.replace("infinite", "").contains("inf"),
                "{a} {b}"
            );
            assert_eq!(histogram_bars(&histogram[0], 80).lines().count(), 2);
        }
    }
}

#[test]
fn missing_values_break_the_line_and_are_counted() {
    let svg = chart_svg(&[curve(vec![1.0, 2.0, f64::NAN, 3.0, f64::INFINITY, 4.0, 5.0])], None);
    assert_eq!(drawn(&svg)[0].matches('M').count(), 3);
    assert!(svg.contains(">2 missing or infinite<"));
}

#[test]
fn dense_data_stays_small_and_keeps_its_outlier() {
    let mut y = vec![0.0; 100_000];
    y[54_321] = 1.0;
    let tick_names = (0..y.len()).map(|index| format!("data/r{index}")).collect();
    let svg = chart_svg(&[Panel { tick_names, ..curve(y) }], None);
    assert!(svg.len() < 50_000 && svg.contains(">r0<"));
    let heights = drawn(&svg)[0].trim_matches(['M', 'z']).split(' ').skip(1).step_by(2);
    assert_eq!(heights.filter(|height| height.parse::<f64>().unwrap() < 100.0).count(), 1);

    let edges: Vec<_> = (0..=100_000).map(f64::from).collect();
    let svg = histogram_svg(
        &[Histogram { edges, counts: vec![1; 100_000], ..Histogram::default() }],
        None,
    );
    assert!(svg.len() < 50_000);
}

#[test]
fn text_stays_text() {
    let text = "<a>&\x01\u{ffff}".to_owned();
    let series = vec![Curve { label: text.clone(), ..Curve::default() }];
    let (title, x_label, y_label) = (text.clone(), text.clone(), text.clone());
    let panel =
        Panel { title, x_label, y_label, tick_names: vec![text], series, ..Panel::default() };
    assert_eq!(chart_svg(&[panel], None).matches(r">&lt;a&gt;&amp;\x01\u{ffff}<").count(), 5);
}

#[test]
fn says_what_is_left_out() {
    let panel = Panel {
        series: vec![Curve::default(); MAX_CURVES + 1],
        curves_left_out: 2,
        ..Panel::default()
    };
    let svg = chart_svg(&vec![panel; MAX_PANELS + 8], Some("8 left out."));
    assert!(svg.contains(">8 left out."));
    assert_eq!(svg.matches(">3 series left out<").count(), 12);
    assert!(chart_svg(&[], None).contains("nothing to plot"));
}

#[test]
fn bars_fill_the_width_and_show_a_lone_value() {
    let edges = [-0.1, 1e-17, 0.1, 0.2, 0.30000000000000004];
    let text = histogram_bars(
        &Histogram {
            title: "x\x1b".into(),
            edges: edges.into(),
            counts: vec![1, 1000, 0, 550],
            ..Histogram::default()
        },
        29,
    );
    let expected = [
        r"x\x1b",
        "-0.1 to    0     1 ▏",
        "   0 to  0.1  1000 ██████████",
        " 0.1 to  0.2     0",
        " 0.2 to  0.3   550 █████▌",
    ];
    assert_eq!(text.lines().collect::<Vec<_>>(), expected);
}

fn seconds(time: &str) -> f64 {
    format!("{time}Z").parse::<jiff::Timestamp>().unwrap().as_millisecond() as f64 / 1e3
}

/// The labels of a time axis, each with its caption in brackets.
fn time_labels(from: &str, to: &str, scale: Scale) -> String {
    let ticks = Axis::covering([from, to].map(seconds).into_iter(), scale, 0.01).ticks(5);
    let label = |(at, label): &(f64, String)| match ticks.captions.iter().find(|it| it.0 == *at) {
        Some((_, caption)) => format!("{label} [{caption}]"),
        None => label.clone(),
    };
    ticks.marks.iter().map(label).collect::<Vec<_>>().join(", ")
}

/// The points of path data that has only lines.
fn points(data: &str) -> Vec<(f64, f64)> {
    let numbers = data.split(['M', 'z', ' ']).filter_map(|number| number.parse().ok());
    numbers.collect::<Vec<_>>().chunks(2).map(|point| (point[0], point[1])).collect()
}

fn labelled(labels: impl Iterator<Item = String>) -> Panel {
    let curve = |label| Curve { label, x: vec![0.0, 1.0], y: vec![0.0, 1.0], ..Curve::default() };
    Panel { series: labels.map(curve).collect(), ..Panel::default() }
}

#[test]
fn time_ticks_follow_the_calendar_and_name_each_date_once() {
    for (from, to, expected) in [
        ("1958-03-01T00:00", "2024-01-01T00:00", "1960, 1980, 2000, 2020"),
        ("2016-09-10T00:00", "2017-08-01T00:00", "Oct [2016], Jan [2017], Apr, Jul"),
        ("2024-02-10T00:00", "2024-03-10T00:00", "Feb 15 [2024], Feb 22, Mar 1, Mar 8"),
        ("1969-12-31T17:00", "1970-01-01T09:00", "18:00 [1969-12-31], 00:00 [1970-01-01], 06:00"),
        (
            "2024-01-05T10:00:50",
            "2024-01-05T10:01:10",
            "10:00:50 [2024-01-05], 10:00:55, 10:01:00, 10:01:05, 10:01:10",
        ),
        (
            "2024-01-05T10:00:00.01",
            "2024-01-05T10:00:00.13",
            "10:00:00.05 [2024-01-05], 10:00:00.10",
        ),
    ] {
        assert_eq!(time_labels(from, to, Scale::Time), expected);
    }
    let day = "2024-01-01T00:00";
    assert_eq!(time_labels(day, day, Scale::Date), "Dec 31 [2023], Jan 1 [2024], Jan 2");
}

#[test]
fn any_span_of_time_has_a_few_ticks_that_stand_apart() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let start = (rng.f64() - 0.5) * 1.8e10;
        let ends = [start, start + 10f64.powf(rng.f64() * 16.0 - 6.0)];
        let dates = ends.map(|time| (time / calendar::DAY).floor() * calendar::DAY);
        for (ends, scale) in [(ends, Scale::Time), (dates, Scale::Date)] {
            let (axis, intervals) =
                (Axis::covering(ends.into_iter(), scale, 0.03), rng.usize(4..12));
            let marks = axis.ticks(intervals).marks;
            assert!((2..=intervals + 2).contains(&marks.len()), "{axis:?}: {marks:?}");
            for pair in marks.windows(2) {
                let apart = axis.fraction(pair[1].0) - axis.fraction(pair[0].0);
                assert!(apart * intervals as f64 > 0.75, "{axis:?}: {marks:?}");
                assert_ne!(pair[0].1, pair[1].1);
            }
        }
    }
}

#[test]
fn a_detailed_log_axis_suits_its_range() {
    let ticks = |low, high| {
        Axis::covering([low, high].into_iter(), Scale::Log, 0.0).detailed(true).ticks(7)
    };
    let values = |low, high| ticks(low, high).marks.iter().map(|it| it.0).collect::<Vec<_>>();
    assert_eq!(values(0.9, 4.5), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(values(1e-20, 1e10), [1e-20, 1e-15, 1e-10, 1e-5, 1.0, 1e5, 1e10]);
    assert_eq!((ticks(1e-20, 1e10).minor.len(), ticks(1.0, 1000.0).minor.len()), (31, 24));
}

#[test]
fn a_log_axis_counts_what_it_leaves_out_and_clips_a_band() {
    let mut panel = Panel { log_y: true, ..curve(vec![0.0, -1.0, 1.0, 10.0]) };
    panel.series[0].band = Some((vec![-1.0, -2.0, -1.0, 0.0], vec![0.0, 0.0, 3.0, 20.0]));
    let svg = chart_svg(&[panel], None);
    assert!(svg.contains(">2 missing or off the scale<"));
    let heights: Vec<_> = points(drawn(&svg)[0]).iter().map(|point| point.1).collect();
    assert!(matches!(heights[..], [a, b, 452.0, 452.0] if b < a && a < 452.0), "{heights:?}");
}

#[test]
fn a_point_that_is_left_out_does_not_stretch_the_other_axis() {
    let svg = |first| chart_svg(&[Panel { log_x: true, ..curve(vec![first, 1.0, 2.0]) }], None);
    assert_eq!(svg(1e6), svg(1.5));
}

#[test]
fn a_lone_point_has_an_error_bar_only_in_a_detailed_panel() {
    let mut panel = curve(vec![2.0]);
    panel.series[0].band = Some((vec![1.0], vec![3.0]));
    let bar = "M480.0 440.2V47.8M476.0 440.2h8M476.0 47.8h8";
    assert!(!chart_svg(&[panel.clone()], None).contains(bar));
    assert!(chart_svg(&[Panel { is_detailed: true, ..panel }], None).contains(bar));
}

#[test]
fn a_dense_line_crosses_a_gap_from_point_to_point() {
    // Two bursts swing between -1 and 1, but both are at 0 beside the gap.
    let x: Vec<_> = (0..2000).map(|at| f64::from(at / 1000) + f64::from(at) * 1e-9).collect();
    let mut y: Vec<_> = (0..2000).map(|at| if at % 4 == 0 { -1.0 } else { 1.0 }).collect();
    y[999..=1000].fill(0.0);
    let crossings = |y: &[f64]| {
        let series = vec![Curve { x: x.clone(), y: y.to_vec(), ..Curve::default() }];
        let svg = chart_svg(&[Panel { series, ..Panel::default() }], None);
        let runs = drawn(&svg).into_iter().take(2).flat_map(|path| path.split('M')).map(points);
        let steps =
            runs.flat_map(|run| run.windows(2).map(|it| (it[0], it[1])).collect::<Vec<_>>());
        steps.filter(|(a, b)| (a.0 - b.0).abs() > 1.0).map(|(a, b)| (a.1, b.1)).collect::<Vec<_>>()
    };
    assert_eq!(crossings(&y), [(244.0, 244.0); 3]);
    y[999] = f64::NAN;
    assert_eq!(crossings(&y), []);
}

#[test]
fn every_curve_has_its_own_colour() {
    for count in 1..=MAX_CURVES {
        let colours: std::collections::HashSet<_> =
            legend::Pen::set(count).map(|pen| pen.colour).collect();
        assert_eq!(colours.len(), count);
    }
}

#[test]
fn a_large_legend_is_shared_and_stays_under_the_panels() {
    let path = |at| format!("/data/<cells>/cell{at:02}/{}/cycles.csv", "long".repeat(30));
    let panel = labelled((0..MAX_CURVES).map(path));
    let svg = chart_svg(&[panel.clone(), panel.clone()], None);
    let number = |line: &str, at| line.split('"').nth(at).unwrap().parse::<f64>().unwrap();
    let (width, height) = (number(&svg, 3), number(&svg, 5));
    let entries: Vec<_> = svg.lines().filter(|line| line.ends_with("cycles.csv</text>")).collect();
    assert_eq!((entries.len(), svg.matches(">/data/&lt;cells&gt;/<").count()), (MAX_CURVES, 1));
    for (at, entry) in entries.iter().enumerate() {
        let label = entry.split(['>', '<']).nth(2).unwrap();
        assert!(label.starts_with(&format!("cell{at:02}/")), "{label}");
        assert!(number(entry, 1) + figure::text_width(label) < width);
        assert!((370.0..height).contains(&number(entry, 3)));
    }
    assert!(!svg.contains("<cells>"));

    let other = labelled((1..10).map(path));
    assert_eq!(
        chart_svg(&[panel, other], None).matches("cycles.csv</text>").count(),
        MAX_CURVES + 9
    );
}

#[test]
fn a_log_histogram_clips_the_bin_at_zero_and_counts_those_below() {
    let (edges, counts) = (vec![-1.0, 1e-17, 1.0, 10.0, 100.0], vec![7, 1000, 0, 1]);
    let histogram = Histogram { edges, counts, log_x: true, log_y: true, ..Histogram::default() };
    let svg = histogram_svg(&[histogram], None);
    assert!(svg.contains(">n = 1008, 7 off the scale<"));
    let bars = drawn(&svg)[0];
    assert!(bars.starts_with("M88.5 ") && bars.matches('M').count() == 2, "{bars}");
}
