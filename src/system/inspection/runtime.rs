//! What AMD's runtime can load, from the tables and names that were compiled into it.

use std::collections::BTreeSet;
use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::system::elf::read_section;
use crate::system::toolkit::shared_object;

const HIP: &str = "amdhip64";
const HSA: &str = "hsa-runtime64";
const COMGR: &str = "amd_comgr";

/// Each has a table of targets of its own, and code loads only if all three know its target.
pub const LIBRARIES: [&str; 3] = [HIP, HSA, COMGR];

/// Every release's tables have it, so a file that does not is no table of ours to read.
const ALWAYS_KNOWN: &str = "gfx90a";

#[derive(Default, Serialize, Deserialize)]
pub struct Runtime {
    tables: Vec<BTreeSet<String>>,
    /// It knows compressed bundles, but not the format 3 that clang writes since 22.
    pub refuses_bundle_format_3: bool,
    /// It looks for `/dev/kfd` alone, which WSL does not have.
    pub lacks_wsl: bool,
}

impl Runtime {
    /// What cannot be read is not held against the runtime.
    pub fn read(folder: &Path) -> Self {
        let mut runtime = Self::default();
        for name in LIBRARIES {
            let Some(constants) = shared_object(folder, name).and_then(|file| read_section(&file, ".rodata"))
            else {
                continue;
            };
            let has = |text: &str| memmem::find(&constants, text.as_bytes()).is_some();

            let table = targets(&constants);
            if table.contains(ALWAYS_KNOWN) {
                runtime.tables.push(table);
            }

            // The second variable came into LLVM's bundler with format 3.
            if name == COMGR {
                runtime.refuses_bundle_format_3 =
                    has("OFFLOAD_BUNDLER_COMPRESS") && !has("COMPRESSED_BUNDLE_FORMAT_VERSION");
            }
            // AMD's earlier builds for WSL go through Microsoft's `libdxcore`.
            if name == HSA {
                runtime.lacks_wsl = has("/dev/kfd") && !has("/dev/dxg") && !has("dxcore");
            }
        }
        runtime
    }

    pub fn knows(&self, target: &str) -> bool {
        self.tables.iter().all(|table| table.contains(target))
    }
}

/// The names at the end of C strings. HIP also holds its headers, whose mentions of a GPU do not count.
fn targets(constants: &[u8]) -> BTreeSet<String> {
    let name_at = |start: usize| {
        let rest = &constants[start..];
        let length = rest.iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-')?;
        (rest[length] == 0).then(|| String::from_utf8_lossy(&rest[..length]).into_owned())
    };
    memmem::find_iter(constants, "gfx").filter_map(name_at).collect()
}
