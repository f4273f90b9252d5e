//! Builds and installs a dependency with CMake, once for each toolchain, set of GPUs, profile and options.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::runner::Runner;
use super::{is_usable, probe};
use crate::base::error::{Error, IoContext, Result};
use crate::base::words::quote;
use crate::base::{env, paths};
use crate::catalog::payloads::{CMAKE, NINJA};
use crate::configure::cmake::{Answer, Query};
use crate::configure::layout::MARKER;
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::store::{Provider, fingerprint};
use crate::system::environment::Environment;
use crate::system::machine::{self, Ninja};
use crate::system::sdk::{Extras, Sdk};

/// What a dependency gets unless its `options` say otherwise.
const DEFAULTS: &[&str] = &[
    "CMAKE_POSITION_INDEPENDENT_CODE=ON",
    "CMAKE_INSTALL_LIBDIR=lib",
    "CMAKE_INSTALL_RPATH=$ORIGIN",
    "CMAKE_POLICY_VERSION_MINIMUM=3.5",
    "CMAKE_EXPORT_NO_PACKAGE_REGISTRY=ON",
    "BUILD_TESTING=OFF",
];

pub struct Dependency<'a> {
    pub query: &'a Query,
    pub build: &'a Build,
    pub toolchain: &'a Toolchain,
    pub environment: &'a Environment,
}

impl Dependency<'_> {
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
        variables.push((env::CMAKE_PREFIX_PATH.to_string(), machine_path.clone().into()));

        let runner = Runner {
            cmake: self.cmake(provider)?,
            ninja: self.ninja(provider)?,
            variables,
            work_dir: work_dir.to_owned(),
        };
        fs::write(runner.log(), "").cannot("write", &runner.log())?;

        // Not the PATH, so that every shell finds the same build.
        let setting = format!(
            "{:?}",
            (&sdk.root, &toolchain.identity, machine_path, query.build_type, &query.flags, &query.options)
        );
        let mut inputs = Vec::new();
        let prefix = match &query.source {
            Some(source) => Some(self.install(source.as_path(), &setting, &runner, provider, &mut inputs)?),
            None => query.prefix.as_ref().map(PathBuf::from),
        };

        let is_fixed = prefix.as_deref().is_some_and(|prefix| environment.settings.is_in_payload(prefix));
        let search = probe::Search {
            query,
            prefix: prefix.as_deref(),
            has_gpu: toolchain.hip.is_some(),
            has_hip: toolchain.has_hip(),
            is_fixed,
        };
        let mut answer = search.run(&runner, &setting)?;
        answer.link = answer.link.into_iter().map(|word| sdk.real_library(word)).collect();
        if query.source.is_some() {
            answer.inputs = inputs;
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

    /// Returns the prefix. Fetched sources are built into the store, for all projects. Others are built in the work
    /// folder, each time that they change, and are added to `inputs`.
    fn install(
        &self,
        source: &Path,
        setting: &str,
        runner: &Runner,
        provider: &mut Provider,
        inputs: &mut Vec<String>,
    ) -> Result<PathBuf> {
        let real = source.canonicalize().cannot("open", source)?;
        if !real.join("CMakeLists.txt").is_file() {
            return Err(Error::new(format!("`{}` has no `CMakeLists.txt`", self.query.name))
                .help("name the folder that has it, in `path` or `subdir`"));
        }
        let key = fingerprint([setting, &paths::text(&real)?]);

        if !self.environment.settings.is_in_payload(&real) {
            let (build_dir, prefix) = (runner.folder_for("build", &key)?, runner.folder_for("prefix", &key)?);
            let earlier = Earlier::set_aside(&prefix)?;
            self.build_into(&prefix, &real, &build_dir, runner, provider)?;
            earlier.restore_times()?;
            inputs.extend(source_files(&real).flat_map(|file| paths::text(file.path())));
            return Ok(prefix);
        }

        provider.make(&format!("built-{}-{key}", self.query.name), |prefix, provider| {
            // Some projects write among their sources.
            let scratch = runner.folder_for("scratch", &key)?;
            let (copy, build_dir) = (scratch.join("source"), scratch.join("build"));
            let top = self.environment.settings.entry_of(&real);
            copy_tree(&top, &copy).cannot("write", &copy)?;

            self.build_into(
                prefix,
                &copy.join(real.strip_prefix(&top).unwrap_or(&real)),
                &build_dir,
                runner,
                provider,
            )?;
            fs::remove_dir_all(&scratch).cannot("remove", &scratch)
        })
    }

    fn build_into(
        &self,
        prefix: &Path,
        source: &Path,
        build_dir: &Path,
        runner: &Runner,
        provider: &Provider,
    ) -> Result<()> {
        let name = &self.query.name;
        let is_new = !build_dir.join("build.ninja").exists();
        let bar =
            provider.jobs(is_new.then(|| format!("Building {name} with CMake for {}", self.build.name)));

        if is_new {
            let mut options = self.options(prefix, source, build_dir);
            options.extend(provider.is_offline().then(|| "FETCHCONTENT_FULLY_DISCONNECTED=ON".to_owned()));
            let configured =
                runner.configure(source, build_dir, &options, &format!("CMake cannot configure `{name}`"));
            configured.map_err(|error| error.help("`cmake.options` sets its cache variables"))?;
        }

        let mut arguments = words!["--build", build_dir.display()];
        if env::CMAKE_BUILD_PARALLEL_LEVEL.text().is_none() {
            arguments
                .extend(words!["--parallel", self.build.device_jobs.unwrap_or_else(machine::device_jobs)]);
        }
        runner.run(&arguments, &format!("CMake cannot build `{name}`"), &bar)?;

        runner.run(&words!["--install", build_dir.display()], &format!("CMake cannot install `{name}`"), &bar)
    }

    /// Each as `NAME=VALUE`. A later one wins.
    fn options(&self, prefix: &Path, source: &Path, build_dir: &Path) -> Vec<String> {
        let Query { name, build_type, flags, options, .. } = self.query;
        let mut all = DEFAULTS.iter().map(ToString::to_string).collect_vec();
        all.extend([
            format!("CMAKE_BUILD_TYPE={build_type}"),
            format!("CMAKE_INSTALL_PREFIX={}", prefix.display()),
        ]);

        // So that the libraries are the same in every checkout.
        let maps = [source, build_dir].map(|folder| format!("-ffile-prefix-map={}={name}", folder.display()));
        let maps = maps.iter().map(|flag| quote(flag).into_owned()).collect_vec();
        all.extend(
            ["C", "CXX"].map(|language| {
                format!("CMAKE_{language}_FLAGS_INIT={}", maps.iter().chain(flags).join(" "))
            }),
        );
        let wrapper = if self.toolchain.host.is_clang { "" } else { "-Xcompiler=" };
        let maps = maps.iter().map(|flag| format!("{wrapper}{flag}")).join(" ");
        all.extend(["HIP", "CUDA"].map(|language| format!("CMAKE_{language}_FLAGS_INIT={maps}")));

        all.extend(options.iter().map(|(name, value)| format!("{name}={value}")));
        all
    }
}

/// What a prefix held before. CMake never removes a file from one, nor replaces one that is within a second of the new
/// file's time, so each install starts from nothing.
struct Earlier {
    prefix: PathBuf,
    folder: PathBuf,
}

impl Earlier {
    fn set_aside(prefix: &Path) -> Result<Self> {
        let folder = prefix.with_file_name("earlier");
        if prefix.exists() {
            fs::remove_dir_all(&folder).ok();
            fs::rename(prefix, &folder).cannot("move", prefix)?;
        }
        Ok(Self { prefix: prefix.to_owned(), folder })
    }

    /// A file that came out the same gets its old time, so that it rebuilds nothing. Any other is new.
    fn restore_times(self) -> Result<()> {
        for entry in
            WalkDir::new(&self.prefix).into_iter().flatten().filter(|entry| entry.file_type().is_file())
        {
            let (new, old) = (entry.path(), self.folder.join(entry.relative_path()));
            let is_same = fs::read(&old).is_ok_and(|bytes| fs::read(new).is_ok_and(|new| new == bytes));

            let done = if is_same {
                fs::rename(old, new)
            } else {
                File::open(new).and_then(|file| file.set_modified(SystemTime::now()))
            };
            done.cannot("write", new)?;
        }
        fs::remove_dir_all(&self.folder).ok();
        Ok(())
    }
}

/// Every file and folder that is neither hidden nor a build's.
fn source_files(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let is_source = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_output = entry.file_type().is_dir()
            && ["CMakeCache.txt", MARKER, ".hipgen"].iter().any(|name| entry.path().join(name).exists());
        entry.depth() == 0 || !(is_hidden || is_output)
    };
    WalkDir::new(folder).into_iter().filter_entry(is_source).flatten()
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() {
        return Ok(());
    }

    let partial = to.with_extension("part");
    fs::remove_dir_all(&partial).ok();
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = partial.join(entry.relative_path());
        if entry.path_is_symlink() {
            symlink(fs::read_link(entry.path())?, copy)?;
        } else if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    fs::rename(partial, to)
}
