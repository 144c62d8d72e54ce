//! Finds the devices of every platform, ranks them, and picks those that a job asks for.
//!
//! The loader's own order says nothing of speed: its first platform is often a CPU driver. A device
//! whose driver is too old for the kernels is kept out of the ranking, and is remembered only to
//! explain why it cannot be chosen.

use std::cmp::Reverse;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::{Platform, get_platforms};

use crate::problem::{Message, OptionName, message};

/// The kernels are OpenCL C 1.2, and the host makes calls of OpenCL 1.2.
const LEAST_VERSION: (u32, u32) = (1, 2);

pub(crate) const INSTALL_HINT: &str = "install your GPU's OpenCL driver and the ICD loader \
    (Debian and Ubuntu: ocl-icd-libopencl1, with nvidia-opencl-icd, intel-opencl-icd or \
    mesa-opencl-icd), or pocl-opencl-icd to run OpenCL on the CPU";

#[derive(Clone, Debug)]
pub(crate) struct DeviceInfo {
    pub(super) device: Device,
    pub platform: String,
    pub name: String,
    pub version: String,
    /// The version of OpenCL C that its compiler takes, in the driver's words.
    language: String,
    pub driver: String,
    pub is_cpu: bool,
    pub is_gpu: bool,
    pub shares_host_memory: bool,
    pub has_f64: bool,
    pub has_svm: bool,
    pub compute_units: u32,
    pub memory_bytes: u64,
    /// The size of the largest buffer that a `__constant` argument may be given.
    pub(super) constant_bytes: usize,
}

impl DeviceInfo {
    /// Mesa's Clover driver, for one, stops at version 1.1 and cannot build the kernels.
    fn is_recent_enough(&self) -> bool {
        [&self.version, &self.language].iter().all(|text| version_in(text) >= Some(LEAST_VERSION))
    }
}

/// Reads the version in `OpenCL 3.0 CUDA` or `OpenCL C 1.2`.
fn version_in(text: &str) -> Option<(u32, u32)> {
    let text = text.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let mut numbers = text.split(|letter: char| !letter.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

struct FoundDevices {
    /// These are in the order of preference.
    usable: Vec<DeviceInfo>,
    outdated: Vec<DeviceInfo>,
}

impl FoundDevices {
    fn rank(devices: impl Iterator<Item = DeviceInfo>) -> Self {
        let (mut usable, outdated): (Vec<_>, _) = devices.partition(DeviceInfo::is_recent_enough);
        usable.sort_by_key(|info| {
            (info.is_cpu, !info.has_f64, info.shares_host_memory, Reverse(info.compute_units))
        });
        Self { usable, outdated }
    }
}

/// The search is made once, because some loaders are not safe to initialise from two threads.
static FOUND: LazyLock<FoundDevices> = LazyLock::new(|| {
    // A platform with no device answers with an error, which must not hide the others.
    let of_platform = |platform: Platform| {
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        devices.into_iter().filter_map(move |id| describe(platform, Device::new(id)))
    };
    FoundDevices::rank(get_platforms().unwrap_or_default().into_iter().flat_map(of_platform))
});

/// The id of the process that loaded the drivers, or zero until one has.
static LOADED_BY: AtomicU32 = AtomicU32::new(0);

/// A driver's threads do not survive a `fork`, so a child that called the driver would hang.
fn is_inherited() -> bool {
    ![0, std::process::id()].contains(&LOADED_BY.load(Ordering::Relaxed))
}

/// Every usable device, the most promising first.
pub(crate) fn discover() -> &'static [DeviceInfo] {
    if is_inherited() {
        return &[];
    }
    LOADED_BY.store(std::process::id(), Ordering::Relaxed);
    &FOUND.usable
}

/// Returns `None` for a device that does not answer, is unavailable, lacks a compiler or is big-endian.
fn describe(platform: Platform, device: Device) -> Option<DeviceInfo> {
    if !(device.available().ok()?
        && device.compiler_available().ok()?
        && device.endian_little().ok()?)
    {
        return None;
    }
    let kind = device.dev_type().ok()?;
    let is_cpu = kind & CL_DEVICE_TYPE_CPU != 0;
    Some(DeviceInfo {
        device,
        platform: platform.name().ok()?,
        name: device.name().ok()?.trim().to_owned(),
        version: device.version().ok()?,
        // OpenCL 1.0 lacks this query.
        language: device.opencl_c_version().unwrap_or_else(|_| "OpenCL C 1.0".into()),
        driver: device.driver_version().ok()?,
        is_cpu,
        is_gpu: !is_cpu && kind & CL_DEVICE_TYPE_GPU != 0,
        shares_host_memory: is_cpu || device.host_unified_memory().unwrap_or(false),
        has_f64: device.double_fp_config().is_ok_and(|config| config != 0),
        has_svm: device.svm_mem_capability() != 0,
        compute_units: device.max_compute_units().ok()?,
        memory_bytes: device.global_mem_size().ok()?,
        constant_bytes: device.max_constant_buffer_size().ok()?.try_into().unwrap_or(usize::MAX),
    })
}

/// Names the device that a job would run on, with its driver.
pub(crate) fn identify(choice: &Choice, needs_f64: bool) -> Result<String, Message> {
    let name = |info: &DeviceInfo| format!("{}: {} ({})", info.platform, info.name, info.driver);
    Ok(choice.select(discover(), needs_f64, true)?.into_iter().map(name).collect())
}

/// Says, without loading any driver, whether there could be a GPU. On Linux every GPU driver works
/// through one of a few device nodes, so there is none if they are all absent.
pub(crate) fn may_have_gpu() -> bool {
    const NODES: [&str; 8] =
        ["nvidiactl", "dri", "kfd", "dxg", "accel", "mali0", "kgsl-3d0", "galcore"];
    !cfg!(target_os = "linux")
        || NODES.iter().any(|node| std::path::Path::new("/dev").join(node).exists())
}

/// Fails with the message that a job would give if it needed the chosen device.
pub(crate) fn check(choice: &Choice) -> Result<(), Message> {
    choice.select(discover(), false, true).map(drop)
}

/// Which devices a job asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Choice {
    #[default]
    Best,
    All,
    Index(usize),
    /// Part of the device's or its platform's name, in any case.
    Name(String),
}

impl Choice {
    pub fn parse(text: &str) -> Self {
        match text.parse() {
            Ok(index) => Self::Index(index),
            Err(_) if text == "all" => Self::All,
            Err(_) => Self::Name(text.to_lowercase()),
        }
    }

    /// Picks from `devices`, which are those of `discover`. A device that is the CPU is picked only
    /// if it is named or `takes_cpu` is set, and without either the result may be empty.
    pub(super) fn select<'a>(
        &self,
        devices: &'a [DeviceInfo],
        needs_f64: bool,
        takes_cpu: bool,
    ) -> Result<Vec<&'a DeviceInfo>, Message> {
        let is_wanted = |(index, info): &(usize, &DeviceInfo)| match self {
            Self::Best | Self::All => takes_cpu || !info.is_cpu,
            Self::Index(wanted) => index == wanted,
            Self::Name(part) => has_name(info, part),
        };
        let mut chosen: Vec<_> =
            devices.iter().enumerate().filter(is_wanted).map(|(_, info)| info).collect();
        let Some(&first) = chosen.first() else {
            return match self {
                Self::Best | Self::All if !takes_cpu => Ok(chosen),
                _ if is_inherited() => Err(message!(
                    "this process was forked from one that had loaded OpenCL, and cannot use it: \
                     give {}, or start processes by the spawn method",
                    OptionName::Engine.with("cpu")
                )),
                _ => Err(self.explain_no_match(devices, &FOUND.outdated)),
            };
        };
        chosen.retain(|info| info.has_f64 || !needs_f64);
        if chosen.is_empty() {
            let single = OptionName::Precision.with("f32");
            return Err(message!("{} has no double precision; {} runs on it", first.name, single));
        }
        if *self != Self::All {
            chosen.truncate(1);
        }
        Ok(chosen)
    }

    fn explain_no_match(&self, usable: &[DeviceInfo], outdated: &[DeviceInfo]) -> Message {
        let meant = match self {
            Self::Name(part) => outdated.iter().find(|info| has_name(info, part)),
            _ => outdated.first().filter(|_| usable.is_empty()),
        };
        match meant {
            Some(DeviceInfo { name, platform, version, language, .. }) => message!(
                "the {platform} driver of {name} is too old: it has {} and {}, and both must be 1.2 \
                 or later; install a newer one, or with Mesa set RUSTICL_ENABLE",
                version.trim(),
                language.trim()
            ),
            None if usable.is_empty() => message!("no OpenCL device was found: {INSTALL_HINT}"),
            None => message!(
                "no OpenCL device matches {}; `floatmill devices` lists them",
                OptionName::Device
            ),
        }
    }
}

/// Whether `part`, which is in lower case, occurs in the name of the device or of its platform.
fn has_name(info: &DeviceInfo, part: &str) -> bool {
    [&info.name, &info.platform].iter().any(|name| name.to_lowercase().contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str, is_cpu: bool, has_f64: bool) -> DeviceInfo {
        DeviceInfo {
            device: Device::new(std::ptr::null_mut()),
            platform: String::new(),
            name: name.into(),
            version: "OpenCL 3.0 CUDA".into(),
            language: "OpenCL C 1.2 ".into(),
            driver: String::new(),
            is_cpu,
            is_gpu: !is_cpu,
            shares_host_memory: is_cpu,
            has_f64,
            has_svm: false,
            compute_units: 1,
            memory_bytes: 0,
            constant_bytes: 0,
        }
    }

    #[test]
    fn a_cpu_is_taken_only_when_asked_for_and_f64_only_where_it_exists() {
        let devices = [device("Small GPU", false, false), device("pthread", true, true)];
        let names = |choice: &Choice, devices, needs_f64, takes_cpu| {
            let chosen = choice.select(devices, needs_f64, takes_cpu)?;
            Ok::<_, Message>(
                chosen.iter().map(|info| info.name.as_str()).collect::<Vec<_>>().join("+"),
            )
        };
        assert_eq!(names(&Choice::Best, &devices[1..], true, false).unwrap(), "");
        assert_eq!(names(&Choice::Best, &devices, true, true).unwrap(), "pthread");
        assert_eq!(names(&Choice::Best, &devices, false, true).unwrap(), "Small GPU");
        assert_eq!(names(&Choice::All, &devices, false, true).unwrap(), "Small GPU+pthread");
        assert_eq!(names(&Choice::parse("PTH"), &devices, true, false).unwrap(), "pthread");
        assert!(
            names(&Choice::Best, &devices, true, false).unwrap_err().contains("--precision f32")
        );
        assert!(names(&Choice::Index(2), &devices, true, true).unwrap_err().contains("--device"));
        assert!(Choice::Best.explain_no_match(&[], &[]).contains("pocl-opencl-icd"));
    }

    #[test]
    fn a_driver_below_version_1_2_is_not_ranked_and_is_explained() {
        let clover = DeviceInfo {
            platform: "Clover".into(),
            version: "OpenCL 1.1 Mesa 22.3.6".into(),
            language: "OpenCL C 1.1 ".into(),
            ..device("Radeon", false, true)
        };
        let old_compiler =
            DeviceInfo { language: "OpenCL C 1.1".into(), ..device("A", false, true) };
        let old_calls = DeviceInfo { version: "OpenCL 1.1".into(), ..device("B", false, true) };
        let all = [clover, old_compiler, old_calls, device("pthread", true, true)];
        let FoundDevices { usable, outdated } = FoundDevices::rank(all.into_iter());
        assert_eq!(usable.iter().map(|info| &info.name).collect::<Vec<_>>(), ["pthread"]);

        let too_old = "the Clover driver of Radeon is too old: it has OpenCL 1.1 Mesa 22.3.6 and";
        assert!(Choice::parse("radeon").explain_no_match(&usable, &outdated).contains(too_old));
        assert!(Choice::Best.explain_no_match(&[], &outdated).contains(too_old));
        assert!(Choice::parse("abacus").explain_no_match(&usable, &outdated).contains("--device"));
    }
}
