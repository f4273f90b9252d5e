//! What looks at this machine: compilers, toolkits, GPUs, sources and ELF files.

pub mod elf;
pub mod environment;
pub mod machine;
pub mod sources;
pub mod toolchain;
pub mod toolkit;
