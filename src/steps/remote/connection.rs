//! Calls to a server, each with the user's headers and a limit on how long it may stall.

use std::error::Error as _;
use std::fmt::Display;
use std::iter;

use itertools::Itertools;
use prost::Message;
use tokio::runtime::Runtime;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Request, Response, Status};

use super::api::capabilities_client::CapabilitiesClient;
use super::api::{GetCapabilitiesRequest, RequestMetadata, ServerCapabilities, ToolDetails};
use super::settings::RemoteSettings;
use crate::base::error::Error;

/// Servers send parts of up to 4 MiB, which is just over what tonic takes by default.
pub const LARGEST_MESSAGE: usize = 64 << 20;

/// How rustls ends its complaint about an answer in plain text.
const NOT_TLS: &str = "InvalidContentType";

/// Why the server did not run a pass.
#[derive(Debug)]
pub struct RemoteFailure {
    pub cause: String,
    pub is_worth_retrying: bool,
    /// The next pass would fare no better.
    pub is_the_servers: bool,
}

impl RemoteFailure {
    pub fn of_this_pass(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), is_worth_retrying: false, is_the_servers: false }
    }

    pub fn of_the_server(cause: impl Display) -> Self {
        Self { is_the_servers: true, ..Self::of_this_pass(cause) }
    }

    pub fn transient(self) -> Self {
        Self { is_worth_retrying: true, ..self }
    }
}

impl From<Status> for RemoteFailure {
    fn from(status: Status) -> Self {
        let deepest = iter::successors(status.source(), |cause| (*cause).source()).last();
        let details = deepest.map_or_else(|| status.message().to_owned(), ToString::to_string);
        let cause = format!("{:?}: {}", status.code(), details.split_whitespace().join(" "));
        if details.contains(NOT_TLS) {
            return Self::of_the_server("it does not speak TLS, so its address must start with `grpc://`");
        }

        match status.code() {
            Code::Unauthenticated | Code::PermissionDenied | Code::Unimplemented => {
                Self::of_the_server(cause)
            }
            Code::Unavailable => Self::of_the_server(cause).transient(),
            // The connection broke.
            _ if deepest.is_some() => Self::of_the_server(cause).transient(),
            Code::InvalidArgument | Code::OutOfRange | Code::DeadlineExceeded => Self::of_this_pass(cause),
            _ => Self::of_this_pass(cause).transient(),
        }
    }
}

impl From<bazel_remote_apis::google::rpc::Status> for RemoteFailure {
    fn from(status: bazel_remote_apis::google::rpc::Status) -> Self {
        Status::new(Code::from(status.code), status.message).into()
    }
}

impl From<Error> for RemoteFailure {
    fn from(error: Error) -> Self {
        Self::of_this_pass(error.message())
    }
}

pub struct Connection<'a> {
    pub settings: &'a RemoteSettings,
    pub channel: Channel,
    metadata: MetadataMap,
    runtime: Runtime,
}

impl<'a> Connection<'a> {
    /// It connects at the first call, and again after a break.
    pub fn new(settings: &'a RemoteSettings) -> Result<Self, RemoteFailure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(RemoteFailure::of_this_pass)?;
        let endpoint =
            endpoint(settings).map_err(|error| RemoteFailure::from(Status::from_error(error.into())))?;
        let channel = runtime.block_on(async { endpoint.connect_lazy() });

        let tool = ToolDetails { tool_name: "hipgen".into(), tool_version: env!("CARGO_PKG_VERSION").into() };
        let about = RequestMetadata { tool_details: Some(tool), ..RequestMetadata::default() };
        let mut metadata = settings.headers.clone();
        let name = "build.bazel.remote.execution.v2.requestmetadata-bin";
        metadata.insert_bin(name, MetadataValue::from_bytes(&about.encode_to_vec()));

        Ok(Self { settings, channel, metadata, runtime })
    }

    pub fn request<T>(&self, message: T) -> Request<T> {
        Request::from_parts(self.metadata.clone(), tonic::Extensions::default(), message)
    }

    /// The answer, or the server's refusal.
    pub fn ask<T>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<Result<T, Status>, RemoteFailure> {
        Ok(self.wait(call, || Ok(false))?.map(Response::into_inner))
    }

    /// Whenever the server has been silent for too long, `is_alive` says whether to wait on.
    pub fn wait<T>(
        &self,
        future: impl Future<Output = T>,
        mut is_alive: impl FnMut() -> Result<bool, RemoteFailure>,
    ) -> Result<T, RemoteFailure> {
        let stall = self.settings.stall;
        let mut future = std::pin::pin!(future);
        loop {
            if let Ok(done) = self.runtime.block_on(async { tokio::time::timeout(stall, &mut future).await })
            {
                return Ok(done);
            }
            if !is_alive()? {
                return Err(RemoteFailure::of_the_server(format!(
                    "it gave no answer for {} s",
                    stall.as_secs()
                )));
            }
        }
    }

    pub fn capabilities(&self) -> Result<ServerCapabilities, RemoteFailure> {
        let request = self.request(GetCapabilitiesRequest { instance_name: self.settings.instance.clone() });
        Ok(self.ask(CapabilitiesClient::new(self.channel.clone()).get_capabilities(request))??)
    }
}

fn endpoint(settings: &RemoteSettings) -> Result<Endpoint, tonic::transport::Error> {
    let scheme = if settings.is_secure { "https" } else { "http" };
    let endpoint = Endpoint::from_shared(format!("{scheme}://{}", settings.authority))?;
    if !settings.is_secure {
        return Ok(endpoint);
    }

    let mut tls = ClientTlsConfig::new().with_native_roots();
    if let Some(pem) = &settings.identity {
        tls = tls.identity(Identity::from_pem(pem, pem));
    }
    endpoint.tls_config(tls)
}
