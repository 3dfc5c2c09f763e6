//! Each platform's folder for a program's logs.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Platform {
    Linux,
    MacOs,
    Windows,
    Android,
    Ios,
}

impl Platform {
    /// Other systems follow Linux, or have no home and take the fallback.
    fn this() -> Self {
        match env::consts::OS {
            "macos" => Self::MacOs,
            "windows" => Self::Windows,
            "android" => Self::Android,
            "ios" | "tvos" | "visionos" => Self::Ios,
            _ => Self::Linux,
        }
    }
}

/// The program's name; on Android, its package.
pub(crate) fn program_name() -> String {
    let name = if Platform::this() == Platform::Android {
        // Every app runs the same executable, and is told apart by its first argument.
        let arguments = std::fs::read_to_string("/proc/self/cmdline").ok();
        arguments.and_then(|line| line.split(['\0', ':']).next().map(str::to_owned))
    } else {
        let program = env::current_exe().ok();
        program.and_then(|path| Some(path.file_stem()?.to_string_lossy().into_owned()))
    };
    name.filter(|name| !name.is_empty()).unwrap_or_else(|| "game".to_owned())
}

pub(crate) fn of_this_platform(program: &str) -> PathBuf {
    log_folder(Platform::this(), program, |name| env::var_os(name))
}

/// Where `program` keeps logs, or `Logs` in the working folder if the environment does not tell.
fn log_folder(
    platform: Platform,
    program: &str,
    variable: impl Fn(&str) -> Option<OsString>,
) -> PathBuf {
    let separator = if platform == Platform::Windows { "\\" } else { "/" };
    let under = |name: &str, parts: &[&str]| {
        let mut path = variable(name).filter(|path| !path.is_empty())?;
        parts.iter().for_each(|part| path.extend([separator, part].map(OsString::from)));
        Some(path)
    };
    let folder = match platform {
        Platform::Linux => under("XDG_STATE_HOME", &[program, "logs"])
            // The XDG specification has a relative path ignored.
            .filter(|path| path.as_encoded_bytes().starts_with(b"/"))
            .or_else(|| under("HOME", &[".local", "state", program, "logs"])),
        Platform::MacOs => under("HOME", &["Library", "Logs", program]),
        Platform::Windows => under("LOCALAPPDATA", &[program, "logs"])
            .or_else(|| under("USERPROFILE", &["AppData", "Local", program, "logs"])),
        Platform::Android => under("EXTERNAL_STORAGE", &["Android", "data", program, "files"])
            .or_else(|| Some(format!("/sdcard/Android/data/{program}/files").into())),
        Platform::Ios => under("HOME", &["Documents"]),
    };
    folder.map_or_else(|| "Logs".into(), PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::Platform::*;
    use super::*;

    #[test]
    fn each_platform_has_its_folder_and_a_fallback() {
        let home = ("HOME", "/home/p");
        for (platform, variables, folder) in [
            (Linux, &[home][..], "/home/p/.local/state/pong/logs"),
            (Linux, &[home, ("XDG_STATE_HOME", "/state")], "/state/pong/logs"),
            (Linux, &[home, ("XDG_STATE_HOME", "state")], "/home/p/.local/state/pong/logs"),
            (Linux, &[("HOME", "")], "Logs"),
            (MacOs, &[("HOME", "/Users/p")], "/Users/p/Library/Logs/pong"),
            (Windows, &[home, ("LOCALAPPDATA", r"D:\Local")], r"D:\Local\pong\logs"),
            (Windows, &[("USERPROFILE", r"C:\p")], r"C:\p\AppData\Local\pong\logs"),
            (Windows, &[home], "Logs"),
            (Android, &[("EXTERNAL_STORAGE", "/card")], "/card/Android/data/pong/files"),
            (Android, &[], "/sdcard/Android/data/pong/files"),
            (Ios, &[("HOME", "/var/mobile/App/1F")], "/var/mobile/App/1F/Documents"),
        ] {
            let variable =
                |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
            assert_eq!(log_folder(platform, "pong", variable).to_str(), Some(folder));
        }
    }
}
