//! Which builds a run makes: the manifest's, changed by the command line.

mod derived;
mod matrix;
mod options;
mod pins;
mod profile;
mod request;
mod toolchain_keys;

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

pub use options::{
    Options, check as check_options, defaults as default_options, define as define_option, set as set_option,
};
pub use profile::{BUILT_IN as BUILT_IN_PROFILES, lineage};
pub use request::Request;
use toolchain_keys::ToolchainKeys;

use crate::base::error::{Error, Place, Result, quoted};
use crate::base::limits::Budget;
use crate::base::paths;
use crate::catalog::Pin;
use crate::catalog::hosts::Host;
use crate::manifest::grammar::accel::{self, Accel, Platform, Vendor};
use crate::manifest::grammar::substitution;
use crate::manifest::{At, List, Manifest};

/// One platform with one set of choices. Its outputs go in a folder of its name.
#[derive(Clone, Debug)]
pub struct Build {
    pub name: String,
    /// The kind of machine that builds it and runs its host code.
    pub host: &'static Host,
    pub accel: Accel,
    pub accel_place: Option<Place>,
    /// Whether `--accel` gave it.
    pub accel_is_named: bool,
    /// The profile, then those that it inherits.
    pub lineage: Vec<String>,
    pub options: Options,
    /// Each `-D DEPENDENCY.NAME=VALUE`.
    pub dependency_defines: Vec<String>,
    /// The dependency whose tests it has too.
    pub tested: Option<String>,
    pub pins: BTreeMap<String, (Pin, Option<Place>)>,
    /// An absolute path, `system` or `python`.
    pub toolkit: Option<(String, Option<Place>)>,
    pub compiler: Compiler,
    /// A program's name or path. A build that compiles HIP with clang has none.
    pub host_compiler: Option<(String, Option<Place>)>,
    pub launcher: Vec<String>,
    pub uses_cache: bool,
    pub device_jobs: Option<usize>,
    /// The CI runner of a matrix cell.
    pub runner: Option<String>,
    pub budget: Budget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Clang,
    Nvcc,
}

impl Compiler {
    pub const NAMES: [&str; 2] = ["clang", "nvcc"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    fn parse(name: &str) -> Result<Self> {
        let found = [Self::Clang, Self::Nvcc].into_iter().find(|compiler| compiler.name() == name);
        found.ok_or_else(|| Error::new(format!("unknown compiler `{name}`")).suggest(name, Self::NAMES))
    }
}

impl Build {
    pub fn platform(&self) -> &Platform {
        &self.accel.platform
    }

    pub fn profile(&self) -> &str {
        &self.lineage[0]
    }

    pub fn vendor(&self) -> Option<Vendor> {
        self.platform().vendor()
    }
}

/// Whether a `toolkit` is to be searched for, and so is no folder's name.
pub fn is_toolkit_keyword(toolkit: &str) -> bool {
    matches!(toolkit, "system" | "python")
}

/// What the builds are chosen from.
#[derive(Clone, Copy)]
pub struct Selector<'a> {
    pub manifest: &'a Manifest,
    /// The manifest's folder.
    pub root: &'a Path,
    pub host: &'static Host,
    pub request: &'a Request,
}

impl Selector<'_> {
    /// The builds that the request asks for, sorted by name. Warnings go to `warnings`.
    pub fn select(self, warnings: &mut Vec<Error>) -> Result<Vec<Build>> {
        let request = self.request;
        let wants_cells = request.all_cells || !request.cell.is_empty();
        let mut builds = if wants_cells { matrix::choose(self)? } else { self.plain()? };

        let named = builds.iter().map(|build| build.platform().name().to_owned()).unique().collect_vec();
        let absent = |source: &str, platform: &str| {
            Error::new(format!("{source} is `{platform}`, and this build is for {}", quoted(&named)))
                .help("add an architecture of that platform to `accel`, or pass `--accel`")
        };
        match (&request.platform, &request.hip_platform) {
            (Some(platform), _) if !named.contains(platform) => {
                return Err(absent("`--platform`", platform).usage());
            }
            (None, Some(platform)) if !named.contains(platform) => {
                warnings.push(absent("`HIP_PLATFORM`", platform))
            }
            (Some(platform), _) | (None, Some(platform)) => {
                builds.retain(|build| build.platform().name() == platform)
            }
            (None, None) => {}
        }

        for define in request.define.iter().filter(|define| substitution::names(define).next().is_some()) {
            let warning = Error::new(format!("`-D {define}` is taken as it is, with its `${{…}}`"));
            warnings.push(
                warning.help("write the value itself; only an option's default can use another option"),
            );
        }

        let uses_nvcc = builds.iter().any(|build| build.compiler == Compiler::Nvcc);
        if request.compiler.as_deref() == Some("nvcc") && !uses_nvcc {
            let error = Error::new("`--compiler nvcc` needs a build for NVIDIA");
            return Err(error.help("add `--accel sm_90`").usage());
        }

        builds.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(builds)
    }

    /// Every build that the manifest declares, whatever is requested.
    pub fn declared(self) -> Result<Vec<Build>> {
        let unselected = Selector { request: &Request::default(), ..self };
        let mut builds = unselected.plain()?;
        builds.extend(matrix::cells(unselected)?);
        Ok(builds)
    }

    /// One build for each platform of the accelerator.
    fn plain(self) -> Result<Vec<Build>> {
        let manifest = self.manifest;
        let (accels, place) = match &self.request.accel {
            Some(text) => (parse_accel(manifest, text, None).map_err(Error::usage)?, None),
            None => manifest_accel(manifest, manifest.build.accel.as_ref())?,
        };
        accels.into_iter().map(|accel| self.build(accel, place.clone())).collect()
    }

    fn build(self, accel: Accel, accel_place: Option<Place>) -> Result<Build> {
        let Self { manifest, request, .. } = self;
        let root = paths::text(self.root)?;
        let keys = ToolchainKeys::new(manifest, &accel.platform);

        let toolkit = keys.toolkit(request, &root);
        let compiler = keys.compiler(request)?;
        let launcher = keys.launcher(request)?;
        let profile = request.profile.as_deref().unwrap_or("release");

        Ok(Build {
            name: format!("{}-{profile}", accel.platform.name()),
            host: self.host,
            lineage: lineage(manifest, profile, None)?,
            options: options::resolve(manifest, &request.define)?,
            dependency_defines: request
                .define
                .iter()
                .filter(|it| options::is_of_dependency(it))
                .cloned()
                .collect(),
            tested: request.tested.clone(),
            pins: pins::resolve(manifest, &root)?,
            toolkit,
            compiler,
            host_compiler: keys.host_compiler(compiler),
            uses_cache: keys.cache() && launcher.is_empty(),
            launcher,
            device_jobs: keys.device_jobs(),
            runner: None,
            budget: Budget::default(),
            accel,
            accel_place,
            accel_is_named: request.accel.is_some(),
        })
    }
}

fn manifest_accel(manifest: &Manifest, written: Option<&At<List>>) -> Result<(Vec<Accel>, Option<Place>)> {
    let Some(written) = written else { return Ok((vec![Accel::new(Platform::Cpu)], None)) };
    let place = manifest.place(written);
    Ok((parse_accel(manifest, &written.iter().join(", "), Some(&place))?, Some(place)))
}

fn parse_accel(manifest: &Manifest, text: &str, place: Option<&Place>) -> Result<Vec<Accel>> {
    let reserved = ["amd", "cpu", "nvidia", "hip", "cuda", "ptx", "none", "native", "gpu"];
    if let Some(name) = manifest.platform.keys().find(|name| reserved.contains(&&*name.to_lowercase())) {
        return Err(manifest
            .error(name, format!("`{name}` is built in"))
            .help("give the platform another name"));
    }
    let custom: Vec<&str> = manifest.platform.keys().map(|name| name.as_str()).collect();
    accel::parse(text, &custom, place)
}
