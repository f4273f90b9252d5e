//! Measures hipgen beside CMake and GN, in one run. `docs/performance.md` gives the method.

mod generation;
mod heavy;
mod kernels;
mod limits;
mod measure;
mod remote;
mod report;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Parser, ValueEnum};

use kernels::Platform;

const PEERS: [&str; 4] = ["ccache", "cmake=4", "gn", "ninja=1.13"];

#[derive(Parser)]
struct Args {
    /// The rows to measure. The default is all
    #[arg(value_enum)]
    rows: Vec<Rows>,
    /// Measure this hipgen
    #[arg(long, default_value = env!("CARGO_BIN_EXE_hipgen"))]
    hipgen: PathBuf,
    /// Make the trees in this new folder, and leave them there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Build HIP trees of a few files, to see quickly that the peers work
    #[arg(long)]
    trial: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Rows {
    /// A clean build, an edit and one more architecture, against CMake with the same clang
    Amd,
    /// The same, against CMake with nvcc
    Nvidia,
    /// Template instances and hipCUB: a clean build and four edits, against CMake with the same clang
    Heavy,
    /// The client's CPU time for a pass on a server, against the same pass here
    Remote,
    /// 10,000 and 100,000 sources, against GN
    Generation,
    /// ninja with nothing to do, against CMake's file
    NoWork,
    /// 10,000 targets in a chain and in a diamond
    Targets,
    /// Manifests that pass a limit
    Refusals,
}

/// The programs under test, and a folder for their trees.
struct Bench {
    hipgen: PathBuf,
    peers: PathBuf,
    scratch: PathBuf,
    is_trial: bool,
}

impl Bench {
    /// `hipgen`, `cmake`, `gn` or `ninja`, set to run in `folder`.
    fn command(&self, program: &str, folder: &Path) -> Command {
        let path = if program == "hipgen" { self.hipgen.clone() } else { self.peers.join(program) };
        let mut command = Command::new(path);
        command.current_dir(folder).env_remove("HIP_PLATFORM");
        // The cache starts empty.
        command.env("HIPGEN_CACHE_DIR", self.scratch.join("compiles")).env_remove("HIPGEN_NO_CACHE");
        command.env("HIPGEN_REMOTE", "none");
        command
    }

    /// CMake's Ninja generator, from `tree` into `tree/cmake`.
    fn cmake(&self, tree: &Path) -> Command {
        let mut command = self.command("cmake", tree);
        command.args(["-GNinja", "-Bcmake", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
        command.arg(format!("-DCMAKE_MAKE_PROGRAM={}", self.peers.join("ninja").display()));
        command
    }
}

fn write(path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn read_json(path: impl AsRef<Path>) -> serde_json::Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Returns the folder of the peers' programs.
fn install_peers() -> PathBuf {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    let action = if prefix.exists() { "install" } else { "create" };
    let mut install = Command::new("micromamba");
    measure::run(
        install.args([action, "--yes", "--channel=conda-forge", "--prefix"]).arg(&prefix).args(PEERS),
    );
    prefix.join("bin")
}

fn main() {
    let args = Args::parse();
    let temporary = tempfile::tempdir().unwrap();
    let scratch = args.keep.inspect(|folder| fs::create_dir(folder).expect("`--keep` takes a new folder"));
    let scratch = scratch.as_deref().unwrap_or(temporary.path()).canonicalize().unwrap();
    let bench = Bench {
        hipgen: args.hipgen.canonicalize().unwrap(),
        peers: install_peers(),
        scratch,
        is_trial: args.trial,
    };

    report::heading(&bench);
    for rows in Rows::value_variants().iter().filter(|rows| args.rows.is_empty() || args.rows.contains(rows))
    {
        match rows {
            Rows::Amd => kernels::compare(&bench, Platform::Amd),
            Rows::Nvidia => kernels::compare(&bench, Platform::Nvidia),
            Rows::Heavy => heavy::compare(&bench),
            Rows::Remote => remote::client(&bench),
            Rows::Generation => generation::against_gn(&bench),
            Rows::NoWork => generation::no_work(&bench),
            Rows::Targets => limits::many_targets(&bench),
            Rows::Refusals => limits::refusals(&bench),
        }
    }
}
