//! Holds the sums to their definition, and the solver to what a minimum must satisfy.

use std::sync::Arc;

use fastrand::Rng;

use super::sums::place;
use super::*;
use crate::expr::{Evaluator, Expressions, GroupRows, ModelText};
use crate::isa::Isa;

/// Its parameters are `p0`, `p1` and so on.
fn model(text: &str, count: usize) -> Model {
    let starts: Vec<_> = (0..count).map(|index| format!("p{index} = 0")).collect();
    let text = ModelText { model: text, starts: &starts, ..ModelText::default() };
    Model::new(text, &mut Expressions::default()).unwrap()
}

/// The plain twin of `Summer`: one row and one sum at a time.
fn plain_sums(model: &Model, values: &[f64], group: GroupRows) -> Vec<f64> {
    let mut evaluator = Evaluator::new(Isa::available()[0]);
    let terms = evaluator.shared_terms(model, values).to_vec();
    let mut sums = vec![0.0; sum_count(model.parameters)];
    for chunk in chunks(group.rows) {
        let mut lanes = vec![[0.0; 8]; sums.len()];
        for row in chunk {
            let mut found =
                evaluator.residuals(model, &terms, group, row..row + 1).values().to_vec();
            found[..model.parameters].iter_mut().filter(|it| it.is_nan()).for_each(|it| *it = 0.0);
            for (i, j) in (0..found.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let lane = &mut lanes[place(i, j)][row % 8];
                *lane = found[i].mul_add(found[j], *lane);
            }
        }
        for (sum, [a, b, c, d, e, f, g, h]) in sums.iter_mut().zip(lanes) {
            *sum += ((a + e) + (c + g)) + ((b + f) + (d + h));
        }
    }
    sums
}

#[test]
fn sums_match_their_plain_twin_on_every_instruction_set() {
    let mut rng = Rng::with_seed(1);
    for count in 1..=10 {
        // At x = 0 the slope of the root has no value.
        let terms = (1..count).map(|index| format!(" + sin(p{index} * x + {index})"));
        let model = model(&format!("y ~ sqrt(p0 * x){}", terms.collect::<String>()), count);
        for rows in [1, 8, rng.usize(9..300), rng.usize(1025..2500)] {
            let mut data: Vec<_> = (0..2 * rows).map(|_| rng.f64()).collect();
            data[rows + rng.usize(..rows)] = 0.0;
            let values: Vec<_> = (0..count).map(|_| rng.f64()).collect();
            let group = GroupRows { values: &data, rows };
            let expected = plain_sums(&model, &values, group);
            for isa in Isa::for_tests() {
                let mut found = vec![f64::NAN; expected.len()];
                Summer::new(isa).group(&model, &values, group, &mut found);
                assert_eq!(found, expected, "{count} parameters and {rows} rows on {isa:?}");
            }
        }
    }
}

#[test]
fn chunks_cover_the_rows_in_whole_lanes_and_are_never_many() {
    for rows in [1, 1024, 1025, 1 << 20, (1 << 20) + 1, 987_654_321] {
        let chunks: Vec<_> = chunks(rows).collect();
        assert!(chunks.len() <= 1024 && chunks.iter().all(|chunk| chunk.start % 8 == 0));
        assert_eq!(chunks.iter().map(|chunk| chunk.len()).sum::<usize>(), rows);
    }
}

fn solve(problem: &Arc<FitProblem>, group: GroupRows, start: &[f64]) -> (Ending, Vec<f64>) {
    let mut solution = [&[0.0; FitRecord::VALUES], start, start].concat();
    let (mut solver, mut summer) = (Solver::new(problem.clone()), Summer::new(Isa::best()));
    solver.begin(group.rows, &solution);
    loop {
        let (values, sums) = solver.trial();
        summer.group(&problem.model, values, group, sums);
        if let Some(ending) = solver.advance() {
            solver.finish(ending, &mut solution);
            let ending = Ending::from_repr(solution[0] as usize).unwrap();
            return (ending, solution[FitRecord::VALUES..][..start.len()].to_vec());
        }
    }
}

/// At a minimum, the gradient vanishes along each parameter, or else pushes it against its bound.
#[test]
fn bounded_fits_end_where_no_move_within_the_bounds_gains() {
    let (mut rng, rows, mut held) = (Rng::with_seed(2), 40, 0);
    for round in 0..300 {
        let mut bound = || [-rng.f64(), rng.f64()];
        let problem = Arc::new(FitProblem {
            model: model("y ~ p0 + x * (p1 + x * (p2 + x * sinh(p3)))", 4),
            bounds: vec![bound(), bound(), bound(), bound()],
            max_iterations: 200,
        });
        let data: Vec<_> = (0..2 * rows).map(|_| 2.0 * rng.f64() - 0.5).collect();
        let group = GroupRows { values: &data, rows };
        let start: Vec<_> =
            problem.bounds.iter().map(|ends| [ends[0], ends[1], 0.0][rng.usize(..3)]).collect();
        let (ending, values) = solve(&problem, group, &start);
        assert_eq!(ending, Ending::Converged, "round {round}");
        let sums = plain_sums(&problem.model, &values, group);
        for (i, (&value, &[low, high])) in values.iter().zip(&problem.bounds).enumerate() {
            let cosine = sums[place(4, i)] / (sums[place(i, i)] * sums[place(4, 4)]).sqrt();
            let is_held = (value == low && cosine > 0.0) || (value == high && cosine < 0.0);
            assert!(
                (low..=high).contains(&value) && (is_held || cosine.abs() < 1e-6),
                "round {round}"
            );
            held += usize::from(is_held);
        }
    }
    assert!(held > 100);
}

#[test]
fn the_units_of_the_data_do_not_matter() {
    let problem = Arc::new(FitProblem {
        model: model("y ~ p0 * exp(-(x / p1))", 2),
        bounds: vec![[f64::NEG_INFINITY, f64::INFINITY]; 2],
        max_iterations: 200,
    });
    for (height, time) in [(1.0, 1.0), (1e-60, 1e40), (1e90, 1e-30)] {
        let xs = (0..20).map(|row| f64::from(row) / 4.0);
        let data: Vec<_> = xs
            .clone()
            .map(|x| 3.0 * height * (-x / 2.0).exp())
            .chain(xs.map(|x| x * time))
            .collect();
        for first in [height, height * 1e3] {
            let (ending, values) =
                solve(&problem, GroupRows { values: &data, rows: 20 }, &[first, time]);
            assert_eq!(ending, Ending::Converged, "{height} from {first}: {values:?}");
            assert!(
                (values[0] / height - 3.0).abs() < 1e-12 && (values[1] / time - 2.0).abs() < 1e-12
            );
        }
    }
}

/// Wide units that overlap make the matrix singular to rounding, while there is still much to gain.
#[test]
fn a_nearly_singular_network_goes_on_to_beat_a_constant() {
    let (units, rows) = (10, 200);
    let unit = |k| format!(" + p{} * tanh(p{} * (x - p{}))", 3 * k + 1, 3 * k + 2, 3 * k + 3);
    let problem = Arc::new(FitProblem {
        model: model(&format!("y ~ p0{}", (0..units).map(unit).collect::<String>()), 3 * units + 1),
        bounds: vec![[f64::NEG_INFINITY, f64::INFINITY]; 3 * units + 1],
        max_iterations: 40,
    });
    let xs = (0..rows).map(|row| row as f64 / 2.0);
    let ys = xs.clone().map(|x| 3.0 * (-((x - 35.0) / 7.0).powi(2)).exp() + 0.01 * x);
    let data: Vec<_> = ys.clone().chain(xs).collect();
    let (group, mean) = (GroupRows { values: &data, rows }, ys.clone().sum::<f64>() / rows as f64);
    for width in [0.02, 0.03, 0.05, 0.1] {
        let start = (0..units).flat_map(|k| [0.1, width, 10.0 * k as f64 + 5.0]);
        let (_, values) =
            solve(&problem, group, &[1.0].into_iter().chain(start).collect::<Vec<_>>());
        let rss = plain_sums(&problem.model, &values, group).pop().unwrap();
        assert!(rss < ys.clone().map(|y| (y - mean).powi(2)).sum(), "{width}: {rss}");
    }
}
