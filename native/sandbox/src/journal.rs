//! What the core hears of a confined command's writes.
//!
//! It is a record and no boundary: a thread can change a path after it has been read. The mounts
//! decide what a command can write.

use std::path::PathBuf;

/// One change that a command is about to make to a real file, in the project or in temp.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// Absolute, with every link followed that the system call will follow.
    pub path: PathBuf,
    pub act: Act,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// A file or a link comes to be where nothing is.
    Create,
    MakeFolder,
    /// A file that is there is opened for writing, or cut short.
    Change,
    ChangeMode,
    /// The file gets a second name, under which it can then be changed.
    Link,
    /// A file, a link or an empty folder goes.
    Remove,
    /// The first end of a rename. It may be a folder with all in it.
    MoveAway,
    /// The second end, which is told next. It replaces what is there.
    MoveHere,
}

/// The core's record of one command. It is called on the sandbox's own threads.
pub trait Journal: Send + Sync {
    /// The write waits until this returns, and so do the command's others. A path can come many
    /// times, and the write may still fail.
    fn before(&self, write: &Write);

    /// The command is about to connect to a server in the sandbox, which may then write for it.
    fn calls_a_server(&self) {}

    /// The command's last process has ended, a daemon too. Unless the journal `is_whole`, some write
    /// went by unheard.
    fn end(&self, is_whole: bool);
}
