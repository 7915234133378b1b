//! Changes to `policy.toml` that keep the user's comments, layout, BOM and line endings.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use countersign_paths::{Lock, Places, canonical};
use countersign_protocol::Category;
use toml_edit::{Array, DocumentMut, Value};

use super::{
    Policy, PolicyError, file,
    source::{self, BOM},
};

impl Policy {
    /// Adds a category to `relax`. A broken file is left as it is.
    pub fn add_relax(places: &Places, category: Category) -> Result<(), PolicyError> {
        let name = category.to_string();
        file::category(&name)
            .map_err(|message| PolicyError::new(&places.policy_file(), message))?;
        add(places, "relax", &name)
    }

    /// Adds a variable's name to `keep_env`. A broken file is left as it is.
    pub fn add_keep_env(places: &Places, name: &str) -> Result<(), PolicyError> {
        file::variable(name).map_err(|message| PolicyError::new(&places.policy_file(), message))?;
        add(places, "keep_env", name)
    }

    /// Replaces the whole file. Text that is no sound policy is refused, with its line.
    pub fn save_text(places: &Places, text: &str) -> Result<(), PolicyError> {
        Self::check_text(text, places)?;
        let _lock = lock(places)?;
        replace(&places.policy_file(), text).map_err(|error| unsaved(places, &error))
    }
}

fn unsaved(places: &Places, error: &io::Error) -> PolicyError {
    PolicyError::new(&places.policy_file(), format!("cannot save it: {error}"))
}

/// Conversations in other processes edit the same file.
fn lock(places: &Places) -> Result<Lock, PolicyError> {
    let take = || {
        places.create_data()?;
        Lock::exclusive(File::create(places.data.join("policy.lock"))?)
    };
    take().map_err(|error| unsaved(places, &error))
}

fn add(places: &Places, key: &str, word: &str) -> Result<(), PolicyError> {
    let path = places.policy_file();
    let _lock = lock(places)?;
    let saved = source::text_of(&path)?;
    Policy::check_text(&saved, places)?;
    let before = source::plain(&saved);
    let mut document: DocumentMut = before
        .parse()
        .map_err(|error| PolicyError::new(&path, error))?;
    let mut after = match document.get_mut(key).and_then(|item| item.as_array_mut()) {
        Some(list) if list.iter().any(|item| item.as_str() == Some(word)) => return Ok(()),
        Some(list) => {
            push(list, word);
            document.to_string()
        }
        // The file has no tables, so its end is the top level, and comments there stay above.
        None => {
            let gap = if before.is_empty() || before.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            format!("{before}{gap}{key} = [{}]\n", Value::from(word))
        }
    };
    if saved.contains("\r\n") {
        after = after.replace('\n', "\r\n");
    }
    if saved.starts_with(BOM) {
        after.insert_str(0, BOM);
    }
    replace(&path, &after).map_err(|error| unsaved(places, &error))
}

/// Appends a word. In a list of one word a line it gets a line of its own, below any last comment.
fn push(list: &mut Array, word: &str) {
    let text = |raw: Option<&toml_edit::RawString>| {
        raw.and_then(|raw| raw.as_str()).unwrap_or("").to_owned()
    };
    let mut tail = text(Some(list.trailing()));
    let mut indent = String::from("    ");
    if let Some(last) = list.iter_mut().last() {
        tail.insert_str(0, &text(last.decor().suffix()));
        last.decor_mut().set_suffix("");
        if let Some((_, own)) = text(last.decor().prefix()).rsplit_once('\n') {
            own.clone_into(&mut indent);
        }
    }
    match tail.rsplit_once('\n') {
        Some((comments, closing)) => {
            list.push_formatted(Value::from(word).decorated(format!("{comments}\n{indent}"), ""));
            list.set_trailing(format!("\n{closing}"));
        }
        None => {
            list.push(word);
            list.set_trailing(tail);
        }
    }
}

/// Replaces the file in one step, so that no reader sees half of it. A link stays a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = canonical(path)?;
    let permissions = fs::metadata(&target).map(|found| found.permissions()).ok();
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::Error::other("it is read-only"));
    }
    let draft = target.with_added_extension("new");
    let write = || {
        let mut file = File::create(&draft)?;
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, &target)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))
}
