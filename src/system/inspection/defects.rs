//! What an inspection finds wrong with a build, and what to type about it.

use std::path::Path;

use itertools::Itertools;

use super::Inspection;
use super::cxx_library::Lack;
use crate::base::error::{Error, Place, quoted};
use crate::base::version;
use crate::catalog::gpus;
use crate::catalog::payloads::{self, HIP_RUNTIME_AMD, LLVM};
use crate::catalog::releases::{self, NEWEST_ROCM};
use crate::manifest::grammar::accel;

/// Ubuntu 22.04's, which AMD builds its packages on.
const GLIBC_OF_AMDS_PACKAGES: [u32; 2] = [2, 35];
const TAKE_AMDS_PACKAGES: &str =
    "where AMD's repository is on, run `HIPGEN_DEBIAN_MIRROR=none hipgen update`";

/// The first clang whose compressed bundles have format 3.
const CLANG_OF_BUNDLE_FORMAT_3: u64 = 22;

#[derive(Clone)]
pub struct Defect {
    pub problem: String,
    pub note: String,
    pub fixes: Vec<String>,
    place: Option<Place>,
}

impl Defect {
    pub fn into_warning(self) -> Error {
        let warning = Error::new(self.problem).at(&self.place).note(self.note);
        self.fixes.into_iter().fold(warning, Error::help)
    }
}

impl Inspection<'_> {
    /// All but `compression`, which only a build that compresses has.
    pub fn defects(&self) -> Vec<Defect> {
        let targets = self.build.accel.archs.iter().map(|arch| accel::processor(arch)).unique();
        let of_targets = targets.flat_map(|target| self.of_target(target));
        of_targets.chain(self.old_glibc()).collect()
    }

    /// Why code for an AMD processor or generic target does not run.
    pub fn of_target(&self, target: &str) -> Vec<Defect> {
        let place = self.build.accel_place.as_ref().map(|place| place.narrow(target));
        self.unknown_to_runtime(target)
            .into_iter()
            .chain(self.missing_kernels(target))
            .map(|defect| Defect { place: place.clone(), ..defect })
            .collect()
    }

    pub fn unknown_to_runtime(&self, target: &str) -> Option<Defect> {
        if self.contents.runtime.knows(target) {
            return None;
        }
        let upgrade = if gpus::newest_runtime_serves(target) { self.upgrade(HIP_RUNTIME_AMD) } else { None };
        Some(Defect {
            problem: format!("{} cannot load code for `{target}`", self.describe(HIP_RUNTIME_AMD)),
            note: "programs build, and then find no GPU or no kernel for it".into(),
            fixes: vec![upgrade.unwrap_or_else(|| other_toolkit(target))],
            place: None,
        })
    }

    fn missing_kernels(&self, target: &str) -> impl Iterator<Item = Defect> {
        let lacking = self.contents.kernels.iter().filter(move |(_, kernels)| !kernels.serve(target));
        lacking.map(move |(payload, kernels)| {
            let served = kernels.served();
            let note = if served.is_empty() {
                "it has none for any GPU".to_owned()
            } else {
                format!("it has them for {}", served.iter().join(", "))
            };
            Defect {
                problem: format!("{} has no kernels for `{target}`", self.describe(payload)),
                note,
                fixes: vec![self.way_to_kernels(payload, target)],
                place: None,
            }
        })
    }

    fn way_to_kernels(&self, payload: &str, target: &str) -> String {
        if self.parts.toolkit_of(payload).is_some_and(|toolkit| toolkit.is_wheels) {
            return format!(r#"install "rocm[device-{target}]" with pip, and run `rocm-sdk init`"#);
        }
        if !gpus::NEWEST_LIBRARIES_SERVE.iter().any(|served| gpus::covers(target, served)) {
            return other_toolkit(target);
        }

        match self.upgrade(payload) {
            Some(upgrade) => upgrade,
            None if self.parts.installed[payload].in_store => {
                format!("AMD's own packages have more GPUs than Debian's: {TAKE_AMDS_PACKAGES}")
            }
            None => format!("install its kernels for {target}, or {}", other_toolkit(target)),
        }
    }

    /// It stops every program from starting.
    pub fn old_glibc(&self) -> Option<Defect> {
        let required = self.contents.glibc_required.as_ref()?;
        let provided = self.contents.glibc_provided.as_ref()?;
        if required.version <= *provided {
            return None;
        }

        let (needs, has) = (required.version.iter().join("."), provided.iter().join("."));
        let mut fixes =
            vec![format!("run them on a machine, or in a container, with glibc {needs} or later")];
        let is_fetched = |name: &str| self.parts.installed.get(name).is_some_and(|part| part.in_store);
        let uses_payloads =
            is_fetched(HIP_RUNTIME_AMD) || self.contents.kernels.keys().any(|name| is_fetched(name));
        if uses_payloads && provided[..] >= GLIBC_OF_AMDS_PACKAGES[..] {
            fixes.push(format!("or take AMD's own packages, which start here: {TAKE_AMDS_PACKAGES}"));
        }

        let holds_it = |name: &&String| {
            self.parts.lib_dir(name).is_ok_and(|folder| Path::new(&folder).join(&required.file).exists())
        };
        let owner = self.parts.installed.keys().find(holds_it);
        let origin = owner.map(|name| format!("it comes with {}; ", self.describe(name))).unwrap_or_default();
        Some(Defect {
            problem: format!("`{}` needs glibc {needs}, and this machine has {has}", required.file),
            note: format!("{origin}programs that load it build, and do not start here"),
            fixes,
            place: None,
        })
    }

    /// It stops a module from loading into a process that has the machine's C++ library. Programs bring their own.
    pub fn old_cxx_library(&self) -> Option<Defect> {
        let Lack { version, file } = self.contents.cxx_lack.as_ref()?;
        Some(Defect {
            problem: format!("`{file}` needs {version}, which this machine's libstdc++ lacks"),
            note: "a module that uses it does not load after that libstdc++, as in a Python that has imported NumPy"
                .into(),
            fixes: words![
                "run that program under `hipgen exec --`, which gives it the toolchain's libstdc++, as `hipgen test` does",
                "or import the module first, or use a Python from conda-forge, or this machine's ROCm with `--toolkit system`",
                "a wheel does not use this runtime, even under `hipgen exec`: it needs the machine's ROCm, or use `pip install -e .`",
            ],
            place: None,
        })
    }

    /// Why code that is built with `compress` does not load.
    pub fn compression(&self, clang: &str) -> Option<Defect> {
        let major = *version::numbers_in(clang).first()?;
        if major < CLANG_OF_BUNDLE_FORMAT_3 || !self.contents.runtime.refuses_bundle_format_3 {
            return None;
        }

        let avoid = r#"remove `compress`, or write `llvm = "21"` under `[payloads]`"#;
        Some(Defect {
            problem: format!(
                "{} cannot load what clang {major} makes of `compress`",
                self.describe(HIP_RUNTIME_AMD)
            ),
            note: "that clang writes bundle format 3, and the runtime reads up to 2".into(),
            fixes: self.upgrade(HIP_RUNTIME_AMD).into_iter().chain([avoid.to_owned()]).collect(),
            place: None,
        })
    }

    pub fn unusable_under_wsl(&self) -> Option<Defect> {
        self.contents.runtime.lacks_wsl.then(|| Defect {
            problem: format!("{} cannot reach a GPU under WSL", self.describe(HIP_RUNTIME_AMD)),
            note: "it needs `/dev/kfd`, and WSL has `/dev/dxg`".into(),
            fixes: words!["install AMD's ROCm for WSL, and pass `--toolkit system`"],
            place: None,
        })
    }

    fn describe(&self, payload: &str) -> String {
        let name = if payload == HIP_RUNTIME_AMD { "HIP runtime" } else { payload };
        let part = &self.parts.installed[payload];
        if self.parts.toolkit_of(payload).is_some() {
            format!("the toolkit's {name}")
        } else if part.in_store {
            format!("{name} {}", part.version)
        } else {
            format!("the {name} in `{}`", part.path.display())
        }
    }

    /// How to get the newest release's `payload`, unless this one is as new.
    fn upgrade(&self, payload: &str) -> Option<String> {
        let toolkit = self.parts.toolkit_of(payload);
        let release =
            toolkit.and_then(|it| it.release.as_ref()).unwrap_or(&self.parts.installed[payload].version);
        if version::numbers(release) >= version::numbers(NEWEST_ROCM) {
            return None;
        }

        let pin = format!(r#"write `rocm = "{NEWEST_ROCM}"` under `[payloads]`"#);
        if toolkit.is_some() {
            return Some(format!("upgrade the toolkit, or name none and {pin}"));
        }

        Some(match &self.pins_to_old_releases()[..] {
            [] => pin,
            [one] => format!("{pin}, in place of the pin of `{one}`"),
            several => format!("{pin}, in place of the pins of {}", quoted(several)),
        })
    }

    /// They would win over `rocm`.
    fn pins_to_old_releases(&self) -> Vec<&str> {
        let is_old = |name: &&str| {
            let Some(part) = self.parts.installed.get(*name) else { return false };
            let newest = match *name {
                LLVM if part.in_store => releases::llvm_for_rocm(NEWEST_ROCM),
                _ => payloads::follows_rocm(name).then_some(NEWEST_ROCM),
            };
            newest.is_some_and(|newest| version::numbers(&part.version) < version::numbers(newest))
        };
        self.build.pins.keys().map(String::as_str).filter(is_old).collect()
    }
}

fn other_toolkit(target: &str) -> String {
    format!("name a `toolkit` that supports {target}, or take it out of `accel`")
}
