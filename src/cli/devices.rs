//! `floatmill devices`.

use std::io::IsTerminal;

use anyhow::Result;

use super::{Exit, print};
use crate::api::destination;
use crate::data::{Value, ValueType};
use crate::engine::opencl::{INSTALL_HINT, discover};
use crate::output::{AtomicFile, TableBuilder, TableEncoding, TableFile};
use crate::problem;
use crate::spec::{Format, OutputOptions};

pub(crate) const COLUMNS: [(&str, ValueType); 10] = [
    ("index", ValueType::Count),
    ("name", ValueType::Text),
    ("type", ValueType::Text),
    ("platform", ValueType::Text),
    ("compute_units", ValueType::Count),
    ("memory_mib", ValueType::Count),
    ("f64", ValueType::Text),
    ("svm", ValueType::Text),
    ("version", ValueType::Text),
    ("driver", ValueType::Text),
];

/// Opens a table where the output flags say.
pub(super) fn table(
    output: &OutputOptions,
    columns: &[(&str, ValueType)],
) -> problem::Result<TableBuilder<'static>> {
    let on_terminal = std::io::stdout().is_terminal().then_some(Format::Table);
    let (destination, format) = destination(output, on_terminal)?;
    let headings: Vec<_> =
        columns.iter().map(|&(name, of_type)| (name.to_owned(), of_type)).collect();
    let encoding =
        TableEncoding { compression: output.compression.unwrap_or_default(), threads: 0 };
    TableBuilder::new(
        &headings,
        Box::new(TableFile::create(&destination, format)?.encoded(encoding)),
    )
}

/// Lists them in the order of preference, which is also that of `--device INDEX`.
pub(super) fn list(output: &OutputOptions) -> Result<Exit> {
    if discover().is_empty() && *output == OutputOptions::default() {
        let advice = format!(
            "No OpenCL device was found, so jobs run on the CPU.\nTo add one, {INSTALL_HINT}.\n"
        );
        print(advice.as_bytes())?;
        return Ok(Exit::Done);
    }
    write_rows(table(output, &COLUMNS)?)?;
    Ok(Exit::Done)
}

/// Fills a table that has the `COLUMNS`, and finishes it.
pub(crate) fn write_rows(mut table: TableBuilder) -> problem::Result<()> {
    for (index, info) in (0..).zip(discover()) {
        let yes_or_no = |has| Value::Text(if has { "yes" } else { "no" });
        let device_type = match (info.is_cpu, info.is_gpu) {
            (true, _) => "cpu",
            (_, true) => "gpu",
            _ => "accelerator",
        };
        table.row([
            Value::Count(index),
            Value::Text(&info.name),
            Value::Text(device_type),
            Value::Text(&info.platform),
            Value::Count(info.compute_units.into()),
            Value::Count(info.memory_bytes >> 20),
            yes_or_no(info.has_f64),
            yes_or_no(info.has_svm),
            Value::Text(&info.version),
            Value::Text(&info.driver),
        ])?;
    }
    table.finish()?.map_or(Ok(()), AtomicFile::commit)
}
