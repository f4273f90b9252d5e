//! The entries of `[dependencies]` that are not hipgen projects.

use super::{Context, settings};
use crate::base::error::Result;
use crate::base::paths::RootPath;
use crate::configure::toolchain::Usage;
use crate::manifest::Shape;

pub fn dependency(context: &Context, package: usize, name: &str) -> Result<Usage> {
    let scope = context.scope(package, &[]);
    let written = &scope.manifest.dependencies[name];
    let forms =
        r#"write `{ conda = "…" }`, `{ pkg-config = "…" }`, `{ path = "…" }`, or `include` and `libs`"#;
    let unsourced =
        || scope.manifest.error(written, format!("this does not say where `{name}` comes from")).help(forms);
    let Shape::Table(dependency) = &written.value else { return Err(unsourced()) };
    let module = dependency.pkg_config.as_ref();
    let mut usage = match (&dependency.conda, module) {
        (Some(spec), _) => {
            let found = context.externals.conda(name, spec, module.map(|module| module.as_str()));
            found.map_err(|error| error.at(&scope.place(written)))?
        }
        (None, Some(query)) => {
            let found = context.externals.pkg_config(&scope.text(query)?);
            let (usage, files) = found.map_err(|error| error.at(&scope.place(query)))?;
            files.iter().for_each(|file| context.watched.add(&RootPath::new(file)));
            usage
        }
        (None, None) if dependency.include.is_empty() && dependency.libs.is_empty() => {
            return Err(unsourced());
        }
        (None, None) => Usage::default(),
    };
    usage.mutable |= !dependency.include.is_empty();
    settings::folders(context, &scope, &dependency.include)?
        .into_iter()
        .for_each(|it| usage.add_system_include(it));
    usage.defines.extend(settings::defines(&scope, &dependency.defines)?);
    settings::add_libs(context, &scope, &dependency.libs, &dependency.lib_dirs, &mut usage)?;
    if module.is_none() && !usage.after_include.is_empty() {
        context.externals.find_on_machine(&mut usage);
    }
    Ok(usage)
}
