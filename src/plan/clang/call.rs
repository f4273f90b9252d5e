//! The one call of clang that compiles a source for the host and for every GPU.

use super::jobs;
use crate::configure::project::{Compile, Language, Mode};
use crate::plan::flags;

/// The starts of options that are meant for a CPU, and that the driver would hand to a GPU too.
#[rustfmt::skip]
const FOR_THE_HOST: &[&str] = &[
    "-mfpmath=", "-mcmodel=", "-fsanitize", "-fno-sanitize", "-fstack-protector", "-fcf-protection", "--coverage",
    "-coverage", "-ftest-coverage", "-fprofile-", "-fcoverage-", "-pg", "-finstrument-functions", "-gsplit-dwarf",
];

/// The starts of options that the driver sends to their side itself, and ignores or refuses behind `-Xarch_`.
#[rustfmt::skip]
const FOR_THE_DRIVER: &[&str] = &[
    "-Xarch_", "-Xcuda-", "-Xoffload-", "-Xlinker", "-flto", "-fno-lto", "-foffload-", "-fno-offload-", "-fgpu-rdc",
    "-fno-gpu-rdc", "--offload-", "--no-offload-", "--cuda-", "--no-cuda-", "-save-temps", "-stdlib=",
];

/// Options whose values the driver passes on unread and in their order, with whether one word spells both.
#[rustfmt::skip]
const PASSED_ON: [(&str, bool); 7] = [
    ("-D", true), ("-U", true), ("-I", true),
    ("-isystem", false), ("-idirafter", false), ("-iquote", false), ("-include", false),
];

/// The starts of options that make the driver look at files, though they may hold no `/`.
#[rustfmt::skip]
const NAMES_A_FILE: &[&str] = &[
    "@", "-B", "--config", "--sysroot", "--gcc-", "--rocm-", "--hip-path", "--hip-device-lib", "--cuda-path",
    "-resource-dir", "-fprofile-use", "-fprofile-instr-use", "-fmodule",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Both,
    Host,
    Device,
}

/// A call up to its source and its output.
#[derive(Default)]
pub struct Call {
    pub words: Vec<String>,
    /// The same call with a placeholder for each run of macros or folders, so that many targets have one shape.
    pub shape: Vec<String>,
    /// What each placeholder stands for.
    pub slots: Vec<Vec<String>>,
    /// The jobs would depend on files that a probe does not see.
    pub reads_files: bool,
    /// The side and the option of the slot that is being filled.
    open_slot: Option<(Side, &'static str)>,
}

impl Call {
    /// `start` is the compiler, with the flags of the language and the GPUs.
    pub fn new(start: Vec<String>, compile: &Compile, language: Language, mode: &Mode) -> Self {
        let mut call = Self { shape: start.clone(), words: start, ..Self::default() };
        // A flag for one side is no mistake on the other.
        call.add(Side::Both, &words!["-Wno-unused-command-line-argument", "-fPIC"]);

        // The host's flags override the device's, since ccache refuses a command with flags for each side.
        let (host_mode, device_mode) = (flags::host_mode(mode), flags::device_mode(mode));
        call.add(Side::Both, &device_mode);
        if host_mode != device_mode {
            call.add(Side::Host, &host_mode);
        }

        call.add(Side::Both, &flags::preprocessor(compile, language));
        for option in flags::options(&flags::written(compile, language)) {
            let side = if starts_with_any(&option[0], FOR_THE_HOST) { Side::Host } else { Side::Both };
            call.add(side, option);
        }
        call.add(Side::Host, &flags::with_own_temporaries(compile.host_flags.clone()));
        call.add(Side::Device, &flags::with_own_temporaries(compile.device_flags.clone()));
        call
    }

    pub fn add(&mut self, side: Side, flags: &[String]) {
        for option in flags::options(flags) {
            let spelled = spell(side, option);
            match passed_on(option) {
                Some((name, words)) => self.fill_slot(side, name, words),
                None => {
                    self.open_slot = None;
                    self.reads_files |= option.iter().any(|word| names_a_file(word));
                    self.shape.extend_from_slice(&spelled);
                }
            }
            self.words.extend(spelled);
        }
    }

    fn fill_slot(&mut self, side: Side, name: &'static str, words: Vec<String>) {
        if self.open_slot != Some((side, name)) {
            self.open_slot = Some((side, name));
            self.shape.extend(spell(side, &words![name, jobs::slot(self.slots.len())]));
            self.slots.push(Vec::new());
        }
        self.slots.last_mut().expect("a slot is open").extend(words);
    }
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}

fn names_a_file(word: &str) -> bool {
    let is_only_text = word.contains("-prefix-map=") || starts_with_any(word, &["-W", "-L"]);
    starts_with_any(word, NAMES_A_FILE) || (word.contains('/') && !is_only_text)
}

/// The name of an option of `PASSED_ON`, and the option as the front end takes it.
fn passed_on(option: &[String]) -> Option<(&'static str, Vec<String>)> {
    let (name, is_joined) = PASSED_ON.into_iter().find(|(name, _)| option[0].starts_with(name))?;
    let value = option.get(1).map_or(&option[0][name.len()..], String::as_str);
    // `-include-pch`, `-I-` and their like are other options.
    if value.is_empty() || option[0][name.len()..].starts_with('-') {
        return None;
    }
    Some((name, if is_joined { words![format!("{name}{value}")] } else { words![name, value] }))
}

/// `-Xarch_` takes one word, so an option is joined to its value.
fn spell(side: Side, option: &[String]) -> Vec<String> {
    let prefix = match side {
        Side::Both => return option.to_vec(),
        _ if starts_with_any(&option[0], FOR_THE_DRIVER) => return option.to_vec(),
        Side::Host => "-Xarch_host",
        Side::Device => "-Xarch_device",
    };
    let word = match (option[0].as_str(), option.get(1)) {
        // The driver refuses `-Xclang` here. `-Wp,` reaches the same front end.
        ("-Xclang" | "-Xpreprocessor", Some(value)) => format!("-Wp,{value}"),
        ("-Xassembler", Some(value)) => format!("-Wa,{value}"),
        (name @ ("-mllvm" | "--param"), Some(value)) => format!("{name}={value}"),
        _ => option.concat(),
    };
    words![prefix, word]
}
