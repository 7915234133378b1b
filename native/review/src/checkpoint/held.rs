//! Files whose content git holds, and which so need no copy until they change.
//!
//! Git never rewrites an object's file. So a second name for each, in a repository of our own, takes no
//! space and outlives both a `gc` and the loss of `.git`.

use std::{
    collections::HashMap,
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::Stdio,
    thread,
};

use countersign_paths::{Project, git::Git};
use countersign_store::{Content, Stamp, path_of};

use super::Context;
use crate::{MAX_KEPT, copy_store::entries, digest, disk, git::PATIENCE};

/// What a filter or another encoding changes may have the size of its blob. Other line ends never have.
const UNFILTERED: &str = ":(attr:!filter !working-tree-encoding !ident)";
const SECOND: i64 = 1_000_000_000;

/// A file as git's index last saw it.
pub(super) struct Held {
    pub blob: Vec<u8>,
    stamp: Stamp,
}

impl Held {
    /// Whether a file with this stamp is still that one. The index has the lower half of an inode.
    pub fn is(&self, file: Stamp) -> bool {
        let own = self.stamp;
        let is_same_file = own.changed == file.changed && own.inode as u32 == file.inode as u32;
        (own.size, own.modified) == (file.size, file.modified) && (is_same_file || cfg!(windows))
    }
}

pub(super) struct Vault<'a> {
    pub project: &'a Project,
    pub folder: &'a Path,
}

impl Vault<'_> {
    fn git(&self) -> Git<'_> {
        let git = Git::new(self.project, self.folder).patience(PATIENCE);
        git.env("GIT_DIR", self.folder)
    }

    /// Takes in the repository's objects, and gives the files that are byte for byte one of them.
    pub fn fill(&self) -> Option<HashMap<PathBuf, Held>> {
        let (project, repository) = (self.project, self.project.repository()?);
        let written = disk::stamp(&repository.index_file().metadata().ok()?).modified;
        let listing = ["ls-files", "--stage", "--debug", "-z", "--", UNFILTERED];
        let listing = Git::new(project, &project.root).run(&listing, &[]).ok()?;
        let mut files = indexed(&listing)?;
        // A file that was written in the same tick as the index may have been written again.
        files.retain(|(_, _, stamp)| stamp.modified < written && stamp.size <= MAX_KEPT);
        let is_sha256 = files.first()?.1.len() == 64;
        self.link(&repository.common.join("objects"), is_sha256)
            .inspect_err(|error| tracing::info!(%error, "git's objects cannot be shared"))
            .ok()?;
        let ids: String = files.iter().flat_map(|(_, id, _)| [*id, "\n"]).collect();
        let sizes = ["cat-file", "--batch-check=%(objectsize)", "--buffer"];
        let sizes = String::from_utf8(self.git().run(&sizes, ids.as_bytes()).ok()?).ok()?;
        let whole = files.into_iter().zip(sizes.lines());
        let whole = whole.filter(|((_, _, stamp), size)| size.parse() == Ok(stamp.size));
        whole
            .map(|((name, id, stamp), _)| {
                let blob = digest::from_hexadecimal(id)?;
                Some((project.root.join(path_of(name)), Held { blob, stamp }))
            })
            .collect()
    }

    fn link(&self, objects: &Path, is_sha256: bool) -> io::Result<()> {
        let _ = fs::remove_dir_all(self.folder);
        fs::create_dir_all(self.folder.join("refs"))?;
        fs::write(self.folder.join("HEAD"), "ref: refs/heads/main\n")?;
        if is_sha256 {
            let config =
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
            fs::write(self.folder.join("config"), config)?;
        }
        for group in entries(objects).filter(|group| !group.ends_with("info")) {
            let own = self
                .folder
                .join("objects")
                .join(group.file_name().unwrap_or_default());
            fs::create_dir_all(&own)?;
            for entry in fs::read_dir(group).into_iter().flatten().flatten() {
                let (file, name) = (entry.path(), entry.file_name());
                let is_object = file
                    .extension()
                    .is_none_or(|kind| kind == "pack" || kind == "idx");
                if is_object && entry.file_type()?.is_file() && name != "multi-pack-index" {
                    // What git has just packed away is then found missing, and gets a copy.
                    fs::hard_link(&file, own.join(name))
                        .or_else(|error| disk::is_absent(&error).then_some(()).ok_or(error))?;
                }
            }
        }
        Ok(())
    }

    /// Makes copies of these blobs, each given with its size. One that cannot be read is left out.
    pub fn copy_out<'b>(
        &self,
        context: &Context,
        blobs: &[(&'b [u8], u64)],
    ) -> io::Result<HashMap<&'b [u8], Content>> {
        let mut copies = HashMap::new();
        if blobs.is_empty() {
            return Ok(copies);
        }
        let command = self
            .git()
            .command(&["cat-file", "--batch=%(objectsize)", "--buffer"]);
        let mut command = command.map_err(io::Error::other)?;
        let mut child = (command.stdin(Stdio::piped()).stdout(Stdio::piped()))
            .stderr(Stdio::null())
            .spawn()?;
        let ids: String = blobs
            .iter()
            .map(|(blob, _)| digest::hexadecimal(blob) + "\n")
            .collect();
        let (input, output) = (child.stdin.take(), child.stdout.take());
        let copied = thread::scope(|scope| {
            scope.spawn(|| input.map(|mut input| input.write_all(ids.as_bytes())));
            let mut output = BufReader::new(output.ok_or(io::ErrorKind::BrokenPipe)?);
            for (blob, size) in blobs {
                let mut line = String::new();
                output.read_line(&mut line)?;
                if line.trim().parse() == Ok(*size) {
                    let content = context
                        .copy_store
                        .keep_stream(output.by_ref().take(*size), *size)?;
                    // The line break after it shows that git gave all of it.
                    if output.read_line(&mut line)? == 1 {
                        copies.insert(*blob, content);
                    }
                } else if !line.ends_with(" missing\n") {
                    break;
                }
            }
            Ok(())
        });
        child.wait()?;
        copied.map(|()| copies)
    }
}

/// Each file's name, blob and stamp, from `ls-files --stage --debug -z`. None if git prints another form.
fn indexed(listing: &[u8]) -> Option<Vec<(&[u8], &str, Stamp)>> {
    let (mut files, mut rest) = (Vec::new(), listing);
    while !rest.is_empty() {
        let mut take_until = |end: u8| {
            let (taken, later) = rest.split_at(rest.iter().position(|byte| *byte == end)?);
            rest = later.get(1..)?;
            Some(taken)
        };
        let entry = str::from_utf8(take_until(b'\t')?).ok()?;
        let name = take_until(0)?;
        let mut value = |label: &str| {
            let line = str::from_utf8(take_until(b'\n')?).ok()?;
            line.split_once(label)?.1.split('\t').next()
        };
        let time = |text: &str| {
            let (seconds, fraction) = text.split_once(':')?;
            Some(seconds.parse::<i64>().ok()? * SECOND + fraction.parse::<i64>().ok()?)
        };
        let (changed, modified) = (time(value("ctime: ")?)?, time(value("mtime: ")?)?);
        let (inode, _, size) = (value("ino: ")?, value("uid: ")?, value("size: ")?);
        let stamp = Stamp {
            inode: inode.parse().ok()?,
            size: size.parse().ok()?,
            mode: 0,
            modified,
            changed,
        };
        if let Some(id) = entry
            .strip_prefix("100")
            .and_then(|entry| entry.get(4..)?.strip_suffix(" 0"))
        {
            files.push((name, id, stamp));
        }
    }
    Some(files)
}
