//! What the `NotebookEdit` tool makes of a notebook.

use serde::Deserialize;

use super::{
    ProposalError,
    json::{Json, Object},
};

/// Stands in for the random id that `claude` gives a new cell, and is as long.
pub(super) const NEW_CELL_ID: &str = "new-cell";

#[derive(Deserialize)]
pub(super) struct NotebookEdit {
    cell_id: Option<String>,
    new_source: String,
    cell_type: Option<String>,
    #[serde(default)]
    edit_mode: Mode,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Replace,
    Insert,
    Delete,
}

impl NotebookEdit {
    /// `text` has LF endings.
    pub fn apply(&self, text: &str) -> Result<String, ProposalError> {
        let mut notebook = parse(text)?;
        let version = ["nbformat", "nbformat_minor"].map(|key| match notebook.get(key) {
            Some(Json::Number(number)) => *number,
            _ => 0.0,
        });
        let cells = cells(&mut notebook)?;
        let index = self.index(cells)?;
        match (self.edit_mode, cells.get_mut(index)) {
            (Mode::Insert, _) => cells.insert(index, self.new_cell(version >= [4.0, 5.0])?),
            (Mode::Delete, Some(_)) => drop(cells.remove(index)),
            (Mode::Replace, Some(Json::Object(cell))) => self.replace(cell),
            _ => return Err(problem("the cell is not an object")),
        }
        let mut output = String::new();
        Json::Object(notebook).print(0, &mut output);
        output.extend(text.ends_with('\n').then_some('\n'));
        Ok(output)
    }

    /// The source that the user's `edited` notebook has in the cell which this call writes, if the
    /// call can make that notebook with it.
    pub fn source_for(mut self, before: &str, edited: &str) -> Option<String> {
        let index = self.index(cells(&mut parse(before).ok()?).ok()?).ok()?;
        let mut wanted = parse(edited).ok()?;
        let Json::Object(cell) = cells(&mut wanted).ok()?.get_mut(index)? else {
            return None;
        };
        self.new_source = match cell.get("source")? {
            Json::List(lines) => lines.iter().map(as_text).collect::<Option<_>>()?,
            other => as_text(other)?.to_owned(),
        };
        cell.set("source", Json::Text(self.new_source.clone()));
        (parse(&self.apply(before).ok()?).ok()? == wanted).then_some(self.new_source)
    }

    /// Where the call writes. A new cell goes after the one that is named, or else first.
    fn index(&self, cells: &[Json]) -> Result<usize, ProposalError> {
        let inserts = self.edit_mode == Mode::Insert;
        let Some(id) = self.cell_id.as_deref().filter(|id| !id.is_empty()) else {
            return if inserts {
                Ok(0)
            } else {
                Err(problem("the call names no cell"))
            };
        };
        let has_id = |cell: &Json| matches!(cell, Json::Object(cell) if cell.get("id").and_then(as_text) == Some(id));
        let numbered = || {
            id.strip_prefix("cell-")?
                .parse()
                .ok()
                .filter(|index| *index < cells.len())
        };
        let found = cells.iter().position(has_id).or_else(numbered);
        Ok(found.ok_or_else(|| problem(&format!("it has no cell {id}")))? + usize::from(inserts))
    }

    fn new_cell(&self, with_id: bool) -> Result<Json, ProposalError> {
        let kind = self
            .cell_type
            .as_ref()
            .ok_or_else(|| problem("a new cell needs a cell_type"))?;
        let mut cell = Object::default();
        cell.set("cell_type", Json::Text(kind.clone()));
        if with_id {
            cell.set("id", Json::Text(NEW_CELL_ID.to_owned()));
        }
        cell.set("source", Json::Null);
        cell.set("metadata", Json::Object(Object::default()));
        self.replace(&mut cell);
        Ok(Json::Object(cell))
    }

    fn replace(&self, cell: &mut Object) {
        cell.set("source", Json::Text(self.new_source.clone()));
        if let Some(kind) = &self.cell_type {
            cell.set("cell_type", Json::Text(kind.clone()));
        }
        if cell.get("cell_type").and_then(as_text) == Some("code") {
            cell.remove("attachments");
            cell.set("execution_count", Json::Null);
            cell.set("outputs", Json::List(Vec::new()));
        } else {
            cell.remove("execution_count");
            cell.remove("outputs");
        }
    }
}

fn problem(what: &str) -> ProposalError {
    ProposalError::Notebook(what.to_owned())
}

fn parse(text: &str) -> Result<Object, ProposalError> {
    serde_json::from_str(text).map_err(|error| problem(&format!("it is not valid JSON ({error})")))
}

fn cells(notebook: &mut Object) -> Result<&mut Vec<Json>, ProposalError> {
    match notebook.get_mut("cells") {
        Some(Json::List(cells)) => Ok(cells),
        _ => Err(problem("it has no list of cells")),
    }
}

fn as_text(value: &Json) -> Option<&str> {
    if let Json::Text(text) = value {
        Some(text)
    } else {
        None
    }
}
