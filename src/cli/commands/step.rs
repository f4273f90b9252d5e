//! `hipgen step`: what ninja runs hipgen for.

use crate::base::error::{Error, Result};
use crate::driver::build_lock::BuildLock;
use crate::driver::invocation::{Common, Invocation};
use crate::driver::{self, Start};
use crate::steps;
use crate::tools::testing::{Suite, Tally};

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    Regenerate,
    Test,
    #[command(flatten)]
    Leaf(steps::Step),
}

pub fn run(action: Action) -> Result<()> {
    match action {
        Action::Regenerate => {
            let common = Common { quiet: true, ..Common::default() };
            driver::generate(&common, Start::UnderNinja).map(drop)
        }
        Action::Test => test(),
        Action::Leaf(step) => step.run(),
    }
}

fn test() -> Result<()> {
    let common = Common::default();
    let layout = Start::UnderNinja.layout(&common)?;
    let _lock = BuildLock::take(&layout)?;

    let generation = driver::resolve(Invocation::new(&common, layout, Start::UnderNinja)?)?;
    let outcomes = Suite::default().run(&generation);
    if Tally::of(&outcomes).failed > 0 {
        return Err(Error::new("not every test passed"));
    }
    Ok(())
}
