//! Parsing on the host against parsing on the device.

use super::figures::{Experiment, FigureRow, FigureUnit};
use super::lab::{Lab, Trial, spread, with_stages};
use crate::pipeline::{Plan, Report};
use crate::problem::{Failure, Result};
use crate::spec::Parse;
use crate::timeline::Stage;

pub(super) fn run(lab: &Lab, out: &mut Experiment) -> Result<()> {
    out.subject = format!("{} from text, with the device already started", lab.data.product);
    // A device that is the CPU parses several times more slowly, and shows that on less data.
    let divisor = if lab.device.is_some_and(|info| info.is_cpu) { 4 } else { 1 };
    let portion = lab.data.portion(lab.files_for_a_job(0)? / divisor);
    let (_, expected) = lab.statistics(&lab.on_cpu(0), &portion)?;
    let mut measure = |case: &str, plan: &Plan| {
        let runs = lab.measure(|| lab.checked(plan, &portion, &expected, case))?;
        let (time, share) = (spread(&runs, |trial| trial.working), spread(&runs, parsed_on_device));
        let row = FigureRow::new(case, portion.bytes).time("time", time).rate(time);
        let row = with_stages(row, &[Stage::Parse, Stage::Upload, Stage::Kernel], &runs);
        out.rows.push(row.with("parsed on device", FigureUnit::Share, share));
        Ok::<_, Failure>((time, share.median))
    };
    let (cpu, _) = measure("CPU engine", &lab.on_cpu(0))?;
    if let Err(reason) = lab.f64_device() {
        out.leave_out("the device's times", reason);
        return Ok(());
    }
    let mut plan = lab.on_device(0);
    let (host, _) = measure("host parses", &plan)?;
    plan.engine.parse = Parse::Device;
    let (device, share) = measure("device parses", &plan)?;
    out.conclusion = Some(if share == 0.0 {
        "The device parsed none of these files, whose dialect it leaves to the host.".into()
    } else {
        format!(
            "Parsing on the device, which took {} of the rows, is {} parsing on the host for it, and {} the CPU engine.",
            FigureUnit::Share.show(share),
            device.against(&host),
            device.against(&cpu),
        )
    });
    Ok(())
}

fn parsed_on_device(trial: &Trial) -> f64 {
    let Report { rows_parsed_on_device, rows_cpu, rows_opencl, .. } = trial.report;
    rows_parsed_on_device as f64 / (rows_cpu + rows_opencl) as f64
}
