//! What single precision and fast math gain, and the error that each brings.

use super::data::Portion;
use super::figures::{Experiment, FigureRow, FigureUnit, Spread};
use super::lab::{Lab, require_equal_bits, spread, wrong_result};
use crate::data::Precision;
use crate::pipeline::Plan;
use crate::problem::Result;
use crate::spec::Engine;
use crate::timeline::Stage;

const DEPTH: usize = 8;
/// Every result is kept, so the text is bounded.
const MOST_BYTES: usize = 32 << 20;
/// Results lie within ±1, so one this far from the CPU engine's is no rounding error.
const TOLERANCE: f64 = 0.01;

struct Finding {
    case: String,
    compute: Spread,
    relative_error: f64,
}

pub(super) fn run(lab: &Lab, out: &mut Experiment) -> Result<()> {
    out.subject = format!(
        "{DEPTH} tanh of {}, each result compared with the CPU engine's in f64",
        lab.data.product
    );
    let portion = lab.data.portion(lab.files_for_a_job(DEPTH)?.min(lab.data.files_in(MOST_BYTES)));
    let (_, exact) = lab.values(&lab.on_cpu(DEPTH), &portion)?;
    let (mut on_cpu, mut on_device) = (Vec::new(), Vec::new());
    for (name, precision, device) in
        [("f64", Precision::F64, lab.f64_device()), ("f32", Precision::F32, lab.any_device())]
    {
        let (mut cpu_plan, mut plan) = (lab.on_cpu(DEPTH), lab.on_device(DEPTH));
        (cpu_plan.read.precision, plan.read.precision) = (precision, precision);
        let (_, expected) = lab.values(&cpu_plan, &portion)?;
        let job = PrecisionJob { lab, portion: &portion, exact: &exact, expected: &expected };
        on_cpu.push(job.measure(format!("CPU {name}"), &cpu_plan, out)?);
        if let Err(reason) = device {
            out.leave_out(&format!("{name} on the device"), reason);
            continue;
        }
        on_device.push(job.measure(format!("device {name}"), &plan, out)?);
        plan.engine.fast_math = true;
        on_device.push(job.measure(format!("device {name} fast math"), &plan, out)?);
    }
    out.conclusion = conclusion(if on_device.is_empty() { &on_cpu } else { &on_device });
    Ok(())
}

fn conclusion(findings: &[Finding]) -> Option<String> {
    let (base, others) = findings.split_first()?;
    let compare = |other: &Finding| {
        let (speed, error) =
            (other.compute.against(&base.compute), FigureUnit::Number.show(other.relative_error));
        format!("{} is {speed} that, with relative errors up to {error}", other.case)
    };
    let compared: Vec<_> = others.iter().map(compare).collect();
    Some(format!(
        "Taking the time that {} spends computing as the base, {}.",
        base.case,
        compared.join("; ")
    ))
}

struct PrecisionJob<'a> {
    lab: &'a Lab,
    portion: &'a Portion,
    /// The CPU engine's results in f64, and at the job's own precision.
    exact: &'a [f64],
    expected: &'a [f64],
}

impl PrecisionJob<'_> {
    fn measure(&self, case: String, plan: &Plan, out: &mut Experiment) -> Result<Finding> {
        let on_cpu = plan.engine.engine == Engine::Cpu;
        let runs = self.lab.measure(|| {
            let (trial, found) = self.lab.values(plan, self.portion)?;
            if on_cpu || !plan.is_inexact() {
                require_equal_bits(&found, self.expected, &case)?;
            } else if errors(&found, self.expected).absolute > TOLERANCE {
                return Err(wrong_result(&case));
            }
            Ok((trial, errors(&found, self.exact)))
        })?;
        let stage = if on_cpu { Stage::Compute } else { Stage::Kernel };
        let compute = spread(&runs, |(trial, _)| trial.seconds(stage));
        let relative = spread(&runs, |(_, errors)| errors.relative);
        out.rows.push(
            FigureRow::new(&case, self.portion.bytes)
                .time("compute", compute)
                .time("job", spread(&runs, |(trial, _)| trial.working))
                .with(
                    "absolute error",
                    FigureUnit::Number,
                    spread(&runs, |(_, errors)| errors.absolute),
                )
                .with("relative error", FigureUnit::Number, relative),
        );
        Ok(Finding { case, compute, relative_error: relative.median })
    }
}

/// The largest of each kind.
#[derive(Debug, PartialEq)]
struct Errors {
    absolute: f64,
    relative: f64,
}

/// A value that only one side has is infinitely wrong. An exact zero has no relative error.
fn errors(found: &[f64], exact: &[f64]) -> Errors {
    let least = if found.len() == exact.len() { 0.0 } else { f64::INFINITY };
    let mut worst = Errors { absolute: least, relative: least };
    for (found, exact) in found.iter().zip(exact) {
        if found.is_nan() != exact.is_nan() {
            return Errors { absolute: f64::INFINITY, relative: f64::INFINITY };
        }
        worst.absolute = worst.absolute.max((found - exact).abs());
        if *exact != 0.0 {
            worst.relative = worst.relative.max(((found - exact) / exact).abs());
        }
    }
    worst
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_the_largest_and_a_lost_value_is_infinite() {
        let exact = [8.0, 0.5, 0.0, f64::NAN];
        assert_eq!(
            errors(&[9.0, 0.25, 0.125, f64::NAN], &exact),
            Errors { absolute: 1.0, relative: 0.5 }
        );
        assert_eq!(errors(&[8.0, f64::NAN, 0.0, f64::NAN], &exact).absolute, f64::INFINITY);
        assert_eq!(errors(&exact[..3], &exact).absolute, f64::INFINITY);
    }
}
