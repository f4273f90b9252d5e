//! How a `[test.NAME]` is run.

use std::time::Duration;

use regex::bytes::RegexBuilder;

use super::{Context, Test};
use crate::base::error::{Error, Result};
use crate::base::paths::NinjaPath;
use crate::configure::scope::Scope;
use crate::manifest::{At, List, Table, TestKeys};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

pub fn resolve(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    program: NinjaPath,
    has_device_code: bool,
) -> Result<Test> {
    let layers: Vec<&TestKeys> = layers.iter().map(|layer| &layer.test).collect();
    let last =
        |key: fn(&TestKeys) -> &Option<At<String>>| layers.iter().rev().find_map(|layer| key(layer).as_ref());
    let all = |key: fn(&TestKeys) -> &List| -> Result<Vec<String>> {
        let items = layers.iter().map(|layer| scope.items(key(layer))).collect::<Result<Vec<_>>>()?;
        Ok(items.into_iter().flatten().map(|(item, _)| item).collect())
    };

    let regex = |written: &At<String>| {
        RegexBuilder::new(&scope.text(written)?).multi_line(true).build().map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::new(format!("this is not a regular expression: {cause}"))
                .at(&scope.place(written))
                .help("put `\\` before a literal `(`, `[`, `*` or `+`, in a string with single quotes")
        })
    };
    let timeout = |seconds: &At<f64>| {
        Duration::try_from_secs_f64(**seconds)
            .ok()
            .filter(|time| !time.is_zero() && time.as_secs() < 1 << 30)
            .ok_or_else(|| {
                Error::new("this is not a time limit")
                    .at(&scope.place(seconds))
                    .help("write seconds, above 0")
            })
    };

    let mut env = Vec::new();
    for (name, value) in layers.iter().flat_map(|layer| &layer.env) {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(Error::new("this is not a variable's name")
                .at(&scope.place(name))
                .help("write `NAME = \"value\"`"));
        }
        env.push((name.to_string(), scope.value(value)?.to_string()));
    }

    let cwd = last(|layer| &layer.cwd).map(|cwd| scope.text(cwd)).transpose()?.unwrap_or_default();
    Ok(Test {
        program,
        args: all(|layer| &layer.args)?,
        launcher: all(|layer| &layer.launcher)?,
        env,
        cwd: context.layout.for_ninja(&scope.dir.join(&cwd)),
        timeout: layers
            .iter()
            .rev()
            .find_map(|layer| layer.timeout.as_ref())
            .map_or(Ok(DEFAULT_TIMEOUT), timeout)?,
        pass: last(|layer| &layer.pass).map(regex).transpose()?,
        fail: last(|layer| &layer.fail).map(regex).transpose()?,
        gpu: layers.iter().rev().find_map(|layer| layer.gpu).unwrap_or(has_device_code),
    })
}
