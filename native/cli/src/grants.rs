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
    let saved = store.grants(&project)?;
    if saved.is_empty() && !args.json {
        eprintln!(
            "countersign: {} has no saved approvals",
            project.root.display()
        );
    }
    let (rules, prefix) = match args.action {
        None | Some(Action::List) => (saved, ""),
        Some(Action::Revoke { rules, all }) => {
            if let Some(unknown) = rules.iter().find(|rule| !saved.contains(rule)) {
                return Err(format!(
                    "{unknown} is not granted, so nothing was revoked; see `countersign grants`"
                )
                .into());
            }
            let rules = if all { saved } else { rules };
            rules
                .iter()
                .try_for_each(|rule| store.revoke_grant(&project, rule).map(drop))?;
            (rules, "Revoked ")
        }
    };
    print(rules.into_iter().map(|rule| match args.json {
        true => json!({ "rule": rule, "scope": Scope::Project }).to_string(),
        false => format!("{prefix}{rule}"),
    }))
}
