//! Seeded shell scripts, for the tests that hold the guard against the real thing.

use std::time::{Duration, Instant};

use fastrand::Rng;

/// The first `count` seeds, or with `GUARD_SECONDS` set, as many as fit in that time. `GUARD_SEED` is the first.
pub fn seeds(count: u64) -> impl Iterator<Item = u64> {
    let seconds = std::env::var("GUARD_SECONDS").ok();
    let end = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds.parse().unwrap()));
    let first = std::env::var("GUARD_SEED").map_or(0, |seed| seed.parse().unwrap());
    (first..).take_while(move |seed| end.map_or(*seed < first + count, |end| Instant::now() < end))
}

pub fn one_of<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    random.choice(choices).unwrap()
}

/// In a template, `§` is a script, `¶` a command, `¤` a variable, `µ` a word `†` a literal word and `‡` a
/// sign or two.
pub struct Grammar {
    pub commands: &'static [&'static str],
    pub literals: &'static [&'static str],
}

/// An odd construct often makes the whole script opaque, so it comes up seldom.
struct Choices {
    plain: &'static [&'static str],
    odd: &'static [&'static str],
}

impl Choices {
    fn some(&self, random: &mut Rng) -> &'static [&'static str] {
        if random.u8(..10) == 0 {
            self.odd
        } else {
            self.plain
        }
    }
}

const STATEMENTS: Choices = Choices {
    plain: &[
        "¤=µ",
        "¤=†",
        "¤=†",
        "¤=µ ¤=µ",
        "¤=$(ls †)",
        "export ¤=µ",
        "unset ¤",
        "¤=µ ¶",
        "set -e",
        "true",
        "false",
        "break",
        "continue",
        "break 2",
        "return",
        "exit",
        "f µ",
        "f",
        "g",
    ],
    odd: &[
        "¤+=µ",
        "local ¤=µ",
        "local ¤",
        "readonly ¤",
        "declare -i ¤",
        "¤=(µ µ)",
        "¤[1]=µ",
        "read ¤ <<< µ",
        "read -r ¤ < absent",
        "printf -v ¤ %s µ",
        ": ${¤:=†}",
        "((¤ = 1))",
        "((¤++))",
        "¤=µ :",
        "set -- µ µ",
        "shift",
        "set -f",
        "IFS=.",
        "cd sub",
        "cd absent",
        "cd ..",
        "command cd sub",
        "printf %d µ",
        "printf '%s %*s' µ µ",
        "exit µ",
        "return µ",
        "[ -t µ ]",
        "[ µ -eq µ ]",
        "[ µ µ ]",
        "[[ -t µ ]]",
        "[[ µ =~ µ ]]",
        "[[ ${¤‡†} ]]",
        "functions[ls]=other",
        "HISTSIZE=µ true",
        "COLUMNS=µ ¶",
        "¤=‡†",
        "¤='†‡'",
        "set -u",
        "<<< µ",
        "echo ‡ ‡ other ‡",
        "{ echo } always { other; }",
        "noglob() { :; }; noglob ¶",
    ],
};
/// Each loop ends within a few rounds, whatever its body does.
const COMPOUNDS: Choices = Choices {
    plain: &[
        "§; §",
        "§; §",
        "§; §; §",
        "§ && §",
        "§ || §",
        "! { §; }",
        "{ §; } | { §; }",
        "( § )",
        "{ §; } < absent",
        "{ §; } 2>/dev/null",
        "if §; then §; fi",
        "if §; then §; else §; fi",
        "for ¤ in; do §; done",
        "for ¤ in µ; do §; done",
        "for ¤ in † † †; do §; done",
        "for ¤ in *.txt; do §; done",
        "for ¤ in $(echo µ µ); do §; done",
        "case µ in †) §;; *) §;; esac",
        "case † in *) §;& †) §;; esac",
        "case † in *) §;;& *) §;; esac",
        "g() { ¤=µ; ¶; }",
        "f() { local ¤=µ; ¤=µ; g; ¶; }",
        "f() { ¤=µ; false || return; ¤=µ; }",
        "eval '¶'",
        "h() { ¤=$1; ¶; }; h µ µ",
    ],
    odd: &[
        "for ((n += 0; n < 3; n++)); do §; done",
        "while ((m++ < 4)); do §; done",
        "until ((k++ > 2)); do §; done",
        "echo µ | while read ¤; do §; done",
        "while read -r ¤; do §; done <<< µ",
        "¤=$(§)",
        "eval \"¤=$¤\"",
    ],
};
const WORDS: Choices = Choices {
    plain: &[
        "†",
        "†",
        "†",
        "$¤",
        "$¤",
        "$¤",
        "\"$¤\"",
        "\"$¤\"",
        "†$¤",
        "$¤$¤",
        "${¤:-†}",
        "${¤-†}",
        "${¤%.*}",
        "${¤#?}",
        "${¤##*.}",
        "$(echo µ)",
        "\"$(echo µ)\"",
        "$(printf %s µ)",
        "`echo †`",
        "{†,†}",
        "*.txt",
        "$((1 + 2))",
    ],
    odd: &[
        "†${¤:+†}",
        "${¤/a/†}",
        "${¤:1}",
        "${¤[1]}",
        "\"${¤[@]}\"",
        "${!¤}",
        "$1",
        "\"$@\"",
        "†$(false && echo †)",
        "†$(echo † >&2)",
        "$(ls †)",
        "\"$(ls †)\"",
        "$¤‡",
        "$¤‡",
        "\"$¤‡\"",
        "$‡¤",
        "${‡¤}",
        "${¤‡†}",
        "${¤%‡}",
        "‡†",
        "†‡",
        "†‡†‡",
        "{‡‡‡}",
        "{†,‡}",
        "{,†}",
        "$¤{†,†}",
        "$'†\\‡'",
        "$\"†\"",
        "$(echo †‡)",
        "$(echo '\\‡')",
        "$(printf '%s\\n' †‡)",
        "*.none",
        "**/*.txt",
    ],
};
const SIGNS: &[&str] = &[
    "=", "~", "^", "+", "#", "!", "%", "@", ":", "::=", ":h", ":t", ":r", ":u", ":e", ":#", "[1]",
    "[", "]", "{", "}", ".", "..", ",", "-", "*", "?", "(.)", "(e)", "0", "c", "x", "é", "\\ ",
    "''", "\\\n",
];

impl Grammar {
    pub fn script(&self, random: &mut Rng) -> String {
        self.fill("a=†; b=†; c=†; §; §; ¶", random, 2)
    }

    fn fill(&self, template: &str, random: &mut Rng, depth: u32) -> String {
        let mut text = String::new();
        for letter in template.chars() {
            let (choices, depth) = match letter {
                '§' if depth > 0 && random.u8(..3) > 0 => (COMPOUNDS.some(random), depth - 1),
                '§' if random.u8(..5) < 3 => (STATEMENTS.some(random), 0),
                '§' | '¶' => (self.commands, 0),
                '¤' => (&["a", "b", "c"][..], 0),
                'µ' => (WORDS.some(random), 0),
                '‡' => (SIGNS, 0),
                '†' => (self.literals, 0),
                _ => {
                    text.push(letter);
                    continue;
                }
            };
            let choice = one_of(random, choices);
            text.push_str(&self.fill(choice, random, depth));
        }
        text
    }
}
