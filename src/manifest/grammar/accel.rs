//! `accel`: which platforms and architectures to build for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::gpu_words::{self, Translation};
use crate::base::error::{Error, Place, Result};
use crate::base::version;
pub use crate::catalog::Vendor;
use crate::catalog::gpu_names;

pub const EXAMPLE: &str =
    r#"write `accel = "hip+{gfx942}"` for AMD or `accel = "hip, cuda12.9+{sm_90}"` for NVIDIA"#;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Platform {
    Amd,
    Cpu,
    Nvidia,
    Custom(String),
}

impl Platform {
    pub const BUILT_IN: [&str; 3] = ["amd", "cpu", "nvidia"];

    pub fn name(&self) -> &str {
        match self {
            Self::Amd => "amd",
            Self::Cpu => "cpu",
            Self::Nvidia => "nvidia",
            Self::Custom(name) => name,
        }
    }

    pub fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Amd => Some(Vendor::Amd),
            Self::Nvidia => Some(Vendor::Nvidia),
            Self::Cpu | Self::Custom(_) => None,
        }
    }
}

/// One platform's share of an `accel`, in canonical order.
#[derive(Clone, Debug, PartialEq)]
pub struct Accel {
    pub platform: Platform,
    pub archs: Vec<String>,
    /// The CUDA line, as in `12.9`.
    pub cuda: Option<String>,
    /// The `N` of `compute_N`.
    pub ptx: Option<String>,
}

impl Accel {
    pub fn new(platform: Platform) -> Self {
        Self { platform, archs: Vec::new(), cuda: None, ptx: None }
    }
}

impl Display for Accel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let archs = self.archs.join(",");
        match &self.platform {
            Platform::Cpu => write!(f, "none"),
            Platform::Amd => write!(f, "hip+{{{archs}}}"),
            Platform::Nvidia => write!(f, "hip, cuda{}+{{{archs}}}", self.cuda.as_deref().unwrap_or("")),
            Platform::Custom(name) if archs.is_empty() => write!(f, "{name}"),
            Platform::Custom(name) => write!(f, "{name}+{{{archs}}}"),
        }?;
        self.ptx.iter().try_for_each(|ptx| write!(f, " ptx>={ptx}"))
    }
}

/// A target ID without its features: `gfx90a` of `gfx90a:xnack-`.
pub fn processor(arch: &str) -> &str {
    arch.split_once(':').map_or(arch, |(processor, _)| processor)
}

/// 90 for `sm_90` and `sm_90a`.
pub fn capability(arch: &str) -> Option<u32> {
    arch.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
}

/// A key for the order of clang's own bundles: AMD's as strings, NVIDIA's by number.
pub fn bundle_order(arch: &str) -> (Option<u32>, String) {
    (capability(arch), arch.to_owned())
}

/// Refuses what cannot be a built-in platform's architecture, where a slip would silently match nothing.
pub fn check_spelling(arch: &str) -> Result<()> {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(gfx\d{2,3}[0-9a-f]|gfx[\d-]+generic|sm_\d{2,3}[af]?)$").expect("the pattern is valid")
    });
    if SHAPE.is_match(processor(&arch.to_ascii_lowercase())) {
        return Ok(());
    }
    Err(Error::new(format!("`{arch}` is not a GPU architecture"))
        .help("write it as in `accel`: `gfx90a`, `sm_90`"))
}

/// Parses an `accel` into its platforms, sorted by name. `custom` names the manifest's own platforms.
pub fn parse(text: &str, custom: &[&str], place: Option<&Place>) -> Result<Vec<Accel>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[a-z0-9_.-]+(?::[a-z0-9_]*[+-]?)*|>=|[^ \t\r\n,;]").expect("the pattern is valid")
    });
    let text = text.to_ascii_lowercase();
    let tokens: Vec<&str> = TOKEN.find_iter(&text).map(|token| token.as_str()).collect();
    let mut parser = Parser { custom, place, found: BTreeMap::new() };

    let narrowed = |(token, error): (&str, Error)| error.at(place.map(|place| place.narrow(token)).as_ref());
    let Translation { tokens, ptx } = gpu_words::translate(&tokens, custom).map_err(narrowed)?;
    let mut parse = || {
        parser.chunks(&tokens.iter().map(String::as_str).collect_vec())?;
        ptx.iter().try_for_each(|number| parser.ptx(number))?;
        parser.finish()
    };
    parse().map_err(|error| error.at(place))
}

struct Parser<'a> {
    custom: &'a [&'a str],
    place: Option<&'a Place>,
    found: BTreeMap<Platform, Accel>,
}

impl Parser<'_> {
    fn chunks(&mut self, mut tokens: &[&str]) -> Result<()> {
        loop {
            tokens = match tokens {
                [] => return Ok(()),
                ["ptx", ">=", number, rest @ ..] => self.ptx(number).map(|()| rest)?,
                ["ptx", ..] => {
                    return Err(self.error("ptx", "`ptx` needs a version").help("write it as `ptx>=90`"));
                }
                [name, "+", "{", rest @ ..] => {
                    let end = rest.iter().position(|token| matches!(*token, "}" | "{"));
                    let Some(end) = end.filter(|end| rest[*end] == "}") else {
                        return Err(self.error("{", "this `{` is never closed").help("add the `}`"));
                    };
                    self.chunk(name, Some(&rest[..end]))?;
                    &rest[end + 1..]
                }
                [name, rest @ ..] => self.chunk(name, None).map(|()| rest)?,
            }
        }
    }

    fn chunk(&mut self, name: &str, archs: Option<&[&str]>) -> Result<()> {
        if archs.is_some_and(<[_]>::is_empty) {
            return Err(self.error(name, format!("`{name}` names no GPU architecture")).help(EXAMPLE));
        }

        let mut listed = archs.unwrap_or_default().iter();
        if let Some(custom) = self.custom.iter().find(|custom| custom.eq_ignore_ascii_case(name)) {
            if let Some(odd) = listed.clone().find(|arch| !is_word(arch)) {
                return Err(self.unexpected(odd));
            }
            self.entry(Platform::Custom(custom.to_string()))
                .archs
                .extend(listed.map(|arch| arch.to_string()));
            return Ok(());
        }

        let line = name.strip_prefix("cuda").filter(|line| line.is_empty() || version::line(line).is_some());
        match (name, line) {
            ("hip", _) => listed.try_for_each(|arch| self.arch(arch)),
            ("none", _) if archs.is_none() => {
                self.entry(Platform::Cpu);
                Ok(())
            }
            (_, Some(line)) => {
                if let Some(amd) = listed.clone().find(|arch| arch.starts_with("gfx")) {
                    return Err(self
                        .error(amd, format!("`{amd}` is an AMD architecture, not one of CUDA's"))
                        .help(format!("move it into `hip+{{{amd}}}`")));
                }
                let known = &mut self.entry(Platform::Nvidia).cuda;
                if !line.is_empty()
                    && let Some(other) = known.replace(line.to_owned()).filter(|other| other != line)
                {
                    let message = format!("one build cannot use both CUDA {other} and CUDA {line}");
                    return Err(self
                        .error(name, message)
                        .help("keep one, or make each a cell of `[matrix]`"));
                }
                listed.try_for_each(|arch| self.arch(arch))
            }
            _ if archs.is_some() && is_word(name) => Err(self
                .error(name, format!("unknown accelerator `{name}`"))
                .suggest(name, ["hip", "cuda", "cuda12.9"].iter().chain(self.custom))),
            _ => self.arch(name),
        }
    }

    fn arch(&mut self, name: &str) -> Result<()> {
        let (platform, arch) = match name {
            _ if name.starts_with("gfx") => (Platform::Amd, self.target_id(name)?),
            _ if name.starts_with("sm") && name.contains(':') => {
                return Err(self
                    .error(name, format!("`{name}` has a feature, and only AMD's architectures take one"))
                    .help(format!("write `{}`", processor(name))));
            }
            _ if let Some(number) = name.strip_prefix("compute_") => {
                return Err(self
                    .error(name, format!("`{name}` is a version of PTX, and no GPU"))
                    .help(format!("write `sm_{number}`, with `ptx>={number}` to embed its PTX too")));
            }
            _ if name.starts_with("sm") || name.starts_with("compute") => (Platform::Nvidia, name.to_owned()),
            "native" => {
                return Err(self
                    .error(name, "`native` stands alone, on the command line")
                    .help("run `hipgen --accel native`; the manifest names its GPUs"));
            }
            _ if is_word(name) => {
                let message = format!("unknown accelerator or GPU architecture `{name}`");
                let help = match (name, name.parse::<u16>()) {
                    ("cpu", _) => "write `none` for the `cpu` platform".to_owned(),
                    _ if let Some(product) = gpu_names::with_number(name) => format!("write `{product}`"),
                    (_, Ok(..600)) => format!("write `sm_{name}`"),
                    (_, Ok(_)) => format!("write `gfx{name}`"),
                    _ => EXAMPLE.to_owned(),
                };
                return Err(self.error(name, message).help(help));
            }
            _ => return Err(self.unexpected(name)),
        };
        self.entry(platform).archs.push(arch);
        Ok(())
    }

    /// Puts the features in clang's order.
    fn target_id(&self, id: &str) -> Result<String> {
        let features: BTreeSet<&str> = id.split(':').skip(1).collect();
        let known = ["sramecc+", "sramecc-", "xnack+", "xnack-"];
        if let Some(odd) = features.iter().find(|feature| !known.contains(feature)) {
            return Err(self.error(id, format!("unknown feature `{odd}` in `{id}`")).suggest(odd, known));
        }
        if !features.iter().map(|feature| feature.trim_end_matches(['+', '-'])).all_unique() {
            return Err(self
                .error(id, format!("`{id}` turns a feature both on and off"))
                .help("write two target IDs, one for each"));
        }
        Ok([processor(id)].into_iter().chain(features).join(":"))
    }

    fn ptx(&mut self, number: &str) -> Result<()> {
        if !number.starts_with(|c: char| c.is_ascii_digit()) || !number.chars().all(char::is_alphanumeric) {
            return Err(self
                .error(number, format!("`{number}` is no PTX version"))
                .help("write it as `ptx>=90`"));
        }
        match self.entry(Platform::Nvidia).ptx.replace(number.to_owned()) {
            Some(other) if other != number => Err(self
                .error(number, format!("both `ptx>={other}` and `ptx>={number}` are given"))
                .help("keep the lower one, which covers the other's GPUs")),
            _ => Ok(()),
        }
    }

    fn finish(&mut self) -> Result<Vec<Accel>> {
        let mut all: Vec<Accel> = std::mem::take(&mut self.found).into_values().collect();
        if all.is_empty() {
            return Err(Error::new("this accelerator names no GPU architecture").help(EXAMPLE));
        }
        if all.iter().any(|accel| accel.platform == Platform::Nvidia && accel.archs.is_empty()) {
            return Err(self.error("cuda", "the part for NVIDIA names no GPU architecture").help(EXAMPLE));
        }
        if all.len() > 1 && all.iter().any(|accel| accel.platform == Platform::Cpu) {
            return Err(self
                .error("none", "`none` cannot stand beside an accelerator")
                .help("make it a cell of `[matrix]`, or pass `--accel none` when you want it"));
        }

        for accel in &mut all {
            accel.archs.sort_by_cached_key(|arch| bundle_order(arch));
            accel.archs.dedup();
            if accel.platform == Platform::Amd {
                self.check_together(&accel.archs)?;
            }
        }
        all.sort_by(|a, b| a.platform.name().cmp(b.platform.name()));
        Ok(all)
    }

    /// clang wants each feature in all of one processor's target IDs, or in none.
    fn check_together(&self, ids: &[String]) -> Result<()> {
        let unsigned = |id: &str| id.split(':').skip(1).map(|f| f.trim_end_matches(['+', '-'])).join(":");
        let mut first = BTreeMap::new();
        for id in ids {
            let other: &str = first.entry(processor(id)).or_insert(id);
            if unsigned(other) != unsigned(id) {
                return Err(self
                    .error(id, format!("`{other}` and `{id}` cannot be built together"))
                    .note("a target ID without a feature already runs with it on or off")
                    .help("keep one, or give both the same features, each with `+` or `-`"));
            }
        }
        Ok(())
    }

    fn entry(&mut self, platform: Platform) -> &mut Accel {
        self.found.entry(platform.clone()).or_insert_with(|| Accel::new(platform))
    }

    fn unexpected(&self, token: &str) -> Error {
        self.error(token, format!("unexpected `{}` in the accelerator", token.escape_debug())).help(EXAMPLE)
    }

    fn error(&self, token: &str, message: impl Into<String>) -> Error {
        Error::new(message).at(self.place.map(|place| place.narrow(token)).as_ref())
    }
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(text: &str) -> String {
        parse(text, &["xilinx"], None).unwrap().iter().join(", ")
    }

    #[test]
    fn spellings_agree() {
        for text in ["gfx90a;gfx1100", "GFX1100 gfx90a, gfx90a", "hip + { gfx90a , gfx1100 }"] {
            assert_eq!(canonical(text), "hip+{gfx1100,gfx90a}");
        }
        assert_eq!(canonical("ptx >= 90 CUDA12.9+{sm_100,sm_90a,sm_90} hip"), {
            "hip, cuda12.9+{sm_90,sm_90a,sm_100} ptx>=90"
        });
        assert_eq!(canonical("hip+{sm_90,gfx942:xnack-:sramecc+}"), {
            "hip+{gfx942:sramecc+:xnack-}, hip, cuda+{sm_90}"
        });
        assert_eq!(canonical("Xilinx+{u250}"), "xilinx+{u250}");
        assert_eq!(canonical("None"), "none");
    }

    #[test]
    fn products_and_pytorchs_numbers_are_architectures() {
        for (text, accel) in [
            ("MI300X, H100", "hip+{gfx942}, hip, cuda+{sm_90}"),
            ("rtx4090; NVIDIA GeForce RTX 3080 Ti, rtx-6000-ada", "hip, cuda+{sm_86,sm_89}"),
            ("hip+{Radeon RX 7900 XTX, AMD Instinct MI250X}", "hip+{gfx1100,gfx90a}"),
            ("NVIDIA H100 80GB HBM3, NVIDIA A100-SXM4-80GB, H100 NVL", "hip, cuda+{sm_80,sm_90}"),
            ("NVIDIA RTX 5000 Ada Generation", "hip, cuda+{sm_89}"),
            ("MI300X:xnack+ Instinct MI250:sramecc-", "hip+{gfx90a:sramecc-,gfx942:xnack+}"),
            ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "hip, cuda+{sm_120}"),
            ("NVIDIA GeForce RTX 4090 Laptop GPU, RTX 4090 D", "hip, cuda+{sm_89}"),
            ("AMD Instinct MI300X OAM, AMD Radeon 780M Graphics", "hip+{gfx1103,gfx942}"),
            ("8.0;9.0+PTX", "hip, cuda+{sm_80,sm_90} ptx>=90"),
            ("cuda12.9+{9.0a+PTX 10.0+PTX, B200+PTX 12.0}", "hip, cuda12.9+{sm_90a,sm_100,sm_120} ptx>=100"),
            ("A100 ptx>=8.0", "hip, cuda+{sm_80} ptx>=80"),
            ("xilinx+{a100, 9.0}", "xilinx+{9.0,a100}"),
        ] {
            assert_eq!(canonical(text), accel);
        }
    }

    #[test]
    fn a_bare_number_gets_its_start() {
        for (number, help) in
            [("4090", "write `RTX 4090`"), ("90", "write `sm_90`"), ("1100", "write `gfx1100`")]
        {
            assert_eq!(parse(number, &[], None).unwrap_err().helps(), [help]);
        }
    }

    #[test]
    fn slips_are_named() {
        for (text, message) in [
            ("hip", "names no GPU architecture"),
            ("", "names no GPU architecture"),
            ("gfx90a, cuda12.9", "names no GPU architecture"),
            ("hip+{gfx90a", "never closed"),
            ("hip+{gfx90a}}", "unexpected `}`"),
            ("hip+{gfx90a} please", "`please`"),
            ("gfx90a, gfx90a:xnack+", "`gfx90a` and `gfx90a:xnack+`"),
            ("gfx90a:xnack", "unknown feature"),
            ("cuda12.9+{gfx90a}", "is an AMD architecture"),
            ("cuda12.9+{sm_90} cuda13+{sm_90}", "both CUDA"),
            ("Ampere", "could mean several"),
            ("H100:xnack+", "only AMD's architectures take one"),
            ("compute_90", "a version of PTX"),
            ("MI3", "could mean several"),
            ("RTX 4091", "unknown GPU `rtx 4091`"),
            ("MI300X+PTX", "does not follow a GPU of NVIDIA's"),
            ("none gfx90a", "cannot stand beside"),
        ] {
            let error = parse(text, &[], None).unwrap_err();
            assert!(error.message().contains(message), "{text}: {error}");
        }
    }
}
