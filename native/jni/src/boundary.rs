//! The one way in from Java: each error and each panic leaves as an exception.

use std::{
    any::Any,
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
};

use jni::{
    Env, EnvUnowned, errors::ThrowRuntimeExAndDefault, jni_str, objects::JByteArray,
    strings::JNIString,
};
use serde::de::DeserializeOwned;

#[cfg(panic = "abort")]
compile_error!("with panic = \"abort\", a panic in the core would end the JVM");

pub(crate) enum Failure {
    Closed,
    Core(String),
}

impl Failure {
    pub(crate) fn core(error: impl Display) -> Self {
        Self::Core(error.to_string())
    }

    fn panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| payload.downcast_ref().copied());
        Self::Core(format!(
            "The core panicked: {}",
            text.unwrap_or("no message")
        ))
    }

    fn throw(self, env: &mut Env<'_>) {
        let (class, message) = match &self {
            Self::Closed => (
                jni_str!("java/lang/IllegalStateException"),
                "The conversation has ended.",
            ),
            Self::Core(message) => (
                jni_str!("dev/countersign/CountersignException"),
                message.as_str(),
            ),
        };
        // An exception of the JVM's own, such as OutOfMemoryError, is left to stand.
        if !env.exception_check() {
            // This reports the exception that it has just thrown as an error.
            drop(env.throw_new(class, JNIString::from(message)));
        }
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self::core(error)
    }
}

/// Runs the body of an entry point. Java ignores the default value that goes with an exception.
pub(crate) fn enter<'call, T: Default>(
    mut env: EnvUnowned<'call>,
    body: impl FnOnce(&mut Env<'call>) -> Result<T, Failure>,
) -> T {
    env.with_env(|env| {
        let outcome = catch_unwind(AssertUnwindSafe(|| body(env)))
            .unwrap_or_else(|panic| Err(Failure::panic(&*panic)));
        Ok::<_, jni::errors::Error>(outcome.unwrap_or_else(|failure| {
            failure.throw(env);
            T::default()
        }))
    })
    .resolve::<ThrowRuntimeExAndDefault>()
}

pub(crate) fn json<T: DeserializeOwned>(
    env: &Env<'_>,
    bytes: &JByteArray<'_>,
) -> Result<T, Failure> {
    serde_json::from_slice(&env.convert_byte_array(bytes)?).map_err(Failure::core)
}
