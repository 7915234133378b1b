//! The system calls that change files: which are trapped, and what each is about to do.

use std::{
    io,
    path::{Path, PathBuf},
};

use seccompiler::BackendError;

use super::{
    process::{Presence, Target, View},
    trap::Trap,
};
use crate::{
    Act,
    platform::entry::{Rules, when},
};

const WRITING: [i32; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

/// Where a call has a path: the arguments with the folder that it starts from, and with its text.
#[derive(Clone, Copy)]
struct Operand {
    folder: Option<usize>,
    text: Option<usize>,
}

const fn plain(text: usize) -> Operand {
    Operand {
        folder: None,
        text: Some(text),
    }
}

const fn at(folder: usize) -> Operand {
    Operand {
        folder: Some(folder),
        text: Some(folder + 1),
    }
}

const DESCRIPTOR: Operand = Operand {
    folder: Some(0),
    text: None,
};

/// The arguments of a system call. A number is the position of its flags.
#[derive(Clone, Copy)]
enum Shape {
    Open(Operand, usize),
    /// Its flags are in memory, where a filter cannot look.
    OpenHow,
    #[cfg(target_arch = "x86_64")]
    Creat,
    Truncate,
    Chmod(Operand, Option<usize>),
    Remove(Operand, Option<usize>),
    #[cfg(target_arch = "x86_64")]
    RemoveFolder,
    MakeFolder(Operand),
    Make(Operand),
    Symlink(Operand),
    Link(Operand, Operand, Option<usize>),
    Rename(Operand, Operand, Option<usize>),
}

const CALLS: &[(i64, Shape)] = &[
    (libc::SYS_openat, Shape::Open(at(0), 2)),
    (libc::SYS_openat2, Shape::OpenHow),
    (libc::SYS_truncate, Shape::Truncate),
    (libc::SYS_fchmod, Shape::Chmod(DESCRIPTOR, None)),
    (libc::SYS_fchmodat, Shape::Chmod(at(0), None)),
    (libc::SYS_fchmodat2, Shape::Chmod(at(0), Some(3))),
    (libc::SYS_unlinkat, Shape::Remove(at(0), Some(2))),
    (libc::SYS_mkdirat, Shape::MakeFolder(at(0))),
    (libc::SYS_mknodat, Shape::Make(at(0))),
    (libc::SYS_symlinkat, Shape::Symlink(at(1))),
    (libc::SYS_linkat, Shape::Link(at(0), at(2), Some(4))),
    (libc::SYS_renameat, Shape::Rename(at(0), at(2), None)),
    (libc::SYS_renameat2, Shape::Rename(at(0), at(2), Some(4))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Shape::Open(plain(0), 1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Shape::Creat),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Shape::Chmod(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Shape::Remove(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Shape::RemoveFolder),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Shape::MakeFolder(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Shape::Make(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Shape::Symlink(plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Shape::Link(plain(0), plain(1), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Shape::Rename(plain(0), plain(1), None)),
];

/// An open that only reads is not trapped.
pub fn rules() -> Result<Rules, BackendError> {
    let rules = |shape| match shape {
        Shape::Open(_, flags) => (WRITING.iter())
            .map(|flag| when(flags as u8, *flag, *flag))
            .collect(),
        _ => Ok(Vec::new()),
    };
    let entries = CALLS.iter();
    entries
        .map(|(number, shape)| Ok((*number, rules(*shape)?)))
        .collect()
}

/// What a trapped call is about to do.
#[derive(Debug)]
pub enum Call {
    Open {
        file: Target,
        flags: i32,
        mode: u32,
    },
    Truncate(Target),
    Chmod {
        file: Target,
        mode: u32,
    },
    Remove {
        file: Target,
        is_folder: bool,
    },
    MakeFolder(Target),
    /// A pipe or an empty file.
    Make(Target),
    Symlink {
        file: Target,
        text: PathBuf,
    },
    Link {
        from: Target,
        to: Target,
    },
    Rename {
        from: Target,
        to: Target,
        flags: u32,
    },
}

impl Call {
    /// `None` if it changes no file.
    pub fn of(trap: &Trap, view: &View) -> io::Result<Option<Self>> {
        let Some((_, shape)) = CALLS.iter().find(|(number, _)| *number == trap.number) else {
            return Ok(None);
        };
        let reader = Reader { trap, view };
        let flags = |position: Option<usize>| position.map_or(0, |at| reader.number(at));
        let one = |operand, follows, call: &dyn Fn(Target) -> Self| {
            Ok(reader.target(operand, follows, false)?.map(call))
        };
        let two = |from, follows, to| {
            let from = reader.target(from, follows, false)?;
            io::Result::Ok(from.zip(reader.target(to, false, false)?))
        };
        match *shape {
            Shape::Open(file, flags) => reader.open(
                file,
                reader.number(flags),
                reader.argument(flags + 1),
                false,
            ),
            Shape::OpenHow => {
                let mut how = [[0; 8]; 3];
                (trap.caller).read(reader.argument(2), how.as_flattened_mut())?;
                let [flags, mode, resolve] = how.map(u64::from_ne_bytes);
                reader.open(
                    at(0),
                    flags as i32,
                    mode,
                    resolve & libc::RESOLVE_IN_ROOT != 0,
                )
            }
            #[cfg(target_arch = "x86_64")]
            Shape::Creat => {
                let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;
                reader.open(plain(0), flags, reader.argument(1), false)
            }
            Shape::Truncate => one(plain(0), true, &Self::Truncate),
            Shape::Chmod(file, at) => {
                let follows = flags(at) & libc::AT_SYMLINK_NOFOLLOW == 0;
                let mode = reader.argument(file.text.unwrap_or(0) + 1) as u32;
                one(file, follows, &|file| Self::Chmod { file, mode })
            }
            Shape::Remove(file, at) => {
                let is_folder = flags(at) & libc::AT_REMOVEDIR != 0;
                one(file, false, &|file| Self::Remove { file, is_folder })
            }
            #[cfg(target_arch = "x86_64")]
            Shape::RemoveFolder => one(plain(0), false, &|file| Self::Remove {
                file,
                is_folder: true,
            }),
            Shape::Symlink(file) => {
                let text = trap.caller.read_path(reader.argument(0))?;
                Ok(reader
                    .target(file, false, false)?
                    .map(|file| Self::Symlink { file, text }))
            }
            Shape::MakeFolder(folder) => one(folder, false, &Self::MakeFolder),
            Shape::Make(file) => one(file, false, &Self::Make),
            Shape::Link(from, to, at) => {
                let follows = flags(at) & libc::AT_SYMLINK_FOLLOW != 0;
                Ok(two(from, follows, to)?.map(|(from, to)| Self::Link { from, to }))
            }
            Shape::Rename(from, to, at) => {
                let flags = flags(at).cast_unsigned();
                Ok(two(from, false, to)?.map(|(from, to)| Self::Rename { from, to, flags }))
            }
        }
    }

    /// Of two, the first.
    pub fn target(&self) -> &Target {
        match self {
            Self::Open { file, .. }
            | Self::Truncate(file)
            | Self::Chmod { file, .. }
            | Self::Remove { file, .. }
            | Self::MakeFolder(file)
            | Self::Make(file)
            | Self::Symlink { file, .. }
            | Self::Link { from: file, .. }
            | Self::Rename { from: file, .. } => file,
        }
    }

    pub fn paths(&self) -> [&Path; 2] {
        match self {
            Self::Link { from, to } | Self::Rename { from, to, .. } => [&from.path, &to.path],
            _ => [&self.target().path; 2],
        }
    }

    /// What it does to each path. Nothing, if what is there or absent makes it fail.
    pub fn acts(&self) -> Vec<(&Target, Act)> {
        let is_there = |target: &Target| target.presence == Presence::There;
        let has = |flags: &i32, flag: i32| flags & flag == flag;
        match self {
            Self::Open { file, flags, .. } if !is_there(file) && has(flags, libc::O_CREAT) => {
                vec![(file, Act::Create)]
            }
            Self::Open { flags, .. } if has(flags, libc::O_CREAT | libc::O_EXCL) => Vec::new(),
            Self::Open { flags, .. } if flags & (libc::O_ACCMODE | libc::O_TRUNC) == 0 => {
                Vec::new()
            }
            Self::Open { file, .. } | Self::Truncate(file) if is_there(file) => {
                vec![(file, Act::Change)]
            }
            Self::Chmod { file, .. } if is_there(file) => vec![(file, Act::ChangeMode)],
            Self::Remove { file, .. } if is_there(file) => vec![(file, Act::Remove)],
            Self::MakeFolder(folder) if !is_there(folder) => vec![(folder, Act::MakeFolder)],
            Self::Make(file) | Self::Symlink { file, .. } if !is_there(file) => {
                vec![(file, Act::Create)]
            }
            Self::Link { from, to } if is_there(from) && !is_there(to) => {
                vec![(from, Act::Link), (to, Act::Create)]
            }
            // A file that was opened without a name gets its first.
            Self::Link { to, .. } if !is_there(to) => vec![(to, Act::Create)],
            Self::Rename { from, to, flags } if is_there(from) => {
                let forth = [(from, Act::MoveAway), (to, Act::MoveHere)];
                match *flags {
                    libc::RENAME_NOREPLACE if is_there(to) => Vec::new(),
                    libc::RENAME_EXCHANGE => {
                        [forth, [(to, Act::MoveAway), (from, Act::MoveHere)]].concat()
                    }
                    _ => forth.to_vec(),
                }
            }
            _ => Vec::new(),
        }
    }
}

/// What a trapped `execve` or `execveat` is about to run: as it is named, and where that leads.
pub fn program(trap: &Trap, view: &View) -> io::Result<Option<[Target; 2]>> {
    let operand = if trap.number == libc::SYS_execve {
        plain(0)
    } else {
        at(0)
    };
    let target = |follows| Reader { trap, view }.target(operand, follows, false);
    Ok(target(false)?.zip(target(true)?).map(Into::into))
}

struct Reader<'a> {
    trap: &'a Trap,
    view: &'a View,
}

impl Reader<'_> {
    fn argument(&self, position: usize) -> u64 {
        self.trap.arguments.get(position).copied().unwrap_or(0)
    }

    /// The kernel ignores the upper half of an `int`.
    fn number(&self, position: usize) -> i32 {
        self.argument(position) as i32
    }

    fn open(
        &self,
        file: Operand,
        flags: i32,
        mode: u64,
        is_rooted: bool,
    ) -> io::Result<Option<Call>> {
        let writes = WRITING.iter().any(|flag| flags & flag != 0);
        if !writes || flags & (libc::O_PATH | libc::O_DIRECTORY) != 0 {
            return Ok(None);
        }
        let is_new = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
        let follows = !is_new && flags & libc::O_NOFOLLOW == 0;
        let file = self.target(file, follows, is_rooted)?;
        Ok(file.map(|file| Call::Open {
            file,
            flags,
            mode: mode as u32,
        }))
    }

    /// If it `is_rooted`, an absolute path starts from the operand's folder too.
    fn target(
        &self,
        operand: Operand,
        follows: bool,
        is_rooted: bool,
    ) -> io::Result<Option<Target>> {
        let caller = self.trap.caller;
        let text = operand.text.map(|at| caller.read_path(self.argument(at)));
        let text = text.transpose()?.unwrap_or_default();
        let text = (text.strip_prefix("/").ok().filter(|_| is_rooted)).unwrap_or(&text);
        if text.is_absolute() {
            return Ok(self.view.resolve(caller, PathBuf::new(), text, follows));
        }
        let folder = operand.folder.map_or(libc::AT_FDCWD, |at| self.number(at));
        let start = caller.path_of(folder)?;
        // The descriptor's own file is meant, which may have lost its name.
        if text.as_os_str().is_empty() {
            return Ok(self.view.resolve(caller, PathBuf::new(), &start, false));
        }
        Ok(self.view.resolve(caller, start, text, follows))
    }
}
