use crate::{Fixture, text_of};

#[track_caller]
fn check(markdown: &str, expected: &str) {
    assert_eq!(
        Fixture::new(&[])
            .render(markdown)
            .replace(">\n", ">")
            .replace("\n<ul", "<ul"),
        expected
    );
}

#[test]
fn only_two_tildes_strike() {
    check(
        "copy ~/a to ~/b, ~~old~~",
        "<p>copy ~/a to ~/b, <del>old</del></p>",
    );
    check("~a~ and ~*b*~", "<p>~a~ and ~<em>b</em>~</p>");
}

#[test]
fn what_programmers_write_shows_every_character() {
    let fixture = Fixture::new(&[]);
    let texts = [
        "Vec<String> from <input>",
        "vector<std::string>, <std::io::Error> and Box<Item:Clone>",
        "<T as Trait>::f, a < b > c, x <!-- note --> y, <?php ?>",
        "<script>alert(1)</script>",
        "<div class=\"card\">\n<button>Allow</button>\n</div>",
        "<!-- only a comment -->",
        "<textarea>\nnever closed",
        "pkg/__init__.py, __main__.py, self.__dict__ and __init__()",
        r"D:\p\.git\_x and \\wsl$\Ubuntu\.cache",
        "about ~5 to ~10, HEAD~1..HEAD~2, $a and $b",
    ];
    for text in texts {
        assert_eq!(text_of(&fixture.render(text)).trim_end(), text);
    }
}

#[test]
fn raw_html_keeps_its_lines() {
    check(
        "<div>\nhello\n</div>\n\n*a*",
        "<p>&lt;div&gt;<br>hello<br>&lt;/div&gt;</p><p><em>a</em></p>",
    );
}

#[test]
fn a_table_carries_its_alignment_in_classes() {
    check(
        "| a | b |\n|---|--:|\n| 1 | 2 |",
        "<table><thead><tr><th>a</th><th class=\"right\">b</th></tr></thead>\
         <tbody><tr><td>1</td><td class=\"right\">2</td></tr></tbody></table>",
    );
}

#[test]
fn a_task_is_a_class_and_not_an_input() {
    check(
        "- [ ] a\n  - [x] b\n- c",
        r#"<ul><li class="task">a<ul><li class="task done">b</li></ul></li><li>c</li></ul>"#,
    );
    check(
        "3. [x] a\n\n4. b",
        r#"<ol start="3"><li class="task done"><p>a</p></li><li><p>b</p></li></ol>"#,
    );
}

#[test]
fn a_fence_names_only_its_language() {
    for info in [
        "c++",
        "c++,ignore",
        "c++ card",
        "c++:src/a.cc",
        "c++\" id=\"a",
    ] {
        check(
            &format!("```{info}\na<b\n```"),
            "<pre><code class=\"language-c++\">a&lt;b\n</code></pre>",
        );
    }
}

#[test]
fn an_image_is_only_a_link() {
    check(
        "![a *b*](https://a.example/i)",
        r#"<p><a data-link="https://a.example/i" data-host="a.example">a <em>b</em></a></p>"#,
    );
    check("![](i.png)", r#"<p><a data-link="i.png">i.png</a></p>"#);
    check(
        "[![badge](i.png) b](a.md)",
        r#"<p><a data-link="a.md">badge b</a></p>"#,
    );
}

#[test]
fn deep_nesting_is_flattened_and_keeps_its_text() {
    let fixture = Fixture::new(&[]);
    for markdown in [
        "> ".repeat(20_000) + "deep",
        "- ".repeat(2_000) + "deep",
        format!("{0}deep{0}", "*".repeat(9_000)),
    ] {
        let html = fixture.render(&markdown);
        assert_eq!(text_of(&html).trim(), "deep");
        assert!(html.matches("</").count() < 100);
    }
}

#[test]
fn emphasis_needs_no_space_in_chinese_japanese_or_korean() {
    for (markdown, expected) in [
        (
            "**注意：**这会删除数据",
            "<strong>注意：</strong>这会删除数据",
        ),
        (
            "これは**「重要」**です",
            "これは<strong>「重要」</strong>です",
        ),
        ("**강조(괄호)**를", "<strong>강조(괄호)</strong>를"),
        ("**注意：**API", "<strong>注意：</strong>API"),
        ("用**`a*中`**来", "用<strong><code>a*中</code></strong>来"),
        (
            "*甲*，*乙。*丙~~丁。~~戊",
            "<em>甲</em>，<em>乙。</em>丙<del>丁。</del>戊",
        ),
        (r"中\*文：\*字", "中*文：*字"),
        ("**Note:**this 中", "**Note:**this 中"),
    ] {
        check(markdown, &format!("<p>{expected}</p>"));
    }
    check("```\n(*中)\n```", "<pre><code>(*中)\n</code></pre>");
}

#[test]
fn local_output_keeps_its_lines_and_columns() {
    let output = |text, expected| check(&countersign_render::keeping_lines(text), expected);
    output("one `a`\ntwo", "<p>one <code>a</code><br>two</p>");
    output(
        "Cost:   $1\n  x ```",
        "<pre><code>Cost:   $1\n  x ```\n</code></pre>",
    );
    output("## A\nb  c\nd", "<h2>A</h2><p>b  c<br>d</p>");
}
