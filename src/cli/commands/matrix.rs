//! `hipgen matrix`.

use std::process::ExitCode;

use itertools::Itertools;

use crate::base::columns;
use crate::base::error::Result;
use crate::driver::invocation::{Common, Invocation};
use crate::tools::scaffold::ci::{self, Cell};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// How to print the cells
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    /// A row for each cell
    #[default]
    Table,
    /// An array of objects
    Json,
    /// The value of a GitHub job's `strategy.matrix`
    Github,
    /// A GitLab child pipeline
    Gitlab,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut common = common.clone();
    common.request.all_cells |= common.request.cell.is_empty();
    // A runner's own `HIP_PLATFORM` must not drop jobs from the pipeline, and `-B` would make a folder.
    (common.request.hip_platform, common.build_dir) = (None, None);

    let builds = Invocation::fresh(&common)?.builds()?;
    let cells = builds.iter().map(Cell::new).collect_vec();
    super::print(match args.format {
        Format::Table => table(&cells),
        Format::Json => format!("{:#}\n", serde_json::json!(cells)),
        Format::Github => ci::github_matrix(&cells)?,
        Format::Gitlab => ci::gitlab_pipeline(&cells),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn table(cells: &[Cell]) -> String {
    let runner = if cells.iter().any(|cell| cell.runner.is_some()) { "runner" } else { "" };
    let mut rows = vec![words!["cell", "platform", "profile", "accel", runner]];
    rows.extend(
        cells.iter().map(|it| words![it.name, it.platform, it.profile, it.accel, it.runner.unwrap_or("")]),
    );
    columns::aligned(&rows, 0).join("\n") + "\n"
}
