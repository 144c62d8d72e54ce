//! The experiments that need no files: ways of transfer, and work-group sizes.

use clap::ValueEnum;

use super::figures::{Experiment, FigureRow, FigureUnit, Spread, size};
use super::lab::{Lab, wrong_result};
use crate::api::as_flag;
use crate::engine::opencl::{Probe, Timing};
use crate::problem::{Failure, Message, Result, message};
use crate::spec::Transfer;

const LARGEST_GROUP: usize = 1024;
const DRIVERS_CHOICE: &str = "driver's choice";

fn open(lab: &Lab, out: &mut Experiment) -> Result<Option<Probe>> {
    let device = lab.any_device().inspect_err(|reason| out.leave_out("all of it", reason));
    device.ok().map(Probe::new).transpose().map_err(Failure::Device)
}

fn time(lab: &Lab, case: &str, mut run: impl FnMut() -> Result<Timing, Message>) -> Result<Spread> {
    let trial = || match run().map_err(|fault| Failure::Device(message!("{case}: {}", fault)))? {
        Timing { seconds, is_right: true } => Ok(seconds),
        Timing { is_right: false, .. } => Err(wrong_result(case)),
    };
    lab.measure(trial).map(Spread::of)
}

pub(super) fn transfer(lab: &Lab, out: &mut Experiment) -> Result<()> {
    out.subject = "from the host's memory until a kernel has read every byte".into();
    let Some(probe) = open(lab, out)? else { return Ok(()) };
    for &transfer in Transfer::value_variants().iter().filter(|&&way| way != Transfer::Auto) {
        let word = transfer.to_possible_value().expect("each mode has a word");
        let name = word.get_name();
        if transfer == Transfer::Svm && !lab.device.is_some_and(|info| info.has_svm) {
            out.leave_out(name, "the device has no shared virtual memory");
            continue;
        }
        for &bytes in lab.effort.transfer_bytes {
            match probe.transfer(transfer, bytes) {
                Ok(mut trip) => {
                    let time = time(lab, &format!("{name} transfer"), || trip.run())?;
                    out.rows.push(FigureRow::new(name, bytes as u64).time("time", time).rate(time));
                }
                Err(fault) => out.leave_out(
                    &format!("{name} at {}", size(bytes as f64)),
                    &fault.worded(as_flag),
                ),
            }
        }
    }
    let at_size = |bytes: usize| {
        let rows = out.rows.iter().filter(|row| row.bytes == bytes as u64);
        let (best, worst) = (rows.clone().min_by(by_time)?, rows.max_by(by_time)?);
        Some(format!(
            "at {} is {} with {}, {} {}",
            size(bytes as f64),
            best.case,
            FigureUnit::BytesASecond.show(best.figure("rate")?.spread.median),
            time_of(best).against(time_of(worst)),
            worst.case,
        ))
    };
    let sizes = lab.effort.transfer_bytes;
    let ends = at_size(sizes[0]).zip(at_size(sizes[sizes.len() - 1]));
    out.conclusion =
        ends.map(|(small, large)| format!("The fastest way {small}; the fastest {large}."));
    Ok(())
}

pub(super) fn work_group(lab: &Lab, out: &mut Experiment) -> Result<()> {
    let (items, step) = (lab.effort.launch_items, lab.effort.group_step);
    out.subject = format!("the kernel alone, multiplying {items} pairs of floats");
    let Some(probe) = open(lab, out)? else { return Ok(()) };
    let mut launches = probe.launches(items).map_err(Failure::Device)?;
    let largest = launches.largest_group.min(LARGEST_GROUP);
    let groups = std::iter::successors(Some(1), |group| Some(group * step));
    for group in groups.take_while(|&group| group <= largest).chain([0]) {
        let case = if group == 0 { DRIVERS_CHOICE.into() } else { group.to_string() };
        let time = time(lab, &format!("work-group size {case}"), || launches.run(group))?;
        // Each item reads two floats and writes one.
        out.rows.push(FigureRow::new(case, 3 * 4 * items as u64).time("kernel", time).rate(time));
    }
    out.conclusion = out.rows.split_last().and_then(|(driver, sized)| {
        let best = sized.iter().min_by(by_time)?;
        let [of_one, of_driver] = [&sized[0], driver].map(|row| time_of(row).against(time_of(best)));
        Some(format!(
            "The best size is {}; size 1 is {of_one} that, and the {DRIVERS_CHOICE} is {of_driver} it.",
            best.case
        ))
    });
    Ok(())
}

fn time_of(row: &FigureRow) -> &Spread {
    &row.figures[0].spread
}

fn by_time(a: &&FigureRow, b: &&FigureRow) -> std::cmp::Ordering {
    time_of(a).median.total_cmp(&time_of(b).median)
}
