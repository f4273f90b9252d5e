//! What holds for any text that the three parsers are given.

use std::sync::Arc;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::{accel, condition, substitution};
use crate::base::error::{Error, Place, SourceText};
use crate::manifest::Value;

/// Text that is mostly a grammar's own pieces, which gets further into a parser than noise does.
fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let piece = select(pieces.split('|').collect_vec()).prop_map(str::to_owned);
    let pieces =
        prop::collection::vec(prop_oneof![9 => piece, 1 => any::<char>().prop_map(String::from)], 0..12);
    pieces.prop_map(|pieces| pieces.concat())
}

/// A condition over `on`, `off-x`, `text = "a-(b"` and the undecided `open`, and its value for each of `open`'s.
fn conditions() -> impl Strategy<Value = (String, [bool; 2])> {
    let leaves = [
        ("on", [true; 2]),
        ("off-x", [false; 2]),
        ("text = \"a-(b\"", [true; 2]),
        ("open", [false, true]),
        ("each.n >= -1", [false, true]),
    ];
    select(leaves.to_vec()).prop_map(|(text, values)| (text.to_owned(), values)).prop_recursive(
        5,
        30,
        4,
        |inner| {
            let group =
                (any::<bool>(), prop::collection::vec(inner.clone(), 0..4)).prop_map(|(is_all, parts)| {
                    let value =
                        |open: usize| parts.iter().any(|(_, values)| values[open] != is_all) != is_all;
                    let texts = parts.iter().map(|(text, _)| text).join(",\t");
                    (format!("{} ({texts})", if is_all { "all" } else { "any" }), [value(0), value(1)])
                });
            prop_oneof![
                group,
                inner.prop_map(|(text, values)| (format!("not({text})"), values.map(|it| !it)))
            ]
        },
    )
}

const ARCHS: [&str; 7] = ["gfx90a", "gfx1100", "gfx942:xnack-", "gfx942:xnack+", "sm_80", "sm_90a", "sm_100"];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_accelerator_is_refused_with_help_or_reads_back_the_same(
        text in soup("hip|cuda|12.9|+|{|}|+{|,|;| | |gfx90a|GFX942|sm_90|:xnack+|:sramecc-|:|ptx|>=|90|none|x|İ"),
    ) {
        let file = Arc::new(SourceText { name: "hip.toml".to_owned(), text: text.clone() });
        match accel::parse(&text, &["x"], Some(&Place::new(&file, 0..text.len()))) {
            Ok(accels) => prop_assert_eq!(accel::parse(&accels.iter().join(", "), &["x"], None)?, accels),
            Err(error) => prop_assert!(error.to_string().contains("help: "), "{error}"),
        }
    }

    #[test]
    fn order_repeats_separators_and_case_do_not_change_an_accelerator(
        archs in subsequence(ARCHS.to_vec(), 1..=ARCHS.len()).prop_shuffle(),
        separator in "[,; \t]{1,3}",
        is_braced: bool,
    ) {
        let list = archs.iter().chain(&archs[..1]).join(&separator).to_uppercase();
        let text = if is_braced { format!("hip + {{{list}}}") } else { list };
        let accels = accel::parse(&text, &[], None)?;
        prop_assert_eq!(&accels, &accel::parse(&archs.iter().sorted().join(","), &[], None)?);
        let found = accels.iter().flat_map(|accel| &accel.archs).sorted().collect_vec();
        prop_assert_eq!(found, archs.into_iter().sorted().collect_vec());
    }

    #[test]
    fn a_condition_is_decided_or_refused_with_help(text in soup("all|any|not|(|)|(|)|,|=|\"|\"a\"|gpu| |-|r#|true|<|>=|!=|1|each.a")) {
        if let Err(error) = condition::evaluate(&text, &|_, _| Ok(Some(true)), &|_| Ok(None)) {
            prop_assert!(error.to_string().contains("help: "), "{error}");
        }
    }

    #[test]
    fn a_condition_follows_its_logic_and_never_guesses((text, values) in conditions()) {
        let evaluate = |open: Option<bool>| condition::evaluate(&text, &|name, value| match (name, value) {
            ("on", None) | ("text", Some("a-(b")) => Ok(Some(true)),
            ("off_x", None) => Ok(Some(false)),
            ("open", None) => Ok(open),
            _ => Err(Error::new(format!("asked about `{name}`"))),
        }, &|_| Ok(open));
        prop_assert_eq!([evaluate(Some(false))?, evaluate(Some(true))?], values.map(Some));
        prop_assert!(evaluate(None)?.is_none_or(|decided| values == [decided; 2]));
    }

    #[test]
    fn substitution_fails_only_on_an_open_brace(text in soup("$|{|}|${|$${|${a}|a|é")) {
        if let Err(error) = substitution::expand(&text, &|_| Ok(Value::Integer(1))) {
            prop_assert!(text.rsplit_once("${").is_some_and(|(_, rest)| !rest.contains('}')), "{error}");
        }
    }

    #[test]
    fn escaped_text_and_values_are_never_expanded(text in soup("$|{|}|${|$${|${a}|a|é")) {
        let lookup = |_: &str| Ok(Value::Text(text.clone()));
        let written = format!("{} ${{a}}", text.replace("${", "$${"));
        prop_assert_eq!(substitution::expand(&written, &lookup)?, Value::Text(format!("{text} {text}")));
    }
}
