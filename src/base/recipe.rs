//! How a generator makes its files. `build.ninja` hands this to `hipgen step generate` as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recipe {
    Template {
        path: String,
        vars: BTreeMap<String, String>,
        /// The template's, so that the step runs again after a `chmod`, which ninja cannot see.
        #[serde(default)]
        is_executable: bool,
    },
    Command {
        cwd: String,
        argv: Vec<String>,
    },
}
