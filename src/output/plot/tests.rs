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
        for scale in [Scale::Linear, Scale::Log] {
            let axis = Axis::covering(ends.into_iter(), scale, 0.03);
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
                [Histogram { title: String::new(), edges: vec![a, b], counts: vec![u64::MAX] }];
            let svg =
                chart_svg(&[panel(false), panel(true)], None) + &histogram_svg(&histogram, None);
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
    let svg =
        histogram_svg(&[Histogram { title: String::new(), edges, counts: vec![1; 100_000] }], None);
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
    let panel = Panel { series: vec![Curve::default(); 11], ..Panel::default() };
    let svg = chart_svg(&vec![panel; MAX_PANELS + 8], Some("8 left out."));
    assert!(svg.contains(">8 left out."));
    assert_eq!(svg.matches(">3 series left out<").count(), 12);
    assert!(chart_svg(&[], None).contains("nothing to plot"));
}

#[test]
fn bars_fill_the_width_and_show_a_lone_value() {
    let edges = [-0.1, 1e-17, 0.1, 0.2, 0.30000000000000004];
    let text = histogram_bars(
        &Histogram { title: "x\x1b".into(), edges: edges.into(), counts: vec![1, 1000, 0, 550] },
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
