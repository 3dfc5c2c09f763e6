//! Settings from outside the program: `tickscope.toml`, then `TICKSCOPE_*` variables.
//!
//! A mistake there is a warning, since it must not keep the game from starting.

use std::io::{self, Read};
use std::path::Path;
use std::{env, fs};

use tickscope_model::settings::Settings;
use tickscope_model::text::printable;

use super::file;
use crate::log::Notices;

const PREFIX: &str = "TICKSCOPE_";
/// Names a settings file other than [`FILE`].
const FILE_VARIABLE: &str = "TICKSCOPE_CONFIG";
/// The file's name and the viewer's secrets, which are no settings.
const OTHER_VARIABLES: [&str; 3] = [FILE_VARIABLE, "TICKSCOPE_TOKEN", "TICKSCOPE_PAGE_TOKEN"];
const FILE: &str = "tickscope.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(crate) fn apply(settings: &mut Settings, notices: &Notices) {
    let named = env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty());
    let path = Path::new(named.as_deref().unwrap_or(FILE.as_ref()));
    match read(path) {
        Ok(text) => {
            for (line, entry) in file::entries(&text) {
                let result = entry.and_then(|(name, value)| set(settings, name, &value));
                if let Err(cause) = result {
                    notices.warn(format!("{}, line {line}: {cause}", path.display()));
                }
            }
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound && named.is_none() => {}
        Err(error) => notices.warn(format!("cannot read {}: {error}", path.display())),
    }
    for (variable, value) in env::vars_os() {
        let variable = variable.to_string_lossy().to_ascii_uppercase();
        let Some(name) = variable.strip_prefix(PREFIX) else { continue };
        // An empty variable is how scripts unset one.
        if !value.is_empty() && !OTHER_VARIABLES.contains(&&*variable) {
            let value = value.to_str().ok_or_else(|| "its value is not Unicode".to_owned());
            if let Err(cause) = value.and_then(|value| set(settings, &name.to_lowercase(), value)) {
                notices.warn(format!("{}: {cause}", printable(&variable)));
            }
        }
    }
}

/// A clamped value is applied, and is still something to tell the user.
fn set(settings: &mut Settings, name: &str, value: &str) -> Result<(), String> {
    let applied = settings.set(name, value).map_err(|error| error.to_string())?;
    if applied.clamped { Err(applied.to_string()) } else { Ok(()) }
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    file::decode(bytes).ok_or_else(|| io::Error::other("it is neither UTF-8 nor UTF-16"))
}
