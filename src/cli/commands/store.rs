//! `hipgen store`.

use std::process::ExitCode;

use indicatif::HumanBytes;
use itertools::Itertools;

use super::print;
use crate::base::error::{Error, Result};
use crate::driver::invocation::Common;
use crate::store::{Settings, Upkeep};
use crate::system::this_host;
use crate::tools::store_users::paths_in_use;

/// How many of one entry's differences are shown.
const MOST_DIFFERENCES: usize = 10;

#[derive(clap::Subcommand, Debug)]
pub enum Action {
    /// Show each entry, its size, and the build folders that use it
    List,
    /// Compare every file with its hash at install
    Verify {
        /// Remove damaged entries, so that the next run installs them again
        #[arg(long)]
        repair: bool,
    },
    /// Remove downloaded files, and the entries that no build folder uses
    Gc {
        /// Only list what would go
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(common: &Common, action: Action) -> Result<ExitCode> {
    let settings = Settings::from_environment(this_host())?;
    let store = Upkeep::new(&settings, common.quiet, paths_in_use);
    let summary = match action {
        Action::List => list(&store)?,
        Action::Verify { repair } => verify(&store, repair)?,
        Action::Gc { dry_run } => collect(&store, dry_run)?,
    };
    if !common.quiet {
        say!("{}: {summary}", settings.store.display());
    }
    Ok(ExitCode::SUCCESS)
}

fn list(store: &Upkeep) -> Result<String> {
    let items = store.items()?;
    let width = items.iter().map(|item| item.name.len()).max().unwrap_or(0);
    for item in &items {
        let state = match item.users.as_slice() {
            _ if !item.complete => "incomplete".to_owned(),
            [] => "unused".to_owned(),
            users => users.iter().map(|folder| folder.display()).join(", "),
        };
        print(format!("{:width$}  {:>11}  {state}\n", item.name, HumanBytes(store.bytes(item)).to_string()))?;
    }
    Ok(format!("{}, {} in all", entries(items.len()), HumanBytes(store.total_bytes())))
}

fn verify(store: &Upkeep, repair: bool) -> Result<String> {
    let items = store.items()?.into_iter().filter(|item| item.complete).collect_vec();
    let mut damaged = Vec::new();
    for item in &items {
        let differences = store.differences(item)?;
        let more = differences.len().saturating_sub(MOST_DIFFERENCES);
        let more = (more > 0).then(|| format!("and {more} more"));
        for line in differences.iter().take(MOST_DIFFERENCES).chain(&more) {
            print(format!("{}: {line}\n", item.name))?;
        }
        damaged.extend((!differences.is_empty()).then(|| item.name.clone()));
    }

    match damaged.len() {
        0 => Ok(format!("{} intact", entries(items.len()))),
        count if repair => {
            store.remove(&damaged)?;
            Ok(format!("removed {}; run `hipgen` in each project to install what it lacks", entries(count)))
        }
        count => Err(Error::new(format!("the store has {} with damage", entries(count)))
            .help("run `hipgen store verify --repair`, and then `hipgen`")),
    }
}

fn collect(store: &Upkeep, dry_run: bool) -> Result<String> {
    let garbage = store.collect(dry_run)?;
    garbage.entries.iter().try_for_each(|name| print(format!("{name}\n")))?;
    let verb = if dry_run { "would remove" } else { "removed" };
    Ok(format!("{verb} {} and the downloads, {}", entries(garbage.entries.len()), HumanBytes(garbage.bytes)))
}

fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}
