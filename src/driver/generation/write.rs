//! Puts a generation's files on disk.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, thread};

use super::{Generation, dates};
use crate::base::error::{Error, IoContext, Result};
use crate::base::files::{stream_if_changed, write_if_changed};
use crate::base::paths::{self, RootPath};
use crate::configure::layout::MARKER;
use crate::driver::record::Record;
use crate::emit::compdb;
use crate::emit::ninja::NinjaFile;
use crate::plan::graph::Graph;
use crate::plan::{self, aliases};
use crate::system::machine;

impl Generation {
    pub fn graph(&self) -> Result<Graph> {
        Ok(plan::plan(&self.builds, &self.invocation.layout, &this_program()?))
    }

    pub(super) fn write(&mut self) -> Result<()> {
        let layout = &self.invocation.layout;
        for resolved in &self.builds {
            claim(&layout.on_disk(&layout.build_dir(&resolved.build.name)), &layout.out)?;
        }
        let commands: Vec<_> = plan::editor_commands(&self.builds[0]).collect();
        let directory = paths::text(&layout.ninja_dir)?;
        let database = layout.ninja_dir.join("compile_commands.json");
        thread::scope(|scope| {
            let database = scope.spawn(|| {
                // CMake's users often link this name to a file of CMake's; that file is never written.
                stream_if_changed(&database, |out| compdb::write(out, &directory, &commands))
            });
            let written = self.write_ninja();
            database.join().expect("the writer does not panic").and(written)
        })?;
        self.provider.register(&layout.ninja_dir)?;
        // It is written last of all, since each file above changes a folder that may be watched.
        let file = layout.ninja_file();
        dates::touch(&file, &layout.on_disk(&layout.state_dir())).cannot("touch", &file)
    }

    fn write_ninja(&self) -> Result<()> {
        let layout = &self.invocation.layout;
        let mut graph = self.graph()?;
        for resolved in &self.builds {
            let facts = format!("{:#}\n", serde_json::json!(resolved.toolchain.facts));
            graph.files.insert(format!("{}/facts.json", layout.build_dir(&resolved.build.name)), facts);
        }
        for (path, text) in &graph.files {
            let path = layout.ninja_dir.join(path);
            write_if_changed(&path, text)?;
            if text.starts_with("#!") {
                fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).cannot("write", &path)?;
            }
        }
        let state_dir = layout.on_disk(&layout.state_dir());
        fs::create_dir_all(&state_dir).cannot("create", &state_dir)?;

        let (request, machine) = (self.invocation.request.clone(), self.invocation.environment.used());
        let asked = self.builds.iter().filter_map(|resolved| resolved.build.device_jobs).min();
        let file = NinjaFile {
            header: Record::new(&layout.source, &layout.out, request, machine).header(),
            graph: &graph,
            default: aliases::DEFAULT,
            state_dir: layout.state_dir().into(),
            device_jobs: asked.unwrap_or_else(machine::device_jobs),
            regenerate: words![this_program()?, "step", "regenerate"],
            watched: self.watched(&graph)?,
            required_version: required_ninja(&graph),
        };
        file.watched.iter().try_for_each(|path| dates::await_time_of(&layout.ninja_dir.join(path)))?;
        if stream_if_changed(&layout.ninja_file(), |out| file.write(out))? {
            self.prune(&graph);
        }
        Ok(())
    }

    fn watched(&self, graph: &Graph) -> Result<Vec<String>> {
        let layout = &self.invocation.layout;
        let manifests =
            self.invocation.workspace.packages.iter().map(|package| package.manifest.file.name.as_str());
        let lock = (self.provider.uses_lock() && layout.lock_file().exists()).then_some("hip.lock");
        let tools = self.builds.iter().flat_map(|resolved| &resolved.toolchain.watched);
        let sources = manifests.chain(lock).chain(tools.map(String::as_str)).map(RootPath::new);
        let sources = sources.chain(self.watched.iter().cloned());
        let mut watched: BTreeSet<String> = sources.map(|path| layout.for_ninja(&path).into()).collect();
        watched.extend(graph.files.keys().cloned().chain([this_program()?]));
        // A folder `test` and the target `test` would be one node. This spelling also follows a moved checkout.
        let apart = |path: String| match path == "test" || graph.aliases.contains_key(&path) {
            true => format!("/proc/self/cwd/{path}"),
            false => path,
        };
        Ok(watched.into_iter().map(apart).collect())
    }
}

fn this_program() -> Result<String> {
    let path = paths::text(&env::current_exe().cannot("find", Path::new("hipgen"))?)?;
    paths::check(&path).map(|()| path)
}

/// Marks a build's folder as hipgen's, which it must not do to a folder of the user's.
fn claim(folder: &Path, out: &str) -> Result<()> {
    let marker = folder.join(MARKER);
    let is_foreign = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".hipgen-");
    if !marker.exists()
        && fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(is_foreign))
        && !marker.exists()
    {
        return Err(Error::new(format!("`{}` holds files that hipgen did not write", folder.display()))
            .help("move it away, or build elsewhere with `-B DIR`"));
    }
    // With and without `-B build`, two ninja files would each trust outputs that the other wrote.
    let text =
        format!("`hipgen clean` removes this folder. Its build.ninja knows the one above as `{out}`.\n");
    if fs::read_to_string(&marker).is_ok_and(|old| old != text) {
        return Err(Error::new(format!("`{}` belongs to another `build.ninja`", folder.display()))
            .note("it was built both with `-B` and without")
            .help("run `hipgen clean` first, or give `-B` another folder"));
    }
    write_if_changed(&marker, text).map(drop).map_err(|error| error.help("build elsewhere with `-B DIR`"))
}

/// Before 1.13, ninja cuts a depfile's paths at these characters.
fn required_ninja(graph: &Graph) -> &'static str {
    let is_cut = |text: &String| text.bytes().any(|byte| matches!(byte, b'\'' | b'"' | b'&' | b'?'));
    let folders = graph.rules.iter().flat_map(|rule| &rule.args).filter_map(|arg| match arg {
        plan::graph::Arg::Text(text) if text.starts_with("-I") => Some(text),
        _ => None,
    });
    if graph.edges.iter().flat_map(|edge| &edge.inputs).chain(folders).any(is_cut) { "1.13" } else { "1.10" }
}
