//! What the words of a link's command make the linker read.

use itertools::Itertools;

use crate::base::paths;

/// The options of ld and lld whose value is a file to read. Each takes one dash or two.
const READERS: [&str; 8] = [
    "T",
    "script",
    "version-script",
    "dynamic-list",
    "export-dynamic-symbol-list",
    "retain-symbols-file",
    "symbol-ordering-file",
    "call-graph-ordering-file",
];

/// Those whose value looks like a library, and is only a name.
const NAMERS: [&str; 8] = ["soname", "h", "exclude-libs", "filter", "F", "auxiliary", "f", "o"];

/// A word alone may be the value of an option that writes, such as `-Map`, so its extension decides.
const INPUT_EXTENSIONS: [&str; 5] = ["o", "a", "so", "ld", "lds"];

/// The C and C++ libraries, which must be the ones whose headers the compiler read.
const STANDARD_LIBRARIES: [&str; 10] =
    ["m", "c", "dl", "rt", "pthread", "util", "resolv", "stdc++", "gcc", "gcc_s"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkerInput<'a> {
    /// `-L`, which serves every library of the command.
    Folder(&'a str),
    Library(NamedLibrary<'a>),
    File(&'a str),
}

/// A `-lNAME` or `-l:FILE`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NamedLibrary<'a> {
    pub name: &'a str,
    /// Whether `-Bstatic` or its like is in force.
    pub is_static: bool,
}

impl NamedLibrary<'_> {
    /// The first file that a linker tries in `folders` and that `exists`.
    pub fn find<F: AsRef<str>>(
        &self,
        folders: impl IntoIterator<Item = F>,
        mut exists: impl FnMut(&str) -> bool,
    ) -> Option<String> {
        let names = self.file_names();
        folders.into_iter().find_map(|folder| {
            names.iter().map(|name| paths::join(folder.as_ref(), name)).find(|file| exists(file))
        })
    }

    pub fn is_standard(&self) -> bool {
        let stem = match self.name.strip_prefix(":lib") {
            Some(file) => file.split('.').next().unwrap_or(file),
            None => self.name,
        };
        STANDARD_LIBRARIES.contains(&stem)
    }

    fn file_names(&self) -> Vec<String> {
        let Self { name, is_static } = self;
        match name.strip_prefix(':') {
            Some(exact) => words![exact],
            None if *is_static => words![format!("lib{name}.a")],
            None => words![format!("lib{name}.so"), format!("lib{name}.a")],
        }
    }
}

/// What a compiler's words name for the linker, each with the position of its word.
pub fn inputs(words: &[String]) -> Vec<(usize, LinkerInput<'_>)> {
    let for_linker = words.iter().enumerate().filter(|(_, word)| *word != "-Xlinker");
    let mut args = for_linker.flat_map(|(position, word)| {
        let whole = word.strip_prefix("--for-linker=").unwrap_or(word);
        let parts = word.strip_prefix("-Wl,").map_or_else(|| vec![whole], |it| it.split(',').collect());
        parts.into_iter().map(move |part| (position, part))
    });

    // The compiler hands this on ahead of everything else.
    let mut is_static = words.iter().any(|word| word == "-static" || word == "-static-pie");
    let mut pushed = Vec::new();
    let mut reads_any_file = false;
    let mut found = Vec::new();
    while let Some((position, arg)) = args.next() {
        let option = arg.trim_start_matches('-');
        let mut next = || args.next().map(|(_, value)| value);
        let library = |name| LinkerInput::Library(NamedLibrary { name, is_static });

        let input = match option.split_once('=') {
            _ if arg.starts_with('@') => Some(LinkerInput::File(&arg[1..])),
            _ if option == arg => (reads_any_file || is_input_file(arg)).then_some(LinkerInput::File(arg)),
            Some(("library", name)) => Some(library(name)),
            Some(("library-path", folder)) => Some(LinkerInput::Folder(folder)),
            None if option == "library" => next().map(library),
            None if option == "library-path" => next().map(LinkerInput::Folder),
            Some(("format", format)) => {
                reads_any_file = format == "binary";
                None
            }
            None if option == "b" || option == "format" => {
                reads_any_file = next() == Some("binary");
                None
            }
            Some((name, file)) if READERS.contains(&name) => Some(LinkerInput::File(file)),
            None if READERS.contains(&option) => next().map(LinkerInput::File),
            None if NAMERS.contains(&option) => next().and(None),
            _ => match arg.split_at_checked(2) {
                Some(("-L", "")) => next().map(LinkerInput::Folder),
                Some(("-l", "")) => next().map(library),
                Some(("-L", folder)) => Some(LinkerInput::Folder(folder)),
                Some(("-l", name)) => Some(library(name)),
                Some(("-T", script)) => Some(LinkerInput::File(script)),
                _ => None,
            },
        };
        found.extend(input.map(|input| (position, input)));

        match option {
            "Bstatic" | "static" | "dn" | "non_shared" => is_static = true,
            "Bdynamic" | "dy" | "call_shared" => is_static = false,
            "push-state" => pushed.push(is_static),
            "pop-state" => is_static = pushed.pop().unwrap_or(is_static),
            _ => {}
        }
    }
    found
}

/// The folders that the words add to the search for libraries.
pub fn folders(words: &[String]) -> Vec<&str> {
    let folder = |(_, input)| if let LinkerInput::Folder(folder) = input { Some(folder) } else { None };
    inputs(words).into_iter().filter_map(folder).collect()
}

/// Replaces each word `-lNAME` by the file that `find` gives for it. Returns whether it gave any.
pub fn name_by_file(words: &mut [String], mut find: impl FnMut(NamedLibrary) -> Option<String>) -> bool {
    let mut files = Vec::new();
    for (position, input) in inputs(words) {
        if let LinkerInput::Library(library) = input
            && words[position].strip_prefix("-l") == Some(library.name)
        {
            files.extend(find(library).map(|file| (position, file)));
        }
    }

    let any = !files.is_empty();
    files.into_iter().for_each(|(position, file)| words[position] = file);
    any
}

/// The same command, with each library that is part of a `-Wl,` list as a word of its own.
pub fn with_libraries_apart(words: &[String]) -> Vec<String> {
    let found = inputs(words);

    let mut apart = Vec::new();
    for (position, word) in words.iter().enumerate() {
        let Some(list) = word.strip_prefix("-Wl,") else {
            apart.push(word.clone());
            continue;
        };

        let is_library = |part: &&str| {
            found.iter().filter(|(at, _)| *at == position).any(|(_, input)| match input {
                LinkerInput::Library(library) => part.strip_prefix("-l") == Some(library.name),
                LinkerInput::File(file) => {
                    file == part && (paths::extension(file) == "a" || is_shared_library(file))
                }
                LinkerInput::Folder(_) => false,
            })
        };
        for (are_libraries, mut parts) in &list.split(',').chunk_by(is_library) {
            if are_libraries {
                apart.extend(parts.map(str::to_owned));
            } else {
                apart.push(format!("-Wl,{}", parts.join(",")));
            }
        }
    }
    apart
}

pub fn is_shared_library(file: &str) -> bool {
    paths::extension(file) == "so" || paths::file_name(file).contains(".so.")
}

fn is_input_file(word: &str) -> bool {
    INPUT_EXTENSIONS.contains(&paths::extension(word)) || is_shared_library(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Vec<String> {
        line.split(' ').map(Into::into).collect()
    }

    #[test]
    fn each_spelling_of_a_file_is_found_and_outputs_are_not() {
        let words = split(
            "-Wl,--version-script=a -Wl,-z,defs,-version-script,b -Xlinker --dynamic-list -Xlinker c \
             -T d -Wl,-Te @f -Wl,--whole-archive g.a -Wl,-Map=out.map -Wl,-Map,out.map -Wl,-soname=x.so \
             -Wl,-soname,x.so h.so.1 -Wl,--exclude-libs,x.a",
        );
        let found: Vec<LinkerInput> = inputs(&words).into_iter().map(|(_, input)| input).collect();
        assert_eq!(found, ["a", "b", "c", "d", "e", "f", "g.a", "h.so.1"].map(LinkerInput::File));
    }

    #[test]
    fn long_spellings_and_embedded_files_are_found() {
        let words =
            split("-Wl,-b,binary,d.bin,-b,elf,-z,defs --for-linker=s.ld -Wl,--library-path=p,--library,v");
        let found: Vec<LinkerInput> = inputs(&words).into_iter().map(|(_, input)| input).collect();
        let library = LinkerInput::Library(NamedLibrary { name: "v", is_static: false });
        assert_eq!(
            found,
            [LinkerInput::File("d.bin"), LinkerInput::File("s.ld"), LinkerInput::Folder("p"), library]
        );
    }

    #[test]
    fn libraries_leave_a_list_and_the_rest_stays_together() {
        let words = split("-Wl,--push-state,--whole-archive,-la,b.a,--pop-state -Wl,-soname,c.so");
        let expected = split("-Wl,--push-state,--whole-archive -la b.a -Wl,--pop-state -Wl,-soname,c.so");
        assert_eq!(with_libraries_apart(&words), expected);
    }

    #[test]
    fn a_library_is_found_in_the_form_that_is_in_force() {
        let mut words =
            split("-lx -Wl,--push-state,-Bstatic -lx -Wl,--pop-state -lx -l:libx.a -ly -L one -Wl,-Ltwo");
        assert_eq!(folders(&words), ["one", "two"]);

        let on_disk = ["one/liby.a", "two/liby.so", "two/libx.so", "two/libx.a"];
        name_by_file(&mut words, |library| library.find(["one", "two"], |file| on_disk.contains(&file)));
        words.retain(|word| word.contains("/lib"));
        assert_eq!(words, ["two/libx.so", "two/libx.a", "two/libx.so", "two/libx.a", "one/liby.a"]);
    }
}
