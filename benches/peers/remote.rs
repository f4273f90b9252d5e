//! What a remote pass costs the client, beside the same pass on this machine.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::measure::{expect, medians, run};
use crate::{Bench, report, write};

const MANIFEST: &str = "[project]\nname = \"remote\"\n[build]\naccel = \"gfx90a\"\n\
                        [lib.one]\nsources = [\"one.hip\"]\ndeps = [\"hipcub\"]\n";
const OUTPUT: &str = "build/amd-release/obj/lib.one/one.hip.gfx90a.co";

/// It is not waited for while a command runs, so its time is in no cost.
struct Server {
    url: String,
    process: Child,
}

pub fn client(bench: &Bench) {
    let server = Server::start(bench);
    let tree = bench.scratch.join("remote");
    write(tree.join("hip.toml"), MANIFEST);
    write(tree.join("part.h"), "namespace part { constexpr float scale = 1.5f; }\n");

    for (name, source) in
        [("a small kernel", include_str!("kernel.hip.in")), ("hipCUB", include_str!("sort.hip.in"))]
    {
        let source = source.replace("@LIBRARY@", "part").replace("@OFFSET@", "1").replace("@KEY@", "int");
        let edit = |place: &str, round: usize| {
            write(tree.join("one.hip"), source.replace("@NAME@", &format!("{place}{round}")));
            bench.command("ninja", &tree)
        };
        let there = |round| {
            let mut ninja = edit("there", round);
            ninja.env("HIPGEN_REMOTE", &server.url).env("HIPGEN_REMOTE_FALLBACK", "false");
            expect(ninja.arg(OUTPUT), 0, "[1/")
        };
        let here = |round| expect(edit("here", round).env("HIPGEN_NO_CACHE", "1").arg(OUTPUT), 0, "[1/");

        // The first pass sends the toolchain.
        edit("first", 0);
        run(&mut bench.command("hipgen", &tree));
        there(usize::MAX);

        let costs = medians(3, |round| [there(round), here(round)]);
        report::compared(&format!("The client of a remote pass, {name}"), "A local pass", costs);
    }
}

impl Server {
    fn start(bench: &Bench) -> Self {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
        let folder = repository.join("target/ci-tools/remote");
        run(Command::new(repository.join(".ci/install-remote-servers")).arg(&folder));

        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(folder.join("bin/buildbox-casd"));
        command.arg(format!("--bind={address}"));
        command.arg(format!("--buildbox-run={}", folder.join("bin/buildbox-run-hosttools").display()));
        command.arg(bench.scratch.join("server"));

        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { url: format!("grpc://{address}"), process };
        while TcpStream::connect(address).is_err() {
            assert!(server.process.try_wait().unwrap().is_none(), "{command:?} has stopped");
            thread::sleep(Duration::from_millis(20));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
