//! Carries out what the machines decide, and brings the results back to them.

use std::{sync::Arc, time::Duration};

use countersign_protocol::{
    Conflict, Decision, ErrorCode, Event, Mode, Outcome, Tool, claude::Rewound,
};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Engine, Message, now};
use crate::{
    call_end::Ending,
    calls::{self, Command, Connecting, Gate, Key, ToolUse, Waiter},
    child::{self, Unanswered, accepted, launch},
    compose::Composed,
    history::extras,
    jobs::{self, Basis, Workspace, store_fault},
    prompts,
    request::Fault,
    rewind, sandbox, secrets,
    session::{self, Earlier, Session},
    settings::{self, Settings},
    transcript::{Entry, outcome::clock_time},
    turns::{self, Role},
    wire::Response,
};

impl Engine {
    pub(super) fn on_message(&mut self, message: Message) {
        let (view, child) = (&mut self.view, &mut self.child);
        match message {
            Message::Tell(events) => events.iter().for_each(|event| view.tell(event)),
            Message::Inform(text) => view.inform(text),
            Message::Show(event) => view.show(*event),
            Message::Finished(result) => result.unwrap_or_else(|fault| view.report(fault)),
            Message::Acknowledged(response) => drop(accepted(response, view)),
            // Outside a turn, no end of one lets calls through again.
            Message::Interrupted(response) => {
                if accepted(response, view).is_some() && !self.prompts.turns.is_stopped() {
                    self.calls.reopen();
                }
            }
            Message::Respond(run, ..) | Message::Admitted(run, _) if run != child.id() => {}
            Message::Respond(_, request, response) => child.respond(request, response),
            Message::Admitted(_, request) => self.admit_prompt(request),
            Message::Consult(_, _, allowed) if allowed.is_closed() => {}
            Message::Consult(gate, call, allowed) => {
                self.calls.asked(Waiter::Core(allowed), gate, *call, now());
            }
            Message::Rendered(rendered) => self.speech.show(rendered, view),
            // Without the store the conversation goes on, with numbers of its own.
            Message::Numbered(stored) => {
                self.calls.turn = stored.unwrap_or_else(|_| countersign_store::unstored_turn());
                self.prompts.turns.opened();
            }
            Message::Branch(done) => self.session.branch.on_done(done, view),
            Message::Call(done) => self.on_call(done),
            Message::Changes(done) => {
                if self.changes.on_done(done, view, &mut self.jobs) {
                    self.editor.refresh(view);
                    self.follow_commit_cards();
                }
            }
            Message::Commands(done) => {
                self.changes
                    .commands
                    .on_done(done, &mut self.calls, &mut self.jobs)
            }
            Message::Editor(done) => self.editor.on_done(done, view),
            Message::Launch(done) => self.on_launch(done).unwrap_or_else(|it| self.halt(it)),
            Message::Model(done) => self.account.models.on_done(done, child, view),
            Message::Prompt(done) => self.on_prompt(done),
            Message::Sandbox(done) => self.on_sandbox(done),
            Message::Secrets(done) => self.on_secrets(done),
            Message::Servers(done) => child.on_servers(done, view),
            Message::Session(done) => self.on_session(done),
            Message::Settings(done) => self.on_settings(done),
            Message::Tasks(done) => child.tasks.on_done(done, view),
            Message::SignIn(done) => {
                if self.account.signing_in.on_done(done, child, view) {
                    self.launch_if_idle();
                }
            }
        }
    }

    /// Carries out one action of the calls, if there is one.
    pub(super) fn step_calls(&mut self) -> bool {
        use calls::Action;
        if !self.prompts.turns.is_running() {
            self.calls.expire_questions(false);
        }
        let Some(action) = self.calls.poll() else {
            return false;
        };
        let handle = self.jobs.handle.clone();
        match action {
            Action::Judge(key, details) => {
                let stale_edits = Arc::clone(&self.calls.stale_edits);
                handle.spawn(|_| self.basis().judge_call(key, details, stale_edits));
            }
            Action::Clear(key, details, answer) => {
                handle.spawn(|_| self.basis().clear_call(key, details, answer));
            }
            Action::Recheck(key, approval) => drop(handle.spawn(|handle| async move {
                let checked = handle.work(move |_| approval.recheck().map_err(|it| it.to_string()));
                jobs::Done::Rechecked(key, checked.await.unwrap_or_else(|it| Err(it.message)))
            })),
            Action::Ticket(key, command) if self.sandbox.is_lost(self.view.state.sandbox) => {
                self.sandbox.waiting.push((key, command));
                self.sandbox.switch(true, false, &mut self.jobs);
            }
            Action::Ticket(key, command) => self.issue_ticket(key, command),
            Action::Revoke(name) => (self.sandbox.sandbox.iter()).for_each(|it| it.revoke(&name)),
            Action::Background(key, turn) => {
                if let Some(details) = self.calls.details(key) {
                    self.changes.commands.backgrounded(details, turn, &handle);
                }
            }
            Action::Conclude(call) => {
                let processes = call.details.as_ref().and_then(|it| it.processes.as_ref());
                self.changes.commands.returned(processes, &handle);
                let ending = Ending {
                    is_stopped: !call.succeeded && self.prompts.turns.is_stopped(),
                    sandbox: self.sandbox.sandbox.clone(),
                    supervisor: self.child.supervisor(),
                    handle,
                };
                self.jobs.start(|handle| handle.conclude(call, ending));
            }
            Action::Inspect(key, cwd, edit) => {
                handle.spawn(|_| self.basis().inspect(key, cwd, edit));
            }
            Action::Reply(request, gate, reply) => {
                self.child.respond(request, Response::Decision(gate, reply));
            }
            Action::Proceed(hook, words) => {
                let run = self.child.id();
                (self.child.masking).screen(run, hook, words, &mut self.view, &handle);
            }
            Action::Remark(text) => self.view.show(Entry::Remark(text)),
            Action::Grant(offer, scope) => {
                let grant = move |basis: &mut Basis| {
                    basis.grant(&offer, scope);
                    Ok(basis.listed_grants())
                };
                (self.jobs).run_on(self.basis(), grant, settings::Done::Grants);
            }
            Action::Ask(card) => self.view.show_card(card),
            Action::Close(id, closing) => self.view.close_card(id, closing),
            Action::Decide(decided) => {
                self.view.show(Event::Decision(decided.clone()));
                let runs_long =
                    decided.outcome == Outcome::Allow && Tool::from(&*decided.tool).may_take_long();
                if let Some(call) = decided.call.clone().filter(|_| runs_long) {
                    let since = clock_time(Duration::ZERO);
                    self.view.show(Event::Running { call, since });
                }
                self.jobs.log.add(decided, now());
            }
            Action::Show(event) => {
                if let Event::ToolResult { id, .. } = &event {
                    self.changes.hooks_have_ended(Some(id), &mut self.jobs);
                }
                self.view.show(event);
            }
            Action::Interrupt => self.interrupt(),
        }
        true
    }

    fn issue_ticket(&mut self, key: Key, command: Command) {
        if self.calls.awaits_ticket(key) {
            self.tend_child();
            let launcher = &self.child.masking.launcher;
            launcher.announce(&command);
            self.calls.awaits_launch(key, launcher.reached());
            let script = self.sandbox.issue(command, &self.child);
            self.calls.ticketed(key, script, now());
        }
    }

    /// The words with which a hook goes on. The main agent is also told all that has happened behind its back.
    fn words_for(&mut self, is_main: bool, own: Vec<String>) -> Vec<String> {
        let mut words = Vec::new();
        if is_main {
            words.extend(self.sandbox.briefing(self.view.state.sandbox));
            words.extend(self.view.transcript.tell());
        }
        words.extend(own.into_iter().chain(self.settings.trust.untold()));
        words
    }

    fn admit_prompt(&mut self, request: String) {
        self.prompts.admitted(&self.child, &self.view);
        let hidden = (self.child.masking.instructions).newly_hidden(&self.settings.trust);
        if !hidden.is_empty() {
            self.on_secrets(secrets::Done::Attached(hidden));
        }
        let words = self.words_for(true, Vec::new());
        self.child
            .respond(request, Response::Proceed("UserPromptSubmit", words, None));
    }

    fn on_secrets(&mut self, done: secrets::Done) {
        let run = self.child.id();
        match (self.child.masking).on_done(done, run, &mut self.view, &mut self.jobs) {
            Some(secrets::Action::Proceed(hook, words, replacement)) => {
                let words = self.words_for(!hook.is_subagents, words);
                let event = match hook.succeeded {
                    true => "PostToolUse",
                    false => "PostToolUseFailure",
                };
                let response = Response::Proceed(event, words, replacement);
                self.child.respond(hook.request.clone(), response);
            }
            Some(secrets::Action::Withhold) => self.interrupt(),
            None => {}
        }
    }

    fn on_call(&mut self, done: jobs::Done) {
        use jobs::Done;
        match done {
            Done::Judged(key, ruling, details, breached) => {
                self.calls.judged(key, ruling, details, now());
                if breached {
                    self.drop_settings();
                }
            }
            Done::Cleared(key, clearance, details) => {
                self.calls.cleared(key, clearance, details, now());
            }
            Done::Planned(mode) => {
                self.settings.unplanned = self.jobs.handle.workspace.policy.last().permitted(mode);
            }
            Done::Granting(saved) => {
                self.settings.tell_grants(saved, &self.view);
                self.find_granted();
            }
            // What the user has entered on a card goes with their own answer to it.
            Done::Granted(cards) => {
                for (card, (grounds, permit)) in cards {
                    if !self.view.has_draft(&card) {
                        self.calls.granted(&card, &grounds, &permit, now());
                    }
                }
            }
            Done::Rechecked(key, result) => self.calls.rechecked(key, result, now()),
            Done::Concluded(key, aftermath, writes) => {
                let aftermath = aftermath.map_err(|fault| self.view.report(fault));
                let aftermath = aftermath.unwrap_or_default();
                self.changes.show(aftermath.entries, &mut self.view);
                self.changes
                    .commands
                    .finish(aftermath.left_open, &mut self.jobs);
                self.calls.concluded(key, aftermath.for_model);
                if writes {
                    self.editor.refresh(&self.view);
                }
            }
            Done::Inspected(key, words) => self.calls.inspected(key, Vec::from_iter(words)),
        }
    }

    /// Looks for waiting cards that a new grant, or the sandbox, has come to cover.
    fn find_granted(&mut self) {
        let basis = self.basis();
        let waiting = self
            .calls
            .waiting()
            .filter(|(_, it)| basis.could_settle(it));
        let waiting = Vec::from_iter(waiting.map(|(card, it)| (card.to_owned(), it.placed())));
        let find = move |basis: &mut Basis| {
            let granted = |(card, details)| Some((card, basis.granted(details)?));
            Ok(waiting.into_iter().filter_map(granted).collect())
        };
        (self.jobs).run_on(basis, find, |it| {
            jobs::Done::Granted(it.unwrap_or_default())
        });
    }

    /// Tells what the waiting commit cards list now.
    pub(super) fn follow_commit_cards(&mut self) {
        let waiting = self.calls.waiting();
        let commits =
            waiting.filter_map(|(_, it)| it.call.id.clone().zip(it.stakes.commit.clone()));
        let commits = Vec::from_iter(commits);
        let list = |workspace: &Workspace| Ok(workspace.unreviewed_on_cards(commits));
        (self.jobs).run_in_order(list, |events| Message::Tell(events.unwrap_or_default()));
    }

    fn on_sandbox(&mut self, done: sandbox::Done) {
        use sandbox::Done;
        let (mode, may_ask) = (
            self.view.state.mode,
            self.settings.unplanned != Mode::DontAsk,
        );
        match done {
            Done::Switched(switched) => {
                (self.sandbox).on_switched(switched, true, &mut self.view, &mut self.jobs);
                for (key, command) in std::mem::take(&mut self.sandbox.waiting) {
                    self.issue_ticket(key, command);
                }
                self.find_granted();
            }
            Done::Connects(connection, answer) => {
                let own = self.settings.grants.clone();
                let rule = move |it: &Workspace| {
                    let (grants, policy) = ([it.saved_grants(), own].concat(), it.policy.current());
                    let by_rules =
                        |host: &str| policy.on_connection(&grants, host, connection.port);
                    // A rule can close an address under any name.
                    let by_address = connection.address.and_then(|it| by_rules(&it.to_string()));
                    let by_address = by_address.filter(|it| *it != Decision::Allow);
                    Done::Ruled(Connecting {
                        by_rules: by_rules(&connection.host).max(by_address),
                        connection,
                        answer,
                    })
                };
                self.jobs.handle.run(rule);
            }
            Done::Ruled(asked) => self.calls.connects(asked, mode, may_ask),
            Done::Holds(holding) => {
                let command =
                    (self.sandbox.sandbox.as_ref()).and_then(|it| it.command(&holding.name));
                self.calls
                    .holds(holding, &command.unwrap_or_default(), mode, may_ask);
            }
            Done::Ended(name, failed) => {
                if !(self.sandbox.sandbox.as_ref()).is_some_and(|it| it.is_running(&name)) {
                    self.calls.expire_holds(Some(&name));
                }
                self.calls.command_ended(&name, failed);
            }
        }
    }

    /// Carries out one action of the turns, if there is one.
    pub(super) fn step_turns(&mut self) -> bool {
        use turns::Action;
        let Some(action) = self.prompts.turns.poll(self.has_unfinished_work()) else {
            return false;
        };
        let (view, child, handle) = (&mut self.view, &mut self.child, self.jobs.handle.clone());
        match action {
            Action::Open => {
                // `claude` may have begun this turn, and then no earlier prompt is to be sent again.
                self.prompts.unanswered.take_if(|_| !view.state.can_retry);
                self.calls.turn_began();
                // So that the model hears of an undo that came just before its prompt.
                self.changes.fetch_news(&mut self.jobs);
                handle.workspace.links.refresh();
                let number = |it: &Workspace| {
                    (it.store()?.begin_turn(&it.project, &it.conversation)).map_err(store_fault)
                };
                self.jobs.run(number, Message::Numbered);
            }
            Action::Show { prompt, joins } => {
                self.prompts.show(prompt, joins, self.calls.turn, view);
                self.session.retitle(view);
                self.calls.prompted();
            }
            Action::Prepare(prompt, role) => {
                if self.changes.has_begun {
                    secrets::learn(&self.jobs);
                }
                self.prompts
                    .prepare(prompt, role, self.child.masking.notes.clone(), &handle);
            }
            Action::CancelPreparing => self.prompts.cancel_preparing(child),
            Action::Recall(uuid) => child.ask(
                json!({ "subtype": "cancel_async_message", "message_uuid": uuid }),
                |_: child::Response<IgnoredAny>| (),
            ),
            Action::Taken { id, uuid } => {
                extras::follow_dropped(&uuid, view);
                view.transcript.taken(&id, uuid);
            }
            // `claude` would read what a prompt of its own mentions, so that text is judged first.
            Action::Admit {
                request,
                unjudged: Some(prompt),
            } => {
                let (run, basis) = (child.id(), self.basis());
                handle.spawn(|handle| async move {
                    let root = ToolUse::at(basis.project.root.clone());
                    handle.consult(Gate::AfterCall, root).await;
                    let cause = match basis.work(move |it| it.barred_mention(&prompt)).await {
                        Ok(None) => return Message::Admitted(run, request),
                        Ok(Some(it)) => {
                            format!("it mentions {}, which needs your approval", it.display())
                        }
                        Err(fault) => fault.message,
                    };
                    let why =
                        format!("A prompt that Claude Code sent itself was dropped: {cause}.");
                    handle.post(Message::Inform(why.clone()));
                    Message::Respond(run, request, Response::Block(why))
                });
            }
            Action::Admit { request, .. } => self.admit_prompt(request),
            Action::Refuse { request } => {
                child.respond(
                    request,
                    Response::Block("The prompt was taken back.".into()),
                );
            }
            Action::GiveBack { prompt, shown } => self.prompts.give_back(&prompt, shown, view),
            Action::Unstoppable => {
                let message = "Claude Code did not stop within 30 s, so it was ended.";
                self.halt(Fault::new(ErrorCode::Timeout, message));
            }
            Action::End { stopped } => {
                self.calls.turn_ended();
                if let Some(sandbox) = &self.sandbox.sandbox {
                    sandbox.forget_ended(|name| self.calls.command(name).is_some());
                }
                self.changes.hooks_have_ended(None, &mut self.jobs);
                handle.workspace.links.refresh();
                self.prompts.show_queue(view);
                view.state.openings = self.calls.openings().cloned().collect();
                view.show_state();
                let turn = self.calls.turn;
                view.show(Event::TurnEnd { turn, stopped });
            }
        }
        true
    }

    fn on_prompt(&mut self, done: prompts::Done) {
        use prompts::Done;
        match done {
            Done::Saved(id, _) | Done::Composed(id, _) if !self.prompts.is_delivering(&id) => {}
            Done::Saved(_, Role::Opens) => self.prompts.launch(None, &mut self.child),
            Done::Saved(_, Role::Steers) => self.compose(),
            Done::Composed(_, Ok(Some(composed))) if composed.needs_launch => {
                self.prompts.launch(Some(composed), &mut self.child);
            }
            Done::Composed(_, composed) => {
                let composed = composed.map_err(|fault| self.view.report(fault));
                self.write_prompt(composed.unwrap_or_default());
            }
        }
    }

    fn compose(&mut self) {
        (self.prompts).compose(self.basis(), self.session.id.clone(), &self.child);
    }

    fn write_prompt(&mut self, composed: Option<Composed>) {
        self.tend_child();
        self.calls.in_command |= self.prompts.write(composed, &mut self.child);
    }

    /// Carries out one action of the launch, if there is one.
    pub(super) fn step_launch(&mut self) -> bool {
        use launch::Action;
        let Some(action) = self.child.launch.poll() else {
            return false;
        };
        match action {
            Action::Trust(attempt) => self.child.ask_for_trust(attempt, &self.session),
            Action::Survey(attempt) => self.child.survey(attempt, self.basis()),
            Action::Replace => self.retire("Claude Code was started again."),
            Action::Locate(attempt, setup) => {
                self.child.locate(attempt, setup, self.session.id.clone());
            }
            Action::Learn(attempt) => {
                let done = move |response| child::Done::Managed(attempt, response);
                self.child.ask(json!({ "subtype": "get_settings" }), done);
            }
            Action::Done(runs) => match self.prompts.launched() {
                Some(None) if runs => self.compose(),
                Some(composed) => self.write_prompt(composed.filter(|_| runs)),
                None => {}
            },
        }
        true
    }

    fn on_launch(&mut self, done: child::Done) -> Result<(), Fault> {
        use child::Done;
        let (view, child, trust) = (&mut self.view, &mut self.child, &mut self.settings.trust);
        match done {
            Done::Surveyed(attempt, _)
            | Done::Located(attempt, _)
            | Done::Initialized(attempt, ..)
                if !child.launch.is_at(attempt) => {}
            Done::Trusted(attempt) => child.launch.trusted(attempt),
            Done::Surveyed(attempt, setup) => child.launch.surveyed(attempt, setup?),
            Done::Located(attempt, start) => {
                let start = start?;
                trust.started(start.setup.loading.sources);
                if trust.overflowed() {
                    view.inform(
                        "The project's agent settings are too many to check, so they are not loaded.",
                    );
                }
                let instructions = (trust.untold(), child.masking.instructions.at_start(trust));
                let model = self.account.models.chosen.as_deref();
                self.settings.name_lacks(&start.lacks, view);
                let how = (view.state.mode, model, &self.session);
                child.spawn(attempt, *start, how, instructions, self.editor.diagnoses())?;
                self.sandbox.is_briefed &= !view.state.sandbox;
                self.calls.reopen();
            }
            Done::Initialized(attempt, version, Ok(answer)) => {
                child.initialized(attempt, version, &answer)?;
                let is_signed_out = answer.account.is_signed_out();
                self.account.initialized(*answer, child, view);
                // Before the first prompt there is nothing to count.
                if self.session.id.is_some() {
                    self.account.models.count_context(child);
                }
                if is_signed_out {
                    self.signed_out("Not logged in");
                }
            }
            Done::Initialized(.., Err(Unanswered::Refused(fault))) => {
                return Err(Fault::new(ErrorCode::ChildExited, fault.message));
            }
            Done::Initialized(..) => {}
            // The child also knows those that are in no file. Without its answer, the files hold as they are.
            Done::Managed(attempt, response) => drop(self.jobs.handle.spawn(|handle| async move {
                let managed = response.ok().and_then(|it| settings::managed(&it));
                let learn = handle.work(move |workspace| {
                    (managed.iter()).for_each(|managed| workspace.policy.set_managed(managed));
                    workspace.policy.current()
                });
                Done::Learnt(attempt, learn.await)
            })),
            Done::Learnt(attempt, policy) => {
                self.settings.follow_policy(&*policy?, view);
                child.launch.learnt(attempt);
            }
            Done::Ended => {
                child.launch.ended();
                self.calls.child_ended();
            }
        }
        Ok(())
    }

    pub(super) fn step_rewind(&mut self, actions: Vec<rewind::Action>) {
        use rewind::Action;
        for action in actions {
            match action {
                Action::Check(undo, uuids) => self.session.check(undo, uuids, &mut self.jobs),
                // A child that was started from a cut would forget the second one at its next start.
                Action::Drop(..) if self.session.cut.is_some() => {
                    self.jobs.handle.post(session::Done::Dropped(None));
                }
                Action::Drop(first, last) => {
                    let request = json!({
                        "subtype": "rewind_conversation",
                        "target_message_uuid": first,
                        "last_seen_user_message_uuid": last,
                    });
                    self.child.ask(request, |it: child::Response<Rewound>| {
                        session::Done::Dropped(it.ok().filter(|it| it.rewound).map(|it| it.removed))
                    });
                }
                Action::Restart(after) => {
                    self.retire("The conversation was rewound.");
                    self.session.cut_after(after, false);
                    self.child.launch.restart();
                }
                Action::Undo(undo) => Session::undo(undo, &mut self.jobs),
                Action::Finish(rewound) => {
                    self.forget_context();
                    self.calls.close_openings();
                    self.account.models.count_context(&mut self.child);
                    (self.session).show_rewind(rewound, self.unfinished(), &mut self.view);
                    self.editor.refresh(&self.view);
                }
                Action::Refuse(fault) => self.view.refuse(fault),
            }
        }
    }

    fn on_session(&mut self, done: session::Done) {
        use session::Done;
        let (rewind, transcript) = (&mut self.session.rewind, &self.view.transcript);
        let actions = match done {
            Done::Checked(found) => rewind.checked(found, transcript),
            Done::Clashed(conflict) => {
                let rewind = Some(rewind.give_up());
                return self.view.tell(&Event::Conflict(Conflict {
                    rewind,
                    undo: None,
                    ..*conflict
                }));
            }
            Done::Dropped(removed) => rewind.dropped(removed, transcript),
            Done::Undone(undone) => rewind.undone(undone),
            Done::Forked(Ok((session, before))) if self.editor.abilities.is_some() => {
                return self.view.tell(&Event::Fork { session, before });
            }
            Done::Forked(Ok((id, before))) => {
                return Session::load(id, Some(before), &mut self.jobs);
            }
            Done::Loaded(Ok(earlier)) => return self.resume(*earlier),
            Done::Forked(Err(fault)) | Done::Loaded(Err(fault)) => return self.view.refuse(fault),
        };
        self.step_rewind(actions);
    }

    fn resume(&mut self, earlier: Earlier) {
        if let Err(fault) = self.session.admit(&earlier, &self.jobs.handle.workspace) {
            return self.view.refuse(fault);
        }
        let loss = self.child.tasks.loss();
        self.retire("Another conversation was resumed.");
        self.view.state.usage = Default::default();
        self.start_afresh(|session, view| session.resume(earlier, view));
        // It was told in the transcript that has just been cleared.
        loss.into_iter().for_each(|entry| self.view.show(entry));
        self.child.launch.restart();
    }

    fn on_settings(&mut self, done: settings::Done) {
        use settings::Done;
        let (view, turns) = (&mut self.view, &self.prompts.turns);
        match done {
            Done::Changed => Settings::look_at_policy(&mut self.jobs),
            Done::Looked(policy) => self.settings.follow_policy(&policy, view),
            Done::Learnt(learnt) => self.settings.learn(*learnt, view, &mut self.jobs),
            Done::Grants(Ok(saved)) => self.settings.tell_grants(saved, view),
            Done::Withdrawn(saved) => {
                saved.unwrap_or_else(|fault| view.report(fault));
                if turns.is_working() && !turns.is_preparing() {
                    return self.drop_settings();
                }
                view.inform("The conversation goes on without the project's agent settings.");
                self.child.launch.want(false);
            }
            Done::Edited(Ok(told), needs_start) => {
                view.inform(told);
                if needs_start {
                    self.launch_if_idle();
                }
            }
            Done::Grants(Err(fault)) | Done::Edited(Err(fault), _) => view.refuse(fault),
        }
    }
}
