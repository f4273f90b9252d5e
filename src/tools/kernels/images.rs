//! Which built files hold machine code for GPUs, and which source each kernel in them is from.

use std::fs;
use std::io::Write;
use std::path::Path;

use itertools::Itertools;
use memchr::memmem;
use object::{Object, ObjectSection};
use tempfile::NamedTempFile;

use crate::base::error::{IoContext, Result};
use crate::configure::layout::Layout;
use crate::configure::project::Target;
use crate::driver::generation::Resolved;
use crate::plan::index::Index;

/// An ELF file for one GPU.
pub struct Image {
    pub arch: String,
    pub bytes: Vec<u8>,
}

impl Image {
    /// For a tool to read.
    pub fn to_file(&self) -> Result<NamedTempFile> {
        let write = || {
            let mut file = NamedTempFile::new()?;
            file.write_all(&self.bytes).map(|()| file)
        };
        write().cannot("create", Path::new("a temporary file"))
    }
}

/// One source of one target.
pub struct TargetSource<'a> {
    pub target: &'a str,
    pub source: &'a str,
    pub object: &'a str,
}

/// A bundle, an object or a linked file.
pub struct Holder<'a> {
    pub file: &'a str,
    pub target: &'a str,
    /// Its one source, or all the relocatable ones that were linked.
    units: Vec<TargetSource<'a>>,
    is_linked: bool,
}

/// Relocatable code has no machine code before its link. The linked files come last.
pub fn holders<'a>(index: &'a Index, resolved: &'a Resolved, targets: &[&'a Target]) -> Vec<Holder<'a>> {
    let (mut holders, mut linked) = (Vec::new(), Vec::new());
    for target in targets {
        for unit in units(index, target, false) {
            let file = bundle_of(index, unit.object).unwrap_or(unit.object);
            holders.push(Holder { file, target: &target.label, units: vec![unit], is_linked: false });
        }

        let members = device_link_of(resolved, target);
        if let (Some(file), [_, ..]) = (target.output(), &members[..]) {
            let units = members.iter().flat_map(|member| units(index, member, true)).collect();
            linked.push(Holder { file, target: &target.label, units, is_linked: true });
        }
    }
    holders.extend(linked);
    holders
}

/// The targets with relocatable code that none of them links.
pub fn unlinked(index: &Index, resolved: &Resolved, targets: &[&Target]) -> Vec<String> {
    let linked = targets.iter().flat_map(|it| device_link_of(resolved, it)).map(|it| &it.label).collect_vec();
    let others = targets.iter().filter(|it| !linked.contains(&&it.label));
    others.filter(|it| !units(index, it, true).is_empty()).map(|it| it.label.clone()).collect()
}

/// The targets whose relocatable code this one links.
fn device_link_of<'a>(resolved: &'a Resolved, target: &'a Target) -> Vec<&'a Target> {
    let Some(link) = target.link().filter(|link| !link.rdc_archs.is_empty()) else { return Vec::new() };
    [target].into_iter().chain(link.libraries.iter().map(|it| &resolved.project.targets[*it])).collect()
}

/// Each source with its last object, which is the one with the device code.
fn units<'a>(index: &'a Index, target: &'a Target, is_relocatable: bool) -> Vec<TargetSource<'a>> {
    let Some(output) = target.output() else { return Vec::new() };
    let objects = index.objects(output).into_iter().map(|(object, source)| (source, object)).into_group_map();

    let is_code_object = index.source_of(output).is_some();
    let sources = target.sources().iter().filter(|source| {
        source.language.has_device_code()
            && (target.settings()[source.settings].rdc && !is_code_object) == is_relocatable
    });
    let unit = |source: &'a str| {
        Some(TargetSource { target: &target.label, source, object: objects.get(source)?.last()? })
    };
    sources.filter_map(|source| unit(&source.path)).collect()
}

/// With LTO the object is bitcode, so the bundle that went into it is read where there is one.
fn bundle_of<'a>(index: &'a Index, object: &str) -> Option<&'a str> {
    let edge = index.maker(object)?;
    let inputs = edge.inputs.iter().chain(edge.more.iter().flat_map(|more| &more.implicit));
    inputs.map(String::as_str).find(|file| file.ends_with(".bundle") || file.ends_with(".fatbin"))
}

/// Each of a holder's sources, with the strings of its host code.
pub struct Owners<'a>(Vec<(&'a TargetSource<'a>, Option<Vec<u8>>)>);

impl Holder<'_> {
    pub fn owners(&self, layout: &Layout) -> Result<Owners<'_>> {
        let mut owners = Vec::new();
        for unit in &self.units {
            let strings = self.is_linked.then(|| strings(&layout.ninja_dir.join(unit.object))).transpose()?;
            owners.push((unit, strings));
        }
        Ok(Owners(owners))
    }
}

impl<'a> Owners<'a> {
    /// The source that defines a kernel registers it by name. One that only launches it does not.
    pub fn of(&self, symbol: &str) -> Option<&'a TargetSource<'a>> {
        let name = format!("{symbol}\0");
        let starts_string = |strings: &[u8], at: usize| at == 0 || !strings[at - 1].is_ascii_graphic();
        let has_it =
            |strings: &Vec<u8>| memmem::find_iter(strings, &name).any(|at| starts_string(strings, at));
        self.0.iter().find(|(_, strings)| strings.as_ref().is_none_or(has_it)).map(|(unit, _)| *unit)
    }
}

/// An object's constants, or all of it if it is bitcode.
fn strings(object: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(object).cannot("read", object)?;
    let Ok(file) = object::File::parse(&*bytes) else { return Ok(bytes) };
    let constants = file.sections().filter(|it| it.name().is_ok_and(|name| name.contains(".rodata")));
    Ok(constants.filter_map(|section| section.data().ok()).collect_vec().join(&0))
}

/// The bytes of a section, or all of a file that is no object.
pub fn device_code(file: &Path, section: &str) -> Result<Vec<u8>> {
    let bytes = fs::read(file).cannot("read", file)?;
    let Ok(object) = object::File::parse(&*bytes) else { return Ok(bytes) };
    Ok(object.section_by_name(section).and_then(|it| it.data().ok()).unwrap_or_default().to_vec())
}
