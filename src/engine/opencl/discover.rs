//! Finds the devices of every platform and ranks them. The first platform is often a CPU.

use std::cmp::Reverse;
use std::sync::LazyLock;

use crate::problem::{Message, message};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::{Platform, get_platforms};

pub(crate) const INSTALL_HINT: &str = "install your GPU's OpenCL driver and the ICD loader \
    (Debian and Ubuntu: ocl-icd-libopencl1, with nvidia-opencl-icd, intel-opencl-icd or \
    mesa-opencl-icd), or pocl-opencl-icd to run OpenCL on the CPU";

#[derive(Clone, Debug)]
pub(crate) struct DeviceInfo {
    pub(super) device: Device,
    pub platform: String,
    pub name: String,
    pub version: String,
    pub driver: String,
    pub is_cpu: bool,
    pub is_gpu: bool,
    pub shares_host_memory: bool,
    pub has_f64: bool,
    pub has_svm: bool,
    pub compute_units: u32,
    pub memory_bytes: u64,
}

/// Every usable device, the most promising first.
pub(crate) fn discover() -> &'static [DeviceInfo] {
    // Some loaders are not safe to initialise from two threads.
    static DEVICES: LazyLock<Vec<DeviceInfo>> = LazyLock::new(|| {
        // A platform with no device answers with an error, which must not hide the others.
        let of_platform = |platform: Platform| {
            let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
            devices.into_iter().filter_map(move |id| describe(platform, Device::new(id)))
        };
        let mut devices: Vec<_> =
            get_platforms().unwrap_or_default().into_iter().flat_map(of_platform).collect();
        devices.sort_by_key(|info| {
            (info.is_cpu, !info.has_f64, info.shares_host_memory, Reverse(info.compute_units))
        });
        devices
    });
    &DEVICES
}

fn describe(platform: Platform, device: Device) -> Option<DeviceInfo> {
    let usable = device.available().ok()?
        && device.compiler_available().ok()?
        && device.endian_little().ok()?;
    let kind = device.dev_type().ok()?;
    let is_cpu = kind & CL_DEVICE_TYPE_CPU != 0;
    usable.then_some(DeviceInfo {
        device,
        platform: platform.name().ok()?,
        name: device.name().ok()?.trim().to_owned(),
        version: device.version().ok()?,
        driver: device.driver_version().ok()?,
        is_cpu,
        is_gpu: !is_cpu && kind & CL_DEVICE_TYPE_GPU != 0,
        shares_host_memory: is_cpu || device.host_unified_memory().unwrap_or(false),
        has_f64: device.double_fp_config().is_ok_and(|config| config != 0),
        has_svm: device.svm_mem_capability() != 0,
        compute_units: device.max_compute_units().ok()?,
        memory_bytes: device.global_mem_size().ok()?,
    })
}

/// Names the device that a job would run on, with its driver.
pub(crate) fn identify(choice: &Choice, needs_f64: bool) -> Result<String, Message> {
    let name = |info: &DeviceInfo| format!("{}: {} ({})", info.platform, info.name, info.driver);
    Ok(choice.select(discover(), needs_f64, true)?.into_iter().map(name).collect())
}

/// False only where it is certain, without loading any driver, that there is no GPU: on Linux
/// each driver works through one of these.
pub(crate) fn may_have_gpu() -> bool {
    const NODES: [&str; 8] =
        ["nvidiactl", "dri", "kfd", "dxg", "accel", "mali0", "kgsl-3d0", "galcore"];
    !cfg!(target_os = "linux")
        || NODES.iter().any(|node| std::path::Path::new("/dev").join(node).exists())
}

/// Fails as a job would that needed the device.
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

    /// Empty when nothing was named and no device is worth taking unasked.
    pub(super) fn select<'a>(
        &self,
        devices: &'a [DeviceInfo],
        needs_f64: bool,
        takes_cpu: bool,
    ) -> Result<Vec<&'a DeviceInfo>, Message> {
        let fits = |(index, info): &(usize, &DeviceInfo)| match self {
            Self::Best | Self::All => takes_cpu || !info.is_cpu,
            Self::Index(wanted) => index == wanted,
            Self::Name(part) => {
                [&info.name, &info.platform].iter().any(|name| name.to_lowercase().contains(part))
            }
        };
        let mut chosen: Vec<_> =
            devices.iter().enumerate().filter(fits).map(|(_, info)| info).collect();
        let Some(&first) = chosen.first() else {
            return match self {
                Self::Best | Self::All if !takes_cpu => Ok(chosen),
                _ if devices.is_empty() => {
                    Err(message!("no OpenCL device was found: {INSTALL_HINT}"))
                }
                _ => {
                    Err("no OpenCL device matches --device; `floatmill devices` lists them".into())
                }
            };
        };
        chosen.retain(|info| info.has_f64 || !needs_f64);
        if chosen.is_empty() {
            return Err(message!(
                "{} has no double precision; --precision f32 runs on it",
                first.name
            ));
        }
        if *self != Self::All {
            chosen.truncate(1);
        }
        Ok(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str, is_cpu: bool, has_f64: bool) -> DeviceInfo {
        DeviceInfo {
            device: Device::new(std::ptr::null_mut()),
            platform: String::new(),
            name: name.into(),
            version: String::new(),
            driver: String::new(),
            is_cpu,
            is_gpu: !is_cpu,
            shares_host_memory: is_cpu,
            has_f64,
            has_svm: false,
            compute_units: 1,
            memory_bytes: 0,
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
        assert!(names(&Choice::Best, &[], true, true).unwrap_err().contains("pocl-opencl-icd"));
    }
}
