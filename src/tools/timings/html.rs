//! The build as one page that loads nothing else.

use std::collections::HashMap;

use itertools::Itertools;

use super::table::{TimingTable, tables};
use super::{TimedStep, seconds, slowest, span, summary};
use crate::base::markup::escape;
use crate::base::paths;

/// Hues this far apart stay distinct however many there are.
const GOLDEN_ANGLE: usize = 137;
const MOST_TICKS: u64 = 12;

pub fn html(steps: &[TimedStep], project: &str, top: usize) -> String {
    let passes = slowest(steps, |step| &step.pass).into_iter().map(|(pass, ..)| pass).collect_vec();
    let hues: HashMap<&str, usize> =
        passes.iter().enumerate().map(|(rank, pass)| (*pass, (210 + rank * GOLDEN_ANGLE) % 360)).collect();
    let key = |pass: &&str| format!(r#"<span style="--hue:{}">{}</span>"#, hues[pass], escape(pass));

    let span = span(steps);
    let bars = steps.iter().sorted_by_key(|step| step.start).map(|it| bar(it, span, hues[it.pass.as_str()]));
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        project = escape(project),
        summary = summary(steps),
        legend = passes.iter().map(key).join("\n"),
        lanes = steps.iter().map(|step| step.lane + 1).max().unwrap_or_default(),
        ticks = ticks(span),
        bars = bars.format("\n"),
        tables = tables(steps, top).iter().map(table).join("\n"),
    )
}

fn percent(time: u64, span: u64) -> String {
    format!("{:.4}%", time as f64 * 100.0 / span as f64)
}

fn bar(step: &TimedStep, span: u64, hue: usize) -> String {
    let (start, duration) = (u64::from(step.start), step.duration());
    let about = format!("{} {}: {}, from {}", step.pass, step.file(), seconds(duration), seconds(start));
    format!(
        r#"<div class="step{}" tabindex="0" style="--lane:{};--hue:{hue};left:{};width:{}" title="{}">{}</div>"#,
        if step.is_critical { " critical" } else { "" },
        step.lane,
        percent(start, span),
        percent(duration, span),
        escape(&format!("{about}\n{}", step.output)),
        escape(paths::file_name(step.file())),
    )
}

fn ticks(span: u64) -> String {
    let mut round = (1..10).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    let gap = round.find(|gap| span / gap < MOST_TICKS).unwrap_or(span);
    let tick = |time| {
        format!(r#"<div class="tick" style="left:{}">{} s</div>"#, percent(time, span), time as f64 / 1000.0)
    };
    (0..span).step_by(gap as usize).map(tick).join("\n")
}

fn table(table: &TimingTable) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        let cell = |(column, text): (usize, &String)| {
            let class = if column < table.numbers { r#" class="number""# } else { "" };
            format!("<{tag}{class}>{}</{tag}>", escape(text))
        };
        format!("<tr>{}</tr>", cells.iter().enumerate().map(cell).join(""))
    };
    format!(
        "<h2>{}</h2>\n<table>\n{}\n</table>",
        table.title,
        table.rows.iter().enumerate().map(row).join("\n")
    )
}
