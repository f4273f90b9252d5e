//! The device code that hipgen's edges link is that of one plain clang call.

use object::{Object, ObjectSection};

use crate::support::*;

const SOURCE: &str = r#"#include <hip/hip_runtime.h>
#include <cmath>
static __constant__ float scale;
template <int N> __global__ void wave(float* x) { x[threadIdx.x] = std::sin(x[N]) * scale; }
int main(int count, char**) {
    float one = 1;
    if (count > 1 && hipMemcpyToSymbol(HIP_SYMBOL(scale), &one, sizeof one) == hipSuccess) wave<3><<<1, 1>>>(nullptr);
}
"#;

fn section(project: &Project, file: &str, name: &str) -> Vec<u8> {
    let bytes = project.bytes(file);
    let data = object::File::parse(&*bytes).unwrap().section_by_name(name).unwrap().data().unwrap().to_vec();
    assert!(data.len() > 1000);
    data
}

/// Compiles with the editor's command, given `device` in the place of its host-only flag.
fn call_driver(project: &Project, device: &str) {
    let entry = &project.json("compile_commands.json")[0];
    let words: Vec<&str> =
        entry["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    let commands = project.commands();
    let unit = commands.lines().find(|command| command.contains(" main.hip -o ")).unwrap();
    let id = unit.split(' ').find(|word| word.starts_with("-cuid=")).unwrap();
    let mut driver = project.command(words[0], &format!("{device} {id} -o ../driver.o"));
    Run::of(driver.args(words[1..].iter().filter(|word| **word != "--offload-host-only"))).ok();
}

fn assert_identical(build: &str, selection: &str, device: &str, name: &str) {
    let project = Project::new(
        "[bin.app]\nsources = [\"*.hip\"]\n",
        &[("main.hip", SOURCE), ("plain.hip", "int no_kernel;\n")],
    );
    project.build(selection);
    call_driver(&project, device);
    let linked = section(&project, &format!("build/{build}/bin/app"), name);
    assert!(linked == section(&project, "../driver.o", name), "the device code differs");
    project.start(&format!("build/{build}/bin/app"), "").ok();
}

#[test]
fn amd() {
    let device = "--offload-arch=gfx90a:xnack- --offload-arch=gfx1100";
    assert_identical("amd-release", "--accel gfx90a:xnack-,gfx1100", device, ".hip_fatbin");
}

#[test]
fn amd_with_debug_information() {
    assert_identical("amd-devel", "--accel gfx90a --profile devel", "--offload-arch=gfx90a", ".hip_fatbin");
}

#[test]
fn a_relocatable_object_is_the_one_that_the_driver_makes() {
    let project =
        Project::new("lib.one = { sources = [\"main.hip\"], rdc = true }\n", &[("main.hip", SOURCE)]);
    project.build("--accel sm_90");
    call_driver(&project, "--offload-arch=sm_90 -fgpu-rdc --offload-new-driver -foffload-lto");
    assert!(project.bytes("build/nvidia-release/obj/lib.one/main.hip.o") == project.bytes("../driver.o"));
}

#[test]
fn nvidia() {
    let device = "--offload-arch=sm_80 --offload-arch=sm_90 --cuda-include-ptx=sm_80";
    assert_identical("nvidia-release", "--accel 'sm_80 sm_90 ptx>=80'", device, ".nv_fatbin");
}
