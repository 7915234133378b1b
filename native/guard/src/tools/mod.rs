//! What each of `claude`'s own tools does with its input.

mod third_party;

use std::path::Path;

use countersign_paths::normalize;
use serde_json::Value;

use crate::{
    Call, address,
    files::{Access, Search, Site},
    inquiry::Inquiry,
    permission::{Act, Need},
    powershell,
    programs::type_globs,
    rules::{self, among},
    shell::Shell,
    word::Word,
};

/// Tools that change only the agent's own state. What a subagent then does is judged call by call.
const BOOKKEEPING: &str = "Agent Task AskUserQuestion CronList EnterPlanMode ExitPlanMode ListAgents ListMcpResources \
    ReadNotifications RefreshMcpTools ReportFindings TaskCreate TaskGet TaskList TaskStop TaskUpdate TodoWrite ToolSearch";
const MAX_EDITED: u64 = 8 << 20;

pub(crate) fn examine(inquiry: &mut Inquiry<'_>, call: &Call<'_>) {
    let field = |name: &str| call.input.get(name).and_then(Value::as_str);
    let site = Site::local(call.cwd);
    let detail = ["skill", "subagent_type"]
        .into_iter()
        .find_map(field)
        .filter(|_| among(call.tool, "Skill Agent Task"));
    let tool = Need::Tool(call.tool.to_owned(), detail.map(str::to_owned));
    inquiry.apply_user_rules(Act::Call);
    inquiry.observe(&tool);
    let required = match call.tool {
        "Bash" | "PowerShell" => "command",
        "Monitor" if field("command").is_some() => "command",
        "Read" | "Write" | "Edit" => "file_path",
        "NotebookEdit" => "notebook_path",
        "Grep" | "Glob" => "pattern",
        "WebFetch" => "url",
        _ if among(call.tool, BOOKKEEPING) => return,
        _ => {
            other(inquiry, call, &site);
            inquiry.needs = vec![tool];
            return;
        }
    };
    let Some(text) = field(required)
        .filter(|text| !text.contains('\0') && (required != "file_path" || !text.is_empty()))
    else {
        return inquiry.raise(
            &rules::UNREADABLE_INPUT,
            &format!("`{required}` is missing, or is not plain text"),
        );
    };
    match call.tool {
        "Bash" | "Monitor" => Shell::new(inquiry, true).judge(text, site),
        "PowerShell" => powershell::judge(&mut Shell::new(inquiry, true), text, site),
        "Read" => file(inquiry, text, Access::Read, &site, None),
        "Grep" => grep(inquiry, call.input, text, &site),
        "Glob" => glob(inquiry, field("path").unwrap_or("."), text, &site),
        "WebFetch" => {
            url(inquiry, text, &site);
            let need = address::host_of(text).map_or(Need::Unknown, Need::Fetch);
            inquiry.observe(&need);
            inquiry.needs.push(need);
        }
        _ => {
            inquiry.file_tool = true;
            let content = field("content")
                .map(str::to_owned)
                .or_else(|| edited(inquiry, call, text, &site));
            file(
                inquiry,
                text,
                if call.tool == "Write" {
                    Access::Write
                } else {
                    Access::Edit
                },
                &site,
                content.as_deref(),
            );
        }
    }
}

/// The tools that need a card or a grant as a whole.
fn other(inquiry: &mut Inquiry<'_>, call: &Call<'_>, site: &Site) {
    let field = |name: &str| call.input.get(name).and_then(Value::as_str);
    if inquiry.third_party || among(call.tool, "Monitor ReadMcpResource ReadMcpResourceDir") {
        // An MCP server answers for a resource, whichever tool asks for it.
        inquiry.third_party |= call.tool != "Monitor";
        return third_party::examine(inquiry, call, site);
    }
    let uploads = among(call.tool, "Artifact Projects");
    for path in ["file_path", "local_path", "scriptPath"]
        .into_iter()
        .filter_map(field)
    {
        file(inquiry, path, Access::Read, site, None);
        if uploads {
            inquiry.raise(&rules::UPLOAD_FILE, path);
        }
    }
    match call.tool {
        "EnterWorktree" => field("path")
            .into_iter()
            .for_each(|path| file(inquiry, path, Access::List, site, None)),
        "ExitWorktree" if call.input.get("discard_changes") == Some(&Value::Bool(true)) => {
            inquiry.raise(&rules::GIT_DISCARD, "the worktree's changes");
        }
        _ => {}
    }
}

/// A tool's path. `claude` trims it and applies `..` to the text, where the system would follow links first.
fn file(
    inquiry: &mut Inquiry<'_>,
    written: &str,
    access: Access,
    site: &Site,
    content: Option<&str>,
) {
    let path = expanded(inquiry, written);
    inquiry.access_with(&path, access, site, content);
    if path.contains("..") && !path.starts_with("//") && !path.contains('\\') {
        inquiry.access_with(
            &normalize(&site.join(&path)).to_string_lossy(),
            access,
            site,
            content,
        );
    }
}

/// With a leading `~`, `~user` or variable for the home directory filled in.
fn expanded(inquiry: &Inquiry<'_>, written: &str) -> String {
    let written = written.trim();
    let (first, rest) = written.split_at(written.find(['/', '\\']).unwrap_or(written.len()));
    let is_home = among(
        &first.to_ascii_uppercase(),
        "$HOME ${HOME} %USERPROFILE% $ENV:USERPROFILE",
    );
    match first.strip_prefix('~').or(is_home.then_some("")) {
        Some(user) if !user.starts_with('$') => inquiry.home_of(user) + &rest.replace('\\', "/"),
        _ => written.to_owned(),
    }
}

/// The text after an `Edit` of a Markdown file: an import can be put together from old and new text.
fn edited(inquiry: &Inquiry<'_>, call: &Call<'_>, path: &str, site: &Site) -> Option<String> {
    let field = |name: &str| call.input.get(name).and_then(Value::as_str);
    let (old, new) = (field("old_string")?, field("new_string")?);
    let real = inquiry
        .locate(&expanded(inquiry, path), site)
        .filter(|_| path.to_lowercase().ends_with(".md"));
    let before = real
        .and_then(|real| inquiry.facts.text(&real, MAX_EDITED))
        .unwrap_or_default();
    Some(if !old.is_empty() && before.contains(old) {
        before.replace(old, new)
    } else {
        new.to_owned()
    })
}

/// Whether `claude`'s search skips ignored files depends on its version and settings, so none is skipped.
fn grep(inquiry: &mut Inquiry<'_>, input: &Value, pattern: &str, site: &Site) {
    let field = |name: &str| {
        input
            .get(name)
            .and_then(Value::as_str)
            .filter(|text| !text.is_empty())
    };
    let is_set = |name: &str| {
        input
            .get(name)
            .is_some_and(|value| value == true || value == "true")
    };
    let flags = if is_set("multiline") { "(?s)" } else { "" };
    let mut search = Search {
        patterns: vec![format!("{flags}{pattern}")],
        ignores_case: is_set("-i"),
        ..Search::default()
    };
    for globs in field("glob").unwrap_or_default().split_whitespace() {
        globs
            .split(if globs.contains('{') { ' ' } else { ',' })
            .for_each(|glob| search.add_glob(glob));
    }
    search
        .include
        .extend(field("type").into_iter().flat_map(type_globs));
    inquiry.search(
        &search,
        &Word::new(expanded(inquiry, field("path").unwrap_or("."))),
        site,
    );
}

fn glob(inquiry: &mut Inquiry<'_>, folder: &str, pattern: &str, site: &Site) {
    file(inquiry, folder, Access::List, site, None);
    let pattern = expanded(inquiry, pattern);
    let fixed = pattern
        .split(['*', '?', '[', '{'])
        .next()
        .unwrap_or_default();
    let site = Site::local(&site.join(&expanded(inquiry, folder)));
    inquiry.access(fixed, Access::List, &site);
    if Path::new(pattern.get(fixed.len()..).unwrap_or_default())
        .iter()
        .any(|name| name == "..")
    {
        inquiry.needs.push(Need::Unknown);
    }
}

/// A URL that is fetched.
fn url(inquiry: &mut Inquiry<'_>, text: &str, site: &Site) {
    match address::file_path(text) {
        Some(path) => file(inquiry, &path, Access::Read, site, None),
        None => inquiry.connect(
            address::classify_url(text)
                .or_else(|| address::classify_host(text))
                .as_ref(),
            text,
            true,
        ),
    }
}
