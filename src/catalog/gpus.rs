//! GPU architectures: which targets cover which, and which releases know them.

/// A CUDA line, as major and minor.
pub type CudaLine = (u32, u32);

/// The processors that each of LLVM's generic targets covers.
#[rustfmt::skip]
const GENERIC_TARGETS: &[(&str, &[&str])] = &[
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    ("gfx11-generic", &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];

/// The processors for which AMD builds the libraries of `NEWEST_ROCM`.
#[rustfmt::skip]
pub const NEWEST_LIBRARIES_SERVE: &[&str] = &[
    "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1102", "gfx1150", "gfx1151",
    "gfx1200", "gfx1201",
];

/// The lines that there are payloads of. A driver may report 12.7, which NVIDIA never released.
#[rustfmt::skip]
pub const CUDA_LINES: &[CudaLine] = &[
    (12, 0), (12, 1), (12, 2), (12, 3), (12, 4), (12, 5), (12, 6), (12, 8), (12, 9), (13, 0), (13, 1), (13, 2),
];

/// The processors that no generic target covers.
#[rustfmt::skip]
const OTHER_PROCESSORS: &[&str] = &[
    "gfx700", "gfx701", "gfx702", "gfx703", "gfx704", "gfx705", "gfx801", "gfx802", "gfx803", "gfx805", "gfx810",
    "gfx908", "gfx90a", "gfx940", "gfx941", "gfx1250", "gfx1251",
];

const CAPABILITIES: &[u32] =
    &[50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

/// Every architecture that this release has heard of. A build asks its compiler, which may know more.
pub fn known_archs() -> Vec<String> {
    let covered = GENERIC_TARGETS.iter().flat_map(|(generic, members)| members.iter().chain([generic]));
    let mut archs: Vec<String> = covered.chain(OTHER_PROCESSORS).map(|arch| arch.to_string()).collect();

    for number in CAPABILITIES {
        let suffixes = [("", 0), ("a", 90), ("f", 100)].into_iter().filter(|(_, since)| number >= since);
        archs.extend(suffixes.map(|(suffix, _)| format!("sm_{number}{suffix}")));
    }
    archs
}

/// Whether code for an AMD target runs on a processor. Neither has features.
pub fn covers(target: &str, processor: &str) -> bool {
    let is_member = |(generic, members): &(&str, &[&str])| *generic == target && members.contains(&processor);
    target == processor || GENERIC_TARGETS.iter().any(is_member)
}

/// Whether some GPU runs the code of both AMD targets.
pub fn overlap(one: &str, other: &str) -> bool {
    covers(one, other) || covers(other, one)
}

/// Whether the runtime of `NEWEST_ROCM` loads code for an AMD target.
pub fn newest_runtime_serves(target: &str) -> bool {
    let has_generic = GENERIC_TARGETS.iter().any(|(generic, _)| covers(generic, target));
    has_generic || NEWEST_LIBRARIES_SERVE.contains(&target)
}

/// Whether a line's compiler knows a compute capability, as in 90. `is_family` is the `f` of `sm_100f`.
pub fn cuda_knows(line: CudaLine, capability: u32, is_family: bool) -> bool {
    let added = match capability {
        88 | 110 => (13, 0),
        103 | 121 => (12, 9),
        100 | 101 | 120 if is_family => (12, 9),
        100 | 101 | 120 => (12, 8),
        50..=90 => (12, 0),
        _ => return false,
    };
    let is_dropped = line >= (13, 0) && (capability < 75 || capability == 101);
    line >= added && !is_dropped
}
