//! GPUs that are on the bus and have no compute driver.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::{Obstacle, Survey, Vendor, read};

pub fn survey(root: &Path, survey: &mut Survey) {
    let devices = fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten();
    for device in devices.map(|device| device.path()).sorted() {
        // Display controllers, and the processing accelerators that data-centre parts can be.
        let class = read(device.join("class")).unwrap_or_default();
        if !class.starts_with("0x03") && !class.starts_with("0x12") {
            continue;
        }
        let (vendor, fix) = match read(device.join("vendor")).as_deref() {
            Some("0x1002") => (Vendor::Amd, "run `sudo modprobe amdgpu`"),
            Some("0x10de") => (Vendor::Nvidia, "install NVIDIA's driver"),
            _ => continue,
        };
        if survey.drivers.iter().all(|driver| driver.vendor != vendor) {
            let address = device.file_name().unwrap_or_default().display();
            let problem = format!("the {} GPU at {address} has no compute driver", vendor.name());
            survey.obstacles.push(Obstacle { vendor, problem, fix: fix.into() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_a_gpu_with_no_driver_and_not_its_sound_device() {
        let root = crate::system::machine::fake_root(&[
            ("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n"),
            ("sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n"),
            ("sys/bus/pci/devices/0000:01:00.1/vendor", "0x10de\n"),
            ("sys/bus/pci/devices/0000:01:00.1/class", "0x040300\n"),
        ]);
        let mut found = Survey::default();
        survey(root.path(), &mut found);
        let problems = found.obstacles.iter().map(|obstacle| &obstacle.problem).collect_vec();
        assert_eq!(problems, ["the NVIDIA GPU at 0000:01:00.0 has no compute driver"]);
    }
}
