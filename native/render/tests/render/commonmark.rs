use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};

use crate::{Fixture, Token, commonmark_examples, text_of, tokens};

/// A bare web address is a link here, as in GitHub's markdown.
const BARE_ADDRESSES: [u64; 2] = [608, 611];

/// Text and structure, with a link's target under one name and decoded, and without its title.
fn shape(html: &str) -> Vec<Token> {
    let attribute = |(name, value): (String, String)| match name.as_str() {
        "href" | "data-link" => Some((
            "target".to_owned(),
            percent_decode_str(&value).decode_utf8_lossy().into(),
        )),
        "class" if value == "language-;" => None,
        "title" | "data-host" => None,
        _ => Some((name, value)),
    };
    let plain = |token| match token {
        Token::Open(name, attributes) => {
            Token::Open(name, attributes.into_iter().filter_map(attribute).collect())
        }
        other => other,
    };
    tokens(html).into_iter().map(plain).collect()
}

#[test]
fn the_examples_without_raw_html_or_images_keep_their_text_and_structure() {
    let Some(examples) = commonmark_examples() else {
        return;
    };
    let fixture = Fixture::new(&[]);
    let mut checked = 0;
    for example in examples {
        let (markdown, expected) = (
            example["markdown"].as_str().unwrap(),
            example["html"].as_str().unwrap(),
        );
        let raw = |event| {
            matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. })
            )
        };
        if Parser::new(markdown).any(raw) {
            continue;
        }
        let html = fixture.render(markdown);
        if BARE_ADDRESSES.contains(&example["example"].as_u64().unwrap()) {
            assert_eq!(text_of(&html), text_of(expected));
        } else {
            assert_eq!(
                shape(&html),
                shape(expected),
                "example {}: {markdown:?}",
                example["example"]
            );
        }
        checked += 1;
    }
    println!("{checked} examples");
    assert!(checked > 550, "only {checked} examples were checked");
}
