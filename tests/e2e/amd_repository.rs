//! Builds from a loopback copy of AMD's repository, filled with Debian's builds of the same headers and libraries.

use std::path::PathBuf;

use crate::packages::*;
use crate::support::*;

const HIPCUB: &str = "#include <hipcub/hipcub.hpp>\n\
    __global__ void sum(int* x) { *x = hipcub::Sum()(x[0], x[1]); }\nint main() {}\n";

/// Debian's real packages, unpacked in the user's store.
struct Lender(Project);

impl Lender {
    fn new(accel: &str, deps: &str) -> Self {
        let manifest = format!(
            "build.accel = \"{accel}\"\npayloads.rocm = \"7.2\"\nlib.all = {{ sources = [\"a.c\"], deps = [{deps}] }}\n"
        );
        let project = Project::new(&manifest, &[("a.c", "")]);
        project.hipgen("").ok();
        Self(project)
    }

    fn amd(&self, payload: &str, folder: &str) -> PathBuf {
        self.0.payload("amd-release", payload).join(folder)
    }

    /// The packages of ROCm/clr's `hipamd/packaging/CMakeLists.txt`. The real `hip-dev` also has `nvidia_detail`,
    /// which Debian's 7.2.4 lacks. The bitcode's folder is that of ROCm/llvm-project's `amd/device-libs`.
    fn add_hip(&self, amd: &mut Repository) {
        let runtime = |start| Files::default().copy(&self.amd("hip-runtime-amd", "lib"), start, "lib");
        let headers = Files::default().copy(&self.amd("hip-amd", "include"), "hip/", "include");
        let bitcode = self.amd("rocm-device-libs", "lib/llvm-22/lib/clang/22");
        let bitcode = Files::default().copy(&bitcode, "amdgcn/", "lib/llvm/lib/clang/22/lib");
        amd.add("7.2.4", "hip-dev", "7.2.53211", "hip-runtime-amd, rocm-llvm, rocm-core", headers);
        amd.add(
            "7.2.4",
            "hip-runtime-amd",
            "7.2.53211",
            "hsa-rocr, comgr, rocm-core",
            runtime("libamdhip64"),
        );
        amd.add("7.2.4", "comgr", "3.0.0", "rocm-core", runtime("libamd_comgr"));
        amd.add(
            "7.2.4",
            "hsa-rocr",
            "1.18.0",
            "libdrm-amdgpu1, libelf1, libnuma1",
            runtime("libhsa-runtime64"),
        );
        amd.add("7.2.4", "rocm-device-libs", "1.0.0", "rocm-core", bitcode);
    }

    /// Debian's only headers for NVIDIA are those of 5.7.1.
    fn add_nvidia(&self, amd: &mut Repository, release: &str) -> Files {
        let headers = |payload, start| {
            Files::default().copy(
                &self.0.payload("nvidia-release", payload).join("include"),
                start,
                "include",
            )
        };
        amd.add(release, "hip-dev", "5.7.31921", "rocm-core", headers("hip-nvidia", "hip/"));
        headers("hip-nvidia", "hip/")
    }

    fn add_headers(&self, amd: &mut Repository, release: &str, build: &str, name: &str) {
        let headers = Files::default().copy(&self.0.payload(build, name).join("include"), name, "include");
        amd.add(release, &format!("{name}-dev"), "4.2.0", "rocm-core", headers);
    }
}

fn with_only(amd: &Server, project: Project) -> Project {
    project
        .env("HIPGEN_AMD_MIRROR", amd.url())
        .env("HIPGEN_DEBIAN_MIRROR", "none")
        .env("NO_PROXY", "127.0.0.1")
}

fn sources(project: &Project) -> Vec<String> {
    let lock = project.read("hip.lock");
    let mut sources: Vec<_> =
        lock.lines().filter(|line| line.starts_with("source")).map(str::to_owned).collect();
    sources.sort();
    sources.dedup();
    sources
}

#[test]
#[ignore = "downloads a second LLVM"]
fn saxpy_and_hipcub_build_for_both_platforms_without_debian() {
    let lender = Lender::new("gfx90a, sm_90", "\"hipcub\"");
    let mut amd = Repository::new(&lender.0.path("../amd"));
    lender.add_hip(&mut amd);
    lender.add_nvidia(&mut amd, "5.7.1");
    lender.add_headers(&mut amd, "7.2.4", "amd-release", "hipcub");
    lender.add_headers(&mut amd, "7.2.4", "amd-release", "rocprim");
    lender.add_headers(&mut amd, "5.7.1", "nvidia-release", "hipcub");
    let server = Server::start(&amd.folder);

    let project = with_only(&server, Project::example("saxpy"));
    project.write("sum.hip", HIPCUB);
    project.append(
        "hip.toml",
        "[payloads]\nrocm = \"7.2\"\n[bin.sum]\nsources = [\"sum.hip\"]\ndeps = [\"hipcub\"]\n",
    );
    project
        .hipgen("build --accel 'gfx950, sm_90'")
        .ok()
        .says("Passing over hip-nvidia 7.2.4 from AMD's repository");
    assert_eq!(sources(&project), ["source = \"amd\"", "source = \"conda-forge\""]);
    assert_eq!(project.json("build/amd-release/facts.json")["rocm"], "7.2.4");
    assert!(project.payload("amd-release", "rocm-system-libs").join("lib/libdrm_amdgpu.so.1").is_file());
    project.start("build/nvidia-release/bin/sum", "").ok();
}

#[test]
fn headers_that_do_not_compile_give_way_to_the_next_and_never_enter_the_lock() {
    let lender = Lender(Project::new("build.accel = \"sm_90\"\n", &[]));
    lender.0.hipgen("").ok();
    let mut amd = Repository::new(&lender.0.path("../amd"));
    let broken = lender.add_nvidia(&mut amd, "5.7.1").file("include/hip/hip_runtime.h", "#error spoilt\n");
    amd.add("5.7.3", "hip-dev", "5.7.31921", "rocm-core", broken);
    let server = Server::start(&amd.folder);

    for command in ["", "update"] {
        let project = with_only(&server, Project::new("build.accel = \"sm_90\"\n", &[]));
        project.hipgen(command).ok().says("Passing over hip-nvidia 5.7.3 from AMD's repository: clang");
        assert!(
            project.read("hip.lock").contains("\"5.7.1/pool/")
                && !project.read("hip.lock").contains("5.7.3/")
        );
    }

    let project =
        with_only(&server, Project::new("build.accel = \"sm_90\"\npayloads.hip-nvidia = \"5.7.3\"\n", &[]));
    project.hipgen("").exits(1).says("spoilt").says("no further source has another");
    assert!(!project.exists("hip.lock"));
}

#[test]
#[ignore = "downloads about 1 GB"]
fn a_program_on_hipblas_links_without_debian() {
    let lender = Lender::new("gfx942", "\"hipblas\"");
    let mut amd = Repository::new(&lender.0.path("../amd"));
    lender.add_hip(&mut amd);
    lender.add_headers(&mut amd, "7.2.4", "amd-release", "hipblas-common");
    for (name, depends) in
        [("hipblas", "rocblas, rocsolver"), ("rocblas", "hip-runtime-amd"), ("rocsolver", "rocblas")]
    {
        lender.add_headers(&mut amd, "7.2.4", "amd-release", name);
        let library = Files::default().copy(&lender.amd(name, "lib"), &format!("lib{name}.so"), "lib");
        amd.add("7.2.4", name, "4.2.0", depends, library);
    }
    let headers = Files::default().copy(&lender.amd("roctx", "include"), "roctracer", "include");
    amd.add("7.2.4", "roctracer-dev", "4.1.70204", "roctracer", headers);
    let library = Files::default().copy(&lender.amd("roctx", "lib"), "libroctx64", "lib");
    amd.add("7.2.4", "roctracer", "4.1.70204", "rocm-core", library);
    let server = Server::start(&amd.folder);

    let manifest = "build.accel = \"gfx942\"\nbin.app = { sources = [\"main.cpp\"], deps = [\"hipblas\"] }\n";
    let source =
        "#include <hipblas/hipblas.h>\nint main() { hipblasHandle_t it; return hipblasCreate(&it); }\n";
    let project = with_only(&server, Project::new(manifest, &[("main.cpp", source)]));
    project.hipgen("build").ok();
    assert_eq!(sources(&project), ["source = \"amd\"", "source = \"conda-forge\""]);
    let loaded = project.run("ldd", "build/amd-release/bin/app").stdout;
    for (library, payload) in
        [("librocsolver", "rocsolver"), ("libroctx64", "roctx"), ("libdrm.", "rocm-system-libs")]
    {
        let place = project.payload("amd-release", payload).join("lib").join(library);
        assert!(loaded.contains(place.to_str().unwrap()), "{loaded}");
    }
}
