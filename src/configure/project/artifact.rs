//! Names a target's file, and links it or passes its libraries on to whatever does.

use super::declare::Declared;
use super::link::{self, Subject};
use super::profile::Profile;
use super::source_list::SourceList;
use super::{Artifact, Compiled, Context, Kind, Link, Target, generated_code, output, settings};
use crate::base::error::Result;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::Table;

pub struct Maker<'a> {
    pub context: &'a Context<'a>,
    pub profile: &'a Profile,
    /// Those that the target may depend on.
    pub targets: &'a [Target],
    pub scope: &'a Scope<'a>,
    /// The layers of `[defaults]`.
    pub defaults: &'a [&'a Table],
    /// The target's own layers.
    pub own: &'a [&'a Table],
}

impl Maker<'_> {
    pub fn compiled(&self, declared: &Declared, list: SourceList, target: &mut Target) -> Result<Compiled> {
        if target.kind == Kind::CodeObject {
            output::check_code_object(self.context, &list.sources)?;
        }
        let layers = [self.defaults, self.own].concat();
        let output = output::name(self.context, declared, self.scope, &layers, target)?;

        let mut objects = list.objects.clone();
        let artifact = match target.kind {
            Kind::CodeObject => Artifact::CodeObject,
            Kind::Static => {
                self.pass_on(&list, target)?;
                Artifact::Archive
            }
            _ => {
                let mut link = Link { symlink: output.symlink, ..self.link(&list, target)? };
                objects = generated_code::objects(self.context, self.targets, &list.objects, &mut link);
                Artifact::Linked(Box::new(link))
            }
        };

        let SourceList { sources, settings, order_only, .. } = list;
        Ok(Compiled { sources, objects, settings, order_only, output: output.file, artifact })
    }

    /// A library that is not linked leaves its link settings to its users.
    pub fn pass_on(&self, list: &SourceList, target: &mut Target) -> Result<()> {
        let defaults = self.link_settings(self.defaults)?;
        if defaults != Usage::default() {
            target.link_defaults = Some(Box::new(defaults));
        }

        let Usage { link_flags, libs, lib_dirs, has_foreign_libs, .. } = self.own_link_settings(list)?;
        target.usage =
            Usage { link_flags, libs, lib_dirs, has_foreign_libs, ..std::mem::take(&mut target.usage) };
        Ok(())
    }

    fn link(&self, list: &SourceList, target: &mut Target) -> Result<Link> {
        let (defaults, own) = (self.link_settings(self.defaults)?, self.own_link_settings(list)?);
        for layer in self.own {
            target.usage.link_flags.extend(self.scope.link_flags(&layer.public.link_flags)?);
        }

        let subject = Subject {
            // A Python module shares the GPU's runtime with the other modules of its process.
            is_shared: target.kind == Kind::Shared || target.python_module.is_some(),
            deps: &target.deps,
            sources: &list.sources,
            settings: &list.settings,
            order_only: &list.order_only,
            common: vec![&self.profile.link, &defaults],
            own: Some(&own),
        };
        let link = link::resolve(self.context, self.targets, &subject);

        let libraries = link.libraries.iter().flat_map(|index| self.targets[*index].output());
        self.scope.spend(libraries.chain(&link.line.lib_dirs))?;
        self.scope.spend(link.line.flags.iter().chain(&link.line.libs))?;
        Ok(link)
    }

    /// Generators' archives come first, since the libraries that are written serve them.
    fn own_link_settings(&self, list: &SourceList) -> Result<Usage> {
        let mut usage = self.link_settings(self.own)?;
        usage.libs.splice(0..0, list.archives.iter().map(String::from));
        Ok(usage)
    }

    fn link_settings(&self, layers: &[&Table]) -> Result<Usage> {
        let mut usage = Usage::default();
        for layer in layers {
            settings::apply_link(self.context, self.scope, &layer.link, &mut usage)?;
            usage.link_flags.extend(self.scope.link_flags(&layer.public.link_flags)?);
        }
        Ok(usage)
    }
}
