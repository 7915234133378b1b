//! What a call returns, on its way to the model.

use countersign_secrets::placeholders;
use serde_json::Value;

use super::{Look, Notes, disclosure, hidden_in};
use crate::{calls::PostHook, jobs::Workspace};

#[derive(Default)]
pub struct Screened {
    /// What takes the place of the result, if it has changed.
    pub replacement: Option<Value>,
    pub has_placeholders: bool,
    /// The values that the user has allowed, where the result cannot be replaced.
    pub disclosure: Option<String>,
    /// An error holds secrets, and `claude` lets no hook replace one: their keys, and the error without them.
    pub unmaskable: Option<(Vec<String>, String)>,
    pub look: Look,
}

pub fn screen(workspace: &Workspace, hook: &PostHook, notes: &Notes) -> Screened {
    let (secrets, call) = (&workspace.secrets, &hook.call);
    let written = call
        .file()
        .filter(|_| hook.succeeded && call.tool.edits_a_file());
    let mut screened = Screened {
        look: notes.look(workspace, written),
        ..Screened::default()
    };
    // The user has typed the answers.
    if call.tool.is_dialogue() {
        return screened;
    }
    let mut result = hook.response.clone();
    secrets.mask_json(&mut result);
    if !hook.shown.is_empty() {
        secrets.unmask_json(&mut result, &hook.shown);
    }
    let text = result.to_string();
    screened.has_placeholders = placeholders(text.as_bytes()).next().is_some();
    if result == hook.response {
        return screened;
    }
    if hook.succeeded {
        screened.replacement = Some(result);
        return screened;
    }

    let (error, input) = (hook.response.to_string(), call.input.to_string());
    let with_value = |placeholder| Some((secrets.value_of(&placeholder)?, placeholder));
    // An error often quotes the call, which the model has written itself.
    let exposed = placeholders(text.as_bytes()).filter(|it| !error.contains(&it.to_string()));
    let mut exposed = exposed.filter(|it| {
        secrets
            .value_of(it)
            .is_none_or(|value| !input.contains(&value))
    });
    if exposed.next().is_some() || text.contains(countersign_secrets::WITHHELD) {
        let keys = hidden_in(&text).into_iter().map(|secret| secret.key);
        let masked = result.as_str().unwrap_or(&text).to_owned();
        screened.unmaskable = Some((keys.collect(), masked));
        return screened;
    }
    let allowed = placeholders(error.as_bytes()).filter(|it| !text.contains(&it.to_string()));
    let allowed = allowed
        .filter_map(with_value)
        .map(|(value, it)| (it.to_string(), value));
    let allowed = Vec::from_iter(allowed);
    screened.disclosure = (!allowed.is_empty()).then(|| disclosure(&allowed));
    screened
}

impl Workspace {
    /// The block for a file that goes with a prompt.
    pub fn masked_attachment(
        &self,
        file: &std::path::Path,
        lines: Option<(usize, usize)>,
    ) -> Value {
        let mut block = crate::prompt::attachment(file, lines);
        self.secrets.follow(file);
        if let Some(text) = block.get_mut("text") {
            self.secrets.mask_json(text);
        }
        block
    }
}
