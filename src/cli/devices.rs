//! `floatmill devices`.

use super::flags::OutputFlags;
use super::{Exit, commands, print};
use crate::engine::opencl::{INSTALL_HINT, discover};
use crate::output::{Cell, Kind};
use crate::problem::Result;

/// In the order of preference, which is also that of `--device INDEX`.
pub(super) fn list(output: &OutputFlags) -> Result<Exit> {
    if discover().is_empty() && output.output.is_none() && output.format.is_none() {
        print(
            format!(
                "No OpenCL device was found, so jobs run on the CPU.\nTo add one, {INSTALL_HINT}.\n"
            )
            .as_bytes(),
        )?;
        return Ok(Exit::Done);
    }
    let mut writer = commands::table_writer(output)?;
    let counts = ["index", "compute_units", "memory_mib"];
    let names = [
        "index",
        "name",
        "type",
        "platform",
        "compute_units",
        "memory_mib",
        "f64",
        "svm",
        "version",
        "driver",
    ];
    writer.header(&names.map(|name| {
        (name.to_owned(), if counts.contains(&name) { Kind::Count } else { Kind::Text })
    }))?;
    for (index, info) in (0..).zip(discover()) {
        let yes_or_no = |has| Cell::Text(if has { "yes" } else { "no" });
        writer.row(&[
            Cell::Count(index),
            Cell::Text(&info.name),
            Cell::Text(if info.is_cpu {
                "cpu"
            } else if info.is_gpu {
                "gpu"
            } else {
                "accelerator"
            }),
            Cell::Text(&info.platform),
            Cell::Count(info.compute_units.into()),
            Cell::Count(info.memory_bytes >> 20),
            yes_or_no(info.has_f64),
            yes_or_no(info.has_svm),
            Cell::Text(&info.version),
            Cell::Text(&info.driver),
        ])?;
    }
    writer.finish().map(|()| Exit::Done)
}
