//! What `python-module` and `python-abi` make of a library.

use super::super::source_list::SourceList;
use super::super::{Compile, Context, Kind, Language, Pch, SourceFile, Target, reached, settings};
use super::SitePackage;
use super::torch::TorchCheck;
use crate::base::error::Result;
use crate::base::paths::NinjaPath;
use crate::base::version;
use crate::catalog::libraries::{NANOBIND, PYBIND11, TORCH};
use crate::configure::python::Interpreter;
use crate::configure::scope::Scope;
use crate::manifest::{At, Table};

#[derive(Clone, Debug)]
pub struct PythonModule {
    /// As in `fastops._C`.
    pub name: String,
    /// Its file, from the folder that Python imports from.
    pub path: String,
    /// The first Python 3 whose stable ABI it keeps to, as in `11`.
    pub abi: Option<u32>,
    pub torch_check: Option<TorchCheck>,
}

/// Reads a library's keys, and adds what they and its dependencies need to its sources.
pub fn prepare(
    context: &Context,
    scope: &Scope,
    (defaults, own): (&[&Table], &[&Table]),
    targets: &[Target],
    list: &mut SourceList,
    target: &mut Target,
) -> Result<()> {
    let module = read(context, scope, defaults, own, target.kind)?;
    if target.kind != Kind::Module || list.sources.is_empty() {
        return Ok(());
    }

    let used = |name: &str| reached(targets, &target.deps).map(|(_, it)| it).find(|it| it.is_builtin(name));
    if let Some(module) = &module {
        let mut defines =
            Vec::from_iter(module.abi.map(|minor| format!("Py_LIMITED_API=0x03{minor:02X}0000")));
        if used(TORCH).is_some() {
            defines
                .push(format!("TORCH_EXTENSION_NAME={}", module.name.rsplit('.').next().unwrap_or_default()));
            defines.extend(module.abi.is_none().then(|| "TORCH_API_INCLUDE_EXTENSION_H".to_owned()));
        }

        // Their types are hidden, and GCC warns of every visible one that holds one.
        let hides = used(PYBIND11).or(used(NANOBIND)).is_some();
        for compile in &mut list.settings {
            compile.defines.splice(0..0, defines.clone());
            compile.host_flags.splice(0..0, hides.then(|| "-fvisibility=hidden".to_owned()));
        }
    }

    if let Some(nanobind) = used(NANOBIND) {
        add_nanobind(context, nanobind, list)?;
    }
    target.python_module = module.map(Box::new);
    Ok(())
}

/// Adds what follows from a module's file.
pub fn finish(context: &Context, targets: &[Target], target: &mut Target) -> Result<()> {
    let (Some(module), Some(output)) = (&target.python_module, target.output()) else { return Ok(()) };

    // A wheel only shortens the search path, so its folder of libraries is in it from the start.
    let top = NinjaPath::new(&output[..output.len() - module.path.len()]);
    let libraries = top.join(&PythonModule::library_folder(&context.workspace.manifest().about.name));

    let uses_torch = reached(targets, &target.deps).any(|(_, used)| used.is_builtin(TORCH));
    let check =
        if uses_torch { TorchCheck::new(context, &top, module, &target.settings()[0])? } else { None };

    target.link_mut().expect("a module is linked").run_dirs.push(libraries);
    target.python_module.as_mut().expect("it is one").torch_check = check;
    Ok(())
}

impl PythonModule {
    /// Where a project's wheel has the shared libraries that its modules need.
    pub fn library_folder(project: &str) -> String {
        format!("{project}.libs")
    }
}

fn read(
    context: &Context,
    scope: &Scope,
    defaults: &[&Table],
    own: &[&Table],
    kind: Kind,
) -> Result<Option<PythonModule>> {
    let layers = || defaults.iter().chain(own).rev().map(|layer| &layer.library);
    let Some(written) = layers().find_map(|keys| keys.python_module.as_ref()) else {
        let Some(abi) = own.iter().find_map(|layer| layer.library.python_abi.as_ref()) else {
            return Ok(None);
        };
        let error = scope.manifest.error(abi, "`python-abi` is for a Python module");
        return Err(error.help(r#"name the module, as in `python-module = "fastops._C"`"#));
    };

    let name = scope.text(written)?;
    let is_identifier = |part: &str| {
        part.starts_with(|first: char| !first.is_ascii_digit())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if !name.split('.').all(is_identifier) {
        let error = scope.manifest.error(written, format!("Python cannot import `{name}`"));
        return Err(error.help("write ASCII identifiers with dots between, as in `fastops._C`"));
    }

    let naming = own.iter().flat_map(|it| [&it.library.prefix, &it.library.suffix, &it.output.output_name]);
    let other_kind = if kind == Kind::Module { None } else { layers().find_map(|keys| keys.kind.as_ref()) };
    if let Some(other) = naming.flatten().next().or(other_kind) {
        let error =
            scope.manifest.error(other, "`python-module` decides the library's kind and its file's name");
        return Err(error.help("remove this key"));
    }

    let python = context.world.python()?;
    let abi = layers().find_map(|keys| keys.python_abi.as_ref());
    let abi = abi.map(|written| stable_abi(scope, written, &python)).transpose()?;
    let suffix = if abi.is_some() { ".abi3.so" } else { &python.suffix };
    Ok(Some(PythonModule { path: name.replace('.', "/") + suffix, name, abi, torch_check: None }))
}

fn stable_abi(scope: &Scope, written: &At<String>, python: &Interpreter) -> Result<u32> {
    let text = scope.text(written)?;
    let error = |message: String| scope.manifest.error(written, message);
    let Some((3, minor @ 2..=255)) = version::line(&text) else {
        let help = r#"write the oldest Python that the module is for, as in `"3.11"`"#;
        return Err(error(format!("Python `{text}` has no stable ABI")).help(help));
    };

    let Interpreter { program, version: (major, newest), .. } = python;
    if !python.has_stable_abi {
        let help = "remove `python-abi`, or name another Python with `--python`";
        return Err(error(format!("`{program}` loads no module of the stable ABI")).help(help));
    }
    if minor > *newest {
        return Err(error(format!(
            "the module is for Python {text} and later, and `{program}` is {major}.{newest}"
        ))
        .help("name a newer Python with `--python`, or lower `python-abi`"));
    }
    Ok(minor)
}

/// nanobind's library comes as sources, and is compiled for each module's ABI.
fn add_nanobind(context: &Context, nanobind: &Target, list: &mut SourceList) -> Result<()> {
    const SOURCE: &str = "nb_combined.cpp";
    let python = context.world.python()?;
    let path = SitePackage::find(context, &python, NANOBIND)?.folder("src")?.join(SOURCE);

    let mut compile = Compile { pch: Pch::Off, ..list.settings[0].clone() };
    settings::inherit(&nanobind.usage, &mut compile);
    compile.flags.extend(words!["-fno-strict-aliasing", "-ffunction-sections", "-fdata-sections", "-w"]);

    list.sources.push(SourceFile {
        path,
        identity: format!("{NANOBIND}/{SOURCE}"),
        language: Language::Cxx,
        settings: list.settings.len(),
        pch: None,
        preamble_bytes: 0,
    });
    list.settings.push(compile);
    Ok(())
}
