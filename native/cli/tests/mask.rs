#![cfg(test)]

use std::{fs, process::Command};

#[test]
fn mask_hides_the_secrets_of_the_project_and_copies_the_rest() {
    let home = tempfile::tempdir().unwrap();
    let (project, stdin) = (home.path().join("project"), home.path().join("stdin"));
    fs::create_dir(&project).unwrap();
    fs::write(
        project.join("keystore.properties"),
        "storePassword=sunflower",
    )
    .unwrap();
    fs::write(&stdin, b"\xff\0 with sunflower\r\nsun").unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_countersign"))
        .args(["mask", "--project"])
        .arg(project)
        .env_remove("COUNTERSIGN_HOME")
        .envs(
            ["HOME", "USERPROFILE", "XDG_DATA_HOME", "LOCALAPPDATA"]
                .map(|name| (name, home.path())),
        )
        .stdin(fs::File::open(stdin).unwrap())
        .output()
        .unwrap();
    assert!(output.status.success());
    let rest = output
        .stdout
        .strip_prefix(b"\xff\0 with HIDDEN-storePassword-");
    assert_eq!(rest.unwrap().get(10..).unwrap(), b"\r\nsun");
}
