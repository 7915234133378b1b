//! How a task reaches the engine. Tasks wait; the engine never does.

use std::{path::PathBuf, sync::Arc, time::Duration};

use countersign_protocol::{ErrorCode, Event};
use serde_json::Value;
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::Engine;
use crate::{
    backend::Backend,
    broker::{Gate, ToolUse},
    request::Fault,
    wire,
};

/// How long `claude` or the editor may take over a request of ours.
pub const WATCHDOG: Duration = Duration::from_secs(30);

pub type Errand = Box<dyn FnOnce(&mut Engine) + Send>;

#[derive(Clone)]
pub struct Handle {
    pub errands: mpsc::UnboundedSender<Errand>,
    pub backend: Arc<Backend>,
}

impl Handle {
    pub fn post(&self, errand: impl FnOnce(&mut Engine) + Send + 'static) {
        drop(self.errands.send(Box::new(errand)));
    }

    /// Runs `errand` on the engine, unless this future is dropped first. Once the engine has ended it never returns.
    pub async fn ask<T: Send + 'static>(
        &self,
        errand: impl FnOnce(&mut Engine) -> T + Send + 'static,
    ) -> T {
        let (done, result) = oneshot::channel();
        self.post(move |engine| {
            if !done.is_closed() {
                drop(done.send(errand(engine)));
            }
        });
        match result.await {
            Ok(value) => value,
            Err(_) => std::future::pending().await,
        }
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
        let (done, allowed) = oneshot::channel();
        self.ask(move |engine| {
            let request = engine.next_id().to_string();
            engine.consultations.insert(request.clone(), done);
            engine.broker.asked(request, gate, call, super::now());
        })
        .await;
        allowed.await.unwrap_or(false)
    }

    /// Has an attached editor save one file, or all. Gives the reason if it could not.
    pub async fn save(&self, path: Option<PathBuf>) -> Option<String> {
        let (done, saved) = oneshot::channel();
        let request = move |engine: &mut Engine| {
            let id = engine.next_id();
            let saves = engine.saves.as_mut()?;
            saves.retain(|_, waiting| !waiting.is_closed());
            saves.insert(id, done);
            engine.viewer.tell(&Event::SaveRequest { id, path });
            Some(())
        };
        self.ask(request).await?;
        let answer = timeout(WATCHDOG, saved).await.ok().and_then(Result::ok);
        answer.unwrap_or_else(|| Some("the editor did not answer".to_owned()))
    }
}

impl Engine {
    /// Sends a control request now. A child that does not answer in time is ended.
    /// `None` if the child ends first, which is reported where that happens.
    pub(super) fn control(
        &mut self,
        body: Value,
    ) -> impl Future<Output = Option<Result<Value, Fault>>> + use<> {
        let (done, response) = oneshot::channel();
        let id = self.next_id().to_string();
        let name = body
            .get("subtype")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned();
        let run = self.run.as_mut().map(|run| {
            run.child.send(wire::request(&id, body));
            run.requests.insert(id, done);
            run.id
        });
        let handle = self.handle.clone();
        async move {
            let fault = match timeout(WATCHDOG, response).await {
                Ok(result) => {
                    return Some(result.ok()?.map_err(|cause| {
                        Fault::invalid(format!("claude refused `{name}`: {cause}"))
                    }));
                }
                Err(_) => format!("claude did not answer `{name}` within 30 s, so it was stopped."),
            };
            handle.post(move |engine| {
                if engine.run.as_ref().map(|run| run.id) == run {
                    engine.halt(Fault::new(ErrorCode::Timeout, fault));
                }
            });
            None
        }
    }
}
