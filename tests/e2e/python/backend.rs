//! Wheels, source distributions and editable installs.

use super::*;
use crate::scaffold::started;

const ANSWER: &str = "import numpy, demo; y = numpy.ones(2, 'f'); demo.saxpy(3, y + 1, y); print(y)";
/// It reaches the GPU's runtime, which has no GPU to give.
const NO_GPU: &str = "import numpy, demo; demo.device_name()";

fn template() -> Project {
    in_environment(started(&format!("--template python --name demo --accel '{AMD}, {NVIDIA}'")))
}

/// The program, as the Python package runs it.
fn backend(project: &Project, args: &str) -> Run {
    project.hipgen(&format!("backend {args}"))
}

#[test]
#[ignore = "needs Python, its headers and pip"]
fn pip_installs_the_template_for_each_platform_from_hipgens_wheel() {
    let project = in_environment(Project::empty());
    pip(&project, "install --no-compile hipgen numpy").ok();
    project.run("hipgen", "new . --template python --name demo --accel none").ok();
    project.run("python3", "-m hipgen --version").ok().says(env!("CARGO_PKG_VERSION"));

    pip(&project, "install -v .").ok().says("module.cpp.o");
    python(&project, ANSWER).ok().says("[7. 7.]");
    let again = pip(&project, "install -v .").ok();
    assert!(!format!("{again:?}").contains(".cpp.o"), "{again:?}");

    pip(&project, &format!("install . -C accel={NVIDIA} -C profile=strict")).ok();
    python(&project, NO_GPU).exits(1).says("RuntimeError").says("hipGetDeviceProperties");

    pip(&project, &format!("install -e . -C accel={AMD}")).ok();
    let under_exec = Run::of(project.command("hipgen", "exec -- python3 -I -c").arg(NO_GPU));
    under_exec.exits(1).says("RuntimeError").says("hipGetDeviceProperties");

    pip(&project, "install . -C acel=none").exits(1).says("hipgen has no setting `acel`");
}

#[test]
#[ignore = "needs Python, its headers and uv"]
fn uv_builds_from_an_sdist_and_an_editable_install_follows_hipgen_build() {
    let project = template();
    project.replace("hip.toml", r#"python-module = "demo""#, r#"python-module = "demo.native.demo""#);
    project.append("pyproject.toml", "\n[tool.hipgen]\npackages = ['python/demo']\n");
    project.write("python/demo/__init__.py", "from .native.demo import *\n");

    project.run("uv", "build -C accel=none --out-dir ../dist").ok();
    let wheel = project.run("sh", "-c 'ls ../dist/demo-0.1.0-cp311-abi3-manylinux_2_*.whl'").ok().stdout;
    project.run("uv", &format!("pip install numpy {wheel}")).ok();
    python(&project, ANSWER).ok().says("[7. 7.]");

    project.run("uv", "pip install -C accel=none -e .").ok();
    python(&project, ANSWER).ok().says("[7. 7.]");
    project.append("python/demo/__init__.py", "print('edited')\n");
    project.replace("src/cpu/saxpy.cpp", "+ y[i]", "- y[i]");
    let ran = project.hipgen("build").ok().edges();
    assert!(ran.len() == 2 && ran[1].ends_with("saxpy.cpp.o"), "{ran:?}");
    python(&project, ANSWER).ok().says("edited").says("[5. 5.]");
}

#[test]
#[ignore = "needs Python, its headers and auditwheel"]
fn a_wheel_is_reproducible_small_free_of_the_store_and_earns_its_tag() {
    let project = template();
    // A shared library of the project's goes along.
    project.replace("hip.toml", "install = true", "deps = ['extra']");
    project.append("hip.toml", "[lib.extra]\nkind = 'shared'\nsources = 'extra.cpp'\n");
    project.write("extra.cpp", "#include <iostream>\nvoid greet() { std::cout << 1.5; }\n");

    for (platform, libraries) in [("amd", "libextra.so\n"), ("nvidia", "libcudart.so.12\nlibextra.so\n")] {
        let build = format!("wheel ../{platform} --platform {platform}");
        backend(&project, &build).ok();
        let wheel = only_file(&project, &format!("../{platform}"));
        assert!(project.bytes(&wheel).len() < 2 << 20);

        let other = project.checkout();
        backend(&other, &build).ok();
        assert!(other.bytes(&wheel) == project.bytes(&wheel), "{wheel} differs between checkouts");

        project.run("python3", &format!("-m zipfile -e {wheel} ../{platform}-files")).ok();
        assert_eq!(project.run("ls", &format!("../{platform}-files/demo.libs")).stdout, libraries);
        let payloads = project.payload(&format!("wheel/{platform}-release"), "llvm").with_file_name("");
        project.run("grep", &format!("-rlF {payloads:?} ../{platform}-files")).exits(1);

        let tag = wheel.rsplit('-').next().unwrap().trim_end_matches(".whl");
        let repair =
            format!("repair --plat {tag} --only-plat --exclude libamdhip64.so.6 -w ../repaired {wheel}");
        let repaired = project.run("auditwheel", &repair).ok();
        assert!(tag.starts_with("manylinux_2_") && !repaired.stderr.contains("Grafting"), "{repaired:?}");
    }
}

const PROJECT: &str = r#"
[project]
name = "Fast.Ops"
dynamic = ["version", "description"]
readme = "README.md"
license = "MIT"
authors = [{ name = "A, B", email = "ab@example.org" }, { name = "C" }]
dependencies = ["numpy>=2"]
optional-dependencies.Dev_Tools = ["ruff", "mypy; os_name == 'posix' or os_name == 'nt'"]
scripts.fast = "fast:main"
urls.Home = "https://example.org"
"#;

const METADATA: &str = r#"Metadata-Version: 2.4
Name: Fast.Ops
Version: 1.0rc1
Summary: Quick ones
Author: C
Author-email: "A, B" <ab@example.org>
License-Expression: MIT
License-File: LICENSE
Project-URL: Home, https://example.org
Requires-Dist: numpy>=2
Provides-Extra: dev-tools
Requires-Dist: ruff ; extra == "dev-tools"
Requires-Dist: mypy ; (os_name == 'posix' or os_name == 'nt') and extra == "dev-tools"
Description-Content-Type: text/markdown

# Title
"#;

fn described(pyproject: &str) -> Project {
    let manifest = "[project]\nname = 'own'\nversion = '1.0-rc.1'\ndescription = 'Quick ones'\n";
    Project::new(
        manifest,
        &[("pyproject.toml", pyproject), ("README.md", "# Title\r\n"), ("LICENSE", "Free\n")],
    )
}

#[test]
fn metadata_comes_from_both_project_tables() {
    for text in [PROJECT.to_owned(), format!("\u{feff}{}", PROJECT.replace('\n', "\r\n"))] {
        let project = described(&text);
        assert_eq!(backend(&project, "metadata out").ok().stdout, "fast_ops-1.0rc1.dist-info\n");

        let read = |file: &str| project.read(&format!("out/fast_ops-1.0rc1.dist-info/{file}"));
        assert_eq!(read("METADATA"), METADATA);
        assert_eq!(read("entry_points.txt"), "[console_scripts]\nfast = fast:main\n\n");
        assert_eq!(read("licenses/LICENSE"), "Free\n");
    }
    backend(&described(""), "metadata out").ok().says("own-1.0rc1.dist-info");
}

#[test]
fn unusual_values_that_are_valid_pass() {
    let project = described(
        r#"
        [project]
        name = "a"
        version = "1"
        requires-python = " >= 3.9, != 3.10.*, <4,"
        license = "(MIT or GPL-2.0+) AND Apache-2.0 WITH LLVM-exception AND LicenseRef-Own.1"
        readme = { text = "", content-type = "Text/Markdown; charset=UTF-8; variant=GFM" }
        dependencies = [
            "a", "A.b_c [d, e] (>=1.0rc1, <2)", "b~=1.2;os_name=='posix'", "c===any-thing", "d==1!2.0+cu130",
            "e@https://example.org/e;1.whl ; os_name == 'nt'", "f[g]; python_version < '3.12'", "h == v1.*",
        ]
        scripts.a = "a.cli : main.run [extra]"
        entry-points."a.plugins".b = "a.b"
        "#,
    );
    backend(&project, "metadata out").ok();
    assert!(project.read("out/a-1.dist-info/entry_points.txt").ends_with("[a.plugins]\nb = a.b\n\n"));
}

#[test]
fn an_sdist_has_the_hidden_files_that_the_metadata_names() {
    let project = described(
        "[project]\nname = 'a'\nversion = '1'\nreadme = './.github/README.md'\n\
         license.file = '.github/LICENSE'\nlicense-files = ['.github/NOTICE*', 'LICENSE']\n",
    );
    for name in ["README.md", "LICENSE", "NOTICE", "other"] {
        project.write(&format!(".github/{name}"), "");
    }

    backend(&project, "sdist out").ok();
    let listed = project.run("tar", "-tf out/a-1.tar.gz").ok().stdout.replace("a-1/", "");
    assert!(
        listed.ends_with("pyproject.toml\n.github/README.md\n.github/LICENSE\n.github/NOTICE\n"),
        "{listed}"
    );
}

#[test]
fn a_slip_in_pyproject_has_its_place() {
    for (text, message) in [
        ("project = { name = '_a', version = '1' }", "cannot name a Python distribution"),
        ("project = { name = 'a', version = 'one' }", "not a version"),
        ("project = { name = 'a', dynamic = ['readme'] }", "`hip.toml` has no `readme`"),
        ("project = { name = 'a', version = '1', dynamic = ['version'] }", "both written and dynamic"),
        ("project = { name = 'a', version = '1', readme = 'NEWS.md' }", "there is no `NEWS.md`"),
        ("project = { name = 'a', version = '1', license-files = ['COPY*'] }", "no file matches"),
        ("tool.hipgen.package = ['a']", "did you mean `packages`?"),
        ("tool.hipgen.accel = 'sm_90'", "the build is set in `hip.toml`"),
        ("tool.hipgen.packages = 'm'", "write a list, as in `['m']`"),
        ("tool.hipgen.packages = ['m']", "write its path, `python/m`"),
        ("tool.hipgen.packages = ['python/*']", "takes no patterns"),
        ("tool.hipgen.packages = ['.']", "is not a package"),
        ("tool.hipgen.packages = ['python/m', 'm.sub']", "its subpackages go along"),
        ("tool.hipgen.packages = ['python/m', 'python/m/sub']", "is inside `python/m`"),
        ("project.requires_python = '>=3'", "did you mean `requires-python`?"),
        ("project.authors = ['A <a@example.org>']", "write each person as"),
        ("project.dependencies = ['numpy=1.2']", "is not a requirement"),
        ("project.dependencies = ['numpy>=1.2.*']", "is not a requirement"),
        ("project.optional-dependencies.a = ['torch 2']", "is not a requirement"),
        ("project.requires-python = '3.11'", "is not a range"),
        ("project.requires-python = '^3.11'", "is not a range"),
        ("project.license = 'MIT License'", "is not an SPDX expression"),
        ("project.readme = { text = '', content-type = 'markdown' }", "`text/markdown`"),
        ("project.scripts.a = 'm.cli.main'", "write a colon"),
        ("[project.entry-points.console_scripts]", "under `[project.scripts]`"),
        ("tool.hipgen.packages = ['../a']", "leaves the folder"),
    ] {
        let project = described(text);
        project.write("python/m/__init__.py", "");
        project.write("python/m/sub/__init__.py", "");
        backend(&project, "metadata out").exits(1).says(message).says("--> pyproject.toml:1:");
    }
    backend(&described(""), "wheel out").exits(1).says("has no Python module");
}

#[test]
fn an_sdist_has_the_sources_and_the_lock_alone() {
    let project = described("");
    let litter =
        ["build/a.o", "build.ninja", "env/pyvenv.cfg", "src/__pycache__/a.pyc", ".hidden", "secret.txt"];
    for file in litter.into_iter().chain(["hip.lock", "src/build/a.cpp"]) {
        project.write(file, "");
    }
    project.write(".gitignore", "*.txt\n*.lock\n");
    project.git("init -q").ok();

    backend(&project, "sdist out").ok();
    let first = project.bytes("out/own-1.0rc1.tar.gz");
    let listed = project.run("tar", "-tf out/own-1.0rc1.tar.gz").ok().stdout.replace("own-1.0rc1/", "");
    assert_eq!(listed, "PKG-INFO\nLICENSE\nREADME.md\nhip.lock\nhip.toml\npyproject.toml\nsrc/build/a.cpp\n");

    project.append("LICENSE", "");
    backend(&project, "sdist out").ok();
    assert!(project.bytes("out/own-1.0rc1.tar.gz") == first);
}
