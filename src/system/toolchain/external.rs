//! Finds the libraries from outside the project that targets use.

use std::path::Path;

use itertools::Itertools;

use super::{pkg_config, probe};
use crate::base::error::{Error, Result};
use crate::base::paths::NinjaPath;
use crate::catalog::conda_payload;
use crate::configure::toolchain::{Toolchain, Usage};
use crate::system::environment::Environment;

pub struct Externals<'a> {
    pub toolchain: &'a Toolchain,
    pub environment: &'a Environment,
}

impl Externals<'_> {
    pub fn builtin(&self, name: &str) -> Result<Usage> {
        if name == "python" { self.python() } else { self.toolchain.builtin(name).cloned() }
    }

    /// A conda package, by its `.pc` file if it has one, and else by its folders.
    pub fn conda(&self, name: &str, spec: &str, module: Option<&str>) -> Result<Usage> {
        let prefix =
            self.toolchain.payload_dir(&conda_payload(name)).expect("a dependency in use was fetched");
        let package = spec.split([' ', '=', '<', '>', '!', '~', '[']).next().unwrap_or(spec);
        let modules = module.map_or_else(|| vec![name, package], |module| vec![module]);
        let mut usage = Usage::default();
        match modules.iter().find_map(|module| pkg_config::from_prefix(prefix, module).transpose()) {
            Some(flags) => pkg_config::add_flags(&mut usage, flags?),
            None if module.is_some() => {
                return Err(Error::new(format!("`{package}` has no `{}.pc`", modules[0]))
                    .help(format!("name one of those in `{prefix}/lib/pkgconfig`, or give `libs`")));
            }
            None => {}
        }
        usage.system_include.push(NinjaPath::new(format!("{prefix}/include")));
        usage.lib_dirs.push(NinjaPath::new(format!("{prefix}/lib")));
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
        let folders = answer.lines().unique().map(NinjaPath::new).collect_vec();
        if !folders.iter().any(|folder| Path::new(folder.as_str()).join("Python.h").is_file()) {
            return Err(Error::new(format!("`{python}` has no `Python.h`")).help(
                "install its headers (`python3-dev` on Debian), or put another `python3` first on `PATH`",
            ));
        }
        // Debian's `pyconfig.h` includes the real one from the machine's folder.
        let after_include =
            folders.iter().map(NinjaPath::parent).filter(|it| it.as_str() == "/usr/include").collect();
        Ok(Usage { system_include: folders, after_include, mutable: true, ..Usage::default() })
    }
}
