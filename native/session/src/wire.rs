//! What we write to `claude`.

use countersign_protocol::claude::Hook;
use serde_json::{Map, Value, json};

use crate::{
    calls::{Gate, OWN_REASON, Reply},
    editor::tool::SERVER,
};

/// In seconds: about 23 days, just under what a JavaScript timer can hold. A card holds its hook open.
const HOOK_TIMEOUT: u32 = 2_000_000;

pub enum Response {
    /// Lets the hook of this event go on, with these words for the model, and after a call with what
    /// takes the place of its result.
    Proceed(&'static str, Vec<String>, Option<Value>),
    Block(String),
    Decision(Gate, Reply),
    /// From the host's MCP server.
    Tool(Value),
    /// With `onFailure: "block"`, and for `can_use_tool`, an error is a refusal.
    Error(String),
}

/// Without `onFailure`, a hook that fails lets the call through. With a snapshot of the system prompt,
/// a resumed conversation would keep its old instructions.
pub fn initialize(prompt: Option<String>, for_subagents: Option<String>, has_tool: bool) -> Value {
    let registration = |event| json!([{ "hookCallbackIds": [event], "onFailure": "block", "timeout": HOOK_TIMEOUT }]);
    let hooks: Map<String, Value> = Hook::EVENTS
        .iter()
        .map(|event| (event.to_string(), registration(event)))
        .collect();
    let request = json!({ "subtype": "initialize", "hooks": hooks, "forwardSubagentText": true, "systemPromptSnapshot": false });
    let request = with(request, "appendSystemPrompt", prompt.map(Value::from));
    let request = with(request, "sdkMcpServers", has_tool.then(|| json!([SERVER])));
    let for_subagents = for_subagents.map(Value::from);
    with(request, "appendSubagentSystemPrompt", for_subagents)
}

pub fn request(id: &str, body: Value) -> Value {
    json!({ "type": "control_request", "request_id": id, "request": body })
}

/// `claude` must run a command as a slash command. Any other text it must leave alone, mentions too.
pub fn prompt(uuid: &str, blocks: Vec<Value>, is_command: bool) -> Value {
    let message = json!({ "role": "user", "content": blocks });
    let frame = json!({ "type": "user", "uuid": uuid, "message": message });
    let is_text = (!is_command).then_some(true.into());
    with(frame, "client_composed", is_text)
}

pub fn response(id: &str, response: Response) -> Value {
    let success = |body| json!({ "subtype": "success", "request_id": id, "response": body });
    let response = match response {
        Response::Proceed(_, words, None) if words.is_empty() => success(json!({})),
        Response::Proceed(event, words, result) => {
            let output = with(
                json!({ "hookEventName": event }),
                "updatedToolOutput",
                result,
            );
            let context = (!words.is_empty()).then(|| words.join("\n\n").into());
            success(json!({ "hookSpecificOutput": with(output, "additionalContext", context) }))
        }
        Response::Block(reason) => success(json!({ "decision": "block", "reason": reason })),
        Response::Decision(gate, decision) => success(reply(gate, decision)),
        Response::Tool(body) => success(body),
        Response::Error(error) => json!({ "subtype": "error", "request_id": id, "error": error }),
    };
    json!({ "type": "control_response", "response": response })
}

pub fn uuid() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_ne_bytes())
        .into_uuid()
        .to_string()
}

/// The text of a prompt's blocks, as its hook reports it.
pub fn text_of(blocks: &[Value]) -> String {
    let texts: Vec<_> = blocks
        .iter()
        .filter_map(|block| block.get("text")?.as_str())
        .collect();
    texts.join("\n")
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn image_block(media_type: &str, data: &str) -> Value {
    json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": data } })
}

fn reply(gate: Gate, reply: Reply) -> Value {
    let event = match gate {
        Gate::SkillShell => "PreSkillShellCommand",
        _ => "PreToolUse",
    };
    let hook = |decision: &str, reason: Option<&str>, input| {
        let output = json!({ "hookEventName": event, "permissionDecision": decision });
        let output = with(output, "permissionDecisionReason", reason.map(Value::from));
        json!({ "hookSpecificOutput": with(output, "updatedInput", input) })
    };
    match (gate, reply) {
        // "ask" brings the final input back to us, after every other hook has had its say.
        (Gate::Hook, Reply::Allow(input)) => hook("ask", Some(&OWN_REASON), input),
        (Gate::SoleHook, Reply::Allow(input)) => hook("allow", None, input),
        (Gate::SkillShell, Reply::Allow(_)) => hook("allow", None, None),
        (Gate::Hook | Gate::SoleHook | Gate::SkillShell, Reply::Deny(message)) => {
            hook("deny", Some(&message), None)
        }
        (Gate::Elicitation, Reply::Allow(content)) => {
            with(json!({ "action": "accept" }), "content", content)
        }
        (Gate::Elicitation, Reply::Deny(_)) => json!({ "action": "decline" }),
        (_, Reply::Allow(input)) => with(json!({ "behavior": "allow" }), "updatedInput", input),
        (_, Reply::Deny(message)) => json!({ "behavior": "deny", "message": message }),
    }
}

/// `object` with one more field, if there is a value for it.
pub fn with(mut object: Value, key: &str, value: Option<Value>) -> Value {
    if let (Some(fields), Some(value)) = (object.as_object_mut(), value) {
        fields.insert(key.to_owned(), value);
    }
    object
}
