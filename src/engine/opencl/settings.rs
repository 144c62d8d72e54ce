//! How a job chooses and uses its devices.

use std::path::PathBuf;

use super::Choice;
use crate::spec::Transfer;

#[derive(Clone, Debug)]
pub(crate) struct DeviceSettings {
    pub choice: Choice,
    pub transfer: Transfer,
    /// Zero leaves it to the driver.
    pub work_group: Option<usize>,
    pub cache: Option<PathBuf>,
    /// Whether the process ends with the job. It then need not wait for a driver, and its end
    /// frees everything sooner than the driver would.
    pub exits_after_job: bool,
    /// Every request after this many fails.
    #[cfg(test)]
    pub fail_after: Option<usize>,
}

impl Default for DeviceSettings {
    fn default() -> Self {
        Self {
            choice: Choice::Best,
            transfer: Transfer::Auto,
            work_group: None,
            cache: super::cache::default_directory(),
            exits_after_job: false,
            #[cfg(test)]
            fail_after: None,
        }
    }
}
