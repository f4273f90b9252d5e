//! `hipgen env`.

use std::process::ExitCode;

use super::exec::Libraries;
use crate::base::error::Result;
use crate::driver::invocation::Common;
use crate::driver::lending;

pub fn run(common: &Common, libraries: Libraries) -> Result<ExitCode> {
    let mut script = Vec::new();
    for (name, value) in lending::lend(common, &libraries.names, &common.current_dir()?)? {
        let value = shlex::bytes::try_quote(value.as_encoded_bytes()).expect("a variable cannot hold NUL");
        script.extend([b"export ", name.as_bytes(), b"=", &value, b"\n"].concat());
    }
    super::print(script).map(|()| ExitCode::SUCCESS)
}
