//! The rows of an `each`.

use itertools::Itertools;

use crate::base::error::{Error, Result};
use crate::base::limits::{self, Budget};
use crate::base::paths::{self, RootPath};
use crate::configure::scope::{Known, Scope};
use crate::configure::sources::Sources;
use crate::manifest::grammar::substitution;
use crate::manifest::{At, Each, Map, Shape, Value};

/// One repeat's names, as in `each.path`, and their values.
pub type Repeat = Vec<(String, Value)>;

/// Whether a table with this `if` has a repeat, as far as that shows without its rows.
pub fn may_exist(scope: &Scope, each: Option<&At<Each>>, condition: Option<&At<String>>) -> Result<bool> {
    if each.is_some() { scope.may_hold_for_some_row(condition) } else { scope.may_hold(condition) }
}

/// One empty row where there is no `each`.
pub fn rows(sources: &Sources, scope: &Scope, each: Option<&At<Each>>) -> Result<Vec<Repeat>> {
    let Some(each) = each else { return Ok(vec![Repeat::new()]) };
    let too_many = || {
        Error::new(format!("this `each` has more than {} combinations", limits::EACH_ROWS))
            .at(&scope.place(each))
            .help("list the combinations that you need, as a list of tables")
    };
    match &each.value {
        Shape::Scalar(_) => Err(Error::new("`each` is a table, or a list of tables")
            .at(&scope.place(each))
            .help(r#"write `each = { path = "samples/*.hip" }` or `each = { N = [1, 2] }`"#)),
        Shape::Array(tables) if tables.len() > limits::EACH_ROWS => Err(too_many()),
        Shape::Array(tables) => tables.iter().map(|table| listed(scope, table)).collect(),
        Shape::Table(table) => {
            let axes = table.iter().map(|(key, values)| axis(sources, scope, key, values));
            let axes = axes.collect::<Result<Vec<_>>>()?;
            let count = axes.iter().fold(1_usize, |count, axis| count.saturating_mul(axis.len()));
            if count > limits::EACH_ROWS {
                return Err(too_many());
            }

            let cost = |(name, value): &(String, Value)| Budget::cost([name]) + value.cost();
            let copies = |axis: &Vec<Repeat>| {
                axis.iter().flatten().map(cost).sum::<usize>() * (count / axis.len().max(1))
            };
            let copied = scope.build.budget.spend(axes.iter().map(copies).sum());
            copied.map_err(|error| error.at(&scope.place(each)))?;
            Ok(axes.into_iter().multi_cartesian_product().map(|parts| parts.concat()).collect())
        }
    }
}

fn listed(scope: &Scope, table: &Map<At<Value>>) -> Result<Repeat> {
    table.iter().map(|(key, value)| Ok((format!("each.{key}"), scope.value(value)?))).collect()
}

fn axis(sources: &Sources, scope: &Scope, key: &str, values: &At<Value>) -> Result<Vec<Repeat>> {
    if key != "path" {
        let expanded = scope.value(values)?;
        // Each value gets a copy of its name.
        scope.build.budget.spend(Budget::cost([key]) * expanded.items().len())?;
        return Ok(expanded
            .items()
            .iter()
            .map(|value| vec![(format!("each.{key}"), value.clone())])
            .collect());
    }

    if let Some(name) = substitution::names(&values.to_string()).find(|name| name.starts_with("gen.")) {
        return Err(Error::new("`each.path` cannot match generated files")
            .at(&scope.place(values).narrow(name))
            .help(format!(
                "list the same values as the generator's `each`, and write `${{{name}}}/…` in `sources`"
            )));
    }

    let mut files = Vec::new();
    for pattern in scope.path_value(values)?.items() {
        let pattern = pattern.to_string();
        // A dependency's folder cannot be read while payloads are chosen, so the glob stands for its matches.
        if !matches!(scope.known, Known::All(..))
            && substitution::names(&pattern).any(substitution::is_reference)
        {
            files.push(scope.dir.join(&pattern));
            continue;
        }

        let found = sources.glob(scope.dir, &pattern, &scope.build.budget);
        files.extend(found.map_err(|error| error.at(&scope.place(values)))?);
    }

    let package = sources.layout.root_dir().join(scope.dir);
    let describe = |file: RootPath| {
        let absolute = sources.layout.root_dir().join(&file);
        let path = paths::relative(&package, &absolute);
        let name = paths::file_name(&path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let dirname = paths::file_name(paths::parent(&absolute));
        [("path", &*path), ("dir", paths::parent(&path)), ("stem", stem), ("dirname", dirname)]
            .map(|(key, value)| (format!("each.{key}"), Value::Text(value.to_owned())))
            .to_vec()
    };
    Ok(files.into_iter().unique().map(describe).collect())
}
