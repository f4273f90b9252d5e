//! NVIDIA GPUs, from the driver library that a program would load.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::Command;

use libloading::Library;

use super::{Driver, Gpu, Obstacle, Survey, Vendor, device_obstacle, read};
use crate::base::version;

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

/// What the driver says of itself and its GPUs.
#[derive(Debug, Default, PartialEq)]
struct DriverReport {
    cuda: Option<(u32, u32)>,
    /// Names and architectures.
    devices: Vec<(String, String)>,
    /// The status of a `cuInit` that failed.
    failure: Option<c_int>,
}

pub fn survey(root: &Path, survey: &mut Survey) {
    let version = read(root.join("proc/driver/nvidia/version")).and_then(|text| driver_version(&text));
    // A statically linked hipgen can load no library, but can still run the driver's program.
    let answer = ask_library().or_else(ask_program);

    let mut obstruct = |problem: String, fix: &str| {
        survey.obstacles.push(Obstacle { vendor: Vendor::Nvidia, problem, fix: fix.into() });
    };
    match answer.as_ref().map(|answer| answer.failure) {
        None if version.is_none() => return,
        None => obstruct(
            "the NVIDIA kernel driver is loaded, but `libcuda.so.1` cannot be".into(),
            "install the driver's libraries; if this is a container, start it with `--gpus all`",
        ),
        Some(Some(status)) => {
            let (cause, fix) = explain(status);
            obstruct(format!("the NVIDIA driver does not start: {cause} (error {status})"), fix);
            let device = if survey.wsl { "dxg" } else { "nvidiactl" };
            survey.obstacles.extend(device_obstacle(root, Vendor::Nvidia, device));
        }
        Some(None) => {}
    }

    let answer = answer.unwrap_or_default();
    survey.drivers.push(Driver { vendor: Vendor::Nvidia, version, cuda: answer.cuda });
    let gpu = |(name, arch)| Gpu {
        vendor: Vendor::Nvidia,
        arch,
        real_arch: None,
        name,
        usable: true,
        sramecc: false,
    };
    survey.gpus.extend(answer.devices.into_iter().map(gpu));
}

fn explain(status: c_int) -> (&'static str, &'static str) {
    match status {
        34 => ("`libcuda.so.1` is the toolkit's stub", "take the `stubs` folder out of `LD_LIBRARY_PATH`"),
        100 => ("it sees no GPU", "check `CUDA_VISIBLE_DEVICES`, and that this job was given a GPU"),
        802 => ("the system is not ready", "start the `nvidia-fabricmanager` service"),
        803 | 804 => ("its library and kernel module differ", "reboot, to finish the driver's upgrade"),
        _ => ("`cuInit` failed", "run `nvidia-smi` for the driver's own account"),
    }
}

fn ask_library() -> Option<DriverReport> {
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type GetNumber = unsafe extern "C" fn(*mut c_int) -> c_int;
    type GetDevice = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
    type GetName = unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int;
    type GetAttribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;

    // SAFETY: each function has its signature in cuda.h, and is given pointers to live locals. A
    // name's last byte is never handed out, so it ends in NUL.
    unsafe {
        // `cuInit` starts threads, which must not outlive their code.
        let library = ManuallyDrop::new(Library::new("libcuda.so.1").ok()?);
        let init = library.get::<Init>("cuInit").ok()?;
        let get_version = library.get::<GetNumber>("cuDriverGetVersion").ok()?;
        let get_count = library.get::<GetNumber>("cuDeviceGetCount").ok()?;
        let get_device = library.get::<GetDevice>("cuDeviceGet").ok()?;
        let get_name = library.get::<GetName>("cuDeviceGetName").ok()?;
        let get_attribute = library.get::<GetAttribute>("cuDeviceGetAttribute").ok()?;

        let mut answer = DriverReport::default();
        let mut version = 0;
        if get_version(&mut version) == 0 {
            answer.cuda = Some((version as u32 / 1000, version as u32 / 10 % 100));
        }

        let status = init(0);
        if status != 0 {
            return Some(DriverReport { failure: Some(status), ..answer });
        }

        let mut count = 0;
        get_count(&mut count);
        for ordinal in 0..count {
            let (mut device, mut major, mut minor, mut name) = (0, 0, 0, [0; 256]);
            if get_device(&mut device, ordinal) == 0
                && get_name(name.as_mut_ptr(), 255, device) == 0
                && get_attribute(&mut major, COMPUTE_CAPABILITY_MAJOR, device) == 0
                && get_attribute(&mut minor, COMPUTE_CAPABILITY_MINOR, device) == 0
            {
                let name = CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned();
                answer.devices.push((name, format!("sm_{major}{minor}")));
            }
        }
        Some(answer)
    }
}

fn ask_program() -> Option<DriverReport> {
    let run = |arguments: &[&str]| {
        let output = Command::new("nvidia-smi").args(arguments).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let table = run(&["--query-gpu=name,compute_cap", "--format=csv,noheader"])?;
    Some(read_program(&table, &run(&[]).unwrap_or_default()))
}

fn read_program(table: &str, banner: &str) -> DriverReport {
    let device = |line: &str| {
        let (name, capability) = line.rsplit_once(", ")?;
        let (major, minor) = version::line(capability.trim())?;
        Some((name.to_owned(), format!("sm_{major}{minor}")))
    };
    let cuda = banner
        .split_once("CUDA Version:")
        .and_then(|(_, rest)| version::line(rest.split_whitespace().next()?));
    DriverReport { cuda, devices: table.lines().filter_map(device).collect(), failure: None }
}

fn driver_version(text: &str) -> Option<String> {
    let is_version = |word: &&str| word.contains('.') && word.chars().all(|c| c == '.' || c.is_ascii_digit());
    text.split_whitespace().find(is_version).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_version_of_either_kernel_module() {
        let closed = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19 2023";
        let open = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build";
        assert_eq!(driver_version(closed).unwrap(), "535.104.05");
        assert_eq!(driver_version(open).unwrap(), "580.65.06");
    }

    #[test]
    fn reads_nvidia_smi() {
        let table = "NVIDIA H100 80GB HBM3, 9.0\nNVIDIA B200, 10.0\nBroken, [N/A]\n";
        let answer = read_program(table, "| Driver Version: 580.65.06      CUDA Version: 13.0     |");
        let devices = [("NVIDIA H100 80GB HBM3", "sm_90"), ("NVIDIA B200", "sm_100")];
        assert_eq!(answer.devices, devices.map(|(name, arch)| (name.to_owned(), arch.to_owned())));
        assert_eq!(answer.cuda, Some((13, 0)));
    }
}
