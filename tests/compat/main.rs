//! Programs written for release 0.1.0 must still compile. `compat.py record` copies the release's
//! own programs into the fixture, and `api` uses every public item that the release had.

mod api;

// The programs are only compiled, and stay as the release had them.
#[allow(dead_code, clippy::all)]
#[path = "../fixtures/release-0.1.0/programs"]
#[rustfmt::skip]
mod programs {
    mod batches;
    mod closure;
    mod crate_docs;
    mod readme;
    mod stats;
    mod with_floatmill;
}
