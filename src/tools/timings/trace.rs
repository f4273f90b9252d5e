//! The build in Chrome's trace event format, which Perfetto and `chrome://tracing` open.

use itertools::Itertools;
use serde_json::json;

use super::TimedStep;

pub fn trace(steps: &[TimedStep], project: &str) -> String {
    let process = json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": project}});
    let events = steps.iter().sorted_by_key(|step| step.start).map(|step| {
        json!({
            "ph": "X",
            "name": format!("{} {}", step.pass, step.file()),
            "cat": step.pass,
            "ts": u64::from(step.start) * 1000,
            "dur": step.duration() * 1000,
            "pid": 1,
            "tid": step.lane + 1,
            "args": {"output": step.output, "critical": step.is_critical},
        })
    });
    let events = [process].into_iter().chain(events).join(",\n");
    format!("{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{events}\n]}}\n")
}
