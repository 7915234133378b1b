use crate::{Scene, VALUE, plain, private_key, random};

#[test]
fn a_stand_in_keeps_keys_and_plainly_harmless_values() {
    let odd = random(12);
    for (file, text, expected) in [
        (
            ".env",
            format!(
                "PORT=3000\nAPI_URL=http://localhost:8080/v1\nDB=postgres://me:otter@db/a\nA_TOKEN='{VALUE}'\nPIN_PASSWORD=abc\nODD={odd}\nHOST=https://{odd}.test/a\nDB_PASSWORD=postgres\n# was {odd}\n"
            ),
            "PORT=3000\nAPI_URL=http://localhost:8080/v1\nDB=postgres://me:«DB»@db/a\nA_TOKEN='«A_TOKEN»'\nPIN_PASSWORD=«PIN_PASSWORD»\nODD=«ODD»\nHOST=https://«HOST».test/a\nDB_PASSWORD=postgres\n# was «comment»\n",
        ),
        (
            ".env",
            format!("SORT_KEY=name\nSTRIPE_KEY=four-words-in-a-row\nA_TOKEN={VALUE}\n"),
            "SORT_KEY=name\nSTRIPE_KEY=«STRIPE_KEY»\nA_TOKEN=«A_TOKEN»\n",
        ),
        (
            "secrets.json",
            r#"{"debug": true, "password": 4711, "a": {"token": "otter"}}"#.into(),
            r#"{"debug": true, "password": "«password»", "a": {"token": "«a.token»"}}"#,
        ),
        (
            "secrets.yaml",
            format!("name: shop\ntoken: |\n  {VALUE}\nb: 1\n"),
            "name: shop\ntoken: |\n  «token»\nb: 1\n",
        ),
        (
            "a.xml",
            format!("<s><id>central</id><password>{VALUE}</password></s>"),
            "<s><id>central</id><password>«s.password»</password></s>",
        ),
    ] {
        let scene = Scene::new();
        let path = scene.write(file, &text);
        assert!(scene.secrets.holds_secret(&path) && scene.secrets.understands(&path));
        assert_eq!(
            plain(&scene.secrets.stand_in(&path, &text).unwrap()),
            expected
        );
    }
}

#[test]
fn what_cannot_be_parsed_has_none() {
    let scene = Scene::new();
    for (file, text) in [
        ("a.key", private_key()),
        ("secrets.json", "{\"a\": ".into()),
        (".env", format!("A=1\n{}", random(30))),
    ] {
        assert_eq!(scene.secrets.stand_in(file.as_ref(), &text), None, "{file}");
    }
}

#[test]
fn settings_say_which_of_their_values_are_secret() {
    let scene = Scene::new();
    let text = "cafile=/etc/ca.pem\n//r.test/:_authToken=abc\n//s.test/:_authToken=${TOKEN}\n";
    let settings = scene.secrets.settings_in(".npmrc".as_ref(), text).unwrap();
    let found: Vec<_> = settings
        .iter()
        .map(|it| (text.get(it.span.clone()).unwrap(), it.is_secret))
        .collect();
    assert_eq!(
        found,
        [("/etc/ca.pem", false), ("abc", true), ("${TOKEN}", false)]
    );
    assert!(
        !scene
            .secrets
            .holds_secret(&scene.write(".env", "PORT=3000\nDB_PASSWORD=postgres"))
    );
}
