//! Which builds a run makes: the manifest's, changed by the command line.

mod matrix;
mod options;
mod pins;
mod profile;
mod request;

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

pub use matrix::cells;
pub use options::{Options, defaults as default_options};
pub use profile::{BUILT_IN as BUILT_IN_PROFILES, lineage};
pub use request::Request;

use crate::base::error::{Error, Place, Result, quoted};
use crate::base::limits::Budget;
use crate::base::paths;
use crate::base::words;
use crate::catalog::Pin;
use crate::manifest::grammar::accel::{self, Accel, Platform, Vendor};
use crate::manifest::{At, List, Manifest, ToolchainSection};

/// One platform with one set of choices. Its outputs go in a folder of its name.
#[derive(Clone, Debug)]
pub struct Build {
    pub name: String,
    pub accel: Accel,
    pub accel_place: Option<Place>,
    /// Whether `--accel` gave it.
    pub accel_is_named: bool,
    /// The profile, then those that it inherits.
    pub lineage: Vec<String>,
    pub options: Options,
    pub pins: BTreeMap<String, (Pin, Option<Place>)>,
    /// An absolute path, `system` or `python`.
    pub toolkit: Option<(String, Option<Place>)>,
    pub compiler: Compiler,
    /// A program's name or path. A build that compiles HIP with clang has none.
    pub host_compiler: Option<(String, Option<Place>)>,
    pub launcher: Vec<String>,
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

/// The builds that `request` asks for, sorted by name. Warnings go to `warnings`.
pub fn select(
    manifest: &Manifest,
    root: &Path,
    request: &Request,
    warnings: &mut Vec<Error>,
) -> Result<Vec<Build>> {
    let mut builds = match request.all_cells || !request.cell.is_empty() {
        true => matrix::choose(manifest, root, request)?,
        false => plain(manifest, root, request)?,
    };
    let named: Vec<String> = builds.iter().map(|build| build.platform().name().to_owned()).unique().collect();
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
    if request.compiler.as_deref() == Some("nvcc")
        && builds.iter().all(|build| build.compiler != Compiler::Nvcc)
    {
        return Err(Error::new("`--compiler nvcc` needs a build for NVIDIA")
            .help("add `--accel sm_90`")
            .usage());
    }
    builds.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(builds)
}

/// Every build that the manifest declares, whatever is selected.
pub fn declared(manifest: &Manifest, root: &Path) -> Result<Vec<Build>> {
    let mut builds = plain(manifest, root, &Request::default())?;
    builds.extend(cells(manifest, root, &Request::default())?);
    Ok(builds)
}

fn plain(manifest: &Manifest, root: &Path, request: &Request) -> Result<Vec<Build>> {
    let (accels, place) = match &request.accel {
        Some(text) => (parse_accel(manifest, text, None).map_err(Error::usage)?, None),
        None => manifest_accel(manifest, manifest.build.accel.as_ref())?,
    };
    accels.into_iter().map(|accel| configure(manifest, root, request, accel, place.clone())).collect()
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

fn configure(
    manifest: &Manifest,
    root: &Path,
    request: &Request,
    accel: Accel,
    place: Option<Place>,
) -> Result<Build> {
    let common = &manifest.toolchain;
    let own = match accel.platform {
        Platform::Amd => common.amd.as_deref(),
        Platform::Nvidia => common.nvidia.as_deref(),
        Platform::Cpu => common.cpu.as_deref(),
        Platform::Custom(_) => None,
    };
    let sections: Vec<&ToolchainSection> = own.into_iter().chain([common]).collect();
    let root_text = paths::text(root)?;

    let toolkit = match (&request.toolkit, sections.iter().find_map(|section| section.toolkit.as_ref())) {
        (Some(toolkit), _) => Some((toolkit.clone(), None)),
        (None, Some(toolkit)) if is_toolkit_keyword(toolkit) => {
            Some((toolkit.to_string(), Some(manifest.place(toolkit))))
        }
        (None, Some(toolkit)) => Some((paths::join(&root_text, toolkit), Some(manifest.place(toolkit)))),
        (None, None) => None,
    };
    let compiler = match (&request.compiler, sections.iter().find_map(|section| section.compiler.as_ref())) {
        (Some(name), _) => Compiler::parse(name).map_err(Error::usage)?,
        (None, Some(name)) => Compiler::parse(name).map_err(|error| error.at(&manifest.place(name)))?,
        (None, None) => Compiler::Clang,
    };
    let launcher = match (&request.launcher, sections.iter().find_map(|section| section.launcher.as_ref())) {
        (Some(command), _) => shlex::split(command).ok_or_else(|| {
            Error::new("`--launcher` has a quote that is never closed").help("close it").usage()
        })?,
        (None, Some(argv)) => {
            let word = |at| words::one_line(At::to_string(at)).map_err(|error| error.at(&manifest.place(at)));
            argv.iter().map(word).collect::<Result<_>>()?
        }
        (None, None) => Vec::new(),
    };
    let compiler = if accel.platform == Platform::Nvidia { compiler } else { Compiler::Clang };
    let uses_clang =
        matches!(accel.platform, Platform::Amd | Platform::Nvidia) && compiler == Compiler::Clang;
    let host_compiler =
        sections.iter().find_map(|section| section.host_compiler.as_ref()).filter(|_| !uses_clang);
    let profile = request.profile.as_deref().unwrap_or("release");
    Ok(Build {
        name: format!("{}-{profile}", accel.platform.name()),
        lineage: lineage(manifest, profile, None)?,
        options: options::resolve(manifest, &request.define)?,
        pins: pins::resolve(manifest, &root_text)?,
        toolkit,
        compiler,
        host_compiler: host_compiler.map(|name| (name.to_string(), Some(manifest.place(name)))),
        launcher,
        device_jobs: sections.iter().find_map(|section| section.device_jobs).map(usize::from),
        runner: None,
        budget: Budget::default(),
        accel,
        accel_place: place,
        accel_is_named: request.accel.is_some(),
    })
}
