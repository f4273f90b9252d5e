//! Test results as JUnit XML, with one suite for each build.

use itertools::Itertools;

use super::{Outcome, Tally, Verdict};
use crate::base::markup::escape;

pub fn junit(outcomes: &[Outcome]) -> String {
    let suites = outcomes.chunk_by(|a, b| a.build == b.build).map(suite).join("");
    let counts = counts(outcomes);
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n{suites}</testsuites>\n")
}

fn suite(outcomes: &[Outcome]) -> String {
    let (name, cases) = (escape(&outcomes[0].build), outcomes.iter().map(case).join(""));
    format!("  <testsuite name=\"{name}\" {}>\n{cases}  </testsuite>\n", counts(outcomes))
}

fn counts(outcomes: &[Outcome]) -> String {
    let Tally { failed, skipped, .. } = Tally::of(outcomes);
    let seconds: f64 = outcomes.iter().fold(0.0, |sum, outcome| sum + outcome.duration.as_secs_f64());
    let tests = outcomes.len();
    format!(r#"tests="{tests}" failures="{failed}" errors="0" skipped="{skipped}" time="{seconds:.3}""#)
}

fn case(outcome: &Outcome) -> String {
    let mut body = match &outcome.verdict {
        Verdict::Passed => String::new(),
        Verdict::Failed(why) => format!("      <failure message=\"{}\"/>\n", escape(why)),
        Verdict::Skipped(why) => format!("      <skipped message=\"{}\"/>\n", escape(why)),
    };
    if !outcome.output.is_empty() {
        body += &format!("      <system-out>{}</system-out>\n", escape(&outcome.output));
    }
    let (build, name) = (escape(&outcome.build), escape(&outcome.name));
    let seconds = outcome.duration.as_secs_f64();
    format!(
        "    <testcase classname=\"{build}\" name=\"{name}\" time=\"{seconds:.3}\">\n{body}    </testcase>\n"
    )
}
