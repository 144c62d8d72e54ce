//! The mean spectrum of each group's segments.
//!
//! Where `file` is the first key, a file's groups are complete when it is. Otherwise their sums are
//! pooled until all files have come. Either way the means wait in a spool, since a result has a field
//! for each column of any file. `layout` and `plot` take them from there.

mod layout;
mod plot;
mod request;

pub(crate) use self::request::SpectrumRequest;
use super::group_spool::{GroupSpool, SpooledGroup};
use super::groups::{Groups, sorted};
use super::matching::ColumnIndex;
use super::types::KnownTypes;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::data::{ScalarType, Value};
use crate::pipeline::{Consumer, FileResult, Rows};
use crate::problem::{Message, OptionName, Problem, ProblemKind, Result, message};
use crate::reduce::SpectrumSums;
use crate::reduce::spectrum::bin_width;
use crate::spool::Spool;

/// Rates that come from rounded axes differ a little. Two are alike if that moves no frequency by
/// more than this part of a bin.
const MOST_BIN_SHIFT: f64 = 0.25;

/// The frequencies of a spectrum.
#[derive(Clone, Copy)]
struct Frequencies {
    length: usize,
    rate: f64,
}

impl Frequencies {
    fn bins(self) -> usize {
        self.length / 2 + 1
    }

    /// Why a file with these frequencies cannot join `what` has `others`, if it cannot.
    fn conflict(self, others: Self, what: &str) -> Option<Message> {
        let (Self { length, rate }, Self { length: their_length, rate: their_rate }) =
            (self, others);
        if (rate / their_rate - 1.0).abs() * length as f64 / 2.0 > MOST_BIN_SHIFT {
            // The coarser grid would alias the faster recording.
            let grid = OptionName::Grid.with(1.0 / rate.max(their_rate));
            return Some(message!(
                "is sampled at {rate} Hz, but {what} at {their_rate} Hz; {} resamples both",
                grid
            ));
        }
        let segment = OptionName::Segment.with(length.min(their_length));
        (length != their_length).then(|| message!(
            "has {length} rows, but {what} {their_length}, so their frequencies differ; {} gives them the same",
            segment
        ))
    }
}

/// The segments of one column of a group that spans files.
#[derive(Clone, Default)]
struct PooledSum {
    group: usize,
    segments: f64,
    densities: Vec<f64>,
}

pub(crate) struct SpectrumTask<'a> {
    request: &'a SpectrumRequest,
    budget: Budget,
    cancel: Cancel,
    index: ColumnIndex,
    types: KnownTypes,
    key_types: Vec<ScalarType>,
    /// Whether the result is one array, in which all files must have the frequencies of the first.
    is_array: bool,
    first_frequencies: Option<Frequencies>,
    groups: Groups,
    /// The frequencies of each pooled group, and the sum of each of its columns.
    frequencies: Vec<Option<Frequencies>>,
    sums: Vec<PooledSum>,
    sum_bytes: usize,
    /// A group's last key there is the width of its bins.
    means: GroupSpool,
    /// Whether each column has a mean in some group.
    has_mean: Vec<bool>,
}

impl<'a> SpectrumTask<'a> {
    pub fn new(
        request: &'a SpectrumRequest,
        is_array: bool,
        budget: Budget,
        cancel: &Cancel,
    ) -> Self {
        let (index, types, frequencies, sums, sum_bytes, has_mean) = Default::default();
        Self {
            request,
            budget,
            cancel: cancel.clone(),
            index,
            types,
            key_types: request.keys.types(&[]),
            is_array,
            first_frequencies: None,
            groups: Groups::new(&request.keys),
            frequencies,
            sums,
            sum_bytes,
            means: GroupSpool::new(Spool::new(budget.queue()).cancelled_by(cancel)),
            has_mean,
        }
    }

    fn add_own_groups(
        &mut self,
        result: &FileResult,
        numbers: &[usize],
        spectra: &SpectrumSums,
    ) -> Result<()> {
        let (keys, &SpectrumSums { length, rate, .. }) = (&self.request.keys, spectra);
        let (file, dir, sums) =
            (result.source.shown(), keys.dir(&result.source), spectra.iter().collect::<Vec<_>>());
        for group in sorted(&result.groups) {
            let own = keys.values([Value::Text(&file), Value::Text(&dir)], &result.groups, group);
            self.means
                .start_group(own.chain([Value::Number(bin_width(length, rate))]), length / 2 + 1)?;
            for (&number, sum) in numbers.iter().zip(&sums[group * numbers.len()..]) {
                self.means.add_column(number, sum[1..].iter().map(|power| power / rate / sum[0]));
            }
        }
        Ok(())
    }

    /// Returns why the file does not fit its groups, if it does not.
    fn pool(
        &mut self,
        result: &FileResult,
        numbers: &[usize],
        spectra: &SpectrumSums,
    ) -> Result<Option<Message>> {
        let own = Frequencies { length: spectra.length, rate: spectra.rate };
        let pairs = self.groups.pairs(result, numbers);
        let groups = self.groups.latest();
        let mut known = groups.iter().filter_map(|&group| *self.frequencies.get(group)?);
        if let Some(cause) = known.find_map(|known| own.conflict(known, "its group's first file")) {
            return Ok(Some(cause));
        }
        self.sums.resize(self.groups.pair_count(), PooledSum::default());
        for (index, (pair, sum)) in pairs.into_iter().zip(spectra.iter()).enumerate() {
            let (group, pooled) = (groups[index / numbers.len()], &mut self.sums[pair]);
            self.frequencies.resize(self.frequencies.len().max(group + 1), None);
            self.frequencies[group].get_or_insert(own);
            if pooled.densities.is_empty() {
                *pooled = PooledSum { group, segments: 0.0, densities: vec![0.0; own.bins()] };
                self.sum_bytes += size_of_val(&*pooled.densities);
            }
            pooled.segments += sum[0];
            pooled
                .densities
                .iter_mut()
                .zip(&sum[1..])
                .for_each(|(it, power)| *it += power / own.rate);
        }
        self.budget.require_for_groups(self.sum_bytes, self.frequencies.len()).map(|()| None)
    }

    /// Takes the means of the groups that span files.
    pub fn finish(&mut self) -> Result<()> {
        let mut sums = std::mem::take(&mut self.sums);
        for (keys, mut columns) in self.groups.iter() {
            self.cancel.check()?;
            // A file that did not fit its groups may have left some empty.
            columns
                .retain(|&(_, pair)| sums.get(pair).is_some_and(|sum| !sum.densities.is_empty()));
            let first = columns.first().and_then(|&(_, pair)| self.frequencies[sums[pair].group]);
            let Some(frequencies @ Frequencies { length, rate }) = first else { continue };
            self.means.start_group(
                keys.into_iter().chain([Value::Number(bin_width(length, rate))]),
                frequencies.bins(),
            )?;
            for (number, pair) in columns {
                let PooledSum { segments, densities, .. } = std::mem::take(&mut sums[pair]);
                self.means.add_column(number, densities.into_iter().map(|it| it / segments));
            }
        }
        Ok(())
    }

    /// The number and the name of each column of the result.
    fn columns(&self) -> Vec<(usize, String)> {
        let numbers = (0..self.has_mean.len()).filter(|&number| self.has_mean[number]);
        numbers.map(|number| (number, self.index.name(number).to_owned())).collect()
    }

    /// Visits each group's means, with its keys and the width of its bins.
    fn for_each(
        &mut self,
        mut visit: impl FnMut(&[Value], f64, &SpooledGroup) -> Result<()>,
    ) -> Result<()> {
        self.means.for_each(&[&self.key_types[..], &[ScalarType::Number]].concat(), |group| {
            self.cancel.check()?;
            let (width, keys) = group.keys.split_last().expect("the width follows the keys");
            visit(keys, width.number().unwrap_or(f64::NAN), group)
        })
    }
}

impl Consumer for SpectrumTask<'_> {
    fn file(&mut self, result: &mut FileResult, _: &mut Rows) -> Result<()> {
        let Some(spectra) = result.spectra.clone().filter(|_| result.is_ok()) else {
            return Ok(());
        };
        let numbers = self.index.numbers(&result.columns, &mut result.problems).to_vec();
        if let Err(problem) = self.types.admit(result, &self.request.keys, &numbers, false) {
            result.fail(problem);
            return Ok(());
        }
        let own = Frequencies { length: spectra.length, rate: spectra.rate };
        let first = self.is_array.then(|| *self.first_frequencies.get_or_insert(own));
        let conflict = match first.and_then(|first| own.conflict(first, "the array's first file")) {
            None if self.request.keys.starts_with_file() => {
                self.add_own_groups(result, &numbers, &spectra).map(|()| None)?
            }
            None => self.pool(result, &numbers, &spectra)?,
            conflict => conflict,
        };
        if let Some(cause) = conflict {
            result.fail(Problem::error(ProblemKind::OtherFrequencies, cause));
            return Ok(());
        }
        self.key_types = self.request.keys.types(&result.groups.types);
        self.has_mean.resize(self.index.columns().len(), false);
        numbers.into_iter().for_each(|number| self.has_mean[number] = true);
        Ok(())
    }
}
