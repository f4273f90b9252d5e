//! What the code of given sources says, for a build that states how they are compiled and not how they are linked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::codebase::Codebase;
use super::guard::Guard;
use super::known::{self, HeaderOrigin};
use super::unit::{Unit, UnitReader};
use super::{Summary, grouping, naming};
use crate::base::error::Result;
use crate::catalog::{Vendor, libraries};

pub struct CodeSurvey {
    units: Vec<Unit>,
    /// Each group's bare name, its sources, and the groups that it needs.
    groups: Vec<(String, Vec<PathBuf>, Vec<usize>)>,
    /// The sources of the groups whose device code is linked.
    relocatable: HashSet<PathBuf>,
}

impl CodeSurvey {
    pub fn of(root: &Path, project: &str, sources: &[&str]) -> Result<Self> {
        let unheard = &mut Summary::default();
        let codebase = Codebase::walk(root, unheard)?;
        let mut reader = UnitReader::new(root, &codebase);
        let units: Vec<Unit> = sources.iter().map(|path| reader.unit(Path::new(path))).try_collect()?;

        let groups = grouping::group(&units, unheard);
        let names = naming::names(&groups, project);
        let is_shared =
            |bare: &str| names.iter().filter(|name| name.ends_with(&format!(".{bare}"))).count() > 1;
        let described = groups.iter().zip(&names).map(|(group, name)| {
            let bare = name.split_once('.').map_or(name.as_str(), |(_, bare)| bare);
            let bare = if name.starts_with("lib.") && is_shared(bare) {
                format!("{bare}-lib")
            } else {
                bare.to_owned()
            };
            (bare, group.units.iter().map(|unit| unit.path.clone()).collect(), group.needs.clone())
        });
        let relocatable = groups.iter().filter(|group| group.rdc).flat_map(|group| &group.units);
        let relocatable = relocatable.map(|unit| unit.path.clone()).collect();
        Ok(Self { groups: described.collect(), relocatable, units })
    }

    pub fn is_program(&self, source: &str) -> bool {
        self.unit(source).is_some_and(Unit::is_program)
    }

    /// Whether it is sure to include HIP's headers on NVIDIA.
    pub fn needs_hip(&self, source: &str) -> bool {
        self.headers(source, Some(Vendor::Nvidia)).any(|header| header.starts_with("hip/"))
    }

    pub fn needs_rdc(&self, source: &str) -> bool {
        self.relocatable.contains(Path::new(source))
    }

    pub fn group_name(&self, source: &str) -> Option<&str> {
        self.group(source).map(|(name, ..)| name.as_str())
    }

    /// The sources that a program's `main` is linked with.
    pub fn linked_with(&self, source: &str) -> impl Iterator<Item = &str> {
        let group = if self.is_program(source) { self.group(source) } else { None };
        let needed = group.into_iter().flat_map(|(.., needs)| needs).map(|need| &self.groups[*need]);
        group.into_iter().chain(needed).flat_map(|(_, sources, _)| sources).filter_map(|path| path.to_str())
    }

    /// The built-in dependencies whose headers it is sure to include.
    pub fn builtins(&self, source: &str, vendor: Option<Vendor>) -> impl Iterator<Item = &'static str> {
        self.headers(source, vendor).filter_map(|header| match known::origin(header)? {
            HeaderOrigin::Builtin(name) | HeaderOrigin::DeviceLibrary(name) => Some(name),
            HeaderOrigin::Cuda => Some(libraries::CUDA),
            HeaderOrigin::System => None,
        })
    }

    /// What it needs of the C library's parts, beyond those that C++ links anyway.
    pub fn c_libraries(&self, source: &str) -> impl Iterator<Item = &'static str> {
        self.headers(source, None).filter_map(known::c_library).filter(|name| *name != "m")
    }

    fn headers(&self, source: &str, vendor: Option<Vendor>) -> impl Iterator<Item = &str> {
        let own = vendor.map(|vendor| if vendor == Vendor::Amd { Guard::Amd } else { Guard::Nvidia });
        let foreign = self.unit(source).into_iter().flat_map(|unit| &unit.foreign);
        foreign
            .filter(move |(_, guard)| *guard == Guard::Always || Some(*guard) == own)
            .map(|(name, _)| name.as_str())
    }

    fn unit(&self, source: &str) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.path == Path::new(source))
    }

    fn group(&self, source: &str) -> Option<&(String, Vec<PathBuf>, Vec<usize>)> {
        self.groups.iter().find(|(_, sources, _)| sources.iter().any(|path| path == Path::new(source)))
    }
}
