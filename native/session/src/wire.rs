//! What we write to `claude`.

use countersign_protocol::claude::Hook;
use serde_json::{Map, Value, json};

use crate::calls::{Gate, OWN_REASON, Reply};

/// In seconds: about 23 days, just under what a JavaScript timer can hold. A card holds its hook open.
const HOOK_TIMEOUT: u32 = 2_000_000;

/// What can reach the model.
pub enum ToClaude {
    Prompt {
        uuid: String,
        blocks: Vec<Value>,
        /// `claude` must run it as a slash command. Any other text it must leave alone, mentions too.
        is_command: bool,
    },
    /// To the request with this id.
    Response(String, Response),
}

pub enum Response {
    /// Lets the hook of this event go on, with these words for the model.
    Proceed(&'static str, Vec<String>),
    /// The same after a call, with what takes the place of its result.
    Replace(Value, Vec<String>),
    Block(String),
    Decision(Gate, Reply),
    /// From the host's MCP server.
    Tool(Value),
    /// With `onFailure: "block"`, and for `can_use_tool`, an error is a refusal.
    Error(String),
}

/// Without `onFailure`, a hook that fails lets the call through. With a snapshot of the system prompt,
/// a resumed conversation would keep its old instructions.
pub fn initialize(instructions: Option<String>) -> Value {
    let registration = |event| json!([{ "hookCallbackIds": [event], "onFailure": "block", "timeout": HOOK_TIMEOUT }]);
    let hooks: Map<String, Value> = Hook::EVENTS
        .iter()
        .map(|event| (event.to_string(), registration(event)))
        .collect();
    let request = json!({ "subtype": "initialize", "hooks": hooks, "forwardSubagentText": true, "systemPromptSnapshot": false });
    with(request, "appendSystemPrompt", instructions.map(Value::from))
}

pub fn request(id: &str, body: Value) -> Value {
    json!({ "type": "control_request", "request_id": id, "request": body })
}

pub fn frame(message: ToClaude) -> Value {
    let (id, response) = match message {
        ToClaude::Response(id, response) => (id, response),
        ToClaude::Prompt {
            uuid,
            blocks,
            is_command,
        } => {
            let message = json!({ "role": "user", "content": blocks });
            let frame = json!({ "type": "user", "uuid": uuid, "message": message });
            return with(
                frame,
                "client_composed",
                (!is_command).then_some(true.into()),
            );
        }
    };
    let success = |body| json!({ "subtype": "success", "request_id": id, "response": body });
    let response = match response {
        Response::Proceed(_, words) if words.is_empty() => success(json!({})),
        Response::Proceed(event, words) => {
            let output = json!({ "hookEventName": event, "additionalContext": words.join("\n\n") });
            success(json!({ "hookSpecificOutput": output }))
        }
        Response::Replace(result, words) => {
            let output = json!({ "hookEventName": "PostToolUse", "updatedToolOutput": result });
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
    let hook = |event: &str, decision: &str, key: &str, value: Option<Value>| {
        let output = json!({ "hookEventName": event, "permissionDecision": decision });
        json!({ "hookSpecificOutput": with(output, key, value) })
    };
    let refusal = |event, message: String| {
        hook(
            event,
            "deny",
            "permissionDecisionReason",
            Some(message.into()),
        )
    };
    match (gate, reply) {
        // "ask" brings the final input back to us, after every other hook has had its say.
        (Gate::Hook, Reply::Allow(input)) => {
            let ask = json!({
                "hookEventName": "PreToolUse",
                "permissionDecision": "ask",
                "permissionDecisionReason": *OWN_REASON,
            });
            json!({ "hookSpecificOutput": with(ask, "updatedInput", input) })
        }
        (Gate::SoleHook, Reply::Allow(input)) => hook("PreToolUse", "allow", "updatedInput", input),
        (Gate::Hook | Gate::SoleHook, Reply::Deny(message)) => refusal("PreToolUse", message),
        (Gate::SkillShell, Reply::Allow(_)) => hook("PreSkillShellCommand", "allow", "", None),
        (Gate::SkillShell, Reply::Deny(message)) => refusal("PreSkillShellCommand", message),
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
