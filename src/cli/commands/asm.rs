//! `hipgen asm`.

use std::process::ExitCode;

use itertools::Itertools;

use super::kernels::{self, BuiltKernels};
use super::ninja::NinjaOptions;
use crate::base::error::{Error, Result, quoted};
use crate::catalog::Vendor;
use crate::configure::project::{Kind, Target};
use crate::configure::selection::Build;
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::manifest::grammar::accel;
use crate::tools::kernels::listing;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A part of the name that `hipgen kernels` shows
    kernel: String,
    /// Print only the code for this one of the selected GPUs
    #[arg(long)]
    arch: Option<String>,
    /// Print NVIDIA's PTX in place of the machine code
    #[arg(long)]
    ptx: bool,
    #[command(flatten)]
    ninja: NinjaOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let named =
        args.arch.as_ref().map(|text| accel::parse(text, &[], None).map_err(Error::usage)).transpose()?;
    let named = named.map(|accels| accels.into_iter().flat_map(|accel| accel.archs).collect_vec());
    // A cubin does not say that it is a family's, and `gfx90a` stands for its target IDs.
    let is_same = |arch: &str, name: &str| {
        accel::processor(arch) == name || arch.trim_end_matches('f') == name.trim_end_matches('f')
    };
    let is_named =
        |arch: &str| named.as_ref().is_none_or(|names| names.iter().any(|name| is_same(arch, name)));
    let is_chosen = |build: &Build| {
        let has_form = build.vendor().is_some_and(|vendor| vendor == Vendor::Nvidia || !args.ptx);
        has_form && build.accel.archs.iter().any(|arch| is_named(arch))
    };

    let mut generation = driver::generate(common, Start::Recorded)?;
    let builds = generation.builds.iter().map(|resolved| &resolved.build);
    if !builds.clone().any(is_chosen) {
        let what = args.arch.as_ref().map_or("a GPU".to_owned(), |arch| format!("`{arch}`"));
        let form = if args.ptx { "PTX" } else { "code" };
        let error = Error::new(format!("no selected build has {form} for {what}"));
        let archs = builds.flat_map(|build| &build.accel.archs).unique().collect_vec();
        let error =
            if archs.is_empty() { error } else { error.note(format!("they are for {}", quoted(archs))) };
        return Err(error.help("select other GPUs with `--accel`").usage());
    }

    // The tests are built only for a kernel that is nowhere else.
    let mut names = Vec::new();
    for of_tests in [false, true] {
        let is_asked =
            |build: &Build, it: &Target| is_chosen(build) && it.is_own && (it.kind == Kind::Test) == of_tests;
        let Some(BuiltKernels { reader, kernels: mut all, unlinked }) =
            kernels::built(&mut generation, &args.ninja, is_asked)?
        else {
            return Ok(ExitCode::FAILURE);
        };
        if let Some(warning) = kernels::left_out(&unlinked) {
            warning.warn();
        }
        all.retain(|kernel| is_named(&kernel.arch));

        let chosen = listing::choose(&all, &args.kernel)?;
        if !chosen.is_empty() {
            let listings: Vec<String> = chosen.iter().map(|it| reader.listing(it, args.ptx)).try_collect()?;
            return super::print(listings.join("\n")).map(|()| ExitCode::SUCCESS);
        }
        names.extend(all.into_iter().map(|kernel| kernel.name));
    }
    Err(Error::new(format!("no kernel has `{}` in its name", args.kernel))
        .suggest(&args.kernel, names)
        .usage())
}
