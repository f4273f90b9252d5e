//! The runs of a `[generate.NAME]`.

use std::collections::BTreeMap;

use super::declare::Declared;
use super::{Context, Generated, Kind, Recipe, Target, each};
use crate::base::error::{Error, Place, Result};
use crate::base::paths;
use crate::configure::scope::Scope;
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
    let folder = format!("{}/gen/{}", context.out(declared.package), declared.name);
    let wrong =
        |what: &str, help: &str| Error::new(format!("`generate.{}` {what}", declared.name)).help(help);
    if let Some(tool) = tools.iter().find(|tool| tool.products().next().is_none()) {
        return Err(wrong(
            &format!("needs `{}`, which makes no file in this build", tool.label),
            "add `if = \"gpu\"`",
        ));
    }
    let mut target = Target { kind: Kind::Generator, ..Target::default() };
    for row in each::rows(context, &context.scope(declared.package, &[]), generator.each.as_ref())? {
        let scope = context.scope(declared.package, &row);
        let mut outputs = Vec::new();
        for (name, place) in
            [scope.items(generator.output.as_slice())?, scope.items(&generator.outputs)?].concat()
        {
            let named = paths::inside(&folder, &name).and_then(|path| match path == folder {
                true => Err(Error::new("an output needs a name").help("write the file's name")),
                false => Ok(path),
            });
            outputs.push(named.map_err(|error| error.at(&place))?);
        }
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
        target.generated.push(Generated { inputs, outputs, recipe });
    }
    target.usage.include.push(folder);
    Ok(target)
}

fn template(
    context: &Context,
    scope: &Scope,
    generator: &Generator,
    written: &At<String>,
    inputs: &mut Vec<String>,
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
    Ok(Recipe::Template { path, vars })
}

fn command(
    context: &Context,
    scope: &Scope,
    generator: &Generator,
    tools: &[&Target],
    inputs: &mut Vec<String>,
    outputs: &[String],
) -> Result<Recipe> {
    let cwd = context.layout.for_ninja(scope.dir);
    let from_cwd = |path: &String| match path.starts_with('/') {
        true => Value::Text(path.clone()),
        false => Value::Text(paths::relative(&context.layout.absolute(&cwd), &context.layout.absolute(path))),
    };
    let mut locals = scope.locals.to_vec();
    locals.push(("inputs".to_owned(), Value::List(inputs.iter().map(from_cwd).collect())));
    locals.push(("outputs".to_owned(), Value::List(outputs.iter().map(from_cwd).collect())));
    for tool in tools {
        let files = tool.output.iter().chain(tool.generated.iter().flat_map(|step| &step.outputs));
        locals.push((paths::file_name(&tool.label).to_owned(), Value::List(files.map(from_cwd).collect())));
        inputs.extend(tool.products().cloned());
    }
    let mut words = Scope { locals: &locals, ..*scope }.items(&generator.command)?;
    let Some((program, place)) = words.first_mut() else {
        return Err(Error::new("this command is empty").help("start it with a program"));
    };
    let path = paths::join(&cwd, program);
    if inputs.iter().any(|input| context.layout.absolute(input) == context.layout.absolute(&path)) {
        *program = if program.contains('/') { program.clone() } else { format!("./{program}") };
    } else {
        let folder = context.layout.absolute(&cwd);
        let found = context.world.program(program, folder.as_ref());
        let found = found
            .map_err(|error| error.at(&*place).note("`command` is a list of words, run with no shell"))?;
        match program.contains('/') {
            true => inputs.push(path),
            false => *program = found,
        }
    }
    Ok(Recipe::Command { cwd, argv: words.into_iter().map(|(word, _)| word).collect() })
}
