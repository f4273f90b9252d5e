//! A tree whose time goes to template instances and to hipCUB, with hipgen and with CMake.

use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::kernels::same_clang;
use crate::measure::{expect, medians, run};
use crate::{Bench, report, write};

const ARCHS: [&str; 2] = ["gfx90a", "gfx1100"];

/// What each of the files that call hipCUB sorts.
const KEYS: [&str; 4] = ["int", "float", "double", "short"];

/// The numbers in a file of kernels that the edits change.
#[derive(Clone, Copy, Default)]
struct Edits {
    host: usize,
    kernel: usize,
}

struct Tree<'a> {
    root: &'a Path,
    /// How many files there are of each kind.
    files: usize,
    kernels: usize,
}

pub fn compare(bench: &Bench) {
    let root = bench.scratch.join("heavy");
    let (files, kernels) = if bench.is_trial { (1, 2) } else { (KEYS.len(), 20) };
    let tree = Tree { root: &root, files, kernels };
    tree.write();

    // This fetches the payloads and probes them, once for a machine.
    run(bench.command("hipgen", &root).args(["-B", "../heavy-warm"]));
    let mut cmake = bench.cmake(&root);
    cmake.args(same_clang(bench, "heavy-warm")).arg(format!("-DCMAKE_HIP_ARCHITECTURES={}", ARCHS.join(";")));
    cmake.arg(format!("-DCMAKE_HIP_COMPILER_LAUNCHER={}", bench.peers.join("ccache").display()));

    // Turned off, ccache only starts the compiler. So one build folder serves CMake with and without it.
    let ninja = |folder: &str, ccache: &str| {
        let mut ninja = bench.command("ninja", &root.join(folder));
        expect(ninja.env("CCACHE_DIR", bench.scratch.join("ccache")).env(ccache, "1"), 0, "[1/")
    };
    let (ours, theirs) = (|| ninja(".", "CCACHE_DISABLE"), || ninja("cmake", "CCACHE_DISABLE"));
    let with_ccache = || ninja("cmake", "CCACHE_NODISABLE");
    let row = |work: &str| report::compared(&format!("Heavy: {work}"), "CMake", [ours(), theirs()]);

    let clean = [run(&mut bench.command("hipgen", &root)) + ours(), run(&mut cmake) + theirs()];
    report::compared("Heavy: clean", "CMake", clean);

    tree.write_header("A second comment.");
    row("a comment changed in the shared header");
    tree.write_kernels(0, Edits { host: 1, kernel: 0 });
    row("a host-only edit");
    tree.write_kernels(0, Edits { host: 1, kernel: 1 });
    row("a kernel edit");

    let undo = || tree.write_kernels(0, Edits { host: 1, kernel: 0 });
    undo();
    row("that edit undone");

    undo();
    with_ccache();
    let round = |_| {
        undo();
        [ours(), with_ccache()]
    };
    report::compared("Heavy: that edit undone", "CMake with ccache", medians(5, round));

    for program in ["build/amd-release/bin/check", "cmake/check"] {
        run(&mut Command::new(root.join(program)));
    }
}

impl Tree<'_> {
    fn write(&self) {
        self.write_header("A comment.");
        for (file, key) in KEYS[..self.files].iter().enumerate() {
            self.write_kernels(file, Edits::default());
            let sort =
                include_str!("sort.hip.in").replace("@NAME@", &format!("sort{file}")).replace("@KEY@", key);
            write(self.root.join(format!("src/sort{file}.hip")), sort);
        }

        let names =
            (0..self.files).flat_map(|file| [format!("mix{file}"), format!("sort{file}")]).collect_vec();
        let declarations = names.iter().map(|name| format!("int {name}(int count);\n")).join("");
        write(self.root.join("src/main.cpp"), crate::kernels::checker(&declarations, &names.join(", ")));

        let manifest = format!(
            "[project]\nname = \"heavy\"\n[build]\naccel = {ARCHS:?}\n\
             [bin.check]\nsources = [\"src/*.hip\", \"src/main.cpp\"]\ndeps = [\"hipcub\"]\n"
        );
        write(self.root.join("hip.toml"), manifest);

        let sources = names.iter().map(|name| format!("src/{name}.hip")).join(" ");
        let lists = "cmake_minimum_required(VERSION 4.0)\nproject(heavy CXX HIP)\n";
        write(
            self.root.join("CMakeLists.txt"),
            format!("{lists}add_executable(check src/main.cpp {sources})\n"),
        );
    }

    fn write_header(&self, comment: &str) {
        write(self.root.join("src/mix.h"), include_str!("mix.h.in").replace("@COMMENT@", comment));
    }

    fn write_kernels(&self, file: usize, edits: Edits) {
        let instances =
            (0..self.kernels).map(|kernel| format!("check<Salt, {}>", file * self.kernels + kernel));
        let text = include_str!("mix.hip.in")
            .replace("@NAME@", &format!("mix{file}"))
            .replace("@INSTANCES@", &instances.format(", ").to_string())
            .replace("@HOST@", &edits.host.to_string())
            .replace("@KERNEL@", &edits.kernel.to_string());
        write(self.root.join(format!("src/mix{file}.hip")), text);
    }
}
