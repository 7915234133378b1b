//! Stands in for `claude`: at a prompt it starts a child that lingers, and makes one edit.

use std::{
    env,
    fs::{self, File},
    io::{self, Lines, StdinLock},
    path::Path,
    process::{Command, Stdio},
    thread,
};

use serde_json::{Value, json};

pub const EDITED: &str = "a.txt";
/// In the home. The child keeps it locked for as long as it lives.
pub const LOCK: &str = "child.lock";

const VERSION: &str = "9.0.0";

fn has_argument(wanted: &str) -> bool {
    env::args().any(|argument| argument == wanted)
}

pub fn is_called() -> bool {
    ["--version", "--linger", "stream-json"]
        .into_iter()
        .any(has_argument)
}

pub fn run() {
    if has_argument("--version") {
        return println!("{VERSION} (Claude Code)");
    }
    if has_argument("--linger") {
        let file = File::create(Path::new(&env::var("HOME").unwrap()).join(LOCK)).unwrap();
        file.lock().unwrap();
        return thread::sleep(10 * super::PATIENCE);
    }
    let mut input = io::stdin().lines();
    while let Some(frame) = next(&mut input) {
        if frame["type"] == "user" {
            turn(&mut input, &frame);
        }
    }
}

/// The next frame that is no request. Each request succeeds.
fn next(input: &mut Lines<StdinLock>) -> Option<Value> {
    loop {
        let frame: Value = serde_json::from_str(&input.next()?.ok()?).unwrap();
        if frame["type"] != "control_request" {
            return Some(frame);
        }
        let id = &frame["request_id"];
        let response = json!({ "subtype": "success", "request_id": id, "response": {} });
        println!(
            "{}",
            json!({ "type": "control_response", "response": response })
        );
    }
}

fn ask(input: &mut Lines<StdinLock>, id: &str, request: Value) -> Value {
    println!(
        "{}",
        json!({ "type": "control_request", "request_id": id, "request": request })
    );
    next(input).unwrap()["response"]["response"].take()
}

#[expect(clippy::zombie_processes, reason = "the supervisor must end it")]
fn turn(input: &mut Lines<StdinLock>, prompt: &Value) {
    Command::new(env::current_exe().unwrap())
        .arg("--linger")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();

    let cwd = env::current_dir().unwrap();
    let file = cwd.join(EDITED);
    let edit = json!({ "file_path": file, "old_string": "two", "new_string": "2" });
    let hook = |event: &str| {
        let text = &prompt["message"]["content"][0]["text"];
        let details = json!({
            "hook_event_name": event, "cwd": cwd, "prompt": text,
            "tool_name": "Edit", "tool_input": edit, "tool_use_id": "call",
        });
        json!({ "subtype": "hook_callback", "input": details })
    };
    ask(input, "prompt", hook("UserPromptSubmit"));
    ask(input, "before", hook("PreToolUse"));
    let permission = json!({ "subtype": "can_use_tool", "tool_name": "Edit", "input": edit, "tool_use_id": "call" });
    if ask(input, "permission", permission)["behavior"] == "allow" {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(&file, text.replace("two", "2")).unwrap();
        ask(input, "after", hook("PostToolUse"));
    }
    println!("{}", json!({ "type": "result", "is_error": false }));
}
