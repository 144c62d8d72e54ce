//! The library's public API.

mod error;
mod wording;

pub use self::error::{Error, Result};
pub(crate) use self::wording::as_flag;
