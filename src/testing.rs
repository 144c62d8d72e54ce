//! What the unit tests of all layers share.

use std::fmt;

use crate::api::as_flag;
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
