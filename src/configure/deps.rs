//! The names in a target's `deps`. They choose the payloads to fetch, and later make the graph of targets.

use std::slice;

use crate::base::error::{Place, Result};
use crate::configure::scope::Scope;
use crate::manifest::{At, Shape, Table};

/// One item of a `deps` list that applies to a target.
pub struct DepEntry<'t> {
    text: &'t At<String>,
    pub is_public: bool,
    pub is_from_defaults: bool,
}

impl DepEntry<'_> {
    /// `scope` has the target's row of `each`. An option may expand to several names, or to none.
    pub fn names(&self, scope: &Scope) -> Result<impl Iterator<Item = (String, Place)>> {
        scope.nonempty_items(slice::from_ref(self.text))
    }

    pub fn differs_by_row(&self) -> bool {
        self.text.contains("${each.")
    }
}

/// Those of `[defaults]` and then the table's, under each `when` that may hold.
pub fn entries<'t>(scope: &Scope<'t>, table: &'t Table) -> Result<Vec<DepEntry<'t>>> {
    let mut entries = Vec::new();
    for (table, is_from_defaults) in [(&scope.manifest.defaults, true), (table, false)] {
        for layer in scope.layers(table)? {
            for (list, is_public) in [(&layer.public.deps, true), (&layer.deps, false)] {
                entries.extend(list.iter().map(|text| DepEntry { text, is_public, is_from_defaults }));
            }
        }
    }
    Ok(entries)
}

/// The names that an entry of `[dependencies]` has in its own `deps`.
pub fn of_entry(scope: &Scope, name: &str) -> Result<Vec<(String, Place)>> {
    let Some(Shape::Table(dependency)) = scope.manifest.dependencies.get(name).map(|entry| &entry.value)
    else {
        return Ok(Vec::new());
    };

    let mut names = Vec::new();
    for layer in scope.layers(dependency)? {
        names.extend(scope.nonempty_items(&layer.deps)?);
    }
    Ok(names)
}
