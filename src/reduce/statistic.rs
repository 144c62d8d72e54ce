//! The statistics that can be asked for, and what each takes to compute.
//!
//! A new statistic gets a variant and a name in `NAMED`. If it merges, `Merged::add_to` says which
//! sums it needs and `Merged::of` reads it from them.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use super::{Needs, Partial};
use crate::data::ScalarType;
use crate::problem::{Failure, Result, message};

/// What a statistic measures, grouped by how it is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Measure {
    Count,
    Missing,
    Merged(Merged),
    /// A percentile, which needs every value.
    Quantile(f64),
    Spectral(Spectral),
}

/// The statistics that are read from a merged `Partial`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Merged {
    Sum,
    Mean,
    Sd,
    Sem,
    Var,
    Min,
    Max,
    Rms,
    Ptp,
    Crest,
    Skew,
    Kurtosis,
    First,
    Last,
    Argmin,
    Argmax,
    Integral,
    Slope,
    Intercept,
    Corr,
}

/// The statistics that are read from the spectrum of one whole file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spectral {
    PeakFrequency,
    Centroid,
    Band(f64, f64),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Statistic {
    /// The name as the user wrote it, which heads its column in the results.
    pub name: String,
    pub measure: Measure,
}

pub(crate) const DEFAULT_STATISTICS: [&str; 6] = ["count", "missing", "mean", "sd", "min", "max"];

const NAMED: [(&str, Measure); 25] = [
    ("count", Measure::Count),
    ("missing", Measure::Missing),
    ("sum", Measure::Merged(Merged::Sum)),
    ("mean", Measure::Merged(Merged::Mean)),
    ("sd", Measure::Merged(Merged::Sd)),
    ("sem", Measure::Merged(Merged::Sem)),
    ("var", Measure::Merged(Merged::Var)),
    ("min", Measure::Merged(Merged::Min)),
    ("max", Measure::Merged(Merged::Max)),
    ("rms", Measure::Merged(Merged::Rms)),
    ("ptp", Measure::Merged(Merged::Ptp)),
    ("crest", Measure::Merged(Merged::Crest)),
    ("skew", Measure::Merged(Merged::Skew)),
    ("kurtosis", Measure::Merged(Merged::Kurtosis)),
    ("first", Measure::Merged(Merged::First)),
    ("last", Measure::Merged(Merged::Last)),
    ("argmin", Measure::Merged(Merged::Argmin)),
    ("argmax", Measure::Merged(Merged::Argmax)),
    ("integral", Measure::Merged(Merged::Integral)),
    ("slope", Measure::Merged(Merged::Slope)),
    ("intercept", Measure::Merged(Merged::Intercept)),
    ("corr", Measure::Merged(Merged::Corr)),
    ("median", Measure::Quantile(50.0)),
    ("peak_freq", Measure::Spectral(Spectral::PeakFrequency)),
    ("centroid", Measure::Spectral(Spectral::Centroid)),
];

/// No measure holds a NaN.
impl Eq for Measure {}

impl Hash for Measure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
    }
}

impl Measure {
    pub fn needs_every_value(self) -> bool {
        match self {
            Self::Count | Self::Missing | Self::Merged(_) => false,
            Self::Quantile(_) | Self::Spectral(_) => true,
        }
    }

    /// Whether its result is one of the values, or the axis at one, and so needs no rounding.
    pub fn selects(self) -> bool {
        use Merged::*;
        matches!(self, Self::Merged(Min | Max | First | Last | Argmin | Argmax))
    }

    /// The type of its result, for a column and an axis of these types. `None` if it means nothing
    /// for such a column.
    pub fn result_type(self, column: ScalarType, axis: ScalarType) -> Option<ScalarType> {
        match self {
            Self::Count | Self::Missing => Some(ScalarType::Count),
            Self::Merged(Merged::Min | Merged::Max | Merged::First | Merged::Last) => Some(column),
            _ if !matches!(column, ScalarType::Number | ScalarType::Count) => None,
            Self::Merged(Merged::Argmin | Merged::Argmax) => Some(axis),
            _ => Some(ScalarType::Number),
        }
    }

    /// Its value for a series of so many rows. `measured` gives those that need every value.
    pub fn of(self, partial: &Partial, rows: u64, measured: &mut impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::Count => partial.count() as f64,
            Self::Missing => (rows - partial.count()) as f64,
            Self::Merged(merged) => merged.of(partial),
            Self::Quantile(_) | Self::Spectral(_) => measured.next().unwrap_or(f64::NAN),
        }
    }

    /// The percentile, if this is one.
    pub fn percent(self) -> Option<f64> {
        match self {
            Self::Quantile(percent) => Some(percent),
            _ => None,
        }
    }
}

impl Statistic {
    /// Every statistic whose name has no number in it.
    pub fn named() -> impl Iterator<Item = Self> {
        NAMED.into_iter().map(|(name, measure)| Self { name: name.to_owned(), measure })
    }

    pub fn parse(name: &str) -> Result<Self> {
        let name = name.trim();
        let measure = if let Some(&(_, measure)) = NAMED.iter().find(|(known, _)| *known == name) {
            measure
        } else if let Some(range) = name.strip_prefix("band:") {
            band(range).ok_or_else(|| {
                Failure::Usage(message!(
                    "'{name}' is no band: write band:LO-HI in Hz, as band:10-200"
                ))
            })?
        } else if let Some(percent) = name.strip_prefix('p').and_then(|rest| rest.parse().ok()) {
            if !(0.0..=100.0).contains(&percent) {
                return Err(Failure::Usage(message!("'{name}': percentiles run from p0 to p100")));
            }
            Measure::Quantile(percent)
        } else {
            return Err(unknown(name));
        };
        Ok(Self { name: name.to_owned(), measure })
    }
}

fn band(range: &str) -> Option<Measure> {
    // An exponent may hold a minus too, so try each one.
    range.match_indices('-').find_map(|(at, _)| {
        let (low, high) = (range[..at].parse().ok()?, range[at + 1..].parse().ok()?);
        (0.0 <= low && low <= high).then_some(Measure::Spectral(Spectral::Band(low, high)))
    })
}

fn unknown(name: &str) -> Failure {
    let names = NAMED.map(|(name, _)| name);
    let meant = match &*name.to_lowercase() {
        "avg" | "average" => "mean".to_owned(),
        other => other.to_owned(),
    };
    let likeness = |known: &str| strsim::jaro_winkler(known, &meant);
    let nearest = names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint = nearest.filter(|nearest| likeness(nearest) > 0.6);
    let hint = hint.map_or(String::new(), |nearest| format!(" Did you mean '{nearest}'?"));
    let known = names.join(", ");
    Failure::Usage(message!(
        "unknown statistic '{name}'.{hint} There are {known}, pNN and band:LO-HI"
    ))
}

impl Needs {
    /// The sums that these measures take.
    pub fn of(measures: impl IntoIterator<Item = Measure>) -> Self {
        let mut needs = Self::default();
        for measure in measures {
            if let Measure::Merged(merged) = measure {
                merged.add_to(&mut needs);
            }
        }
        needs
    }
}

impl Merged {
    fn add_to(self, needs: &mut Needs) {
        match self {
            Self::Sum | Self::Mean | Self::Min | Self::Max | Self::Ptp => {}
            Self::Sd | Self::Sem | Self::Var | Self::Rms | Self::Crest => needs.spread = true,
            Self::Skew | Self::Kurtosis => {
                needs.spread = true;
                needs.shape = true;
            }
            Self::First | Self::Last => needs.ends = true,
            Self::Argmin | Self::Argmax => needs.places = true,
            Self::Integral | Self::Slope | Self::Intercept | Self::Corr => needs.curve = true,
        }
    }

    pub fn of(self, partial: &Partial) -> f64 {
        match self {
            Self::Sum => partial.sum(),
            Self::Mean => partial.mean(),
            Self::Sd => partial.sd(),
            Self::Sem => partial.sem(),
            Self::Var => partial.variance(),
            Self::Min => partial.min(),
            Self::Max => partial.max(),
            Self::Rms => partial.rms(),
            Self::Ptp => partial.max() - partial.min(),
            Self::Crest => partial.crest(),
            Self::Skew => partial.skew(),
            Self::Kurtosis => partial.kurtosis(),
            Self::First => partial.first(),
            Self::Last => partial.last(),
            Self::Argmin => partial.axis_at_min(),
            Self::Argmax => partial.axis_at_max(),
            Self::Integral => partial.integral(),
            Self::Slope => partial.slope(),
            Self::Intercept => partial.intercept(),
            Self::Corr => partial.correlation(),
        }
    }
}
