//! Notices a model that goes in circles.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::Value;

const WARN_EVERY: u32 = 3;
const INTERRUPT_AT: u32 = 10;
/// Shorter sentences, such as "Let me check.", recur in sound thinking.
const LONG_SENTENCE: usize = 40;

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
struct Streak {
    call: u64,
    result: Option<u64>,
    /// How many calls in a row had this input and this result.
    length: u32,
}

/// The calls of one turn. Each agent has a streak of its own.
#[derive(Default)]
pub struct Runaway {
    streaks: HashMap<Option<String>, Streak>,
    failures: u32,
}

impl Runaway {
    /// Notes a call. True if it would be the third identical one in a row, after identical results.
    pub fn repeats(&mut self, agent: Option<&str>, tool: &str, input: &Value) -> bool {
        let streak = self.streaks.entry(agent.map(str::to_owned)).or_default();
        let call = signature(tool, input);
        if streak.call != call {
            *streak = Streak {
                call,
                ..Streak::default()
            };
        }
        streak.length >= 2
    }

    pub fn ran(&mut self, agent: Option<&str>, tool: &str, input: &Value, response: &Value) {
        let streak = self.streaks.get_mut(&agent.map(str::to_owned));
        let Some(streak) = streak.filter(|streak| streak.call == signature(tool, input)) else {
            return;
        };
        // A repeated Read gets a stub in place of the same text.
        let unchanged = response
            .get("type")
            .is_some_and(|kind| kind == "file_unchanged");
        let result = if unchanged {
            streak.result
        } else {
            Some(without(response, &["durationMs", "durationSeconds"]))
        };
        streak.length = if streak.result == result {
            streak.length + 1
        } else {
            1
        };
        streak.result = result;
    }

    /// Counts a call's result. A refusal is neither a failure nor a success.
    /// Gives a warning if one is due, with whether the turn is to be stopped.
    pub fn resulted(&mut self, failed: bool) -> Option<(String, bool)> {
        let count = if failed { self.failures + 1 } else { 0 };
        self.failures = count % INTERRUPT_AT;
        let stops = count == INTERRUPT_AT;
        let so = if stops {
            ", so the turn was stopped"
        } else {
            ""
        };
        (stops || failed && count.is_multiple_of(WARN_EVERY))
            .then(|| (format!("{count} calls in a row have failed{so}."), stops))
    }
}

/// The model's label for a call is no part of what it does.
fn signature(tool: &str, input: &Value) -> u64 {
    let label = (tool == "Bash").then_some("description");
    digest((tool, without(input, label.as_slice())))
}

fn without(value: &Value, ignored: &[&str]) -> u64 {
    let counts = |(key, _): &(&String, _)| !ignored.contains(&key.as_str());
    match value.as_object() {
        Some(fields) => digest(Vec::from_iter(fields.iter().filter(counts))),
        None => digest(value),
    }
}

/// The sentences of one block of thinking.
#[derive(Default)]
pub struct Echoes {
    sentence: String,
    counts: HashMap<u64, u8>,
    reported: bool,
}

impl Echoes {
    /// True once: when a long sentence has come for the third time.
    pub fn push(&mut self, delta: &str) -> bool {
        for letter in delta.chars() {
            if !matches!(letter, '.' | '!' | '?' | '\n' | '。') {
                self.sentence.push(letter);
                continue;
            }
            let sentence = std::mem::take(&mut self.sentence);
            // Lines of code repeat for good reasons.
            let is_prose =
                !sentence.trim_end().ends_with([';', '{', '}', ',', ')']) || letter != '\n';
            if sentence.trim().len() >= LONG_SENTENCE && is_prose {
                let count = self.counts.entry(digest(sentence.trim())).or_default();
                *count = count.saturating_add(1);
                if *count >= 3 && !std::mem::replace(&mut self.reported, true) {
                    return true;
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Which of the calls, each a command and its result, count as a loop.
    fn loops(calls: &[(&str, &str)]) -> Vec<usize> {
        let mut runaway = Runaway::default();
        let repeats = |(index, (command, result)): &(usize, &(&str, &str))| {
            let input = json!({ "command": command, "description": format!("try {index}") });
            let repeats = runaway.repeats(None, "Bash", &input);
            runaway.repeats(Some("other agent"), "Read", &json!({}));
            runaway.ran(None, "Bash", &input, &json!(result));
            repeats
        };
        calls
            .iter()
            .enumerate()
            .filter(repeats)
            .map(|(index, _)| index)
            .collect()
    }

    #[test]
    fn a_loop_needs_identical_calls_and_results() {
        assert_eq!(loops(&[("ls", "a"); 4]), [2, 3]);
        assert_eq!(
            loops(&[("ls", "a"), ("ls", "b"), ("ls", "b"), ("ls", "b")]),
            [3]
        );
        assert!(
            loops(&[
                ("ls", "a"),
                ("ls", "a"),
                ("pwd", "a"),
                ("ls", "a"),
                ("ls", "a")
            ])
            .is_empty()
        );
    }

    #[test]
    fn failures_warn_at_every_third_and_interrupt_at_the_tenth() {
        let mut runaway = Runaway::default();
        let results = [true, true, false].into_iter().chain([true; 10]);
        let alarms: Vec<_> = results
            .filter_map(|failed| runaway.resulted(failed))
            .collect();
        let warning = |count| (format!("{count} calls in a row have failed."), false);
        let stop = "10 calls in a row have failed, so the turn was stopped.";
        assert_eq!(
            alarms,
            [warning(3), warning(6), warning(9), (stop.to_owned(), true)]
        );
    }

    #[test]
    fn only_a_long_sentence_three_times_is_an_echo() {
        let count = |text: String| {
            let mut echoes = Echoes::default();
            text.chars()
                .filter(|letter| echoes.push(&letter.to_string()))
                .count()
        };
        let sentence = "I should look at the configuration file once more. ";
        assert_eq!(
            [
                count(sentence.repeat(2)),
                count(sentence.repeat(3)),
                count(sentence.repeat(9))
            ],
            [0, 1, 1]
        );
        assert_eq!(count("Let me check. ".repeat(9)), 0);
        assert_eq!(
            count("let configuration = read_configuration_from(the_file);\n".repeat(9)),
            0
        );
    }
}
