//! Bounds far above real use, so that a slip is refused before it costs time or memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::error::{Error, Result};

pub const MANIFEST_BYTES: u64 = 4 << 20;
/// Of tables in the manifest, parentheses in a condition, and profiles that inherit.
pub const NESTING: usize = 32;
pub const MATRIX_CELLS: usize = 4096;
/// Of one `each`.
pub const EACH_ROWS: usize = 20_000;
/// Of one package in one build, after `each`.
pub const TARGETS: usize = 100_000;
/// Of a glob, in bytes.
pub const GLOB_BYTES: usize = 1024;
/// That one glob follows. A few links that fork and meet again make millions of paths.
pub const FOLDER_LINKS: usize = 4096;
/// Of all the flags, paths and names of one build's targets.
pub const EXPANDED_BYTES: usize = 100 << 20;
/// Of the same, for all the builds of one run.
pub const TOTAL_EXPANDED_BYTES: usize = 200 << 20;

/// Counts what a build has expanded to. `each`, `[defaults]`, globs and `${…}` multiply one another, so no
/// bound on one of them bounds the whole.
#[derive(Debug, Default)]
pub struct Budget(AtomicUsize);

impl Budget {
    /// About what a string takes in memory beside its text.
    const OVERHEAD: usize = 48;

    pub fn cost<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> usize {
        texts.into_iter().map(|text| text.as_ref().len() + Self::OVERHEAD).sum()
    }

    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.0.fetch_add(bytes.min(EXPANDED_BYTES + 1), Ordering::Relaxed);
        if self.is_overspent() {
            return Err(Error::new(format!(
                "the manifest expands to more than {} MiB",
                EXPANDED_BYTES >> 20
            ))
            .note("flags, sources and lists count once for each target or cell that gets them")
            .help("put what many targets share into one library, or make fewer with `each`"));
        }
        Ok(())
    }

    pub fn spent(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn is_overspent(&self) -> bool {
        self.spent() > EXPANDED_BYTES
    }
}

/// A copy of a build has expanded nothing yet.
impl Clone for Budget {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// Counts what a run's builds expand to. It takes the first builds as typical, and so refuses before the rest
/// have used the memory.
pub struct TotalBudget {
    builds: usize,
    counted: usize,
    spent: usize,
}

impl TotalBudget {
    /// An estimate is not trusted until this much is spent, since one large build may come first.
    const SAMPLE_BYTES: usize = TOTAL_EXPANDED_BYTES / 20;

    pub fn new(builds: usize) -> Self {
        Self { builds, counted: 0, spent: 0 }
    }

    pub fn add(&mut self, build: &Budget) -> Result<()> {
        self.counted += 1;
        self.spent += build.spent();

        let estimate = self.spent / self.counted * self.builds;
        if self.spent < Self::SAMPLE_BYTES || estimate <= TOTAL_EXPANDED_BYTES {
            return Ok(());
        }
        let limit = TOTAL_EXPANDED_BYTES >> 20;
        Err(Error::new(format!("the {} selected builds expand to more than {limit} MiB", self.builds))
            .note("flags, sources and lists count once for each target or cell that gets them")
            .help("select fewer cells at a time, with `--cell GLOB`"))
    }
}

pub fn too_many_targets() -> Error {
    Error::new(format!("the manifest makes more than {TARGETS} targets"))
}
