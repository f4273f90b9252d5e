//! Conditions, in Cargo's `cfg` grammar with comparisons.

use cargo_platform::{Cfg, CfgExpr};

use super::comparison::{self, Comparison};
use crate::base::error::{Error, Result};
use crate::base::limits;

/// Answers `name` or `name = "value"`. `None` is "not known yet".
pub type Oracle<'a> = &'a dyn Fn(&str, Option<&str>) -> Result<Option<bool>>;

/// The same for a comparison.
pub type Judge<'a> = &'a dyn Fn(Comparison) -> Result<Option<bool>>;

/// Stands for a comparison that is not decided yet.
const UNDECIDED: &str = "_hipgen_undecided";

/// Decides a condition. Every name is asked about, so that a slip shows on each platform.
/// A `-` in a name reaches the oracle as `_`.
pub fn evaluate(text: &str, oracle: Oracle, judge: Judge) -> Result<Option<bool>> {
    let verdict = |comparison: Comparison| {
        Ok(judge(comparison)?.map_or_else(|| UNDECIDED.to_owned(), |holds| holds.to_string()))
    };
    let replaced = comparison::replace(text, verdict)?;

    let (mut quoted, mut depth) = (false, 0_usize);
    let mut plain = String::with_capacity(text.len());
    for c in replaced.chars() {
        match c {
            '"' => quoted = !quoted,
            '(' if !quoted => depth += 1,
            ')' if !quoted => depth = depth.saturating_sub(1),
            '&' | '|' if !quoted => {
                let function = if c == '&' { "all" } else { "any" };
                return Err(Error::new(format!("conditions have no `{c}{c}`"))
                    .help(format!("write `{function}(a, b)` for `a {c}{c} b`")));
            }
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(Error::new(format!("this condition nests deeper than {}", limits::NESTING))
                .help("`all` and `any` each take many conditions"));
        }
        plain.push(match c {
            '-' if !quoted => '_',
            _ if !quoted && c.is_whitespace() => ' ',
            _ => c,
        });
    }

    let expression = plain.parse().map_err(|cause: cargo_platform::ParseError| {
        let cause = cause.to_string();
        let cause = cause.rsplit_once("expression: ").map_or(cause.as_str(), |(_, cause)| cause);
        // The parser has seen the comparisons' answers, and would quote those.
        let is_as_written =
            cause.split('`').nth(1).is_none_or(|part| replaced == text || text.contains(part));
        let cause = if is_as_written { format!(": {cause}") } else { String::new() };
        Error::new(format!("cannot read this condition{cause}")).help(
            r#"conditions look like `amd`, `precision = "single"`, `order >= 4` and `all(gpu, not(nvidia))`"#,
        )
    })?;
    decide(&expression, oracle)
}

fn decide(expression: &CfgExpr, oracle: Oracle) -> Result<Option<bool>> {
    let unless_one_is = |decisive: bool, parts: &[CfgExpr]| {
        let answers = parts.iter().map(|part| decide(part, oracle)).collect::<Result<Vec<_>>>()?;
        if answers.contains(&Some(decisive)) {
            return Ok(Some(decisive));
        }
        Ok(if answers.contains(&None) { None } else { Some(!decisive) })
    };
    match expression {
        CfgExpr::Not(inner) => Ok(decide(inner, oracle)?.map(|holds| !holds)),
        CfgExpr::All(parts) => unless_one_is(false, parts),
        CfgExpr::Any(parts) => unless_one_is(true, parts),
        CfgExpr::Value(Cfg::Name(name)) if name.name == UNDECIDED => Ok(None),
        CfgExpr::Value(Cfg::Name(name)) => oracle(&name.name, None),
        CfgExpr::Value(Cfg::KeyPair(name, value)) => oracle(&name.name, Some(value)),
        CfgExpr::True => Ok(Some(true)),
        CfgExpr::False => Ok(Some(false)),
    }
}
