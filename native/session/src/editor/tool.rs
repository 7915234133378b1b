//! The MCP server that lets the model ask for the editor's diagnostics. Its messages travel on
//! `claude`'s control channel, so it has no port.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

/// Not "ide": `claude` drops most tools of a server of that name.
pub const SERVER: &str = "countersign";
/// As hooks and rules name the tool.
pub const FULL_NAME: &str = "mcp__countersign__diagnostics";

const NAME: &str = "diagnostics";
const MOST_FILES: usize = 20;
const METHOD_NOT_FOUND: i32 = -32601;

#[derive(Deserialize)]
struct Arguments {
    paths: Vec<PathBuf>,
}

/// The files that a call asks about, whose response is a [`result`]. For any other message, its response.
pub fn files_of(message: &Value) -> Result<Vec<PathBuf>, Value> {
    let parameter = |name: &str| message.get("params").and_then(|all| all.get(name));
    let method = message.get("method").and_then(Value::as_str);
    let outcome = match method.unwrap_or_default() {
        "initialize" => json!({
            "protocolVersion": parameter("protocolVersion"),
            "capabilities": { "tools": {} },
            "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
        }),
        "tools/list" => json!({ "tools": [description()] }),
        "tools/call" if parameter("name") == Some(&json!(NAME)) => {
            return match parameter("arguments").map(Arguments::deserialize) {
                Some(Ok(Arguments { paths })) if (1..=MOST_FILES).contains(&paths.len()) => {
                    Ok(paths)
                }
                _ => {
                    let text = format!("`paths` must be a list of 1 to {MOST_FILES} files.");
                    Err(result(message, &text, true))
                }
            };
        }
        // `claude` waits for a response to a notification too.
        method if method == "ping" || method.starts_with("notifications/") => json!({}),
        _ => {
            let error = json!({ "code": METHOD_NOT_FOUND, "message": "No such method or tool." });
            return Err(response(message, "error", error));
        }
    };
    Err(response(message, "result", outcome))
}

pub fn result(call: &Value, text: &str, failed: bool) -> Value {
    let outcome = json!({ "content": [{ "type": "text", "text": text }], "isError": failed });
    response(call, "result", outcome)
}

fn response(request: &Value, kind: &str, outcome: Value) -> Value {
    let id = request.get("id").cloned().unwrap_or(json!(0));
    json!({ "mcp_response": { "jsonrpc": "2.0", "id": id, kind: outcome } })
}

fn description() -> Value {
    json!({
        "name": NAME,
        "description": "The errors and warnings that the user's IDE shows in these files. \
            It knows only of files that the user has on screen, so it does not replace a build.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "paths": {
                    "type": "array",
                    "items": { "type": "string" },
                    "minItems": 1,
                    "maxItems": MOST_FILES,
                    "description": "Absolute, or relative to the project.",
                },
            },
            "required": ["paths"],
        },
        "annotations": { "readOnlyHint": true },
        "_meta": { "anthropic/alwaysLoad": true },
    })
}
