//! Groups that wait to be fitted together, each with the record that will hold its result.

use std::sync::Arc;

use super::{Ending, FitProblem, FitRecord, Summer};
use crate::cancel::Cancel;
use crate::expr::{Evaluator, GroupRows, Model};
use crate::isa::Isa;
use crate::problem::Result;
use crate::reduce::{LANES, SeriesStore};

pub(crate) struct FitBatch {
    problem: Arc<FitProblem>,
    isa: Isa,
    /// The rows of one group after another.
    values: Vec<f64>,
    /// For each group, where its values start and its rows, unless its record is complete.
    places: Vec<Option<(usize, usize)>>,
    records: Vec<f64>,
    summer: Summer,
}

/// A group that is yet to be fitted.
pub(crate) struct GroupFit<'a> {
    pub group: GroupRows<'a>,
    /// Its values are the start.
    pub solution: &'a mut [f64],
}

impl FitBatch {
    pub fn new(problem: Arc<FitProblem>, isa: Isa) -> Self {
        let (values, places, records) = Default::default();
        Self { problem, isa, values, places, records, summer: Summer::new(isa) }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.values) + size_of_val(&*self.places) + size_of_val(&*self.records)
    }

    /// Adds a group of `store`, and finds its start in about `budget` more bytes.
    pub fn push(
        &mut self,
        store: &mut SeriesStore,
        group: usize,
        budget: usize,
        cancel: &Cancel,
    ) -> Result<()> {
        let Self { problem, isa, values, places, records, summer } = self;
        let (model, first) = (&problem.model, values.len());
        let rows = load_group(model, store, group, values)?;
        let group = GroupRows { values: &values[first..], rows };
        let mut record = vec![f64::NAN; FitRecord::len(model.parameters)];
        let (head, solution) = record.split_at_mut(FitRecord::SOLUTION);
        head[0] = rows as f64;
        let mut ending = Some(Ending::TooFewRows);
        if rows >= model.parameters {
            let starts = summer.evaluator.starts(model, group, budget, cancel)?;
            ending = Some(Ending::NotFinite);
            if starts.iter().all(|start| start.is_finite()) {
                let starts = starts.iter().zip(&problem.bounds);
                let starts = starts.map(|(start, &[low, high])| start.clamp(low, high));
                solution[FitRecord::VALUES..].iter_mut().zip(starts).for_each(|(to, it)| *to = it);
                head[1] = total_squares(*isa, model, group);
                ending = None;
            }
        }
        if let Some(ending) = ending {
            (solution[0], solution[1]) = (ending as u32 as f64, 0.0);
            values.truncate(first);
        }
        places.push(ending.is_none().then_some((first, rows)));
        records.extend(record);
        Ok(())
    }

    /// The groups that are to be fitted, and the buffers of this thread.
    pub fn fits(&mut self) -> (Vec<GroupFit<'_>>, &mut Summer) {
        let model = &self.problem.model;
        let records = self.records.chunks_mut(FitRecord::len(model.parameters));
        let fits = records.zip(&self.places).filter_map(|(record, &place)| {
            let (first, rows) = place?;
            let values = &self.values[first..][..rows * model.columns_read];
            let solution = &mut record[FitRecord::SOLUTION..];
            Some(GroupFit { group: GroupRows { values, rows }, solution })
        });
        (fits.collect(), &mut self.summer)
    }

    /// Moves the records to the end of `records`, and keeps room for at most `bytes` of rows.
    pub fn drain_into(&mut self, records: &mut Vec<f64>, bytes: usize) {
        records.append(&mut self.records);
        self.places.clear();
        self.values.clear();
        self.values.shrink_to(bytes / size_of::<f64>());
    }
}

/// Appends the columns of a group, which has a series for each, and gives its number of rows. Rows
/// in which the model would read a missing value are left out.
pub(crate) fn load_group(
    model: &Model,
    store: &mut SeriesStore,
    group: usize,
    values: &mut Vec<f64>,
) -> Result<usize> {
    let (width, first) = (model.width(), values.len());
    let rows = store.len(group * width) as usize;
    values.resize(first + width * rows, 0.0);
    for (column, into) in values[first..].chunks_mut(rows.max(1)).enumerate() {
        store.copy_to(group * width + column, into)?;
    }
    let read = &values[first..][..model.columns_read * rows];
    // Folding vectorises, where a search that stops early would not.
    if !read.iter().fold(false, |missing, value| missing | value.is_nan()) {
        return Ok(rows);
    }
    let is_kept = Evaluator::new(Isa::best()).whole_rows(model, GroupRows { values: read, rows });
    let mut end = first;
    for (index, &is_kept) in (first..values.len()).zip(is_kept.iter().cycle()) {
        values[end] = values[index];
        end += usize::from(is_kept);
    }
    values.truncate(end);
    Ok((end - first) / width)
}

/// The sum of squares of the observed values about their mean, weighted as the residuals are.
fn total_squares(isa: Isa, model: &Model, group: GroupRows) -> f64 {
    let observed = group.column(0);
    let sigmas = model.sigma_column.map(|column| group.column(column));
    isa.vectorised(
        #[inline(always)]
        || {
            // Measuring from the first value makes the sum exactly zero if all are equal.
            let origin = observed[0];
            let weight = weighted_sum(observed, sigmas, |_| 1.0);
            let mean = weighted_sum(observed, sigmas, |value| value - origin) / weight;
            weighted_sum(observed, sigmas, |value| {
                (value - origin - mean) * (value - origin - mean)
            })
        },
    )
}

#[inline(always)]
fn weighted_sum(values: &[f64], sigmas: Option<&[f64]>, term: impl Fn(f64) -> f64) -> f64 {
    let mut lanes = [0.0; LANES];
    let (whole, rest) = values.as_chunks::<LANES>();
    match sigmas {
        Some(sigmas) => {
            for (row, (&value, sigma)) in values.iter().zip(sigmas).enumerate() {
                lanes[row % LANES] += term(value) / (sigma * sigma);
            }
        }
        None => {
            for values in whole {
                (0..LANES).for_each(|lane| lanes[lane] += term(values[lane]));
            }
            lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane += term(value));
        }
    }
    lanes.iter().sum()
}
