//! One source's messages, which wait for its other passes so that each is shown once.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use indexmap::IndexMap;
use itertools::Itertools;

use super::passes::{self, BuildSide, CompileEdge};
use crate::base::diagnostics::{self, Level, Message};

pub struct Held {
    pub since: Instant,
    /// By their first line and their number among those that share it, since notes differ from side to side.
    messages: IndexMap<(String, usize), HeldMessage>,
}

struct HeldMessage {
    message: Message,
    sides: BTreeSet<BuildSide>,
    /// Its first pass in the plan, and its place there. So the order does not depend on which pass ends first.
    rank: (usize, usize),
    is_shown: bool,
}

/// A message, and the sides that it is for where those are not all.
pub enum Release {
    Whole(Message, Option<String>),
    /// It was shown before its sides were known.
    SidesAlone(Message, String),
}

impl Held {
    pub fn new() -> Self {
        Self { since: Instant::now(), messages: IndexMap::new() }
    }

    /// `position` is that of the pass among its source's.
    pub fn add(&mut self, position: usize, pass: &CompileEdge, output: &str, has_failed: bool) {
        let mut messages = diagnostics::split(output);
        if messages.iter().filter(|message| message.level == Level::Error).count() > 1 {
            messages.retain(|message| !only_says_that_a_tool_failed(message));
        }

        for (place, message) in messages.iter().enumerate() {
            let namesakes = messages.iter().filter(|other| other.head == message.head);
            let number = namesakes.map(|other| &other.body).unique().position(|body| *body == message.body);
            let key = match message.level {
                Level::Remark => (format!("{}\n{}", message.head, message.body), 0),
                _ => (message.head.clone(), number.unwrap_or_default()),
            };

            // A driver stops at the first side that fails, so nothing is known of the others.
            let said = if pass.sides.len() > 1 && !has_failed { message.side.as_ref() } else { None };
            let sides = pass.sides.iter().filter(|side| said.is_none_or(|said| side.name.starts_with(said)));
            let rank = (position, place);
            let new =
                || HeldMessage { message: message.clone(), sides: BTreeSet::new(), rank, is_shown: false };
            let entry = self.messages.entry(key).or_insert_with(new);
            entry.sides.extend(sides.cloned());
            entry.rank = entry.rank.min(rank);
        }
    }

    /// Those that have not been shown, for a user who should wait no longer.
    pub fn release_early(&mut self) -> Vec<Release> {
        let unshown = self.messages.values_mut().filter(|entry| !entry.is_shown);
        unshown
            .update(|entry| entry.is_shown = true)
            .map(|it| Release::Whole(it.message.clone(), None))
            .collect()
    }

    /// `ended` are the outputs of the edges that ran. A pass that did not is up to date: it has no error, and may
    /// have any warning.
    pub fn release(self, passes: &[CompileEdge], ended: &HashSet<String>) -> Vec<Release> {
        let release = |HeldMessage { message, sides, is_shown, .. }: HeldMessage| {
            let known =
                passes.iter().filter(|pass| message.level == Level::Error || ended.contains(&pass.output));
            let sides = passes::describe(&sides, &known.flat_map(|pass| pass.sides.clone()).collect());
            // A step's own warning, as of a server, comes from whichever pass met it first.
            let sides = if message.head.starts_with("warning: ") { None } else { sides };
            if is_shown {
                Some(Release::SidesAlone(message, sides?))
            } else {
                Some(Release::Whole(message, sides))
            }
        };
        self.messages.into_values().sorted_by_key(|entry| entry.rank).filter_map(release).collect()
    }
}

/// What a step adds to the errors of its tool.
fn only_says_that_a_tool_failed(message: &Message) -> bool {
    let is_a_steps = message.head.starts_with("error: `") && message.head.contains("` failed (exit status");
    is_a_steps && message.body.is_empty()
}
