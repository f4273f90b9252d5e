//! Runs a generator, and leaves each output's time alone unless its bytes change.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::base::error::{Error, IoContext, Result, SourceText};
use crate::base::files::write_if_changed;
use crate::base::recipe::Recipe;
use crate::base::template;

#[derive(Debug, clap::Args)]
pub struct Generate {
    /// Stands for the list of inputs, so that the command changes with it.
    #[arg(long)]
    inputs: Option<String>,
    recipe: String,
    outputs: Vec<PathBuf>,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let recipe = serde_json::from_str(&self.recipe).map_err(|cause| {
            Error::new(format!("this step is from another hipgen: {cause}")).help("run `hipgen`")
        })?;

        match recipe {
            Recipe::Template { path, vars, .. } => {
                let text = fs::read_to_string(&path).cannot("read", Path::new(&path));
                let text = text.map_err(|error| error.note("a template is UTF-8"))?;
                let mode = fs::metadata(&path).cannot("read", Path::new(&path))?.permissions();
                let text = template::fill(&Arc::new(SourceText { name: path, text }), &vars)?;

                self.outputs.iter().try_for_each(|output| {
                    write_if_changed(output, &text)?;
                    fs::set_permissions(output, mode.clone()).cannot("write", output)
                })
            }
            Recipe::Command { cwd, argv } => command(Path::new(&cwd), &argv, &self.outputs),
        }
    }
}

fn command(cwd: &Path, argv: &[String], outputs: &[PathBuf]) -> Result<()> {
    let hash =
        |path: &Path| Some(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize());
    let state = |path: &PathBuf| Some((hash(path)?, fs::metadata(path).ok()?.modified().ok()?));
    let before: Vec<_> = outputs.iter().map(state).collect();
    // An old file must not pass for one that the command wrote.
    outputs.iter().for_each(|output| drop(fs::remove_file(output)));

    let program = std::path::absolute(cwd.join(&argv[0])).cannot("find", Path::new(&argv[0]))?;
    let status = Command::new(&program).args(&argv[1..]).current_dir(cwd).status().cannot("run", &program)?;
    if !status.success() {
        outputs.iter().for_each(|output| drop(fs::remove_file(output)));
        return Err(Error::new(format!("`{}` failed ({status})", argv[0])));
    }
    for (output, before) in outputs.iter().zip(before) {
        let now = hash(output).ok_or_else(|| {
            Error::new(format!("`{}` did not write `{}`", argv[0], output.display()))
                .help("pass it `${outputs}`, and have it write to those paths")
        })?;
        if let Some((_, time)) = before.filter(|(old, _)| *old == now) {
            File::open(output).and_then(|file| file.set_modified(time)).cannot("touch", output)?;
        }
    }
    Ok(())
}
