//! Makes a prompt into what is written to `claude`: its mentions are judged, and attached or left as text.

use std::path::PathBuf;

use countersign_guard::mentions;
use serde_json::Value;

use crate::{
    calls::{Gate, Leave, ToolUse},
    engine::Message,
    jobs::{Basis, Workspace},
    mentions::mend,
    prompt::{self, GO_ON, Prompt},
    request::Fault,
    secrets, session, wire,
};

const MAX_MENTIONS: usize = 100;

/// What the child that a prompt is for has, and where it stands.
pub struct Recipient {
    pub run: u64,
    pub session: Option<String>,
    /// It has a slash command of the prompt's name.
    pub is_command: bool,
    pub cwd: PathBuf,
}

#[derive(Default)]
pub struct Composed {
    pub blocks: Vec<Value>,
    pub is_command: bool,
    /// With a file that it reads for a command, `claude` loads the instructions and skills of the
    /// folders that it lies in. So their trust is checked first.
    pub needs_launch: bool,
}

/// `None` if it may not go.
pub async fn compose(
    basis: &Basis,
    mut prompt: Prompt,
    to: Recipient,
) -> Result<Option<Composed>, Fault> {
    let (handle, is_command) = (&basis.handle, to.is_command);
    if let Some(heard) = prompt.heard.take() {
        let is_saved = move |it: &Workspace| session::saved(it, to.session.as_deref());
        if heard.run == to.run || handle.work(is_saved).await??.has(&heard.uuid) {
            return Ok(Some(Composed {
                blocks: vec![wire::text_block(GO_ON)],
                ..Composed::default()
            }));
        }
    }
    let name = prompt.command().unwrap_or_default().0.to_owned();
    if !is_command && prompt.is_bare_command() {
        handle.post(Message::Inform(format!(
            "There is no command /{name} here. To send it to Claude as text, add a word."
        )));
        return Ok(None);
    }
    // For a command, `claude` reads the files itself, from where its shell stands.
    let root = &basis.project.root;
    let base = if is_command { &to.cwd } else { root };
    let locate = async |mention: &String| {
        let (mentions, base) = ([mention.clone()], base.clone());
        let found = handle.work(move |it| it.mentioned_files(&mentions, &base).pop());
        found.await
    };
    let leave_for = |path: &PathBuf| handle.consult(Gate::Mention, ToolUse::read(path, base));
    // `claude` would attach the file as it is.
    let would_leak = async |path: &PathBuf, leave| {
        let path = path.clone();
        handle
            .work(move |it| leave == Leave::Granted && it.secrets.would_mask(&path))
            .await
    };

    let (mut attachments, mut read_by_claude) = (Vec::new(), Vec::new());
    if let Some(in_view) = prompt.in_view.as_ref().filter(|_| !is_command) {
        attachments = basis.attach_in_view(in_view).await;
    }
    let (text, from) = (prompt.text.clone(), base.clone());
    let (mended, notes) = handle.work(move |it| mend(&text, &from, it)).await?;
    for note in notes {
        handle.post(Message::Inform(note));
    }
    if is_command {
        prompt.text.clone_from(&mended);
    }
    let mut typed = mentions(&mended);
    for mention in typed.clone() {
        let Some(path) = locate(&mention).await? else {
            continue;
        };
        let leave = match attachments.len() < MAX_MENTIONS {
            true => leave_for(&path).await,
            false => Leave::Refused,
        };
        if leave == Leave::Refused || is_command && would_leak(&path, leave).await? {
            typed.retain(|other| *other != mention);
            if is_command {
                prompt.disarm(&mention);
            }
        } else if is_command {
            read_by_claude.push(path);
        } else {
            let lines = prompt::lines_of(&mended, &mention);
            let read = handle.work(move |it| match leave {
                Leave::WithSecrets => prompt::attachment(&path, lines),
                _ => it.masked_attachment(&path, lines),
            });
            attachments.push(read.await?);
        }
    }
    if let Some((_, arguments)) = prompt.command().filter(|_| is_command) {
        let (command, arguments, cwd) = (name.clone(), arguments.to_owned(), base.to_owned());
        let search = basis.work(move |basis| basis.skill(&command, &arguments, &cwd));
        let skill = search.await?;
        for mention in skill.mentions.iter().filter(|it| !typed.contains(it)) {
            let Some(path) = locate(mention).await? else {
                continue;
            };
            let why = match leave_for(&path).await {
                Leave::Refused => "",
                leave if would_leak(&path, leave).await? => ", with its secrets",
                _ => {
                    read_by_claude.push(path);
                    continue;
                }
            };
            let path = path.display();
            let message = format!("/{name} was not run: it would read {path}{why}.");
            handle.post(Message::Inform(message));
            return Ok(None);
        }
        if let Some(file) = skill.with_secrets.last()
            && (handle.consult(Gate::Mention, ToolUse::skill(&name, base))).await == Leave::Refused
        {
            let message = format!("/{name} was not run: {} holds a secret.", file.display());
            handle.post(Message::Inform(message));
            return Ok(None);
        }
    }
    let hidden = secrets::hidden_in(&wire::text_of(&attachments));
    if !hidden.is_empty() {
        handle.post(secrets::Done::Attached(hidden));
    }
    let needs_launch = !read_by_claude.is_empty();
    if needs_launch {
        (basis.work(move |basis| _ = basis.look(&read_by_claude))).await?;
    }
    Ok(Some(Composed {
        blocks: prompt.into_blocks(attachments),
        is_command,
        needs_launch,
    }))
}
