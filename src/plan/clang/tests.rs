//! The listings are clang 21's and 23's, cut down to the options that the plan looks at.

use super::Call;
use crate::base::paths::NinjaPath;
use crate::configure::project::{Compile, Language, Mode};
use crate::fake::{FakeProject, Generated};

const FRONT_END: &str =
    "-main-file-name _hipgen_source -D _hipgen_slot0 -isystem _hipgen_slot1 -cuid=_hipgen_unit";

/// One job for each line. `@` starts a temporary file, and `…` is what all front ends have.
fn listing(jobs: &str) -> String {
    let jobs = jobs.replace('…', FRONT_END).replace('@', "_hipgen_scratch/_hipgen_source-");
    let quoted =
        |job: &str| job.split_whitespace().map(|word| format!(" \"{word}\"")).collect::<String>() + "\n";
    jobs.trim().lines().map(quoted).collect()
}

const AMD: &str = "
    clang -cc1 -emit-obj -fcuda-is-device -target-cpu gfx90a -target-feature -xnack … -o @a.o -x hip _hipgen_source
    lld -shared -o @a.out @a.o
    clang-offload-bundler -type=o -input=/dev/null -input=@a.out -output=@b.hipfb
    clang -cc1 -emit-obj … -fcuda-include-gpubinary @b.hipfb -o _hipgen_object.o -x hip _hipgen_source";

const AMD_23: &str = "
    clang -cc1 -emit-llvm-bc -fcuda-is-device -target-cpu gfx90a … -o @a.o -x hip _hipgen_source
    llvm-offload-binary -o @b.out --image=file=@a.o,arch=gfx90a
    clang-linker-wrapper --emit-fatbin-only -o @c.hipfb @b.out
    clang -cc1 -emit-obj … -fcuda-include-gpubinary @c.hipfb -o _hipgen_object.o -x hip _hipgen_source";

const NVIDIA: &str = "
    clang -cc1 -S -fcuda-is-device -target-cpu sm_80 … -o @a.s -x cuda _hipgen_source
    ptxas --gpu-name sm_80 --output-file @a.o @a.s
    clang -cc1 -S -fcuda-is-device -target-cpu sm_90 … -o @b.s -x cuda _hipgen_source
    ptxas --gpu-name sm_90 --output-file @b.o @b.s
    fatbinary --create @c.fatbin --image=profile=sm_80,file=@a.o --image=profile=compute_80,file=@a.s --image=profile=sm_90,file=@b.o
    clang -cc1 -emit-obj … -fcuda-include-gpubinary @c.fatbin -o _hipgen_object.o -x cuda _hipgen_source";

fn generate(accel: &str, keys: &str, jobs: &str) -> Generated {
    let manifest = format!("build.accel = '{accel}'\n[lib.a]\nsources = ['k.hip']\n{keys}");
    let mut project = FakeProject::new(&manifest).file("k.hip", "");
    project.world.jobs = Some(listing(jobs));
    project.generate().unwrap()
}

/// Each file of the source's, with the inputs of its edge, all without their folder.
fn files(generated: &Generated) -> Vec<String> {
    let edges = generated.edges("");
    let statements = edges.lines().filter(|line| line.starts_with("build/") && line.contains("/k.hip."));
    let statements = statements.filter(|line| !line.contains("liba.a"));
    let short = |word: &str| word.rsplit('/').next().unwrap().to_owned();
    statements.map(|line| line.split(' ').map(short).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn an_amd_host_pass_does_not_wait_for_the_bundle() {
    let generated = generate("gfx90a:xnack-", "defines = ['A', 'B=b c']", AMD);
    let expected = [
        "k.hip.gfx90a@3Axnack-.co: k.hip",
        "k.hip.bundle: k.hip.gfx90a@3Axnack-.co",
        "k.hip.o: k.hip",
        "k.hip.device.o: k.hip.o k.hip.bundle",
    ];
    assert_eq!(files(&generated), expected);

    let device = generated.edges(".co");
    assert!(device.contains(" -DNDEBUG -DA '-DB=b c' -isystem /store/hip/include "), "{device}");
    assert!(device.contains(" $in -o ${out}.tmp0 '&&' lld "), "{device}");
    assert!(!generated.ninja.contains("_hipgen_") && !generated.ninja.contains("gpubinary"));
}

#[test]
fn only_a_plain_bundle_is_written_without_the_bundler() {
    let plain = "-bundle-align=4096 -targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a";
    let is_a_step = |options: &str| {
        let jobs = AMD.replace("-type=o", &format!("-type=o {options}"));
        generate("gfx90a:xnack-", "", &jobs).ninja.contains(" step bundle -- ")
    };

    assert!(is_a_step(plain));
    for other in [format!("{plain} -compress"), plain.replace("-gnu", ""), plain.replace("hipv4", "hip")] {
        assert!(!is_a_step(&other), "{other}");
    }
}

#[test]
fn the_new_offload_drivers_tools_share_an_edge() {
    let expected = [
        "k.hip.gfx90a.bc: k.hip",
        "k.hip.bundle: k.hip.gfx90a.bc",
        "k.hip.o: k.hip",
        "k.hip.device.o: k.hip.o k.hip.bundle",
    ];
    assert_eq!(files(&generate("gfx90a", "", AMD_23)), expected);
}

#[test]
fn an_architecture_that_is_there_for_ptx_gets_no_machine_code() {
    let generated = generate("sm_90 ptx>=80", "", NVIDIA);
    let expected = [
        "k.hip.sm_80.ptx: k.hip",
        "k.hip.sm_90.cubin: k.hip",
        "k.hip.fatbin: k.hip.sm_80.ptx k.hip.sm_90.cubin",
        "k.hip.host.o: k.hip",
        "k.hip.o: k.hip.host.o k.hip.fatbin",
    ];
    assert_eq!(files(&generated), expected);
    assert!(generated.edges(".fatbin").contains("--image3=kind=ptx,sm=80,file="));
}

#[test]
fn one_front_end_serves_both_ptx_and_machine_code() {
    let files = files(&generate("sm_80 sm_90 ptx>=80", "", NVIDIA));
    assert_eq!(files[..2], ["k.hip.sm_80.ptx: k.hip", "k.hip.sm_80.cubin: k.hip.sm_80.ptx"]);
}

#[test]
fn a_host_pass_with_bitcode_or_a_sanitizer_waits_for_the_fat_binary() {
    for action in ["-emit-llvm-bc", "-emit-obj -fsanitize=address", "-emit-obj -flto=full"] {
        let files = files(&generate("sm_80 sm_90", "", &NVIDIA.replace("-emit-obj", action)));
        assert_eq!(files.last().unwrap(), "k.hip.o: k.hip | k.hip.fatbin", "{action}");
    }
}

#[test]
fn what_is_not_understood_runs_as_the_plain_call() {
    let further_output =
        AMD.replace("-o _hipgen_object.o", "-split-dwarf-output _hipgen_object.dwo -o _hipgen_object.o");
    let kept_temporary = AMD.replace("@a.o ", "a.o ");
    for (keys, jobs) in
        [("", &*further_output), ("", &kept_temporary), ("", ""), ("flags = ['-fprofile-use=data']", AMD)]
    {
        let generated = generate("gfx90a", keys, jobs);
        assert_eq!(files(&generated), ["k.hip.o: k.hip"], "{keys}{jobs}");
        assert!(
            generated.edges("k.hip.o").contains("--offload-arch=gfx90a")
                && generated.ninja.contains("deps = msvc")
        );
    }
}

#[test]
fn targets_that_differ_in_macros_and_folders_ask_one_question() {
    let call = |names: &[&str], flag: &str| {
        let compile = Compile {
            defines: names.iter().map(|name| format!("{name}=1")).collect(),
            include: names.iter().map(|name| NinjaPath::new(*name)).collect(),
            flags: words![flag],
            device_flags: names.iter().flat_map(|name| words!["-isystem", name]).collect(),
            ..Compile::default()
        };
        Call::new(words!["clang++"], &compile, Language::Hip, &Mode::default())
    };
    let (one, other) = (call(&["a"], "-DX"), call(&["b", "c/d"], "-DY"));
    assert_eq!(one.shape, other.shape);
    assert!(!other.reads_files && other.words.ends_with(&words!["-Xarch_device", "-isystemc/d"]));
    assert_ne!(one.shape, call(&["a"], "-mavx2").shape);
}
