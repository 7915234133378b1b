//! `schemas/` is generated from the message types. `UPDATE_GENERATED=1 cargo test` rewrites it.

use std::{env, fs, path::Path};

use countersign_protocol::{Event, FromPage, Request, ToPage, VERSION};
use schemars::{Schema, schema_for};
use serde_json::json;

/// Adds the envelope's `v` to each message of a tagged enum.
fn with_version(mut schema: Schema) -> Schema {
    for message in schema
        .get_mut("oneOf")
        .and_then(|all| all.as_array_mut())
        .into_iter()
        .flatten()
    {
        if let Some(properties) = message
            .get_mut("properties")
            .and_then(|found| found.as_object_mut())
        {
            properties.insert("v".into(), json!({ "const": VERSION }));
        }
        if let Some(required) = message
            .get_mut("required")
            .and_then(|found| found.as_array_mut())
        {
            required.push("v".into());
        }
    }
    schema
}

#[test]
fn the_schemas_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas");
    for (name, schema) in [
        ("request", schema_for!(Request)),
        ("event", schema_for!(Event)),
        ("from-page", schema_for!(FromPage)),
        ("to-page", schema_for!(ToPage)),
    ] {
        let file = folder.join(format!("{name}.schema.json"));
        let text = serde_json::to_string_pretty(&with_version(schema)).unwrap() + "\n";
        if env::var_os("UPDATE_GENERATED").is_some() {
            fs::write(&file, &text).unwrap();
        }
        assert!(
            fs::read_to_string(&file).unwrap() == text,
            "{name} is stale: run UPDATE_GENERATED=1 cargo test"
        );
    }
}
