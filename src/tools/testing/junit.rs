//! Test results as JUnit XML, with one suite for each build.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Outcome, TestStatus};

pub fn junit(outcomes: &[Outcome]) -> String {
    let mut report = Report::unnamed();
    report.set_time(outcomes.iter().map(|outcome| outcome.duration).sum());
    report.add_test_suites(outcomes.chunk_by(|a, b| a.build == b.build).map(suite));
    report.to_string().expect("writing to memory does not fail")
}

fn suite(outcomes: &[Outcome]) -> TestSuite {
    let mut suite = TestSuite::new(&outcomes[0].build);
    suite.set_time(outcomes.iter().map(|outcome| outcome.duration).sum());
    suite.add_test_cases(outcomes.iter().map(case));
    suite
}

fn case(outcome: &Outcome) -> TestCase {
    let (mut status, message) = match &outcome.status {
        TestStatus::Passed => (TestCaseStatus::success(), ""),
        TestStatus::Failed(why) => (TestCaseStatus::non_success(NonSuccessKind::Failure), why.as_str()),
        TestStatus::Skipped(why) => (TestCaseStatus::skipped(), why.as_str()),
    };
    status.set_message(message);

    let mut case = TestCase::new(&outcome.name, status);
    case.set_classname(&outcome.build).set_time(outcome.duration);
    if !outcome.output.is_empty() {
        // XML cannot hold these two, and the library lets them through.
        case.set_system_out(outcome.output.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"));
    }
    case
}
