//! Assembles a source, and lists the files of its `.incbin` and `.include` lines, which no compiler's depfile has.

use std::fs;
use std::path::Path;

use indexmap::IndexSet;
use itertools::Itertools;

use super::cached;
use super::jobs::Runner;
use crate::base::error::{IoContext, Result};

#[derive(clap::Args, Debug)]
pub struct Assemble {
    /// The option that lists headers, if the source goes through the preprocessor.
    #[arg(long, allow_hyphen_values = true)]
    preprocess: Option<String>,
    /// The output, the source, and then the compiler with its flags.
    #[arg(last = true, required = true)]
    words: Vec<String>,
}

impl Assemble {
    pub fn run(self) -> Result<()> {
        let words = cached::expand(&self.words)?;
        let [output, source, command @ ..] = &words[..] else { return Err(cached::malformed()) };
        let mut runner = Runner::new(output, 1);
        runner.run(&[command, &words!["-c", source, "-o", output]].concat())?;

        let depfile = format!("{output}.d");
        let mut read = IndexSet::from([source.clone()]);
        let mut assembled = source.clone();
        if let Some(listing) = &self.preprocess {
            assembled = runner.temporary("s");
            runner.run(
                &[command, &words!["-E", "-P", "-w", listing, "-MF", depfile, source, "-o", assembled]]
                    .concat(),
            )?;
            read.extend(cached::prerequisites(
                &fs::read_to_string(&depfile).cannot("read", Path::new(&depfile))?,
            ));
        }

        let folders =
            command.iter().filter_map(|word| word.strip_prefix("-I").or(word.strip_prefix("-Wa,-I")));
        read.extend(named_files(assembled, &[""].into_iter().chain(folders).collect_vec())?);

        let files = read.iter().map(|file| cached::in_depfile(file)).join(" ");
        fs::write(&depfile, format!("object: {files}\n")).cannot("write", Path::new(&depfile))
    }
}

/// A macro may hand a name to those directives, so each string counts that names a file in one of the `folders`.
fn named_files(source: String, folders: &[&str]) -> Result<IndexSet<String>> {
    let (mut found, mut pending) = (IndexSet::new(), vec![source]);
    while let Some(file) = pending.pop() {
        let bytes = fs::read(&file).cannot("read", Path::new(&file))?;
        let text = String::from_utf8_lossy(&bytes);
        let has = |directive: &str| text.contains(directive) || text.contains(&directive.to_uppercase());
        let (embeds, includes) = (has(".incbin"), has(".include"));
        if bytes.contains(&0) || (!embeds && !includes && found.is_empty()) {
            continue;
        }

        // A stray quote in a comment must not hide the strings after it.
        let names = text.lines().flat_map(|line| line.split('"').skip(1)).unique();
        for (name, folder) in names.cartesian_product(folders) {
            let path = Path::new(folder).join(name);
            let file = path.to_string_lossy().into_owned();
            if path.is_file() && found.insert(file.clone()) && includes {
                pending.push(file);
            }
        }
    }
    Ok(found)
}
