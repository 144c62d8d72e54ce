//! What a task wants of each file.

use std::path::PathBuf;
use std::sync::Arc;

use crate::data::ScalarType;
use crate::expr::ResultColumn;
use crate::output::RowEncoder;
use crate::reduce::{Bins, Measure, Needs};

/// Partials, histograms and measures are taken for each of the file's groups and columns.
#[derive(Clone, Default)]
pub(crate) struct Outputs {
    /// Partials, with these sums in them.
    pub needs: Option<Needs>,
    pub bins: Option<BinsOf>,
    /// The quantiles and spectral features that are taken within each file.
    pub measures: Vec<Measure>,
    /// Whether the periodograms of each group's segments are summed.
    pub spectra: bool,
    /// Whether the plan's fitter is to fit each group. Its records take the place of the measures.
    pub fits: bool,
    pub rows: Option<RowForm>,
    /// Whether the task matches those rows of each file with the others', by their position.
    pub lines_up_rows: bool,
    pub accepts: Accepts,
    /// Where rows that do not fit in memory wait, if not in the system's temporary folder.
    pub spool_folder: Option<PathBuf>,
    /// Whether it wants the settings above the file's table, and to know which fields hold times.
    pub describes: bool,
}

/// Gives the bins of each of a file's columns.
pub(crate) type BinsOf = Arc<dyn Fn(&[ResultColumn]) -> Vec<Bins> + Send + Sync>;

#[derive(Clone, Copy)]
pub(crate) enum RowForm {
    /// If some column holds text, each block's pool follows its values.
    Values,
    /// The values of each block's first row.
    Sample,
    Encoded(RowEncoder),
}

/// The types of result that a task can do something with.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Accepts {
    #[default]
    Numbers,
    NumbersAndTimes,
    Anything,
}

impl Accepts {
    pub fn allows(self, scalar_type: ScalarType) -> bool {
        match scalar_type {
            ScalarType::Number | ScalarType::Count => true,
            ScalarType::Time(_) => self != Self::Numbers,
            ScalarType::Text => self == Self::Anything,
        }
    }
}

impl Outputs {
    /// The form in which blocks give up their rows, if they do. Measures are taken from values.
    pub fn row_form(&self) -> Option<RowForm> {
        self.rows.or((self.fits || !self.measures.is_empty()).then_some(RowForm::Values))
    }

    pub fn has_totals(&self) -> bool {
        self.needs.is_some() || self.bins.is_some() || self.spectra || self.fits
    }

    /// Whether every kept row leaves the engine.
    pub fn delivers_rows(&self) -> bool {
        matches!(self.row_form(), Some(RowForm::Values | RowForm::Encoded(_)))
    }
}
