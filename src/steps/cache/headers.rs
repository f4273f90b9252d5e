//! The depfile of a front end. The cache needs every header, and ninja gets those that it would have got anyway.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::front_end::FrontEndJob;
use crate::base::error::{IoContext, Result};
use crate::base::paths;
use crate::steps::cached::{in_depfile, prerequisites};

/// How a precompiled header spells the working folder.
const HERE: &str = "/proc/self/cwd/";

/// The name that a listed file has without a precompiled header.
pub fn local(file: &str) -> &str {
    file.strip_prefix(HERE).unwrap_or(file)
}

/// The files that the job has listed.
pub fn read(front_end: &FrontEndJob) -> Option<Vec<String>> {
    let text = fs::read_to_string(front_end.value("-dependency-file")?).ok()?;
    Some(prerequisites(&text).into_iter().collect_vec()).filter(|files| !files.is_empty())
}

/// Writes the depfile that the job's own options ask for.
pub fn write(front_end: &FrontEndJob, files: &[String]) -> Result<()> {
    let mut listed: Vec<&str> = files.iter().map(String::as_str).collect();
    if !front_end.has("-sys-header-deps") {
        listed = without_system_headers(front_end, listed);
    }

    let target = front_end.value("-MT").unwrap_or("pass");
    let rule = format!("{target}: {}\n", listed.iter().map(|file| in_depfile(local(file))).join(" \\\n  "));

    let depfile = Path::new(front_end.value("-dependency-file").expect("a front end has one"));
    // ext4 would send a file that is emptied and written again to the disk at once.
    fs::remove_file(depfile).ok();
    fs::write(depfile, rule).cannot("write", depfile)
}

/// Keeps each file that the project's own folders, or one of its own files, could have led to.
fn without_system_headers<'a>(front_end: &'a FrontEndJob, files: Vec<&'a str>) -> Vec<&'a str> {
    let absolute = |folder: &str| folder.starts_with('/').then(|| paths::join("/", folder) + "/");
    let system = front_end.system_folders().filter_map(absolute).unique().collect_vec();
    let mut own = front_end.own_folders().filter_map(absolute).collect_vec();

    let mut kept = Vec::new();
    for file in files {
        let path = absolute(file).unwrap_or_default();
        let is_in = |folders: &[String]| folders.iter().any(|folder| path.starts_with(folder));
        if file == front_end.source || !is_in(&system) || is_in(&own) {
            own.extend(absolute(paths::parent(file)));
            kept.push(file);
        }
    }
    kept
}
