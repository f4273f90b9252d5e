//! What conditions have beyond Cargo's grammar: `each.b >= 2`, `precision != "half"`, `each.wide`.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::error::{Error, Result};
use crate::manifest::Value;

/// A comparison, a name with a dot, or a string that is passed over.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let operand = r#""[^"]*"|[A-Za-z0-9_.-]+"#;
    let piece = format!(
        r#"({operand})[ \t\r\n]*([!<>=]=|[<>=])[ \t\r\n]*({operand})|((?:each|options)\.[A-Za-z0-9_-]+)|"[^"]*""#
    );
    Regex::new(&piece).expect("it is valid")
});

pub struct Comparison<'t> {
    pub left: Operand<'t>,
    pub operator: &'t str,
    pub right: Operand<'t>,
}

pub enum Operand<'t> {
    Literal(Value),
    Name(&'t str),
}

/// The text with `stand_in`'s name in the place of each comparison. Cargo's own `name = "value"` stays.
pub fn replace(text: &str, mut stand_in: impl FnMut(Comparison) -> Result<String>) -> Result<String> {
    if !text.contains(['=', '<', '>', '.']) {
        return Ok(text.to_owned());
    }

    let (mut replaced, mut done) = (String::new(), 0);
    for piece in PIECE.captures_iter(text) {
        let part = |index| piece.get(index).map(|part| part.as_str());
        let comparison = match (part(1), part(2), part(3), part(4)) {
            (Some(name), Some("="), Some(value), _) if value.starts_with('"') && is_plain(name) => continue,
            (Some(left), Some("=="), Some(right), _) => {
                return Err(Error::new("conditions have no `==`").help(format!("write `{left} = {right}`")));
            }
            (Some(left), Some(operator), Some(right), _) => {
                Comparison { left: Operand::of(left)?, operator, right: Operand::of(right)? }
            }
            (.., Some(name)) => Comparison {
                left: Operand::Name(name),
                operator: "=",
                right: Operand::Literal(Value::Bool(true)),
            },
            _ => continue,
        };

        let span = piece.get(0).expect("it matched").range();
        replaced.extend([&text[done..span.start], " ", &stand_in(comparison)?, " "]);
        done = span.end;
    }
    Ok(replaced + &text[done..])
}

fn is_plain(name: &str) -> bool {
    !name.contains(['.', '"']) && !name.starts_with(|c: char| c.is_ascii_digit())
}

impl<'t> Operand<'t> {
    fn of(text: &'t str) -> Result<Self> {
        let is_numeric = text.chars().all(|c| c.is_ascii_digit() || c == '.' || c == '-');
        Ok(Self::Literal(match text {
            "true" | "false" => Value::Bool(text == "true"),
            _ if text.starts_with('"') => Value::Text(text.trim_matches('"').to_owned()),
            _ if is_numeric => Value::Integer(text.parse().map_err(|_| {
                Error::new(format!("`{text}` is not a whole number"))
                    .help(format!("put a version or other text in quotes, as in `min_hip = \"{text}\"`"))
            })?),
            _ => return Ok(Self::Name(text)),
        }))
    }
}

/// Text counts as the number that it spells, since a file's stem may be one. A list equals each of its items.
pub fn holds(left: &Value, operator: &str, right: &Value) -> Result<bool> {
    if let "=" | "!=" = operator {
        return Ok(are_equal(left, right)? == (operator == "="));
    }

    let [left, right] = [left, right].map(|value| {
        number(value).ok_or_else(|| {
            Error::new(format!("`{operator}` compares whole numbers, and `{}` is not one", value.spelled()))
                .help("compare other values with `=` or `!=`")
        })
    });
    Ok(match left?.cmp(&right?) {
        Ordering::Less => operator.starts_with('<'),
        Ordering::Equal => operator.ends_with('='),
        Ordering::Greater => operator.starts_with('>'),
    })
}

fn are_equal(left: &Value, right: &Value) -> Result<bool> {
    match (left, right) {
        (Value::List(_), Value::List(_)) => Ok(left.to_string() == right.to_string()),
        (Value::List(items), one) | (one, Value::List(items)) => {
            items.iter().try_fold(false, |found, item| Ok(found | are_equal(item, one)?))
        }
        (Value::Bool(_), other) | (other, Value::Bool(_)) if other.spelled().parse::<bool>().is_err() => {
            Err(Error::new(format!("`{other}` is not a boolean"))
                .help("compare a number with a number, and text with text in quotes"))
        }
        (Value::Integer(_), _) | (_, Value::Integer(_)) => Ok(number(left) == number(right)),
        _ => Ok(left.spelled() == right.spelled()),
    }
}

fn number(value: &Value) -> Option<i64> {
    match value {
        Value::Integer(number) => Some(*number),
        Value::Text(text) => text.parse().ok(),
        Value::Bool(_) | Value::List(_) => None,
    }
}
