//! A project in a scratch folder, and the programs that tests run in it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;
use walkdir::WalkDir;

pub const HIPGEN: &str = env!("CARGO_BIN_EXE_hipgen");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const AMD: &str = "gfx90a";
pub const NVIDIA: &str = "sm_90";
pub const MAIN: &str = "int main() { return 0; }\n";

/// Each vendor's runtime ignores the devices from the first invalid index on.
const NO_GPU: [(&str, &str); 2] = [("CUDA_VISIBLE_DEVICES", "-1"), ("HIP_VISIBLE_DEVICES", "-1")];

/// The ninja payload, from the user's own store, which all tests share.
pub static NINJA: LazyLock<PathBuf> = LazyLock::new(|| {
    let project = Project::new("[payloads]\nninja = \"1.13\"\n", &[]);
    project.hipgen("build").ok();
    let payloads = project.payload("cpu-release", "llvm").parent().unwrap().to_owned();
    let entries = fs::read_dir(payloads).unwrap().map(|entry| entry.unwrap().path());
    let is_ninja = |entry: &PathBuf| entry.file_name().unwrap().to_string_lossy().starts_with("ninja-1.13");
    entries.filter(is_ninja).max().unwrap().join("bin/ninja")
});

pub struct Project {
    pub root: PathBuf,
    env: Vec<(String, String)>,
    scratch: TempDir,
}

impl Project {
    /// An empty folder.
    pub fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { root, env: Vec::new(), scratch }
    }

    /// A `[project]` table is added after `manifest` unless it has one, so that its line numbers hold.
    pub fn new(manifest: &str, files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        let about = if manifest.contains("[project]") { "" } else { "\n[project]\nname = \"demo\"\n" };
        project.write("hip.toml", format!("{manifest}{about}"));
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A copy of one of `examples/`, without anything built there.
    pub fn example(name: &str) -> Self {
        Self::copy_of(&Path::new(REPOSITORY).join("examples").join(name), &["hip.lock"])
    }

    /// A copy of the sources and the lock, at another path.
    pub fn checkout(&self) -> Self {
        Self { env: self.env.clone(), ..Self::copy_of(&self.root, &[]) }
    }

    fn copy_of(folder: &Path, left_out: &[&str]) -> Self {
        let project = Self::empty();
        let left_out = [left_out, &["build", "build.ninja", "compile_commands.json"]].concat();
        let entries = WalkDir::new(folder).into_iter();
        for entry in entries.filter_entry(|entry| !left_out.iter().any(|name| entry.file_name() == *name)) {
            let entry = entry.unwrap();
            let to = project.root.join(entry.path().strip_prefix(folder).unwrap());
            if entry.file_type().is_dir() {
                fs::create_dir_all(to)
            } else {
                fs::copy(entry.path(), to).map(drop)
            }
            .unwrap();
        }
        project
    }

    /// Sets a variable for every later command.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.to_owned(), value.as_ref().to_str().unwrap().to_owned()));
        self
    }

    /// `../NAME` is scratch space beside the project.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    pub fn json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        self.tick();
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    /// Writes a shell script that can be run. A child writes it: another test's fork would inherit this
    /// process's open file, and a file that is open for writing cannot be run.
    pub fn script(&self, path: &str, body: &str) {
        self.tick();
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        let mut write = self.command("/bin/sh", r##"-c 'printf "#!/bin/sh\n%s\n" "$1" >"$0"'"##);
        Run::of(write.args([path, body])).ok();
        fs::set_permissions(self.path(path), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no `{old}`");
        self.write(path, text.replace(old, new));
    }

    pub fn remove(&self, path: &str) {
        self.tick();
        fs::remove_file(self.path(path)).unwrap();
    }

    /// Returns once the file system's clock has moved, so that the next change is newer than every output.
    pub fn tick(&self) {
        let now =
            || tempfile::tempfile_in(self.scratch.path()).unwrap().metadata().unwrap().modified().unwrap();
        let start = now();
        while now() == start {}
    }

    /// A payload's folder, from a build's `facts.json`.
    pub fn payload(&self, build: &str, name: &str) -> PathBuf {
        self.json(&format!("build/{build}/facts.json"))["payloads"][name]["path"].as_str().unwrap().into()
    }

    /// `program` in the project's folder, with `args` split as a shell would.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(args).unwrap()).current_dir(&self.root).stdin(Stdio::null());
        command
            .env_remove("HIP_PLATFORM")
            .env("HIPGEN_AMD_MIRROR", "none")
            // A cache of its own: a checkout then compiles afresh, and nothing outlasts the test.
            .env("HIPGEN_CACHE_DIR", self.path("../compiles"))
            .env_remove("HIPGEN_NO_CACHE")
            .env_remove("HIPGEN_REMOTE")
            .env("NO_COLOR", "1")
            .env("NINJA_STATUS", "ran: ")
            .envs(self.env.clone());
        command
    }

    pub fn run(&self, program: impl AsRef<OsStr>, args: &str) -> Run {
        Run::of(&mut self.command(program, args))
    }

    pub fn hipgen(&self, args: &str) -> Run {
        self.run(HIPGEN, args)
    }

    /// Git, without the user's settings.
    pub fn git(&self, args: &str) -> Run {
        let args = format!("-c user.name=test -c user.email=test@example.invalid {args}");
        Run::of(self.command("git", &args).env("GIT_CONFIG_GLOBAL", "/dev/null"))
    }

    pub fn ninja(&self, args: &str) -> Run {
        self.run(&*NINJA, args)
    }

    /// A line for each edge's command, with the words of its response file.
    pub fn commands(&self) -> String {
        let entries: Vec<serde_json::Value> =
            serde_json::from_str(&self.ninja("-t compdb -x").ok().stdout).unwrap();
        let commands = entries.iter().map(|entry| entry["command"].as_str().unwrap());
        commands.filter(|command| !command.is_empty()).map(|command| format!("{command}\n")).collect()
    }

    /// `hipgen ARGS && ninja`. Returns the outputs of the edges that ran.
    #[track_caller]
    pub fn build(&self, args: &str) -> Vec<String> {
        self.hipgen(args).ok();
        self.ninja("").ok().edges()
    }

    /// Runs a built program with an empty environment.
    pub fn start(&self, program: &str, args: &str) -> Run {
        Run::of(self.command(self.path(program), args).env_clear())
    }

    /// `start`, as on a machine with no GPU.
    pub fn start_without_gpu(&self, program: &str) -> Run {
        Run::of(self.command(self.path(program), "").env_clear().envs(NO_GPU))
    }

    /// Hides this machine's GPUs from every later command, so that a test has one outcome everywhere.
    pub fn without_gpu(self) -> Self {
        let machine = self.scratch.path().to_owned();
        NO_GPU.iter().fold(self, |it, (name, value)| it.env(name, value)).env("HIPGEN_MACHINE_ROOT", machine)
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}")).into()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output or standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no `{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The outputs of the edges that ninja ran, sorted. Regeneration is not among them.
    pub fn edges(&self) -> Vec<String> {
        let ran =
            self.stdout.lines().chain(self.stderr.lines()).filter_map(|line| line.strip_prefix("ran: "));
        let mut outputs: Vec<String> =
            ran.filter_map(|line| Some(line.rsplit_once(' ')?.1.to_owned())).collect();
        outputs.sort();
        outputs
    }
}
