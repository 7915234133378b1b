//! Programs that reach other machines: where they connect, and what they take along.

use super::{Run, copy, roles};
use crate::{
    catalog::{Role, Transfer, pattern, rules},
    effect::Access,
    read::reader::{Reader, Stream, World},
    text::{
        Origin, SOME, UNKNOWN, Word,
        address::{self, Reach},
        among,
    },
};

/// Options of `curl` and `wget` whose value may be `@file`, or holds one.
const DATA_OPTIONS: &str = "-d|--data|--data-binary|--data-ascii|--data-urlencode|--json|-F|--form|-H|--header|--url-query";
const FILE_OPTIONS: &str = "-T|--upload-file|--post-file|--body-file";

pub(super) fn reach(text: &str) -> Option<Reach> {
    // A bare number that is small is a port or a count, not an address.
    address::classify_url(text)
        .or_else(|| address::classify_host(text).filter(|_| text.parse::<u16>().is_err()))
}

pub(super) fn downloaded() -> Stream {
    Stream::unknown(Origin {
        download: true,
        ..Origin::default()
    })
}

/// The host in `user@host:path` or `scheme://host/path`.
pub(super) fn remote_host(text: &str) -> Option<&str> {
    let (start, rest) = text
        .split_once(':')
        .filter(|(start, _)| start.len() > 1 && !start.contains('/'))?;
    Some(rest.strip_prefix("//").unwrap_or(start))
}

/// Judges each address. Returns whether all of them are this machine, so that nothing leaves it.
fn visit<'w>(reader: &mut Reader<'_>, addresses: impl Iterator<Item = &'w str>) -> bool {
    let reaches: Vec<_> = addresses.map(|text| (reach(text), text)).collect();
    reaches
        .iter()
        .for_each(|(reach, text)| reader.connect(reach.as_ref(), text, false));
    !reaches.is_empty()
        && reaches
            .iter()
            .all(|(reach, _)| *reach == Some(Reach::Loopback))
}

/// Raises what a request would carry off in its words: a file's content, or a secret variable.
fn check_words(reader: &mut Reader<'_>, run: &Run<'_>) {
    let signs_in = |word: &Word| {
        let header = word.text.to_ascii_lowercase();
        [
            "authorization:",
            "x-api-key:",
            "api-key:",
            "private-token:",
            "x-auth-token:",
        ]
        .iter()
        .any(|name| header.contains(name))
            || run
                .args
                .values("-u|--user|--oauth2-bearer")
                .any(|user| user == word)
    };
    // A key that is named for a service may sign in there, and one with no such name anywhere.
    let belongs = |name: &str| {
        let service = name
            .split('_')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .replace("gh", "github");
        let is_its_host = |word: &Word| {
            address::host_of(&word.text)
                .is_some_and(|host| host.rsplit('.').nth(1) == Some(&service))
        };
        matches!(
            service.as_str(),
            "token" | "api" | "access" | "auth" | "bearer" | "jwt"
        ) || run.args.operand_words().all(is_its_host)
    };
    for word in run.args.words {
        if let Some(name) = word
            .origin
            .secret
            .as_ref()
            .filter(|name| !(signs_in(word) && belongs(name)))
        {
            reader.hit(&rules::SECRETS_VARIABLE, name);
        }
        // A list of hosts in a file is no upload.
        let is_host =
            matches!(run.name(), "dig" | "host" | "nslookup" | "ping") && word.text.len() == 1;
        if word.origin.file && !word.is_known() && !is_host {
            reader.hit(&rules::UPLOAD_FILE, &word.text);
        }
    }
}

fn send(reader: &mut Reader<'_>, content: &Stream, name: &str) {
    if let Some(secret) = &content.origin.secret {
        reader.hit(&rules::SECRETS_VARIABLE, secret);
    }
    if content.origin.file {
        reader.hit(&rules::UPLOAD_FILE, name);
    }
}

/// `curl`, `wget`, HTTPie and `aria2c`.
pub(super) fn fetch(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let args = &run.args;
    let is_httpie = matches!(run.name(), "http" | "https" | "xh");
    let mut urls: Vec<&Word> = args.operand_words().chain(args.values("--url")).collect();
    let mut files: Vec<Word> = args
        .values(FILE_OPTIONS)
        .filter(|_| !args.has("-T") || run.name() == "curl")
        .cloned()
        .collect();
    if is_httpie {
        urls.retain(|word| {
            !word.text.chars().all(|letter| letter.is_ascii_uppercase())
                && !matches!(
                    word.text.as_str(),
                    "get" | "post" | "put" | "patch" | "delete"
                )
        });
        let items = urls.split_off(urls.len().min(1));
        files.extend(items.iter().filter_map(|item| {
            Some(
                item.with(
                    item.text
                        .split_once('@')
                        .filter(|(key, _)| !key.contains('=') || key.ends_with('='))?
                        .1,
                ),
            )
        }));
        files.push(Word::new("-"));
    }
    for flag in args
        .options
        .iter()
        .filter(|flag| flag.is(DATA_OPTIONS, false) && run.name() == "curl")
    {
        let Some(value) = &flag.value else { continue };
        let name = match value.text.split_once(['@', '<']) {
            Some(("", name)) if value.text.starts_with('@') => name,
            Some((key, name)) if flag.is("-F|--form", false) && key.ends_with('=') => name,
            Some((key, name))
                if flag.is("--data-urlencode|--url-query", false) && !key.contains('=') =>
            {
                name
            }
            _ => continue,
        };
        files.push(value.with(name.split(';').next().unwrap_or(name).trim_matches('"')));
    }
    for path in urls.iter().filter_map(|url| address::file_path(&url.text)) {
        reader.access(&path, Access::Read, run.site());
    }
    let is_local = |text: &'_ str| is_httpie && text.starts_with(':');
    let addresses = urls.iter().map(|url| {
        if is_local(&url.text) {
            "localhost"
        } else {
            &url.text
        }
    });
    let rerouted = args
        .values("--resolve|--connect-to")
        .flat_map(|route| route.text.split(':').skip(2).take(1));
    let stays = visit(
        reader,
        addresses
            .chain(rerouted)
            .chain(args.values("-x|--proxy").map(|proxy| proxy.text.as_str())),
    );
    let deletes = args.has_exactly("-X=delete|--request=delete|--method=delete|-d=*_method=delete*|--data*=*_method=delete*|-F=_method=delete")
        || is_httpie && args.operand(0).eq_ignore_ascii_case("delete");
    let overrides = |header: &Word| {
        header
            .text
            .to_ascii_lowercase()
            .replace(' ', "")
            .ends_with("method-override:delete")
    };
    if deletes || args.values("-H|--header").any(overrides) {
        for url in &urls {
            reader.http_delete(&url.text, stays);
        }
    }
    for file in &files {
        let file = if file.text == "." {
            &Word::new("-")
        } else {
            file
        };
        roles::apply(reader, Role::Read, file, run.world, run.input);
        if !stays {
            let content = reader.content(file, run.site(), run.input);
            send(
                reader,
                &content,
                if file.text == "-" {
                    "its input"
                } else {
                    &file.text
                },
            );
        }
    }
    if !stays {
        check_words(reader, run);
    }
    let named = args.values(if run.name() == "wget" {
        "-O|--output-document"
    } else {
        "-o|--output|--out"
    });
    let mut saved: Vec<String> = named.map(|file| file.text.clone()).collect();
    let keeps_name = if run.name() == "curl" {
        args.has("-O|--remote-name*")
    } else {
        saved.is_empty() && !is_httpie
    };
    if keeps_name && !args.has("--spider") {
        let name = |url: &&Word| {
            url.text
                .split(['?', '#'])
                .next()
                .and_then(|path| path.rsplit('/').next())
                .map(str::to_owned)
        };
        saved.extend(urls.iter().filter_map(name).map(|name| {
            if name.is_empty() {
                "index.html".into()
            } else {
                name
            }
        }));
    }
    let folder = args.value(if run.name() == "curl" {
        "--output-dir"
    } else {
        "-P|--directory-prefix|--dir"
    });
    for name in saved.into_iter().filter(|name| name != "-") {
        let path = folder
            .filter(|_| !name.starts_with('/'))
            .map_or(name.clone(), |folder| format!("{}/{name}", folder.text));
        reader.write(
            &Word::new(if keeps_name {
                path.replace(UNKNOWN, &SOME.to_string())
            } else {
                path
            }),
            downloaded(),
            false,
            run.site(),
        );
    }
    downloaded()
}

/// Raw connections, lookups and mail.
pub(super) fn connect(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let mut hosts = Vec::new();
    for word in run
        .args
        .operand_words()
        .filter(|word| word.text.parse::<u16>().is_err() && word.text != "-")
    {
        let Some((kind, rest)) = word.text.split_once(':').filter(|_| run.name() == "socat") else {
            hosts.push(word.text.trim_start_matches('@'));
            continue;
        };
        let rest = rest.split(',').next().unwrap_or(rest);
        match kind.to_ascii_lowercase().as_str() {
            "exec" | "system" | "shell" => reader.hit(&rules::REMOTE_SHELL, &word.text),
            "file" | "open" | "gopen" => {
                roles::apply(reader, Role::Upload, &word.with(rest), run.world, run.input);
            }
            _ => hosts.push(rest),
        }
    }
    if !visit(reader, hosts.into_iter()) {
        check_words(reader, run);
        send(reader, run.input, "its input");
        let text = run.input.read(&reader.disk).text;
        if run.name().contains("ftp")
            && text
                .split([';', '\n'])
                .any(|line| among(line.split_whitespace().next().unwrap_or("-"), "put mput"))
        {
            reader.hit(&rules::UPLOAD_FILE, &text);
        }
    }
    downloaded()
}

/// `own` is the `ssh` up to its host, and `command` what it runs there.
pub(super) fn ssh(
    reader: &mut Reader<'_>,
    own: &Run<'_>,
    command: &[Word],
    remote: World,
) -> Stream {
    visit(
        reader,
        own.args
            .operand_words()
            .take(1)
            .map(|host| host.text.as_str()),
    );
    for option in own.args.values("-o") {
        if let Some((name, code)) = option
            .text
            .split_once(['=', ' '])
            .filter(|(name, _)| name.to_lowercase().ends_with("command"))
        {
            reader.covered_script(
                &option.with(code),
                if name.eq_ignore_ascii_case("RemoteCommand") {
                    &remote
                } else {
                    own.world
                },
            );
        }
    }
    send(reader, own.input, "its input");
    let script = if command.is_empty() {
        own.input.read(&reader.disk)
    } else {
        Word::joined(command)
    };
    if script.text.is_empty() && !own.args.has("-T|-G|-N|-V|-O")
        || matches!(script.text.as_str(), "sh" | "bash" | "zsh") && own.input.is_empty()
    {
        reader.hit(&rules::REMOTE_SHELL, &Word::joined(own.args.words).text);
    }
    reader.script(
        &script,
        remote,
        &if command.is_empty() {
            Stream::default()
        } else {
            own.input.clone()
        },
    );
    downloaded()
}

/// Copies to and from buckets, clusters and containers, which the table `transfers` lists.
pub(super) fn transfer(reader: &mut Reader<'_>, run: &Run<'_>) {
    if run.name() == "openssl" && run.args.operand(0) == "s_client" {
        return send(reader, run.input, "its input");
    }
    let Some((verbs, kind)) = pattern::first(run.args.entry.transfers, &run.args) else {
        return;
    };
    let mut paths = run.args.operands.iter().skip(verbs);
    let is_remote = |word: &Word| remote_host(&word.text).is_some();
    let mut words: Vec<&Word> = paths
        .clone()
        .filter(|path| !path.doubtful)
        .map(|path| path.word)
        .collect();
    if words.len() < 2 || !words.iter().any(|word| is_remote(word)) {
        words = paths.by_ref().map(|path| path.word).collect();
    }
    let Some((target, sources)) = words.split_last() else {
        return;
    };
    for source in sources
        .iter()
        .filter(|source| is_remote(target) && !is_remote(source))
    {
        copy::read_source(reader, run, source);
        if kind == Transfer::Away {
            let content = reader.content(source, run.site(), run.input);
            send(reader, &content, &source.text);
        }
    }
    if !is_remote(target) && target.text != "-" {
        reader.write(target, downloaded(), true, run.site());
    }
}
