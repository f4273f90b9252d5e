//! The cells of `[matrix]`.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Build, Compiler, Selector, ToolchainKeys, lineage, manifest_accel, options, pins};
use crate::base::error::{Error, Place, Result};
use crate::base::glob;
use crate::base::limits::{self, Budget};
use crate::catalog::Pin;
use crate::manifest::grammar::accel::Platform;
use crate::manifest::{At, Exclusion, Manifest, Matrix, Value};

#[derive(Clone, Copy, PartialEq)]
enum Axis<'a> {
    Accel,
    Profile,
    Compiler,
    Option(&'a str),
    Payload(&'a str),
}

/// One value of one axis.
#[derive(Clone)]
struct AxisValue<'a> {
    axis: Axis<'a>,
    value: Value,
    place: Option<Place>,
}

/// Every cell, sorted by name. What no axis sets comes from the request and the manifest.
pub fn cells(selector: Selector) -> Result<Vec<Build>> {
    let manifest = selector.manifest;
    let Some(matrix) = &manifest.matrix else { return Ok(Vec::new()) };
    let accels = accelerators(selector, matrix)?;
    let axes = axes(manifest, matrix)?;
    for name in matrix.compiler.iter() {
        // Even where no cell is for NVIDIA.
        Compiler::parse(name).map_err(|error| error.at(&manifest.place(name)))?;
    }

    let count = axes.iter().fold(accels.len(), |count, axis| count.saturating_mul(axis.len()));
    if count > limits::MATRIX_CELLS {
        return Err(Error::new(format!("the matrix has more than {} cells", limits::MATRIX_CELLS))
            .at(axes.last().and_then(|axis| axis[0].place.as_ref()))
            .help("remove an axis or some values; `exclude` applies after this count"));
    }

    let copied = |(build, _): &(Build, _)| {
        let options = build.options.iter().map(|(name, value)| Budget::cost([name]) + value.cost());
        options.sum::<usize>() + Budget::cost(build.launcher.iter().chain(&build.accel.archs))
    };
    let longest = axes.iter().filter_map(|axis| axis.iter().map(|choice| choice.value.cost()).max());
    let cell = accels.iter().map(copied).max().unwrap_or(0) + longest.sum::<usize>();
    Budget::default().spend(cell * count)?;

    let all: Vec<&AxisValue> =
        accels.iter().flat_map(|(_, names)| names).chain(axes.iter().flatten()).collect();
    let exclusions = matrix.exclude.iter().map(|entry| exclusion(manifest, entry, &all));
    let exclusions = exclusions.collect::<Result<Vec<_>>>()?;

    let (mut cells, mut runner_keys) = (Vec::new(), HashSet::new());
    for (base, names) in &accels {
        let applies =
            |axis: &&Vec<AxisValue>| axis[0].axis != Axis::Compiler || *base.platform() == Platform::Nvidia;
        for row in axes.iter().filter(applies).multi_cartesian_product() {
            let has = |(axis, values): &(Axis, Vec<String>)| {
                let mut chosen = names.iter().chain(row.iter().copied());
                chosen.any(|choice| choice.axis == *axis && values.contains(&choice.value.spelled()))
            };

            let mut cell = base.clone();
            for choice in &row {
                apply(manifest, &mut cell, choice).map_err(|error| error.at(choice.place.as_ref()))?;
            }

            let keys = [cell.name.clone()].into_iter().chain(names.iter().map(|name| name.value.to_string()));
            cell.runner = keys.clone().find_map(|key| matrix.runners.get(key.as_str()).cloned());
            runner_keys.extend(keys);
            if !exclusions.iter().any(|entry| entry.iter().all(has)) {
                cells.push(cell);
            }
        }
    }

    if let Some(key) = matrix.runners.keys().find(|key| !runner_keys.contains(key.as_str())) {
        let error = manifest.error(key, format!("`{key}` names no accelerator or cell of the matrix"));
        return Err(error.suggest(key, runner_keys.iter().sorted()));
    }
    if cells.is_empty() {
        let place = matrix.exclude.iter().find_map(|entry| entry.accel.as_ref().or(entry.profile.as_ref()));
        return Err(Error::new("`exclude` leaves no cell")
            .at(place.map(|at| manifest.place(at)).as_ref())
            .help("remove or narrow an entry"));
    }

    cells.sort_by(|a, b| a.name.cmp(&b.name));
    match cells.iter().tuple_windows().find(|(a, b)| a.name == b.name) {
        Some((_, twin)) => Err(Error::new(format!("two cells are called `{}`", twin.name))
            .at(repeated(&axes).or(twin.accel_place.as_ref()))
            .help("remove a repeated value, or rename an accelerator")),
        None => Ok(cells),
    }
}

/// The first value that its axis already has.
fn repeated<'a>(axes: &'a [Vec<AxisValue>]) -> Option<&'a Place> {
    let mut repeats =
        axes.iter().flat_map(|axis| axis.iter().duplicates_by(|choice| choice.value.to_string()));
    repeats.next()?.place.as_ref()
}

/// The cells that `--cell` and `--all-cells` ask for.
pub(super) fn choose(selector: Selector) -> Result<Vec<Build>> {
    let Selector { manifest, request, .. } = selector;
    let mut cells = cells(selector)?;
    let Some(matrix) = manifest.matrix.as_ref() else {
        return Err(Error::new("the manifest has no matrix cells").help("add a `[matrix]` table").usage());
    };

    let on_axis = |define: &String| matrix.options.contains_key(define.split('=').next().unwrap_or(""));
    let clashes = [
        ("--accel", request.accel.is_some()),
        ("--profile", request.profile.is_some() && !matrix.profile.is_empty()),
        ("--compiler", request.compiler.is_some() && !matrix.compiler.is_empty()),
        ("-D", request.define.iter().any(on_axis)),
    ];
    if let Some((flag, _)) = clashes.iter().find(|(_, clashes)| *clashes) {
        return Err(Error::new(format!("`{flag}` would change what a cell's name stands for"))
            .help("choose cells with `--cell GLOB`; `hipgen matrix` lists them")
            .usage());
    }

    let mut globs = Vec::new();
    for pattern in &request.cell {
        let glob = glob::for_names(pattern).map_err(Error::usage)?;
        if !cells.iter().any(|cell| glob.is_match(&cell.name)) {
            let names = cells.iter().map(|cell| &cell.name);
            return Err(Error::new(format!("no cell matches `{pattern}`")).suggest(pattern, names).usage());
        }
        globs.push(glob);
    }
    cells.retain(|cell| request.all_cells || globs.iter().any(|glob| glob.is_match(&cell.name)));
    Ok(cells)
}

/// One build for each platform of each accelerator, with the names that it answers to.
fn accelerators<'a>(selector: Selector, matrix: &Matrix) -> Result<Vec<(Build, Vec<AxisValue<'a>>)>> {
    let manifest = selector.manifest;
    let mut written: Vec<_> = matrix.accel.iter().map(|(name, accel)| (Some(name), Some(accel))).collect();
    if written.is_empty() {
        written.push((None, manifest.build.accel.as_ref()));
    }

    let mut builds = Vec::new();
    for (name, accel) in written {
        let (accels, place) = manifest_accel(manifest, accel)?;
        for accel in &accels {
            let platform = accel.platform.name();
            let names = match name {
                None => vec![platform.to_owned()],
                Some(name) if accels.len() > 1 => vec![format!("{name}-{platform}"), name.to_string()],
                Some(name) => vec![name.to_string()],
            };
            let mut build = selector.build(accel.clone(), place.clone())?;
            build.name = name_part(&names[0]);
            let choice = |name| AxisValue { axis: Axis::Accel, value: Value::Text(name), place: None };
            builds.push((build, names.into_iter().map(choice).collect()));
        }
    }
    Ok(builds)
}

fn axes<'a>(manifest: &Manifest, matrix: &'a Matrix) -> Result<Vec<Vec<AxisValue<'a>>>> {
    let mut axes = Vec::new();
    for (axis, list) in [(Axis::Profile, &matrix.profile), (Axis::Compiler, &matrix.compiler)] {
        let choice = |at: &At<String>| AxisValue {
            axis,
            value: Value::Text(at.to_string()),
            place: Some(manifest.place(at)),
        };
        axes.extend((!list.is_empty()).then(|| list.iter().map(choice).collect()));
    }

    matrix.payloads.keys().try_for_each(|name| pins::check_name(manifest, name))?;
    let options = matrix.options.iter().map(|(name, values)| (Axis::Option(name), values));
    for (axis, values) in
        options.chain(matrix.payloads.iter().map(|(name, values)| (Axis::Payload(name), values)))
    {
        if values.items().is_empty() {
            return Err(manifest
                .error(values, "this axis has no values")
                .help("add one, or remove the axis"));
        }
        let choice =
            |value: &Value| AxisValue { axis, value: value.clone(), place: Some(manifest.place(values)) };
        axes.push(values.items().iter().map(choice).collect());
    }
    Ok(axes)
}

fn apply(manifest: &Manifest, cell: &mut Build, choice: &AxisValue) -> Result<()> {
    let mut part = choice.value.to_string();
    match choice.axis {
        Axis::Accel => {}
        Axis::Profile => cell.lineage = lineage(manifest, &part, choice.place.clone())?,
        Axis::Compiler => {
            cell.compiler = Compiler::parse(&part)?;
            cell.host_compiler = ToolchainKeys::new(manifest, cell.platform()).host_compiler(cell.compiler);
        }
        Axis::Option(name) => {
            options::set(manifest, &mut cell.options, name, choice.value.clone())?;
            if let Value::Bool(on) = cell.options[name] {
                part = if on { name.to_owned() } else { format!("no-{name}") };
            }
        }
        Axis::Payload(name) => {
            let pin =
                pins::checked(name, Pin::Version(part.clone())).map_err(|error| error.at(&choice.place))?;
            cell.pins.insert(name.to_owned(), (pin, choice.place.clone()));
            part = format!("{name}{part}");
        }
    }
    cell.name = format!("{}-{}", cell.name, name_part(&part));
    Ok(())
}

/// A cell's name is also a folder, a ninja target and a glob that matches only itself.
fn name_part(text: &str) -> String {
    let keep = |at: usize, c: char| c.is_ascii_alphanumeric() || (at > 0 && matches!(c, '-' | '.' | '+'));
    let part: String = text.char_indices().map(|(at, c)| if keep(at, c) { c } else { '_' }).collect();
    if part.is_empty() { "_".to_owned() } else { part }
}

/// The values that an entry of `exclude` asks of each axis.
fn exclusion<'a>(
    manifest: &Manifest,
    entry: &'a Exclusion,
    all: &[&AxisValue],
) -> Result<Vec<(Axis<'a>, Vec<String>)>> {
    let fixed =
        [(Axis::Accel, &entry.accel), (Axis::Profile, &entry.profile), (Axis::Compiler, &entry.compiler)];
    let fixed = fixed.into_iter().filter_map(|(axis, values)| Some((axis, values.as_ref()?)));
    let options = entry.options.iter().map(|(name, values)| (Axis::Option(name), values));
    let payloads = entry.payloads.iter().map(|(name, values)| (Axis::Payload(name), values));

    let check = |(axis, values): (Axis<'a>, &At<Value>)| {
        let known: Vec<String> =
            all.iter().filter(|it| it.axis == axis).map(|it| it.value.spelled()).collect();
        let wanted: Vec<String> = values.items().iter().map(Value::spelled).collect();
        match wanted.iter().find(|value| !known.contains(value)) {
            Some(odd) => {
                Err(manifest.error(values, format!("no cell has `{odd}` on this axis")).suggest(odd, known))
            }
            None => Ok((axis, wanted)),
        }
    };
    fixed.chain(options).chain(payloads).map(check).collect()
}
