//! The options of each package in one build: its defaults, then what its users set, then `-D NAME.OPTION`.

use std::collections::{BTreeMap, HashMap};

use super::{Found, Workspace};
use crate::base::error::{Error, Result};
use crate::configure::scope::{Known, Scope};
use crate::configure::selection::{self, Build, Options};
use crate::manifest::Value;

impl Workspace {
    /// By package.
    pub fn options(&self, build: &Build) -> Result<Vec<Options>> {
        let (options, conflict) = self.disputed_options(build)?;
        conflict.map_or(Ok(options), Err)
    }

    /// The same, and the first on which two users differ. That matters only to a build that is made.
    pub fn disputed_options(&self, build: &Build) -> Result<(Vec<Options>, Option<Error>)> {
        let others = self.packages[1..].iter().map(|package| selection::default_options(&package.manifest));
        let defaults: Vec<Options> =
            [Ok(build.options.clone())].into_iter().chain(others).collect::<Result<_>>()?;

        // What a package sets may rest on its own options, so each round settles one more level of users.
        let mut options = defaults.clone();
        for _ in &self.packages {
            let (next, conflict) = self.round(build, &options, defaults.clone())?;
            if next == options {
                return Ok((next, conflict));
            }
            options = next;
        }
        Ok((options, None))
    }

    fn round(
        &self,
        build: &Build,
        last: &[Options],
        mut next: Vec<Options>,
    ) -> Result<(Vec<Options>, Option<Error>)> {
        let mut setters: HashMap<(usize, &str), (&str, Value)> = HashMap::new();
        let mut conflicts = HashMap::new();

        for (user, options) in self.packages.iter().zip(last) {
            let (manifest, root) = (&user.manifest, self.manifest());
            let scope = Scope {
                root,
                manifest,
                dir: &user.dir,
                build,
                options,
                known: Known::Selection,
                locals: &[],
            };

            for (entry, dependency) in manifest.dependency_tables() {
                let Some(Ok(Found::Package(index @ 1..))) = user.dependencies.get(entry.as_str()) else {
                    continue;
                };
                let layers = scope.layers(dependency)?;
                let written: BTreeMap<&str, _> =
                    layers.iter().flat_map(|layer| &layer.options).map(|it| (it.0.as_str(), it)).collect();

                for (name, (key, value)) in written {
                    let place = scope.place(key);
                    scope.check_selected(value)?;
                    let set = selection::set_option(
                        &self.packages[*index].manifest,
                        &mut next[*index],
                        name,
                        scope.value(value)?,
                    );
                    set.map_err(|error| error.at(&place))?;

                    let (user, value) = (manifest.about.name.as_str(), next[*index][name].clone());
                    if let Some((other, old)) = setters.insert((*index, name), (user, value.clone()))
                        && old != value
                    {
                        let (old, value) = (old.spelled(), value.spelled());
                        let error = Error::new(format!(
                            "`{other}` and `{user}` set option `{name}` of `{entry}` differently"
                        ))
                        .at(&place)
                        .note(format!("`{other}` sets `{old}`, and `{user}` sets `{value}`"))
                        .help(format!("make them agree, or decide with `-D {entry}.{name}={old}`"));
                        conflicts.insert((*index, name.to_owned()), error);
                    }
                }
            }
        }

        for define in &build.dependency_defines {
            let (package, define) = define.split_once('.').expect("that is what makes it a dependency's");
            let index = match self.package_named(package) {
                // Some commands fetch nothing, and a build that needs the package says why it is missing.
                Err(_) if self.remote_dependencies().any(|(_, found)| found.is_err()) => continue,
                Err(_) if self.is_cmake_entry(package) => continue,
                index => index?,
            };
            let name = selection::define_option(&self.packages[index].manifest, &mut next[index], define)?;
            conflicts.remove(&(index, name.to_owned()));
        }

        let conflict = conflicts.into_iter().min_by(|a, b| a.0.cmp(&b.0)).map(|(_, error)| error);
        Ok((next, conflict))
    }
}
