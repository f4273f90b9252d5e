//! Servers that are lost, silent, full or wrong, and settings that are.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bazel_remote_apis::build::bazel::remote::execution::v2::action_cache_server::{
    ActionCache, ActionCacheServer,
};
use bazel_remote_apis::build::bazel::remote::execution::v2::{
    ActionResult, Digest, GetActionResultRequest, OutputFile, UpdateActionResultRequest,
};
use sha2::{Digest as _, Sha256};
use tokio::runtime::Runtime;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};
use walkdir::WalkDir;

use super::servers::free_port;
use super::{PROGRAM, WARNING};
use crate::support::{MAIN, Project, Run};

const OBJECT: &str = "build/cpu-release/obj/bin.app/src/main.c.o";

type Answer = fn(&Request<GetActionResultRequest>) -> Result<ActionResult, Status>;

/// A server that has an action cache and nothing else.
struct Mock {
    url: String,
    calls: Arc<AtomicUsize>,
    _runtime: Runtime,
}

struct Cache(Answer, Arc<AtomicUsize>);

#[tonic::async_trait]
impl ActionCache for Cache {
    async fn get_action_result(
        &self,
        request: Request<GetActionResultRequest>,
    ) -> Result<Response<ActionResult>, Status> {
        self.1.fetch_add(1, Ordering::SeqCst);
        self.0(&request).map(Response::new)
    }

    async fn update_action_result(
        &self,
        _: Request<UpdateActionResultRequest>,
    ) -> Result<Response<ActionResult>, Status> {
        Err(Status::permission_denied("only workers write here"))
    }
}

impl Mock {
    fn start(answer: Answer) -> Self {
        let (runtime, calls) = (Runtime::new().unwrap(), Arc::default());
        let incoming = runtime.block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap() });
        let url = format!("grpc://{}", incoming.local_addr().unwrap());

        let service = ActionCacheServer::new(Cache(answer, Arc::clone(&calls)));
        runtime.spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming));
        Self { url, calls, _runtime: runtime }
    }
}

fn project() -> Project {
    Project::new(PROGRAM, &[("src/main.c", MAIN), ("src/a.c", "int a;\n"), ("src/b.c", "int b;\n")])
}

#[track_caller]
fn assert_falls_back(project: &Project, url: &str, cause: &str) -> Run {
    let run = project.hipgen(&format!("build -v --no-cache --remote {url}")).ok().says(cause);
    assert_eq!(run.stderr.matches(WARNING).count(), 1, "{}", run.stderr);
    project.start("build/cpu-release/bin/app", "").ok();
    run
}

fn output(path: &str, contents: &str, digested: &str) -> OutputFile {
    let digest = Digest { hash: hex::encode(Sha256::digest(digested)), size_bytes: digested.len() as i64 };
    OutputFile { path: path.into(), digest: Some(digest), contents: contents.into(), ..OutputFile::default() }
}

#[test]
fn a_lost_server_costs_one_warning_in_each_run_that_names_it() {
    let (project, url) = (project(), format!("grpc://127.0.0.1:{}", free_port()));
    project.hipgen("").ok();
    let before = project.read("build.ninja");
    assert_falls_back(&project, &url, "Connection refused");
    assert_eq!(project.read("build.ninja"), before);
    assert!(project.ninja("").ok().edges().is_empty());

    project.write("src/a.c", "int a = 1;\n");
    assert!(!project.hipgen("build --no-cache").ok().stderr.contains(WARNING));
    project.write("src/a.c", "int a = 2;\n");
    assert_falls_back(&project, &url, "Connection refused");

    let project = project.env("HIPGEN_REMOTE", &url).env("HIPGEN_REMOTE_FALLBACK", "false");
    project.write("src/a.c", "int a = 3;\n");
    project.hipgen("build --no-cache").exits(1).says("error: the remote server");
    project.hipgen("build --no-cache --remote none").ok();
}

#[test]
fn a_silent_server_is_given_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("grpc://{}", listener.local_addr().unwrap());
    let project = project();
    project.hipgen("fetch").ok();
    assert_falls_back(&project.env("HIPGEN_TIMEOUT", "1"), &url, "no answer for 1 s");
}

#[test]
fn a_full_server_gets_three_tries_of_each_pass() {
    let mock = Mock::start(|_| Err(Status::resource_exhausted("the queue is full")));
    assert_falls_back(&project(), &mock.url, "the queue is full");
    assert_eq!(mock.calls.load(Ordering::SeqCst), 3 * 3);
}

#[test]
fn a_server_without_tls_is_named_as_one() {
    let mock = Mock::start(|_| Ok(ActionResult::default()));
    assert_falls_back(&project(), &mock.url.replace("grpc:", "grpcs:"), "must start with `grpc://`");
}

#[test]
fn a_token_reaches_the_server_and_no_log_or_file() {
    let mock = Mock::start(|request| {
        let token = request.metadata().get("authorization").unwrap().to_str().unwrap();
        let (instance, length) = (&request.get_ref().instance_name, token.len());
        Err(Status::unauthenticated(format!("{instance} refuses {token}, of {length} bytes")))
    });
    let project = project();
    let config = "remote-instance = \"main\"\n[remote-headers]\nAuthorization = \"Bearer hunter2\"\n";
    project.write("../config/hipgen/config.toml", config);
    let folder = project.path("../config");
    let project = project.env("XDG_CONFIG_HOME", folder);

    let run = assert_falls_back(&project, &mock.url, "main refuses Bearer ***, of 14 bytes");
    assert!(!run.stderr.contains("hunter2") && !run.stdout.contains("hunter2"));
    for entry in WalkDir::new(&project.root).into_iter().map(Result::unwrap) {
        let bytes = std::fs::read(entry.path()).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, b"hunter2").is_none(), "{}", entry.path().display());
    }
}

#[test]
fn only_the_edges_own_files_are_written_and_only_if_they_match() {
    let mock = Mock::start(|_| {
        let paths = ["../outside", "src/main.c", OBJECT, &format!("{OBJECT}.d")];
        let output_files = paths.map(|path| output(path, "pass: \n", "pass: \n")).into();
        Ok(ActionResult { output_files, ..ActionResult::default() })
    });
    let project = Project::new(PROGRAM, &[("src/main.c", MAIN)]).env("HIPGEN_REMOTE_FALLBACK", "false");
    project.hipgen(&format!("build --no-cache --remote {} {OBJECT}", mock.url)).ok();
    assert_eq!([OBJECT, "src/main.c"].map(|file| project.read(file)), ["pass: \n", MAIN]);
    assert!(!project.exists("../outside"));

    let mock = Mock::start(|_| {
        let output_files = vec![output(OBJECT, "damaged", "healthy"), output(&format!("{OBJECT}.d"), "", "")];
        Ok(ActionResult { output_files, ..ActionResult::default() })
    });
    project.remove(OBJECT);
    project.hipgen(&format!("build --no-cache --remote {} {OBJECT}", mock.url)).exits(1);
    assert!(!project.exists(OBJECT));
}

#[test]
fn passes_have_a_pool_of_their_own() {
    let project = project().env("HIPGEN_REMOTE", "grpc://127.0.0.1:1").env("HIPGEN_REMOTE_JOBS", "37");
    project.hipgen("").ok();
    let file = project.read("build.ninja");
    assert!(file.contains("pool remote\n  depth = 37\n"));

    for rule in file.split("\nrule ").skip(1) {
        let pool = rule.lines().find_map(|line| line.strip_prefix("  pool = ")).unwrap();
        assert_eq!(pool == "remote", rule.contains(" step pass "), "{rule}");
    }
}

#[test]
fn a_wrong_setting_is_named_before_anything_is_built() {
    let project = project();
    project.hipgen("build --remote farm:8980").exits(1).says("`--remote` is not the address of a server");
    assert!(!project.exists("build.ninja"));

    let project = project.env("HIPGEN_REMOTE", "grpc://127.0.0.1:1").env("HIPGEN_REMOTE_JOBS", "many");
    project
        .hipgen("build")
        .exits(1)
        .says("`HIPGEN_REMOTE_JOBS`, or `remote-jobs` in config.toml, is not a number");
}
