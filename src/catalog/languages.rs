//! The languages of sources: a row for each.

use crate::base::paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    C,
    Cxx,
    Hip,
    Cuda,
    Assembly,
    PreprocessedAssembly,
}

/// The languages of one family share a compiler driver, a standard and a runtime library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    C,
    Cxx,
    Assembly,
}

pub struct Row {
    pub language: Language,
    /// As clang's `-x` and progress lines say it.
    pub name: &'static str,
    pub family: Family,
    /// Whether the platform's back end compiles it, for the host and for each GPU.
    pub has_device_code: bool,
    /// What `sources` takes for it.
    pub extensions: &'static [&'static str],
    /// What a generator's outputs are compiled for, where no list of sources names them.
    pub generated_extensions: &'static [&'static str],
}

/// In the order of `Language`.
pub const LANGUAGES: &[Row] = &[
    Row {
        language: Language::C,
        name: "c",
        family: Family::C,
        has_device_code: false,
        extensions: &["c"],
        generated_extensions: &["c"],
    },
    Row {
        language: Language::Cxx,
        name: "c++",
        family: Family::Cxx,
        has_device_code: false,
        extensions: &["cpp", "cc", "cxx"],
        generated_extensions: &["cpp", "cc", "cxx"],
    },
    Row {
        language: Language::Hip,
        name: "hip",
        family: Family::Cxx,
        has_device_code: true,
        extensions: &["hip"],
        generated_extensions: &["hip", "cu"],
    },
    Row {
        language: Language::Cuda,
        name: "cuda",
        family: Family::Cxx,
        has_device_code: true,
        extensions: &["cu"],
        generated_extensions: &[],
    },
    Row {
        language: Language::Assembly,
        name: "assembler",
        family: Family::Assembly,
        has_device_code: false,
        extensions: &["s"],
        generated_extensions: &[],
    },
    Row {
        language: Language::PreprocessedAssembly,
        name: "assembler-with-cpp",
        family: Family::Assembly,
        has_device_code: false,
        extensions: &["S"],
        generated_extensions: &[],
    },
];

const HEADER_EXTENSIONS: &[&str] =
    &["h", "hh", "hpp", "hxx", "h++", "cuh", "hiph", "inc", "inl", "ipp", "tpp", "tcc", "def"];

const FORTRAN_EXTENSIONS: &[&str] = &["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "cuf"];

impl Language {
    /// The language that a file's name implies.
    pub fn of_file(path: &str) -> Option<Self> {
        let extension = paths::extension(path);
        LANGUAGES.iter().find(|row| row.extensions.contains(&extension)).map(|row| row.language)
    }

    /// The language of a generator's output that no list of sources names.
    pub fn of_generated_file(path: &str) -> Option<Self> {
        let extension = paths::extension(path);
        let row = LANGUAGES.iter().find(|row| row.generated_extensions.contains(&extension));
        row.map(|row| row.language)
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn family(self) -> Family {
        self.row().family
    }

    pub fn has_device_code(self) -> bool {
        self.row().has_device_code
    }

    fn row(self) -> &'static Row {
        &LANGUAGES[self as usize]
    }
}

pub fn is_header(path: &str) -> bool {
    HEADER_EXTENSIONS.contains(&paths::extension(path))
}

pub fn is_fortran(path: &str) -> bool {
    FORTRAN_EXTENSIONS.contains(&paths::extension(path).to_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_in_its_place_and_has_extensions_of_its_own() {
        for row in LANGUAGES {
            assert_eq!(row.language.row().language, row.language);
            for file in row.extensions.iter().map(|extension| format!("a.{extension}")) {
                assert_eq!(Language::of_file(&file), Some(row.language));
                assert!(!is_header(&file));
            }
        }
    }
}
