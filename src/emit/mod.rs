//! The text of `build.ninja` and `compile_commands.json`.

pub mod compdb;
pub mod ninja;
pub mod regeneration;
#[cfg(test)]
mod tests;
