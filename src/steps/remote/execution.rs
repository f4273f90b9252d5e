//! Gets an action's result: from the server's action cache, or by having it run.

use std::mem::take;
use std::time::Instant;

use bazel_remote_apis::google::longrunning::{Operation, operation};
use prost::Message;
use tonic::{Code, Streaming};

use super::action::{self, RemoteAction};
use super::api::action_cache_client::ActionCacheClient;
use super::api::execution_client::ExecutionClient;
use super::api::{
    ActionResult, ExecuteRequest, ExecuteResponse, GetActionResultRequest, OutputFile, WaitExecutionRequest,
};
use super::connection::{Connection, LARGEST_MESSAGE, RemoteFailure};

/// What a worker made of an action.
pub struct WorkerResult {
    pub exit_code: i32,
    pub messages: Vec<u8>,
    /// The output and the depfile, if it succeeded.
    pub files: Option<[Vec<u8>; 2]>,
}

impl Connection<'_> {
    /// Takes the files that were asked for. Whatever else a result lists is passed over.
    pub fn fetch(
        &self,
        action: &RemoteAction,
        mut result: ActionResult,
    ) -> Result<WorkerResult, RemoteFailure> {
        let mut messages = Vec::new();
        for (digest, inline) in
            [(result.stdout_digest, result.stdout_raw), (result.stderr_digest, result.stderr_raw)]
        {
            messages.extend(match digest {
                Some(digest) if digest.size_bytes > 0 => self.download(&digest, inline)?,
                _ => inline,
            });
        }
        if result.exit_code != 0 {
            return Ok(WorkerResult { exit_code: result.exit_code, messages, files: None });
        }

        let mut file = |path: &str| {
            let path = action::worker_path(path);
            match result.output_files.iter_mut().find(|file| file.path == path) {
                Some(OutputFile { digest: Some(digest), contents, .. }) => {
                    self.download(digest, take(contents))
                }
                _ => Err(RemoteFailure::of_this_pass(format!("its result lacks `{path}`")).transient()),
            }
        };
        Ok(WorkerResult {
            exit_code: 0,
            messages,
            files: Some([file(&action.output)?, file(&action.depfile)?]),
        })
    }

    /// A result that failed is not taken, since the fault may have been that worker's.
    pub fn cached(&self, action: &RemoteAction) -> Result<Option<ActionResult>, RemoteFailure> {
        let request = self.request(GetActionResultRequest {
            instance_name: self.settings.instance.clone(),
            action_digest: Some(action.digest.clone()),
            ..GetActionResultRequest::default()
        });
        let mut client =
            ActionCacheClient::new(self.channel.clone()).max_decoding_message_size(LARGEST_MESSAGE);

        match self.ask(client.get_action_result(request))? {
            Ok(result) if result.exit_code == 0 => Ok(Some(result)),
            Err(status) if !matches!(status.code(), Code::NotFound | Code::Unimplemented) => {
                Err(status.into())
            }
            _ => Ok(None),
        }
    }

    /// The server must have the action's inputs.
    pub fn execute(&self, action: &RemoteAction) -> Result<ActionResult, RemoteFailure> {
        let deadline = Instant::now() + self.settings.timeout;
        let mut client =
            ExecutionClient::new(self.channel.clone()).max_decoding_message_size(LARGEST_MESSAGE);
        let request = self.request(ExecuteRequest {
            instance_name: self.settings.instance.clone(),
            action_digest: Some(action.digest.clone()),
            skip_cache_lookup: true,
            ..ExecuteRequest::default()
        });

        let mut updates = self.patiently(client.execute(request), deadline)??.into_inner();
        loop {
            let Some(last) = self.last_update(&mut updates, deadline)? else {
                return Err(RemoteFailure::of_the_server("it hung up").transient());
            };
            if last.done {
                return result(last);
            }

            // A proxy may end a long stream while the work goes on.
            std::thread::sleep(super::retries::PAUSES[0]);
            let request = self.request(WaitExecutionRequest { name: last.name });
            updates = self.patiently(client.wait_execution(request), deadline)??.into_inner();
        }
    }

    fn last_update(
        &self,
        updates: &mut Streaming<Operation>,
        deadline: Instant,
    ) -> Result<Option<Operation>, RemoteFailure> {
        let mut last = None;
        loop {
            match self.patiently(updates.message(), deadline)? {
                Ok(Some(update)) if update.done => return Ok(Some(update)),
                Ok(Some(update)) => last = Some(update),
                Ok(None) => return Ok(last),
                Err(status) if last.is_some() && is_a_cut(&status) => return Ok(last),
                Err(status) => return Err(status.into()),
            }
        }
    }

    /// A server is silent while it works, so it counts as alive for as long as it answers another call.
    fn patiently<T>(&self, future: impl Future<Output = T>, deadline: Instant) -> Result<T, RemoteFailure> {
        let too_slow = || {
            let seconds = self.settings.timeout.as_secs();
            RemoteFailure::of_this_pass(format!("it took more than the {seconds} s of `remote-timeout`"))
        };
        if Instant::now() >= deadline {
            return Err(too_slow());
        }
        let in_time = async { tokio::time::timeout_at(deadline.into(), future).await };
        self.wait(in_time, || self.capabilities().map(|_| true))?.map_err(|_| too_slow())
    }
}

fn is_a_cut(status: &tonic::Status) -> bool {
    status.code() == Code::Unavailable || std::error::Error::source(status).is_some()
}

fn result(operation: Operation) -> Result<ActionResult, RemoteFailure> {
    let malformed = || RemoteFailure::of_this_pass("its answer holds no result");
    let response = match operation.result.ok_or_else(malformed)? {
        operation::Result::Error(status) => return Err(status.into()),
        operation::Result::Response(any) => ExecuteResponse::decode(&*any.value).map_err(|_| malformed())?,
    };
    match response.status {
        Some(status) if status.code != 0 => Err(status.into()),
        _ => response.result.ok_or_else(malformed),
    }
}
