//! One test as a process group, so that nothing it starts outlives it.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};
use std::{env, io};

use wait_timeout::ChildExt;

use super::Case;
use crate::base::error::{IoContext, Result};

const POLL: Duration = Duration::from_millis(50);
/// How long a launcher such as mpirun gets to end ranks that are in groups of their own.
const GRACE: Duration = Duration::from_secs(2);

static RECEIVED_SIGNAL: AtomicI32 = AtomicI32::new(0);

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// Runs the case and returns how it ended, and what it wrote.
pub fn run(case: &Case) -> Result<(Ending, Vec<u8>)> {
    let program = Path::new(&case.argv[0]);
    case.cwd.read_dir().cannot("enter", &case.cwd)?;
    // A file and not a pipe: a pipe stays open for as long as any descendant holds it.
    let mut log = tempfile::tempfile().cannot("create a file in", &env::temp_dir())?;
    let mut attempt = || {
        let mut child = Command::new(program)
            .args(&case.argv[1..])
            .envs(case.env.iter().cloned())
            .current_dir(&case.cwd)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .process_group(0)
            .spawn()?;
        let ending = wait(&mut child, case.timeout)?;
        signal_group(&child, libc::SIGTERM);
        child.wait_timeout(GRACE)?;
        signal_group(&child, libc::SIGKILL);
        child.wait()?;
        let mut output = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut output)?;
        Ok((ending, output))
    };
    attempt().cannot("run", program)
}

fn wait(child: &mut Child, timeout: Duration) -> io::Result<Ending> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.wait_timeout(POLL)? {
            return Ok(Ending::Exited(status));
        } else if interrupted() {
            return Ok(Ending::Interrupted);
        } else if start.elapsed() >= timeout {
            return Ok(Ending::TimedOut);
        }
    }
}

fn signal_group(leader: &Child, signal: libc::c_int) {
    // SAFETY: takes no pointer. It fails harmlessly when the group is already empty.
    unsafe { libc::killpg(leader.id().cast_signed(), signal) };
}

pub fn interrupted() -> bool {
    RECEIVED_SIGNAL.load(Ordering::Relaxed) != 0
}

/// Holds back a fatal signal until the tests have been ended: Ctrl-C does not reach their groups.
pub struct DeferredSignals([(libc::c_int, libc::sighandler_t); 3]);

impl DeferredSignals {
    pub fn new() -> Self {
        extern "C" fn record(signal: libc::c_int) {
            RECEIVED_SIGNAL.store(signal, Ordering::Relaxed);
        }
        Self([libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(|signal| {
            // SAFETY: the handler only stores to an atomic.
            let previous = unsafe { libc::signal(signal, record as *const () as libc::sighandler_t) };
            if previous == libc::SIG_IGN {
                // SAFETY: puts back what nohup or the shell asked for.
                unsafe { libc::signal(signal, previous) };
            }
            (signal, previous)
        }))
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        for (signal, previous) in self.0 {
            // SAFETY: `previous` came from `signal`.
            unsafe { libc::signal(signal, previous) };
        }
        if interrupted() {
            // SAFETY: takes no pointer.
            unsafe { libc::raise(RECEIVED_SIGNAL.load(Ordering::Relaxed)) };
        }
    }
}
