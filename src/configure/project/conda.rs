//! What a conda package gives to its users.

use std::path::Path;

use itertools::Itertools;

use super::Context;
use super::pkg_config::{self, PackagePrefix};
use crate::base::error::{Error, Result, quoted};
use crate::base::paths::{self, NinjaPath};
use crate::catalog::{self, languages::is_header};
use crate::configure::toolchain::Usage;
use crate::configure::workspace::Workspace;
use crate::manifest::{Branches, Dependency, Manifest, Shape};

/// The payload of a package's conda dependency. It is named for the package too where an earlier one means
/// something else by that name.
pub fn payload(workspace: &Workspace, package: usize, name: &str) -> String {
    fn spec<'m>(manifest: &'m Manifest, name: &str) -> Option<&'m str> {
        let Shape::Table(dependency) = &manifest.dependencies.get(name)?.value else { return None };
        dependency.conda.as_ref().map(|spec| spec.as_str())
    }

    let manifest = &workspace.packages[package].manifest;
    let first = workspace.packages.iter().find_map(|package| spec(&package.manifest, name));
    if first == spec(manifest, name) {
        return catalog::conda_payload(name);
    }
    catalog::conda_payload(&format!("{}.{name}", manifest.about.name))
}

pub fn folder<'c>(context: &Context<'c>, package: usize, name: &str) -> Result<&'c str> {
    context.toolchain.payload_dir(&payload(context.workspace, package, name)).ok_or_else(|| {
        Error::new(format!("`{name}` is not fetched, since nothing in this build uses it"))
            .help(format!("write `deps = [\"{name}\"]` in a target"))
    })
}

/// By its `.pc` file if it has one, and else by its folders. `layers` are the entry's.
pub fn usage(context: &Context, package: usize, name: &str, layers: &[&Dependency]) -> Result<Usage> {
    let scope = context.scope(package, &[]);
    let folder = folder(context, package, name)?;
    let read =
        |file: &str| Some(String::from_utf8_lossy(&context.world.read(Path::new(file)).ok()?).into_owned());
    let prefix = PackagePrefix { folder, read: &read };

    let spec = layers[0].conda.as_ref().map_or("", |spec| spec.trim());
    let title = spec.split([' ', '=', '<', '>', '!', '~', '[']).next().unwrap_or(spec);
    let chosen = layers[0].pkg_config.as_ref().map(|module| scope.text(module)).transpose()?;
    let candidates = chosen.as_deref().map_or_else(|| vec![name, title], |module| vec![module]);
    let mut module =
        candidates.iter().find_map(|candidate| prefix.module(candidate).transpose()).transpose()?;

    let mut roots = vec![".".to_owned()];
    if module.is_none() {
        let own = OwnFiles::of(context, name, title, folder);
        if let Some(chosen) = &chosen {
            let error =
                Error::new(format!("`{title}` has no `{chosen}.pc`")).suggest(chosen, own.modules(&read));
            return Err(error.or_help("or remove `pkg-config`, and give `libs`"));
        }

        if layers.iter().all(|layer| layer.libs.is_none()) {
            module = own
                .only_module(scope.manifest, &read)?
                .map(|only| prefix.module(&only))
                .transpose()?
                .flatten();
        }
        if !layers[0].has_headers() {
            match own.further_root() {
                Ok(root) => roots.extend(root),
                Err(_) if module.is_some() => {}
                Err(warning) => {
                    context.warnings.push(warning.at(&scope.place(&scope.manifest.dependencies[name])))
                }
            }
        }
    }

    let mut usage =
        Usage { prefix: Some(folder.to_owned()), ..pkg_config::usage(module.unwrap_or_default()) };
    for root in roots.iter().map(|root| NinjaPath::new(folder).join(root)) {
        usage.system_include.push(root.join("include"));
        if root.as_str() == folder || context.world.is_folder(Path::new(root.join("lib").as_str())) {
            usage.lib_dirs.push(root.join("lib"));
        }
    }
    Ok(usage)
}

/// Those of the package itself. Its folder also holds all that it needs.
struct OwnFiles<'a> {
    /// The entry's name, and the package's.
    entry: &'a str,
    title: &'a str,
    folder: &'a str,
    files: Vec<String>,
}

impl<'a> OwnFiles<'a> {
    fn of(context: &Context, entry: &'a str, title: &'a str, folder: &'a str) -> Self {
        // An offline build must still work after `gc` has removed the package's file.
        let files = context.world.conda_files(folder).unwrap_or_else(|cause| {
            let warning =
                Error::new(format!("hipgen cannot tell which `.pc` file and headers are those of `{title}`"));
            context.warnings.push(warning.note(cause.message()).help("run `hipgen` once with the network"));
            Vec::new()
        });
        Self { entry, title, folder, files }
    }

    /// A file under a second name counts once.
    fn modules(&self, read: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
        let is_listed = |file: &&String| ["lib/pkgconfig", "share/pkgconfig"].contains(&paths::parent(file));
        let files = self.files.iter().filter(is_listed).filter(|file| file.ends_with(".pc")).sorted();
        let distinct = files.unique_by(|file| read(&paths::join(self.folder, file)));
        distinct.map(|file| paths::file_name(file).trim_end_matches(".pc").to_owned()).collect()
    }

    fn only_module(
        &self,
        manifest: &Manifest,
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<String>> {
        let mut modules = self.modules(read);
        match &modules[..] {
            [] | [_] => Ok(modules.pop()),
            _ if self.is_linked_by(manifest) => Ok(None),
            [first, ..] => Err(Error::new(format!("`{}` has several `.pc` files", self.title))
                .note(format!("they are {}", quoted(&modules)))
                .help(format!("choose one by adding `pkg-config = \"{first}\"` to the entry"))
                .help("or name its libraries in `libs`; `libs = []` takes its headers alone")),
        }
    }

    /// Whether the manifest has made its choice elsewhere, by naming one of the package's libraries.
    fn is_linked_by(&self, manifest: &Manifest) -> bool {
        let targets = manifest.target_sections().into_iter().flat_map(|(_, section)| section.values());
        let tables = targets.chain([&manifest.defaults]).chain(manifest.profile.values());
        let tables = tables.flat_map(|table| [vec![table], table.branches()].concat());
        let of_targets = tables.flat_map(|it| [&it.link.libs, &it.link.link_flags, &it.public.link_flags]);
        let of_entries =
            manifest.dependency_tables().flat_map(|(_, it)| it.libs.iter().chain([&it.link_flags]));

        let words =
            of_targets.chain(of_entries).flat_map(|list| list.iter()).flat_map(|word| word.split(','));
        let mut files = words.map(|word| word.trim_start_matches("-l")).flat_map(|name| {
            [format!("lib/lib{name}.so"), format!("lib/lib{name}.a"), name.replacen(':', "lib/", 1)]
        });
        files.any(|file| self.files.contains(&file))
    }

    /// The folder that holds its `include`, where that is not the top. The error names the folders to choose from.
    fn further_root(&self) -> Result<Option<String>> {
        let has = |folder: &str| self.files.iter().any(|file| file.starts_with(folder));
        if has("include/") {
            return Ok(None);
        }

        let headers = self.files.iter().filter(|file| is_header(file));
        let roots =
            headers.clone().filter_map(|file| Some(file.split_once("/include/")?.0)).unique().collect_vec();
        let folders = match roots[..] {
            [only] => return Ok(Some(only.to_owned())),
            // A tool's headers are its own business.
            _ if has("bin/") => Vec::new(),
            [] => headers
                .map(|file| paths::parent(file).to_owned())
                .min_set_by_key(|it| it.matches('/').count()),
            _ => roots.iter().map(|root| format!("{root}/include")).collect(),
        };

        let folders = folders.into_iter().unique().take(8).collect_vec();
        let Some(first) = folders.first() else { return Ok(None) };
        Err(Error::new(format!("the headers of `{}` are not in its `include`", self.title))
            .note(format!("it has some in {}", quoted(&folders)))
            .help(format!("add `include = [\"${{dep.{}}}/{first}\"]` to the entry", self.entry)))
    }
}

#[cfg(test)]
mod tests {
    use crate::base::error::Result;
    use crate::fake::{FakeProject, Generated};

    /// The package needs zlib, and each `NAME.pc` links `NAME`.
    fn using(keys: &str, files: &[&str]) -> Result<Generated> {
        let manifest =
            format!("bin.app = {{ sources = 'a.c', deps = 'x' }}\ndependencies.x.conda = 'pack'\n{keys}");
        let mut project = FakeProject::new(&manifest).files(&["a.c"]);
        project.world.of_other_packages = words!["lib/pkgconfig/zlib.pc", "include/zlib.h"];

        for file in [files, &["lib/pkgconfig/zlib.pc", "include/zlib.h"]].concat() {
            let name = file.rsplit('/').next().unwrap().trim_end_matches(".pc");
            project = project.file(&format!("/store/x/{file}"), &format!("Libs: -l{name}"));
        }
        project.generate()
    }

    #[test]
    fn the_only_pc_file_is_used_unless_the_entry_has_libs() {
        let link = |keys: &str| using(keys, &["share/pkgconfig/odd-1.pc"]).unwrap().edges("bin/app");
        assert!(link("").contains("-lodd-1") && !link("").contains("-lzlib"));
        assert!(!link("dependencies.x.libs = ['m']").contains("-lodd-1"));
    }

    #[test]
    fn several_need_a_choice() {
        let files = ["lib/pkgconfig/one.pc", "lib/pkgconfig/two.pc", "lib/libtwo.so"];
        assert_eq!(using("", &files).err().unwrap().notes(), ["they are `one`, `two`"]);

        for choice in
            ["dependencies.x.pkg-config = 'two'", "dependencies.x.libs = []", "defaults.libs = 'two'"]
        {
            assert!(!using(choice, &files).unwrap().edges("bin/app").contains("-lone"), "{choice}");
        }
    }

    #[test]
    fn headers_outside_include_are_found_or_named() {
        let found = using("", &["targets/t/include/a.h", "targets/t/lib/liba.so"]).unwrap();
        assert!(
            found.edges("a.c.o").contains("-isystem /store/x/targets/t/include") && found.warnings.is_empty()
        );
        assert!(found.edges("bin/app").contains("-L/store/x/targets/t/lib"));

        let files = ["opt/x/a.h", "opt/x/detail/b.h"];
        let line = r#"include = ["${dep.x}/opt/x"]"#;
        assert_eq!(using("", &files).unwrap().warnings[0].helps(), [format!("add `{line}` to the entry")]);

        let named = using(&format!("dependencies.x.{line}"), &files).unwrap();
        assert!(named.edges("a.c.o").contains("-isystem /store/x/opt/x") && named.warnings.is_empty());
    }
}
