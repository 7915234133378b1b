//! The bundled page and its content security policy. The source is in `ui/`.
//!
//! The page defines `window.countersign`. After each load, a host evaluates `countersign.connect(line => …)`, and then
//! hands over messages with `countersign.receive([line, …])`. A host adds nothing to the document: the policy admits
//! only the bundle's own script and style.

/// The whole page as one document, with [`CSP`] in a meta tag.
pub const HTML: &str = include_str!(concat!(env!("OUT_DIR"), "/page.html"));

/// The value of a `Content-Security-Policy` header, for a host that can send one.
pub const CSP: &str = include_str!(concat!(env!("OUT_DIR"), "/page.csp"));

#[cfg(test)]
mod tests {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_policy_admits_the_bundle_and_nothing_else() {
        let hash = |tag: &str| {
            let (_, rest) = HTML.split_once(&format!("<{tag}>")).unwrap();
            let (text, _) = rest.split_once(&format!("</{tag}>")).unwrap();
            STANDARD.encode(Sha256::digest(text))
        };
        let expected = format!(
            "default-src 'none'; connect-src 'none'; base-uri 'none'; form-action 'none'; \
             script-src 'sha256-{}'; style-src 'sha256-{}'; \
             require-trusted-types-for 'script'; trusted-types sanitized",
            hash("script"),
            hash("style"),
        );
        assert_eq!(CSP, expected);
    }

    #[test]
    fn the_policy_comes_before_what_it_governs() {
        let (head, _) = HTML.split_once("<style>").unwrap();
        assert!(head.contains(&format!(
            r#"<meta http-equiv="Content-Security-Policy" content="{CSP}">"#
        )));
    }
}
