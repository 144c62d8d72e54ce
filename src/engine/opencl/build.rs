//! Builds a program for one device, from the cache if it can.
//!
//! cl3 0.13 casts lists of sources and binaries wrongly, so each call passes exactly one.

use std::path::Path;

use opencl3::context::Context;
use opencl3::program::Program;

use super::cache::Entry;
use super::{DeviceInfo, During};
use crate::problem::{Message, message};

pub(super) struct Builder<'a> {
    pub context: &'a Context,
    pub info: &'a DeviceInfo,
    pub cache: Option<&'a Path>,
}

impl Builder<'_> {
    /// `describe` says in one line what only a program built from source can tell. That line
    /// is cached with the binary, and returned.
    pub fn build(
        &self,
        source: &str,
        options: &str,
        describe: impl FnOnce(&Program) -> Result<String, Message>,
    ) -> Result<(Program, String), Message> {
        let DeviceInfo { platform, name, version, driver, device, .. } = self.info;
        // Some compilers count their warnings on the process's standard error.
        let options: &str = &format!("{options} -w");
        let key = [source, options, platform, name, version, driver];
        // An included file could change unseen.
        let entry =
            self.cache.filter(|_| !source.contains("include")).map(|cache| Entry::new(cache, &key));
        if let Some((description, binary)) = entry.as_ref().and_then(Entry::load)
            && let Ok(program) =
                Program::create_and_build_from_binary(self.context, &[&binary], options)
        {
            return Ok((program, description));
        }
        let mut program =
            Program::create_from_source(self.context, source).during("take the source")?;
        if let Err(code) = program.build(&[device.id()], options) {
            let log = program.get_build_log(device.id()).unwrap_or_default();
            return Err(message!("the kernel does not build on {name} ({code}):\n{}", log.trim()));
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
