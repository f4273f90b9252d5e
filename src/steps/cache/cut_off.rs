//! Runs a pass in stages, and stops at the first whose result has been carried to the end before.

use std::fs;
use std::path::Path;

use blake3::Hash;

use super::front_end::{Flag, FrontEndJob};
use super::headers;
use super::unit::{self, CachedUnit};
use crate::base::error::Result;
use crate::steps::jobs::{Job, relay};

/// The actions whose output follows from the unoptimised bitcode.
const GENERATES_CODE: [&str; 3] = ["-emit-obj", "-S", "-emit-llvm-bc"];

/// The starts of the front end's other actions.
const OTHER_ACTIONS: &[&str] = &["-emit-", "-E", "-fsyntax-only", "-ast-", "-dump-", "-rewrite-", "-print-"];

const ONLY_BITCODE: [&str; 3] = ["-emit-llvm-bc", "-disable-llvm-passes", "-emit-llvm-uselists"];

/// The starts of options whose files the front end has put in the bitcode.
const ALREADY_IN_THE_BITCODE: &[&str] = &["-mlink-", "-fcuda-include-gpubinary", "-fembed-offload-object="];

/// The starts of options that do the same when clang starts from bitcode.
///
/// It then ignores the options of the language, though its code generator reads some: those for floating point,
/// above all. So any option that is not known to be harmless keeps a pass in one piece.
#[rustfmt::skip]
const SAME_FROM_BITCODE: &[&str] = &[
    // The code generator gets these either way.
    "-emit-obj", "-S", "-O", "-triple", "-aux-", "-target-", "-tune-cpu", "-mllvm", "-mrelocation-model", "-pic-",
    "-mframe-pointer=", "-mcode-object-version=", "-funwind-tables=", "-faddrsig", "-vectorize-", "-funroll-loops",
    "-ffunction-sections", "-fdata-sections", "-debug-info-kind=", "-debugger-tuning=", "-dwarf-version=",
    "-gkey-instructions", "-mrelax-all", "-disable-free", "-disable-llvm-verifier", "-discard-value-names",
    "-clear-ast-before-backend", "-fdebug-compilation-dir=", "-fcoverage-compilation-dir=",
    "-fdebug-prefix-map=", "-fcoverage-prefix-map=", "-fembed-offload-object=", "-fdenormal-fp-math",
    // These are about messages.
    "-W", "-w", "-pedantic", "-ferror-limit", "-fcolor-diagnostics", "-fmessage-length=", "-ftemplate-",
    // The front end alone reads these.
    "-x", "-std=", "-cuid=", "-resource-dir", "-fmacro-prefix-map=", "-fcuda-", "-fhip-", "-fgpu-", "-fgnuc-version=",
    "-fvisibility", "-fapply-global-visibility-to-externs", "-fhalf-no-semantic-interposition", "-fno-autolink",
    "-fdeprecated-macro", "-fskip-odr-check-in-gmf", "-fcxx-exceptions", "-fexceptions", "-fno-rtti", "-fmath-errno",
    "-fno-rounding-math", "-fno-threadsafe-statics", "-fno-implicit-modules", "-fno-sized-deallocation",
    "-fconstexpr-", "-mconstructor-aliases", "-munsafe-fp-atomics", "-fatomic-", "-relaxed-aliasing", "-fwrapv",
    "--offload-new-driver", "-ffp-contract=",
];

/// What the stages printed, and the keys of those that ran to the end.
#[derive(Default)]
pub struct Stages {
    pub messages: Vec<u8>,
    /// Each with how many bytes had been printed by then.
    keys: Vec<(Hash, usize)>,
    pub is_cut_off: bool,
}

impl Stages {
    /// Each key with the messages that came after it.
    pub fn keys(&self) -> Vec<(Hash, Vec<u8>)> {
        self.keys.iter().map(|(key, printed)| (*key, self.messages[*printed..].to_vec())).collect()
    }

    fn cut_off(mut self, later_messages: String) -> Self {
        relay(later_messages.as_bytes());
        self.messages.extend(later_messages.into_bytes());
        Self { is_cut_off: true, ..self }
    }
}

pub fn compile(unit: &mut CachedUnit) -> Result<Stages> {
    let front_end = unit.front_end;
    let whole = front_end.job(&[], &front_end.output);
    let mut stages = Stages::default();

    // A pass that cannot go on from its bitcode runs its front end twice. That pays only for a source being edited.
    let can_resume = is_the_same_from_bitcode(front_end);
    if generates_code(front_end) && (can_resume || Path::new(unit.output()).exists()) {
        let bitcode = unit.runner.temporary("bc");
        let front = unit.runner.attempt(&front_end.job(&ONLY_BITCODE, &bitcode))?;
        if front.failure.is_some() {
            return front.report().map(|_| stages);
        }

        let found = bitcode_key(unit, &bitcode);
        if let Some((key, _)) = found
            && let Some(later_messages) = unit.restore(key)?
        {
            stages.messages = front.report()?;
            return Ok(stages.cut_off(later_messages));
        }

        // Only the whole job knows where a message of the back end belongs, and whether a pragma silences it.
        let has_no_pragma = found.is_some_and(|(_, is_steered)| !is_steered);
        let has_resumed =
            can_resume && has_no_pragma && unit.runner.is_silent(&back_end(front_end, &bitcode))?;
        let front_messages = front.messages.clone();
        stages.messages = if has_resumed { front.report()? } else { unit.runner.run(&whole)? };

        if stages.messages == front_messages {
            stages.keys.extend(found.map(|(key, _)| (key, front_messages.len())));
        }
    } else {
        stages.messages = unit.runner.run(&whole)?;
    }

    if let Some(key) = assembly_key(unit) {
        if let Some(later_messages) = unit.restore(key)? {
            return Ok(stages.cut_off(later_messages));
        }
        stages.keys.push((key, stages.messages.len()));
    }
    for job in unit.later {
        stages.messages.extend(unit.runner.run(job)?);
    }
    Ok(stages)
}

fn starts_with_any(flag: Flag, starts: &[&str]) -> bool {
    starts.iter().any(|start| flag.name().starts_with(start))
}

fn generates_code(front_end: &FrontEndJob) -> bool {
    let is_action = |flag: &Flag| {
        flag.name() == "-S" || (starts_with_any(*flag, OTHER_ACTIONS) && flag.name() != "-emit-llvm-uselists")
    };
    let actions: Vec<&str> = front_end.flags().filter(is_action).map(Flag::name).collect();

    // Remarks come from the back end, on every run.
    let has_remarks = front_end.flags().any(|flag| flag.name().starts_with("-R"));
    !has_remarks && matches!(actions[..], [action] if GENERATES_CODE.contains(&action))
}

fn is_the_same_from_bitcode(front_end: &FrontEndJob) -> bool {
    // From bitcode, clang never fuses a multiplication and an addition that it was not told it may fuse.
    let by_default = if front_end.value("-x") == Some("cuda") { "fast" } else { "on" };
    let fuses_freely = front_end.value("-ffp-contract=").unwrap_or(by_default) == "fast";

    let is_harmless = |flag: Flag| {
        let is_value = !flag.name().starts_with('-');
        let is_library = ["-mlink-builtin-bitcode", "-mlink-bitcode-file"].contains(&flag.name());
        is_value || is_library || flag.is_preprocessors() || starts_with_any(flag, SAME_FROM_BITCODE)
    };
    !fuses_freely && front_end.flags().all(is_harmless)
}

fn back_end(front_end: &FrontEndJob, bitcode: &str) -> Job {
    let is_done = |flag: &Flag| flag.is_preprocessors() || starts_with_any(*flag, ALREADY_IN_THE_BITCODE);
    let options = front_end.flags().filter(|flag| !is_done(flag)).flat_map(|flag| flag.0).cloned().collect();
    [words![front_end.program, "-cc1"], options, words!["-x", "ir", bitcode, "-o", front_end.output]].concat()
}

/// Also says whether a pragma may steer the back end's warnings, which the bitcode would not show.
fn bitcode_key(unit: &mut CachedUnit, bitcode: &str) -> Option<(Hash, bool)> {
    let front_end = unit.front_end;
    let reading = unit.read(&headers::read(front_end)?)?;
    if reading.hints.includes_in_assembly {
        return None;
    }

    let options = front_end.flags().filter(|flag| !flag.is_preprocessors()).flat_map(|flag| flag.0);
    let words = [&front_end.program].into_iter().chain(options).chain(unit.later.iter().flatten());
    let command = unit.key("bitcode", words)?;

    let (bitcode, steering) = (fs::read(bitcode).ok()?, reading.steering.concat());
    Some((unit::digest([&command.as_bytes()[..], &bitcode, steering.as_bytes()]), !steering.is_empty()))
}

/// The key of the front end's own output, such as PTX, if a later job reads that.
fn assembly_key(unit: &mut CachedUnit) -> Option<Hash> {
    if unit.later.is_empty() {
        return None;
    }
    let command = unit.key("assembly", unit.later.iter().flatten())?;
    Some(unit::digest([&command.as_bytes()[..], &fs::read(&unit.front_end.output).ok()?]))
}
