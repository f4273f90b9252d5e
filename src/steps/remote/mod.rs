//! Runs a pass on a server of the Remote Execution API. `docs/remote.md` says how it behaves.

mod action;
mod blobs;
mod connection;
mod execution;
mod includes;
mod inputs;
mod memo;
mod programs;
mod retries;
mod session;
mod settings;
mod store_name;
mod transfer;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;

use super::cache::front_end::{self, FrontEndJob};
use super::jobs::{Job, Runner, relay};
use crate::base::error::{Error, IoContext, Result};
use action::RemoteAction;
use connection::RemoteFailure;
use memo::Memo;
use session::{Session, Slot};
pub use settings::RemoteSettings;

/// This machine's part.
pub struct Machine {
    /// A folder of the build's own.
    pub state: PathBuf,
    pub payloads: PathBuf,
    /// A folder for what is learnt about the toolchain's files.
    pub memos: PathBuf,
    /// How many passes it can run at once.
    pub jobs: usize,
}

pub struct Remote {
    settings: RemoteSettings,
    machine: Machine,
    session: Session,
    /// Held while the pass runs on this machine.
    _slot: Option<Slot>,
    /// How the pass failed on a worker.
    workers_failure: Option<String>,
}

impl Remote {
    /// Nothing, if no server is set.
    pub fn open(machine: fn() -> Result<Machine>) -> Result<Option<Self>> {
        let Some(settings) = RemoteSettings::read(None)? else { return Ok(None) };
        let machine = machine()?;
        let session = Session::join(machine.state.clone(), machine.jobs)?;
        Ok(Some(Self { settings, machine, session, _slot: None, workers_failure: None }))
    }

    /// Makes the jobs' files, and shows and returns their messages. After `None`, it is for the caller to run them.
    pub fn run(&mut self, jobs: &[Job], output: &str) -> Result<Option<Vec<u8>>> {
        let sent = if jobs[1..].iter().all(|tool| can_follow(tool, output)) { jobs.len() } else { 1 };
        let mut runner = Runner::new(output, 1);
        let messages = self.run_there(&jobs[..sent], sent == jobs.len(), output, &mut runner)?;
        if messages.is_none() || sent < jobs.len() {
            self._slot = Some(self.session.slot("compile")?);
        }

        let Some(mut messages) = messages else { return Ok(None) };
        for tool in &jobs[sent..] {
            messages.extend(runner.run(tool)?);
        }
        Ok(Some(messages))
    }

    /// Call it when the pass has succeeded, wherever it ran.
    pub fn finish(self) -> Result<()> {
        let Some(cause) = &self.workers_failure else { return Ok(()) };
        self.warn_once(cause)
    }

    fn run_there(
        &mut self,
        jobs: &[Job],
        is_whole: bool,
        output: &str,
        runner: &mut Runner,
    ) -> Result<Option<Vec<u8>>> {
        let slot = self.session.slot("prepare")?;
        let Some(front_end) = FrontEndJob::of(&jobs[0], runner) else { return Ok(None) };
        if !programs::can_be_sent(&front_end.program) {
            return Ok(None);
        }

        let made = if is_whole { output.to_owned() } else { front_end.output.clone() };
        let mut messages = front_end.drivers_warnings.clone().into_bytes();
        let action = self.prepare(front_end, &jobs[1..], &made);
        drop(slot);

        let action = match action {
            Ok(Some(action)) => action,
            Ok(None) => return Ok(None),
            Err(failure) => return self.fall_back(&failure).map(|()| None),
        };
        let answer = match self.send(&action) {
            Ok(answer) => answer,
            Err(failure) => return self.fall_back(&failure).map(|()| None),
        };

        messages.extend(action.store.restore(answer.messages, str::to_owned));
        let Some([made, depfile]) = answer.files else {
            return self.distrust(answer.exit_code, &messages).map(|()| None);
        };
        let depfile = action.store.restore(depfile, super::cached::in_depfile);
        for (path, bytes) in [(&action.output, made), (&action.depfile, depfile)] {
            // ccache may have left a link to one of its entries.
            fs::remove_file(path).ok();
            fs::write(path, bytes).cannot("write", Path::new(path))?;
        }

        relay(&messages);
        Ok(Some(messages))
    }

    /// `None` if the pass has to run here.
    fn prepare(
        &self,
        front_end: FrontEndJob,
        tools: &[Job],
        made: &str,
    ) -> Result<Option<RemoteAction>, RemoteFailure> {
        self.check_server()?;

        let payloads = format!("{}/", self.machine.payloads.display());
        // Another release may write its notes otherwise.
        let owner = format!("{} {}", env!("CARGO_PKG_VERSION"), front_end.program);
        let name = blake3::hash(owner.as_bytes()).to_hex();
        let mut memo = Memo::open(self.machine.memos.join(format!("remote-{name:.16}")));
        let action = RemoteAction::new(front_end, tools, made, &payloads, &mut memo, &self.settings);
        memo.save();
        Ok(action?)
    }

    fn fall_back(&self, failure: &RemoteFailure) -> Result<()> {
        self.note_loss(failure);
        if !self.settings.fallback {
            return Err(self
                .complaint(&failure.cause)
                .help("set `remote-fallback` to `true` to compile here instead"));
        }
        self.warn_once(&failure.cause)
    }

    /// The source may be wrong, or the worker short of memory or of a library. A run on this machine tells which.
    fn distrust(&mut self, exit_code: i32, messages: &[u8]) -> Result<()> {
        let cause = format!("it failed on the worker (exit status: {exit_code})");
        if !self.settings.fallback {
            relay(messages);
            return Err(self.complaint(&cause));
        }

        let messages = String::from_utf8_lossy(messages);
        let line = messages.lines().find(|line| line.contains("error")).or(messages.lines().next());
        self.workers_failure = Some(format!("{cause}\n{}", line.unwrap_or_default()).trim_end().to_owned());
        Ok(())
    }

    fn warn_once(&self, cause: &str) -> Result<()> {
        if self.session.is_first("warned")? {
            self.complaint(cause).note("what it cannot run is compiled here, with no further warning").warn();
        }
        Ok(())
    }

    fn complaint(&self, cause: &str) -> Error {
        let url = self.settings.url();
        Error::new(format!("the remote server `{url}` could not run a pass"))
            .note(self.settings.redact(cause))
    }
}

/// Whether a tool needs no more than the files of the jobs before it, which are named after the output.
fn can_follow(tool: &Job, output: &str) -> bool {
    let reaches_out =
        |word: &String| front_end::is_suspect(word) || word.starts_with("-l") || word.contains('/');
    programs::can_be_sent(&tool[0])
        && !tool[1..].iter().any(|word| !word.contains(output) && reaches_out(word))
}
