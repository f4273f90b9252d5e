//! The files that link flags make the linker read.

use super::{Context, Target};
use crate::base::paths::{self, NinjaPath};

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
const INPUTS: [&str; 5] = ["o", "a", "so", "ld", "lds"];

/// What `target`'s link must follow, as ninja names it. `targets` holds its dependencies.
pub fn files(
    context: &Context,
    targets: &[Target],
    target: &Target,
    order_only: &[NinjaPath],
    flags: &[String],
) -> Vec<NinjaPath> {
    let outputs = format!("{}/", context.out(0));
    let is_followed = |file: &NinjaPath| {
        // What an earlier build left on disk must not decide.
        if file.starts_with(&outputs) {
            let products = target.deps.iter().flat_map(|dep| targets[dep.target].products());
            return products.chain(order_only).any(|product| product == file);
        }
        let exists = context.is_file(file);
        // The linker may find it along `-L`, or it may be written later.
        if !exists {
            context.watched.add_nearest(&file.parent());
        }
        exists
    };
    let named = inputs(flags).into_iter().map(|word| NinjaPath::new(".").join(word));
    named.filter(|file| paths::check(file).is_ok()).filter(is_followed).collect()
}

/// Words that name an input if there is such a file.
fn inputs(flags: &[String]) -> Vec<&str> {
    let is_input = |word: &&str| INPUTS.contains(&paths::extension(word)) || word.contains(".so.");
    let mut words = flags.iter().filter(|flag| *flag != "-Xlinker").flat_map(|flag| {
        flag.strip_prefix("-Wl,").map_or_else(|| vec![flag.as_str()], |list| list.split(',').collect())
    });
    let mut found = Vec::new();
    while let Some(word) = words.next() {
        let option = word.trim_start_matches('-');
        found.extend(match option.split_once('=') {
            _ if word.starts_with('@') => Some(&word[1..]),
            _ if option == word => Some(word).filter(is_input),
            Some((name, file)) if READERS.contains(&name) => Some(file),
            None if READERS.contains(&option) => words.next(),
            None if NAMERS.contains(&option) => words.next().and(None),
            _ => word.strip_prefix("-T"),
        });
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_spelling_is_found_and_outputs_are_not() {
        let flags = "-Wl,--version-script=a -Wl,-z,defs,-version-script,b -Xlinker --dynamic-list -Xlinker c \
                     -T d -Wl,-Te @f -Wl,--whole-archive g.a -Wl,-Map=out.map -Wl,-Map,out.map -Wl,-soname=x.so \
                     -Wl,-soname,x.so h.so.1 -Wl,--exclude-libs,x.a";
        let flags: Vec<String> = flags.split(' ').map(Into::into).collect();
        assert_eq!(super::inputs(&flags), ["a", "b", "c", "d", "e", "f", "g.a", "h.so.1"]);
    }
}
