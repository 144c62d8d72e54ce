//! Mergeable partial results, and the statistics made from them.
