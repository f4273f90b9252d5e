//! Asks a tool something once, and remembers the answer.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;

use crate::base::error::{Error, IoContext, Result};
use crate::base::files::write_if_changed;
use crate::configure::toolchain::UNSET;
use crate::configure::world::SCRATCH;

/// What a HIP source usually includes and does.
pub const HIP_SOURCE: &str = "#include <hip/hip_runtime.h>\n#include <cmath>\n#include <vector>\n\
    __global__ void probe(float* x) { x[threadIdx.x] = std::sqrt(x[warpSize]); }\n\
    int main() { probe<<<1, 1>>>(nullptr); return hipDeviceSynchronize() != hipSuccess; }\n";

pub const CUDA_SOURCE: &str = "#include <cuda_runtime.h>\n#include <cmath>\n#include <vector>\n\
    __global__ void probe(float* x) { x[threadIdx.x] = std::sqrt(x[warpSize]); }\n\
    int main() { probe<<<1, 1>>>(nullptr); return cudaDeviceSynchronize() != cudaSuccess; }\n";

pub struct Probes {
    folder: PathBuf,
    identity: Option<String>,
}

impl Probes {
    pub fn new(folder: PathBuf, identity: Option<String>) -> Self {
        Self { folder, identity }
    }

    /// All that the command prints. A failure is not remembered, and its first errors are the error's note.
    pub fn ask(&self, argv: &[String]) -> Result<String> {
        self.compile(argv, &[], "")
    }

    /// `ask`, with `source` as standard input, and `varying` arguments on which the answer does not depend.
    pub fn compile(&self, argv: &[String], varying: &[String], source: &str) -> Result<String> {
        self.remember(&format!("{argv:?} {source}"), || run(&[argv, varying].concat(), source))
    }

    /// See `World::list_jobs`.
    pub fn list_jobs(&self, call: &[String]) -> Result<String> {
        let list = || {
            let scratch = tempfile::tempdir().cannot("create", &std::env::temp_dir())?;
            let folder = scratch.path().canonicalize().cannot("open", scratch.path())?;
            let source = folder.join(&call[call.len() - 1]);
            fs::write(&source, "").cannot("write", &source)?;

            let mut driver = Command::new(&call[0]);
            driver.current_dir(&folder).env("TMPDIR", &folder);
            Ok(run_as(driver, call, "")?.replace(&*folder.to_string_lossy(), SCRATCH))
        };
        // The driver looks up this machine's processor, and a store may serve many machines.
        if call.iter().any(|word| word.ends_with("=native")) {
            return list();
        }
        self.remember(&format!("{call:?}"), list)
    }

    fn remember(&self, question: &str, ask: impl FnOnce() -> Result<String>) -> Result<String> {
        let key = blake3::hash(format!("{question} {:?}", self.identity).as_bytes());
        let file = self.folder.join(&key.to_hex()[..32]);
        if let Ok(answer) = fs::read_to_string(&file) {
            return Ok(answer);
        }

        let answer = ask()?;
        // A store that is shared read-only still serves; its probes are then asked again.
        write_if_changed(&file, &answer).ok();
        Ok(answer)
    }
}

/// All that the command prints, with `input` as its standard input.
fn run(argv: &[String], input: &str) -> Result<String> {
    run_as(Command::new(&argv[0]), argv, input)
}

fn run_as(mut command: Command, argv: &[String], input: &str) -> Result<String> {
    let program = Path::new(&argv[0]);
    for name in UNSET {
        command.env_remove(name);
    }

    let mut output = || {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        command.args(&argv[1..]).stdin(stdin).output()
    };
    let output = output().cannot("run", program)?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(text);
    }

    let errors = text.lines().filter(|line| line.contains("error")).take(2).join("\n");
    let said = if errors.is_empty() { text.lines().take(4).join("\n") } else { errors };
    Err(Error::new(format!("`{}` failed ({})", program.display(), output.status)).note(said))
}
