//! All that reaches the engine from its tasks and from `claude`'s responses.

use countersign_protocol::Event;
use serde::de::IgnoredAny;
use tokio::sync::oneshot;

use crate::{
    account, branch, call_end,
    calls::{Gate, Leave, ToolUse},
    changes,
    child::{self, Response},
    editor, jobs, outbox, prompts,
    request::Fault,
    sandbox, secrets, session, settings,
    speech::Rendered,
    wire,
};

/// A part has one variant, for an enum of its own that converts to it.
macro_rules! messages {
    ($($part:ident($done:ty),)*) => {
        pub enum Message {
            /// For the host, outside the transcript.
            Tell(Vec<Event>),
            Inform(String),
            /// For the transcript.
            Show(Box<Event>),
            /// Work that has no result but its fault.
            Finished(Result<(), Fault>),
            /// A response that matters only if it is a refusal.
            Acknowledged(Response<IgnoredAny>),
            Interrupted(Response<IgnoredAny>),
            /// To the child with this id, for its request.
            Respond(Option<u64>, String, wire::Response),
            /// The same, for the hook of a prompt that `claude` sent itself and that may go on.
            Admitted(Option<u64>, String),
            Consult(Gate, Box<ToolUse>, oneshot::Sender<Leave>),
            Rendered(Result<Vec<Rendered>, Fault>),
            /// The new turn's number in the store.
            Numbered(Result<u64, Fault>),
            $($part($done),)*
        }

        $(impl From<$done> for Message {
            fn from(done: $done) -> Self {
                Self::$part(done)
            }
        })*
    };
}

messages! {
    Branch(branch::Done),
    Call(jobs::Done),
    Changes(changes::Done),
    Commands(call_end::Done),
    Editor(editor::Done),
    Launch(child::Done),
    Model(account::ModelDone),
    Prompt(prompts::Done),
    Sandbox(sandbox::Done),
    Secrets(secrets::Done),
    Servers(child::McpDone),
    Session(session::Done),
    Settings(settings::Done),
    SignIn(account::SignInDone),
    Tasks(child::tasks::Done),
}

impl From<()> for Message {
    fn from((): ()) -> Self {
        Self::Finished(Ok(()))
    }
}

impl<M: Into<Self>> From<Option<M>> for Message {
    fn from(news: Option<M>) -> Self {
        news.map_or(().into(), M::into)
    }
}

/// A fault is reported.
impl<M: Into<Self>> From<Result<M, Fault>> for Message {
    fn from(result: Result<M, Fault>) -> Self {
        result.map_or_else(|fault| Self::Finished(Err(fault)), M::into)
    }
}

impl Message {
    /// The answer to a request of the host.
    pub fn reply(answer: Result<Event, Fault>) -> Self {
        let refusal = |fault: Fault| outbox::error(fault.code, fault.message);
        Self::Tell(vec![answer.unwrap_or_else(refusal)])
    }
}
