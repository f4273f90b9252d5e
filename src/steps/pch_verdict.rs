//! Decides whether a precompiled header may be used. Only a `build.ninja` from an earlier release runs this.

use std::fs;
use std::path::PathBuf;

use crate::base::error::{Error, IoContext, Result};
use crate::base::files::write_if_changed;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// For the message. Empty where another step gives it.
    #[arg(long)]
    header: String,
    #[arg(long)]
    equal: String,
    #[arg(long)]
    otherwise: String,
    output: PathBuf,
    /// The header compiled alone, without and then with its precompiled form, for each architecture.
    pairs: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let texts =
        args.pairs.iter().map(|path| fs::read(path).cannot("read", path)).collect::<Result<Vec<_>>>()?;
    let is_same = texts.chunks(2).all(|pair| pair.first() == pair.last());
    if !is_same && !args.header.is_empty() {
        Error::new(format!("`{}` is not precompiled, since that would change the device code", args.header))
            .note("clang drops a `static` device variable that only the header's own host code uses")
            .help("for a faster build, move that variable and its host code into a source")
            .warn();
    }
    write_if_changed(&args.output, if is_same { args.equal } else { args.otherwise } + "\n").map(drop)
}
