//! The core as a JNI library: the entry points of `dev.countersign.Native`.
//!
//! Text crosses as UTF-8 bytes. Java holds an id into a table, never a pointer. Nothing here calls back into Java, so
//! no thread of the core is ever attached to the JVM.

#![expect(
    unsafe_code,
    reason = "the JVM finds an entry point by its unmangled name"
)]

mod boundary;
mod table;

use std::time::Duration;

use countersign_session::{Conversation, Received};
use jni::{
    EnvUnowned,
    objects::{JByteArray, JClass},
    sys::jlong,
};

use crate::boundary::{Failure, enter, json};

#[unsafe(no_mangle)]
extern "system" fn Java_dev_countersign_Native_open<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
    options: JByteArray<'call>,
) -> jlong {
    enter(env, |env| {
        Ok(table::insert(
            Conversation::open(json(env, &options)?).map_err(Failure::core)?,
        ))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_countersign_Native_send<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
    id: jlong,
    message: JByteArray<'call>,
) {
    enter(env, |env| {
        table::get(id)
            .ok_or(Failure::Closed)?
            .send(&env.convert_byte_array(&message)?);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_countersign_Native_receive<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
    id: jlong,
    timeout_nanos: jlong,
) -> JByteArray<'call> {
    let timeout = Duration::from_nanos(timeout_nanos.try_into().unwrap_or(0));
    enter(env, |env| {
        match table::get(id)
            .ok_or(Failure::Closed)?
            .receive(Some(timeout))
        {
            Received::Message(line) => Ok(env.byte_array_from_slice(line.as_bytes())?),
            Received::TimedOut => Ok(JByteArray::default()),
            Received::Closed => Err(Failure::Closed),
        }
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_countersign_Native_close<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
    id: jlong,
) {
    enter(env, |_| {
        // The id stays until the end, so that a second close also waits for the child.
        if let Some(conversation) = table::get(id) {
            conversation.close();
            table::remove(id);
        }
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_countersign_Native_page<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
) -> JByteArray<'call> {
    enter(env, |env| {
        Ok(env.byte_array_from_slice(countersign_page::HTML.as_bytes())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_countersign_Native_readPolicy<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
    environment: JByteArray<'call>,
) -> JByteArray<'call> {
    enter(env, |env| {
        let text =
            countersign_session::read_policy(&json(env, &environment)?).map_err(Failure::core)?;
        Ok(env.byte_array_from_slice(text.as_bytes())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_countersign_Native_writePolicy<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
    environment: JByteArray<'call>,
    text: JByteArray<'call>,
) {
    enter(env, |env| {
        let text = String::from_utf8(env.convert_byte_array(&text)?).map_err(Failure::core)?;
        countersign_session::write_policy(&json(env, &environment)?, &text).map_err(Failure::core)
    });
}

/// For `PanicTest`, since no known input makes the core panic. A release build does not have it.
#[cfg(debug_assertions)]
#[unsafe(no_mangle)]
#[expect(clippy::panic, reason = "the panic is what is tested")]
extern "system" fn Java_dev_countersign_PanicTest_panic<'call>(
    env: EnvUnowned<'call>,
    _: JClass<'call>,
    on_own_thread: jni::sys::jboolean,
) {
    let fail = || panic!("a fault \u{1f4a5}");
    enter(env, |_| {
        if on_own_thread {
            std::thread::spawn(fail).join().unwrap_or(Ok(()))
        } else {
            fail()
        }
    });
}
