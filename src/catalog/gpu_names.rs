//! What people call GPUs.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

/// Each architecture's products and families. A name in several rows could mean any of them.
#[rustfmt::skip]
pub const NAMES: &[(&str, &[&str])] = &[
    ("gfx906", &["MI50", "MI60", "Radeon VII"]),
    ("gfx908", &["MI100", "CDNA1"]),
    ("gfx90a", &["MI200", "MI210", "MI250", "MI250X", "CDNA2"]),
    ("gfx942", &["MI300", "MI300A", "MI300X", "MI308X", "MI325X", "CDNA3"]),
    ("gfx950", &["MI350", "MI350X", "MI355X", "CDNA4"]),
    ("gfx1030", &["RX 6800", "RX 6900", "RX 6950", "W6800", "V620", "RDNA2"]),
    ("gfx1031", &["RX 6700", "RX 6750", "RDNA2"]),
    ("gfx1032", &["RX 6600", "RX 6650", "RDNA2"]),
    ("gfx1100", &["RX 7900", "W7800", "W7900", "RDNA3"]),
    ("gfx1101", &["RX 7700", "RX 7800", "W7700", "V710", "RDNA3"]),
    ("gfx1102", &["RX 7600", "RX 7700S", "RDNA3"]),
    ("gfx1103", &["780M", "RDNA3"]),
    ("gfx1150", &["890M", "Strix Point"]),
    ("gfx1151", &["8060S", "Strix Halo"]),
    ("gfx1200", &["RX 9060", "RDNA4"]),
    ("gfx1201", &["RX 9070", "R9700", "RDNA4"]),
    ("sm_60", &["P100", "Pascal"]),
    ("sm_61", &["P40", "GTX 1060", "GTX 1070", "GTX 1080", "Pascal"]),
    ("sm_70", &["V100", "Volta"]),
    ("sm_75", &["T4", "GTX 1650", "GTX 1660", "RTX 2060", "RTX 2070", "RTX 2080", "Quadro RTX 6000", "RTX 6000", "Turing"]),
    ("sm_80", &["A30", "A100", "A800", "Ampere"]),
    ("sm_86", &[
        "A10", "A10G", "A40", "RTX A4000", "RTX A5000", "RTX A6000", "RTX 3050", "RTX 3060", "RTX 3070", "RTX 3080",
        "RTX 3090", "Ampere",
    ]),
    ("sm_89", &[
        "L4", "L40", "L40S", "RTX 4050", "RTX 4060", "RTX 4070", "RTX 4080", "RTX 4090", "RTX 2000 Ada", "RTX 4000 Ada",
        "RTX 4500 Ada", "RTX 5000 Ada", "RTX 6000 Ada", "RTX 6000", "Ada",
    ]),
    ("sm_90", &["H20", "H100", "H200", "H800", "GH200", "Hopper"]),
    ("sm_100", &["B100", "B200", "GB200", "Blackwell"]),
    ("sm_103", &["B300", "GB300", "Blackwell"]),
    ("sm_120", &["RTX 5050", "RTX 5060", "RTX 5070", "RTX 5080", "RTX 5090", "RTX PRO 6000", "RTX 6000", "Blackwell"]),
    ("sm_121", &["GB10", "Blackwell"]),
];

/// Words before and after a name that change nothing, in the order in which they come off.
const BRANDS: [&str; 8] = ["nvidia", "amd", "geforce", "tesla", "instinct", "radeon", "ai", "pro"];
const EDITIONS: [&str; 5] = ["super", "ti", "xtx", "xt", "gre"];

/// What all spellings of a name share.
pub fn key(name: &str) -> String {
    // What `nvidia-smi` says of the board and its memory, as in `A100-SXM4-80GB`.
    static BOARD: LazyLock<Regex> = LazyLock::new(|| {
        let words = "sxm[0-9]?|pcie|nvl|oam|[0-9]+gb|hbm[0-9]e?|generation|d|graphics|laptop gpu\
            |blackwell (server|workstation|max-q workstation) edition";
        Regex::new(&format!("([ _-]({words}))+$")).expect("it is valid")
    });
    let plain = BOARD.replace(&name.to_ascii_lowercase(), "").replace([' ', '-', '_'], "");
    let key = BRANDS.iter().fold(&plain[..], |key, brand| key.strip_prefix(brand).unwrap_or(key));
    EDITIONS.iter().fold(key, |key, edition| key.strip_suffix(edition).unwrap_or(key)).to_owned()
}

/// Each name with its architecture.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    NAMES.iter().flat_map(|(arch, names)| names.iter().map(move |name| (*name, *arch)))
}

/// The architectures that a name could mean.
pub fn archs(name: &str) -> Vec<&'static str> {
    let typed = key(name);
    all().filter(|(name, _)| key(name) == typed).map(|(_, arch)| arch).collect()
}

/// `RTX 4090` for `4090`.
pub fn with_number(number: &str) -> Option<&'static str> {
    all().map(|(name, _)| name).find(|name| name.split_once(' ').is_some_and(|(_, rest)| rest == number))
}

/// The names of an architecture that mean nothing else.
pub fn names(arch: &str) -> Vec<&'static str> {
    all().filter(|(name, its)| *its == arch && archs(name).len() == 1).map(|(name, _)| name).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::gpus;

    #[test]
    fn the_manual_has_each_row() {
        for (arch, _) in NAMES {
            let row = format!("| `{arch}` | {} |", names(arch).join(", "));
            assert!(include_str!("../../docs/gpus.md").contains(&row), "{row}");
            assert!(gpus::known_archs().iter().any(|known| known == arch), "{arch}");
        }
    }
}
