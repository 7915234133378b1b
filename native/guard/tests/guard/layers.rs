//! The guard's folders import each other one way only.

use std::{fs, path::Path};

/// Each may import only those before it, and none beside it.
const LAYERS: &[&[&str]] = &[
    &["text", "call"],
    &["facts", "catalog", "syntax"],
    &["disk", "policy"],
    &["effect"],
    &["plain"],
    &["read/reader", "judge", "outline"],
    &[
        "read/shell",
        "read/programs",
        "read/code",
        "read/powershell",
        "read/tools",
    ],
];

fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .map(|entry| source(&entry.path()))
            .collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn no_folder_imports_one_above_or_beside_it() {
    let paths = regex::Regex::new(r"(?:crate|super::super)::(?:\{[^;]*|[\w:]*)").unwrap();
    for (level, layer) in LAYERS.iter().enumerate() {
        for folder in *layer {
            let code = source(
                &Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("src")
                    .join(folder),
            );
            let imports: String = paths.find_iter(&code).map(|found| found.as_str()).collect();
            let mut barred: Vec<&str> = LAYERS
                .iter()
                .skip(level)
                .flat_map(|layer| layer.iter().copied())
                .collect();
            barred.retain(|other| other != folder);
            if folder.starts_with("read/") {
                barred.extend(["judge", "policy"]);
            }
            for other in barred {
                let name = other.rsplit('/').next().unwrap();
                let is_imported = regex::Regex::new(&format!(r"\b{name}::"))
                    .unwrap()
                    .is_match(&imports);
                assert!(!is_imported, "{folder} imports {other}");
            }
        }
    }
}
