use countersign_render::{Step, Stream};
use proptest::prelude::*;

use crate::{Fixture, any_markdown, commonmark_examples, seeded};

/// The steps of `markdown`, arriving `size` characters at a time.
fn steps(fixture: &Fixture, markdown: &str, size: usize) -> Vec<Step> {
    let characters: Vec<char> = markdown.chars().collect();
    let mut stream = Stream::default();
    let push = |delta: &[char]| stream.push(&String::from_iter(delta), &fixture.links);
    let mut steps: Vec<Step> = characters.chunks(size).filter_map(push).collect();
    steps.push(stream.finish(&fixture.links));
    steps
}

fn shown(steps: &[Step]) -> String {
    let start = steps.iter().rposition(|step| step.replace).unwrap_or(0);
    steps[start..]
        .iter()
        .map(|step| step.html.as_str())
        .chain(steps.last().map(|step| step.tail.as_str()))
        .collect()
}

#[test]
fn any_text_in_any_pieces_ends_as_if_rendered_at_once() {
    let fixture = Fixture::new(&["a.rs"]);
    proptest!(seeded(200), |(markdown in any_markdown(), size in 1..20_usize)| {
        prop_assert_eq!(shown(&steps(&fixture, &markdown, size)), fixture.render(&markdown));
    });
}

#[test]
fn a_block_is_settled_only_when_nothing_can_continue_it() {
    let fixture = Fixture::new(&[]);
    let ours = [
        "1. a\n\n2. b\n\nc\n",
        "a\n#b\n",
        "a\n| b |\n|---|x\n",
        "```\na\n\nb\n```\n\n    c\n\n    d\n",
        "a\r\n\r\nb\r\n=\r\n",
    ];
    let examples = commonmark_examples().unwrap_or_default();
    let without_definitions = examples
        .iter()
        .filter_map(|one| one["markdown"].as_str())
        .filter(|one| !one.contains("]:"));
    for markdown in ours.into_iter().chain(without_definitions) {
        assert!(
            steps(&fixture, markdown, 1)
                .iter()
                .all(|step| !step.replace),
            "{markdown:?}"
        );
    }
}

#[test]
fn only_the_unfinished_block_is_rendered_again() {
    let fixture = Fixture::new(&[]);
    let mut stream = Stream::default();
    let mut push = |delta| {
        stream
            .push(delta, &fixture.links)
            .map(|step| [step.html, step.tail])
            .unwrap()
    };
    assert_eq!(push("One *a"), ["", "<p>One *a</p>\n"]);
    assert_eq!(push("*\n\nTw"), ["<p>One <em>a</em></p>\n", "<p>Tw</p>\n"]);
    assert_eq!(push("o"), ["", "<p>Two</p>\n"]);
}

#[test]
fn a_late_definition_mends_what_was_shown() {
    let steps = steps(&Fixture::new(&[]), "See [a].\n\nMore.\n\n[a]: a.md\n", 3);
    assert_eq!(
        shown(&steps),
        "<p>See <a data-link=\"a.md\">a</a>.</p>\n<p>More.</p>\n"
    );
}

#[test]
fn one_long_block_is_not_sent_again_at_each_delta() {
    let fixture = Fixture::new(&[]);
    let markdown = format!("```\n{}", "let value = 1;\n".repeat(4_000));
    let steps = steps(&fixture, &markdown, 15);
    assert!(
        steps.len() < 1_000,
        "{} steps for 4,000 deltas",
        steps.len()
    );
    assert_eq!(shown(&steps), fixture.render(&markdown));
}
