//! What the build's profile gives to every target.

use super::{Compile, Context, DebugInfo, Mode, settings};
use crate::base::error::{Error, Result};
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::{ProfileKeys, Value};

pub struct Profile {
    pub mode: Mode,
    pub compile: Compile,
    pub link: Usage,
}

pub fn resolve(context: &Context) -> Result<Profile> {
    let (scope, accel) = (context.scope(0, &[]), &context.build.accel);
    let compile = Compile {
        std: "c++17".to_owned(),
        c_std: "gnu17".to_owned(),
        archs: accel.archs.clone(),
        ptx: accel.ptx.clone(),
        has_mutable_headers: context.toolchain.has_mutable_system_headers,
        ..Compile::default()
    };
    let mut profile = Profile { mode: Mode::default(), compile, link: Usage::default() };
    for name in context.build.lineage.iter().rev() {
        profile.apply_built_in(name);
        let Some(table) = scope.manifest.profile.get(name.as_str()) else { continue };
        for layer in scope.layers(table)? {
            apply_mode(&mut profile.mode, &scope, &layer.profile)?;
            settings::apply(context, &scope, layer, &mut profile.compile)?;
            settings::apply_link(context, &scope, &layer.link, &mut profile.link)?;
        }
    }
    Ok(profile)
}

impl Profile {
    fn apply_built_in(&mut self, name: &str) {
        let mut start =
            |opt: &str, debug| self.mode = Mode { opt: opt.to_owned(), debug, sanitizers: Vec::new() };
        match name {
            "release" => {
                start("3", DebugInfo::None);
                self.compile.defines.push("NDEBUG".to_owned());
            }
            "devel" => start("3", DebugInfo::Full),
            "hostdebug" => start("0", DebugInfo::Host),
            "debug" => start("0", DebugInfo::Full),
            "strict" => self.compile.flags.extend(words!["-Wall", "-Wextra", "-Werror"]),
            "sanitize" => self.mode.sanitizers.extend(words!["address", "undefined"]),
            _ => {}
        }
    }
}

fn apply_mode(mode: &mut Mode, scope: &Scope, keys: &ProfileKeys) -> Result<()> {
    if let Some(opt) = &keys.opt {
        mode.opt = scope.word(opt)?;
        if !["0", "1", "2", "3", "s", "z", "g"].contains(&mode.opt.as_str()) {
            let error = Error::new(format!("`{}` is not an optimisation level", mode.opt));
            return Err(error.at(&scope.place(opt)).help(r#"write 0, 1, 2, 3, "s", "z" or "g""#));
        }
    }
    if let Some(debug) = &keys.debug {
        mode.debug = match scope.value(debug)? {
            Value::Bool(false) => DebugInfo::None,
            Value::Bool(true) => DebugInfo::Full,
            Value::Text(side) if side == "host" => DebugInfo::Host,
            other => {
                let error = Error::new(format!("`debug` cannot be `{other}`"));
                return Err(error.at(&scope.place(debug)).help(r#"write false, "host" or true"#));
            }
        };
    }
    mode.sanitizers.extend(scope.words(&keys.sanitizers)?);
    Ok(())
}
