//! Asks the machine's pkg-config.

use std::path::Path;
use std::process::Command;

use crate::base::error::{Error, IoContext, Result};
use crate::base::paths::AbsolutePath;
use crate::configure::world::PkgConfigModule;
use crate::system::environment::Environment;

/// `query` is a module's name, and perhaps a bound on its version.
pub fn module(environment: &Environment, query: &str) -> Result<PkgConfigModule> {
    let program = environment.program("pkg-config", Path::new("/"))?;
    let ask = |option: &str| {
        let mut command = Command::new(&program);
        command.env_clear().env("PKG_CONFIG_PATH", environment.pkg_config_path());
        command.env("PKG_CONFIG_ALLOW_SYSTEM_CFLAGS", "1").env("PKG_CONFIG_ALLOW_SYSTEM_LIBS", "1");
        command.args([option, "--print-errors", "--short-errors", "--", query]);

        let output = command.output().cannot("run", Path::new(&program))?;
        if !output.status.success() {
            let help =
                "install its development package, set `PKG_CONFIG_PATH`, or fetch it with `conda = \"…\"`";
            return Err(Error::new(format!("pkg-config cannot find `{query}`"))
                .note(String::from_utf8_lossy(&output.stderr).trim())
                .help(help));
        }

        // It escapes a quote in a flag, and not in a variable.
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(shlex::split(&text).unwrap_or_else(|| words![text.trim().replace("\\ ", " ")]))
    };

    let (cflags, libs) = (ask("--cflags")?, ask("--libs")?);

    let name = query.split([' ', '<', '>', '=', '!']).next().unwrap_or(query);
    let folders = ask("--variable=pcfiledir")?;
    let files = folders.iter().map(|folder| AbsolutePath::new(format!("{folder}/{name}.pc")));
    let files = files.filter(|file| file.as_path().is_file()).collect();

    let prefix = Some(ask("--variable=prefix")?.join(" ")).filter(|prefix| !prefix.is_empty());
    Ok(PkgConfigModule { cflags, libs, prefix, files })
}
