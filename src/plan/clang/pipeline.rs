//! Groups the driver's jobs into stages, each of which becomes one edge for each source.

use itertools::Itertools;

use super::jobs::{DriverJob, JobList, Word};
use crate::manifest::grammar::accel;
use crate::plan::graph::{Arg, Graph};
use crate::plan::passes::{HOST, THEN};

/// The tools that put several passes' outputs in one file, by a part of their names.
const BUNDLERS: [&str; 4] = ["offload-bundler", "fatbinary", "offload-packager", "offload-binary"];

/// The front end's option that names the device code of a whole unit.
pub const EMBED: &str = "-fcuda-include-gpubinary";

pub struct Pipeline {
    /// Each comes after those whose outputs it reads. The last makes the object.
    pub stages: Vec<Stage>,
    pub warnings: Vec<String>,
}

/// A job, and those that only carry its output further.
pub struct Stage {
    /// `host` or the architecture. A stage that joins several has none.
    pub side: Option<String>,
    /// Ends the output's name.
    pub suffix: String,
    pub program: String,
    /// What the first job makes of the source, if it is a front end.
    pub action: Option<String>,
    /// The first job's arguments. `Arg::Extra` stands for `reads`, except in a front end.
    pub args: Vec<Piece>,
    /// The words that name other stages' outputs. A `Word::File` holds the stage's index.
    pub reads: Vec<Word>,
    /// The further jobs, each after `THEN`.
    pub then: Vec<Piece>,
    /// Whether it compiles, and so is worth a cache's while.
    pub compiles: bool,
    /// Whether it writes machine code alone, in which no sanitizer has noted the size of the device code.
    pub is_patchable: bool,
    /// Whether it only lays AMD's code objects one after another, which `hipgen step bundle` can do.
    pub is_plain_bundle: bool,
}

/// A part of a command that all targets with the same shape of call share.
#[derive(Clone)]
pub enum Piece {
    Arg(Arg),
    Slot(usize),
}

impl Stage {
    pub fn is_host(&self) -> bool {
        self.side.as_deref() == Some(HOST)
    }

    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.reads.iter().filter_map(|word| match word {
            Word::File(_, stage, _) => Some(*stage),
            _ => None,
        })
    }

    /// The stage that makes the finished device code which this one embeds, if that is all that it reads.
    pub fn embeds(&self) -> Option<usize> {
        match self.reads.as_slice() {
            [Word::Text(option), Word::File(_, stage, _)] if option == EMBED => Some(*stage),
            _ => None,
        }
    }
}

impl Pipeline {
    pub fn new(list: JobList, archs: &[String], graph: &mut Graph) -> Option<Self> {
        let chains = chains(&list.jobs);
        let stage_of = |job: usize| chains.iter().position(|chain| last(chain).number == job);

        let mut stages: Vec<Stage> = Vec::new();
        for (index, chain) in chains.iter().enumerate() {
            let first = chain[0];
            let (words, reads) = split_off_reads(first)?;
            let reads = reads.iter().map(|word| match word {
                Word::File(before, job, after) => {
                    Some(Word::File(before.clone(), stage_of(*job)?, after.clone()))
                }
                other => Some(other.clone()),
            });
            let side = match &first.action {
                Some(_) => Some(side(first, archs)?),
                None if is_bundler(first) => None,
                None => stages.get(stage_of(first.inputs().next()?)?)?.side.clone(),
            };

            let mut then = Vec::new();
            for job in &chain[1..] {
                then.extend([THEN, &job.program].map(|text| Piece::Arg(Arg::Text(text.to_owned()))));
                then.extend(pieces(job.words.iter().map(Some), chain, graph));
            }
            let is_last = index + 1 == chains.len();
            stages.push(Stage {
                suffix: if is_last { "o".to_owned() } else { suffix(side.as_deref(), last(chain)) },
                compiles: side.is_some() || chain.iter().any(|job| job.tool().contains("linker-wrapper")),
                is_patchable: first.action.as_deref() == Some("-emit-obj")
                    && !first
                        .texts()
                        .any(|text| text.starts_with("-fsanitize=") || text.starts_with("-flto")),
                is_plain_bundle: chain.len() == 1 && is_plain_bundle(first),
                side,
                program: first.program.clone(),
                action: first.action.clone(),
                args: pieces(words, chain, graph),
                reads: reads.collect::<Option<_>>()?,
                then,
            });
        }

        let has_own_files = stages.iter().map(|stage| &stage.suffix).all_unique();
        let has_one_host = stages.iter().filter(|stage| stage.is_host()).count() == 1;
        (has_own_files && has_one_host).then_some(Self { stages, warnings: list.warnings })
    }
}

fn last<'a>(chain: &[&'a DriverJob]) -> &'a DriverJob {
    chain[chain.len() - 1]
}

fn is_bundler(job: &DriverJob) -> bool {
    BUNDLERS.iter().any(|name| job.tool().contains(name))
}

/// With no compression, and with the targets spelled as the bundler itself would write them.
fn is_plain_bundle(job: &DriverJob) -> bool {
    let Some(("-type=o", "-bundle-align=4096", targets, "-input=/dev/null")) = job.texts().collect_tuple()
    else {
        return false;
    };
    let Some((host, devices)) = targets.split_once(',') else { return false };

    job.tool().contains("offload-bundler")
        && host == "-targets=host-x86_64-unknown-linux-gnu"
        && devices.split(',').all(|device| device.starts_with("hipv4-amdgcn-amd-amdhsa--gfx"))
}

/// A tool joins the job before it where each has only the other to do with.
fn chains(jobs: &[DriverJob]) -> Vec<Vec<&DriverJob>> {
    let readers = jobs.iter().flat_map(DriverJob::inputs).counts();
    let mut chains: Vec<Vec<&DriverJob>> = Vec::new();
    for job in jobs {
        let only_input = job.inputs().exactly_one().ok().filter(|input| readers[input] == 1);
        match chains.iter_mut().find(|chain| Some(last(chain).number) == only_input) {
            Some(chain) if job.action.is_none() && !is_bundler(job) => chain.push(job),
            _ => chains.push(vec![job]),
        }
    }
    chains
}

/// A job's words apart from those that name its inputs, and those. `None` marks where a tool had them.
fn split_off_reads(job: &DriverJob) -> Option<(Vec<Option<&Word>>, &[Word])> {
    let places = job.words.iter().positions(|word| job.input_in(word).is_some());
    let Some((mut start, end)) = places.minmax().into_option() else {
        return Some((job.words.iter().map(Some).collect(), &[]));
    };
    let is_front_end = job.action.is_some();
    if is_front_end && matches!(&job.words[start], Word::File(option, ..) if option.is_empty()) {
        start = start.checked_sub(1)?;
    }

    let reads = &job.words[start..=end];
    if !reads.iter().all(|word| matches!(word, Word::Text(_)) || job.input_in(word).is_some()) {
        return None;
    }
    let mut words = job.words[..start].iter().map(Some).collect_vec();
    if !is_front_end {
        words.push(None);
    }
    words.extend(job.words[end + 1..].iter().map(Some));
    Some((words, reads))
}

/// What follows the stage's output in the name of the temporary that a chain's job makes.
pub fn temporary(position: usize) -> String {
    format!(".tmp{position}")
}

fn pieces<'a>(
    words: impl IntoIterator<Item = Option<&'a Word>>,
    chain: &[&DriverJob],
    graph: &mut Graph,
) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut run = Vec::new();
    for word in words {
        let piece = match word {
            Some(Word::Text(text)) => {
                run.push(text.clone());
                continue;
            }
            Some(Word::Slot(index)) => Piece::Slot(*index),
            Some(Word::File(before, maker, after)) => {
                let earlier = chain[..chain.len() - 1].iter().position(|job| job.number == *maker);
                let after = earlier.map(temporary).unwrap_or_default() + after;
                Piece::Arg(Arg::AroundOutput(before.clone(), after))
            }
            None => Piece::Arg(Arg::Extra),
        };
        pieces.extend(graph.common(std::mem::take(&mut run)).map(Piece::Arg));
        pieces.push(piece);
    }
    pieces.extend(graph.common(run).map(Piece::Arg));
    pieces
}

/// `host`, or the architecture as the build spells it.
fn side(front_end: &DriverJob, archs: &[String]) -> Option<String> {
    if !front_end.has("-fcuda-is-device") {
        return Some(HOST.to_owned());
    }
    let processor = front_end.value_of("-target-cpu")?;
    // A target ID's `xnack+` is the front end's `+xnack`.
    let has_feature = |feature: &str| {
        let (name, sign) = feature.split_at(feature.len().saturating_sub(1));
        front_end.has(&format!("{sign}{name}"))
    };
    let is_its =
        |arch: &&String| accel::processor(arch) == processor && arch.split(':').skip(1).all(has_feature);
    Some(archs.iter().find(is_its).map_or(processor, String::as_str).to_owned())
}

fn suffix(side: Option<&str>, last: &DriverJob) -> String {
    let tool = last.tool();
    let extension = match last.action.as_deref() {
        _ if side == Some(HOST) => "o",
        Some("-emit-llvm-bc") => "bc",
        Some("-S") => "ptx",
        _ if tool == "ptxas" => "cubin",
        _ if side.is_some() => "co",
        _ if tool == "fatbinary" => "fatbin",
        _ if tool.contains("offload-packager") || tool.contains("offload-binary") => "images",
        _ => "bundle",
    };
    side.into_iter().chain([extension]).join(".")
}
