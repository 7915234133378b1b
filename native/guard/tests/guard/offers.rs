//! Which grant a card offers, what that grant then covers, and what the card says.

use countersign_guard::Terms;
use countersign_protocol::{Decision, Mode};

use crate::scene::Scene;

/// Approves `first` for good, and gives the decision on `second`.
fn after_always(scene: &Scene, first: &str, second: &str) -> Decision {
    let grants = scene
        .in_mode(Mode::Default, first)
        .offer
        .expect(first)
        .rules;
    let terms = Terms {
        grants: &grants,
        ..Terms::default()
    };
    assert_eq!(
        scene.judge(first, &terms).decision,
        Decision::Allow,
        "{first}"
    );
    scene.judge(second, &terms).decision
}

#[test]
fn a_grant_matches_the_next_call_of_its_kind() {
    let scene = Scene::new();
    for (first, second) in [
        (
            "git -C {project} commit -m one",
            "git -C {project} commit -am two",
        ),
        (
            "gh api repos/a/b/pulls/1 --jq .id",
            "gh api --paginate repos/a/b/issues",
        ),
        (
            "gh api repos/a/b/issues/1/comments -f body=a",
            "gh api repos/a/b/issues/22/comments -f body=b",
        ),
        ("curl -s localhost:3000/a", "curl -i 'localhost:3000/b?c=1'"),
        ("rtk git add a", "rtk git add b c"),
        ("uv run pytest -q", "uv run pytest tests/a.py"),
        ("pnpm --filter web test a", "pnpm --filter web test b"),
        ("mise run test -- a", "mise run test -- b"),
        ("./scripts/check.sh a", "./scripts/check.sh b"),
        ("own-tool lint src/a", "own-tool lint --strict src/b"),
        (
            "mvn -q -pl core test -Dtest=A",
            "mvn -q -pl core test -Dtest=B",
        ),
        ("make -j 8 test A=1", "make -j 8 test A=2"),
        ("npm run -s lint -- a", "npm run -s lint -- b"),
        ("python3 -u a.py 1", "python3 -u a.py 2"),
        (
            "python3 -W ignore -m pytest a",
            "python3 -W ignore -m pytest b",
        ),
        ("node --test a.test.js", "node --test b.test.js"),
        ("python3 manage.py test a", "python3 manage.py test b"),
        ("coverage run -m pytest a", "coverage run -m pytest b"),
        (
            "docker compose exec web pytest a",
            "docker compose exec web pytest b",
        ),
        ("tail /tmp/a.log", "cat /tmp/b.log"),
        ("cat ~/go/pkg/mod/a/a.go", "grep -r b ~/go/pkg/mod/b"),
    ] {
        assert_eq!(
            after_always(&scene, first, second),
            Decision::Allow,
            "{second}"
        );
    }
}

#[test]
fn the_approval_of_a_query_covers_no_change() {
    let scene = Scene::new();
    for (first, second) in [
        ("gh api repos/a/b", "gh api repos/a/b -f name=c"),
        ("gh api repos/a/b", "gh api -X GET repos/a/b -X PATCH"),
        ("gh api repos/a/b", "gh api graphql -f query=mutation"),
        (
            "gh api repos/a/b/issues/1/comments -f body=a",
            "gh api repos/a/b/merges -f base=a",
        ),
        ("curl https://a.example/a", "curl https://a.example/a -d b"),
        (
            "curl https://a.example/a",
            "curl -X GET https://a.example https://b.example",
        ),
        ("gh pr view 1", "gh pr merge 1"),
        ("git push --dry-run", "git push"),
        ("cargo fmt --check", "cargo fmt"),
        ("terraform fmt -check", "terraform fmt"),
        ("make -j 8 test", "make -j 8 install"),
        ("bash -n a.sh", "bash a.sh"),
        ("tail /tmp/a.log", "cat ~/other/a.txt"),
        ("kill -0 4242", "kill 4242"),
        ("cmake --build build", "cmake -E rm README.md"),
        (
            "gcloud run services list",
            "gcloud run services replace a.yaml",
        ),
        (
            "docker compose exec web pytest a",
            "docker compose exec web touch a",
        ),
        ("docker image ls", "docker image tag a b"),
        ("own-tool bucket list", "own-tool bucket empty"),
        ("own-tool bucket --all", "own-tool bucket empty"),
        ("python3 manage.py check", "python3 manage.py migrate"),
        (
            r#"RemoteTrigger {"action": "list"}"#,
            r#"RemoteTrigger {"action": "create"}"#,
        ),
        (r#"Artifact {"action": "list"}"#, r#"Artifact {"url": "a"}"#),
    ] {
        assert_eq!(
            after_always(&scene, first, second),
            Decision::Ask,
            "{second}"
        );
    }
}

#[test]
fn no_grant_is_offered_for_any_code_and_the_card_says_so() {
    let scene = Scene::new();
    for call in [
        "uv run python -c 1",
        "rtk node -e 1",
        "own-tool bash -c make",
        "yarn node -e 1",
        "npx tsx -e 1",
        "sudo bash",
        "python3 -u -c 1 a.py",
        "node -r ./a.js -e 1 b.js",
        "docker exec web python3 -c 1",
    ] {
        let verdict = scene.in_mode(Mode::Default, call);
        assert_eq!(verdict.offer, None, "{call}");
        assert_eq!(
            verdict.no_offer.unwrap(),
            "Saving it would let any code run."
        );
    }
}

#[test]
fn a_card_says_why_it_asks() {
    let scene = Scene::new();
    for (call, reason) in [
        ("git push", "`git push` sends commits to a remote."),
        (
            "sort --odd README.md",
            "With `--odd`, `sort` may do more than Countersign can see.",
        ),
        (
            "LD_PRELOAD=a.so ls",
            "`LD_PRELOAD` is set, and can change what `ls` does.",
        ),
        (
            "own-tool",
            "Countersign cannot see everything that `own-tool` does.",
        ),
        (
            "a=ls; $a",
            "The name of the program comes from a variable or from another command.",
        ),
        ("echo a > docs/a.md", "It changes docs/a.md"),
    ] {
        let given = scene.in_mode(Mode::Default, call).reason;
        assert_eq!(given.replace(std::path::MAIN_SEPARATOR, "/"), reason);
    }
}
