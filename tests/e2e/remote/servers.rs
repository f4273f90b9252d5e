//! BuildBox and Justbuild on loopback. `.ci/install-remote-servers` provides them.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Child;
use std::thread;
use std::time::Duration;

use crate::support::Project;

#[derive(Clone, Copy)]
pub enum Kind {
    Buildbox,
    Justbuild,
    /// Justbuild, with certificates that `Server::file` has: `ca.pem`, and `client.pem` with its key.
    JustbuildWithTls,
}

pub struct Server {
    pub url: String,
    home: Project,
    process: Child,
}

impl Server {
    /// Its workers see empty folders in place of the `hidden` ones.
    pub fn start(kind: Kind, hidden: &[PathBuf]) -> Self {
        let home = Project::empty();
        let root = home.root.to_str().unwrap();
        let port = free_port();
        home.write("actions", "");
        home.write("before", "");

        // Both servers start each action through this script.
        let hook = format!("echo >>{root}/actions\n. {root}/before");
        home.script("launcher", &format!("{hook}\nexec \"$@\""));
        home.script(
            "runner",
            &format!("[ \"$1\" = --capabilities ] || {{ {hook}\n}}\nexec buildbox-run-hosttools \"$@\""),
        );

        let justbuild = format!(
            "justbuild execute --compatible -i 127.0.0.1 -p {port} --local-build-root {root}/data \
             -L '[\"{root}/launcher\"]'"
        );
        let (scheme, server) = match kind {
            Kind::Buildbox => (
                "grpc",
                format!(
                    "buildbox-casd --bind=127.0.0.1:{port} --buildbox-run={root}/runner --jobs=2 {root}/data"
                ),
            ),
            Kind::Justbuild => ("grpc", justbuild),
            Kind::JustbuildWithTls => {
                write_certificates(&home);
                let tls = "--tls-ca-cert ca.pem --tls-server-cert server.pem --tls-server-key server.key";
                ("grpcs", format!("{justbuild} {tls}"))
            }
        };
        let hide = "for folder; do mount -t tmpfs hidden \"$folder\" || exit; done";
        home.script("start", &format!("{hide}\nexec {server}"));

        let log = File::create(home.path("log")).unwrap();
        let mut command = home.command("unshare", "--map-root-user --mount ./start");
        let mut process = command.args(hidden).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "the server has stopped:\n{}", home.read("log"));
            thread::sleep(Duration::from_millis(20));
        }
        Self { url: format!("{scheme}://127.0.0.1:{port}"), home, process }
    }

    /// Shell commands that come before each action. With Justbuild they run in the action's folder.
    pub fn before_each_action(&self, commands: &str) {
        self.home.write(
            "before",
            format!("server={}\nhome={}\n{commands}", self.process.id(), self.home.root.display()),
        );
    }

    /// How many actions it has started since the last call.
    pub fn take_count(&self) -> usize {
        let count = self.home.read("actions").lines().count();
        fs::write(self.home.path("actions"), "").unwrap();
        count
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path(name)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn write_certificates(home: &Project) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    home.run("openssl", &format!("{request} -subj /CN=ca -keyout ca.key -out ca.pem")).ok();

    let signed =
        "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for name in ["server", "client"] {
        home.run(
            "openssl",
            &format!("{request} {signed} -subj /CN={name} -keyout {name}.key -out {name}.pem"),
        )
        .ok();
    }
    home.append("client.pem", &home.read("client.key"));
}
