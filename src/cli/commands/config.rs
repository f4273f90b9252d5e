//! `hipgen config`: what the build resolved, for scripts and Makefiles.

use std::ffi::OsString;
use std::process::ExitCode;

use itertools::Itertools;

use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::base::words::quote;
use crate::catalog::libraries;
use crate::catalog::payloads::{HIP_AMD, HIP_NVIDIA};
use crate::configure::layout::Layout;
use crate::configure::project::{LinkLayers, LinkLine};
use crate::configure::toolchain::{Toolchain, Usage};
use crate::driver::invocation::{Common, Invocation};
use crate::driver::toolchains;

const PRINT_PLATFORM: &str = "print-platform";

#[derive(clap::Args, Debug)]
#[command(after_help = "`--platform` with no value prints the platform's name. \
    Several answers come a line each, in the order above and after the platform's.")]
pub struct Args {
    #[arg(long = PRINT_PLATFORM, hide = true)]
    print_platform: bool,
    /// Print the HIP version
    #[arg(long)]
    version: bool,
    /// Print the folder that holds HIP's `include`
    #[arg(long)]
    path: bool,
    /// Print the flags that a C or C++ compiler needs to use HIP's API
    #[arg(long, visible_alias = "cflags")]
    cxxflags: bool,
    /// Print the flags that link HIP's runtime
    #[arg(long)]
    libs: bool,
    /// Print the content of facts.json
    #[arg(long, conflicts_with_all = ["print_platform", "version", "path", "cxxflags", "libs"])]
    json: bool,
}

/// `--platform NAME` selects in every command, and clap cannot give the bare option another meaning in one.
pub fn rename_bare_platform(mut words: Vec<OsString>) -> Vec<OsString> {
    let Some(command) = words.iter().position(|word| word == "config") else { return words };
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    for at in command..end {
        let has_value = words.get(at + 1).is_some_and(|next| !next.as_encoded_bytes().starts_with(b"-"));
        if words[at] == "--platform" && !has_value {
            words[at] = format!("--{PRINT_PLATFORM}").into();
        }
    }
    words
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let invocation = Invocation::recorded(common)?;
    let Invocation { layout, .. } = &invocation;
    let build = invocation.builds()?.swap_remove(0);
    let platform = build.platform().name();

    let mut lines: Vec<String> = args.print_platform.then(|| platform.to_owned()).into_iter().collect();
    let asks_toolchain = args.version || args.path || args.cxxflags || args.libs;
    // The platform alone needs no download.
    if asks_toolchain || !args.print_platform {
        let toolchain =
            toolchains::resolve(&invocation, std::slice::from_ref(&build), &mut invocation.provider())?
                .remove(0);
        let answers = Answers { toolchain: &toolchain, layout };
        let none = |what: &str| {
            Error::new(format!("platform `{platform}` has no {what}"))
                .help("select an AMD or NVIDIA build, with `--platform NAME` or `--accel`")
        };

        if args.version && toolchain.hip.is_some() && !toolchain.has_hip() {
            return Err(toolchain.builtin(libraries::HIP).expect_err("it has no HIP"));
        }
        if args.version {
            lines.push(toolchain.facts.hip.clone().ok_or_else(|| none("HIP version"))?);
        }
        if args.path {
            lines.push(answers.path().ok_or_else(|| none("HIP headers"))?);
        }
        lines.extend(args.cxxflags.then(|| answers.cxxflags()));
        lines.extend(args.libs.then(|| answers.libs()));
        if args.json {
            lines.push(format!("{:#}", serde_json::json!(toolchain.facts)));
        } else if !asks_toolchain {
            lines.extend(answers.all());
        }
    }

    super::print(lines.join("\n") + "\n").map(|()| ExitCode::SUCCESS)
}

struct Answers<'a> {
    toolchain: &'a Toolchain,
    layout: &'a Layout,
}

impl Answers<'_> {
    /// The `cpu` platform needs no flags, so one Makefile serves it too.
    fn usage(&self) -> Usage {
        self.toolchain.hip.as_ref().map(|hip| hip.usage.clone()).unwrap_or_default()
    }

    fn path(&self) -> Option<String> {
        let headers =
            [HIP_AMD, HIP_NVIDIA].iter().find_map(|name| self.toolchain.payload_dir(name).map(str::to_owned));
        let first = self.usage().system_include.first().map(|folder| self.layout.absolute(folder));
        self.toolchain.hip.as_ref().and(headers.or_else(|| Some(paths::parent(&first?).to_owned())))
    }

    fn cxxflags(&self) -> String {
        let usage = self.usage();
        let defines = usage.defines.iter().map(|define| format!("-D{define}"));
        let folders = usage.system_include.iter().flat_map(|it| words!["-isystem", self.layout.absolute(it)]);
        line(defines.chain(folders))
    }

    fn libs(&self) -> String {
        let usage = self.usage();
        let link = LinkLine::new(&LinkLayers { runtime: Some(&usage), ..LinkLayers::default() }, false);

        let folders = link.lib_dirs.iter().map(|folder| self.layout.absolute(folder));
        let mut flags = folders.flat_map(|it| [format!("-L{it}"), format!("-Wl,-rpath,{it}")]).collect_vec();
        // The runtime may need a newer C++ library than the machine's, which an RPATH lets it bring.
        if !flags.is_empty() {
            flags.push("-Wl,--disable-new-dtags".to_owned());
        }
        line(flags.into_iter().chain(link.flags).chain(link.libs))
    }

    fn all(&self) -> Vec<String> {
        let facts = &self.toolchain.facts;
        let compiler = &facts.compiler;
        let rows = [
            ("platform", facts.platform.clone()),
            ("archs", facts.archs.join(" ")),
            ("version", facts.hip.clone().unwrap_or_default()),
            ("path", self.path().unwrap_or_default()),
            ("compiler", format!("{} {} ({})", compiler.name, compiler.version, compiler.path)),
            ("cxxflags", self.cxxflags()),
            ("libs", self.libs()),
        ];
        rows.iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| format!("{name:<9} {text}"))
            .collect()
    }
}

/// Quoted for the shell that a Makefile's recipe runs in.
fn line(words: impl Iterator<Item = String>) -> String {
    words.map(|word| quote(&word).into_owned()).join(" ")
}
