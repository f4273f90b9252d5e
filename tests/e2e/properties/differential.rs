//! Each pass's macros, the device code and the host code are those of one plain call of clang.

use std::fmt::Write;
use std::panic::catch_unwind;

use itertools::Itertools;
use object::{Object, ObjectSection, ObjectSymbol};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::{sample, setting};
use crate::support::*;

const SOURCE: &str = r#"#include <hip/hip_runtime.h>
#ifdef __AVX2__
constexpr int bytes = 32;
#else
constexpr int bytes = 16;
#endif
struct Job { char tag; alignas(bytes) float value; };
static __constant__ float scale;
__host__ __device__ inline float mix(float x, char tag) { return x * x + x / tag; }
template <int N> __global__ void wave(Job* job) {
    for (int i = 0; i < job->tag; ++i) atomicAdd(&job->value, mix(job[i + N].value, job->tag) * scale);
}
extern "C" __attribute__((visibility("default"))) float entry(Job* job) {
    Job copy[4] = {*job};
    if (hipMemcpyToSymbol((const void*)&scale, copy, sizeof(float)) == hipSuccess) wave<sizeof(Job)><<<1, 1>>>(job);
    return mix(job->value, job->tag);
}
"#;

/// A key of the manifest's, its flags, and the same for a plain call where that differs.
#[rustfmt::skip]
const FLAGS: &[(&str, &str, &str)] = &[
    ("flags", "-mavx2", ""), ("flags", "-march=x86-64-v3", ""), ("flags", "-march=native", ""), ("flags", "-mfma -mf16c", ""),
    ("flags", "-mavx512f", ""), ("flags", "-ffast-math", ""), ("flags", "-ffp-contract=off", ""), ("flags", "-funsigned-char", ""),
    ("flags", "-fno-exceptions -fno-rtti", ""), ("flags", "-fvisibility=hidden", ""), ("flags", "-O1", ""), ("flags", "-Os", ""),
    ("flags", "-std=gnu++20", ""), ("flags", "-pthread", ""), ("flags", "-fno-strict-aliasing", ""), ("flags", "-flto", ""),
    ("flags", "-flto=thin", ""), ("flags", "-ffunction-sections -fdata-sections", ""), ("flags", "-gline-tables-only", ""),
    ("flags", "-DA=1 -UA -DA=2", ""), ("flags", "-fno-unroll-loops -fwrapv", ""), ("flags", "-ftime-trace", ""),
    ("flags", "-fstack-protector-all", "-Xarch_host -fstack-protector-all"),
    ("flags", "-fsanitize=undefined", "-Xarch_host -fsanitize=undefined"),
    ("hip-flags", "-fgpu-flush-denormals-to-zero", ""), ("hip-flags", "-fgpu-approx-transcendentals", ""),
    ("hip-flags", "-fgpu-default-stream=per-thread", ""), ("hip-flags", "-mllvm -inline-threshold=1", ""),
    ("hip-flags", "-Xarch_host -mavx2 -Xarch_device -O2", ""),
    ("host-flags", "-mavx2", "-Xarch_host -mavx2"), ("host-flags", "-DSIDE=1", "-Xarch_host -DSIDE=1"),
    ("host-flags", "-flto", ""), ("host-flags", "-fopenmp", "-Xarch_host -fopenmp"),
    ("device-flags", "-ffast-math", "-Xarch_device -ffast-math"), ("device-flags", "-O1", "-Xarch_device -O1"),
    ("device-flags", "-munsafe-fp-atomics", "-Xarch_device -munsafe-fp-atomics"),
    ("device-flags", "-DDEVICE=2", "-Xarch_device -DDEVICE=2"),
];

const PROFILES: &[(&str, &str)] = &[
    ("release", "-O3 -DNDEBUG"),
    ("devel", "-O3 -g"),
    ("debug", "-O0 -g"),
    ("hostdebug", "-Xarch_host -O0 -Xarch_host -g -Xarch_device -O3"),
];

const GPUS: &[&str] = &["gfx90a", "gfx1100", "gfx90a:xnack-,gfx1100", "sm_90", "sm_80,sm_90"];

#[derive(Clone, Copy, Debug)]
enum Clang {
    Conda(u32),
    /// From `.ci/install-debian-clangs`.
    Debian(u32),
}

impl Clang {
    fn payloads(self, is_amd: bool) -> String {
        let (pin, version) = match self {
            Self::Conda(version) => (format!("\"{version}\""), version),
            Self::Debian(version) => (
                format!("{{ path = \"{REPOSITORY}/target/debian-clangs/usr/lib/llvm-{version}\" }}"),
                version,
            ),
        };
        let rocm =
            if is_amd && version > 21 { "hip-amd = \"7.2\"\nrocm-device-libs = \"7.2\"\n" } else { "" };
        format!("[payloads]\nllvm = {pin}\n{rocm}")
    }
}

#[derive(Debug)]
struct Case {
    gpus: &'static str,
    profile: (&'static str, &'static str),
    rdc: bool,
    flags: Vec<(&'static str, &'static str, &'static str)>,
}

fn cases(count: usize) -> Vec<Case> {
    let case = (select(GPUS), select(PROFILES), prop::bool::weighted(0.35), subsequence(FLAGS, 2..=5));
    let case = case.prop_map(|(gpus, profile, rdc, flags)| Case { gpus, profile, rdc, flags });
    sample(prop::collection::vec(case, count))
}

impl Case {
    fn is_amd(&self) -> bool {
        self.gpus.starts_with("gfx")
    }

    fn manifest(&self, clang: Clang) -> String {
        let mut manifest = clang.payloads(self.is_amd());
        writeln!(manifest, "[lib.one]\nkind = \"shared\"\nsources = [\"one.hip\"]\nrdc = {}", self.rdc)
            .unwrap();
        for (key, entries) in &self.flags.iter().chunk_by(|entry| entry.0) {
            writeln!(manifest, "{key} = {:?}", entries.flat_map(|entry| entry.1.split(' ')).collect_vec())
                .unwrap();
        }
        manifest
    }

    /// The call as a person would write it. Only the places of the toolchain and the unit's name are hipgen's.
    fn plain_call(&self, project: &Project, commands: &str) -> Vec<String> {
        let editor: Vec<String> =
            serde_json::from_value(project.json("compile_commands.json")[0]["arguments"].clone()).unwrap();
        let mut call = editor.iter().take_while(|word| *word != "--offload-host-only").cloned().collect_vec();
        for (option, value) in editor.iter().tuple_windows() {
            if option == "-isystem" || option == "-include" {
                call.extend([option.clone(), value.clone()]);
            }
        }

        let mut flags = format!("-w -fPIC -std=c++17 -ffile-compilation-dir=. {}", self.profile.1);
        flags += if self.is_amd() { " -D__HIP_PLATFORM_AMD__" } else { " -D__HIP_PLATFORM_NVIDIA__" };
        for (_, written, plain) in &self.flags {
            write!(flags, " {}", if plain.is_empty() { written } else { plain }).unwrap();
        }
        if self.rdc {
            flags += if self.is_amd() {
                " -fgpu-rdc -fno-lto"
            } else {
                " -fgpu-rdc --offload-new-driver -foffload-lto"
            };
        }
        call.extend(flags.split(' ').map(str::to_owned));
        call.extend(self.gpus.split(',').map(|gpu| format!("--offload-arch={gpu}")));

        let words = shlex::split(commands).unwrap();
        call.extend(words.iter().find(|word| word.starts_with("-cuid=")).cloned());
        // Left alone, ptxas writes the source's time into debug information.
        let script = words.iter().find(|word| word.contains("/tools-") && word.ends_with("/ptxas"));
        call.extend(script.map(|it| format!("--ptxas-path={}", it.trim_start_matches("--ptxas-path="))));
        call
    }
}

fn output_of(project: &Project, command: &[String], more: &str) -> String {
    let mut run = project.command(&command[0], "");
    Run::of(run.args(&command[1..]).args(shlex::split(more).unwrap())).ok().stdout
}

/// The macros of each pass, from what several printed in turn.
fn by_pass(printed: &str) -> Vec<Vec<&str>> {
    let first = printed.lines().next().unwrap();
    let passes = printed.split(first).skip(1);
    passes.map(|macros| macros.lines().sorted().collect()).sorted().collect()
}

/// What the build's front ends print under `-dM`, if it runs them itself.
fn macros_of_edges(project: &Project, commands: &str) -> String {
    let mut printed = String::new();
    for command in commands.lines() {
        let mut words = shlex::split(command).unwrap();
        // ninja does not expand a response file whose name it has quoted, as for `gfx90a:xnack-`.
        if let Some(file) = words.last().unwrap().strip_prefix('@').filter(|file| file.ends_with(".rsp")) {
            words = shlex::split(&project.read(file)).unwrap();
        }
        let Some(at) = words.iter().position(|word| word == "-cc1") else { continue };
        let job = words[at - 1..].iter().take_while(|word| *word != "&&").cloned().collect_vec();
        printed += &output_of(project, &job, "-E -dM -o -");
    }
    printed
}

/// The sections whose names start with one of `names`.
fn sections(bytes: &[u8], names: &[&str]) -> Vec<Vec<u8>> {
    let file = object::File::parse(bytes).unwrap();
    let wanted = file.sections().filter(|it| names.iter().any(|name| it.name().unwrap().starts_with(name)));
    wanted.map(|section| section.data().unwrap().to_vec()).collect()
}

/// An object's bytes, as machine code where they are bitcode.
fn machine_code(project: &Project, clang: &str, file: &str) -> Vec<u8> {
    if !project.bytes(file).starts_with(b"BC") {
        return project.bytes(file);
    }
    project.run(clang, &format!("-w -fPIC -c -x ir {file} -o ../machine.o")).ok();
    project.bytes("../machine.o")
}

fn assert_equal_to_plain_call(clang: Clang, case: &Case) {
    let about = format!("{clang:?} {case:?}");
    println!("{about}");
    let project = Project::new(&case.manifest(clang), &[("one.hip", SOURCE)]);
    project.hipgen(&format!("--accel {} --profile {}", case.gpus, case.profile.0)).ok();
    project.ninja("-d keeprsp").ok();
    let build = format!("build/{}-{}", if case.is_amd() { "amd" } else { "nvidia" }, case.profile.0);
    let commands = project.commands();
    let call = case.plain_call(&project, &commands);

    // A trace is a further output, and so needs the plain call, wherever the driver passes the flag on.
    let is_split = commands.contains(" -cc1 ");
    let jobs =
        Run::of(project.command(&call[0], "").args(&call[1..]).args(["-###", "-c", "one.hip"])).ok().stderr;
    assert_eq!(is_split, !jobs.contains("-ftime-trace="), "{about}");
    if is_split {
        let ours = macros_of_edges(&project, &commands);
        let theirs = output_of(&project, &call, "-fsyntax-only -Xclang -E -Xclang -dM one.hip");
        let (ours, theirs) = (by_pass(&ours), by_pass(&theirs));
        assert_eq!(ours.len(), case.gpus.split(',').count() + 1, "{about}");
        assert!(ours == theirs, "the macros differ: {about}");
    }

    output_of(&project, &call, "-c one.hip -o ../plain.o");
    let object = format!("{build}/obj/lib.one/one.hip.o");
    let library = project.bytes(&format!("{build}/lib/libone.so"));
    let device_code = sections(&library, &[".hip_fatbin", ".nv_fatbin"]).concat();
    assert!(device_code.len() > 1000, "no device code: {about}");
    let linked = object::File::parse(&*library).unwrap();
    assert!(linked.dynamic_symbols().any(|it| it.name() == Ok("entry") && it.is_definition()), "{about}");

    if case.rdc {
        assert!(project.bytes(&object) == project.bytes("../plain.o"), "the objects differ: {about}");
        return;
    }
    let [ours, theirs] = [&object, "../plain.o"].map(|file| machine_code(&project, &call[0], file));
    assert!(
        device_code == sections(&theirs, &[".hip_fatbin", ".nv_fatbin"])[0],
        "the device code differs: {about}"
    );
    let host_code = sections(&ours, &[".text"]);
    assert!(
        host_code.concat().len() > 100 && host_code == sections(&theirs, &[".text"]),
        "the host code differs: {about}"
    );
}

#[test]
fn a_slice_with_the_default_clang() {
    cases(3).iter().for_each(|case| assert_equal_to_plain_call(Clang::Conda(21), case));
}

/// One case for each compiler, or `HIPGEN_TEST_STEPS` in all.
#[test]
#[ignore = "needs .ci/install-debian-clangs, and fetches a second LLVM"]
fn every_clang() {
    let clangs = [Clang::Debian(23), Clang::Conda(22), Clang::Debian(21), Clang::Conda(21)];
    let cases = cases(setting("HIPGEN_TEST_STEPS", 4));
    let differs =
        |(case, clang): &(&Case, Clang)| catch_unwind(|| assert_equal_to_plain_call(*clang, case)).is_err();
    let differing = cases.iter().zip(clangs.into_iter().cycle()).filter(differs).collect_vec();
    assert!(differing.is_empty(), "{differing:#?}");
}

/// Debian's triple is not the payloads', and clang 23 links device code in another way.
#[test]
#[ignore = "needs .ci/install-debian-clangs"]
fn relocatable_code_for_amd_with_debians_clangs() {
    let case = Case { gpus: "gfx90a", profile: PROFILES[0], rdc: true, flags: Vec::new() };
    assert_equal_to_plain_call(Clang::Debian(21), &case);
    assert_equal_to_plain_call(Clang::Debian(23), &case);
}

#[test]
#[ignore = "needs .ci/install-debian-clangs"]
fn an_installed_library_from_clang_23_brings_its_device_code() {
    let manifest =
        Clang::Debian(23).payloads(true) + "[lib.one]\nsources = [\"one.hip\"]\nrdc = true\ninstall = true\n";
    let user = "extern \"C\" float entry(void*);\nint main() { return entry(0); }\n";
    let project = Project::new(&manifest, &[("one.hip", SOURCE), ("user.cpp", user)]);
    project.hipgen("install --accel gfx90a --prefix ../prefix --system-runtime").ok();

    let libs = "$(PKG_CONFIG_PATH=../prefix/lib/pkgconfig pkg-config --libs one)";
    project.run("sh", &format!("-c 'g++ user.cpp {libs} -Wl,--allow-shlib-undefined -o ../user'")).ok();
    assert!(sections(&project.bytes("../user"), &[".hip_fatbin"]).concat().len() > 1000);
}
