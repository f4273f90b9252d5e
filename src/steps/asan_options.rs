//! Writes the source of a program's default options for AddressSanitizer.

use std::fs;
use std::path::Path;

use memchr::memmem;

use super::response_file;
use crate::base::error::{IoContext, Result};
use crate::base::files::write_if_changed;

const HOOK: &str = "__asan_default_options";

/// `args` are the source to write, and then the files that the program links.
///
/// A weak definition would lose to the weak one in clang's runtime, which is linked first. So it is a strong
/// one, unless the program has its own.
pub fn run(args: &[String]) -> Result<()> {
    let args = response_file::expand(args)?;
    let Some((output, inputs)) = args.split_first() else { return Ok(()) };

    let mut source = format!("const char *{HOOK}(void) {{ return \"protect_shadow_gap=0\"; }}\n");
    for input in inputs.iter().filter(|input| input.ends_with(".o") || input.ends_with(".a")) {
        if memmem::find(&fs::read(input).cannot("read", Path::new(input))?, HOOK.as_bytes()).is_some() {
            source = format!("/* The program defines {HOOK}. */\n");
        }
    }
    write_if_changed(Path::new(output), source).map(drop)
}
