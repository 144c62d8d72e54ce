//! The options of `fit`, checked.

use std::sync::Arc;

use crate::data::{Precision, ValueType, number_or_duration};
use crate::expr::{Model, ModelText, parameter_names};
use crate::fit::{FitProblem, MOST_PARAMETERS};
use crate::output::{Heading, check_names};
use crate::pipeline::Plan;
use crate::problem::{Message, OptionName, Result, message, refuse};
use crate::spec::{ComputeOptions, FitOptions};
use crate::task::keys::Keys;

/// A device cannot be interrupted in the middle of a batch.
const MOST_ITERATIONS: usize = 1_000_000;

#[derive(Clone)]
pub(crate) struct FitRequest {
    pub(super) options: FitOptions,
    pub keys: Keys,
    pub(super) names: Vec<String>,
    /// A merge has none, since its fits are done.
    pub(super) problem: Option<Arc<FitProblem>>,
}

impl FitRequest {
    pub fn new(options: &FitOptions, compute: &ComputeOptions) -> Result<Self> {
        if options.model.is_none() {
            return refuse(message!("a fit needs {}", OptionName::Model.with("y ~ a * x + b")));
        }
        let names = parameter_names(&options.start)?;
        if !(1..=MOST_PARAMETERS).contains(&names.len()) {
            let start = OptionName::Start.with("NAME=EXPR");
            return refuse(message!(
                "a fit has from 1 to {MOST_PARAMETERS} parameters, each with its {}",
                start
            ));
        }
        if !(1..=MOST_ITERATIONS).contains(&options.max_iterations) {
            let option = OptionName::MaxIterations;
            return refuse(message!("{} must be from 1 to {MOST_ITERATIONS}", option));
        }
        let by_default = if compute.segment.is_some() { "file,segment" } else { "file" };
        let keys = Keys::new(options.by.as_deref().unwrap_or(by_default), compute)?;
        let request = Self { options: options.clone(), keys, names, problem: None };
        let fields = request.fields();
        check_names(request.keys.names().chain(fields.iter().map(|(name, _)| name.as_str())))?;
        Ok(request)
    }

    /// Compiles the model, and has `plan` compute the columns that it reads.
    pub fn prepare(&mut self, plan: &mut Plan) -> Result<()> {
        let unsuitable = [
            (Message::from(OptionName::Columns), !plan.expressions.columns.is_empty()),
            (OptionName::Precision.with("f32").into(), plan.read.precision == Precision::F32),
            (OptionName::FastMath.into(), plan.engine.fast_math),
            (OptionName::Kernel.into(), plan.has_kernel()),
            ("a transform".into(), plan.transform.is_some()),
        ];
        if let Some((option, _)) = unsuitable.into_iter().find(|(_, is_given)| *is_given) {
            return refuse(message!(
                "a fit takes its columns from {} and computes them exactly: drop {}",
                OptionName::Model,
                option
            ));
        }
        let FitOptions { model, start, sigma, max_iterations, plot, .. } = &self.options;
        let model = model.as_deref().unwrap_or_default();
        let text =
            ModelText { model, starts: start, sigma: sigma.as_deref(), is_drawn: plot.is_some() };
        self.problem = Some(Arc::new(FitProblem {
            model: Model::new(text, &mut plan.expressions)?,
            bounds: self.bounds()?,
            max_iterations: *max_iterations as u32,
        }));
        Ok(())
    }

    fn bounds(&self) -> Result<Vec<[f64; 2]>> {
        let mut bounds = vec![None; self.names.len()];
        for text in &self.options.bound {
            let given = OptionName::Bound.with(text);
            let Some((name, [low, high])) = parse_bound(text) else {
                let (form, open) =
                    (OptionName::Bound.with("NAME=LOW:HIGH"), OptionName::Bound.with("tau=0:"));
                return refuse(message!("cannot read {}: write {}, or {}", given, form, open));
            };
            let Some(index) = self.names.iter().position(|known| known == name) else {
                return refuse(message!(
                    "{} names no parameter: each has a {}",
                    given,
                    OptionName::Start
                ));
            };
            if low >= high {
                return refuse(message!(
                    "{} needs its low end below its high end; to fix a value, give {} instead of {}",
                    given,
                    OptionName::Param,
                    OptionName::Start
                ));
            }
            if bounds[index].replace([low, high]).is_some() {
                return refuse(message!("{} is given twice for `{name}`", OptionName::Bound));
            }
        }
        Ok(bounds.into_iter().map(|it| it.unwrap_or([f64::NEG_INFINITY, f64::INFINITY])).collect())
    }

    /// Whether each group lies within one file.
    pub fn is_within_files(&self) -> bool {
        self.keys.has_file()
    }

    /// The fields of the result that follow the keys.
    pub(super) fn fields(&self) -> Vec<Heading> {
        let own = self.names.iter().flat_map(|name| [name.clone(), format!("{name}_se")]);
        let floats =
            own.chain(["rss", "r2"].map(String::from)).map(|name| (name, ValueType::FLOAT));
        let count = |name: &str| (name.to_owned(), ValueType::Count);
        [count("count")]
            .into_iter()
            .chain(floats)
            .chain(["iterations", "converged"].map(count))
            .collect()
    }
}

/// Reads `NAME=LOW:HIGH`, in which an end that is left out is infinite.
fn parse_bound(text: &str) -> Option<(&str, [f64; 2])> {
    let (name, ends) = text.split_once('=')?;
    let (low, high) = ends.split_once(':')?;
    let end = |text: &str, open: f64| match text.trim() {
        "" => Some(open),
        text => text.parse().ok().or_else(|| number_or_duration(text)).filter(|end| !end.is_nan()),
    };
    Some((name.trim(), [end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?]))
}
