//! Whose a path is.

use std::path::Path;

use countersign_paths::spelling::{Root, Spelling};

use crate::{
    disk::Disk,
    text::{among, file_name},
};

const TEMP_FOLDERS: &str = "/tmp /var/tmp /private/tmp /private/var/tmp /dev/shm";
const DEVICES: &str = "null zero full random urandom stdin stdout stderr tty";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    /// With its worktrees and the policy's `extra_roots`.
    Project,
    Plans,
    Memory,
    /// `/dev/null` and its kin.
    Device,
    Temp,
    /// Countersign's own.
    Data,
    Foreign(Foreign),
    Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Foreign {
    /// Another user's.
    Home,
    /// A network share or mount.
    Share,
    /// A WSL drive other than C.
    Drive,
}

pub(super) fn is_device(path: &Path) -> bool {
    let Ok(name) = path
        .strip_prefix("/dev")
        .or(path.strip_prefix("/proc/self"))
    else {
        return false;
    };
    let (name, known): (_, fn(&str) -> bool) = match name.strip_prefix("fd") {
        Ok(number) => (number, |number| number.parse::<u32>().is_ok()),
        Err(_) => (name, |name| among(name, DEVICES)),
    };
    name.to_str().is_some_and(known)
}

impl Disk<'_> {
    /// The zone of a real path.
    pub fn zone(&self, real: &Path) -> Zone {
        let places = &self.project.places;
        let in_claudes = |name: &str| real.strip_prefix(places.claude.join(name)).ok();
        if countersign_paths::may_lie_in(real, &places.data) {
            Zone::Data
        } else if real.starts_with(&self.project.root) {
            Zone::Project
        } else if is_device(real) {
            Zone::Device
        } else if self.other_roots().iter().any(|root| real.starts_with(root)) {
            Zone::Project
        } else if in_claudes("plans").is_some() {
            Zone::Plans
        } else if in_claudes("projects")
            .is_some_and(|rest| rest.iter().nth(1).is_some_and(|name| name == "memory"))
        {
            Zone::Memory
        } else if real.starts_with(&places.home) {
            // Windows keeps the temp directory in the profile.
            let is_temp = real.starts_with(&places.temp) && !places.home.starts_with(&places.temp);
            match cfg!(windows) && is_temp {
                true => Zone::Temp,
                false => Zone::Outside,
            }
        } else if self.temp_roots().any(|temp| real.starts_with(temp)) {
            Zone::Temp
        } else if let Some(foreign) = self.foreign(&self.usual_spelling(real)) {
            Zone::Foreign(foreign)
        } else if self.facts.is_network_mount(real) {
            Zone::Foreign(Foreign::Share)
        } else {
            Zone::Outside
        }
    }

    /// `/home` may be a link, as on macOS, and homes are known by that name.
    fn usual_spelling(&self, real: &Path) -> Spelling {
        let homes = Path::new("/home");
        let target = cfg!(unix).then(|| self.facts.real(Path::new("/"), homes));
        let rest = target.and_then(|target| real.strip_prefix(target.ok()?).ok());
        let usual = rest.map_or_else(|| real.to_owned(), |rest| homes.join(rest));
        Spelling::parse(&usual.to_string_lossy())
    }

    /// What `~user` stands for.
    pub fn home_of(&self, user: &str) -> String {
        let home = &self.project.places.home;
        match user {
            _ if user.is_empty() || home.ends_with(user) => home.to_string_lossy().into_owned(),
            "root" => "/root".to_owned(),
            _ => format!("/home/{user}"),
        }
    }

    /// A path with a leading `~` filled in, where no shell has done so.
    pub fn with_home(&self, text: &str) -> String {
        let rest = text
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with('/'));
        rest.map_or_else(|| text.to_owned(), |rest| self.home_of("") + rest)
    }

    fn temp_roots(&self) -> impl Iterator<Item = &Path> {
        let usual = TEMP_FOLDERS.split(' ').map(Path::new);
        usual.chain([self.project.places.temp.as_path()])
    }

    pub(super) fn is_temp_root(&self, real: &Path) -> bool {
        self.temp_roots().any(|temp| real == temp)
    }

    pub fn foreign(&self, path: &Spelling) -> Option<Foreign> {
        let is_own = |owner: &str| {
            let users = ["USER", "USERNAME"].map(|name| self.facts.environment().get(name));
            file_name(&self.project.places.home).eq_ignore_ascii_case(owner)
                || (users.iter().flatten()).any(|user| user.eq_ignore_ascii_case(owner))
        };
        let other_drive = path
            .on_drive()
            .is_some_and(|path| path.root != Root::Drive('C'));
        if matches!(path.root, Root::Share { .. }) {
            Some(Foreign::Share)
        } else if path.home_owner().is_some_and(|owner| !is_own(&owner)) {
            Some(Foreign::Home)
        } else {
            (other_drive && !cfg!(windows)).then_some(Foreign::Drive)
        }
    }

    /// The path that `text` is, if only Windows can reach it. A word that `may_be_no_path` must look more like one.
    pub fn on_windows(&self, text: &str, may_be_no_path: bool) -> Option<Spelling> {
        let mut path = Spelling::parse(text);
        // `//usr/bin` is a Unix path, and `//app:test` a build target.
        if text.starts_with("//")
            && !may_be_no_path
            && path.root == Root::Unix
            && let [top, _, ..] = path.parts.as_slice()
            && !self.exists(&Path::new("/").join(top))
        {
            path = Spelling::parse_on_windows(text);
        }
        let is_host = |server: &str| {
            server
                .chars()
                .all(|letter| letter.is_alphanumeric() || ".-_@".contains(letter))
        };
        let elsewhere = match &path.root {
            Root::Relative | Root::Unix => false,
            Root::Share { server, .. } if !is_host(server) && !cfg!(windows) => false,
            Root::Share { share, .. } if may_be_no_path => {
                text.starts_with(r"\\") && !share.is_empty()
            }
            // Looking at a share would send the user's sign-in to its server.
            Root::Share { .. } if cfg!(windows) => {
                !path.starts_with(&Spelling::parse(&self.project.root.to_string_lossy()))
            }
            Root::Drive(_) => !cfg!(windows) && text.len() > 2,
            _ => !cfg!(windows),
        };
        elsewhere.then_some(path)
    }
}
