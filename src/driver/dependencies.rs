//! Fetches the sources of `git` and `url` dependencies, and loads the manifests among them.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::invocation::Invocation;
use crate::base::error::{IoContext, Result};
use crate::base::paths::RootPath;
use crate::catalog::origin::Origin;
use crate::configure::layout::Layout;
use crate::configure::workspace::Workspace;
use crate::store::Checkouts;
use crate::system::world::RealWorld;

impl Invocation {
    /// `updating` has the names that `hipgen update` was given, where that runs.
    pub fn fetch_dependencies(&mut self, updating: Option<&[String]>) -> Result<()> {
        let (settings, updating) = (&self.environment.settings, updating.map(<[_]>::to_vec));
        let mut checkouts = Checkouts::new(settings, self.layout.lock_file(), self.policy(), updating);

        if self.workspace.remote_dependencies().next().is_some() {
            let mut links: HashMap<PathBuf, RootPath> = HashMap::new();
            let mut fetch = |name: &str, origin: &Origin| {
                let folder = checkouts.get(name, origin)?;
                if !links.contains_key(&folder) {
                    links.insert(folder.clone(), link(&self.layout, name, &folder)?);
                }
                Ok(links[&folder].clone())
            };
            let world = RealWorld::new(&self.environment);
            self.workspace = Workspace::load_all(&self.layout.root, &world, &mut fetch)?;
        }

        checkouts.finish()?;
        self.checkouts = Some(checkouts);
        Ok(())
    }

    /// For a command that is there to fetch. To a build, a failure matters only where the dependency is used.
    pub fn check_fetched(&self) -> Result<()> {
        self.workspace.remote_dependencies().try_for_each(|(_, found)| found.clone().map(drop))
    }
}

/// A build sees the folder through a link of its own, so that no command or output holds the store's path. The link's
/// name changes with the content, since the files' times say nothing about that.
fn link(layout: &Layout, name: &str, folder: &Path) -> Result<RootPath> {
    let entry = folder.file_name().unwrap_or_default().to_string_lossy();
    let hash = entry.rsplit('-').next().unwrap_or_default();
    let path = layout.checkouts_dir().join(&format!("{name}-{hash:.12}"));

    let link = layout.on_disk(&path);
    if fs::read_link(&link).ok().as_deref() != Some(folder) {
        let parent = layout.on_disk(&layout.checkouts_dir());
        fs::create_dir_all(&parent).cannot("create", &parent)?;

        let staged = tempfile::Builder::new().make_in(&parent, |staged| symlink(folder, staged));
        staged.and_then(|staged| Ok(staged.persist(&link)?)).cannot("write", &link)?;
    }
    Ok(layout.way_from_root(&layout.absolute(&path)))
}
