//! The rooms of `src/` use one another only as `docs/design.md` says, and the core does no I/O.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::REPOSITORY;

/// Each room of the core may use those after it.
const CORE: [&str; 6] = ["emit", "plan", "configure", "manifest", "catalog", "base"];

/// The modules of `base` that reach the machine. They are for the rooms outside the core.
const IMPURE_BASE: [&str; 4] = ["config", "env", "files", "terminal"];

/// What reaches the machine without `World`. A method is the world's own where the text before it says so.
const IMPURE: &str = r"(?x)
    \bstd::(fs|env|process|net|os|thread)\b | \b(fs|env|process|net|thread)::\w | \b(File|Command)::\w
  | \b(SystemTime|Instant|walkdir|which|dirs|tempfile|rustix|libc|anstream)(::|;)
  | \b(config|files|terminal)::\w | \b(say|print|println)! | \.(warn|print)\(\) | Error::(warn|print)\b
  | \.(exists|try_exists|is_file|is_dir|is_symlink|canonicalize|metadata|symlink_metadata|read_dir|read_link)\(\)
  | \b(stdin|stdout|stderr)\(\) | \bpath::absolute\b";

fn may_use(room: &str) -> Vec<&'static str> {
    let from = |first: &str| CORE.into_iter().skip_while(|core| *core != first).collect::<Vec<_>>();
    let above_core = |rooms: &[&'static str]| [rooms, &CORE].concat();

    match room {
        "cli" => above_core(&["tools", "driver", "steps", "system", "store"]),
        "tools" => above_core(&["driver", "steps", "system", "store"]),
        "driver" => above_core(&["steps", "system", "store"]),
        "system" => above_core(&["store"]),
        "store" => from("catalog"),
        "steps" => from("base"),
        "fake" => CORE.to_vec(),
        _ if CORE.contains(&room) => from(room),
        _ => panic!("`src/{room}` is no room: put it in one, or add it here and to docs/design.md"),
    }
}

/// The lines that break a rule, in a file whose path starts at `src`.
fn breaches(path: &str, text: &str) -> Vec<String> {
    let (room, below) = path.split_once('/').expect("it is in a room");
    let module = below.split(['/', '.']).next().unwrap();
    let is_pure = CORE.contains(&room) && !(room == "base" && IMPURE_BASE.contains(&module));

    let allowed = may_use(room);
    // A path from the crate, or one that climbs out of the room.
    let depth = below.matches('/').count() + usize::from(!below.ends_with("mod.rs"));
    let named = Regex::new(&format!(r"(?:\bcrate::|(?:\bsuper::){{{}}})(\w+|\{{)", depth + 1)).unwrap();
    let impure = Regex::new(IMPURE).unwrap();

    // Unit tests come last in a file, and may do as they like.
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut found = Vec::new();
    for (index, line) in code.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with("//")) {
        let mut rooms = named.captures_iter(line).map(|used| used[1].to_owned());
        if rooms.any(|used| used != room && !allowed.contains(&used.as_str())) {
            found.push(format!("{path}:{}: `{room}` may not use this: {}", index + 1, line.trim()));
        } else if is_pure && impure.is_match(line) {
            found.push(format!("{path}:{}: the core must ask `World`: {}", index + 1, line.trim()));
        }
    }
    found
}

#[test]
fn each_room_keeps_to_its_arrows_and_the_core_is_pure() {
    let source = Path::new(REPOSITORY).join("src");
    let mut found = Vec::new();
    for entry in WalkDir::new(&source).min_depth(2).sort_by_file_name() {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(&source).unwrap().to_str().unwrap();
        if path.ends_with(".rs") && !path.ends_with("/tests.rs") && !path.contains("/tests/") {
            found.extend(breaches(path, &fs::read_to_string(entry.path()).unwrap()));
        }
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn each_kind_of_breach_is_seen() {
    for (path, line) in [
        ("plan/link.rs", "use crate::system::elf::Elf;"),
        ("plan/link.rs", "use crate::{base, system};"),
        ("plan/link.rs", "use super::super::emit::ninja;"),
        ("steps/mod.rs", "use super::driver;"),
        ("manifest/mod.rs", "let build = crate::configure::layout::MANIFEST;"),
        ("store/sources/conda.rs", "use crate::manifest::Manifest;"),
        ("configure/scope.rs", "use std::fs;"),
        ("configure/scope.rs", "let text = fs::read(path);"),
        ("configure/scope.rs", "if path.is_file() {"),
        ("configure/scope.rs", "let home = env::HOME.path();"),
        ("base/paths.rs", "say!(\"{path}\");"),
    ] {
        assert_eq!(breaches(path, line).len(), 1, "{path}: {line}");
    }
    assert_eq!(breaches("plan/link.rs", "use crate::base::paths;\nworld.is_file(path);"), [""; 0]);
}
