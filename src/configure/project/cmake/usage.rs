//! CMake's answer, as what the dependency's users get.

use itertools::Itertools;

use crate::base::paths::{self, NinjaPath};
use crate::catalog::languages::Language;
use crate::configure::cmake::{Additions, Answer};
use crate::configure::project::pkg_config;
use crate::configure::toolchain::Usage;
use crate::configure::world::PkgConfigModule;

/// Options that make a C++ source device code. The GPUs are for the manifest to say.
#[rustfmt::skip]
const DEVICE_OPTIONS: &[&str] = &[
    "-xhip", "-xcu", "-x=", "--offload-arch", "--cuda-gpu-arch", "--amdgpu-target", "-arch", "-gencode", "--generate-code",
];
/// Further options that the toolchain decides.
#[rustfmt::skip]
const DECIDED: &[&str] = &[
    "-std=", "-fPI", "--rocm-path", "--cuda-path", "--hip-link", "-fno-gpu-rdc", "-fgpu-rdc", "-rdc=",
    "--relocatable-device-code",
];

/// The GPUs that it compiles its users' code for.
pub fn architectures(answer: &Answer) -> Vec<&str> {
    let flags = answer.compiles.values().flat_map(|compile| &compile.flags);
    let values =
        flags.filter(|flag| starts_with_any(flag, DEVICE_OPTIONS)).filter_map(|flag| flag.split_once('='));
    values.map(|(_, value)| value).filter(|it| starts_with_any(it, &["gfx", "sm_"])).unique().collect()
}

pub fn of(answer: Answer) -> Usage {
    let Answer { prefix, mut compiles, mut link, has_device_code, .. } = answer;
    let rdc = compiles
        .values()
        .flat_map(|compile| &compile.flags)
        .any(|flag| flag == "-fgpu-rdc" || flag.ends_with("rdc=true") || flag.ends_with("device-code=true"));

    let standards = compiles.values().flat_map(|compile| &compile.flags);
    let least_std =
        standards.filter_map(|flag| flag.strip_prefix("-std=")?.split_once("++")?.1.parse().ok()).max();

    // A package such as Kokkos has its users' C++ compiled for the GPU. Here that makes it HIP or CUDA.
    let cxx = compiles.entry(Language::Cxx).or_default();
    let cxx_is_for_gpu = cxx.flags.iter().any(|flag| flag == "-x" || starts_with_any(flag, DEVICE_OPTIONS));
    if cxx_is_for_gpu {
        let for_device = Additions { flags: std::mem::take(&mut cxx.flags), ..cxx.clone() };
        compiles.insert(Language::Hip, for_device.clone());
        compiles.insert(Language::Cuda, for_device);
    }

    // Whether a link takes CUDA's runtime as an archive depends on the rest of it.
    let runtimes = link.extract_if(.., |word| paths::file_name(word) == "libcudart_static.a").count();
    let needs_runtime = has_device_code || rdc || runtimes > 0;

    let (stubs, libs): (Vec<String>, _) =
        undecided(link).into_iter().partition(|word| word.contains("/stubs/"));
    let mut usage = Usage {
        prefix,
        least_std,
        stubs,
        rdc,
        cxx_is_for_gpu,
        needs_runtime,
        ..pkg_config::usage(PkgConfigModule { libs, ..Default::default() })
    };
    usage.libs.retain(|word| !word.starts_with("-D"));

    for folder in compiles.values().flat_map(|compile| &compile.include).unique() {
        usage.add_system_include(NinjaPath::new(folder));
    }

    let is_for_all = |define: &String| compiles.values().all(|compile| compile.defines.contains(define));
    usage.defines =
        compiles[&Language::Cxx].defines.iter().filter(|define| is_for_all(define)).cloned().collect();
    for (language, compile) in &compiles {
        let own =
            compile.defines.iter().filter(|define| !is_for_all(define)).map(|define| format!("-D{define}"));
        let (host, flags): (Vec<String>, Vec<String>) = undecided(compile.flags.clone())
            .into_iter()
            .partition(|flag| flag == "-pthread" || flag.starts_with("-fopenmp"));

        usage.host_flags = usage.host_flags.into_iter().chain(host).unique().collect();
        let flags = own.chain(flags).collect_vec();
        if !flags.is_empty() {
            usage.language_flags.insert(*language, flags);
        }
    }
    usage
}

fn undecided(words: Vec<String>) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        if matches!(word.as_str(), "-x" | "-arch" | "-gencode" | "--generate-code") {
            words.next();
        } else if !starts_with_any(&word, DEVICE_OPTIONS) && !starts_with_any(&word, DECIDED) {
            kept.push(word);
        }
    }
    kept
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_flags_for_cxx_go_to_hip_sources() {
        let plain = Additions { include: words!["/p/include"], defines: words!["P"], flags: Vec::new() };
        let flags = words!["-std=gnu++20", "-x", "cuda", "--cuda-gpu-arch=sm_90", "-ffast-math", "-fopenmp"];
        let cxx = Additions { flags, defines: words!["P", "ONLY_CXX"], ..plain.clone() };
        let answer = Answer {
            compiles: [(Language::C, plain.clone()), (Language::Cxx, cxx), (Language::Hip, plain)].into(),
            link: words![
                "--cuda-gpu-arch=sm_90",
                "-DP",
                "-Wl,-rpath,/p/lib",
                "/p/lib/libp.a",
                "/c/stubs/libcuda.so",
                "-ldl"
            ],
            ..Answer::default()
        };

        let expected = Usage {
            system_include: vec![NinjaPath::new("/p/include")],
            defines: words!["P"],
            host_flags: words!["-fopenmp"],
            language_flags: [
                (Language::Cxx, words!["-DONLY_CXX"]),
                (Language::Hip, words!["-DONLY_CXX", "-ffast-math"]),
                (Language::Cuda, words!["-DONLY_CXX", "-ffast-math"]),
            ]
            .into(),
            least_std: Some(20),
            libs: words!["-Wl,-rpath,/p/lib", "/p/lib/libp.a", "-ldl"],
            cxx_is_for_gpu: true,
            stubs: words!["/c/stubs/libcuda.so"],
            ..Usage::default()
        };
        assert_eq!(of(answer), expected);
    }
}
