//! The system's bubblewrap: finding it, telling it a plan, and saying why it cannot work.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use super::{closures, holder, launcher::Confinement, stand_ins};
use crate::{
    Setup, Unavailable,
    layout::{Access, Plan},
};

/// Tried before the `PATH`, on which a package manager may have put anything.
const USUAL: [&str; 3] = ["/usr/bin", "/bin", "/run/current-system/sw/bin"];
const APPARMOR: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
/// Ubuntu's own profile for bubblewrap. From 25.04 on it is in force; 24.04 has it in a package.
const PROFILE: &str = "/etc/apparmor.d/bwrap-userns-restrict";
const PACKAGED_PROFILE: &str = "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict";
/// Where the caches are that the user does not have. Bubblewrap reads the whole table of mounts for
/// each mount that it makes, so these share one, and their places are links.
const NEW_CACHES: &str = "/run/caches";

/// Never one in a place where a confined command can write.
pub fn find(setup: &Setup) -> Result<PathBuf, Unavailable> {
    let project = &setup.project;
    let path = setup.environment.get("PATH").map_or("", String::as_str);
    let folders = USUAL
        .map(PathBuf::from)
        .into_iter()
        .chain(env::split_paths(path));
    let is_safe = |program: &PathBuf| {
        let temps = [
            Path::new("/tmp"),
            Path::new("/var/tmp"),
            &project.places.temp,
        ];
        !project.contains(program) && !temps.iter().any(|temp| program.starts_with(temp))
    };
    folders
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| fs::canonicalize(folder.join("bwrap")))
        .find(|program| program.is_file() && is_safe(program))
        .ok_or_else(|| {
            Unavailable::new(
                "Bubblewrap is not installed.",
                "Install the package bubblewrap, as with: sudo apt install bubblewrap",
            )
        })
}

/// `said` is what went wrong as the sandbox started.
pub fn diagnose(said: &str) -> Unavailable {
    let is_restricted = fs::read_to_string(APPARMOR).is_ok_and(|value| value.trim() == "1");
    explain(said, is_restricted, Path::new(PROFILE).exists())
}

fn explain(said: &str, is_restricted: bool, has_profile: bool) -> Unavailable {
    let said = said.trim().trim_end_matches('.');
    if is_restricted
        && ["ermission", "not permitted"]
            .iter()
            .any(|sign| said.contains(sign))
    {
        // A profile of our own for the same program would clash with Ubuntu's, or lift it for everyone.
        let load = format!("sudo apparmor_parser -r {PROFILE}");
        let remedy = if has_profile {
            format!(
                "Ubuntu's profile for it is not in force. Remove any other profile for /usr/bin/bwrap \
                 from /etc/apparmor.d, and run: {load}"
            )
        } else {
            format!(
                "Turn on Ubuntu's profile for it: sudo apt install apparmor-profiles && \
                 sudo install -m 644 {PACKAGED_PROFILE} /etc/apparmor.d && {load}"
            )
        };
        let cause = format!("AppArmor keeps bubblewrap from making its namespaces ({said}).");
        return Unavailable::new(cause, remedy);
    }
    let remedy = if said.contains("namespace") || said.contains("uid map") {
        "Allow user namespaces: see the sysctl settings user.max_user_namespaces and \
         kernel.unprivileged_userns_clone. Most containers forbid them."
    } else {
        "It needs Linux 5.12 or later with user namespaces, which most containers forbid."
    };
    Unavailable::new(format!("The sandbox cannot start ({said})."), remedy)
}

/// Adds the options for a plan. `call` is the launcher's own folder.
pub fn describe(command: &mut Command, confinement: &Confinement, call: &Path) -> io::Result<()> {
    let Confinement { plan, stage, .. } = confinement;
    let runtime = PathBuf::from(format!("/run/user/{}", rustix::process::getuid().as_raw()));
    command.args(["--unshare-user", "--cap-drop", "ALL", "--die-with-parent"]);
    // Root needs no capability to change the kernel's settings in /proc, so that is read-only.
    if plan.lingers {
        command.args(["--ro-bind", "/proc", "/proc"]);
    } else {
        command.args(["--unshare-pid", "--proc", "/proc", "--remount-ro", "/proc"]);
    }
    command.args(["--dev", "/dev", "--symlink", "../run", "/var/run"]);
    command
        .arg("--bind")
        .arg(stage.join(holder::MEMORY))
        .arg("/dev/shm");
    command
        .arg("--bind")
        .arg(stage.join(holder::RUNTIME))
        .arg(&runtime);
    command
        .arg("--ro-bind")
        .arg(call.join(closures::PINS))
        .arg(closures::PINS_INSIDE);
    command.env("XDG_RUNTIME_DIR", &runtime);
    let new_caches = stage.with_file_name("new");
    fs::create_dir_all(&new_caches)?;
    command.arg("--bind").arg(&new_caches).arg(NEW_CACHES);

    for (number, (place, access)) in plan.view.iter().enumerate() {
        if let Some((above, Access::Layer(layer))) =
            place.parent().and_then(|folder| plan.place_of(folder))
        {
            let is_folder = match access {
                Access::Read(real) => real.is_dir(),
                _ => !matches!(access, Access::Text(_) | Access::StandIn(_)),
            };
            make_room(
                &holder::mounted(stage, layer),
                place.strip_prefix(above).unwrap_or(place),
                is_folder,
            )?;
        }
        match access {
            Access::Hidden => command.arg("--tmpfs"),
            Access::Read(real) => command.arg("--ro-bind-try").arg(real),
            Access::Write => command.arg("--bind").arg(place),
            Access::Layer(layer) if is_new_cache(plan, place) => {
                let name = layer.file_name().unwrap_or_default();
                // A command may have removed it. What else it has put there is followed only inside.
                drop(fs::create_dir(new_caches.join(name)));
                command
                    .arg("--symlink")
                    .arg(Path::new(NEW_CACHES).join(name))
            }
            Access::Layer(layer) => command.arg("--bind").arg(holder::mounted(stage, layer)),
            Access::Link(target) => command.arg("--symlink").arg(target),
            Access::StandIn(number) => {
                let folder = stand_ins::folder(stage, &confinement.ticket);
                command
                    .arg("--ro-bind")
                    .arg(stand_ins::file(&folder, *number))
            }
            Access::Text(text) => {
                let file = call.join(number.to_string());
                fs::write(&file, text)?;
                command.arg("--ro-bind").arg(file)
            }
        };
        command.arg(place);
    }
    // A write that would be thrown away fails instead.
    let hidden = plan
        .view
        .iter()
        .filter(|(_, access)| **access == Access::Hidden);
    for place in hidden
        .map(|(place, _)| place.as_path())
        .chain([Path::new("/")])
    {
        command.arg("--remount-ro").arg(place);
    }
    command.arg("--chdir").arg(&plan.cwd);
    Ok(())
}

fn is_new_cache(plan: &Plan, place: &Path) -> bool {
    let around = place.parent().and_then(|folder| plan.place_of(folder));
    let is_inside = |other: &PathBuf| other != place && other.starts_with(place);
    matches!(around, Some((_, Access::Hidden)))
        && !place.exists()
        && !plan.view.keys().any(is_inside)
}

/// An earlier command may have left a link in a layer, where bubblewrap is about to mount.
fn make_room(layer: &Path, below: &Path, is_folder: bool) -> io::Result<()> {
    let (mut path, end) = (layer.to_owned(), layer.join(below));
    for part in below {
        path.push(part);
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() && path == end && !is_folder => fs::remove_dir_all(&path)?,
            Ok(found) if found.is_dir() || found.is_file() && path == end && !is_folder => {}
            Ok(_) => fs::remove_file(&path)?,
            Err(_) => break,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_how_to_mend_it() {
        let said = "bwrap: setting up uid map: Permission denied\n";
        let on_24_04 = explain(said, true, false).remedy;
        assert!(on_24_04.contains("apt install apparmor-profiles") && on_24_04.ends_with(PROFILE));
        let later = explain(said, true, true).remedy;
        assert!(!later.contains("install") && later.ends_with(PROFILE));
        let elsewhere = explain(said, false, false);
        assert!(elsewhere.remedy.contains("user.max_user_namespaces"));
        assert!(elsewhere.cause.contains("uid map"));
    }
}
