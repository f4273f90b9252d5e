//! Sources that define the same things for different platforms.

use std::collections::HashMap;

use super::Summary;
use super::guard::Guard;
use super::unit::Unit;
use crate::catalog::Vendor;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Anywhere,
    Gpu(Vendor),
    /// Another operating system, or another way to program GPUs.
    Elsewhere,
}

#[rustfmt::skip]
const ELSEWHERE: &[&str] = &[
    "win", "win32", "win64", "windows", "msvc", "mac", "macos", "osx", "darwin", "apple", "ios", "android", "bsd",
    "freebsd", "sycl", "opencl", "ocl", "metal", "vulkan",
];

/// Leaves out the twins that are for no platform of hipgen's, and marks those that are for one vendor.
pub fn separate(units: &mut Vec<Unit>, summary: &mut Summary) {
    let mut definers: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, unit) in units.iter().enumerate().filter(|(_, unit)| !unit.is_program()) {
        for definition in unit.outline.definitions.iter().filter(|it| it.guard == Guard::Always) {
            definers.entry(&definition.signature).or_default().push(index);
        }
    }

    let homes: Vec<Home> = units.iter().map(home).collect();
    let mut vendors = vec![None; units.len()];
    let mut rivals = vec![None; units.len()];
    for twins in definers.values() {
        let native = twins.iter().find(|twin| homes[**twin] != Home::Elsewhere);
        // Beside CUDA, HIP is there for AMD.
        let has_cuda = twins.iter().any(|twin| units[*twin].is_cuda);
        let home_of = |twin: usize| match homes[twin] {
            Home::Anywhere if has_cuda && units[twin].names_hip() => Home::Gpu(Vendor::Amd),
            home => home,
        };
        let serves = |vendor| twins.iter().any(|twin| home_of(*twin) == Home::Gpu(vendor));
        let has_both = serves(Vendor::Amd) && serves(Vendor::Nvidia);

        for &twin in twins {
            match home_of(twin) {
                Home::Elsewhere => {
                    rivals[twin] = rivals[twin].take().max(native.map(|it| units[*it].path.clone()))
                }
                Home::Gpu(vendor) if has_both => vendors[twin] = Some(vendor),
                _ => {}
            }
        }
    }

    units.iter_mut().zip(vendors).for_each(|(unit, vendor)| unit.only_for = vendor);
    let mut rivals = rivals.into_iter();
    units.retain(|unit| {
        let Some(rival) = rivals.next().flatten() else { return true };
        summary.leave_out(&unit.path, format!("another platform's twin of `{}`", rival.display()));
        false
    });
}

/// What a word of its path says, or a header that it cannot do without.
fn home(unit: &Unit) -> Home {
    let path = unit.path.with_extension("").to_string_lossy().to_lowercase();
    let says = |names: &[&str]| path.split(['/', '_', '-', '.']).any(|word| names.contains(&word));
    let is_foreign = |header: &str| {
        ["windows.h", "winsock", "mach/", "sycl/", "cl/"].iter().any(|it| header.starts_with(it))
    };

    if says(ELSEWHERE)
        || unit
            .foreign
            .iter()
            .any(|(name, guard)| *guard == Guard::Always && is_foreign(&name.to_lowercase()))
    {
        Home::Elsewhere
    } else if unit.is_cuda || says(&["nvidia", "nv", "cuda"]) {
        Home::Gpu(Vendor::Nvidia)
    } else if says(&["amd", "rocm", "hip"]) {
        Home::Gpu(Vendor::Amd)
    } else {
        Home::Anywhere
    }
}
