//! One kernel's instructions, with the lines of source that they come from.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Kernel, KernelReader, nvidia, output_of, ptx};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::catalog::Vendor;

/// How llvm-objdump, nvdisasm and `ptx` say where the next instructions come from.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:; (.+):(\d+)$|\s*//## File "(.+?)", line (\d+))"#).expect("the pattern is valid")
});

/// How many kernels an error lists.
const MOST_LISTED: usize = 20;

/// The one kernel that `part` stands for, once for each build and GPU. A whole name wins over a part of a longer one.
pub fn choose<'a>(kernels: &'a [Kernel], part: &str) -> Result<Vec<&'a Kernel>> {
    let squeezed = |text: &str| text.replace(' ', "");
    let (typed, own_name) = (squeezed(part), format!("::{part}"));
    let tests: [&dyn Fn(&Kernel) -> bool; 4] = [
        &|it| [&it.name, &it.signature, &it.symbol].iter().any(|name| squeezed(name) == typed),
        &|it| it.name.ends_with(&own_name),
        &|it| squeezed(&it.name).contains(&typed),
        &|it| squeezed(&it.signature).contains(&typed),
    ];
    let mut matches = tests.iter().map(|test| kernels.iter().filter(|it| test(it)).collect_vec());
    let found = matches.find(|found| !found.is_empty()).unwrap_or_default();

    // Each toolchain's demangler has its own spaces.
    let names = found.iter().map(|it| &it.name).unique_by(|name| squeezed(name)).collect_vec();
    if names.len() > 1 {
        let error = Error::new(format!("`{part}` is a part of the names of {} kernels", names.len()));
        let error = names.into_iter().take(MOST_LISTED).fold(error, Error::note);
        return Err(error.help("give more of one name").usage());
    }
    Ok(found.into_iter().unique_by(|it| (&it.build, &it.arch, &it.symbol, &it.source)).collect())
}

impl KernelReader<'_> {
    pub fn listing(&self, kernel: &Kernel, as_ptx: bool) -> Result<String> {
        let (build, image) = (kernel.origin.build, &kernel.origin.image);
        let resolved = &self.generation.builds[build];
        let ninja_dir = &self.generation.invocation.layout.ninja_dir;

        let (comment, code) = if resolved.build.vendor() == Some(Vendor::Amd) {
            let file = image.to_file()?;
            let mut objdump =
                Command::new(format!("{}/llvm-objdump", paths::parent(&resolved.toolchain.host.archive)));
            objdump.args([
                "--line-numbers",
                "--no-show-raw-insn",
                "--no-leading-addr",
                "--symbolize-operands",
            ]);
            let text =
                output_of(objdump.arg(format!("--disassemble-symbols={}", kernel.symbol)).arg(file.path()))?;
            let start = format!("<{}>:\n", kernel.symbol);
            (";", bare_instructions(text.split_once(&start).map_or(&text[..], |(_, code)| code)))
        } else if as_ptx {
            ("//", ptx::of(kernel, &self.index, resolved, ninja_dir)?)
        } else {
            let text = nvidia::disassemble(image, self.cuda(build), &["--print-line-info"])?;
            ("//", nvidia::section_of(&text, &kernel.symbol).to_owned())
        };

        let Kernel { signature, source, arch, build, .. } = kernel;
        let code = with_source_lines(code.trim_end(), comment, ninja_dir);
        Ok(format!("{comment} {signature}\n{comment} {source}, {arch}, {build}\n{code}"))
    }
}

/// Without their encodings, and the padding that follows the last.
fn bare_instructions(code: &str) -> String {
    let bare = |line| match str::split_once(line, " // 0") {
        Some((instruction, _)) => instruction.trim_end(),
        None => line,
    };
    let mut lines = code.lines().map(bare).collect_vec();
    while lines.pop_if(|line| ["", "...", "s_nop 0", "s_code_end"].contains(&line.trim())).is_some() {}
    lines.join("\n")
}

fn with_source_lines(code: &str, comment: &str, ninja_dir: &Path) -> String {
    let mut files: HashMap<&str, Vec<String>> = HashMap::new();
    let mut last_place = None;
    let mut text = String::new();

    for line in code.lines() {
        let Some((_, [file, number])) = PLACE.captures(line).map(|found| found.extract()) else {
            // llvm-objdump also names each function that it enters.
            if !line.starts_with("; ") {
                text.extend([line, "\n"]);
            }
            continue;
        };

        // Line 0 stands for code that has none.
        let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let Some(index) = index else { continue };
        if last_place == Some((file, number)) {
            continue;
        }
        last_place = Some((file, number));

        let lines = files.entry(file).or_insert_with(|| {
            let bytes = fs::read(ninja_dir.join(file)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().map(|line| line.trim().to_owned()).collect()
        });
        let source = lines.get(index).map_or("", String::as_str);
        // A toolchain's header is shown as it is included.
        let included = file.strip_prefix('/').and_then(|path| path.rsplit_once("/include/"));
        let name = paths::join(".", included.map_or(file, |(_, name)| name));
        text += format!("{comment} {name}:{number}: {source}").trim_end();
        text += "\n";
    }
    text
}
