//! Which values are learned, and from where.

use crate::{Scene, VALUE, private_key, random};

#[test]
fn a_value_is_learned_from_each_kind_of_file() {
    for (file, text, key) in [
        (
            ".env",
            "export DB_PASSWORD='§' # the real one",
            "DB_PASSWORD",
        ),
        (".env", "\u{feff}A=1\r\nAPI_TOKEN=§\r\n", "API_TOKEN"),
        (".env", "# OLD_TOKEN=§", "OLD_TOKEN"),
        (".env", "API_TOKEN=`§`", "API_TOKEN"),
        (".env", "API_TOKEN=§#old", "API_TOKEN"),
        (".env", "DBPASS=§", "DBPASS"),
        (".env", "TLS_SECRET=§", "TLS_SECRET"),
        ("ignored/a.yaml", "imagePullSecret: §", "imagePullSecret"),
        (".env", "DSN=me:§@tcp(db:3306)/a", "DSN"),
        (".env", "DB=jdbc:oracle:thin:me/§@db:1521/a", "DB"),
        (".envrc", "export API_TOKEN=§;", "API_TOKEN"),
        (".envrc", "export API_TOKEN=§ B=1", "API_TOKEN"),
        (".envrc", "export API_TOKEN=\"§\" && true", "API_TOKEN"),
        (".envrc", "export API_TOKEN=${API_TOKEN:-§}", "API_TOKEN"),
        ("a.yaml", "password: ${DB_PASSWORD:§}", "password"),
        ("a.ini", "password = § ; mine", "password"),
        ("a.tfvars", "password = \"§\" // mine", "password"),
        ("translation-service/a.yaml", "password: §", "password"),
        (".env", "A=\"open\nAPI_TOKEN=\"§\"\n", "API_TOKEN"),
        (
            ".env",
            "MONGODB_URI=mongodb://app:§@db.test/a",
            "MONGODB_URI",
        ),
        (".env", "DB=Server=a;User Id=b;Password=§;", "DB"),
        (".envrc", "use nix\nexport STRIPE_KEY=§", "STRIPE_KEY"),
        (
            "ignored/application.properties",
            "spring.mail.password : §",
            "spring.mail.password",
        ),
        ("app.properties", "db.password §", "db.password"),
        (
            "app.properties",
            "url=jdbc:mysql://h/a?user=b&password=§&ssl=1",
            "url",
        ),
        ("a/b/setup.cfg", "[mail]\npass = §", "mail.pass"),
        (
            "a.json",
            "{ // mine\n\"db\": [{\"clientSecret\": \"§\"}],}",
            "db.0.clientSecret",
        ),
        ("a.json", "{\"password\": \"§\", \"half", "password"),
        (
            ".mcp.json",
            r#"{"args": ["x", "--api-key", "§"]}"#,
            "args.--api-key",
        ),
        (
            ".mcp.json",
            r#"{"headers": {"Authorization": "Bearer §"}}"#,
            "headers.Authorization",
        ),
        ("a.yaml", "é: é\napi:\n  key: §\n", "api.key"),
        (
            "a.yaml",
            "env:\n- name: DB_PASSWORD\n  value: \"§\"\n",
            "env.DB_PASSWORD",
        ),
        (
            "a.yaml",
            "{{- if .A }}\npassword: §\n{{- end }}\n",
            "password",
        ),
        ("a.yaml", "a: 1\n# password: §\n", "password"),
        ("a.yaml", "token: |\n  §\n", "token"),
        (
            "compose.yml",
            "environment:\n  - DB_PASSWORD=§\n",
            "DB_PASSWORD",
        ),
        ("a.toml", "[registry]\ntoken = '§'", "registry.token"),
        (
            "a.xml",
            "<a><server><password>\n §\n</password></server></a>",
            "a.server.password",
        ),
        ("a.xml", "<a><!-- <token>§</token> --></a>", "a.token"),
        (
            "Web.config",
            r#"<a><add key="ApiKey" value="§"/></a>"#,
            "a.add.ApiKey",
        ),
        (
            "strings.xml",
            r#"<r><string name="api_key">§</string></r>"#,
            "r.string.api_key",
        ),
        ("prod.tfvars", "db_password = \"§\"", "db_password"),
        (
            ".env",
            r#"CONFIG={"db": {"password": "§"}}"#,
            "CONFIG.db.password",
        ),
        (
            "map.yaml",
            "app.yaml: |\n  a: 1\n  token: §\n",
            "app.yaml.token",
        ),
        ("master.key", "§\n", "master.key"),
        ("db/password.txt", "§\n", "password.txt"),
        ("run/api_token", "§", "api_token"),
        ("ignored/env.sh", "set -e\nexport A_TOKEN=§\n", "A_TOKEN"),
        ("ignored/env.bat", "@echo off\r\nset A_TOKEN=§", "A_TOKEN"),
        ("ignored/local_settings.py", "SECRET = '§'", "SECRET"),
        ("ignored/run.sh", "PGPASSWORD=§ psql -h db", "PGPASSWORD"),
        ("ignored/run.sh", "A_TOKEN='§' \\\n npm start", "A_TOKEN"),
        ("ignored/run.sh", "docker run -e A_TOKEN=§ a", "A_TOKEN"),
        ("ignored/run.sh", "mysql --password=§ db", "password"),
        ("ignored/run.sh", "tool -v --api-key § db", "api-key"),
        ("ignored/run.sh", "  local token=§", "token"),
        ("~/.zshrc", "alias db=\"A_TOKEN=§ psql\"", "A_TOKEN"),
        ("~/.config/fish/config.fish", "set -gx A_TOKEN §", "A_TOKEN"),
        ("~/.Renviron", "A_TOKEN=§", "A_TOKEN"),
        ("ignored/env.bat", "@SET \"A_TOKEN=§\"\r\n", "A_TOKEN"),
        ("ignored/env.bat", "setx A_TOKEN §\r\n", "A_TOKEN"),
        ("ignored/local.mk", "A_TOKEN := \"§\"", "A_TOKEN"),
        ("hosts.ini", "web user=a a_password=§ b=1", "a_password"),
        ("redis.conf", "port 1\nrequirepass §\n", "requirepass"),
        ("a.tfvars", "db = { a = 1, password = \"§\" }", "password"),
        ("ignored/config.py", "API_KEY: str = \"§\"", "API_KEY"),
        ("ignored/config.py", "environ['API_KEY'] = '§'", "API_KEY"),
        (
            "ignored/settings/dev.py",
            "A = {'B': 'c', 'TOKEN': '§'}",
            "TOKEN",
        ),
        (
            "ignored/wp-config.php",
            "define( 'A_TOKEN', '§' );",
            "A_TOKEN",
        ),
        ("ignored/db.local.php", "return ['token' => '§'];", "token"),
        (
            "ignored/config.js",
            "export default { token: `§` };",
            "token",
        ),
        ("ignored/secrets.h", "#define WIFI_PASS \"§\"", "WIFI_PASS"),
        ("ignored/secrets.h", "char password[] = \"§\";", "password"),
        ("ignored/dev.secret.exs", "config :a, token: \"§\"", "token"),
        ("messages-service.local.yml", "password: §", "password"),
        ("lang/config.local.json", "{\"token\": \"§\"}", "token"),
        ("a.yml", "command: redis --requirepass § -v", "command"),
        (
            ".git/config",
            "[remote \"a\"]\n\turl = https://me:§@git.test/a",
            "remote.a.url",
        ),
        (
            "~/.netrc",
            "machine a.test login me password §",
            "a.test.password",
        ),
        ("~/.pgpass", "h:5432:a:me:§", "h.5432.a.me.password"),
        ("~/.npmrc", "//r.test/:_authToken=§", "r.test._authToken"),
        (
            "~/.aws/credentials",
            "[a]\naws_secret_access_key = §",
            "a.aws_secret_access_key",
        ),
        (
            "~/.git-credentials",
            "https://me:§@git.test",
            "git-credentials",
        ),
        (
            "~/.kube/config",
            "users:\n- user:\n    token: §",
            "users.0.user.token",
        ),
        (
            "~/.claude/settings.json",
            r#"{"env": {"MY_TOKEN": "§"}}"#,
            "env.MY_TOKEN",
        ),
    ] {
        let scene = Scene::new();
        scene.write(file, text.replace('§', VALUE));
        assert_eq!(
            scene.mask(&format!("got {VALUE}.")),
            format!("got «{key}»."),
            "{file}: {text}"
        );
    }
}

#[test]
fn a_value_is_learned_as_programs_read_it() {
    let wide: Vec<u8> = "\u{feff}TOKEN=dummy-wide-1\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let (long, key) = (random(32), private_key());
    let scene = Scene::with(&[
        ("MONGODB_URI", "mongodb://a:dummy%40env1@h/a"),
        ("MY_PASSWORD", "sunflower"),
    ]);
    scene.write(".env.wide", wide);
    scene.write(
        ".env",
        format!("OTHER={long}\nA_PASSWORD=\"Dummy words with spaces\"\nKEY=\"{key}\""),
    );
    scene.write("a.json", r#"{"password": "dummy\"quote-1"}"#);
    scene.write("a.properties", "password=dummy\\:colon-\\\n  1\n");
    scene.write("a.xml", "<password>dummy&amp;entity-1</password>");
    scene.write(
        "a.yaml",
        "kind: Secret\ndata:\n  a: ZHVtbXktYmFzZTY0LXZhbHVlLTE=\n",
    );
    for value in [
        "dummy-wide-1",
        &long,
        "Dummy words with spaces",
        key.lines().nth(2).unwrap(),
        "dummy\"quote-1",
        "dummy:colon-1",
        "dummy&entity-1",
        "dummy-base64-value-1",
        "dummy@env1",
        "sunflower",
    ] {
        assert!(scene.mask(value).starts_with('«'), "{value}");
    }
    assert_eq!(scene.mask("sunflowers"), "sunflowers");
}

#[test]
fn a_name_beside_a_secrets_word_is_not_learned() {
    for (file, text, name) in [
        (".env", "TOKEN_ENCODING=§", "cl100k_base"),
        (".env", "SSH_KEY=§", "id_ed25519"),
        (".env", "PASSWORD_ENCODER=§", "pbkdf2_sha256"),
        (".env", "PASSWORD_RESET_ROUTE=§", "auth/v1/reset-password"),
        (".env", "AUTH_PROVIDERS=§", "google,oauth2,github"),
        ("a.json", "{\"colorToken\": \"§\"}", "gray-100"),
        ("a.yaml", "imagePullSecret: §", "regcred-v2"),
        ("ignored/run.sh", "kubectl get secret §", "web-tls-2024"),
        ("ignored/run.sh", "PASSWORD=$(§ show)", "pass2-tool"),
        (
            "ignored/config.js",
            "need = ['A_TOKEN', '§']",
            "S3_BUCKET_2",
        ),
        ("ignored/config.js", "token = §", "readToken2"),
        (
            "ignored/lang/fr.json",
            "{\"password\": \"§\"}",
            "mot de passe",
        ),
        ("config.js", "token = '§'", VALUE),
    ] {
        let scene = Scene::new();
        scene.write(file, text.replace('§', name));
        assert_eq!(scene.mask(name), name, "{file}: {text}");
    }
}

#[test]
fn a_generated_key_is_no_template_or_path() {
    for value in ["dummy-k$(x9^a)b#2=q!w", "dummy+7%(r)t_y*u", "/Dummy7x2Kq9w"] {
        let scene = Scene::new();
        scene.write(".env", format!("SECRET_KEY='{value}'"));
        assert_eq!(scene.mask(value), "«SECRET_KEY»");
    }
}

#[test]
fn what_cannot_wait_knows_the_top_of_the_project_first() {
    let scene = Scene::new();
    scene.write(".env", "A_TOKEN=dummy-first-1");
    for folder in 0..100 {
        scene.write(&format!("{folder}/a.txt"), "");
    }
    scene.write("0/deep/.env", "B_TOKEN=dummy-other-2");
    let mask = || crate::plain(&scene.secrets.mask_at_once("dummy-first-1 dummy-other-2"));
    assert_eq!(mask(), "«A_TOKEN» dummy-other-2");
    scene.secrets.refresh();
    assert_eq!(mask(), "«A_TOKEN» «B_TOKEN»");
}

#[test]
fn what_is_no_secret_stays() {
    for (file, text) in [
        (
            ".env",
            "AUTH_DOMAIN=shop-dev1.auth.test\nAUTH_MODE=oauth2-proxy\nTOKEN_MODEL=cl100k_base\nDB_PASSWORD=database",
        ),
        (
            "a.yaml",
            "a_token: ${env:A_TOKEN_2}\nb_token: ${B:?missing-b2}\npassword: ${C:-postgres}\nc_token: v1-$(cat a1)\nd_password: 8-character minimum",
        ),
        (
            ".env",
            "DB_PASSWORD=postgres\nA_TOKEN=changeme\nB_TOKEN=${OTHER_TOKEN}\nC_TOKEN=<your token>",
        ),
        (
            ".env",
            "JWT_SECRET=your-secret-key-here\nAPI_URL=http://localhost:3000/v1\nTOKEN_TTL=86400000",
        ),
        (
            ".env",
            "DB_PASSWORD=webshop-api\nPRIVATE_KEY=./certs/dev.pem\nMODEL=claude-3-5-sonnet-20241022",
        ),
        (
            ".env",
            "DB_USER=inventory\nDB_PASSWORD=inventory\nURL=postgres://inventory:inventory@db/a",
        ),
        (".env.example", "API_TOKEN=abc123def456ghi"),
        (
            "de.json",
            r#"{"password": "Passwort", "newPassword": "Enter your password", "token": "Zugangsschlüssel"}"#,
        ),
        ("ignored/locales/fi.json", r#"{"password": "salasana-2fa"}"#),
        (
            "ignored/cache.json",
            r#"{"token": "Identifier", "password": "Wachtwoord"}"#,
        ),
        (
            "package.json",
            r#"{"dependencies": {"jsonwebtoken": "^9.0.2-beta1", "registry-auth-token": "5.0.2-rc1"}}"#,
        ),
        (
            "values.yaml",
            "auth:\n  existingSecret: db-v2-auth\n  secretName: tls-2024\n  passwordKey: postgres-password",
        ),
        (
            "api.yaml",
            "properties:\n  password:\n    example: hunter2hunter2",
        ),
        ("ci.yml", "env:\n  TOKEN: ${{ secrets.NPM_TOKEN2 }}"),
        (
            "compose.yml",
            "env:\n- DB_PASSWORD=${DB_PASSWORD:?Variable not set}\n- A_TOKEN=$(vault2token get a)\nrun: a --password interactively",
        ),
        ("token.txt", "Identifier\n"),
        ("deploy.sh", "export A_TOKEN=dummy-in-code-1"),
        ("ignored/settings.py", "token = settings.oauth2_token"),
        ("main.py", "password = \"dummy-in-code-1\""),
    ] {
        let scene = Scene::new();
        scene.write(file, text);
        assert_eq!(scene.mask(text), text, "{file}");
    }
}

#[test]
fn a_short_password_is_hidden_only_after_its_key() {
    let scene = Scene::new();
    scene.write(".env", "DB_PASSWORD=otter\n");
    assert_eq!(
        scene.mask("1:DB_PASSWORD=otter\nan otter"),
        "1:DB_PASSWORD=«DB_PASSWORD»\nan otter"
    );
}

#[test]
fn files_are_followed_as_they_come_change_and_go() {
    let scene = Scene::new();
    let text = "dummy-first-1 dummy-other-2 sunflower";
    assert_eq!(scene.mask(text), text);
    let file = scene.write("api/deep/.env.local", "A_TOKEN=dummy-first-1");
    assert_eq!(scene.mask(text), "«A_TOKEN» dummy-other-2 sunflower");
    scene.write("api/deep/.env.local", "B_TOKEN=dummy-other-2");
    scene.write("conf/a.ini", "password = sunflower");
    assert_eq!(scene.mask(text), "«A_TOKEN» «B_TOKEN» sunflower");
    assert_eq!(scene.secrets.private_files(), std::slice::from_ref(&file));
    std::fs::remove_file(file).unwrap();
    scene.write(".gitignore", "*.ini");
    assert_eq!(scene.mask(text), "«A_TOKEN» «B_TOKEN» «password»");
}

#[test]
fn a_file_outside_the_project_is_learned_once_it_is_named() {
    let scene = Scene::new();
    let file = scene.write("~/other/.env", format!("A_TOKEN={VALUE}"));
    assert_eq!(scene.mask(VALUE), VALUE);
    scene.secrets.follow(&file);
    assert_eq!(scene.mask(VALUE), "«A_TOKEN»");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_not_read() {
    let scene = Scene::new();
    let pipe = scene.project.root.join(".env");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(scene.mask("a"), "a");
    assert!(!scene.secrets.understands(&pipe));
}
