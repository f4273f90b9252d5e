//! A project that compiles in every state, and the changes that people make to one.

use std::collections::BTreeMap;
use std::fs;

use itertools::Itertools;
use proptest::prelude::*;

use crate::support::Project;

const SOURCE_FOLDERS: [&str; 3] = ["app/src", "base/src", "mid/src"];
/// Few, so that a name often comes back.
const SOURCE_NAMES: [&str; 4] = ["a.c", "a.cpp", "b.c", "deep/a.c"];
/// The first holds every header, and the others may hide it.
const HEADER_FOLDERS: [&str; 5] = ["base/include", "app/include", "app/src", "mid/include", "mid/src"];
const DATA: [&str; 3] = ["data/a", "data/b", "data/c"];
/// Linker scripts, which a linker takes for libraries. The second hides the first.
const PREBUILT: [&str; 2] = ["vendor/libv.a", "vendor/libv.so"];

#[derive(Clone, Copy, Debug)]
pub enum Change {
    EditSource,
    AddOrDeleteSource,
    RenameSource,
    EditHeader,
    AddOrDeleteHeader,
    RenameHeader,
    EditTemplate,
    GenerateHeader,
    Flag,
    Option,
    CommandLine,
    Dependency,
    LibraryKind,
    Program,
    /// Turns the named precompiled header on or off.
    Precompile,
    EditPrecompiled,
    Rdc,
    /// Adds, edits or deletes a file that a generator's command reads.
    Data,
    /// Adds, edits or deletes one of the files that `libs` could mean.
    Prebuilt,
    Accel,
}

/// A change, and a number that picks its file or value.
pub fn changes() -> impl Strategy<Value = (Change, usize)> {
    use Change::*;
    #[rustfmt::skip]
    let weighted = [
        EditSource, AddOrDeleteSource, AddOrDeleteSource, RenameSource, RenameSource, EditHeader, AddOrDeleteHeader,
        AddOrDeleteHeader, RenameHeader, EditTemplate, GenerateHeader, Flag, Option, CommandLine, Dependency,
        LibraryKind, Program, Precompile, EditPrecompiled, Rdc, Data, Data, Prebuilt,
    ];
    (prop::sample::select(weighted.to_vec()), 0..1_000_000_usize)
}

#[derive(Default)]
pub struct Model {
    pub arguments: String,
    /// Counts the changes, to give each edit a new value.
    clock: usize,
    /// Each source's function, and its value.
    sources: BTreeMap<String, (usize, usize)>,
    /// The value of each header, by folder and number.
    headers: BTreeMap<(&'static str, usize), usize>,
    header_names: [String; 2],
    template: usize,
    generates_header: bool,
    opt: usize,
    level: usize,
    app_uses_mid: bool,
    base_is_shared: bool,
    has_extra: bool,
    names_pch: bool,
    precompiled: usize,
    rdc: bool,
    /// The generator's inputs and the prebuilt libraries, with their values.
    other_files: BTreeMap<&'static str, usize>,
    accel: usize,
    on_disk: BTreeMap<String, String>,
}

impl Model {
    const ACCELS: [&str; 5] = ["none", "gfx90a", "gfx90a, gfx1100", "sm_90", "gfx1100, sm_80"];

    pub fn new(project: &Project) -> Self {
        let sources = SOURCE_FOLDERS.iter().enumerate().map(|(at, it)| (format!("{it}/a.c"), (at, at)));
        let mut model = Self {
            clock: 10,
            sources: sources.collect(),
            headers: [0, 1].map(|number| ((HEADER_FOLDERS[0], number), number)).into(),
            header_names: ["first.h", "second.h"].map(str::to_owned),
            app_uses_mid: true,
            other_files: [(DATA[0], 1), (PREBUILT[0], 1)].into(),
            ..Self::default()
        };
        for folder in HEADER_FOLDERS.iter().chain(&["app/src/deep", "base/src/deep", "mid/src/deep"]) {
            project.write(&format!("{folder}/.keep"), "");
        }
        model.save(project);
        model
    }

    pub fn apply(&mut self, project: &Project, change: Change, pick: usize) {
        self.clock += 1;
        let source = format!("{}/{}", SOURCE_FOLDERS[pick % 3], SOURCE_NAMES[pick / 3 % 4]);
        let existing = self.sources.keys().nth(pick / 12 % self.sources.len().max(1)).cloned();
        match change {
            Change::EditSource => {
                existing.iter().for_each(|it| self.sources.get_mut(it).unwrap().1 = self.clock)
            }
            Change::AddOrDeleteSource => toggle(&mut self.sources, source, (self.clock, self.clock)),
            Change::RenameSource => {
                if let Some(old) = existing.filter(|_| !self.sources.contains_key(&source)) {
                    self.rename(project, &old, &source);
                    let moved = self.sources.remove(&old).unwrap();
                    self.sources.insert(source, moved);
                }
            }
            Change::EditHeader => {
                let at = pick % self.headers.len();
                *self.headers.values_mut().nth(at).unwrap() = self.clock;
            }
            Change::AddOrDeleteHeader => {
                toggle(&mut self.headers, (HEADER_FOLDERS[1 + pick % 4], pick / 4 % 2), self.clock)
            }
            Change::RenameHeader => {
                let old = std::mem::replace(&mut self.header_names[0], format!("first{}.h", self.clock));
                for (folder, _) in self.headers.clone().keys().filter(|(_, number)| *number == 0) {
                    let new = format!("{folder}/{}", self.header_names[0]);
                    self.rename(project, &format!("{folder}/{old}"), &new);
                }
            }
            Change::EditTemplate => self.template = self.clock,
            Change::GenerateHeader => self.generates_header ^= true,
            Change::Flag => self.opt = (self.opt + 1) % 3,
            Change::Option => self.level = self.clock,
            Change::CommandLine => {
                self.arguments = ["", "-D level=7", "--profile devel"][pick % 3].to_owned();
                project.hipgen(&self.arguments).ok();
            }
            Change::Dependency => self.app_uses_mid ^= true,
            Change::LibraryKind => self.base_is_shared ^= true,
            Change::Program => self.has_extra ^= true,
            Change::Precompile => self.names_pch ^= true,
            Change::EditPrecompiled => self.precompiled = self.clock,
            Change::Rdc => self.rdc ^= true,
            Change::Data => self.change_one_of(&DATA, pick),
            Change::Prebuilt => self.change_one_of(&PREBUILT, pick),
            Change::Accel => self.accel = pick % Self::ACCELS.len(),
        }
        self.save(project);
    }

    /// Edits the first of the files, which is always there, or adds or deletes another.
    fn change_one_of(&mut self, files: &[&'static str], pick: usize) {
        match pick % files.len() {
            0 => drop(self.other_files.insert(files[0], self.clock)),
            other => toggle(&mut self.other_files, files[other], self.clock),
        }
    }

    /// The file keeps its time, as it does under `mv`.
    fn rename(&mut self, project: &Project, old: &str, new: &str) {
        project.tick();
        fs::rename(project.path(old), project.path(new)).unwrap();
        let text = self.on_disk.remove(old).unwrap();
        self.on_disk.insert(new.to_owned(), text);
    }

    fn save(&mut self, project: &Project) {
        let files = self.files();
        self.on_disk.keys().filter(|path| !files.contains_key(*path)).for_each(|path| project.remove(path));
        for (path, text) in files.iter().filter(|(path, text)| self.on_disk.get(*path) != Some(text)) {
            project.write(path, text);
        }
        self.on_disk = files;
    }

    fn files(&self) -> BTreeMap<String, String> {
        let names = self.header_names.iter().map(String::as_str).chain(["config.h", "data.h"]);
        let includes = names.map(|name| format!("#include \"{name}\"\n")).join("");
        let code = |start: &str, end: &str| {
            format!("{includes}{start} H0 * 100000 + H1 * 1000 + CONFIG + DATA{end}\n")
        };
        let mut files = BTreeMap::from([
            ("hip.toml".to_owned(), self.manifest()),
            ("config.h.in".to_owned(), format!("#define CONFIG (@LEVEL@ + {})\n", self.template)),
            ("second.h.in".to_owned(), "#define H1 99\n".to_owned()),
            ("app/src/main.c".to_owned(), code("int base(void);\nint main(void) { return base() +", "; }")),
            ("base/src/base.c".to_owned(), code("int base(void) { return", "; }")),
            ("mid/src/mid.c".to_owned(), code("int mid(void) { return", "; }")),
            ("data.sh".to_owned(), r##"echo "#define DATA ($(cat data/*) 0)" > $1"##.to_owned()),
            ("app/common.h".to_owned(), format!("#pragma once\nconst int common = {};\n", self.precompiled)),
            ("app/src/user.cpp".to_owned(), "#include \"../common.h\"\nint user = common;\n".to_owned()),
        ]);
        // Enough of them to get a precompiled header unasked.
        for name in ["x", "y", "z"] {
            let kernel = format!("__attribute__((global)) void {name}(int* out) {{ *out = common +");
            let text = format!("#include \"../common.h\"\n{}", code(&kernel, "; }"));
            files.insert(format!("app/src/{name}.hip"), format!("#include <hip/hip_runtime.h>\n{text}"));
        }
        for (path, value) in &self.other_files {
            let text = if DATA.contains(path) { format!("{value} + ") } else { format!("vendor = {value};") };
            files.insert(path.to_string(), text);
        }
        for (path, (function, value)) in &self.sources {
            files.insert(
                path.clone(),
                code(&format!("int f{function}(int x) {{ return x * {value} +"), "; }"),
            );
        }
        for ((folder, number), value) in &self.headers {
            files.insert(
                format!("{folder}/{}", self.header_names[*number]),
                format!("#define H{number} {value}\n"),
            );
        }
        files
    }

    fn manifest(&self) -> String {
        let Self { level, opt, rdc, .. } = self;
        let accel = Self::ACCELS[self.accel];
        let kind = if self.base_is_shared { "shared" } else { "static" };
        let library = if self.app_uses_mid { "mid" } else { "base" };
        let templates = if self.generates_header { "*.h.in" } else { "config.h.in" };
        let pch = if self.names_pch { "'app/common.h'" } else { "true" };
        let extra =
            if self.has_extra { "[bin.extra]\nsources = 'app/src/main.c'\ndeps = 'base'" } else { "" };
        format!(
            r#"project.name = "model"
build.accel = "{accel}"
options.level = {level}
defaults.deps = ["config", "data"]

[generate.data]
command = ["sh", "data.sh", "${{outputs}}"]
inputs = ["data.sh", "data/*"]
output = "data.h"

[generate.config]
each.path = "{templates}"
template = "${{each.path}}"
output = "${{each.stem}}"
vars.LEVEL = "${{options.level}}"

[lib.base]
kind = "{kind}"
sources = "base/src/**"
public.include = "base/include"

[lib.mid]
sources = "mid/src/**"
flags = "-O{opt}"
public.include = "mid/include"
public.deps = "base"

[bin.app]
sources = "app/src/**"
include = "app/include"
deps = "{library}"
libs = "v"
lib-dirs = "vendor"
pch = {pch}
rdc = {rdc}

{extra}
"#
        )
    }
}

fn toggle<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: V) {
    if map.remove(&key).is_none() {
        map.insert(key, value);
    }
}
