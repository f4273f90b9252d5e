//! A `cmake` dependency: what CMake is asked, and its answer as what the dependency's users get.

use itertools::Itertools;

use super::{Context, DebugInfo, Language, Mode, pkg_config};
use crate::base::error::{Error, Result};
use crate::base::paths::{NinjaPath, RootPath};
use crate::configure::cmake::{Additions, Answer, Query};
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::configure::world::PkgConfigModule;
use crate::manifest::{Cmake, Value};

/// Options that make a C++ source device code. Whether it is, and for which GPUs, is for the manifest to say.
#[rustfmt::skip]
const DEVICE_OPTIONS: &[&str] = &[
    "-x", "--offload-arch", "--cuda-gpu-arch", "--amdgpu-target", "-arch", "-gencode", "--generate-code",
];
/// Further options that the toolchain decides.
#[rustfmt::skip]
const DECIDED: &[&str] = &[
    "-std=", "-fPI", "--rocm-path", "--cuda-path", "--hip-link", "-fno-gpu-rdc", "-fgpu-rdc", "-rdc=",
    "--relocatable-device-code", "-Wl,-rpath",
];

pub struct Entry<'a> {
    pub name: &'a str,
    pub package: usize,
    /// The `cmake` tables that apply, in order.
    pub tables: Vec<&'a Cmake>,
    pub source: Option<&'a RootPath>,
    pub prefix: Option<&'a str>,
}

pub fn usage(context: &Context, mode: &Mode, entry: &Entry) -> Result<Usage> {
    let query = query(context, mode, entry)?;
    let answer = context.world.cmake_package(context.build, context.toolchain, &query)?;
    for input in &answer.inputs {
        context.watched.add_existing(&NinjaPath::new(input));
    }

    let is_relocatable = |flag: &String| {
        flag == "-fgpu-rdc" || flag.ends_with("rdc=true") || flag.ends_with("device-code=true")
    };
    if answer.compiles.values().flat_map(|compile| &compile.flags).any(is_relocatable) {
        let error = Error::new(format!(
            "`{}` has relocatable device code, which hipgen does not take from CMake",
            entry.name
        ));
        return Err(error.help("turn that off in `cmake.options`"));
    }

    Ok(Usage {
        has_mutable_headers: !answer.inputs.is_empty(),
        has_foreign_libs: true,
        needs_runtime: answer.has_device_code,
        ..sorted(answer)
    })
}

fn query(context: &Context, mode: &Mode, entry: &Entry) -> Result<Query> {
    let scope: Scope = context.scope(entry.package, &[]);
    let tables = || entry.tables.iter();

    let name =
        tables().rev().find_map(|table| table.package.as_ref()).map(|name| scope.text(name)).transpose()?;
    let name = name.unwrap_or_else(|| entry.name.to_owned());
    let mut targets: Vec<String> =
        tables().map(|table| scope.words(&table.targets)).flatten_ok().try_collect()?;
    if targets.is_empty() {
        targets.push(format!("{name}::{name}"));
    }

    let mut package = vec![name];
    package.extend(
        tables().rev().find_map(|table| table.version.as_ref()).map(|it| scope.text(it)).transpose()?,
    );
    let components: Vec<String> =
        tables().map(|table| scope.words(&table.components)).flatten_ok().try_collect()?;
    if !components.is_empty() {
        package.extend([words!["COMPONENTS"], components].concat());
    }

    let options = tables().flat_map(|table| &table.options);
    let options = options.map(|(name, value)| Ok((name.to_string(), cache_value(&scope.value(value)?))));

    let project = &scope.manifest.about.name;
    let work_dir =
        context.layout.state_dir().join(&format!("cmake/{}/{project}/{}", context.build.name, entry.name));
    Ok(Query {
        name: entry.name.to_owned(),
        source: entry.source.map(|dir| context.layout.root_dir().join(dir)),
        prefix: entry.prefix.map(str::to_owned),
        package,
        targets,
        options: options.collect::<Result<_>>()?,
        build_type: build_type(mode),
        flags: mode.sanitizers.iter().unique().map(|name| format!("-fsanitize={name}")).collect(),
        work_dir: context.layout.absolute(&work_dir),
    })
}

fn cache_value(value: &Value) -> String {
    match value {
        Value::Bool(true) => "ON".to_owned(),
        Value::Bool(false) => "OFF".to_owned(),
        Value::List(items) => items.iter().map(cache_value).join(";"),
        other => other.to_string(),
    }
}

fn build_type(mode: &Mode) -> &'static str {
    match mode.opt.as_str() {
        "0" | "g" => "Debug",
        _ if mode.debug != DebugInfo::None => "RelWithDebInfo",
        "s" | "z" => "MinSizeRel",
        _ => "Release",
    }
}

fn sorted(answer: Answer) -> Usage {
    let Answer { mut compiles, link, .. } = answer;
    let standards = compiles.values().flat_map(|compile| &compile.flags);
    let least_std =
        standards.filter_map(|flag| flag.strip_prefix("-std=")?.split_once("++")?.1.parse().ok()).max();

    // A package such as Kokkos has its users' C++ compiled for the GPU. Here those are their HIP and CUDA sources.
    let cxx = compiles.entry(Language::Cxx).or_default();
    if cxx.flags.iter().any(|flag| starts_with_any(flag, DEVICE_OPTIONS)) {
        let for_device = Additions { flags: std::mem::take(&mut cxx.flags), ..cxx.clone() };
        compiles.insert(Language::Hip, for_device.clone());
        compiles.insert(Language::Cuda, for_device);
    }

    let (stubs, libs): (Vec<String>, _) =
        undecided(link).into_iter().partition(|word| word.contains("/stubs/"));
    let mut usage =
        Usage { least_std, stubs, ..pkg_config::usage(PkgConfigModule { libs, ..Default::default() }) };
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
        usage
            .language_flags
            .extend(Some((*language, own.chain(flags).collect_vec())).filter(|(_, flags)| !flags.is_empty()));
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
            has_device_code: false,
            inputs: Vec::new(),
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
            libs: words!["/p/lib/libp.a", "-ldl"],
            stubs: words!["/c/stubs/libcuda.so"],
            ..Usage::default()
        };
        assert_eq!(sorted(answer), expected);
    }
}
