use std::fs::File;
use std::os::unix::fs::symlink;
use std::time::SystemTime;

use itertools::Itertools;
use tempfile::TempDir;

use super::*;
use crate::base::files::write_if_changed;
use crate::system::this_host;

const HIP_6_4: &str =
    "#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 4\n#define HIP_VERSION_PATCH 43484\n";

/// A folder of files, each `PATH` or `PATH=TEXT`.
fn tree(files: &[&str]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for file in files {
        let (path, text) = file.split_once('=').unwrap_or((file, ""));
        write_if_changed(&root.path().join(search::for_host(path)), text).unwrap();
    }
    root
}

/// Each part as `NAME VERSION PATH`, the path relative to the root.
fn parts(vendor: Vendor, root: &TempDir) -> Vec<String> {
    let toolkit = find_in(vendor, root.path()).unwrap();
    let line = |(name, part): (&String, &Installed)| {
        let path = part.path.strip_prefix(&toolkit.root).unwrap().display();
        format!("{name} {} {path}", part.version).replace(this_host().arch, "ARCH").trim().to_owned()
    };
    toolkit.parts.iter().map(line).collect()
}

#[test]
fn finds_the_device_libraries_in_each_layout() {
    for folder in [
        "amdgcn/bitcode",
        "lib/amdgcn/bitcode",
        "lib/llvm/amdgcn/bitcode",
        "lib/llvm/lib/clang/19/lib/amdgcn/bitcode",
        "lib64/amdgcn/bitcode",
        "lib64/llvm/lib/clang/19/lib/amdgcn/bitcode",
        "lib64/rocm/llvm/lib/clang/19/amdgcn/bitcode",
        "lib/ARCH-linux-gnu/amdgcn/bitcode",
        "lib/llvm-17/lib/clang/17/amdgcn/bitcode",
        "lib/clang/18/amdgcn/bitcode",
    ] {
        let root = tree(&[&format!("{folder}/ockl.bc")]);
        assert_eq!(parts(Vendor::Amd, &root), [format!("rocm-device-libs unknown {folder}")]);
    }
}

#[test]
fn reads_amds_own_layout() {
    let root = tree(&[
        &format!("include/hip/hip_version.h={HIP_6_4}"),
        "lib/libamdhip64.so.6.4.60403",
        "lib/llvm/bin/clang++",
        "lib/llvm/lib/clang/19/include/stddef.h",
        "lib/llvm/lib/clang/19/lib/amdgcn/bitcode/ockl.bc",
        "include/rocprim/rocprim.hpp",
        &format!("include/rocprim/rocprim_version.hpp={}", HIP_6_4.replace("HIP", "ROCPRIM")),
        "include/rccl/rccl.h",
        "lib/librccl.so.1",
        // Headers with no library are not the library.
        "include/hipblas/hipblas.h",
    ]);
    symlink("libamdhip64.so.6.4.60403", root.path().join("lib/libamdhip64.so")).unwrap();
    let expected = [
        "hip-amd 6.4.43484",
        "hip-runtime-amd 6.4.60403",
        "llvm 19 lib/llvm",
        "rccl unknown",
        "rocm-device-libs 6.4.43484 lib/llvm/lib/clang/19/lib/amdgcn/bitcode",
        "rocprim 6.4.43484",
    ];
    assert_eq!(parts(Vendor::Amd, &root), expected);
}

#[test]
fn takes_the_clang_that_goes_with_the_device_libraries() {
    let clang = |files: &[&str]| {
        let root =
            tree(&[&["bin/clang++", "lib/llvm-15/bin/clang++", "lib/llvm-17/bin/clang++"], files].concat());
        parts(Vendor::Amd, &root).remove(0)
    };
    let hipcc = "bin/hipcc.pl=$HIPCC = \"$HIP_CLANG_PATH/clang++-15\";";
    assert_eq!(clang(&["lib/ARCH-linux-gnu/amdgcn/bitcode/ockl.bc", hipcc]), "llvm unknown lib/llvm-15");
    assert_eq!(clang(&["lib/llvm-17/lib/clang/17/amdgcn/bitcode/ockl.bc"]), "llvm unknown lib/llvm-17");
}

#[test]
fn reads_cuda_as_conda_lays_it_out() {
    let root = tree(&[
        "bin/ptxas",
        "nvvm/libdevice/libdevice.10.bc",
        r#"version.json={"cuda_nvcc": {"version": "12.9.86"}}"#,
        "targets/ARCH-linux/include/cuda_runtime_api.h=#define CUDART_VERSION  12090\n",
        "targets/ARCH-linux/include/cccl/cub/version.cuh",
        "targets/ARCH-linux/lib/libcudart_static.a",
    ]);
    let expected =
        ["cuda-cccl 12.9 targets/ARCH-linux", "cuda-cudart 12.9 targets/ARCH-linux", "cuda-nvcc 12.9.86"];
    assert_eq!(parts(Vendor::Nvidia, &root), expected);
}

/// The files of NVIDIA's wheels for CUDA 13.0, and of `nvidia-nccl-cu13`.
#[test]
fn reads_cuda_as_pip_lays_it_out() {
    let packages = tree(&[
        "nvidia/cuda_runtime/include/cuda_runtime_api.h=#define CUDART_VERSION  12090\n",
        "nvidia/cu13/include/cuda_runtime_api.h=#define CUDART_VERSION  13000\n",
        "nvidia/cu13/include/cuda.h",
        "nvidia/cu13/include/cusparse.h",
        "nvidia/cu13/lib/libcudart_static.a",
        "nvidia/cu13/lib/libcusparse.so.12",
        "nvidia/nccl/include/nccl.h",
        "nvidia/nccl/lib/libnccl.so.2",
    ]);
    let toolkit = wheels::find_under(Vendor::Nvidia, &[packages.path().to_owned()]).unwrap();
    assert_eq!(toolkit.cuda_line.unwrap(), "13.0");
    assert_eq!(toolkit.parts.keys().collect_vec(), ["cuda-cudart", "libcusparse", "nccl"]);
    assert!(toolkit.lib_dirs["nccl"].ends_with("nvidia/nccl/lib"));
}

#[test]
fn system_prefers_the_plain_name_and_then_the_highest_version() {
    let header = "include/hip/hip_version.h";
    let found = |roots: &[&str]| {
        let files = roots.iter().map(|root| format!("{root}/{header}")).collect_vec();
        let machine = tree(&files.iter().map(String::as_str).chain(["opt/rocm/empty"]).collect_vec());
        let root = find_system(Vendor::Amd, machine.path())?.root;
        Result::<_>::Ok(root.file_name().unwrap().display().to_string())
    };
    assert_eq!(found(&["usr", "opt/rocm", "opt/rocm-7.0.0"]).unwrap(), "rocm");
    assert_eq!(found(&["usr", "opt/rocm-6.9.0", "opt/rocm-6.10.0"]).unwrap(), "rocm-6.10.0");
    assert_eq!(found(&["usr"]).unwrap(), "usr");
    assert!(found(&[]).unwrap_err().to_string().contains("`/opt/rocm`, `/opt/rocm-*`, `/usr/local`, `/usr`"));
}

/// From ROCm/TheRock: `docs/rfcs/RFC0009-OS-Packaging-Requirements.md` for the folders, and
/// `build_tools/packaging/linux/template/scripts/amdrocm-core-postinst.j2` for the links.
#[test]
fn opt_rocm_stands_for_the_release_that_it_holds() {
    let folder = tree(&[
        "opt/rocm/core-7.14/include/hip/hip_version.h",
        "opt/rocm/core-7.14/.info/version=7.14.0\n",
        "opt/rocm/core-10.0/include/hip/hip_version.h",
        "opt/rocm/core-10.0/.info/version=10.0.1\n",
    ]);
    let rocm = folder.path().canonicalize().unwrap().join("opt/rocm");
    let found = || {
        let toolkit = find_system(Vendor::Amd, folder.path()).unwrap();
        (toolkit.root, toolkit.release.unwrap())
    };
    assert_eq!(found(), (rocm.join("core-10.0"), "10.0.1".into()));

    symlink("core-7.14", rocm.join("core")).unwrap();
    symlink("core-7.14/include", rocm.join("include")).unwrap();
    assert_eq!(found(), (rocm.join("core-7.14"), "7.14.0".into()));
}

#[test]
fn a_runtime_under_its_soname_counts_only_beside_headers() {
    let runtime = "lib/libamdhip64.so.6";
    assert!(find_in(Vendor::Amd, tree(&[runtime]).path()).is_err());

    let root = tree(&[runtime, &format!("include/hip/hip_version.h={HIP_6_4}")]);
    assert_eq!(parts(Vendor::Amd, &root), ["hip-amd 6.4.43484", "hip-runtime-amd 6.4.43484"]);
    assert_eq!(find_in(Vendor::Amd, root.path()).unwrap().release.unwrap(), "6.4");

    let folders = [NinjaPath::new(root.path().join("lib").display().to_string())];
    assert_eq!(link_argument(&folders, "amdhip64"), "-l:libamdhip64.so.6");
    symlink("libamdhip64.so.6", root.path().join("lib/libamdhip64.so")).unwrap();
    assert_eq!(link_argument(&folders, "amdhip64"), "-lamdhip64");
}

#[test]
fn a_wrong_folder_is_told_the_right_one() {
    let root = tree(&["bin/ptxas"]);
    let error = |vendor, folder| find_in(vendor, &root.path().join(folder)).unwrap_err().to_string();
    assert!(error(Vendor::Amd, "").contains("it is a CUDA toolkit: name it under `[toolchain.nvidia]`"));
    assert!(error(Vendor::Nvidia, "bin").contains("did you mean"));
}

#[test]
fn the_identity_follows_a_file_that_is_replaced_by_an_older_one() {
    let root = tree(&["amdgcn/bitcode/ockl.bc", "llvm/bin/clang++"]);
    let toolkit = || find_in(Vendor::Amd, root.path()).unwrap();
    let before = toolkit();
    assert_eq!(toolkit().stamp.identity, before.stamp.identity);
    File::open(root.path().join("llvm/bin/clang++")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_ne!(toolkit().stamp.identity, before.stamp.identity);
    assert!(before.stamp.watched.contains(&before.root.join("llvm/bin")));
}

#[test]
fn watches_the_folder_of_each_link_to_the_root() {
    let folder = tree(&["rocm-6/amdgcn/bitcode/ockl.bc", "opt/other", "alternatives/other"]);
    let machine = folder.path().canonicalize().unwrap();
    symlink("../rocm-6", machine.join("alternatives/rocm")).unwrap();
    symlink("../alternatives/rocm", machine.join("opt/rocm")).unwrap();
    let toolkit = find_in(Vendor::Amd, &machine.join("opt/rocm/")).unwrap();
    assert_eq!(toolkit.root, machine.join("rocm-6"));
    assert!(
        ["opt", "alternatives"].iter().all(|folder| toolkit.stamp.watched.contains(&machine.join(folder)))
    );
}
