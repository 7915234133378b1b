//! Reads a line from the host.

use countersign_protocol::{ErrorCode, MAX_HOST_MESSAGE, Request, VERSION};
use serde_json::Value;

/// Why a host's request was not carried out.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub code: ErrorCode,
    pub message: String,
}

impl Fault {
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self {
            code,
            message: message.to_string(),
        }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorCode::InvalidRequest, message)
    }
}

pub fn parse(line: &[u8]) -> Result<Request, Fault> {
    if line.len() > MAX_HOST_MESSAGE {
        return Err(Fault::new(
            ErrorCode::TooLarge,
            "The message is larger than the limit of 32 MiB.",
        ));
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let message: Value = serde_json::from_slice(line)
        .map_err(|cause| Fault::invalid(format!("The message is not JSON: {cause}.")))?;
    match message.get("v") {
        Some(version) if *version == VERSION => {}
        Some(Value::Number(version)) => {
            let versions = format!(
                "The message has protocol version {version}, and this core speaks version {VERSION}."
            );
            return Err(Fault::new(ErrorCode::UnsupportedProtocol, versions));
        }
        _ => {
            return Err(Fault::invalid(format!(
                "A message must be an object with \"v\":{VERSION}."
            )));
        }
    }
    serde_json::from_value(message).map_err(|cause| {
        Fault::invalid(format!(
            "The message is not valid: {}.",
            crate::brief::shortened(&cause.to_string(), 600)
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_line_gets_its_code_and_cause() {
        for (line, code, cause) in [
            (&b"{"[..], ErrorCode::InvalidRequest, "not JSON"),
            (b"\"\xff\"", ErrorCode::InvalidRequest, "not JSON"),
            (b"[1]", ErrorCode::InvalidRequest, "\"v\":1"),
            (
                br#"{"type":"interrupt"}"#,
                ErrorCode::InvalidRequest,
                "\"v\":1",
            ),
            (
                br#"{"v":1,"type":"dance"}"#,
                ErrorCode::InvalidRequest,
                "dance",
            ),
            (
                br#"{"v":1,"type":"prompt"}"#,
                ErrorCode::InvalidRequest,
                "text",
            ),
            (
                br#"{"v":1,"type":"answer","card":"1","decision":"ask"}"#,
                ErrorCode::InvalidRequest,
                "ask",
            ),
            (
                br#"{"v":7,"type":"dance"}"#,
                ErrorCode::UnsupportedProtocol,
                "version 7, and this core speaks version 1",
            ),
            (
                &vec![b' '; MAX_HOST_MESSAGE + 1],
                ErrorCode::TooLarge,
                "32 MiB",
            ),
        ] {
            let fault = parse(line).unwrap_err();
            assert_eq!(fault.code, code);
            assert!(fault.message.contains(cause), "{}", fault.message);
        }
    }

    #[test]
    fn a_bom_crlf_and_unknown_fields_do_no_harm() {
        assert_eq!(
            parse(b"\xef\xbb\xbf{\"v\":1,\"type\":\"interrupt\",\"x\":1}\r\n"),
            Ok(Request::Interrupt)
        );
    }
}
