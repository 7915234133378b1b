//! `countersign grants`

use countersign_protocol::Scope;
use serde_json::json;

use crate::records::{Location, Records, print};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the saved rules (the default)
    List,
    /// Remove saved rules, so that their calls ask again
    Revoke {
        /// A rule as it is listed, such as 'Bash(cargo test *)'
        #[arg(value_name = "RULE", required_unless_present = "all")]
        rules: Vec<String>,
        /// Remove all of the project's rules
        #[arg(long, conflicts_with = "rules")]
        all: bool,
    },
}

pub fn run(args: Args) -> crate::Exit {
    let Records { project, store } = Records::open(&args.location)?;
    let saved = store.listed_grants(&project)?;
    if saved.is_empty() && !args.json {
        eprintln!(
            "countersign: {} has no saved approvals",
            project.root.display()
        );
    }
    let (rules, prefix) = match args.action {
        None | Some(Action::List) => (saved, ""),
        Some(Action::Revoke { rules, all }) => {
            if let Some(unknown) = rules
                .iter()
                .find(|rule| !saved.iter().any(|(it, _)| it == *rule))
            {
                return Err(format!(
                    "{unknown} is not granted, so nothing was revoked; see `countersign grants`"
                )
                .into());
            }
            let is_meant = |(rule, scope): &(String, Scope)| {
                all && *scope == Scope::Project || rules.contains(rule)
            };
            let rules: Vec<_> = saved.into_iter().filter(is_meant).collect();
            rules
                .iter()
                .try_for_each(|(rule, _)| store.revoke_grant(&project, rule).map(drop))?;
            (rules, "Revoked ")
        }
    };
    print(rules.into_iter().map(|(rule, scope)| match args.json {
        true => json!({ "rule": rule, "scope": scope }).to_string(),
        false if scope == Scope::Everywhere => format!("{prefix}{rule}, in every project"),
        false => format!("{prefix}{rule}"),
    }))
}
