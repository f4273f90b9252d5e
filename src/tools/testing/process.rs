//! One test as a process group, so that nothing it starts outlives it.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};
use std::{env, io};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Case;
use super::output::Captured;
use super::signals::DeferredSignals;
use crate::base::error::{IoContext, Result};

const POLL: Duration = Duration::from_millis(2);
/// How long a launcher such as mpirun gets to end ranks that are in groups of their own.
const GRACE: Duration = Duration::from_secs(2);

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// Runs the case and returns how it ended, and what it wrote.
pub fn run(case: &Case, signals: &DeferredSignals) -> Result<(Ending, Captured)> {
    let program = Path::new(&case.argv[0]);
    case.cwd.read_dir().cannot("enter", &case.cwd)?;

    // A file and not a pipe: a pipe stays open for as long as any descendant holds it.
    let log = tempfile::tempfile().cannot("create a file in", &env::temp_dir())?;
    let attempt = || {
        let mut keeper = Keeper::start()?;
        let mut child = Command::new(program)
            .args(&case.argv[1..])
            .envs(case.env.iter().cloned())
            .current_dir(&case.cwd)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .process_group(0)
            .spawn()?;
        keeper.watch(&child)?;
        let ending = wait(&mut child, case.timeout, signals)?;

        signal_group(&child, Signal::TERM);
        let deadline = Instant::now() + GRACE;
        while child.try_wait()?.is_none() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        signal_group(&child, Signal::KILL);
        child.wait()?;
        Ok(ending)
    };
    Ok((attempt().cannot("run", program)?, Captured(log)))
}

/// Ends a test's group if hipgen is killed outright: the system then closes the pipe that it waits on.
struct Keeper(Child);

impl Keeper {
    /// Before the test, which would otherwise run unwatched for as long as a shell takes to start.
    fn start() -> io::Result<Self> {
        let script = r#"read group || exit; read _
            kill -s TERM -- "-$group" && sleep "$0" && kill -s KILL -- "-$group""#;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).arg(GRACE.as_secs().to_string());
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.process_group(0).spawn().map(Self)
    }

    fn watch(&mut self, leader: &Child) -> io::Result<()> {
        let line = format!("{}\n", leader.id());
        self.0.stdin.as_mut().expect("it is piped").write_all(line.as_bytes())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

fn wait(child: &mut Child, timeout: Duration, signals: &DeferredSignals) -> io::Result<Ending> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Ending::Exited(status));
        } else if signals.is_interrupted() {
            return Ok(Ending::Interrupted);
        } else if start.elapsed() >= timeout {
            return Ok(Ending::TimedOut);
        }
        thread::sleep(POLL);
    }
}

/// It fails harmlessly when the group is already empty.
fn signal_group(leader: &Child, signal: Signal) {
    kill_process_group(Pid::from_child(leader), signal).ok();
}
