//! The allowlist. All markup passes through here last, whatever wrote it.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use ammonia::Builder;

#[rustfmt::skip]
const ELEMENTS: [&str; 25] = [
    "a", "blockquote", "br", "code", "del", "em", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "li", "ol", "p", "pre",
    "strong", "table", "tbody", "td", "th", "thead", "tr", "ul",
];

/// There is no `href`: a browser connects to its host at a click, even if the navigation is then denied.
const ATTRIBUTES: [(&str, &[&str]); 6] = [
    ("a", &["data-link", "data-host"]),
    ("code", &["class"]),
    ("li", &["class"]),
    ("ol", &["start"]),
    ("td", &["class"]),
    ("th", &["class"]),
];

static SANITIZER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let attributes = ATTRIBUTES.map(|(element, names)| (element, names.iter().copied().collect()));
    let mut builder = Builder::empty();
    builder
        .tags(HashSet::from(ELEMENTS))
        .generic_attributes(HashSet::new())
        .tag_attributes(HashMap::from(attributes))
        .link_rel(None)
        .attribute_filter(|element, name, value| {
            (name != "class" || is_known_class(element, value)).then_some(Cow::Borrowed(value))
        });
    builder
});

pub fn clean(html: &str) -> String {
    SANITIZER.clean(html).to_string()
}

/// With any other class, text could borrow the look of a card.
fn is_known_class(element: &str, class: &str) -> bool {
    match element {
        "code" => class
            .strip_prefix("language-")
            .is_some_and(|name| name.chars().all(is_language_character)),
        "li" => matches!(class, "task" | "task done"),
        _ => matches!(class, "left" | "center" | "right"),
    }
}

pub fn is_language_character(character: char) -> bool {
    character.is_alphanumeric() || "+#-_.".contains(character)
}

#[cfg(test)]
mod tests {
    use super::clean;

    #[test]
    fn markup_that_the_renderer_never_writes_is_removed() {
        let cases = [
            (
                r#"<a href="https://a.example" data-link="x" onclick="f()">a</a>"#,
                r#"<a data-link="x">a</a>"#,
            ),
            (
                r#"<p class="card" id="c" style="color:red" data-card="1" title="t">a</p>"#,
                "<p>a</p>",
            ),
            (
                r#"<code class="language-c card">a</code>"#,
                "<code>a</code>",
            ),
            (r#"<ul><li class="card">a</li></ul>"#, "<ul><li>a</li></ul>"),
            (
                r#"<img src="x"><link rel="preconnect" href="x"><input><button>a</button>"#,
                "a",
            ),
            ("<script>f()</script><style>p{}</style><!-- a -->", ""),
        ];
        for (dirty, expected) in cases {
            assert_eq!(clean(dirty), expected);
        }
    }
}
