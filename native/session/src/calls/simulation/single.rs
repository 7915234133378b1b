//! Orders of events that chance would rarely find.

use super::*;

fn request(id: &str) -> Waiter {
    Waiter::Child(id.to_owned())
}

fn with_id(id: &str) -> ToolUse {
    ToolUse {
        id: Some(id.to_owned()),
        ..ToolUse::default()
    }
}

/// Finishes the judging that has just been asked for.
fn rule(calls: &mut Calls, ruling: Ruling, now: Instant) -> Key {
    let Some(Action::Judge(key, details)) = calls.actions.pop_back() else {
        panic!("nothing is judged")
    };
    calls.judged(key, ruling, details, now);
    key
}

fn allow(calls: &mut Calls, id: &str, agent: Option<&str>, now: Instant) {
    let mut hook = hook_of(&with_id(id), Value::Null);
    hook.agent_id = agent.map(str::to_owned);
    calls.hooked("hook".into(), hook, false, now);
    let key = rule(calls, Ruling::Allow(Grounds::default()), now);
    let details = Details {
        warned: true,
        ..Details::default()
    };
    calls.cleared(key, Clearance::Ready(None), details.into(), now);
}

fn has_allowed(calls: &Calls) -> bool {
    matches!(
        calls.actions.back(),
        Some(Action::Reply(.., Reply::Allow(_)))
    )
}

#[test]
fn a_card_has_no_time_limit() {
    let (mut calls, start) = (calls(), Instant::now());
    calls.asked(request("r"), Gate::SkillShell, ToolUse::default(), start);
    let key = rule(&mut calls, Ruling::Ask(Box::default()), start);
    assert_eq!(calls.deadline(), None);

    let later = start + Duration::from_secs(7 * 24 * 3600);
    calls.tick(later);
    (calls.answered(answer("2", true), Mode::Default, later)).unwrap();
    calls.cleared(key, Clearance::Ready(None), Box::default(), later);
    assert!(has_allowed(&calls));
}

#[test]
fn an_approval_serves_once_however_its_path_is_spelled() {
    let (mut calls, now) = (calls(), Instant::now());
    let cwd = calls.places.home.join("app");
    let read = |path: &str| ToolUse {
        id: Some("c".into()),
        ..ToolUse::read(path.as_ref(), &cwd)
    };
    let absolute = read(cwd.join("a").to_str().unwrap());
    calls.asked(request("hook"), Gate::Hook, absolute, now);
    rule(&mut calls, Ruling::Pass(Grounds::default()), now);
    calls.actions.clear();
    calls.asked(request("first"), Gate::Permission, read("~/app/./a"), now);
    assert!(has_allowed(&calls));
    calls.asked(request("second"), Gate::Permission, read("~/app/./a"), now);
    assert!(matches!(calls.actions.back(), Some(Action::Judge(..))));
}

#[test]
fn an_edit_that_the_users_hook_approves_first_is_still_recorded() {
    let (mut calls, now) = (calls(), Instant::now());
    allow(&mut calls, "c", None, now);
    // As while its file is looked at again for `can_use_tool`.
    let (key, call) = calls.records.iter_mut().next().unwrap();
    let key = *key;
    (call.stage, call.waiter) = (Stage::Rechecking, Some(request("ask")));
    calls.withdrawn("ask", now);
    calls.rechecked(key, Err("The file has changed.".into()), now);
    calls.actions.clear();
    calls.ran(
        "after".into(),
        hook_of(&with_id("c"), Value::Null),
        true,
        now,
    );
    let actions = calls.actions.make_contiguous();
    assert!(matches!(
        actions,
        [Action::Decide(decided), Action::Conclude(_)] if decided.outcome == Outcome::Allow
    ));
}

#[test]
fn a_long_call_is_not_taken_for_unjudged_however_many_others_pass() {
    let (mut calls, now) = (calls(), Instant::now());
    calls.announced("long".into(), Tool::Bash, Value::Null);
    allow(&mut calls, "long", None, now);
    // A workflow's calls have no frames, and go at the end of a turn.
    for index in 0..5000 {
        let call = with_id(&index.to_string());
        calls.asked(request("r"), Gate::Hook, call, now);
        rule(&mut calls, Ruling::Deny(Grounds::default()), now);
        if index % 100 == 99 {
            calls.turn_ended();
        }
    }
    assert_eq!(calls.records.len(), 1);
    assert_eq!(calls.resulted(result("long", false), false, now), Ok(()));
    calls.announced("unseen".into(), Tool::Bash, Value::Null);
    let unseen = calls.resulted(result("unseen", false), false, now);
    assert_eq!(unseen, Err(Unjudged(Tool::Bash)));
}

#[test]
fn a_subagents_calls_belong_to_the_turn_that_started_it() {
    let (mut calls, now) = (calls(), Instant::now());
    calls.turn = 1;
    calls.agent_started("outer".into(), Some("first"), "Work");
    calls.turn = 2;
    allow(&mut calls, "second", Some("outer"), now);
    calls.agent_started("inner".into(), Some("second"), "More work");
    for (id, agent, turn) in [
        ("a", Some("outer"), 1),
        ("b", Some("inner"), 1),
        ("c", None, 2),
    ] {
        allow(&mut calls, id, agent, now);
        calls.ran(
            "after".into(),
            hook_of(&with_id(id), Value::Null),
            true,
            now,
        );
        assert!(matches!(calls.actions.back(), Some(Action::Conclude(it)) if it.turn == turn));
    }
}
