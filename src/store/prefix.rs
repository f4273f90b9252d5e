//! Writing a payload's folder in place of the one that a conda package was built for.

use std::io::{self, Write};

use memchr::{memchr, memmem};
use rattler_conda_types::package::FileMode;

/// What Linux read of a `#!` line before 5.1.
const LONGEST_SHEBANG: usize = 127;

pub fn replace(file: &[u8], mode: FileMode, old: &str, new: &str, out: &mut dyn Write) -> io::Result<()> {
    match mode {
        FileMode::Text => in_text(file, old, new, out),
        FileMode::Binary => in_binary(file, old, new, out),
    }
}

fn in_text(file: &[u8], old: &str, new: &str, out: &mut dyn Write) -> io::Result<()> {
    let (first_line, rest) = file.split_at(memchr(b'\n', file).unwrap_or(file.len()));
    let replaced = substitute(first_line, old, new);
    let kernel_refuses = replaced.len() > LONGEST_SHEBANG || new.contains(' ');
    match interpreter(first_line, old) {
        Some(command) if kernel_refuses => {
            out.write_all(b"#!/usr/bin/env ")?;
            out.write_all(&substitute(command, old, new))?;
        }
        _ => out.write_all(&replaced)?,
    }
    out.write_all(&substitute(rest, old, new))
}

/// The name and arguments of the program that a `#!` line finds under `prefix`.
fn interpreter<'a>(line: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let below = line.strip_prefix(b"#!")?.trim_ascii_start().strip_prefix(prefix.as_bytes())?;
    let path = &below[..memchr(b' ', below).unwrap_or(below.len())];
    Some(&below[memchr::memrchr(b'/', path)? + 1..])
}

/// Nothing may move in a program, so each string that shrinks is filled up with NULs.
fn in_binary(mut file: &[u8], old: &str, new: &str, out: &mut dyn Write) -> io::Result<()> {
    while let Some(start) = memmem::find(file, old.as_bytes()) {
        if new.len() > old.len() {
            return Err(io::Error::other(format!("it has room for a path of {} bytes only", old.len())));
        }
        let end = memchr(0, &file[start..]).map_or(file.len(), |length| start + length);
        let mut string = substitute(&file[start..end], old, new);
        string.resize(end - start, 0);
        out.write_all(&file[..start])?;
        out.write_all(&string)?;
        file = &file[end..];
    }
    out.write_all(file)
}

fn substitute(text: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    let mut done = 0;
    for start in memmem::find_iter(text, old.as_bytes()) {
        result.extend(&text[done..start]);
        result.extend(new.as_bytes());
        done = start + old.len();
    }
    result.extend(&text[done..]);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(file: &str, mode: FileMode, new: &str) -> io::Result<String> {
        let mut out = Vec::new();
        replace(file.as_bytes(), mode, "/built/here", new, &mut out)?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn a_program_keeps_its_length() {
        let file = "a\0/built/here/lib:/built/here/x\0b";
        let expected = format!("a\0/s/lib:/s/x{}b", "\0".repeat(19));
        assert_eq!(replaced(file, FileMode::Binary, "/s").unwrap(), expected);
        assert!(replaced(file, FileMode::Binary, "/a/longer/path").is_err());
    }

    #[test]
    fn a_script_starts_from_a_path_with_a_space() {
        let file = "#!/built/here/bin/perl -w\nuse '/built/here';\n";
        assert_eq!(replaced(file, FileMode::Text, "/s").unwrap(), "#!/s/bin/perl -w\nuse '/s';\n");
        assert_eq!(replaced(file, FileMode::Text, "/s t").unwrap(), "#!/usr/bin/env perl -w\nuse '/s t';\n");
    }
}
