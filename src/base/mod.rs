//! What every room uses: errors, paths, words and small helpers for text.

#[macro_use]
pub mod words;
#[macro_use]
pub mod terminal;

pub mod columns;
pub mod config;
pub mod diagnostics;
pub mod env;
pub mod error;
pub mod files;
pub mod glob;
pub mod lexer;
pub mod limits;
pub mod linker;
pub mod markup;
pub mod paths;
pub mod recipe;
pub mod secrets;
pub mod template;
pub mod version;
