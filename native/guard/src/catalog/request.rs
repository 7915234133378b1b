//! An HTTP request on a command line, in one spelling. A later word can change its method, so a grant
//! for the words as they are written would let the approval of a query cover a change.

use crate::{
    catalog::Arguments,
    text::{Word, texts},
};

/// These shape a request and its output, and name no file and no other host.
const CURL_OPTIONS: &str = "-s|-S|-f|-i|-I|-v|-L|-k|-g|-N|-m|-w|-H|-A|-X|-d|-G|-o=/dev/null|--silent|--show-error|--fail|--fail-with-body|\
    --include|--head|--verbose|--location|--insecure|--compressed|--max-time|--connect-timeout|--retry|--write-out|--header|--user-agent|\
    --request|--data|--data-raw|--data-urlencode|--json|--get";
const GH_OPTIONS: &str = "-X|-f|-F|-H|-q|-i|-t|--method|--field|--raw-field|--header|--jq|--include|--template|--paginate|--slurp|--silent|--cache|--input";

pub(crate) struct Request {
    /// In upper case.
    pub method: String,
    /// What a grant names, such as `gh api -X GET`. Unless all requests are alike, they end in a server, or in a
    /// path with its numbers left out.
    pub words: Vec<String>,
}

impl Request {
    /// `None` unless this is one request, with only options that are known.
    pub fn of(args: &Arguments<'_>) -> Option<Self> {
        let verbs = Self::verbs(args)?;
        let [target] = args.operands.get(verbs..)? else {
            return None;
        };
        let (known, sending) = match verbs {
            0 => (
                CURL_OPTIONS,
                args.has("-d|--data*|--json") && !args.has_exactly("-G|--get"),
            ),
            _ => (GH_OPTIONS, args.has("-f|-F|--field|--raw-field|--input")),
        };
        let overrides = |header: &Word| {
            header.text.to_ascii_lowercase().contains("method") || header.text.starts_with('@')
        };
        if !args.has_only(known)
            || args.values("-H|--header").any(overrides)
            || args.words.iter().any(|word| !word.is_sure())
        {
            return None;
        }
        let method = match args.value("-X|--request|--method") {
            Some(method) => method.text.to_ascii_uppercase(),
            None if sending => "POST".to_owned(),
            None => "GET".to_owned(),
        };
        let target = target.word.text.as_str();
        let scope = match (verbs, method.as_str()) {
            (0, "GET") => Some(server(target)?.to_owned()),
            (0, _) => Some(without_numbers(server(target).and(Some(target))?)),
            // What a GraphQL request does is in its body.
            _ if target.contains("graphql") || target.contains("://") => return None,
            (_, "GET") => None,
            _ => Some(without_numbers(target)),
        };
        let start = texts(args.before(1 + verbs)).chain(["-X", &method]);
        let words = start.map(str::to_owned).chain(scope).collect();
        Some(Self { method, words })
    }

    /// How many words follow the program's name in a command that makes requests.
    fn verbs(args: &Arguments<'_>) -> Option<usize> {
        match (args.program.as_str(), args.word(1)) {
            ("curl", _) => Some(0),
            ("gh" | "glab", "api") => Some(1),
            _ => None,
        }
    }

    /// Whether the command starts like the words of a grant, and may yet be another request.
    pub fn is_imitated(args: &Arguments<'_>) -> bool {
        let Some(verbs) = Self::verbs(args) else {
            return false;
        };
        match args.from(1 + verbs) {
            [option, method, ..] if option.text == "-X" => {
                Self::of(args).is_none_or(|request| request.method != method.text)
            }
            _ => false,
        }
    }
}

/// The scheme, host and port of a URL, as they are written.
fn server(url: &str) -> Option<&str> {
    let start = url.find("://").map_or(0, |at| at + 3);
    let length = url
        .get(start..)?
        .find(['/', '?', '#'])
        .map_or(url.len(), |at| start + at);
    url.get(..length)
        .filter(|server| !server.contains(['@', '{', '[', '\\']) && !server.starts_with("file:"))
}

fn without_numbers(path: &str) -> String {
    let is_number =
        |part: &str| !part.is_empty() && part.bytes().all(|digit| digit.is_ascii_digit());
    let parts = path
        .split('/')
        .map(|part| if is_number(part) { "{id}" } else { part });
    parts.collect::<Vec<_>>().join("/")
}
