//! The renderer, tested as a reader meets it: markdown in, HTML out, and then a click.

#![cfg(test)]

mod allowlist;
mod commonmark;
mod links;
mod markdown;
mod stream;

use std::{fs, path::PathBuf};

use countersign_paths::{Places, Project};
use countersign_render::{Links, render};
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use tempfile::TempDir;

/// A project in a home directory, with the named files. `~/` and `../` reach outside it.
struct Fixture {
    _folder: TempDir,
    project: Project,
    links: Links,
}

impl Fixture {
    fn new(files: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().join("home");
        fs::create_dir_all(home.join("project")).unwrap();
        let environment =
            ["HOME", "USERPROFILE"].map(|name| (name.to_owned(), home.display().to_string()));
        let places = Places::from_environment(&environment.into()).unwrap();
        let project = Project::open(&home.join("project"), places).unwrap();
        let fixture = Self {
            _folder: folder,
            links: Links::new(project.clone()),
            project,
        };
        for name in files {
            fixture.write(name, "text\n");
        }
        fixture
    }

    fn path(&self, name: &str) -> PathBuf {
        countersign_paths::normalize(&self.project.places.resolve(name, &self.project.root))
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn render(&self, markdown: &str) -> String {
        render(markdown, &self.links)
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Open(String, Vec<(String, String)>),
    Close(String),
    Text(String),
}

/// Reads HTML in which every `<` starts a tag and every attribute has double quotes. Anything else is a panic.
fn tokens(html: &str) -> Vec<Token> {
    let unescape = |text: &str| {
        let entities = [
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&nbsp;", "\u{a0}"),
            ("&amp;", "&"),
        ];
        entities
            .iter()
            .fold(text.to_owned(), |text, (entity, character)| {
                text.replace(entity, character)
            })
    };
    let mut tokens = Vec::new();
    let mut rest = html;
    while !rest.is_empty() {
        if let Some(tag) = rest.strip_prefix("</") {
            let (name, after) = tag.split_once('>').unwrap();
            tokens.push(Token::Close(name.to_owned()));
            rest = after;
        } else if let Some(tag) = rest.strip_prefix('<') {
            let (name, mut after) = tag.split_at(tag.find([' ', '>']).unwrap());
            let mut attributes = Vec::new();
            while !after.starts_with('>') && !after.starts_with(" />") {
                let (key, quoted) = after.strip_prefix(' ').unwrap().split_once("=\"").unwrap();
                let (value, next) = quoted.split_once('"').unwrap();
                attributes.push((key.to_owned(), unescape(value)));
                after = next;
            }
            tokens.push(Token::Open(name.to_owned(), attributes));
            rest = after.split_once('>').unwrap().1;
        } else {
            let (text, after) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
            tokens.push(Token::Text(unescape(text)));
            rest = after;
        }
    }
    tokens
}

fn text_of(html: &str) -> String {
    tokens(html)
        .into_iter()
        .filter_map(|token| {
            if let Token::Text(text) = token {
                Some(text)
            } else {
                None
            }
        })
        .collect()
}

/// The examples of the CommonMark specification, which are not ours to keep in the repository.
fn commonmark_examples() -> Option<Vec<serde_json::Value>> {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/data/commonmark.json"
    );
    let examples = fs::read(file)
        .ok()
        .map(|bytes| serde_json::from_slice(&bytes).unwrap());
    if examples.is_none() {
        // Written past the harness, which hides what a passing test prints.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            b"SKIPPED: ../shared/data/commonmark.json is absent\n",
        )
        .unwrap();
    }
    examples
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n\n", "\r\n", "\r", " ", "    ", "\t", "word", "設計", "# ", "> ", "- ", "1. ", "2", "- [x] ", "- [ ] ",
    "---", "===", "```", "~~~", "```c card\n", "```\"><b x=\"\n", "`", "*", "**", "__", "~", "~~", "|", "| a | b |\n",
    "|:-:|--:|\n", "[", "]", "](", ")", "![", "[r]", "\n[r]: a.rs 't'\n", "<", ">", "\"", "'", "&", "&lt;", "&#60;", "&#0;",
    "\\", "\0", "a.rs", ":3", "D:\\", "https://a.example/", "javascript:f()", "<ab:c>", "<a@b.example>", "\" onclick=\"f()",
    "<script>", "</script>", "<img src=x onerror=f()>", "<a href=x>", "</a>", "<div class=card data-card>", "<button>",
    "<input>", "<style>", "<svg>", "<math>", "<textarea>", "<noscript>", "<link rel=preconnect href=x>", "<!--", "-->",
    "<![CDATA[", "<?", "{#id .card}", "[^1]", "$x$",
];

/// Markdown made of what markup and attacks are made of, and now and then of any character.
fn any_markdown() -> impl Strategy<Value = String> {
    let piece = prop_oneof![15 => select(PIECES).prop_map(str::to_owned), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}
