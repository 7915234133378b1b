//! Which of `claude`'s saved conversations this tab goes on with, and from where.

use std::path::PathBuf;

use countersign_protocol::{Conflict, Event, Extent, NoticeCode, Undo};
use countersign_review::UndoError;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{
    branch::Branch,
    brief,
    changes::undo_fault,
    child::{Child, Response},
    history::{self, Cut, Lease, Resumed, Saved},
    jobs::{Jobs, Workspace},
    request::Fault,
    rewind::{Rewind, Rewound, Target},
    transcript::Entry,
    view::{View, notice},
};

pub const KEPT: &str = "Rewound. The files keep these changes.";

/// Another conversation gets a new one.
#[derive(Default)]
pub struct Session {
    /// `claude`'s id of the conversation, once it has one.
    pub id: Option<String>,
    /// Where the next child cuts it, until a prompt has gone on from there.
    pub cut: Option<Cut>,
    /// Where a resumed conversation stood.
    pub folder: Option<PathBuf>,
    /// The title that the user or the model gave it.
    pub name: Option<String>,
    /// It is a fork that has no name of its own yet.
    is_copy: bool,
    pub rewind: Rewind,
    pub branch: Branch,
    lease: Lease,
}

pub enum Done {
    /// The undo of a rewind would overwrite later work.
    Clashed(Box<Conflict>),
    Checked(Result<Option<Target>, Fault>),
    Dropped(Option<Vec<String>>),
    Undone(Result<Vec<Entry>, Fault>),
    /// With the conversation, and the uuid of the prompt.
    Forked(Result<(String, String), Fault>),
    Loaded(Result<Box<Earlier>, Fault>),
}

/// A saved conversation, read to be resumed.
pub struct Earlier {
    id: String,
    resumed: Resumed,
    /// For a copy: the prompt that it ends before, and the message before that if there is one.
    fork: Option<(String, Option<String>)>,
}

impl Session {
    /// Until its first prompt, a fork has the id of the conversation that it came from.
    fn is_forking(&self) -> bool {
        self.cut.as_ref().is_some_and(|cut| cut.fork)
    }

    pub fn follow_lease(&mut self, workspace: &Workspace) {
        if let Some(id) = self.id.as_ref().filter(|_| !self.is_forking()) {
            self.lease.follow(&workspace.project.places, id);
        }
    }

    /// Without a name, the first prompt that is no command is its title.
    pub fn retitle(&self, view: &mut View) {
        let texts = view.transcript.prompts().map(|it| &it.prompt.text);
        let mut texts = (self.name.iter()).chain(texts.filter(|text| !text.starts_with('/')));
        view.state.title = texts.find_map(|text| brief::title(text));
    }

    /// `claude` has taken a prompt in. A fork is named after its first, or the list would show it
    /// just like its original.
    pub fn went_on(&mut self, id: Option<String>, child: &mut Child, view: &View) {
        (self.id, self.cut) = (id.or(self.id.take()), None);
        let prompt = view.transcript.prompts().next_back().map(|it| &it.prompt);
        if let Some(prompt) = prompt.filter(|it| self.is_copy && it.command().is_none()) {
            self.is_copy = false;
            let title = brief::title(&format!("Fork: {}", prompt.text.trim()));
            let request = json!({ "subtype": "rename_session", "title": title, "source": "host" });
            child.ask_patiently(request, |_: Response<IgnoredAny>| ());
        }
    }

    /// `claude` has begun another conversation, or has given this one a name.
    pub fn rename(&mut self, name: Option<String>) {
        (self.name, self.is_copy) = (name, false);
    }

    /// The next child keeps the messages up to this uuid, or none.
    pub fn cut_after(&mut self, after: Option<String>, fork: bool) {
        let fork = fork || self.is_forking();
        self.cut = after.map(|after| Cut { after, fork });
        self.id.take_if(|_| self.cut.is_none());
    }

    pub fn list(&self, query: String, jobs: &mut Jobs) {
        let own = self.lease.held().map(str::to_owned);
        jobs.reply(move |workspace| Event::Conversations {
            conversations: history::list(&workspace.project, own.as_deref(), &query),
            query,
        });
    }

    /// With `before`, the conversation goes on in a copy that ends before that prompt.
    pub fn load(id: String, before: Option<String>, jobs: &mut Jobs) {
        let load = move |workspace: &Workspace| {
            let unknown = || Fault::invalid(format!("This project has no conversation {id}."));
            let file = history::file(&workspace.project, &id).ok_or_else(unknown)?;
            let resumed = history::resumed(&file, workspace)
                .map_err(|cause| history::unreadable(&file, &cause))?;
            let mut fork = None;
            if let Some(prompt) = before {
                let after = Saved::read(&file)?.message_before(&prompt)?;
                let is_it = |it: &Entry| matches!(it, Entry::Prompt(it) if it.prompt.id == prompt);
                if !resumed.entries.iter().any(is_it) {
                    return Err(Fault::invalid(
                        "That prompt is no longer in its conversation.",
                    ));
                }
                fork = Some((prompt, after));
            }
            Ok(Box::new(Earlier { id, resumed, fork }))
        };
        jobs.run_in_order(load, Done::Loaded);
    }

    /// Whether the tab can go on with it now.
    pub fn admit(&mut self, earlier: &Earlier, workspace: &Workspace) -> Result<(), Fault> {
        if self.rewind.is_under_way() {
            return Err(Fault::invalid("A rewind is under way."));
        }
        if earlier.fork.is_none() && !self.lease.take(&workspace.project.places, &earlier.id) {
            let message = "That conversation is open in another tab. Close it there first.";
            return Err(Fault::invalid(message));
        }
        Ok(())
    }

    /// Fills the transcript, which must be empty.
    pub fn resume(&mut self, Earlier { id, resumed, fork }: Earlier, view: &mut View) {
        *self = Self {
            id: Some(id),
            folder: resumed.folder,
            name: resumed.title,
            is_copy: fork.is_some(),
            branch: std::mem::take(&mut self.branch),
            lease: std::mem::take(&mut self.lease),
            ..Self::default()
        };
        let unsaved = view.unsaved.len();
        for entry in resumed.entries {
            view.remember(entry);
        }
        view.unsaved.truncate(unsaved);
        if let Some((prompt, after)) = fork {
            self.cut_after(after, true);
            let kept = "The files hold these changes, from later in that conversation.";
            let message = "This is a fork. The conversation that it came from is kept, and so are the files as they are now.";
            let dropped = view.transcript.cut(&prompt, Some(kept));
            view.draft = dropped.iter().take(1).map(|it| &*it.prompt.text).collect();
            view.remember(notice(NoticeCode::Info, message));
        }
    }

    /// Looks for where a copy would end.
    pub fn fork(&self, uuids: Vec<String>, jobs: &mut Jobs) {
        let id = self.id.clone();
        let find = move |workspace: &Workspace| {
            let saved = saved(workspace, id.as_deref())?;
            let before = uuids.into_iter().find(|uuid| saved.has(uuid));
            let unsaved = || Fault::invalid("Claude Code has not saved that prompt.");
            let (id, before) = id.zip(before).ok_or_else(unsaved)?;
            saved.message_before(&before).map(|_| (id, before))
        };
        jobs.run_in_order(find, Done::Forked);
    }

    /// The work of [`crate::rewind::Action::Check`].
    pub fn check(&self, undo: Option<Undo>, uuids: Vec<String>, jobs: &mut Jobs) {
        let (id, writes) = (self.id.clone(), undo.is_some());
        let check = move |workspace: &Workspace| {
            if let Some(undo) = undo.filter(|undo| !undo.changes.is_empty()) {
                match workspace.checkpoints()?.rehearse_undo(&undo) {
                    Ok(_) | Err(UndoError::AlreadyUndone | UndoError::Irreversible(_)) => {}
                    Err(UndoError::Conflict(conflict)) => return Ok(Done::Clashed(conflict)),
                    Err(error) => return Err(undo_fault(&error)),
                }
            }
            let saved = saved(workspace, id.as_deref())?;
            // A hook of the user's may have kept a prompt out, and the latest may not be written yet.
            let first_saved = uuids.iter().find(|uuid| saved.has(uuid));
            let ends = first_saved.or(uuids.first()).zip(uuids.last());
            Ok(Done::Checked(Ok(ends.map(|(first, last)| Target {
                first: first.clone(),
                last: last.clone(),
                before: first_saved.map(|first| saved.message_before(first)),
            }))))
        };
        jobs.start_in_order(|handle| async move {
            if writes && let Err(fault) = handle.save_all("rewound").await {
                return Done::Checked(Err(fault));
            }
            handle
                .work(check)
                .await
                .flatten()
                .unwrap_or_else(|fault| Done::Checked(Err(fault)))
        });
    }

    pub fn undo(undo: Undo, jobs: &mut Jobs) {
        jobs.run_in_order(move |workspace| workspace.rewind_files(&undo), Done::Undone);
    }

    /// Cuts the transcript, and sends it anew. `unfinished` is what is not in it yet.
    pub fn show_rewind(&self, rewound: Rewound, unfinished: Vec<Event>, view: &mut View) {
        let (first, last) = rewound.prompts;
        let keeps_files = !matches!(rewound.undone, Some(Ok(_)));
        let dropped = view.transcript.cut(&first, keeps_files.then_some(KEPT));
        let count = dropped.iter().take_while(|it| it.prompt.id != last).count();
        let returned = dropped.iter().take(count + 1).map(|it| &it.prompt);
        let text = Vec::from_iter(returned.clone().map(|it| it.text.as_str())).join("\n\n");
        let images = returned.flat_map(|it| it.images.clone()).collect();
        view.draft.clone_from(&text);
        view.state.can_retry = false;
        self.retitle(view);
        view.replay(unfinished);
        let id = first;
        view.tell(&Event::Returned { id, text, images });
        match rewound.undone {
            Some(Ok(entries)) if !entries.is_empty() => {
                let undone = entries.iter().filter_map(|entry| match entry {
                    Entry::Shown(Event::Undone(it)) => Some(it),
                    _ => None,
                });
                match undone.clone().filter_map(|it| it.undo).max() {
                    Some(undo) => {
                        let changes = undone.map(|it| it.change).collect();
                        view.show(Event::Rewound { undo, changes });
                    }
                    None => view.inform(KEPT),
                }
                for entry in entries {
                    match &entry {
                        // Neither the transcript nor the model has these changes any more.
                        Entry::Shown(event @ Event::Undone(it)) if it.extent == Extent::All => {
                            view.tell(event)
                        }
                        _ => view.show(entry),
                    }
                }
            }
            Some(Err(fault)) => view.report(fault),
            _ => {}
        }
    }
}

pub fn saved(workspace: &Workspace, id: Option<&str>) -> Result<Saved, Fault> {
    let file = id.and_then(|id| history::file(&workspace.project, id));
    file.map_or(Ok(Saved::default()), |file| Saved::read(&file))
}
