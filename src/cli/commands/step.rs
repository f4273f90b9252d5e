//! `hipgen step`: what ninja runs hipgen for.

use crate::base::error::{Error, Result};
use crate::driver::build_lock::BuildLock;
use crate::driver::invocation::{Common, Invocation};
use crate::driver::{self, Start};
use crate::plan::aliases;
use crate::steps;
use crate::tools::testing::{Suite, Tally};

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    Regenerate,
    Test {
        selection: Option<String>,
    },
    #[command(flatten)]
    Leaf(steps::Step),
}

pub fn run(action: Action) -> Result<()> {
    match action {
        Action::Regenerate => {
            let common = Common { quiet: true, ..Common::default() };
            driver::generate(&common, Start::UnderNinja).map(drop)
        }
        Action::Test { selection } => test(selection),
        Action::Leaf(step) => step.run(driver::remote::this_machine),
    }
}

fn test(built: Option<String>) -> Result<()> {
    let common = Common::default();
    let layout = Start::UnderNinja.layout(&common)?;
    let _lock = BuildLock::take(&layout)?;

    let generation = driver::resolve(Invocation::new(&common, layout, Start::UnderNinja)?)?;
    if built.is_some_and(|built| built != aliases::selection_digest(&generation.builds)) {
        return Err(Error::new("another hipgen changed the selection while ninja was building the tests")
            .help("run `hipgen test`, which keeps the build folder to itself"));
    }

    let outcomes = Suite::default().run(&generation);
    if Tally::of(&outcomes).failed > 0 {
        return Err(Error::new("not every test passed"));
    }
    Ok(())
}
