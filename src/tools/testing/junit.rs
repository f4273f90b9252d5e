//! Test results as JUnit XML, with one suite for each build.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Outcome, TestStatus};
use crate::base::error::{IoContext, Result};
use crate::base::files;

/// Where the results go.
pub enum JunitFile {
    Path(PathBuf),
    /// Standard output or standard error. Opened again by its name, it would lose what it holds.
    Stream(PathBuf, File),
}

impl JunitFile {
    /// Clears an earlier run's results, which must not stand for a build that fails.
    pub fn prepare(path: PathBuf) -> Result<Self> {
        if let Some(stream) = standard_stream(&path) {
            return Ok(Self::Stream(path, stream));
        }

        if path.is_file() && path.is_symlink() {
            File::create(&path).cannot("write", &path)?;
        } else if path.is_file() {
            fs::remove_file(&path).cannot("remove", &path)?;
        }
        Ok(Self::Path(path))
    }

    pub fn write(self, outcomes: &[Outcome]) -> Result<()> {
        match self {
            Self::Path(path) => files::save(&path, xml(outcomes)),
            Self::Stream(path, mut stream) => {
                stream.write_all(xml(outcomes).as_bytes()).cannot("write", &path)
            }
        }
    }
}

fn standard_stream(path: &Path) -> Option<File> {
    let identity = |metadata: io::Result<fs::Metadata>| metadata.ok().map(|it| (it.dev(), it.ino()));
    let wanted = identity(path.metadata())?;
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    streams.into_iter().flatten().map(File::from).find(|stream| identity(stream.metadata()) == Some(wanted))
}

fn xml(outcomes: &[Outcome]) -> String {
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
