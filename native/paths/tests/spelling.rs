#![cfg(test)]

use countersign_paths::spelling::{Root, Spelling, locate};

#[test]
fn each_spelling_is_read_to_one_form() {
    let cases = [
        ("a/./b//c/../d", "a/b/d"),
        ("../../a", "../../a"),
        ("/a/../../b", "/b"),
        (r"a\b", r"a\b"),
        ("a:12", "a:12"),
        ("//usr/bin", "/usr/bin"),
        ("d:", r"D:\"),
        (r"d:\p/..\q", r"D:\q"),
        ("/D:/p", r"D:\p"),
        (r"\\?\D:\p", r"D:\p"),
        (r"\\.\D:\p", r"D:\p"),
        (r"\\files\share\..\..\a", r"\\files\share\a"),
        (r"\\?\unc\files\share\a", r"\\files\share\a"),
        ("//wsl$/Ubuntu/home", r"\\wsl$\Ubuntu\home"),
        (r"\\.\pipe\a", r"\\.\pipe\a"),
    ];
    for (written, read) in cases {
        assert_eq!(Spelling::parse(written).to_string(), read, "{written}");
    }
}

#[test]
fn windows_reads_more_separators() {
    assert_eq!(Spelling::parse_on_windows(r"a\b/c").parts, ["a", "b", "c"]);
    assert!(matches!(
        Spelling::parse_on_windows("//files/share").root,
        Root::Share { .. }
    ));
    assert_eq!(Spelling::parse_on_windows("//./pipe/a").root, Root::Device);
}

#[test]
fn wsl_is_not_a_network_share() {
    for written in [
        r"\\wsl.localhost\Ubuntu\a",
        r"\\WSL$\Ubuntu",
        r"\\?\UNC\wsl.localhost\Ubuntu\a",
    ] {
        assert!(
            matches!(Spelling::parse(written).root, Root::Wsl { .. }),
            "{written}"
        );
    }
    assert!(matches!(
        Spelling::parse(r"\\wsl.localhost.example\Ubuntu").root,
        Root::Share { .. }
    ));
}

#[test]
fn a_drive_is_found_behind_its_mount() {
    let on_drive = |written| {
        Spelling::parse(written)
            .on_drive()
            .map(|path| path.to_string())
    };
    for written in [
        "/mnt/d/p",
        "/cygdrive/d/p",
        r"\\wsl$\Ubuntu\mnt\d\p",
        "D:/p",
    ] {
        assert_eq!(on_drive(written).as_deref(), Some(r"D:\p"), "{written}");
    }
    for written in ["/mnt/data/p", "/mnt", "mnt/d", "/d/p"] {
        assert_eq!(on_drive(written), None, "{written}");
    }
    assert_eq!(
        Spelling::parse("/d/p")
            .on_drive_in_git_bash()
            .unwrap()
            .to_string(),
        r"D:\p"
    );
}

#[test]
fn a_path_lies_in_another_by_the_rules_of_its_system() {
    let cases = [
        ("/p/a", "/p", true),
        ("/p2/a", "/p", false),
        ("/P/a", "/p", false),
        ("/p/../a", "/p", false),
        ("/p", "/p/a", false),
        (r"d:\P. \a", r"D:\p", true),
        (r"D:\p::$INDEX_ALLOCATION\a", r"D:\p", true),
        (r"C:\p\a", r"D:\p", false),
        (r"\\FILES\Share\P\a", r"\\files\share\p", true),
        (r"\\files\other\p\a", r"\\files\share\p", false),
        (r"\\wsl$\ubuntu\p\a", r"\\wsl.localhost\Ubuntu\p", true),
        (r"\\wsl$\Ubuntu\P\a", r"\\wsl.localhost\Ubuntu\p", false),
        (r"\\wsl$\Debian\p\a", r"\\wsl.localhost\Ubuntu\p", false),
    ];
    for (path, base, inside) in cases {
        assert_eq!(
            Spelling::parse(path).starts_with(&Spelling::parse(base)),
            inside,
            "{path} in {base}"
        );
    }
}

#[test]
fn a_home_is_known_in_the_layout_of_any_system() {
    let owner = |written| Spelling::parse(written).home_owner();
    let homes = [
        "/home/ann/a",
        "/Users/ann",
        "/System/Volumes/Data/Users/ann",
        r"c:\users\ann.\a",
        "/mnt/c/Users/ann",
        "/c/Users/ann",
        r"\\wsl$\U\home\ann",
    ];
    for written in homes {
        assert_eq!(owner(written).as_deref(), Some("ann"), "{written}");
    }
    assert_eq!(owner("/root/a").as_deref(), Some("root"));
    for written in [
        "/home",
        "/home/linuxbrew/a",
        "/Users/Shared",
        r"C:\Users\Public\a",
        "home/ann",
        "/srv/home/ann",
    ] {
        assert_eq!(owner(written), None, "{written}");
    }
}

#[test]
fn a_path_is_located_as_the_system_of_the_project_spells_it() {
    let wsl = r"\\wsl.localhost\Ubuntu\home\me\p";
    let cases = [
        ("/home/me/p", "../q/a", Some("/home/me/q/a")),
        ("/mnt/d/p", r"D:\p\a", Some("/mnt/d/p/a")),
        (
            "/home/me/p",
            r"\\wsl$\Ubuntu\home\me\p\a",
            Some("/home/me/p/a"),
        ),
        ("/home/me/p", r"\\wsl$\Debian\etc\a", None),
        ("/home/me/p", r"\\files\share\a", None),
        (r"D:\p", r"src\a", Some(r"D:\p\src\a")),
        (r"D:\p", "/d/p/a", Some(r"D:\p\a")),
        (r"D:\p", "/etc/a", None),
        (r"D:\p", r"\\.\pipe\a", None),
        (wsl, "/etc/a", Some(r"\\wsl.localhost\Ubuntu\etc\a")),
        (wsl, "/mnt/c/a", Some(r"C:\a")),
        (wsl, r"\\wsl$\ubuntu\a", Some(r"\\wsl.localhost\Ubuntu\a")),
    ];
    for (project, written, located) in cases {
        let found = locate(written, &Spelling::parse(project)).map(|path| path.to_string());
        assert_eq!(found.as_deref(), located, "{written} from {project}");
    }
}

#[test]
fn git_bash_has_its_own_temp_folder_and_devices() {
    let temp = Spelling::parse(r"C:\Users\me\AppData\Local\Temp");
    for (written, opened) in [
        ("/tmp/a/b", Some(r"C:\Users\me\AppData\Local\Temp\a\b")),
        ("/dev/null", Some("/dev/null")),
        ("NUL", Some("/dev/null")),
        ("/d/tmp/a", Some(r"D:\tmp\a")),
        ("/proc/cygdrive/d/a", Some(r"D:\a")),
        ("/tmp/../etc/hosts", None),
        ("/tmpfiles/a", None),
        ("tmp/a", None),
    ] {
        let found = Spelling::parse(written).in_git_bash(&temp);
        assert_eq!(found.map(|path| path.to_string()).as_deref(), opened);
    }
}
