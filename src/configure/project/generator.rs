//! The runs of a `[generate.NAME]`.

use std::collections::BTreeMap;

use super::declare::Declared;
use super::{Context, GeneratorRun, Kind, Target, Work};
use crate::base::error::{Error, Place, Result};
use crate::base::paths::{self, NinjaPath};
use crate::base::recipe::Recipe;
use crate::configure::each;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::{At, Generator, Value};

/// The full names of the targets that the command refers to, as in `${bin.NAME}`.
pub fn tools(scope: &Scope, generator: &Generator) -> Vec<(String, Place)> {
    let names = |word: &At<String>| {
        let unescaped = word.replace("$${", "");
        let names = unescaped.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let is_target =
            |name: &&str| ["bin.", "lib.", "code-object.", "generate."].iter().any(|it| name.starts_with(it));
        names
            .filter(is_target)
            .map(|name| (name.to_owned(), scope.place(word).narrow(name)))
            .collect::<Vec<_>>()
    };
    generator.command.iter().flat_map(names).collect()
}

pub fn resolve(
    context: &Context,
    declared: &Declared,
    generator: &Generator,
    tools: &[&Target],
) -> Result<Target> {
    let folder = context.out(declared.package).join(&format!("gen/{}", declared.name));
    let wrong =
        |what: &str, help: &str| Error::new(format!("`generate.{}` {what}", declared.name)).help(help);
    if let Some(tool) = tools.iter().find(|tool| tool.products().next().is_none()) {
        return Err(wrong(
            &format!("needs `{}`, which makes no file in this build", tool.label),
            "add `if = \"gpu\"`",
        ));
    }

    let mut runs = Vec::new();
    for row in each::rows(context.sources, &context.scope(declared.package, &[]), generator.each.as_ref())? {
        let scope = context.scope(declared.package, &row);
        let outputs = outputs(&scope, generator, &folder)?;

        let mut inputs = Vec::new();
        for (pattern, place) in scope.items(&generator.inputs)? {
            let files = context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))?;
            inputs.extend(files.iter().map(|file| context.layout.for_ninja(file)));
        }

        let recipe = match (&generator.template, generator.command.is_empty(), outputs.len()) {
            (_, _, 0) => return Err(wrong("has no output", "name the file, as in `output = \"config.h\"`")),
            (Some(template), true, 1) => self::template(context, &scope, generator, template, &mut inputs)?,
            (Some(_), true, _) => {
                return Err(wrong("has one template and several outputs", "repeat it with `each`"));
            }
            (None, false, _) => command(context, &scope, generator, tools, &mut inputs, &outputs)?,
            _ => return Err(wrong("needs either `template` or `command`", "give it one of the two")),
        };
        runs.push(GeneratorRun { inputs, outputs, recipe });
    }

    let usage = Usage { include: vec![folder.clone()], ..Usage::default() };
    Ok(Target { kind: Kind::Generator, usage, work: Work::Generate { folder, runs }, ..Target::default() })
}

fn outputs(scope: &Scope, generator: &Generator, folder: &NinjaPath) -> Result<Vec<NinjaPath>> {
    let names = [scope.items(generator.output.as_slice())?, scope.items(&generator.outputs)?].concat();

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
    generator: &Generator,
    written: &At<String>,
    inputs: &mut Vec<NinjaPath>,
) -> Result<Recipe> {
    let found = context.glob(scope.dir, &scope.text(written)?).and_then(|files| match &files[..] {
        [file] => Ok(context.layout.for_ninja(file)),
        _ => Err(Error::new("this names several templates")
            .help("repeat the generator with `each = { path = … }`")),
    });
    let path = found.map_err(|error| error.at(&scope.place(written)))?;
    inputs.push(path.clone());

    let repeats = scope
        .locals
        .iter()
        .map(|(name, value)| (name.trim_start_matches("each.").to_owned(), value.to_string()));
    let mut vars: BTreeMap<String, String> = repeats.collect();
    for (name, value) in &generator.vars {
        vars.insert(name.to_string(), scope.value(value)?.to_string());
    }
    Ok(Recipe::Template { path: path.into(), vars })
}

fn command(
    context: &Context,
    scope: &Scope,
    generator: &Generator,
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

    let mut words = Scope { locals: &locals, ..*scope }.items(&generator.command)?;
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
