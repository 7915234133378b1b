//! Says in a sentence how `claude` has ended, or why the model did not answer.

use std::process::ExitStatus;

use countersign_protocol::ErrorCode;
use serde_json::Value;

use crate::{brief, request::Fault};

/// The supervisor passes a signal on as a shell does.
const BY_SIGNAL: i32 = 128;

/// `said` is the end of what it wrote to its error output.
pub fn of_exit(status: Option<ExitStatus>, said: &str) -> String {
    let how = exit_words(status.and_then(|status| status.code()));
    match said {
        "" => how,
        _ => format!("{how} It said: {said}"),
    }
}

fn exit_words(code: Option<i32>) -> String {
    let Some(code) = code else {
        return "It was ended by another program.".to_owned();
    };
    match (code - BY_SIGNAL).max(0) {
        9 if cfg!(unix) => {
            "It was killed, by another program or because the machine ran out of memory.".to_owned()
        }
        1 | 2 | 15 if cfg!(unix) => "It was ended by another program.".to_owned(),
        signal @ 1..32 if cfg!(unix) => format!("It crashed (signal {signal})."),
        _ => format!("It ended by itself, with exit code {code}."),
    }
}

/// `text` is what `claude` says in the model's place. It may end in the service's answer, as JSON.
pub fn of_model(text: &str) -> Fault {
    if text.starts_with("Prompt is too long") {
        let message = "It no longer fits the model. /compact sums it up to make room, and /rewind drops its end.";
        return Fault::new(ErrorCode::ContextFull, message);
    }
    let refusal = text.strip_prefix("API Error: ").and_then(|rest| {
        let (status, body) = rest.split_once(' ')?;
        let status: u16 = status.parse().ok()?;
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let cause = json.pointer("/error/message").and_then(Value::as_str);
        Some(format!(
            "The service answered {status}: {}",
            cause.unwrap_or(body)
        ))
    });
    let message = refusal.as_deref().unwrap_or(text);
    Fault::new(ErrorCode::ModelFailed, brief::shortened(message, 4000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn an_end_is_told_by_its_cause_and_not_by_its_number() {
        for (code, words) in [
            (137, "ran out of memory"),
            (143, "ended by another program"),
            (139, "crashed (signal 11)"),
            (1, "by itself, with exit code 1"),
        ] {
            assert!(exit_words(Some(code)).contains(words), "{code}");
        }
    }

    #[test]
    fn of_the_services_answer_only_its_message_is_shown() {
        let json = r#"API Error: 400 {"type":"error","error":{"type":"x","message":"No credit."}}"#;
        assert_eq!(
            of_model(json).message,
            "The service answered 400: No credit."
        );
        assert_eq!(of_model("Request timed out").message, "Request timed out");
    }
}
