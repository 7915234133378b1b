//! Programs that reach other machines: where they connect, and what they take along.

use super::{Run, copy};
use crate::{
    catalog::{Role, Transfer, pattern, rules},
    effect::Access,
    read::reader::{Reader, Stream, World},
    text::{SOME, UNKNOWN, Word, address, among, holds_any, texts},
};

/// Options of `curl` and `wget` whose value may be `@file`, or holds one.
const DATA_OPTIONS: &str = "-d|--data|--data-binary|--data-ascii|--data-urlencode|--json|-F|--form|-H|--header|--url-query";
const FILE_OPTIONS: &str = "-T|--upload-file|--post-file|--body-file";

const DELETING: &str = "-X=delete|--request=delete|--method=delete|-d=*_method=delete*|--data*=*_method=delete*|\
    -F=_method=delete";
const SIGN_IN_HEADERS: &str = "authorization: api-key: private-token: x-auth-token:";

/// The host in `user@host:path` or `scheme://host/path`.
pub(super) fn remote_host(text: &str) -> Option<&str> {
    let (start, rest) = text
        .split_once(':')
        .filter(|(start, _)| start.len() > 1 && !start.contains('/'))?;
    Some(rest.strip_prefix("//").unwrap_or(start))
}

/// Judges each address. Returns whether all of them are this machine, so that nothing leaves it.
fn visit<'w>(reader: &mut Reader<'_>, addresses: impl Iterator<Item = &'w str>) -> bool {
    let are_local = addresses.map(|address| reader.visit(address));
    are_local.reduce(|all, next| all && next) == Some(true)
}

/// Raises what a request would carry off in its words: a file's content, or a secret variable.
fn check_words(reader: &mut Reader<'_>, run: &Run<'_>) {
    let signs_in = |word: &Word| {
        holds_any(&word.text.to_ascii_lowercase(), SIGN_IN_HEADERS)
            || (run.args.values("-u|--user|--oauth2-bearer")).any(|user| user == word)
    };
    // A key that is named for a service may sign in there, and one with no such name anywhere.
    let belongs = |name: &str| {
        let service = name.split('_').next().unwrap_or_default();
        let service = service.to_ascii_lowercase().replace("gh", "github");
        let is_its_host = |word: &Word| {
            address::host_of(&word.text)
                .is_some_and(|host| host.rsplit('.').nth(1) == Some(&service))
        };
        among(&service, "token api access auth bearer jwt")
            || run.args.operand_words().all(is_its_host)
    };
    for word in run.args.words {
        if !(signs_in(word) && word.origin.secret.as_deref().is_some_and(belongs)) {
            reader.reveal(&word.origin);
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
    reader.reveal(&content.origin);
    if content.origin.file {
        reader.hit(&rules::UPLOAD_FILE, name);
    }
}

/// `curl`, `wget`, HTTPie and `aria2c`.
pub(super) fn fetch(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let args = &run.args;
    let mut urls: Vec<&Word> = args.operand_words().chain(args.values("--url")).collect();
    let mut items = Vec::new();
    if is_httpie(run) {
        let is_method = |word: &str| {
            word.chars().all(|it| it.is_ascii_uppercase())
                || among(word, "get post put patch delete")
        };
        urls.retain(|word| !is_method(&word.text));
        items = urls.split_off(urls.len().min(1));
    }
    for path in urls.iter().filter_map(|url| address::file_path(&url.text)) {
        reader.access(&path, Access::Read, run.site());
    }
    let is_port = |url: &str| is_httpie(run) && url.starts_with(':');
    let hosts = texts(urls.clone()).map(|url| if is_port(url) { "localhost" } else { url });
    let rerouted = texts(args.values("--resolve|--connect-to")).flat_map(|it| it.split(':').nth(2));
    let proxies = texts(args.values("-x|--proxy"));
    let stays = visit(reader, hosts.chain(rerouted).chain(proxies));
    let overrides = |header: &str| {
        let header = header.to_ascii_lowercase().replace(' ', "");
        header.ends_with("method-override:delete")
    };
    if args.has_exactly(DELETING)
        || is_httpie(run) && args.operand(0).eq_ignore_ascii_case("delete")
        || texts(args.values("-H|--header")).any(overrides)
    {
        for url in &urls {
            reader.http_delete(&url.text, stays);
        }
    }
    for file in sent_files(run, &items) {
        let (file, name) = match file.text.as_str() {
            "." | "-" => (&Word::new("-"), "its input"),
            name => (&file, name),
        };
        run.uses(reader, Role::Read, file);
        if !stays {
            send(reader, &run.content(reader, file), name);
        }
    }
    if !stays {
        check_words(reader, run);
    }
    save(reader, run, &urls);
    Stream::downloaded()
}

fn is_httpie(run: &Run<'_>) -> bool {
    matches!(run.name(), "http" | "https" | "xh")
}

/// The files that a request takes along. `items` are HTTPie's words after the URL.
fn sent_files(run: &Run<'_>, items: &[&Word]) -> Vec<Word> {
    let (args, is_curl) = (&run.args, run.name() == "curl");
    let named = args.values(FILE_OPTIONS).cloned();
    let mut files = Vec::from_iter(named.filter(|_| is_curl || !args.has("-T")));
    files.extend(items.iter().filter_map(|item| {
        let (key, name) = item.text.split_once('@')?;
        (!key.contains('=') || key.ends_with('=')).then(|| item.with(name))
    }));
    files.extend(is_httpie(run).then(|| Word::new("-")));
    let data = args.flags(DATA_OPTIONS).filter(|_| is_curl);
    files.extend(data.filter_map(|flag| {
        let value = flag.value.as_ref()?;
        let (key, name) = value.text.split_once(['@', '<'])?;
        let is_file = value.text.starts_with('@')
            || flag.is("-F|--form", false) && key.ends_with('=')
            || flag.is("--data-urlencode|--url-query", false) && !key.contains('=');
        is_file.then_some(value.with(name.split(';').next()?.trim_matches('"')))
    }));
    files
}

/// Notes the files that the answers are written to.
fn save(reader: &mut Reader<'_>, run: &Run<'_>, urls: &[&Word]) {
    let args = &run.args;
    let (file, folder) = match run.name() {
        "curl" => ("-o|--output|--out", "--output-dir"),
        "wget" => ("-O|--output-document", "-P|--directory-prefix|--dir"),
        _ => ("-o|--output|--out", "-P|--directory-prefix|--dir"),
    };
    let mut saved = Vec::from_iter(texts(args.values(file)));
    let keeps_name = match run.name() {
        "curl" => args.has("-O|--remote-name*"),
        _ => saved.is_empty() && !is_httpie(run),
    };
    if keeps_name && !args.has("--spider") {
        let names = urls
            .iter()
            .filter_map(|url| url.text.split(['?', '#']).next()?.rsplit('/').next());
        saved.extend(names.map(|name| if name.is_empty() { "index.html" } else { name }));
    }
    for name in saved.into_iter().filter(|name| *name != "-") {
        let folder = args.value(folder).filter(|_| !name.starts_with('/'));
        let mut path = folder.map_or(name.to_owned(), |it| format!("{}/{name}", it.text));
        if keeps_name {
            path = path.replace(UNKNOWN, &SOME.to_string());
        }
        reader.write(&Word::new(path), Stream::downloaded(), false, run.site());
    }
}

/// Raw connections, lookups and mail.
pub(super) fn connect(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let mut hosts = Vec::new();
    let is_address = |word: &&Word| word.text.parse::<u16>().is_err() && word.text != "-";
    for word in run.args.operand_words().filter(is_address) {
        let Some((kind, rest)) = word.text.split_once(':').filter(|_| run.name() == "socat") else {
            hosts.push(word.text.trim_start_matches('@'));
            continue;
        };
        let rest = rest.split(',').next().unwrap_or(rest);
        match kind.to_ascii_lowercase().as_str() {
            "exec" | "system" | "shell" => reader.hit(&rules::REMOTE_SHELL, &word.text),
            "file" | "open" | "gopen" => _ = run.uses(reader, Role::Upload, &word.with(rest)),
            _ => hosts.push(rest),
        }
    }
    if !visit(reader, hosts.into_iter()) {
        check_words(reader, run);
        send(reader, run.input, "its input");
        let text = run.input.read(&reader.disk).text;
        let puts = |line: &str| matches!(line.split_whitespace().next(), Some("put" | "mput"));
        if run.name().contains("ftp") && text.split([';', '\n']).any(puts) {
            reader.hit(&rules::UPLOAD_FILE, &text);
        }
    }
    Stream::downloaded()
}

/// `own` is the `ssh` up to its host, and `command` what it runs there.
pub(super) fn ssh(
    reader: &mut Reader<'_>,
    own: &Run<'_>,
    command: &[Word],
    remote: World,
) -> Stream {
    visit(reader, texts(own.args.operand_words()).take(1));
    for option in own.args.values("-o") {
        if let Some((name, code)) = option.text.split_once(['=', ' '])
            && name.to_lowercase().ends_with("command")
        {
            let is_remote = name.eq_ignore_ascii_case("RemoteCommand");
            let world = if is_remote { &remote } else { own.world };
            reader.covered_script(&option.with(code), world);
        }
    }
    send(reader, own.input, "its input");
    let (script, input) = match command {
        [] => (own.input.read(&reader.disk), &Stream::default()),
        _ => (Word::joined(command), own.input),
    };
    if script.text.is_empty() && !own.args.has("-T|-G|-N|-V|-O")
        || matches!(script.text.as_str(), "sh" | "bash" | "zsh") && own.input.is_empty()
    {
        reader.hit(&rules::REMOTE_SHELL, &own.args.line());
    }
    reader.script(&script, remote, input);
    Stream::downloaded()
}

/// Copies to and from buckets, clusters and containers, which the table `transfers` lists.
pub(super) fn transfer(reader: &mut Reader<'_>, run: &Run<'_>) {
    if run.name() == "openssl" && run.args.operand(0) == "s_client" {
        return send(reader, run.input, "its input");
    }
    let Some((verbs, &kind)) = pattern::first(&run.args.entry.transfers, &run.args) else {
        return;
    };
    let paths = run.args.operands.iter().skip(verbs);
    let is_remote = |word: &Word| remote_host(&word.text).is_some();
    let mut words = Vec::from_iter(paths.filter(|path| !path.doubtful).map(|path| path.word));
    if words.len() < 2 || !words.iter().any(|word| is_remote(word)) {
        words = run.args.operand_words().skip(verbs).collect();
    }
    let Some((target, sources)) = words.split_last() else {
        return;
    };
    let is_sent = |source: &&&Word| is_remote(target) && !is_remote(source);
    for source in sources.iter().filter(is_sent) {
        copy::read_source(reader, run, source);
        if kind == Transfer::Away {
            send(reader, &run.content(reader, source), &source.text);
        }
    }
    if !is_remote(target) && target.text != "-" {
        reader.write(target, Stream::downloaded(), true, run.site());
    }
}
