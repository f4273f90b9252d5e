//! Which release of ROCm a build's unpinned parts come from.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use super::lockfile::Lock;
use crate::base::version::{leading, numbers};
use crate::catalog::payloads::{self, LLVM, ROCM, follows_rocm};
use crate::catalog::releases::{self, NEWEST_ROCM, ROCM_6};
use crate::catalog::{Needs, Pin, Vendor, libraries};

#[derive(Clone, Debug, PartialEq)]
pub enum RocmSet {
    /// Each part at its own default, which is ROCm 6.
    Default,
    Release(String),
}

impl Display for RocmSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ROCm {}", if let Self::Release(release) = self { release } else { "6" })
    }
}

/// The sets to try, in order. `libraries` are all that the manifest names for AMD, whichever options are chosen.
pub fn candidates(needs: &Needs, libraries: &BTreeSet<String>, lock: &Lock) -> Vec<RocmSet> {
    let newest = || RocmSet::Release(NEWEST_ROCM.to_owned());
    let is_locked = |requirement: &str| {
        let mut entries = lock.entries().iter();
        entries.any(|entry| entry.requirement == requirement && follows_rocm(&entry.payload))
    };

    if let Some((Pin::Version(release), _)) = needs.pins.get(ROCM) {
        return vec![RocmSet::Release(release.clone())];
    }
    if needs.vendor != Some(Vendor::Amd) {
        return vec![RocmSet::Default];
    }
    if let Some(toolkit) = &needs.toolkit_release {
        // The lock has the default set for machines with no toolkit. Under `--locked` it is all that there is.
        let release = releases::beside_toolkit(toolkit).map(|release| RocmSet::Release(release.to_owned()));
        return release.into_iter().chain([RocmSet::Default]).collect();
    }
    if let Some(set) = set_of_pins(needs) {
        return vec![set];
    }
    match (is_locked(ROCM_6), is_locked(NEWEST_ROCM)) {
        (true, false) => vec![RocmSet::Default],
        (false, true) => vec![newest()],
        _ if default_serves(needs, libraries) => vec![RocmSet::Default, newest()],
        _ => vec![newest(), RocmSet::Default],
    }
}

/// A pinned part holds the others to the set that it belongs to.
fn set_of_pins(needs: &Needs) -> Option<RocmSet> {
    let mut set = None;
    for (name, (pin, _)) in needs.pins.iter().filter(|(name, _)| *name == LLVM || follows_rocm(name)) {
        match pin {
            Pin::Version(version) if name != LLVM && numbers(version) >= numbers(NEWEST_ROCM) => {
                return Some(RocmSet::Release(leading(version, 2).to_owned()));
            }
            // The default set does not work with it, so the GPUs decide.
            Pin::Version(version)
                if numbers(version) >= releases::llvm_for_rocm(NEWEST_ROCM).and_then(numbers) => {}
            _ => set = Some(RocmSet::Default),
        }
    }
    set
}

fn default_serves(needs: &Needs, libraries: &BTreeSet<String>) -> bool {
    let builtins = libraries.iter().filter_map(|name| libraries::find(name, needs.vendor));
    let rows =
        builtins.flat_map(|it| it.all_payloads()).filter_map(|name| payloads::find(name, needs.vendor));
    let mut kernels = rows.filter_map(|row| row.rocm_6_gpus);
    needs.gpus.iter().all(|gpu| releases::rocm_6_loads(gpu))
        && kernels.all(|served| needs.gpus.iter().all(|gpu| served.contains(&gpu.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(gpus: &str, libraries: &[&str], pin: Option<(&str, &str)>) -> RocmSet {
        let pins = pin.map(|(name, version)| (name.to_owned(), (Pin::Version(version.to_owned()), None)));
        let needs = Needs {
            vendor: Some(Vendor::Amd),
            gpus: gpus.split(' ').map(Into::into).collect(),
            pins: pins.into_iter().collect(),
            ..Needs::default()
        };
        let libraries = libraries.iter().map(ToString::to_string).collect();
        candidates(&needs, &libraries, &Lock::default()).remove(0)
    }

    #[test]
    fn the_default_set_stays_where_it_serves_every_gpu_and_library() {
        let newest = RocmSet::Release("7.2".into());
        assert_eq!(first("gfx90a gfx942 gfx1201", &["hipcub", "hipfft"], None), RocmSet::Default);
        assert_eq!(first("gfx90a", &["hipblas"], None), RocmSet::Default);
        assert_eq!(first("gfx90a gfx942", &["hipblas"], None), newest);
        assert_eq!(first("gfx90a", &["hipblaslt"], None), newest);
        assert_eq!(first("gfx90a gfx950", &[], None), newest);
        assert_eq!(first("gfx11-generic", &[], None), newest);
    }

    #[test]
    fn a_pin_keeps_its_set() {
        assert_eq!(first("gfx950", &[], Some(("hip-amd", "6.4"))), RocmSet::Default);
        assert_eq!(first("gfx950", &[], Some(("llvm", "21"))), RocmSet::Default);
        assert_eq!(first("gfx950", &[], Some(("llvm", "22"))), RocmSet::Release("7.2".into()));
        assert_eq!(first("gfx950", &[], Some(("sysroot", "2.34"))), RocmSet::Release("7.2".into()));
        assert_eq!(first("gfx90a", &[], Some(("rocblas", "7.2.4"))), RocmSet::Release("7.2".into()));
        assert_eq!(first("gfx950", &[], Some(("rocm", "6.4"))), RocmSet::Release("6.4".into()));
    }
}
