//! What a row of the catalog says about a payload, and the words in which rows are written.

use super::Vendor;

pub type Names = &'static [&'static str];

/// The sources of packages, as `hip.lock` names them.
pub const CONDA_FORGE: &str = "conda-forge";
pub const DEBIAN: &str = "debian";
pub const AMD: &str = "amd";

#[derive(Debug)]
pub struct Payload {
    pub name: &'static str,
    /// The platform that this row serves, where it does not serve all.
    pub vendor: Option<Vendor>,
    /// In conda's syntax, where a bare version is a prefix.
    pub default: &'static str,
    /// The default of earlier releases, which their locks answer.
    pub former_default: Option<&'static str>,
    pub follows: Follows,
    /// Tried in order.
    pub packages: &'static [Packages],
    /// Its main header, below `include`.
    pub header: Option<&'static str>,
    /// The shared libraries that its users link, as in `-lNAME`.
    pub links: Names,
    /// Further files that it must hold, as globs.
    pub holds: Names,
    /// Header folders beside `include`, as its CMake target exports them.
    pub include: Names,
    /// A standard header that its headers need and do not include, and the first release in which that shows.
    pub assumes: Option<(&'static str, &'static str)>,
    /// Payloads that come with it from any source.
    pub brings: Names,
    /// Its name in `deps`, if it is a built-in dependency.
    pub dependency: Option<&'static str>,
    /// The GPUs that it has kernels for in ROCm 6, where it comes with compiled ones.
    pub rocm_6_gpus: Option<Names>,
}

/// What chooses a payload's version where no pin does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Follows {
    Nothing,
    /// The build's release of ROCm.
    Rocm,
    /// The release of HIP's headers for NVIDIA.
    HipNvidia,
    /// Its versions start with the CUDA line.
    CudaLine,
    /// Likewise, but any release of the same major version works.
    CudaMajor,
    /// It has version numbers of its own, and its packages name their CUDA line.
    CudaLibrary,
    /// Likewise, but they name only the major version.
    CudaMajorLibrary,
}

impl Follows {
    pub fn is_cuda(self) -> bool {
        matches!(self, Self::CudaLine | Self::CudaMajor | Self::CudaLibrary | Self::CudaMajorLibrary)
    }
}

/// The packages that make a payload in one source.
#[derive(Debug)]
pub struct Packages {
    pub source: &'static str,
    /// They have the payload's version, and its files. A last `*` stands for a number.
    pub names: Names,
    /// These may have any version. In an apt repository they may be missing.
    pub extra: Names,
    /// Whether their dependencies come too.
    pub with_dependencies: bool,
    /// Dependencies that are left out, with what only they need.
    pub without: Names,
    /// Payloads that these builds load, whether or not the index says so.
    pub loads: Names,
}

const fn packages(source: &'static str, names: Names) -> Packages {
    Packages { source, names, extra: &[], with_dependencies: false, without: &[], loads: &[] }
}

pub const fn conda(names: Names) -> Packages {
    packages(CONDA_FORGE, names)
}

pub const fn debian(names: Names) -> Packages {
    packages(DEBIAN, names)
}

pub const fn amd(names: Names) -> Packages {
    packages(AMD, names)
}

impl Packages {
    pub const fn closure(self) -> Self {
        Self { with_dependencies: true, ..self }
    }

    pub const fn extra(self, extra: Names) -> Self {
        Self { extra, ..self }
    }

    pub const fn without(self, without: Names) -> Self {
        Self { without, ..self }
    }

    pub const fn loads(self, loads: Names) -> Self {
        Self { loads, ..self }
    }
}

pub const fn payload(name: &'static str, default: &'static str, packages: &'static [Packages]) -> Payload {
    Payload {
        name,
        vendor: None,
        default,
        former_default: None,
        follows: Follows::Nothing,
        packages,
        header: None,
        links: &[],
        holds: &[],
        include: &[],
        assumes: None,
        brings: &[],
        dependency: None,
        rocm_6_gpus: None,
    }
}

impl Payload {
    pub const fn only_for(self, vendor: Vendor) -> Self {
        Self { vendor: Some(vendor), ..self }
    }

    pub const fn default(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    pub const fn formerly(self, default: &'static str) -> Self {
        Self { former_default: Some(default), ..self }
    }

    pub const fn follows(self, follows: Follows) -> Self {
        Self { follows, ..self }
    }

    pub const fn header(self, header: &'static str) -> Self {
        Self { header: Some(header), ..self }
    }

    pub const fn links(self, links: Names) -> Self {
        Self { links, ..self }
    }

    pub const fn holds(self, holds: Names) -> Self {
        Self { holds, ..self }
    }

    pub const fn include(self, include: Names) -> Self {
        Self { include, ..self }
    }

    pub const fn assumes(self, header: &'static str, since: &'static str) -> Self {
        Self { assumes: Some((header, since)), ..self }
    }

    pub const fn brings(self, brings: Names) -> Self {
        Self { brings, ..self }
    }

    pub const fn in_deps_as(self, dependency: &'static str) -> Self {
        Self { dependency: Some(dependency), ..self }
    }

    pub const fn not_in_deps(self) -> Self {
        Self { dependency: None, ..self }
    }

    pub const fn rocm_6_gpus(self, gpus: Names) -> Self {
        Self { rocm_6_gpus: Some(gpus), ..self }
    }

    /// Every file that it must hold, as globs.
    pub fn files(&self) -> Vec<String> {
        let header = self.header.map(|header| format!("include/{header}"));
        let libraries = self.links.iter().map(|name| format!("lib/lib{name}.so"));
        header.into_iter().chain(libraries).chain(self.holds.iter().map(|file| file.to_string())).collect()
    }

    /// The vendor whose GPUs it is for, if it is for one's alone.
    pub fn home(&self) -> Option<Vendor> {
        self.vendor.or(self.follows.is_cuda().then_some(Vendor::Nvidia))
    }

    pub fn has_several_sources(&self) -> bool {
        self.packages.iter().any(|packages| packages.source != self.packages[0].source)
    }
}
