//! What describes a distribution: its core metadata, and the other files of its `.dist-info`.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use toml::Spanned;
use walkdir::WalkDir;

use super::pyproject::{self, Person, ProjectTable, Pyproject, Text, read_text};
use super::version::{normalize, normalize_name};
use super::{packages, syntax};
use crate::base::error::{Error, Result};
use crate::base::glob;
use crate::base::paths;
use crate::manifest::Manifest;
use crate::tools::install::{Staged, Staging};

/// What `dynamic` can take from `hip.toml`.
const DYNAMIC: [&str; 2] = ["version", "description"];
const DEFAULT_LICENSE_FILES: &str = "{LICEN[CS]E,COPYING,NOTICE}*";

pub struct Distribution {
    /// The folder of `pyproject.toml`.
    pub folder: PathBuf,
    /// As files spell them.
    pub name: String,
    pub version: String,
    /// The folders and files of Python that it holds.
    pub packages: Vec<PathBuf>,
    /// The text of `METADATA`.
    pub metadata: String,
    /// The readme and the licences, from `folder`.
    pub named_files: Vec<String>,
    entry_points: String,
    license_files: Vec<String>,
}

impl Distribution {
    /// `hip.toml` gives what is `dynamic`, and everything if `pyproject.toml` has no `[project]`.
    pub fn read(folder: &Path, manifest: &Manifest) -> Result<Self> {
        let pyproject = Pyproject::read(folder)?;
        let empty = ProjectTable::default();
        let project = pyproject.project.as_ref().unwrap_or(&empty);
        let reader = Reader { folder, manifest, pyproject: &pyproject, project };
        reader.check_dynamic()?;
        syntax::check(&pyproject, project)?;

        let (name, normal_name) = reader.name()?;
        let (version, license_files) = (reader.version()?, reader.license_files()?);
        Ok(Self {
            folder: folder.to_owned(),
            name: normal_name.replace('-', "_"),
            packages: packages::read(folder, &pyproject)?,
            metadata: reader.metadata(&name, &version, &license_files)?,
            named_files: reader.text_files().chain(license_files.clone()).collect(),
            entry_points: reader.entry_points(),
            version,
            license_files,
        })
    }

    /// How the names of its files start.
    pub fn stem(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    pub fn dist_info_name(&self) -> String {
        format!("{}.dist-info", self.stem())
    }

    /// The files of that folder which need no build.
    pub fn dist_info(&self) -> Result<Staging> {
        let (mut staging, folder) = (Staging::default(), PathBuf::from(self.dist_info_name()));
        staging.add(folder.join("METADATA"), Staged::Text(self.metadata.clone()))?;
        if !self.entry_points.is_empty() {
            staging.add(folder.join("entry_points.txt"), Staged::Text(self.entry_points.clone()))?;
        }
        for file in &self.license_files {
            staging.add(folder.join("licenses").join(file), Staged::Copy(self.folder.join(file)))?;
        }
        Ok(staging)
    }
}

struct Reader<'a> {
    folder: &'a Path,
    manifest: &'a Manifest,
    pyproject: &'a Pyproject,
    project: &'a ProjectTable,
}

impl Reader<'_> {
    fn error<T>(&self, at: &Spanned<T>, message: String) -> Error {
        self.pyproject.error(at, message)
    }

    fn is_dynamic(&self, key: &str) -> bool {
        self.pyproject.project.is_none() || self.project.dynamic.iter().any(|name| name.get_ref() == key)
    }

    fn check_dynamic(&self) -> Result<()> {
        let is_written = [self.project.version.is_some(), self.project.description.is_some()];
        for key in &self.project.dynamic {
            match DYNAMIC.iter().position(|name| name == key.get_ref()) {
                None => {
                    let error = self.error(key, format!("`hip.toml` has no `{key}` to give"));
                    return Err(error.help("write it under `[project]`, and take it out of `dynamic`"));
                }
                Some(index) if is_written[index] => {
                    return Err(self
                        .error(key, format!("`{key}` is both written and dynamic"))
                        .help("remove one"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// As it was written, and in its normal form.
    fn name(&self) -> Result<(String, String)> {
        let own = &self.manifest.about.name;
        let (name, place) = match &self.project.name {
            Some(name) => (name.to_string(), self.pyproject.place(name.span())),
            None => (own.to_string(), self.manifest.place(own)),
        };
        let normal = normalize_name(&name).ok_or_else(|| {
            Error::new(format!("`{name}` cannot name a Python distribution"))
                .at(&place)
                .help("use ASCII letters and digits, with `-`, `_` or `.` between them")
        })?;
        Ok((name, normal))
    }

    fn version(&self) -> Result<String> {
        let (text, place) = match (&self.project.version, &self.manifest.about.version) {
            (Some(version), _) => (version.to_string(), self.pyproject.place(version.span())),
            (None, Some(own)) if self.is_dynamic("version") => {
                (own.value.to_string(), self.manifest.place(own))
            }
            _ => {
                return Err(Error::new("the distribution has no version")
                    .help(format!("write `version` under `[project]` in `{}`", pyproject::FILE))
                    .help(r#"or write `dynamic = ["version"]` there, and `version` in `hip.toml`"#));
            }
        };
        normalize(&text).ok_or_else(|| {
            let error = Error::new(format!("`{text}` is not a version that Python takes")).at(&place);
            error.help("write one such as `1.2.0`, `1.2.0rc1` or `1.2.0+rocm7`")
        })
    }

    /// A file or folder that is named from that of `pyproject.toml`, and that an sdist has too.
    fn path<T>(&self, at: &Spanned<T>, written: &str) -> Result<PathBuf> {
        let inside =
            paths::inside(".", written).map_err(|error| error.at(&self.pyproject.place(at.span())))?;
        let path = self.folder.join(&inside);
        if inside == "." || !path.exists() {
            let help = format!("name a file or folder below that of `{}`", pyproject::FILE);
            return Err(self.error(at, format!("there is no `{written}`")).help(help));
        }
        Ok(path)
    }

    /// The files that `readme` and `license` name.
    fn text_files(&self) -> impl Iterator<Item = String> {
        let readme = match self.project.readme.as_ref().map(Spanned::get_ref) {
            Some(Text::Plain(file) | Text::File { file, .. }) => Some(file),
            _ => None,
        };
        let license = match self.project.license.as_ref().map(Spanned::get_ref) {
            Some(Text::File { file, .. }) => Some(file),
            _ => None,
        };
        readme.into_iter().chain(license).map(|file| paths::join(".", file))
    }

    fn license_files(&self) -> Result<Vec<String>> {
        let Some(patterns) = &self.project.license_files else { return self.glob(DEFAULT_LICENSE_FILES) };

        let mut files = Vec::new();
        for pattern in patterns {
            let found =
                self.glob(pattern.get_ref()).map_err(|it| it.at(&self.pyproject.place(pattern.span())))?;
            if found.is_empty() {
                return Err(self
                    .error(pattern, format!("no file matches `{pattern}`"))
                    .help("remove this entry"));
            }
            files.extend(found);
        }
        Ok(files.into_iter().unique().collect())
    }

    fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        let pattern = paths::join(".", pattern);
        let matcher = glob::for_paths(&pattern, &pattern)?;

        let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
        let entries = WalkDir::new(self.folder).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
        let is_wanted = |name: &OsStr| !super::is_litter(name) || pattern.split('/').any(|part| name == part);
        let entries = entries.filter_entry(|entry| is_wanted(entry.file_name())).flatten();
        let files = entries.filter(|entry| matcher.is_match(entry.relative_path()) && entry.path().is_file());
        files.map(|file| paths::text(file.relative_path())).collect()
    }

    /// Its text and its media type.
    fn readme(&self, readme: &Spanned<Text>) -> Result<(String, String)> {
        let (text, file, content_type) = match readme.get_ref() {
            Text::Plain(file) => (read_text(&self.path(readme, file)?)?, file.as_str(), &None),
            Text::File { file, content_type } => {
                (read_text(&self.path(readme, file)?)?, &**file, content_type)
            }
            Text::Inline { text, content_type } => (text.clone(), "", content_type),
        };
        let implied = match paths::extension(file).to_lowercase().as_str() {
            "md" => "text/markdown",
            "rst" => "text/x-rst",
            _ => "text/plain",
        };
        Ok((text, content_type.as_deref().unwrap_or(implied).to_owned()))
    }

    fn metadata(&self, name: &str, version: &str, license_files: &[String]) -> Result<String> {
        let project = self.project;
        let mut fields = Fields::default();
        let names_imports = !project.import_names.is_empty() || !project.import_namespaces.is_empty();
        fields.add("Metadata-Version", [if names_imports { "2.5" } else { "2.4" }]);
        fields.add("Name", [name]);
        fields.add("Version", [version]);

        let own = if self.is_dynamic("description") { &self.manifest.about.description } else { &None };
        fields
            .add("Summary", project.description.iter().chain(own).map(|it| it.split_whitespace().join(" ")));
        fields.add("Keywords", [project.keywords.join(",")]);
        fields.add_people("Author", &project.authors);
        fields.add_people("Maintainer", &project.maintainers);

        if let Some(license) = &project.license {
            match license.get_ref() {
                Text::Plain(expression) => fields.add("License-Expression", [expression]),
                Text::File { file, .. } => fields.add("License", [read_text(&self.path(license, file)?)?]),
                Text::Inline { text, .. } => fields.add("License", [text]),
            }
        }
        fields.add("License-File", license_files);
        fields.add("Classifier", &project.classifiers);
        fields.add("Project-URL", project.urls.iter().map(|(label, url)| format!("{label}, {url}")));
        fields.add("Import-Name", &project.import_names);
        fields.add("Import-Namespace", &project.import_namespaces);

        fields.add("Requires-Python", project.requires_python.iter().map(Spanned::get_ref));
        fields.add("Requires-Dist", project.dependencies.iter().map(Spanned::get_ref));
        for (extra, requirements) in &project.optional_dependencies {
            let extra = normalize_name(extra).ok_or_else(|| {
                Error::new(format!("`{extra}`, in `optional-dependencies`, cannot name an extra"))
                    .help("use ASCII letters and digits, with `-` between them")
            })?;
            fields.add("Provides-Extra", [&extra]);
            fields.add("Requires-Dist", requirements.iter().map(|it| of_extra(it.get_ref(), &extra)));
        }

        let Some(readme) = &project.readme else { return Ok(fields.0) };
        let (text, content_type) = self.readme(readme)?;
        fields.add("Description-Content-Type", [content_type]);
        Ok(format!("{}\n{text}", fields.0))
    }

    fn entry_points(&self) -> String {
        let ProjectTable { scripts, gui_scripts, entry_points, .. } = self.project;
        let further = entry_points.iter().map(|(group, entries)| section(group.get_ref(), entries));
        [section("console_scripts", scripts), section("gui_scripts", gui_scripts)]
            .into_iter()
            .chain(further)
            .collect()
    }
}

/// One group of `entry_points.txt`, or nothing if it is empty.
fn section(group: &str, entries: &IndexMap<String, impl Display>) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let lines = entries.iter().map(|(name, object)| format!("{name} = {object}")).join("\n");
    format!("[{group}]\n{lines}\n\n")
}

/// Headers in the form of an email's.
#[derive(Default)]
struct Fields(String);

impl Fields {
    /// One for each value that is not empty.
    fn add<S: AsRef<str>>(&mut self, name: &str, values: impl IntoIterator<Item = S>) {
        for value in values.into_iter().filter(|value| !value.as_ref().trim().is_empty()) {
            self.0 += &format!("{name}: {}\n", value.as_ref().trim().lines().join("\n        "));
        }
    }

    fn add_people(&mut self, role: &str, people: &[Person]) {
        let mut names = people.iter().filter(|it| it.email.is_none()).filter_map(|it| it.name.as_ref());
        self.add(role, [names.join(", ")]);

        let address = |Person { name, email }: &Person| {
            let email = email.as_ref()?;
            Some(match name {
                Some(name) if name.contains(|c| r#"()<>[]:;@\,.""#.contains(c)) => {
                    format!("\"{}\" <{email}>", name.replace('\\', r"\\").replace('"', r#"\""#))
                }
                Some(name) => format!("{name} <{email}>"),
                None => email.clone(),
            })
        };
        self.add(&format!("{role}-email"), [people.iter().filter_map(address).join(", ")]);
    }
}

/// The requirement, where it holds only for that extra.
fn of_extra(requirement: &str, extra: &str) -> String {
    // A URL may hold a `;`, so a space comes before the one that ends it.
    let has_url = requirement.split(';').next().is_some_and(|start| start.contains('@'));
    match requirement.split_once(if has_url { " ;" } else { ";" }) {
        Some((package, marker)) => {
            format!(r#"{} ; ({}) and extra == "{extra}""#, package.trim(), marker.trim())
        }
        None => format!(r#"{requirement} ; extra == "{extra}""#),
    }
}
