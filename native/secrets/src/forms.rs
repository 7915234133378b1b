//! Secrets that their form gives away, in any text. Each form starts at a fixed anchor, so one
//! automaton finds them together with the known values, and no pattern has to be compiled.

use std::ops::Range;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};

use crate::{among, run_end, value};

/// A kind of token, the fewest letters after its prefix, what else than letters and digits they may
/// be (`,` for nothing), and its prefixes.
const TOKENS: &str = "\
github_token 30 , ghp_ gho_ ghu_ ghs_ ghr_
github_token 30 _ github_pat_
gitlab_token 20 _-. glpat- gldt- glrt- glptt- glcbt- gloas-
aws_key_id 16 , AKIA ASIA
anthropic_key 20 _- sk-ant-
openai_key 20 _- sk-proj- sk-svcacct- sk-admin-
api_key 32 _- sk-or-v1-
api_key 32 , sk- gsk_ xai- pplx- r8_
stripe_key 16 , sk_live_ rk_live_ sk_test_ rk_test_
webhook_secret 24 +/= whsec_
slack_token 20 - xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-
slack_webhook 30 / hooks.slack.com/services/
google_key 35 _- AIza
google_token 24 _-. ya29. GOCSPX-
npm_token 36 , npm_
pypi_token 50 _- pypi-AgE
rubygems_key 48 , rubygems_
docker_token 24 _- dckr_pat_ dckr_oat_
huggingface_token 34 , hf_
sendgrid_key 60 _-. SG.
shopify_token 32 , shpat_ shpca_ shppa_ shpss_
digitalocean_token 64 , dop_v1_ doo_v1_ dor_v1_
vault_token 24 _- hvs. hvb.
doppler_token 40 ._- dp.pt. dp.st.
grafana_token 32 _+/= glsa_ glc_
sentry_token 40 _+/= sntrys_ sntryu_
linear_key 40 , lin_api_
notion_token 40 , ntn_
atlassian_token 60 _-= ATATT3
postman_key 50 - PMAK-
pulumi_token 40 , pul-
planetscale_token 32 _-. pscale_tkn_ pscale_pw_
supabase_key 24 _- sbp_ sb_secret_
databricks_token 32 , dapi
sonar_token 40 , squ_ sqp_ sqa_
artifactory_key 60 , AKCp
tailscale_key 24 - tskey-
age_key 58 , AGE-SECRET-KEY-1
onepassword_token 100 _-+/= ops_eyJ";

/// No token or password is longer, and a longer run is not followed.
pub(crate) const LONGEST: usize = 8192;

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Token {
        name: &'static str,
        shortest: usize,
        signs: &'static str,
    },
    WebToken,
    Url,
    ConnectionString,
    Authorization,
}

/// Where a form has its secret. If that reaches the end of a stream so far, more of it may come.
pub(crate) struct Candidate {
    pub range: Range<usize>,
    pub is_secret: bool,
    /// How far the text was looked at.
    pub seen: usize,
}

pub(crate) fn anchors() -> impl Iterator<Item = (&'static str, Form)> {
    let tokens = TOKENS.lines().filter_map(|line| {
        let mut words = line.split(' ');
        let form = Form::Token {
            name: words.next()?,
            shortest: words.next()?.parse().ok()?,
            signs: words.next()?.trim_matches(','),
        };
        Some(words.map(move |prefix| (prefix, form)))
    });
    let others = [
        ("eyJ", Form::WebToken),
        ("://", Form::Url),
        (":\\/\\/", Form::Url),
        ("assword=", Form::ConnectionString),
        ("Pwd=", Form::ConnectionString),
        ("AccountKey=", Form::ConnectionString),
        ("uthorization", Form::Authorization),
        ("UTHORIZATION", Form::Authorization),
    ];
    tokens.flatten().chain(others)
}

/// Whether a word can start here. An escape such as `\n`, `%3D` or a colour's ends in a letter too.
pub(crate) fn starts_word(text: &[u8], at: usize) -> bool {
    match text.get(..at).unwrap_or_default() {
        [.., b'\\', b'n' | b't' | b'r'] | [.., b'%', _, _] => true,
        [.., b'0'..=b'9' | b'[', b'm' | b'K'] => {
            (text.get(at.saturating_sub(16)..at)).is_some_and(|before| before.contains(&0x1b))
        }
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

fn part(text: &[u8], range: Range<usize>) -> &str {
    text.get(range)
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .unwrap_or_default()
}

fn is_base64_url(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_".contains(&byte)
}

impl Form {
    pub fn name(self) -> &'static str {
        match self {
            Self::Token { name, .. } => name,
            Self::WebToken => "web_token",
            Self::Url => "url_password",
            Self::ConnectionString => "password",
            Self::Authorization => "authorization",
        }
    }

    /// `began` is when the conversation did, in seconds since 1970.
    pub fn at(self, text: &[u8], anchor: Range<usize>, began: u64) -> Option<Candidate> {
        let text = text.get(..text.len().min(anchor.end + LONGEST))?;
        let (range, is_secret) = match self {
            Self::Token { .. } | Self::WebToken if !starts_word(text, anchor.start) => return None,
            Self::Token {
                shortest, signs, ..
            } => return token(text, anchor, shortest, signs),
            Self::Url => return Some(url(text, anchor.end)),
            Self::WebToken => {
                let end = run_end(text, anchor.end, |byte| is_base64_url(byte) || byte == b'.');
                let token = part(text, anchor.start..end).trim_end_matches('.');
                return Some(Candidate {
                    range: anchor.start..anchor.start + token.len(),
                    is_secret: is_lasting_web_token(token, began).unwrap_or(false),
                    seen: end,
                });
            }
            Self::ConnectionString => connection_string(text, anchor)?,
            Self::Authorization => authorization(text, anchor.end, began)?,
        };
        Some(Candidate {
            seen: range.end,
            range,
            is_secret,
        })
    }
}

fn token(text: &[u8], anchor: Range<usize>, shortest: usize, signs: &str) -> Option<Candidate> {
    // Short prefixes turn up in base64 and in long names.
    let before = anchor.start.checked_sub(1).and_then(|at| text.get(at));
    let is_inside = |at| text.get(at).is_some_and(|byte| b"+/".contains(byte));
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || signs.as_bytes().contains(&byte);
    let seen = run_end(text, anchor.end, fits);
    let body = part(text, anchor.end..seen).trim_end_matches('.');
    let prefix = part(text, anchor.clone());
    let is_bare = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let has_shape = match prefix {
        "AKIA" | "ASIA" => body.len() == shortest && body == body.to_uppercase(),
        "AIza" | "dapi" => body.len() == shortest,
        "SG." => body.find('.') == Some(22),
        _ => body.len() >= shortest,
    };
    let is_base64 = is_bare
        && (before == Some(&b'+') && !starts_line(text, anchor.start - 1)
            || is_inside(seen) && before == Some(&b'/'));
    let is_words = || {
        !body.bytes().any(|byte| byte.is_ascii_digit())
            && body.contains(['-', '_'])
            && !value::is_random(body, 0)
    };
    let is_example = || {
        body.ends_with("EXAMPLE")
            || body.to_lowercase().contains("xxxxxxxx")
            || value::is_stand_in(body)
    };
    let mut found = Candidate {
        range: anchor.start..anchor.end + body.len(),
        is_secret: has_shape && !is_base64 && !is_words() && !is_example(),
        seen,
    };
    // In the table that AWS hands out, the secret half of a key follows its ID.
    if among("AKIA ASIA", prefix) && text.get(seen).is_some_and(|it| b",:\t".contains(it)) {
        found.seen = run_end(text, seen + 1, |it| {
            it.is_ascii_alphanumeric() || b"+/".contains(&it)
        });
        if found.seen - seen == 41 {
            found.range.end = found.seen;
        }
    }
    Some(found)
}

fn starts_line(text: &[u8], at: usize) -> bool {
    at.checked_sub(1)
        .is_none_or(|before| text.get(before) == Some(&b'\n'))
}

/// A token that was issued during the conversation most likely comes from its own server, and the model
/// needs it for its next request. `None` if this is no signed token.
fn is_lasting_web_token(token: &str, began: u64) -> Option<bool> {
    const DAY: u64 = 86_400;
    let [_, claims, signature] = token.split('.').collect::<Vec<_>>().try_into().ok()?;
    let claims = BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&claims).ok()?;
    let time = |name| claims.get(name).and_then(serde_json::Value::as_u64);
    let is_fresh = match time("iat") {
        Some(issued) => (began.saturating_sub(5)..began + 30 * DAY).contains(&issued),
        None => time("exp").is_some_and(|end| (began..began + 2 * DAY).contains(&end)),
    };
    let is_example = claims
        .get("sub")
        .is_some_and(|subject| subject == "1234567890");
    Some(signature.len() >= 16 && !is_fresh && !is_example)
}

/// The password of `user:password@host`, or the token of `token@host`.
fn url(text: &[u8], start: usize) -> Candidate {
    let fits = |byte: u8| byte > b' ' && !b"\"'`<>\\".contains(&byte);
    let seen = run_end(text.get(..start + 1024).unwrap_or(text), start, fits);
    let rest = part(text, start..seen);
    let authority = rest.split('/').next().unwrap_or(rest);
    // People leave a slash in a password as it is.
    let with_slash = || {
        let (_, after) = authority.split_once(':')?;
        let is_port =
            after.bytes().all(|byte| byte.is_ascii_digit()) || after.contains(['$', '{', '%', ']']);
        let (user, _) = rest.split_once('@').filter(|_| !is_port)?;
        (!user.ends_with('/') && !user.contains("://")).then_some(user)
    };
    let user = authority
        .rsplit_once('@')
        .map(|(user, _)| user)
        .or_else(with_slash);
    let (name, password) = user.map_or(("", ""), |user| user.split_once(':').unwrap_or((user, "")));
    let (range, is_secret) = if is_url_password(name, password) {
        let start = start + name.len() + 1;
        (start..start + password.len(), true)
    } else if value::is_random(name, 20) && !name.contains(['%', '.']) && !value::is_stand_in(name)
    {
        (start..start + name.len(), true)
    } else {
        (start..seen, false)
    };
    Candidate {
        range,
        is_secret,
        seen,
    }
}

fn is_url_password(name: &str, password: &str) -> bool {
    let plain = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
    // A manual puts what is optional in brackets.
    value::is_password(&plain)
        && password != name
        && !password.contains(['{', '}'])
        && !name.contains('[')
}

fn connection_string(text: &[u8], anchor: Range<usize>) -> Option<(Range<usize>, bool)> {
    let before = text.get(..anchor.start)?;
    let before = before
        .strip_suffix(b"P")
        .or(before.strip_suffix(b"p"))
        .unwrap_or(before);
    let separator = *before.last().filter(|byte| b";?&".contains(byte))?;
    let ends = if separator == b';' {
        ";\"'`<\\"
    } else {
        "&\"'`<\\)"
    };
    let end = run_end(text, anchor.end, |byte| {
        byte > b' ' && !ends.as_bytes().contains(&byte)
    });
    let password = part(text, anchor.end..end);
    let is_code = password.contains(['(', '{', '[', ',']) || password.starts_with('%');
    let naming = crate::name::Naming::Password;
    Some((
        anchor.end..end,
        !is_code && value::is_secret(password, naming, value::Privacy::Shared),
    ))
}

fn authorization(text: &[u8], start: usize, began: u64) -> Option<(Range<usize>, bool)> {
    let word = |start| {
        start..run_end(text, start, |it| {
            is_base64_url(it) || b".~+/=".contains(&it)
        })
    };
    let first = word(run_end(text, start, |byte| b"\"'\\:=>,] [".contains(&byte)));
    let has_separator = part(text, start..first.start).contains([':', '=', ',']);
    let scheme = part(text, first.clone()).to_lowercase();
    let has_scheme = among("bearer basic token apikey api-key bot key", &scheme);
    let range = match has_scheme {
        true => word(run_end(text, first.end, |byte| byte == b' ')),
        false => first,
    };
    let token = part(text, range.clone());
    let password = || {
        let pair = String::from_utf8(BASE64_STANDARD.decode(token).ok()?).ok()?;
        Some(value::is_password(pair.split_once(':')?.1))
    };
    let is_secret = password()
        .or_else(|| is_lasting_web_token(token, began))
        .unwrap_or_else(|| {
            let naming = if has_scheme {
                crate::name::Naming::Secret
            } else {
                crate::name::Naming::Hint
            };
            token.len() >= 12 && value::is_secret(token, naming, value::Privacy::Shared)
        });
    // A manual cuts its example short.
    has_separator.then_some((range, is_secret && !token.ends_with("...")))
}

/// How far a private key has come, line by line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyBlock {
    /// With how many more lines may pass before its first letters: headers, and an empty one.
    Head(u8),
    Body,
}

impl KeyBlock {
    pub const ANCHOR: &str = "PRIVATE KEY";
    pub const START: Self = Self::Head(5);

    /// Whether the anchor is in the first line of a key.
    pub fn begins(text: &[u8], anchor: usize) -> bool {
        let before = text
            .get(anchor.saturating_sub(24)..anchor)
            .unwrap_or_default();
        let mut labels = before.rsplit(|byte| *byte == b'-');
        labels
            .next()
            .is_some_and(|label| label.trim_ascii_start().starts_with(b"BEGIN "))
    }

    /// Adds the key's letters in one line, which may have a prefix, quotes or escaped line ends.
    /// Each line of the key is hidden by itself, so that line numbers stay. `None` once it has ended.
    pub fn read(
        mut self,
        text: &[u8],
        line: Range<usize>,
        found: &mut Vec<Range<usize>>,
    ) -> Option<Self> {
        let text = text.get(..line.end)?;
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
        let (mut at, mut has_letters, mut last) = (line.start, false, None);
        while at < line.end {
            if text.get(at..)?.starts_with(b"---")
                && part(text, at..(at + 9).min(line.end)).contains("END")
            {
                found.extend(last.filter(|_| has_letters));
                return None;
            }
            let end = run_end(text, at, is_base64);
            let is_added = at == line.start && text.get(at) == Some(&b'+') && (end - at) % 2 == 1;
            let run = at + usize::from(is_added)..end;
            if run.len() >= 40
                || run.len() >= 16
                    && value::is_random(part(text, run.clone()), 16)
                    && self == Self::Body
            {
                found.push(run);
                (self, has_letters, last) = (Self::Body, true, None);
            } else if self == Self::Body && !run.is_empty() && run.len().is_multiple_of(4) {
                last = Some(run);
            }
            at = end
                + if text.get(end) == Some(&b'\\') && text.get(end + 1) != Some(&b'\\') {
                    2
                } else {
                    1
                };
        }
        match self {
            Self::Head(left) => left.checked_sub(1).map(Self::Head),
            Self::Body if has_letters => Some(self),
            Self::Body => {
                found.extend(last.filter(|run| {
                    text.get(run.end..)
                        .is_some_and(|rest| rest.trim_ascii().is_empty())
                }));
                None
            }
        }
    }
}
