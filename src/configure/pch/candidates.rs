//! The sources' preambles as a prefix tree, and the choice of those prefixes that pay.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;

use super::weights::TEMPLATE_LIBRARY;
use crate::base::lexer::HeaderName;
use crate::base::paths::NinjaPath;

/// A heavy header of the toolchain's pays from its second user on, and any other from its third.
pub const FEWEST_USERS: usize = 2;

/// What a precompiled header costs, in tenths of parsing it once.
const HEAVY_COST: usize = 13;
const TOOLCHAIN_COST: usize = 17;
const CHECKED_COST: usize = 30;

/// One more include after a shorter prefix. Sources with equal prefixes have read the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prefix {
    /// With `header`, `None` where only clang's wrapper has been read.
    pub parent: Option<usize>,
    pub header: Option<HeaderName>,
    /// The sources' folder, once a header has been found there.
    pub folder: Option<NinjaPath>,
    /// An index into the distinct settings.
    pub settings: usize,
    pub is_toolchain_only: bool,
}

#[derive(Default)]
pub struct Candidate {
    /// Each source's number, and how many of its bytes the prefix covers.
    pub users: Vec<(usize, usize)>,
    /// 0 until it is weighed.
    pub weight: usize,
    /// Of the project's headers that it reads.
    pub paths: Option<blake3::Hash>,
}

pub type Candidates = IndexMap<Prefix, Candidate>;

/// For each source, its candidate and the bytes that this covers.
pub fn choose(candidates: &Candidates, sources: usize) -> Vec<Option<(usize, usize)>> {
    let mut chosen = vec![None; sources];
    let mut saved = vec![0; sources];

    // The best gain first. Gains only fall as others are taken, so a stale one is weighed again when it comes up.
    let shared = (0..candidates.len()).filter(|index| candidates[*index].users.len() >= FEWEST_USERS);
    let mut queue: BinaryHeap<_> = shared.map(|index| (usize::MAX, Reverse(index))).collect();
    while let Some((promised, Reverse(index))) = queue.pop() {
        let (prefix, Candidate { users, weight, .. }) = candidates.get_index(index).expect("it is queued");
        let gainers: Vec<_> = users.iter().filter(|(source, _)| saved[*source] < *weight).collect();
        let (tenths, fewest) = if !prefix.is_toolchain_only {
            (CHECKED_COST, FEWEST_USERS + 1)
        } else if *weight > TEMPLATE_LIBRARY {
            (HEAVY_COST, FEWEST_USERS)
        } else {
            (TOOLCHAIN_COST, FEWEST_USERS + 1)
        };
        let savings: usize = gainers.iter().map(|(source, _)| weight - saved[*source]).sum();
        let gain = savings.saturating_sub(weight * tenths / 10);
        if gain == 0 || gainers.len() < fewest {
            continue;
        }
        if gain < promised {
            queue.push((gain, Reverse(index)));
            continue;
        }

        for &(source, bytes) in gainers {
            saved[source] = *weight;
            chosen[source] = Some((index, bytes));
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A chain of prefixes, each with its weight, its number of users and whether it is the toolchain's.
    fn chosen(chain: &[(usize, usize, bool)]) -> Vec<Option<usize>> {
        let entry = |(index, &(weight, users, is_toolchain_only)): (usize, &(usize, usize, bool))| {
            let parent = index.checked_sub(1);
            let prefix = Prefix { parent, header: None, folder: None, settings: 0, is_toolchain_only };
            (prefix, Candidate { users: (0..users).map(|source| (source, 0)).collect(), weight, paths: None })
        };
        let candidates = chain.iter().enumerate().map(entry).collect();
        choose(&candidates, chain[0].1).into_iter().map(|it| it.map(|(index, _)| index)).collect()
    }

    #[test]
    fn a_longer_prefix_is_taken_only_where_it_pays() {
        assert_eq!(chosen(&[(100, 2, true)]), [None; 2]);
        assert_eq!(chosen(&[(100, 2, true), (550, 2, true)]), [Some(1); 2]);
        assert_eq!(chosen(&[(150, 8, true), (550, 2, true)])[1..3], [Some(1), Some(0)]);
        assert_eq!(chosen(&[(100, 3, true), (150, 3, true), (151, 3, false)]), [Some(1); 3]);
        assert_eq!(chosen(&[(100, 5, true), (400, 5, false)]), [Some(1); 5]);
        assert_eq!(
            chosen(&[(100, 8, true), (600, 5, false)]),
            [[Some(1); 5].as_slice(), &[Some(0); 3]].concat()
        );
    }
}
