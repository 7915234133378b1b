//! Work off the loop, and how it reaches the engine. Tasks wait; the engine never does.

use std::{path::PathBuf, sync::Arc};

use countersign_protocol::{ErrorCode, Event};
use tokio::{
    sync::{mpsc, oneshot},
    task::AbortHandle,
    time::timeout,
};

use super::{Engine, Message, WATCHDOG};
use crate::{
    backend::Backend,
    broker::{Gate, ToolUse},
    request::Fault,
};

#[derive(Clone)]
pub struct Handle {
    pub inbox: mpsc::UnboundedSender<Message>,
    pub backend: Arc<Backend>,
}

impl Handle {
    pub fn post(&self, message: Message) {
        drop(self.inbox.send(message));
    }

    /// Posts a message that carries the way back, and waits for the answer. `None` if there is none.
    pub async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.post(message(sender));
        answer.await.ok()
    }

    /// Runs blocking work. A panic in it is a fault, never a result.
    pub async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Backend) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let backend = Arc::clone(&self.backend);
        tokio::task::spawn_blocking(move || job(&backend))
            .await
            .map_err(|_| {
                tracing::error!("a job panicked");
                Fault::new(
                    ErrorCode::Internal,
                    "Countersign failed while it worked on this.",
                )
            })
    }

    /// Puts a request of the core's own through the broker, and so perhaps to the user.
    pub async fn consult(&self, gate: Gate, call: ToolUse) -> bool {
        self.ask(|allowed| Message::Consult(gate, call, allowed))
            .await
            .unwrap_or(false)
    }

    /// Has an attached editor save one file, or all. Gives the reason if it could not.
    pub async fn save(&self, path: Option<PathBuf>) -> Option<String> {
        let saved = timeout(WATCHDOG, self.ask(|saved| Message::Save(path, saved))).await;
        saved
            .ok()
            .flatten()
            .unwrap_or_else(|| Some("the editor did not answer".to_owned()))
    }
}

impl Engine {
    /// Runs blocking work, whose result comes back as the message that `done` makes of it.
    /// Until then no turn ends, no prompt opens one, and the conversation does not close.
    pub(super) fn work<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&Backend) -> Result<T, Fault> + Send + 'static,
        done: impl FnOnce(Result<T, Fault>) -> Message + Send + 'static,
    ) {
        let handle = self.handle.clone();
        self.jobs
            .spawn(async move { done(handle.work(job).await.flatten()) });
    }

    /// As [`Self::work`], for what must see the effects of the host's earlier requests.
    pub(super) fn work_in_order<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&Backend) -> Result<T, Fault> + Send + 'static,
        done: impl FnOnce(Result<T, Fault>) -> Message + Send + 'static,
    ) {
        self.job_in_order(|handle| async move { done(handle.work(job).await.flatten()) });
    }

    /// As [`Self::work_in_order`], for work of several steps.
    pub(super) fn job_in_order<F>(&mut self, job: impl FnOnce(Handle) -> F)
    where
        F: Future<Output = Message> + Send + 'static,
    {
        let (order, job) = (Arc::clone(&self.order), job(self.handle.clone()));
        self.jobs.spawn(async move {
            let _one_at_a_time = order.lock().await;
            job.await
        });
    }

    /// Starts a task that nothing waits for, such as one that may wait for the user.
    pub(super) fn spawn<F>(&self, task: impl FnOnce(Handle) -> F) -> AbortHandle
    where
        F: Future<Output = Message> + Send + 'static,
    {
        let (handle, task) = (self.handle.clone(), task(self.handle.clone()));
        tokio::spawn(async move { handle.post(task.await) }).abort_handle()
    }

    pub(super) fn ask_to_save(
        &mut self,
        path: Option<PathBuf>,
        saved: oneshot::Sender<Option<String>>,
    ) {
        let id = self.next_id();
        let Some(saves) = &mut self.saves else {
            return drop(saved.send(None));
        };
        saves.retain(|_, waiting| !waiting.is_closed());
        saves.insert(id, saved);
        self.viewer.tell(&Event::SaveRequest { id, path });
    }
}
