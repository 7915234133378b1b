//! What the user adds to an approval, on its way to the model.

/// A word of the user's on one call. `claude` passes on neither: the model would take the output of the
/// user's command for that of its own.
#[derive(Debug, Default)]
pub struct Remarks {
    /// The model's command, once the call has the user's in its place.
    pub proposed: Option<String>,
    pub note: Option<String>,
}

impl Remarks {
    /// `command` is the one that the call has now.
    pub fn for_model(&self, command: Option<&str>, summary: &str) -> Option<String> {
        let changed = self.proposed.as_ref().and(command).map(|command| {
            format!("The user changed your command. Yours did not run. Theirs is:\n{command}")
        });
        let note = self
            .note
            .as_ref()
            .map(|note| format!("The user's note on {summary}:\n{note}"));
        let told: Vec<_> = changed.into_iter().chain(note).collect();
        (!told.is_empty()).then(|| told.join("\n\n"))
    }
}

/// Remarks that wait for a hook to carry them, each with its call. That call's own hook is the one that
/// reaches the agent who made it.
#[derive(Debug, Default)]
pub struct Unsent(Vec<(Option<String>, String)>);

impl Unsent {
    pub fn push(&mut self, call: Option<String>, text: String) {
        self.0.push((call, text));
    }

    /// Those that go with the end of `call`. A prompt, which has none, takes what a stopped turn has left.
    pub fn take(&mut self, call: Option<&str>) -> Vec<String> {
        let is_due = |(about, _): &mut (Option<String>, String)| {
            call.is_none() || about.is_none() || about.as_deref() == call
        };
        let due = self.0.extract_if(.., is_due);
        due.map(|(_, text)| text).collect()
    }
}
