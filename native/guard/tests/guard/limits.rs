//! Input at and past the limits, commands that a parser hides, and public one-liners in bulk.

use std::{fs, path::Path, process::Command};

use countersign_protocol::{Category, Decision};

use crate::scene::Scene;

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}ls{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn input_past_a_limit_is_unreadable() {
    let scene = Scene::without_secrets();
    for command in [
        format!("echo {}", "a".repeat(1 << 20)),
        nested("echo $(", ")", 65),
        nested("echo $(", ")", 10_000),
        nested("( ", " )", 65),
        nested("{ ", "; }", 10_000),
        nested("echo ${a:-", "}", 65),
        nested("eval ", "", 65),
        nested("sudo ", "", 5_000),
        format!("python3 -c '{}'", nested("f(", ")", 5_000)),
        format!("PS> {}", nested("(", ")", 5_000)),
        format!(
            "mcp__a__b {{\"a\": {}}}",
            nested("[", "]", 70).replace("ls", "1")
        ),
        format!(
            "mcp__a__b {}",
            serde_json::json!({ "urls": Vec::from_iter((1..=9).map(|n| format!("https://host{n}.example"))) })
        ),
        format!(
            "python3 -c 'for name in [{}]: open(name)'",
            "\"a\",".repeat(600)
        ),
        format!("kubectl {}delete pod a", "--odd a ".repeat(20)),
        format!("awk '{}'", "{print}".repeat(10_000)),
        "echo {1..10001}".to_owned(),
        "echo {1..999999999999}".to_owned(),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("a=x; {} echo $a", "a=$a$a; ".repeat(40)),
        "for a in {1..999}; do for b in {1..999}; do :; done; done".to_owned(),
        ":(){ :|:& };:".to_owned(),
    ] {
        let verdict = scene.bypassing(&command);
        let start: String = command.chars().take(40).collect();
        assert_eq!(verdict.decision, Decision::Ask, "{start}");
        assert!(
            verdict
                .findings
                .iter()
                .any(|finding| finding.category == Category::Unreadable),
            "{start}"
        );
    }
}

#[test]
fn input_within_the_limits_is_read_to_its_end() {
    let scene = Scene::without_secrets();
    for command in [
        format!(
            "cat > a.txt <<'E'\n{}E",
            "a line with `code` and $(more)\n".repeat(30_000)
        ),
        "echo one two\n".repeat(5_000),
        format!("{}ls", "ls && ".repeat(900)),
        nested("echo $(", ")", 10),
        nested("( ", " )", 10),
        "echo {1..9000}".to_owned(),
    ] {
        let start: String = command.chars().take(40).collect();
        assert_eq!(scene.bypassing(&command).findings, [], "{start}");
        assert_eq!(
            scene.bypassing(&format!("{command}\nrm -r src")).findings[0].rule,
            "delete.tree",
            "{start}"
        );
    }
}

#[test]
fn no_place_in_the_grammar_hides_a_command() {
    let scene = Scene::without_secrets();
    let deep = nested("${a:-", "}", 12).replace("ls", "$(%)");
    let places = [
        "echo `echo \\`%\\``",
        "cat <<A <<B\na\nA\n$(%)\nB",
        "cat <<-A\n\t`%`\n\tA",
        "cat <<A\n'$(%)'\nA",
        "echo ${a:-<(%)}",
        "echo \"${a:-'$(%)'}\"",
        "echo ${a#$(%)} ",
        "echo ${a/b/$(%)}",
        "echo ${a[$(%)]}",
        "echo ${a:$(%):1}",
        "echo $((1 + $(%)))",
        "echo $[1 + $(%)]",
        "echo $((%) | cat)",
        "echo $(ls # )\n%\n)",
        "echo $(case a in a) %;; esac)",
        "echo $\\\n(%)",
        "echo \"$\\\n(%)\"",
        "(( $(%) ))",
        "for ((i = $(%); i < 1; i++)); do :; done",
        "[[ a == $(%) ]]",
        "[[ a =~ ^($(%))$ ]]",
        "[[ -v a[$(%)] ]]",
        "case a in $(%)) ;; esac",
        "a[$(%)]=1",
        "a=([$(%)]=1)",
        "declare a[$(%)]",
        "export a=\"$(%)\"",
        "ls > $(%)",
        "ls >& $(%)",
        "ls > >(%)",
        "ls @(a|$(%))",
        "ls {a,$(%)}",
        "exit $(%)",
        "time %",
        "coproc %",
        "f() { %; }",
        "ls\n\\%",
        "a='b[$(%)]'; echo $((a))",
        "test -v 'a[$(%)]'",
        "printf -v 'a[$(%)]' b",
        "a='$(%)'; echo ${a@P}",
        "cat <<A\na\\\nA\n'$(%)'\nA",
        "cat <<A\nA\\\n\n%\nA",
        &format!("echo {deep}"),
    ];
    let hidden: Vec<_> = places
        .iter()
        .filter(|place| {
            scene
                .bypassing(&place.replace('%', "rm -r src"))
                .findings
                .is_empty()
        })
        .collect();
    assert_eq!(hidden, [&""; 0]);
}

/// The file is not part of the project: it is `data/bash/all.cm` of TellinaTool/nl2bash.
#[cfg_attr(windows, ignore = "it holds the parser to Unix's bash")]
#[test]
fn public_one_liners_are_parsed() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/nl2bash.txt");
    let Ok(text) = fs::read_to_string(&file) else {
        let note = format!(
            "skipped public_one_liners_are_parsed: {} is absent\n",
            file.display()
        );
        return std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    };
    let scene = Scene::without_secrets().confined();
    let (mut unparsed, mut lines) = (Vec::new(), 0);
    for line in text.lines() {
        let call = format!("Bash {}", serde_json::json!({ "command": line }));
        let findings = scene.bypassing(&call).findings;
        assert!(
            findings
                .iter()
                .all(|finding| finding.rule != "unreadable.input"),
            "{line}"
        );
        // With `-n`, bash only parses.
        let is_valid = || {
            Command::new("bash")
                .args(["-n", "-c", line])
                .env_clear()
                .output()
                .unwrap()
                .status
                .success()
        };
        unparsed.extend(
            (findings
                .iter()
                .any(|finding| finding.rule == "unreadable.syntax")
                && is_valid())
            .then_some(line),
        );
        lines += 1;
    }
    println!("{} valid lines of {lines} were not parsed", unparsed.len());
    assert!(unparsed.len() * 500 <= lines, "{}", unparsed.join("\n"));
}
