//! Turns products' names and PyTorch's spelling in an `accel` into architectures.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::accel::{capability, processor};
use crate::base::error::Error;
use crate::catalog::gpu_names;

/// As in `NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition`.
const LONGEST_NAME: usize = 8;

#[derive(Default)]
pub struct Translation {
    pub tokens: Vec<String>,
    /// Of the architectures that had `+PTX`, the one whose PTX serves the most GPUs, as in `90`.
    pub ptx: Option<String>,
}

/// An error comes with the token that it is about. What is a `custom` platform's stays as it is.
pub fn translate<'t>(mut tokens: &[&'t str], custom: &[&str]) -> Result<Translation, (&'t str, Error)> {
    let (mut translated, mut with_ptx) = (Vec::<String>::new(), Vec::new());
    while let Some(&first) = tokens.first() {
        let is_custom = custom.iter().any(|name| name.eq_ignore_ascii_case(first));
        let (words, length) = match tokens {
            [_, "+", "{", ..] if is_custom => {
                let list = tokens.iter().take_while_inclusive(|token| **token != "}");
                let list = list.map(|token| token.to_string()).collect_vec();
                let length = list.len();
                (list, length)
            }
            _ if is_custom => (words![first], 1),
            [">=", number, ..] => (words![">=", dotted(number).unwrap_or(number.to_string())], 2),
            ["+", "ptx", ..] => {
                let Some(arch) = translated.last().filter(|arch| capability(arch).is_some()) else {
                    let error = Error::new("`+PTX` does not follow a GPU of NVIDIA's");
                    return Err((first, error.help("write it as in `9.0+PTX`")));
                };
                with_ptx.push(arch.clone());
                (Vec::new(), 2)
            }
            _ => match named(tokens).map_err(|error| (first, error))? {
                Some((arch, length)) => (words![arch], length),
                None => (words![dotted(first).map_or(first.to_owned(), |it| format!("sm_{it}"))], 1),
            },
        };
        translated.extend(words);
        tokens = &tokens[length..];
    }

    let widest = with_ptx.iter().min_by_key(|arch| (arch.ends_with(['a', 'f']), capability(arch)));
    Ok(Translation { tokens: translated, ptx: widest.map(|arch| arch.trim_start_matches("sm_").to_owned()) })
}

/// `90a` for `9.0a`.
fn dotted(token: &str) -> Option<String> {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\d{1,2}\.\d[af]?$").expect("it is valid"));
    SHAPE.is_match(token).then(|| token.replace('.', ""))
}

/// The architecture of the longest name that the tokens start with, and how many tokens that takes.
/// Features stay, as in `MI300X:xnack+`.
fn named(tokens: &[&str]) -> Result<Option<(String, usize)>, Error> {
    if ["gfx", "sm_", "cuda", "hip"].iter().any(|start| tokens[0].starts_with(start)) {
        return Ok(None);
    }

    for length in (1..=tokens.len().min(LONGEST_NAME)).rev() {
        let last = processor(tokens[length - 1]);
        let features = &tokens[length - 1][last.len()..];
        let name = tokens[..length - 1].iter().chain([&last]).join(" ");
        match gpu_names::archs(&name)[..] {
            [] => {}
            [arch] => return Ok(Some((format!("{arch}{features}"), length))),
            ref several => {
                let has_number = |it: &str| it.contains(last);
                let is_a_family = !gpu_names::names(several[0]).into_iter().any(has_number);
                return Err(ambiguous(&name, several, |it| is_a_family || has_number(it)));
            }
        }
    }

    // The start of a name, as in `MI3` or `RTX 40`, or a slip in one.
    let has_number = ["rtx", "gtx", "rx", "mi"].contains(&tokens[0]) && tokens.len() > 1;
    let typed = tokens[..if has_number { 2 } else { 1 }].join(" ");
    let key = gpu_names::key(&typed);
    if !key.starts_with(char::is_alphabetic) || !key.contains(char::is_numeric) {
        return Ok(None);
    }

    let completes = |name: &str| gpu_names::key(name).starts_with(&key);
    let completed = gpu_names::all().filter(|(name, _)| completes(name)).collect_vec();
    if completed.len() > 1 {
        return Err(ambiguous(
            &typed,
            &completed.iter().map(|(_, arch)| *arch).dedup().collect_vec(),
            completes,
        ));
    }

    let error =
        Error::new(format!("unknown GPU `{typed}`")).suggest(&typed, gpu_names::all().map(|(name, _)| name));
    let is_near = error.helps().iter().any(|help| help.starts_with("did you mean"));
    if is_near { Err(error.help("or name its architecture, as in `gfx942` or `sm_90`")) } else { Ok(None) }
}

/// Lists each architecture with those of its names that `fit`.
fn ambiguous(typed: &str, archs: &[&str], fits: impl Fn(&str) -> bool) -> Error {
    let choice = |arch: &&str| {
        format!("`{arch}`: {}", gpu_names::names(arch).into_iter().filter(|name| fits(name)).join(", "))
    };
    let error = Error::new(format!("`{typed}` could mean several GPUs"));
    archs.iter().map(choice).fold(error, Error::note).help("name one or more of these")
}
