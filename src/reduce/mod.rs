//! Mergeable partial results, and the statistics made from them.

pub(crate) mod quantile;
pub(crate) mod spectrum;
