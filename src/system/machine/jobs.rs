//! How many device passes this machine can run side by side.

use std::path::Path;
use std::thread;

use super::read;

const MEMORY_PER_PASS: u64 = 2 << 30;

/// One pass per core, as far as memory goes. It counts memory installed and not memory free, so
/// that `build.ninja` is the same from run to run.
pub fn device_jobs() -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    jobs(cores, memory(Path::new("/")))
}

fn jobs(cores: usize, memory: Option<u64>) -> usize {
    memory.map_or(cores, |bytes| ((bytes / MEMORY_PER_PASS) as usize).clamp(1, cores))
}

/// The least of the installed memory and the limits of this process's cgroups.
fn memory(root: &Path) -> Option<u64> {
    let groups = read(root.join("proc/self/cgroup")).unwrap_or_default();
    groups.lines().filter_map(|line| cgroup_limit(root, line)).chain(installed(root)).min()
}

fn installed(root: &Path) -> Option<u64> {
    let text = read(root.join("proc/meminfo"))?;
    let kibibytes = text.lines().find_map(|line| line.strip_prefix("MemTotal:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
}

/// The limit for one `ID:CONTROLLERS:PATH` line. Every ancestor's limit binds, and a container
/// may see its own group mounted as the topmost.
fn cgroup_limit(root: &Path, line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let (mount, files): (_, &[_]) = if controllers.is_empty() {
        ("sys/fs/cgroup", &["memory.max", "memory.high"])
    } else if controllers.split(',').any(|controller| controller == "memory") {
        ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"])
    } else {
        return None;
    };
    let limits = itertools::iproduct!(Path::new(group).ancestors(), files);
    limits.filter_map(|(group, file)| read(root.join(mount).join(group).join(file))?.parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::machine::fake_root;

    const GIB: u64 = 1 << 30;
    const MEMINFO: (&str, &str) = ("proc/meminfo", "MemTotal:       67108864 kB\nMemFree:  1024 kB\n");

    #[test]
    fn the_scarcer_of_cores_and_memory_decides() {
        assert_eq!(jobs(128, Some(16 * GIB)), 8);
        assert_eq!(jobs(4, Some(512 * GIB)), 4);
        assert_eq!(jobs(4, Some(GIB)), 1);
        assert_eq!(jobs(4, None), 4);
    }

    #[test]
    fn an_unlimited_group_gets_the_installed_memory() {
        let root =
            fake_root(&[MEMINFO, ("proc/self/cgroup", "0::/\n"), ("sys/fs/cgroup/memory.max", "max\n")]);
        assert_eq!(memory(root.path()), Some(64 * GIB));
    }

    #[test]
    fn a_parent_groups_limit_binds() {
        let root = fake_root(&[
            MEMINFO,
            ("proc/self/cgroup", "0::/slurm/job_7/step_0\n"),
            ("sys/fs/cgroup/slurm/job_7/memory.max", "8589934592\n"),
            ("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n"),
        ]);
        assert_eq!(memory(root.path()), Some(8 * GIB));
    }

    #[test]
    fn a_version_1_container_sees_its_limit_at_the_top() {
        let root = fake_root(&[
            MEMINFO,
            ("proc/self/cgroup", "5:cpu,cpuacct:/docker/ab\n4:memory:/docker/ab\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4294967296\n"),
        ]);
        assert_eq!(memory(root.path()), Some(4 * GIB));
    }
}
