//! The command line's share of the selection. It is recorded in `build.ninja`.

use std::path::Path;

use clap::Args;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::base::words::quote;
use crate::manifest::Manifest;

#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[command(next_help_heading = "Selection")]
#[serde(default, rename_all = "kebab-case")]
pub struct Request {
    /// Build for these GPUs, such as gfx942 or H100, or `native` for this machine's GPUs
    #[arg(long, global = true)]
    pub accel: Option<String>,
    /// Build only this one of the accelerator's platforms
    #[arg(long, global = true)]
    pub platform: Option<String>,
    /// The value of `HIP_PLATFORM`.
    #[arg(skip)]
    pub hip_platform: Option<String>,
    /// release (the default), devel, strict, hostdebug, debug, sanitize, or one of the manifest's
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// Set one of the manifest's options
    #[arg(short = 'D', global = true, value_name = "OPTION=VALUE")]
    pub define: Vec<String>,
    /// Build the matrix cells that match
    #[arg(long, global = true, value_name = "GLOB")]
    pub cell: Vec<String>,
    /// Build every matrix cell
    #[arg(long, global = true)]
    pub all_cells: bool,
    /// Use an installed ROCm or CUDA: its root, `system`, or `python` for pip's
    #[arg(long, global = true, value_name = "DIR")]
    pub toolkit: Option<String>,
    /// Compile for NVIDIA with clang or nvcc
    #[arg(long, global = true)]
    pub compiler: Option<String>,
    /// Run compilers under this command, such as ccache
    #[arg(long, global = true, value_name = "CMD")]
    pub launcher: Option<String>,
    /// Build for this Python, or this virtual environment's. The default is the python3 on PATH
    #[arg(long, global = true, value_name = "PATH")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<String>,
    /// Where that Python imports from under a build front end, such as pip.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub import_path: Vec<String>,
    /// The value of `hipgen test -p`.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested: Option<String>,
    /// Fail if hip.lock would change
    #[arg(long, global = true)]
    pub locked: bool,
    /// Fail if anything would be downloaded
    #[arg(long, global = true)]
    pub offline: bool,
}

impl Request {
    pub fn selects(&self) -> bool {
        Self { hip_platform: None, tested: None, locked: false, offline: false, ..self.clone() }
            != Self::default()
    }

    /// This request if it selects anything, and otherwise the recorded one.
    pub fn or(self, recorded: Self) -> Self {
        if self.selects() {
            return self;
        }
        Self {
            hip_platform: self.hip_platform.or(recorded.hip_platform),
            tested: self.tested.or(recorded.tested),
            locked: self.locked || recorded.locked,
            offline: self.offline || recorded.offline,
            ..recorded
        }
    }

    /// The options that give it, as they are typed.
    pub fn options(&self) -> Vec<String> {
        self.named_options().into_iter().map(|(_, option)| option).collect()
    }

    /// The options of `recorded` for which this request has no new value.
    pub fn dropped_from(&self, recorded: &Self) -> Vec<String> {
        let kept = self.named_options().into_iter().map(|(name, _)| name).collect_vec();
        let dropped = recorded.named_options().into_iter().filter(|(name, _)| !kept.contains(name));
        dropped.map(|(_, option)| option).collect()
    }

    /// Each option, after a name that it shares with those that replace it.
    fn named_options(&self) -> Vec<(String, String)> {
        let mut options = Vec::new();
        for (key, value) in serde_json::json!(self).as_object().into_iter().flatten() {
            for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                let name = key.replace("all-cells", "cell");
                options.push(match (key.as_str(), value.as_str()) {
                    ("tested" | "import-path", _) => continue,
                    ("define", Some(text)) => (
                        format!("-D{}", text.split('=').next().unwrap_or(text)),
                        format!("-D {}", quote(text)),
                    ),
                    ("hip-platform", Some(text)) => ("platform".to_owned(), format!("HIP_PLATFORM={text}")),
                    (_, Some(text)) => (name, format!("--{key} {}", quote(text))),
                    _ if *value == true => (name, format!("--{key}")),
                    _ => continue,
                });
            }
        }
        options
    }

    pub fn asks_for_native(&self) -> bool {
        self.accel.as_ref().is_some_and(|accel| accel.trim().eq_ignore_ascii_case("native"))
    }

    /// Removes all that depends on spelling or on the current folder.
    pub fn canonical(mut self, manifest: &Manifest, current_dir: &Path) -> Result<Self> {
        if let Some(accel) = &mut self.accel {
            *accel = super::parse_accel(manifest, accel, None).map_err(Error::usage)?.iter().join(", ");
        }
        if let Some(toolkit) = self.toolkit.as_mut().filter(|toolkit| !super::is_toolkit_keyword(toolkit)) {
            *toolkit = paths::join(&paths::text(current_dir)?, toolkit);
        }
        for platform in [&mut self.platform, &mut self.hip_platform].into_iter().flatten() {
            if !manifest.platform.contains_key(platform.as_str()) {
                platform.make_ascii_lowercase();
            }
        }
        self.cell = self.cell.into_iter().sorted().dedup().collect();
        Ok(self)
    }
}
