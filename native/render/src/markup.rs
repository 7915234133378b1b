//! Writes parsed markdown as HTML, with links, images, tasks and table cells in the form that the page knows.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd, html::push_html};

use crate::{Links, prose, reference::Reference, sanitize::is_language_character};

pub fn html<'a>(events: Vec<Event<'a>>, links: &'a Links) -> String {
    let mut writer = Writer {
        links,
        out: Vec::with_capacity(events.len()),
        open: Open::default(),
    };
    for event in events {
        writer.write(event);
    }
    serialize(writer.out)
}

pub fn preformatted(text: &str) -> String {
    let block = Tag::CodeBlock(CodeBlockKind::Indented);
    serialize([
        Event::Start(block),
        Event::Text(text.into()),
        Event::End(TagEnd::CodeBlock),
    ])
}

fn serialize<'a>(events: impl IntoIterator<Item = Event<'a>>) -> String {
    let mut html = String::new();
    push_html(&mut html, events.into_iter());
    html
}

struct Writer<'a> {
    links: &'a Links,
    out: Vec<Event<'a>>,
    open: Open<'a>,
}

/// What the writer is inside of.
#[derive(Default)]
struct Open<'a> {
    /// How many links and images. Only the outermost becomes an element.
    links: usize,
    /// The address of the innermost image, and the length of the output at its start.
    image: Option<(Event<'a>, usize)>,
    code_block: bool,
    /// Where in the output the latest list item starts.
    item: usize,
    columns: Vec<Alignment>,
    column: usize,
    table_head: bool,
}

impl<'a> Writer<'a> {
    fn write(&mut self, event: Event<'a>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(end) => self.end(end),
            Event::Text(text) if self.open.links == 0 && !self.open.code_block => {
                match prose::mentions(&text, self.links) {
                    found if found.is_empty() => self.out.push(Event::Text(text)),
                    found => self.linked(&text, found),
                }
            }
            Event::Code(text) if self.open.links == 0 => {
                self.raw("<code>");
                self.linked(&text, prose::mentions_in_code(&text, self.links));
                self.raw("</code>");
            }
            Event::TaskListMarker(done) => {
                if let Some(item @ Event::Start(Tag::Item)) = self.out.get_mut(self.open.item) {
                    *item = Event::Html(
                        if done {
                            r#"<li class="task done">"#
                        } else {
                            r#"<li class="task">"#
                        }
                        .into(),
                    );
                }
            }
            other => self.out.push(other),
        }
    }

    fn start(&mut self, tag: Tag<'a>) {
        let tag = match tag {
            Tag::Link {
                link_type: LinkType::Email,
                dest_url,
                ..
            } => {
                return self.start_link(&format!("mailto:{dest_url}"));
            }
            Tag::Link { dest_url, .. } => return self.start_link(&dest_url),
            Tag::Image { dest_url, .. } => {
                self.start_link(&dest_url);
                self.open.image = Some((Event::Text(dest_url), self.out.len()));
                return;
            }
            Tag::TableCell => return self.start_cell(),
            Tag::CodeBlock(kind) => {
                self.open.code_block = true;
                let CodeBlockKind::Fenced(info) = kind else {
                    return self.out.push(Event::Start(Tag::CodeBlock(kind)));
                };
                let language: String = info
                    .chars()
                    .take_while(|c| is_language_character(*c))
                    .take(40)
                    .collect();
                Tag::CodeBlock(CodeBlockKind::Fenced(language.into()))
            }
            Tag::Table(columns) => {
                self.open.columns = columns;
                Tag::Table(Vec::new())
            }
            Tag::TableHead | Tag::TableRow => {
                self.open.table_head = tag == Tag::TableHead;
                self.open.column = 0;
                tag
            }
            Tag::Item => {
                self.open.item = self.out.len();
                tag
            }
            other => other,
        };
        self.out.push(Event::Start(tag));
    }

    fn end(&mut self, end: TagEnd) {
        match end {
            TagEnd::Link => self.end_link(),
            TagEnd::Image => {
                // An image is never fetched. It shows as a link that holds its description, or else its address.
                let undescribed = self
                    .open
                    .image
                    .take()
                    .filter(|(_, start)| *start == self.out.len());
                self.out.extend(undescribed.map(|(address, _)| address));
                self.end_link();
            }
            TagEnd::TableCell => self.raw(if self.open.table_head {
                "</th>"
            } else {
                "</td>"
            }),
            other => {
                self.open.code_block = false;
                self.out.push(Event::End(other));
            }
        }
    }

    fn start_cell(&mut self) {
        let class = match self.open.columns.get(self.open.column) {
            Some(Alignment::Left) => r#" class="left""#,
            Some(Alignment::Center) => r#" class="center""#,
            Some(Alignment::Right) => r#" class="right""#,
            Some(Alignment::None) | None => "",
        };
        self.open.column += 1;
        let element = if self.open.table_head { "th" } else { "td" };
        self.out
            .push(Event::Html(format!("<{element}{class}>").into()));
    }

    /// A target that would be refused is a link too, so that a click can say why.
    fn start_link(&mut self, target: &str) {
        self.open.links += 1;
        if self.open.links > 1 {
            return;
        }
        let mut tag = format!(r#"<a data-link="{}""#, attribute(target));
        if let Ok(Reference::Web(url)) = Reference::parse(target) {
            let port = url
                .port()
                .map(|port| format!(":{port}"))
                .unwrap_or_default();
            tag += &format!(
                r#" data-host="{}{port}""#,
                attribute(url.host_str().unwrap_or_default())
            );
        }
        tag.push('>');
        self.out.push(Event::Html(tag.into()));
    }

    fn end_link(&mut self) {
        self.open.links -= 1;
        if self.open.links == 0 {
            self.raw("</a>");
        }
    }

    fn linked(&mut self, text: &str, mentions: Vec<prose::Mention>) {
        let part =
            |start, end| Event::Text(text.get(start..end).unwrap_or_default().to_owned().into());
        let mut written = 0;
        for prose::Mention { range, target } in mentions {
            self.out.push(part(written, range.start));
            self.start_link(&target);
            self.out.push(part(range.start, range.end));
            self.end_link();
            written = range.end;
        }
        self.out.push(part(written, text.len()));
    }

    fn raw(&mut self, html: &'static str) {
        self.out.push(Event::Html(html.into()));
    }
}

fn attribute(value: &str) -> String {
    value.replace('&', "&amp;").replace('"', "&quot;")
}
