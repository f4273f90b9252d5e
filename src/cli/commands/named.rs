//! Finds the target that a command line names.

use itertools::Itertools;

use crate::base::error::{Error, Result, quoted};
use crate::configure::project::{Target, Work};
use crate::driver::generation::Generation;
use crate::plan::aliases;
use crate::steps;

/// What ninja calls a target, a build or a group of them.
pub fn goal(generation: &Generation, name: &str) -> Result<String> {
    let mut builds = generation.builds.iter().map(|resolved| resolved.build.name.as_str());
    if [aliases::DEFAULT, aliases::TESTS].contains(&name) || builds.contains(&name) {
        return Ok(name.to_owned());
    }
    let targets = generation.builds.iter().flat_map(|resolved| &resolved.project.targets);
    Ok(find(targets, name, "target")?.label.clone())
}

/// The project's target of this full or bare name, from a build that does not skip it.
pub fn find<'a>(targets: impl Iterator<Item = &'a Target>, name: &str, what: &str) -> Result<&'a Target> {
    let own = targets.filter(|target| target.is_own).collect_vec();
    let named = own.iter().filter(|target| target.label == name || target.name == name);
    match &named
        .sorted_by_key(|target| target.skipped().is_some())
        .unique_by(|target| &target.label)
        .collect_vec()[..]
    {
        [Target { label, work: Work::Skipped(why), .. }] => Err(steps::skipped(label, why)),
        [target] => Ok(target),
        [] => Err(Error::new(format!("there is no {what} `{name}`"))
            .suggest(name, own.iter().map(|it| &it.name))
            .usage()),
        several => Err(Error::new(format!("`{name}` names several targets"))
            .help(format!("write one of {}", quoted(several.iter().map(|target| &target.label).sorted())))
            .usage()),
    }
}
