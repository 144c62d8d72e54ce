//! The OpenCL engine. The library is loaded at run time, so everything else works without it.
//!
//! A worker's executor fills a `Slot` and submits it to the `DevicePool`, which starts the devices
//! on a thread of its own. Each device has several `Lane`s: threads with a queue each, which upload,
//! run kernels and download one `Request` at a time, so that neighbouring requests overlap.
#![allow(unsafe_code)]

mod batch;
mod build;
mod builtin;
mod cache;
mod discover;
mod executor;
mod fit;
mod kernel_executor;
mod lane;
mod memory;
mod numbers;
mod pool;
mod probe;
mod request;
mod settings;
mod signature;
mod spectrum;
mod spectrum_executor;
mod user_kernel;

use crate::problem::{Message, message};
use opencl3::error_codes::ClError;

use self::batch::{DeviceBatch, DeviceResults};
pub(crate) use self::builtin::Recipe;
pub(crate) use self::discover::{
    Choice, DeviceInfo, INSTALL_HINT, check, discover, identify, may_have_gpu,
};
pub(crate) use self::executor::DeviceExecutor;
pub(crate) use self::fit::LargeFit;
pub(crate) use self::kernel_executor::{COPIES_OF_A_FILE, KernelExecutor};
pub(crate) use self::pool::{DevicePool, PoolStatus};
pub(crate) use self::probe::{Probe, Timing, index_of};
pub(crate) use self::request::Kernels;
pub(crate) use self::settings::DeviceSettings;
pub(crate) use self::signature::KernelSignature;
pub(crate) use self::spectrum::SpectrumRecipe;
pub(crate) use self::spectrum_executor::SpectrumExecutor;
pub(crate) use self::user_kernel::{KernelBatch, KernelSource};

/// Names the call that failed.
trait During<T> {
    fn during(self, action: &str) -> Result<T, Message>;
}

impl<T, E: Into<ClError>> During<T> for Result<T, E> {
    fn during(self, action: &str) -> Result<T, Message> {
        self.map_err(|code| message!("OpenCL failed to {action}: {}", code.into()))
    }
}
