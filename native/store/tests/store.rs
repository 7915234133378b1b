#![cfg(test)]

use std::{fs, thread};

use countersign_paths::{Places, Project};
use countersign_protocol::{By, Category, Decided, Finding, Outcome};
use countersign_store::{
    Filter, Happening, Label, LogEntry, Selection, State, Step, Store, StoreError, Work, now,
    unstored_turn,
};
use rusqlite::Connection;
use tempfile::TempDir;

fn scratch() -> (TempDir, Project) {
    let home = TempDir::new().unwrap();
    let (root, data) = (home.path().join("project"), home.path().join("data"));
    let places = Places {
        home: home.path().into(),
        temp: data.clone(),
        claude: data.clone(),
        data,
        git: Default::default(),
    };
    (
        home,
        Project {
            key: root.join(".git"),
            root,
            places,
        },
    )
}

fn decided(summary: &str, category: Option<Category>) -> Decided {
    let finding = |category| Finding {
        category,
        rule: "rule".into(),
        message: "message".into(),
        span: None,
    };
    Decided {
        tool: "Bash".into(),
        outcome: if category.is_some() {
            Outcome::Deny
        } else {
            Outcome::Allow
        },
        by: if category.is_some() {
            By::User
        } else {
            By::Mode
        },
        findings: category.map(finding).into_iter().collect(),
        reason: "a reason".into(),
        summary: summary.into(),
        call: Some(summary.len().to_string()),
        relaxable: Vec::new(),
        sandboxed: None,
        edited_command: None,
    }
}

fn record_change(store: &Store, project: &Project, began: i64, turn: u64, summary: &str) -> u64 {
    let label = Label {
        turn: Some(turn),
        call: Some(summary.len().to_string()),
        summary: summary.into(),
        conversation: "two".into(),
        doubt: None,
    };
    let step = Step::new(
        project.root.join("a"),
        State::Absent,
        State::Folder { mode: 0 },
        0,
    );
    store
        .record_call(
            project,
            began,
            &label,
            &Work {
                steps: vec![step],
                ..Work::default()
            },
        )
        .unwrap()
        .unwrap()
}

fn log(store: &Store, filter: &Filter) -> Vec<LogEntry> {
    store.log(filter).unwrap().map(Result::unwrap).collect()
}

/// Opens the store, which must fail, name its file and leave that as it was.
fn refusal(project: &Project) -> StoreError {
    let file = Store::file(&project.places);
    let before = fs::read(&file).unwrap();
    let error = Store::open(&project.places).err().unwrap();
    assert!(
        error.to_string().contains(file.to_str().unwrap()),
        "{error}"
    );
    assert!(fs::read(&file).unwrap() == before);
    error
}

#[test]
fn worktrees_share_grants_but_not_trust() {
    let (_home, project) = scratch();
    let worktree = Project {
        root: project.root.join("tree"),
        ..project.clone()
    };
    let other = Project {
        key: worktree.root.clone(),
        ..worktree.clone()
    };
    let store = Store::open(&project.places).unwrap();
    ["Bash(b)", "Bash(a)", "Bash(b)"]
        .iter()
        .for_each(|rule| store.add_grant(&project, rule).unwrap());
    store
        .trust(&project, "first")
        .and_then(|()| store.trust(&project, "second"))
        .unwrap();

    let store = Store::open(&project.places).unwrap();
    assert_eq!(store.grants(&worktree).unwrap().len(), 2);
    assert!(store.grants(&other).unwrap().is_empty());
    assert_eq!(
        (
            store.trusted(&project).unwrap(),
            store.trusted(&worktree).unwrap()
        ),
        (Some("second".into()), None)
    );
    assert!(
        store.revoke_grant(&worktree, "Bash(b)").unwrap()
            && !store.revoke_grant(&other, "Bash(a)").unwrap()
    );
    assert_eq!(store.grants(&project).unwrap(), ["Bash(a)"]);
}

#[test]
fn the_log_is_filtered() {
    let (_home, project) = scratch();
    let store = Store::open(&project.places).unwrap();
    store
        .record_decision(&project, "one", &decided("cargo test", None))
        .unwrap();
    store
        .record_decision(
            &project,
            "two",
            &decided("rm -r src", Some(Category::Destructive)),
        )
        .unwrap();
    let turn = store.begin_turn(&project, "two").unwrap();
    assert_eq!(
        record_change(&store, &project, 1, turn, "mkdir a"),
        record_change(&store, &project, 1, turn, "again")
    );
    let all = log(&store, &Filter::default());
    for (filter, expected) in [
        (
            Filter {
                root: Some(project.root.clone()),
                ..Filter::default()
            },
            0..3,
        ),
        (
            Filter {
                root: Some(project.key.clone()),
                ..Filter::default()
            },
            0..0,
        ),
        (
            Filter {
                since: Some(now() + 1),
                ..Filter::default()
            },
            0..0,
        ),
        (
            Filter {
                conversation: Some("two".into()),
                ..Filter::default()
            },
            1..3,
        ),
        (
            Filter {
                text: Some("CARGO".into()),
                ..Filter::default()
            },
            0..1,
        ),
        (
            Filter {
                only_decisions: true,
                ..Filter::default()
            },
            0..2,
        ),
        (
            Filter {
                tool: Some("bash".into()),
                ..Filter::default()
            },
            0..2,
        ),
        (
            Filter {
                outcome: Some(Outcome::Deny),
                ..Filter::default()
            },
            1..2,
        ),
        (
            Filter {
                by: Some(By::Mode),
                ..Filter::default()
            },
            0..1,
        ),
        (
            Filter {
                category: Some(Category::Destructive),
                ..Filter::default()
            },
            1..2,
        ),
        (
            Filter {
                only_changes: true,
                ..Filter::default()
            },
            2..3,
        ),
        (
            Filter {
                turn: Some(turn),
                ..Filter::default()
            },
            2..3,
        ),
        (
            Filter {
                limit: Some(2),
                ..Filter::default()
            },
            1..3,
        ),
    ] {
        assert_eq!(log(&store, &filter), all[expected], "{filter:?}");
    }
}

#[test]
fn no_secret_reaches_the_file() {
    let (_home, project) = scratch();
    let store = Store::open(&project.places).unwrap().concealing(
        countersign_secrets::Secrets::of_environment(
            &[("MY_TOKEN".into(), "hunter2-long".into())].into(),
        )
        .into(),
    );
    let turn = store.begin_turn(&project, "one").unwrap();
    let commands = [
        ("login hunter2-long", None),
        ("DB=hunter2 make", None),
        ("echo hunter2 > .env", Some(Category::Credential)),
    ];
    for ((command, category), began) in commands.into_iter().zip(0..) {
        store
            .record_decision(&project, "one", &decided(command, category))
            .unwrap();
        record_change(&store, &project, began, turn, command);
    }
    drop(store);
    let bytes =
        String::from_utf8_lossy(&fs::read(Store::file(&project.places)).unwrap()).into_owned();
    assert!(bytes.contains("DB=[hidden] make") && !bytes.contains("hunter2"));
}

#[test]
fn many_can_create_and_write_it_at_once() {
    let (_home, project) = scratch();
    let write = || {
        let store = Store::open(&project.places).unwrap();
        (0..50).for_each(|_| {
            store
                .record_decision(&project, "one", &decided("ls", None))
                .unwrap()
        });
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(write))));
    assert_eq!(
        log(&Store::open(&project.places).unwrap(), &Filter::default()).len(),
        400
    );
    let raw = Connection::open(Store::file(&project.places)).unwrap();
    assert_eq!(
        raw.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))
            .unwrap(),
        "wal"
    );
}

#[test]
fn a_newer_store_is_left_intact() {
    let (_home, project) = scratch();
    drop(Store::open(&project.places).unwrap());
    Connection::open(Store::file(&project.places))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    assert!(matches!(
        refusal(&project),
        StoreError::Newer { found: 99, .. }
    ));
}

#[test]
fn a_damaged_store_is_left_intact() {
    let (_home, project) = scratch();
    let file = Store::file(&project.places);
    Store::open(&project.places)
        .unwrap()
        .add_grant(&project, "Bash(a)")
        .unwrap();
    let sound = fs::read(&file).unwrap();
    let mut overwritten = sound.clone();
    overwritten[8192..12_288].fill(0xff);
    for bytes in [
        overwritten,
        sound[..10_000].to_vec(),
        b"not a database".repeat(100),
    ] {
        fs::write(&file, bytes).unwrap();
        assert!(matches!(refusal(&project), StoreError::Damaged { .. }));
    }
    fs::remove_file(&file).unwrap();
    Connection::open(&file)
        .unwrap()
        .execute_batch("CREATE TABLE theirs (a)")
        .unwrap();
    assert!(matches!(refusal(&project), StoreError::Damaged { .. }));
}

#[test]
fn a_store_of_format_1_gains_preferences_that_are_each_projects_own() {
    let (_home, project) = scratch();
    fs::create_dir_all(&project.places.data).unwrap();
    let old = Connection::open(Store::file(&project.places)).unwrap();
    old.execute_batch(include_str!("../src/schema/1.sql"))
        .unwrap();
    old.execute_batch("PRAGMA user_version = 1; PRAGMA application_id = 1129531214")
        .unwrap();
    drop(old);
    let other = Project {
        key: project.root.join("other"),
        ..project.clone()
    };
    let store = Store::open(&project.places).unwrap();
    store.set_preference(&project, "sandbox", &false).unwrap();
    store.set_preference(&project, "sandbox", &true).unwrap();

    let store = Store::open(&project.places).unwrap();
    assert_eq!(store.preference(&project, "sandbox").unwrap(), Some(true));
    assert_eq!(store.preference::<bool>(&other, "sandbox").unwrap(), None);
}

#[test]
fn a_long_log_comes_whole_and_in_order_also_where_times_are_equal() {
    let (_home, project) = scratch();
    let store = Store::open(&project.places).unwrap();
    store
        .record_decision(&project, "0", &decided("ls", None))
        .unwrap();
    Connection::open(Store::file(&project.places))
        .unwrap()
        .execute_batch(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2499)
             INSERT INTO decisions (tree, conversation, at, decided) SELECT tree, i, at, decided FROM n, decisions",
        )
        .unwrap();
    for (limit, first) in [
        (None, 0),
        (Some(1500), 1000),
        (Some(0), 2500),
        (Some(u64::MAX), 0),
    ] {
        let entries = log(
            &store,
            &Filter {
                limit,
                ..Filter::default()
            },
        );
        let numbers = entries.into_iter().map(|entry| entry.conversation.unwrap());
        assert!(
            numbers.eq((first..2500).map(|n| n.to_string())),
            "{limit:?}"
        );
    }
}

#[test]
fn a_turn_that_could_not_be_stored_has_a_number_of_its_own() {
    let (_home, project) = scratch();
    let store = Store::open(&project.places).unwrap();
    let unstored = unstored_turn();
    let other = store.begin_turn(&project, "other").unwrap();
    let change = record_change(&store, &project, 1, unstored, "mkdir a");
    let steps = |turn| store.steps(&project.root, &Selection::Turn(turn)).unwrap();
    assert_eq!((steps(unstored)[0].change, steps(other).len()), (change, 0));
    assert_eq!(store.begin_turn(&project, "other").unwrap(), other + 1);
    assert!(matches!(
        log(&store, &Filter::default())[0].happening,
        Happening::Change { turn, .. } if turn == Some(unstored)
    ));
}

#[test]
fn a_backslash_in_an_old_grant_keeps_its_meaning() {
    // Before format 3 a backslash stood for itself. Since then `\(`, `\)` and `\\` are escapes.
    let grants = [
        (r"Bash(grep a\(b\) *)", r"Bash(grep a\\(b\\) *)"),
        (r"Bash(tool \\host)", r"Bash(tool \\\\host)"),
        (r"PowerShell(.\build.cmd a\)", r"PowerShell(.\build.cmd a\)"),
        ("Edit(//work/app/src/**)", "Edit(//work/app/src/**)"),
    ];
    let formats = [
        include_str!("../src/schema/1.sql"),
        include_str!("../src/schema/2.sql"),
    ];
    for format in [1, 2] {
        let (_home, project) = scratch();
        fs::create_dir_all(&project.places.data).unwrap();
        let old = Connection::open(Store::file(&project.places)).unwrap();
        let mark = format!("PRAGMA user_version = {format}; PRAGMA application_id = 1129531214");
        old.execute_batch(&(formats[..format].concat() + &mark))
            .unwrap();
        let key = project.key.as_os_str().as_encoded_bytes();
        for (at, (rule, _)) in (0..).zip(grants) {
            old.execute("INSERT INTO grants VALUES (?1, ?2, ?3)", (key, rule, at))
                .unwrap();
        }
        drop(old);
        let mut found = Store::open(&project.places)
            .unwrap()
            .grants(&project)
            .unwrap();
        let mut expected = grants.map(|(_, rule)| rule);
        found.sort();
        expected.sort();
        assert_eq!(found, expected);
    }
}
