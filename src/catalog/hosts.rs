//! The kinds of machine that hipgen runs on, and what each source of packages calls them.

#[derive(Debug, PartialEq)]
pub struct Host {
    /// As `uname -m` prints it.
    pub arch: &'static str,
    /// Further names that people use.
    pub aliases: &'static [&'static str],
    /// Where payloads exist for it.
    pub packages: Option<PackageNames>,
}

#[derive(Debug, PartialEq)]
pub struct PackageNames {
    pub conda_subdir: &'static str,
    pub apt_arch: &'static str,
    /// Where conda keeps CUDA's headers and libraries.
    pub cuda_target: &'static str,
}

pub const X86_64: Host = Host {
    arch: "x86_64",
    aliases: &["amd64", "x86-64", "x64"],
    packages: Some(PackageNames {
        conda_subdir: "linux-64",
        apt_arch: "amd64",
        cuda_target: "targets/x86_64-linux",
    }),
};

pub static HOSTS: &[Host] = &[
    X86_64,
    Host { arch: "aarch64", aliases: &["arm64"], packages: None },
    Host { arch: "powerpc64le", aliases: &["powerpc64", "ppc64le", "ppc64el"], packages: None },
    Host { arch: "riscv64", aliases: &[], packages: None },
    Host { arch: "loongarch64", aliases: &["loong64"], packages: None },
];

impl Host {
    pub fn named(name: &str) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.arch == name || host.aliases.contains(&name))
    }

    /// The name of Debian's folders for its headers and libraries.
    pub fn multiarch(&self) -> String {
        format!("{}-linux-gnu", self.arch)
    }

    pub fn conda_triple(&self) -> String {
        format!("{}-conda-linux-gnu", self.arch)
    }
}
