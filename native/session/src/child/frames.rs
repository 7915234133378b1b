//! Reads `claude`'s output, frame by frame.

use std::{borrow::Cow, io};

use countersign_protocol::claude::Frame;
use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// The next line without its end, or `None` after the last whole one. A line past `limit` is an error.
pub async fn read_line(
    from: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    from.take(limit as u64 + 1)
        .read_until(b'\n', &mut line)
        .await?;
    match line.pop_if(|last| *last == b'\n') {
        Some(_) => Ok(Some(line)),
        None if line.len() > limit => Err(io::ErrorKind::FileTooLarge.into()),
        None => Ok(None),
    }
}

/// Fails only on a line that is no JSON object with a `type`.
pub fn parse(line: &[u8]) -> serde_json::Result<Frame> {
    #[derive(Deserialize)]
    struct Outline {
        r#type: String,
        request_id: Option<String>,
    }
    serde_json::from_slice(line)
        .or_else(|_| serde_json::from_slice(&well_formed(line)))
        .or_else(|cause| {
            let outline: Outline = serde_json::from_slice(line)?;
            tracing::warn!(
                kind = outline.r#type,
                column = cause.column(),
                "a frame has an unknown shape"
            );
            Ok(match (outline.r#type.as_str(), outline.request_id) {
                ("control_request", Some(request_id)) => Frame::ControlRequest {
                    request_id,
                    request: Value::Null,
                },
                ("result", _) => Frame::Result(Default::default()),
                _ => Frame::Unknown,
            })
        })
}

/// JavaScript escapes half of a surrogate pair where it cut a string. It writes U+FFFD for it to files, as this does.
fn well_formed(line: &[u8]) -> Cow<'_, [u8]> {
    // A whole pair, a lone half, or any other escape.
    let escapes = Regex::new(r"(?i-u)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.");
    let mend = |found: &Captures<'_>| match found.get(1) {
        Some(_) => br"\ufffd".to_vec(),
        None => found[0].to_vec(),
    };
    escapes.map_or(line.into(), |it| it.replace_all(line, mend))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_claudes_frames_are_tolerated() {
        for line in [
            r#"{"type":"hologram","x":1}"#,
            r#"{"type":"assistant","message":7}"#,
        ] {
            assert!(matches!(parse(line.as_bytes()), Ok(Frame::Unknown)));
        }
        assert!(matches!(
            parse(br#"{"type":"result","errors":[{}]}"#),
            Ok(Frame::Result(_))
        ));
        assert!(parse(b"Segmentation fault").is_err());
    }

    #[test]
    fn a_request_too_deep_to_read_can_still_be_refused() {
        let line = format!(
            r#"{{"type":"control_request","request_id":"7","request":{}{}}}"#,
            "[".repeat(900),
            "]".repeat(900)
        );
        assert!(matches!(
            parse(line.as_bytes()),
            Ok(Frame::ControlRequest {
                request: Value::Null,
                ..
            })
        ));
    }

    #[test]
    fn half_a_surrogate_pair_loses_one_character_only() {
        let line = br#"{"type":"control_request","request_id":"7","request":"\ud83d\ude00 \ud83d \\ud83d \ude00"}"#;
        let Ok(Frame::ControlRequest { request, .. }) = parse(line) else {
            panic!()
        };
        assert_eq!(request, "😀 \u{fffd} \\ud83d \u{fffd}");
    }

    #[tokio::test]
    async fn a_line_may_be_as_long_as_the_limit() {
        let mut output = &b"1234\n12345\n"[..];
        assert_eq!(read_line(&mut output, 4).await.unwrap().unwrap(), b"1234");
        assert!(read_line(&mut output, 4).await.is_err());
    }
}
