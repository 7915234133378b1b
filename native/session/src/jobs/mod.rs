//! Work that may block. A job is a function of its input and of the [`Workspace`] or a [`Basis`]. It
//! runs off the loop, and its result comes back as a [`Message`].

mod answers;
mod basis;
mod calls;
mod cards;
mod clearing;
mod judging;
mod log;
mod stakes;
mod workspace;

use std::sync::Arc;

pub use basis::{Basis, Learnt};
pub use calls::Done;
pub use clearing::Aftermath;
use countersign_protocol::{ErrorCode, Event};
pub use log::Log;
pub use stakes::Stakes;
use tokio::{
    sync::{Semaphore, mpsc, oneshot},
    task::{AbortHandle, JoinSet},
};
pub use workspace::{Workspace, store_fault};

use crate::{
    calls::{Gate, Leave, ToolUse},
    engine::Message,
    request::Fault,
};

/// A task's way to the engine. Tasks wait; the engine never does.
#[derive(Clone)]
pub struct Handle {
    pub inbox: mpsc::UnboundedSender<Message>,
    pub workspace: Arc<Workspace>,
}

impl Handle {
    pub fn post(&self, message: impl Into<Message>) {
        drop(self.inbox.send(message.into()));
    }

    /// Posts a question for the user or the editor, and waits for the answer. `None` if there is none.
    pub async fn ask<T, M: Into<Message>>(
        &self,
        question: impl FnOnce(oneshot::Sender<T>) -> M,
    ) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.post(question(sender));
        answer.await.ok()
    }

    /// The same, for a thread of the sandbox.
    pub fn wait_for<T, M: Into<Message>>(
        &self,
        question: impl FnOnce(oneshot::Sender<T>) -> M,
    ) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.post(question(sender));
        answer.blocking_recv().ok()
    }

    /// Has a request of the core's own judged, and so perhaps put to the user.
    pub async fn consult(&self, gate: Gate, call: ToolUse) -> Leave {
        let asked = self.ask(|allowed| Message::Consult(gate, call.into(), allowed));
        asked.await.unwrap_or(Leave::Refused)
    }

    /// Runs blocking work. A panic in it is a fault, never a result.
    pub async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Workspace) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let workspace = Arc::clone(&self.workspace);
        let result = tokio::task::spawn_blocking(move || job(&workspace)).await;
        result.map_err(|_| {
            tracing::error!("a job panicked");
            let message = "Countersign failed while it worked on this.";
            Fault::new(ErrorCode::Internal, message)
        })
    }

    /// Starts blocking work that nothing waits for.
    pub fn run<M: Into<Message> + Send + 'static>(
        &self,
        job: impl FnOnce(&Workspace) -> M + Send + 'static,
    ) {
        self.spawn(|handle| async move { handle.work(job).await });
    }

    /// Starts a task that nothing waits for, such as one that may wait for the user.
    pub fn spawn<M: Into<Message>, F>(&self, task: impl FnOnce(Self) -> F) -> AbortHandle
    where
        F: Future<Output = M> + Send + 'static,
    {
        let (handle, task) = (self.clone(), task(self.clone()));
        tokio::spawn(async move { handle.post(task.await) }).abort_handle()
    }
}

/// The work that must be finished before a turn ends, a prompt opens one, or the conversation closes.
pub struct Jobs {
    pub handle: Handle,
    pub running: JoinSet<()>,
    pub log: Log,
    /// Held by each of the jobs that must see the effects of the host's earlier requests.
    order: Arc<Semaphore>,
}

impl Jobs {
    pub fn new(handle: Handle) -> Self {
        Self {
            handle,
            running: JoinSet::new(),
            log: Log::default(),
            order: Arc::new(Semaphore::new(1)),
        }
    }

    pub fn are_unfinished(&self) -> bool {
        !self.running.is_empty() || self.log.due.is_some()
    }

    pub fn start<M: Into<Message>, F>(&mut self, job: impl FnOnce(Handle) -> F)
    where
        F: Future<Output = M> + Send + 'static,
    {
        let (handle, job) = (self.handle.clone(), job(self.handle.clone()));
        self.running.spawn(async move { handle.post(job.await) });
    }

    pub fn start_in_order<M: Into<Message>, F>(&mut self, job: impl FnOnce(Handle) -> F)
    where
        F: Future<Output = M> + Send + 'static,
    {
        let (order, job) = (Arc::clone(&self.order), job(self.handle.clone()));
        self.start(|_| async move {
            let _one_at_a_time = order.acquire().await;
            job.await
        });
    }

    /// Runs blocking work, whose result comes back as the message that `done` makes of it.
    pub fn run<T: Send + 'static, M: Into<Message>>(
        &mut self,
        job: impl FnOnce(&Workspace) -> Result<T, Fault> + Send + 'static,
        done: impl FnOnce(Result<T, Fault>) -> M + Send + 'static,
    ) {
        self.start(|handle| async move { done(handle.work(job).await.flatten()) });
    }

    pub fn run_in_order<T: Send + 'static, M: Into<Message>>(
        &mut self,
        job: impl FnOnce(&Workspace) -> Result<T, Fault> + Send + 'static,
        done: impl FnOnce(Result<T, Fault>) -> M + Send + 'static,
    ) {
        self.start_in_order(|handle| async move { done(handle.work(job).await.flatten()) });
    }

    /// As [`Self::run_in_order`], for work on grants or trust.
    pub fn run_on<T: Send + 'static, M: Into<Message>>(
        &mut self,
        basis: Basis,
        job: impl FnOnce(&mut Basis) -> Result<T, Fault> + Send + 'static,
        done: impl FnOnce(Result<T, Fault>) -> M + Send + 'static,
    ) {
        self.start_in_order(|_| async move { done(basis.work(job).await.flatten()) });
    }

    /// Answers a request of the host.
    pub fn reply(&mut self, job: impl FnOnce(&Workspace) -> Event + Send + 'static) {
        self.run(|workspace| Ok(job(workspace)), Message::reply);
    }
}
