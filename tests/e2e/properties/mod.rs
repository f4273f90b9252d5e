//! What holds for projects made at random. `HIPGEN_TEST_SEED` and `HIPGEN_TEST_STEPS` choose others, and more.

mod differential;
mod incremental;
mod model;
mod quoting;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// The seed's value of `strategy`.
fn sample<S: Strategy>(strategy: S) -> S::Value {
    let rng_seed = RngSeed::Fixed(setting("HIPGEN_TEST_SEED", 1) as u64);
    strategy.new_tree(&mut TestRunner::new(Config { rng_seed, ..Config::default() })).unwrap().current()
}
