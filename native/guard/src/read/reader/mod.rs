//! What all readers share: the trace so far, the disk, the limits, and the way to each other.

mod contents;
mod files;
mod glob;
mod search;
mod stream;
mod variables;
mod world;

use std::{collections::HashMap, path::PathBuf};

use countersign_protocol::Span;

use crate::{
    catalog::rules::{self, Rule},
    disk::{Disk, Site},
    effect::{Effect, Frame, Invocation, Reason, Requires, Standing, Step},
    text::{
        MAX_DEPTH, Origin, SOME, Word,
        address::{self, Reach},
        shown, sql,
    },
};

pub(crate) use stream::Stream;
pub(crate) use world::{World, Worlds, union};

/// What loops, calls and expansions may add to the work that the text itself takes.
const MAX_STEPS: usize = 100_000;

/// Elasticsearch, CouchDB, Solr, Qdrant, InfluxDB, ArangoDB, Docker, etcd, Consul, Vault and RabbitMQ.
const DATA_PORTS: &str = "9200 5984 8983 6333 8086 8529 2375 2379 8500 8200 15672";
const MAX_EFFECTS: usize = 300_000;

/// The languages nest: a shell starts a program, which runs code, which starts a shell.
pub(crate) struct Languages {
    /// A whole command. If the flag is set, it is the call's `command`, in which spans are marked.
    pub shell: fn(&mut Reader<'_>, &str, Site, bool),
    pub powershell: fn(&mut Reader<'_>, &str, Site, bool),
    pub cmd: fn(&mut Reader<'_>, &str, Site),
    pub script: fn(&mut Reader<'_>, &Word, World, &Stream) -> Stream,
    pub program: fn(&mut Reader<'_>, &[Word], &World, &Stream) -> Stream,
    pub code: fn(&mut Reader<'_>, Language, &str, &World, &Stream),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    JavaScript,
    /// With Perl and PHP: backticks run a command, and a call needs no parentheses.
    Ruby,
}

impl Language {
    pub fn guess(code: &str) -> Self {
        let signs = "require(|const |=>|console.|process.|bin/env node";
        match signs.split('|').any(|sign| code.contains(sign)) {
            true => Self::JavaScript,
            false => Self::Python,
        }
    }
}

pub(crate) struct Reader<'a> {
    pub disk: Disk<'a>,
    pub languages: &'static Languages,
    /// The part of the command that is being read.
    pub span: Option<Span>,
    /// What the command has written to a file, or offers as `/dev/fd/N`.
    pub contents: HashMap<PathBuf, Stream>,
    /// What is being read may not run, or not to its end.
    pub is_conditional: bool,
    /// A shell has been told to print each command, with its words expanded.
    pub is_tracing: bool,
    steps: Vec<Step>,
    effects: usize,
    depth: usize,
    steps_left: usize,
    /// A limit has been passed, and nothing further is looked at.
    halted: bool,
}

impl<'a> Reader<'a> {
    pub fn new(disk: Disk<'a>, languages: &'static Languages) -> Self {
        Self {
            disk,
            languages,
            span: None,
            contents: HashMap::new(),
            is_conditional: false,
            is_tracing: false,
            steps: Vec::new(),
            effects: 0,
            depth: 0,
            steps_left: MAX_STEPS,
            halted: false,
        }
    }

    pub fn finish(self) -> (Vec<Step>, Disk<'a>) {
        (self.steps, self.disk)
    }

    pub fn add(&mut self, effect: Effect) {
        self.effects += 1;
        self.steps.push(Step {
            span: self.span,
            effect,
        });
    }

    /// `subject` is what the rule names, or empty.
    pub fn hit(&mut self, rule: &'static Rule, subject: &str) {
        self.add(Effect::Hit {
            rule,
            subject: shown(subject),
        });
    }

    pub fn opaque(&mut self, reason: Reason) {
        self.add(Effect::Opaque(reason));
    }

    pub fn unmodelled(&mut self, construct: &'static str) {
        self.opaque(Reason::Construct(construct));
    }

    /// Notes that text of this origin is printed or sent, which a secret must not be.
    pub fn reveal(&mut self, origin: &Origin) {
        if let Some(name) = &origin.secret {
            self.hit(&rules::SECRETS_VARIABLE, name);
        }
    }

    /// Returns whether the address is this machine.
    pub fn connect(&mut self, reach: Option<Reach>, address: &str, fetch: bool) -> bool {
        let is_local = reach == Some(Reach::Loopback);
        if let Some(reach) = reach {
            let address = address.to_owned();
            self.add(Effect::Connect {
                reach,
                address,
                fetch,
            });
        }
        is_local
    }

    /// Notes a program's connection to a URL or a host. Returns whether that is this machine.
    pub fn visit(&mut self, address: &str) -> bool {
        self.connect(address::classify_word(address), address, false)
    }

    /// Judges database statements. Unless the text `is_sql` for certain, it may be prose.
    pub fn statement(&mut self, text: &str, is_sql: bool) {
        if let Some(statement) = sql::destructive(text, is_sql) {
            self.hit(&rules::DATABASE_STATEMENT, &statement);
        }
    }

    /// On this machine a `DELETE` tries out the user's own server, unless the port is that of a data store.
    pub fn http_delete(&mut self, url: &str, is_local: bool) {
        let names_store = |port: &str| url.contains(&format!(":{port}"));
        if !is_local || DATA_PORTS.split(' ').any(names_store) {
            self.hit(&rules::HTTP_DELETE, url);
        }
    }

    /// Where the steps of a group will start.
    pub fn start(&self) -> Start {
        Start(self.steps.len())
    }

    /// Makes the steps since `start` those of this command.
    pub fn invoked(
        &mut self,
        start: Start,
        words: &[Word],
        settings: &[String],
        standing: Standing,
        requires: Requires,
    ) {
        if matches!(standing, Standing::Own(_)) {
            self.disk.note_code();
        }
        let steps = self.steps.split_off(start.0);
        self.add(Effect::Run(Invocation {
            settings: settings.to_vec(),
            words: words.to_vec(),
            standing,
            requires,
            steps,
        }));
    }

    pub fn within<T>(&mut self, frame: Frame, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.steps.len();
        let result = work(self);
        let steps = self.steps.split_off(start);
        self.add(Effect::Within(frame, steps));
        result
    }

    /// Reads running a program, and gives what it would print.
    pub fn run(&mut self, words: &[Word], world: &World, input: &Stream) -> Stream {
        self.spend(words.len() / 64);
        self.deeper(|reader| (reader.languages.program)(reader, words, world, input))
            .unwrap_or_else(|| Stream::unknown(Origin::default()))
    }

    /// Reads text that a command hands to a shell.
    pub fn script(&mut self, code: &Word, world: World, input: &Stream) -> Stream {
        let outer = std::mem::replace(&mut self.is_conditional, true);
        let output = self.within(Frame::Script, |reader| {
            (reader.languages.script)(reader, code, world, input)
        });
        self.is_conditional = outer;
        output
    }

    /// Reads a command that a program is told to run. The program's own card or grant covers it.
    pub fn covered_script(&mut self, code: &Word, world: &World) {
        self.within(Frame::Covered, |reader| {
            reader.script(code, world.child(&[]), &Stream::default())
        });
    }

    pub fn code(&mut self, language: Language, code: &str, world: &World, input: &Stream) {
        (self.languages.code)(self, language, code, world, input);
    }

    /// Raises what follows from where code came from. Returns whether its text is worth reading.
    pub fn check_code(&mut self, code: &Word) -> bool {
        if code.origin.download {
            self.hit(&rules::REMOTE_DOWNLOADED_CODE, "");
        } else if !code.is_known() {
            self.hit(&rules::UNREADABLE_PROGRAM, code.text.trim());
        }
        if !code.is_fixed() || code.text.contains(SOME) {
            self.opaque(Reason::UnknownWord);
        }
        code.text.contains(char::is_alphanumeric) || code.is_known()
    }

    /// Goes one level deeper, unless that is past a limit.
    pub fn descend(&mut self) -> bool {
        if self.depth >= MAX_DEPTH {
            self.halt("a command 64 levels deep");
        }
        let has_room = self.spend(1);
        self.depth += usize::from(has_room);
        has_room
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.descend() {
            return None;
        }
        let result = stacker::maybe_grow(256 << 10, 4 << 20, || work(self));
        self.ascend();
        Some(result)
    }

    pub fn halt(&mut self, limit: &str) {
        self.hit(&rules::UNREADABLE_LIMIT, limit);
        self.halted = true;
    }

    pub fn too_many(&mut self) {
        self.halt("an expansion to 10,000 words or 1 MiB");
    }

    /// Makes room for the work that text of this length takes by itself.
    pub fn allow_for(&mut self, text: &str) {
        self.steps_left += 2 * text.len();
    }

    /// Whether there is room for this much more work.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        if !self.halted
            && (self.steps_left == 0 || self.effects > MAX_EFFECTS || self.disk.out_of_time())
        {
            self.halt("a command that takes too long to follow");
        }
        !self.halted
    }

    pub fn is_halted(&self) -> bool {
        self.halted
    }
}

/// A place in the trace. It serves only to group what follows it.
pub(crate) struct Start(usize);
