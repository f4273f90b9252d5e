//! What a build takes from the environment. It is recorded, so that ninja regenerates under any other.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::{env, paths};
use crate::store::Settings;
use crate::system::python;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct RecordedEnvironment {
    pub store: Option<PathBuf>,
    /// Where each program was found on `PATH`.
    pub programs: BTreeMap<String, String>,
    pub pkg_config_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cmake_prefix_path: Option<String>,
}

pub struct Environment {
    pub settings: Settings,
    /// The value of `--python`, as an absolute path.
    pub python: Option<String>,
    /// Where a build front end has that Python import from.
    pub import_path: Vec<String>,
    /// What it has said, by the package that it was asked about.
    pub(super) python_answers: RefCell<BTreeMap<String, String>>,
    recorded: RecordedEnvironment,
    used: RefCell<RecordedEnvironment>,
}

impl Environment {
    /// What is recorded wins over the process's own environment.
    pub fn new(mut recorded: RecordedEnvironment) -> Result<Self> {
        let mut settings = Settings::from_environment(super::this_host())?;
        if let Some(store) = recorded.store.take() {
            settings.store = store;
        }
        if recorded.pkg_config_path.is_none() {
            recorded.pkg_config_path = env::PKG_CONFIG_PATH.text();
        }

        let used = RecordedEnvironment { store: Some(settings.store.clone()), ..Default::default() };
        Ok(Self {
            settings,
            python: None,
            import_path: Vec::new(),
            python_answers: RefCell::default(),
            recorded,
            used: RefCell::new(used),
        })
    }

    /// The absolute path of a program. A name with a `/` starts at `folder`; any other is looked for on `PATH`.
    pub fn program(&self, name: &str, folder: &Path) -> Result<String> {
        let missing = |help| Error::new(format!("cannot find the program `{name}`")).help(help);

        if name.contains('/') {
            let path = paths::join(&paths::text(folder)?, name);
            return if Path::new(&path).is_file() { Ok(path) } else { Err(missing("correct its path")) };
        }

        let selected = if name == python::PROGRAM { self.python.as_ref() } else { None };
        let path = match selected.or(self.recorded.programs.get(name)) {
            Some(path) if Path::new(path).is_file() => path.clone(),
            _ => {
                let found = env::find_program(name);
                paths::text(&found.ok_or_else(|| missing("install it, or add it to `PATH`"))?)?
            }
        };
        self.used.borrow_mut().programs.insert(name.to_owned(), path.clone());
        Ok(path)
    }

    /// The one that was named, or that this run has built for.
    pub fn selected_python(&self) -> Option<String> {
        self.python.clone().or_else(|| self.used.borrow().programs.get(python::PROGRAM).cloned())
    }

    pub fn pkg_config_path(&self) -> String {
        let path = self.recorded.pkg_config_path.clone().unwrap_or_default();
        self.used.borrow_mut().pkg_config_path = Some(path.clone());
        path
    }

    pub fn cmake_prefix_path(&self) -> String {
        let path =
            self.recorded.cmake_prefix_path.clone().or(env::CMAKE_PREFIX_PATH.text()).unwrap_or_default();
        self.used.borrow_mut().cmake_prefix_path = Some(path.clone());
        path
    }

    /// All that this run has asked for.
    pub fn used(&self) -> RecordedEnvironment {
        self.used.borrow().clone()
    }
}
