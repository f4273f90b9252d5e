//! `hipgen backend`: the work behind the hooks of the Python package, which is in `python/hipgen`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::ninja::{self, NinjaOptions};
use crate::base::error::Result;
use crate::driver::invocation::{Common, Invocation};
use crate::driver::{self, Start};
use crate::tools::wheel::{self, Distribution, Wheel};

/// Apart from the project's own `build.ninja`, whose selection a wheel must not change.
const WHEEL_BUILD_DIR: &str = "build/wheel";

#[derive(clap::Args, Debug)]
pub struct Args {
    product: Product,
    /// The folder that gets it. Its name there is printed
    folder: PathBuf,
    /// A folder that the front end has Python import from
    #[arg(long, value_name = "DIR")]
    import_path: Vec<String>,
    #[command(flatten)]
    ninja: NinjaOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Product {
    Wheel,
    Editable,
    Sdist,
    Metadata,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut common = common.clone();
    common.request.import_path.clone_from(&args.import_path);

    let invocation = Invocation::fresh(&common)?;
    let distribution = Distribution::read(&common.current_dir()?, invocation.workspace.manifest())?;
    let folder = common.current_dir()?.join(&args.folder);

    let name = match args.product {
        Product::Metadata => {
            distribution.dist_info()?.write(&folder).map(|()| distribution.dist_info_name())?
        }
        Product::Sdist => wheel::write_sdist(&distribution, &invocation, &folder)?,
        Product::Wheel | Product::Editable => {
            common.request.platform = wheel::choose_platform(&invocation)?.or(common.request.platform);
            let Some(name) = build(common, &args, &distribution, &folder)? else {
                return Ok(ExitCode::FAILURE);
            };
            name
        }
    };
    super::print(format!("{name}\n")).map(|()| ExitCode::SUCCESS)
}

/// The wheel's name, unless ninja fails.
fn build(
    mut common: Common,
    args: &Args,
    distribution: &Distribution,
    folder: &Path,
) -> Result<Option<String>> {
    let is_editable = args.product == Product::Editable;
    if !is_editable {
        common.build_dir.get_or_insert(WHEEL_BUILD_DIR.into());
    }

    let mut generation = driver::generate(&common, Start::Fresh)?;
    let goals = Wheel::new(&generation, distribution)?.goals();
    if !ninja::build(&mut generation, &args.ninja, &goals)? {
        return Ok(None);
    }

    let wheel = Wheel::new(&generation, distribution)?;
    if is_editable { wheel.write_editable(folder) } else { wheel.write(folder) }.map(Some)
}
