//! The ways in which programs print a value.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
/// JavaScript's `encodeURIComponent` leaves more alone.
const RESERVED_IN_SCRIPTS: &AsciiSet = &RESERVED
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');
/// A shorter run of base64 could turn up by chance.
const SHORTEST_BASE64: usize = 8;

/// The other spellings of `value`. Some may equal it, or each other.
pub(crate) fn of(value: &str) -> Vec<Vec<u8>> {
    let quoted = serde_json::Value::from(value).to_string();
    let json = quoted.get(1..quoted.len() - 1).unwrap_or_default();
    let escaped = |is_escaped: fn(char) -> bool| -> String {
        let units = |letter: char| match is_escaped(letter) {
            true => (letter.encode_utf16(&mut [0; 2]).iter())
                .map(|unit| format!("\\u{unit:04x}"))
                .collect(),
            false => letter.to_string(),
        };
        json.chars().map(units).collect()
    };
    let url = utf8_percent_encode(value, RESERVED).to_string();
    let xml = value
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let texts = [
        json.to_owned(),
        // As PHP, Python and Go write JSON.
        json.replace('/', "\\/"),
        escaped(|letter| !letter.is_ascii()),
        escaped(|letter| "<>&".contains(letter)),
        url.replace("%20", "+"),
        url.replace("%2F", "/"),
        url,
        utf8_percent_encode(value, RESERVED_IN_SCRIPTS).to_string(),
        xml.replace('"', "&quot;"),
        xml,
        // As a shell, YAML and Compose quote it.
        value.replace('\'', r"'\''"),
        value.replace('\'', "''"),
        value.replace('$', "$$"),
    ];
    let wide = value.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = texts.into_iter().chain(base64(value.as_bytes()));
    texts.map(String::into_bytes).chain([wide]).collect()
}

/// The letters that only `value` decides, at each of the three offsets that it can have in a longer text.
fn base64(value: &[u8]) -> Vec<String> {
    let mut spellings = Vec::new();
    for offset in 0..3_usize {
        let bytes = [&vec![0; offset], value].concat();
        let own = (offset * 4).div_ceil(3)..bytes.len() * 4 / 3;
        for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            spellings.extend(engine.encode(&bytes).get(own.clone()).map(str::to_owned));
        }
    }
    spellings.retain(|spelling| spelling.len() >= SHORTEST_BASE64);
    spellings
}
