//! What the unit tests of all layers share.

use std::fmt;
use std::io::Write;

use crate::api::as_flag;
use crate::engine::opencl::discover;
use crate::problem::{Failure, Message};

impl Message {
    /// The message as the command line prints it.
    pub fn text(&self) -> String {
        self.worded(as_flag)
    }

    pub fn contains(&self, part: &str) -> bool {
        self.text().contains(part)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.to_message().text())
    }
}

/// Says so past the harness's capture, which would hide it for a test that passes.
pub(crate) fn say_skipped(needed: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: this test needs {needed}");
}

/// Whether there is a device to test. Where OpenCL is required, having none fails the test.
pub(crate) fn has_device() -> bool {
    if discover().is_empty() {
        assert!(std::env::var_os("FLOATMILL_REQUIRE_OPENCL").is_none(), "no OpenCL device");
        say_skipped("an OpenCL device");
    }
    !discover().is_empty()
}
