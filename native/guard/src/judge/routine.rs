//! What Accept edits passes beside edits: looking at the project's own remotes, and reading what the
//! user has installed for `claude`.

use std::path::Path;

use countersign_protocol::Mode;

use super::Case;
use crate::{
    catalog::{
        Arguments, Request,
        pattern::{self, Reading},
    },
    effect::{Invocation, Requires},
    text::{Word, among, holds_any},
};

const FETCH: &str = "fetch +-q|-v|-p|-t|-n|--all|--quiet|--verbose|--prune|--tags|--no-tags|--depth|--deepen|--unshallow|--dry-run";
const QUERY: &str = "pr|issue|run|release|repo|workflow|label view|list|status|diff|checks|watch \
    +-R|-q|-t|-L|-s|-a|-A|-b|-B|-c|-H|-j|-l|-S|-v|--repo|--json|--jq|--template|--limit|--state|--status|--assignee|\
    --author|--base|--branch|--head|--commit|--event|--label|--search|--draft|--comments|--name-only|--patch|--color|\
    --required|--watch|--interval|--fail-fast|--exit-status|--log|--log-failed|--job|--workflow|--verbose|--all";
/// Of a repository's API, these tell nothing of its keys, hooks or variables.
const ENDPOINTS: &str = "pulls issues commits compare branches tags releases labels milestones check-runs actions/runs actions/jobs";

/// In `claude`'s own folder. It hands all of these to the model anyway.
const INSTALLED: [&str; 7] = [
    "skills",
    "plugins/cache",
    "plugins/marketplaces",
    "commands",
    "agents",
    "rules",
    "CLAUDE.md",
];

impl Case<'_> {
    pub(super) fn accepts_edits(&self) -> bool {
        matches!(self.terms.mode, Mode::AcceptEdits | Mode::Auto)
    }

    /// Whether it fetches from a configured remote, or asks the forge about the project's own repository.
    pub(super) fn looks_at_own_remote(&self, invocation: &Invocation) -> bool {
        let args = Arguments::new(invocation.same_as().unwrap_or(&invocation.words));
        invocation.requires == Requires::Identity
            && invocation.settings.is_empty()
            && invocation.words.iter().all(Word::is_exact)
            && match args.program.as_str() {
                "git" => self.is_own_fetch(&args),
                "gh" => self.is_own_query(&args),
                _ => false,
            }
    }

    fn is_own_fetch(&self, args: &Arguments<'_>) -> bool {
        let is_plain =
            |word: &Word| !word.text.contains(['+', '*']) && !word.text.contains(":refs/");
        let named = args.operands.get(1).map(|remote| &remote.word.text);
        args.word(1) == "fetch"
            && pattern::matches(FETCH, args, Reading::Wary)
            && args.operand_words().all(is_plain)
            && (self.remotes().iter()).any(|(name, _)| named.is_none_or(|named| named == name))
    }

    fn is_own_query(&self, args: &Arguments<'_>) -> bool {
        let is_api = Request::of(args).is_some_and(|it| it.method == "GET")
            && !args.has("-F|--field|--input");
        // Its jq can print the environment, and a diff may hold a file that a rule guards.
        let shows_more = args
            .values("-q|--jq")
            .any(|jq| jq.text.to_lowercase().contains("env"))
            || self.rulebook.has_path_rules() && (is_api || args.operand(1) == "diff");
        if shows_more || !is_api && !pattern::matches(QUERY, args, Reading::Strict) {
            return false;
        }
        let own = Vec::from_iter(
            self.remotes()
                .into_iter()
                .filter_map(|(_, url)| on_forge(&url)),
        );
        let is_own = |name: &str| {
            let name = name.to_lowercase();
            (own.iter()).any(|(host, path)| {
                name == *path || format!("{name}/").starts_with(&format!("https://{host}/{path}/"))
            })
        };
        if is_api {
            let path = args.operand(1).trim_start_matches('/');
            let names = Vec::from_iter(path.split('?').next().unwrap_or(path).split('/'));
            let ["repos", owner, name, rest @ ..] = names.as_slice() else {
                return false;
            };
            let is_known = |count| {
                rest.get(..count)
                    .is_some_and(|it| among(&it.join("/"), ENDPOINTS))
            };
            return (is_own(&format!("{owner}/{name}"))
                || (*owner, *name) == ("{owner}", "{repo}") && !own.is_empty())
                && (is_known(1) || is_known(2))
                && !path.contains("..")
                && !path.contains(['%', '\\']);
        }
        let is_repository = |word: &&Word| {
            args.operand(0) == "repo"
                || word.text.contains("://")
                || word.text.contains('/') && word.text.contains('#')
        };
        let mut named = args
            .operand_words()
            .skip(2)
            .filter(is_repository)
            .chain(args.values("-R|--repo"));
        let widens = |it: &Word| holds_any(&it.text.to_lowercase(), "repo: org: user: owner:");
        !own.is_empty()
            && (args.operand(0) != "repo" || args.operand(1) == "view")
            && named.all(|name| is_own(&name.text))
            && !args.values("-S|--search").any(widens)
    }

    /// Each with its address.
    fn remotes(&self) -> Vec<(String, String)> {
        let (root, query) = (
            &self.disk.project.root,
            r"config -z --get-regexp ^remote\..*\.url$",
        );
        let listing = self.disk.git_list(root, query, &[]).unwrap_or_default();
        let remote = |entry: &String| {
            let (name, url) = entry.strip_prefix("remote.")?.split_once(".url\n")?;
            Some((name.to_owned(), url.to_owned()))
        };
        listing.iter().filter_map(remote).collect()
    }

    /// Whether a real path is in a skill, a plugin or the instructions of the user's, also one that is linked into place.
    pub(super) fn is_installed(&self, real: &Path) -> bool {
        let places = &self.disk.project.places;
        let skills = places.claude.join("skills");
        let each = self.disk.facts.entries(&skills).into_iter();
        let others = INSTALLED.map(|name| places.claude.join(name));
        let folders = each.map(|(name, _)| skills.join(name)).chain(others);
        let mut folders = folders.filter_map(|folder| self.disk.real(&folder, false));
        folders.any(|folder| real.starts_with(&folder) && !places.home.starts_with(&folder))
            && !countersign_paths::git::is_internal(real)
    }
}

/// The host and the `owner/name` of a remote's address, in lower case.
fn on_forge(url: &str) -> Option<(String, String)> {
    let url = url.to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let path = path.trim_matches('/').trim_end_matches(".git");
    Some((host.rsplit('@').next()?.to_owned(), path.to_owned()))
}
