//! The names of functions, cmdlets, variables and settings.

use std::{collections::BTreeMap, fmt::Write};

use crate::{Result, read, table, variant};

pub fn code() -> Result<String> {
    let mut code = String::new();
    let files = read::<BTreeMap<String, Vec<String>>>("vocabulary")?;
    for (name, lines) in files.iter().flatten() {
        let kind = match name.as_str() {
            "calls" => "Function",
            "cmdlets" => "Cmdlet",
            "git_settings" => "GitSetting",
            "harmless_variables" => "()",
            _ => return Err(format!("vocabulary/ has no table `{name}`").into()),
        };
        let rows = lines.iter().map(|line| match line.split_once(" => ") {
            Some((names, value)) => (names, format!("{kind}::{}", variant(value.trim()))),
            None => (line.as_str(), "()".to_owned()),
        });
        let (name, rows) = (name.to_uppercase(), table(rows));
        writeln!(code, "static {name}: Table<{kind}> = {rows};")?;
    }
    Ok(code)
}
