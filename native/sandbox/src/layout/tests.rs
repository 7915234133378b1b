use std::os::unix::fs::symlink;

use super::{scene::Scene, *};

/// Stands for a stand-in that lacks a value too.
const WITHHELD: Closure = Closure::Covered;

fn closure(scene: &Scene, plan: &Plan, name: &str) -> Option<Closure> {
    let (closure, closed) = plan
        .closure_of(&scene.path(name))
        .map(|(it, at)| (it, at.to_owned()))?;
    Some(if plan.withholds(&closed) {
        WITHHELD
    } else {
        closure
    })
}

#[test]
fn credentials_are_covered_and_settings_read_only() {
    let scene = Scene::new(&[
        "a/b/.env",
        ".idea/x/run.xml",
        ".git/HEAD",
        "node_modules/p/.env",
        "a/CACHEDIR.TAG",
        ".idea/x/.env",
        "src/main.rs",
        "~/notes.txt",
    ]);
    scene.write(".npmrc", "# ours\nsave-exact=true\n");
    scene.write("a/.npmrc", "//r.example/:_authToken=dummy\n");
    let plan = scene.plan(Terms::default());
    for (name, expected) in [
        ("a/b/.env", Some(WITHHELD)),
        ("a/.npmrc", Some(WITHHELD)),
        (".npmrc", Some(Closure::ReadOnly)),
        (".idea/x/run.xml", Some(Closure::ReadOnly)),
        (".git/HEAD", Some(Closure::ReadOnly)),
        ("node_modules/p/.env", None),
        (".idea/x/.env", Some(WITHHELD)),
        ("src/main.rs", None),
    ] {
        assert_eq!(closure(&scene, &plan, name), expected, "{name}");
    }
    assert!(!plan.shows(&scene.path("~/notes.txt")));
    assert!(plan.pins()[&*scene.path("")].contains(&*scene.path("a/b")));
}

#[test]
fn a_new_credential_is_found_by_the_next_plan() {
    let scene = Scene::new(&["a/b/c"]);
    let (layout, root) = (scene.layout(), scene.path(""));
    layout.warm_up();
    scene.write("a/b/.env", "API_TOKEN=dummy-7f3a91c4");
    let plan = layout
        .plan(&Terms::default(), &Standing::default(), &root)
        .unwrap();
    assert_eq!(closure(&scene, &plan, "a/b/.env"), Some(WITHHELD));
}

#[test]
fn an_opened_folder_keeps_its_credentials_and_our_data_closed() {
    let scene = Scene::new(&["~/.ssh/id", "~/notes.txt", ".env"]);
    let plan = scene.plan(Terms {
        reads: vec![scene.path("~/"), scene.path(".env")],
        ..Terms::default()
    });
    assert!(plan.shows(&scene.path("~/notes.txt")));
    assert!(!plan.shows(&scene.setup.project.places.data));
    assert_eq!(closure(&scene, &plan, "~/.ssh/id"), Some(WITHHELD));
    assert_eq!(closure(&scene, &plan, ".env"), Some(Closure::ReadOnly));
}

#[test]
fn a_file_that_is_opened_leaves_its_neighbours_closed() {
    let scene = Scene::new(&[
        ".ssh/a/one",
        ".ssh/a/two",
        ".idea/one",
        ".idea/two",
        "~/.ssh/id",
    ]);
    let plan = scene.plan(Terms {
        reads: vec![scene.path(".ssh/a/one"), scene.path("~/.ssh")],
        writes: vec![scene.path(".idea/one")],
        ..Terms::default()
    });
    for (name, expected) in [
        (".ssh/a/one", Some(Closure::ReadOnly)),
        (".ssh/a/two", Some(WITHHELD)),
        (".idea/one", None),
        (".idea/two", Some(Closure::ReadOnly)),
        ("~/.ssh/id", None),
    ] {
        assert_eq!(closure(&scene, &plan, name), expected, "{name}");
    }
}

#[test]
fn a_link_in_place_of_an_opened_file_opens_nothing() {
    let scene = Scene::new(&["~/notes.txt"]);
    symlink(scene.path("~/notes.txt"), scene.path("data.txt")).unwrap();
    let plan = scene.plan(Terms {
        reads: vec![scene.path("data.txt")],
        ..Terms::default()
    });
    assert!(!plan.shows(&scene.path("~/notes.txt")));
}

#[test]
fn git_writes_its_repository_but_leaves_no_new_control() {
    let scene = Scene::new(&[
        ".git/HEAD",
        ".git/config",
        ".git/modules/a/b/HEAD",
        ".git/modules/a/b/config",
    ]);
    let plan = scene.plan(Terms {
        git: GitUse::Writes,
        ..Terms::default()
    });
    assert_eq!(closure(&scene, &plan, ".git/HEAD"), None);
    for name in [".git/config", ".git/modules/a/b/config"] {
        assert_eq!(closure(&scene, &plan, name), Some(Closure::ReadOnly));
    }
    for name in [".git/commondir", ".git/hooks/pre-commit", "sub/.envrc"] {
        scene.write(name, "");
    }
    disarm(&plan);
    assert_eq!(
        scene.layout().new_settings(&plan),
        [scene.path("sub/.envrc")]
    );
    assert!(!scene.path(".git/commondir").exists() && !scene.path(".git/hooks").exists());
}

#[test]
fn a_new_repository_is_reported_for_what_can_run_from_it() {
    let scene = Scene::new(&[]);
    let plan = scene.plan(Terms::default());
    scene.write("fresh/.git/config", "[core]\n\tbare = false\n");
    scene.write("fresh/.git/hooks/pre-commit.sample", "");
    scene.write("a/.git/config", "[core] fsmonitor = ./run\n");
    scene.write("b/.git/hooks/post-checkout", "");
    scene.write("c/.git", "gitdir: ../elsewhere\n");
    let mut made = scene.layout().new_settings(&plan);
    made.sort();
    let expected = ["a/.git/config", "b/.git/hooks", "c/.git"];
    assert_eq!(made, expected.map(|name| scene.path(name)));
}

#[test]
fn a_tree_that_undo_does_not_cover_is_written_only_by_a_command_that_goes_there() {
    let scene = Scene::new(&["~/lib/src/a", "~/other/a"]);
    let standing = Standing {
        extra_roots: vec![scene.path("~/lib"), scene.path("~/other")],
        ..Standing::default()
    };
    for (cwd, named, expected) in [
        ("", "src", [true, false, false]),
        ("", "~/lib/src", [true, true, false]),
        ("~/other", "~/", [true, false, true]),
    ] {
        let terms = Terms {
            writes_project: true,
            named: vec![scene.path(named)],
            ..Terms::default()
        };
        let plan = scene
            .layout()
            .plan(&terms, &standing, &scene.path(cwd))
            .unwrap();
        let files = ["a", "~/lib/a", "~/other/a"].map(|name| scene.path(name));
        assert!(files.iter().all(|file| plan.shows(file)));
        assert_eq!(
            files.map(|file| plan.is_writable(&file)),
            expected,
            "{cwd} {named}"
        );
    }
}
