use proptest::prelude::*;

use crate::{Fixture, Token, any_markdown, seeded, tokens};

fn is_allowed(element: &str, attributes: &[(String, String)]) -> bool {
    let elements = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul";
    elements.split(' ').any(|known| known == element)
        && attributes.iter().all(
            |(name, value)| match (element, name.as_str(), value.as_str()) {
                ("a", "data-link" | "data-host", _)
                | ("li", "class", "task" | "task done")
                | ("td" | "th", "class", "left" | "center" | "right") => true,
                ("ol", "start", number) => number.parse::<u32>().is_ok(),
                ("code", "class", class) => {
                    class.starts_with("language-") && !class.contains(char::is_whitespace)
                }
                _ => false,
            },
        )
}

#[test]
fn no_markdown_yields_an_element_or_attribute_outside_the_allowlist() {
    let fixture = Fixture::new(&["a.rs"]);
    proptest!(seeded(3000), |(markdown in any_markdown())| {
        let html = fixture.render(&markdown);
        let mut open = Vec::new();
        for token in tokens(&html) {
            match token {
                Token::Open(element, attributes) => {
                    prop_assert!(is_allowed(&element, &attributes), "{html}");
                    open.extend(Some(element).filter(|element| element != "br" && element != "hr"));
                }
                Token::Close(element) => prop_assert_eq!(open.pop(), Some(element)),
                Token::Text(_) => {}
            }
        }
        prop_assert!(open.is_empty(), "{html}");
    });
}
