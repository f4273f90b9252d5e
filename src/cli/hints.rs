//! Answers to options that other tools have, for which the nearest of hipgen's own would be the wrong one.

use clap::error::{ContextKind, ErrorKind};

use crate::base::error::Error;

pub fn for_unknown_option(error: &clap::Error) -> Option<Error> {
    if error.kind() != ErrorKind::UnknownArgument {
        return None;
    }
    let typed = error.get(ContextKind::InvalidArg)?.to_string();
    let option = typed.split('=').next()?;

    let help = match option {
        "--release" => "`release` is the default profile; after another, write `--profile release`",
        "--debug" => "write `--profile debug`",
        "--arch" | "--archs" | "--gpu" | "--gpus" | "--offload-arch" | "--gpu-architecture" => {
            "name the GPUs with `--accel`, as in `--accel gfx942` or `--accel H100`"
        }
        _ => return None,
    };
    Some(Error::new(format!("there is no option `{option}` here")).help(help).usage())
}
