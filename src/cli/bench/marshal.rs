//! Moving data against computing on it, and where the device overtakes the CPU engine.

use super::figures::{Experiment, FigureRow, rounded, seconds, size};
use super::lab::{Lab, Trial, spread, with_stages};
use crate::problem::Result;
use crate::timeline::Stage;

/// From one size of job to the next.
const SIZE_STEP: usize = 8;
/// A slow device is spared a size that would take this many times the effort's time for a job.
const PATIENCE: f64 = 12.0;
/// Two lines are extended to where they cross only if their slopes differ by more than noise does.
const CLEAR_GAIN: f64 = 0.1;
const MOVING: [Stage; 3] = [Stage::Marshal, Stage::Upload, Stage::Download];
/// The stages on the way to the device and back.
pub(super) const ROUND_TRIP: [Stage; 5] =
    [Stage::Allocation, Stage::Marshal, Stage::Upload, Stage::Kernel, Stage::Download];

/// Median seconds at one size.
#[derive(Clone, Copy, Debug)]
struct Point {
    bytes: f64,
    cpu: f64,
    device: f64,
}

/// One amount of work for each value.
struct WorkLevel {
    name: String,
    /// By rising size.
    points: Vec<Point>,
    /// Time spent moving data over time spent in kernels, at the largest size.
    moving_to_kernel: f64,
}

/// `start_up` is the seconds that a device adds to a process.
pub(super) fn run(lab: &Lab, start_up: f64, out: &mut Experiment) -> Result<()> {
    out.subject = format!(
        "{}, then more and more tanh; the host parses, and the device is already started",
        lab.data.product
    );
    let levels: Vec<_> =
        lab.effort.depths.iter().map(|&depth| level(lab, depth, out)).collect::<Result<_>>()?;
    if let Err(reason) = lab.f64_device() {
        out.leave_out("the device's times and the break-even point", reason);
        return Ok(());
    }
    let (light, heavy) = (&levels[0], &levels[levels.len() - 1]);
    out.conclusion = Some(format!(
        "Moving the data takes {} times the kernels' time for {} and {} times for {}; once started, the \
         device {}; with {} of start-up, it {}.",
        rounded(light.moving_to_kernel),
        light.name,
        rounded(heavy.moving_to_kernel),
        heavy.name,
        verdict(&levels, 0.0),
        seconds(start_up),
        verdict(&levels, start_up),
    ));
    Ok(())
}

fn level(lab: &Lab, depth: usize, out: &mut Experiment) -> Result<WorkLevel> {
    let name = if depth == 0 { "multiply".to_owned() } else { format!("{depth} tanh") };
    let mut level = WorkLevel { name, points: Vec::new(), moving_to_kernel: f64::NAN };
    let (on_cpu, on_device, largest) =
        (lab.on_cpu(depth), lab.on_device(depth), lab.files_for_a_job(depth)?);
    let steps = if lab.options.quick { 0..2 } else { 0..3 };
    for files in steps.rev().map(|step| largest / SIZE_STEP.pow(step)).filter(|&files| files > 0) {
        if let [_, .., last] = level.points[..]
            && last.device * SIZE_STEP as f64 > PATIENCE * lab.effort.job_seconds
        {
            break;
        }
        let portion = lab.data.portion(files);
        let (_, expected) = lab.statistics(&on_cpu, &portion)?;
        let trial = |plan, engine| {
            lab.checked(plan, &portion, &expected, &format!("{} on {engine}", level.name))
        };
        let cpu = spread(&lab.repeat(|| trial(&on_cpu, "the CPU"))?, |trial| trial.working);
        let mut row = FigureRow::new(&level.name, portion.bytes).time("cpu", cpu);
        if lab.f64_device().is_ok() {
            // A program is warmed up once, since every job pays for a new context.
            let on_device = || trial(&on_device, "the device");
            let runs = if level.points.is_empty() {
                lab.measure(on_device)
            } else {
                lab.repeat(on_device)
            }?;
            let device = spread(&runs, |trial| trial.working);
            row = with_stages(row.time("device", device), &ROUND_TRIP, &runs);
            level.moving_to_kernel = moving_to_kernel(&runs);
            level.points.push(Point {
                bytes: portion.bytes as f64,
                cpu: cpu.median,
                device: device.median,
            });
        }
        out.rows.push(row);
    }
    Ok(level)
}

/// The time spent moving data, over that spent in kernels.
pub(super) fn moving_to_kernel(runs: &[Trial]) -> f64 {
    let moving = |trial: &Trial| MOVING.iter().map(|&stage| trial.seconds(stage)).sum::<f64>();
    spread(runs, |trial| moving(trial) / trial.seconds(Stage::Kernel)).median
}

fn verdict(levels: &[WorkLevel], start_up: f64) -> String {
    let describe = |level: &WorkLevel| {
        let bytes = break_even(&level.points, start_up)?;
        let (at, name) = (size(bytes), &level.name);
        Some(match bytes {
            _ if bytes <= level.points.first()?.bytes => format!("{at} or less for {name}"),
            _ if bytes > level.points.last()?.bytes => format!("{at} (extrapolated) for {name}"),
            _ => format!("{at} for {name}"),
        })
    };
    match levels.iter().filter_map(describe).collect::<Vec<_>>() {
        found if found.is_empty() => {
            "does not break even with the CPU engine at any load tried".into()
        }
        found => format!("breaks even with the CPU engine at {}", found.join(", ")),
    }
}

/// The size from which the device stays ahead, with straight lines between and beyond the points.
fn break_even(points: &[Point], start_up: f64) -> Option<f64> {
    let lag = |point: &Point| point.device + start_up - point.cpu;
    let Some(last_behind) = points.iter().rposition(|point| lag(point) > 0.0) else {
        return points.first().map(|point| point.bytes);
    };
    let [small, large] = points[last_behind.min(points.len().checked_sub(2)?)..].first_chunk()?;
    let gain = lag(small) - lag(large);
    let crosses = lag(large) <= 0.0 || gain > CLEAR_GAIN * (large.cpu - small.cpu).abs();
    crosses.then(|| small.bytes + (large.bytes - small.bytes) * lag(small) / gain)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The CPU takes a second for each byte.
    fn level(name: &str, fixed: f64, each_byte: f64) -> WorkLevel {
        let point = |bytes| Point { bytes, cpu: bytes, device: fixed + each_byte * bytes };
        WorkLevel {
            name: name.into(),
            points: [1.0, 8.0, 64.0].map(point).into(),
            moving_to_kernel: 1.0,
        }
    }

    #[test]
    fn the_break_even_point_is_where_the_lines_cross() {
        let at =
            |fixed, each_byte, start_up| break_even(&level("", fixed, each_byte).points, start_up);
        assert_eq!(at(2.0, 0.5, 0.0), Some(4.0));
        assert_eq!(at(2.0, 0.5, 8.0), Some(20.0));
        assert_eq!(at(2.0, 0.5, 98.0), Some(200.0));
        assert_eq!(at(0.0, 0.5, 0.0), Some(1.0));
        assert_eq!(at(2.0, 1.5, 0.0), None);
        assert_eq!(at(9.0, 0.95, 0.0), None, "a gain within the noise is not extended");
        assert_eq!(break_even(&[Point { bytes: 1.0, cpu: 1.0, device: 2.0 }], 0.0), None);
    }

    #[test]
    fn the_verdict_says_which_points_lie_outside_the_sizes_measured() {
        let levels = [
            level("a", 1.0, 2.0),
            level("b", 50.0, 0.5),
            level("c", 2.0, 0.5),
            level("d", 0.0, 0.5),
        ];
        let expected = "at 100 B (extrapolated) for b, 4.00 B for c, 1.00 B or less for d";
        assert!(verdict(&levels, 0.0).ends_with(expected));
        assert!(verdict(&levels[..1], 0.0).starts_with("does not break even"));
    }
}
