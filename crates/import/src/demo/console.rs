//! The client's network settings, which a demo holds only if they were typed or run while it recorded.

use std::collections::HashMap;

use tickscope_model::settings::names;

/// Each setting, with the server's variables that bound it.
const SETTINGS: [(&str, Option<[&str; 2]>); 9] = [
    (names::RATE, Some(["sv_minrate", "sv_maxrate"])),
    (names::UPDATE_RATE, Some(["sv_minupdaterate", "sv_maxupdaterate"])),
    (names::COMMAND_RATE, Some(["sv_mincmdrate", "sv_maxcmdrate"])),
    (names::INTERP_RATIO, Some(["sv_client_min_interp_ratio", "sv_client_max_interp_ratio"])),
    (names::INTERP, None),
    ("cl_interpolate", None),
    ("cl_extrapolate", None),
    ("cl_lagcompensation", None),
    ("cl_predict", None),
];

#[derive(Default)]
pub(super) struct Console {
    bounds: HashMap<&'static str, f64>,
}

impl Console {
    pub fn server_variable(&mut self, name: &str, value: &str) {
        let mut bounds = SETTINGS.iter().filter_map(|(_, bounds)| *bounds).flatten();
        if let (Some(name), Some(value)) = (bounds.find(|&bound| bound == name), number(value)) {
            self.bounds.insert(name, value);
        }
    }

    /// The setting that `command` changes, and its value within the bounds that the demo shows.
    ///
    /// The engine records commands one by one as it runs them. So only the first word counts, and what
    /// an `alias` or a `bind` holds shows up by itself if it is ever run.
    pub fn run(&self, command: &str) -> Option<(&'static str, f64)> {
        let mut words = command.split([' ', '\t', '\r', '\n', '"', ';']).filter(|w| !w.is_empty());
        let typed = words.next()?;
        let (name, bounds) = SETTINGS.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed))?;
        let value = number(words.next()?)?;
        let bound = |side: usize| self.bounds.get(bounds.as_ref()?[side]).copied();
        // A negative minimum lifts both bounds, and a maximum of zero is none.
        if bound(0).is_some_and(|min| min < 0.0) {
            return Some((name, value));
        }
        let value = bound(1).filter(|&max| max > 0.0).map_or(value, |max| value.min(max));
        Some((name, bound(0).map_or(value, |min| value.max(min))))
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
