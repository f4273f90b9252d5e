//! A module loads into a process that has the machine's C++ library already.

use crate::support::*;

const MANIFEST: &str = r#"
    lib.words = { kind = "shared", sources = ["words.cpp"] }
    lib.plugin = { kind = "module", sources = ["plugin.cpp"], deps = ["words"], install = true, when.gpu.deps = ["hip"] }
    test.load = { run = "lib.plugin", launcher = ["python3", "load.py"], gpu = false, pass = "hello python" }
"#;

/// Both use parts of the library that are new in GCC 13, and one catches what the other throws.
const WORDS: &str = r#"
    #include <stdexcept>
    #include <string>
    void greet(const char* name) { throw std::runtime_error(std::string("hello you").replace(6, 3, name)); }
"#;
const PLUGIN: &str = r#"
    #include <iostream>
    void greet(const char*);
    extern "C" void start() try { greet("python"); } catch (const std::exception& error) {
        std::cout << error.what() << ' ' << 1.5 << std::endl;
    }
"#;
const LOAD: &str = "import ctypes, sys\nctypes.CDLL('libstdc++.so.6')\nctypes.CDLL(sys.argv[1]).start()\n";

fn project() -> Project {
    Project::new(MANIFEST, &[("words.cpp", WORDS), ("plugin.cpp", PLUGIN), ("load.py", LOAD)])
}

#[test]
#[ignore = "needs Python"]
fn from_the_build_folder_and_once_installed() {
    let project = project();
    for (accel, platform) in [("none", "cpu"), (NVIDIA, "nvidia")] {
        let install = project.hipgen(&format!("install --accel {accel} --prefix ../{platform}")).ok();
        assert!(!install.stderr.contains("warning"), "{}", install.stderr);

        for folder in [format!("build/{platform}-release"), format!("../{platform}")] {
            let module = format!("{folder}/lib/libplugin.so");
            project.run("python3", &format!("load.py {module}")).ok().says("hello python 1.5");
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn with_amds_runtime_it_loads_under_test_and_exec_and_warns_where_it_otherwise_would_not() {
    let project = project();
    let warns = project.hipgen(&format!("build --accel {AMD}")).ok().stderr.contains("libstdc++ lacks");

    let load = "load.py build/amd-release/lib/libplugin.so";
    let bare = project.run("python3", load);
    assert_eq!(warns, bare.status != Some(0), "{}", bare.stderr);

    project.hipgen("test").ok().says("PASS amd-release/load");
    project.hipgen(&format!("exec -- python3 {load}")).ok().says("hello python 1.5");
}
