//! `hip.toml` as it was typed, with the place of each value.

mod branches;
mod dependency;
mod fixed;
mod generator;
pub mod grammar;
mod keys;
mod messages;
mod scalars;
mod sections;
mod table;
mod value;

use std::ops::Deref;
use std::sync::Arc;

use serde::Deserialize;
use toml::de::{DeTable, Deserializer};

pub use branches::Branches;
pub use dependency::{Cmake, Dependency};
pub use fixed::PROJECT_DIR;
pub use generator::Generator;
pub use sections::*;
pub use table::{Each, LinkKeys, ProfileKeys, Table, TestKeys};
pub use value::{At, List, Map, Shape, Value};

use crate::base::error::{Error, Place, Result, SourceText};
use crate::base::limits;

#[derive(Debug)]
pub struct Manifest {
    pub file: Arc<SourceText>,
    /// Its folder's absolute path.
    pub folder: String,
    pub about: About,
    pub warnings: Vec<Error>,
    document: Document,
}

impl Deref for Manifest {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.document
    }
}

impl Manifest {
    /// `name` is what messages call the file.
    pub fn from_bytes(name: &str, folder: &str, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() as u64 > limits::MANIFEST_BYTES {
            return Err(Error::new(format!("`{name}` is larger than {} MiB", limits::MANIFEST_BYTES >> 20))
                .help("name sources with globs, and repeat targets with `each`"));
        }
        let text = String::from_utf8(bytes).map_err(|cause| {
            Error::new(format!("`{name}` is not UTF-8: {cause}")).help("save it as UTF-8")
        })?;
        Self::parse(name, folder, text)
    }

    fn parse(name: &str, folder: &str, text: String) -> Result<Self> {
        let file = Arc::new(SourceText { name: name.to_owned(), text });
        let mut table = DeTable::parse(&file.text).map_err(|cause| messages::syntax_error(&cause, &file))?;
        keys::check_target_count(table.get_ref(), &file)?;
        scalars::check(table.get_ref(), &file)?;
        keys::check(table.get_ref(), &file)?;
        let warnings = fixed::expand(table.get_mut(), folder, &file);
        keys::group(table.get_mut());

        let mut document = Document::deserialize(Deserializer::from(table))
            .map_err(|cause| messages::type_error(&cause, &file))?;
        let about = document.project.take().ok_or_else(|| {
            Error::new(format!("`{name}` has no `[project]`"))
                .help("start it with `[project]` and `name = \"…\"`")
        })?;
        let manifest = Self { file, folder: folder.to_owned(), about, warnings, document };
        manifest.check_names()?;
        manifest.check_dependencies()?;
        manifest.check_generators()?;
        Ok(manifest)
    }

    pub fn place<T>(&self, at: &At<T>) -> Place {
        Place::new(&self.file, at.span.clone())
    }

    pub fn error<T>(&self, at: &At<T>, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.place(at))
    }

    /// The sections that hold targets, by the first part of their targets' full names.
    pub fn target_sections(&self) -> [(&'static str, &Map<Table>); 4] {
        [("bin", &self.bin), ("lib", &self.lib), ("test", &self.test), ("code-object", &self.code_object)]
    }

    pub fn version(&self) -> Result<Value> {
        let missing = || Error::new("the project has no version").help("add `version` to `[project]`");
        self.about.version.as_deref().cloned().ok_or_else(missing)
    }

    /// The `values` of an option, as `-D` spells them.
    pub fn allowed_values(&self, option: &str) -> Option<Vec<String>> {
        let Shape::Table(spec) = &self.options.get(option)?.value else { return None };
        Some(spec.values.as_ref()?.iter().map(Value::spelled).collect())
    }

    fn check_names(&self) -> Result<()> {
        let targets = self.target_sections().into_iter().flat_map(|(_, section)| section.keys());
        let others = self.generate.keys().chain(self.profile.keys()).chain(self.platform.keys());
        let mut names = targets.chain(others).chain(self.options.keys()).chain(self.dependencies.keys());
        names.try_for_each(|name| check_name(name).map_err(|error| error.at(&self.place(name))))?;
        // It names installed files, so it is one part of a path. Dots are usual in it.
        let name = &self.about.name;
        check_name(&name.replace('.', "-")).map_err(|_| invalid_name(name).at(&self.place(name)))
    }
}

pub fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.is_empty() || name.starts_with('-') || !name.chars().all(allowed) {
        return Err(invalid_name(name));
    }
    Ok(())
}

fn invalid_name(name: &str) -> Error {
    Error::new(format!("`{}` is not a valid name", name.escape_debug()))
        .help("use ASCII letters, digits, `_` and `-`, and do not start with `-`")
}

/// The JSON Schema of `hip.toml`.
pub fn schema() -> String {
    let settings = schemars::generate::SchemaSettings::draft07();
    let mut schema = settings.into_generator().into_root_schema_for::<Document>().to_value();
    for (section, keys) in &*keys::SECTIONS {
        let mut table = &mut schema["properties"][section];
        if *section != "defaults" {
            table = &mut table["additionalProperties"];
        }
        table["allOf"] =
            serde_json::json!([{"$ref": "#/definitions/Table"}, {"propertyNames": {"enum": keys}}]);
        table.as_object_mut().map(|table| table.shift_remove("$ref"));
    }
    format!("{schema:#}\n")
}
