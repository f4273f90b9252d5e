//! `${project.dir}`, `${gen.NAME}`, `${dep.NAME}`, `${hip.include}` and `${compiler.cxx}`, in real builds.

use std::os::unix::fs::PermissionsExt;

use crate::gpu;
use crate::support::*;

#[test]
fn linker_scripts_work_in_any_build_folder_and_give_the_same_program() {
    let manifest = r#"
        generate.symbols = { template = "symbols.in", output = "symbols.ld", vars.VALUE = 2 }
        [bin.app]
        sources = "${project.dir}/*.c"
        flags = "-I${project.dir}/include"
        link-flags = ["${project.dir}/own.ld", "-Wl,${gen.symbols}/symbols.ld"]
    "#;
    let project = Project::new(
        manifest,
        &[
            ("main.c", "#include <sum.h>\nint main(void) { return sum(); }"),
            (
                "include/sum.h",
                "extern char base[], own[], made[];\nchar base[99];\nstatic int sum(void) { return own - base + made - base; }",
            ),
            ("own.ld", "own = base + 40;"),
            ("symbols.in", "made = base + @VALUE@;"),
        ],
    );
    let checkout = project.checkout();
    for copy in [&project, &checkout] {
        copy.hipgen("run -B out/deep --profile hostdebug").exits(42);
    }
    let program = "out/deep/cpu-hostdebug/bin/app";
    assert!(project.bytes(program) == checkout.bytes(program));

    project.replace("own.ld", "40", "30");
    project.replace("symbols.in", "@VALUE@", "@VALUE@ + 1");
    project.ninja("-C out/deep").ok();
    project.start(program, "").exits(33);
}

#[test]
fn a_generator_checks_for_a_feature_and_a_test_finds_its_files() {
    let manifest = r#"
        [generate.features]
        command = ["sh", "${inputs}", "${outputs}", "${compiler.cxx}"]
        inputs = "check.sh"
        output = "features.txt"
        [generate.copy]
        command = ["cp", "${inputs}", "${gen.copy}"]
        inputs = "${gen.features}/*.txt"
        output = "features.txt"
        [bin.show]
        sources = "show.c"
        [test.features]
        run = "show"
        args = "${gen.copy}/features.txt"
        cwd = "/"
        pass = "^compiles runs$"
    "#;
    let check = r#"out=$1; shift
        printf '#include <string>\nint main() { return std::string().size(); }' >"$out.cpp"
        { "$@" -Werror -c "$out.cpp" -o "$out.o" && printf compiles
          "$@" "$out.o" -o "$out.exe" && "$out.exe" && printf ' runs'
          "$@" -include absent.h -c "$out.cpp" -o "$out.o" 2>/dev/null && printf ' absent'; echo; } >"$out""#;
    let show = "#include <unistd.h>\nint main(int n, char** v) { return execl(\"/bin/cat\", \"cat\", v[1], (char*)0); }";
    let project = Project::new(manifest, &[("check.sh", check), ("show.c", show)]);
    project.hipgen("test -B ../out").ok().says("1 passed");
}

#[test]
fn a_generator_runs_again_with_the_one_whose_folder_it_reads() {
    let manifest = r#"
        options.add = 1
        [generate.first]
        command = ["sh", "-c", 'echo "$(cat $0) + ${options.add}" >$1/unlisted; touch $2', "${inputs}", "${gen.first}", "${outputs}"]
        inputs = "number"
        output = "same"
        [generate.second]
        command = ["cp", "${gen.first}/unlisted", "${outputs}"]
        output = "sum.h"
        [bin.app]
        sources = "main.c"
        deps = "second"
    "#;
    let main = "int main(void) { return\n#include \"sum.h\"\n; }";
    let project = Project::new(manifest, &[("main.c", main), ("number", "10")]);
    project.hipgen("run").exits(11);

    project.write("number", "20");
    project.hipgen("run").exits(21);
    project.hipgen("run -D add=2").exits(22);
    assert_eq!(project.ninja("").ok().edges(), [""; 0]);
}

#[test]
fn generated_files_are_installed_with_the_mode_of_their_template() {
    let manifest = r#"
        generate.script = { template = "run.in", output = "run", vars.WORD = "hello" }
        generate.pages = { command = ["sh", "-c", "$0 && touch $1", "${bin.tool}", "${outputs}"], output = "man1/tool.1" }
        [bin.tool]
        sources = "main.c"
        install-files = { bin = "${gen.script}/run", "share/man" = "${gen.pages}/**" }
    "#;
    let project = Project::new(manifest, &[("main.c", MAIN)]);
    project.script("run.in", "echo @WORD@");
    project.hipgen("install -B ../out --prefix ../prefix").ok();
    assert_eq!(project.start("../prefix/bin/run", "").ok().stdout, "hello\n");
    assert!(project.exists("../prefix/share/man/man1/tool.1"));

    std::fs::set_permissions(project.path("run.in"), PermissionsExt::from_mode(0o644)).unwrap();
    project.hipgen("install -B ../out --prefix ../prefix").ok();
    assert_eq!(project.path("../prefix/bin/run").metadata().unwrap().permissions().mode() & 0o777, 0o644);

    project.append("run.in", "echo @WROD@\n");
    project.hipgen("").exits(1).says("run.in:3:6").says("did you mean `WORD`?");
}

#[test]
fn a_fetched_dependency_has_a_folder_though_no_target_links_it() {
    let manifest = r#"
        dependencies.tiles = { git = "../tiles", include = "." }
        bin.app = { sources = ["main.c", "${dep.tiles}/src/*.c"], defines = 'DATA="${dep.tiles}/data"' }
    "#;
    let main =
        "#include <stdio.h>\nint tile(void);\nint main(void) { return tile() + fgetc(fopen(DATA, \"r\")); }";
    let files =
        [("main.c", main), ("../tiles/src/tile.c", "int tile(void) { return 1; }"), ("../tiles/data", "A")];
    let project = Project::new(manifest, &files);
    for command in ["init", "add .", "commit -m tiles"] {
        project.git(&format!("-C ../tiles {command}")).ok();
    }
    project.hipgen("run -B ../out").exits(66);
}

#[test]
fn a_conda_package_is_found_by_a_pc_file_of_another_name() {
    let manifest = r#"
        dependencies = { squeeze.conda = "zstd 1.*" }
        bin.app = { sources = "main.c", deps = "squeeze" }
    "#;
    let main = "#include <zstd.h>\nint main(void) { return ZSTD_versionNumber() / 10000 + 41; }";
    Project::new(manifest, &[("main.c", main)]).hipgen("run").exits(42);
}

const RUNTIME_COMPILED: &str = r##"
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

const char* source = "#include <hip/hip_fp16.h>\n"
    "extern \"C\" __global__ void twice(float* x) { __half h = __float2half(*x); *x = __half2float(__hadd(h, h)); }";

int main() {
  std::vector<std::string> words = {PLATFORM};
  std::istringstream folders(HIP_INCLUDE);
  for (std::string folder; getline(folders, folder, ',');) words.push_back("-I" + folder);
  std::vector<const char*> options;
  for (auto& word : words) options.push_back(word.c_str());

  hiprtcProgram program;
  size_t size;
  hiprtcCreateProgram(&program, source, "twice.hip", 0, nullptr, nullptr);
  if (hiprtcCompileProgram(program, options.size(), options.data())) {
    hiprtcGetProgramLogSize(program, &size);
    std::string log(size, 0);
    hiprtcGetProgramLog(program, log.data());
    puts(log.c_str());
    return 1;
  }
  hiprtcGetCodeSize(program, &size);
  std::string code(size, 0);
  hiprtcGetCode(program, code.data());
  puts("compiled");

#ifdef LAUNCH
  float value = 1.25f, *cell;
  hipModule_t module;
  hipFunction_t twice;
  void* arguments[] = {&cell};
  if (hipMalloc(&cell, 4) || hipMemcpy(cell, &value, 4, hipMemcpyHostToDevice) || hipModuleLoadData(&module, code.data())
      || hipModuleGetFunction(&twice, module, "twice") || hipModuleLaunchKernel(twice, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)
      || hipMemcpy(&value, cell, 4, hipMemcpyDeviceToHost)) return 2;
  printf("%g\n", value);
#endif
}
"##;

fn compiling_at_run_time() -> Project {
    let manifest = r#"
        options.launch = false
        [bin.app]
        sources = "main.cpp"
        deps = "hiprtc"
        pch = false
        defines = ['HIP_INCLUDE="${hip.include}"']
        when.nvidia.defines = ['PLATFORM="-D__HIP_PLATFORM_NVIDIA__"']
        when.amd.defines = ['PLATFORM="--offload-arch=${archs}"']
        when.launch.defines = "LAUNCH"
    "#;
    Project::new(manifest, &[("main.cpp", RUNTIME_COMPILED)])
}

#[test]
fn a_kernel_that_is_compiled_at_run_time_includes_hip_headers() {
    let run = compiling_at_run_time().hipgen(&format!("run --profile debug --accel {AMD}"));
    assert_eq!(run.ok().stdout, "compiled\n");
}

#[test]
fn that_kernel_gives_the_right_answer() {
    let Some(platform) = gpu::any() else { return };
    let run = compiling_at_run_time().hipgen(&format!("run -D launch --accel native --platform {platform}"));
    assert_eq!(run.ok().stdout, "compiled\n2.5\n");
}
