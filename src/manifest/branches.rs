//! What targets, generators and dependencies share: `when`, and strings that refer to other parts.

use super::grammar::substitution;
use super::{At, Map};

pub trait Branches: Sized {
    fn when(&self) -> &Map<Self>;

    /// Its own strings that may have a `${…}` for a generator or a dependency.
    fn texts(&self) -> Vec<At<String>>;

    /// Its `when` tables, at any depth.
    fn branches(&self) -> Vec<&Self> {
        self.when().values().flat_map(|branch| [vec![branch], branch.branches()].concat()).collect()
    }

    /// Whether it has `${NAME}`, under any condition.
    fn refers_to(&self, name: &str) -> bool {
        let mut texts = [self].into_iter().chain(self.branches()).flat_map(Self::texts);
        texts.any(|text| substitution::names(&text).any(|written| written == name))
    }
}
