//! Takes a commit's files from a repository with the user's own `git`, and so with their credentials.
//!
//! There is no work tree, so no hook or filter runs. The files come as an archive, and are unpacked as any other is.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::base::error::{Error, IoContext, Result};
use crate::base::{env, files, secrets};
use crate::catalog::origin::{self, Reference};
use crate::store::destination::Destination;
use crate::store::disk::Store;

const DEEPEST_SUBMODULE: usize = 16;

/// They make `git archive` give each file as it was committed, on every machine.
const ATTRIBUTES: &str = "* -export-ignore -export-subst -filter -text -eol -ident -working-tree-encoding\n";

/// A git hook that runs hipgen has these set for its own repository.
#[rustfmt::skip]
const UNSET: &[&str] = &[
    "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_SHALLOW_FILE",
    "GIT_DEFAULT_HASH", "GIT_QUARANTINE_PATH",
];

/// A kind of name for a commit: its key in the manifest, and where git keeps such names.
#[derive(Clone, Copy, PartialEq)]
struct RefKind {
    key: &'static str,
    prefix: &'static str,
}

const TAG: RefKind = RefKind { key: "tag", prefix: "refs/tags/" };
const BRANCH: RefKind = RefKind { key: "branch", prefix: "refs/heads/" };

/// One commit, in a scratch repository.
pub struct Fetched {
    pub commit: String,
    address: String,
    repository: Repository,
}

struct Repository {
    git: PathBuf,
    folder: TempDir,
    /// Whether the address may be of this machine, which one that a server names must not be.
    is_trusted: bool,
}

pub fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn is_local(address: &str) -> bool {
    origin::is_git_path(address) || address.starts_with("file://")
}

impl Fetched {
    /// `address` is a URL or an absolute path.
    pub fn new(store: &Store, address: &str, reference: &Reference, is_trusted: bool) -> Result<Self> {
        let repository = Repository::new(store, is_trusted)?;
        let fetch = |arguments: &[&str]| {
            repository
                .run(&[&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"], arguments].concat())
        };
        let fetch_tip = |name: &str| {
            let refspec = format!("+{name}:refs/hipgen/tip");
            // A server of plain files cannot leave the history out.
            let shallow = fetch(&["--depth=1", "--", address, &refspec]);
            let is_dumb = shallow.as_ref().is_err_and(|error| error.to_string().contains("dumb http"));
            if is_dumb { fetch(&["--", address, &refspec]) } else { shallow }.map(|_| "refs/hipgen/tip")
        };

        let fetch_named = |kind: RefKind, name: &str| {
            let fetched = fetch_tip(&format!("{}{name}", kind.prefix));
            fetched.map_err(|error| repository.missing(address, kind, name).unwrap_or(error))
        };

        let name = match reference {
            Reference::Tag(tag) => fetch_named(TAG, tag)?,
            Reference::Branch(branch) => fetch_named(BRANCH, branch)?,
            Reference::Head => fetch_tip("HEAD")?,
            Reference::Rev(rev) if (is_commit(rev) || rev.starts_with("refs/")) && fetch_tip(rev).is_ok() => {
                "refs/hipgen/tip"
            }
            // A server finds no commit by the start of its hash, and some refuse a whole one.
            Reference::Rev(rev) => {
                fetch(&["--", address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])?;
                rev
            }
        };

        let commit = repository.run(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ]);
        let commit = commit.map_err(|_| {
            Error::new("it has no such commit, or several that start so").help("give the commit's whole hash")
        })?;
        Ok(Self { commit: commit.trim().to_owned(), address: address.to_owned(), repository })
    }

    /// Writes the files, and those of every submodule, into the folder `below`.
    pub fn unpack(
        &self,
        store: &Store,
        destination: &mut Destination,
        below: &Path,
        depth: usize,
    ) -> Result<()> {
        let mut command = self.repository.command(&["archive", "--format=tar", &self.commit]);
        let mut git = command.stdout(Stdio::piped()).spawn().cannot("run", &self.repository.git)?;
        let mut stream = git.stdout.take().expect("it is piped");
        let unpacked = destination.unpack(tar::Archive::new(&mut stream), |path, _| Some(below.join(path)));
        let drained = unpacked.and_then(|()| io::copy(&mut stream, &mut io::sink()));
        drop(stream);

        let status = git.wait().cannot("run", &self.repository.git)?;
        drained.map_err(|cause| Error::new(format!("cannot unpack commit {}: {cause}", self.commit)))?;
        if !status.success() {
            return Err(Error::new(format!("git cannot read commit {}", self.commit)));
        }

        for (path, address, commit) in self.submodules()? {
            if depth == DEEPEST_SUBMODULE {
                return Err(Error::new(format!("its submodules nest more than {DEEPEST_SUBMODULE} deep")));
            }
            let fetched = Self::new(store, &address, &Reference::Rev(commit), is_local(&self.address));
            let unpacked =
                fetched.and_then(|it| it.unpack(store, destination, &below.join(&path), depth + 1));
            unpacked.map_err(|error| error.note(format!("that is the submodule `{path}`")))?;
        }
        Ok(())
    }

    /// The path, address and commit of each that `git submodule update` would take.
    fn submodules(&self) -> Result<Vec<(String, String, String)>> {
        let blob = format!("{}:.gitmodules", self.commit);
        let settings = self
            .repository
            .run(&["config", "--no-includes", "-z", "--list", "--blob", &blob])
            .unwrap_or_default();
        let settings: Vec<(&str, &str)> =
            settings.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
        let setting = |key: String| settings.iter().rfind(|(name, _)| *name == key).map(|(_, value)| *value);

        let mut submodules = Vec::new();
        for entry in self.repository.run(&["ls-tree", "-r", "-z", &self.commit])?.split('\0') {
            let Some((commit, path)) =
                entry.strip_prefix("160000 commit ").and_then(|rest| rest.split_once('\t'))
            else {
                continue;
            };
            let mut sections = settings.iter().filter(|(_, value)| *value == path);
            let Some(section) = sections.find_map(|(key, _)| key.strip_suffix(".path")) else { continue };

            if let Some(url) = setting(format!("{section}.url"))
                && setting(format!("{section}.update")) != Some("none")
            {
                submodules.push((path.to_owned(), beside(&self.address, url), commit.to_owned()));
            }
        }
        Ok(submodules)
    }
}

impl Repository {
    fn new(store: &Store, is_trusted: bool) -> Result<Self> {
        let git = env::find_program("git")
            .ok_or_else(|| Error::new("there is no `git` on `PATH`").help("install git"))?;
        let repository = Self { git, folder: store.scratch_folder()?, is_trusted };

        repository.run(&["init", "--quiet", "--bare", "--template="])?;
        files::write_if_changed(&repository.folder.path().join("info/attributes"), ATTRIBUTES)?;
        Ok(repository)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.git);
        for name in UNSET {
            command.env_remove(name);
        }
        command.env("GIT_DIR", self.folder.path()).env("LC_ALL", "C").stdin(Stdio::null());
        if !self.is_trusted {
            command.env("GIT_PROTOCOL_FROM_USER", "0");
        }

        for setting in ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"] {
            command.args(["-c", setting]);
        }
        command.args(arguments);
        command
    }

    /// The error for a name that the repository lacks, if it can be read and does lack it.
    fn missing(&self, address: &str, kind: RefKind, name: &str) -> Option<Error> {
        let listed = self.run(&["ls-remote", "--refs", "--", address]).ok()?;
        let names = |kind: RefKind| -> Vec<&str> {
            listed
                .lines()
                .rev()
                .filter_map(|line| line.split_once('\t')?.1.strip_prefix(kind.prefix))
                .collect()
        };
        if names(kind).contains(&name) {
            return None;
        }

        let error = Error::new(format!("it has no such {}", kind.key));
        let other = if kind == TAG { BRANCH } else { TAG };
        if names(other).contains(&name) {
            return Some(error.help(format!("write `{} = \"{name}\"`", other.key)));
        }
        Some(error.suggest(name, names(kind)))
    }

    /// What it prints.
    fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).output().cannot("run", &self.git)?;
        if !output.status.success() {
            let said = secrets::without_credentials(String::from_utf8_lossy(&output.stderr).trim());
            return Err(Error::new(format!("`git {}` failed", arguments[0])).note(said));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// A submodule's address, which may start at that of its parent.
fn beside(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }

    let mut address = format!("{}/", parent.trim_end_matches('/'));
    for part in url.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            let end = address[..address.len().saturating_sub(1)].rfind(['/', ':']);
            address.truncate(end.map_or(0, |end| end + 1));
        } else {
            address = format!("{address}{part}/");
        }
    }
    address.trim_end_matches('/').to_owned()
}

#[cfg(test)]
mod tests {
    use super::beside;

    #[test]
    fn a_submodule_is_found_from_its_parent() {
        assert_eq!(beside("https://h.example/a/k.git", "../m.git"), "https://h.example/a/m.git");
        assert_eq!(beside("git@h.example:a/k.git/", "../../b/m"), "git@h.example:b/m");
        assert_eq!(beside("/srv/k", "./m"), "/srv/k/m");
        assert_eq!(beside("/srv/k", "https://h.example/m"), "https://h.example/m");
    }
}
