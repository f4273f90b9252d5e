//! Finds the libraries from outside the project that targets use.

use std::path::Path;

use itertools::Itertools;

use super::{Toolchain, Usage, builtin, pkg_config, probe};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::manifest::grammar::accel::Platform;
use crate::system::elf::Elf;
use crate::system::environment::Environment;

/// The name under which a conda dependency is locked and stored.
pub fn conda_payload(dependency: &str) -> String {
    format!("conda.{dependency}")
}

pub struct Externals<'a> {
    pub toolchain: &'a Toolchain,
    pub platform: &'a Platform,
    pub environment: &'a Environment,
}

impl Externals<'_> {
    pub fn builtin(&self, name: &str) -> Result<Usage> {
        let recipe = builtin::recipe(name, self.platform)?;
        let parts = &self.toolchain.parts;
        let mut usage = match (name, &self.toolchain.hip) {
            ("hip", Some(hip)) => hip.usage.clone(),
            ("python", _) => self.python()?,
            ("threads", _) => {
                Usage { host_flags: words!["-pthread"], link_flags: words!["-pthread"], ..Usage::default() }
            }
            ("openmp", _) => Usage {
                host_flags: words!["-fopenmp"],
                link_flags: words!["-fopenmp"],
                lib_dirs: parts
                    .lib_dir("llvm")
                    .into_iter()
                    .filter(|_| self.toolchain.host.is_clang)
                    .collect(),
                ..Usage::default()
            },
            _ => Usage::default(),
        };
        for payload in recipe.payloads {
            parts.add_headers(payload, &mut usage).or_else(|_| parts.get(payload).map(drop))?;
            if !recipe.libs.is_empty() {
                let folder = parts.lib_dir(payload)?;
                usage.lib_dirs.push(if *payload == "cuda-driver" { folder + "/stubs" } else { folder });
                usage.foreign = true;
            }
        }
        usage.libs.extend(recipe.libs.iter().map(|lib| format!("-l{lib}")));
        Ok(usage)
    }

    /// A warning for each of a built-in's libraries that was linked to another major version of AMD's runtime.
    pub fn stale_libraries(&self, usage: &Usage) -> Vec<Error> {
        let Ok(runtime) = self.toolchain.parts.lib_dir("hip-runtime-amd") else { return Vec::new() };
        let is_missing =
            |name: &String| name.starts_with("libamdhip64.") && !Path::new(&runtime).join(name).exists();
        let names = usage.libs.iter().filter_map(|lib| lib.strip_prefix("-l"));
        let stale = |(name, folder): (&str, &String)| {
            let needed = Elf::read(Path::new(&format!("{folder}/lib{name}.so")))
                .ok()?
                .needed
                .into_iter()
                .find(is_missing)?;
            let warning =
                Error::new(format!("this `{name}` needs `{needed}`, which the build's HIP runtime is not"))
                    .note("a program that uses it links, and does not start");
            Some(warning.help(format!(
                "use a `toolkit` that has it, or `{name} = {{ path = \"…\" }}` under `[payloads]`"
            )))
        };
        names.cartesian_product(&usage.lib_dirs).filter_map(stale).collect()
    }

    /// A conda package, by its `.pc` file if it has one, and else by its folders.
    pub fn conda(&self, name: &str, spec: &str, module: Option<&str>) -> Result<Usage> {
        let prefix = self.toolchain.parts.root(&conda_payload(name))?;
        let package = spec.split([' ', '=', '<', '>', '!', '~', '[']).next().unwrap_or(spec);
        let modules = module.map_or_else(|| vec![name, package], |module| vec![module]);
        let mut usage = Usage::default();
        match modules.iter().find_map(|module| pkg_config::from_prefix(&prefix, module).transpose()) {
            Some(flags) => pkg_config::add_flags(&mut usage, flags?),
            None if module.is_some() => {
                return Err(Error::new(format!("`{package}` has no `{}.pc`", modules[0]))
                    .help(format!("name one of those in `{prefix}/lib/pkgconfig`, or give `libs`")));
            }
            None => {}
        }
        usage.system_include.push(format!("{prefix}/include"));
        usage.lib_dirs.push(format!("{prefix}/lib"));
        Ok(usage)
    }

    /// A library of the machine's, and the files that describe it.
    pub fn pkg_config(&self, query: &str) -> Result<(Usage, Vec<String>)> {
        pkg_config::from_machine(self.environment, query)
    }

    /// Completes a dependency that names the machine's `/usr/include`.
    pub fn find_on_machine(&self, usage: &mut Usage) {
        pkg_config::reach_past_sysroot(usage);
    }

    /// A module takes Python's symbols from the interpreter that loads it, so only headers are needed.
    fn python(&self) -> Result<Usage> {
        let python = self.environment.program("python3", Path::new("/"))?;
        let script = "import sysconfig; print(sysconfig.get_path('include')); print(sysconfig.get_path('platinclude'))";
        let answer = probe::run(&words![python, "-I", "-c", script], "")?;
        let folders = answer.lines().unique().map(str::to_owned).collect_vec();
        if !folders.iter().any(|folder| Path::new(folder).join("Python.h").is_file()) {
            return Err(Error::new(format!("`{python}` has no `Python.h`")).help(
                "install its headers (`python3-dev` on Debian), or put another `python3` first on `PATH`",
            ));
        }
        // Debian's `pyconfig.h` includes the real one from the machine's folder.
        let after_include =
            folders.iter().map(|it| paths::parent(it).to_owned()).filter(|it| it == "/usr/include").collect();
        Ok(Usage { system_include: folders, after_include, mutable: true, ..Usage::default() })
    }
}
