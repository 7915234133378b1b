//! Generated files of settings are read, edited and rewritten through masks.

use countersign_secrets::placeholders;
use fastrand::Rng;

use crate::Scene;

/// A file's name, its first and last line, and a line with a key and a value. Lines can stand in any order.
const FORMATS: [(&str, &str, &str, &str); 8] = [
    (".env", "", "", "KEY='VALUE'"),
    (".env.local", "# mine", "", "export KEY=\"VALUE\" # note"),
    ("ignored/a.properties", "", "", "app.KEY = VALUE"),
    ("ignored/a.ini", "[app]", "", "KEY = VALUE"),
    ("secrets.json", "{", "\"end\": 1 }", "  \"KEY\": \"VALUE\","),
    ("ignored/a.yaml", "app:", "  end: 1", "  KEY: 'VALUE'"),
    ("ignored/a.toml", "[app]", "", "KEY = \"VALUE\""),
    ("ignored/a.xml", "<app>", "</app>", "  <KEY>VALUE</KEY>"),
];

#[derive(Clone)]
struct Line {
    key: String,
    /// What the value is in the file, and what the model sees of it.
    real: String,
    seen: String,
}

fn secret(random: &mut Rng) -> String {
    let letters: Vec<char> = "abcdefXYZ0123456789-_+=!^*é".chars().collect();
    let body: String = (0..random.usize(6..30))
        .map(|_| random.choice(&letters).unwrap())
        .collect();
    format!("d7{body}k")
}

#[test]
fn no_secret_is_lost_changed_or_moved_and_no_placeholder_is_written() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..64 {
        let (random, scene) = (&mut Rng::with_seed(seed), Scene::new());
        let (name, first, last, pattern) = FORMATS[seed as usize % FORMATS.len()];
        let ending = if random.bool() { "\n" } else { "\r\n" };
        let file = |lines: &[Line], value: fn(&Line) -> &String| {
            let lines = lines
                .iter()
                .map(|it| pattern.replace("KEY", &it.key).replace("VALUE", value(it)));
            let all: Vec<_> = [first.to_owned()]
                .into_iter()
                .chain(lines)
                .chain([last.to_owned()])
                .collect();
            all.join(ending)
        };
        let (shared, mut secrets) = (secret(random), Vec::new());
        let mut lines: Vec<_> = (0..random.usize(2..7))
            .map(|index| {
                let own = if random.u8(..4) == 0 {
                    shared.clone()
                } else {
                    secret(random)
                };
                let (key, real) = match random.u8(..4) {
                    0 if index > 0 => {
                        return Line {
                            key: format!("cache{index}"),
                            real: "off".into(),
                            seen: String::new(),
                        };
                    }
                    1 => (
                        format!("db{index}_url"),
                        format!("postgres://me:{own}@db/a"),
                    ),
                    _ => (format!("s{index}_password"), own.clone()),
                };
                secrets.push(own);
                Line {
                    key,
                    real,
                    seen: String::new(),
                }
            })
            .collect();
        for round in 0..6 {
            let current = file(&lines, |line| &line.real);
            let path = scene.write(name, &current);
            lines
                .iter_mut()
                .for_each(|line| line.seen = scene.secrets.mask(&line.real));
            let read = scene.secrets.mask(&current);
            assert_eq!(read, file(&lines, |line| &line.seen), "seed {seed}");
            assert!(
                secrets.iter().all(|secret| !read.contains(secret)),
                "seed {seed}: {read}"
            );

            let mut edited = lines.clone();
            let (one, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
            let is_masked = |line: &Line| line.seen != line.real;
            let moves_a_secret = match random.u8(..7) {
                0 => {
                    random.shuffle(&mut edited);
                    false
                }
                1 => {
                    edited.insert(
                        one,
                        Line {
                            key: format!("new{round}"),
                            real: "on".into(),
                            seen: "on".into(),
                        },
                    );
                    false
                }
                2 if lines.len() > 1 => {
                    edited.remove(one);
                    false
                }
                3 => {
                    edited[one].key = format!("public{round}");
                    is_masked(&lines[one])
                }
                4 => {
                    edited[one] = Line {
                        key: lines[one].key.clone(),
                        ..lines[other].clone()
                    };
                    is_masked(&lines[other]) && lines[one].real != lines[other].real
                }
                5 => {
                    edited.push(Line {
                        key: format!("copy{round}"),
                        ..lines[one].clone()
                    });
                    is_masked(&lines[one])
                }
                _ => {
                    if is_masked(&lines[one]) {
                        edited[one].seen.push_str(".test");
                    }
                    is_masked(&lines[one])
                }
            };
            let proposed = file(&edited, |line| &line.seen);
            match scene.secrets.restore(&path, &current, &proposed) {
                Ok(written) => {
                    assert!(!moves_a_secret, "seed {seed}: {read}\n{proposed}");
                    assert_eq!(written, file(&edited, |line| &line.real), "seed {seed}");
                    assert_eq!(placeholders(written.as_bytes()).count(), 0);
                    (lines, accepted) = (edited, accepted + 1);
                }
                Err(_) => {
                    assert!(moves_a_secret, "seed {seed}: {read}\n{proposed}");
                    refused += 1;
                }
            }
        }
    }
    assert!(accepted > 100 && refused > 60, "{accepted} and {refused}");
}
