//! The runs of a `[generate.NAME]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::declare::Declared;
use super::{Context, GeneratorRun, Kind, Target, Work};
use crate::base::error::{Error, Place, Result, SourceText};
use crate::base::paths::{self, NinjaPath};
use crate::base::recipe::Recipe;
use crate::base::{template, words};
use crate::catalog::languages::{Language, is_header};
use crate::configure::each;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::grammar::substitution;
use crate::manifest::{At, Generator, Value};

/// How much of a template is checked at generation.
const CHECKED_BYTES: u64 = 16 << 20;

/// A generator's keys for one row of its `each`, after `when`. Lists append, and the last of any other value wins.
struct GeneratorKeys<'g>(Vec<&'g Generator>);

impl<'g> GeneratorKeys<'g> {
    fn last(&self, key: fn(&Generator) -> &Option<At<String>>) -> Option<&'g At<String>> {
        self.0.iter().rev().find_map(|layer| key(layer).as_ref())
    }

    fn all(&self, key: fn(&Generator) -> &[At<String>]) -> Vec<At<String>> {
        self.0.iter().flat_map(|layer| key(layer)).cloned().collect()
    }
}

/// The full names of the targets that the command refers to, as in `${bin.NAME}`.
pub fn tools(scope: &Scope, generator: &Generator) -> Result<Vec<(String, Place)>> {
    let is_target =
        |name: &&str| ["bin.", "lib.", "code-object.", "generate."].iter().any(|it| name.starts_with(it));

    let mut tools = Vec::new();
    for word in GeneratorKeys(scope.layers_for_some_row(generator)?).all(|layer| &layer.command) {
        let names = substitution::names(&word).filter(is_target);
        tools.extend(names.map(|name| (name.to_owned(), scope.place(&word).narrow(name))));
    }
    Ok(tools)
}

/// `named` are the generators whose folders it names.
pub fn resolve(
    context: &Context,
    declared: &Declared,
    generator: &Generator,
    tools: &[&Target],
    named: &[&Target],
) -> Result<Target> {
    let folder = context.generator_folder(declared.package, &declared.name);
    let wrong =
        |what: &str, help: &str| Error::new(format!("`generate.{}` {what}", declared.name)).help(help);
    if let Some(tool) = tools.iter().find(|tool| tool.products().next().is_none()) {
        return Err(wrong(
            &format!("needs `{}`, which makes no file in this build", tool.label),
            "add `if = \"gpu\"`",
        ));
    }

    let (awaited, upstream) = awaited(named);
    let mut runs = Vec::new();
    for row in each::rows(context.sources, &context.scope(declared.package, &[]), generator.each.as_ref())? {
        let scope = context.scope(declared.package, &row);
        if !scope.may_hold(generator.condition.as_ref())? {
            continue;
        }
        let keys = GeneratorKeys(scope.layers(generator)?);
        let outputs = outputs(&scope, &keys, &folder)?;

        let mut inputs = Vec::new();
        for (pattern, place) in scope.path_items(&keys.all(|layer| &layer.inputs))? {
            let files = context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))?;
            inputs.extend(files.iter().map(|file| context.layout.for_ninja(file)));
        }

        let words = keys.all(|layer| &layer.command);
        let recipe = match (keys.last(|layer| &layer.template), words.is_empty(), &outputs[..]) {
            (_, _, []) => return Err(wrong("has no output", "name the file, as in `output = \"config.h\"`")),
            (Some(written), true, [output]) => {
                template(context, &scope, &keys, written, &mut inputs, output)?
            }
            (Some(_), true, _) => {
                return Err(wrong("has one template and several outputs", "repeat it with `each`"));
            }
            (None, false, _) => command(context, &scope, &words, tools, &mut inputs, &outputs)?,
            _ => return Err(wrong("needs either `template` or `command`", "give it one of the two")),
        };

        scope.spend(&awaited)?;
        inputs.extend_from_slice(&awaited);
        runs.push(GeneratorRun { inputs, outputs, recipe, upstream: upstream.clone() });
    }

    context.add_generated(&folder, runs.iter().flat_map(|run| &run.outputs));
    let usage = Usage { include: vec![folder.clone()], ..Usage::default() };
    Ok(Target { kind: Kind::Generator, usage, work: Work::Generate { folder, runs }, ..Target::default() })
}

/// The files to wait for, and a digest of the commands among `named`. A command may change more in its folder than
/// its outputs, as a Fortran compiler does, so whatever runs it again must run the folder's readers again.
fn awaited(named: &[&Target]) -> (Vec<NinjaPath>, Option<String>) {
    let runs = named.iter().flat_map(|other| other.generator_runs());
    let commands = runs.filter(|run| matches!(run.recipe, Recipe::Command { .. })).collect_vec();

    let products = named.iter().flat_map(|other| other.products());
    let files = products.chain(commands.iter().flat_map(|run| &run.inputs)).unique().cloned().collect();
    let describe = |run: &&GeneratorRun| {
        serde_json::json!([
            run.recipe,
            words::fingerprint(run.inputs.iter().map(|it| it.as_str())),
            run.upstream
        ])
        .to_string()
    };
    (files, (!commands.is_empty()).then(|| words::fingerprint(commands.iter().map(describe))))
}

fn outputs(scope: &Scope, keys: &GeneratorKeys, folder: &NinjaPath) -> Result<Vec<NinjaPath>> {
    let single = keys.last(|layer| &layer.output).cloned();
    let names = [scope.items(single.as_slice())?, scope.items(&keys.all(|layer| &layer.outputs))?].concat();

    let mut outputs = Vec::new();
    for (name, place) in names {
        let path = NinjaPath::new(paths::inside(folder, &name).map_err(|error| error.at(&place))?);
        if path == *folder {
            return Err(Error::new("an output needs a name").at(&place).help("write the file's name"));
        }
        outputs.push(path);
    }
    Ok(outputs)
}

fn template(
    context: &Context,
    scope: &Scope,
    keys: &GeneratorKeys,
    written: &At<String>,
    inputs: &mut Vec<NinjaPath>,
    output: &str,
) -> Result<Recipe> {
    let found = context.glob(scope.dir, &scope.path_text(written)?).and_then(|files| match &files[..] {
        [file] => Ok(file.clone()),
        _ => Err(Error::new("this names several templates")
            .help("repeat the generator with `each = { path = … }`")),
    });
    let file = found.map_err(|error| error.at(&scope.place(written)))?;
    let path = context.layout.for_ninja(&file);
    inputs.push(path.clone());

    let repeats = scope
        .locals
        .iter()
        .map(|(name, value)| (name.trim_start_matches("each.").to_owned(), value.to_string()));
    let mut vars: BTreeMap<String, String> = repeats.collect();
    for (name, value) in keys.0.iter().flat_map(|layer| &layer.vars) {
        vars.insert(name.to_string(), scope.value(value)?.to_string());
    }

    // The step reports a template that cannot be read, and checks one that is generated.
    let on_disk = context.layout.absolute(&path);
    let is_source = context.split_generated(&file).is_none();
    if is_source && let Ok(bytes) = context.world.read_at_most(on_disk.as_path(), CHECKED_BYTES) {
        let text =
            Arc::new(SourceText { name: file.into(), text: String::from_utf8_lossy(&bytes).into_owned() });
        template::fill(&text, &vars)?;

        let is_code = is_header(output) || Language::of_generated_file(output).is_some();
        template::unexpanded(&text, &vars, is_code).into_iter().for_each(|it| context.warnings.push(it));
    }

    let is_executable = is_source && context.world.is_executable(on_disk.as_path());
    Ok(Recipe::Template { path: path.into(), vars, is_executable })
}

fn command(
    context: &Context,
    scope: &Scope,
    written: &[At<String>],
    tools: &[&Target],
    inputs: &mut Vec<NinjaPath>,
    outputs: &[NinjaPath],
) -> Result<Recipe> {
    let layout = context.layout;
    let cwd = layout.for_ninja(scope.dir);
    let absolute_cwd = layout.absolute(&cwd);
    let from_cwd = |path: &NinjaPath| {
        if path.starts_with('/') {
            return Value::Text(path.into());
        }
        Value::Text(paths::relative(&absolute_cwd, &layout.absolute(path)))
    };

    let mut locals = scope.locals.to_vec();
    locals.push(("inputs".to_owned(), Value::List(inputs.iter().map(from_cwd).collect())));
    locals.push(("outputs".to_owned(), Value::List(outputs.iter().map(from_cwd).collect())));
    for tool in tools {
        let files = tool.output().into_iter().chain(tool.generated_files().map(|(file, _)| file));
        locals.push((paths::file_name(&tool.label).to_owned(), Value::List(files.map(from_cwd).collect())));
        inputs.extend(tool.products().cloned());
    }

    if written.iter().any(|word| substitution::names(word).any(|name| name == "compiler.cxx")) {
        inputs.push(NinjaPath::new(&context.toolchain.host.cxx[0]));
    }

    let mut words = Scope { locals: &locals, ..*scope }.items(written)?;
    let Some((program, place)) = words.first_mut() else {
        return Err(Error::new("this command is empty").help("start it with a program"));
    };

    let path = cwd.join(program);
    let is_path = program.contains('/');
    if inputs.iter().any(|input| layout.absolute(input) == layout.absolute(&path)) {
        if !is_path {
            program.insert_str(0, "./");
        }
    } else {
        let explain =
            |error: Error| error.at(&*place).note("`command` is a list of words, run with no shell");
        let found = context.world.program(program, absolute_cwd.as_path()).map_err(explain)?;
        if is_path {
            inputs.push(path);
        } else {
            *program = found;
        }
    }

    Ok(Recipe::Command { cwd: cwd.into(), argv: words.into_iter().map(|(word, _)| word).collect() })
}
