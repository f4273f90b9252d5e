//! What the store is called on a worker. With one name for everybody's, a team's actions are the same.

use crate::steps::cache::front_end::FrontEndJob;

const COMMON: &str = "/hipgen-store/payloads/";

const MACRO_MAP: &str = "-fmacro-prefix-map=";

/// The starts of options that put the paths of headers into the output.
const RECORDS_PATHS: [&str; 6] = [
    "-debug-info-kind",
    "-fsanitize",
    "-fprofile",
    "-fcoverage-mapping",
    "-fxray",
    "-fdiagnostics-absolute-paths",
];

pub struct StoreName {
    /// The folder of payloads, with a final `/`, if the worker has the common name for it.
    here: Option<String>,
}

impl StoreName {
    /// The name may differ only where the output cannot show it.
    pub fn choose(front_end: &FrontEndJob, payloads: &str) -> Self {
        let is_out_of_macros = front_end.has(&format!("{MACRO_MAP}{payloads}="));
        let is_recorded =
            front_end.flags().any(|flag| RECORDS_PATHS.iter().any(|it| flag.name().starts_with(it)));

        let is_hidden = is_out_of_macros && !is_recorded && !front_end.source.starts_with(payloads);
        Self { here: if is_hidden { Some(payloads.to_owned()) } else { None } }
    }

    pub fn in_path(&self, path: &str) -> String {
        match self.here.as_ref().and_then(|here| path.strip_prefix(here)) {
            Some(rest) => [COMMON, rest].concat(),
            None => path.to_owned(),
        }
    }

    /// A path in the value of a macro is left as it is.
    pub fn in_option(&self, word: &str) -> String {
        let option =
            ["-I", MACRO_MAP].into_iter().find(|option| word.starts_with(option)).unwrap_or_default();
        [option, &self.in_path(&word[option.len()..])].concat()
    }

    /// Gives a worker's text this machine's name for the store, as `spell` writes it.
    pub fn restore(&self, text: Vec<u8>, spell: impl Fn(&str) -> String) -> Vec<u8> {
        let Some(here) = self.here.as_deref().map(spell) else { return text };

        let mut restored = Vec::with_capacity(text.len());
        let mut done = 0;
        for start in memchr::memmem::find_iter(&text, COMMON) {
            restored.extend_from_slice(&text[done..start]);
            restored.extend_from_slice(here.as_bytes());
            done = start + COMMON.len();
        }
        restored.extend_from_slice(&text[done..]);
        restored
    }
}
