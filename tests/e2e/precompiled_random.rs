//! Seeded random headers give the same objects with and without precompiling.

use proptest::sample::select;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::precompiled::{heavy, is_loaded};
use crate::support::*;

/// Stands in for HIP's headers, which would take most of the time. `FRESH` is a new name at each use.
const BASE: &str = r#"#pragma once
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __constant__ __attribute__((constant))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct Stream*);
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define FRESH JOIN(fresh, __COUNTER__)
#define PRAGMA(text) _Pragma(#text)
template <class T> __global__ void kernel(T*, int* out) { *out = sizeof(T); }
template <class T> const char* spelled(T) { return __PRETTY_FUNCTION__; }
int effect(int);
enum { M0 = 100, M1 = 101 };
"#;

/// `%` is 0 or 1. A source can hold these too.
const COMMON: &[&str] = &[
    "#undef M%\n#define M% __LINE__",
    "#undef M%",
    "int FRESH = M% + __INCLUDE_LEVEL__;",
    "int FRESH = effect(M%);",
    "__global__ void FRESH(float* x) { *x = *x * x[1] + M%; }",
    "__device__ int FRESH = M%;",
    "const char* FRESH[] = {__FILE__, __builtin_FILE()};",
    "#include <cassert>\nvoid FRESH(int x) { assert(x); }",
    "#undef NDEBUG",
    "#define NDEBUG 1",
    "#undef assert\n#define assert(x) effect(x)",
    "#ifdef __HIP_DEVICE_COMPILE__\n#undef M%\n#define M% 7\n#endif",
    "#include \"../cfg.h\"\nint FRESH = CFG;",
    "#include <next.h>\nint FRESH = NEXT;",
    "#pragma pop_macro(\"M%\")",
    "#pragma pack(%)",
    "#pragma push_macro(\"M%\")\n#undef M%\n#pragma pop_macro(\"M%\")",
    "#pragma GCC visibility push(hidden)\nvoid FRESH() {}\n#pragma GCC visibility pop",
    "#ifndef SUM\n#define SUM\ninline int sum(int a, int b) { return a + b + *__builtin_FILE(); }\n#endif",
    "#ifndef CLOSURE\n#define CLOSURE\ninline auto closure = [] {};\n#endif",
    "#ifndef WEAK\n#define WEAK\n#pragma weak later\n#endif",
];

/// Each leaves something behind that a precompiled header may lose.
const RARE: &[&str] = &[
    "_Pragma(\"GCC visibility push(hidden)\")",
    "#pragma push_macro(\"M%\")\n#undef M%\n#define M% 9",
    "PRAGMA(push_macro(\"M%\"))\n#undef M%",
    "#pragma clang section bss=\"own%\"",
    "#pragma clang fp contract(off)",
    "#pragma clang fp reassociate(on)",
    "#pragma clang optimize off",
    "#pragma ms_struct on",
    "#pragma pack(push, 2)",
    "#pragma redefine_extname later renamed",
    "#ifndef BASE\n#define BASE\ninline const char* base() { return __BASE_FILE__; }\n#endif",
    "#ifndef SCALE\n#define SCALE\nstatic __constant__ int scale; inline void* at() { return &scale; }\n#endif",
    "#ifndef TABLE\n#define TABLE\ninline __device__ int table; inline void* place() { return &table; }\n#endif",
    "static auto FRESH = [] {};",
    "static struct { int x; } FRESH;",
    "static int FRESH = effect(%);",
    "asm(\".ident \\\"%\\\"\");",
];

/// Uses all that the headers may have left.
const ENDING: &str = r#"
#pragma pop_macro("M0")
struct Packed { char a; long b; char c : 2; int d : 2; };
int values[] = {M0, M1, sizeof(Packed), __LINE__, __COUNTER__}, zero;
extern "C" int later(int x) { return x; }
float mix(float a, float b) { return a * b + 1 + a + 2; }
static auto own = [] {};
template __global__ void kernel(decltype(own)*, int*);
#ifdef assert
void check(int x) { assert(x); }
#endif
#ifdef SUM
int use_sum(int x) { return sum(x, x); }
#endif
#ifdef CLOSURE
const char* use_closure() { return spelled(closure); }
#endif
#ifdef BASE
const char* use_base() { return base(); }
#endif
#ifdef SCALE
void* use_scale() { return at(); }
__global__ void read_scale(int* out) { *out = scale; }
#endif
#ifdef TABLE
void* use_table() { return place(); }
#endif
"#;

const HEADERS: [&str; 4] = ["src/h0.h", "src/h1.h", "one/h2.h", "two/h3.h"];
const INCLUDES: [&str; 4] = ["\"../src/h0.h\"", "\"../src/./h1.h\"", "\"h2.h\"", "<h3.h>"];
const LEADING: [&str; 7] =
    ["\"h0.h\"", "\"./h1.h\"", "<h2.h>", "\"h3.h\"", "<cassert>", "<next.h>", "\"cfg.h\""];
const FLAGS: [&str; 5] =
    ["-O0", "-O2", "-ffast-math", "-fsanitize=signed-integer-overflow", "-fmacro-prefix-map=case=x"];

struct Dice(TestRunner);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        (0..limit).new_tree(&mut self.0).unwrap().current()
    }

    fn pick(&mut self, choices: &[&'static str]) -> String {
        let choice = select(choices.to_vec()).new_tree(&mut self.0).unwrap().current();
        choice.replace('%', &self.below(2).to_string())
    }

    /// A header with no protection includes only later ones, so that the nesting ends.
    fn header(&mut self, number: usize) -> String {
        let protection = self.below(3);
        let includes = if protection == 0 { &INCLUDES[number + 1..] } else { &INCLUDES[..] };
        let mut body = String::new();
        for _ in 0..=self.below(5) {
            body += &match self.below(12) {
                0 => self.pick(RARE),
                1 | 2 if !includes.is_empty() => format!("#include {}", self.pick(includes)),
                _ => self.pick(COMMON),
            };
            body += "\n";
        }
        match protection {
            0 => body,
            1 => format!("#pragma once\n{body}"),
            _ => format!("#ifndef H{number}\n#define H{number}\n{body}#endif\n"),
        }
    }

    /// Writes a library's files, and returns its table.
    fn library(&mut self, project: &Project, name: &str) -> String {
        let write = |path: &str, text: &str| project.write(&format!("{name}/{path}"), text);
        write("one/base.h", BASE);
        write("two/last.h", &heavy(""));
        write("one/next.h", "#if __has_include_next(<next.h>)\n#include_next <next.h>\n#endif\n");
        write("two/next.h", "#undef NEXT\n#define NEXT __INCLUDE_LEVEL__\n");
        for (value, path) in ["cfg.h", "src/cfg.h", "two/cfg.h"].iter().enumerate() {
            write(path, &format!("#undef CFG\n#define CFG {value}\n"));
        }
        for (number, path) in HEADERS.iter().enumerate() {
            write(path, &self.header(number));
        }

        let leading: String =
            (0..=self.below(5)).map(|_| format!("#include {}\n", self.pick(&LEADING))).collect();
        let start = format!("#include <base.h>\n{leading}#include <last.h>\n");
        for sibling in 0..4 {
            write(&format!("src/sibling{sibling}.hip"), &start);
        }
        let banner = self.pick(&["", "\u{feff}", "// é\r\n", "/* a\n\\b */ "]);
        let (again, code) = (self.pick(&LEADING), self.pick(COMMON));
        write("src/a.hip", &format!("{banner}{start}#include {again}\n{code}\n{ENDING}"));

        let flag = self.pick(&FLAGS);
        format!(
            "[lib.{name}]\nsources = '{name}/src/*.hip'\ninclude = ['{name}/one', '{name}/two']\n\
             flags = ['-nogpuinc', '-w', '{flag}']\n"
        )
    }
}

#[test]
fn random_headers_give_the_same_objects() {
    let cases = std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap());
    let names: Vec<String> = (0..cases).map(|number| format!("case{number}")).collect();
    let (project, mut dice) = (Project::empty(), Dice(TestRunner::deterministic()));
    let tables: String = names.iter().map(|name| dice.library(&project, name)).collect();
    let manifest = format!("[project]\nname = 'random'\n[build]\naccel = '{AMD}'\n{tables}");

    let objects = |name: &String| {
        ["o", "gfx90a.co"].map(|suffix| format!("build/amd-release/obj/lib.{name}/{name}/src/a.hip.{suffix}"))
    };
    let objects: Vec<String> = names.iter().flat_map(objects).collect();
    let plain = project.checkout();
    project.write("hip.toml", &manifest);
    plain.write("hip.toml", manifest + "[defaults]\npch = false\n");
    for project in [&project, &plain] {
        project.hipgen("").ok();
        project.ninja(&objects.join(" ")).ok();
    }

    let differing: Vec<_> = objects.iter().filter(|it| project.bytes(it) != plain.bytes(it)).collect();
    assert!(differing.is_empty(), "{differing:#?}");
    let loaded = objects.iter().filter(|object| is_loaded(&project, object)).count();
    println!("{loaded} of {} passes loaded a precompiled header", objects.len());
    assert!(objects.len() / 2 < loaded && loaded < objects.len(), "{loaded} of {}", objects.len());
}
