//! The targets that one manifest declares, after `each` and `if`, and what their names refer to.

use indexmap::IndexMap;

use super::Context;
use crate::base::error::{Error, Place, Result, quoted};
use crate::base::limits;
use crate::configure::each::{self, Repeat};
use crate::manifest::{self, At, Generator, Table};

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Table(&'a Table),
    Generator(&'a Generator),
}

#[derive(Clone)]
pub struct Declared<'a> {
    pub package: usize,
    /// The first part of its full name, as in `lib`.
    pub section: &'static str,
    pub name: String,
    pub body: Body<'a>,
    pub locals: Repeat,
    pub place: Place,
}

/// By full name. A target whose `if` does not hold is that condition.
pub struct Declarations<'a>(pub IndexMap<String, std::result::Result<Declared<'a>, &'a At<String>>>);

impl<'a> Declarations<'a> {
    pub fn of(context: &Context<'a>, package: usize) -> Result<Self> {
        let manifest = &context.workspace.packages[package].manifest;
        let scope = context.scope(package, &[]);
        super::check_requirements(&scope)?;

        let mut all = Self(IndexMap::new());
        for (section, tables) in manifest.target_sections() {
            for (key, table) in tables {
                let (each, condition) = (table.existence.each.as_ref(), table.existence.condition.as_ref());
                if let Some(condition) = condition
                    && !each::may_exist(&scope, each, Some(condition))?
                {
                    // Another table may have made a target of this name.
                    all.0.entry(format!("{section}.{key}")).or_insert(Err(condition));
                    continue;
                }
                if each.is_some() && table.existence.name.is_none() {
                    return Err(manifest
                        .error(key, format!("`{section}.{key}` has `each` and no `name`"))
                        .help(r#"give each target its own, as in `name = "${each.stem}"`"#));
                }

                let written = table.existence.name.as_ref().unwrap_or(key);
                let place = manifest.place(written);
                for locals in each::rows(context.sources, &scope, each)? {
                    let scope = context.scope(package, &locals);
                    if let Some(condition) = condition
                        && !scope.may_hold(Some(condition))?
                    {
                        let name = scope.text(written).unwrap_or_else(|_| key.to_string());
                        all.0.entry(format!("{section}.{name}")).or_insert(Err(condition));
                        continue;
                    }

                    let name = scope.text(written)?;
                    manifest::check_name(&name).map_err(|error| error.at(&place))?;
                    all.add(Declared {
                        package,
                        section,
                        name,
                        body: Body::Table(table),
                        locals,
                        place: place.clone(),
                    })?;
                }
            }
        }

        for (key, generator) in &manifest.generate {
            let (name, body, place) = (key.to_string(), Body::Generator(generator), manifest.place(key));
            match &generator.condition {
                Some(condition) if !each::may_exist(&scope, generator.each.as_ref(), Some(condition))? => {
                    all.0.insert(format!("generate.{key}"), Err(condition));
                }
                _ => all.add(Declared {
                    package,
                    section: "generate",
                    name,
                    body,
                    locals: Repeat::new(),
                    place,
                })?,
            }
        }
        Ok(all)
    }

    /// The full name that `name` stands for: itself, or the one of that bare name in `sections`.
    pub fn find(&self, name: &str, sections: &[&str]) -> Result<Option<String>> {
        let bare = sections.iter().map(|section| format!("{section}.{name}"));
        let mut found: Vec<String> =
            bare.chain([name.to_owned()]).filter(|full| self.0.contains_key(full)).collect();
        if found.iter().any(|full| self.0[full].is_ok()) {
            found.retain(|full| self.0[full].is_ok());
        }
        match found.len() {
            0 | 1 => Ok(found.pop()),
            _ => Err(Error::new(format!("`{name}` names several targets"))
                .help(format!("write one of {}", quoted(found)))),
        }
    }

    /// The bare names in `sections`.
    pub fn names<'s>(&'s self, sections: &'s [&str]) -> impl Iterator<Item = &'s str> {
        let split = self.0.keys().filter_map(|full| full.split_once('.'));
        split.filter(|(section, _)| sections.contains(section)).map(|(_, name)| name)
    }

    fn add(&mut self, declared: Declared<'a>) -> Result<()> {
        let (full, place) = (format!("{}.{}", declared.section, declared.name), declared.place.clone());
        if self.0.len() >= limits::TARGETS {
            let error = limits::too_many_targets();
            return Err(error.at(&place).help("make fewer with `each`"));
        }
        match self.0.insert(full.clone(), Ok(declared)) {
            Some(Ok(_)) => Err(Error::new(format!("two targets are called `{full}`"))
                .at(&place)
                .help("put every value of `each` that differs into `name`")),
            _ => Ok(()),
        }
    }
}
