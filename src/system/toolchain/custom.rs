//! A platform that the manifest describes under `[platform.NAME]`.

use super::{Custom, Device, Hip, Probes, Usage, gcc};
use crate::base::error::{Error, Result};
use crate::base::paths::RootPath;
use crate::configure::layout::Layout;
use crate::configure::selection::Build;
use crate::manifest::grammar::accel::Platform;
use crate::manifest::{At, CustomPlatform, List, Manifest};
use crate::system::environment::Environment;
use crate::system::toolkit;

const ARCH: &str = Custom::ARCH;

pub struct Description<'a> {
    name: &'a str,
    table: &'a CustomPlatform,
    manifest: &'a Manifest,
    layout: &'a Layout,
}

impl<'a> Description<'a> {
    pub fn of(build: &'a Build, manifest: &'a Manifest, layout: &'a Layout) -> Option<Self> {
        let Platform::Custom(name) = build.platform() else { return None };
        Some(Self { name, table: manifest.platform.get(name.as_str())?, manifest, layout })
    }

    /// The compiler's absolute path and first arguments.
    pub fn compiler(&self, environment: &Environment) -> Result<Vec<String>> {
        let Some(program) = self.table.compiler.first() else {
            let error = self.manifest.error(&self.table.compiler, "`compiler` names no program");
            return Err(error.help(r#"write it as `compiler = ["/opt/vendor/bin/vcc"]`"#));
        };
        let mut command = texts(&self.table.compiler);
        command[0] = (environment.program(program, &self.layout.root))
            .map_err(|error| error.at(&self.manifest.place(program)))?;
        Ok(command)
    }

    pub fn resolve(&self, build: &Build, compiler: Vec<String>, probes: &Probes) -> Result<Hip> {
        self.check_archs(build)?;
        let mut usage = Usage {
            defines: self.table.platform_macro.iter().map(At::to_string).collect(),
            has_mutable_headers: true,
            has_foreign_libs: true,
            ..Usage::default()
        };

        let mut version = None;
        for written in self.table.include.iter() {
            let folder = self.layout.for_ninja(&RootPath::new(".").join(written));
            let absolute = self.layout.root.join(written.as_str());
            if !absolute.is_dir() {
                let error = self.manifest.error(written, format!("there is no folder `{written}`"));
                return Err(error.help("give an absolute path, or one from the manifest's folder"));
            }
            version = version.or_else(|| toolkit::hip_version(&absolute));
            usage.add_system_include(folder);
        }

        for flag in texts(&self.table.link_flags) {
            match flag.strip_prefix("-L").filter(|folder| !folder.is_empty()) {
                // A program then finds the platform's runtime when it starts, too.
                Some(folder) => usage.lib_dirs.push(self.layout.for_ninja(&RootPath::new(".").join(folder))),
                None => usage.link_flags.push(flag),
            }
        }

        let facts = gcc::facts(&compiler, probes);
        let command = [compiler, texts(&self.table.flags)].concat();
        let arch_flag = self.table.arch_flag.as_ref().map(At::to_string);
        Ok(Hip { version, usage, cuda: None, device: Device::Custom(Custom { command, arch_flag, facts }) })
    }

    fn check_archs(&self, build: &Build) -> Result<()> {
        let (name, place) = (self.name, build.accel_place.as_ref());
        match (&self.table.arch_flag, build.accel.archs.first()) {
            (Some(flag), _) if !flag.contains(ARCH) => Err(self
                .manifest
                .error(flag, format!("`arch-flag` has no `{ARCH}`"))
                .help(format!("write it as `--target-arch={ARCH}`; a fixed flag goes in `flags`"))),
            (Some(_), None) => Err(Error::new(format!("`{name}` names no architecture"))
                .at(place)
                .help(format!("write `{name}+{{NAME}}`"))),
            (None, Some(arch)) => {
                Err(Error::new(format!("platform `{name}` has no `arch-flag` to pass `{arch}` with"))
                    .at(place)
                    .help(format!("write `{name}` alone, or add `arch-flag` under `[platform.{name}]`")))
            }
            _ => Ok(()),
        }
    }
}

fn texts(list: &List) -> Vec<String> {
    list.iter().map(At::to_string).collect()
}
