//! Builds and installs a dependency with CMake, once for each toolchain, set of GPUs, profile and options.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::earlier::Earlier;
use super::runner::CmakeRunner;
use super::{is_usable, probe, source_tree};
use crate::base::error::{Error, IoContext, Result};
use crate::base::words::{fingerprint, quote};
use crate::base::{env, paths};
use crate::catalog::Vendor;
use crate::catalog::payloads::{CMAKE, NINJA};
use crate::configure::cmake::{Answer, Query};
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::store::Provider;
use crate::system::environment::Environment;
use crate::system::machine::{self, Ninja};
use crate::system::sdk::{Extras, Sdk};

/// What a dependency gets unless its `options` say otherwise.
const DEFAULTS: &[&str] = &[
    "CMAKE_POSITION_INDEPENDENT_CODE=ON",
    "CMAKE_INSTALL_LIBDIR=lib",
    "CMAKE_POLICY_VERSION_MINIMUM=3.5",
    "CMAKE_EXPORT_NO_PACKAGE_REGISTRY=ON",
    "BUILD_TESTING=OFF",
];

pub struct CmakeDependency<'a> {
    pub query: &'a Query,
    pub build: &'a Build,
    pub toolchain: &'a Toolchain,
    pub environment: &'a Environment,
}

/// What came of building it.
#[derive(Default)]
struct CmakeBuild {
    /// The files and folders that it was built from, of those that can change.
    inputs: Vec<String>,
    unused_options: Vec<String>,
}

impl CmakeDependency<'_> {
    pub fn resolve(&self, provider: &mut Provider) -> Result<Answer> {
        let Self { query, build, toolchain, environment } = *self;
        let sdk = Sdk::assemble(build, toolchain, &Extras::default(), provider)?;

        let work_dir = query.work_dir.as_path();
        fs::create_dir_all(work_dir).cannot("create", work_dir)?;
        // Commands that write no build file take no turn at the build folder.
        let lock = work_dir.join("lock");
        let _turn = File::create(&lock).and_then(|file| file.lock().map(|()| file)).cannot("lock", &lock)?;

        let machine_path = environment.cmake_prefix_path();
        let mut variables = sdk.variables();
        variables.retain(|(name, _)| *name != env::MAKEFLAGS.to_string());
        let searched = query.needed.iter().chain([&machine_path]).filter(|it| !it.is_empty()).join(":");
        variables.push((env::CMAKE_PREFIX_PATH.to_string(), searched.clone().into()));

        let runner = CmakeRunner {
            cmake: self.cmake(provider)?,
            ninja: self.ninja(provider)?,
            variables,
            work_dir: work_dir.to_owned(),
        };
        fs::write(runner.log(), "").cannot("write", &runner.log())?;

        // Not the PATH, so that every shell finds the same build.
        let setting = format!(
            "{:?}",
            (
                &sdk.root,
                &toolchain.identity,
                searched,
                query.build_type,
                &query.defines,
                &query.flags,
                &query.options
            )
        );
        let mut built = CmakeBuild::default();
        let prefix = match &query.source {
            Some(source) => Some(self.install(source.as_path(), &setting, &runner, provider, &mut built)?),
            None => query.prefix.as_ref().map(PathBuf::from),
        };

        let is_fixed = prefix.as_deref().is_some_and(|prefix| environment.settings.is_in_payload(prefix));
        let search = probe::PackageSearch {
            query,
            prefix: prefix.as_deref(),
            has_hip: toolchain.has_hip(),
            has_cuda: build.vendor() == Some(Vendor::Nvidia),
            is_fixed,
        };
        let mut answer = search.run(&runner, &setting)?;
        answer.link = answer.link.into_iter().map(|word| sdk.real_library(word)).collect();
        answer.prefix = prefix.as_deref().map(paths::text).transpose()?;
        answer.unused_options = built.unused_options;
        if query.source.is_some() {
            answer.inputs = built.inputs;
        }
        Ok(answer)
    }

    fn cmake(&self, provider: &mut Provider) -> Result<PathBuf> {
        let recorded = self.environment.program(CMAKE, Path::new("/")).ok().map(PathBuf::from);
        match recorded.filter(|program| is_usable(program, &self.build.pins)) {
            Some(program) => Ok(program),
            None => Ok(provider.helper(CMAKE, &self.build.pins)?.join("bin/cmake")),
        }
    }

    fn ninja(&self, provider: &mut Provider) -> Result<PathBuf> {
        match Ninja::on_path() {
            Ninja { path: Some(program), usable: true, .. } if !self.build.pins.contains_key(NINJA) => {
                Ok(program)
            }
            _ => Ok(provider.helper(NINJA, &self.build.pins)?.join("bin/ninja")),
        }
    }

    /// Returns the prefix. What cannot change is built into the store, for all projects. The rest is built in the work
    /// folder, each time that it changes.
    fn install(
        &self,
        source: &Path,
        setting: &str,
        runner: &CmakeRunner,
        provider: &mut Provider,
        built: &mut CmakeBuild,
    ) -> Result<PathBuf> {
        let settings = &self.environment.settings;
        let real = source.canonicalize().cannot("open", source)?;
        if !real.join("CMakeLists.txt").is_file() {
            return Err(Error::new(format!("`{}` has no `CMakeLists.txt`", self.query.name))
                .help("name the folder that has it, in `path` or `subdir`"));
        }
        let key = fingerprint([setting, &paths::text(&real)?]);

        let is_fetched = settings.is_in_payload(&real);
        if is_fetched && self.query.needed.iter().all(|prefix| settings.is_in_payload(Path::new(prefix))) {
            return provider.make(&format!("built-{}-{key}", self.query.name), |prefix, provider| {
                let scratch = runner.folder_for("scratch", &key)?;
                built.unused_options = self.build_into(prefix, &real, &scratch, runner, provider)?;
                fs::remove_dir_all(&scratch).cannot("remove", &scratch)
            });
        }

        let (scratch, prefix) = (runner.folder_for("local", &key)?, runner.work_dir.join("prefix"));
        let earlier = Earlier::set_aside(&prefix)?;
        built.unused_options = self.build_into(&prefix, &real, &scratch, runner, provider)?;
        earlier.restore_times()?;

        // It may also read files outside its folder.
        let own = source_tree::files(&real).flat_map(|file| paths::text(file.path()));
        let read =
            runner.files_read(&scratch.join("build"))?.into_iter().filter(|file| file.starts_with('/'));
        built.inputs = own.chain(read).unique().collect();
        Ok(prefix)
    }

    /// Returns the entry's options that the project does not read.
    fn build_into(
        &self,
        prefix: &Path,
        source: &Path,
        scratch: &Path,
        runner: &CmakeRunner,
        provider: &Provider,
    ) -> Result<Vec<String>> {
        let name = &self.query.name;
        let build_dir = scratch.join("build");
        let mut jobs = provider.jobs(format!("Building {name} with CMake for {}", self.build.name));

        let mut unused = Vec::new();
        let (outline, outline_file) = (source_tree::outline(source), scratch.join("outline"));
        let is_configured = build_dir.join("build.ninja").exists()
            && fs::read_to_string(&outline_file).is_ok_and(|known| known == outline);
        if !is_configured {
            jobs.start();
            // The objects stay.
            for stale in [&outline_file, &build_dir.join("CMakeCache.txt")] {
                fs::remove_file(stale).ok();
            }
            let source = self.writable(source, scratch)?;
            let mut options = self.options(prefix, &source, &build_dir);
            options.extend(provider.is_offline().then(|| "FETCHCONTENT_FULLY_DISCONNECTED=ON".to_owned()));

            let configured =
                runner.configure(&source, &build_dir, &options, &format!("CMake cannot configure `{name}`"));
            unused = configured.map_err(|error| {
                error.help(
                    "`cmake.options` sets its cache variables, and `deps` names the libraries that it needs",
                )
            })?;
            unused.retain(|option| self.query.options.contains_key(option));
            fs::write(&outline_file, outline).cannot("write", &outline_file)?;
        }

        let mut arguments = words!["--build", build_dir.display()];
        if env::CMAKE_BUILD_PARALLEL_LEVEL.text().is_none() {
            arguments
                .extend(words!["--parallel", self.build.device_jobs.unwrap_or_else(machine::device_jobs)]);
        }
        runner.run(&arguments, &format!("CMake cannot build `{name}`"), Some(&mut jobs))?;
        runner.run(
            &words!["--install", build_dir.display()],
            &format!("CMake cannot install `{name}`"),
            None,
        )?;
        Ok(unused)
    }

    /// Some projects write among their sources, so those in the store are copied.
    fn writable(&self, source: &Path, scratch: &Path) -> Result<PathBuf> {
        let settings = &self.environment.settings;
        if !settings.is_in_payload(source) {
            return Ok(source.to_owned());
        }

        let (top, copy) = (settings.entry_of(source), scratch.join("source"));
        source_tree::copy(&top, &copy).cannot("write", &copy)?;
        Ok(copy.iter().chain(source.iter().skip(top.iter().count())).collect())
    }

    /// Each as `NAME=VALUE`. A later one wins.
    fn options(&self, prefix: &Path, source: &Path, build_dir: &Path) -> Vec<String> {
        let Query { name, build_type, defines, flags, options, needed, .. } = self.query;
        let mut all = DEFAULTS.iter().map(ToString::to_string).collect_vec();
        all.extend([
            format!("CMAKE_BUILD_TYPE={build_type}"),
            format!("CMAKE_INSTALL_PREFIX={}", prefix.display()),
            format!(
                "CMAKE_INSTALL_RPATH=$ORIGIN{}",
                needed.iter().map(|prefix| format!(";{prefix}/lib")).join("")
            ),
        ]);

        // So that the libraries are the same in every checkout.
        let maps = [source, build_dir].map(|folder| format!("-ffile-prefix-map={}={name}", folder.display()));
        let wrapper = if self.toolchain.host.is_clang { "" } else { "-Xcompiler=" };
        let initial = |language: &str, flags: &[String]| {
            let defines = defines.iter().map(|define| format!("-D{define}"));
            let words = defines.chain(flags.iter().cloned()).map(|word| quote(&word).into_owned()).join(" ");
            format!("CMAKE_{language}_FLAGS_INIT={words}")
        };
        all.extend(["C", "CXX"].map(|language| initial(language, &[&maps[..], flags].concat())));
        let maps = maps.map(|flag| format!("{wrapper}{flag}"));
        all.extend(["HIP", "CUDA"].map(|language| initial(language, &maps)));

        all.extend(options.iter().map(|(name, value)| format!("{name}={value}")));
        all
    }
}
