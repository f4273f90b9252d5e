//! From CTest's tests to the manifest's.

use std::path::Path;

use itertools::Itertools;

use super::flags::{FlagReader, KeyWords};
use super::old_build::{OldKind, OldTarget, OldTest};
use super::places::Whereabouts;
use crate::base::paths;
use crate::tools::scaffold::target_name;

pub struct ImportedTest {
    pub name: String,
    /// By index.
    pub program: usize,
    pub settings: Vec<KeyWords>,
}

impl FlagReader<'_> {
    pub fn test(&mut self, old: &OldTest, targets: &[OldTarget]) -> Option<ImportedTest> {
        let test = self.carried_test(old, targets);
        test.map_err(|why| self.summary.leave_out(Path::new(&old.name), format!("a test {why}"))).ok()
    }

    fn carried_test(&mut self, old: &OldTest, targets: &[OldTarget]) -> Result<ImportedTest, String> {
        let target_of = |word: &String| {
            let is_it = |target: &OldTarget| target.output.as_ref() == Some(word) || target.name == *word;
            targets.iter().position(|target| target.kind == Some(OldKind::Program) && is_it(target))
        };
        let found = old.command.iter().enumerate().find_map(|(at, word)| Some((at, target_of(word)?)));
        let (at, program) = found.ok_or("that runs no program of the project")?;

        let mut launcher = old.command[..at].to_vec();
        if let Some(program) =
            launcher.first_mut().filter(|program| self.places.of(program) == Whereabouts::Machine)
        {
            *program = paths::file_name(program).to_owned();
        }
        let mut values = launcher.into_iter().map(|word| ("launcher", word)).collect_vec();
        values.extend(old.command[at + 1..].iter().map(|word| ("args", word.clone())));

        let mut settings = Vec::new();
        let mut from_cwd = self.places.clone();
        for (property, value) in &old.properties {
            match (property.as_str(), self.places.of(value)) {
                ("ENVIRONMENT", _) => values.extend(value.split(';').map(|pair| ("env", pair.to_owned()))),
                ("WORKING_DIRECTORY", Whereabouts::Project(folder)) if folder != "." => {
                    from_cwd = self.places.seen_from(&folder);
                    settings.push(KeyWords::new("cwd", folder));
                }
                ("TIMEOUT", _) if value.parse::<f64>().is_ok_and(|seconds| seconds > 0.0) => {
                    settings.push(KeyWords::new("timeout", value));
                }
                ("PASS_REGULAR_EXPRESSION", _) => {
                    settings.push(KeyWords::new("pass", value.replace(';', "|")))
                }
                ("FAIL_REGULAR_EXPRESSION", _) => {
                    settings.push(KeyWords::new("fail", value.replace(';', "|")))
                }
                ("SKIP_RETURN_CODE", _) if value == "77" => {}
                ("_BACKTRACE_TRIPLES" | "WORKING_DIRECTORY", _) => {}
                ("WILL_FAIL" | "DISABLED", _) => return Err(format!("with `{property}`")),
                _ => self.summary.leave_out(Path::new(&old.name), format!("the test's `{property}`")),
            }
        }

        for (key, value) in values {
            let value = from_cwd.portable(&value).ok_or("with a path of this machine or of the old build")?;
            settings.push(KeyWords::new(key, value));
        }
        Ok(ImportedTest { name: target_name(&old.name), program, settings })
    }
}
