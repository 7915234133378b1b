//! The grammar of Bash, lowered to a tree with only what bears on a command's effects.

mod parse;
mod tree;
mod words;

pub(crate) use parse::{Fault, parse};
pub(crate) use tree::{Assignment, Direction, Node, Parameter, Piece, Pieces, Redirect, Simple};
