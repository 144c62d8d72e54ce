//! The options of `spectrum`, checked.

use crate::engine::Outputs;
use crate::expr::KeySource;
use crate::output::check_names;
use crate::problem::{Failure, Message, OptionName, Result, message};
use crate::reduce::Sampling;
use crate::spec::{ComputeOptions, LogAxes, SpectrumOptions};
use crate::task::keys::Keys;

/// The field of the result that follows the keys.
pub(super) const FREQUENCY: &str = "frequency";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SpectrumRequest {
    pub keys: Keys,
    pub(super) log: Option<LogAxes>,
    /// The rows of a segment, if the job gives a rate by which a plot can turn rows into time.
    pub(super) timed_segment: Option<usize>,
}

impl SpectrumRequest {
    pub fn new(options: &SpectrumOptions, compute: &ComputeOptions) -> Result<Self> {
        let keys = Keys::new(options.by.as_deref().unwrap_or("file"), compute)?;
        check_names(keys.names().chain([FREQUENCY]))?;
        check(&keys, compute).map_err(Failure::Usage)?;
        let has_rate = compute.axis.is_some() || compute.rate != Sampling::default().rate;
        Ok(Self { keys, log: options.log, timed_segment: compute.segment.filter(|_| has_rate) })
    }

    pub fn outputs(&self) -> Outputs {
        Outputs { spectra: true, ..Outputs::default() }
    }
}

fn check(keys: &Keys, compute: &ComputeOptions) -> Result<(), Message> {
    if keys.sources().iter().any(|key| matches!(key, KeySource::Row | KeySource::Axis)) {
        return Err(message!(
            "a spectrum covers many rows, so `row` and `axis` cannot be its keys; use {}",
            OptionName::By.with("file,segment")
        ));
    }
    if compute.segment == Some(1) {
        return Err(message!("a spectrum needs a {} of 2 or more", OptionName::Segment));
    }
    if compute.axis.is_some() && compute.rate != Sampling::default().rate {
        return Err(message!(
            "the rate comes from {}: drop that or {}",
            OptionName::Axis,
            OptionName::Rate
        ));
    }
    if compute.kernel.is_some() {
        return Err(message!(
            "a spectrum cannot be taken of the results of {}",
            OptionName::Kernel
        ));
    }
    Ok(())
}
