//! Sends an action, with a few tries, and tells the run's other passes when the server is lost.

use std::thread;
use std::time::{Duration, SystemTime};

use super::Remote;
use super::action::RemoteAction;
use super::connection::{Connection, RemoteFailure};
use super::execution::WorkerResult;
use super::transfer::PART;

/// Between the tries of one pass.
pub const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// For how many seconds a run leaves a lost server alone.
const REST: u64 = 300;

impl Remote {
    pub(super) fn send(&self, action: &RemoteAction) -> Result<WorkerResult, RemoteFailure> {
        let connection = Connection::new(&self.settings)?;
        let mut pauses = PAUSES.into_iter();
        let mut trusts_cache = true;
        loop {
            let failure = match self.attempt(&connection, action, &mut trusts_cache) {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            match pauses.next() {
                Some(pause) if failure.is_worth_retrying => thread::sleep(pause),
                _ => return Err(failure),
            }
        }
    }

    /// A cached result is tried once, since its files may be gone or damaged.
    fn attempt(
        &self,
        connection: &Connection,
        action: &RemoteAction,
        trusts_cache: &mut bool,
    ) -> Result<WorkerResult, RemoteFailure> {
        if *trusts_cache && let Some(result) = connection.cached(action)? {
            *trusts_cache = false;
            return connection.fetch(action, result);
        }

        let mut missing = connection.missing(&action.blobs)?;
        let mut turn = None;
        if missing.iter().any(|blob| blob.digest.size_bytes > PART) {
            // The first passes all lack the compiler, and one of them sends it.
            turn = Some(self.session.lock("upload")?);
            self.check_server()?;
            missing = connection.missing(&action.blobs)?;
        }
        if let Err(mut failure) = connection.upload(&missing) {
            // Those that wait for their turn would fail in the same way, one after another.
            if turn.is_some() && !failure.is_worth_retrying {
                failure.is_the_servers = true;
                self.note_loss(&failure);
            }
            return Err(failure);
        }
        drop(turn);

        connection.fetch(action, connection.execute(action)?)
    }

    /// Fails if another pass has lately lost the server.
    pub(super) fn check_server(&self) -> Result<(), RemoteFailure> {
        let note = self.session.recall("lost").unwrap_or_default();
        match note.split_once(' ') {
            Some((until, cause)) if until.parse().is_ok_and(|until| now() < until) => {
                Err(RemoteFailure::of_this_pass(cause))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn note_loss(&self, failure: &RemoteFailure) {
        if failure.is_the_servers {
            let cause = self.settings.redact(&failure.cause);
            self.session.note("lost", &format!("{} {cause}", now() + REST)).ok();
        }
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
