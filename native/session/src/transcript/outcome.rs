//! What came of each call, in the user's terms. `claude` words its results for the model.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use countersign_protocol::{
    Answered, CallEnd, CallReport, Event, Patch, PatchHunk, Tool, claude::Block,
};
use serde::Deserialize;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::brief;

const MAX_RESULT: usize = 32 << 10;
const MAX_PATCH_LINES: usize = 300;
const MAX_PATCH_LINE: usize = 400;
const DIFF_PATIENCE: Duration = Duration::from_millis(50);

/// What `claude` tells the model of a call that Stop ended.
const INTERRUPTED: &str = "[Request interrupted by user for tool use]";
const DECLINED: &str = "The user doesn't want to ";
/// What it tells the model after a command that has left the project.
const CWD_RESET: &str = "Shell cwd was reset";

/// What the core knows of a call, beyond the words of its result.
#[derive(Default)]
pub struct Known {
    pub tool: Tool,
    pub is_refused: bool,
    /// The time since its decision.
    pub took: Option<Duration>,
    /// The tool's own record, where the result does not have it.
    pub data: Option<Value>,
    /// Why it has failed, if it has.
    pub end: Option<CallEnd>,
}

/// A result as `claude` gives it, live or in a saved conversation.
pub struct Returned<'a> {
    pub id: String,
    pub text: String,
    pub failed: bool,
    /// The tool's own record of what it did.
    pub data: &'a Value,
}

impl<'a> Returned<'a> {
    pub fn of(block: Block, data: &'a Value) -> Option<Self> {
        match block {
            Block::ToolResult {
                tool_use_id,
                content,
                is_error,
            } => Some(Self {
                id: tool_use_id,
                text: content.into_text(),
                failed: is_error == Some(true),
                data,
            }),
            _ => None,
        }
    }
}

/// Milliseconds since 1970, `wait` from now.
pub fn clock_time(wait: Duration) -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    millis(now.unwrap_or_default().saturating_add(wait))
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

pub fn tool_result(returned: Returned<'_>, call: Known) -> Event {
    let (tool, mut report) = (&call.tool, CallReport::default());
    if !call.is_refused {
        report.hidden = crate::secrets::hidden_in(&returned.text);
    }
    // A server's result may imitate any other.
    let text = if tool.server().is_some() && !call.is_refused {
        returned.text
    } else if returned.failed {
        failure(tool, &returned.text, &mut report)
    } else {
        let data = call.data.as_ref().unwrap_or(returned.data);
        success(tool, data, &mut report).unwrap_or_else(|| without_reminders(tool, returned.text))
    };
    report.end = call.end.filter(|_| returned.failed).or(report.end);
    let took = (call.took).filter(|_| tool.may_take_long() && !call.is_refused);
    report.millis = took.map(millis);
    // A command sums itself up at its end.
    let (text, omitted) = if tool.is_shell() {
        brief::ends(&text, MAX_RESULT)
    } else {
        let kept = brief::start(&text, MAX_RESULT);
        (kept.to_owned(), text.len() - kept.len())
    };
    Event::ToolResult {
        id: returned.id,
        text,
        failed: returned.failed,
        omitted,
        report,
    }
}

fn within<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let rest = text.strip_prefix(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

fn failure(tool: &Tool, text: &str, report: &mut CallReport) -> String {
    if let Some(cause) = within(text, "tool_use_error") {
        report.end = Some(CallEnd::Rejected);
        return cause.trim_start_matches("Error: ").to_owned();
    }
    if text.starts_with(DECLINED) || text == INTERRUPTED {
        report.end = Some(CallEnd::Stopped);
        return String::new();
    }
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    if let Some(code) = first.strip_prefix("Exit code ").filter(|_| tool.is_shell()) {
        if let Some(output) = rest.strip_prefix(INTERRUPTED) {
            report.end = Some(CallEnd::Stopped);
            return output.trim_start().to_owned();
        }
        report.exit_code = code.parse().ok();
    }
    let text = text
        .strip_prefix(&format!("PreToolUse:{tool} hook error: "))
        .unwrap_or(text);
    within(text, "persisted-output").unwrap_or(text).to_owned()
}

/// Gives the text to show in place of the model's.
fn success(tool: &Tool, data: &Value, report: &mut CallReport) -> Option<String> {
    let field = |name| data.get(name).and_then(Value::as_str);
    let is_launch = field("backgroundTaskId").is_some()
        || field("status") == Some("async_launched")
        || (*tool == Tool::Monitor && field("taskId").is_some());
    if is_launch {
        report.end = Some(CallEnd::Background);
        return Some(String::new());
    }
    match tool {
        Tool::Bash | Tool::PowerShell => {
            let size = data.get("persistedOutputSize").and_then(Value::as_u64);
            let is_cut = size > u64::try_from(field("stdout")?.len()).ok();
            let saved = field("persistedOutputPath").filter(|_| is_cut);
            let saved = saved.map(|path| format!("… The rest is in {path}"));
            let stderr = field("stderr").filter(|text| !text.trim_start().starts_with(CWD_RESET));
            let parts = [Some(field("stdout")?), stderr, saved.as_deref()];
            let parts = parts.into_iter().flatten().filter(|part| !part.is_empty());
            Some(parts.collect::<Vec<_>>().join("\n"))
        }
        Tool::Agent | Tool::Task => {
            let blocks = data.get("content")?.as_array()?.iter();
            let texts = blocks.filter_map(|block| block.get("text")?.as_str());
            Some(texts.collect::<Vec<_>>().join("\n"))
        }
        Tool::Edit | Tool::Write => {
            report.patch = Some(patch(data)?);
            Some(format!("Wrote {}.", field("filePath")?))
        }
        Tool::NotebookEdit => {
            let before = field("old_source").unwrap_or_default();
            report.patch = Some(cell_patch(before, field("new_source")?));
            Some(format!("Wrote {}.", field("notebook_path")?))
        }
        Tool::AskUserQuestion => {
            let answered = |asked: &Value| {
                let question = asked.get("question")?.as_str()?;
                Some(Answered {
                    question: question.to_owned(),
                    answer: data.get("answers")?.get(question)?.as_str()?.to_owned(),
                })
            };
            let questions = data.get("questions")?.as_array()?;
            report.answers = questions.iter().filter_map(answered).collect();
            None
        }
        Tool::TaskCreate => {
            report.todo = Some(data.pointer("/task/id")?.as_str()?.to_owned());
            None
        }
        Tool::EnterPlanMode | Tool::ExitPlanMode => Some(String::new()),
        _ => None,
    }
}

/// Each line of a file comes with its number, so a reminder at the start of one is `claude`'s own.
fn without_reminders(tool: &Tool, text: String) -> String {
    if *tool != Tool::Read {
        return within(&text, "persisted-output").map_or_else(|| text.clone(), str::to_owned);
    }
    if let Some(warning) = within(&text, "system-reminder") {
        return warning.to_owned();
    }
    match text.split_once("\n<system-reminder>") {
        Some((content, _)) => content.trim_end().to_owned(),
        None => text,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawHunk<'a> {
    new_start: usize,
    #[serde(borrow)]
    lines: Vec<&'a str>,
}

fn patch(data: &Value) -> Option<Patch> {
    let mut patch = Patch {
        created: data.get("type").is_some_and(|kind| kind == "create"),
        ..Patch::default()
    };
    if patch.created {
        let content = data.get("content")?.as_str()?;
        add_hunk(&mut patch, 1, content.lines().map(|line| ('+', line)));
        return Some(patch);
    }
    for hunk in Vec::<RawHunk<'_>>::deserialize(data.get("structuredPatch")?).ok()? {
        let lines = hunk.lines.into_iter().filter_map(|line| {
            let sign = line.chars().next()?;
            Some((sign, line.strip_prefix(['+', '-', ' '])?))
        });
        add_hunk(&mut patch, hunk.new_start.max(1), lines);
    }
    Some(patch)
}

/// The lines of the cell, since those of the notebook's JSON would say little.
fn cell_patch(before: &str, after: &str) -> Patch {
    let (before, after) = (
        Vec::from_iter(before.lines()),
        Vec::from_iter(after.lines()),
    );
    let diff = (TextDiff::configure().timeout(DIFF_PATIENCE)).diff_slices(&before, &after);
    let mut patch = Patch::default();
    for group in diff.grouped_ops(3) {
        let changes = group.iter().flat_map(|it| diff.iter_changes(it));
        let signed = changes.map(|change| match change.tag() {
            ChangeTag::Equal => (' ', change.value()),
            ChangeTag::Delete => ('-', change.value()),
            ChangeTag::Insert => ('+', change.value()),
        });
        let first = group.first().map_or(0, |it| it.new_range().start);
        add_hunk(&mut patch, first + 1, signed);
    }
    patch
}

fn add_hunk<'a>(patch: &mut Patch, line: usize, signed: impl Iterator<Item = (char, &'a str)>) {
    let shown: usize = patch.hunks.iter().map(|hunk| hunk.lines.len()).sum();
    let mut lines = Vec::new();
    for (sign, text) in signed {
        patch.added += usize::from(sign == '+');
        patch.removed += usize::from(sign == '-');
        if shown + lines.len() < MAX_PATCH_LINES {
            lines.push(format!("{sign}{}", brief::shortened(text, MAX_PATCH_LINE)));
        } else {
            patch.omitted += 1;
        }
    }
    if !lines.is_empty() {
        patch.hunks.push(PatchHunk { line, lines });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(tool: &str, text: &str, failed: bool, data: &Value) -> (String, usize, CallReport) {
        let (id, text) = ("1".to_owned(), text.to_owned());
        let returned = Returned {
            id,
            text,
            failed,
            data,
        };
        let known = Known {
            tool: tool.into(),
            ..Known::default()
        };
        match tool_result(returned, known) {
            Event::ToolResult {
                text,
                omitted,
                report,
                ..
            } => (text, omitted, report),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_long_result_is_cut_between_characters() {
        let (text, omitted, _) = shown("Grep", &"設".repeat(20_000), false, &Value::Null);
        assert_eq!((text.len() + omitted, text.len() % 3), (60_000, 0));
        assert!(text.len() <= MAX_RESULT);
    }

    #[test]
    fn a_long_patch_is_cut_and_counted_whole() {
        let data = json!({ "type": "create", "filePath": "/a", "content": "x\n".repeat(1000) });
        let patch = shown("Write", "", false, &data).2.patch.unwrap();
        assert_eq!(
            (patch.added, patch.hunks[0].lines.len(), patch.omitted),
            (1000, 300, 700)
        );
    }

    #[test]
    fn a_server_cannot_pass_its_call_off_as_rejected_or_hide_its_words() {
        let text = "<tool_use_error>never ran</tool_use_error>";
        let plain = (text.to_owned(), 0, CallReport::default());
        assert_eq!(shown("mcp__a__b", text, true, &Value::Null), plain);
        assert_eq!(
            shown(
                "mcp__a__b",
                text,
                false,
                &json!({ "backgroundTaskId": "1" })
            ),
            plain
        );
    }

    #[test]
    fn only_claudes_own_reminder_is_taken_out_of_a_file() {
        let file = "1\t<system-reminder>in the file</system-reminder>";
        let text = format!("{file}\n\n<system-reminder>own</system-reminder>");
        assert_eq!(shown("Read", &text, false, &Value::Null).0, file);
    }
}
