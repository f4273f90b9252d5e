//! A program can hold one copy of a library, so all that use it must name the same.

use super::{Found, Package, Workspace};
use crate::base::error::{Error, Place, Result};
use crate::base::paths::RootPath;
use crate::catalog::origin::Origin;
use crate::manifest::Dependency;

const HELP: &str = "make both name the same, or take one of its users by `path` and edit that";

/// One entry that fetches something.
pub struct Claim {
    user: String,
    name: String,
    origin: Origin,
    subdir: String,
    dir: RootPath,
    place: Place,
}

impl Claim {
    pub fn new(
        user: &Package,
        name: &str,
        dependency: &Dependency,
        origin: Origin,
        dir: &RootPath,
        place: Place,
    ) -> Self {
        Self {
            user: user.manifest.about.name.to_string(),
            name: name.to_owned(),
            subdir: dependency.subdir.as_ref().map_or(String::new(), |subdir| subdir.to_string()),
            dir: dir.clone(),
            origin,
            place,
        }
    }

    /// One manifest may name two versions, for different builds.
    pub fn check_against(&self, earlier: &[Self]) -> Result<()> {
        let is_same_library = |other: &&Self| other.name == self.name || other.home() == self.home();
        let mut others = earlier.iter().filter(|other| other.user != self.user).filter(is_same_library);
        let Some(other) = others.find(|other| other.dir != self.dir) else { return Ok(()) };

        Err(Error::new(format!(
            "`{}` and `{}` need different versions of `{}`",
            other.user, self.user, self.name
        ))
        .at(&self.place)
        .note(format!("`{}` takes {}", other.user, other.origin))
        .note(format!("`{}` takes {}", self.user, self.origin))
        .help(HELP))
    }

    fn home(&self) -> (String, &str) {
        let address = self.origin.address();
        (address.trim_end_matches('/').trim_end_matches(".git").to_owned(), &self.subdir)
    }
}

/// For a second project with the name of the package `first`.
pub fn two_copies(workspace: &Workspace, first: usize, place: Option<&Place>) -> Error {
    let manifest = &workspace.packages[first].manifest;
    let leads_to_first =
        |found: &Result<Found>| matches!(found, Ok(Found::Package(index)) if *index == first);
    let user = workspace.packages.iter().find(|package| package.dependencies.values().any(leads_to_first));

    let user = user.map_or(String::new(), |user| format!(", which `{}` uses", user.manifest.about.name));
    Error::new(format!("this is a second project called `{}`", manifest.about.name))
        .at(place)
        .note(format!("the first is `{}`{user}", manifest.file.name))
        .help(HELP)
}
