//! The programs in `bin`: the compilers with their toolchain flags, `hipcc`, `hipconfig` and LLVM's tools.

use std::path::Path;

use itertools::Itertools;

use super::{Extras, Sdk, fill, link, link_into, names_in, shell_words};
use crate::base::paths;
use crate::base::words::quote;
use crate::catalog::payloads::LLVM;
use crate::configure::toolchain::{Amd, Device, Nvcc, Nvidia};
use crate::store::{Assembly, AssemblyItem};

/// `hipcc`, by a name that CMake does not refuse.
pub const HIP_COMPILER: &str = "bin/hip++";
const BUNDLER: &str = "clang-offload-bundler";
const LINKER: &str = "libexec/hipgen/ld";

/// LLVM's payload also holds the programs of what it depends on, which must not hide the machine's.
#[rustfmt::skip]
const LLVM_TOOLS: &[&str] = &[
    "llvm-", "clang-", "clangd", "run-clang-", "git-clang-", "ld.lld", "lld", "llc", "opt", "amdgpu-arch",
    "nvptx-arch", "offload-arch",
];

impl Sdk<'_> {
    pub(super) fn add_compilers(&self, tree: &mut Assembly, extras: &Extras) {
        if self.toolchain.host.is_clang {
            self.add_clang(tree);
        } else {
            self.add_gcc(tree);
        }

        match self.device() {
            Some(Device::Amd(_)) => self.add_clang_hipcc(tree, "hip", words!["--hip-link"]),
            Some(Device::Nvidia(Nvidia { bin, .. })) => {
                self.add_clang_hipcc(tree, "cuda", words!["-lcudart_static", "-ldl", "-lrt", "-lpthread"]);
                self.add_nvcc(tree, bin);
            }
            Some(Device::Nvcc(Nvcc { facts, .. })) => {
                self.add_nvcc(tree, paths::parent(&facts.path));
                self.add_hip_script(tree, "bin/hipcc", include_str!("templates/hipcc-nvcc.sh"), &[]);
            }
            Some(Device::Custom(_)) | None => {}
        }
        if self.device().is_some() {
            self.add_hipconfig(tree);
            tree.insert(HIP_COMPILER.to_owned(), AssemblyItem::Link("hipcc".into()));
        }

        self.add_tools(tree, extras);
    }

    /// Its flags are in configuration files. clang never calls those unused, and clangd and clang-tidy read them.
    fn add_clang(&self, tree: &mut Assembly) {
        let host = &self.toolchain.host;
        let linker = words!["-fuse-ld=lld", format!("--ld-path={}", self.path(LINKER))];
        let flags = [&host.cxx[1..], &self.device_flags(), &self.search_flags(), &linker].concat();

        // The driver has acted on these before it reads such a file.
        let is_early = |flag: &String| flag == "--no-default-config" || flag.starts_with("-W");
        let (early, flags): (Vec<_>, Vec<_>) = flags.into_iter().partition(is_early);
        let config = flags.iter().map(|flag| format!("{}\n", quote(flag))).join("");

        for (name, program) in [("clang", &host.c[0]), ("clang++", &host.cxx[0])] {
            let file = format!("bin/{name}.cfg");
            let command = [words![program], early.clone(), words!["--config", self.path(&file)]].concat();
            tree.insert(format!("bin/{name}"), forward(&command));
            tree.insert(file, AssemblyItem::Text(config.clone()));
        }
        for (alias, name) in
            [("cc", "clang"), ("c++", "clang++"), ("amdclang", "clang"), ("amdclang++", "clang++")]
        {
            tree.insert(format!("bin/{alias}"), AssemblyItem::Link(name.into()));
        }

        let lld = host.link.iter().find_map(|flag| flag.strip_prefix("--ld-path="));
        self.add_linker(tree, &quote(lld.unwrap_or("ld.lld")));
    }

    /// What clang needs to compile for the GPU, without the `-x` that makes it do so.
    fn device_flags(&self) -> Vec<String> {
        let Some(Device::Amd(Amd { language, .. }) | Device::Nvidia(Nvidia { language, .. })) = self.device()
        else {
            return Vec::new();
        };

        // CMake asks clang where ROCm is.
        let moved = |flag: &String| {
            if flag.starts_with("--rocm-path=") { format!("--rocm-path={}", self.root) } else { flag.clone() }
        };
        language[2..].iter().map(moved).collect()
    }

    fn add_gcc(&self, tree: &mut Assembly) {
        let host = &self.toolchain.host;
        let linker_folder = format!("-B{}/", paths::parent(&self.path(LINKER)));
        let flags = [&host.cxx[1..], &self.search_flags(), &[linker_folder]].concat();

        let c =
            c_driver(&host.cxx[0]).map_or_else(|| words![host.cxx[0], "-x", "c"], |program| vec![program]);
        tree.insert("bin/cc".to_owned(), forward(&[c, flags.clone()].concat()));
        tree.insert("bin/c++".to_owned(), forward(&[words![host.cxx[0]], flags].concat()));
        if host.compiler.name == "gcc" {
            tree.insert("bin/gcc".to_owned(), AssemblyItem::Link("cc".into()));
            tree.insert("bin/g++".to_owned(), AssemblyItem::Link("c++".into()));
        }

        self.add_linker(tree, &format!("\"$({} -print-prog-name=ld)\"", quote(&host.cxx[0])));
    }

    /// The machine's headers come last, so that its libraries can be used and its C library hides no sysroot's.
    fn search_flags(&self) -> Vec<String> {
        let multiarch = format!("/usr/include/{}", self.toolchain.machine.multiarch());
        let mut flags =
            words!["-isystem", self.path("include"), "-idirafter", "/usr/include", "-idirafter", multiarch];
        flags.extend(self.toolchain.shielding_macros(|_| true).iter().map(|name| format!("-D{name}")));
        flags
    }

    /// Given to the compiler, a linker's options would make it link where it was only asked a question.
    fn add_linker(&self, tree: &mut Assembly, program: &str) {
        let run_path = |folder: &String| format!("-rpath={folder}");
        let mut first =
            words!["--disable-new-dtags", "--allow-shlib-undefined", format!("-L{}", self.path("lib"))];
        first.extend(self.toolchain.host.runtime_dirs.iter().map(run_path));

        let multiarch = format!("/usr/lib/{}", self.toolchain.machine.multiarch());
        let searched = [self.path("lib/stubs"), multiarch, "/usr/lib64".to_owned(), "/usr/lib".to_owned()];
        let mut last = self.run_time_folders().iter().map(run_path).collect_vec();
        last.extend(searched.map(|folder| format!("-L{folder}")));

        // HIP's headers call NVIDIA's driver, which a program should need only if it makes such a call.
        let stubs = self.toolchain.hip.iter().flat_map(|hip| &hip.usage.stubs);
        last.extend(stubs.flat_map(|stub| words!["--as-needed", stub]));

        let script =
            format!("#!/bin/sh\nexec {program} {} \"$@\" {}\n", shell_words(first), shell_words(last));
        tree.insert(LINKER.to_owned(), AssemblyItem::Script(script));
    }

    fn add_clang_hipcc(&self, tree: &mut Assembly, language: &str, runtime: Vec<String>) {
        let accel = &self.build.accel;
        let mut archs = accel.archs.iter().map(|arch| format!("--offload-arch={arch}")).collect_vec();
        if let Some(ptx) = &accel.ptx {
            archs.extend(words![format!("--offload-arch=sm_{ptx}"), format!("--cuda-include-ptx=sm_{ptx}")]);
        }

        let values =
            [("LANGUAGE", language), ("ARCHS", &shell_words(archs)), ("RUNTIME", &shell_words(runtime))];
        self.add_hip_script(tree, "bin/hipcc", include_str!("templates/hipcc-clang.sh"), &values);
    }

    /// `bin` holds CUDA's tools.
    fn add_nvcc(&self, tree: &mut Assembly, bin: &str) {
        let accel = &self.build.accel;
        let code = accel.archs.iter().map(|arch| (arch.replace("sm_", "compute_"), arch.clone()));
        let ptx = accel.ptx.iter().map(|ptx| (format!("compute_{ptx}"), format!("compute_{ptx}")));
        let archs = code.chain(ptx).map(|(arch, code)| format!("-gencode=arch={arch},code={code}"));

        let values = [("NVCC", &*shell_words([format!("{bin}/nvcc")])), ("ARCHS", &shell_words(archs))];
        self.add_hip_script(tree, "bin/nvcc", include_str!("templates/nvcc.sh"), &values);

        for tool in ["ptxas", "fatbinary", "nvlink", "bin2c", "crt", "cuobjdump", "nvdisasm"] {
            link_into(tree, "bin", &format!("{bin}/{tool}"));
        }
        link(tree, "nvvm".to_owned(), &paths::join(bin, "../nvvm"));
    }

    fn add_hipconfig(&self, tree: &mut Assembly) {
        let is_amd = matches!(self.device(), Some(Device::Amd(_)));
        let compiler = if matches!(self.device(), Some(Device::Nvcc(_))) { "nvcc" } else { "clang" };
        let values = [("COMPILER", compiler), ("RUNTIME", if is_amd { "rocclr" } else { "cuda" })];
        self.add_hip_script(tree, "bin/hipconfig", include_str!("templates/hipconfig.sh"), &values);
    }

    fn add_hip_script(&self, tree: &mut Assembly, name: &str, template: &str, values: &[(&str, &str)]) {
        let platform = self.build.platform().name();
        let common = [
            ("PLATFORM", platform),
            ("MACRO", &format!("__HIP_PLATFORM_{}__", platform.to_uppercase())),
            ("VERSION", self.hip_version()),
            ("ROOT", &quote(&self.root)),
        ];
        tree.insert(name.to_owned(), AssemblyItem::Script(fill(&fill(template, values), &common)));
    }

    fn add_tools(&self, tree: &mut Assembly, extras: &Extras) {
        let archive = &self.toolchain.host.archive;
        if let Some(prefix) = archive.strip_suffix("ar") {
            for tool in ["ar", "ranlib", "nm", "strip", "objcopy", "objdump"] {
                link(tree, format!("bin/{tool}"), &format!("{prefix}{tool}"));
            }
        }

        let extra_llvm = extras.llvm.as_deref().and_then(Path::to_str);
        if let Some(llvm) = self.toolchain.payload_dir(LLVM).or(extra_llvm) {
            let bin = format!("{llvm}/bin");
            for name in names_in(&bin).iter().filter(|name| is_llvm_tool(name)) {
                link_into(tree, "bin", &format!("{bin}/{name}"));
            }

            let bundler = shell_words([format!("{bin}/{BUNDLER}")]);
            let script = fill(include_str!("templates/bundler.sh"), &[("BUNDLER", &bundler)]);
            tree.insert(format!("bin/{BUNDLER}"), AssemblyItem::Script(script));
        }

        for program in &extras.programs {
            link_into(tree, "bin", &program.to_string_lossy());
        }
    }
}

/// `clang-21` and its like would be compilers without the toolchain's flags.
fn is_llvm_tool(name: &str) -> bool {
    let is_numbered = name.rsplit_once('-').is_some_and(|(_, last)| last.parse::<u32>().is_ok());
    !is_numbered && LLVM_TOOLS.iter().any(|start| name.starts_with(start))
}

/// The C compiler beside a C++ one.
fn c_driver(cxx: &str) -> Option<String> {
    let (folder, name) = (paths::parent(cxx), paths::file_name(cxx));
    let pairs = [("clang++", "clang"), ("g++", "gcc"), ("c++", "cc")];
    let (old, new) = pairs.into_iter().find(|(old, _)| name.contains(old))?;
    Some(format!("{folder}/{}", name.replace(old, new))).filter(|program| Path::new(program).is_file())
}

fn forward(command: &[String]) -> AssemblyItem {
    AssemblyItem::Script(format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words(command)))
}
