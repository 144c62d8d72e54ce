//! Holds the columns of a model to examples, and its slopes to differences of its values.

use super::*;
use crate::cancel::Cancel;
use crate::expr::functions::{Function, FunctionSignature};
use crate::isa::Isa;

fn compile(model: &str, starts: &[&str], job: &mut Expressions) -> Result<Model> {
    let starts: Vec<_> = starts.iter().map(|start| start.to_string()).collect();
    Model::new(ModelText { model, starts: &starts, ..ModelText::default() }, job)
}

#[test]
fn the_largest_parts_without_a_parameter_become_columns() {
    for (model, columns) in [
        ("y ~ a * x + a / x", &["y", "x"][..]),
        ("log(y) ~ a * 2 * pi * gain", &["log(y)"]),
        ("y ~ (x + 1) * (z - 2) * a", &["y", "(x + 1) * (z - 2)"]),
        ("y ~ ((+x + 1) * z) ^ a - -(x)", &["y", "(+x + 1) * z", "-(x)"]),
        (
            "col('a ~ b') ~ a * col('t (s)') + number(meta('A'))",
            &["col('a ~ b')", "col('t (s)')", "number(meta('A'))"],
        ),
        ("y ~ if(State == 'D', a, max(x)) + max(x, a)", &["y", "State == 'D'", "max(x)", "x"]),
        ("y ~ a * (Time - first(Time)) + lag(y, 2)", &["y", "Time - first(Time)", "lag(y, 2)"]),
    ] {
        let mut job = Expressions { params: vec![("gain".into(), 2.0)], ..Expressions::default() };
        assert_eq!(compile(model, &["a = 1"], &mut job).unwrap().columns, columns, "{model}");
        assert_eq!(job.expressions, columns);
    }
}

#[test]
fn a_definition_stays_with_the_files_unless_it_uses_a_parameter() {
    let expressions = ["u = x / 2", "v = u - a * z"].map(String::from).into();
    let mut job = Expressions { expressions, ..Expressions::default() };
    let model = compile("y ~ v * u", &["a = mean(u * u)"], &mut job).unwrap();
    assert_eq!(job.expressions, ["u = x / 2", "y", "u", "z", "u * u"]);
    assert_eq!((job.definitions, model.columns_read), (Some(1), 3));
}

#[test]
fn starts_take_statistics_of_the_group_and_see_earlier_starts() {
    let starts = ["a = mean(y)", "b = max(abs(y - a)) + argmax(y)", "c = x"];
    let mut job = Expressions { axis: Some("x".into()), ..Expressions::default() };
    let model = compile("y ~ a + b * x + c", &starts, &mut job).unwrap();
    let group = GroupRows { values: &[1.0, 8.0, 3.0, 10.0, 20.0, 30.0], rows: 3 };
    let found = Evaluator::new(Isa::best()).starts(&model, group, 1 << 20, &Cancel::default());
    assert_eq!(found.unwrap(), [4.0, 24.0, 10.0]);
}

/// The slopes along `a` and `b`, and the residual, of one row.
fn evaluate(model: &Model, x: f64, parameters: [f64; 2]) -> Vec<f64> {
    let mut evaluator = Evaluator::new(Isa::best());
    let terms = evaluator.shared_terms(model, &parameters).to_vec();
    let value = |column: &String| match column.as_str() {
        "y" => 0.0,
        "x" => x,
        "x / 3" => x / 3.0,
        other => panic!("no value for {other}"),
    };
    let values: Vec<_> = model.columns.iter().map(value).collect();
    evaluator.residuals(model, &terms, GroupRows { values: &values, rows: 1 }, 0..1).values().into()
}

#[test]
fn the_slopes_of_every_function_match_its_differences() {
    let arguments = ["a * x", "b - x / 3", "a * b + x"];
    let calls = FunctionSignature::all().filter_map(|signature| {
        let count = match signature.function {
            Function::Rowwise(op) => op.arity(),
            Function::Extreme(..) | Function::Floor => 2,
            _ => return None,
        };
        Some(format!("{}({})", signature.name(), arguments[..count].join(", ")))
    });
    let operators =
        ["+", "-", "*", "/", "%", "^", "<", "and"].map(|op| format!("(a * x) {op} (b - x / 3)"));
    let others =
        ["-a", "(a - x) ^ 2", "(a * x) ^ 3", "x ^ a", "abs(x - a)", "if(x < a, b, sqrt(x - a))"];
    let mut rng = fastrand::Rng::with_seed(1);
    for formula in calls.chain(operators).chain(others.map(String::from)) {
        let text = format!("y ~ ({formula}) * x + a + b");
        let model = compile(&text, &["a = 1", "b = 1"], &mut Expressions::default()).unwrap();
        for _ in 0..50 {
            let [x, a, b] = [(); 3].map(|()| 0.4 + 0.5 * rng.f64());
            let (slopes, step) = (evaluate(&model, x, [a, b]), 1e-6);
            for (slope, [along_a, along_b]) in slopes.into_iter().zip([[step, 0.0], [0.0, step]]) {
                let at =
                    |sign: f64| evaluate(&model, x, [a + sign * along_a, b + sign * along_b])[2];
                let difference = (at(1.0) - at(-1.0)) / (2.0 * step);
                let is_close = (slope - difference).abs() < 1e-6 * slope.abs().max(1.0);
                assert!(is_close, "{formula} at {x}, {a}, {b}: {slope}, not {difference}");
            }
        }
    }
}

#[test]
fn a_power_of_zero_has_no_slope_along_its_exponent() {
    let model = compile("y ~ b * x ^ a + a", &["a = 1", "b = 1"], &mut Expressions::default());
    assert_eq!(evaluate(&model.unwrap(), 0.0, [0.5, 2.0]), [1.0, 0.0, 0.5]);
}

#[test]
fn a_model_whose_slopes_are_too_many_is_refused() {
    let starts: Vec<_> = (0..64).map(|index| format!("p{index} = 1")).collect();
    let sum =
        (0..64).map(|index| format!("p{index} * x ^ {index}")).collect::<Vec<_>>().join(" + ");
    let chain = (1..5000).map(|index| format!("u{index} = sin(u{})", index - 1));
    let expressions = [format!("u0 = {sum}")].into_iter().chain(chain).collect();
    let mut job = Expressions { expressions, ..Expressions::default() };
    let model = Model::new(
        ModelText { model: "y ~ u4999", starts: &starts, ..ModelText::default() },
        &mut job,
    );
    assert!(model.err().unwrap().to_string().contains("past the limit of 200000 terms"));
}
