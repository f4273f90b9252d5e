//! A source file together with the headers that it reaches.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;

use super::codebase::{self, Codebase, closeness, normalize};
use super::guard::Guard;
use super::known::{HeaderOrigin, is_cudas, origin};
use super::outline::{Outline, Space};
use crate::base::error::Result;
use crate::base::lexer::HeaderName;
use crate::catalog::Vendor;
use crate::catalog::languages::Language;

/// Words that only a compiler of device code understands.
const DEVICE_WORDS: [&str; 8] = [
    "__global__",
    "<<<",
    "hipLaunchKernelGGL",
    "__device__",
    "__constant__",
    "__shared__",
    "threadIdx",
    "blockIdx",
];

pub struct Unit {
    pub path: PathBuf,
    pub outline: Rc<Outline>,
    /// The project's files that it includes, directly or not.
    pub headers: BTreeMap<PathBuf, (Rc<Outline>, Guard)>,
    pub include_folders: BTreeSet<PathBuf>,
    /// The names of the headers that are not the project's.
    pub foreign: BTreeSet<(String, Guard)>,
    /// Set where another source does the same for the other vendor.
    pub only_for: Option<Vendor>,
    /// Whether it is built with CUDA, not HIP.
    pub is_cuda: bool,
}

impl Unit {
    pub fn outlines(&self) -> impl Iterator<Item = &Outline> {
        std::iter::once(&*self.outline).chain(self.headers.values().map(|(outline, _)| &**outline))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.outlines().any(|outline| outline.words.contains_key(word))
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.outlines().flat_map(|outline| outline.words.keys()).map(String::as_str)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// A `main` under `#ifdef`, beside other functions, is a library's self-test.
    pub fn is_program(&self) -> bool {
        self.outline.main().is_some_and(|main| {
            main < Guard::Unknown
                || self.outline.definitions.iter().all(|definition| definition.guard >= main)
        })
    }

    /// The headers that it needs on some platform and that are nowhere to be found.
    pub fn missing_headers(&self) -> impl Iterator<Item = &(String, Guard)> {
        self.foreign.iter().filter(|(name, guard)| *guard < Guard::Hip && origin(name).is_none())
    }

    pub fn has_device_code(&self) -> bool {
        let holds = |outline: &Outline, widest: Guard| {
            DEVICE_WORDS.iter().any(|word| outline.words.get(*word).is_some_and(|guard| *guard <= widest))
        };
        // Headers often hold device code that plain C++ does not see, so theirs must be unconditional.
        let in_header = |(outline, guard): &(Rc<Outline>, Guard)| {
            *guard <= Guard::Nvidia && holds(outline, Guard::Nvidia)
        };
        let in_library = |(name, guard): &(String, Guard)| {
            *guard <= Guard::Nvidia && matches!(origin(name), Some(HeaderOrigin::DeviceLibrary(_)))
        };

        match codebase::extension(&self.path) {
            "hip" | "cu" => true,
            "c" => false,
            _ => {
                holds(&self.outline, Guard::Unknown)
                    || self.outline.definitions.iter().any(|definition| definition.space != Space::Host)
                    || self.headers.values().any(in_header)
                    || self.foreign.iter().any(in_library)
            }
        }
    }

    /// The language that its device code is compiled in.
    pub fn device_language(&self) -> Option<Language> {
        self.has_device_code().then_some(if self.is_cuda { Language::Cuda } else { Language::Hip })
    }

    pub fn launches_on_device(&self) -> bool {
        self.outlines().any(|outline| outline.launches_on_device)
    }

    pub fn names_hip(&self) -> bool {
        let is_hips = |(name, guard): &(String, Guard)| {
            *guard <= Guard::Unknown
                && name.starts_with("hip")
                && origin(name).is_some_and(|it| it != HeaderOrigin::System)
        };
        codebase::extension(&self.path) == "hip" || self.foreign.iter().any(is_hips) || self.calls("hip")
    }

    pub fn names_cuda(&self) -> bool {
        self.foreign.iter().any(|(name, guard)| *guard == Guard::Always && is_cudas(name))
            || (codebase::extension(&self.path) == "cu" && self.calls("cuda"))
    }

    fn calls(&self, prefix: &str) -> bool {
        self.words()
            .any(|word| word.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase)))
    }
}

/// Finds what includes name, and reads each file once.
pub struct UnitReader<'a> {
    root: &'a Path,
    codebase: &'a Codebase,
    by_name: HashMap<&'a OsStr, Vec<&'a PathBuf>>,
    outlines: HashMap<PathBuf, Rc<Outline>>,
}

impl<'a> UnitReader<'a> {
    pub fn new(root: &'a Path, codebase: &'a Codebase) -> Self {
        let by_name = codebase.files.iter().into_group_map_by(|path| path.file_name().unwrap_or_default());
        Self { root, codebase, by_name, outlines: HashMap::new() }
    }

    pub fn unit(&mut self, path: &Path) -> Result<Unit> {
        let mut unit = Unit {
            path: path.to_owned(),
            outline: self.outline(path)?,
            headers: BTreeMap::new(),
            include_folders: BTreeSet::new(),
            foreign: BTreeSet::new(),
            only_for: None,
            is_cuda: false,
        };

        let mut pending = vec![(path.to_owned(), Guard::Always)];
        let mut seen = HashSet::new();
        while let Some((file, outer)) = pending.pop() {
            for include in &self.outline(&file)?.includes {
                let guard = outer.and(include.guard);
                if guard == Guard::Never {
                    continue;
                }
                let Some((header, folder)) = self.find(&include.header, &file, path) else {
                    unit.foreign.insert((include.header.name.clone(), guard));
                    continue;
                };
                unit.include_folders.extend(folder);
                if header != path && seen.insert((header.clone(), guard)) {
                    let entry = unit.headers.entry(header.clone()).or_insert((self.outline(&header)?, guard));
                    entry.1 = guard.min(entry.1);
                    pending.push((header, guard));
                }
            }
        }
        Ok(unit)
    }

    fn outline(&mut self, path: &Path) -> Result<Rc<Outline>> {
        if !self.outlines.contains_key(path) {
            let outline = Outline::of(&codebase::read(&self.root.join(path))?);
            self.outlines.insert(path.to_owned(), Rc::new(outline));
        }
        Ok(Rc::clone(&self.outlines[path]))
    }

    /// The file that `include` means, and the folder to search for it if it needs one.
    fn find(&self, include: &HeaderName, from: &Path, source: &Path) -> Option<(PathBuf, Option<PathBuf>)> {
        let name = Path::new(&include.name);
        let beside = normalize(&from.with_file_name(name));
        if include.is_quoted && self.root.join(&beside).is_file() {
            return Some((beside, None));
        }

        // A project's own `util/string.h` is not what `<string.h>` means.
        if !include.is_quoted && origin(&include.name) == Some(HeaderOrigin::System) {
            return None;
        }

        let candidates =
            self.by_name.get(name.file_name()?).into_iter().flatten().filter(|path| path.ends_with(name));
        let nearest =
            candidates.min_by_key(|path| (std::cmp::Reverse(closeness(path, source)), path.iter().count()));
        let folder = match nearest {
            Some(path) => path.ancestors().nth(name.iter().count())?,
            None => self
                .codebase
                .outer_folders
                .iter()
                .find(|folder| self.root.join(folder).join(name).is_file())?,
        };
        Some((normalize(&folder.join(name)), Some(folder.to_owned())))
    }
}
