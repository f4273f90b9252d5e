//! AMD GPUs, from the topology that the kernel's KFD driver publishes.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::{Driver, Gpu, Obstacle, Survey, Vendor, device_obstacle, read};
use crate::base::{env, version};

/// `HSA_CAP_SRAM_EDCSUPPORTED` in `linux/kfd_sysfs.h`.
const SRAM_ECC: u64 = 0x0400_0000;

pub fn survey(root: &Path, survey: &mut Survey) {
    let nodes = root.join("sys/class/kfd/kfd/topology/nodes");
    let Ok(entries) = fs::read_dir(&nodes) else { return };
    let version = read(root.join("sys/module/amdgpu/version"));
    survey.drivers.push(Driver { vendor: Vendor::Amd, version, cuda: None });

    let numbers = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
    for number in numbers.sorted() {
        let Some(mut gpu) = gpu_at(root, &nodes, number, &mut survey.obstacles) else { continue };
        if let Some((variable, value)) = env::gfx_override(number) {
            survey.obstacles.extend(apply_override(&mut gpu, &variable, &value));
        }
        survey.gpus.push(gpu);
    }
    survey.obstacles = survey.obstacles.drain(..).unique().collect();
}

fn gpu_at(root: &Path, nodes: &Path, number: u32, obstacles: &mut Vec<Obstacle>) -> Option<Gpu> {
    let node = nodes.join(number.to_string());
    // The kernel refuses this read for a GPU that the job's cgroup was not given.
    let properties = read(node.join("properties"))?;
    let property = |name| property(&properties, name).unwrap_or(0);
    if property("simd_count") == 0 {
        return None;
    }

    let target = property("gfx_target_version");
    if target == 0 {
        obstacles.push(Obstacle {
            vendor: Vendor::Amd,
            problem: format!("the driver does not state the architecture of KFD node {number}"),
            fix: "upgrade the kernel or the `amdgpu` driver".into(),
        });
        return None;
    }

    let render = format!("renderD{}", property("drm_render_minor"));
    let name = read(root.join("sys/class/drm").join(&render).join("device/product_name"))
        .or_else(|| read(node.join("name")).filter(|name| name != "ip discovery"))
        .unwrap_or_else(|| format!("AMD GPU {:04x}", property("device_id")));

    let devices = ["kfd", &format!("dri/{render}")];
    let closed = devices.iter().filter_map(|device| device_obstacle(root, Vendor::Amd, device)).collect_vec();
    let usable = closed.is_empty();
    obstacles.extend(closed);

    let sramecc = property("capability") & SRAM_ECC != 0;
    Some(Gpu { vendor: Vendor::Amd, arch: arch_name(target), real_arch: None, name, usable, sramecc })
}

/// The runtime then loads code for the architecture that `value` names, as in `10.3.0` for gfx1030.
fn apply_override(gpu: &mut Gpu, variable: &str, value: &str) -> Option<Obstacle> {
    let obstacle = |problem: String, fix: String| Some(Obstacle { vendor: Vendor::Amd, problem, fix });
    let Some(&[major @ ..64, minor @ ..16, stepping @ ..16]) = version::numbers(value).as_deref() else {
        gpu.usable = false;
        return obstacle(
            format!("`{variable}` is `{value}`, which names no architecture, so the runtime does not start"),
            format!("unset `{variable}`, or give it three numbers, as in `10.3.0` for gfx1030"),
        );
    };

    let claimed = arch_name(u64::from(major * 10000 + minor * 100 + stepping));
    if claimed == gpu.arch {
        return None;
    }
    let real = std::mem::replace(&mut gpu.arch, claimed);
    gpu.real_arch = Some(real.clone());

    let generation = |arch: &str| arch[..arch.len() - 2].to_owned();
    if generation(&real) == generation(&gpu.arch) {
        return None;
    }
    obstacle(
        format!("`{variable}` passes a {real} off as {}, whose instructions it lacks", gpu.arch),
        format!("unset `{variable}`"),
    )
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
