//! Writes the response file by which a pass loads its precompiled header, or does without.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::front_end::FrontEnd;
use super::preprocessed::Preprocessed;
use super::{Assessment, assessment_file};
use crate::base::error::{Error, IoContext, Result};
use crate::base::files::write_if_changed;
use crate::base::words::quote;

#[derive(clap::Args, Debug)]
pub struct PchFlags {
    #[arg(long)]
    pch: String,
    /// The same header for another pass, which must be usable too.
    #[arg(long)]
    sibling: Vec<String>,
    /// Warn of a refusal, under this name.
    #[arg(long)]
    header: Option<String>,
    /// The preamble's file, if the users might read other text through it than was precompiled.
    #[arg(long)]
    preamble: Option<String>,
    /// The sources' folder.
    #[arg(long)]
    folder: Option<String>,
    /// The output, and then the users' front end.
    #[arg(last = true, required = true)]
    words: Vec<String>,
}

impl PchFlags {
    pub fn run(self) -> Result<()> {
        let (output, front_end) = FrontEnd::parse(&self.words)?;
        let options = match self.assess(&front_end, &output)? {
            Assessment::Usable { options, .. } => options,
            Assessment::Refused(reason) => {
                if let (Some(header), Some(reason)) = (&self.header, reason) {
                    Error::new(format!("`{header}` is not precompiled, since {reason}"))
                        .note("the program is right, and its sources compile more slowly")
                        .help("see docs/precompiled-headers.md for the usual causes, or set `pch = false`")
                        .warn();
                }
                // It overrides the source's own number.
                words!["-preamble-bytes=0,1"]
            }
        };

        let lines = front_end.spell(&options).iter().map(|word| quote(word) + "\n").join("");
        write_if_changed(Path::new(&output), lines).map(drop)
    }

    fn assess(&self, front_end: &FrontEnd, output: &str) -> Result<Assessment> {
        for sibling in &self.sibling {
            if let refused @ Assessment::Refused(_) = read(sibling)? {
                return Ok(refused);
            }
        }

        let assessment = read(&self.pch)?;
        if let (Assessment::Usable { digest, .. }, Some(preamble)) = (&assessment, &self.preamble)
            && self.users_digest(front_end, preamble, output)?.as_ref() != Some(digest)
        {
            return Ok(Assessment::Refused(Some(
                "it depends on where its source is, or on the time".to_owned(),
            )));
        }
        Ok(assessment)
    }

    /// Preprocesses the preamble as a source would: with its flags, in its folder, and under another name.
    fn users_digest(&self, front_end: &FrontEnd, preamble: &str, output: &str) -> Result<Option<String>> {
        let text = if let Some(folder) = &self.folder {
            let source = format!("{folder}/.hipgen-preamble");
            Preprocessed::of(
                front_end,
                &words!["-remap-file", format!("{source};{preamble}")],
                &source,
                output,
            )
        } else {
            let source = format!("{output}.cpp");
            fs::copy(preamble, &source).cannot("write", Path::new(&source))?;
            let text = Preprocessed::of(front_end, &[], &source, output);
            fs::remove_file(&source).ok();
            text
        };
        Ok(text?.map(|text| text.digest()))
    }
}

fn read(pch: &str) -> Result<Assessment> {
    let file = assessment_file(pch);
    let json = fs::read(&file).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    json.cannot("read", Path::new(&file))
}
