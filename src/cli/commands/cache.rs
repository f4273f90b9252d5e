//! `hipgen cache`.

use std::ffi::OsString;
use std::process::ExitCode;

use indicatif::DecimalBytes;

use super::print;
use crate::base::env;
use crate::base::error::{Error, Result};
use crate::driver::generation::Generation;
use crate::driver::invocation::Common;
use crate::steps::cache::{CacheSettings, Counts, Disk};

#[derive(clap::Subcommand, Debug)]
pub enum Action {
    /// Show the cache's folder, size, hits and misses
    Stats {
        /// How to print them
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Remove every entry, and reset the counts
    Clear,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Format {
    /// A line for each figure
    #[default]
    Table,
    /// One object
    Json,
}

pub fn run(common: &Common, action: Action) -> Result<ExitCode> {
    let settings = CacheSettings::read()?.ok_or_else(|| {
        Error::new("there is no home folder to keep the cache in").help(format!("set `{}`", env::CACHE_DIR))
    })?;
    let disk = Disk::new(&settings);

    match action {
        Action::Stats { format: Format::Table } => print(table(&settings, &disk.counts()))?,
        Action::Stats { format: Format::Json } => {
            let mut stats = serde_json::json!(disk.counts());
            stats["limit"] = settings.limit.into();
            stats["folder"] = settings.folder.to_string_lossy().into();
            print(format!("{stats:#}\n"))?;
        }
        Action::Clear => {
            let freed = disk.clear()?;
            if !common.quiet {
                say!("{}: removed {}", settings.folder.display(), DecimalBytes(freed));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// What tells a build's steps where the cache is, or to do without it. They run in another folder.
pub fn variable(generation: &Generation) -> Result<Option<(String, OsString)>> {
    let off = Some((env::NO_CACHE.to_string(), "1".into()));
    if generation.invocation.no_cache {
        return Ok(off);
    }
    if env::NO_CACHE.text().is_some() || !generation.builds.iter().any(|it| it.build.uses_cache) {
        return Ok(None);
    }

    let Some(settings) = CacheSettings::read()? else { return Ok(None) };
    if let Err(cause) = Disk::new(&settings).create() {
        Error::io("write to the cache", &settings.folder, cause)
            .note("this build compiles without it")
            .help(format!("set `{}` to another folder, or pass `--no-cache`", env::CACHE_DIR))
            .warn();
        return Ok(off);
    }
    Ok(Some((env::CACHE_DIR.to_string(), settings.folder.into())))
}

fn table(settings: &CacheSettings, counts: &Counts) -> String {
    let Counts { hits, misses, cut_offs, remote, bytes } = counts;
    let (folder, size, limit) =
        (settings.folder.display(), DecimalBytes(*bytes), DecimalBytes(settings.limit));
    format!(
        "folder  {folder}\nsize    {size} of {limit}\nhits    {hits}\n\
         misses  {misses}, of which {cut_offs} stopped early and {remote} ran remotely\n"
    )
}
