//! From `shuck-parser`'s tree to ours. The parser gives the grammar and where each word lies.
//!
//! It can report a clean parse while a substitution inside a word has no node. So each word is
//! read again from the text, by `words`, and there a `$(`, backtick or `<(` is a node or a fault.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_protocol::Span;
use shuck_ast::{
    self as ast, BinaryOp, Command, CompoundCommand, ConditionalExpr, RedirectKind, WordPart,
};
use shuck_parser::parser::Parser;

use super::{
    tree::{Assignment, Direction, Node, Piece, Pieces, Redirect, Simple},
    words::{Context, Cursor},
};
use crate::text::{MAX_BYTES, MAX_DEPTH, SOME, UNKNOWN, among, within};

const COMPARISONS: &str = "-eq -ne -lt -le -gt -ge";

const TIME: Duration = Duration::from_millis(if cfg!(debug_assertions) { 30_000 } else { 800 });
/// The parser is quadratic in the parts of one word and cannot be interrupted, so text that is longer
/// than this, or has more quotes and brackets, gets a thread.
const SHORT: usize = 128 << 10;
const FEW_SIGNS: usize = 2000;
/// The parser takes up to 1.5 MiB of stack.
const STACK: usize = 2 << 20;

/// Why a command cannot be read in full.
#[derive(Debug)]
pub(crate) enum Fault {
    Syntax(String),
    Limit(&'static str),
}

/// As much of the command as can be read: the shell runs the lines before a mistake.
pub(crate) fn parse(text: &str, depth: usize) -> (Node, Option<Fault>) {
    let read = move |text: &str| {
        let mut reading = Reading {
            depth,
            fault: None,
            deadline: Instant::now() + TIME,
        };
        let node = reading.script(text, Place::At(0));
        (node, reading.fault)
    };
    let refuse = |limit| (Node::List(Vec::new()), Some(Fault::Limit(limit)));
    let signs = text.bytes().filter(|byte| b"$`'\"\\({[<".contains(byte));
    match text.len() {
        ..SHORT if signs.count() < FEW_SIGNS => read(text),
        MAX_BYTES.. => refuse("a command of 1 MiB or more"),
        _ => {
            let text = text.to_owned();
            within(TIME, move || read(&text))
                .unwrap_or_else(|| refuse("a command that takes too long to parse"))
        }
    }
}

/// Where a text lies in the whole command.
#[derive(Clone, Copy)]
pub(super) enum Place {
    At(usize),
    /// It is not there letter for letter, so all of it is shown as this span.
    Within(Span),
}

impl Place {
    pub fn span(self, start: usize, end: usize) -> Span {
        match self {
            Self::At(base) => Span {
                start: base + start,
                end: base + end,
            },
            Self::Within(span) => span,
        }
    }

    pub fn shifted(self, offset: usize) -> Self {
        match self {
            Self::At(base) => Self::At(base + offset),
            within => within,
        }
    }
}

pub(super) struct Reading {
    depth: usize,
    fault: Option<Fault>,
    deadline: Instant,
}

impl Reading {
    pub fn fail(&mut self, fault: Fault) {
        match (&self.fault, &fault) {
            (None, _) | (Some(Fault::Syntax(_)), Fault::Limit(_)) => self.fault = Some(fault),
            _ => {}
        }
    }

    pub fn reject(&mut self, message: &str) {
        self.fail(Fault::Syntax(message.to_owned()));
    }

    fn lowering<'a>(&'a mut self, text: &'a str, place: Place) -> Lowering<'a> {
        Lowering {
            reading: self,
            text,
            place,
        }
    }

    pub fn is_exhausted(&mut self) -> bool {
        if Instant::now() > self.deadline {
            self.fail(Fault::Limit("a command that takes too long to parse"));
        }
        matches!(self.fault, Some(Fault::Limit(_)))
    }

    /// Does `work` one level deeper, unless that is too deep.
    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.fail(Fault::Limit("a command 64 levels deep"));
            return None;
        }
        self.depth += 1;
        let result = stacker::maybe_grow(STACK / 8, 2 * STACK, || work(self));
        self.depth -= 1;
        Some(result)
    }

    pub fn script(&mut self, text: &str, place: Place) -> Node {
        let parsed = parse_masked(text);
        if parsed.is_err() {
            let message = parsed.strict_error().to_string();
            let too_much = message.contains("too deep") || message.contains("too long");
            self.fail(if too_much {
                Fault::Limit("a command nested or chained too far")
            } else {
                Fault::Syntax(message)
            });
        }
        self.lowering(text, place).list(&parsed.file.body)
    }

    /// The body of a substitution, if `text` is all of one: from `$(` or `<(` to its `)`.
    pub fn substitution(&mut self, text: &str, place: Place) -> Option<Node> {
        let text = format!("( {}", text.get(2..)?);
        let parsed = parse_masked(&text);
        let [only] = parsed.file.body.stmts.as_slice() else {
            return None;
        };
        let Command::Compound(CompoundCommand::Subshell(body)) = &only.command else {
            return None;
        };
        let lower = |reading: &mut Self| reading.lowering(&text, place).list(body);
        parsed.is_ok().then(|| self.deeper(lower))?
    }
}

/// Parses text of the same length, without what the parser wrongly rejects.
fn parse_masked(text: &str) -> shuck_parser::parser::ParseResult {
    let parse = |text: &str| {
        stacker::maybe_grow(STACK, 2 * STACK, || {
            Parser::with_fuel(text, 64 * MAX_BYTES).parse()
        })
    };
    let text = text.replace([UNKNOWN, SOME], "_");
    let parsed = parse(&text);
    if parsed.is_err() && text.contains(r"\{}") {
        parse(&text.replace(r"\{}", r"\__"))
    } else {
        parsed
    }
}

struct Lowering<'a> {
    reading: &'a mut Reading,
    text: &'a str,
    place: Place,
}

impl<'a> Lowering<'a> {
    fn source(&mut self, span: ast::Span) -> &'a str {
        let text = self.text.get(span.start.offset()..span.end.offset());
        if text.is_none() {
            self.reading.reject("the parser lost its place");
        }
        text.unwrap_or_default()
    }

    fn each<'n, N: 'n, T>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n N>,
        lower: fn(&mut Self, &N) -> T,
    ) -> Vec<T> {
        nodes.into_iter().map(|node| lower(self, node)).collect()
    }

    fn span(&self, span: ast::Span) -> Span {
        self.place.span(span.start.offset(), span.end.offset())
    }

    fn list(&mut self, list: &ast::StmtSeq) -> Node {
        match list.stmts.as_slice() {
            [only] => self.statement(only),
            all => Node::List(self.each(all, Self::statement)),
        }
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Node {
        let written = &statement.redirects;
        let redirects = self.each(written.iter(), Self::redirect);
        let node = stacker::maybe_grow(STACK / 8, 2 * STACK, || self.command(&statement.command));
        let mut node = match node {
            Node::Simple(mut simple) if simple.redirects.is_empty() => {
                for redirect in &redirects {
                    simple.span.start = simple.span.start.min(redirect.span.start);
                    simple.span.end = simple.span.end.max(redirect.span.end);
                }
                simple.redirects = redirects;
                Node::Simple(simple)
            }
            node if redirects.is_empty() => node,
            node => Node::Redirected(Box::new(node), redirects),
        };
        if written.iter().any(|redirect| redirect.fd_var.is_some()) {
            node = node.rough("a descriptor in a variable");
        }
        // Through `/dev/stdout` or `/dev/fd`, a file that was opened to be read can be opened again to be written.
        let moves_input = |redirect: &ast::Redirect| match redirect.kind {
            RedirectKind::Input => redirect.fd.is_some_and(|number| number != 0),
            RedirectKind::DupInput | RedirectKind::DupOutput => {
                let (_, from) = (self.source(redirect.span).rsplit_once('&')).unwrap_or_default();
                !matches!(from.trim().as_bytes(), [b'1'..=b'9' | b'-'])
            }
            _ => false,
        };
        if written.iter().any(moves_input) {
            node = node.rough("an input under another descriptor");
        }
        if statement.negated {
            node = Node::Not(Box::new(node));
        }
        match statement.terminator {
            Some(ast::StmtTerminator::Background(_)) => Node::Subshell(Box::new(node)),
            _ => node,
        }
    }

    fn command(&mut self, command: &Command) -> Node {
        match command {
            Command::Simple(simple) => {
                let words = std::iter::once(&simple.name).chain(&simple.args);
                self.simple(None, &simple.assignments, words.collect(), simple.span)
            }
            Command::Builtin(builtin) => {
                use ast::BuiltinCommand::{Break, Continue, Exit, Return};
                let (name, first, rest, assignments) = match builtin {
                    Break(it) => ("break", &it.depth, &it.extra_args, &it.assignments),
                    Continue(it) => ("continue", &it.depth, &it.extra_args, &it.assignments),
                    Return(it) => ("return", &it.code, &it.extra_args, &it.assignments),
                    Exit(it) => ("exit", &it.code, &it.extra_args, &it.assignments),
                };
                let span = match builtin {
                    Break(it) => it.span,
                    Continue(it) => it.span,
                    Return(it) => it.span,
                    Exit(it) => it.span,
                };
                let words = first.iter().chain(rest).collect();
                self.simple(Some(name), assignments, words, span)
            }
            Command::Decl(clause) => self.declaration(clause),
            Command::Binary(binary) => match (
                binary.op,
                self.statement(&binary.left),
                self.statement(&binary.right),
            ) {
                (BinaryOp::Pipe | BinaryOp::PipeAll, Node::Pipeline(mut stages), last) => {
                    stages.push(last);
                    Node::Pipeline(stages)
                }
                (BinaryOp::Pipe | BinaryOp::PipeAll, first, last) => {
                    Node::Pipeline(vec![first, last])
                }
                (op, left, right) => Node::Logic {
                    left: left.into(),
                    and: op == BinaryOp::And,
                    right: right.into(),
                },
            },
            Command::Compound(compound) => {
                let (text, place) = (self.text, self.place);
                let lower =
                    |reading: &mut Reading| reading.lowering(text, place).compound(compound);
                self.reading.deeper(lower).unwrap_or(Node::List(Vec::new()))
            }
            Command::Function(function) => {
                let first = function.header.entries.first();
                let name = first.map_or("", |entry| self.source(entry.word.span));
                Node::Function(name.to_owned(), Arc::new(self.statement(&function.body)))
            }
            Command::AnonymousFunction(_) => self.not_bash(),
        }
    }

    fn not_bash(&mut self) -> Node {
        self.reading.reject("this is not Bash syntax");
        Node::List(Vec::new())
    }

    fn simple(
        &mut self,
        name: Option<&str>,
        assigned: &[ast::Assignment],
        mut words: Vec<&ast::Word>,
        whole: ast::Span,
    ) -> Node {
        words.retain(|word| word.span.end.offset() > word.span.start.offset());
        // The parser's span of a command runs on into the next operator.
        let (start, last) = (whole.start.offset(), words.last().map(|word| word.span));
        let last = last.or(assigned.last().map(|assignment| assignment.span));
        let end = last.map_or(start + name.map_or(0, str::len), |span| span.end.offset());
        let name = Vec::from_iter(name.map(|name| vec![Piece::Bare(name.to_owned())]));
        let whole_word = |lowering: &mut Self, word: &ast::Word| {
            let mut pieces = lowering.word(word);
            if !lowering.stands_alone(word.span) {
                pieces.push(Piece::Rough("a word that the parser cuts in two"));
            }
            pieces
        };
        Node::Simple(Simple {
            assignments: self.each(assigned, Self::assignment),
            words: (name.into_iter().chain(self.each(words, whole_word))).collect(),
            declared: Vec::new(),
            redirects: Vec::new(),
            span: self.place.span(start, end.max(start)),
        })
    }

    /// Whether no other text of the same word lies next to this span.
    fn stands_alone(&self, span: ast::Span) -> bool {
        let parts = |letter: char| letter.is_whitespace() || ";&|()<>".contains(letter);
        let before = self.text.get(..span.start.offset()).unwrap_or_default();
        before.chars().next_back().is_none_or(parts) && self.letter_after(span).is_none_or(parts)
    }

    /// As the shell sees it, which joins continued lines.
    fn letter_after(&self, span: ast::Span) -> Option<char> {
        let after = self.text.get(span.end.offset()..)?;
        after.trim_start_matches("\\\n").chars().next()
    }

    fn declaration(&mut self, clause: &ast::DeclClause) -> Node {
        let mut words = vec![vec![Piece::Bare(clause.variant.to_string())]];
        let (mut declared, mut last) = (Vec::new(), clause.variant_span);
        for operand in &clause.operands {
            last = match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => {
                    words.push(self.word(word));
                    word.span
                }
                ast::DeclOperand::Name(name) => {
                    words.push(self.read(name.span, Context::Loose, &[]));
                    name.span
                }
                ast::DeclOperand::Assignment(assignment) => {
                    declared.push(self.assignment(assignment));
                    assignment.span
                }
            };
        }
        Node::Simple(Simple {
            assignments: self.each(clause.assignments.iter(), Self::assignment),
            words,
            declared,
            redirects: Vec::new(),
            span: (self.place).span(clause.span.start.offset(), last.end.offset()),
        })
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Assignment {
        let subscript = assignment.target.subscript.as_ref();
        let mut index = subscript.map(|index| self.subscript(index));
        let (is_array, values) = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => (false, vec![self.word(word)]),
            ast::AssignmentValue::Compound(array) => {
                let is_end = |letter: char| letter.is_whitespace() || ";&|)<>".contains(letter);
                if !self.letter_after(array.span).is_none_or(is_end) {
                    self.reading.reject("text follows the `)` of an array");
                }
                let element = |element: &ast::ArrayElem| match element {
                    ast::ArrayElem::Sequential(value) => self.word(&value.word),
                    ast::ArrayElem::Keyed { key, value }
                    | ast::ArrayElem::KeyedAppend { key, value } => {
                        index.get_or_insert_default().extend(self.subscript(key));
                        self.word(&value.word)
                    }
                };
                (true, array.elements.iter().map(element).collect())
            }
        };
        Assignment {
            name: assignment.target.name.to_string(),
            index,
            appends: assignment.append,
            is_array,
            values,
        }
    }

    fn subscript(&mut self, subscript: &ast::Subscript) -> Pieces {
        let text = subscript.raw.as_ref().unwrap_or(&subscript.text);
        self.read(text.span(), Context::Heredoc, &[])
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Node {
        match compound {
            CompoundCommand::Subshell(body) => Node::Subshell(self.list(body).into()),
            CompoundCommand::BraceGroup(body) => Node::List(vec![self.list(body)]),
            CompoundCommand::Coproc(it) => {
                Node::Subshell(self.statement(&it.body).into()).rough("`coproc`")
            }
            CompoundCommand::Time(it) => {
                Node::List(self.each(it.command.as_deref(), Self::statement))
            }
            CompoundCommand::If(it) => {
                let mut branches = vec![(self.list(&it.condition), self.list(&it.then_branch))];
                for (condition, body) in &it.elif_branches {
                    branches.push((self.list(condition), self.list(body)));
                }
                let otherwise = Node::List(self.each(&it.else_branch, Self::list));
                Node::If(branches, otherwise.into())
            }
            CompoundCommand::For(it) => Node::For {
                name: (it.targets.first().map_or("", |it| self.source(it.span))).to_owned(),
                words: it.words.as_ref().map(|words| self.each(words, Self::word)),
                body: self.list(&it.body).into(),
            },
            CompoundCommand::Select(it) => Node::For {
                name: it.variable.to_string(),
                words: Some(self.each(&it.words, Self::word)),
                body: self.list(&it.body).into(),
            }
            .rough("`select`"),
            CompoundCommand::ArithmeticFor(it) => Node::While {
                condition: (self.arithmetic(it.left_paren_span.merge(it.right_paren_span))).into(),
                body: self.list(&it.body).into(),
            },
            CompoundCommand::While(it) => Node::While {
                condition: self.list(&it.condition).into(),
                body: self.list(&it.body).into(),
            },
            CompoundCommand::Until(it) => Node::While {
                condition: Node::Not(self.list(&it.condition).into()).into(),
                body: self.list(&it.body).into(),
            },
            CompoundCommand::Case(it) => {
                let mut words = vec![self.word(&it.word)];
                let patterns = it.cases.iter().flat_map(|case| &case.patterns);
                words.extend(patterns.map(|pattern| self.read(pattern.span, Context::Loose, &[])));
                let arms = Node::Case {
                    arms: it.cases.iter().map(|case| self.list(&case.body)).collect(),
                    falls_through: (it.cases.iter())
                        .any(|case| case.terminator != ast::CaseTerminator::Break),
                };
                Node::List(vec![Node::Test(words, self.span(it.word.span)), arms])
            }
            CompoundCommand::Arithmetic(it) => {
                self.arithmetic(it.left_paren_span.merge(it.right_paren_span))
            }
            CompoundCommand::Conditional(it) => {
                let span = self.span(it.left_bracket_span.merge(it.right_bracket_span));
                Node::Test(self.condition(&it.expression), span)
            }
            CompoundCommand::Repeat(_)
            | CompoundCommand::Foreach(_)
            | CompoundCommand::Always(_) => self.not_bash(),
        }
    }

    fn arithmetic(&mut self, span: ast::Span) -> Node {
        Node::Test(vec![self.number(span, Context::Heredoc)], self.span(span))
    }

    /// A word that is evaluated as arithmetic.
    fn number(&mut self, span: ast::Span, context: Context) -> Pieces {
        vec![Piece::Arithmetic(self.read(span, context, &[]))]
    }

    fn condition(&mut self, whole: &ConditionalExpr) -> Vec<Pieces> {
        let (mut pending, mut words) = (vec![whole], Vec::new());
        while let Some(expression) = pending.pop() {
            match expression {
                ConditionalExpr::Binary(it) if among(self.source(it.op_span), COMPARISONS) => {
                    for side in [&it.left, &it.right] {
                        words.push(self.number(side.span(), Context::Loose));
                    }
                }
                ConditionalExpr::Binary(binary) => pending.extend([&*binary.right, &*binary.left]),
                // `-v` evaluates a subscript, and in zsh `-t` its operand.
                ConditionalExpr::Unary(it) if among(self.source(it.op_span), "-v -t") => {
                    words.push(self.number(it.expr.span(), Context::Loose));
                }
                ConditionalExpr::Unary(unary) => pending.push(&unary.expr),
                ConditionalExpr::Parenthesized(inner) => pending.push(&inner.expr),
                leaf => words.push(self.read(leaf.span(), Context::Loose, &[])),
            }
        }
        words
    }

    fn redirect(&mut self, redirect: &ast::Redirect) -> Redirect {
        let direction = match redirect.kind {
            RedirectKind::Output | RedirectKind::Clobber | RedirectKind::OutputBoth => {
                Direction::Write
            }
            RedirectKind::Append | RedirectKind::ReadWrite => Direction::Append,
            RedirectKind::Input => Direction::Read,
            RedirectKind::DupOutput | RedirectKind::DupInput => Direction::Duplicate,
            RedirectKind::HereDoc | RedirectKind::HereDocStrip | RedirectKind::HereString => {
                Direction::Text
            }
        };
        let mut target = match &redirect.target {
            ast::RedirectTarget::Word(word) => self.word(word),
            // The parser takes a second heredoc on a line for quoted, so the text decides.
            ast::RedirectTarget::Heredoc(heredoc)
                if self.source(redirect.span).contains(['\'', '"', '\\']) =>
            {
                vec![Piece::Quoted(self.source(heredoc.body.span).to_owned())]
            }
            ast::RedirectTarget::Heredoc(heredoc) => {
                // The shell joins continued lines before it looks for the end, and the parser does not.
                let body = self.source(heredoc.body.span);
                let is_end = |line: &str| line.trim_start_matches('\t') == heredoc.delimiter.cooked;
                let ends_early = || body.replace("\\\n", "").lines().any(is_end);
                if body.ends_with("\\\n") || body.contains("\\\n") && ends_early() {
                    self.reading.reject("it is not clear where a heredoc ends");
                }
                self.read(heredoc.body.span, Context::Heredoc, &[])
            }
        };
        let start = match target.first() {
            Some(Piece::Bare(start)) if direction != Direction::Text => start.as_str(),
            _ => "",
        };
        if start.starts_with('!') {
            let message = "zsh reads `>!` as one operator, and bash does not";
            self.reading.reject(message);
        }
        // To zsh `<1-5>` is a glob, and the 10 of `10>` an argument.
        if direction == Direction::Read && start.trim_matches(char::is_numeric) == "-"
            || redirect.fd.is_some_and(|number| number > 9)
        {
            target.push(Piece::Rough("a redirection that zsh reads in another way"));
        }
        Redirect {
            descriptor: redirect.fd,
            direction,
            target,
            span: self.span(redirect.span),
        }
    }

    fn word(&mut self, word: &ast::Word) -> Pieces {
        let mut pieces = self.read(word.span, Context::Word, &word.parts);
        // The parser takes `a(b|c)` for a command and a subshell. Bash rejects it, and to zsh it is a glob.
        let after = self.text.get(word.span.end.offset()..).unwrap_or_default();
        let mut after = after.trim_start_matches([' ', '\t']);
        while let Some(next_line) = after.strip_prefix("\\\n") {
            after = next_line.trim_start_matches([' ', '\t']);
        }
        // The `1` of `2>&1` has no place in the text.
        if after.starts_with('(') && !self.source(word.span).is_empty() {
            self.reading.reject("a `(` follows a word");
        }
        let count = |brace: char| -> usize {
            let within = |piece: &Piece| match piece {
                Piece::Bare(text) => text.matches(brace).count(),
                _ => 0,
            };
            pieces.iter().map(within).sum()
        };
        let has_group = count('(') > 0;
        // To zsh it ends a block, also among a command's arguments.
        if matches!(pieces.last(), Some(Piece::Bare(end)) if end.ends_with('}'))
            && (count('}') != count('{') || self.source(word.span).starts_with('}'))
        {
            pieces.push(Piece::Rough("a `}` that may end a block"));
        }
        pieces.extend(has_group.then_some(Piece::Rough("a group in a glob")));
        pieces
    }

    fn read(&mut self, span: ast::Span, context: Context, parts: &[ast::WordPartNode]) -> Pieces {
        let start = span.start.offset();

        let inner = parts.iter().flat_map(|part| match &part.kind {
            WordPart::DoubleQuoted { parts, .. } => parts.as_slice(),
            _ => std::slice::from_ref(part),
        });
        let substitutions = inner.filter(|part| {
            matches!(
                part.kind,
                WordPart::CommandSubstitution { .. } | WordPart::ProcessSubstitution { .. }
            )
        });
        let within = |position: ast::Position| position.offset().wrapping_sub(start);
        let ends = HashMap::from_iter(
            substitutions.map(|it| (within(it.span.start), within(it.span.end))),
        );
        Cursor::new(self.source(span), self.place.shifted(start), &ends)
            .pieces(self.reading, context)
    }
}
