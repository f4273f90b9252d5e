//! An entry of `[dependencies]`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{At, Branches, List, Manifest, Map, Shape, Table, Value};
use crate::base::error::Result;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Dependency {
    /// A conda-forge package and version, as in `fmt 12.*`. It is locked like a payload.
    pub conda: Option<At<String>>,
    /// A pkg-config module of this machine's, as in `numa >= 2`. With `conda`, the `.pc` file to read.
    pub pkg_config: Option<At<String>>,
    /// The folder of its sources, such as another `hip.toml` that has a library of this name.
    pub path: Option<At<String>>,
    /// The address of a git repository that holds its sources.
    pub git: Option<At<String>>,
    /// The repository's tag.
    pub tag: Option<At<String>>,
    /// The repository's branch. The default is the repository's own.
    pub branch: Option<At<String>>,
    /// The repository's commit, by its hash or the start of that.
    pub rev: Option<At<String>>,
    /// The address of a tar or zip archive that holds its sources.
    pub url: Option<At<String>>,
    /// The archive's hash.
    pub sha256: Option<At<String>>,
    /// Its folder in the repository or the archive.
    pub subdir: Option<At<String>>,
    /// Makes it a CMake package. CMake first builds and installs its sources, if it has any.
    pub cmake: Option<Cmake>,
    /// Values for the `[options]` of its `hip.toml`.
    pub options: Map<At<Value>>,
    /// The built-in names and other entries that it needs. CMake finds them, and its users get them too.
    pub deps: List,
    /// Folders searched for headers.
    pub include: List,
    /// The same as `include`, since a dependency's warnings are always silenced.
    pub system_include: List,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: List,
    /// Compiler flags for its users.
    pub flags: List,
    /// Flags for the compiler when it links its users.
    pub link_flags: List,
    /// Folders searched for `libs`.
    pub lib_dirs: List,
    /// Libraries to link, by name or by path. With `conda`, `[]` says that its users link nothing.
    pub libs: Option<List>,
    /// Settings that apply when the condition in their key holds. They cannot change where it comes from.
    pub when: Map<Dependency>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cmake {
    /// Its name in `find_package`. The default is the entry's.
    pub package: Option<At<String>>,
    /// The version that `find_package` asks for.
    pub version: Option<At<String>>,
    /// The components that `find_package` asks for.
    pub components: List,
    /// The imported targets that its users link. The default is `PACKAGE::PACKAGE`.
    pub targets: List,
    /// Cache variables, as `-D` sets them.
    pub options: Map<At<Value>>,
}

impl Dependency {
    pub fn uses_cmake(&self) -> bool {
        self.cmake.is_some() || self.when.values().any(Self::uses_cmake)
    }

    pub fn has_headers(&self) -> bool {
        !self.include.is_empty()
            || !self.system_include.is_empty()
            || self.when.values().any(Self::has_headers)
    }

    pub fn has_deps(&self) -> bool {
        !self.deps.is_empty() || self.when.values().any(Self::has_deps)
    }

    /// Whether it says itself what its users get.
    pub fn has_settings(&self) -> bool {
        let lists = [&self.include, &self.system_include, &self.flags, &self.link_flags, &self.deps];
        lists.into_iter().chain(&self.libs).any(|list| !list.is_empty())
            || self.when.values().any(Self::has_settings)
    }

    /// Its `path`, `git` or `url`, if it has sources.
    pub fn source(&self) -> Option<&At<String>> {
        self.path.as_ref().or(self.git.as_ref()).or(self.url.as_ref())
    }

    /// The keys that say where it comes from, of those that it has.
    fn origin_keys(&self) -> Vec<(&'static str, &At<String>)> {
        let keys = [
            ("conda", &self.conda),
            ("path", &self.path),
            ("git", &self.git),
            ("url", &self.url),
            ("tag", &self.tag),
            ("branch", &self.branch),
            ("rev", &self.rev),
            ("sha256", &self.sha256),
            ("subdir", &self.subdir),
            ("pkg-config", &self.pkg_config),
        ];
        keys.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?))).collect()
    }
}

impl Branches for Dependency {
    fn when(&self) -> &Map<Self> {
        &self.when
    }

    fn texts(&self) -> Vec<At<String>> {
        let compile = [&self.include, &self.system_include, &self.defines, &self.flags];
        let lists = compile.into_iter().chain([&self.link_flags, &self.lib_dirs]).chain(&self.libs);
        let options = self.cmake.iter().flat_map(|cmake| cmake.options.values()).flat_map(At::texts);
        lists.flat_map(|list| list.iter().cloned()).chain(options).collect()
    }
}

impl Manifest {
    /// The entries of `[dependencies]` that are tables. Another shape is an error where it is used.
    pub fn dependency_tables(&self) -> impl Iterator<Item = (&At<String>, &Dependency)> {
        self.dependencies.iter().filter_map(|(name, entry)| match &entry.value {
            Shape::Table(dependency) => Some((name, dependency)),
            Shape::Scalar(_) | Shape::Array(_) => None,
        })
    }

    /// Whether any build could have this name in some `deps`, or in `${dep.NAME}`.
    pub fn may_use(&self, name: &str) -> bool {
        fn may_be(dep: &str, name: &str) -> bool {
            dep == name || dep.contains("${")
        }
        fn names(table: &Table, name: &str) -> bool {
            let mut deps = table.deps.iter().chain(table.public.deps.iter());
            deps.any(|dep| may_be(dep, name)) || table.when.values().any(|it| names(it, name))
        }

        let folder = format!("dep.{name}");
        let targets = self.target_sections().into_iter().flat_map(|(_, section)| section.values());
        let mut tables = targets.chain([&self.defaults]).chain(self.profile.values());
        let entries =
            self.dependency_tables().flat_map(|(_, entry)| [vec![entry], entry.branches()].concat());
        tables.any(|table| names(table, name) || table.refers_to(&folder))
            || entries.flat_map(|entry| entry.deps.iter()).any(|dep| may_be(dep, name))
            || self.generate.values().any(|generator| generator.refers_to(&folder))
            || self.dependency_tables().any(|(other, it)| other.as_str() != name && it.refers_to(&folder))
    }

    pub(super) fn check_dependencies(&self) -> Result<()> {
        self.dependency_tables().try_for_each(|(_, dependency)| self.check_dependency(dependency))
    }

    fn check_dependency(&self, dependency: &Dependency) -> Result<()> {
        let keys = dependency.origin_keys();
        let has = |key: &str| keys.iter().any(|(name, _)| *name == key);

        for rivals in [&["git", "url", "path"][..], &["git", "url", "conda"], &["tag", "branch", "rev"]] {
            let mut given = keys.iter().filter(|(key, _)| rivals.contains(key));
            if let (Some((first, _)), Some((second, value))) = (given.next(), given.next()) {
                return Err(self
                    .error(value, format!("a dependency has `{first}` or `{second}`, not both"))
                    .help("remove one"));
            }
        }

        for (key, value) in &keys {
            let companions: &[&str] = match *key {
                "tag" | "branch" | "rev" => &["git"],
                "sha256" => &["url"],
                "url" => &["sha256"],
                "subdir" => &["git", "url"],
                _ => continue,
            };
            if !companions.iter().any(|companion| has(companion)) {
                let help =
                    if *key == "url" { "`sha256sum FILE` prints it" } else { "add that, or remove this" };
                return Err(self
                    .error(value, format!("`{key}` needs `{}`", companions.join("` or `")))
                    .help(help));
            }
        }

        if let Some(option) = dependency.options.keys().next()
            && (dependency.source().is_none() || dependency.uses_cmake())
        {
            return Err(self
                .error(option, "`options` is for a dependency that its own `hip.toml` builds".to_owned())
                .help("CMake's variables go in `cmake.options`, and macros in `defines`"));
        }

        if let Some((key, value)) =
            dependency.branches().iter().flat_map(|branch| branch.origin_keys()).next()
        {
            return Err(self
                .error(value, format!("`{key}` does not belong under `when`"))
                .help("make two entries, and choose between them in a target's `when.CONDITION.deps`"));
        }
        Ok(())
    }
}
