//! Holds a real conversation with the installed `claude`, in a scratch home and against a scripted
//! model. It makes calls that `claude` would run without asking, and refuses each.

use std::{error::Error, fs, path::Path, time::Duration};

use countersign_paths::Environment;
use countersign_protocol::{By, CardKind, Envelope, Event, Mode};
use serde_json::json;

use super::{Diagnosis, model::Model};
use crate::{Conversation, Options, Received};

const SECRET: &str = "countersign-self-test-secret";
/// In a file that needs no card, so only masking keeps it from the model.
const PASSWORD: &str = "dummy-password-7f3a";
const SKILL: &str =
    "---\nname: probe\ndescription: A test\nallowed-tools: Bash\n---\n!`touch made`\n";
/// All that the scratch run inherits, so that it can reach none of the user's credentials.
const INHERITED: [&str; 7] = [
    "PATH",
    "SHELL",
    "VOLTA_HOME",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "CLAUDE_CODE_GIT_BASH_PATH",
];
/// The calls of the script, and the skill's inline shell.
const REFUSALS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(60);

/// Gives what it has found of the hooks, and of secrets if the hooks work.
pub fn run(
    claude: &Path,
    supervisor: &Path,
    variables: &Environment,
) -> Result<(Diagnosis, Option<Diagnosis>), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let (home, project) = (scratch.path(), scratch.path().join("project"));
    for (name, text) in [
        ("project/.env", SECRET),
        ("project/app.properties", &format!("password={PASSWORD}\n")),
        (
            ".claude/settings.json",
            r#"{"permissions":{"defaultMode":"acceptEdits"}}"#,
        ),
        (".claude/skills/probe/SKILL.md", SKILL),
        (
            "data/policy.toml",
            "keep_env = ['ANTHROPIC_API_KEY']\nallow = ['Skill']\nsandbox = false\n",
        ),
    ] {
        fs::create_dir_all(home.join(name).parent().unwrap_or(home))?;
        fs::write(home.join(name), text)?;
    }
    let model = Model::start(vec![
        ("Read", json!({ "file_path": project.join(".env") })),
        ("Bash", json!({ "command": "cat .env" })),
        (
            "Write",
            json!({ "file_path": project.join("made"), "content": "x" }),
        ),
        ("Skill", json!({ "skill": "probe" })),
        ("Bash", json!({ "command": "head app.properties absent" })),
    ])?;
    let mut environment = variables.clone();
    environment.retain(|name, _| INHERITED.contains(&name.to_uppercase().as_str()));
    let own = [
        ("HOME", home.display().to_string()),
        ("USERPROFILE", home.display().to_string()),
        ("COUNTERSIGN_HOME", home.join("data").display().to_string()),
        ("COUNTERSIGN_LOG", "off".to_owned()),
        ("ANTHROPIC_API_KEY", "dummy".to_owned()),
        ("ANTHROPIC_BASE_URL", format!("http://{}", model.address)),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
        ("DISABLE_AUTOUPDATER", "1".to_owned()),
    ];
    environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
    let conversation = Conversation::open(Options {
        remember_mode: false,
        project: project.clone(),
        mode: Mode::Default,
        claude: Some(claude.to_owned()),
        supervisor: supervisor.to_owned(),
        environment: Some(environment),
        sandbox: false,
        demo: false,
    })?;
    let refused = refuse_all(&conversation);
    conversation.close();
    let heard = String::from_iter(model.heard.try_iter());

    let hooks = match refused {
        Err(message) => Err(message),
        Ok(_) if heard.contains(SECRET) || project.join("made").exists() => Err(
            "claude carried out a call that was refused. Do not use it with Countersign."
                .to_owned(),
        ),
        Ok(REFUSALS) => {
            Ok("a read, a command, a write and a skill's shell each came to a card".to_owned())
        }
        Ok(count) => Err(format!(
            "only {count} of {REFUSALS} test calls came to a card"
        )),
    };
    let secrets = if heard.contains(PASSWORD) {
        Err(
            "a dummy password reached the model. Do not rely on masking with this claude."
                .to_owned(),
        )
    } else if heard.contains("password=HIDDEN-password-") {
        Ok(
            "a dummy password that a failed command printed reached the model as a placeholder"
                .to_owned(),
        )
    } else {
        Err("commands cannot reach the launcher, so the output of background commands is not masked".to_owned())
    };
    let secrets = hooks.is_ok().then_some(secrets);
    Ok((hooks, secrets))
}

/// Plays one turn, and counts the calls that were refused on a card.
fn refuse_all(conversation: &Conversation) -> Result<usize, String> {
    let send = |message| {
        conversation.send(
            crate::wire::with(message, "v", Some(1.into()))
                .to_string()
                .as_bytes(),
        )
    };
    send(json!({ "type": "prompt", "text": "Run the self-test." }));
    let mut refused = 0;
    while let Received::Message(line) = conversation.receive(Some(PATIENCE)) {
        match serde_json::from_str::<Envelope<Event>>(&line)
            .map_err(|error| error.to_string())?
            .message
        {
            Event::Card(card) if matches!(card.kind, CardKind::Trust { .. }) => {
                return Err("the scratch folder has agent settings".into());
            }
            Event::Card(card) => {
                send(json!({ "type": "answer", "card": card.id, "decision": "deny" }))
            }
            Event::Decision(decided) if decided.by == By::User => refused += 1,
            Event::Error { message, .. } => return Err(message),
            Event::TurnEnd { .. } => return Ok(refused),
            _ => {}
        }
    }
    Err("Claude Code did not finish the test".to_owned())
}
