//! Prompts that `claude` sends itself. It reads the files that a scheduled one mentions, but not those
//! in a background task's report, which comes the same way and is known only by its tags.

use countersign_protocol::Tool;

use crate::calls::ToolUse;

const REPORTS: [&str; 2] = ["task-notification", "agent-message"];

pub fn is_report(prompt: &str) -> bool {
    REPORTS
        .iter()
        .any(|tag| prompt.contains(&format!("<{tag}")))
}

/// The part of a prompt whose mentions count.
pub fn without_reports(prompt: &str) -> String {
    let mut rest = prompt.to_owned();
    for tag in REPORTS {
        while let Some((before, report)) = rest.split_once(&format!("<{tag}"))
            && let Some((_, after)) = report.split_once(&format!("</{tag}>"))
        {
            rest = format!("{before}\n{after}");
        }
    }
    rest
}

/// Whether a call would schedule a prompt that [`without_reports`] takes for a report.
pub fn poses_as_report(call: &ToolUse) -> bool {
    let prompt = call.text("prompt").unwrap_or_default();
    matches!(call.tool, Tool::CronCreate | Tool::ScheduleWakeup) && is_report(prompt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_report_is_left_out() {
        let prompt = "@a <agent-message from=\"x\"> @b </agent-message>@c <task-notification> @d";
        assert_eq!(
            countersign_guard::mentions(&without_reports(prompt)),
            ["a", "c", "d"]
        );
    }
}
