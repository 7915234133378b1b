//! Markdown to sanitized HTML, and the resolver of the links in it.
//!
//! The HTML holds nothing that loads, runs or navigates. A link is `<a data-link="TARGET">`, and at a click the host
//! hands TARGET back to [`Links::resolve`], which decides then and there whether it opens.

mod cjk;
mod index;
mod lines;
mod links;
mod literal;
mod markup;
mod prose;
mod reference;
mod sanitize;
mod stream;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use lines::keeping_lines;
pub use links::{LinkError, Links, Target};
use pulldown_cmark::{OffsetIter, Options, Parser};
pub use reference::Position;
pub use stream::{Step, Stream};

/// CommonMark with tables, task lists and `~~`, as sanitized HTML. Raw HTML shows as text.
pub fn render(markdown: &str, links: &Links) -> String {
    if markdown.is_empty() {
        return String::new();
    }
    // A fault in the parser must not hide what the model said.
    let html = catch_unwind(AssertUnwindSafe(|| {
        let Some(loosened) = cjk::loosened(markdown) else {
            return markup::html(literal::events(markdown), links);
        };
        let events = literal::events(&loosened).into_iter().map(cjk::restored);
        markup::html(events.collect(), links)
    }));
    sanitize::clean(&html.unwrap_or_else(|_| markup::preformatted(markdown)))
}

fn parse(markdown: &str) -> OffsetIter<'_> {
    let extensions =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    Parser::new_ext(markdown, extensions).into_offset_iter()
}
