//! Building a HIP project, with hipgen and with CMake.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;

use crate::measure::{expect, medians, run};
use crate::{Bench, read_json, report, write};

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Amd,
    Nvidia,
}

pub fn compare(bench: &Bench, platform: Platform) {
    let (name, peer, archs) = match platform {
        Platform::Amd => ("AMD", "CMake", ["gfx90a", "gfx1100", "gfx942"]),
        Platform::Nvidia => ("NVIDIA", "CMake with nvcc", ["sm_80", "sm_90", "sm_89"]),
    };
    let tree = bench.scratch.join(name.to_lowercase());
    let (libraries, files) = if bench.is_trial { (1, 3) } else { (4, 6) };
    write_tree(&tree, libraries, files);
    // This fetches the payloads and probes them, once for a machine.
    write(tree.join("hip.toml"), manifest(libraries, &archs));
    run(bench.command("hipgen", &tree).args(["-B", "../warm"]));
    let toolchain = match platform {
        Platform::Amd => same_clang(bench, "warm"),
        Platform::Nvidia => nvcc(bench, &tree),
    };

    let ninja = |folder: &str| expect(&mut bench.command("ninja", &tree.join(folder)), 0, "[1/");
    let build = |archs: &[&str]| {
        write(tree.join("hip.toml"), manifest(libraries, archs));
        let listed = archs
            .iter()
            .map(|arch| arch.strip_prefix("sm_").map_or(arch.to_string(), |it| format!("{it}-real")));
        let listed = format!("-DCMAKE_HIP_ARCHITECTURES={}", listed.format(";"));
        let ours = run(&mut bench.command("hipgen", &tree)) + ninja(".");
        [ours, run(bench.cmake(&tree).args(&toolchain).arg(listed)) + ninja("cmake")]
    };
    report::compared(&format!("Clean build, {name}"), peer, build(&archs[..2]));
    let rules = fs::read_to_string(tree.join("cmake/CMakeFiles/rules.ninja")).unwrap();
    let is_recognised = rules.lines().any(|line| line.contains("-MF $DEP_FILE -o $out -x "));
    assert!(is_recognised, "CMake did not recognise its HIP compiler, so its times are not fair");
    let edit = |round: usize| {
        write_kernel(&tree, 0, 0, files + round);
        [ninja("."), ninja("cmake")]
    };
    report::compared(&format!("One kernel file edited, {name}"), peer, medians(3, edit));
    report::compared(&format!("One more architecture, {name}"), peer, build(&archs));

    for program in [format!("build/{}-release/bin/check", name.to_lowercase()), "cmake/check".to_owned()] {
        run(&mut Command::new(tree.join(program)));
    }
}

fn write_kernel(tree: &Path, library: usize, file: usize, offset: usize) {
    let text = include_str!("kernel.hip.in")
        .replace("@LIBRARY@", &format!("part{library}"))
        .replace("@NAME@", &format!("part{library}_{file}"))
        .replace("@OFFSET@", &offset.to_string());
    write(tree.join(format!("part{library}/src/kernel{file}.hip")), text);
}

fn write_tree(tree: &Path, libraries: usize, files: usize) {
    let mut cmake = "cmake_minimum_required(VERSION 4.0)\nproject(kernels CXX HIP)\n\
                     add_executable(check main.cpp)\n"
        .to_owned();
    let (mut includes, mut calls) = (String::new(), String::new());
    for library in 0..libraries {
        let part = format!("part{library}");
        let functions = (0..files).map(|file| format!("int {part}_{file}(int count);\n")).join("");
        let header = format!("#pragma once\nnamespace {part} {{ constexpr float scale = {library}.5f; }}\n");
        write(tree.join(format!("{part}/include/{part}.h")), header + &functions);
        (0..files).for_each(|file| write_kernel(tree, library, file, file));
        let sources = (0..files).map(|file| format!("{part}/src/kernel{file}.hip")).join(" ");
        cmake += &format!(
            "add_library({part} STATIC {sources})\ntarget_include_directories({part} PUBLIC {part}/include)\n\
             target_link_libraries(check PRIVATE {part})\n"
        );
        includes += &format!("#include \"{part}.h\"\n");
        calls.extend((0..files).map(|file| format!("{part}_{file}, ")));
    }
    write(tree.join("CMakeLists.txt"), cmake);
    write(tree.join("main.cpp"), checker(&includes, &calls));
}

/// A program that calls each of some functions, which count their wrong values.
pub fn checker(declarations: &str, calls: &str) -> String {
    format!(
        r#"{declarations}extern "C" int puts(const char*);
int main() {{
  int (*checks[])(int) = {{{calls}}};
  for (auto check : checks)
    if (int wrong = check(4096)) return puts(wrong < 0 ? "no GPU" : "wrong"), wrong > 0;
  puts("right");
}}
"#
    )
}

fn manifest(libraries: usize, archs: &[&str]) -> String {
    let parts = (0..libraries).map(|library| format!("part{library}")).collect_vec();
    let library = |part| {
        format!("[lib.{part}]\nsources = [\"{part}/src/*.hip\"]\npublic.include = [\"{part}/include\"]\n")
    };
    format!(
        "[project]\nname = \"kernels\"\n[build]\naccel = {archs:?}\n{}\
         [bin.check]\nsources = [\"main.cpp\"]\ndeps = {parts:?}\n",
        parts.iter().map(library).join("")
    )
}

fn payload(facts: &serde_json::Value, name: &str) -> String {
    facts["payloads"][name]["path"].as_str().unwrap().to_owned()
}

/// The compiler and flags that hipgen gives a source, without those of one pass or one target.
pub fn shared_flags(build: &Path, extension: &str) -> (String, String) {
    // It has an entry on each line. Read whole, its size would count in the peak memory of every later child.
    let mut lines = BufReader::new(fs::File::open(build.join("compile_commands.json")).unwrap()).lines();
    let ending = format!("{extension}\"}}");
    let line = lines.find(|line| line.as_ref().unwrap().contains(&ending)).unwrap().unwrap();
    let entry: serde_json::Value = serde_json::from_str(line.trim_end_matches(',')).unwrap();
    let mut words = entry["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let compiler = words.next().unwrap().to_owned();
    let is_own = |word: &str| ["-x", "hip", "--offload-host-only"].contains(&word) || word.starts_with("-I");
    (compiler, words.take_while(|word| *word != "-c").filter(|word| !is_own(word)).join(" "))
}

/// CMake's settings for hipgen's own clang, flags and linker, from one of its build folders.
pub fn same_clang(bench: &Bench, folder: &str) -> Vec<String> {
    let warm = bench.scratch.join(folder);
    let facts = read_json(warm.join("amd-release/facts.json"));
    let (compiler, flags) = shared_flags(&warm, ".hip");
    let runtime = format!("{}/lib", payload(&facts, "hip-runtime-amd"));
    // ROCm's own package would add flags and a library that hipgen's build does not have.
    let rocm: PathBuf = bench.scratch.join("rocm");
    let package = format!(
        "add_library(hip-lang::device INTERFACE IMPORTED)\n\
         target_link_libraries(hip-lang::device INTERFACE \"{runtime}/libamdhip64.so\")\n\
         set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)\n"
    );
    write(rocm.join("lib/cmake/hip-lang/hip-lang-config.cmake"), package);
    vec![
        "-DCMAKE_HIP_PLATFORM=amd".to_owned(),
        format!("-DCMAKE_HIP_COMPILER={compiler}"),
        format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", rocm.display()),
        // CMake identifies the compiler by linking a program with these flags alone.
        format!("-DCMAKE_HIP_FLAGS={flags} -fuse-ld=lld -L{runtime} -Wno-unused-command-line-argument"),
        format!("-DCMAKE_CXX_COMPILER={compiler}"),
        format!("-DCMAKE_CXX_FLAGS={}", shared_flags(&warm, ".cpp").1),
        format!(
            "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -Wl,-rpath,{runtime}:{}/lib",
            payload(&facts, "libstdcxx")
        ),
    ]
}

/// CMake's settings for the nvcc and GCC that hipgen installs.
fn nvcc(bench: &Bench, tree: &Path) -> Vec<String> {
    run(bench.command("hipgen", tree).args(["-B", "../nvcc", "--compiler", "nvcc"]));
    let facts = read_json(bench.scratch.join("nvcc/nvidia-release/facts.json"));
    let (gcc, hip) = (payload(&facts, "gcc"), payload(&facts, "hip-nvidia"));
    let flags = "-O3 -DNDEBUG -std=c++17";
    vec![
        "-DCMAKE_HIP_PLATFORM=nvidia".to_owned(),
        format!("-DCMAKE_HIP_COMPILER={}", facts["compiler"]["path"].as_str().unwrap()),
        format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={hip}"),
        format!("-DCMAKE_HIP_HOST_COMPILER={gcc}/bin/g++"),
        format!(
            "-DCMAKE_HIP_FLAGS={flags} -Xcompiler=-fPIC -D__HIP_PLATFORM_NVIDIA__ -isystem {hip}/include"
        ),
        format!("-DCMAKE_CXX_COMPILER={gcc}/bin/g++"),
        format!("-DCMAKE_CXX_FLAGS={flags} -fPIC"),
    ]
}
