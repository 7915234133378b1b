//! A shell command, with only what bears on its effects.

use std::sync::Arc;

use countersign_protocol::Span;

#[derive(Debug, PartialEq)]
pub(crate) enum Node {
    Simple(Simple),
    List(Vec<Node>),
    /// `left && right`, or `left || right`.
    Logic {
        left: Box<Node>,
        and: bool,
        right: Box<Node>,
    },
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    /// It runs in a process of its own, so its variables and `cd` end with it.
    Subshell(Box<Node>),
    /// Each condition with its body, and then the `else`.
    If(Vec<(Node, Node)>, Box<Node>),
    For {
        name: String,
        words: Option<Vec<Pieces>>,
        body: Box<Node>,
    },
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
    /// Any one of these, or none. If it `falls_through`, an arm may follow those before it.
    Case {
        arms: Vec<Node>,
        falls_through: bool,
    },
    /// Words that are expanded but not run: `[[ … ]]`, `(( … ))` and the patterns of `case`.
    Test(Vec<Pieces>, Span),
    Function(String, Arc<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    /// Stands before a construct that is lowered only roughly, and names it.
    Rough(&'static str),
}

impl Node {
    /// The same, marked as lowered only roughly.
    pub fn rough(self, construct: &'static str) -> Self {
        Self::List(vec![Self::Rough(construct), self])
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Pieces>,
    /// The assignments among the arguments of `export`, `local` and their kin.
    pub declared: Vec<Assignment>,
    pub redirects: Vec<Redirect>,
    pub span: Span,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Assignment {
    pub name: String,
    pub index: Option<Pieces>,
    pub appends: bool,
    pub is_array: bool,
    pub values: Vec<Pieces>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Redirect {
    pub descriptor: Option<i32>,
    pub direction: Direction,
    pub target: Pieces,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
    Append,
    /// `>&`: a descriptor, or else a file.
    Duplicate,
    /// A heredoc or a here-string: the target is the input itself.
    Text,
}

/// One word.
pub(crate) type Pieces = Vec<Piece>;

#[derive(Debug, PartialEq)]
pub(crate) enum Piece {
    /// Braces, globs and `~` count in it.
    Bare(String),
    Quoted(String),
    Parameter(Box<Parameter>),
    Command {
        body: Box<Node>,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)`.
    Process {
        body: Box<Node>,
        is_input: bool,
    },
    Arithmetic(Pieces),
    /// Adds no text, and names something in the word that zsh reads in another way.
    Rough(&'static str),
}

impl Piece {
    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Bare(_) | Self::Quoted(_))
    }
    pub fn is_quoted(&self) -> bool {
        match self {
            Self::Quoted(_) | Self::Rough(_) => true,
            Self::Parameter(parameter) => parameter.quoted,
            Self::Command { quoted, .. } => *quoted,
            Self::Bare(_) | Self::Process { .. } | Self::Arithmetic(_) => false,
        }
    }
}

/// `$name`, or `${PREFIX name [index] OPERATOR operand}`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Parameter {
    pub prefix: Option<char>,
    pub name: String,
    pub index: Option<Pieces>,
    pub operator: &'static str,
    pub operand: Pieces,
    /// What follows the second `/` of a replacement.
    pub replacement: Pieces,
    pub quoted: bool,
}
