//! Builds a program for one device, from the cache if it can.
//!
//! cl3 0.13 casts lists of sources and binaries wrongly, so each call passes exactly one.

use std::path::Path;

use opencl3::context::Context;
use opencl3::program::Program;

use super::cache::CacheEntry;
use super::{DeviceInfo, During};
use crate::problem::{Message, message};

pub(super) struct Builder<'a> {
    pub context: &'a Context,
    pub info: &'a DeviceInfo,
    pub cache: Option<&'a Path>,
}

impl Builder<'_> {
    /// Returns the program and its description.
    ///
    /// Some facts, such as the names of a kernel's arguments, can be asked only of a program that
    /// was built from source. `describe` puts them in one line, which is cached with the binary.
    pub fn build(
        &self,
        source: &str,
        options: &str,
        describe: impl FnOnce(&Program) -> Result<String, Message>,
    ) -> Result<(Program, String), Message> {
        self.build_with_log(source, options, describe, str::to_owned)
    }

    /// Builds as `build` does. If that fails, the compiler's log is shown as `edit_log` returns it.
    pub fn build_with_log(
        &self,
        source: &str,
        options: &str,
        describe: impl FnOnce(&Program) -> Result<String, Message>,
        edit_log: impl FnOnce(&str) -> String,
    ) -> Result<(Program, String), Message> {
        let DeviceInfo { platform, name, version, driver, device, .. } = self.info;
        // Without `-w`, some compilers count their warnings on the process's standard error.
        let options: &str = &format!("{options} -w");
        // Another release may describe the same program in another way.
        let key = [source, options, platform, name, version, driver, env!("CARGO_PKG_VERSION")];
        // The key does not cover included files, so a source that may have one is not cached.
        let cache = self.cache.filter(|_| !source.contains("include"));
        let entry = cache.map(|cache| CacheEntry::new(cache, &key));
        if let Some((description, binary)) = entry.as_ref().and_then(CacheEntry::load)
            && let Ok(program) =
                Program::create_and_build_from_binary(self.context, &[&binary], options)
        {
            return Ok((program, description));
        }
        let mut program =
            Program::create_from_source(self.context, source).during("take the source")?;
        if let Err(code) = program.build(&[device.id()], options) {
            let log = program.get_build_log(device.id()).unwrap_or_default();
            let log = edit_log(log.trim());
            return Err(message!("the kernel does not build on {name} ({code}):\n{log}"));
        }
        let description = describe(&program)?;
        if let Some(entry) = entry
            && let Ok([binary]) = program.get_binaries().as_deref()
        {
            entry.store(&description, binary);
        }
        Ok((program, description))
    }
}
