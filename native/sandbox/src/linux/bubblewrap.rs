//! The system's bubblewrap: finding it, telling it a plan, and saying why it cannot work.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use super::{closures, holder, launcher::Confinement};
use crate::{
    Setup, Unavailable,
    layout::{Access, Plan},
};

/// Tried before the `PATH`, on which a package manager may have put anything.
const USUAL: [&str; 3] = ["/usr/bin", "/bin", "/run/current-system/sw/bin"];
const APPARMOR: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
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
    explain(said, is_restricted)
}

fn explain(said: &str, is_restricted: bool) -> Unavailable {
    let said = said.trim().trim_end_matches('.');
    if is_restricted
        && ["ermission", "not permitted"]
            .iter()
            .any(|sign| said.contains(sign))
    {
        return Unavailable::new(
            format!("AppArmor keeps bubblewrap from making its namespaces ({said})."),
            "As root, put the line \"abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }\" \
             into /etc/apparmor.d/bwrap, and run: systemctl reload apparmor",
        );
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
        .arg("/run/countersign");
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
                _ => !matches!(access, Access::Text(_)),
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
        assert!(explain(said, true).remedy.contains("/etc/apparmor.d/bwrap"));
        assert!(
            explain(said, false)
                .remedy
                .contains("user.max_user_namespaces")
        );
        assert!(explain(said, false).cause.contains("uid map"));
    }
}
