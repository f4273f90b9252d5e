//! Brings along the shared libraries that installed files need, and points those files at them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::staging::{Staged, Staging};
use super::{Installation, Placed};
use crate::base::error::{Error, IoContext, Result};
use crate::catalog::gpus;
use crate::manifest::grammar::accel;
use crate::system::elf::Elf;
use crate::system::inspection::{kernel_folder, target_in};

/// Libraries that open another by name while they run, each by the start of its file name.
const OPENED_LATER: [(&str, &str); 3] = [
    ("libamdhip64.so", "libamd_comgr.so."),
    ("libhiprtc.so", "libamd_comgr.so."),
    ("libnvrtc.so", "libnvrtc-builtins.so."),
];

pub struct RuntimeCopier<'a> {
    package: &'a Installation,
    /// Where each binary goes, by its real path.
    installed: HashMap<PathBuf, PathBuf>,
    /// The names that the private folder already has.
    brought: HashSet<String>,
}

impl<'a> RuntimeCopier<'a> {
    pub fn new(package: &'a Installation) -> Result<Self> {
        let real = |binary: &Placed| Ok((real_path(&binary.from)?, binary.to.clone()));
        Ok(Self {
            package,
            installed: package.binaries.iter().map(real).collect::<Result<_>>()?,
            brought: HashSet::new(),
        })
    }

    /// Adds a program or shared library and all that it needs. `inherited` is where its users search.
    pub fn add(
        &mut self,
        staging: &mut Staging,
        from: &Path,
        to: &Path,
        inherited: &[PathBuf],
    ) -> Result<()> {
        let elf = Elf::read(from)?;
        let origin = from.parent().unwrap_or(Path::new("."));
        let own = elf.search_path.iter().map(|entry| expand(entry, origin));
        let folders: Vec<PathBuf> = own.chain(inherited.iter().cloned()).unique().collect();

        let mut entries = Vec::new();
        for name in &elf.needed {
            if let Some(found) = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
                && let Some(place) = self.place(staging, &found, &folders)?
            {
                entries.push(from_origin(to, &place));
            }
        }

        // An installed file has the same neighbours as in the build folder, and one that is brought has not.
        let is_kept = |entry: &&String| match expand(entry, origin) {
            folder if entry.starts_with('$') => {
                inherited.is_empty() && (!folder.exists() || folder.starts_with(&self.package.build_dir))
            }
            folder => !self.package.is_transient(&folder),
        };
        let kept =
            elf.search_path.iter().filter(is_kept).map(|entry| entry.trim_end_matches("/.").to_owned());
        let entries = entries.into_iter().chain(kept).unique().collect_vec();

        let content = match elf.with_search_path(&entries) {
            Some(patch) => Staged::Patched(from.to_owned(), patch),
            // The loader also searches the path of the file that needs this one, which has the private folder.
            None if elf.search_path.is_empty() && !inherited.is_empty() => Staged::Copy(from.to_owned()),
            None => {
                return Err(Error::new(format!(
                    "`{}` has no room for its installed search path",
                    from.display()
                ))
                .note(format!("it would be `{}`", entries.join(":")))
                .help(format!("add \"-Wl,-rpath,{}\" to its `link-flags`", entries.join(":"))));
            }
        };
        staging.add(to.to_owned(), content)
    }

    /// Where a shared library is under the prefix, once it has been brought. Nowhere, if it is the machine's.
    pub fn place(
        &mut self,
        staging: &mut Staging,
        library: &Path,
        search: &[PathBuf],
    ) -> Result<Option<PathBuf>> {
        let real = real_path(library)?;
        if let Some(to) = self.installed.get(&real) {
            return Ok(Some(to.clone()));
        }
        if !self.package.is_transient(&real) || self.package.is_left_to_machine(&real) {
            return Ok(None);
        }

        let name = Elf::read(&real)?.soname.unwrap_or_else(|| file_name(library));
        let to = self.package.private_folder().join(&name);
        if self.brought.insert(name.clone()) {
            let folder = real.parent().expect("a file is in a folder");
            let search = [search, &[folder.to_owned()]].concat();
            self.add(staging, &real, &to, &search)?;
            self.add_companions(staging, &name, folder, &search)?;
        }
        Ok(Some(to))
    }

    fn add_companions(
        &mut self,
        staging: &mut Staging,
        name: &str,
        folder: &Path,
        search: &[PathBuf],
    ) -> Result<()> {
        for (_, start) in OPENED_LATER.iter().filter(|(user, _)| name.starts_with(user)) {
            for entry in fs::read_dir(folder).cannot("read", folder)? {
                let path = entry.cannot("read", folder)?.path();
                if file_name(&path).starts_with(start) {
                    self.place(staging, &path, search)?;
                }
            }
        }

        if let Some(kernels) = kernel_folder(&folder.join(name)) {
            let to = self.package.private_folder().join(file_name(&kernels));
            staging.add_folder(&to, &kernels, |file| self.serves_a_named_gpu(file))?;
        }
        Ok(())
    }

    fn serves_a_named_gpu(&self, kernel_file: &Path) -> bool {
        let Some(target) = target_in(kernel_file) else { return true };
        self.package.archs.iter().any(|arch| gpus::overlap(accel::processor(arch), target))
    }
}

pub fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().cannot("find", path)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn expand(entry: &str, origin: &Path) -> PathBuf {
    let path = match entry.strip_prefix("$ORIGIN").or_else(|| entry.strip_prefix("${ORIGIN}")) {
        Some(rest) => origin.join(rest.trim_start_matches('/')),
        None => PathBuf::from(entry),
    };
    path.canonicalize().unwrap_or(path)
}

/// The search path entry by which `user` finds `library`.
fn from_origin(user: &Path, library: &Path) -> String {
    let folder = |file: &Path| Path::new("/").join(file).with_file_name("");
    let way = pathdiff::diff_paths(folder(library), folder(user)).expect("both are absolute");
    format!("$ORIGIN/{}", way.display()).trim_end_matches('/').to_owned()
}
