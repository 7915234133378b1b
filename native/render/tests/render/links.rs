use countersign_render::{LinkError, Target};

use crate::{Fixture, Token, tokens};

impl Fixture {
    /// The value of `attribute` on each link.
    fn attributes(&self, markdown: &str, attribute: &str) -> Vec<String> {
        let opened = |token| {
            if let Token::Open(_, attributes) = token {
                attributes
            } else {
                Vec::new()
            }
        };
        let all = tokens(&self.render(markdown)).into_iter().flat_map(opened);
        all.filter(|(name, _)| name == attribute)
            .map(|(_, value)| value)
            .collect()
    }

    fn targets(&self, markdown: &str) -> Vec<String> {
        self.attributes(markdown, "data-link")
    }

    #[track_caller]
    fn click(&self, markdown: &str) -> Result<Target, LinkError> {
        let targets = self.targets(markdown);
        assert_eq!(targets.len(), 1, "{markdown} has the links {targets:?}");
        self.links.resolve(&targets[0])
    }

    /// `position` is the line, the column and the last line, with 0 for none.
    #[track_caller]
    fn opens(&self, markdown: &str, file: &str, position: [u32; 3]) {
        let [line, column, end_line] =
            position.map(|number| Some(number).filter(|number| *number > 0));
        let expected = Target::File {
            path: self.path(file),
            line,
            column,
            end_line,
        };
        assert_eq!(
            self.click(markdown).map_err(|error| error.to_string()),
            Ok(expected),
            "{markdown}"
        );
    }

    #[track_caller]
    fn refuses(&self, markdown: &str, reason: &str) {
        let given = self.click(markdown).unwrap_err().to_string();
        assert!(given.contains(reason), "{markdown}: {given}");
    }
}

#[test]
fn names_with_spaces_or_in_other_scripts_open() {
    let fixture = Fixture::new(&[
        "docs/My Plan.md",
        "docs/設計.md",
        "C#/a+b.cs",
        "app/(shop)/[id]/page.tsx",
    ]);
    let root = fixture.project.root.display();
    let file_url = format!("[a](file://{root}/docs/My%20Plan.md)");
    let spaced = [
        "[a](docs/My%20Plan.md)",
        "[a](<docs/My Plan.md>)",
        "`docs/My Plan.md`",
        "Read docs/My Plan.md, then go.",
    ];
    for markdown in spaced
        .into_iter()
        .chain([file_url.as_str(), "[a](jb://open?file=docs/My+Plan.md)"])
    {
        fixture.opens(markdown, "docs/My Plan.md", [0; 3]);
    }
    for markdown in [
        "[a](docs/設計.md)",
        "[a](docs/%E8%A8%AD%E8%A8%88.md)",
        "参照：docs/設計.md。",
        "[a](docs/設計.md#概要)",
    ] {
        fixture.opens(markdown, "docs/設計.md", [0; 3]);
    }
    for markdown in [
        "[a](C#/a+b.cs:2)",
        "C#/a+b.cs#L2",
        "[a](jb://open?file=C%23/a+b.cs&line=2)",
    ] {
        fixture.opens(markdown, "C#/a+b.cs", [2, 0, 0]);
    }
    fixture.opens(
        "(see app/(shop)/[id]/page.tsx:4)",
        "app/(shop)/[id]/page.tsx",
        [4, 0, 0],
    );
}

#[test]
fn a_target_is_decoded_once() {
    let fixture = Fixture::new(&["a b.md", "a%20b.md", "c d.md", "100%.md"]);
    fixture.opens("[a](a%20b.md)", "a b.md", [0; 3]);
    fixture.opens("[a](a%2520b.md)", "a%20b.md", [0; 3]);
    fixture.opens("Text is not encoded: a%20b.md", "a%20b.md", [0; 3]);
    fixture.opens("[a](100%.md)", "100%.md", [0; 3]);
    fixture.refuses("[a](c%2520d.md)", "c%20d.md does not exist");
}

#[test]
fn a_position_selects_a_line_a_column_or_a_range() {
    let fixture = Fixture::new(&["src/a.rs", "app/Main.kt", "Makefile"]);
    let positions = [
        (":10", [10, 0, 0]),
        (":10:5", [10, 5, 0]),
        (":10-20", [10, 0, 20]),
        (":10–20", [10, 0, 20]),
        (":20-10", [10, 0, 20]),
        ("#L10", [10, 0, 0]),
        ("#L10-L20", [10, 0, 20]),
        ("#L10C5-L20C2", [10, 5, 20]),
        (":0", [1, 0, 0]),
        (":99999999999", [0; 3]),
    ];
    let root = fixture.project.root.display();
    for (written, position) in positions {
        let forms = [
            "In src/a.rs@.",
            "`./src/a.rs@`",
            "[a](src/a.rs@)",
            "**a.rs@**",
            &format!("file://{root}/src/a.rs@"),
        ];
        for form in forms {
            fixture.opens(&form.replace('@', written), "src/a.rs", position);
        }
    }
    fixture.opens("[a](Main.kt:12:5)", "app/Main.kt", [12, 5, 0]);
    fixture.opens("[a](Makefile:3)", "Makefile", [3, 0, 0]);
    fixture.opens(
        "[a](jb://open?file=src%2Fa.rs&line=7&column=2)",
        "src/a.rs",
        [7, 2, 0],
    );
    fixture.opens(
        &format!("Open jb://open?line=7&file={root}/src/a.rs."),
        "src/a.rs",
        [7, 0, 0],
    );
}

#[test]
fn text_links_the_files_that_exist_and_nothing_else() {
    let fixture = Fixture::new(&[
        "src/a.rs",
        "src/b.rs",
        "pkg/__init__.py",
        "test",
        ".env",
        "~/notes.md",
    ]);
    let cases: &[(&str, &[&str])] = &[
        (
            "src/a.rs, src/gone.rs and \"src/b.rs\".",
            &["src/a.rs", "src/b.rs"],
        ),
        (
            "src/a.rs:3:let x; --file=src/b.rs",
            &["src/a.rs:3", "src/b.rs"],
        ),
        ("请看src/a.rs文件", &["src/a.rs"]),
        ("`rustfmt src/a.rs src/b.rs`", &["src/a.rs", "src/b.rs"]),
        (
            "pkg/__init__.py and ~/notes.md",
            &["pkg/__init__.py", "~/notes.md"],
        ),
        (
            "a test of `test` in `src`, `..`, `./` or src/.",
            &["test", "src/"],
        ),
        (
            "`*.env`, other/src/a.rs, `x/[id]/src/a.rs` and ftp://a.example/src/a.rs",
            &[],
        ),
        ("```\nsrc/a.rs\n```", &[]),
        ("[src/a.rs and `src/a.rs`](src/b.rs)", &["src/b.rs"]),
    ];
    for (markdown, targets) in cases {
        assert_eq!(&fixture.targets(markdown), targets, "{markdown}");
    }
}

#[test]
fn a_folder_opens_without_a_position() {
    let fixture = Fixture::new(&["src/net/a.rs", "src/net b.md"]);
    for markdown in [
        "[a](src/net)",
        "[a](src/net/:3)",
        "`src/net`",
        "Look in src/net/, then go.",
    ] {
        fixture.opens(markdown, "src/net", [0; 3]);
    }
    fixture.opens("Read src/net b.md", "src/net b.md", [0; 3]);
}

#[cfg(unix)]
#[test]
fn a_special_file_does_not_open() {
    let fixture = Fixture::new(&[]);
    let _socket = std::os::unix::net::UnixListener::bind(fixture.path("a.sock")).unwrap();
    fixture.refuses("[a](a.sock)", "is a special file");
}

#[test]
fn a_bare_name_opens_if_it_is_unique() {
    let fixture = Fixture::new(&[
        "a/one.rs",
        "a/mod.rs",
        "b/mod.rs",
        "target/one.rs",
        "node_modules/x/one.rs",
    ]);
    fixture.write(".gitignore", "target\n");
    fixture.write("~/.gitignore", "*\n");
    assert_eq!(fixture.targets("one.rs:2 and mod.rs"), ["a/one.rs:2"]);
    fixture.refuses("[a](mod.rs)", "2 files in the project are named mod.rs");
}

#[test]
fn a_new_file_is_linked_after_a_refresh() {
    let fixture = Fixture::new(&[]);
    assert!(fixture.targets("src/new.rs").is_empty());
    fixture.write("src/new.rs", "");
    fixture.links.refresh();
    assert_eq!(fixture.targets("src/new.rs"), ["src/new.rs"]);
}

#[test]
fn a_refusal_says_why() {
    let fixture = Fixture::new(&["src/a.rs", "../../outside.txt", "../../home2/a.txt"]);
    fixture.refuses("[a](src/gone.rs:3)", "gone.rs does not exist");
    fixture.refuses("[a](#usage)", "names no file");
    fixture.refuses("[a](jb://install?file=src/a.rs)", "jb://open");
    fixture.refuses("[a](http://)", "malformed");
    fixture.refuses("[a](src/a%00.rs)", "cannot open");
    for target in [
        "../../outside.txt",
        "%2e%2e/%2e%2e/outside.txt",
        "~/../home2/a.txt",
        "jb://open?file=../../none",
    ] {
        fixture.refuses(
            &format!("[a]({target})"),
            "outside the project and your home directory",
        );
    }
    for scheme in [
        "javascript",
        "JaVaScRiPt",
        "data",
        "vscode",
        "mailto",
        "smb",
        "ms-msdt",
    ] {
        fixture.refuses(
            &format!("[a]({scheme}://a.example:80)"),
            &format!("{scheme}: links are not opened"),
        );
    }
    assert!(fixture.targets("../../outside.txt").is_empty());
}

#[cfg(unix)]
#[test]
fn the_gate_runs_again_at_the_click() {
    let fixture = Fixture::new(&["a.txt", "../../outside.txt"]);
    let targets = fixture.targets("a.txt");
    assert!(fixture.links.resolve(&targets[0]).is_ok());
    std::fs::remove_file(fixture.path("a.txt")).unwrap();
    std::os::unix::fs::symlink(fixture.path("../../outside.txt"), fixture.path("a.txt")).unwrap();
    assert!(matches!(
        fixture.links.resolve(&targets[0]),
        Err(LinkError::Gate(_))
    ));
}

#[test]
fn a_web_link_carries_its_real_host() {
    let fixture = Fixture::new(&[]);
    let hosts = [
        ("[bank.example](https://other.example/)", "other.example"),
        (
            "<https://bank.example@other.example:8443/>",
            "other.example:8443",
        ),
        ("[a](https://bаnk.example/)", "xn--bnk-6cd.example"),
        (
            r"[a](HTTPS://other.example\\@bank.example/)",
            "other.example",
        ),
    ];
    for (markdown, host) in hosts {
        assert_eq!(fixture.attributes(markdown, "data-host"), [host]);
    }
    assert_eq!(
        fixture.click("[a](<http://a.example:81/a b>)").unwrap(),
        Target::Web("http://a.example:81/a%20b".into())
    );
    assert_eq!(
        fixture.targets("(See https://a.example/A_(b)?c=1&d=2.)"),
        ["https://a.example/A_(b)?c=1&d=2"]
    );
}

#[test]
fn completion_puts_names_before_folders_before_scattered_letters() {
    let fixture = Fixture::new(&[
        "src/Main.rs",
        "main/x.rs",
        "src/domain.rs",
        "my/plain.rs",
        "other.rs",
        ".git/main",
    ]);
    assert_eq!(
        fixture.links.complete("main"),
        ["src/Main.rs", "main/x.rs", "src/domain.rs", "my/plain.rs"]
    );
    assert_eq!(fixture.links.complete("").len(), 5);
}

#[test]
fn an_address_ends_before_wide_punctuation() {
    let fixture = Fixture::new(&["src/a.rs"]);
    for mark in "；：！？。，、（）【】《》「」“”…".chars() {
        assert_eq!(
            fixture.targets(&format!(
                "见https://a.example/設計{mark}再见https://b.example/{mark}src/a.rs"
            )),
            ["https://a.example/設計", "https://b.example/", "src/a.rs"],
            "{mark}"
        );
    }
}

#[test]
fn lines_may_be_named_without_an_l() {
    let fixture = Fixture::new(&["x.rs", "a.md"]);
    fixture.opens("[a](x.rs#10-20)", "x.rs", [10, 0, 20]);
    fixture.opens("See x.rs#7.", "x.rs", [7, 0, 0]);
    fixture.opens("[a](a.md#10-steps)", "a.md", [0; 3]);
}
