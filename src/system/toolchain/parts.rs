//! The folders that a toolchain is made of, by payload name.

use std::collections::BTreeMap;
use std::path::Path;

use super::{PayloadFacts, Usage};
use crate::base::error::{Error, Result};
use crate::base::paths::{self, NinjaPath};
use crate::catalog::payloads::{CLANG, GCC, LIBSTDCXX, ROCM_DEVICE_LIBS};
use crate::store::Installed;
use crate::system::toolkit::{self, Stamp, Toolkit};

/// The files that stand for a part outside the store, if it has them.
const LANDMARKS: [&str; 7] = [
    "bin/clang++",
    "bin/ld.lld",
    "bin/ptxas",
    "bin/nvcc",
    "lib/amdgcn/bitcode/ocml.bc",
    VERSION_HEADER,
    "lib",
];
const VERSION_HEADER: &str = "include/hip/hip_version.h";

pub struct Parts {
    pub installed: BTreeMap<String, Installed>,
    /// Stands for the tools that can be replaced in place. The store's paths stand for the rest.
    pub identity: Option<String>,
    /// What changes when `identity` does.
    pub watched: Vec<String>,
    toolkit: Option<Toolkit>,
}

impl Parts {
    /// `programs` are compilers of the machine's.
    pub fn new<'a>(
        mut installed: BTreeMap<String, Installed>,
        toolkit: Option<&Toolkit>,
        programs: impl Iterator<Item = &'a String>,
    ) -> Result<Self> {
        let mut toolkit = toolkit.cloned();
        if let Some(Toolkit { parts, .. }) = &mut toolkit {
            parts.retain(|name, _| installed.get(name).is_none_or(|fetched| !fetched.in_store));
            installed.retain(|name, _| !parts.contains_key(name));
        }

        let mut stamps: Vec<Stamp> = toolkit.iter().map(|toolkit| toolkit.stamp.clone()).collect();
        stamps.extend(programs.map(|program| Stamp::of(Path::new(program), &[program.into()])));
        for part in installed.values() {
            paths::check(&paths::text(&part.path)?)?;
            if part.in_store {
                continue;
            }
            let files = LANDMARKS.iter().map(|landmark| part.path.join(landmark));
            let files: Vec<_> = files.filter(|file| file.exists()).collect();
            stamps.extend((!files.is_empty()).then(|| Stamp::of(&part.path, &files)));
        }

        let (mut hasher, mut watched) = (blake3::Hasher::new(), Vec::new());
        for stamp in stamps {
            hasher.update(stamp.identity.as_bytes());
            for path in &stamp.watched {
                watched.push(paths::text(path)?);
            }
        }
        watched.iter().try_for_each(|path| paths::check(path))?;

        installed.extend(toolkit.iter().flat_map(|toolkit| toolkit.parts.clone()));
        let identity = (!watched.is_empty()).then(|| hasher.finalize().to_hex()[..16].to_owned());
        Ok(Self { installed, identity, watched, toolkit })
    }

    pub fn is_from_toolkit(&self, name: &str) -> bool {
        self.toolkit_of(name).is_some()
    }

    /// The toolkit, if the part is its own.
    pub fn toolkit_of(&self, name: &str) -> Option<&Toolkit> {
        self.toolkit.as_ref().filter(|toolkit| toolkit.parts.contains_key(name))
    }

    pub fn get(&self, name: &str) -> Result<&Installed> {
        self.installed.get(name).ok_or_else(|| {
            Error::new(format!("there is no `{name}` to fetch for this platform"))
                .help(format!("supply it with `{name} = {{ path = \"…\" }}` under `[payloads]`"))
                .help("or use an installed toolkit that has it, with `toolkit` under `[toolchain]`")
        })
    }

    pub fn root(&self, name: &str) -> Result<String> {
        paths::text(&self.get(name)?.path)
    }

    /// A file or folder that the part must hold.
    pub fn find(&self, name: &str, below: &str) -> Result<String> {
        let root = self.root(name)?;
        let path = paths::join(&root, below);
        if Path::new(&path).exists() {
            return Ok(path);
        }

        let help = if self.installed[name].in_store {
            "run `hipgen store verify`, or pin another version"
        } else if self.is_from_toolkit(name) {
            "install the rest of the toolkit, or name none"
        } else {
            "give the folder that holds its `bin`, `include` or `lib`"
        };
        Err(Error::new(format!("payload `{name}` has no `{below}`"))
            .note(format!("it is in `{root}`"))
            .help(help))
    }

    /// The folder of AMD's device libraries.
    pub fn bitcode(&self) -> Result<String> {
        if self.toolkit_of(ROCM_DEVICE_LIBS).is_some() {
            return self.root(ROCM_DEVICE_LIBS);
        }
        match toolkit::bitcode_in(&self.get(ROCM_DEVICE_LIBS)?.path) {
            Some(folder) => paths::text(&folder),
            None => self.find(ROCM_DEVICE_LIBS, "lib/amdgcn/bitcode"),
        }
    }

    pub fn lib_dir(&self, name: &str) -> Result<String> {
        match self.toolkit.as_ref().and_then(|toolkit| toolkit.lib_dirs.get(name)) {
            Some(folder) if self.is_from_toolkit(name) => paths::text(folder),
            _ => Ok(paths::join(&self.root(name)?, "lib")),
        }
    }

    /// Adds a part's headers to `usage`.
    pub fn add_headers(&self, name: &str, usage: &mut Usage) -> Result<()> {
        usage.has_mutable_headers |= !self.get(name)?.in_store;
        usage.add_system_include(NinjaPath::new(self.find(name, "include")?));
        Ok(())
    }

    /// Whether a header of the compiler's, or of the C or C++ library's, can change in place.
    pub fn has_mutable_system_headers(&self) -> bool {
        let in_store = |name: &str| self.installed.get(name).map(|part| part.in_store);
        let has_own = in_store(GCC).or(in_store(LIBSTDCXX)).is_some();
        !has_own || CLANG.iter().chain(&[GCC]).any(|name| in_store(name) == Some(false))
    }

    pub fn hip_version(&self, name: &str) -> Result<String> {
        let header = self.find(name, VERSION_HEADER)?;
        toolkit::hip_version(Path::new(&self.find(name, "include")?)).ok_or_else(|| {
            Error::new(format!("`{header}` states no HIP version")).help("use the headers of a HIP release")
        })
    }

    pub fn facts(&self) -> BTreeMap<String, PayloadFacts> {
        let facts = |part: &Installed| PayloadFacts {
            version: part.version.clone(),
            path: part.path.display().to_string(),
        };
        self.installed.iter().map(|(name, part)| (name.clone(), facts(part))).collect()
    }
}
