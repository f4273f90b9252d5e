//! AMD GPUs, from the topology that the kernel's KFD driver publishes.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::{Driver, Gpu, Obstacle, Survey, Vendor, device_obstacle, read};

/// `HSA_CAP_SRAM_EDCSUPPORTED` in `linux/kfd_sysfs.h`.
const SRAM_ECC: u64 = 0x0400_0000;

pub fn survey(root: &Path, survey: &mut Survey) {
    let nodes = root.join("sys/class/kfd/kfd/topology/nodes");
    let Ok(entries) = fs::read_dir(&nodes) else { return };
    let version = read(root.join("sys/module/amdgpu/version"));
    survey.drivers.push(Driver { vendor: Vendor::Amd, version, cuda: None });

    let numbers = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
    for number in numbers.sorted() {
        let node = nodes.join(number.to_string());
        // The kernel refuses this read for a GPU that the job's cgroup was not given.
        let Some(properties) = read(node.join("properties")) else { continue };
        let property = |name| property(&properties, name).unwrap_or(0);
        if property("simd_count") == 0 {
            continue;
        }
        if property("gfx_target_version") == 0 {
            survey.obstacles.push(Obstacle {
                vendor: Vendor::Amd,
                problem: format!("the driver does not state the architecture of KFD node {number}"),
                fix: "upgrade the kernel or the `amdgpu` driver".into(),
            });
            continue;
        }
        let arch = arch_name(property("gfx_target_version"));
        let render = format!("renderD{}", property("drm_render_minor"));
        let name = read(root.join("sys/class/drm").join(&render).join("device/product_name"))
            .or_else(|| read(node.join("name")).filter(|name| name != "ip discovery"))
            .unwrap_or_else(|| format!("AMD GPU {:04x}", property("device_id")));

        let mut usable = true;
        for device in ["kfd", &format!("dri/{render}")] {
            if let Some(obstacle) = device_obstacle(root, Vendor::Amd, device) {
                usable = false;
                if !survey.obstacles.contains(&obstacle) {
                    survey.obstacles.push(obstacle);
                }
            }
        }
        let sramecc = property("capability") & SRAM_ECC != 0;
        survey.gpus.push(Gpu { vendor: Vendor::Amd, arch, name, usable, sramecc });
    }
}

fn property(properties: &str, name: &str) -> Option<u64> {
    properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// The kernel gives two decimal digits each to minor and stepping; the name has one hex digit each.
fn arch_name(version: u64) -> String {
    format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::machine::fake_root;

    const CPU: &str = "cpu_cores_count 64\nsimd_count 0\ngfx_target_version 0\ndrm_render_minor 0\n";
    const MI210: &str = "cpu_cores_count 0\nsimd_count 416\nsimd_id_base 2147487744\n\
        gfx_target_version 90010\ndevice_id 29711\ndrm_render_minor 128\ncapability 746037888\n";
    const RADEON: &str = "cpu_cores_count 0\nsimd_count 192\ngfx_target_version 110000\n\
        device_id 29772\ndrm_render_minor 129\ncapability 671588992\n";

    fn surveyed(files: &[(&str, &str)]) -> Survey {
        let mut found = Survey::default();
        survey(fake_root(files).path(), &mut found);
        found
    }

    #[test]
    fn names_architectures() {
        let names = [90010, 90402, 90500, 90012, 100300, 110501, 120001].map(arch_name);
        assert_eq!(names, ["gfx90a", "gfx942", "gfx950", "gfx90c", "gfx1030", "gfx1151", "gfx1201"]);
    }

    #[test]
    fn lists_gpus_in_node_order_and_passes_over_cpus() {
        let found = surveyed(&[
            ("sys/class/kfd/kfd/topology/nodes/0/properties", CPU),
            ("sys/class/kfd/kfd/topology/nodes/2/properties", MI210),
            ("sys/class/kfd/kfd/topology/nodes/10/properties", RADEON),
            ("sys/class/kfd/kfd/topology/nodes/10/name", "ip discovery\n"),
            ("sys/class/drm/renderD128/device/product_name", "Instinct MI210\n"),
            ("dev/kfd", "x"),
            ("dev/dri/renderD128", "x"),
        ]);
        let gpus = found.gpus.iter().map(|gpu| (&*gpu.arch, &*gpu.name, gpu.usable, gpu.sramecc));
        let expected = [("gfx90a", "Instinct MI210", true, true), ("gfx1100", "AMD GPU 744c", false, false)];
        assert_eq!(gpus.collect_vec(), expected);
        let problems = found.obstacles.iter().map(|obstacle| &obstacle.problem).collect_vec();
        assert_eq!(problems, ["`/dev/dri/renderD129` is missing"]);
    }

    #[test]
    fn does_not_guess_where_an_old_kernel_states_no_architecture() {
        let found = surveyed(&[("sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 240\n")]);
        assert_eq!((found.gpus.len(), found.obstacles.len()), (0, 1));
    }
}
