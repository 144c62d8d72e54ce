//! Reads the files that give values to a job's parameters: a fit's results, or an array's numbers.

use std::path::Path;

use crate::engine::{Outputs, RowForm};
use crate::escape::path_text;
use crate::pipeline::{FileResult, Plan, Rows, Run};
use crate::problem::{OptionName, Result, message, refuse};
use crate::spec::{Engine, Format, Io};
use crate::text::Arrangement;

/// The name and the value of each parameter, which is a field that has a standard error.
pub(super) fn read_fitted(path: &Path, run: &Run) -> Result<Vec<(String, f64)>> {
    let given = OptionName::ParamsFrom.with(path_text(path));
    if Format::from_path(path).is_some_and(|format| !matches!(format, Format::Csv | Format::Tsv)) {
        return refuse(message!("{} must be CSV or TSV, as fit writes them", given));
    }
    let mut plan = plan_for(path);
    plan.read.header = Some(true);
    let (mut params, mut count) = (Vec::new(), 0);
    let mut collect = |result: &mut FileResult, rows: &mut Rows| {
        if let Some(problem) = result.failure() {
            return refuse(problem.clone().in_file(path).to_message());
        }
        count += result.rows;
        let Some(description) = result.description.as_ref().filter(|_| result.rows == 1) else {
            return Ok(());
        };
        let (fields, values) = (&description.layout.dialect.fields, rows.values.joined()?);
        let names: Vec<_> = fields.iter().filter_map(|field| field.name.as_deref()).collect();
        for pair in names.windows(2).filter(|pair| pair[1].strip_suffix("_se") == Some(pair[0])) {
            let column = result.columns.iter().position(|column| column.name == pair[0]);
            params.push((pair[0].to_owned(), column.map_or(f64::NAN, |column| values[column])));
        }
        Ok(())
    };
    let outputs = Outputs { rows: Some(RowForm::Values), describes: true, ..Outputs::default() };
    plan.read(&mut run.aside(), outputs, &mut collect)?;
    if count != 1 {
        return refuse(message!(
            "{} has {count} rows: keep the header and the row of one fit",
            given
        ));
    }
    if params.is_empty() {
        return refuse(message!(
            "{} is no result of fit: it has no fields NAME and NAME_se",
            given
        ));
    }
    match params.iter().find(|(_, value)| value.is_nan()) {
        Some((name, _)) => refuse(message!("{} has no value for `{name}`", given)),
        None => Ok(params),
    }
}

/// Every number in a file, in the order written.
pub(super) fn read_numbers(path: &Path, run: &Run) -> Result<Vec<f64>> {
    let mut plan = plan_for(path);
    plan.read.arrangement = Arrangement::Flat;
    let mut numbers = Vec::new();
    let mut collect = |result: &mut FileResult, rows: &mut Rows| match result.failure() {
        Some(problem) => refuse(problem.clone().in_file(path).to_message()),
        None => rows.values.joined().map(|values| numbers.extend(values)),
    };
    let outputs = Outputs { rows: Some(RowForm::Values), ..Outputs::default() };
    plan.read(&mut run.aside(), outputs, &mut collect)?;
    if numbers.is_empty() {
        return refuse(message!("{} holds no numbers", path_text(path)));
    }
    Ok(numbers)
}

/// A plan that reads one small file, and starts no device.
fn plan_for(path: &Path) -> Plan {
    let mut plan = Plan::default();
    plan.selection.paths = vec![path.to_owned()];
    plan.engine.engine = Engine::Cpu;
    plan.budget.threads = 1;
    plan.io = Io::Read;
    plan
}
