//! Choosing packages from conda-forge's index.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;
use rattler_conda_types::{
    GenericVirtualPackage, MatchSpec, PackageName, PackageRecord, RepoDataRecord, Version,
};
use rattler_solve::{SolverImpl, SolverTask, resolvo};

use super::conda_records::Records;
use crate::base::error::{Error, Result};
use crate::base::version::starts_with;
use crate::catalog::payloads::NVJITLINK;
use crate::store::lockfile::LockedPackage;

/// The machine that every solve assumes, so that a lock is the same wherever it is made.
const VIRTUAL_PACKAGES: [(&str, &str); 3] = [("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28")];

pub struct CondaIndex(pub Records);

impl CondaIndex {
    /// The builds of a package, or those of them that belong to a CUDA line.
    fn records(&self, name: &str, cuda_line: Option<&str>) -> Result<Vec<RepoDataRecord>> {
        let mut records = self.0.of(&[PackageName::new_unchecked(name)], false)?;
        records.retain(|record| cuda_line.is_none_or(|line| is_for_cuda(&record.package_record, line)));
        Ok(records)
    }

    /// The versions that all the packages have, newest first.
    pub fn versions(&self, packages: &[&str], cuda_line: Option<&str>) -> Result<Vec<Version>> {
        let versions_of = |name: &&str| -> Result<BTreeSet<Version>> {
            let records = self.records(name, cuda_line)?;
            Ok(records.iter().map(|record| record.package_record.version.version().clone()).collect())
        };
        let sets: Vec<_> = packages.iter().map(versions_of).try_collect()?;
        Ok(sets.into_iter().reduce(|common, set| &common & &set).into_iter().flatten().rev().collect())
    }

    /// The last build of each package at one of `versions`' answers, without its dependencies.
    pub fn pick(
        &self,
        packages: &[&str],
        version: &Version,
        cuda_line: Option<&str>,
    ) -> Result<Vec<LockedPackage>> {
        let mut picked = Vec::new();
        for name in packages {
            let builds = self.records(name, cuda_line)?.into_iter();
            let builds = builds.filter(|record| record.package_record.version.version() == version);
            picked.extend(
                builds.max_by_key(|record| {
                    (record.package_record.build_number, record.package_record.timestamp)
                }),
            );
        }
        picked.iter().map(package).collect()
    }

    /// The packages with their dependencies, or the solver's account of why there is no such set.
    pub fn solve(
        &self,
        specs: Vec<MatchSpec>,
        without: &[&str],
    ) -> Result<Result<Vec<LockedPackage>, String>> {
        let roots: Vec<PackageName> = specs.iter().filter_map(|spec| spec.name.as_exact().cloned()).collect();
        let available = [self.0.of(&roots, true)?];
        let virtual_packages = VIRTUAL_PACKAGES.map(|(name, version)| GenericVirtualPackage {
            name: PackageName::new_unchecked(name),
            version: version.parse().expect("the versions are valid"),
            build_string: "0".parse().expect("the build is valid"),
        });
        let task = SolverTask {
            specs,
            virtual_packages: virtual_packages.into(),
            timeout: Some(Duration::from_secs(300)),
            ..SolverTask::from_iter(&available)
        };
        match resolvo::Solver.solve(task) {
            Ok(solution) => {
                reachable(&solution.records, &roots, without).into_iter().map(package).try_collect().map(Ok)
            }
            Err(cause) => Ok(Err(cause.to_string())),
        }
    }
}

/// CUDA's packages depend on `cuda-version >=12.9,<12.10.0a0`. nvJitLink also serves older lines of its major version,
/// and says `>=12` or `>=12.0`, so its own version gives its line.
fn is_for_cuda(record: &PackageRecord, line: &str) -> bool {
    if record.name.as_normalized().starts_with(NVJITLINK) {
        return starts_with(&record.version.to_string(), line);
    }

    let spec = record.depends.iter().find_map(|dependency| dependency.strip_prefix("cuda-version"));
    let bounds = spec.and_then(|spec| spec.trim_start().strip_prefix(">="));
    bounds.and_then(|bounds| bounds.split([',', ' ']).next()).is_some_and(|least| starts_with(least, line))
}

/// What the roots lead to without passing through `without`, by name, and the roots last so that their files win.
fn reachable<'a>(
    records: &'a [RepoDataRecord],
    roots: &[PackageName],
    without: &[&str],
) -> Vec<&'a RepoDataRecord> {
    let mut unseen: BTreeMap<&str, _> =
        records.iter().map(|record| (record.package_record.name.as_normalized(), record)).collect();
    unseen.retain(|name, _| !without.contains(name));
    let mut pending: Vec<&str> = roots.iter().map(PackageName::as_normalized).collect();
    let mut found = Vec::new();
    while let Some(name) = pending.pop() {
        if let Some(record) = unseen.remove(name) {
            let dependencies = record.package_record.depends.iter();
            pending.extend(
                dependencies.filter_map(|spec| spec.split([' ', '[', '=', '<', '>', '!', '~']).next()),
            );
            found.push(record);
        }
    }
    found.sort_by_key(|record| (roots.contains(&record.package_record.name), &record.package_record.name));
    found
}

fn package(record: &RepoDataRecord) -> Result<LockedPackage> {
    let RepoDataRecord { package_record: facts, identifier, url, .. } = record;
    let subdir = url.path_segments().and_then(|mut segments| segments.nth_back(1)).unwrap_or(&facts.subdir);
    let (sha256, size) = facts.sha256.zip(facts.size).ok_or_else(|| {
        Error::new(format!("the index of conda-forge gives no sha256 or size for `{identifier}`"))
            .help("pin a version that has them")
    })?;
    Ok(LockedPackage {
        name: facts.name.as_normalized().to_owned(),
        version: facts.version.to_string(),
        file: format!("{subdir}/{identifier}"),
        size,
        sha256: hex::encode(sha256),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The records are conda-forge's.
    #[test]
    fn a_package_belongs_to_one_cuda_line() {
        for (name, version, spec, line) in [
            ("libcusparse", "12.5.10.65", "cuda-version >=12.9,<12.10.0a0", "12.9"),
            ("libnvjitlink", "12.9.86", "cuda-version >=12,<12.10.0a0", "12.9"),
            ("libnvjitlink", "12.4.127", "cuda-version>=12.0.0,<12.5.0a0", "12.4"),
            ("libnvjitlink-dev", "13.1.115", "cuda-version >=13.0,<13.2.0a0", "13.1"),
        ] {
            let record = serde_json::json!({
                "name": name, "version": version, "build": "0", "build_number": 0, "depends": [spec],
            });
            let record: PackageRecord = serde_json::from_value(record).unwrap();
            let lines = ["12.0", "12.1", "12.4", "12.5", "12.9", "13.0", "13.1"];
            assert_eq!(lines.into_iter().filter(|it| is_for_cuda(&record, it)).collect_vec(), [line]);
        }
    }
}
