//! A prompt, and the files that it mentions. `claude` would read those without any hook, so the core does.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use countersign_protocol::Image;
use serde_json::Value;

use crate::{editor::InView, request::Fault, wire};

/// How the text of a mentioned file starts.
pub const ATTACHMENT: &str = "<attached-file";

/// What Retry sends where the model has the prompt.
pub const GO_ON: &str = "Go on from where the error stopped you.";
pub const RERUN: &str =
    "The sandbox is now open for the command that it stopped. Run it again, unchanged.";

/// Whether the core wrote this prompt, for a button that the user pressed.
pub fn is_ours(text: &str) -> bool {
    [GO_ON, RERUN].contains(&text)
}

const IMAGE_TYPES: [(&str, &str); 5] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
];
const MAX_TEXT: usize = 256 << 10;
const MAX_IMAGE: usize = 3 << 20;
/// How much of a file is searched for the lines that a mention names.
const MAX_READ: u64 = 16 << 20;
const MAX_LISTED: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub id: String,
    pub text: String,
    pub images: Vec<Image>,
    /// What the editor showed when the prompt was sent.
    pub in_view: Option<InView>,
    /// It takes up a turn that has failed.
    pub is_retry: bool,
    /// What the model may have of it already, from the turn that failed.
    pub heard: Option<Heard>,
}

#[derive(Clone, Debug)]
pub struct Heard {
    /// The child that took it in. A later one has it only if that one saved it.
    pub run: u64,
    pub uuid: String,
}

impl Prompt {
    pub fn new(id: String, text: String, images: Vec<Image>) -> Result<Self, Fault> {
        if text.trim().is_empty() && images.is_empty() {
            return Err(Fault::invalid("The prompt is empty."));
        }
        for image in &images {
            if !IMAGE_TYPES
                .iter()
                .any(|(_, known)| *known == image.media_type)
            {
                return Err(Fault::invalid("An image must be PNG, JPEG, GIF or WebP."));
            }
            STANDARD
                .decode(&image.data)
                .map_err(|cause| Fault::invalid(format!("An image is not base64: {cause}.")))?;
        }
        Ok(Self {
            id,
            text,
            images,
            ..Self::default()
        })
    }

    /// The name and arguments, if the prompt has the form of a slash command.
    pub fn command(&self) -> Option<(&str, &str)> {
        let rest = self.text.trim().strip_prefix('/')?;
        Some(rest.split_once(char::is_whitespace).unwrap_or((rest, "")))
    }

    /// It is one word such as `/status`, which can only be meant as a command.
    pub fn is_bare_command(&self) -> bool {
        let is_part = |letter: char| letter.is_alphanumeric() || "-_:".contains(letter);
        let is_bare = |(name, rest): (&str, &str)| {
            !name.is_empty() && name.chars().all(is_part) && rest.is_empty()
        };
        self.images.is_empty() && self.command().is_some_and(is_bare)
    }

    /// Leaves a mention in the text as a plain path.
    pub fn disarm(&mut self, mention: &str) {
        for form in [mention.to_owned(), format!("\"{mention}")] {
            self.text = self.text.replace(&format!("@{form}"), &form);
        }
    }

    /// The text comes last, which is where `claude` looks for a command.
    pub fn into_blocks(self, attachments: Vec<Value>) -> Vec<Value> {
        let images = self
            .images
            .iter()
            .map(|image| wire::image_block(&image.media_type, &image.data));
        let text = (!self.text.trim().is_empty()).then(|| wire::text_block(self.text.trim()));
        attachments.into_iter().chain(images).chain(text).collect()
    }
}

/// The lines that `@path#L10-20` names. A file that is also mentioned otherwise goes whole.
pub fn lines_of(text: &str, mention: &str) -> Option<(usize, usize)> {
    let text = text.replace("@\"", "@");
    let [_, rest] = text.split(&format!("@{mention}")).collect::<Vec<_>>()[..] else {
        return None;
    };
    let range = rest
        .strip_prefix("#L")?
        .split(|letter: char| !letter.is_ascii_digit() && !"-L".contains(letter))
        .next()?;
    let mut numbers = range
        .split('-')
        .filter_map(|number| number.trim_start_matches('L').parse().ok());
    let first = numbers.next()?;
    Some((first, numbers.next().unwrap_or(first)))
}

/// The content block for a mentioned file or folder.
pub fn attachment(path: &Path, lines: Option<(usize, usize)>) -> Value {
    let content = if path.is_dir() {
        listing(path).map(String::into_bytes)
    } else {
        start_of(path)
    };
    let extension = path.extension().unwrap_or_default();
    let image = IMAGE_TYPES
        .iter()
        .find(|(known, _)| extension.eq_ignore_ascii_case(known))
        .filter(|_| !path.is_dir());
    let body = match (content, image) {
        (Ok(bytes), Some((_, kind))) if bytes.len() <= MAX_IMAGE => {
            return wire::image_block(kind, &STANDARD.encode(bytes));
        }
        (Ok(bytes), _) if bytes.contains(&0) => "[Not plain text. Use the Read tool.]".to_owned(),
        (Ok(bytes), _) => excerpt(&String::from_utf8_lossy(&bytes), lines),
        (Err(cause), _) => format!("[It cannot be read: {cause}.]"),
    };
    let range = lines
        .map(|(first, last)| format!(" lines=\"{first}-{last}\""))
        .unwrap_or_default();
    wire::text_block(&format!(
        "{ATTACHMENT} path={path:?}{range}>\n{body}\n</attached-file>"
    ))
}

fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_READ).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn listing(folder: &Path) -> io::Result<String> {
    let name = |entry: fs::DirEntry| {
        format!(
            "{}{}",
            entry.file_name().display(),
            if entry.path().is_dir() { "/" } else { "" }
        )
    };
    let mut names: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .take(MAX_LISTED)
        .map(name)
        .collect();
    names.sort();
    Ok(names.join("\n"))
}

fn excerpt(text: &str, lines: Option<(usize, usize)>) -> String {
    let (first, last) = lines.unwrap_or((1, usize::MAX));
    let chosen = text
        .trim_start_matches('\u{feff}')
        .lines()
        .take(last)
        .skip(first.saturating_sub(1));
    let chosen = chosen.collect::<Vec<_>>().join("\n");
    if chosen.len() <= MAX_TEXT {
        return chosen;
    }
    format!(
        "{}\n[Cut here. Use the Read tool for the rest.]",
        crate::brief::start(&chosen, MAX_TEXT)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompt(text: &str) -> Prompt {
        Prompt::new(String::new(), text.to_owned(), Vec::new()).unwrap()
    }

    #[test]
    fn a_mention_may_name_lines() {
        for (text, lines) in [
            ("see @a.rs#L2-3, please", Some((2, 3))),
            ("@a.rs#L2-L3", Some((2, 3))),
            ("@a.rs#L2", Some((2, 2))),
            ("@\"a.rs#L4\"", Some((4, 4))),
            ("@a.rs", None),
            ("@a.rs#L2 and @a.rs#L9", None),
        ] {
            assert_eq!(lines_of(text, "a.rs"), lines, "{text}");
        }
        assert_eq!(excerpt("\u{feff}a\r\nb\r\nc\r\nd", Some((2, 3))), "b\nc");
    }

    #[test]
    fn a_disarmed_mention_is_none() {
        let mut prompt = prompt("/explain @.env and @\"my keys\" but @a.rs");
        prompt.disarm(".env");
        prompt.disarm("my keys");
        assert_eq!(countersign_guard::mentions(&prompt.text), ["a.rs"]);
    }
}
