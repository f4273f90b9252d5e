//! A `[generate.NAME]`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{At, Branches, Each, List, Manifest, Map, Value};
use crate::base::error::{Error, Result};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Generator {
    /// A file with `@VAR@`, `#cmakedefine` and `#cmakedefine01`.
    pub template: Option<At<String>>,
    /// The template's variables. Those of `each` are variables too.
    pub vars: Map<At<Value>>,
    /// A program and its arguments, run with no shell in the manifest's folder. It takes `${inputs}`,
    /// `${outputs}`, and `${bin.NAME}` for a tool of this project.
    pub command: List,
    /// Paths and globs of what the command reads.
    pub inputs: List,
    /// The name of the file that is written.
    pub output: Option<At<String>>,
    /// The names of the files that are written.
    pub outputs: List,
    /// Repeats the generator, as for targets, or once for each table of a list.
    pub each: Option<At<Each>>,
    /// A condition without which the generator, or one repeat of it, does not exist.
    #[serde(rename = "if")]
    pub condition: Option<At<String>>,
    /// Settings that apply when the condition in their key holds.
    pub when: Map<Generator>,
}

impl Branches for Generator {
    fn when(&self) -> &Map<Self> {
        &self.when
    }

    fn texts(&self) -> Vec<At<String>> {
        let plain = self.command.iter().chain(self.inputs.iter()).chain(&self.template).cloned();
        plain.chain(self.vars.values().flat_map(At::texts)).collect()
    }
}

impl Manifest {
    pub(super) fn check_generators(&self) -> Result<()> {
        for (name, generator) in &self.generate {
            for branch in generator.branches() {
                let condition = branch.condition.as_ref().map(|at| ("if", self.place(at)));
                let each = branch.each.as_ref().map(|at| ("each", self.place(at)));
                if let Some((key, place)) = condition.or(each) {
                    return Err(Error::new(format!("`{key}` does not belong under `when`")).at(&place).help(
                        format!("it is a key of `[generate.{name}]`, whose `if` also filters `each`"),
                    ));
                }
            }
        }
        Ok(())
    }
}
