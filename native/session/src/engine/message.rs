//! All that reaches the engine from its tasks and from `claude`'s responses.

use std::path::PathBuf;

use countersign_protocol::Event;
use serde::de::IgnoredAny;
use tokio::sync::oneshot;

use super::{
    Engine, actions, background, control::Response, delivery, hooks, launch, model, now, requests,
    rewinding, servers, settings, sign_in, undoing,
};
use crate::{
    broker::{Gate, ToolUse},
    request::Fault,
    speech::Rendered,
};

/// A feature adds one variant here, which holds its result or an enum of its own.
pub enum Message {
    /// For the host, outside the transcript.
    Tell(Event),
    /// Work that has no result but its fault.
    Finished(Result<(), Fault>),
    /// The answer to a request of the host.
    Reply(Result<Event, Fault>),
    /// A response that matters only if it is a refusal.
    Acknowledged(Response<IgnoredAny>),
    Inform(String),
    Halt(Fault),
    Consult(Gate, ToolUse, oneshot::Sender<bool>),
    Save(Option<PathBuf>, oneshot::Sender<Option<String>>),
    Settings(settings::Done),
    Rendered(Result<Rendered, Fault>),
    /// The new turn's number in the store.
    Numbered(Result<u64, Fault>),
    Interrupted(Response<IgnoredAny>),
    Background(background::Done),
    Rewind(rewinding::Step),
    Launch(launch::Step),
    Delivery(delivery::Step),
    Editor(super::editor::Step),
    Call(actions::Done),
    Hook(hooks::Done),
    Sandbox(super::sandbox::Done),
    Request(requests::Done),
    Undoing(undoing::Done),
    Model(model::Done),
    Branch(Option<String>),
    Servers(servers::Done),
    SignIn(sign_in::Done),
}

impl Engine {
    pub(super) fn on_message(&mut self, message: Message) {
        match message {
            Message::Tell(event) | Message::Reply(Ok(event)) => self.viewer.tell(&event),
            Message::Reply(Err(fault)) => self.refuse(fault),
            Message::Finished(Ok(())) => {}
            Message::Finished(Err(fault)) => self.report(fault),
            Message::Acknowledged(response) => drop(self.accepted(response)),
            Message::Inform(text) => self.inform(text),
            Message::Halt(fault) => self.halt(fault),
            Message::Consult(gate, call, allowed) if !allowed.is_closed() => {
                let request = self.next_id().to_string();
                self.consultations.insert(request.clone(), allowed);
                self.broker.asked(request, gate, call, now());
            }
            Message::Consult(..) => {}
            Message::Save(path, saved) => self.ask_to_save(path, saved),
            Message::Settings(done) => self.on_settings(done),
            Message::Rendered(result) => self.on_rendered(result),
            Message::Numbered(result) => self.on_numbered(result),
            Message::Interrupted(response) => self.on_interrupted(response),
            Message::Background(done) => self.on_background_done(done),
            Message::Rewind(step) => self.on_rewind(step),
            Message::Launch(step) => self.on_launch(step),
            Message::Delivery(step) => self.on_delivery(step),
            Message::Editor(step) => self.on_editor_step(step),
            Message::Call(done) => self.on_call_done(done),
            Message::Sandbox(done) => self.on_sandbox_done(done),
            Message::Hook(done) => self.on_hook_done(done),
            Message::Request(done) => self.on_request_done(done),
            Message::Undoing(done) => self.on_undoing(done),
            Message::Model(done) => self.on_model(done),
            Message::Branch(branch) => self.on_branch(branch),
            Message::Servers(done) => self.on_servers(done),
            Message::SignIn(done) => self.on_sign_in(done),
        }
    }
}
