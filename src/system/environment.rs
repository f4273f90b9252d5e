//! What a build takes from the environment. It is recorded, so that ninja regenerates under any other.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::store::Settings;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Findings {
    pub store: Option<PathBuf>,
    /// Where each program was found on `PATH`.
    pub programs: BTreeMap<String, String>,
    pub pkg_config_path: Option<String>,
}

pub struct Environment {
    pub settings: Settings,
    given: Findings,
    used: RefCell<Findings>,
}

impl Environment {
    /// `given` wins over the process's own environment.
    pub fn new(mut given: Findings) -> Result<Self> {
        let mut settings = Settings::from_environment()?;
        settings.store = given.store.take().unwrap_or(settings.store);
        given.pkg_config_path = given.pkg_config_path.or_else(|| std::env::var("PKG_CONFIG_PATH").ok());
        let used = Findings { store: Some(settings.store.clone()), ..Findings::default() };
        Ok(Self { settings, given, used: RefCell::new(used) })
    }

    /// The absolute path of a program. A name with a `/` starts at `folder`; any other is looked for on `PATH`.
    pub fn program(&self, name: &str, folder: &Path) -> Result<String> {
        let missing = || Error::new(format!("cannot find the program `{name}`"));
        if name.contains('/') {
            let path = paths::join(&paths::text(folder)?, name);
            return Path::new(&path)
                .is_file()
                .then_some(path)
                .ok_or_else(|| missing().help("correct its path"));
        }
        let path = match self.given.programs.get(name).filter(|path| Path::new(path).is_file()) {
            Some(path) => path.clone(),
            None => paths::text(
                &which::which(name).map_err(|_| missing().help("install it, or add it to `PATH`"))?,
            )?,
        };
        self.used.borrow_mut().programs.insert(name.to_owned(), path.clone());
        Ok(path)
    }

    pub fn pkg_config_path(&self) -> String {
        let path = self.given.pkg_config_path.clone().unwrap_or_default();
        self.used.borrow_mut().pkg_config_path = Some(path.clone());
        path
    }

    pub fn findings(&self) -> Findings {
        self.used.borrow().clone()
    }
}
