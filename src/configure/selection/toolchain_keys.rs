//! The keys of `[toolchain]` for one platform. The command line wins over them.

use super::{Compiler, Request, is_toolkit_keyword};
use crate::base::error::{Error, Place, Result};
use crate::base::{paths, words};
use crate::manifest::grammar::accel::Platform;
use crate::manifest::{At, Manifest, ToolchainSection};

pub struct ToolchainKeys<'a> {
    manifest: &'a Manifest,
    platform: &'a Platform,
}

impl<'a> ToolchainKeys<'a> {
    pub fn new(manifest: &'a Manifest, platform: &'a Platform) -> Self {
        Self { manifest, platform }
    }

    /// A relative one starts at `root`.
    pub fn toolkit(&self, request: &Request, root: &str) -> Option<(String, Option<Place>)> {
        if let Some(toolkit) = &request.toolkit {
            return Some((toolkit.clone(), None));
        }

        let written = self.find(|section| section.toolkit.as_ref())?;
        let toolkit =
            if is_toolkit_keyword(written) { written.to_string() } else { paths::join(root, written) };
        Some((toolkit, Some(self.manifest.place(written))))
    }

    /// Only NVIDIA has a choice, though a wrong name is an error on every platform.
    pub fn compiler(&self, request: &Request) -> Result<Compiler> {
        let named = match (&request.compiler, self.find(|section| section.compiler.as_ref())) {
            (Some(name), _) => Compiler::parse(name).map_err(Error::usage)?,
            (None, Some(name)) => {
                Compiler::parse(name).map_err(|error| error.at(&self.manifest.place(name)))?
            }
            (None, None) => Compiler::Clang,
        };
        Ok(if *self.platform == Platform::Nvidia { named } else { Compiler::Clang })
    }

    /// Where clang compiles HIP, it compiles the host's code too.
    pub fn host_compiler(&self, compiler: Compiler) -> Option<(String, Option<Place>)> {
        if matches!(self.platform, Platform::Amd | Platform::Nvidia) && compiler == Compiler::Clang {
            return None;
        }
        let written = self.find(|section| section.host_compiler.as_ref())?;
        Some((written.to_string(), Some(self.manifest.place(written))))
    }

    pub fn launcher(&self, request: &Request) -> Result<Vec<String>> {
        if let Some(command) = &request.launcher {
            let unclosed = || Error::new("`--launcher` has a quote that is never closed").help("close it");
            return shlex::split(command).ok_or_else(|| unclosed().usage());
        }

        let Some(argv) = self.find(|section| section.launcher.as_ref()) else { return Ok(Vec::new()) };
        let word =
            |at| words::one_line(At::to_string(at)).map_err(|error| error.at(&self.manifest.place(at)));
        argv.iter().map(word).collect()
    }

    pub fn cache(&self) -> bool {
        self.find(|section| section.cache).unwrap_or(true)
    }

    pub fn device_jobs(&self) -> Option<usize> {
        self.find(|section| section.device_jobs).map(usize::from)
    }

    /// The platform's own section wins over the common one.
    fn find<T>(&self, key: impl Fn(&'a ToolchainSection) -> Option<T>) -> Option<T> {
        let common = &self.manifest.toolchain;
        let own = match self.platform {
            Platform::Amd => common.amd.as_deref(),
            Platform::Nvidia => common.nvidia.as_deref(),
            Platform::Cpu => common.cpu.as_deref(),
            Platform::Custom(_) => None,
        };
        own.and_then(&key).or_else(|| key(common))
    }
}
